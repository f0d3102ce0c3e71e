// Which kernel a problem gets: a pure function of the problem and facts about the device. Plain C++, and needs no GPU.
#pragma once

#include <algorithm>
#include <optional>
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
  if (kernel >= catalogue_size) return;
  const Config& config = catalogue[kernel];
  for (const bool swapped : {false, true}) {
    if (swapped && !takes_transposed(config)) return;
    if (swapped) visit(Variant{kernel, true});
    if (has_stream_k(config)) visit(Variant{kernel, swapped, 1, 1, true});
    if (!can_multicast(config)) continue;
    visit(Variant{kernel, swapped, 2, 1});
    visit(Variant{kernel, swapped, 1, 2});
    if (has_stream_k(config)) visit(Variant{kernel, swapped, 2, 1, true});
  }
}

struct Constraints {
  int max_sms = 0;
  int split_k = 0;
  const Variant* variant = nullptr;
  size_t workspace_bytes = SIZE_MAX;
  // A bit for each kernel that may write D, the last for all later ones. The others may only leave sums.
  uint64_t finishers = ~uint64_t{0};
};

// The size of the operands, but at least 32 MiB and what their prepared copies take, and less than the repacking
// kernel can count.
inline size_t workspace_limit(const Problem& p, size_t prepared = 0) {
  const auto bytes = [](const AnyMatrix& x) { return bytes_of(x.type, x.rows * x.columns * x.batch_count); };
  constexpr size_t least = size_t{32} << 20, most = size_t{31} << 30;
  const size_t operands = bytes(p.a) + bytes(p.b) + bytes(p.d);
  return std::clamp(std::max(operands, bits_of(p.a.type) == 16 ? 0 : prepared), least, most);
}

// Whether kernels of this Math keep the promises of the problem's type and precision.
constexpr bool serves(Math math, Type input, Precision precision) {
  const Math asked = math_for(input, precision);
  if (asked == Math::f16x2 && math == Math::bf16x3) return true;
  return math == asked || (asked == Math::fp8_fast && math == Math::fp8) ||
         (asked == Math::int4 && math == Math::int8) ||
         (math == Math::fma && (input == Type::f32 || input == Type::cf32));
}

constexpr bool has_tiny_kernel(Type input) { return input <= Type::f32; }

// The first GPUs that have the kernel's instructions and its shared memory.
constexpr int first_sm(const Config& config, Type input) {
  if (config.mainloop == Mainloop::tma_wgmma) return 90;
  const bool needs_ampere = input == Type::bf16 || config.math == Math::tf32 || config.math == Math::bf16x3;
  return std::max(is_fp8(input)  ? 89
                  : needs_ampere ? 80
                                 : 75,
                  has_room(config, 75)   ? 75
                  : has_room(config, 80) ? 80
                                         : 90);
}

constexpr bool runs_on(const Config& config, Type input, const DeviceFacts& device) {
  if (shared_bytes(config) > device.shared_per_block || !has_room(config, device.built_for)) return false;
  return config.mainloop == Mainloop::tma_wgmma ? device.has_wgmma : device.built_for >= first_sm(config, input);
}

namespace detail {

class Chooser {
 public:
  Chooser(Choice& best, const Problem& problem, Math math, const DeviceFacts& device, const Constraints& constraints,
          const Calibration& calibration)
      : best_(best),
        problem_(problem),
        device_(device),
        constraints_(constraints),
        model_(problem, math, device, constraints.max_sms, calibration) {}

  void consider_simple() {
    const int kernel = has_tiny_kernel(problem_.a.type) ? tiny_kernel : general_kernel;
    if ((constraints_.variant != nullptr && constraints_.variant->kernel != kernel) || !finishes(kernel)) return;
    if (kernel == tiny_kernel) return consider_tiny();
    if (constraints_.split_k > 1 || model_.general_tiles() > 2e9F) return;
    best_ = {.kernel = kernel,
             .dealing = {.resident_blocks = capped() ? model_.sms_for(1) : 0},
             .microseconds = model_.general_microseconds()};
  }

