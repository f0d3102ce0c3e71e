// The cost model's coefficients, in nanoseconds on an H100 SXM. weft-calibrate fits them to the profiler's timings.
#pragma once

#include "catalogue.hpp"

namespace weft {

// The tiny and thin kernels give some of these other meanings; see their functions in CostModel.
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
  float short_lines;                // the part that they add to a k-tile
  float reread;                     // the part of memory's time that is lost if many blocks each fetch an operand
  float last_wave;                  // the part of memory's time for a block that is lost while the last blocks end
};

struct Calibration {
  SharedCosts shared;
  KernelCosts kernels[kernel_total];
};

// clang-format off
inline constexpr Calibration h100_calibration = {
    {1.054, 0.6532, 4.537e-06, 11.48, 0.5525, 0.5503, 6.398e-05, 0.01845, 0.05952, 254.1, 0.007411, 0.03854, 4758, 219.1, 116.9, 1558, 9.122, 0.0005392, 1708, 1.967, 0.3935, 0.5458, 0.1856},
    {
        {3477, 502.9, 533.6, 562.1, 1746, 0.007928, 0.02215, 0.1102, 1.07, 1638},  // wgmma_persistent_128x256x64_s4
        {2940, 372.8, 103.5, 443.6, 1535, 0.3721, 0.0002372, 0.1338, 1.055, 1229},  // wgmma_persistent_128x192x64_s4
        {2599, 344.2, 664.8, 347.8, 1884, 0.8814, 9.63e-05, 0.1474, 1.05, 1024},  // wgmma_persistent_128x160x64_s5
        {2196, 311, 676.5, 309.9, 932.2, 0.2597, 1.867e-05, 0.1228, 1.076, 819},  // wgmma_persistent_128x128x64_s6
        {1819, 266.9, 947.7, 265.2, 988.5, 0.003861, 0.004381, 0.1314, 1.063, 0},  // wgmma_persistent_128x96x64_s6
        {1634, 250.2, 516.1, 191.9, 11.13, 2.119, 0.03942, 0.1773, 1.046, 410},  // wgmma_persistent_128x64x64_s8
        {1952, 451.3, 745.5, 354.9, 2.94, 0.2126, 8.417e-05, 0.1685, 1.044, 0},  // wgmma_persistent_64x128x128_s4
        {1504, 341.4, 461.2, 343.1, 9.526, 6.76, 0.1429, 0.3013, 0.9654, 0},  // wgmma_persistent_64x96x128_s5
        {2268, 360.9, 615.6, 248.8, 4989, 0.002485, 0.0486, 0.2118, 1.071, 1985},  // wgmma_128x128x64_s7
        {2043, 267.9, 313.4, 277.2, 3843, 2.18, 0.006241, 0.2052, 1.029, 396.4},  // wgmma_64x128x64_s4
        {1479, 353.5, 433, 143.5, 6823, 1.419, 0.1381, 0.2849, 0.978, 432.6},  // wgmma_64x64x128_s7
        {1663, 200.8, 281.6, 136.4, 1.356e+04, 2.945, 9.864e-05, 0.3232, 0.8637, 240.3},  // wgmma_64x64x64_s7
        {1344, 335.9, 846.2, 120.8, 6646, 1.145, 0.143, 0.1001, 0.9681, 368.4},  // wgmma_64x48x128_s8
        {1385, 315.2, 751.6, 10.39, 6047, 0.9067, 0.0001418, 0.1001, 1.035, 152.4},  // wgmma_64x32x128_s9
        {1537, 329.7, 1.1, 213, 5398, 7.273, 0.2061, 0.6335, 0.905, 90.46},  // wgmma_64x32x128_s4
        {1377, 288.3, 361, 157.3, 4665, 8.17, 0.003755, 0.4121, 0.8842, 6.237},  // wgmma_64x16x128_s5
        {5537, 1089, 41.91, 1122, 3159, 0.3, 0.3688, 0.1389, 0.906, 18.4},  // mma_128x256x64_s3
        {5855, 121.6, 413.8, 494.3, 100, 0.3, 0.1879, 0.4347, 1, 385.9},  // mma_128x128x32_s4
        {1284, 82.68, 469.9, 828.7, 1421, 0.001559, 0.04769, 0.277, 1.032, 540.2},  // mma_64x64x32_s4
        {1831, 159.7, 132.8, 197.3, 1869, 0.556, 0.001237, 10.61, 1.005, 0.8969},  // mma_32x32x64_s4
        {1544, 116.7, 0.08891, 797.5, 518.4, 0.07833, 0.0681, 0.1001, 1.107, 301.1},  // mma_32x32x32_s2
        {2127, 47.61, 0.2173, 158, 3502, 0.008327, 0.001086, 0.9099, 1.308, 2709},  // mma_16x16x32_s2
        {2449, 1059, 7.753, 1270, 26.16, 0.004046, 0.01178, 0.1719, 1.474, 212.1},  // mma_unaligned_128x64x64_s2
        {2222, 914.9, 0.1299, 1093, 3360, 0.002586, 0.0005578, 0.1001, 1.073, 0.1705},  // mma_unaligned_128x32x64_s2
        {1764, 646.7, 1.736, 1013, 2685, 0.2511, 0.0005734, 0.3166, 1.899, 103.4},  // mma_unaligned_64x64x64_s2
        {1509, 728.3, 243.6, 1120, 2008, 4.31, 0.008299, 0.362, 1.337, 0.9381},  // mma_unaligned_64x16x128_s2
        {1496, 493.6, 11.41, 544.8, 1546, 4.727, 0.139, 0.1001, 2.12, 43.61},  // mma_unaligned_32x32x64_s2
        {1453, 150.5, 171.3, 428.3, 2162, 1.416, 0.2362, 0.1001, 1.581, 0.1031},  // mma_unaligned_32x16x32_s2
        {1620, 87.3, 4.853, 497.9, 1585, 1.164, 0.08997, 0.1337, 1.468, 63.68},  // mma_unaligned_16x16x32_s2
        {3859, 4.681, 840.8, 627.3, 1606, 0.07436, 0.05764, 0.1152, 1.189, 1638},  // fp8_wgmma_persistent_128x256x128_s4
        {2990, 354.2, 3.804, 293.6, 1650, 3.1, 0.0002861, 0.1294, 1.084, 819},  // fp8_wgmma_persistent_128x128x128_s6
        {2393, 378.1, 180.4, 142.3, 6750, 0.006339, 0.02075, 0.4661, 1.051, 268.3},  // fp8_wgmma_64x64x256_s7
        {1824, 0.2276, 713.7, 195.9, 5323, 7.337, 0.0003553, 0.3377, 0.9921, 19.3},  // fp8_wgmma_64x16x256_s5
        {7048, 810, 800, 478.3, 1000, 1.05, 0.05, 0.2, 1.05, 600},  // fp8_mma_128x64x64_s4
        {3595, 369.3, 9.049, 571.7, 1173, 0.1569, 0.0009573, 0.1152, 0.9135, 1638},  // fp8fast_wgmma_persistent_128x256x128_s4
        {3559, 647.4, 1138, 2.619, 3236, 0.0305, 0.05353, 0.1152, 1.143, 1638},  // int8_wgmma_persistent_128x256x128_s4
        {2340, 336, 1021, 1.864, 372, 2.838, 0.02094, 0.1294, 1.078, 819},  // int8_wgmma_persistent_128x128x128_s6
        {2398, 293.1, 358.2, 41.08, 1.554e+04, 0.007379, 0.4837, 0.4661, 1.28, 12.8},  // int8_wgmma_64x64x256_s7
        {1834, 204.8, 565.1, 153.7, 1.054e+04, 2.084, 0.05796, 0.3377, 0.8992, 81.55},  // int8_wgmma_64x16x256_s5
        {4000, 631.8, 847.4, 339.8, 6252, 0.1, 0.1259, 0.2, 1.396, 600},  // int8_mma_128x128x64_s4
        {5413, 1080, 1366, 1366, 5300, 0.3658, 0.0007211, 0.2, 1.456, 361.4},  // int4_mma_64x128x256_s4
        {3388, 0.5024, 0.4844, 992.1, 3123, 0.1, 0.0159, 0.2, 1.443, 17.17},  // int4_mma_16x64x512_s4
        {4014, 495.5, 2390, 552.3, 3104, 0.1374, 0.05353, 0.1152, 0.997, 1638},  // tf32_wgmma_persistent_128x256x32_s4
        {2415, 337.1, 982.8, 282, 1662, 2.36, 0.02094, 0.1294, 0.9422, 819},  // tf32_wgmma_persistent_128x128x32_s6
        {1850, 218.5, 180.6, 159.9, 6072, 1.935, 0.004979, 0.4661, 0.9787, 206.6},  // tf32_wgmma_64x64x32_s7
        {4000, 400, 800, 560, 1000, 0.1, 0.05, 0.2, 1.05, 600},  // tf32_mma_128x128x16_s4
        {5028, 662.3, 16.4, 934.4, 907.6, 11.51, 0.02094, 0.1294, 0.1768, 819},  // bf16x3_wgmma_persistent_128x128x32_s4
        {5027, 679.7, 2295, 952.1, 3487, 9.872, 0.0007322, 0.1294, 1.153, 1831},  // bf16x3_wgmma_128x128x32_s4
        {4500, 564.3, 7.227, 567.8, 4839, 10.22, 0.0002496, 0.1294, 0.7147, 97.5},  // bf16x3_wgmma_128x64x32_s8
        {3719, 355, 804, 564.7, 5404, 18.11, 0.006584, 0.1294, 0.6299, 1.397},  // bf16x3_wgmma_64x16x64_s5
        {5281, 76.21, 246.9, 1096, 3240, 0.1, 0.05, 0.2, 1.05, 185.2},  // bf16x3_mma_128x64x32_s3
        {7180, 1041, 20.77, 872.7, 2707, 0.2373, 0.05353, 0.1152, 0.6034, 1638},  // f16x2_wgmma_persistent_128x256x32_s4
        {5094, 986.2, 50.83, 794.7, 1220, 0.7321, 0.02094, 0.1294, 0.8466, 819},  // f16x2_wgmma_persistent_128x128x64_s3
        {8175, 1302, 1248, 1040, 1371, 0, 0.0488, 0.1, 0.5833, 2221},  // simt_128x256x8_s4
        {2811, 1428, 1690, 1057, 2817, 0, 0.03834, 0.1, 5.978, 731.3},  // simt_128x128x16_s3
        {3110, 425.8, 311.8, 619.7, 3566, 0, 0.00261, 0.1, 0.2542, 19.09},  // simt_64x64x16_s4
        {2937, 570.1, 286.4, 688.2, 179.6, 0, 0.03442, 0.1, 1.685, 409.7},  // simt_16x128x32_s3
        {1.308e+04, 2359, 4807, 720.3, 1.428e+04, 0, 0.002362, 0.1, 2.105, 57.39},  // f64_mma_128x128x32_s3
        {2156, 1021, 3200, 912.7, 4420, 0, 0.05548, 0.1, 1.389, 1.929},  // f64_mma_128x64x32_s3
        {3907, 540.8, 1598, 633, 1.03e+04, 0, 0.0003281, 0.1, 0.1, 703.4},  // f64_mma_128x64x16_s3
        {2775, 282.7, 771.2, 431.8, 5023, 0, 0.1021, 0.1, 1.181, 182.3},  // f64_mma_64x64x16_s3
        {1119, 166.3, 0.02397, 423.5, 126.4, 126.9, 0.4853, 8.333, 1.678, 71.07},  // tiny_4x4
        {6328, 27.21, 0, 60, 0, 0, 0, 0, 3.626, 0},  // general_8x16
        {1236, 8.016, 76.28, 1173, 12.04, 0.7456, 20.84, 0.02076, 1.148, 873.9},  // thin_8x128
    }};
// clang-format on

}  // namespace weft
