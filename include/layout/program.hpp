// What the compiler keeps of one call into the value algebra: the result's nesting, and the part of the tape it needs.
#pragma once

#include "lift.hpp"
#include "value/index.hpp"

namespace weft::detail {

enum class Form : std::uint8_t {
  layout,
  tuple,   // the extents alone
  offset,  // the same, in 32-bit arithmetic if that holds every value of the first operand
};

// One type in the result. The code of a tuple is its rank, plus `of_constants` if it holds nothing else; its elements
// start at node `value`.
struct Node {
  static constexpr int constant = 0, narrow = -1, wide = -2, kinds = 3;  // an axis subtracts `kinds` for each
  static constexpr int of_constants = 128;
  int code;
  int64_t value;
};

// factor * (symbol / place % extent), where an extent of 0 is unbounded.
struct Digit {
  int symbol, place, extent, factor;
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

template <int Nodes, int Steps, int Outputs>
struct Program {
  value::Failure failure;
  bool all_narrow;
  int inputs;               // they are symbols 1, 2, ...; the steps compute those that follow
  List<Node, Nodes> nodes;  // the shape is node 0, and the stride node 1
  List<value::Step, Steps> steps;
  List<value::Num, Outputs> outputs;  // the result's run-time integers
  List<Digit, Steps> digits;          // in place of steps, if the result is one int that is their sum

  [[nodiscard]] constexpr bool fits() const {
    return nodes.count <= Nodes && steps.count + digits.count <= Steps && outputs.count <= Outputs;
  }

  constexpr void encode(const value::Context& c, const value::Tree& tree, Form form) {
    nodes.count = 2;
    encode_node(c, tree, 0, tree.count, 0, 0, false);
    if (form == Form::layout) encode_node(c, tree, 0, tree.count, 0, 1, true);
    const bool only_indexes = form == Form::offset && !c.has_conditions;
    if (only_indexes && all_narrow && tree.is_leaf() && outputs.count == 1 && encode_digits(c, outputs.items[0]))
      return;
    digits.count = 0;
    if (c.step_count > 0) encode_live_steps(c, only_indexes);
  }

 private:
  // The subtree of leaves [first, end), with `entered` of its first leaf's brackets behind us. True for a constant.
  constexpr bool encode_node(const value::Context& c, const value::Tree& tree, int first, int end, int entered,
                             int node, bool strides) {
    const value::Leaf& leaf = tree.leaves[first];
    if (leaf.opens == entered) {
      const value::Num number = strides ? leaf.stride : leaf.extent;
      const int kind = number.symbol == 0 ? Node::constant : all_narrow || c.narrow(number) ? Node::narrow : Node::wide;
      const int code = kind - (strides ? leaf.axis * Node::kinds : 0);
      nodes.set(node, {code, number.factor});
      if (number.symbol != 0) outputs.push(number);
      return code == Node::constant;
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
    int code = rank + Node::of_constants;
    for (int i = 0; i < rank; ++i) {
      if (!encode_node(c, tree, starts[i], starts[i + 1], i == 0 ? entered + 1 : 0, children + i, strides)) code = rank;
    }
    nodes.set(node, {code, children});
    return false;
  }

  // Indexing a static layout is by far the commonest tape, and compiles much faster as one expression.
  constexpr bool encode_digits(const value::Context& c, value::Num sum) {
    using value::Op;
    int symbol = sum.symbol;
    const auto made_by = [&](Op op) { return symbol > inputs && c.steps[symbol - 1].op == op; };
    if (made_by(Op::add)) {
      const value::Step& step = c.steps[symbol - 1];
      return sum.factor == 1 && encode_digits(c, step.x) && encode_digits(c, step.y);
    }
    int64_t place = 1;
    int64_t extent = 0;
    for (; made_by(Op::div) || (made_by(Op::mod) && symbol == sum.symbol); symbol = c.steps[symbol - 1].x.symbol) {
      const value::Step& step = c.steps[symbol - 1];
      if (step.x.factor != 1 || step.y.symbol != 0 || step.y.factor > INT32_MAX / place) return false;
      (step.op == Op::div ? place : extent) = step.y.factor * place;
    }
    digits.push({symbol, static_cast<int>(place), static_cast<int>(extent), static_cast<int>(sum.factor)});
    return symbol <= inputs;
  }

  constexpr void encode_live_steps(const value::Context& c, bool only_indexes) {
    int renamed[value::Context::max_steps + 1];  // first whether a symbol is needed, then its new number
    for (int symbol = 0; symbol <= c.step_count; ++symbol) renamed[symbol] = 0;
    for (int i = 0; i < outputs.count && i < Outputs; ++i) renamed[outputs.items[i].symbol] = 1;
    for (int symbol = c.step_count; symbol > inputs; --symbol) {
      const value::Step& step = c.steps[symbol - 1];
      if (renamed[symbol] == 0 && step.op != value::Op::require && outputs.count <= Outputs) continue;
      renamed[symbol] = renamed[step.w.symbol] = renamed[step.x.symbol] = renamed[step.y.symbol] = 1;
      renamed[step.z.symbol] = 1;
    }
    for (int symbol = 0; symbol <= inputs; ++symbol) renamed[symbol] = symbol;
    for (int symbol = inputs + 1; symbol <= c.step_count; ++symbol) {
      if (renamed[symbol] == 0) continue;
      value::Step step = c.steps[symbol - 1];
      step.w.symbol = renamed[step.w.symbol];
      step.x.symbol = renamed[step.x.symbol];
      step.y.symbol = renamed[step.y.symbol];
      step.z.symbol = renamed[step.z.symbol];
      step.narrow = step.narrow || all_narrow;
      step.indexes = only_indexes;
      steps.push(step);
      renamed[symbol] = inputs + steps.count;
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
template <int Nodes, int Steps, int Outputs, class Operation, class... Parts>
constexpr Program<Nodes, Steps, Outputs> compile(Operation operation, Form form, const Parts*... parts) {
  value::Context c;
  value::Tree operands[sizeof...(Parts)];
  int index = 0;
  (describe(c, parts, operands[index++]), ...);
  Program<Nodes, Steps, Outputs> program = {};
  program.inputs = c.step_count;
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

}  // namespace weft::detail