  void consider_tiny() {
    // A few rows of floats are to be as accurate as a matrix-vector product, whose chains of additions are short.
    constexpr int longest_chain = 32;
    const bool short_chains = problem_.a.type == Type::f32 && std::min(problem_.m, problem_.n) < 4 &&
                              constraints_.variant == nullptr && constraints_.split_k == 0 && finishes(thin_kernel);
    const auto split = [&](int pieces) {
      if (short_chains && problem_.k > longest_chain * pieces) return;
      const bool possible = std::has_single_bit(static_cast<unsigned>(pieces)) && (pieces <= 32 || pieces == 128);
      if (!possible || model_.tiny_threads() * static_cast<float>(pieces) > 2e9F) return;
      const float microseconds = model_.tiny_microseconds(pieces);
      if (microseconds >= best_.microseconds) return;
      best_ = {.kernel = tiny_kernel, .microseconds = microseconds};
      best_.dealing = {.thread_pieces = pieces, .resident_blocks = capped() ? model_.sms_for(1) : 0};
    };
    if (constraints_.split_k > 0) return split(constraints_.split_k);
    // Cut K until each piece is one step, or the SMs have a few blocks each; and a half and a quarter as far.
    const float room = 512 * static_cast<float>(model_.sms_for(1)) / model_.tiny_threads();
    const unsigned steps = std::bit_ceil(static_cast<unsigned>(ceil_div(problem_.k, 4)));
    const int most =
        static_cast<int>(std::min(steps, std::bit_floor(static_cast<unsigned>(std::clamp(room, 1.0F, 128.0F)))));
    split(most == 64 ? 128 : most);
    if (most > 1) split(most / 2);
    if (most > 2) split(most / 4);
  }

  void consider_thin() {
    const bool wanted = constraints_.variant != nullptr ? constraints_.variant->kernel == thin_kernel
                                                        : std::min(problem_.m, problem_.n) <= thin::most_useful_rows;
    if (!wanted || !has_tiny_kernel(problem_.a.type) || !finishes(thin_kernel)) return;
    if (!thin::can_step_through(problem_.a) || !thin::can_step_through(problem_.b)) return;
    const auto sms = static_cast<float>(model_.sms_for(1));
    for (int pieces = thin::fewest_pieces; pieces <= thin::threads; pieces *= 2) {
      const float tiles = model_.thin_tiles(pieces);
      for (int blocks = 1; blocks <= (device_.built_for >= 90 && !capped() ? 8 : 1) && tiles < 2e9F; blocks *= 2) {
        // Cutting K further gains nothing once a thread has one step, or the SMs have many blocks each.
        const bool useful =
            pieces * blocks == thin::fewest_pieces ||
            (pieces * blocks <= problem_.k && (blocks == 1 || tiles * static_cast<float>(blocks) < 8 * sms));
        if (constraints_.split_k > 0 ? pieces * blocks != constraints_.split_k : !useful) continue;
        const Dealing dealing = {
            .cluster_pieces = blocks, .thread_pieces = pieces, .resident_blocks = capped() ? model_.sms_for(1) : 0};
        const float microseconds = model_.thin_microseconds(dealing);
        if (microseconds < best_.microseconds)
          best_ = {.kernel = thin_kernel, .dealing = dealing, .microseconds = microseconds};
      }
    }
  }

  // Flattened, so that all that depends only on a constant kernel is worked out by the compiler.
  template <class Index>
  [[gnu::flatten]] void consider(Index kernel) {
    const Config& config = catalogue[kernel];
    if (constraints_.variant == nullptr && is_outclassed(config)) return;
    if (!model_.could_beat(kernel, best_.microseconds) || !runs_on(config, problem_.a.type, device_)) return;
    if (const Variant* const forced = constraints_.variant) {
      if (forced->kernel == kernel) consider_splits(kernel, model_.tile(kernel, forced->swapped), *forced);
      return;
    }
    if (config.a_in_registers) consider_dealings(kernel, false);
    consider_dealings(kernel, config.a_in_registers ||
                                  (takes_transposed(config) && tiles_of(config.tile, problem_.n, problem_.m) <=
                                                                   tiles_of(config.tile, problem_.m, problem_.n)));
  }

