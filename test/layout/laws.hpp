// The algebra's laws, checked by enumeration. Nothing here calls the operations under test.
#pragma once

#include <gtest/gtest.h>

#include <layout/operand.hpp>
#include <optional>
#include <vector>

namespace weft::test {

using Values = std::vector<int64_t>;

int64_t points(const value::Tree& layout);
int64_t at(const value::Tree& layout, int64_t index);
Values values(const value::Tree& layout);

// An operation on one layout, or on a layout and a layout or integer.
struct Law {
  const char* name;
  value::Binary operation;  // a unary one ignores its second operand
  enum class Second : std::uint8_t { none, layout, integer } second;
  // Whether `result` meets the post-condition.
  bool (*holds)(const value::Tree& a, const value::Tree& b, const value::Tree& result);
  // True if some result does. False if none does, or if brute force cannot tell.
  bool (*has_answer)(const value::Tree& a, const value::Tree& b);
};

const std::vector<Law>& laws();
const Law& law(std::string_view name);

inline void PrintTo(const Law& law, std::ostream* out) { *out << law.name; }

}  // namespace weft::test
