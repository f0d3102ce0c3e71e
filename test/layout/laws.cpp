#include "laws.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace weft::test {

using value::Leaf;
using value::Tree;

int64_t points(const Tree& layout) {
  int64_t product = 1;
  for (const Leaf& leaf : layout) product *= leaf.extent.factor;
  return product;
}

int64_t at(const Tree& layout, int64_t index) {
  if (index < 0) return -at(layout, -index);
  int64_t sum = 0;
  for (const Leaf& leaf : layout) {
    if (&leaf == layout.end() - 1 || leaf.extent.factor == 0) return sum + index * leaf.stride.factor;
    sum += index % leaf.extent.factor * leaf.stride.factor;
    index /= leaf.extent.factor;
  }
  return sum;
}

Values values(const Tree& layout) {
  Values result(points(layout));
  for (size_t i = 0; i < result.size(); ++i) result[i] = at(layout, static_cast<int64_t>(i));
  return result;
}

namespace {

using Set = std::set<int64_t>;

Set set_of(const Values& list) { return {list.begin(), list.end()}; }
bool distinct(const Values& list) { return set_of(list).size() == list.size(); }
int64_t count(const Values& list) { return static_cast<int64_t>(list.size()); }
int64_t integer_of(const Tree& tree) { return tree.leaves[0].extent.factor; }

Values moving_values(Tree layout) {
  for (Leaf& leaf : layout) leaf.extent.factor = leaf.stride.factor == 0 ? 1 : leaf.extent.factor;
  return values(layout);
}

// Every x + y, with x fastest.
Values sums(const Values& xs, const Values& ys) {
  Values result;
  for (const int64_t y : ys) {
    for (const int64_t x : xs) result.push_back(x + y);
  }
  return result;
}

Values mapped(const Tree& layout, Values indices) {
  for (int64_t& index : indices) index = at(layout, index);
  return indices;
}

bool is_interval(const Values& list) {
  return distinct(list) && std::ranges::min(list) == 0 && std::ranges::max(list) == count(list) - 1;
}

// Tries every extent for the first leaf.
bool is_layout(const Values& list) {
  for (int64_t extent = 2; extent <= count(list); ++extent) {
    if (count(list) % extent != 0) continue;
    Values leaf;
    Values rest;
    for (int64_t i = 0; i < extent; ++i) leaf.push_back(i * list[1]);
    for (int64_t i = 0; i < count(list); i += extent) rest.push_back(list[i]);
    if (sums(leaf, rest) == list && is_layout(rest)) return true;
  }
  return list == Values{0} || list.empty();
}

// Whether `fine` is `coarse` with each integer replaced by a subtree of the same size.
bool refines(const Tree& fine, const Tree& coarse) {
  if (coarse.is_leaf()) return points(fine) == points(coarse);
  if (fine.is_leaf() || fine.rank() != coarse.rank()) return false;
  for (int i = 0; i < coarse.rank(); ++i) {
    if (!refines(fine.mode(i), coarse.mode(i))) return false;
  }
  return true;
}

// Where copies of `tile` go to fill the shortest interval of at least `bound`: always at the first hole.
std::optional<Values> tiling_places(const Values& tile, int64_t bound) {
  if (!distinct(tile) || std::ranges::min(tile) < 0) return std::nullopt;
  const int64_t give_up = bound + 2 * std::ranges::max(tile) + 2;
  std::vector<bool> filled(2 * give_up);
  Values places;
  for (int64_t place = 0; place <= give_up; ++place) {
    if (filled[place]) continue;
    if (place >= bound && place == count(places) * count(tile)) return places;
    for (const int64_t x : tile) {
      if (filled[place + x]) return std::nullopt;
      filled[place + x] = true;
    }
    places.push_back(place);
  }
  return std::nullopt;
}

bool coalesce_holds(const Tree& a, const Tree& /*b*/, const Tree& r) {
  return r.depth() <= 1 && values(r) == values(a);
}
bool filter_holds(const Tree& a, const Tree& /*b*/, const Tree& r) { return values(r) == moving_values(a); }
bool always(const Tree& /*a*/, const Tree& /*b*/) { return true; }

bool cosize_holds(const Tree& a, const Tree& /*b*/, const Tree& r) {
  return integer_of(r) == (points(a) == 0 ? 0 : std::ranges::max(values(a)) + 1);
}

bool eval_holds(const Tree& a, const Tree& b, const Tree& r) {
  return points(a) == 0 || integer_of(r) == at(a, integer_of(b));
}

bool composition_holds(const Tree& a, const Tree& b, const Tree& r) {
  return refines(r, b) && (points(a) == 0 || values(r) == mapped(a, values(b)));
}

bool composition_exists(const Tree& a, const Tree& b) {
  if (points(a) == 0 || points(b) == 0) return points(b) == 0;
  Values total = {0};
  for (const Leaf& leaf : b) {
    const Values along = mapped(a, values(Tree(leaf.extent, leaf.stride)));
    if (!is_layout(along)) return false;
    total = sums(total, along);
  }
  return total == mapped(a, values(b));
}

bool complement_exists(const Tree& a, const Tree& /*b*/) { return points(a) > 0 && distinct(moving_values(a)); }

bool complement_holds(const Tree& a, const Tree& b, const Tree& r) {
  if (!complement_exists(a, b)) return false;
  const Values places = values(r);
  if (tiling_places(moving_values(a), 1)) return places == tiling_places(moving_values(a), integer_of(b));
  const Values both = sums(moving_values(a), places);
  return std::ranges::is_sorted(places) && distinct(both) &&
         (integer_of(b) == 0 || (!both.empty() && std::ranges::max(both) + 1 >= integer_of(b)));
}

bool divide_holds(const Tree& a, const Tree& b, const Tree& r) {
  const auto places = points(b) == 0 ? std::nullopt : tiling_places(moving_values(b), points(a));
  return places && r.rank() == 2 && refines(r.mode(0), b) && values(r) == mapped(a, sums(values(b), *places));
}

// With a tile that starts densely the places are one leaf, and so the question is one of composition.
bool divide_exists(const Tree& a, const Tree& b) {
  if (points(b) == 0 || !is_interval(moving_values(b))) return false;
  const int64_t tile = count(moving_values(b));
  return composition_exists(a, pair(b, Tree({(points(a) + tile - 1) / tile, 0}, {tile, 0})));
}

bool product_holds(const Tree& a, const Tree& b, const Tree& r) {
  if (!complement_exists(a, b) || r.rank() != 2 || values(r.mode(0)) != values(a) || !refines(r.mode(1), b))
    return false;
  if (points(b) == 0) return true;
  std::map<int64_t, int64_t> place_of;
  for (int64_t j = 0; j < points(b); ++j) {
    if (place_of.emplace(at(b, j), at(r.mode(1), j)).first->second != at(r.mode(1), j)) return false;
  }
  const Values tile = moving_values(a);
  const auto tiling = tiling_places(tile, count(tile) * (place_of.rbegin()->first + 1));
  Values places;
  for (const auto& [copy, place] : place_of) {
    if (tiling && copy >= 0 && (*tiling)[copy] != place) return false;
    places.push_back(place);
  }
  return distinct(sums(tile, places));
}

bool product_exists(const Tree& a, const Tree& /*b*/) { return points(a) > 0 && is_interval(moving_values(a)); }

// The first index of each of 0, 1, 2, ... up to the first value missed.
Values run_indices(const Tree& a) {
  const Values all = values(a);
  Values indices;
  for (auto found = std::ranges::find(all, 0); found != all.end(); found = std::ranges::find(all, count(indices))) {
    indices.push_back(found - all.begin());
  }
  return indices;
}

bool is_index_of(const Tree& a, int64_t index, int64_t x) {
  return index >= 0 && index < points(a) && at(a, index) == x;
}

bool right_inverse_holds(const Tree& a, const Tree& /*b*/, const Tree& r) {
  for (int64_t i = 0; i < points(r); ++i) {
    if (!is_index_of(a, at(r, i), i)) return false;
  }
  return !distinct(moving_values(a)) || points(r) == count(run_indices(a));
}

bool right_inverse_exists(const Tree& a, const Tree& /*b*/) {
  return points(a) > 0 && (!distinct(moving_values(a)) || is_layout(run_indices(a)));
}

bool left_inverse_holds(const Tree& a, const Tree& /*b*/, const Tree& r) {
  return std::ranges::all_of(values(a), [&](int64_t x) { return x < points(r) && is_index_of(a, at(r, x), x); });
}

// Tries every small layout of two leaves.
bool left_inverse_exists(const Tree& a, const Tree& b) {
  if (points(a) == 0 || points(a) > 12) return false;
  for (int64_t radix = 1; radix <= 12; ++radix) {
    for (int64_t strides = 0; strides < 13 * 13; ++strides) {
      const Tree guess = pair(Tree({radix, 0}, {strides % 13 - 6, 0}), Tree({1000, 0}, {strides / 13 - 6, 0}));
      if (left_inverse_holds(a, b, guess)) return true;
    }
  }
  return false;
}

// The distinct floor(x / n), in order of appearance.
Values words(const Values& list, int64_t n) {
  Values result;
  for (const int64_t x : list) {
    const int64_t word = (x - (x % n + n) % n) / n;
    if (std::ranges::find(result, word) == result.end()) result.push_back(word);
  }
  return result;
}

bool upcast_holds(const Tree& a, const Tree& b, const Tree& r) {
  if (integer_of(b) < 1 || !congruent(a, r)) return false;
  for (int i = 0; i < a.count; ++i) {
    const Values before = values(Tree(a.leaves[i].extent, a.leaves[i].stride));
    const Values after = values(Tree(r.leaves[i].extent, r.leaves[i].stride));
    if (after != (a.leaves[i].stride.factor == 0 ? before : words(before, integer_of(b)))) return false;
  }
  return set_of(values(r)) == set_of(words(values(a), integer_of(b)));
}

bool upcast_exists(const Tree& a, const Tree& b) {
  if (integer_of(b) < 1) return false;
  Tree guess = a;
  for (Leaf& leaf : guess) {
    if (leaf.stride.factor == 0) continue;
    const Values list = words(values(Tree(leaf.extent, leaf.stride)), integer_of(b));
    leaf.extent = {count(list), 0};
    leaf.stride = {list.size() > 1 ? list[1] : 0, 0};
  }
  return upcast_holds(a, b, guess);
}

bool downcast_holds(const Tree& a, const Tree& b, const Tree& r) {
  Values starts = values(a);
  for (int64_t& x : starts) x *= integer_of(b);
  Values expected = sums(values(value::integer({integer_of(b), 0})), starts);
  Values actual = values(r);
  std::ranges::sort(expected);
  std::ranges::sort(actual);
  return integer_of(b) > 0 && congruent(a, r) && actual == expected;
}

bool downcast_exists(const Tree& a, const Tree& b) {
  return integer_of(b) > 0 &&
         std::ranges::any_of(a, [](const Leaf& leaf) { return leaf.stride.factor == 1 || leaf.extent.factor == 1; });
}

template <Tree (*operation)(value::Context&, const Tree&)>
Tree unary(value::Context& c, const Tree& a, const Tree& /*b*/) {
  return operation(c, a);
}

}  // namespace

const std::vector<Law>& laws() {
  using enum Law::Second;
  static const std::vector<Law> all = {
      {"coalesce", unary<value::coalesce>, none, coalesce_holds, always},
      {"filter", unary<value::filter>, none, filter_holds, always},
      {"cosize", unary<value::cosize_of>, none, cosize_holds, always},
      {"eval", value::evaluate, integer, eval_holds, always},
      {"composition", value::composition, layout, composition_holds, composition_exists},
      {"complement", value::complement_within, integer, complement_holds, complement_exists},
      {"logical_divide", value::logical_divide, layout, divide_holds, divide_exists},
      {"logical_product", value::logical_product, layout, product_holds, product_exists},
      {"right_inverse", unary<value::right_inverse>, none, right_inverse_holds, right_inverse_exists},
      {"left_inverse", unary<value::left_inverse>, none, left_inverse_holds, left_inverse_exists},
      {"upcast", value::upcast, integer, upcast_holds, upcast_exists},
      {"downcast", value::downcast, integer, downcast_holds, downcast_exists},
  };
  return all;
}

const Law& law(std::string_view name) {
  return *std::ranges::find_if(laws(), [&](const Law& law) { return law.name == name; });
}

}  // namespace weft::test
