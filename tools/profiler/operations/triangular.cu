// --operation=rank_k, rank_2k, symm and trmm: against cuBLAS's routine of that kind, or where it has none for the type
// or the batch, against its GEMM on whole matrices.
// The variant is words from: lower (the default) or upper, right, unit, hermitian, in_place, kernel=NAME.
// The sizes are those of the GEMM, so two of them are the square matrix's, and must agree.
#include <cstring>
#include <gemm/triangular.hpp>
#include <tuple>

#include "../device.hpp"
#include "../operation.hpp"
#include "../text.hpp"
#include "../verifier.hpp"

namespace weft::profiler {
namespace {

enum class Routine : std::uint8_t { rank_k, rank_2k, symm, trmm };

struct Form {
  Routine routine;
  bool upper = false, right = false, unit = false, hermitian = false, in_place = false;

  [[nodiscard]] WEFT_HOST_DEVICE bool shapes_d() const { return routine <= Routine::rank_2k; }
  [[nodiscard]] WEFT_HOST_DEVICE bool is_stored(Position at) const {
    return upper ? at.row <= at.column : at.row >= at.column;
  }
};

Form parse_form(Routine routine, const Problem& problem, std::string& kernel) {
  Form form = {routine};
  for (const std::string& word : split(problem.variant, ' ')) {
    if (word.starts_with("kernel=")) {
      kernel = word.substr(7);
    } else if (word == "upper" || word == "hermitian") {
      (word == "upper" ? form.upper : form.hermitian) = true;
    } else if (word == "right" && !form.shapes_d()) {
      form.right = true;
    } else if ((word == "unit" || word == "in_place") && routine == Routine::trmm) {
      (word == "unit" ? form.unit : form.in_place) = true;
    } else if (word != "lower" && !word.empty()) {
      throw Error(
          "variant: %s is not lower, upper, hermitian or kernel=NAME; right, for symm and trmm; or unit or in_place, "
          "for trmm",
          quote(word).c_str());
    }
  }
  form.hermitian = form.hermitian && is_complex(problem.a.type);
  return form;
}

struct Arguments {
  AnyMatrix a, b, d;
};

Arguments arguments_of(const Form& form, const Matrices& x) {
  if (form.shapes_d()) return {x.a, form.routine == Routine::rank_k ? x.a : x.b.transposed(), x.d};
  return {form.right ? x.b : x.a, form.in_place ? x.d : form.right ? x.a : x.b, x.d};
}

void call_weft(const Form& form, const Arguments& x, const GemmOptions& options) {
  const Triangle triangle = form.upper ? Triangle::upper : Triangle::lower;
  const Side side = form.right ? Side::right : Side::left;
  switch (form.routine) {
    case Routine::rank_k: return (form.hermitian ? herk : syrk)(triangle, x.a, x.d, options, {});
    case Routine::rank_2k: return (form.hermitian ? her2k : syr2k)(triangle, x.a, x.b, x.d, options, {});
    case Routine::symm: return (form.hermitian ? hemm : symm)(side, triangle, x.a, x.b, x.d, options, {});
    default: return trmm(side, triangle, form.unit ? Diagonal::unit : Diagonal::stored, x.a, x.b, x.d, options);
  }
}

// cuBLAS writes column-major matrices, so a row-major D is computed as its transpose. `blas` is the type's syrk, syr2k,
// symm and trmm, then herk, her2k and hemm if it is complex.
template <class T, class Real, class Routines>
cublasStatus_t call_blas(const Routines& blas, cublasHandle_t handle, const Form& form, const Problem& problem,
                         const Arguments& x) {
  const bool turned = x.d.order == Order::row, a_turned = x.a.order == Order::row;
  const auto fill = [&](bool flip) { return form.upper != flip ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER; };
  const auto side = form.right != turned ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
  const auto operation = !a_turned ? CUBLAS_OP_N : form.hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  const Real real_alpha = problem.alpha, real_beta = problem.beta;
  T alpha = {}, beta = {};
  std::memcpy(&alpha, &real_alpha, sizeof(Real));
  std::memcpy(&beta, &real_beta, sizeof(Real));
  const auto *a = static_cast<const T*>(x.a.data), *b = static_cast<const T*>(x.b.data);
  auto* const d = static_cast<T*>(writable(x.d));
  const int64_t m = x.d.line_length(), n = x.d.line_count(), k = x.a.columns;
  const auto rank_k = [&](auto call, auto* first, auto* second) {
    return call(handle, fill(turned), operation, n, k, first, a, x.a.ld, second, d, x.d.ld);
  };
  const auto rank_2k = [&](auto call, auto* second) {
    return call(handle, fill(turned), operation, n, k, &alpha, a, x.a.ld, b, x.b.ld, second, d, x.d.ld);
  };
  const auto mirrored = [&](auto call) {
    return call(handle, side, fill(a_turned), m, n, &alpha, a, x.a.ld, b, x.b.ld, &beta, d, x.d.ld);
  };
  if (form.routine == Routine::trmm) {
    return std::get<3>(blas)(handle, side, fill(a_turned), a_turned == turned ? CUBLAS_OP_N : CUBLAS_OP_T,
                             form.unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, m, n, &alpha, a, x.a.ld, b, x.b.ld, d,
                             x.d.ld);
  }
  if constexpr (!std::is_same_v<T, Real>) {
    if (form.hermitian && form.routine == Routine::rank_k) return rank_k(std::get<4>(blas), &real_alpha, &real_beta);
    if (form.hermitian) return form.shapes_d() ? rank_2k(std::get<5>(blas), &real_beta) : mirrored(std::get<6>(blas));
  }
  if (form.routine == Routine::rank_k) return rank_k(std::get<0>(blas), &alpha, &beta);
  return form.shapes_d() ? rank_2k(std::get<1>(blas), &beta) : mirrored(std::get<2>(blas));
}

void call_cublas(cublasHandle_t handle, const Form& form, const Problem& p, const Arguments& x) {
  if (x.b.order != (form.shapes_d() ? x.a : x.d).order || (form.hermitian && x.a.order != x.d.order))
    throw Error("cuBLAS does not take these orders");
  cublasSetMathMode(handle, p.math() == Math::tf32 ? CUBLAS_TF32_TENSOR_OP_MATH : CUBLAS_DEFAULT_MATH);
  const cublasStatus_t status =
      p.c.type == Type::f32
          ? call_blas<float, float>(std::tuple(cublasSsyrk_64, cublasSsyr2k_64, cublasSsymm_64, cublasStrmm_64), handle,
                                    form, p, x)
      : p.c.type == Type::f64
          ? call_blas<double, double>(std::tuple(cublasDsyrk_64, cublasDsyr2k_64, cublasDsymm_64, cublasDtrmm_64),
                                      handle, form, p, x)
      : p.c.type == Type::cf32
          ? call_blas<cuComplex, float>(std::tuple(cublasCsyrk_64, cublasCsyr2k_64, cublasCsymm_64, cublasCtrmm_64,
                                                   cublasCherk_64, cublasCher2k_64, cublasChemm_64),
                                        handle, form, p, x)
          : call_blas<cuDoubleComplex, double>(
                std::tuple(cublasZsyrk_64, cublasZsyr2k_64, cublasZsymm_64, cublasZtrmm_64, cublasZherk_64,
                           cublasZher2k_64, cublasZhemm_64),
                handle, form, p, x);
  cublasSetMathMode(handle, CUBLAS_DEFAULT_MATH);
  if (status != CUBLAS_STATUS_SUCCESS) throw Error("cuBLAS: %s", cublasGetStatusString(status));
}

// Writes the whole matrices that a call's arguments stand for, so that a GEMM can be its reference.
struct WriteWhole {
  enum class Part : std::uint8_t { first_factor, second_factor, square } part;
  Form form;
  AnyMatrix a, b, to;