 private:
  template <class Index>
  void consider_dealings(Index kernel, bool swapped) {
    const Config& config = catalogue[kernel];
    const CostModel::Tiling tiling = model_.tile(kernel, swapped);
    if (tiling.at_least >= best_.microseconds) return;
    const float plain = consider_splits(kernel, tiling, {kernel, swapped});
    if (can_multicast(config)) {
      constexpr float most_that_multicast_gains = 1.2F;
      if (plain < most_that_multicast_gains * best_.microseconds) consider_multicast(kernel, tiling, swapped);
    }
    if (has_stream_k(config)) {
      if (tiling.at_least + model_.stream_k_overhead() >= best_.microseconds) return;
      const bool pairs = can_multicast(config) && tiling.rows > 1;
      if (pairs) consider_splits(kernel, tiling, {kernel, swapped, 2, 1, true});
      if (!pairs || tiling.rows % 2 != 0) consider_splits(kernel, tiling, {kernel, swapped, 1, 1, true});
    }
  }

  static constexpr int64_t tiles_of(Dims tile, int m, int n) {
    return int64_t{ceil_div(m, tile.m)} * ceil_div(n, tile.n);
  }

  [[nodiscard]] bool finishes(int kernel) const { return (constraints_.finishers >> std::min(kernel, 63) & 1) != 0; }
  [[nodiscard]] bool capped() const { return model_.sms_for(1) < device_.multiprocessors; }

  // Kernels that are there for larger problems, other inputs or other GPUs. Choosing must take well under a
  // microsecond.
  [[nodiscard]] bool is_outclassed(const Config& config) const {
    if (config.math != Math::half) {
      // Their shallower k-tiles may be the only ones that can be cut as the caller asks.
      return config.mainloop == Mainloop::multistage && has_wgmma(config.math) && device_.has_wgmma &&
             constraints_.split_k <= 1;
    }
    if (static_cast<float>(config.tile.m * config.tile.n) > (config.aligned ? 1.0F : 2.0F) * largest_tile_) return true;
    if (!config.aligned) return model_.inputs_ready() && device_.built_for >= 80;
    return config.mainloop == Mainloop::multistage && config.tile.m > 64 && device_.has_wgmma;
  }

  // Pairs the tiles in a direction that has an even number, and if both have, to share the operand that costs more.
  template <class Index>
  void consider_multicast(Index kernel, const CostModel::Tiling& tiling, bool swapped) {
    const bool even_rows = tiling.rows % 2 == 0, even_columns = tiling.columns % 2 == 0;
    const bool along_m = even_rows != even_columns ? even_rows
                         : even_rows               ? tiling.short_lines || tiling.b_traffic >= tiling.a_traffic
                                                   : tiling.rows >= tiling.columns;
    if ((along_m ? tiling.rows : tiling.columns) > 1)
      consider_splits(kernel, tiling, {kernel, swapped, along_m ? 2 : 1, along_m ? 1 : 2});
  }

  // Returns the least time that it found. One copy serves every kernel, and so stays in the instruction cache.
  [[gnu::noinline, gnu::flatten]] float consider_splits(int kernel, const CostModel::Tiling& tiling,
                                                        const Variant& variant) {
    const Config& config = catalogue[kernel];
    Dealing dealing = {.cluster_m = variant.cluster_m, .cluster_n = variant.cluster_n, .stream_k = variant.stream_k};
    const int sms = model_.sms_for(dealing.cluster_size());
    float least = INFINITY;
    if (sms == 0) return least;
    if (config.persistent || variant.stream_k || (capped() && config.mainloop == Mainloop::multistage))
      dealing.resident_blocks = sms;
    const bool sums_in_cluster = dealing.resident_blocks == 0 && device_.built_for >= 90 && dealing.cluster_size() == 1;
    // The workspace's pieces are added in double, so enough of them keep integers exact.
    const int fewest =
        std::max(finishes(kernel) ? 1 : 2,
                 config.math == Math::half
                     ? 1
                     : ceil_div(tiling.k_tiles, exact_depth(problem_.a.type, problem_.b.type) / config.tile.k));
    const auto split = [&](int pieces) {
      if (pieces > tiling.k_tiles || pieces < fewest || (pieces > 1 && variant.stream_k)) return;
      const bool in_cluster = sums_in_cluster && pieces <= 8 && fewest == 1;
      dealing.cluster_pieces = in_cluster ? pieces : 1;
      dealing.global_pieces = in_cluster ? 1 : pieces;
      if (tiling.at_least + model_.split_overhead(kernel, dealing) >= best_.microseconds) return;
      least = std::min(least, offer(kernel, tiling, variant, dealing));
    };
    if (constraints_.split_k > 0) {
      split(constraints_.split_k);
    } else {
      split(fewest);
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
                             filling > 16 ? filling / 2 : 1, filling, in_cluster && packing > 8 ? 8 : 1, packing}) {
      if (pieces > tried) split(tried = pieces);
    }
  }

