#include "figures.hpp"

#include <layout/grid_text.hpp>
#include <layout/svg.hpp>

#include "evaluate.hpp"

namespace weft::explorer {

Figure show(const Expression& expression, bool as_result) {
  value::Context c;
  const Operand result = evaluate_layout(c, expression);
  if (as_result || expression.kind != Expression::Kind::call || !expression.name.ends_with("_divide")) {
    return {to_string(result), draw(result.value)};
  }
  const Call call = arguments_of(c, expression);
  return {to_string(result) + "\ndrawn as " + to_string(call[0]) + " in tiles of " + tiler_text(call.tiler(1)),
          draw_tiles(call[0].value, call.tiler(1))};
}

std::string render(const std::vector<Figure>& figures, Format format) {
  if (format == Format::svg) return to_svg(figures);
  std::string text;
  for (const Figure& figure : figures) {
    text += (text.empty() ? "" : "\n") + figure.title + '\n';
    if (figure.grid) text += to_text(*figure.grid, format == Format::coloured);
  }
  return text;
}

}  // namespace weft::explorer
