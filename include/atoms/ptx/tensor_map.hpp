// The host side of TMA: checks a tensor and its box against the hardware's rules, and encodes them.
#pragma once

#include <cuda_runtime_api.h>

#include "../../tensor/cuda_status.hpp"
#include "base.hpp"

namespace weft::ptx {

// The driver's CUtensorMap, declared here because <cuda.h> is slow to parse.
// A kernel takes it, or a struct that holds it, as a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// Dimension 0 is the contiguous one.
struct TensorMapDescription {
  const void* base = nullptr;
  int element_bytes = 0;
  int rank = 0;
  uint64_t extents[5] = {};
  uint64_t byte_strides[5] = {};  // Indexed like `extents`. The first is not read: it is `element_bytes`.
  uint32_t box[5] = {};
  int swizzle_bytes = 0;         // 0, 32, 64 or 128
  int l2_promotion_bytes = 128;  // 0, 64, 128 or 256
  bool rounds_to_tf32 = false;   // loads round floats to 10 bits of fraction
};

namespace detail {

inline void check_tensor_map(const TensorMapDescription& d, Where where) {
  const int bytes = d.element_bytes;
  const int swizzle = d.swizzle_bytes;
  const int promotion = d.l2_promotion_bytes;
  const auto base = reinterpret_cast<std::uintptr_t>(d.base);
  if (d.rank < 1 || d.rank > 5) refuse(where, "TMA takes 1 to 5 dimensions, not %lld", d.rank);
  if (bytes != 1 && bytes != 2 && bytes != 4 && bytes != 8)
    refuse(where, "TMA takes elements of 1, 2, 4 or 8 bytes, not %lld", bytes);
  if (d.rounds_to_tf32 && bytes != 4) refuse(where, "TMA rounds only elements of 4 bytes to tf32, not %lld", bytes);
  if (base == 0 || base % 16 != 0) refuse(where, "TMA needs a non-null base aligned to 16 bytes, not 0x%llx", base);
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    refuse(where, "TMA swizzles 0, 32, 64 or 128 bytes, not %lld", swizzle);
  if (promotion != 0 && promotion != 64 && promotion != 128 && promotion != 256)
    refuse(where, "TMA's L2 promotion is 0, 64, 128 or 256 bytes, not %lld", promotion);
  for (int i = 0; i < d.rank; ++i) {
    if (d.extents[i] < 1 || d.extents[i] > uint64_t{1} << 32)
      refuse(where, "TMA needs extents from 1 to 2^32, but dimension %lld has %lld", i, d.extents[i]);
    if (d.box[i] < 1 || d.box[i] > 256)
      refuse(where, "TMA needs box sides from 1 to 256, but dimension %lld has %lld", i, d.box[i]);
    if (i > 0 && (d.byte_strides[i] % 16 != 0 || d.byte_strides[i] >= uint64_t{1} << 40))
      refuse(where, "TMA needs strides that are multiples of 16 bytes below 2^40, but dimension %lld has %lld bytes", i,
             d.byte_strides[i]);
  }
  const int row = static_cast<int>(d.box[0]) * bytes;
  if (row % 16 != 0) refuse(where, "TMA needs the box's inner side to be a multiple of 16 bytes, not %lld", row);
  if (swizzle != 0 && row > swizzle)
    refuse(where, "the TMA box's inner side of %lld bytes is wider than its swizzle of %lld bytes", row, swizzle);
}

#ifndef WEFT_EMULATED
// cuTensorMapEncodeTiled, with its enumerations as int.
using EncodeTiled = int (*)(TensorMap*, int type, uint32_t rank, const void* base, const uint64_t* extents,
                            const uint64_t* strides, const uint32_t* box, const uint32_t* element_strides,
                            int interleave, int swizzle, int l2_promotion, int fill);

inline void* find_encoder(const char* name, Where where) {
  void* const function = driver_function<void>(name);
  if (function == nullptr) refuse(where, "TMA needs a GPU with a driver for CUDA 12 or later");
  return function;
}

// Drivers up to CUDA 13.1 set a bit in the maps of tensors under 128 KiB that must be cleared, as CUTLASS does.
inline void mend_small_map(TensorMap& map, const TensorMapDescription& d) {
  static const bool affected = [] {
    int version = 0;
    return cudaDriverGetVersion(&version) == cudaSuccess && version <= 13010;
  }();
  uint64_t span = d.extents[0] * d.element_bytes;
  for (int i = 1; i < d.rank; ++i) span += (d.extents[i] - 1) * d.byte_strides[i];
  if (affected && span < uint64_t{128} << 10) map.opaque[1] &= ~(uint64_t{1} << 21);
}

// encode(type, swizzle, promotion) calls the driver, with its names for those.
template <class Encode>
void encode_by_driver(TensorMap& map, const TensorMapDescription& d, Where where, Encode encode) {
  constexpr int tfloat32 = 11;  // The others are unsigned integers, whose bits TMA only moves.
  const int type = d.rounds_to_tf32 ? tfloat32 : d.element_bytes == 8 ? 4 : d.element_bytes / 2;
  const int swizzle = d.swizzle_bytes == 128 ? 3 : d.swizzle_bytes / 32;
  const int promotion = d.l2_promotion_bytes == 256 ? 3 : d.l2_promotion_bytes / 64;
  int status = encode(type, swizzle, promotion);
  constexpr int no_context = 201;
  // A thread has no context until a runtime call binds one.
  if (int device = 0;
      status == no_context && cudaGetDevice(&device) == cudaSuccess && cudaSetDevice(device) == cudaSuccess)
    status = encode(type, swizzle, promotion);
  if (status != 0) refuse(where, "the driver refused a tensor map, with CUresult %lld", status);
  mend_small_map(map, d);
}
#endif

}  // namespace detail

inline TensorMap encode_tensor_map(const TensorMapDescription& d, Where where = {}) {
  detail::check_tensor_map(d, where);
  TensorMap map{};
#ifdef WEFT_EMULATED
  emulator::encode_tensor_map(map, d);
#else
  static const auto encode =
      reinterpret_cast<detail::EncodeTiled>(detail::find_encoder("cuTensorMapEncodeTiled", where));
  detail::encode_by_driver(map, d, where, [&](int type, int swizzle, int promotion) {
    constexpr uint32_t dense[5] = {1, 1, 1, 1, 1};
    return encode(&map, type, d.rank, d.base, d.extents, d.byte_strides + 1, d.box, dense, 0, swizzle, promotion, 0);
  });
#endif
  return map;
}

}  // namespace weft::ptx
