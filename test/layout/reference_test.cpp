// Every row of the reference table of calls and answers.
#include <layout/evaluate.hpp>

#include "laws.hpp"
#include "reference_tables.hpp"
#include "support/errors.hpp"

namespace weft::test {
namespace {

using explorer::evaluate;
using explorer::Operand;

// The stride of a leaf of extent 1 is free.
std::string canonical_text(Operand operand) {
  for (value::Leaf& leaf : operand.value.inner) {
    if (is(leaf.extent, 1)) leaf.stride = {};
  }
  return to_string(operand);
}

Values mode_sizes(const value::Tree& layout) {
  Values sizes;
  for (int i = 0; i < layout.rank(); ++i) sizes.push_back(points(layout.mode(i)));
  return sizes;
}

void expect_answer(const std::string& call, const Operand& expected, const std::string& compare) {
  const Operand actual = evaluate(call);
  if (compare == "text") {
    EXPECT_EQ(canonical_text(actual), canonical_text(expected));
  } else if (compare == "values") {
    EXPECT_EQ(values(actual.tree()), values(expected.tree()));
    if (!expected.tree().is_leaf() && !call.starts_with("composition")) {
      EXPECT_EQ(mode_sizes(actual.tree()), mode_sizes(expected.tree()));
    }
  } else {
    value::Context c;
    const explorer::Expression parsed = explorer::parse(call);
    EXPECT_TRUE(law(parsed.name).holds(arguments_of(c, parsed).layout(0), {}, actual.tree())) << to_string(actual);
  }
}

TEST(ReferenceTable, EveryRowIsRight) {
  const auto rows = read_reference_table("algebra.tsv");
  if (rows.empty()) GTEST_SKIP() << reference_table_path("algebra.tsv") << " is absent";
  for (const auto& row : rows) {
    SCOPED_TRACE(row.at(0));
    if (row.at(1) == "error") {
      // A refusal for want of steps, or of a parser, would be no answer.
      using testing::HasSubstr;
      EXPECT_THAT([&] { evaluate(row[0]); },
                  testing::ThrowsMessage<Error>(testing::Not(testing::AnyOf(HasSubstr("limit"), HasSubstr("column")))));
    } else {
      EXPECT_NO_THROW(expect_answer(row[0], evaluate(row[1]), row.at(2)));
    }
  }
}

}  // namespace
}  // namespace weft::test
