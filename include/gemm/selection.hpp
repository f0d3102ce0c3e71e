// Which kernel a problem gets: a pure function of the problem and facts about the device. Plain C++, and needs no GPU.
#pragma once

#include "cost_model.hpp"

namespace weft {

// A kernel with one way of dealing tiles to it: what GemmOptions::kernel names.
struct Variant {
  int kernel = 0;
  bool swapped = false;
  int cluster_m = 1, cluster_n = 1;
  bool stream_k = false;

  bool operator==(const Variant&) const = default;
};

// visit(variant) for each way of using a kernel.
template <class Visit>
constexpr void for_each_variant(int kernel, Visit visit) {
  visit(Variant{kernel});
  if (kernel == tiny_kernel) return;
  const Config& config = catalogue[kernel];
  if (takes_transposed(config)) visit(Variant{kernel, true});
  if (config.mainloop != Mainloop::tma_wgmma || config.tile.m * config.tile.n < 128 * 64) return;
  visit(Variant{kernel, false, 2, 1});
  visit(Variant{kernel, false, 1, 2});
  if (!has_stream_k(config)) return;
  visit(Variant{kernel, false, 1, 1, true});
  visit(Variant{kernel, false, 2, 1, true});
}

struct Constraints {
  int max_sms = 0;
  int split_k = 0;
  const Variant* variant = nullptr;
  size_t workspace_bytes = SIZE_MAX;
};

// Enough to repack both inputs, and never less than stream-K needs.
inline size_t workspace_limit(const Problem& p) {
  const auto bytes = [](const AnyMatrix& x) { return x.rows * x.columns * x.batch_count * bytes_of(x.type); };
  const size_t operands = bytes(p.a) + bytes(p.b) + bytes(p.d);
  return operands > size_t{32} << 20 ? operands : size_t{32} << 20;
}

inline bool runs_on(const Config& config, Type input, const DeviceFacts& device) {
  if (bytes_of(input) != 2 || shared_bytes(config) > device.shared_per_block) return false;
  if (config.mainloop == Mainloop::tma_wgmma) return device.has_wgmma;
  return device.built_for >= (input == Type::f16 ? 75 : 80);
}

namespace detail {

class Chooser {
 public:
  Choice best;

  Chooser(const Problem& problem, const DeviceFacts& device, const Constraints& constraints)
      : problem_(problem), device_(device), constraints_(constraints), model_(problem, device, constraints.max_sms) {
    const size_t limit = workspace_limit(problem);
    room_ = constraints.workspace_bytes < limit ? constraints.workspace_bytes : limit;
    repack_a_ = !is_aligned(problem.a);
    repack_b_ = !is_aligned(problem.b);
  }

  void consider(const Variant& variant) {
    Choice choice = {variant.kernel, variant.swapped};
    if (variant.kernel == tiny_kernel) {
      if (constraints_.split_k <= 1) offer(choice);
      return;
    }
    const Config& config = catalogue[variant.kernel];
    if (!runs_on(config, problem_.a.type, device_)) return;
    choice.repack_a = config.aligned && repack_a_;
    choice.repack_b = config.aligned && repack_b_;
    Dealing& dealing = choice.dealing;
    dealing.cluster_m = variant.cluster_m;
    dealing.cluster_n = variant.cluster_n;
    dealing.stream_k = variant.stream_k;
    const int sms = model_.sms_for(dealing.cluster_size());
    if (sms < dealing.cluster_size()) return;
    const bool capped = model_.sms_for(1) < device_.multiprocessors;
    const bool loops = config.persistent || (capped && config.mainloop == Mainloop::multistage);
    if (loops) dealing.resident_blocks = sms;
    const int k_tiles = ceil_div(problem_.k, config.tile.k);
    const bool splits_in_cluster = !loops && device_.built_for >= 90 && dealing.cluster_size() == 1;
    const auto split = [&](int in_cluster, int global) {
      if (int64_t{in_cluster} * global > k_tiles || (in_cluster > 1 && !splits_in_cluster) ||
          (global > 1 && variant.stream_k))
        return;
      dealing.cluster_pieces = in_cluster;
      dealing.global_pieces = global;
      offer(choice);
    };
    if (const int pieces = constraints_.split_k; pieces > 0) {
      split(pieces <= 8 && splits_in_cluster ? pieces : 1, pieces <= 8 && splits_in_cluster ? 1 : pieces);
      return;
    }
    split(1, 1);
    const int64_t tiles = model_.tiles(config, variant.swapped);
    const int64_t slots = int64_t{sms} * config.blocks_per_sm;
    for (int pieces = 2; pieces <= 8 && tiles * pieces <= slots; ++pieces) split(pieces, 1);
    for (const int64_t blocks : {slots, int64_t{sms}}) {
      if (2 * tiles <= blocks) split(1, static_cast<int>(blocks / tiles < k_tiles ? blocks / tiles : k_tiles));
    }
  }

 private:
  void offer(Choice& choice) {
    choice.workspace = lay_out_workspace(problem_, choice);
    if (choice.workspace.bytes > room_) return;
    choice.microseconds = model_.microseconds(choice);
    if (choice.microseconds < best.microseconds) best = choice;
  }

  const Problem& problem_;
  const DeviceFacts& device_;
  const Constraints& constraints_;
  const CostModel model_;
  size_t room_;
  bool repack_a_, repack_b_;
};

}  // namespace detail

// For a problem with a product and a row-major D. The choice has no kernel if the constraints allow none.
inline Choice choose(const Problem& problem, const DeviceFacts& device, const Constraints& constraints = {}) {
  detail::Chooser chooser(problem, device, constraints);
  if (constraints.variant != nullptr) {
    chooser.consider(*constraints.variant);
  } else {
    for (int kernel = 0; kernel <= tiny_kernel; ++kernel) {
      for_each_variant(kernel, [&](const Variant& variant) { chooser.consider(variant); });
    }
  }
  return chooser.best;
}

}  // namespace weft
