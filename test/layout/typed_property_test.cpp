// The laws on seeded random layouts that the compiler draws: as static types, and with some integers at run time.
#include "laws.hpp"
#include "random_layouts.hpp"
#include "typed_front.hpp"

namespace weft::test {
namespace {

using value::Tree;

constexpr int seeds = 16;

constexpr Tree drawn_layout(value::Context& /*c*/, const Tree& seed, const Tree& max_leaves) {
  return RandomLayouts(seed.leaves[0].extent.factor).layout(static_cast<int>(max_leaves.leaves[0].extent.factor));
}

template <int Seed, int MaxLeaves>
using Drawn = detail::LayoutOf<drawn_layout, Int<Seed>, Int<MaxLeaves>>;

template <Law::Second second, int Seed>
using SecondOperand = std::conditional_t<second == Law::Second::layout, Drawn<Seed + 1000, 2>, Int<Seed % 5 + 1>>;

struct Tally {
  int answered_statically = 0;
  int answered_at_run_time = 0;
};

void check(const Law& law, const Tree& a, const Tree& b, const std::optional<Tree>& fixed,
           const std::optional<Tree>& mixed, Tally& tally) {
  SCOPED_TRACE(explorer::layout_text(a) + ", " + explorer::layout_text(b));
  EXPECT_TRUE(fixed ? law.holds(a, b, *fixed) : !law.has_answer(a, b));
  EXPECT_TRUE(!mixed || law.holds(a, b, *mixed));
  tally.answered_statically += fixed ? 1 : 0;
  tally.answered_at_run_time += mixed ? 1 : 0;
}

template <auto Operation, Law::Second second, int Seed>
void check_seed(const Law& law, Tally& tally) {
  const Drawn<Seed, 3> a;
  const SecondOperand<second, Seed> b;
  constexpr uint64_t mask = Seed % 4 == 0 ? UINT64_MAX : RandomLayouts(Seed).below(1 << 12);
  if constexpr (second == Law::Second::none) {
    check(law, to_tree(a), to_tree(b), outcome<Operation>(a), outcome<Operation>(at_run_time<mask>(a)), tally);
  } else {
    check(law, to_tree(a), to_tree(b), outcome<Operation>(a, b),
          outcome<Operation>(at_run_time<mask>(a), at_run_time<(mask >> 6)>(b)), tally);
  }
}

template <auto Operation, Law::Second second>
void check_law(const char* name) {
  Tally tally;
  [&]<int... Seed>(detail::Indices<Seed...>) {
    (check_seed<Operation, second, Seed>(law(name), tally), ...);
  }(detail::IndicesBelow<seeds>{});
  EXPECT_GE(tally.answered_statically, 3);
  EXPECT_GE(tally.answered_at_run_time, 2);
}

using enum Law::Second;

TEST(TypedLaws, Coalesce) { check_law<value::coalesce, none>("coalesce"); }
TEST(TypedLaws, Filter) { check_law<value::filter, none>("filter"); }
TEST(TypedLaws, Composition) { check_law<value::composition, layout>("composition"); }
TEST(TypedLaws, Complement) { check_law<value::complement_within, integer>("complement"); }
TEST(TypedLaws, Divide) { check_law<value::logical_divide, layout>("logical_divide"); }
TEST(TypedLaws, Product) { check_law<value::logical_product, layout>("logical_product"); }
TEST(TypedLaws, RightInverse) { check_law<value::right_inverse, none>("right_inverse"); }
TEST(TypedLaws, LeftInverse) { check_law<value::left_inverse, none>("left_inverse"); }
TEST(TypedLaws, Upcast) { check_law<value::upcast, integer>("upcast"); }
TEST(TypedLaws, Downcast) { check_law<value::downcast, integer>("downcast"); }

template <class L>
void expect_values(const L& layout) {
  Values found;
  for (int i = 0; i < size(layout); ++i) found.push_back(layout(i));
  EXPECT_EQ(found, values(to_tree(layout))) << explorer::layout_text(to_tree(layout));
}

TEST(TypedLaws, Indexing) {
  []<int... Seed>(detail::Indices<Seed...>) {
    (expect_values(Drawn<Seed, 5>{}), ...);
    (expect_values(at_run_time<Seed * 37 + 1>(Drawn<Seed, 5>{})), ...);
  }(detail::IndicesBelow<seeds>{});
}

}  // namespace
}  // namespace weft::test
