// Which of sparse_kernels runs a problem, and how its tiles are dealt out. A time is that of the busiest SM.
#pragma once

#include <algorithm>
#include <cmath>
#include <gemm/choice.hpp>

#include "kernels.hpp"

namespace weft::library {

inline constexpr int most_sparse_pieces = 8;

struct SparseChoice {
  int kernel = -1;
  Dealing dealing = {};
  float microseconds = INFINITY;
  Preparation preparation = {};
  size_t workspace_bytes = 0;
};

class SparseChooser {
 public:
  SparseChooser(const Problem& problem, const DeviceFacts& device, const GemmOptions& options, bool has_workspace)
      : p_(problem),
        device_(device),
        split_k_(options.split_k),
        sms_(options.max_sms > 0 ? std::min(options.max_sms, device.multiprocessors) : device.multiprocessors),
        has_workspace_(has_workspace) {}

  SparseChoice choose() {
    const Math math = math_for(p_.a.type, Precision::standard);
    const bool copies_b = needs_preparing(p_.b, math);
    const bool tensor_cores = device_.built_for >= 80 && (has_workspace_ || !copies_b);
    for (kernel_ = 0; kernel_ < sparse_kernel_count; ++kernel_) {
      const SparseKind kind = sparse_kernels[kernel_].kind;
      if (config().math != math || (kind == SparseKind::fma) == tensor_cores) continue;
      if (config().mainloop == Mainloop::multistage) {
        if (best_.kernel < 0) offer_portable();
      } else if (device_.has_wgmma) {
        kind == SparseKind::one_tile ? offer_one_tile() : offer_persistent();
      }
    }
    if (copies_b && tensor_cores) best_.preparation = {.b = true, .bytes = prepared_bytes(p_.b, math)};
    best_.workspace_bytes = best_.preparation.bytes;
    if (best_.dealing.stream_k)
      best_.workspace_bytes += stream_k_bytes(sparse_kernels[best_.kernel].config, best_.dealing);
    if (const int pieces = best_.dealing.global_pieces; pieces > 1)
      best_.workspace_bytes +=
          packed_bytes(pieces_of(p_.d.order == Order::row ? p_ : p_.swapped(), math, pieces, nullptr));
    return best_;
  }

 private:
  [[nodiscard]] const Config& config() const { return sparse_kernels[kernel_].config; }
  [[nodiscard]] bool is_capped() const { return sms_ < device_.multiprocessors; }
  [[nodiscard]] int k_tiles() const { return ceil_div(p_.k, config().tile.k); }
  [[nodiscard]] int most_pieces() const { return std::min(k_tiles(), most_sparse_pieces); }
  [[nodiscard]] int64_t tiles(int cluster_m = 1) const {
    return int64_t{round_up(ceil_div(p_.m, config().tile.m), cluster_m)} * ceil_div(p_.n, config().tile.n) * p_.batches;
  }
  // L2 is slower to serve lines of B that straddle its own, unless a cluster shares them.
  [[nodiscard]] float multiplying(int pieces, int cluster_m = 1) const {
    const bool straddles = cluster_m == 1 && config().tile.n >= 128 && bytes_of(p_.b.type, p_.b.ld) % 128 != 0;
    return static_cast<float>(ceil_div(k_tiles(), pieces)) * sparse_kernels[kernel_].microseconds *
           (straddles ? 1.15F : 1);
  }
  void offer(const Dealing& dealing, float microseconds) {
    if (microseconds < best_.microseconds) best_ = {kernel_, dealing, microseconds};
  }

  void offer_persistent() {
    const AnyMatrix& d = p_.d;
    const bool by_tma = bits_of(d.type) == 16 && is_aligned(d) && p_.m % 8 == 0 && p_.beta.known_zero();
    const bool writes_d = sparse_kernels[kernel_].kind == SparseKind::by_rows
                              ? d.order == Order::row || is_integer(d.type)
                              : d.order == Order::column && by_tma;
    if (!writes_d || split_k_ > 1) return;
    for (int cluster = std::min(2, sms_); cluster > 0; --cluster) {
      Dealing dealing = {.cluster_m = cluster, .resident_blocks = sms_ / cluster * cluster};
      const float waves = static_cast<float>(tiles(cluster)) / static_cast<float>(dealing.resident_blocks);
      const float per_tile = multiplying(1, cluster) + (cluster == 1 ? 1 : 1.5F);
      offer(dealing, 1 + std::ceil(waves) * per_tile);
      if (!has_workspace_ || split_k_ > 0) continue;
      // Streamed tiles are at different k, and so share less in L2.
      dealing.stream_k = true;
      dealing.only_last_wave = waves - std::floor(waves) >= 0.5F;
      const float sharing_out = 7 + std::min(per_tile / 4, 6.0F) * (cluster == 1 ? 3 : 1) + std::ceil(1 / waves);
      offer(dealing, waves * per_tile + sharing_out);
    }
  }

  void offer_one_tile() {
    const int fewest = std::clamp(split_k_, 1, most_pieces());
    const float storing = static_cast<float>(config().tile.m * config().tile.n) / 16384;
    for (int pieces = fewest; pieces <= (split_k_ > 0 ? fewest : most_pieces()); ++pieces) {
      const int64_t blocks = tiles() * pieces;
      if (device_.sms_by_cluster_size[pieces] == 0 || (is_capped() && blocks > sms_)) continue;
      const auto turns = static_cast<float>(ceil_div(blocks, device_.sms_by_cluster_size[pieces]));
      offer({.cluster_pieces = pieces},
            turns * (multiplying(pieces) + (pieces > 1 ? 0.6F + 2 * storing : 0.2F + storing)));
    }
  }

  void offer_portable() {
    const bool may_cut = has_workspace_ && sparse_kernels[kernel_].kind == SparseKind::multistage;
    const int wanted = split_k_ > 0 ? split_k_ : static_cast<int>(std::min<int64_t>(sms_ / tiles(), k_tiles() / 4));
    offer({.global_pieces = may_cut ? std::clamp(wanted, 1, most_pieces()) : 1,
           .resident_blocks = is_capped() ? sms_ : 0},
          0);
  }

  const Problem& p_;
  const DeviceFacts& device_;
  const int split_k_, sms_;
  const bool has_workspace_;
  int kernel_ = 0;
  SparseChoice best_;
};

inline SparseChoice choose_sparse(const Problem& problem, const DeviceFacts& device, const GemmOptions& options,
                                  bool has_workspace) {
  return SparseChooser(problem, device, options, has_workspace).choose();
}

}  // namespace weft::library
