// The cost model's coefficients, in nanoseconds on an H100 SXM. weft-calibrate fits them to the profiler's timings.
#pragma once

#include "catalogue.hpp"

namespace weft {

// The tiny kernel gives some of these other meanings; see CostModel::tiny_microseconds.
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
  float straddle;      // times that, for lines that do not start on a cache line
  float cache_power;   // the part of that time that counts even when it is hidden
  float idle_credit;   // the part of an uneven last wave that costs nothing
  float float_output;  // for each element that a persistent kernel stores without overlap
  float multicast;
  float cluster_fixed, cluster_piece, crowding;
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
    {1.179, 1.176, 1.3e-05, 8.499, 0.3708, 0.598, 0.05072, 45.71, 28.08, 35.53, 0.1313, 2895, 2482, 63.72, 1784, 0.1779, 0.0006946, 1974, 1.791},
    {
        {3825, 577.8, 295.2, 553.3, 1559, 1.315, 2.131e-05, 0.2059, 1638},  // wgmma_persistent_128x256x64_s4
        {3003, 416.4, 538, 440.7, 959.8, 2.143, 6.089e-05, 0.1931, 1229},  // wgmma_persistent_128x192x64_s4
        {2676, 394.8, 487.8, 377.3, 1256, 2.787, 0.001901, 0.2196, 1024},  // wgmma_persistent_128x160x64_s5
        {2436, 357.4, 615.9, 310.4, 172.9, 2.035, 0.0004498, 0.2222, 819},  // wgmma_persistent_128x128x64_s6
        {1961, 305.5, 828.6, 310.2, 0.9687, 1.983, 3.596e-05, 0.2592, 0},  // wgmma_persistent_128x96x64_s6
        {1859, 248.1, 415.6, 267, 131.4, 2.698, 6.589e-05, 0.2961, 410},  // wgmma_persistent_128x64x64_s8
        {1893, 490.6, 166.6, 429, 0.4549, 3.017, 0.05435, 0.356, 0},  // wgmma_persistent_64x128x128_s4
        {1713, 399.6, 574, 374.9, 0.973, 4.703, 0.0491, 0.3962, 0},  // wgmma_persistent_64x96x128_s5
        {2043, 358.9, 1287, 291.7, 2717, 1.286, 0.06684, 0.2146, 1318},  // wgmma_128x128x64_s7
        {1946, 272.1, 127.9, 303.6, 2588, 1.314, 0.0685, 0.2878, 599},  // wgmma_64x128x64_s4
        {1792, 368.8, 253.3, 268.7, 4101, 2.215, 0.1454, 0.4021, 367.6},  // wgmma_64x64x128_s7
        {1900, 166.2, 1.335, 196.4, 5647, 1.581, 0.0464, 0.2349, 449.3},  // wgmma_64x64x64_s7
        {1737, 312.3, 762.3, 259.5, 3177, 1.694, 0.0001558, 0.0006623, 291.9},  // wgmma_64x32x128_s9
        {1772, 304.5, 115.8, 286.9, 3017, 3.6, 0.148, 0.4031, 254.5},  // wgmma_64x32x128_s4
        {1686, 296.3, 336.2, 257.1, 2062, 2.503, 0.0003967, 0.2695, 170.5},  // wgmma_64x16x128_s5
        {3867, 879.3, 30.13, 1173, 2282, 0.006667, 0.2762, 0.5199, 62.11},  // mma_128x256x64_s3
        {5002, 218.8, 413.8, 568, 16.26, 0.0002384, 0.1879, 0.4347, 385.9},  // mma_128x128x32_s4
        {1930, 109.3, 476.4, 452.1, 513.9, 0.0003473, 0.06168, 0.1115, 259.2},  // mma_64x64x32_s4
        {1917, 120.5, 87.54, 285, 1638, 0.002183, 0.07251, 0.3229, 259.7},  // mma_32x32x64_s4
        {2255, 72.5, 47.11, 594.3, 1522, 0.0002871, 0.03153, 0.1572, 260.4},  // mma_32x32x32_s2
        {1682, 40.59, 0.09541, 416.2, 2770, 0.0206, 0.2717, 0.5143, 447.3},  // mma_16x16x32_s2
        {2440, 628.8, 420.6, 1410, 2134, 0.003742, 0.001223, 0.2336, 208.4},  // mma_unaligned_64x64x64_s2
        {2091, 913.1, 0.3458, 1548, 985.1, 0.00544, 0.000353, 0.0008523, 529.4},  // mma_unaligned_64x16x128_s2
        {2056, 611.7, 490.1, 1337, 1829, 2.461, 0.001191, 0.000976, 340},  // mma_unaligned_32x32x128_s2
        {2093, 85.73, 43.15, 1029, 7.769, 0.6222, 58.95, 0.4364, 45.21},  // mma_unaligned_16x16x32_s2
        {1628, 199.8, 0.02397, 331.3, 0.0182, 103.4, 0.7254, 0.01986, 43.78},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
