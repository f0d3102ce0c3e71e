// From values back to types and code.
//
// Outcome<operation, form, Operands...> runs an operation of the value algebra in the compiler. The tree that it
// returns becomes the result's type. Its tape becomes straight-line code that computes the result's run-time integers
// and checks, in every build, the conditions that depend on them.
#pragma once

#include "lift.hpp"
#include "value/index.hpp"

namespace weft::detail {

enum class Form : std::uint8_t {
  layout,
  tuple,   // the extents alone
  offset,  // the same, in 32-bit arithmetic if that holds every value of the first operand
};

// One type in the result. A tuple has code > 0 elements, which start at node `value`.
struct Node {
  static constexpr int constant = 0, narrow = -1, wide = -2, kinds = 3;  // an axis subtracts `kinds` for each
  int code;
  int64_t value;
};

// Counts run on past a capacity, so that a second attempt can be given the right one.
template <class T, int Capacity>
struct List {
  int count;
  T items[Capacity > 0 ? Capacity : 1];
  constexpr void set(int index, const T& item) {
    if (index < Capacity) items[index] = item;
  }
  constexpr void push(const T& item) { set(count++, item); }
};

// A tree and a tape, cut down to what the result needs.
template <int Nodes, int Steps, int Outputs>
struct Program {
  value::Failure failure;
  bool all_narrow;
  List<Node, Nodes> nodes;  // the shape is node 0, and the stride node 1
  List<value::Step, Steps> steps;
  List<value::Num, Outputs> outputs;

  constexpr void encode(const value::Context& c, const value::Tree& tree, Form form) {
    nodes.count = 2;
    encode_node(c, tree, 0, tree.count, 0, 0, false);
    if (form == Form::layout) encode_node(c, tree, 0, tree.count, 0, 1, true);
    if (c.step_count > 0) encode_live_steps(c);
  }

 private:
  // The subtree of leaves [first, end), with `entered` of its first leaf's brackets behind us.
  constexpr void encode_node(const value::Context& c, const value::Tree& tree, int first, int end, int entered,
                             int node, bool strides) {
    const value::Leaf& leaf = tree.leaves[first];
    if (leaf.opens == entered) {
      const value::Num number = strides ? leaf.stride : leaf.extent;
      const int kind = number.symbol == 0 ? Node::constant : all_narrow || c.narrow(number) ? Node::narrow : Node::wide;
      nodes.set(node, {kind - (strides ? leaf.axis * Node::kinds : 0), number.factor});
      if (number.symbol != 0) outputs.push(number);
      return;
    }
    int starts[value::Tree::max_leaves + 1];
    int rank = 0;
    for (int i = first, level = -entered; i < end; ++i) {
      if (level <= 1) starts[rank++] = i;
      level += tree.leaves[i].opens - tree.leaves[i].closes;
    }
    starts[rank] = end;
    const int children = nodes.count;
    nodes.count += rank;
    nodes.set(node, {rank, children});
    for (int i = 0; i < rank; ++i) {
      encode_node(c, tree, starts[i], starts[i + 1], i == 0 ? entered + 1 : 0, children + i, strides);
    }
  }

