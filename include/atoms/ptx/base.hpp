// What every instruction wrapper needs: the target, shared addresses, and the choice of PTX or emulation.
#pragma once

#include "../../layout/config.hpp"

// WEFT_SM is the compute capability being compiled for, as 75 or 90. It is 0 in nvcc's host pass.
#ifdef WEFT_EMULATED
#include "../emulator/instructions.hpp"
#ifndef WEFT_SM
#define WEFT_SM 90  // NOLINT(modernize-macro-to-enum)
#endif
#elif defined(__CUDA_ARCH__)
#define WEFT_SM (__CUDA_ARCH__ / 10)
#else
#define WEFT_SM 0
#endif

// wgmma and setmaxnreg exist on sm_90a alone: not on plain sm_90, and not on later GPUs.
#if defined(__CUDA_ARCH_FEAT_SM90_ALL) || (defined(WEFT_EMULATED) && WEFT_SM == 90)
#define WEFT_HAS_WGMMA 1  // NOLINT(modernize-macro-to-enum)
#else
#define WEFT_HAS_WGMMA 0  // NOLINT(modernize-macro-to-enum)
#endif

// One instruction: its meaning as a call into the emulator, then the operands of its asm statement.
#ifdef WEFT_EMULATED
#define WEFT_INSTRUCTION(meaning, ...) ::weft::emulator::meaning
#else
#define WEFT_INSTRUCTION(meaning, ...) asm volatile(__VA_ARGS__)
#endif

namespace weft::ptx {

// The 32-bit address, in the block's shared window, that instructions take in place of a pointer.
WEFT_DEVICE uint32_t shared_address(const void* pointer) {
#ifdef WEFT_EMULATED
  return emulator::shared_address(pointer);
#else
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
#endif
}

// The same number, which the compiler cannot see through. Addresses made from it stay inside a loop; hoisted out,
// they can take more registers than there are.
WEFT_DEVICE int opaque(int value) {
  WEFT_INSTRUCTION(no_effect(), "" : "+r"(value));
  return value;
}

// The same for a pointer into shared or global memory. What it was worked out from cannot be worked out again.
template <bool Shared, class T>
WEFT_DEVICE T* opaque(T* pointer) {
#ifndef WEFT_EMULATED
  if constexpr (Shared) {
    return static_cast<T*>(
        __cvta_shared_to_generic(static_cast<uint32_t>(opaque(static_cast<int>(shared_address(pointer))))));
  } else {
    asm volatile("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
  }
#endif
  return pointer;
}

// How far an arrival publishes ordinary stores, and how far a wait sees them.
enum class Scope : std::uint8_t { block, cluster };

}  // namespace weft::ptx
