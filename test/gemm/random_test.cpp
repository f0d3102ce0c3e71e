// Seeded random problems. WEFT_TEST_SEED=N draws other ones.
#include <cmath>
#include <cstdlib>

#include "harness.hpp"

namespace weft::test {
namespace {

class Dice {
 public:
  explicit Dice(uint64_t seed) : seed_(seed) {}

  uint64_t bits() { return random_bits(seed_, draws_++); }
  bool one_in(int times) { return bits() % times == 0; }
  template <class T, size_t Count>
  T pick(const T (&choices)[Count]) {
    return choices[bits() % Count];
  }
  int64_t log_uniform(double largest) {
    return static_cast<int64_t>(std::pow(largest + 1, random_uniform(seed_, draws_++, 0, 1)));
  }

 private:
  uint64_t seed_;
  uint64_t draws_ = 0;
};

// Half of the problems are aligned throughout, or the fastest kernels would hardly ever be drawn.
Storage draw_storage(Dice& dice, bool aligned, bool input) {
  Storage storage{.order = dice.pick(orders), .padding = dice.pick({0, 0, 1, 6, 8, 64})};
  if (aligned || dice.one_in(2)) {
    storage.alignment = dice.pick({8, well_aligned});
    storage.offset = dice.pick({0, storage.alignment});
    storage.gap = dice.pick({0, 2 * storage.alignment});
  } else {
    storage.offset = dice.pick({0, 1, 2, 3, 4});
    storage.gap = dice.pick({0, 1, 4});
  }
  if (input && dice.one_in(8)) storage.batching = Batching::broadcast;
  if (!aligned && dice.one_in(12)) storage.batching = Batching::pointers;
  return storage;
}

std::optional<Scaling> draw_scaling(Dice& dice) {
  if (dice.one_in(3)) return {};
  const Storage storage = {.order = dice.pick(orders),
                           .padding = dice.pick({0, 1}),
                           .batching = dice.pick({Batching::strided, Batching::broadcast})};
  return Scaling{dice.pick({Span::all, Span::block, Span::one}), dice.one_in(2), storage};
}

// Half are of 16 bits, which have the most kernels.
Mix draw_mix(Dice& dice) {
  if (dice.one_in(2)) return main_mixes[dice.bits() % 4];
  return dice.one_in(2) ? dice.pick(main_mixes) : all_mixes()[dice.bits() % all_mixes().size()];
}

Case draw_case(Dice& dice) {
  const Mix mix = draw_mix(dice);
  const int cost = (bits_of(mix.a) > 16 ? 4 : 1) * (is_complex(mix.a) ? 4 : 1);
  const int64_t max_multiply_adds = (emulated ? 1 << 23 : int64_t{1} << 32) / cost;
  const int64_t max_elements = emulated ? 1 << 18 : 1 << 22;
  const auto draw_size = [&] {
    const int64_t size = dice.log_uniform(emulated ? 700 : 8192);
    return dice.one_in(3) ? (size + 63) / 64 * 64 : size;
  };
  Case test;
  do {
    test = {.m = draw_size(), .n = draw_size(), .k = draw_size()};
    if (dice.one_in(4)) test.batch_count = dice.log_uniform(emulated ? 20 : 2000);
  } while (test.batch_count * test.m * test.n * test.k > max_multiply_adds ||
           test.batch_count * (test.m * test.k + test.k * test.n + test.m * test.n) > max_elements);

  test = test.in(mix);
  const bool aligned = dice.one_in(2);
  test.a = draw_storage(dice, aligned, true);
  test.b = draw_storage(dice, aligned, true);
  if (dice.one_in(2)) test.c = draw_storage(dice, aligned, true);
  test.d = draw_storage(dice, aligned, false);
  test.alpha = dice.pick({1.F, 1.F, 1.F, -1.F, 0.3F, 2.5F, -0.01F, 0.F});
  test.beta = dice.pick({0.F, 0.F, 1.F, -0.7F});
  if (is_complex(mix.a)) {
    test.alpha.imag = dice.pick({0.F, -0.6F});
    test.beta.imag = dice.pick({0.F, 1.5F});
    test.a.conjugate = dice.one_in(2);
    test.b.conjugate = dice.one_in(2);
  }
  if (is_fp8(mix.a)) {
    test.scale_a = draw_scaling(dice);
    test.scale_b = draw_scaling(dice);
  }
  test.workspace = !dice.one_in(10);
  test.scalars_on_device = dice.one_in(5);
  test.max_sms = dice.pick({0, 0, 0, 0, 1, 2, 7});
  test.seed = dice.bits();
  return test;
}

class Random : public testing::TestWithParam<int> {};

TEST_P(Random, Computes) {
  const char* given = std::getenv("WEFT_TEST_SEED");
  Dice dice(random_bits(given != nullptr ? std::stoull(given) : 0, GetParam()));
  for (int i = 0; i < 50; ++i) ASSERT_TRUE(computes(draw_case(dice)));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Random, testing::Range(0, 10));

}  // namespace
}  // namespace weft::test
