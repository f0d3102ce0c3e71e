// CUDA's arithmetic and cache-hint intrinsics on the host. The fast approximations get libm's accuracy.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): CUDA has the overloads in the global namespace.

#include <cstdint>
#include <type_traits>

// NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names.

// glibc declares these names for its own use, so they cannot be defined as functions.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanhf tanhf

inline float rsqrtf(float x) noexcept { return 1 / sqrtf(x); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fsqrt_rn(float x) { return sqrtf(x); }
inline float __fdividef(float x, float y) { return x / y; }
inline float __fadd_rn(float x, float y) { return x + y; }
inline float __fmul_rn(float x, float y) { return x * y; }
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline unsigned __umulhi(unsigned x, unsigned y) { return static_cast<unsigned>(std::uint64_t{x} * y >> 32); }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= static_cast<unsigned>(bytes >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

template <class X, class Y, class Common = std::common_type_t<X, Y>>
  requires std::is_arithmetic_v<X> && std::is_arithmetic_v<Y>
constexpr Common min(X x, Y y) {
  return Common(y) < Common(x) || __builtin_isnan(double(x)) ? y : x;
}

template <class X, class Y, class Common = std::common_type_t<X, Y>>
  requires std::is_arithmetic_v<X> && std::is_arithmetic_v<Y>
constexpr Common max(X x, Y y) {
  return Common(y) > Common(x) || __builtin_isnan(double(x)) ? y : x;
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return *address;
}
template <class T>
T __ldcs(const T* address) {
  return *address;
}
template <class T>
void __stcg(T* address, std::type_identity_t<T> value) {
  *address = value;
}
template <class T>
void __stcs(T* address, std::type_identity_t<T> value) {
  *address = value;
}
// NOLINTEND(bugprone-reserved-identifier)
