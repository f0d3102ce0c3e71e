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
  float straddle;      // times that, for lines that do not start on a cache line
  float cache_power;   // the part of that time that counts even when it is hidden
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
    {1.201, 1.119, 5e-05, 1.5, 0.2, 0.5533, 0.04866, 19.62, 1.029, 148.4, 1548, 2873, 19.9, 1564, 190.3, 0.0007263, 1854, 1.958},
    {
        {2769, 660.4, 1158, 566.6, 8.059, 1.147, 0.02439, 0.158, 1638},  // wgmma_persistent_128x256x64_s4
        {2495, 473.1, 773.1, 457.2, 95.27, 1.897, 0.02972, 0.167, 1229},  // wgmma_persistent_128x192x64_s4
        {2445, 437.3, 967.8, 370.2, 345.4, 2.292, 0.01803, 0.2843, 1024},  // wgmma_persistent_128x160x64_s5
        {2287, 381.7, 618.7, 328.6, 21.27, 1.845, 0.02018, 0.1613, 819},  // wgmma_persistent_128x128x64_s6
        {2108, 289.2, 72.74, 313.2, 414.7, 1.885, 0.03444, 0.1695, 410},  // wgmma_persistent_128x64x64_s8
        {2200, 480, 300, 400, 50, 4, 0.03, 0.2, 0},  // wgmma_persistent_64x128x128_s4
        {2200, 440, 300, 400, 50, 4, 0.03, 0.2, 0},  // wgmma_persistent_64x96x128_s5
        {2200, 404.9, 726.8, 294.4, 3993, 1.604, 0.09294, 0.2517, 1009},  // wgmma_128x128x64_s7
        {2220, 284.9, 413.3, 323.9, 3122, 2.453, 0.03131, 0.2487, 347.1},  // wgmma_64x128x64_s4
        {2066, 410, 224.2, 311.4, 3345, 2.814, 0.05976, 0.5046, 239.8},  // wgmma_64x64x128_s7
        {1873, 165, 570.2, 261, 3505, 2.411, 0.02817, 0.2735, 213.9},  // wgmma_64x64x64_s7
        {2160, 336.8, 534.3, 293.2, 3480, 2.854, 0.001448, 0.3704, 108.4},  // wgmma_64x32x128_s9
        {2024, 343.6, 513, 340.4, 3855, 3.977, 0.0004328, 0.4401, 0.2268},  // wgmma_64x32x128_s4
        {1984, 286.1, 434.4, 318.3, 3583, 6.556, 0.001191, 0.4925, 0.0611},  // wgmma_64x16x128_s5
        {4080, 1111, 1225, 1421, 5289, 0.006667, 0.07552, 0.2133, 634.4},  // mma_128x256x64_s3
        {3448, 371.7, 328.7, 474.6, 4231, 0.0003576, 0.09451, 0.2146, 505.1},  // mma_128x128x32_s4
        {2424, 155.1, 507.9, 300, 2394, 0.001172, 0.02156, 0.1304, 181.8},  // mma_64x64x32_s4
        {2183, 127.4, 407.9, 269.9, 2023, 0.9475, 0.06856, 0.2905, 169.8},  // mma_32x32x64_s4
        {2103, 98.61, 83.78, 565.3, 827.9, 0.0006459, 0.02503, 0.1434, 145.2},  // mma_32x32x32_s2
        {1935, 64.32, 3.074, 430.6, 2679, 0.6064, 0.1868, 0.296, 167.1},  // mma_16x16x32_s2
        {2238, 872.8, 208, 1285, 2429, 0.07837, 0.04772, 0.2735, 421.6},  // mma_unaligned_64x64x64_s2
        {2333, 1066, 0.3458, 1399, 3242, 0.00544, 0.000353, 0.2, 359.1},  // mma_unaligned_64x16x128_s2
        {2005, 845.5, 330.4, 1324, 2803, 1.082, 0.001191, 0.2698, 344.6},  // mma_unaligned_32x32x128_s2
        {1900, 128.6, 0.9002, 1066, 39.38, 1.2, 0.1844, 0.3267, 123.4},  // mma_unaligned_16x16x32_s2
        {1387, 195.9, 95.15, 545.2, 0, 20.63, 0, 247, 0},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
