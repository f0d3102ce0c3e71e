// --operation=grouped_gemm: against cublasGemmGroupedBatchedEx, which is told the groups' sizes on the host.
// The variant is words from: groups=N, ragged=m (the default) or ragged=k, even or skewed, list.
// The ragged side's size is the total. Its rows go to groups at random, unless they are spread evenly.
#include <algorithm>
#include <gemm/grouped.hpp>
#include <layout/integer.hpp>
#include <numeric>
#include <random>

#include "../operation.hpp"
#include "../text.hpp"
#include "../verifier.hpp"

namespace weft::profiler {
namespace {

struct Form {
  int groups = 8;
  Ragged side = Ragged::m;
  bool even = false, skewed = false, list = false;

  explicit Form(const Problem& problem) {
    for (const std::string& word : split(problem.variant, ' ')) {
      if (word.starts_with("groups=")) {
        groups = static_cast<int>(parse_size(word.substr(7)));
      } else if (word == "ragged=m" || word == "ragged=k") {
        side = word.back() == 'm' ? Ragged::m : Ragged::k;
      } else if (word == "even" || word == "skewed" || word == "list") {
        (word == "even" ? even : word == "skewed" ? skewed : list) = true;
      } else if (!word.empty()) {
        throw Error("variant: %s is not groups=N, ragged=m, ragged=k, even, skewed or list", quote(word).c_str());
      }
    }
    if (problem.batch_count != 1 || problem.beta != 0 || problem.c.order != Order::row)
      throw Error("grouped_gemm is timed with one problem, beta = 0 and a row-major D");
  }
};

// Skewed, group g is 1 / (g + 1) as popular as the first. Groups in k are whole blocks of scales, if there are any.
std::vector<std::int32_t> route(const Problem& problem, const Form& form, uint64_t seed) {
  std::vector<double> popularity(form.groups);
  for (int group = 0; group < form.groups; ++group) popularity[group] = form.skewed ? 1.0 / (group + 1) : 1;
  std::discrete_distribution<int> pick(popularity.begin(), popularity.end());
  std::mt19937_64 random(seed);
  const int64_t total = form.side == Ragged::m ? problem.m : problem.k;
  const int step = form.side == Ragged::k && problem.scales == Scales::block ? 128 : 1;
  std::vector<std::int32_t> ends(form.groups);
  for (int64_t i = 0; i < total; i += step)
    ends[form.even ? i / step % form.groups : pick(random)] += static_cast<int>(std::min<int64_t>(step, total - i));
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return ends;
}

// Rows [begin, end) of one matrix of a batch.
AnyMatrix rows_of(AnyMatrix x, int64_t begin, int64_t end, int64_t batch = 0) {
  x.data = static_cast<const char*>(x.data) +
           bytes_of(x.type, batch * x.batch_stride + begin * (x.order == Order::row ? x.ld : 1));
  x.rows = end - begin;
  x.batch_count = 1;
  x.batch_stride = x.ld * x.line_count();
  return x;
}
AnyMatrix columns_of(const AnyMatrix& x, int64_t begin, int64_t end) {
  return rows_of(x.transposed(), begin, end).transposed();
}

// The copies of the operands, whole and as one product for each group that is not empty.
class GroupedOperands {
 public:
  GroupedOperands(const Problem& problem, const Form& form, const Lab& lab)
      : side_(form.side), ends_(route(problem, form, lab.settings.seed)), first_(shapes_of(problem)) {
    (side_ == Ragged::m ? first_.b : first_.d).batch_count = form.groups;
    for (const AnyMatrix* x : {&first_.a, &first_.b, &first_.d}) rotation.bytes += static_cast<double>(dense_bytes(*x));
    rotation = Rotation::of(rotation.bytes);
    for (AnyMatrix* x : {&first_.a, &first_.b, &first_.d, &first_.scale_a, &first_.scale_b}) {
      if (x->empty()) continue;
      const bool scales = x == &first_.scale_a || x == &first_.scale_b;
      const DeviceMemory& memory = memory_.emplace_back(rotation.copies * stride_of(*x));
      x->data = memory.data();
      fill_random(x->type, memory.data(), static_cast<int64_t>(memory.bytes()) / bytes_of(x->type),
                  lab.settings.seed + memory_.size(), lab.stream, scales ? 0.5 : 0, scales ? 1.5 : 0);
    }
    groups = {side_, upload(ends_), form.groups};
  }

