// The precompiled convolutions: check, choose, find workspace, launch.
#include <algorithm>
#include <array>
#include <gemm/library.hpp>
#include <utility>

#include "../device.hpp"
#include "../scratch.hpp"
#include "choice.hpp"

namespace weft {
namespace {

using namespace library;

std::pair<AnyMatrix, AnyMatrix> factors_of(const ConvProblem& p) {
  if (p.kind == ConvKind::backward_weights) return {p.b.transposed(), p.a};
  return {p.a, p.kind == ConvKind::forward ? p.b.transposed() : p.b};
}

ConvChoice choose(const ConvProblem& problem, bool fused, const GemmOptions& options, bool borrows, Where where) {
  const char* const call = name_of(problem.kind);
  const Workspace lent = lent_workspace(options.workspace, where, call);
  const DeviceFacts& device = current_device(where).facts;
  return detail::checking(call, where, [&] {
    return choose_conv(problem, fused, device, options, lent.data == nullptr && borrows ? SIZE_MAX : lent.bytes);
  });
}

// A filter of one tap that visits every pixel makes a plain product, for which GEMM has more kernels. The ones here are
// left a weight gradient longer than GEMM's cost model was fitted to, and what they fill their last wave much better
// with.
bool is_left_to_gemm(const ConvProblem& problem, const GemmOptions& options, bool fused, Where where) {
  constexpr int longest_fitted = 1 << 16;
  constexpr double shortest_compared = 12, margin = 0.92;  // microseconds, and of GEMM's time
  const auto is_pointwise = [&](int index) {
    const ConvAxis axis = problem.conv.axis(index);
    return axis.filter == 1 && axis.stride == 1 && axis.padding == 0;
  };
  if (!problem.has_product() || options.kernel != nullptr || !is_pointwise(0) || !is_pointwise(1) || !is_pointwise(2))
    return false;
  if (fused || options.split_k > 0 || !current_device(where).facts.has_wgmma) return true;
  if (problem.k > longest_fitted && std::min(problem.m, problem.n) >= 64) return false;
  const auto [left, right] = factors_of(problem);
  const double microseconds = plan_gemm(left, right, problem.d, options, where).predicted_microseconds;
  return microseconds < shortest_compared ||
         choose(problem, false, options, true, where).nanoseconds > 1000 * margin * microseconds;
}

void run(const ConvProblem& problem, const ConvChoice& choice, const StandardConvFusion* fusion, char* workspace,
         const LaunchContext& context) {
  constexpr auto launchers = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{launch_conv_kernel<I>...};
  }(std::make_integer_sequence<int, std::size(conv_catalogue)>{});
  const Config& config = conv_catalogue[choice.kernel].config;
  const int count = choice.dealing.global_pieces;
  LoweredConv lowered(problem, config.tile.k, choice.copies, workspace);
  Problem& product = lowered.product;
  AnyMatrix pieces = pieces_of(product, config.math, count, workspace + lowered.bytes);
  const Problem result = lowered.unpadded(pieces);
  if (choice.leaves_sums) {
    product.c = product.d = pieces_of(product, config.math, count, workspace + lowered.bytes);
    product.alpha = 1;
    product.beta = 0;
  } else if (lowered.pads_result()) {
    product = lowered.by_taps();
  }
  if (lowered.bytes > 0) launch_padding(lowered, context);
  launchers[choice.kernel](lowered, choice.dealing, fusion, context);
  if (choice.leaves_sums) launch_sum(result, pieces, count, context);
}

void compute(const ConvProblem& problem, StandardConvFusion* fusion, const GemmOptions& options, Where where) {
  if (problem.empty()) return;
  const Device& device = current_device(where);
  const LaunchContext context = {options.stream, device.facts.built_for >= 90, nullptr, where};
  if (!problem.has_product() && fusion == nullptr) return launch_sum(problem, {}, 0, context);
  ConvChoice choice = choose(problem, fusion != nullptr, options, true, where);
  BorrowedWorkspace borrowed;
  char* workspace = nullptr;
  if (choice.workspace_bytes > 0) {
    workspace =
        find_scratch(choice.workspace_bytes, problem, options, device.index, borrowed, where, name_of(problem.kind));
    if (workspace == nullptr) choice = choose(problem, fusion != nullptr, options, false, where);
  }
  if (fusion != nullptr && workspace != nullptr)
    check_workspace(FusionOperands{fusion->operands, StandardConvFusion::count}, {workspace, choice.workspace_bytes},
                    where);
  run(problem, choice, fusion, workspace, context);
}

void check_fusion(const AnyMatrix& x, const AnyMatrix& y, const ConvFusion& fusion) {
  if (bits_of(x.type) != 16 || y.type != x.type) {
    throw Error("x, w and y must be all f16 or all bf16, but x is %s and y is %s; weft::fuse takes other types",
                name_of(x.type), name_of(y.type));
  }
  if (fusion.activation > Activation::silu) throw Error("%d is not an Activation", static_cast<int>(fusion.activation));
  if (detail::is_given(fusion.residual) && fusion.residual.type != y.type)
    throw Error("the residual is %s, but must be %s as y is", name_of(fusion.residual.type), name_of(y.type));
  if (fusion.bias.data == nullptr) return;
  if ((fusion.bias.type != y.type && fusion.bias.type != Type::f32) || fusion.bias.per != Per::column)
    throw Error("the bias must be per_column(), of f32 or of %s as y is", name_of(y.type));
}

}  // namespace

