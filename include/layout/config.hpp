// Function qualifiers that let one source serve nvcc and a plain C++ compiler.
#pragma once

#include <cstddef>
#include <cstdint>

#ifdef __CUDACC__
#define WEFT_HOST_DEVICE __host__ __device__ __forceinline__
#define WEFT_DEVICE __device__ __forceinline__
#define WEFT_INLINE __attribute__((always_inline))  // for a long lambda: a call would push its fragments into memory
#else
#define WEFT_HOST_DEVICE inline
#define WEFT_DEVICE inline
#define WEFT_INLINE
#endif

// A namespace-scope constant that device code may pass by reference needs a device copy.
#ifdef __CUDA_ARCH__
#define WEFT_CONSTANT [[maybe_unused]] static constexpr __device__
#define WEFT_UNROLL _Pragma("unroll")
#define WEFT_NO_UNROLL _Pragma("unroll 1")
#else
#define WEFT_CONSTANT inline constexpr
#define WEFT_UNROLL
#define WEFT_NO_UNROLL
#endif

namespace weft {

using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint32_t;
using std::uint64_t;

}  // namespace weft
