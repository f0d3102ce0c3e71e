#include <algorithm>
#include <layout/atoms.hpp>
#include <layout/evaluate.hpp>
#include <layout/operand.hpp>

#include "laws.hpp"
#include "reference_tables.hpp"
#include "support/errors.hpp"

namespace weft::test {
namespace {

using explorer::AtomOperand;
using explorer::find_atom;

value::Tree layout_of(const char* text) { return explorer::evaluate(text).tree(); }

int64_t held(const AtomOperand& operand, int64_t thread, int64_t slot) {
  return at(operand.thread_values, thread + points(operand.thread_values.mode(0)) * slot);
}

TEST(Atoms, MatchTheReferenceTable) {
  const auto rows = read_reference_table("atoms.tsv");
  if (rows.empty()) GTEST_SKIP() << reference_table_path("atoms.tsv") << " is absent";
  for (const auto& row : rows) {
    SCOPED_TRACE(row.at(0) + " " + row.at(1));
    const AtomOperand operand = tiled_operands(find_atom(row[0]), {.operand = row[1]}).at(0);
    const value::Tree expected = layout_of(row.at(3).c_str());
    EXPECT_EQ(find_atom(row[0]).name, row[0]);
    EXPECT_EQ(explorer::shape_text(operand.shape), row[2]);
    EXPECT_EQ(points(operand.thread_values.mode(0)), points(expected.mode(0)));
    EXPECT_EQ(values(operand.thread_values), values(expected));
  }
}

TEST(Atoms, EveryElementOfEveryAtomHasAHolder) {
  for (const explorer::Atom& atom : explorer::atoms()) {
    for (const AtomOperand& operand : tiled_operands(atom, {})) {
      const Figure figure = draw_operand(operand);
      if (!figure.grid) continue;
      EXPECT_FALSE(std::ranges::any_of(figure.grid->cells, &std::string::empty, &Grid::Cell::text)) << atom.name;
    }
  }
}

// As the PTX manual has it: of 8-bit types, lane 4g + 2h + r has the metadata of groups 8h on in row g + 8r.
TEST(Atoms, SparseOnesHaveHalfOfAAndItsMetadata) {
  const auto operands = tiled_operands(find_atom("mma.sp.s8"), {.arrangement = layout_of("(2,1)")});
  std::vector<std::string> shapes(operands.size());
  std::ranges::transform(operands, shapes.begin(),
                         [](const AtomOperand& x) { return x.name + explorer::shape_text(x.shape); });
  EXPECT_THAT(shapes, testing::ElementsAre("A(32,32)", "B(8,64)", "C(32,8)", "E(32,16)"));
  EXPECT_EQ(held(operands[3], 32 + 4 * 5 + 2 + 1, 0), 16 + 5 + 8 + 32 * 8);
}

// As the PTX manual has it: lane 8j + r names row r of matrix j, and lane 4r + p receives that row's pair p.
TEST(Atoms, LdmatrixDealsRowsToLanes) {
  const auto sides = tiled_operands(find_atom("ldmatrix.x4"), {});
  const auto transposed = tiled_operands(find_atom("ldmatrix.x4.trans"), {});
  for (int lane = 0; lane < 32; ++lane) {
    for (int slot = 0; slot < 8; ++slot) {
      const int pair_place = lane % 4 * 2 + slot % 2;
      EXPECT_EQ(held(sides[0], lane, slot), lane + 32 * slot);
      EXPECT_EQ(held(sides[1], lane, slot), slot / 2 * 8 + lane / 4 + 32 * pair_place);
      EXPECT_EQ(held(transposed[1], lane, slot), slot / 2 * 8 + pair_place + 32 * (lane / 4));
    }
  }
}

TEST(Atoms, ATiledMmaPutsEachWarpOnItsOwnBlock) {
  const auto operands = tiled_operands(find_atom("mma.m16n8k16.bf16"), {.arrangement = layout_of("(2,2):(2,1)")});
  EXPECT_EQ(explorer::shape_text(operands[2].shape), "(32,16)");
  EXPECT_EQ(held(operands[2], 32, 0), 32 * 8);
  EXPECT_EQ(held(operands[2], 64, 0), 16);
  EXPECT_EQ(held(operands[0], 32, 0), held(operands[0], 0, 0));
}

TEST(Atoms, ACopyForAnMmaDeliversItsFragment) {
  const explorer::Atom& mma = find_atom("mma.m16n8k16.bf16");
  const auto sides = tiled_operands(find_atom("ldmatrix.x4"), {.mma = &mma, .operand = "A"});
  EXPECT_EQ(values(sides[1].thread_values), values(mma.operands[0].thread_values));
}

TEST(Atoms, RefuseWhatCannotBeTiled) {
  EXPECT_THAT([] { find_atom("mma.m16n8k17"); }, refused_with("no atom is named"));
  EXPECT_THAT([] { find_atom("ldmatrix"); }, refused_with("could be any of"));
  EXPECT_THAT([] { tiled_operands(find_atom("copy.v8"), {.threads = layout_of("32:1"), .values = layout_of("4:1")}); },
              refused_with("the atom takes 8", "4"));
}

}  // namespace
}  // namespace weft::test
