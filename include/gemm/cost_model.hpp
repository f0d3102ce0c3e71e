// Predicts how long a choice takes. Plain C++.
//
// A kernel's time is its fixed cost, plus the greatest of four bounds: the work of the busiest SM, the chain of loads
// that one block waits for, one pass over device memory, and the traffic from L2. Near a tie they add somewhat.
// Passes before and after it are added on. The coefficients describe kernels, not problems; see calibration.hpp.
#pragma once

#include <algorithm>
#include <bit>

#include "calibration.hpp"
#include "choice.hpp"
#include "thin_sizes.hpp"

namespace weft {

class CostModel {
 public:
  // One kernel on the problem, before it is decided how tiles are dealt.
  struct Tiling {
    int rows, columns, k_tiles;
    float tiles;
    float step;                  // nanoseconds of an SM for one k-tile
    float tile;                  // and for all else that a tile takes
    float a_traffic, b_traffic;  // nanoseconds of L2 for one k-tile
    float repacking;             // nanoseconds before the kernel
    float at_least;              // microseconds, however the tiles are dealt
    float share_of_a;            // in the bytes of both operands
    bool short_lines;
  };

  // For the kernels of one Math.
  CostModel(const Problem& problem, Math math, const DeviceFacts& device, int max_sms, const Calibration& calibration)
      : p(problem),
        device_(device),
        shared_(calibration.shared),
        kernels_(calibration.kernels),
        math_(math),
        m_(p.m * sides_of(p.a.type)),
        n_(p.n * sides_of(p.a.type)),
        sms_(max_sms > 0 && max_sms < device.multiprocessors ? max_sms : device.multiprocessors),
        slower_(DeviceFacts{}.gigahertz / device.gigahertz),
        per_byte_(1 / device.bytes_per_nanosecond),
        a_prepared_(needs_preparing(p.a, math)),
        b_prepared_(needs_preparing(p.b, math)),
        a_traffic_(traffic(p.a, a_prepared_)),
        b_traffic_(traffic(p.b, b_prepared_)),
        ragged_output_(!is_aligned(p.d) || bytes_of(p.d.type, p.n) % 16 != 0),
        memory_(shared_.read * per_byte_ * (bytes_read(p.a) + bytes_read(p.b)) +
                shared_.write * per_byte_ * bytes(p.d) * (p.beta.known_zero() ? 1.0F : 2.0F)),
        repacking_(inputs_ready() ? 0
                                  : shared_.repack_fixed * (math == Math::f16x2 ? 2.0F : 1.0F) +
                                        (a_prepared_ ? preparing(p.a) : 0) + (b_prepared_ ? preparing(p.b) : 0)),
        per_sm_(1 / real(sms_)),
        outputs_(real(m_) * real(n_) * real(p.batches)),
        volume_per_sm_(outputs_ * real(p.k) * per_sm_ * slower_),
        least_traffic_(shared_.cache_power * outputs_ * real(p.k) *
                       (a_traffic_ < b_traffic_ ? a_traffic_ : b_traffic_) / 2) {}

  [[nodiscard]] bool inputs_ready() const { return !a_prepared_ && !b_prepared_; }
  // A few times an SM's share of D, and more if K is long enough to cut.
  [[nodiscard]] float largest_useful_tile() const {
    const float share = real(m_ + 15) * real(n_ + 15) * real(p.batches) * per_sm_ * (3 + real(p.k) / 512);
    return share > 2048 ? share : 2048;
  }

  [[nodiscard]] int sms_for(int cluster) const {
    return sms_ == device_.multiprocessors || sms_ > device_.sms_by_cluster_size[cluster]
               ? device_.sms_by_cluster_size[cluster]
               : sms_ / cluster * cluster;
  }

  // A first bound, from the problem's volume alone.
  template <class Index>
  [[nodiscard]] bool could_beat(Index kernel, float microseconds) const {
    const Dims tile = catalogue[kernel].tile;
    const float per_volume = 1.0F / real(tile.m * tile.n * tile.k);
    const float per_tile_side = 1.0F / real(tile.m) + 1.0F / real(tile.n);
    const KernelCosts& costs = kernels_[kernel];
    const float left = 1e3F * microseconds - costs.fixed - (repacks_both(catalogue[kernel]) ? repacking_ : 0);
    return left > costs.memory * memory_ && left > costs.latency &&
           left > costs.step * per_volume * volume_per_sm_ + per_tile_side * least_traffic_;
  }

