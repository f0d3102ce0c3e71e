#include "functions.hpp"

#include <algorithm>

#include "syntax.hpp"

namespace weft::explorer {

using value::Tree;
using Kind = Operand::Kind;

namespace {

bool has_underscore(const Tree& tree) { return std::ranges::any_of(tree, &value::Leaf::underscore); }
bool is_plain_tuple(const Operand& x) {
  return x.kind == Kind::integers && !has_underscore(x.tree()) && !x.tree().has_axes();
}

}  // namespace

const Tree& Call::expect(size_t i, bool holds, const char* what) const {
  if (holds) return arguments_[i].tree();
  throw SyntaxError(arguments_[i].column,
                    std::string(name_) + " needs " + what + " here, not " + to_string(arguments_[i]).substr(0, 200));
}

const Tree& Call::inner(size_t i) const { return expect(i, arguments_[i].is_layout(), "a layout (shape:stride)"); }

const Tree& Call::layout(size_t i) const {
  return arguments_[i].kind == Kind::swizzled ? expect(i, false, "a layout with no swizzle") : inner(i);
}

const Tree& Call::shape(size_t i) const {
  const Tree& tree = expect(i, is_plain_tuple(arguments_[i]), "an integer or a tuple of integers");
  check_extents(c, tree);
  throw_if_failed(c);
  return tree;
}

const Tree& Call::shape_or_layout(size_t i) const { return arguments_[i].is_layout() ? inner(i) : shape(i); }

const Tree& Call::stride(size_t i) const {
  const Tree& tree = arguments_[i].tree();
  const auto mixes = [&](const value::Leaf& leaf) { return leaf.axis == 0 && !is(leaf.extent, 0) && tree.has_axes(); };
  return expect(i, arguments_[i].kind == Kind::integers && !has_underscore(tree) && std::ranges::none_of(tree, mixes),
                "strides that are all integers, or all along axes");
}

const Tree& Call::tiler(size_t i) const {
  const Kind kind = arguments_[i].kind;
  return expect(i, kind != Kind::swizzle && kind != Kind::swizzled, "a layout, an integer or a by-mode tiler");
}

const Tree& Call::coordinate(size_t i, bool may_slice) const {
  const Operand& x = arguments_[i];
  if (may_slice) return expect(i, x.kind == Kind::integers && !x.tree().has_axes(), "a coordinate");
  return expect(i, is_plain_tuple(x), "a coordinate with no '_'");
}

int64_t Call::integer(size_t i) const {
  const Operand& x = arguments_[i];
  return expect(i, is_plain_tuple(x) && x.tree().is_leaf(), "an integer").leaves[0].extent.factor;
}

Tree Call::integers_from(size_t first) const {
  Tree list;
  for (size_t i = first; i < count(); ++i) list.push({integer(i), 0}, {1, 0});
  return list;
}

namespace {

Operand as_layout(const Tree& tree) { return {Kind::layout, {tree}}; }
Operand as_integer(int64_t n) { return {Kind::integers, {value::integer({n, 0})}}; }

// The extents of `tree`, as a tuple that can serve as a shape or a tiler.
Operand as_tuple(Tree tree) {
  int level = 0;
  for (value::Leaf& leaf : tree) {
    level += leaf.opens;
    leaf = {leaf.extent, {1, 0}, 0, leaf.opens, leaf.closes, level, false};
    level -= leaf.closes;
  }
  return {Kind::integers, {tree}};
}

// The first argument with other modes. A swizzle stays on.
Operand regrouped(const Call& call, const Tree& tree) {
  if (!call[0].is_layout()) return as_tuple(tree);
  Operand result = call[0];
  result.value.inner = tree;
  return result;
}

Tree mode_named(const Call& call) { return mode_at(call.c, call.shape_or_layout(0), call.integers_from(1)); }

template <value::Binary operation>
Operand regroup_by_tiler(const Call& call) {
  return regrouped(call, operation(call.c, call.inner(0), call.tiler(1)));
}

template <value::Binary operation>
Operand repeat_by_tiler(const Call& call) {
  return as_layout(operation(call.c, call.layout(0), call.tiler(1)));
}

template <value::Binary operation>
Operand repeat_by_layout(const Call& call) {
  const Tree copies = call[1].kind == Kind::integers ? column_major(call.c, call.shape(1)) : call.layout(1);
  return as_layout(operation(call.c, call.layout(0), copies));
}

template <Tree (*operation)(value::Context&, const Tree&)>
Operand of_layout(const Call& call) {
  return as_layout(operation(call.c, call.layout(0)));
}

template <Tree (*operation)(value::Context&, const Tree&)>
Operand of_shape(const Call& call) {
  return as_layout(operation(call.c, call.shape(0)));
}

Operand make_layout(const Call& call) {
  if (call[0].kind == Kind::integers && call.count() <= 2) {
    if (call.count() == 1) return of_shape<value::column_major>(call);
    return as_layout(value::make_layout(call.c, call.shape(0), call.stride(1)));
  }
  Tree modes;
  for (size_t i = 0; i < call.count(); ++i) modes.append(call.layout(i));
  return as_layout(modes.bracket());
}

Operand swizzle(const Call& call) {
  const int64_t bits = call.integer(0);
  const int64_t base = call.integer(1);
  const int64_t shift = call.integer(2);
  if (!value::valid_swizzle(bits, base, shift)) call.c.fail(value::Fault::bad_swizzle, bits, base, shift);
  return {Kind::swizzle, {Tree({1, 0}, {}), {static_cast<int>(bits), static_cast<int>(base), static_cast<int>(shift)}}};
}

Operand composition(const Call& call) {
  if (call[0].kind != Kind::swizzle) return regroup_by_tiler<value::composition>(call);
  require_offsets(call.c, call.layout(1));
  return {Kind::swizzled, {call.layout(1), call[0].value.swizzle}};
}

Operand stride(const Call& call) {
  const Tree layout = mode_at(call.c, call.inner(0), call.integers_from(1));
  Operand result = as_tuple(layout);
  for (int i = 0; i < layout.count; ++i) {
    result.value.inner.leaves[i].extent = layout.leaves[i].stride;
    result.value.inner.leaves[i].axis = layout.leaves[i].axis;
  }
  return result;
}

// The swizzle's input at a coordinate.
int64_t unswizzled(const Call& call, const Tree& coordinate) {
  return call.c.add({call[0].value.offset, 0}, evaluate(call.c, call.inner(0), coordinate).leaves[0].extent).factor;
}

Operand eval(const Call& call) {
  const auto [bits, base, shift] = call[0].value.swizzle;
  if (call[0].kind == Kind::swizzle) return as_integer(swizzle_offset(bits, base, shift, call.integer(1)));
  const Tree& coordinate = call.coordinate(1, false);
  require_points(call.c, as_tuple(call.inner(0)).tree());
  if (call[0].kind == Kind::layout) return as_tuple(evaluate(call.c, call.inner(0), coordinate));
  const int64_t result = swizzle_offset(bits, base, shift, unswizzled(call, coordinate));
  if (result == INT64_MIN) call.c.fail(value::Fault::overflow, result + 1, -1);
  return as_integer(result);
}

Operand slice(const Call& call) {
  const Tree& coordinate = call.coordinate(1, true);
  Operand result = regrouped(call, value::slice(call.c, call.inner(0), coordinate));
  if (result.kind == Kind::swizzled) result.value.offset = unswizzled(call, coordinate);
  return result;
}

Operand coalesce(const Call& call) {
  if (call.count() == 2) return regroup_by_tiler<value::coalesce_by>(call);
  return regrouped(call, value::coalesce(call.c, call.inner(0)));
}

Operand complement(const Call& call) {
  if (call.count() == 1) return of_layout<value::complement>(call);
  return as_layout(complement_within(call.c, call.layout(0), call.shape(1)));
}

Operand tile_to_shape(const Call& call) {
  if (call.count() == 2) return regrouped(call, value::tile_to_shape(call.c, call.inner(0), call.shape(1)));
  return regrouped(call, tile_to_shape_in_order(call.c, call.inner(0), call.shape(1), call.shape(2)));
}

Operand recast(const Call& call, bool wider) {
  const int64_t n = call.integer(1);
  const Tree factor = value::integer({n, 0});
  Operand result = regrouped(call, (wider ? value::upcast : value::downcast)(call.c, call.inner(0), factor));
  throw_if_failed(call.c);
  value::Swizzled& layout = result.value;
  const value::Num up = {wider ? n : 1, 0};
  const value::Num down = {wider ? 1 : n, 0};
  layout.offset = recast_offset(call.c, {layout.offset, 0}, up, down).factor;
  layout.swizzle = recast_swizzle(call.c, layout.swizzle, up.factor, down.factor);
  return result;
}

Operand group_modes(const Call& call) {
  return regrouped(call, value::group_modes(call.c, call.shape_or_layout(0), call.integers_from(1)));
}

Operand idx2crd(const Call& call) {
  require_points(call.c, as_tuple(call.shape(1)).tree());
  return as_tuple(value::idx2crd(call.c, call.coordinate(0, false), call.shape(1)));
}

Operand cosize(const Call& call) {
  if (call[0].kind == Kind::swizzled) return as_integer(value::cosize(call.c, call[0].value));
  return as_integer(value::cosize(call.c, call.layout(0)).factor);
}

constexpr size_t many = Tree::max_leaves;

constexpr Function table[] = {
    {"make_layout", "shape[, stride] | L, ...", 1, many, make_layout},
    {"row_major", "shape", 1, 1, of_shape<value::row_major>},
    {"make_identity_layout", "shape", 1, 1, of_shape<value::identity>},
    {"Swizzle", "bits, base, shift", 3, 3, swizzle},
    {"size", "L[, mode, ...]", 1, many, [](const Call& call) { return as_tuple(size_of(call.c, mode_named(call))); }},
    {"rank", "L[, mode, ...]", 1, many, [](const Call& call) { return as_integer(mode_named(call).rank()); }},
    {"depth", "L[, mode, ...]", 1, many, [](const Call& call) { return as_integer(mode_named(call).depth()); }},
    {"shape", "L[, mode, ...]", 1, many, [](const Call& call) { return as_tuple(mode_named(call)); }},
    {"stride", "L[, mode, ...]", 1, many, stride},
    {"cosize", "L", 1, 1, cosize},
    {"eval", "L, coordinate", 2, 2, eval},
    {"slice", "L, coordinate", 2, 2, slice},
    {"idx2crd", "index, shape", 2, 2, idx2crd},
    {"get", "L, mode, ...", 2, many, [](const Call& call) { return regrouped(call, mode_named(call)); }},
    {"select", "L, mode, ...", 2, many,
     [](const Call& call) { return regrouped(call, select(call.c, call.shape_or_layout(0), call.integers_from(1))); }},
    {"group_modes", "L, first, end", 3, 3, group_modes},
    {"flatten", "L", 1, 1, [](const Call& call) { return regrouped(call, flatten(call.c, call.shape_or_layout(0))); }},
    {"filter", "L", 1, 1, [](const Call& call) { return regrouped(call, filter(call.c, call.inner(0))); }},
    {"coalesce", "L[, profile]", 1, 2, coalesce},
    {"composition", "A, tiler", 2, 2, composition},
    {"complement", "A[, size]", 1, 2, complement},
    {"logical_divide", "A, tiler", 2, 2, regroup_by_tiler<value::logical_divide>},
    {"zipped_divide", "A, tiler", 2, 2, regroup_by_tiler<value::zipped_divide>},
    {"tiled_divide", "A, tiler", 2, 2, regroup_by_tiler<value::tiled_divide>},
    {"flat_divide", "A, tiler", 2, 2, regroup_by_tiler<value::flat_divide>},
    {"logical_product", "A, tiler", 2, 2, repeat_by_tiler<value::logical_product>},
    {"zipped_product", "A, tiler", 2, 2, repeat_by_tiler<value::zipped_product>},
    {"tiled_product", "A, tiler", 2, 2, repeat_by_tiler<value::tiled_product>},
    {"flat_product", "A, tiler", 2, 2, repeat_by_tiler<value::flat_product>},
    {"blocked_product", "A, B", 2, 2, repeat_by_layout<value::blocked_product>},
    {"raked_product", "A, B", 2, 2, repeat_by_layout<value::raked_product>},
    {"tile_to_shape", "L, shape[, order]", 2, 3, tile_to_shape},
    {"right_inverse", "L", 1, 1, of_layout<value::right_inverse>},
    {"left_inverse", "L", 1, 1, of_layout<value::left_inverse>},
    {"upcast", "L, n", 2, 2, [](const Call& call) { return recast(call, true); }},
    {"downcast", "L, n", 2, 2, [](const Call& call) { return recast(call, false); }},
};

}  // namespace

std::span<const Function> functions() { return table; }

}  // namespace weft::explorer
