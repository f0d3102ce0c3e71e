// The CUDA language for a host compiler. An emulated build includes this ahead of every source, as nvcc does its own.
#pragma once

// Or GCC would split the load of a float4 into four. As a compiler option it would stop clang-tidy and clangd.
#ifndef __clang__
#pragma GCC optimize("no-tree-sra")
#endif

#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <type_traits>

#include "instructions.hpp"
#include "intrinsics.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-implicit-bool-conversion): CUDA's names and signatures.
#undef __global__
#undef __shared__
#undef __launch_bounds__
#undef __maxnreg__
#define __global__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __maxnreg__(...)

// Thread-local storage tells these variables from all others, and the alignment leaves a gap that catches overruns.
// The runtime swaps their contents when it moves to another block.
#define __shared__ __attribute__((aligned(weft::emulator::static_shared_alignment))) thread_local

// Constant as far as one GPU thread can tell. The runtime rewrites them when it switches threads.
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

#ifdef WEFT_SM
inline const bool weft_emulates_target = weft::emulator::set_capability(WEFT_SM);
#endif

// The toolkit shows these overloads to nvcc alone.
template <class... Parameters>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (*kernel)(Parameters...)) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}
template <class... Parameters>
cudaError_t cudaFuncSetAttribute(void (*kernel)(Parameters...), cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}
template <class T>
cudaError_t cudaMemcpyToSymbol(const T& symbol, const void* from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol(static_cast<const void*>(&symbol), from, bytes, offset, kind);
}
template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& symbol, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, static_cast<const void*>(&symbol), bytes, offset, kind);
}

inline void __syncthreads() { weft::emulator::sync_threads(false); }
inline int __syncthreads_count(int predicate) { return weft::emulator::sync_threads(predicate != 0); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(predicate == 0) == 0; }
inline void __syncwarp(unsigned mask = ~0U) { weft::emulator::sync_warp(mask); }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
inline void __nanosleep(unsigned /*nanoseconds*/) {}
[[noreturn]] inline void __trap() { weft::emulator::trap(); }
inline size_t __cvta_generic_to_shared(const void* pointer) { return weft::emulator::shared_address(pointer); }

inline unsigned __ballot_sync(unsigned mask, int predicate) { return weft::emulator::ballot(mask, predicate != 0); }
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0) == 0; }

namespace weft::emulator {

template <class T>
T shuffled(Shuffle kind, unsigned mask, T value, int operand, int width) {
  static_assert(sizeof(T) <= 8, "a shuffle moves at most 8 bytes");
  shuffle(kind, mask, &value, sizeof value, operand, width);
  return value;
}

// No other thread runs between the load and the store.
template <class T, class Update>
T atomically(T* address, Update update) {
  T before;
  atomic_load(address, &before, sizeof(T));
  const T after = update(before);
  finish_atomic_update(address, &after, sizeof(T));
  return before;
}

}  // namespace weft::emulator

#define WEFT_SHUFFLE(name, kind, Operand)                                                                          \
  template <class T>                                                                                               \
  T name(unsigned mask, T value, Operand operand, int width = warpSize) {                                          \
    return weft::emulator::shuffled(weft::emulator::Shuffle::kind, mask, value, static_cast<int>(operand), width); \
  }
WEFT_SHUFFLE(__shfl_sync, index, int)
WEFT_SHUFFLE(__shfl_up_sync, up, unsigned)
WEFT_SHUFFLE(__shfl_down_sync, down, unsigned)
WEFT_SHUFFLE(__shfl_xor_sync, butterfly, int)
#undef WEFT_SHUFFLE

#define WEFT_ATOMIC(name, result)                                                                    \
  template <class T>                                                                                 \
  T name(T* address, std::type_identity_t<T> value) {                                                \
    return weft::emulator::atomically(address, [=]([[maybe_unused]] T old) -> T { return result; }); \
  }
WEFT_ATOMIC(atomicAdd, old + value)
WEFT_ATOMIC(atomicSub, old - value)
WEFT_ATOMIC(atomicExch, value)
WEFT_ATOMIC(atomicMin, value < old ? value : old)
WEFT_ATOMIC(atomicMax, value > old ? value : old)
WEFT_ATOMIC(atomicAnd, (old & value))
WEFT_ATOMIC(atomicOr, old | value)
WEFT_ATOMIC(atomicXor, old ^ value)
WEFT_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
WEFT_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
#undef WEFT_ATOMIC

template <class T>
T atomicCAS(T* address, std::type_identity_t<T> expected, std::type_identity_t<T> value) {
  return weft::emulator::atomically(address, [=](T old) { return old == expected ? value : old; });
}
// NOLINTEND(bugprone-reserved-identifier,readability-implicit-bool-conversion)
