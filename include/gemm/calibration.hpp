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
    {1.19, 1.176, 2.416e-05, 5.161, 0.3574, 0.5543, 0.03104, 4.651, 65.56, 47.16, 0.08921, 2302, 2858, 62.9, 1920, 0.5433, 0.0007196, 2218, 1.771},
    {
        {3625, 507.5, 1039, 569.9, 1402, 1.477, 7.191e-05, 0.1275, 1638},  // wgmma_persistent_128x256x64_s4
        {3134, 367.1, 539.2, 448.9, 1056, 2.533, 0.001275, 0.15, 1229},  // wgmma_persistent_128x192x64_s4
        {2622, 366.6, 1151, 384.3, 1017, 2.832, 0.0009564, 0.1464, 1024},  // wgmma_persistent_128x160x64_s5
        {2570, 335, 560.6, 310.4, 1.263, 2.236, 0.007825, 0.1723, 819},  // wgmma_persistent_128x128x64_s6
        {2347, 305.5, 641.6, 296.7, 1.453, 1.965, 0.006657, 0.1827, 0},  // wgmma_persistent_128x96x64_s6
        {2047, 246.8, 415.5, 272, 3.289, 2.41, 0.005807, 0.2292, 410},  // wgmma_persistent_128x64x64_s8
        {2245, 465.8, 219.4, 392.4, 0.4549, 3.297, 0.04179, 0.2725, 0},  // wgmma_persistent_64x128x128_s4
        {1911, 395.9, 593.3, 347.4, 0.973, 4.47, 0.05112, 0.2836, 0},  // wgmma_persistent_64x96x128_s5
        {2136, 365.1, 1280, 262.5, 3503, 1.505, 0.07013, 0.2023, 1276},  // wgmma_128x128x64_s7
        {2076, 243.9, 315.6, 303.6, 2259, 1.594, 0.06349, 0.2916, 633.3},  // wgmma_64x128x64_s4
        {1863, 354.2, 462.3, 273.6, 4064, 2.995, 0.1635, 0.3855, 303.3},  // wgmma_64x64x128_s7
        {2005, 141.2, 189.1, 203.1, 5647, 2.089, 0.08672, 0.2411, 373.2},  // wgmma_64x64x64_s7
        {1966, 287.4, 800.9, 264.8, 3359, 3.461, 0.0005257, 0.002738, 225.6},  // wgmma_64x32x128_s9
        {1965, 285.9, 488.9, 311.4, 2281, 3.751, 0.02058, 0.2868, 154.8},  // wgmma_64x32x128_s4
        {1870, 279.3, 408.5, 261.6, 1050, 6.184, 0.001339, 0.05391, 118},  // wgmma_64x16x128_s5
        {4535, 861.6, 101.7, 1116, 3698, 0.006667, 0.2583, 0.4818, 515.3},  // mma_128x256x64_s3
        {4697, 219.2, 1181, 568, 24.39, 0.0002384, 0.1006, 0.4171, 269},  // mma_128x128x32_s4
        {2340, 130.8, 312.5, 354.1, 2062, 0.0003473, 0.07157, 0.1485, 187.4},  // mma_64x64x32_s4
        {2107, 120.7, 180.4, 280.2, 1668, 0.1397, 0.000794, 0.1699, 198.7},  // mma_32x32x64_s4
        {2358, 77.36, 58.94, 614.6, 1423, 0.0002871, 0.03424, 0.2284, 162.9},  // mma_32x32x32_s2
        {1858, 33.22, 0.322, 548.1, 2505, 0.09606, 0.3273, 0.6742, 343.5},  // mma_16x16x32_s2
        {2717, 706.7, 464.6, 1397, 45.27, 0.01263, 0.01707, 0.1407, 155.2},  // mma_unaligned_64x64x64_s2
        {2350, 954.7, 0.3458, 1548, 970.8, 0.00544, 0.000353, 0.0008523, 480.2},  // mma_unaligned_64x16x128_s2
        {2141, 702.8, 401.4, 1337, 183.4, 1.506, 0.001191, 0.001464, 342.4},  // mma_unaligned_32x32x128_s2
        {2188, 85.73, 25.64, 1066, 39.33, 0.8213, 0.5651, 0.5117, 47.34},  // mma_unaligned_16x16x32_s2
        {1798, 202.6, 0.0809, 337.2, 0.06144, 109, 0.5425, 0.06703, 39.48},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
