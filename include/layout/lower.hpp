// From values back to types and code.
//
// Outcome<operation, form, Operands...> runs an operation of the value algebra in the compiler. The tree that it
// returns becomes the result's type. Its tape becomes straight-line code that computes the result's run-time integers
// and checks, in every build, the conditions that depend on them.
#pragma once

#include "tape.hpp"

namespace weft::detail {

// The choices below are aliases in specialised structs, not conditional_t, which would instantiate a class for each.

template <int Code, int64_t Value, int Axis = -Code / Node::kinds, int Kind = -(-Code % Node::kinds)>
struct LeafType {
  using Number =
      std::conditional_t<Kind == Node::constant, Int<Value>, std::conditional_t<Kind == Node::narrow, int, int64_t>>;
  using type = std::conditional_t<Axis == 0, Number, Basis<Axis - 1, Number>>;
};

template <class Compiled, int64_t First, class Elements>
struct TupleType;

// Most tuples hold only constants, and those are cheaper to name in one go.
template <class Compiled, int64_t First, class Elements>
struct ConstantsType;
template <class Compiled, int64_t First, int... I>
struct ConstantsType<Compiled, First, Indices<I...>> {
  using type = Tuple<Int<Compiled::program.nodes.items[First + I].value>...>;
};

template <bool IsTuple, bool OfConstants>
struct NodeKind {
  template <class Compiled, int Code, int64_t Value>
  using Type = LeafType<Code, Value>;
};
template <>
struct NodeKind<true, false> {
  template <class Compiled, int Code, int64_t Value>
  using Type = TupleType<Compiled, Value, IndicesBelow<Code>>;
};
template <>
struct NodeKind<true, true> {
  template <class Compiled, int Code, int64_t Value>
  using Type = ConstantsType<Compiled, Value, IndicesBelow<Code - Node::of_constants>>;
};

template <class Compiled, int64_t I, int Code = Compiled::program.nodes.items[I].code>
using NodeType = typename NodeKind<(Code > 0), (Code > Node::of_constants)>::template Type<
    Compiled, Code, Compiled::program.nodes.items[I].value>::type;

template <class Compiled, int64_t First, int... I>
struct TupleType<Compiled, First, Indices<I...>> {
  using type = Tuple<NodeType<Compiled, First + I>...>;
};

template <class Compiled, Form form>
struct ResultOf {
  using type = NodeType<Compiled, 0>;
};
template <class Compiled>
struct ResultOf<Compiled, Form::layout> {
  using type = Layout<NodeType<Compiled, 0>, NodeType<Compiled, 1>>;
};

template <auto Operation, Form form, int Nodes, int Steps, int Outputs, class... Operands>
struct Attempt {
  static constexpr auto program = compile<Nodes, Steps, Outputs>(Operation, form, parts_of<Operands>...);
};

// Compilers pay for every element of a constant, so the first attempt is small, and seldom needs a second.
template <bool Fits>
struct Retry {
  template <class First, auto Operation, Form form, class... Operands>
  using Type = First;
};
template <>
struct Retry<false> {
  template <class First, auto Operation, Form form, class... Operands>
  using Type =
      Attempt<Operation, form, First::program.nodes.count, First::program.steps.count + First::program.digits.count,
              First::program.outputs.count, Operands...>;
};
template <class First, auto Operation, Form form, class... Operands>
using Fitted = typename Retry<First::program.fits()>::template Type<First, Operation, form, Operands...>;

template <auto Operation, Form form, class... Operands>
using Outcome = Fitted<Attempt<Operation, form, form == Form::layout ? 32 : 6, (is_static<Operands> && ...) ? 0 : 10,
                               (is_static<Operands> && ...) ? 0 : 6, Operands...>,
                       Operation, form, Operands...>;

// The type that an operation returns, for static operands.
template <auto Operation, class... Operands>
using LayoutOf = typename ResultOf<Outcome<Operation, Form::layout, Operands...>, Form::layout>::type;

template <class Result, class Compiled, int Inputs, int... S, int... O>
WEFT_HOST_DEVICE constexpr Result run([[maybe_unused]] Where where, [[maybe_unused]] int64_t* symbols, Indices<S...>,
                                      Indices<O...>) {
  // A list, because clang takes at most 256 terms in a fold.
  [[maybe_unused]] const int64_t in_order[] = {
      0, (symbols[1 + Inputs + S] = run_step<Compiled::program.steps.items[S]>(where, symbols))...};
  using T = std::conditional_t<Compiled::program.all_narrow, int, int64_t>;
  const int64_t outputs[] = {read<T, Compiled::program.outputs.items[O]>(where, symbols)..., 0};
  const int64_t* next = outputs;
  return build<Result>(next);
}

template <class Compiled, int... I>
Digits<Compiled::program.digits.items[I]...> digits_of(Indices<I...>);

// Any operation of the value algebra, on typed operands.
template <auto Operation, Form form = Form::layout, class... Operands>
WEFT_HOST_DEVICE constexpr auto lifted([[maybe_unused]] Where where, [[maybe_unused]] const Operands&... operands) {
  using Compiled = Outcome<Operation, form, Operands...>;
  constexpr int inputs = Compiled::program.inputs;
  constexpr int steps = Compiled::program.steps.count;
  if constexpr (Compiled::program.failure.fault != value::Fault::none) {
    constexpr value::Failure failure = Compiled::program.failure;
    value::refusal<failure.fault, failure.a, failure.b, failure.c>();
    return typename ResultOf<Compiled, form>::type{};
  } else if constexpr (steps + Compiled::program.outputs.count == 0) {
    return typename ResultOf<Compiled, form>::type{};
  } else {
    int64_t symbols[1 + inputs + steps] = {1};
    int64_t* next = symbols + 1;
    (detail::gather(operands, next), ...);
    if constexpr (Compiled::program.digits.count > 0) {
      return decltype(detail::digits_of<Compiled>(IndicesBelow<Compiled::program.digits.count>{}))::sum(symbols);
    } else {
      return detail::run<typename ResultOf<Compiled, form>::type, Compiled, inputs>(
          where, symbols, IndicesBelow<steps>{}, IndicesBelow<Compiled::program.outputs.count>{});
    }
  }
}

}  // namespace weft::detail
