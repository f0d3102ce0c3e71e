#include "evaluate.hpp"

#include <algorithm>
#include <layout/concrete.hpp>
#include <utility>

namespace weft::explorer {
namespace {

using Kind = Expression::Kind;

const Function& find_function(std::string_view name, int column) {
  if (name == "Sw" || name == "S") name = "Swizzle";  // as CuTe and its Python DSL print it
  const auto found = std::ranges::find(functions(), name, &Function::name);
  if (found != functions().end()) return *found;
  throw SyntaxError(column, "there is no function '" + std::string(name.substr(0, 40)) + "'; eval --help lists them");
}

std::vector<Operand> evaluate_parts(value::Context& c, const Expression& expression) {
  if (expression.parts.size() > value::Tree::max_leaves) {
    throw SyntaxError(expression.column,
                      "a list has more than the limit of " + std::to_string(value::Tree::max_leaves) + " elements");
  }
  std::vector<Operand> operands;
  operands.reserve(expression.parts.size());
  for (const Expression& part : expression.parts) operands.push_back(evaluate(c, part));
  return operands;
}

Operand evaluate_leaf(const Expression& expression) {
  if (expression.kind == Kind::underscore) return {Operand::Kind::integers, {to_tree(_)}};
  return {Operand::Kind::integers, {value::Tree({expression.number, 0}, {1, 0}, expression.axis)}};
}

Operand evaluate_tuple(value::Context& c, const Expression& expression) {
  const Call elements(c, "a tuple", evaluate_parts(c, expression));
  Operand result = {expression.kind == Kind::tiler ? Operand::Kind::tiler : Operand::Kind::integers, {}};
  for (size_t i = 0; i < elements.count(); ++i) {
    if (elements[i].kind != Operand::Kind::integers) result.kind = Operand::Kind::tiler;
    result.value.inner.append(elements.tiler(i));
  }
  result.value.inner.bracket_tuple();
  return result;
}

Operand evaluate_shape_and_stride(value::Context& c, const Expression& expression) {
  const Call parts(c, "a layout", evaluate_parts(c, expression));
  return {Operand::Kind::layout, {value::make_layout(c, parts.shape(0), parts.stride(1))}};
}

// Composes from the right. CuTe prints two more things in a chain, and both belong to a swizzle on their left: an
// offset, and a pointer, which makes the swizzle count bytes.
Operand evaluate_chain(value::Context& c, const Expression& chain) {
  Operand result = evaluate(c, chain.parts.back());
  const Expression* offset = nullptr;
  const Expression* pointer = nullptr;
  for (auto part = chain.parts.rbegin() + 1; part != chain.parts.rend(); ++part) {
    if (part->kind == Kind::pointer) {
      pointer = &*part;
    } else if (part->kind == Kind::integer && offset == nullptr) {
      offset = &*part;
    } else {
      const Call call(c, "composition", {evaluate(c, *part), result});
      result = find_function("composition", part->column).apply(call);
      result.column = part->column;
      if (call[0].kind == Operand::Kind::swizzle) {
        if (offset != nullptr) result.value.offset = std::exchange(offset, nullptr)->number;
        if (pointer != nullptr) result.value.swizzle = recast_swizzle(c, result.value.swizzle, pointer->number, 8);
      }
      throw_if_failed(c);
      if (offset != nullptr) break;
    }
  }
  if (offset != nullptr) throw SyntaxError(offset->column, "an offset must follow a swizzle: Sw<3,3,3> o 0 o 64:1");
  return result;
}

Operand evaluate_kind(value::Context& c, const Expression& expression) {
  switch (expression.kind) {
    case Kind::integer:
    case Kind::underscore: return evaluate_leaf(expression);
    case Kind::tuple:
    case Kind::tiler: return evaluate_tuple(c, expression);
    case Kind::layout: return evaluate_shape_and_stride(c, expression);
    case Kind::call: return find_function(expression.name, expression.column).apply(arguments_of(c, expression));
    case Kind::chain: return evaluate_chain(c, expression);
    case Kind::pointer: break;
  }
  throw SyntaxError(expression.column, "a pointer must be followed by 'o' and a layout");
}

}  // namespace

Call arguments_of(value::Context& c, const Expression& call) {
  const Function& function = find_function(call.name, call.column);
  if (call.parts.size() < function.fewest || call.parts.size() > function.most) {
    throw SyntaxError(call.column, std::string(function.name) + " takes (" + std::string(function.parameters) +
                                       "), but was given " + std::to_string(call.parts.size()) +
                                       (call.parts.size() == 1 ? " argument" : " arguments"));
  }
  return {c, function.name, evaluate_parts(c, call)};
}

Operand evaluate(value::Context& c, const Expression& expression) {
  Operand result = evaluate_kind(c, expression);
  throw_if_failed(c);
  result.column = expression.column;
  return result;
}

Operand evaluate(std::string_view text) {
  value::Context c;
  return evaluate(c, parse(text));
}

Operand evaluate_layout(value::Context& c, const Expression& expression) {
  const Call call(c, "this command", {evaluate(c, expression)});
  Operand result = call[0];
  if (result.kind == Operand::Kind::integers) {
    result = {Operand::Kind::layout, {column_major(c, call.shape(0))}, result.column};
  } else {
    result.value.inner = call.inner(0);
  }
  throw_if_failed(c);
  return result;
}

}  // namespace weft::explorer
