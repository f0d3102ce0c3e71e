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
    {1.179, 1.155, 6.601e-06, 10.19, 0.3799, 0.631, 0.03452, 73.18, 9.332, 36.88, 0.1177, 1271, 3451, 44.86, 1732, 0.002827, 0.0006307, 1974, 1.791},
    {
        {3404, 649.3, 261.8, 536.1, 1393, 1.595, 2.131e-05, 0.1098, 1638},  // wgmma_persistent_128x256x64_s4
        {2970, 458.6, 83.34, 440.7, 986.6, 2.262, 0.005754, 0.1169, 1229},  // wgmma_persistent_128x192x64_s4
        {2622, 410.4, 396.9, 370.4, 1315, 2.856, 0.009699, 0.1451, 1024},  // wgmma_persistent_128x160x64_s5
        {2509, 375.6, 222, 289.4, 717, 2.218, 7.25e-05, 0.1297, 819},  // wgmma_persistent_128x128x64_s6
        {1961, 305.5, 836.2, 307.4, 0.9687, 2.092, 8.091e-05, 0.1461, 0},  // wgmma_persistent_128x96x64_s6
        {1859, 275.2, 399.1, 245.7, 53.54, 1.538, 0.004954, 0.1767, 410},  // wgmma_persistent_128x64x64_s8
        {1855, 490.6, 79.05, 448.5, 0.4549, 3.593, 0.05403, 0.2082, 0},  // wgmma_persistent_64x128x128_s4
        {1697, 399.6, 253.8, 374.9, 0.973, 5.862, 0.09401, 0.3431, 0},  // wgmma_persistent_64x96x128_s5
        {1954, 390, 755.9, 268.4, 3443, 1.347, 0.09621, 0.232, 1478},  // wgmma_128x128x64_s7
        {1771, 281.9, 469.1, 336.1, 1232, 1.299, 0.07265, 0.2352, 601.4},  // wgmma_64x128x64_s4
        {1776, 372.2, 259.3, 274.2, 3851, 2.579, 0.147, 0.4519, 422.4},  // wgmma_64x64x128_s7
        {1801, 168.7, 218.4, 200, 5882, 1.687, 0.04511, 0.2314, 438.5},  // wgmma_64x64x64_s7
        {1721, 318.1, 758.6, 246.4, 3467, 2.29, 4.616e-05, 0.06654, 300.6},  // wgmma_64x32x128_s9
        {1671, 288, 440.3, 319.9, 1517, 2.807, 0.08047, 0.3987, 254},  // wgmma_64x32x128_s4
        {1622, 319.1, 331.4, 255, 1262, 0.02062, 0.05791, 0.2314, 186.3},  // wgmma_64x16x128_s5
        {4818, 871.3, 135.8, 1244, 4038, 0.006667, 0.254, 1.026, 18.4},  // mma_128x256x64_s3
        {5002, 218.8, 413.8, 568, 16.26, 0.0002384, 0.1879, 0.4347, 385.9},  // mma_128x128x32_s4
        {2233, 89.51, 539, 582.1, 12.15, 0.0003473, 0.02177, 0.1103, 519.2},  // mma_64x64x32_s4
        {1878, 119.4, 282.7, 385.9, 481.4, 0.0006468, 0.08646, 0.7469, 218.9},  // mma_32x32x64_s4
        {2322, 73.17, 67.98, 721.4, 1333, 0.0002871, 0.02637, 0.1493, 541.9},  // mma_32x32x32_s2
        {2060, 40.59, 0.1168, 317.2, 3189, 0.001476, 0.2106, 1.04, 2709},  // mma_16x16x32_s2
        {2440, 610.5, 554.2, 1466, 44.51, 0.003742, 0.001223, 0.2272, 214.5},  // mma_unaligned_64x64x64_s2
        {2178, 940.4, 0.3458, 1517, 881.2, 0.00544, 0.000353, 0.0008523, 511.3},  // mma_unaligned_64x16x128_s2
        {2161, 587.4, 526.6, 1337, 2463, 2.824, 0.001191, 0.000976, 300.4},  // mma_unaligned_32x32x128_s2
        {2156, 84.95, 76.15, 1008, 7.769, 0.3294, 58.95, 0.3262, 47.37},  // mma_unaligned_16x16x32_s2
        {1598, 201.6, 0.02397, 314.7, 0.01213, 106.1, 0.8526, 0.01986, 43.44},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
