#include <atoms/shared_layouts.hpp>
#include <layout/analysis.hpp>
#include <map>
#include <set>

#include "laws.hpp"
#include "random_layouts.hpp"
#include "support/errors.hpp"

namespace weft::test {
namespace {

// The compiler proves the library's tiles conflict-free for ldmatrix and stmatrix, which go across the lines, and for
// cp.async, which goes along them.
template <class T, Major major, int Rows, int K>
constexpr bool proved() {
  using Tile = SharedLayout<T, major, Rows, K>;
  static_assert(bank_conflicts(Tile{}, matrix_access(sizeof(T))).conflict_free());
  static_assert(bank_conflicts(Tile{}, {sizeof(T), 16 / sizeof(T), Access::contiguous_mode}).conflict_free());
  return true;
}

// Each width of swizzle, and two blocks each way at the widest.
template <class T, int Bytes>
constexpr bool proved_both_ways =
    proved<T, Major::k, 16, Bytes / sizeof(T)>() && proved<T, Major::mn, Bytes / sizeof(T), 16>();

static_assert(proved_both_ways<short, 16> && proved_both_ways<short, 32> && proved_both_ways<short, 64> &&
              proved_both_ways<short, 128> && proved_both_ways<short, 256>);
static_assert(proved_both_ways<float, 64> && proved_both_ways<float, 128> && proved_both_ways<char, 128>);
static_assert(proved<short, Major::k, 128, 32>() && proved<short, Major::mn, 128, 32>());

using Rows64 = Layout<Shape<_8, _64>, Stride<_64, _1>>;
static_assert(bank_conflicts(Rows64{}, matrix_access()).ways == 8);
static_assert(smallest_swizzle(Rows64{}, matrix_access()).bits == 3);
static_assert(coalescing(Rows64{}, {.along = 1}).coalesced() && !coalescing(Rows64{}, {.along = 0}).coalesced());

auto rows_of(int rows, int columns, int ld) { return make_layout(make_shape(rows, columns), make_stride(ld, 1)); }

TEST(Banks, WholeStagesAreConflictFree) {
  const auto check = [](auto tile) {
    EXPECT_TRUE(bank_conflicts(tile, matrix_access()).conflict_free());
    EXPECT_TRUE(bank_conflicts(tile, {2, 8, Access::contiguous_mode}).conflict_free());
  };
  check(SharedLayout<short, Major::k, 256, 64, 4>{});
  check(SharedLayout<short, Major::mn, 256, 64, 4>{});
}

TEST(Banks, TextbookCases) {
  EXPECT_EQ(bank_conflicts(rows_of(32, 32, 32), {.along = 1}).ways, 1);
  EXPECT_EQ(bank_conflicts(rows_of(32, 32, 32), {.along = 0}).ways, 32);
  EXPECT_EQ(bank_conflicts(rows_of(32, 32, 33), {.along = 0}).ways, 1);
  EXPECT_EQ(bank_conflicts(make_layout(32, 2), {}).ways, 2);
  EXPECT_EQ(bank_conflicts(make_layout(32, 0), {}).ways, 1);                 // a broadcast
  EXPECT_EQ(bank_conflicts(make_layout(32), {.element_bytes = 1}).ways, 1);  // four threads to a word
  EXPECT_EQ(bank_conflicts(make_layout(32), {.element_bytes = 8}).phases, 2);
  EXPECT_EQ(bank_conflicts(rows_of(8, 64, 72), matrix_access()).ways, 1);
}

// The wavefronts of one request of 32 threads, word by word.
int64_t wavefronts_by_word(const Values& offsets, int bytes) {
  int64_t total = 0;
  const size_t phase = 128 / std::max(bytes, 4);
  for (size_t first = 0; first < offsets.size(); first += phase) {
    std::map<int64_t, std::set<int64_t>> words_in_bank;
    size_t busiest = 0;
    for (size_t thread = first; thread < first + phase && thread < offsets.size(); ++thread) {
      for (int64_t byte = 0; byte < bytes; ++byte) {
        const int64_t word = ((1 << 20) + offsets[thread] * bytes + byte) / 4;
        words_in_bank[word % 32].insert(word);
        busiest = std::max(busiest, words_in_bank[word % 32].size());
      }
    }
    total += static_cast<int64_t>(busiest);
  }
  return total;
}

TEST(Banks, AgreeWithACountOfEveryByteAndTheSwizzleFoundWorks) {
  int mended = 0;
  for (int seed = 0; seed < 1000; ++seed) {
    RandomLayouts random(seed);
    const value::Tree layout = random.layout(4);
    const Access access = {1 << random.below(5)};
    if (points(layout) == 0) continue;
    SCOPED_TRACE(explorer::layout_text(layout));
    Values offsets = values(layout);
    const BankConflicts conflicts = bank_conflicts(layout, access);
    ASSERT_EQ(conflicts.wavefronts, wavefronts_by_word(offsets, access.element_bytes));
    if (const SwizzleChoice choice = smallest_swizzle(layout, access); choice.bits > 0) {
      for (int64_t& offset : offsets) offset = swizzle_offset(choice.bits, choice.base, choice.shift, offset);
      ASSERT_EQ(wavefronts_by_word(offsets, access.element_bytes), conflicts.phases);
      ++mended;
    }
  }
  EXPECT_GT(mended, 20);
}

TEST(Banks, TheSmallestSwizzleIsTheHardwaresOwn) {
  for (const int bits : {1, 2, 3}) {
    const SwizzleChoice choice = smallest_swizzle(rows_of(64, 8 << bits, 8 << bits), matrix_access());
    EXPECT_EQ((Values{choice.bits, choice.base, choice.shift}), (Values{bits, 3, 3}));
  }
}

TEST(Banks, TakeAThreadValueLayout) {
  // An accumulator's pairs of floats, stored to a row-major tile.
  const Layout<Shape<Shape<_4, _8>, Shape<_2, _2>>, Stride<Stride<_32, _1>, Stride<_16, _8>>> accumulator;
  EXPECT_EQ(bank_conflicts(rows_of(16, 8, 32), accumulator, {4, 2}).ways, 4);
  EXPECT_EQ(bank_conflicts(rows_of(16, 8, 40), accumulator, {4, 2}).ways, 1);
}

TEST(Coalescing, CountsSectorsAndLines) {
  const auto counts = [](const Coalescing& c) { return Values{c.sectors, c.fewest_sectors, c.lines}; };
  const auto matrix = rows_of(100000, 100000, 100000);
  EXPECT_EQ(counts(coalescing(matrix, {.along = 1})), (Values{4, 4, 1}));
  EXPECT_EQ(counts(coalescing(matrix, {.along = 0})), (Values{32, 4, 32}));
  EXPECT_EQ(counts(coalescing(matrix, {.along = 1, .origin = 1})), (Values{5, 4, 2}));
  EXPECT_EQ(counts(coalescing(matrix, {.vector = 4, .along = 1})), (Values{16, 16, 4}));
  EXPECT_EQ(counts(coalescing(make_layout(32, 0), {})), (Values{1, 1, 1}));
}

TEST(Analysis, RefusesAnAccessThatCannotBeMade) {
  EXPECT_THAT([] { bank_conflicts(rows_of(8, 8, 9), {4, 4}); }, refused_with("not aligned", "9"));
  EXPECT_THAT([] { bank_conflicts(make_layout(32, 2), {4, 4}); }, refused_with("4 contiguous"));
  EXPECT_THAT([] { bank_conflicts(make_layout(32), {4, 8}); }, refused_with("8 elements of 4 bytes"));
  EXPECT_THAT([] { bank_conflicts(make_layout(32), {.along = 1}); }, refused_with("no mode 1"));
  EXPECT_THAT([] { bank_conflicts(make_layout(32), make_layout(33), {}); }, refused_with("element 32", "only 32"));
  EXPECT_THAT([] { bank_conflicts(make_layout(1 << 30), {}); }, refused_with("limit of 1048576"));
}

}  // namespace
}  // namespace weft::test
