// The types of D in which one stored unit takes several sums: complex numbers, and bytes of two 4-bit integers.
#pragma once

#include "../tensor/tensor.hpp"

namespace weft {

// Rounds to nearest; what is not a number gives 0.
WEFT_HOST_DEVICE int saturated(double value, double lowest, double highest) {
  return value <= lowest    ? static_cast<int>(lowest)
         : value >= highest ? static_cast<int>(highest)
         : value == value   ? static_cast<int>(rint(value))
                            : 0;
}

template <class T>
WEFT_HOST_DEVICE T saturated(double value) {
  constexpr int64_t span = int64_t{1} << 8 * sizeof(T), lowest = std::is_signed_v<T> ? -span / 2 : 0;
  return static_cast<T>(saturated(value, lowest, lowest + span - 1));
}

// alpha or beta times a number. A real factor must not make a NaN of an infinite other part.
template <class T>
WEFT_HOST_DEVICE T scaled_by(T factor, T x) {
  if constexpr (is_complex(type_of<T>)) {
    if (factor.imag == 0) return {factor.real * x.real, factor.real * x.imag};
  }
  return factor * x;
}

// A complex product is a real one in which each row of A and of B is followed by a row of its imaginary parts.
// `sums` is the 2 x 2 of such a pair of rows; a conjugate's sign is -1.
template <class T, class Sums>
WEFT_HOST_DEVICE T complex_sum(const Sums& sums, int line_sign, int place_sign) {
  using Part = typename T::Part;
  return {sums(0, 0) - static_cast<Part>(line_sign * place_sign) * sums(1, 1),
          static_cast<Part>(place_sign) * sums(0, 1) + static_cast<Part>(line_sign) * sums(1, 0)};
}

// write(line, pair) for each pair of neighbours in `extent`, shared out among the threads.
template <int Threads, int Length, class Write>
WEFT_DEVICE void for_each_pair(int lines, int length, int thread, Write write) {
  WEFT_NO_UNROLL
  for (int i = thread; i < lines * (Length / 2); i += Threads) {
    const auto [pair, line] = idx2crd(i, make_shape(Int<Length / 2>{}, lines));
    if (2 * pair < length) write(line, pair);
  }
}

}  // namespace weft
