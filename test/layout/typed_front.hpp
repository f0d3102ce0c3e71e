// Runs an operation on typed operands, with a choice of their integers moved to run time.
#pragma once

#include <layout/concrete.hpp>
#include <optional>

namespace weft::test {

// `x`, with its k-th integer an int if bit k of Mask is set. A layout's strides follow its extents.
template <uint64_t Mask, class T>
constexpr auto at_run_time(T x) {
  if constexpr (is_layout<T>) {
    return make_layout(at_run_time<Mask>(x.shape()),
                       at_run_time<(Mask >> detail::leaf_count<typename T::Shape>)>(x.stride()));
  } else if constexpr (is_tuple<T>) {
    return [&]<class... Ts, int... I>(Tuple<Ts...>, detail::Indices<I...>) {
      constexpr int counts[] = {0, detail::leaf_count<Ts>...};
      constexpr auto before = [=](int i) { return ((I <= i ? counts[I] : 0) + ...); };
      return make_shape(at_run_time<(Mask >> before(I))>(Ts{})...);
    }(x, detail::IndicesBelow<rank_of<T>>{});
  } else if constexpr (Mask % 2 == 1) {
    return T::value;
  } else {
    return x;
  }
}

// The result; or nothing if the call would not compile, or throws.
template <auto Operation, class... Operands>
std::optional<value::Tree> outcome(const Operands&... operands) {
  if constexpr (detail::Outcome<Operation, detail::Form::layout, Operands...>::program.failure.fault !=
                value::Fault::none) {
    return std::nullopt;
  } else {
    try {
      return to_tree(detail::lifted<Operation>({}, operands...));
    } catch (const Error&) {
      return std::nullopt;
    }
  }
}

template <int64_t... N>
using Ints = Tuple<Int<N>...>;

}  // namespace weft::test
