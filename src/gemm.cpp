// The precompiled call: check, choose, find workspace, launch.
#include <algorithm>
#include <array>
#include <cstdio>

#include "compute.hpp"
#include "device.hpp"
#include "kernel_names.hpp"
#include "scratch.hpp"

namespace weft {
namespace {

using namespace library;

// Kernels write rows, so a column-major D is computed as its transpose.
Problem row_major_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
                          Where where) {
  const Problem problem = make_problem(a, b, d, options, where);
  return d.order == Order::row ? problem : problem.swapped();
}

// Throws if a named kernel is not for this problem or this GPU.
void check_named(int kernel, const char* name, const Problem& problem, const DeviceFacts& device, Where where) {
  const Type input = problem.a.type;
  const bool simple = kernel >= catalogue_size;
  if (simple ? has_tiny_kernel(input) != (kernel != general_kernel)
             : !serves(catalogue[kernel].math, input, problem.precision)) {
    throw Error("gemm: kernel %s does not take %s at precision %s", name, name_of(input), name_of(problem.precision))
        .at(where);
  }
  if (simple) return;
  if (!runs_on(catalogue[kernel], input, device)) {
    throw Error("gemm: kernel %s does not take %s on this sm_%d GPU%s", name, name_of(input), device.sm,
                device.sm == 90 && !device.has_wgmma ? "; wgmma needs a build with -DCMAKE_CUDA_ARCHITECTURES=90a" : "")
        .at(where);
  }
  if (const char* const objection = objection_to_scales(catalogue[kernel], problem))
    throw Error("gemm: kernel %s: %s", name, objection).at(where);
  if (!detail::suits(catalogue[kernel].math, problem, true)) {
    throw Error("gemm: kernel %s does not take 4-bit operands that need preparing, or so long a k", name).at(where);
  }
}

Choice choose_or_refuse(const Problem& problem, const DeviceFacts& device, const GemmOptions& options,
                        Constraints constraints, Where where) {
  if (options.kernel != nullptr) constraints.variant = &variant_named(options.kernel, where);
  const Choice choice = choose(problem, device, constraints);
  if (choice.kernel >= 0) return choice;

  if (options.kernel != nullptr) check_named(constraints.variant->kernel, options.kernel, problem, device, where);
  const char* const kernel = options.kernel != nullptr ? options.kernel : "every kernel";
  throw Error("gemm: split_k = %d, max_sms = %d and at most %zu bytes of workspace rule out %s for %d x %d x %d",
              options.split_k, options.max_sms, std::min(constraints.workspace_bytes, workspace_limit(problem)), kernel,
              problem.m, problem.n, problem.k)
      .at(where);
}

// Programs repeat their shapes, and choosing takes a fifth of a call's host time.
Choice recall_or_choose(const Problem& p, const Device& device, const GemmOptions& options,
                        const Constraints& constraints, Where where) {
  if (options.kernel != nullptr) return choose_or_refuse(p, device.facts, options, constraints, where);
  const auto kind = [](const AnyMatrix& x) {
    return static_cast<int64_t>(x.type) * 8 + static_cast<int64_t>(x.order) * 4 + (is_aligned(x) ? 2 : 0) +
           (x.batch_count > 1 ? 1 : 0);
  };
  using Key = std::array<int64_t, 19>;  // all that choose() reads
  const Key key = {p.m,
                   p.n,
                   p.k,
                   p.batches,
                   kind(p.a),
                   kind(p.b),
                   kind(p.d),
                   p.a.ld,
                   p.b.ld,
                   p.d.ld,
                   p.a.batch_stride,
                   p.b.batch_stride,
                   p.d.batch_stride,
                   static_cast<int64_t>(p.precision) * 2 + (p.has_block_scales() ? 8 * (1 + p.scale_b.rows) : 0) +
                       (p.beta.known_zero() ? 0 : 1),
                   device.index,
                   options.max_sms,
                   options.split_k,
                   static_cast<int64_t>(constraints.workspace_bytes),
                   static_cast<int64_t>(constraints.finishers)};
  struct Remembered {
    Key key;
    Choice choice;
  };
  thread_local std::array<Remembered, 31> remembered = {};
  Remembered& slot = remembered[(key[0] * 131 + key[1] * 17 + key[2]) % remembered.size()];
  if (slot.key != key) slot = {key, choose_or_refuse(p, device.facts, options, constraints, where)};
  return slot.choice;
}

Constraints constraints_of(const GemmOptions& options, Where where) {
  const Workspace lent = lent_workspace(options.workspace, where);
  return {options.max_sms, options.split_k, nullptr, lent.data != nullptr ? lent.bytes : SIZE_MAX};
}

void finish(const Problem& problem, const AnyMatrix& pieces, int count, const Finisher* finisher,
            const LaunchContext& context) {
  if (finisher != nullptr) return finisher->sum(problem, pieces, count, context);
  launch_sum(problem, pieces, count, context);
}

void run(const Problem& problem, const Choice& choice, const Finisher* finisher, char* workspace,
         LaunchContext context) {
  if (choice.kernel == tiny_kernel) return launch_tiny(problem, choice.dealing, context);
  if (choice.kernel == thin_kernel) return launch_thin(problem, choice.dealing, context);
  if (choice.kernel == general_kernel) return launch_general(problem, choice.dealing, context);
  const Math math = catalogue[choice.kernel].math;
  Problem product = prepare(problem, math, choice.preparation, workspace, context);
  context.workspace = workspace + choice.preparation.bytes;
  const int pieces = choice.dealing.global_pieces;
  if (pieces > 1) {
    product.c = product.d = pieces_of(product, math, pieces, context.workspace);
    product.alpha = 1;
    product.beta = 0;
  } else if (finisher != nullptr) {
    return finisher->multiply(product, choice, context);
  }
  const auto launch = catalogue_kernel(choice.kernel).launch;
  choice.swapped ? launch(product.swapped(), choice.dealing, context) : launch(product, choice.dealing, context);
  if (pieces > 1) finish(problem, product.d, pieces, finisher, context);
}

}  // namespace

