// The shape of a convolution, and its tensors as matrices. Plain C++.
#pragma once

#include "../layout/error.hpp"
#include "../layout/integer.hpp"
#include "matrix.hpp"

namespace weft {

// One number for every axis, {h, w} or {d, h, w}.
struct Spatial {
  int count;
  int64_t d, h, w;

  constexpr Spatial(int64_t all) : count(1), d(all), h(all), w(all) {}
  constexpr Spatial(int64_t h, int64_t w) : count(2), d(1), h(h), w(w) {}
  constexpr Spatial(int64_t d, int64_t h, int64_t w) : count(3), d(d), h(h), w(w) {}
};

struct ConvAxis {
  int64_t input = 1, filter = 1, stride = 1, padding = 0, dilation = 1;

  [[nodiscard]] constexpr int64_t reach() const { return (filter - 1) * dilation + 1; }
  [[nodiscard]] constexpr int64_t output() const { return (input + 2 * padding - reach()) / stride + 1; }
};

// y(n, p, q, k) = sum over r, s, c of x(n, p * stride + r * dilation - padding, likewise for q and s, c) * w(k, r, s,
// c), with one more axis if `input` has three numbers. The last index of each tensor is contiguous.
struct Convolution {
  int64_t n = 1;
  Spatial input = 1;
  int64_t c = 1, k = 1;
  Spatial filter = 1, stride = 1, padding = 0, dilation = 1;

  [[nodiscard]] constexpr int rank() const { return input.count == 3 ? 3 : 2; }

  // 0 is w, 1 is h and 2 is d.
  [[nodiscard]] constexpr ConvAxis axis(int index) const {
    const auto of = [&](const Spatial& x) { return index == 0 ? x.w : index == 1 ? x.h : x.d; };
    return index < rank() ? ConvAxis{of(input), of(filter), of(stride), of(padding), of(dilation)} : ConvAxis{};
  }

  // Throws weft::Error, naming the parameter, if there is no such convolution. So does all that follows.
  void check() const;

  [[nodiscard]] Spatial output() const {
    check();
    return rank() == 3 ? Spatial(axis(2).output(), axis(1).output(), axis(0).output())
                       : Spatial(axis(1).output(), axis(0).output());
  }
  [[nodiscard]] int64_t input_pixels() const { return n * volume(&ConvAxis::input); }
  [[nodiscard]] int64_t taps() const { return volume(&ConvAxis::filter); }
  [[nodiscard]] int64_t output_pixels() const {
    const Spatial sides = output();
    return n * sides.d * sides.h * sides.w;
  }

  // Each tensor, or its gradient, as a matrix. x and y have a row for each pixel, and w one for each of k.
  template <class T>
  [[nodiscard]] auto x(T* data) const {
    return row_major(data, input_pixels(), c);
  }
  template <class T>
  [[nodiscard]] auto w(T* data) const {
    return row_major(data, k, taps() * c);
  }
  template <class T>
  [[nodiscard]] auto y(T* data) const {
    return row_major(data, output_pixels(), k);
  }

 private:
  [[nodiscard]] int64_t volume(int64_t ConvAxis::* size) const {
    check();
    return axis(0).*size * axis(1).*size * axis(2).*size;
  }
};

inline void Convolution::check() const {
  using LongLong = long long;
  // Coordinates and counts are 32-bit in kernels, with room for the padding and for a tile past the edge.
  constexpr int64_t longest = 1 << 28, most = (int64_t{1} << 31) - (1 << 16);
  const auto check_range = [](const char* name, const char* axis, int64_t value, int least) {
    if (value < least || value > longest)
      throw Error("%s%s = %lld, but it must be from %d to 2^28", name, axis, LongLong{value}, least);
  };
  check_range("n", "", n, 0);
  check_range("c", "", c, 0);
  check_range("k", "", k, 0);
  const Spatial* const parameters[] = {&input, &filter, &stride, &padding, &dilation};
  const char* const names[] = {"input", "filter", "stride", "padding", "dilation"};
  for (int i = 1; i < 5; ++i) {
    if (parameters[i]->count > 1 && parameters[i]->count != rank())
      throw Error("%s has %d numbers, but input has %d axes", names[i], parameters[i]->count, rank());
  }
  double inputs = 1, outputs = 1, taps = 1, phases = 1;
  for (int index = 0; index < rank(); ++index) {
    const char* const name = index == 0 ? ".w" : index == 1 ? ".h" : ".d";
    const ConvAxis x = axis(index);
    const int64_t values[] = {x.input, x.filter, x.stride, x.padding, x.dilation};
    for (int i = 0; i < 5; ++i) check_range(names[i], name, values[i], parameters[i] == &padding ? 0 : 1);
    if (x.reach() > x.input + 2 * x.padding) {
      throw Error("filter%s = %lld with dilation%s = %lld spans %lld, more than input%s = %lld with padding%s = %lld",
                  name, LongLong{x.filter}, name, LongLong{x.dilation}, LongLong{x.reach()}, name, LongLong{x.input},
                  name, LongLong{x.padding});
    }
    inputs *= static_cast<double>(x.input);
    outputs *= static_cast<double>(x.output());
    taps *= static_cast<double>(x.filter);
    phases *= static_cast<double>(x.stride);
  }
  const auto check_count = [](const char* what, int64_t factor, double count) {
    count *= static_cast<double>(factor > 0 ? factor : 1);
    if (count > most) throw Error("%s make %.0f, more than the limit of %lld", what, count, LongLong{most});
  };
  check_count("n times the input's pixels", n, inputs);
  check_count("n times the output's pixels", n, outputs);
  check_count("the filter's taps times c or k, rounded up to 128,", round_up(c > k ? c : k, 128), taps);
  check_count("the strides together", 1, phases);
}

// The operands of each are: (x, w) for y; (dy, w) for dx; (x, dy) for dw.
enum class ConvKind : std::uint8_t { forward, backward_data, backward_weights };

constexpr const char* name_of(ConvKind kind) {
  constexpr const char* names[] = {"conv_forward", "conv_backward_data", "conv_backward_weights"};
  return names[static_cast<int>(kind)];
}

}  // namespace weft
