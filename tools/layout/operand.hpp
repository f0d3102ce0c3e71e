// What an expression evaluates to, and its notation.
#pragma once

#include <layout/layout.hpp>
#include <string>

namespace weft::explorer {

struct Operand {
  enum class Kind : std::uint8_t {
    integers,  // an integer, `_`, or a nested tuple of those
    layout,
    swizzled,
    tiler,    // a tuple that holds a layout, or one written in < >
    swizzle,  // on its own, with no layout yet
  };

  Kind kind = Kind::integers;
  value::Swizzled value;
  int column = 0;

  [[nodiscard]] const value::Tree& tree() const { return value.inner; }
  [[nodiscard]] bool is_layout() const { return kind == Kind::layout || kind == Kind::swizzled; }
};

// These write what `parse` reads.
std::string shape_text(const value::Tree& tree);
std::string layout_text(const value::Tree& layout);
std::string tiler_text(const value::Tree& tiler);
std::string swizzle_text(const value::Swizzle& swizzle);
std::string to_string(const Operand& operand);

}  // namespace weft::explorer
