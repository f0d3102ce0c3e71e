// Predicts the time of a choice.
#pragma once

#include <initializer_list>

#include "choice.hpp"

namespace weft {

class CostModel {
 public:
  CostModel(const Problem& problem, const DeviceFacts& device, int max_sms)
      : p(problem),
        device_(device),
        sms_(max_sms > 0 && max_sms < device.multiprocessors ? max_sms : device.multiprocessors) {}

  [[nodiscard]] int sms_for(int cluster) const {
    const int whole = sms_ / cluster * cluster;
    return whole < device_.sms_by_cluster_size[cluster] ? whole : device_.sms_by_cluster_size[cluster];
  }

  [[nodiscard]] int64_t tiles(const Config& config, bool swapped) const {
    return int64_t{ceil_div(swapped ? p.n : p.m, config.tile.m)} * ceil_div(swapped ? p.m : p.n, config.tile.n) *
           p.batches;
  }

  [[nodiscard]] float microseconds(const Choice& choice) const {
    if (choice.kernel == tiny_kernel) return 1.5F + p.k * 0.1F + 1e-7F * (p.m + 3) * (p.n + 3) * p.k * p.batches;
    const Config& config = catalogue[choice.kernel];
    const Dealing& dealing = choice.dealing;
    const Dims tile = config.tile;
    const int pieces = dealing.cluster_pieces * dealing.global_pieces;
    const int sms = sms_for(dealing.cluster_size());
    if (sms == 0) return INFINITY;
    const float waves = std::ceil(static_cast<float>(tiles(config, choice.swapped) * pieces) / sms);
    const float rate = config.mainloop == Mainloop::tma_wgmma ? 2048 : config.aligned ? 1200 : 300;
    const float step =
        tile.k * std::fmax(tile.m * tile.n / rate, (tile.m / dealing.cluster_n + tile.n / dealing.cluster_m) / 20.F);
    return 1.5F +
           waves * (ceil_div(ceil_div(p.k, tile.k), pieces) * step + tile.m * tile.n / (config.persistent ? 32 : 8)) /
               1700 +
           (pieces > 1) + (choice.workspace.bytes > 0) * 2 + choice.workspace.bytes * 1e-6F;
  }

 private:
  const Problem& p;
  const DeviceFacts& device_;
  int sms_;
};

}  // namespace weft