void library::compute(const Problem& problem, const GemmOptions& options, const Finisher* finisher, Where where) {
  if (problem.empty()) return;
  const Device& device = current_device(where);
  check_on_device(problem, where);
  const LaunchContext context = {options.stream, device.facts.built_for >= 90, nullptr, where};
  if (!problem.has_product()) return finish(problem, {}, 0, finisher, context);

  Constraints constraints = constraints_of(options, where);
  if (finisher != nullptr) constraints.finishers = finisher->kernels;
  Choice choice = recall_or_choose(problem, device, options, constraints, where);
  BorrowedWorkspace borrowed;
  char* workspace = nullptr;
  if (choice.workspace_bytes > 0) {
    workspace = find_scratch(choice.workspace_bytes, problem, options, device.index, borrowed, where);
    if (workspace == nullptr) {
      constraints.workspace_bytes = 0;
      choice = choose_or_refuse(problem, device.facts, options, constraints, where);
    } else if (finisher != nullptr && options.workspace.data != nullptr) {
      finisher->check_workspace({workspace, choice.workspace_bytes});
    }
  }
  run(problem, choice, finisher, workspace, context);
}

void gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options, Where where) {
  compute(row_major_problem(a, b, d, options, where), options, nullptr, where);
}

Plan plan_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options, Where where) {
  const Problem problem = row_major_problem(a, b, d, options, where);
  Plan plan;
  if (problem.empty() || !problem.has_product()) {
    std::snprintf(plan.description, sizeof plan.description, "%s", problem.empty() ? "nothing" : "D = beta * C");
    return plan;
  }
  const Choice choice =
      choose_or_refuse(problem, current_device(where).facts, options, constraints_of(options, where), where);
  const Dealing& dealing = choice.dealing;
  plan.kernel = &info_of(choice);
  plan.split_k = dealing.cluster_pieces * dealing.global_pieces * dealing.thread_pieces;
  plan.workspace_bytes = choice.workspace_bytes;
  plan.predicted_microseconds = choice.microseconds;
  const bool flipped = d.order == Order::column;
  char split[64] = "";
  if (plan.split_k > 1) {
    std::snprintf(split, sizeof split, ", K in %d by %s", plan.split_k,
                  dealing.global_pieces > 1    ? "workspace"
                  : dealing.cluster_pieces > 1 ? "cluster"
                                               : "threads");
  }
  std::snprintf(plan.description, sizeof plan.description, "%s%s%s%s", plan.kernel->name, split,
                (flipped ? choice.preparation.b : choice.preparation.a) ? ", A repacked" : "",
                (flipped ? choice.preparation.a : choice.preparation.b) ? ", B repacked" : "");
  return plan;
}

}  // namespace weft
