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
    {1.108, 0.7284, 1.698e-05, 11.38, 0.05118, 0.4876, 0.0369, 10.38, 53.37, 0.05278, 0.05471, 3095, 1589, 86.81, 1571, 3.718, 0.0005977, 1732, 1.795},
    {
        {3105, 632.7, 556.9, 437.8, 435.3, 1.297, 0.05353, 0.1137, 1.086, 1638},  // wgmma_persistent_128x256x64_s4
        {3302, 427.8, 9.601, 440.7, 1235, 2.108, 0.06003, 0.1208, 1.026, 1229},  // wgmma_persistent_128x192x64_s4
        {2743, 441.5, 792, 352.8, 1673, 2.11, 0.01412, 0.1304, 1.055, 1024},  // wgmma_persistent_128x160x64_s5
        {2596, 378, 460.5, 270.8, 864.7, 1.624, 0.02037, 0.1286, 1.092, 819},  // wgmma_persistent_128x128x64_s6
        {1883, 286.1, 1032, 347.4, 223.2, 2.116, 0.007312, 0.1305, 1, 0},  // wgmma_persistent_128x96x64_s6
        {1859, 318.3, 425.9, 175.6, 25.39, 0.9393, 0.02666, 0.1803, 1.085, 410},  // wgmma_persistent_128x64x64_s8
        {2039, 484.5, 166.5, 423.1, 5.292, 3.653, 0.06719, 0.2218, 1.058, 0},  // wgmma_persistent_64x128x128_s4
        {1678, 436.4, 203.5, 323.9, 9.526, 7.563, 0.1351, 0.4278, 0.9592, 0},  // wgmma_persistent_64x96x128_s5
        {1876, 397.6, 970.9, 241.6, 3827, 1.615, 0.08861, 0.2713, 1.035, 1948},  // wgmma_128x128x64_s7
        {1841, 246.9, 410.8, 295, 3662, 2.467, 0.01801, 0.2188, 1.056, 967.1},  // wgmma_64x128x64_s4
        {1791, 352.8, 446.7, 237, 6570, 5.023, 0.1453, 0.2344, 0.9268, 642.8},  // wgmma_64x64x128_s7
        {1755, 167.6, 380.1, 191.5, 7371, 2.539, 0.01775, 0.4661, 0.9872, 502.9},  // wgmma_64x64x64_s7
        {1747, 353.7, 619.7, 250.6, 3980, 2.999, 0.06972, 0.0002133, 1.002, 341.2},  // wgmma_64x32x128_s9
        {1718, 300, 359.7, 336.1, 3813, 8.16, 0.1532, 0.4944, 0.9149, 297.3},  // wgmma_64x32x128_s4
        {1550, 367.7, 465.1, 165.3, 3829, 6.235, 0.003008, 0.3524, 0.8728, 218.7},  // wgmma_64x16x128_s5
        {5131, 769.5, 135.8, 1298, 4038, 0.3, 0.315, 0.1759, 1.022, 18.4},  // mma_128x256x64_s3
        {5002, 218.8, 413.8, 568, 100, 0.3, 0.1879, 0.4347, 1, 385.9},  // mma_128x128x32_s4
        {1753, 142, 542.5, 578.4, 42.85, 0.2593, 0.04279, 0.08979, 0.9379, 418.7},  // mma_64x64x32_s4
        {2052, 117.4, 254.8, 370.9, 1640, 0.4637, 0.001252, 1.011, 1.027, 346.2},  // mma_32x32x64_s4
        {1938, 91.73, 60.15, 862.7, 1372, 0.02369, 0.02437, 0.3215, 1.153, 301.1},  // mma_32x32x32_s2
        {2327, 15.57, 0.2173, 315.5, 3079, 0.008327, 0.06525, 0.9099, 1.345, 2709},  // mma_16x16x32_s2
        {2424, 582.9, 599.1, 1342, 1165, 1.04, 0.7237, 0.002214, 2.62, 270.5},  // mma_unaligned_64x64x64_s2
        {1726, 851.8, 453.8, 1653, 1276, 0.02858, 0.1868, 0.07768, 1.057, 573.2},  // mma_unaligned_64x16x128_s2
        {1713, 732.4, 372.2, 1452, 1647, 2.235, 0.005, 0.02192, 0.3788, 446.3},  // mma_unaligned_32x32x128_s2
        {2015, 73.77, 71.96, 1048, 30.86, 1.753, 0.01588, 0.1636, 0.3087, 96.42},  // mma_unaligned_16x16x32_s2
        {1389, 212.2, 0.02397, 515.4, 0.01213, 59.3, 0.3124, 0.01986, 1.088, 76.92},  // tiny_4x4
    }};
// clang-format on

}  // namespace weft
