// The steps of a composition, complement, divide or product, in words.
#pragma once

#include <ostream>

#include "syntax.hpp"

namespace weft::explorer {

// Writes the steps, then the result. If there is none it throws Error, after the steps that show why.
void explain(const Expression& expression, std::ostream& out);

}  // namespace weft::explorer
