// Which kernel a problem gets: a pure function of the problem and facts about the device. Plain C++, and needs no GPU.
#pragma once

#include <algorithm>
#include <utility>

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

constexpr bool can_multicast(const Config& config) {
  return config.mainloop == Mainloop::tma_wgmma && config.blocks_per_sm == 1 && config.tile.n >= 64;
}

// visit(variant) for each way of using a kernel.
template <class Visit>
constexpr void for_each_variant(int kernel, Visit visit) {
  visit(Variant{kernel});
  if (kernel == tiny_kernel) return;
  const Config& config = catalogue[kernel];
  if (takes_transposed(config)) visit(Variant{kernel, true});
  if (!can_multicast(config)) return;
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

// The size of the operands, but at least 32 MiB, and less than the repacking kernel can count.
inline size_t workspace_limit(const Problem& p) {
  const auto bytes = [](const AnyMatrix& x) { return x.rows * x.columns * x.batch_count * bytes_of(x.type); };
  constexpr size_t least = size_t{32} << 20, most = size_t{31} << 30;
  const size_t operands = bytes(p.a) + bytes(p.b) + bytes(p.d);
  return operands < least ? least : operands < most ? operands : most;
}

constexpr bool runs_on(const Config& config, Type input, const DeviceFacts& device) {
  if (bytes_of(input) != 2 || shared_bytes(config) > device.shared_per_block) return false;
  if (config.mainloop == Mainloop::tma_wgmma) return device.has_wgmma;
  return device.built_for >= (input == Type::f16 ? 75 : 80);
}

namespace detail {

class Chooser {
 public:
  Choice best;

  Chooser(const Problem& problem, const DeviceFacts& device, const Constraints& constraints,
          const Calibration& calibration)
      : problem_(problem),
        device_(device),
        constraints_(constraints),
        model_(problem, device, constraints.max_sms, calibration) {}

  void consider_tiny() {
    if (constraints_.variant != nullptr && constraints_.variant->kernel != tiny_kernel) return;
    const auto split = [&](int pieces) {
      const bool possible = std::has_single_bit(static_cast<unsigned>(pieces)) && (pieces <= 32 || pieces == 128);
      if (!possible || model_.tiny_threads() * static_cast<float>(pieces) > 2e9F) return;
      const float microseconds = model_.tiny_microseconds(pieces);
      if (microseconds >= best.microseconds) return;
      best = {.kernel = tiny_kernel, .microseconds = microseconds};
      best.dealing = {.thread_pieces = pieces, .resident_blocks = capped() ? model_.sms_for(1) : 0};
    };
    if (constraints_.split_k > 0) return split(constraints_.split_k);
    // Cut K until each piece is one step, or the SMs have a few blocks each; and a quarter as far.
    const float room = 512 * static_cast<float>(model_.sms_for(1)) / model_.tiny_threads();
    const unsigned steps = std::bit_ceil(static_cast<unsigned>(ceil_div(problem_.k, 4)));
    const int most =
        static_cast<int>(std::min(steps, std::bit_floor(static_cast<unsigned>(std::clamp(room, 1.0F, 128.0F)))));
    split(most == 64 ? 32 : most);
    if (most > 1) split(std::max(most / 4, 1));
  }

  template <int Kernel>
  void consider() {
    constexpr Config config = catalogue[Kernel];
    if (!model_.could_beat<Kernel>(best.microseconds) || !runs_on(config, problem_.a.type, device_)) return;
    if (const Variant* const forced = constraints_.variant) {
      if (forced->kernel == Kernel) consider_splits<Kernel>(model_.tile<Kernel>(forced->swapped), *forced);
      return;
    }
    if (is_outclassed(config)) return;
    const bool swapped = takes_transposed(config) &&
                         tiles_of(config.tile, problem_.n, problem_.m) <= tiles_of(config.tile, problem_.m, problem_.n);
    const CostModel::Tiling tiling = model_.tile<Kernel>(swapped);
    if (tiling.at_least >= best.microseconds) return;
    const float plain = consider_splits<Kernel>(tiling, {Kernel, swapped});
    if constexpr (can_multicast(config)) {
      constexpr float most_that_multicast_gains = 1.2F;
      if (plain < most_that_multicast_gains * best.microseconds) consider_multicast<Kernel>(tiling);
    }
    if constexpr (has_stream_k(config)) {
      if (tiling.at_least + model_.stream_k_overhead() >= best.microseconds) return;
      if (tiling.rows > 1) consider_splits<Kernel>(tiling, {Kernel, false, 2, 1, true});
      if (tiling.rows % 2 != 0) consider_splits<Kernel>(tiling, {Kernel, false, 1, 1, true});
    }
  }

 private:
  static constexpr int64_t tiles_of(Dims tile, int m, int n) {
    return int64_t{ceil_div(m, tile.m)} * ceil_div(n, tile.n);
  }

  [[nodiscard]] bool capped() const { return model_.sms_for(1) < device_.multiprocessors; }

  // Kernels that are there for larger problems, other inputs or other GPUs. Choosing must take well under a
  // microsecond.
  [[nodiscard]] bool is_outclassed(const Config& config) const {
    if (static_cast<float>(config.tile.m * config.tile.n) > model_.largest_useful_tile()) return true;
    if (!config.aligned) return model_.inputs_aligned() && device_.built_for >= 80;
    return config.mainloop == Mainloop::multistage && config.tile.m > 64 && device_.has_wgmma;
  }

  // Pairs the tiles in a direction that has an even number, and if both have, to share the operand that costs more.
  template <int Kernel>
  void consider_multicast(const CostModel::Tiling& tiling) {
    const bool even_rows = tiling.rows % 2 == 0, even_columns = tiling.columns % 2 == 0;
    const bool along_m = even_rows != even_columns ? even_rows
                         : even_rows               ? tiling.b_traffic >= tiling.a_traffic
                                                   : tiling.rows >= tiling.columns;
    if ((along_m ? tiling.rows : tiling.columns) > 1)
      consider_splits<Kernel>(tiling, {Kernel, false, along_m ? 2 : 1, along_m ? 1 : 2});
  }

  // Returns the least time that it found.
  template <int Kernel>
  float consider_splits(const CostModel::Tiling& tiling, const Variant& variant) {
    constexpr Config config = catalogue[Kernel];
    Dealing dealing = {.cluster_m = variant.cluster_m, .cluster_n = variant.cluster_n, .stream_k = variant.stream_k};
    const int sms = model_.sms_for(dealing.cluster_size());
    float least = INFINITY;
    if (sms == 0) return least;
    if (config.persistent || (capped() && config.mainloop == Mainloop::multistage)) dealing.resident_blocks = sms;
    const bool sums_in_cluster = dealing.resident_blocks == 0 && device_.built_for >= 90 && dealing.cluster_size() == 1;
    const auto split = [&](int pieces) {
      if (pieces > tiling.k_tiles || (pieces > 1 && variant.stream_k)) return;
      const bool in_cluster = sums_in_cluster && pieces <= 8;
      dealing.cluster_pieces = in_cluster ? pieces : 1;
      dealing.global_pieces = in_cluster ? 1 : pieces;
      if (tiling.at_least + model_.split_overhead<Kernel>(dealing) >= best.microseconds) return;
      least = std::min(least, offer<Kernel>(tiling, variant, dealing));
    };
    if (constraints_.split_k > 0) {
      split(constraints_.split_k);
    } else {
      split(1);
      for_each_useful_split(config, tiling, sms, sums_in_cluster, split);
    }
    return least;
  }

  template <class Split>
  static void for_each_useful_split(const Config& config, const CostModel::Tiling& tiling, int sms, bool in_cluster,
                                    Split split) {
    const auto slots = static_cast<float>(sms * config.blocks_per_sm);
    // These wait on every load, and gain from short blocks that even out the SMs.
    if (!config.aligned && in_cluster && tiling.tiles < 4 * slots && 8 * tiling.tiles > slots) {
      for (const int pieces : {2, 3, 4, 6, 8}) split(pieces);
    }
    if (2 * tiling.tiles > slots || tiling.k_tiles == 1) return;
    // Cut K as far as gives each SM one block, and to either side of that.
    const int filling = std::min(static_cast<int>(static_cast<float>(sms) / tiling.tiles), tiling.k_tiles);
    const int packing = std::min(static_cast<int>(slots / tiling.tiles), tiling.k_tiles);
    int tried = 1;
    for (const int pieces : {in_cluster ? std::min(filling - 1, 4) : 1, in_cluster && filling > 8 ? 8 : 1,
                             filling > 16 ? filling / 2 : 1, filling, packing}) {
      if (pieces > tried) split(tried = pieces);
    }
  }

  template <int Kernel>
  float offer(const CostModel::Tiling& tiling, const Variant& variant, const Dealing& dealing) {
    const float microseconds = model_.microseconds<Kernel>(tiling, dealing);
    if (microseconds >= best.microseconds) return microseconds;
    const bool over_cap = capped() && dealing.resident_blocks == 0 &&
                          model_.blocks(tiling, dealing) > static_cast<float>(model_.sms_for(dealing.cluster_size()));
    if (over_cap) return INFINITY;
    constexpr Config config = catalogue[Kernel];
    Choice choice = {Kernel, variant.swapped, model_.repacks_a(config), model_.repacks_b(config), dealing,
                     {},     microseconds};
    if (choice.repack_a || choice.repack_b || dealing.stream_k || dealing.global_pieces > 1) {
      choice.workspace = lay_out_workspace(problem_, choice);
      if (choice.workspace.bytes > std::min(constraints_.workspace_bytes, workspace_limit(problem_))) return INFINITY;
    }
    best = choice;
    return microseconds;
  }

  const Problem& problem_;
  const DeviceFacts& device_;
  const Constraints& constraints_;
  const CostModel model_;
};

}  // namespace detail

// For a problem with a product and a row-major D. The choice has no kernel if the constraints allow none.
inline Choice choose(const Problem& problem, const DeviceFacts& device = {}, const Constraints& constraints = {},
                     const Calibration& calibration = h100_calibration) {
  detail::Chooser chooser(problem, device, constraints, calibration);
  chooser.consider_tiny();
  // The catalogue runs from large tiles to small, so the first that is not too large rules most of the others out.
  [&]<int... Kernel>(std::integer_sequence<int, Kernel...>) {
    (chooser.consider<Kernel>(), ...);
  }(std::make_integer_sequence<int, catalogue_size>{});
  return chooser.best;
}

}  // namespace weft
