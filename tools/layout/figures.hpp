// The pictures of `show`, and writing pictures out.
#pragma once

#include <layout/grid.hpp>

#include "syntax.hpp"

namespace weft::explorer {

// A divide is drawn as the layout that it divides, with the tiles outlined, unless `as_result`.
Figure show(const Expression& expression, bool as_result);

enum class Format : std::uint8_t { plain, coloured, svg };

std::string render(const std::vector<Figure>& figures, Format format);

}  // namespace weft::explorer
