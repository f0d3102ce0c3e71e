// Small seeded layouts. They are constexpr, so that the compile-time front gets the same ones.
#pragma once

#include <layout/layout.hpp>

namespace weft::test {

class RandomLayouts {
 public:
  constexpr explicit RandomLayouts(uint64_t seed) : state_(seed * 0x9e3779b97f4a7c15U + 1) {}

  constexpr int64_t below(int64_t bound) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<int64_t>(state_ >> 33U) % bound;
  }

  constexpr value::Tree integer() { return value::integer({below(3) == 0 ? below(100) : below(9), 0}); }

  // Half are permuted compact layouts with a little padding, on which operations mostly have an answer.
  constexpr value::Tree layout(int max_leaves) {
    value::Tree tree;
    const int count = 1 + static_cast<int>(below(max_leaves));
    for (int i = 0; i < count; ++i) tree.push({extent(), 0}, {below(14), 0});
    if (below(2) == 0) pack(tree);
    for (value::Leaf& leaf : tree) {
      if (below(14) == 0) leaf.stride.factor *= below(3) == 0 ? 0 : -1;
    }
    if (count > 2 && below(2) == 0) tree.bracket(1);
    if (count > 1 || below(4) == 0) tree.bracket();
    return tree;
  }

 private:
  constexpr int64_t extent() {
    constexpr int64_t common[] = {1, 2, 2, 2, 3, 3, 4, 4, 5, 6};
    return below(80) == 0 ? 0 : common[below(10)];
  }

  constexpr void pack(value::Tree& tree) {
    int64_t stride = 1;
    uint64_t placed = 0;
    for (int left = tree.count; left > 0;) {
      const int64_t i = below(tree.count);
      if ((placed >> i & 1U) != 0) continue;
      placed |= uint64_t{1} << i;
      if (below(4) == 0) stride = below(3) == 0 ? stride + 1 : stride * 2;
      tree.leaves[i].stride.factor = stride;
      stride *= tree.leaves[i].extent.factor;
      --left;
    }
  }

  uint64_t state_;
};

}  // namespace weft::test
