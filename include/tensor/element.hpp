// Reads, writes and draws the elements of an array whose type is known only at run time. Host and device.
#pragma once

#include <cuda_fp8.h>

#include "random.hpp"
#include "tolerance.hpp"

namespace weft {

// Exact for every type. `index` counts single integers of a 4-bit type.
WEFT_HOST_DEVICE cf64 load_element(Type type, const void* data, int64_t index) {
  const auto half = static_cast<int>(index & 1);
  switch (type) {
    case Type::f16: return static_cast<float>(static_cast<const f16*>(data)[index]);
    case Type::bf16: return static_cast<float>(static_cast<const bf16*>(data)[index]);
    case Type::f32:
    case Type::tf32: return static_cast<const float*>(data)[index];
    case Type::f64: return static_cast<const double*>(data)[index];
    case Type::cf32: return {static_cast<const cf32*>(data)[index].real, static_cast<const cf32*>(data)[index].imag};
    case Type::cf64: return static_cast<const cf64*>(data)[index];
    case Type::e4m3: return static_cast<float>(static_cast<const e4m3*>(data)[index]);
    case Type::e5m2: return static_cast<float>(static_cast<const e5m2*>(data)[index]);
    case Type::s8: return static_cast<const s8*>(data)[index];
    case Type::u8: return static_cast<const u8*>(data)[index];
    case Type::s4: return static_cast<const s4*>(data)[index >> 1].get(half);
    case Type::u4: return static_cast<const u4*>(data)[index >> 1].get(half);
    case Type::s32: break;
  }
  return static_cast<const s32*>(data)[index];
}

// Rounds to nearest; integers and fp8 saturate. Two threads must not store to the halves of one byte.
WEFT_HOST_DEVICE void store_element(Type type, void* data, int64_t index, cf64 value) {
  const auto single = static_cast<float>(value.real);
  const int whole = is_integer(type) ? static_cast<int>(::rint(saturated(value.real, type))) : 0;
  switch (type) {
    case Type::f16: static_cast<f16*>(data)[index] = single; break;
    case Type::bf16: static_cast<bf16*>(data)[index] = single; break;
    case Type::f32:
    case Type::tf32: static_cast<float*>(data)[index] = single; break;
    case Type::f64: static_cast<double*>(data)[index] = value.real; break;
    case Type::cf32: static_cast<cf32*>(data)[index] = {single, static_cast<float>(value.imag)}; break;
    case Type::cf64: static_cast<cf64*>(data)[index] = value; break;
    case Type::e4m3: static_cast<e4m3*>(data)[index] = e4m3(single); break;
    case Type::e5m2: static_cast<e5m2*>(data)[index] = e5m2(single); break;
    case Type::s8:
    case Type::u8: static_cast<u8*>(data)[index] = static_cast<u8>(whole); break;
    case Type::s4:
    case Type::u4: static_cast<u4*>(data)[index >> 1].set(static_cast<int>(index & 1), whole); break;
    case Type::s32: static_cast<s32*>(data)[index] = whole; break;
  }
}

// Each part is uniform in [low, high). An integer is rounded down.
WEFT_HOST_DEVICE cf64 random_element(Type type, uint64_t seed, int64_t index, double low, double high) {
  const double real = random_uniform(seed, index, low, high);
  return {is_integer(type) ? ::floor(real) : real, is_complex(type) ? random_uniform(~seed, index, low, high) : 0};
}

// In [-1, 1). Integers take any value that their type holds, and s32 any of 16 bits.
WEFT_HOST_DEVICE cf64 random_element(Type type, uint64_t seed, int64_t index) {
  if (!is_integer(type)) return random_element(type, seed, index, -1, 1);
  return random_element(type, seed, index, saturated(-32768, type), saturated(32767, type) + 1);
}

}  // namespace weft
