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
    {1.084, 0.7269, 9.395e-06, 13.47, 0.2514, 0.5517, 0.0002073, 0.03321, 0.05984, 131.5, 38.95, 0.0452, 3035, 975, 121.3, 1686, 6.517, 0.0005812, 1924, 1.825, 0.4156, 0.4663, 0.2386},
    {
        {3876, 518.2, 490.9, 562.1, 1553, 0.007928, 0.002678, 0.1131, 1.086, 1638},  // wgmma_persistent_128x256x64_s4
        {3169, 377.6, 193.8, 443.6, 1424, 0.02305, 0.008069, 0.1355, 1.055, 1229},  // wgmma_persistent_128x192x64_s4
        {2820, 348.7, 867.6, 347.8, 1617, 0.3223, 0.0005616, 0.1536, 1.057, 1024},  // wgmma_persistent_128x160x64_s5
        {2287, 311, 758, 307.9, 778.7, 0.6067, 3.361e-05, 0.1282, 1.083, 819},  // wgmma_persistent_128x128x64_s6
        {1945, 259.6, 923.5, 280.7, 860.2, 0.04053, 0.008375, 0.15, 1.093, 0},  // wgmma_persistent_128x96x64_s6
        {1736, 267.4, 509.4, 172.7, 20.04, 1.468, 0.03157, 0.2001, 1.048, 410},  // wgmma_persistent_128x64x64_s8
        {2030, 469.1, 727.9, 321.4, 2.94, 0.0059, 0.0001515, 0.1936, 1.022, 0},  // wgmma_persistent_64x128x128_s4
        {1657, 362.9, 307.7, 316.8, 9.526, 7.055, 0.1451, 0.3672, 0.953, 0},  // wgmma_persistent_64x96x128_s5
        {2220, 377.5, 599.3, 216.8, 5069, 0.4133, 0.05706, 0.2167, 1.064, 2328},  // wgmma_128x128x64_s7
        {2069, 280.8, 301.6, 250.1, 3843, 1.938, 0.0005946, 0.2052, 1.029, 461},  // wgmma_64x128x64_s4
        {1622, 334.3, 453.7, 125.1, 8831, 2.598, 0.1451, 0.1888, 0.9469, 507.4},  // wgmma_64x64x128_s7
        {1685, 189, 318.9, 137.9, 1.069e+04, 2.706, 0.0139, 0.3311, 0.9081, 267.9},  // wgmma_64x64x64_s7
        {1347, 312.2, 755.7, 112.7, 7638, 2.786, 0.2792, 0.0002133, 0.9744, 371.9},  // wgmma_64x48x128_s8
        {1583, 344.5, 573.3, 41.75, 6311, 1.47, 0.0114, 0.0002133, 1.008, 125.4},  // wgmma_64x32x128_s9
        {1618, 319.1, 36.06, 203.2, 5398, 7.601, 0.2228, 0.5733, 0.9168, 97.07},  // wgmma_64x32x128_s4
        {1450, 270.3, 335.4, 146.2, 4792, 7.763, 0.05048, 0.577, 0.9033, 64.45},  // wgmma_64x16x128_s5
        {7497, 769.5, 135.8, 1298, 4038, 0.3, 0.3906, 0.09772, 1.022, 18.4},  // mma_128x256x64_s3
        {3253, 218.8, 413.8, 529.9, 100, 0.3, 0.1879, 0.4347, 1, 385.9},  // mma_128x128x32_s4
        {1337, 77.56, 539, 794.1, 1369, 0.001559, 0.04262, 0.256, 0.9985, 129.2},  // mma_64x64x32_s4
        {1932, 145, 153.6, 172.6, 1961, 0.4484, 0.004009, 10.61, 1.072, 3.278},  // mma_32x32x64_s4
        {1523, 110, 29.61, 931.7, 1347, 0.001254, 0.05718, 0.433, 0.9762, 301.1},  // mma_32x32x32_s2
        {2127, 43.47, 0.2173, 221.4, 3502, 0.008327, 0.001086, 0.9099, 1.308, 2709},  // mma_16x16x32_s2
        {2663, 996.5, 36.27, 1220, 47.09, 0.01311, 0.0005527, 0.2131, 1.6, 148.8},  // mma_unaligned_128x64x64_s2
        {1986, 782.4, 287.4, 1129, 2768, 0.7554, 0.0005578, 0.2275, 1.354, 1.529},  // mma_unaligned_128x32x64_s2
        {1764, 432.9, 285.5, 1159, 3220, 0.02966, 0.1096, 0.05177, 2.178, 307.9},  // mma_unaligned_64x64x64_s2
        {1516, 715.7, 22.09, 1166, 1746, 0.01859, 0.2568, 0.4489, 1.489, 93.46},  // mma_unaligned_64x16x128_s2
        {1600, 402.6, 208.4, 561.3, 4039, 0.061, 0.1187, 0.001192, 1.925, 27.38},  // mma_unaligned_32x32x64_s2
        {1570, 136.8, 173.8, 414, 1053, 0.814, 0.1697, 0.0006909, 1.855, 43.58},  // mma_unaligned_32x16x32_s2
        {1910, 75.06, 14.65, 234.3, 425.5, 1.148, 0.1736, 0.1039, 1.45, 32.84},  // mma_unaligned_16x16x32_s2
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
        {5061, 743.6, 133.8, 916.5, 735.7, 2.827, 0.02094, 0.1294, 1.354, 819},  // bf16x3_wgmma_persistent_128x128x32_s4
        {5146, 778, 2063, 927.8, 2825, 3.905, 0.05938, 0.1294, 1.815, 2313},  // bf16x3_wgmma_128x128x32_s4
        {5166, 581.8, 1046, 538.1, 2729, 4.105, 0.00262, 0.1294, 0.7323, 795.4},  // bf16x3_wgmma_128x64x32_s8
        {3791, 358, 272.3, 602.1, 3610, 9.111, 0.008857, 0.1294, 0.5876, 410.6},  // bf16x3_wgmma_64x16x64_s5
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
        {1168, 214.8, 0.02397, 492.3, 16.46, 81.01, 0.03621, 63.25, 0.9895, 70.06},  // tiny_4x4
        {6328, 27.21, 0, 60, 0, 0, 0, 0, 3.626, 0},  // general_8x16
        {1179, 8.526, 63, 1143, 1.521, 0.1871, 20.69, 2.263, 1.273, 584.5},  // thin_8x128
    }};
// clang-format on

}  // namespace weft
