// Times calls against each other on the GPU.
#pragma once

#include <span>

#include "contender.hpp"
#include "settings.hpp"

namespace weft::profiler {

// Each contender gets a CUDA graph of about the same length, a slice, that rotates through the copies of the
// operands. The slices are replayed in turn, so a chip that slows as it reaches its power limit slows all alike.
class Timer {
 public:
  explicit Timer(cudaStream_t stream);

  // Sets the timing of each usable contender.
  void measure(std::span<Contender> all, Rotation rotation, const TimingSettings& settings) const;

  // The same comparison in shorter slices, to pick one of cuBLAS's algorithms. Every one must have been called before,
  // so that its code is loaded.
  [[nodiscard]] Contender& fastest(std::span<Contender> contenders, Rotation rotation,
                                   const TimingSettings& settings) const;

 private:
  cudaStream_t stream_;
  DeviceMemory cache_filler_;
};

}  // namespace weft::profiler