  // What cutting K adds at the least, in microseconds.
  template <class Index>
  [[nodiscard]] float split_overhead(Index kernel, const Dealing& dealing) const {
    float time = 0;
    if (dealing.cluster_pieces > 1) {
      time +=
          shared_.cluster_fixed + kernels_[kernel].cluster_sum + shared_.cluster_piece * real(dealing.cluster_pieces);
    }
    if (dealing.global_pieces > 1) {
      const int area = catalogue[kernel].persistent ? catalogue[kernel].tile.m * catalogue[kernel].tile.n : 0;
      time += shared_.sum_fixed + shared_.float_output * area +
              (shared_.sum_piece + shared_.sum_byte * 4 * outputs_) * real(dealing.global_pieces);
    }
    return 1e-3F * time;
  }
  [[nodiscard]] float stream_k_overhead() const { return 1e-3F * shared_.stream_k_fixed; }

  [[nodiscard]] float blocks(const Tiling& t, const Dealing& dealing) const {
    const auto paired = [](int count, int cluster) { return real(cluster == 1 ? count : count + count % 2); };
    return paired(t.rows, dealing.cluster_m) * paired(t.columns, dealing.cluster_n) * real(p.batches) *
           real(dealing.cluster_pieces * dealing.global_pieces);
  }

  // An Index is an int, or a constant, which makes the divisions cheap.
  template <class Index>
  [[nodiscard]] Tiling tile(Index kernel, bool swapped) const {
    const Config& config = catalogue[kernel];
    const Dims tile = config.tile;
    const KernelCosts& costs = kernels_[kernel];
    const int m = swapped ? n_ : m_, n = swapped ? m_ : n_;
    Tiling t = {ceil_div(m, tile.m),
                ceil_div(n, tile.n),
                ceil_div(p.k, tile.k),
                0,
                costs.step,
                costs.tile,
                0,
                0,
                0,
                0,
                real(m) / (real(m) + real(n)),
                false};
    t.tiles = real(t.rows) * real(t.columns) * real(p.batches);
    // Lines past the edge are free to other loads, but TMA fills them more slowly than it fetches.
    const float lines = real(m) / real(t.rows), length = real(n) / real(t.columns);
    t.step += costs.missing_line * (tile.m + tile.n - lines - length);
    // Where n is contiguous in B, TMA fetches a width that is no multiple of 64 in lines half as long.
    t.short_lines =
        config.mainloop == Mainloop::tma_wgmma && tile.n > 32 && tile.n % 64 != 0 && p.b.order == Order::column;
    const bool staged_as_floats = config.persistent && bytes_of(p.d.type) != 2;
    // A persistent kernel hides its stores behind the next tile, if that has enough k-tiles.
    const float exposed = config.persistent && t.k_tiles > 3 ? 3 / real(t.k_tiles) : 1;
    t.tile += (ragged_output_     ? costs.ragged_output
               : staged_as_floats ? shared_.float_output
                                  : costs.output * exposed) *
              lines * length;
    t.a_traffic = lines * tile.k * (swapped ? b_traffic_ : a_traffic_);
    t.b_traffic = length * tile.k * (swapped ? a_traffic_ : b_traffic_);
    t.step *= slower_;
    t.tile *= slower_;
    t.repacking = repacks_both(config) ? repacking_ : config.a_in_registers ? repacking_but_for_a(swapped) : 0;
    const float busiest = t.tiles * (real(t.k_tiles) * t.step + t.tile) * per_sm_;
    t.at_least = 1e-3F * (costs.fixed + t.repacking + blend(busiest, costs.latency, costs.memory * memory_, 0) +
                          shared_.cache_power * t.tiles * real(t.k_tiles) * (t.a_traffic + t.b_traffic) / 2);
    return t;
  }

