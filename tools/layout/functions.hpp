// The functions that an expression may call.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "operand.hpp"

namespace weft::explorer {

// The arguments of one call. Each accessor refuses an argument of the wrong kind, pointing at it.
class Call {
 public:
  Call(value::Context& context, std::string_view name, std::vector<Operand> arguments)
      : c(context), name_(name), arguments_(std::move(arguments)) {}

  value::Context& c;

  [[nodiscard]] size_t count() const { return arguments_.size(); }
  [[nodiscard]] const Operand& operator[](size_t i) const { return arguments_[i]; }

  [[nodiscard]] const value::Tree& layout(size_t i) const;  // not swizzled
  [[nodiscard]] const value::Tree& inner(size_t i) const;   // of a layout that may be swizzled
  [[nodiscard]] const value::Tree& shape(size_t i) const;
  [[nodiscard]] const value::Tree& shape_or_layout(size_t i) const;
  [[nodiscard]] const value::Tree& stride(size_t i) const;
  [[nodiscard]] const value::Tree& tiler(size_t i) const;
  [[nodiscard]] const value::Tree& coordinate(size_t i, bool may_slice) const;
  [[nodiscard]] int64_t integer(size_t i) const;
  [[nodiscard]] value::Tree integers_from(size_t first) const;

 private:
  [[nodiscard]] const value::Tree& expect(size_t i, bool holds, const char* what) const;

  std::string_view name_;
  std::vector<Operand> arguments_;
};

struct Function {
  std::string_view name;
  std::string_view parameters;  // for the help
  size_t fewest, most;          // arguments
  Operand (*apply)(const Call&);
};

std::span<const Function> functions();

}  // namespace weft::explorer
