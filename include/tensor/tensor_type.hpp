// Tensor<Engine, Layout>: a layout over memory that it views, or over registers that it owns.
#pragma once

#include "pointer.hpp"

namespace weft {

// The engine of a fragment. Like a local array, it starts uninitialised.
template <class T, int64_t N>
struct Registers {
  using Element = T;
  alignas(sizeof(T) * N % 16 == 0  ? 16
          : sizeof(T) * N % 8 == 0 ? 8
          : sizeof(T) * N % 4 == 0 ? 4
                                   : 1) alignas(T) T values[N];

  WEFT_HOST_DEVICE constexpr Registers() {}  // NOLINT(modernize-use-equals-default): that would let `{}` clear them
};

namespace detail {

template <class Iterator>
WEFT_HOST_DEVICE constexpr const Iterator& start_of(const Iterator& iterator) {
  return iterator;  // NOLINT(bugprone-return-const-ref-from-parameter): always a member of a Tensor.
}
template <class T, int64_t N>
WEFT_HOST_DEVICE constexpr Pointer<T, Space::generic> start_of(Registers<T, N>& registers) {
  return {registers.values};
}
template <class T, int64_t N>
WEFT_HOST_DEVICE constexpr Pointer<const T, Space::generic> start_of(const Registers<T, N>& registers) {
  return {registers.values};
}

}  // namespace detail

template <class Engine, class LayoutT>
struct Tensor {
  using Layout = LayoutT;
  using Element = std::remove_const_t<typename Engine::Element>;

  Engine engine;
  LayoutT mapping;

  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto data() { return detail::start_of(engine); }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto data() const { return detail::start_of(engine); }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr const Layout& layout() const { return mapping; }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr const Layout& inner() const { return mapping; }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto shape() const { return mapping.shape(); }

  // A view of the same data through another layout.
  template <class L>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto with(const L& layout) {
    return Tensor<decltype(data()), L>{data(), layout};
  }
  template <class L>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto with(const L& layout) const {
    return Tensor<decltype(data()), L>{data(), layout};
  }

  // The element at a coordinate; or, if the coordinate has a `_`, a view of the modes at each `_`.
  template <class... Cs>
  WEFT_HOST_DEVICE constexpr decltype(auto) operator()(const Cs&... coord) {
    return index(data(), coord...);
  }
  template <class... Cs>
  WEFT_HOST_DEVICE constexpr decltype(auto) operator()(const Cs&... coord) const {
    return index(data(), coord...);
  }

