#include "operand.hpp"

namespace weft::explorer {
namespace {

std::string tuple_text(const value::Tree& tree, value::Num value::Leaf::* number, bool with_axes) {
  std::string text;
  for (const value::Leaf& leaf : tree) {
    if (!text.empty()) text += ',';
    text.append(leaf.opens, '(');
    text += leaf.underscore ? "_" : std::to_string((leaf.*number).factor);
    if (with_axes && leaf.axis != 0) text += '@' + std::to_string(leaf.axis - 1);
    text.append(leaf.closes, ')');
  }
  return text;
}

}  // namespace

std::string shape_text(const value::Tree& tree) { return tuple_text(tree, &value::Leaf::extent, false); }

std::string layout_text(const value::Tree& layout) {
  return shape_text(layout) + ':' + tuple_text(layout, &value::Leaf::stride, true);
}

std::string tiler_text(const value::Tree& tiler) {
  if (!tiler.is_tuple()) return tiler.is_underscore() ? "_" : layout_text(tiler);
  std::string text;
  for (int i = 0; i < tiler.rank(); ++i) text += (i == 0 ? '<' : ',') + tiler_text(tiler.mode(i));
  return text + '>';
}

std::string swizzle_text(const value::Swizzle& swizzle) {
  return "Sw<" + std::to_string(swizzle.bits) + ',' + std::to_string(swizzle.base) + ',' +
         std::to_string(swizzle.shift) + '>';
}

std::string to_string(const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::integers: return tuple_text(operand.tree(), &value::Leaf::extent, true);
    case Operand::Kind::layout: return layout_text(operand.tree());
    case Operand::Kind::tiler: return tiler_text(operand.tree());
    case Operand::Kind::swizzle: return swizzle_text(operand.value.swizzle);
    case Operand::Kind::swizzled: break;
  }
  return swizzle_text(operand.value.swizzle) + " o " + std::to_string(operand.value.offset) + " o " +
         layout_text(operand.tree());
}

}  // namespace weft::explorer
