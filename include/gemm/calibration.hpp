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
  float read, write;          // device memory's time for a byte, over the nominal time
  float cache_byte;           // from L2
  float straddle;             // times that, for lines that do not start on a cache line
  float cache_power;          // the part of that time that counts even when it is hidden
  float idle_credit;          // the part of an uneven last wave that costs nothing
  float float_output;         // for each element that a persistent kernel stores without overlap
  float multicast, lockstep;  // once, and as a part of the work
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
    {1.115, 0.7237, 1.85e-05, 11.38, 0.01887, 0.4876, 0.03934, 0.3052, 0.01904, 49.79, 0.05278, 0.05131, 3230, 1353, 94.56, 1561, 3.88, 0.0005939, 1743, 1.783},
    {
        {3105, 624.6, 564.1, 436.1, 435.3, 1.354, 0.05353, 0.1152, 1.086, 1638},  // wgmma_persistent_128x256x64_s4
        {3302, 422.3, 2.963, 440.7, 1209, 2.02, 0.062, 0.1232, 1.026, 1229},  // wgmma_persistent_128x192x64_s4
        {2743, 447.2, 761.9, 339.4, 1728, 2.156, 0.01442, 0.1312, 1.055, 1024},  // wgmma_persistent_128x160x64_s5
        {2596, 378, 457.5, 256.1, 883.4, 1.581, 0.02094, 0.1294, 1.092, 819},  // wgmma_persistent_128x128x64_s6
        {1883, 274.7, 1012, 351.9, 301.5, 2.252, 0.009076, 0.1351, 1, 0},  // wgmma_persistent_128x96x64_s6
        {1859, 316.3, 423.2, 105.8, 25.39, 0.9393, 0.02683, 0.1803, 1.092, 410},  // wgmma_persistent_128x64x64_s8
        {2039, 494, 152.8, 404.4, 5.292, 3.724, 0.06719, 0.2218, 1.058, 0},  // wgmma_persistent_64x128x128_s4
        {1646, 436.4, 143.9, 311, 9.526, 7.612, 0.153, 0.4621, 0.9592, 0},  // wgmma_persistent_64x96x128_s5
        {1778, 397.6, 970.9, 227, 3827, 1.615, 0.09448, 0.2766, 1.035, 2059},  // wgmma_128x128x64_s7
        {1841, 248.5, 408.2, 295, 3662, 2.52, 0.0184, 0.2188, 1.056, 954.7},  // wgmma_64x128x64_s4
        {1757, 350.5, 489, 233.5, 6613, 4.991, 0.1472, 0.2752, 0.9268, 651.2},  // wgmma_64x64x128_s7
        {1744, 168.7, 395.1, 192.7, 7371, 2.539, 0.01726, 0.4661, 0.9872, 502.9},  // wgmma_64x64x64_s7
        {1702, 363, 605.4, 245.8, 4066, 3.446, 0.1077, 0.0002133, 0.9891, 341.2},  // wgmma_64x32x128_s9
        {1696, 307.9, 373.9, 336.1, 3813, 8.16, 0.1552, 0.4944, 0.909, 297.3},  // wgmma_64x32x128_s4
        {1510, 370.1, 512.4, 162.1, 3629, 6.424, 0.006714, 0.3377, 0.8672, 218.7},  // wgmma_64x16x128_s5
        {5131, 769.5, 135.8, 1298, 4038, 0.3, 0.315, 0.1759, 1.022, 18.4},  // mma_128x256x64_s3
        {5002, 218.8, 413.8, 568, 100, 0.3, 0.1879, 0.4347, 1, 385.9},  // mma_128x128x32_s4
        {1742, 142.9, 542.5, 578.4, 42.85, 0.2593, 0.04466, 0.09625, 0.9379, 418.7},  // mma_64x64x32_s4
        {2039, 118.2, 254.8, 375.7, 1675, 0.4637, 0.001252, 1.011, 1.027, 346.2},  // mma_32x32x64_s4
        {1926, 92.32, 59.38, 881.3, 1343, 0.007312, 0.02801, 0.3215, 1.153, 301.1},  // mma_32x32x32_s2
        {2327, 19.31, 0.2173, 308.8, 3079, 0.008327, 0.06525, 0.9099, 1.345, 2709},  // mma_16x16x32_s2
        {2424, 533.8, 625.3, 1288, 1397, 1.04, 0.7237, 0.002214, 2.729, 300.4},  // mma_unaligned_64x64x64_s2
        {1726, 840.9, 493.3, 1653, 1276, 0.02858, 0.1626, 0.04074, 1.117, 573.2},  // mma_unaligned_64x16x128_s2
        {1713, 732.4, 388.5, 1452, 1536, 1.998, 0.005, 0.005456, 0.3788, 446.3},  // mma_unaligned_32x32x128_s2
        {2002, 73.77, 72.43, 1055, 30.86, 1.716, 0.01588, 0.1744, 0.3087, 97.04},  // mma_unaligned_16x16x32_s2
        {1389, 212.2, 0.02397, 512.1, 0.01213, 60.07, 0.3058, 0.01986, 1.088, 76.92},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