  WEFT_DEVICE void operator()(int64_t index) const {
    const Position at = {index / (to.rows * to.columns), index / to.columns % to.rows, index % to.columns};
    const Position opposite = {at.batch, at.column, at.row};
    cf64 value = 0;
    if (part == Part::square) {
      if (form.is_stored(at) || form.routine != Routine::trmm) value = element(a, form.is_stored(at) ? at : opposite);
      if (form.hermitian && !form.is_stored(at)) value.imag = -value.imag;
      if (at.row == at.column) value = form.unit ? 1 : form.hermitian ? value.real : value;
    } else {  // [A B] and [B A]^T
      Position from = part == Part::first_factor ? at : opposite;
      const bool of_a = (from.column < a.columns) == (part == Part::first_factor);
      from.column %= a.columns;
      value = element(of_a ? a : b, from);
      if (form.hermitian && part == Part::second_factor) value.imag = -value.imag;
    }
    store_element(to.type, const_cast<void*>(to.data), offset_of(to, at), value);
  }
};

class TriangularVerifier {
 public:
  TriangularVerifier(const Form& form, const Problem& problem, const Matrices& x, cudaStream_t stream)
      : form_(form), given_(x), stream_(stream), verifier_(stream) {
    const Arguments arguments = arguments_of(form, x);
    const int64_t k = x.a.columns * (form.routine == Routine::rank_2k ? 2 : 1);
    Matrices whole = x;
    if (form.shapes_d()) {
      whole.a = written(WriteWhole::Part::first_factor, arguments.a, arguments.b, x.d.rows, k);
      whole.b = written(WriteWhole::Part::second_factor, arguments.a, arguments.b, k, x.d.rows);
      if (problem.beta != 0) whole.c = written(WriteWhole::Part::square, x.c, {}, x.d.rows, x.d.rows);
    } else {
      (form.right ? whole.b : whole.a) = written(WriteWhole::Part::square, arguments.a, {}, k, k);
    }
    verifier_.prepare(problem, whole);
  }

