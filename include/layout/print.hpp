// Printing, in CuTe's notation: (_4,8):(_1,_4), where an underscore marks a static integer.
#pragma once

#include "grid_text.hpp"

namespace weft {

namespace detail {

struct ToStdout {
  static WEFT_HOST_DEVICE void put(const char* text) { printf("%s", text); }
  static WEFT_HOST_DEVICE void put(long long number) { printf("%lld", number); }
};

// Never made on the device, but `write` is compiled for both sides.
struct ToString {
  std::string* text;
  template <class T>
  WEFT_HOST_DEVICE void put([[maybe_unused]] T piece) const {
#ifndef __CUDA_ARCH__
    if constexpr (std::is_pointer_v<T>) {
      *text += piece;
    } else {
      *text += std::to_string(piece);
    }
#endif
  }
};

template <class T>
concept Printable = IntTuple<T> || is_layout<T> || is_swizzled<T> || is_swizzle<T> || std::is_same_v<T, Underscore>;

template <class Out, class T>
WEFT_HOST_DEVICE void write(Out out, const T& x);

template <class Out, class... Pieces>
WEFT_HOST_DEVICE void write_all(Out out, const Pieces&... pieces) {
  (write(out, pieces), ...);
}

template <class Out, class T, int... I>
WEFT_HOST_DEVICE void write_tuple(Out out, const T& tuple, Indices<I...>) {
  (write_all(out, I == 0 ? "(" : ",", get<I>(tuple)), ...);
  out.put(")");
}

template <class Out, int Axis, class Step>
WEFT_HOST_DEVICE void write_basis(Out out, const Basis<Axis, Step>& basis) {
  write_all(out, basis.step, "@", Axis);
}

template <class Out, class T>
WEFT_HOST_DEVICE void write(Out out, const T& x) {
  if constexpr (std::is_convertible_v<T, const char*>) {
    out.put(static_cast<const char*>(x));
  } else if constexpr (std::is_same_v<T, Underscore>) {
    out.put("_");
  } else if constexpr (is_tuple<T>) {
    write_tuple(out, x, IndicesBelow<rank_of<T>>{});
  } else if constexpr (is_layout<T>) {
    write_all(out, x.shape(), ":", x.stride());
  } else if constexpr (is_swizzle<T>) {
    write_all(out, "Sw<", +T::bits, ",", +T::base, ",", +T::shift, ">");
  } else if constexpr (is_swizzled<T>) {
    write_all(out, x.swizzle(), " o ", x.offset(), " o ", x.inner());
  } else if constexpr (std::is_convertible_v<T, long long>) {
    if constexpr (is_static<T>) out.put("_");
    out.put(static_cast<long long>(x));
  } else {
    write_basis(out, x);
  }
}

}  // namespace detail

// An integer, tuple, layout, swizzle or string, on the host or in a kernel. No newline follows.
template <class T>
  requires detail::Printable<T> || std::is_convertible_v<T, const char*>
WEFT_HOST_DEVICE void print(const T& x) {
  detail::write(detail::ToStdout{}, x);
}

template <detail::Printable T>
std::string to_string(const T& x) {
  std::string text;
  detail::write(detail::ToString{&text}, x);
  return text;
}

// The layout and a grid of its values.
template <class L>
void print_layout(const L& layout) {
  std::printf("%s\n%s", to_string(layout).c_str(), to_text(draw(layout)).c_str());
}

// The same, outlining the tiles into which `tiler` divides it.
template <class L, class Tiler>
void print_layout(const L& layout, const Tiler& tiler) {
  std::printf("%s\n%s", to_string(layout).c_str(), to_text(draw_tiles(layout, tiler)).c_str());
}

}  // namespace weft
