// TMA's im2col mode: one thread copies some channels of a run of pixels. From sm_90.
#pragma once

#include "bulk.hpp"
#include "im2col_map.hpp"

namespace weft::ptx {

// `at` is (channel, w, h, image) of the first pixel of the walk. Each pixel is read `offsets` further on, and outside
// the tensor zeros arrive.
WEFT_DEVICE void tma_load_im2col(uint32_t destination, const TensorMap& map, const int32_t (&at)[4],
                                 const int32_t (&offsets)[2], uint32_t barrier) {
  WEFT_INSTRUCTION(tma_load_im2col(destination, &map, at, offsets, 4, barrier),
                   "cp.async.bulk.tensor.4d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
                   "[%0], [%1, {%3,%4,%5,%6}], [%2], {%7,%8};" ::"r"(destination),
                   "l"(&map), "r"(barrier), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]),
                   "h"(static_cast<std::uint16_t>(offsets[0])), "h"(static_cast<std::uint16_t>(offsets[1])) : "memory");
}

// The same from (channel, w, h, d, image).
WEFT_DEVICE void tma_load_im2col(uint32_t destination, const TensorMap& map, const int32_t (&at)[5],
                                 const int32_t (&offsets)[3], uint32_t barrier) {
  WEFT_INSTRUCTION(tma_load_im2col(destination, &map, at, offsets, 5, barrier),
                   "cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes "
                   "[%0], [%1, {%3,%4,%5,%6,%7}], [%2], {%8,%9,%10};" ::"r"(destination),
                   "l"(&map), "r"(barrier), "r"(at[0]), "r"(at[1]), "r"(at[2]), "r"(at[3]), "r"(at[4]),
                   "h"(static_cast<std::uint16_t>(offsets[0])), "h"(static_cast<std::uint16_t>(offsets[1])),
                   "h"(static_cast<std::uint16_t>(offsets[2])) : "memory");
}

}  // namespace weft::ptx