  // The timed calls update D.
  void reset_output() const {
    const AnyMatrix& from = !form_.in_place ? given_.c : form_.right ? given_.a : given_.b;
    if (from.data == nullptr) return verifier_.poison();
    check_cuda(cudaMemcpyAsync(writable(given_.d), from.data, dense_bytes(from), cudaMemcpyDeviceToDevice, stream_),
               "fill D");
  }

  [[nodiscard]] std::string find_fault(Provider provider) const {
    if (form_.shapes_d()) write({WriteWhole::Part::square, form_, given_.d, {}, given_.d});
    return verifier_.find_fault(provider == Provider::cublas);
  }

 private:
  void write(const WriteWhole& job) const { for_each_index(job.to.batch_count * job.to.batch_stride, stream_, job); }

  AnyMatrix written(WriteWhole::Part part, const AnyMatrix& a, const AnyMatrix& b, int64_t rows, int64_t columns) {
    AnyMatrix to = {nullptr, a.type, Order::row, rows, columns, columns, a.batch_count, rows * columns};
    to.data = memory_.emplace_back(dense_bytes(to)).data();
    write({part, form_, a, b, to});
    return to;
  }

  Form form_;
  Matrices given_;
  cudaStream_t stream_;
  Verifier verifier_;
  std::vector<DeviceMemory> memory_;
};

template <Routine routine>
Outcome run(const Problem& problem, const Lab& lab) {
  std::string kernel;
  const Form form = parse_form(routine, problem, kernel);
  if (form.shapes_d() ? problem.m != problem.n : problem.k != (form.right ? problem.n : problem.m))
    throw Error("the square matrix needs %s", form.shapes_d() ? "m = n" : form.right ? "k = n" : "k = m");
  if (form.in_place && ((form.right ? problem.a : problem.b).name() != problem.c.name()))
    throw Error("in place, the full operand needs C's type and order");
  const DeviceMemory arena(static_cast<size_t>(Operands::bytes_needed(problem, true)));
  const Operands operands(problem, true, arena, lab.settings.seed, lab.stream);
  const TriangularVerifier verifier(form, problem, operands[0], lab.stream);
  const GemmOptions options = {.alpha = problem.alpha,
                               .beta = problem.beta,
                               .stream = lab.stream,
                               .max_sms = lab.settings.max_sms,
                               .kernel = kernel.empty() ? nullptr : kernel.c_str(),
                               .precision = problem.precision};
  const char* const names[] = {form.hermitian ? "herk" : "syrk", form.hermitian ? "her2k" : "syr2k",
                               form.hermitian ? "hemm" : "symm", "trmm"};
  const char* const name = names[static_cast<int>(routine)];
  const bool has_routine = bits_of(problem.a.type) >= 32 && problem.batch_count == 1;
  std::vector<Contender> contenders;
  contenders.emplace_back(Provider::weft, name,
                          [&](int64_t turn) { call_weft(form, arguments_of(form, operands[turn]), options); });
  if (lab.settings.cublas && has_routine) {
    contenders.emplace_back(Provider::cublas, name, [&](int64_t turn) {
      call_cublas(lab.cublas.handle(), form, problem, arguments_of(form, operands[turn]));
    });
  }
  for (Contender& contender : contenders) {
    verifier.reset_output();
    const auto check = [&] { return verifier.find_fault(contender.result.provider); };
    contender.try_out(lab.stream, lab.settings.verify ? check : std::function<std::string()>());
  }
  if (lab.settings.cublas && !has_routine) contenders.emplace_back(lab.best_cublas(operands)).try_out(lab.stream, {});
  const bool halved = routine == Routine::rank_k || routine == Routine::trmm;
  Outcome outcome = lab.race(problem, std::move(contenders), operands.rotation(), problem.flops() * (halved ? 0.5 : 1));
  const Matrices x = operands[0];
  const size_t squares = form.shapes_d() ? dense_bytes(x.d) + dense_bytes(x.c) : dense_bytes(form.right ? x.b : x.a);
  outcome.bytes -= 0.5 * static_cast<double>(squares + (routine == Routine::rank_k ? 2 * dense_bytes(x.b) : 0));
  outcome.roofline_microseconds = lab.gpu.roofline_microseconds(problem.math(), outcome.flops, outcome.bytes);
  return outcome;
}

const Registration registrations[] = {{"rank_k", run<Routine::rank_k>},
                                      {"rank_2k", run<Routine::rank_2k>},
                                      {"symm", run<Routine::symm>},
                                      {"trmm", run<Routine::trmm>}};

}  // namespace
}  // namespace weft::profiler