  template <class Index>
  [[nodiscard]] float microseconds(Index kernel, const Tiling& t, const Dealing& dealing) const {
    const Config& config = catalogue[kernel];
    const KernelCosts& costs = kernels_[kernel];
    const int pieces = dealing.cluster_pieces * dealing.global_pieces;
    const int sms = sms_for(dealing.cluster_size());
    if (sms == 0) return INFINITY;
    const float count = blocks(t, dealing);
    const float steps = real(pieces == 1 ? t.k_tiles : ceil_div(t.k_tiles, pieces));
    const float share = count / real(sms);
    const float turns = dealing.stream_k ? share : whole(share);
    const float rounds =
        dealing.resident_blocks > 0 || config.blocks_per_sm == 1 ? turns : whole(share / config.blocks_per_sm);

    const float step = t.step * (t.short_lines && dealing.cluster_m == 1 ? 1 + shared_.short_lines : 1);
    // Under the power limit, idle SMs lend the others some of their speed.
    // FMAs and doubles were not seen to gain from that, nor to lose their L2 hits to stream-K.
    const bool slow = config.math == Math::fma || config.math == Math::f64;
    float busiest = (turns - (slow ? 0 : shared_.idle_credit) * (turns - share)) *
                    (steps * step + t.tile + (dealing.cluster_pieces > 1 ? costs.cluster_sum : 0));
    // Pairs from a long row of tiles save little that L2 would not, and still wait for each other.
    constexpr int long_row = 7;
    const bool paired_in_vain = dealing.cluster_m > 1 ? t.rows >= long_row && t.columns > 1
                                                      : dealing.cluster_n > 1 && t.columns >= long_row && t.rows > 1;
    if (paired_in_vain && pieces == 1 && config.tile.n < 256) busiest *= 1 + shared_.lockstep;
    // Large clusters leave some SMs with more blocks than others.
    if (dealing.cluster_pieces > 2) busiest *= 1 + shared_.crowding * (share < 1 ? share : 1);
    const float chain = rounds * (steps * costs.latency + costs.round) - costs.round;
    const float cache =
        count * steps *
        (t.a_traffic * (dealing.cluster_n > 1 ? 0.5F : 1) + t.b_traffic * (dealing.cluster_m > 1 ? 0.5F : 1));
    // Blocks that fetch the same part of an operand drift apart, and then fetch it from memory more than once.
    const auto again = [](int count, int cluster) { return count <= cluster ? 0 : 1 - real(cluster) / real(count); };
    const float reread =
        t.share_of_a * again(t.columns, dealing.cluster_n) + (1 - t.share_of_a) * again(t.rows, dealing.cluster_m);
    const float memory =
        costs.memory * memory_ * (1 + shared_.reread * reread + shared_.last_wave * (turns - share) / turns);
    float time = costs.fixed + t.repacking + blend(busiest, chain, memory, cache) + shared_.cache_power * cache;
    if (dealing.cluster_m * dealing.cluster_n > 1) time += shared_.multicast;
    if (dealing.stream_k)
      time += shared_.stream_k_fixed + shared_.stream_k_helper / share + (slow ? 0 : shared_.stream_k_step) * steps;
    return 1e-3F * time + split_overhead(kernel, dealing);
  }

  // Threads of the tiny kernel for each piece of K.
  [[nodiscard]] float tiny_threads() const { return real(ceil_div(m_, 4)) * real(ceil_div(n_, 4)) * real(p.batches); }

  [[nodiscard]] float tiny_microseconds(int pieces) const {
    const KernelCosts& costs = kernels_[tiny_kernel];
    const auto in_vectors = [](const AnyMatrix& x) { return (x.ld | x.line_length() | x.batch_stride) % 4 == 0; };
    const bool by_elements = !in_vectors(p.a) || !in_vectors(p.b);
    const float steps = real(ceil_div(p.k, 4 * pieces));
    const float summing = costs.cluster_sum * real(std::countr_zero(static_cast<unsigned>(pieces)));
    // Threads that share out K lie far apart in an operand that runs the other way.
    const float scattered =
        pieces == 1 ? 0.0F : real((p.a.order == Order::column ? 1 : 0) + (p.b.order == Order::column ? 1 : 0));
    const float step = (costs.step + (by_elements ? costs.missing_line : 0)) * (1 + costs.output * scattered);
    const float tile = costs.tile + summing + (in_vectors(p.d) ? 0 : costs.ragged_output);
    const float blocks = tiny_threads() * real(pieces) / 128;
    const float busiest = (blocks * per_sm_ + (blocks < 1 ? blocks : 1) / 2) * (steps * step + tile) * slower_;
    const float latency = steps * (costs.latency + (by_elements ? costs.round : 0)) + summing;
    return 1e-3F * (costs.fixed + blend(busiest, latency, costs.memory * memory_, 0));
  }

  [[nodiscard]] float thin_tiles(int pieces) const {
    return real(ceil_div(m_ <= n_ ? m_ : n_, thin::most_rows(p.a.type))) *
           real(ceil_div(m_ <= n_ ? n_ : m_, thin::width(pieces))) * real(p.batches);
  }

  // An SM's time goes on loads, and more of it the more cache lines a warp's load touches.
  [[nodiscard]] float thin_microseconds(const Dealing& dealing) const {
    const KernelCosts& costs = kernels_[thin_kernel];
    const AnyMatrix& narrow = m_ <= n_ ? p.a : p.b;
    const AnyMatrix& wide = m_ <= n_ ? p.b : p.a;
    const int pieces = dealing.thread_pieces, rows = thin::rows(static_cast<int>(narrow.rows), p.a.type),
              depth = thin::depth(rows, p.a.type);
    const bool along_k = thin::runs_along_k(wide);
    const float steps_in_warp = along_k ? real(pieces < 32 ? pieces : 32) : real(pieces) * (32.0F / thin::threads);
    const auto lines_across_k = [&](const AnyMatrix& x) {
      return std::clamp(steps_in_warp * real(bytes_of(x.type, x.ld)) / 128, 1.0F, steps_in_warp);
    };
    const float wide_load = costs.step + costs.missing_line * (along_k ? 32 / steps_in_warp : lines_across_k(wide));
    const float narrow_load =
        costs.output + costs.ragged_output * (thin::runs_along_k(narrow) ? 1 : lines_across_k(narrow));
    const float passes = whole(real(p.k) / real(dealing.cluster_pieces * pieces * depth));
    const float share = thin_tiles(pieces) * real(dealing.cluster_pieces) / real(sms_for(dealing.cluster_pieces));
    const float rounds = whole(share / thin::blocks_per_sm);
    const float busiest =
        whole(share) * slower_ *
        (passes * real(depth) * (thin::columns * wide_load + real(rows) * narrow_load) + costs.tile * real(rows + 4));
    // Neighbouring tiles each fetch the sector in which they meet.
    const float refetched = along_k || wide.rows <= thin::width(pieces) ? 0 : 16 / real(thin::width(pieces));
    return 1e-3F * (costs.fixed + (dealing.cluster_pieces > 1 ? costs.cluster_sum * rounds : 0) +
                    blend(busiest, rounds * (passes * costs.latency + costs.round),
                          costs.memory * memory_ * (1 + refetched), 0));
  }

