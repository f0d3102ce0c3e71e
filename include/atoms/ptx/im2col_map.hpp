// The host side of TMA's im2col mode, whose box is some channels of a run of pixels.
#pragma once

#include "pixel_walk.hpp"
#include "tensor_map.hpp"

namespace weft::ptx {

// The dimensions are channels, 2 or 3 of space, and images. The box is (channels, pixels, 1, ...).
inline TensorMap encode_im2col_map(const TensorMapDescription& d, const PixelWalk& walk, Where where = {}) {
  detail::check_tensor_map(d, where);
  if (d.rank < 4) refuse(where, "TMA's im2col mode takes 4 or 5 dimensions, not %lld", d.rank);
  if (!fits_im2col(walk, d.rank)) {
    const int most = largest_im2col_offset(d.rank) / 2;
    refuse(where, "TMA's im2col mode needs steps from 1 to 8, and corners from %lld to %lld", -most - 1, most);
  }
  TensorMap map{};
#ifdef WEFT_EMULATED
  emulator::encode_im2col_map(map, d, walk);
#else
  using Encode =
      int (*)(TensorMap*, int type, uint32_t rank, const void* base, const uint64_t* extents, const uint64_t* strides,
              const int* lower, const int* upper, uint32_t channels, uint32_t pixels, const uint32_t* steps,
              int interleave, int swizzle, int l2_promotion, int fill);
  static const auto encode = reinterpret_cast<Encode>(detail::find_encoder("cuTensorMapEncodeIm2col", where));
  uint32_t steps[5] = {1, 1, 1, 1, 1};
  for (int i = 0; i < d.rank - 2; ++i) steps[i + 1] = walk.steps[i];
  detail::encode_by_driver(map, d, where, [&](int type, int swizzle, int promotion) {
    return encode(&map, type, d.rank, d.base, d.extents, d.byte_strides + 1, walk.lower, walk.upper, d.box[0], d.box[1],
                  steps, 0, swizzle, promotion, 0);
  });
#endif
  return map;
}

}  // namespace weft::ptx
