// What a tensor's layout is added to: pointers that know their memory space, and coordinates.
#pragma once

#include "../layout/layout.hpp"

namespace weft {

WEFT_HOST_DEVICE constexpr int log2_of(int64_t power_of_two) {
  return power_of_two > 1 ? 1 + log2_of(power_of_two / 2) : 0;
}

enum class Space : std::uint8_t { generic, global, shared };

template <class T, Space S, class SwizzleT = NoSwizzle>
struct Pointer;

template <class T, Space S>
struct Pointer<T, S, NoSwizzle> {
  using Element = T;
  using Swizzle = NoSwizzle;
  static constexpr Space space = S;
  T* base;

  [[nodiscard]] WEFT_HOST_DEVICE constexpr T* get() const { return base; }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr T* unswizzled() const { return base; }
  WEFT_HOST_DEVICE constexpr T& operator*() const { return *base; }
  template <class Offset>
  WEFT_HOST_DEVICE constexpr Pointer operator+(Offset offset) const {
    return {base + offset};
  }
};

// Points at base[swizzle(offset)]. Whole periods of the swizzle move `base`, so that they cost no XOR.
template <class T, Space S, class SwizzleT>
struct Pointer {
  using Element = T;
  using Swizzle = SwizzleT;
  static constexpr Space space = S;
  T* base;
  int offset = 0;

  [[nodiscard]] WEFT_HOST_DEVICE constexpr T* get() const { return base + Swizzle{}(offset); }
  // What TMA and wgmma are given, since they apply the swizzle themselves.
  [[nodiscard]] WEFT_HOST_DEVICE constexpr T* unswizzled() const { return base + offset; }
  WEFT_HOST_DEVICE constexpr T& operator*() const { return *get(); }
  template <class Offset>
  WEFT_HOST_DEVICE constexpr Pointer operator+(Offset step) const {
    const int within = static_cast<int>(step) & (Swizzle::period - 1);
    return {base + (step - within), offset + within};
  }
};

template <class T>
WEFT_HOST_DEVICE constexpr Pointer<T, Space::global> make_gmem_ptr(T* address) {
  return {address};
}

template <class T>
WEFT_HOST_DEVICE constexpr Pointer<T, Space::shared> make_smem_ptr(T* address) {
  return {address};
}

namespace value {

// The integers of `flat` in the nesting of `profile`.
constexpr Tree unflatten(Context& /*c*/, const Tree& flat, const Tree& profile) {
  Tree result = profile;
  for (int i = 0; i < result.count; ++i) result.leaves[i].extent = flat.leaves[i].extent;
  return result;
}

}  // namespace value

// Counts through the coordinates of a shape nested as Profile. `origin` has one integer for each leaf.
template <class Profile, class... Ts>
struct CoordIterator {
  using Element = void;
  Tuple<Ts...> origin;

  WEFT_HOST_DEVICE constexpr auto operator*() const {
    if constexpr (detail::congruent<Profile, Tuple<Ts...>>) {
      return origin;
    } else {
      return detail::lifted<value::unflatten, detail::Form::tuple>({}, origin, Profile{});
    }
  }

  WEFT_HOST_DEVICE constexpr CoordIterator operator+(_0) const { return *this; }
  template <class... Us>
  WEFT_HOST_DEVICE constexpr auto operator+(const Tuple<Us...>& step) const {
    return advanced(step, detail::IndicesBelow<sizeof...(Ts)>{});
  }

 private:
  template <int I, class Step>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto along(const Step& step) const {
    if constexpr (I < rank_of<Step>) {
      return origin.template get<I>() + step.template get<I>();
    } else {
      return origin.template get<I>();
    }
  }
  template <class Step, int... I>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto advanced(const Step& step, detail::Indices<I...>) const {
    return CoordIterator<Profile, decltype(along<I>(step))...>{{along<I>(step)...}};
  }
};

}  // namespace weft
