// Element-wise algorithms. They pair elements by index, first mode fastest, so only the sizes must agree.
#pragma once

#include "number.hpp"
#include "tensor_type.hpp"

WEFT_VALUE_BEGIN

constexpr Tree common_size(Context& c, const Tree& source, const Tree& destination) {
  const Num from = size(c, source);
  const Num to = size(c, destination);
  c.require(c.equal(from, to), Fault::size_mismatch, from, to);
  return integer(to.symbol == 0 ? to : from);
}

WEFT_VALUE_END

namespace weft {

// A lambda belongs to the side on which it is written, and nvcc objects to a function for both sides calling it.
#ifdef __CUDACC__
#define WEFT_CALLS_LAMBDA _Pragma("nv_exec_check_disable")
#else
#define WEFT_CALLS_LAMBDA
#endif

namespace detail {

WEFT_CALLS_LAMBDA
template <class Function, class... Arguments>
WEFT_HOST_DEVICE constexpr decltype(auto) call(Function& function, const Arguments&... arguments) {
  return function(arguments...);
}

}  // namespace detail

// body(i) for each i below `count`; unrolled if that is static, which keeps fragments in registers.
WEFT_CALLS_LAMBDA
template <class Count, class Body>
WEFT_HOST_DEVICE constexpr void for_each_index(Count count, Body body) {
  if constexpr (is_static<Count>) {
    WEFT_UNROLL
    for (int i = 0; i < Count::value; ++i) body(i);
  } else {
    for (Count i = 0; i < count; ++i) body(i);
  }
}

template <AnyTensor A, AnyTensor B>
WEFT_HOST_DEVICE constexpr auto common_size(const A& a, const B& b, Where where = {}) {
  return detail::lifted<value::common_size, detail::Form::tuple>(where, a.shape(), b.shape());
}

template <AnyTensor T, class Value>
WEFT_HOST_DEVICE constexpr void fill(T&& tensor, const Value& value) {
  for_each_index(size(tensor), [&](auto i) { tensor(i) = static_cast<ElementOf<T>>(value); });
}

template <AnyTensor T>
WEFT_HOST_DEVICE constexpr void clear(T&& tensor) {
  fill(tensor, ElementOf<T>{});
}

// destination(i) = function(source(i))
template <AnyTensor S, AnyTensor D, class Function>
WEFT_HOST_DEVICE constexpr void transform(const S& source, D&& destination, Function function, Where where = {}) {
  for_each_index(detail::lifted<value::common_size, detail::Form::tuple>(where, source.shape(), destination.shape()),
                 [&](auto i) { destination(i) = static_cast<ElementOf<D>>(detail::call(function, source(i))); });
}

// destination(i) = function(first(i), second(i))
template <AnyTensor A, AnyTensor B, AnyTensor D, class Function>
WEFT_HOST_DEVICE constexpr void transform(const A& first, const B& second, D&& destination, Function function,
                                          Where where = {}) {
  common_size(first, second, where);
  for_each_index(common_size(first, destination, where), [&](auto i) {
    destination(i) = static_cast<ElementOf<D>>(detail::call(function, first(i), second(i)));
  });
}

// One element at a time, converting if the types differ. For wider accesses, copy through an atom.
template <AnyTensor S, AnyTensor D>
WEFT_HOST_DEVICE constexpr void copy(const S& source, D&& destination, Where where = {}) {
  for_each_index(detail::lifted<value::common_size, detail::Form::tuple>(where, source.shape(), destination.shape()),
                 [&](auto i) { destination(i) = static_cast<ElementOf<D>>(source(i)); });
}

// copy between fragments that rounds floats to 16 bits two at a time, which takes a third of the instructions.
template <int64_t N, class LS, class T, class LD>
WEFT_HOST_DEVICE void convert(const Tensor<Registers<float, N>, LS>& source, Tensor<Registers<T, N>, LD>& destination) {
  if constexpr (sizeof(T) == 2 && N % 2 == 0 && std::is_same_v<LS, LD>) {
    WEFT_UNROLL
    for (int i = 0; i < N; i += 2)
      round_pair(source.engine.values[i], source.engine.values[i + 1], destination.engine.values + i);
  } else {
    copy(source, destination);
  }
}

// The same as copy, for the i at which predicate(i) holds. The predicate is a function or a tensor.
template <class Predicate, AnyTensor S, AnyTensor D>
WEFT_HOST_DEVICE constexpr void copy_if(const Predicate& predicate, const S& source, D&& destination,
                                        Where where = {}) {
  for_each_index(detail::lifted<value::common_size, detail::Form::tuple>(where, source.shape(), destination.shape()),
                 [&](auto i) {
                   if (detail::call(predicate, i)) destination(i) = static_cast<ElementOf<D>>(source(i));
                 });
}

// The predicate that element i of a partitioned identity tensor lies inside `shape`.
template <AnyTensor Coords, class S>
WEFT_HOST_DEVICE constexpr auto inside(const Coords& coords, const S& shape) {
  return [=](auto i) { return elem_less(coords(i), shape); };
}

// y = alpha * x + beta * y. If beta is 0, y is not read.
template <class Alpha, AnyTensor X, class Beta, AnyTensor Y>
WEFT_HOST_DEVICE constexpr void axpby(Alpha alpha, const X& x, Beta beta, Y&& y, Where where = {}) {
  for_each_index(common_size(x, y, where), [&](auto i) {
    const auto scaled = alpha * static_cast<Alpha>(x(i));
    y(i) = static_cast<ElementOf<Y>>(beta == 0 ? scaled : scaled + beta * static_cast<Beta>(y(i)));
  });
}

// c(m,n) += a(m,k) * b(n,k), in c's type, by one thread.
template <AnyTensor A, AnyTensor B, AnyTensor C>
WEFT_HOST_DEVICE constexpr void gemm(const A& a, const B& b, C&& c, Where where = {}) {
  static_assert(rank_of<A> == 2 && rank_of<B> == 2 && rank_of<TensorLayout<C>> == 2,
                "weft: gemm takes a (M,K), b (N,K) and c (M,N)");
  using Sum = ElementOf<C>;
  const auto agreed = [&](auto x, auto y) {
    return detail::lifted<value::common_size, detail::Form::tuple>(where, x, y);
  };
  for_each_index(agreed(size<1>(a), size<1>(b)), [&](auto k) {
    for_each_index(agreed(size<0>(a), size<0>(c)), [&](auto m) {
      for_each_index(agreed(size<0>(b), size<1>(c)),
                     [&](auto n) { c(m, n) += static_cast<Sum>(a(m, k)) * static_cast<Sum>(b(n, k)); });
    });
  });
}

}  // namespace weft
