// GEMM with a functor, through one kernel built in the caller's own file. Needs nvcc, or the emulator.
#pragma once

#include "configured.hpp"
#include "fusion_functor.hpp"
#include "fusion_kernel.hpp"

namespace weft {

namespace detail {

// wgmma, unless this file is compiled only for other GPUs.
constexpr Config config_for_build() {
#ifdef __CUDA_ARCH_LIST__
  constexpr int targets[] = {__CUDA_ARCH_LIST__};
#else
  constexpr int targets[] = {10 * WEFT_SM};
#endif
  for (const int target : targets) {
    if (target == 900) return {};
  }
  return {.mainloop = Mainloop::multistage};
}

// Left to choose, a fusion gets two teams that take turns, with the widest tile that leaves it enough registers.
template <class Ports>
constexpr Config in_turns(Config given, Math math) {
  if (given.mainloop != Mainloop::tma_wgmma || !given.persistent || !has_wgmma(math)) return given;
  if (given.tile.m != 0 || given.tile.n != 0 || given.warps.m != 0) return given;
  const bool light = Ports::count <= 4 && !Ports::reduces_columns;
  given.tile.n = is_promoted(math) ? 128 : light ? 192 : 128;
  given.warps.m = is_promoted(math) ? 8 : 4;
  return given;
}

// visit(index, kind) for each reduction.
template <class... Kinds, class Visit>
void for_each_reduction(PortList<Kinds...>, Visit visit) {
  int index = 0;
  const auto consider = [&]<class Kind>(Kind kind) {
    if constexpr (Kind::role == Role::reduce) visit(index, kind);
    ++index;
  };
  (consider(Kinds{}), ...);
}

// launch(call, workspace) starts the kernel that runs the program. The workspace has `own_bytes` for that, and then
// the parts of each reduction.
template <Config config, class Program, class Launch>
void run_fusion(const Program& program, const Problem& problem, FusionOperands operands, size_t own_bytes,
                const GemmOptions& options, const LaunchContext& context, Launch launch) {
  constexpr int strip = config.persistent ? config.tile.n : FusedWriter<Program>::strip_for(config.tile.n);
  size_t starts[Program::Ports::count] = {};
  size_t bytes = own_bytes;
  for_each_reduction(typename Program::Ports{}, [&](int i, auto /*kind*/) {
    starts[i] = bytes;
    bytes += ReductionParts(problem, operands.list[i], strip).bytes();
  });
  const Scratch scratch(bytes, problem, options, context.where);
  if (bytes > 0 && options.workspace.data != nullptr) check_workspace(operands, {scratch.data, bytes}, context.where);

  if (!problem.empty()) {
    FusedCall<Program> call(program, problem, operands.list, Program::gating == Gating::always);
    for_each_reduction(typename Program::Ports{}, [&](int i, auto /*kind*/) {
      call.fusion.ports[i].operand = ReductionParts(problem, operands.list[i], strip).at(scratch.data + starts[i]);
    });
    launch(call, scratch.data);
  }
  for_each_reduction(typename Program::Ports{}, [&]<class Kind>(int i, Kind) {
    auto* const totals = static_cast<float*>(const_cast<void*>(operands.list[i].matrix.data));
    TotalKernel<Kind::how>::launch({problem, operands.list[i], strip}, scratch.data + starts[i], totals, context);
  });
}

template <Config config, class Kernel, bool StreamK, class Program>
void launch_fused(const Program& program, const Problem& problem, FusionOperands operands, const GemmOptions& options,
                  Where where) {
  constexpr bool prepares = config.math != Math::half;
  Deal how = problem.empty() ? Deal{{}, {options.stream, false, nullptr, where}}
                             : deal<config, Kernel>(problem, options, where);
  how.dealing.stream_k = StreamK && config.persistent && problem.has_product() && !problem.empty();
  Preparation preparation = {};
  if constexpr (prepares) {
    if (problem.has_product() && !problem.empty()) preparation = Preparation::of(problem, config);
  }
  const size_t bytes =
      preparation.bytes + (how.dealing.stream_k ? round_up(stream_k_bytes(config, how.dealing), 256) : 0);
  run_fusion<config>(program, problem, operands, bytes, options, how.context, [&](const auto& call, char* workspace) {
    how.context.workspace = workspace + preparation.bytes;
    if constexpr (prepares) {
      const Problem prepared = prepared_problem(problem, config.math, preparation, workspace);
      if (preparation.bytes > 0) PrepareKernelFor<config.math>::launch(prepared, preparation, how.context);
      launch_gemm<config, Kernel>(prepared, how.dealing, how.context, call);
    } else {
      launch_gemm<config, Kernel>(problem, how.dealing, how.context, call);
    }
  });
}

}  // namespace detail

// D, and any further outputs, from the fusion that fuse() or fuse_pairs() gave. Otherwise as gemm<Config>().
template <Config given = detail::config_for_build(), class Scheduler = TileScheduler, class TA, Order OA, class TB,
          Order OB, class TD, Order OD, class Functor, bool Gated, class Inputs, class Outputs>
void gemm(const Matrix<TA, OA>& a, const Matrix<TB, OB>& b, const Matrix<TD, OD>& d,
          FunctorFusion<Functor, Gated, Inputs, Outputs> fusion, const GemmOptions& options = {}, Where where = {}) {
  static_assert(!is_complex(type_of<TA>) && type_of<TA> != Type::f64,
                "weft: a fusion works on floats, so A and B cannot be f64 or complex");
  static_assert(!given.a_in_registers, "weft: a fusion does not take Config::a_in_registers");
  // Kernels write rows, so a column-major D is computed as its transpose. But pairs must lie along the rows.
  constexpr bool swapped = OD == Order::column && !Gated;
  using Program = typename decltype(fusion)::template Program<Matrix<TD, OD>, swapped>;
  constexpr Config tiled = detail::in_turns<typename Program::Ports>(given, math_for(type_of<TA>, given.precision));
  using Setup = detail::Configured<tiled, TA, OA, TB, OB, swapped>;
  constexpr Config config = with_room_for<Setup::config, Program>(given.stages != 0);
  using Kernel = FusedKernelFor<config, typename Setup::Operands, Program, Scheduler, false>;

  fusion.operands[0] = {Role::write, d, Per::matrix, "D"};
  const FusionOperands operands = {fusion.operands, fusion.count};
  const Problem problem = fusion_problem(a, b, operands, Gated, swapped, options, where);
  if (!problem.empty()) detail::check_configured(config, swapped ? problem.swapped() : problem, a, b, options, where);
  detail::launch_fused<config, Kernel, std::is_base_of_v<StreamKScheduler, Scheduler>>(Program{fusion.functor}, problem,
                                                                                       operands, options, where);
}

}  // namespace weft