  constexpr void encode_live_steps(const value::Context& c) {
    int renamed[value::Context::max_steps + 1];  // first whether a symbol is needed, then its new number
    for (int symbol = 0; symbol <= c.step_count; ++symbol) renamed[symbol] = 0;
    for (int i = 0; i < outputs.count && i < Outputs; ++i) renamed[outputs.items[i].symbol] = 1;
    for (int symbol = c.step_count; symbol > 0; --symbol) {
      const value::Step& step = c.steps[symbol - 1];
      if (step.op == value::Op::input || step.op == value::Op::require || outputs.count > Outputs) renamed[symbol] = 1;
      if (renamed[symbol] != 0) renamed[step.w.symbol] = renamed[step.x.symbol] = renamed[step.y.symbol] = 1;
      if (renamed[symbol] != 0) renamed[step.z.symbol] = 1;
    }
    renamed[0] = 0;
    for (int symbol = 1; symbol <= c.step_count; ++symbol) {
      if (renamed[symbol] == 0) continue;
      value::Step step = c.steps[symbol - 1];
      step.w.symbol = renamed[step.w.symbol];
      step.x.symbol = renamed[step.x.symbol];
      step.y.symbol = renamed[step.y.symbol];
      step.z.symbol = renamed[step.z.symbol];
      step.narrow = step.narrow || all_narrow;
      steps.push(step);
      renamed[symbol] = steps.count;
    }
    for (int i = 0; i < outputs.count && i < Outputs; ++i) outputs.items[i].symbol = renamed[outputs.items[i].symbol];
  }
};

using Operation1 = value::Tree (*)(value::Context&, const value::Tree&);
using Operation2 = value::Tree (*)(value::Context&, const value::Tree&, const value::Tree&);
using Operation3 = value::Tree (*)(value::Context&, const value::Tree&, const value::Tree&, const value::Tree&);

constexpr value::Tree call(Operation1 f, value::Context& c, const value::Tree* x) { return f(c, x[0]); }
constexpr value::Tree call(Operation2 f, value::Context& c, const value::Tree* x) { return f(c, x[0], x[1]); }
constexpr value::Tree call(Operation3 f, value::Context& c, const value::Tree* x) { return f(c, x[0], x[1], x[2]); }

// Keyed on as little as possible, so that few copies are instantiated.
template <int Nodes, int Steps, int Outputs, class Operation, class... Describes>
constexpr Program<Nodes, Steps, Outputs> compile(Operation operation, Form form, Describes... describes) {
  value::Context c;
  value::Tree operands[sizeof...(Describes)];
  int index = 0;
  (describes(c, operands[index++]), ...);
  Program<Nodes, Steps, Outputs> program = {};
  if (!c.failed()) {
    const value::Tree result = call(operation, c, operands);
    program.all_narrow = form == Form::offset && !c.has_64_bit_input && value::has_narrow_values(c, operands[0]);
    if (!c.failed()) program.encode(c, result, form);
  }
  program.failure = c.failure;
  if (c.failed()) {  // a harmless result, so that the refusal is the only error
    program.nodes.count = 2;
    program.nodes.items[0] = program.nodes.items[1] = {Node::constant, 1};
  }
  return program;
}

template <int Code, int64_t Value, int Axis = -Code / Node::kinds, int Kind = -(-Code % Node::kinds)>
struct LeafType {
  using Number =
      std::conditional_t<Kind == Node::constant, Int<Value>, std::conditional_t<Kind == Node::narrow, int, int64_t>>;
  using type = std::conditional_t<Axis == 0, Number, Basis<Axis - 1, Number>>;
};

template <class Compiled, int64_t First, class Elements>
struct TupleType;

template <bool IsTuple>
struct NodeKind {
  template <class Compiled, int Code, int64_t Value>
  using Type = LeafType<Code, Value>;
};
template <>
struct NodeKind<true> {
  template <class Compiled, int Code, int64_t Value>
  using Type = TupleType<Compiled, Value, IndicesBelow<Code>>;
};

template <class Compiled, int Code, int64_t Value>
using CodeType = typename NodeKind<(Code > 0)>::template Type<Compiled, Code, Value>::type;
template <class Compiled, int64_t I>
using NodeType = CodeType<Compiled, Compiled::program.nodes.items[I].code, Compiled::program.nodes.items[I].value>;

template <class Compiled, int64_t First, int... I>
struct TupleType<Compiled, First, Indices<I...>> {
  using type = Tuple<NodeType<Compiled, First + I>...>;
};

template <auto Operation, Form form, int Nodes, int Steps, int Outputs, class... Operands>
struct Attempt {
  static constexpr auto program = compile<Nodes, Steps, Outputs>(Operation, form, &Lift<Operands>::describe...);
  static constexpr int nodes = program.nodes.count, steps = program.steps.count, outputs = program.outputs.count;
  static constexpr bool refused = program.failure.fault != value::Fault::none;
  // Compilers pay for every element of a constant, so the first attempt is small, and seldom needs a second.
  using Compiled = std::conditional_t<nodes <= Nodes && steps <= Steps && outputs <= Outputs, Attempt,
                                      Attempt<Operation, form, nodes, steps, outputs, Operands...>>;
};

template <auto Operation, Form form, class... Operands>
using Outcome = typename Attempt<Operation, form, form == Form::layout ? 32 : 6, (is_static<Operands> && ...) ? 0 : 12,
                                 (is_static<Operands> && ...) ? 0 : 6, Operands...>::Compiled;

WEFT_HOST_DEVICE void refuse_layout([[maybe_unused]] Where where, [[maybe_unused]] const value::Failure& failure) {
#ifdef __CUDA_ARCH__
  __trap();
#else
  throw value::to_error(failure).at(where);
#endif
}

// The host checks 64-bit arithmetic. A kernel does not: it has no memory that far out.
template <value::Op op, class T>
WEFT_HOST_DEVICE constexpr T arithmetic([[maybe_unused]] Where where, T x, T y) {
#ifndef __CUDA_ARCH__
  if (T result = 0;
      sizeof(T) == 8 && !__builtin_is_constant_evaluated() &&
      (op == value::Op::add ? __builtin_add_overflow(x, y, &result) : __builtin_mul_overflow(x, y, &result))) {
    refuse_layout(where, {value::Fault::overflow, x, y, 0});
  }
#endif
  return op == value::Op::add ? x + y : x * y;
}

template <value::Op op, class T>
WEFT_HOST_DEVICE constexpr T compute([[maybe_unused]] Where where, [[maybe_unused]] int64_t w, T x, T y) {
  using value::Op;
#ifdef __CUDA_ARCH__
  using U = std::make_unsigned_t<T>;  // signed division by a power of two costs four more instructions
#else
  using U = T;
#endif
  if constexpr (op == Op::add || op == Op::mul) return arithmetic<op>(where, x, y);
  if constexpr (op == Op::div) return y == 0 ? 0 : static_cast<T>(U(x) / U(y));
  if constexpr (op == Op::mod) return y == 0 ? 0 : static_cast<T>(U(x) % U(y));
  if constexpr (op == Op::ceil_div) return y == 0 ? 0 : ceil_div(x, y);
  if constexpr (op == Op::less) return x < y;
  if constexpr (op == Op::equal) return x == y;
  if constexpr (op == Op::both) return x & y;
  if constexpr (op == Op::either) return x | y;
  if constexpr (op == Op::select) return w != 0 ? x : y;
}

template <class T>
WEFT_HOST_DEVICE constexpr T scaled(Where where, int64_t factor, int64_t symbol) {
  return arithmetic<value::Op::mul>(where, static_cast<T>(factor), static_cast<T>(symbol));
}

// A kernel's own layouts must cost nothing, so only the host looks for negative extents.
#ifdef __CUDA_ARCH__
inline constexpr value::Fault unchecked_fault = value::Fault::negative_extent;
#else
inline constexpr value::Fault unchecked_fault = value::Fault::none;
#endif

// Keyed on the step alone, so that operations share their instantiations. Symbol 0 holds 1.
template <value::Step step>
WEFT_HOST_DEVICE constexpr void run_step([[maybe_unused]] Where where, [[maybe_unused]] const int64_t* symbols,
                                         [[maybe_unused]] int64_t& result) {
  using value::Op;
  if constexpr (step.op == Op::require) {
    if (step.fault != unchecked_fault && symbols[step.w.symbol] == 0) {
      refuse_layout(where, {step.fault, step.x.factor * symbols[step.x.symbol], step.y.factor * symbols[step.y.symbol],
                            step.z.factor * symbols[step.z.symbol]});
    }
  } else if constexpr (step.op != Op::input) {
    // A comparison's result is narrow whatever its operands are.
    using T = std::conditional_t<step.narrow && step.op != Op::less && step.op != Op::equal, int, int64_t>;
    result = compute<step.op, T>(where, symbols[step.w.symbol], scaled<T>(where, step.x.factor, symbols[step.x.symbol]),
                                 scaled<T>(where, step.y.factor, symbols[step.y.symbol]));
  }
}

template <class Compiled, int I>
struct Output {
  static constexpr value::Num number = Compiled::program.outputs.items[I];
  using Type = std::conditional_t<Compiled::program.all_narrow, int, int64_t>;
  static constexpr int64_t factor = number.factor;
  static constexpr int symbol = number.symbol;
};

template <class Result, class Compiled, int... S, int... O, class... Operands>
WEFT_HOST_DEVICE constexpr Result run(Where where, Indices<S...>, Indices<O...>, const Operands&... operands) {
  int64_t symbols[sizeof...(S) + 1] = {1};
  int64_t* inputs = symbols + 1;
  (gather(operands, inputs), ...);
  (run_step<Compiled::program.steps.items[S]>(where, symbols, symbols[S + 1]), ...);
  const int64_t outputs[] = {scaled<typename Output<Compiled, O>::Type>(where, Output<Compiled, O>::factor,
                                                                        symbols[Output<Compiled, O>::symbol])...,
                             0};
  const int64_t* next = outputs;
  return build<Result>(next);
}

template <class Compiled, Form form>
struct ResultOf {
  using type = NodeType<Compiled, 0>;
};
template <class Compiled>
struct ResultOf<Compiled, Form::layout> {
  using type = Layout<NodeType<Compiled, 0>, NodeType<Compiled, 1>>;
};

// The type that an operation returns, for static operands.
template <auto Operation, class... Operands>
using LayoutOf = typename ResultOf<Outcome<Operation, Form::layout, Operands...>, Form::layout>::type;

// Any operation of the value algebra, on typed operands.
template <auto Operation, Form form = Form::layout, class... Operands>
WEFT_HOST_DEVICE constexpr auto lifted([[maybe_unused]] Where where, [[maybe_unused]] const Operands&... operands) {
  using Compiled = Outcome<Operation, form, Operands...>;
  using Result = typename ResultOf<Compiled, form>::type;
  if constexpr (Compiled::refused) {
    constexpr value::Failure failure = Compiled::program.failure;
    value::refusal<failure.fault, failure.a, failure.b, failure.c>();
    return Result{};
  } else if constexpr (Compiled::steps == 0) {
    return Result{};
  } else {
    return run<Result, Compiled>(where, IndicesBelow<Compiled::steps>{}, IndicesBelow<Compiled::outputs>{},
                                 operands...);
  }
}

}  // namespace weft::detail
