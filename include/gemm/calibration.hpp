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
    {1.054, 0.7193, 5.187e-06, 9.483, 0.4991, 0.5148, 0.0001248, 0.01845, 0.07971, 252.4, 0.007411, 0.04673, 3880, 856, 115.3, 1680, 8.438, 0.0005597, 1712, 1.967, 0.3773, 0.4023, 0.1705},
    {
        {2976, 541.1, 593.1, 540.7, 1579, 0.008396, 0.04269, 0.1145, 1.129, 1638},  // wgmma_persistent_128x256x64_s4
        {2792, 360.5, 3.315, 443.6, 1550, 0.09755, 0.0001938, 0.1449, 1.099, 1229},  // wgmma_persistent_128x192x64_s4
        {2511, 342, 731.5, 343.3, 1625, 0.6766, 0.0001242, 0.1478, 1.066, 1024},  // wgmma_persistent_128x160x64_s5
        {2182, 313, 641.1, 295.6, 809.6, 1.065, 1.308e-05, 0.1283, 1.053, 819},  // wgmma_persistent_128x128x64_s6
        {1746, 272.1, 1002, 243.3, 790.8, 0.003861, 3.88e-05, 0.135, 1.079, 0},  // wgmma_persistent_128x96x64_s6
        {1613, 261.8, 440.2, 172.1, 11.13, 2.27, 0.04562, 0.1855, 1.039, 410},  // wgmma_persistent_128x64x64_s8
        {1915, 460.2, 696.1, 296.1, 2.94, 0.6154, 8.717e-05, 0.1908, 1.051, 0},  // wgmma_persistent_64x128x128_s4
        {1494, 370.7, 808.5, 298.4, 276.8, 4.15, 0.06868, 0.2528, 0.9843, 0},  // wgmma_persistent_64x96x128_s5
        {2225, 356.3, 558.4, 238.8, 5435, 0.001381, 0.04992, 0.2225, 1.078, 1814},  // wgmma_128x128x64_s7
        {1998, 290.9, 354.9, 247.9, 3843, 1.549, 0.0003475, 0.2003, 1.042, 416.4},  // wgmma_64x128x64_s4
        {1396, 330, 570.8, 124.1, 7702, 1.375, 0.1258, 0.3417, 0.9843, 476.3},  // wgmma_64x64x128_s7
        {1642, 196.9, 276.3, 128.8, 1.415e+04, 3.137, 9.864e-05, 0.3373, 0.8711, 237.8},  // wgmma_64x64x64_s7
        {1301, 342.5, 868.3, 177.1, 7429, 0.91, 0.127, 0.1001, 0.8324, 392.8},  // wgmma_64x48x128_s8
        {1291, 298.7, 872, 5.772, 6178, 1.141, 0.0001418, 0.1001, 1.042, 157.7},  // wgmma_64x32x128_s9
        {1507, 310.5, 1.1, 221.9, 5172, 6.611, 0.2184, 0.7397, 0.9611, 97.07},  // wgmma_64x32x128_s4
        {1342, 290.1, 377.7, 149.1, 4665, 7.46, 0.004657, 0.4943, 0.8842, 11.09},  // wgmma_64x16x128_s5
        {6363, 1089, 41.91, 1122, 3891, 0.3, 0.3688, 0.136, 0.906, 18.4},  // mma_128x256x64_s3
        {5855, 121.6, 413.8, 494.3, 100, 0.3, 0.1879, 0.4347, 1, 385.9},  // mma_128x128x32_s4
        {1284, 96.98, 415.5, 812.8, 1524, 0.001559, 0.05223, 0.3585, 0.9955, 540.2},  // mma_64x64x32_s4
        {1831, 161.7, 118.1, 197.3, 1963, 0.5187, 0.001237, 10.61, 0.9838, 0.8969},  // mma_32x32x64_s4
        {1629, 124.6, 0.00847, 75.97, 160, 0.001279, 0.05636, 0.3639, 1.066, 301.1},  // mma_32x32x32_s2
        {2069, 52.14, 0.2173, 182.8, 3548, 0.008327, 0.001086, 0.9099, 1.316, 2709},  // mma_16x16x32_s2
        {2267, 1045, 2.767, 1331, 26.16, 0.004046, 0.0356, 0.2189, 1.423, 165},  // mma_unaligned_128x64x64_s2
        {2165, 897.4, 0.1299, 1100, 3003, 0.002586, 0.0005578, 0.1654, 1.077, 0.1705},  // mma_unaligned_128x32x64_s2
        {1742, 673.6, 0.9644, 978.9, 3086, 0.2511, 0.0003186, 0.317, 1.722, 67.7},  // mma_unaligned_64x64x64_s2
        {1509, 728.3, 204.5, 1120, 2008, 4.197, 0.008299, 0.3964, 1.312, 0.5212},  // mma_unaligned_64x16x128_s2
        {1476, 484.1, 34.64, 563.8, 3219, 4.339, 0.1121, 0.1001, 1.978, 47.76},  // mma_unaligned_32x32x64_s2
        {1453, 148.5, 166.9, 431.1, 2221, 1.464, 0.2203, 0.1227, 1.54, 0.1031},  // mma_unaligned_32x16x32_s2
        {1620, 85.08, 22.71, 501.1, 1370, 0.762, 0.05851, 0.1163, 1.468, 59.4},  // mma_unaligned_16x16x32_s2
        {4012, 15.17, 882.2, 635.5, 1749, 0.07436, 0.05393, 0.1152, 1.112, 1638},  // fp8_wgmma_persistent_128x256x128_s4
        {3009, 351.9, 2.113, 312.4, 1605, 2.758, 0.0001589, 0.1294, 1.072, 819},  // fp8_wgmma_persistent_128x128x128_s6
        {2378, 297.1, 332.9, 198.7, 6707, 0.006339, 0.01936, 0.4661, 1.042, 312.1},  // fp8_wgmma_64x64x256_s7
        {1824, 0.2276, 713.7, 208.5, 5438, 7.536, 0.0003553, 0.3377, 1.02, 20.49},  // fp8_wgmma_64x16x256_s5
        {6899, 810, 800, 478.3, 1000, 1.05, 0.05, 0.2, 1.05, 600},  // fp8_mma_128x64x64_s4
        {3618, 422.1, 9.049, 582.9, 1087, 0.1569, 0.0009573, 0.1152, 0.9018, 1638},  // fp8fast_wgmma_persistent_128x256x128_s4
        {3493, 646.1, 1594, 2.619, 2624, 0.007594, 0.05353, 0.1152, 1.133, 1638},  // int8_wgmma_persistent_128x256x128_s4
        {2330, 354.5, 1015, 1.864, 971.8, 1.215, 0.02094, 0.1294, 1.084, 819},  // int8_wgmma_persistent_128x128x128_s6
        {2445, 259.1, 362.9, 120.4, 1.042e+04, 0.007379, 0.4508, 0.4661, 1.075, 126.3},  // int8_wgmma_64x64x256_s7
        {1834, 206.2, 538, 164.8, 8919, 2.084, 0.0714, 0.3377, 0.9911, 87.42},  // int8_wgmma_64x16x256_s5
        {4000, 589.4, 683.4, 339.8, 5709, 0.1, 0.135, 0.2, 1.497, 600},  // int8_mma_128x128x64_s4
        {5530, 1087, 1337, 1366, 5300, 0.3658, 0.0007211, 0.2, 1.425, 291.5},  // int4_mma_64x128x256_s4
        {3410, 0.5024, 0.4844, 985.7, 3123, 0.1, 0.0159, 0.2, 1.443, 17.17},  // int4_mma_16x64x512_s4
        {3749, 486.8, 3079, 555.9, 2716, 0.1374, 0.05353, 0.1152, 0.997, 1638},  // tf32_wgmma_persistent_128x256x32_s4
        {2304, 320.1, 950.6, 295.1, 1698, 2.684, 0.02094, 0.1294, 0.9404, 819},  // tf32_wgmma_persistent_128x128x32_s6
        {1814, 221.4, 189.5, 162.3, 6072, 1.894, 0.001537, 0.4661, 0.9998, 211.1},  // tf32_wgmma_64x64x32_s7
        {4000, 400, 800, 560, 1000, 0.1, 0.05, 0.2, 1.05, 600},  // tf32_mma_128x128x16_s4
        {4756, 598.7, 7.348, 952.7, 982.2, 12.78, 0.02094, 0.1294, 0.1768, 819},  // bf16x3_wgmma_persistent_128x128x32_s4
        {4953, 634.7, 1873, 964.5, 3742, 11.28, 0.0007322, 0.1294, 1.153, 2150},  // bf16x3_wgmma_128x128x32_s4
        {4308, 553.5, 7.227, 575.2, 4706, 10.37, 0.0002496, 0.1294, 0.7459, 199.3},  // bf16x3_wgmma_128x64x32_s8
        {3624, 367.4, 648.4, 572.1, 5521, 19.13, 0.06912, 0.1294, 0.6477, 1.397},  // bf16x3_wgmma_64x16x64_s5
        {4926, 76.21, 246.9, 1120, 3240, 0.1, 0.05, 0.2, 1.89, 185.2},  // bf16x3_mma_128x64x32_s3
        {7335, 1002, 20.77, 903.1, 2318, 0.2373, 0.05353, 0.1152, 0.9278, 1638},  // f16x2_wgmma_persistent_128x256x32_s4
        {4881, 942.6, 40.99, 831.5, 1246, 0.7321, 0.02094, 0.1294, 0.8466, 819},  // f16x2_wgmma_persistent_128x128x64_s3
        {7791, 1302, 2364, 1061, 423.1, 0, 0.0488, 0.1, 0.5833, 1559},  // simt_128x256x8_s4
        {2994, 1428, 1576, 1094, 2628, 0, 0.04754, 0.1, 5.978, 731.3},  // simt_128x128x16_s3
        {2953, 434.1, 297.7, 609.9, 3683, 0, 0.0004475, 0.1, 0.2542, 1.553},  // simt_64x64x16_s4
        {2368, 636.6, 260.7, 809.2, 75.55, 0, 0.02602, 0.1, 1.505, 228.5},  // simt_16x128x32_s3
        {1.402e+04, 2359, 4389, 788.9, 1.428e+04, 0, 0.002362, 0.1, 1.911, 57.39},  // f64_mma_128x128x32_s3
        {2184, 902.8, 3277, 1045, 3678, 0, 0.08929, 0.1, 1.407, 1.929},  // f64_mma_128x64x32_s3
        {4304, 547.8, 1059, 616.9, 1.132e+04, 0, 0.0003281, 0.1, 0.1, 718.6},  // f64_mma_128x64x16_s3
        {2757, 282.7, 737.1, 438.3, 4813, 0, 0.09994, 0.1, 1.181, 208.6},  // f64_mma_64x64x16_s3
        {1091, 156, 17.64, 443.1, 137.1, 97.06, 0.6169, 82.34, 1.778, 70.47},  // tiny_4x4
        {6328, 27.21, 0, 60, 0, 0, 0, 0, 3.626, 0},  // general_8x16
        {1100, 8.888, 88.49, 1204, 104, 0.8715, 18.36, 1.001, 1.095, 891},  // thin_8x128
    }};
// clang-format on

}  // namespace weft
