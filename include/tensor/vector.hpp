// Moving several elements in one access, and the proof that a layout allows it.
#pragma once

#include <vector_types.h>

#include "tensor_type.hpp"

WEFT_VALUE_BEGIN

// Where each run of n consecutive elements starts. The runs must be contiguous, and constant strides must keep them
// aligned. Run-time strides and the pointer are checked with the address: by the GPU itself, or by vector_address.
constexpr Tree run_starts(Context& c, const Tree& layout, const Tree& length) {
  const Num n = length.leaves[0].extent;
  Tree starts = merged_leaves(c, layout, false);
  if (starts.count == 0) starts.push({1}, {0});
  if (is(n, 1)) return starts.bracket_several();
  Leaf& first = starts.leaves[0];
  c.require(c.both(c.equal(first.stride, {1}), c.divides(n, first.extent)), Fault::not_contiguous, n,
            c.select(c.equal(first.stride, {1}), first.extent, {1}));
  first.extent = c.div(first.extent, n);
  first.stride = n;
  for (const Leaf& leaf : starts) {
    if (leaf.stride.symbol == 0 && leaf.axis == 0)
      c.require(c.divides(n, leaf.stride), Fault::not_aligned, n, leaf.stride);
  }
  return coalesce(c, starts);
}

WEFT_VALUE_END

namespace weft {

namespace detail {

template <int Bytes>
struct WordOf {
  static_assert(Bytes == 8 || Bytes == 16, "weft: one access moves 1, 2, 4, 8 or 16 bytes");
#ifdef __CUDA_ARCH__
  using type = std::conditional_t<Bytes == 8, uint2, uint4>;
#else
  typedef uint32_t type __attribute__((vector_size(Bytes), may_alias));  // NOLINT(modernize-use-using)
#endif
};
template <>
struct WordOf<4> {
  using type [[gnu::may_alias]] = uint32_t;
};
template <>
struct WordOf<2> {
  using type [[gnu::may_alias]] = std::uint16_t;
};
template <>
struct WordOf<1> {
  using type = unsigned char;
};

}  // namespace detail

// The address of a run of N elements. The GPU faults on a misaligned one; the host is told here.
template <int N, class P>
WEFT_HOST_DEVICE auto* vector_address(const P& pointer, [[maybe_unused]] Where where = {}) {
  static_assert(P::Swizzle::bits == 0 || N <= 1 << P::Swizzle::base,
                "weft: an access of N elements is not contiguous: the swizzle keeps fewer together");
#ifndef __CUDA_ARCH__
  constexpr size_t bytes = N * sizeof(*pointer);
  if (const auto past = reinterpret_cast<std::uintptr_t>(pointer.get()) % bytes; N > 1 && past != 0) {
    refuse(where, "an access of %lld bytes is misaligned: its address is %lld past a multiple of that", bytes, past);
  }
#endif
  return pointer.get();
}

// One load and one store of N elements.
template <int N, Space destination = Space::generic, class T>
WEFT_HOST_DEVICE void move_vector(const T* from, T* to) {
  using Word = typename detail::WordOf<N * sizeof(T)>::type;
#ifdef __CUDA_ARCH__
  // The compiler sometimes splits a plain store from registers into words.
  if constexpr (destination == Space::global && sizeof(Word) > 4) {
    __stwb(reinterpret_cast<Word*>(to), *reinterpret_cast<const Word*>(from));
  } else
#endif
  {
    *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
  }
}

// Between a run of a fragment's elements and the 32-bit registers that an instruction names.
template <class T, int Words>
WEFT_HOST_DEVICE void pack_words(const T* elements, uint32_t (&words)[Words]) {
  WEFT_UNROLL
  for (int i = 0; i < Words; ++i) words[i] = reinterpret_cast<const detail::WordOf<4>::type*>(elements)[i];
}
template <class T, int Words>
WEFT_HOST_DEVICE void unpack_words(const uint32_t (&words)[Words], T* elements) {
  WEFT_UNROLL
  for (int i = 0; i < Words; ++i) reinterpret_cast<detail::WordOf<4>::type*>(elements)[i] = words[i];
}

template <int N, class T>
WEFT_HOST_DEVICE void zero_vector(T* to) {
  using Word = typename detail::WordOf<N * sizeof(T)>::type;
  *reinterpret_cast<Word*>(to) = Word{};
}

}  // namespace weft
