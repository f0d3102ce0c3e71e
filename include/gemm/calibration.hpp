// The cost model's coefficients, in nanoseconds on an H100 SXM. weft-calibrate fits them to the profiler's timings.
#pragma once

#include "catalogue.hpp"

namespace weft {

// For the tiny kernel, a tile is a block's threads, and missing_line is the extra cost of a step loaded by elements.
struct KernelCosts {
  float fixed;          // launch, first load and last store
  float step;           // of an SM, for one k-tile
  float tile;           // of an SM, for starting a tile
  float latency;        // of a block, for one k-tile
  float round;          // of a block, between tiles
  float missing_line;   // of an SM, for each line of a k-tile that is past the edge
  float output;         // of an SM, for each element stored
  float ragged_output;  // the same, if D is not aligned
  float cluster_sum;    // for a tile, if a cluster has split K
};

struct SharedCosts {
  float read, write;   // device memory's time for a byte, over the nominal time
  float cache_byte;    // from L2
  float idle_credit;   // the part of an uneven last wave that costs nothing
  float float_output;  // for each element that a persistent kernel stores without overlap
  float multicast;
  float cluster_fixed, cluster_piece;
  float stream_k_fixed, stream_k_helper, stream_k_step;
  float sum_fixed, sum_piece, sum_byte;
  float repack_fixed, repack_byte;  // the latter over the nominal time
};

struct Calibration {
  SharedCosts shared;
  KernelCosts kernels[catalogue_size + 1];  // the tiny kernel is last
};

// clang-format off
inline constexpr Calibration h100_calibration = {
    {1.08, 1.1, 6e-05, 0.2, 0.08, 250, 300, 30, 4000, 1000, 20, 1500, 20, 0.0003, 1800, 2.2},
    {
        {2200, 640, 100, 100, 50, 2.0, 0.01, 0.2, 1638},
        {2200, 480, 100, 100, 50, 2.0, 0.01, 0.2, 1229},
        {2200, 400, 100, 100, 50, 2.0, 0.01, 0.2, 1024},
        {2200, 320, 100, 100, 50, 2.0, 0.01, 0.2, 819},
        {2200, 214, 100, 100, 50, 2.0, 0.01, 0.2, 410},
        {2200, 320, 60, 100, 1500, 2.0, 0.07, 0.2, 819},
        {2200, 427, 60, 100, 1500, 4.0, 0.07, 0.2, 410},
        {2200, 214, 60, 100, 1500, 2.0, 0.07, 0.2, 410},
        {2200, 285, 60, 100, 1500, 4.0, 0.07, 0.2, 205},
        {2200, 142, 60, 100, 1500, 2.0, 0.07, 0.2, 205},
        {2200, 214, 60, 100, 1500, 4.0, 0.07, 0.2, 102},
        {2200, 214, 60, 100, 1500, 4.0, 0.07, 0.2, 102},
        {2200, 178, 60, 100, 1500, 4.0, 0.07, 0.2, 51},
        {1900, 949, 60, 300, 1500, 0.01, 0.07, 0.2, 1638},
        {1900, 237, 60, 300, 1500, 0.01, 0.07, 0.2, 819},
        {1900, 117, 60, 300, 1500, 0.01, 0.07, 0.2, 205},
        {1900, 117, 60, 300, 1500, 0.01, 0.07, 0.2, 51},
        {1900, 59, 60, 300, 1500, 0.01, 0.07, 0.2, 51},
        {1900, 29, 60, 300, 1500, 0.01, 0.07, 0.2, 13},
        {1900, 655, 60, 1100, 1500, 0.01, 0.07, 0.2, 205},
        {1900, 819, 60, 1100, 1500, 0.01, 0.07, 0.2, 51},
        {1900, 655, 60, 1100, 1500, 0.01, 0.07, 0.2, 51},
        {1900, 82, 60, 1100, 1500, 0.01, 0.07, 0.2, 13},
        {1700, 70, 100, 250, 0, 100, 0, 100, 0},
    }};
// clang-format on

}  // namespace weft