  [[nodiscard]] Matrices whole(int64_t turn) const {
    Matrices x = first_;
    for (AnyMatrix* matrix : {&x.a, &x.b, &x.d})
      matrix->data = static_cast<const char*>(matrix->data) + turn % rotation.copies * stride_of(*matrix);
    return x;
  }

  [[nodiscard]] std::vector<GemmOperands> products(int64_t turn) const {
    const Matrices x = whole(turn);
    std::vector<GemmOperands> list;
    for (size_t group = 0; group < ends_.size(); ++group) {
      const int64_t begin = group == 0 ? 0 : ends_[group - 1], end = ends_[group], batch = static_cast<int64_t>(group);
      const int64_t first_block = begin / 128, end_block = ceil_div(end, 128);
      if (begin == end) continue;
      list.push_back(
          side_ == Ragged::m
              ? GemmOperands{rows_of(x.a, begin, end),
                             rows_of(x.b, 0, x.b.rows, batch),
                             rows_of(x.d, begin, end),
                             {},
                             x.scale_a.rows > 1 ? rows_of(x.scale_a, begin, end) : x.scale_a,
                             x.scale_b}
              : GemmOperands{columns_of(x.a, begin, end),
                             rows_of(x.b, begin, end),
                             rows_of(x.d, 0, x.d.rows, batch),
                             {},
                             x.scale_a.columns > 1 ? columns_of(x.scale_a, first_block, end_block) : x.scale_a,
                             x.scale_b.rows > 1 ? rows_of(x.scale_b, first_block, end_block) : x.scale_b});
    }
    return list;
  }

  template <class T>
  const T* upload(const std::vector<T>& values) {
    const DeviceMemory& memory = memory_.emplace_back(values.size() * sizeof(T));
    check_cuda(
        cudaMemcpy(memory.data(), static_cast<const void*>(values.data()), memory.bytes(), cudaMemcpyHostToDevice),
        "upload a table");
    check_cuda(cudaDeviceSynchronize(), "upload a table");
    return reinterpret_cast<const T*>(memory.data());
  }

  Rotation rotation = {};
  Groups groups = {};

 private:
  static size_t stride_of(const AnyMatrix& x) { return round_up(dense_bytes(x), 256); }

