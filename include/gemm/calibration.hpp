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
};

struct Calibration {
  SharedCosts shared;
  KernelCosts kernels[kernel_total];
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
        {4177, 633.3, 454.9, 677.9, 2649, 0.7806, 0.01986, 0.1152, 1.282, 1638},  // fp8_wgmma_persistent_128x256x128_s4
        {2955, 394.3, 817.4, 323.6, 1748, 2.067, 0.02117, 0.1294, 1.248, 819},  // fp8_wgmma_persistent_128x128x128_s6
        {2814, 354.2, 36.53, 242.5, 5575, 0.07465, 0.0594, 0.4661, 1.15, 409.4},  // fp8_wgmma_64x64x256_s7
        {1697, 300.4, 762.1, 318.1, 3533, 2.564, 0.0003553, 0.3377, 0.9912, 215.3},  // fp8_wgmma_64x16x256_s5
        {4000, 250, 800, 560, 1000, 0.1, 0.05, 0.2, 1.05, 600},  // fp8_mma_128x64x64_s4
        {3649, 579.4, 224.6, 571.7, 905.3, 4.475, 0.02054, 0.1152, 1.273, 1638},  // fp8fast_wgmma_persistent_128x256x128_s4
        {4507, 723.9, 1033, 305.7, 801.1, 0.5765, 0.05353, 0.1152, 1.594, 1638},  // int8_wgmma_persistent_128x256x128_s4
        {3240, 385.4, 849.3, 3.355, 2298, 0.2624, 0.02094, 0.1294, 1.378, 819},  // int8_wgmma_persistent_128x128x128_s6
        {3014, 353.9, 8.892, 63.16, 1.554e+04, 0.007379, 0.4162, 0.4661, 1.333, 107.2},  // int8_wgmma_64x64x256_s7
        {1652, 302.6, 1168, 258.7, 9112, 1.964, 0.02857, 0.3377, 1.039, 183.9},  // int8_wgmma_64x16x256_s5
        {4000, 220, 800, 560, 1000, 0.1, 0.05, 0.2, 1.05, 600},  // int8_mma_128x128x64_s4
        {3380, 205.5, 745.4, 1137, 413.6, 12.44, 0.0007211, 0.2, 2.108, 848.9},  // int4_mma_64x128x256_s4
        {2935, 2.93, 2.825, 971.1, 2614, 0.1, 0.1669, 0.2, 1.864, 506.7},  // int4_mma_16x64x512_s4
        {4700, 628.6, 34.95, 486.5, 4455, 0.01684, 0.05353, 0.1152, 0.9842, 1638},  // tf32_wgmma_persistent_128x256x32_s4
        {2095, 413.6, 327.8, 217.4, 25.97, 2.737, 0.02094, 0.1294, 0.9573, 819},  // tf32_wgmma_persistent_128x128x32_s6
        {1892, 147.1, 52.39, 170.2, 5944, 0.4865, 0.09077, 0.4661, 1.214, 444.6},  // tf32_wgmma_64x64x32_s7
        {4000, 400, 800, 560, 1000, 0.1, 0.05, 0.2, 1.05, 600},  // tf32_mma_128x128x16_s4
        {5061, 825, 20.76, 910.6, 658.3, 3.542, 0.02094, 0.1294, 0.337, 819},  // bf16x3_wgmma_persistent_128x128x32_s4
        {5000, 825, 900, 910, 3800, 3.542, 0.02094, 0.1294, 1, 2059},  // bf16x3_wgmma_128x128x32_s4
        {4000, 800, 800, 800, 1000, 0.1, 0.05, 0.2, 1.05, 600},  // bf16x3_mma_128x64x32_s3
        {1.103e+04, 1073, 1637, 767.3, 8182, 0.4094, 0.05353, 0.1152, 0.6033, 1638},  // f16x2_wgmma_persistent_128x256x32_s4
        {7153, 1139, 878.6, 746.9, 2693, 10.53, 0.02094, 0.1294, 1.796, 819},  // f16x2_wgmma_persistent_128x128x64_s3
        {1.058e+04, 1294, 1548, 1026, 235, 0, 0.0488, 0.1, 0.5833, 1323},  // simt_128x256x8_s4
        {6234, 1419, 2096, 1190, 614, 0, 0.0009993, 0.1, 1.05, 379},  // simt_128x128x16_s3
        {3028, 428.6, 71.2, 588.4, 95.26, 0, 0.004698, 0.1, 1.958, 478.3},  // simt_64x64x16_s4
        {2141, 377.1, 997.6, 1023, 31.95, 0, 0.0006391, 0.1, 1.976, 759.9},  // simt_16x128x32_s3
        {1.58e+04, 2389, 4263, 1555, 52.92, 0, 0.000588, 0.1, 1.221, 88.2},  // f64_mma_128x128x32_s3
        {2388, 1169, 3184, 737.5, 4166, 0, 0.043, 0.1, 1.292, 647.5},  // f64_mma_128x64x32_s3
        {4457, 554.9, 2032, 714.6, 4784, 0, 0.001063, 0.1, 0.1, 928.9},  // f64_mma_128x64x16_s3
        {3931, 306.1, 461.2, 443.4, 5152, 0, 0.05863, 0.1, 1.08, 806.5},  // f64_mma_64x64x16_s3
        {1389, 212.2, 0.02397, 512.1, 0.01213, 60.07, 0.3058, 0.01986, 1.088, 76.92},  // tiny_4x4
        {6328, 27.21, 0, 60, 0, 0, 0, 0, 3.626, 0},  // general_8x16
        {1187, 7.275, 95, 1058, 48.43, 1.597, 19, 0.3216, 1.262, 925.5},  // thin_8x128
    }};
// clang-format on

}  // namespace weft
