// The precompiled call: check, choose, find workspace, launch.
#include <algorithm>
#include <array>
#include <cstdio>

#include "device.hpp"
#include "kernel_names.hpp"
#include "workspace.hpp"

namespace weft {
namespace {

using namespace library;

constexpr size_t workspace_alignment = 256;

// Kernels write rows, so a column-major D is computed as its transpose.
Problem row_major_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
                          Where where) {
  const Problem problem = make_problem(a, b, d, options, where);
  return d.order == Order::row ? problem : problem.swapped();
}

Workspace aligned_part(Workspace given) {
  const size_t skipped = std::min(given.bytes, -reinterpret_cast<std::uintptr_t>(given.data) % workspace_alignment);
  return {static_cast<char*>(given.data) + skipped, given.bytes - skipped};
}

Choice choose_or_refuse(const Problem& problem, const DeviceFacts& device, const GemmOptions& options,
                        size_t workspace_bytes, Where where) {
  const Variant* const variant = options.kernel != nullptr ? &variant_named(options.kernel, where) : nullptr;
  Constraints constraints = {options.max_sms, options.split_k, variant, workspace_bytes};
  const Choice choice = choose(problem, device, constraints);
  if (choice.kernel >= 0) return choice;

  const char* const kernel = variant != nullptr ? options.kernel : "every kernel";
  if (variant != nullptr && variant->kernel != tiny_kernel &&
      !runs_on(catalogue[variant->kernel], problem.a.type, device)) {
    throw Error("gemm: kernel %s does not take %s on this sm_%d GPU%s", kernel, name_of(problem.a.type), device.sm,
                device.sm == 90 && !device.has_wgmma ? "; wgmma needs a build with -DCMAKE_CUDA_ARCHITECTURES=90a" : "")
        .at(where);
  }
  throw Error("gemm: split_k = %d, max_sms = %d and at most %zu bytes of workspace rule out %s for %d x %d x %d",
              options.split_k, options.max_sms, std::min(workspace_bytes, workspace_limit(problem)), kernel, problem.m,
              problem.n, problem.k)
      .at(where);
}

// Programs repeat their shapes, and choosing takes a fifth of a call's host time.
Choice recall_or_choose(const Problem& p, const Device& device, const GemmOptions& options, size_t workspace_bytes,
                        Where where) {
  if (options.kernel != nullptr) return choose_or_refuse(p, device.facts, options, workspace_bytes, where);
  const auto kind = [](const AnyMatrix& x) {
    return static_cast<int64_t>(x.type) * 8 + static_cast<int64_t>(x.order) * 4 + (is_aligned(x) ? 2 : 0) +
           (x.batch_count > 1 ? 1 : 0);
  };
  using Key = std::array<int64_t, 18>;  // all that choose() reads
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
                   p.beta.known_zero() ? 0 : 1,
                   device.index,
                   options.max_sms,
                   options.split_k,
                   static_cast<int64_t>(workspace_bytes)};
  struct Remembered {
    Key key;
    Choice choice;
  };
  thread_local std::array<Remembered, 31> remembered = {};
  Remembered& slot = remembered[(key[0] * 131 + key[1] * 17 + key[2]) % remembered.size()];
  if (slot.key != key) slot = {key, choose_or_refuse(p, device.facts, options, workspace_bytes, where)};
  return slot.choice;
}

size_t workspace_offered(const GemmOptions& options, Where where) {
  if (options.workspace.data != nullptr) return aligned_part(options.workspace).bytes;
  if (options.workspace.bytes > 0)
    refuse(where, "gemm: the workspace of %lld bytes is a null pointer", options.workspace.bytes);
  return SIZE_MAX;
}

void run(Problem problem, const Choice& choice, char* workspace, LaunchContext context) {
  if (choice.kernel == tiny_kernel) return launch_tiny(problem, choice.dealing, context);
  if (choice.repack_a || choice.repack_b) {
    const AnyMatrix a = choice.repack_a ? packed_like(problem.a, workspace) : AnyMatrix{};
    const AnyMatrix b = choice.repack_b ? packed_like(problem.b, workspace + choice.workspace.b) : AnyMatrix{};
    launch_repack(problem, a, b, context);
    if (choice.repack_a) problem.a = a;
    if (choice.repack_b) problem.b = b;
  }
  context.workspace = workspace + choice.workspace.sums;
  const int pieces = choice.dealing.global_pieces;
  Problem product = problem;
  if (pieces > 1) {
    product.c = product.d = pieces_of(problem.d, pieces, context.workspace);
    product.alpha = 1;
    product.beta = 0;
  }
  catalogue_kernel(choice.kernel).launch(choice.swapped ? product.swapped() : product, choice.dealing, context);
  if (pieces > 1) launch_sum(problem, product.d, pieces, context);
}

}  // namespace

void gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options, Where where) {
  const Problem problem = row_major_problem(a, b, d, options, where);
  if (problem.empty()) return;
  const Device& device = current_device(where);
  check_on_device(problem, where);
  const LaunchContext context = {options.stream, device.facts.built_for >= 90, nullptr, where};
  if (!problem.has_product()) return launch_sum(problem, {}, 0, context);

  Choice choice = recall_or_choose(problem, device, options, workspace_offered(options, where), where);
  void* workspace = aligned_part(options.workspace).data;
  BorrowedWorkspace borrowed;
  if (choice.workspace.bytes > 0 && workspace != nullptr) {
    check_workspace(problem, {workspace, choice.workspace.bytes}, where);
  } else if (choice.workspace.bytes > 0) {
    workspace = borrowed.borrow(choice.workspace.bytes, device.index, options.stream);
    if (workspace == nullptr) choice = choose_or_refuse(problem, device.facts, options, 0, where);
  }
  run(problem, choice, static_cast<char*>(workspace), context);
}

Plan plan_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options, Where where) {
  const Problem problem = row_major_problem(a, b, d, options, where);
  Plan plan;
  if (problem.empty() || !problem.has_product()) {
    std::snprintf(plan.description, sizeof plan.description, "%s", problem.empty() ? "nothing" : "D = beta * C");
    return plan;
  }
  const Choice choice =
      choose_or_refuse(problem, current_device(where).facts, options, workspace_offered(options, where), where);
  const Dealing& dealing = choice.dealing;
  plan.kernel = &info_of(choice);
  plan.split_k = dealing.cluster_pieces * dealing.global_pieces * dealing.thread_pieces;
  plan.workspace_bytes = choice.workspace.bytes;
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
                (flipped ? choice.repack_b : choice.repack_a) ? ", A repacked" : "",
                (flipped ? choice.repack_a : choice.repack_b) ? ", B repacked" : "");
  return plan;
}

}  // namespace weft