  Ragged side_;
  std::vector<std::int32_t> ends_;
  Matrices first_;
  std::vector<DeviceMemory> memory_;
};

// cuBLAS writes column-major matrices, so it computes D' = B' * A'.
std::function<void(int64_t)> cublas_call(const Problem& problem, GroupedOperands& operands, cublasHandle_t handle) {
  const std::vector<GemmOperands> list = operands.products(0);
  const auto each = [&](auto of) {
    std::vector<decltype(of(list[0]))> values(list.size());
    std::ranges::transform(list, values.begin(), of);
    return values;
  };
  const auto sizes = [&](AnyMatrix GemmOperands::* matrix, int64_t AnyMatrix::* size) {
    return each([&](const GemmOperands& x) { return static_cast<int>(x.*matrix.*size); });
  };
  const auto operations = [&](Order order) {
    return std::vector(list.size(), order == Order::row ? CUBLAS_OP_N : CUBLAS_OP_T);
  };
  std::vector<const void*> pointers;
  for (int copy = 0; copy < operands.rotation.copies; ++copy) {
    for (const auto matrix : {&GemmOperands::b, &GemmOperands::a, &GemmOperands::d}) {
      for (const GemmOperands& x : operands.products(copy)) pointers.push_back((x.*matrix).data);
    }
  }
  const auto type_of = [](Type type) {
    return type == Type::f16 ? CUDA_R_16F : type == Type::bf16 ? CUDA_R_16BF : CUDA_R_32F;
  };
  return
      [=, table = operands.upload(pointers), copies = operands.rotation.copies, count = static_cast<int>(list.size()),
       input = type_of(problem.a.type), output = type_of(problem.c.type), b_forms = operations(problem.b.order),
       a_forms = operations(problem.a.order), m = sizes(&GemmOperands::d, &AnyMatrix::rows),
       n = sizes(&GemmOperands::d, &AnyMatrix::columns), k = sizes(&GemmOperands::a, &AnyMatrix::columns),
       a_ld = sizes(&GemmOperands::a, &AnyMatrix::ld), b_ld = sizes(&GemmOperands::b, &AnyMatrix::ld),
       d_ld = sizes(&GemmOperands::d, &AnyMatrix::ld), alpha = std::vector(list.size(), problem.alpha),
       beta = std::vector(list.size(), 0.0F), ones = std::vector(list.size(), 1)](int64_t turn) {
        const void* const* const b = table + turn % copies * 3 * count;
        const void* const* const a = b + count;
        const cublasStatus_t status = cublasGemmGroupedBatchedEx(
            handle, b_forms.data(), a_forms.data(), n.data(), m.data(), k.data(), alpha.data(), b, input, b_ld.data(),
            a, input, a_ld.data(), beta.data(), const_cast<void* const*>(a + count), output, d_ld.data(), count,
            ones.data(), CUBLAS_COMPUTE_32F);
        if (status != CUBLAS_STATUS_SUCCESS)
          throw Error("cublasGemmGroupedBatchedEx: %s", cublasGetStatusString(status));
      };
}

// Of a few groups: the first, the last and some between.
std::string find_fault(const Problem& problem, const std::vector<GemmOperands>& list, Provider provider,
                       const Lab& lab) {
  Verifier verifier(lab.stream);
  Sample sample{std::ssize(list)};
  thin_to(4, sample);
  for (int64_t i = 0; i < sample.count; ++i) {
    const GemmOperands& x = list[sample[i]];
    verifier.prepare(problem, {x.a, x.b, {}, x.d, x.scale_a, x.scale_b});
    if (const std::string fault = verifier.find_fault(provider == Provider::cublas); !fault.empty())
      return "product " + std::to_string(sample[i]) + ": " + fault;
  }
  return "";
}

Outcome run(const Problem& problem, const Lab& lab) {
  const Form form(problem);
  GroupedOperands operands(problem, form, lab);
  const GemmOptions options = {.alpha = problem.alpha, .stream = lab.stream, .max_sms = lab.settings.max_sms};
  std::vector<Contender> contenders;
  contenders.emplace_back(Provider::weft, form.list ? "list" : "ragged", [&](int64_t turn) {
    if (form.list) return grouped_gemm(operands.products(turn), options);
    const Matrices x = operands.whole(turn);
    grouped_gemm(x.a, x.b, x.d, operands.groups, with_operands(options, x));
  });
  if (lab.settings.cublas && bits_of(problem.a.type) == 16)
    contenders.emplace_back(Provider::cublas, "cublasGemmGroupedBatchedEx",
                            cublas_call(problem, operands, lab.cublas.handle()));
  for (Contender& contender : contenders) {
    const AnyMatrix d = operands.whole(0).d;
    check_cuda(cudaMemsetAsync(writable(d), 0xff, dense_bytes(d), lab.stream), "fill D");
    const auto check = [&] { return find_fault(problem, operands.products(0), contender.result.provider, lab); };
    contender.try_out(lab.stream, lab.settings.verify ? check : std::function<std::string()>());
  }
  return lab.race(problem, std::move(contenders), operands.rotation, problem.flops());
}

const Registration registration("grouped_gemm", run);

}  // namespace
}  // namespace weft::profiler
