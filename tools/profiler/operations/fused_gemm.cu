// --operation=fused_gemm. The variant is words joined by +: bias, an activation, gated, residual.
#include <algorithm>
#include <gemm/fusion_library.hpp>
#include <sstream>
#include <tensor/tolerance.hpp>

#include "../device.hpp"
#include "../operation.hpp"
#include "../text.hpp"

namespace weft::profiler {
namespace {

struct Form {
  bool bias = false, gated = false, residual = false;
  Activation activation = Activation::none;
};

Form parse_form(const std::string& variant) {
  Form form;
  std::istringstream words(variant);
  for (std::string word; std::getline(words, word, '+');) {
    constexpr Activation activations[] = {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu};
    const auto* const named = std::ranges::find_if(activations, [&](Activation x) { return word == name_of(x); });
    if (named != std::end(activations)) {
      form.activation = *named;
    } else if (word == "bias" || word == "gated" || word == "residual") {
      (word == "bias" ? form.bias : word == "gated" ? form.gated : form.residual) = true;
    } else {
      throw Error("--variant: %s is not bias, relu, gelu, gelu_tanh, silu, gated or residual", quote(word).c_str());
    }
  }
  return form;
}

// The first half of the columns, densely, if the form is gated.
AnyMatrix narrowed(AnyMatrix x, const Form& form) {
  if (!form.gated) return x;
  x.columns /= 2;
  x.ld = x.line_length();
  return x;
}

struct Call {
  AnyMatrix a, b, d;
  Fusion fusion;
};

// Recomputes a spread of D's elements in double, and keeps the lowest index of a wrong one.
struct Check {
  Call call;
  double alpha;
  int64_t step;
  unsigned long long* first_wrong;

  [[nodiscard]] WEFT_DEVICE Expected biased(Position at) const {
    DotProduct dot;
    for (int64_t k = 0; k < call.a.columns; ++k)
      dot.add(element(call.a, {at.batch, at.row, k}).real, element(call.b, {at.batch, k, at.column}).real);
    const AnyVector& bias = call.fusion.bias;
    return expected_in_fp32(dot, alpha, bias.data == nullptr ? 0 : load_element(bias.type, bias.data, at.column).real);
  }

  // No activation's slope is more than 1.2.
  [[nodiscard]] WEFT_DEVICE Expected activated(Expected before) const {
    const double x = before.value, slack = 1.2 * before.slack + 2e-5 * (1 + fabs(x));
    switch (call.fusion.activation) {
      case Activation::relu: return {fmax(x, 0.0), before.slack};
      case Activation::gelu: return {x * normcdf(x), slack};
      case Activation::gelu_tanh: return {x / (1 + exp(-1.5957691216057308 * (x + 0.044715 * x * x * x))), slack};
      case Activation::silu: return {x / (1 + exp(-x)), slack};
      default: return before;
    }
  }

