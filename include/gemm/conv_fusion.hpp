// Convolution with a functor, through one kernel built in the caller's own file. Needs nvcc, or the emulator.
//
//   weft::conv_forward(conv, conv.x(x), conv.w(w), conv.y(y), weft::fuse(MyFunctor{}, weft::per_column(bias)));
#pragma once

#include "conv.hpp"
#include "conv_kernel.hpp"
#include "fusion.hpp"
#include "kernel_pad.hpp"

namespace weft {

namespace detail {

// Left to choose, the pixels get the long side of the tile.
template <class Ports>
constexpr Config conv_config(Config given, Math math) {
  const bool chooses = given.tile.m == 0 && given.tile.n == 0;
  Config config = in_turns<Ports>(given, math);
  if (chooses && config.tile.n > 128) config.tile = {config.tile.n, 128, config.tile.k};
  config.math = math;
  or_default(config.cluster, 1);
  return with_defaults(config);
}

// The multistage mainloop takes the operands as they are.
inline ConvCopies copies_for(const Config& config, const ConvProblem& problem, Where where) {
  if (config.mainloop == Mainloop::multistage || !problem.has_product()) return ConvCopies::none;
  const ConvCopies copies =
      LoweredConv::is_worth_folding(problem, config.tile.k) ? ConvCopies::folded : ConvCopies::padded;
  const LoweredConv lowered(problem, config.tile.k, copies, nullptr);
  if (lowered.can_copy() && lowered.gather.fits_im2col()) return copies;
  throw Error("%s: the stride, padding or dilation is too large for TMA; use Mainloop::multistage",
              name_of(problem.kind))
      .at(where);
}

template <ConvKind kind, Config given, class T, class TD, class Fusion>
void convolve_fused(const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b, const Matrix<TD, Order::row>& d,
                    Fusion fusion, const GemmOptions& options, Where where) {
  constexpr bool forward = kind == ConvKind::forward;
  static_assert(type_of<T> == Type::f16 || type_of<T> == Type::bf16 || (type_of<T> == Type::s8 && forward),
                "weft: a convolution takes f16, bf16 and, forward, s8");
  static_assert(!Fusion::gated, "weft: a convolution takes fuse(), not fuse_pairs()");
  using Program = typename Fusion::template Program<Matrix<TD, Order::row>, false>;
  constexpr Config config =
      with_room_for<conv_config<typename Program::Ports>(given, math_for(type_of<T>, Precision::standard)), Program>(
          given.stages != 0);
  using Loop = ConvMainloopFor<config, OneFormat<std::remove_const_t<T>, Major::k, forward ? Major::k : Major::mn>>;
  using Kernel = ConvKernel<FusedKernelFor<config, void, Program, TileScheduler, false, Loop>>;

  fusion.operands[0] = {Role::write, d, Per::matrix, forward ? "y" : "dx"};
  const FusionOperands operands = {fusion.operands, fusion.count};
  const ConvProblem problem = make_conv_problem(kind, conv, a, b, d, options, where, operands);
  if (options.kernel != nullptr)
    throw Error("%s: options.kernel names a precompiled kernel, but a functor was given", name_of(kind)).at(where);
  const ConvCopies copies = copies_for(config, problem, where);
  const LoweredConv planned(problem, config.tile.k, copies, nullptr);
  if (planned.gather.phase_count > 1) refuse(where, "conv_backward_data: with a functor, every stride must be 1");
  const Deal how = problem.empty() ? Deal{{}, {options.stream, false, nullptr, where}}
                                   : deal<config, Kernel>(planned.product, options, where);
  run_fusion<config>(Program{fusion.functor}, problem, operands, planned.bytes, options, how.context,
                     [&](const auto& call, char* workspace) {
                       const LoweredConv lowered(problem, config.tile.k, copies, workspace);
                       if (lowered.bytes > 0) PadKernel<Unsigned<sizeof(T)>>::launch(lowered, how.context);
                       launch_gemm<config, Kernel>(lowered.product, how.dealing, how.context, lowered.gather, call);
                     });
}

}  // namespace detail

// y, and any further outputs, from the fusion that fuse() gave. Its rows are pixels, and its columns channels.
template <Config given = detail::config_for_build(), class TX, class TW, class TY, class Functor, bool Gated, class In,
          class Out>
void conv_forward(const Convolution& conv, const Matrix<TX, Order::row>& x, const Matrix<TW, Order::row>& w,
                  const Matrix<TY, Order::row>& y, const FunctorFusion<Functor, Gated, In, Out>& fusion,
                  const GemmOptions& options = {}, Where where = {}) {
  detail::convolve_fused<ConvKind::forward, given, TX>(conv, x, w, y, fusion, options, where);
}

// The same for dx, if every stride is 1.
template <Config given = detail::config_for_build(), class TY, class TW, class TX, class Functor, bool Gated, class In,
          class Out>
void conv_backward_data(const Convolution& conv, const Matrix<TY, Order::row>& dy, const Matrix<TW, Order::row>& w,
                        const Matrix<TX, Order::row>& dx, const FunctorFusion<Functor, Gated, In, Out>& fusion,
                        const GemmOptions& options = {}, Where where = {}) {
  detail::convolve_fused<ConvKind::backward_data, given, TY>(conv, dy, w, dx, fusion, options, where);
}

}  // namespace weft
