// Every choice of which integers are static, for calls on which other libraries go wrong.
#include <boost/hana/cartesian_product.hpp>
#include <boost/hana/for_each.hpp>
#include <boost/hana/tuple.hpp>
#include <boost/hana/unpack.hpp>

#include "laws.hpp"
#include "typed_front.hpp"

namespace weft::test {
namespace {

namespace hana = boost::hana;

// visit(integers...) for each of the 2^n ways to give them as Int<N> or as int.
template <int... N, class Visit>
void sweep(Visit visit) {
  hana::for_each(hana::cartesian_product(hana::make_tuple(hana::make_tuple(Int<N>{}, N)...)),
                 [&](auto integers) { hana::unpack(integers, visit); });
}

auto matrix(auto rows, auto columns, auto row_stride, auto column_stride) {
  return make_layout(make_shape(rows, columns), make_stride(row_stride, column_stride));
}

// Counts the answers, all of which must obey the law.
template <auto Operation>
int answered(const char* name, const auto& a, const auto& b) {
  const auto result = outcome<Operation>(a, b);
  EXPECT_TRUE(!result || law(name).holds(to_tree(a), to_tree(b), *result));
  return result ? 1 : 0;
}

TEST(Sweep, ACarryIsAlwaysRefused) {
  int answers = 0;
  sweep<6, 7, 3, 2, 3>([&](auto rows, auto ld, auto count, auto step, auto other_step) {
    answers += answered<value::composition>("composition", matrix(rows, _2{}, _1{}, ld),
                                            matrix(count, _2{}, step, other_step));
  });
  EXPECT_EQ(answers, 0);
}

TEST(Sweep, ACompositionThatDividesIsAlwaysAnswered) {
  int answers = 0;
  sweep<10, 16, 3, 4, 5>([&](auto rows, auto ld, auto count, auto other_count, auto step) {
    answers += answered<value::composition>("composition", matrix(rows, _2{}, ld, _4{}),
                                            matrix(count, other_count, _1{}, step));
  });
  EXPECT_EQ(answers, 32);
}

TEST(Sweep, ACompositionThatNeedsCoalescingIsRightOrRefused) {
  int answers = 0;
  sweep<4, 3, 1, 4, 6>([&](auto rows, auto columns, auto step, auto ld, auto count) {
    answers += answered<value::composition>("composition", matrix(rows, columns, step, ld), count);
  });
  EXPECT_GE(answers, 4);  // at least whenever the three integers that decide the merge are static
}

TEST(Sweep, AGappedDivideIsAlwaysRefused) {
  int answers = 0;
  sweep<12, 2, 2, 1, 3>([&](auto length, auto rows, auto columns, auto step, auto ld) {
    answers += answered<value::logical_divide>("logical_divide", make_layout(length), matrix(rows, columns, step, ld));
  });
  EXPECT_EQ(answers, 0);
}

TEST(Sweep, APaddedLayoutIsAlwaysInverted) {
  sweep<8, 10, 64, 1>([&](auto rows, auto columns, auto ld, auto step) {
    const auto padded = matrix(rows, columns, ld, step);
    EXPECT_TRUE(law("left_inverse").holds(to_tree(padded), {}, to_tree(left_inverse(padded))));
  });
}

TEST(Sweep, OffsetsNeverWrap) {
  sweep<536870913, 4, 4, 1, 536870912>([&](auto rows, auto columns, auto ld, auto step, auto row) {
    EXPECT_EQ(int64_t{matrix(rows, columns, ld, step)(row, 0)}, 2147483648);
  });
}

}  // namespace
}  // namespace weft::test
