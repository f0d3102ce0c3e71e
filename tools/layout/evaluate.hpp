// Evaluates expressions with the library's value algebra. An operation with no answer throws Error.
#pragma once

#include "functions.hpp"
#include "syntax.hpp"

namespace weft::explorer {

// All the calls made with one context share its limit on exact decisions.
Operand evaluate(value::Context& c, const Expression& expression);
Operand evaluate(std::string_view text);

// The evaluated arguments of a call.
Call arguments_of(value::Context& c, const Expression& call);

// The same as evaluate, for where only a layout will do. A bare shape means its column-major layout.
Operand evaluate_layout(value::Context& c, const Expression& expression);

}  // namespace weft::explorer
