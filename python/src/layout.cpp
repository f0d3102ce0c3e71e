// weft-layout's evaluator, pictures and analyses. Layouts cross the boundary in its notation.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <layout/access_report.hpp>
#include <layout/atoms.hpp>
#include <layout/evaluate.hpp>
#include <layout/explain.hpp>
#include <layout/figures.hpp>
#include <sstream>

#include "module.hpp"

namespace weft::python {
namespace {

using namespace explorer;
using Text = std::optional<std::string>;

nb::object to_python(const value::Tree& integers) {
  if (!integers.is_leaf()) {
    nb::list modes;
    for (int i = 0; i < integers.rank(); ++i) modes.append(to_python(integers.mode(i)));
    return nb::tuple(modes);
  }
  const value::Leaf& leaf = integers.leaves[0];
  if (leaf.underscore) return nb::none();
  if (leaf.axis != 0) return nb::cast(to_string({Operand::Kind::integers, {integers}}));
  return nb::int_(leaf.extent.factor);
}

Operand read_layout(const std::string& text) {
  value::Context c;
  return evaluate_layout(c, parse(text));
}

std::optional<value::Tree> read_plain_layout(const Text& text) {
  if (!text) return std::nullopt;
  value::Context c;
  return Call(c, "this argument", {read_layout(*text)}).layout(0);
}

nb::tuple picture(const std::vector<Figure>& figures) {
  return nb::make_tuple(render(figures, Format::plain), render(figures, Format::svg));
}

nb::object integers(const std::string& text) {
  const Operand result = evaluate(text);
  if (result.kind != Operand::Kind::integers) throw Error("%s is not an integer or a tuple", text.c_str());
  return to_python(result.tree());
}

nb::tuple swizzle_of(const std::string& layout) {
  const value::Swizzled value = read_layout(layout).value;
  return nb::make_tuple(value.swizzle.bits, value.swizzle.base, value.swizzle.shift, value.offset);
}

std::string steps(const std::string& text) {
  const Expression expression = parse(text);
  std::ostringstream out;
  try {
    explain(expression, out);
  } catch (const SyntaxError&) {
    throw;
  } catch (const Error& error) {
    out << "error: " << error.what() << '\n';
  }
  return out.str();
}

nb::tuple atom(const std::string& name, const Text& arrangement, const Text& threads, const Text& values,
               const Text& mma, const std::string& operand) {
  const Atom& found = find_atom(name);
  const Tiling tiling = {read_plain_layout(arrangement), read_plain_layout(threads), read_plain_layout(values),
                         mma ? &find_atom(*mma) : nullptr, operand};
  std::vector<Figure> figures = {{found.name}};
  nb::list operands;
  for (const AtomOperand& each : tiled_operands(found, tiling)) {
    operands.append(nb::make_tuple(each.name, to_python(each.shape), layout_text(each.thread_values)));
    figures.push_back(draw_operand(each));
  }
  return nb::make_tuple(found.name, found.type, operands, picture(figures));
}

AccessPattern pattern_of(const std::string& layout, const nb::tuple& fields, const Text& thread_values,
                         int64_t max_threads) {
  const Access access = {nb::cast<int>(fields[0]), nb::cast<int>(fields[1]), nb::cast<int>(fields[2]),
                         nb::cast<int64_t>(fields[3])};
  const value::Swizzled memory = read_layout(layout).value;
  const std::optional<value::Tree> owners = read_plain_layout(thread_values);
  return owners ? AccessPattern(memory, *owners, access) : AccessPattern(memory, access, max_threads);
}

nb::tuple banks(const std::string& layout, const nb::tuple& access, const Text& thread_values) {
  const AccessPattern pattern = pattern_of(layout, access, thread_values, INT64_MAX);
  const BankConflicts conflicts = bank_conflicts(pattern);
  const SwizzleChoice choice = smallest_swizzle(pattern);
  std::ostringstream report;
  report_banks(pattern, report);
  const nb::object swizzle =
      choice.found ? nb::object(nb::make_tuple(choice.bits, choice.base, choice.shift)) : nb::none();
  return nb::make_tuple(conflicts.ways, conflicts.wavefronts, conflicts.phases, swizzle, report.str());
}

nb::tuple sectors(const std::string& layout, const nb::tuple& access, const Text& thread_values) {
  const AccessPattern pattern = pattern_of(layout, access, thread_values, AccessPattern::warp_size);
  const Coalescing counts = coalescing(pattern);
  std::ostringstream report;
  report_coalescing(pattern, report);
  return nb::make_tuple(counts.requests, counts.sectors, counts.fewest_sectors, counts.coalesced(), report.str());
}

}  // namespace

void bind_layouts(nb::module_& module) {
  module.def("layout", [](const std::string& text) { return to_string(read_layout(text)); });
  module.def("swizzle", [](const std::string& text) { return to_string(evaluate(text)); });
  module.def("integers", integers);
  module.def("swizzle_of", swizzle_of);
  module.def("show", [](const std::string& text) { return picture({show(parse(text), false)}); });
  module.def("explain", steps);
  module.def("matrix_access", [](int element_bytes) {
    const Access access = matrix_access(element_bytes);
    return nb::make_tuple(access.element_bytes, access.vector, access.along, access.origin);
  });
  module.def("atoms", [] {
    nb::list names;
    for (const Atom& each : atoms()) names.append(each.name);
    return names;
  });
  module.def("atom", atom);
  module.def("bank_conflicts", banks);
  module.def("coalescing", sectors);
}

}  // namespace weft::python