void convolve(ConvKind kind, const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
              const GemmOptions& options, Where where) {
  const ConvProblem problem = make_conv_problem(kind, conv, a, b, d, options, where);
  if (!is_left_to_gemm(problem, options, false, where)) return compute(problem, nullptr, options, where);
  const auto [left, right] = factors_of(problem);
  gemm(left, right, d, options, where);
}

void fused_conv(const Convolution& conv, const AnyMatrix& x, const AnyMatrix& w, const AnyMatrix& y,
                const ConvFusion& fusion, const GemmOptions& options, Where where) {
  detail::checking("fused_conv", where, [&] { check_fusion(x, y, fusion); });
  const bool has_residual = detail::is_given(fusion.residual);
  StandardConvFusion standard = {{{Role::write, y, Per::matrix, "y"}, {.absent = true}, {.absent = true}},
                                 fusion.activation};
  if (has_residual)
    standard.operands[StandardConvFusion::residual] = {Role::matrix, fusion.residual, Per::matrix, "the residual"};
  if (fusion.bias.data != nullptr) {
    standard.operands[StandardConvFusion::bias] = FusionOperand::of(fusion.bias);
    standard.operands[StandardConvFusion::bias].name = "the bias";
  }
  const ConvProblem problem = make_conv_problem(ConvKind::forward, conv, x, w, y, options, where,
                                                {standard.operands, StandardConvFusion::count});
  // fused_gemm adds its residual after the activation.
  if (!is_left_to_gemm(problem, options, true, where) || (has_residual && fusion.activation != Activation::none))
    return compute(problem, &standard, options, where);
  fused_gemm(x, w.transposed(), y, {fusion.bias, fusion.activation, false, fusion.residual}, options, where);
}

ConvPlan plan_conv(ConvKind kind, const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
                   const GemmOptions& options, Where where) {
  const ConvProblem problem = make_conv_problem(kind, conv, a, b, d, options, where);
  if (problem.empty() || !problem.has_product()) return {};
  if (is_left_to_gemm(problem, options, false, where)) {
    const auto [left, right] = factors_of(problem);
    const Plan plan = plan_gemm(left, right, d, options, where);
    return {plan.kernel->name, plan.split_k, plan.workspace_bytes};
  }
  const ConvChoice choice = choose(problem, false, options, true, where);
  return {conv_catalogue[choice.kernel].name, choice.dealing.cluster_pieces * choice.dealing.global_pieces,
          choice.workspace_bytes};
}

}  // namespace weft