 private:
  template <class Iterator, class... Cs>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr decltype(auto) index(const Iterator& start, const Cs&... cs) const {
    using C = std::conditional_t<sizeof...(Cs) == 1, typename detail::TypeAt<0, Cs...>::type, Coord<Cs...>>;
    const C coord(cs...);
    const auto place = start + detail::lifted<value::evaluate, detail::Form::offset>({}, mapping, coord);
    if constexpr (has_underscore<C>) {
      auto kept = detail::lifted<value::slice>({}, mapping, coord);
      return Tensor<std::remove_const_t<decltype(place)>, decltype(kept)>{place, kept};
    } else {
      return *place;
    }
  }
};

template <class T>
inline constexpr bool is_tensor = false;
template <class E, class L>
inline constexpr bool is_tensor<Tensor<E, L>> = true;
template <class T>
concept AnyTensor = is_tensor<std::remove_cvref_t<T>>;

template <AnyTensor T>
using TensorLayout = typename std::remove_cvref_t<T>::Layout;
template <AnyTensor T>
using ElementOf = typename std::remove_cvref_t<T>::Element;

template <class E, class L>
inline constexpr int rank_of<Tensor<E, L>> = rank_of<L>;

// A view. A shape alone stands for its column-major layout. A swizzle moves from the layout into the pointer.
template <class Iterator, class L>
WEFT_HOST_DEVICE constexpr auto make_tensor(Iterator start, const L& layout) {
  if constexpr (std::is_pointer_v<Iterator>) {
    return make_tensor(Pointer<std::remove_pointer_t<Iterator>, Space::generic>{start}, layout);
  } else if constexpr (is_layout<L>) {
    return Tensor<Iterator, L>{start, layout};
  } else if constexpr (IntTuple<L>) {
    return make_tensor(start, make_layout(layout));
  } else {
    static_assert(Iterator::Swizzle::bits == 0, "weft: the pointer is already swizzled");
    using Swizzled =
        Pointer<typename Iterator::Element, Iterator::space,
                std::conditional_t<decltype(layout.swizzle())::bits == 0, NoSwizzle, decltype(layout.swizzle())>>;
    return make_tensor(Swizzled{start.get()} + layout.offset(), layout.inner());
  }
}

template <class Iterator, IntTuple S, class D>
WEFT_HOST_DEVICE constexpr auto make_tensor(Iterator start, const S& shape, const D& stride, Where where = {}) {
  return make_tensor(start, make_layout(shape, stride, where));
}

// Registers for a static shape or layout.
template <class T, class L>
WEFT_HOST_DEVICE constexpr auto make_tensor(const L& /*layout*/) {
  static_assert(is_static<L>, "weft: a tensor in registers needs a static shape");
  if constexpr (is_layout<L>) {
    return Tensor<Registers<T, decltype(cosize(L{}))::value>, L>{};
  } else {
    return Tensor<Registers<T, static_size<L>>, Layout<L>>{};
  }
}

// Registers in the shape of a tensor, first mode fastest, for elements of type T or the tensor's own.
template <class T = void, AnyTensor Like>
WEFT_HOST_DEVICE constexpr auto make_fragment_like(const Like& like) {
  return make_tensor<std::conditional_t<std::is_void_v<T>, ElementOf<Like>, T>>(like.shape());
}

// The tensor whose element at each coordinate is that coordinate. Tiled and partitioned as the data is, it tells a
// thread where its elements lie, also past the edge.
template <IntTuple S>
WEFT_HOST_DEVICE constexpr auto make_identity_tensor(const S& shape) {
  using Profile = decltype(idx2crd(_0{}, shape));
  const auto start = []<class... Zeros>(Tuple<Zeros...>) { return CoordIterator<Profile, Zeros...>{}; };
  if constexpr (is_tuple<S>) {
    return make_tensor(start(flatten(Layout<Profile, Profile>{}).shape()), make_identity_layout(shape));
  } else {
    return make_tensor(start(Tuple<_0>{}), make_identity_layout(shape));
  }
}

template <int... I, AnyTensor T>
WEFT_HOST_DEVICE constexpr auto stride(const T& tensor) {
  return stride<I...>(tensor.layout());
}

// The same bytes as elements of type U. Widening needs whole words at constant or checked strides, and an aligned
// start.
template <class U, AnyTensor T>
WEFT_HOST_DEVICE auto recast(T&& tensor, Where where = {}) {
  using Start = decltype(tensor.data());
  using From = typename Start::Element;
  using To = std::conditional_t<std::is_const_v<From>, const U, U>;
  constexpr bool widens = sizeof(U) >= sizeof(From);
  constexpr int ratio = widens ? sizeof(U) / sizeof(From) : sizeof(From) / sizeof(U);
  static_assert(sizeof(U) % sizeof(From) == 0 || sizeof(From) % sizeof(U) == 0,
                "weft: recast needs one element size to divide the other");
  if (const auto address = reinterpret_cast<std::uintptr_t>(tensor.data().unswizzled());
      alignof(U) > alignof(From) && address % alignof(U) != 0) {
    refuse(where, "recast: the tensor starts %lld bytes past a multiple of %lld", address % alignof(U), alignof(U));
  }
  constexpr auto operation = widens ? value::upcast_whole_words : value::downcast;
  const auto layout = detail::lifted<operation>(where, tensor.layout(), Int<ratio>{});
  using Old = typename Start::Swizzle;
  if constexpr (Old::bits == 0) {
    return make_tensor(Pointer<To, Start::space>{reinterpret_cast<To*>(tensor.data().get())}, layout);
  } else {
    constexpr int base = Old::base + (widens ? -log2_of(ratio) : log2_of(ratio));
    static_assert(base >= 0, "weft: recast to elements wider than the runs that the swizzle keeps together");
    const Start start = tensor.data();
    return make_tensor(
        Pointer<To, Start::space, Swizzle<Old::bits, base, Old::shift>>{
            reinterpret_cast<To*>(start.base), widens ? start.offset / ratio : start.offset * ratio},
        layout);
  }
}

}  // namespace weft
