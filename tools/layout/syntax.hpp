// The grammar of weft-layout's expressions.
//
//   chain   = term {"o" term}
//   term    = primary [":" primary]
//   primary = integer ["@" axis] | "_" | "(" list ")" | "<" list ">" | name "(" list ")" | name "<" list ">" | pointer
//   list    = chain {"," chain}
#pragma once

#include <layout/error.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace weft::explorer {

inline constexpr int max_nesting = 64;
inline constexpr size_t max_expression_length = 1 << 16;

struct Expression {
  enum class Kind : std::uint8_t { integer, underscore, tuple, tiler, layout, call, pointer, chain };

  Kind kind = Kind::integer;
  int column = 0;      // 1-based
  int64_t number = 0;  // of an integer; for a pointer, the bits in an element
  int axis = 0;        // k + 1 after "@k"
  std::string name{};  // of a call
  std::vector<Expression> parts{};
};

// A mistake in how an expression is written, as opposed to an operation that has no answer.
class SyntaxError : public Error {
 public:
  SyntaxError(int column, const std::string& reason)
      : Error("column %d: %s", column, reason.c_str()), column_(column) {}
  [[nodiscard]] int column() const { return column_; }

 private:
  int column_;
};

Expression parse(std::string_view text);

}  // namespace weft::explorer