  float offer(int kernel, const CostModel::Tiling& tiling, const Variant& variant, const Dealing& dealing) {
    const float microseconds = model_.microseconds(kernel, tiling, dealing);
    if (microseconds >= best_.microseconds) return microseconds;
    const bool over_cap = capped() && dealing.resident_blocks == 0 &&
                          model_.blocks(tiling, dealing) > static_cast<float>(model_.sms_for(dealing.cluster_size()));
    if (over_cap) return INFINITY;
    const Choice choice = {kernel, variant.swapped, {}, dealing, 0, microseconds};
    if (!model_.inputs_ready() || dealing.global_pieces > 1 || dealing.stream_k)
      return take_if_workspace_allows(choice);
    best_ = choice;
    return microseconds;
  }

  [[gnu::noinline]] float take_if_workspace_allows(Choice choice) {
    const Config& config = catalogue[choice.kernel];
    if (!model_.inputs_ready()) choice.preparation = Preparation::of(problem_, config, choice.swapped);
    choice.workspace_bytes = workspace_for(problem_, choice);
    if (choice.workspace_bytes > 0 &&
        choice.workspace_bytes >
            std::min(constraints_.workspace_bytes, workspace_limit(problem_, choice.preparation.bytes)))
      return INFINITY;
    best_ = choice;
    return choice.microseconds;
  }

  Choice& best_;
  const Problem& problem_;
  const DeviceFacts& device_;
  const Constraints& constraints_;
  const CostModel model_;
  const float largest_tile_ = model_.largest_useful_tile();
};

// Whether a Math that serves the problem's type also suits its shape.
inline bool suits(Math math, const Problem& p, bool named) {
  // Below this K, FMA is as quick as splitting, and has less error than one truncated sum.
  constexpr int shortest_split_k = 128;
  if (parts_of(math) > 1) return (named || p.k >= shortest_split_k) && p.k <= longest_split_k(math);
  if (math == Math::int4) return p.k % 2 == 0 && !needs_preparing(p.a, math) && !needs_preparing(p.b, math);
  return true;
}

constexpr int kernels_of(Math math) { return static_cast<int>(std::ranges::count(catalogue, math, &Config::math)); }

}  // namespace detail

// For a problem with a product and a row-major D. The choice has no kernel if the constraints allow none.
inline Choice choose(const Problem& problem, const DeviceFacts& device = {}, const Constraints& constraints = {},
                     const Calibration& calibration = h100_calibration) {
  constexpr int halves = detail::kernels_of(Math::half);
  Choice best;
  const Math asked = math_for(problem.a.type, problem.precision);
  const bool floats = serves(Math::fma, problem.a.type, problem.precision);
  detail::Chooser chooser(best, problem, floats ? Math::fma : asked, device, constraints, calibration);
  chooser.consider_simple();
  chooser.consider_thin();
  if (asked == Math::half) {
    // These are many, so they are unrolled. The first that is not too large rules most of the others out.
    [&]<int... Kernel>(std::integer_sequence<int, Kernel...>) {
      (chooser.consider(std::integral_constant<int, Kernel>{}), ...);
    }(std::make_integer_sequence<int, halves>{});
    return best;
  }
  for (int kernel = halves; kernel < catalogue_size;) {
    const Math math = catalogue[kernel].math;
    std::optional<detail::Chooser> of_math;
    if (serves(math, problem.a.type, problem.precision) && detail::suits(math, problem, constraints.variant != nullptr))
      of_math.emplace(best, problem, math, device, constraints, calibration);
    for (; kernel < catalogue_size && catalogue[kernel].math == math; ++kernel) {
      if (of_math && objection_to_scales(catalogue[kernel], problem) == nullptr) of_math->consider(kernel);
    }
  }
  return best;
}

}  // namespace weft
