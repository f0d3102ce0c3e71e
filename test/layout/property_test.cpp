// The laws on seeded random layouts: as plain values, and with a random choice of their integers known only at run
// time.
#include "laws.hpp"
#include "random_layouts.hpp"

namespace weft::test {
namespace {

using value::Num;
using value::Op;
using value::Tree;

constexpr int cases = 20000;

class Laws : public testing::TestWithParam<Law> {
 protected:
  void draw_operands(RandomLayouts& random) {
    a = random.layout(4);
    b = GetParam().second == Law::Second::layout ? random.layout(3) : random.integer();
  }

  [[nodiscard]] std::string call() const {
    return std::string(GetParam().name) + "(" + explorer::layout_text(a) + ", " + explorer::layout_text(b) + ")";
  }

  Tree a;
  Tree b;
};

TEST_P(Laws, ValuesGetARightAnswerWheneverThereIsOne) {
  int answered = 0;
  for (int seed = 0; seed < cases; ++seed) {
    RandomLayouts random(seed);
    draw_operands(random);
    value::Context c;
    c.exact_limit = 1 << 16;  // keeps the rare long search from taking most of the time
    const Tree result = GetParam().operation(c, a, b);
    if (c.failure.fault == value::Fault::too_large_to_decide) continue;
    if (c.failed()) {
      ASSERT_FALSE(GetParam().has_answer(a, b)) << call() << ": " << to_error(c.failure).what();
    } else {
      ++answered;
      ASSERT_TRUE(GetParam().holds(a, b, result)) << call() << " gave " << explorer::layout_text(result);
    }
  }
  EXPECT_GT(answered, cases / 8);
}

// Runs a tape as a kernel would: in 32 bits where the tape says so, and with unsigned division.
class TapeRun {
 public:
  Tree hide_some(RandomLayouts& random, value::Context& c, Tree tree, bool strides_too) {
    const int64_t share = 1 + random.below(4);
    for (value::Leaf& leaf : tree) {
      if (random.below(4) < share) hide(c, leaf.extent);
      if (strides_too && random.below(4) < share) hide(c, leaf.stride);
    }
    return tree;
  }

  // False if a recorded condition fails.
  bool run(const value::Context& c) {
    for (int i = 0; i < c.step_count; ++i) {
      const value::Step& step = c.steps[i];
      if (step.op == Op::require && read(step.w) == 0) return false;
      if (step.op != Op::input) symbols_.push_back(compute(step));
    }
    return true;
  }

  [[nodiscard]] Tree reveal(Tree tree) const {
    for (value::Leaf& leaf : tree) {
      leaf.extent = {read(leaf.extent), 0};
      leaf.stride = {read(leaf.stride), 0};
    }
    return tree;
  }

 private:
  void hide(value::Context& c, Num& number) {
    symbols_.push_back(number.factor);
    number = c.input(true);
  }

  [[nodiscard]] int64_t read(Num x) const { return x.factor * symbols_[x.symbol]; }

  [[nodiscard]] int64_t compute(const value::Step& step) const {
    const int64_t x = read(step.x);
    const int64_t y = read(step.y);
    const uint64_t mask = step.narrow ? UINT32_MAX : UINT64_MAX;
    const uint64_t top = static_cast<uint64_t>(x) & mask;
    const uint64_t bottom = static_cast<uint64_t>(y) & mask;
    switch (step.op) {
      case Op::add: return x + y;
      case Op::mul: return x * y;
      case Op::div: return y == 0 ? 0 : static_cast<int64_t>(top / bottom);
      case Op::mod: return y == 0 ? 0 : static_cast<int64_t>(top % bottom);
      case Op::ceil_div: return y == 0 ? 0 : static_cast<int64_t>(((top + bottom - 1) & mask) / bottom);
      case Op::less: return x < y ? 1 : 0;
      case Op::equal: return x == y ? 1 : 0;
      case Op::both: return x & y;
      case Op::either: return x | y;
      case Op::select: return read(step.w) != 0 ? x : y;
      default: return 0;
    }
  }

  Values symbols_ = {1};
};

TEST_P(Laws, RunTimeIntegersGetARightAnswerOrARefusal) {
  int answered = 0;
  for (int seed = 0; seed < cases; ++seed) {
    RandomLayouts random(seed);
    draw_operands(random);
    value::Context c;
    c.exact_limit = 1 << 12;
    TapeRun tape;
    const Tree mixed_a = tape.hide_some(random, c, a, true);
    const Tree mixed_b = tape.hide_some(random, c, b, GetParam().second == Law::Second::layout);
    const Tree result = GetParam().operation(c, mixed_a, mixed_b);
    if (c.failed() || !tape.run(c)) continue;
    ++answered;
    ASSERT_TRUE(GetParam().holds(a, b, tape.reveal(result)))
        << call() << " gave " << explorer::layout_text(tape.reveal(result)) << " with seed " << seed;
  }
  EXPECT_GT(answered, cases / 20);
}

INSTANTIATE_TEST_SUITE_P(Each, Laws, testing::ValuesIn(laws()), testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test