  [[nodiscard]] float general_tiles() const { return real(ceil_div(m_, 8)) * real(ceil_div(n_, 16)) * real(p.batches); }

  [[nodiscard]] float general_microseconds() const {
    const KernelCosts& costs = kernels_[general_kernel];
    const float busiest = general_tiles() * per_sm_ * (real(p.k) * costs.step + costs.tile) * slower_;
    return 1e-3F * (costs.fixed + blend(busiest, real(p.k) * costs.latency, costs.memory * memory_, 0));
  }

 private:
  template <class Integer>
  static constexpr float real(Integer x) {
    return static_cast<float>(x);
  }
  // Rounds up, without the call that std::ceil is on most hosts.
  static float whole(float x) {
    const float below = real(static_cast<int64_t>(x));
    return below < x ? below + 1 : below;
  }
  static float bytes(const AnyMatrix& x) {
    return real(x.rows * x.columns) * real(x.batch_count * bits_of(x.type)) / 8;
  }
  // Of a real number of A or B, as the kernel reads it.
  [[nodiscard]] float number_bytes() const { return real(parts_of(math_) * bits_of(math_)) / 8; }
  [[nodiscard]] float bytes_read(const AnyMatrix& x) const {
    return real(x.rows * x.columns) * real(x.batch_count * sides_of(x.type)) * number_bytes();
  }
  [[nodiscard]] float preparing(const AnyMatrix& x) const {
    return shared_.repack_byte * per_byte_ * (bytes(x) * (math_ == Math::f16x2 ? 2.0F : 1.0F) + bytes_read(x)) / 2;
  }
  static constexpr bool repacks_both(const Config& config) { return config.aligned && !config.a_in_registers; }
  // The operand that goes through registers needs a plain copy at the most, which is a pass of its own.
  [[nodiscard]] float repacking_but_for_a(bool swapped) const {
    const AnyMatrix& whole = swapped ? p.b : p.a;
    const float copying = shared_.repack_fixed + shared_.repack_byte * per_byte_ * bytes(whole);
    return (needs_preparing(whole, math_, true) ? copying : 0) +
           ((swapped ? a_prepared_ : b_prepared_) ? shared_.repack_fixed + preparing(swapped ? p.a : p.b) : 0);
  }

  // L2's time for a number. Lines that straddle cache lines take more.
  [[nodiscard]] float traffic(const AnyMatrix& operand, bool prepared) const {
    const AnyMatrix& x = prepared ? prepared_like(operand, math_, nullptr) : operand;
    const bool straddles = bytes_of(x.type, x.ld) % 128 != 0 && bytes_of(x.type, x.line_length()) > 128;
    return number_bytes() * shared_.cache_byte * (straddles ? shared_.straddle : 1) *
           real(DeviceFacts{}.multiprocessors) / real(device_.multiprocessors);
  }

  // The 4-norm.
  static float blend(float w, float x, float y, float z) {
    const auto fourth = [](float nanoseconds) {
      const float scaled = nanoseconds * 1e-4F;  // so that an hour does not overflow
      return scaled * scaled * (scaled * scaled);
    };
    return 1e4F * std::sqrt(std::sqrt(fourth(w) + fourth(x) + (fourth(y) + fourth(z))));
  }

  const Problem& p;
  const DeviceFacts& device_;
  const SharedCosts& shared_;
  const KernelCosts* kernels_;
  Math math_;
  int m_, n_;  // in real numbers
  int sms_;
  float slower_, per_byte_;
  bool a_prepared_, b_prepared_;
  float a_traffic_, b_traffic_;
  bool ragged_output_;
  float memory_;  // nanoseconds for one pass over the operands
  float repacking_;
  float per_sm_, outputs_, volume_per_sm_, least_traffic_;
};

}  // namespace weft
