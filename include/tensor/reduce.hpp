// Reduction of a tensor by one thread. <atoms/rows.hpp> carries it across threads.
#pragma once

#include "algorithm.hpp"

namespace weft {

struct Plus {
  template <class T>
  WEFT_HOST_DEVICE constexpr T operator()(T x, T y) const {
    return x + y;
  }
};

// As with fmaxf and fminf, a float that is NaN loses to a number.
struct Max {
  WEFT_HOST_DEVICE float operator()(float x, float y) const { return __builtin_fmaxf(x, y); }
  template <class T>
  WEFT_HOST_DEVICE constexpr T operator()(T x, T y) const {
    return x < y ? y : x;
  }
};

struct Min {
  WEFT_HOST_DEVICE float operator()(float x, float y) const { return __builtin_fminf(x, y); }
  template <class T>
  WEFT_HOST_DEVICE constexpr T operator()(T x, T y) const {
    return y < x ? y : x;
  }
};

struct Unchanged {
  template <class T>
  WEFT_HOST_DEVICE constexpr T operator()(T x) const {
    return x;
  }
};

// Combines `initial` and map(element) for every element, in the type of `initial`. The order is fixed, but is not
// left to right: a fragment is taken in four chains, so that no step waits for the one before.
WEFT_CALLS_LAMBDA
template <AnyTensor T, class Result, class Combine, class Map = Unchanged>
WEFT_HOST_DEVICE Result reduce(const T& tensor, Result initial, Combine combine, Map map = {}) {
  using Count = decltype(size(tensor));
  if constexpr (is_static<Count>) {
    constexpr int chains = Count::value >= 8 ? 4 : 1;
    Result partial[chains] = {initial};
    WEFT_UNROLL
    for (int i = 0; i < Count::value; ++i) {
      const Result term = map(static_cast<Result>(tensor(i)));
      partial[i % chains] = i > 0 && i < chains ? term : combine(partial[i % chains], term);
    }
    if constexpr (chains == 1) {
      return partial[0];
    } else {
      return combine(combine(partial[0], partial[1]), combine(partial[2], partial[3]));
    }
  } else {
    for (Count i = 0; i < size(tensor); ++i) initial = combine(initial, map(static_cast<Result>(tensor(i))));
    return initial;
  }
}

}  // namespace weft
