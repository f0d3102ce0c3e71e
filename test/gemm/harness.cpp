#include "harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <tensor/compare.hpp>

#ifdef WEFT_EMULATED
#include <atoms/emulator/emulator.hpp>
#endif

namespace weft::test {
namespace {

constexpr char guard_byte = '\xff';
constexpr int64_t guard_elements = 1024;

// Calls `visit` with `data` as a pointer to elements of `type`.
template <class Byte, class Visit>
auto with_elements(Type type, Byte* data, Visit visit) {
  const auto as = [&]<class T>(T) {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(data);
  };
  if (type == Type::f16) return visit(as(f16{}));
  if (type == Type::bf16) return visit(as(bf16{}));
  return visit(as(float{}));
}

AnyMatrix describe(Type type, int64_t rows, int64_t columns, int64_t batch_count, Storage storage) {
  AnyMatrix matrix{nullptr, type, storage.order, rows, columns};
  const int64_t padded = matrix.line_length() + storage.padding;
  matrix.ld = (padded + storage.alignment - 1) / storage.alignment * storage.alignment;
  matrix.batch_count = batch_count;
  matrix.indirect = storage.batching == Batching::pointers;
  if (storage.batching == Batching::strided) matrix.batch_stride = matrix.ld * matrix.line_count() + storage.gap;
  return matrix;
}

// From the first element to the last.
int64_t span_of(const AnyMatrix& matrix, int64_t stride) {
  if (matrix.empty()) return 0;
  return (matrix.batch_count - 1) * stride + (matrix.line_count() - 1) * matrix.ld + matrix.line_length();
}

// A slice whose elements have the matrix's own type, from which compare() takes the tolerance.
template <class T>
struct TypedSlice : GuardedMatrix::Slice {
  T operator()(int64_t row, int64_t column) const { return Slice::operator()(row, column); }
};

std::ostream& operator<<(std::ostream& out, const Storage& storage) {
  constexpr const char* batchings[] = {"strided", "broadcast", "pointers"};
  return out << '{' << name_of(storage.order) << " padding=" << storage.padding << " alignment=" << storage.alignment
             << " offset=" << storage.offset << " gap=" << storage.gap << ' '
             << batchings[static_cast<int>(storage.batching)] << '}';
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Case& test) {
  out << test.m << 'x' << test.n << 'x' << test.k << " batch_count=" << test.batch_count << ' ' << name_of(test.input)
      << '>' << name_of(test.output) << " alpha=" << test.alpha << " beta=" << test.beta
      << (test.scalars_on_device ? " on the device" : "") << " max_sms=" << test.max_sms << " split_k=" << test.split_k
      << " seed=" << test.seed << "\nA" << test.a << " B" << test.b << " D" << test.d;
  if (test.c) out << " C" << *test.c;
  return out;
}

GuardedMatrix::GuardedMatrix(Type type, int64_t rows, int64_t columns, int64_t batch_count, Storage storage,
                             bool guard_bands)
    : view_(describe(type, rows, columns, batch_count, storage)),
      first_((guard_bands ? guard_elements : 0) + storage.offset),
      stride_(storage.batching == Batching::broadcast ? 0 : view_.ld * view_.line_count() + storage.gap),
      bytes_((first_ + span_of(view_, stride_) + (guard_bands ? guard_elements : 0)) * bytes_of(type)) {
  std::fill_n(bytes_.host(), bytes_.size(), guard_byte);
  view_.data = bytes_.device() + first_ * bytes_of(type);
  if (!view_.indirect) return;
  pointers_ = Buffer<const void*>(batch_count);
  for (int64_t batch = 0; batch < batch_count; ++batch) {
    pointers_[batch] = bytes_.device() + start_of(batch) * bytes_of(type);
  }
  pointers_.upload();
  view_.data = static_cast<const void*>(pointers_.device());
}

// An array of pointers runs backwards, so that it cannot be mistaken for a strided batch.
int64_t GuardedMatrix::start_of(int64_t batch) const {
  return first_ + stride_ * (view_.indirect ? view_.batch_count - 1 - batch : batch);
}

int64_t GuardedMatrix::index_of(int64_t row, int64_t column, int64_t batch) const {
  return start_of(batch) + (view_.order == Order::row ? row * view_.ld + column : column * view_.ld + row);
}

// Gives the indices at which each row or column begins and ends, in increasing order.
template <class Visit>
void GuardedMatrix::for_each_line(Visit visit) const {
  if (view_.empty()) return;
  for (int64_t matrix = 0; matrix < (stride_ == 0 ? 1 : view_.batch_count); ++matrix) {
    for (int64_t line = 0; line < view_.line_count(); ++line) {
      const int64_t begin = first_ + matrix * stride_ + line * view_.ld;
      visit(begin, begin + view_.line_length());
    }
  }
}

float GuardedMatrix::get(int64_t row, int64_t column, int64_t batch) const {
  const int64_t index = index_of(row, column, batch);
  return with_elements(view_.type, bytes_.host(), [&](auto* data) { return static_cast<float>(data[index]); });
}

void GuardedMatrix::set(int64_t row, int64_t column, float value, int64_t batch) {
  with_elements(view_.type, bytes_.host(), [&](auto* data) { data[index_of(row, column, batch)] = value; });
}

void GuardedMatrix::fill(float value) {
  with_elements(view_.type, bytes_.host(), [&](auto* data) {
    for_each_line([&](int64_t begin, int64_t end) { std::fill(data + begin, data + end, value); });
  });
}

void GuardedMatrix::fill_random(uint64_t seed) {
  with_elements(view_.type, bytes_.host(), [&](auto* data) {
    for_each_line([&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) data[i] = static_cast<float>(random_uniform(seed, i));
    });
  });
}

bool GuardedMatrix::device_matches_host() const {
  if (bytes_.size() == 0) return true;
  std::string device(bytes_.bytes(), '\0');
  check_cuda(cudaDeviceSynchronize(), "finish the GEMM");
  check_cuda(cudaMemcpy(device.data(), bytes_.device(), device.size(), cudaMemcpyDeviceToHost), "read a matrix");
  return std::memcmp(device.data(), bytes_.host(), device.size()) == 0;
}

bool GuardedMatrix::guards_intact() const {
  const int64_t width = bytes_of(view_.type);
  int64_t checked = 0;
  bool intact = true;
  const auto check_up_to = [&](int64_t begin, int64_t end) {
    intact &= std::all_of(bytes_.host() + checked, bytes_.host() + begin * width,
                          [](char byte) { return byte == guard_byte; });
    checked = end * width;
  };
  for_each_line(check_up_to);
  check_up_to(bytes_.size() / width, 0);
  return intact;
}

int64_t GuardedMatrix::count_nan() const {
  int64_t count = 0;
  with_elements(view_.type, bytes_.host(), [&](auto* data) {
    for_each_line([&](int64_t begin, int64_t end) {
      count += std::count_if(data + begin, data + end, [](float value) { return std::isnan(value); });
    });
  });
  return count;
}

testing::AssertionResult GuardedMatrix::matches(const ReferenceGemm& reference, int64_t batch,
                                                int64_t max_elements) const {
  const Comparison result = with_elements(view_.type, bytes_.host(), [&]<class T>(const T*) {
    return compare(TypedSlice<T>{slice(batch)}, reference, max_elements);
  });
  if (result.passed()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "matrix " << batch << ": " << result.describe().text;
}

Problem::Problem(const Case& test)
    : a(test.input, test.m, test.k, test.batch_count, test.a, test.guard_bands),
      b(test.input, test.k, test.n, test.batch_count, test.b, test.guard_bands),
      d(test.output, test.m, test.n, test.batch_count, test.d, test.guard_bands),
      options{.alpha = test.alpha,
              .beta = test.beta,
              .max_sms = test.max_sms,
              .kernel = test.kernel,
              .split_k = test.split_k},
      test_(test),
      scalars_(test.scalars_on_device ? 2 : 0) {
#ifdef WEFT_EMULATED
  emulator::settings().seed = test.seed;  // the order in which threads and blocks run
#endif
  if (test.c) options.c = c.emplace(test.output, test.m, test.n, test.batch_count, *test.c, test.guard_bands).view();
  if (test.alpha != 0) {
    a.fill_random(3 * test.seed);
    b.fill_random(3 * test.seed + 1);
  }
  if (test.beta != 0) (c ? *c : d).fill_random(3 * test.seed + 2);
  if (test.scalars_on_device) {
    scalars_[0] = test.alpha;
    scalars_[1] = test.beta;
    options.alpha = on_device(scalars_.device());
    options.beta = on_device(scalars_.device() + 1);
  }
  upload();
}

void Problem::upload() {
  a.upload();
  b.upload();
  d.upload();
  if (c) c->upload();
  scalars_.upload();
}

testing::AssertionResult Problem::verify() {
  constexpr int64_t multiply_add_budget = 1 << 24;
  Sample batches{test_.batch_count};
  thin_to(64, batches);
  const int64_t max_elements =
      std::clamp<int64_t>(multiply_add_budget / (test_.k + 16) / (batches.count + 1) * 2, 1024, 1 << 18);

  // Before the download, while the host copy of D is still C.
  std::vector<ReferenceGemm> references;
  references.reserve(batches.count);
  for (int64_t i = 0; i < batches.count; ++i) {
    references.emplace_back(a.slice(batches[i]), b.slice(batches[i]), (c ? *c : d).slice(batches[i]), test_.alpha,
                            test_.beta);
  }
  d.download();

  const auto failure = [&](const auto& fault) {
    return testing::AssertionFailure() << fault << '\n' << test_ << '\n' << plan().description;
  };
  for (int64_t i = 0; i < batches.count; ++i) {
    if (const auto result = d.matches(references[i], batches[i], max_elements); !result)
      return failure(result.message());
  }
  if (d.count_nan() > 0) return failure("D holds NaN, read from outside an operand or never overwritten");
  if (!d.guards_intact()) return failure("memory outside D was written");
  if (!a.device_matches_host() || !b.device_matches_host() || (c && !c->device_matches_host())) {
    return failure("an input was written");
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult computes(const Case& test) try {
  Problem problem(test);
  problem.launch();
  return problem.verify();
} catch (const Error& error) {
  return testing::AssertionFailure() << error.what() << '\n' << test;
}

}  // namespace weft::test