  WEFT_DEVICE void operator()(int64_t sample) const {
    const AnyMatrix& d = call.d;
    const int64_t index = sample * step;
    const Position at = {index / d.columns / d.rows, index / d.columns % d.rows, index % d.columns};
    const bool gated = call.fusion.gated;
    Expected result = activated(biased({at.batch, at.row, gated ? 2 * at.column : at.column}));
    if (gated) {
      const Expected up = biased({at.batch, at.row, 2 * at.column + 1});
      result = {result.value * up.value, result.slack * (fabs(up.value) + up.slack) + up.slack * fabs(result.value)};
    }
    if (call.fusion.residual.data != nullptr) result.value += element(call.fusion.residual, at).real;
    result.slack += 0x1p-22 * (1 + fabs(result.value));
    if (error_ratio(element(d, at).real, result, d.type) > 1) lower_to(first_wrong, index);
  }
};

std::string find_fault(const Call& call, double alpha, cudaStream_t stream) {
  const DeviceMemory memory(sizeof(unsigned long long));
  auto* const first_wrong = reinterpret_cast<unsigned long long*>(memory.data());
  check_cuda(cudaMemsetAsync(first_wrong, 0xFF, memory.bytes(), stream), "clear a flag");
  const int64_t count = call.d.rows * call.d.columns * call.d.batch_count, step = count >> 16 | 1;
  for_each_index(count / step, stream, Check{call, alpha, step, first_wrong});
  unsigned long long index = 0;
  check_cuda(cudaMemcpyAsync(&index, first_wrong, sizeof index, cudaMemcpyDeviceToHost, stream), "read a flag");
  check_cuda(cudaStreamSynchronize(stream), "verify a fused GEMM");
  return index == ~0ULL ? "" : format("element %llu of D, counted along its rows, is wrong", index);
}

// cuBLASLt adds C before its activation, has no SiLU or gating, and its GELU is by tanh.
cublasLtEpilogue_t epilogue_like(const Form& form, const Problem& problem) {
  constexpr cublasLtEpilogue_t none = CUBLASLT_EPILOGUE_DEFAULT;
  if (form.gated || form.residual || form.activation == Activation::silu || problem.c.order != Order::row) return none;
  if (form.activation == Activation::none) return form.bias ? CUBLASLT_EPILOGUE_BIAS : none;
  if (form.activation == Activation::relu) return form.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return form.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
}

Outcome profile(const Problem& given, const Lab& lab) {
  if (given.beta != 0) throw Error("fused_gemm takes no beta; add +residual to the variant");
  const Form form = parse_form(given.variant);
  Problem with_c = given;
  with_c.beta = 1;
  const Problem& problem = form.residual ? with_c : given;
  const DeviceMemory arena(static_cast<size_t>(Operands::bytes_needed(problem, true)));
  const Operands operands(problem, true, arena, lab.settings.seed, lab.stream);
  const DeviceMemory bias(bytes_of(problem.c.type, problem.n + 1));
  fill_random(problem.c.type, bias.data(), problem.n, lab.settings.seed, lab.stream);

  const auto call = [&](int64_t turn) {
    const Matrices x = operands[turn];
    return Call{x.a,
                x.b,
                narrowed(x.d, form),
                {{form.bias ? bias.data() : nullptr, problem.c.type},
                 form.activation,
                 form.gated,
                 form.residual ? narrowed(x.c, form) : AnyMatrix{}}};
  };
  const GemmOptions options = {.alpha = problem.alpha, .stream = lab.stream};
  Contender fused(Provider::weft, "fused_gemm " + given.variant, [&](int64_t turn) {
    const Call x = call(turn);
    fused_gemm(x.a, x.b, x.d, x.fusion, options);
  });
  fused.try_out(lab.stream, [&] { return find_fault(call(0), problem.alpha, lab.stream); });

  // Shown beside it as what the product alone costs, and as the baseline only where cuBLASLt has no such form.
  const cublasLtEpilogue_t epilogue = epilogue_like(form, problem);
  const bool has_peer = epilogue != CUBLASLT_EPILOGUE_DEFAULT;
  Contender plain(has_peer ? Provider::weft : Provider::peer, "gemm alone", [&](int64_t turn) {
    const Matrices x = operands[turn];
    gemm(x.a, x.b, x.d, options);
  });
  plain.result.forced = has_peer;
  plain.try_out(lab.stream, {});
  std::vector<Contender> contenders = {fused, plain};
  if (has_peer) {
    contenders.push_back(lab.best_cublas(operands, [&](cublasLtMatmulDesc_t matmul) {
      const void* const pointer = bias.data();
      cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
      cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER, &pointer, sizeof pointer);
    }));
    contenders.back().try_out(lab.stream, {});
  }
  return lab.race(given, contenders, operands.rotation(), given.flops());
}

const Registration registration("fused_gemm", profile);

}  // namespace
}  // namespace weft::profiler
