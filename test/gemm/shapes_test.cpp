// Any size, order, leading dimension, offset and kind of batch computes, and nothing outside the operands is touched.
#include "harness.hpp"

namespace weft::test {
namespace {

constexpr Order row = Order::row;
constexpr Order column = Order::column;

// The Ragged tests have no guard bands, for compute-sanitizer: --gtest_filter='Ragged.*'
TEST(Ragged, AllOrders) {
  for (const Order a : orders) {
    for (const Order b : orders) {
      for (const int alignment : {1, 8}) {
        EXPECT_TRUE(computes({.m = 131,
                              .n = 77,
                              .k = 141,
                              .a = {a, 0, alignment},
                              .b = {b, 0, alignment},
                              .d = {a, 0, alignment},
                              .beta = 0.5F,
                              .guard_bands = false}));
      }
    }
  }
}

TEST(Ragged, SkinnySplitAndBatched) {
  for (const int alignment : {1, 8}) {
    for (Case test :
         {Case{.m = 3, .n = 259, .k = 517}, Case{.m = 67, .n = 35, .k = 1029, .split_k = 3},
          Case{.m = 13, .n = 9, .k = 11, .batch_count = 37}, Case{.m = 35, .n = 19, .k = 21, .input = Type::f32},
          Case{.m = 3, .n = 5, .k = 7, .batch_count = 37, .input = Type::f32},
          Case{.m = 261, .n = 269, .k = 75, .input = Type::f16, .output = Type::f32, .max_sms = 2}}) {
      test.a.alignment = test.b.alignment = test.d.alignment = alignment;
      test.guard_bands = false;
      EXPECT_TRUE(computes(test));
    }
  }
}

class EachMix : public testing::TestWithParam<Mix> {};

TEST_P(EachMix, EveryOrder) {
  for (const Order a : orders) {
    for (const Order b : orders) {
      for (const Order d : orders) {
        const Case aligned = {
            .m = 72, .n = 40, .k = 88, .a = {a, 0, well_aligned}, .b = {b, 0, well_aligned}, .d = {d}};
        const Case ragged = {.m = 37, .n = 67, .k = 45, .a = {a}, .b = {b}, .d = {d}, .alpha = -1.5, .beta = 0.75};
        EXPECT_TRUE(computes(aligned.in(GetParam())));
        EXPECT_TRUE(computes(ragged.in(GetParam())));
      }
    }
  }
}

// Each kernel takes some operands as they are, and has the others transposed, split, widened or realigned first.
TEST_P(EachMix, EveryPreparation) {
  for (const Order order : orders) {
    const Storage odd = {.order = order, .padding = 2, .offset = 1, .gap = 1};
    const Storage aligned = {.order = order, .alignment = well_aligned};
    Storage pointers = odd;
    pointers.batching = Batching::pointers;
    for (const Case& test : {Case{.m = 67, .n = 13, .k = 135, .a = odd, .b = aligned, .d = odd},
                             Case{.m = 11, .n = 35, .k = 9, .batch_count = 2, .a = aligned, .b = odd},
                             Case{.m = 5,
                                  .n = 9,
                                  .k = 33,
                                  .batch_count = 2,
                                  .a = pointers,
                                  .b = {.order = order, .batching = Batching::broadcast},
                                  .d = pointers}}) {
      Case unguarded = test.in(GetParam());
      unguarded.guard_bands = order == row;
      EXPECT_TRUE(every_family_computes(unguarded));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Shapes, EachMix, testing::ValuesIn(main_mixes));

TEST(Shapes, EveryMixOfTypes) {
  uint64_t seed = 0;
  for (const Mix mix : all_mixes()) {
    const std::vector<const char*> kernels = kernels_for(mix);
    Case test = Case{.m = 19, .n = 35, .k = 70, .d = {orders[seed / 4 % 2]}, .beta = 0.5, .seed = seed}.in(mix);
    EXPECT_TRUE(computes(test));
    test.kernel = kernels[seed++ % kernels.size()];
    EXPECT_TRUE(computes(test));
  }
}

TEST(Shapes, Tiny) {
  EXPECT_TRUE(computes({.m = 2, .n = 4, .k = 3, .input = Type::f16}));
  EXPECT_TRUE(computes({.m = 17, .n = 16, .k = 16, .input = Type::s8, .output = Type::s32}));
  for (const Mix mix : main_mixes) EXPECT_TRUE(every_family_computes(Case{}.in(mix)));
  for (const int m : {1, 17}) {
    for (const int n : {1, 9}) {
      for (const int k : {1, 8}) EXPECT_TRUE(computes({.m = m, .n = n, .k = k}));
    }
  }
}

TEST(Shapes, OddPitchAtAnOddOffset) {
  for (const Mix mix : main_mixes) {
    const Storage odd = {.padding = 1, .offset = 1};
    EXPECT_TRUE(computes(Case{.m = 64, .n = 64, .k = 64, .a = odd, .b = odd, .d = odd, .beta = 1}.in(mix)));
  }
}

TEST(Shapes, OneOperandMisaligned) {
  for (const int elements : {1, 2, 4}) {
    for (const Storage odd : {Storage{.padding = elements}, Storage{.offset = elements}, Storage{.gap = elements}}) {
      const Case aligned = {.m = 72, .n = 80, .k = 72, .batch_count = odd.gap > 0 ? 2 : 1, .c = Storage{}, .beta = 1};
      Case tests[] = {aligned, aligned, aligned, aligned};
      tests[0].a = tests[1].b = tests[2].d = odd;
      tests[3].c = odd;
      for (const Case& test : tests) EXPECT_TRUE(computes(test));
    }
  }
}

TEST(Shapes, PaddingAfterARaggedRowIsLeftAlone) {
  const Storage padded = {.padding = 8, .alignment = 8};
  for (const int n : {1, 63, 65, 130}) {
    EXPECT_TRUE(computes({.m = 70, .n = n, .k = 61, .a = padded, .b = padded, .d = padded, .beta = 2}));
  }
}

TEST(Shapes, CInAnotherOrderThanD) {
  for (const Mix mix : main_mixes) {
    for (const Order d : orders) {
      EXPECT_TRUE(computes(Case{.m = 72, .n = 136, .k = 32, .c = Storage{flipped(d)}, .d = {d}, .beta = -1}.in(mix)));
    }
  }
}

TEST(Shapes, ACWithNoLeadingDimensionIsABias) {
  for (const Mix mix : main_mixes) {
    for (const Order order : orders) {
      Problem problem(Case{.m = 34, .n = 34, .k = 32, .c = Storage{order}, .beta = 1}.in(mix));
      if (!problem.c) FAIL() << "the case has a C";
      GuardedMatrix& c = *problem.c;
      problem.options.c.ld = 0;
      for (int i = 0; i < 34 * 34; ++i) {
        c.set(i / 34, i % 34, order == row ? c.element(0, i % 34) : c.element(i / 34, 0));
      }
      problem.launch();
      c.upload();  // only now, so that the call saw other numbers in the other lines
      EXPECT_TRUE(problem.verify());
    }
  }
}

TEST(Empty, NoRowsColumnsOrMatricesDoesNothing) {
  EXPECT_TRUE(computes({.m = 0, .n = 8, .k = 8, .beta = 1}));
  EXPECT_TRUE(computes({.m = 8, .n = 0, .k = 8, .beta = 1}));
  EXPECT_TRUE(computes({.m = 8, .n = 8, .k = 8, .batch_count = 0}));
  EXPECT_TRUE(computes({.m = 0, .n = 0, .k = 0, .guard_bands = false})) << "null pointers";
}

TEST(Empty, NoKGivesBetaTimesC) {
  for (const Mix mix : main_mixes) {
    EXPECT_TRUE(computes(Case{.m = 33, .n = 72, .k = 0, .beta = 3}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = 64, .n = 64, .k = 0, .guard_bands = false}.in(mix)));
  }
  EXPECT_TRUE(computes({.m = 9, .n = 5, .k = 0, .batch_count = 3, .c = Storage{column}, .beta = 1}));
}

TEST(Batches, Strided) {
  for (const Mix mix : main_mixes) {
    EXPECT_TRUE(computes(Case{.m = 4, .n = 4, .k = 4, .batch_count = 131, .b = {row}}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = 16, .n = 16, .k = 16, .batch_count = 35, .beta = 1}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = 69, .n = 37, .k = 64, .batch_count = 3, .a = {.gap = 24}, .d = {.gap = 3}}.in(mix)));
  }
  EXPECT_TRUE(computes({.m = 1, .n = 128, .k = 512, .batch_count = 9}));
  EXPECT_TRUE(computes({.m = 24, .n = 40, .k = 512, .batch_count = 3, .beta = 1, .split_k = 2}));
}

TEST(Batches, BroadcastAndPointerArrays) {
  constexpr Batching all[] = {Batching::strided, Batching::broadcast, Batching::pointers};
  for (const Batching a : all) {
    for (const Batching b : all) {
      const Batching d = a == Batching::pointers ? a : Batching::strided;
      for (const int size : {8, 72}) {
        EXPECT_TRUE(computes({.m = size,
                              .n = size,
                              .k = size,
                              .batch_count = 5,
                              .a = {.batching = a},
                              .b = {.order = column, .batching = b},
                              .c = Storage{.batching = b},
                              .d = {.batching = d},
                              .beta = 0.5F}));
      }
    }
  }
}

// The host cannot see how the pointers are aligned.
TEST(Batches, MisalignedPointersInAnArray) {
  const Storage odd = {.offset = 1, .gap = 1, .batching = Batching::pointers};
  for (const Mix mix : main_mixes) {
    EXPECT_TRUE(
        computes(Case{.m = 40, .n = 64, .k = 48, .batch_count = 9, .a = odd, .b = odd, .d = odd, .beta = 1}.in(mix)));
  }
}

}  // namespace
}  // namespace weft::test
