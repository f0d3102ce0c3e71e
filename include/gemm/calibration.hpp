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
  float memory;         // times the time of one pass over the operands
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
    {1.108, 0.7977, 1.86e-05, 11.23, 0.04774, 0.4981, 0.04605, 17.55, 14.47, 0.171, 0.07746, 2826, 1589, 86.81, 1626, 0.002827, 0.0005977, 1683, 1.768},
    {
        {3216, 636.8, 486, 429.4, 1068, 1.21, 0.0525, 0.1122, 1.079, 1638},  // wgmma_persistent_128x256x64_s4
        {3253, 430.6, 81.28, 440.7, 1378, 2.112, 0.04748, 0.1177, 1.026, 1229},  // wgmma_persistent_128x192x64_s4
        {2708, 430.2, 715.7, 371.5, 1620, 2.509, 0.007405, 0.1324, 1.035, 1024},  // wgmma_persistent_128x160x64_s5
        {2530, 375.6, 428.7, 285.7, 921, 1.624, 0.01168, 0.1251, 1.085, 819},  // wgmma_persistent_128x128x64_s6
        {1895, 330.3, 957.2, 310.8, 9.526, 1.724, 0.003056, 0.1098, 1, 0},  // wgmma_persistent_128x96x64_s6
        {1871, 305.6, 423.2, 210.4, 32.67, 1.309, 0.02254, 0.1648, 1.064, 410},  // wgmma_persistent_128x64x64_s8
        {1945, 485.5, 159.9, 434.2, 5.292, 3.336, 0.06909, 0.2171, 1.058, 0},  // wgmma_persistent_64x128x128_s4
        {1722, 428, 225.8, 338.9, 9.526, 7.692, 0.1109, 0.3906, 0.9592, 0},  // wgmma_persistent_64x96x128_s5
        {1954, 397.6, 905.7, 258.7, 2957, 1.475, 0.0781, 0.2555, 1.035, 1846},  // wgmma_128x128x64_s7
        {1806, 243.7, 290.6, 298.8, 3419, 2.472, 0.02693, 0.3333, 1.079, 870},  // wgmma_64x128x64_s4
        {1791, 352.8, 428.9, 224.4, 6168, 4.432, 0.1453, 0.2885, 0.9328, 608},  // wgmma_64x64x128_s7
        {1755, 168.7, 339.2, 191.5, 6588, 2.149, 0.02527, 0.4562, 1, 466.1},  // wgmma_64x64x64_s7
        {1770, 342.5, 669.3, 234.8, 3980, 2.434, 0.024, 0.001244, 1.022, 368.9},  // wgmma_64x32x128_s9
        {1718, 284.3, 372.2, 347.8, 3209, 8.16, 0.1418, 0.4419, 0.9149, 303.7},  // wgmma_64x32x128_s4
        {1570, 365.3, 415.1, 175.5, 3142, 6.21, 0.01141, 0.3159, 0.8488, 218.7},  // wgmma_64x16x128_s5
        {5131, 769.5, 135.8, 1298, 4038, 0.3, 0.254, 0.57, 1, 18.4},  // mma_128x256x64_s3
        {5002, 218.8, 413.8, 568, 100, 0.3, 0.1879, 0.4347, 1, 385.9},  // mma_128x128x32_s4
        {1830, 130, 542.5, 582.1, 736.7, 0.1277, 0.03696, 0.09028, 0.9789, 187.6},  // mma_64x64x32_s4
        {2039, 111.2, 249.4, 389.2, 1427, 0.3016, 0.01314, 0.6967, 1.049, 316.1},  // mma_32x32x64_s4
        {1980, 84.55, 64.01, 782.7, 1429, 0.02919, 0.01947, 0.2484, 1.163, 134.9},  // mma_32x32x32_s2
        {1967, 36.8, 0.2173, 481.5, 2642, 0.008327, 0.1643, 0.7338, 1.272, 2185},  // mma_16x16x32_s2
        {2440, 610.5, 570.9, 1407, 641, 2.024, 0.7237, 0.05187, 2.329, 169.3},  // mma_unaligned_64x64x64_s2
        {1715, 910.5, 58.31, 1632, 1350, 0.09259, 0.005, 0.3415, 1.125, 662.3},  // mma_unaligned_64x16x128_s2
        {1954, 650.4, 259, 1443, 2210, 4.742, 0.005, 0.009885, 1.785, 331.1},  // mma_unaligned_32x32x128_s2
        {1947, 78.5, 54.59, 1065, 30.86, 1.182, 0.3, 0.1946, 0.5556, 124.1},  // mma_unaligned_16x16x32_s2
        {1360, 205.5, 0.02397, 508.8, 0.01213, 50.36, 0.4637, 0.01986, 1.106, 79.09},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
