// A typed layout as a value with its run-time integers filled in, for pictures and analysis on the host.
#pragma once

#include "layout.hpp"

namespace weft {

// Of an integer, a tuple, a tiler or a layout.
template <class T>
constexpr value::Tree to_tree(const T& x) {
  value::Context c;
  value::Tree tree;
  detail::describe(c, detail::parts_of<T>, tree);
  value::throw_if_failed(c);
  int64_t symbols[2 * value::Tree::max_leaves + 1] = {1};
  int64_t* inputs = symbols + 1;
  detail::gather(x, inputs);
  for (value::Leaf& leaf : tree) {
    leaf.extent = {leaf.extent.factor * symbols[leaf.extent.symbol], 0};
    leaf.stride = {leaf.stride.factor * symbols[leaf.stride.symbol], 0};
  }
  return tree;
}

constexpr value::Tree to_tree(const value::Tree& tree) { return tree; }

template <class S, class D>
constexpr value::Swizzled to_value(const Layout<S, D>& layout) {
  return {to_tree(layout)};
}
template <class W, class O, class L>
constexpr value::Swizzled to_value(const SwizzledLayout<W, O, L>& layout) {
  return {to_tree(layout.inner()), {W::bits, W::base, W::shift}, static_cast<int64_t>(layout.offset())};
}
constexpr value::Swizzled to_value(const value::Tree& layout) { return {layout}; }
constexpr value::Swizzled to_value(const value::Swizzled& layout) { return layout; }

}  // namespace weft
