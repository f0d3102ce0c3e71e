#include "problem.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <layout/error.hpp>

#include "text.hpp"

namespace weft::profiler {
namespace {

// The value, from the first up to `last`, that has this name.
template <class Enum>
Enum parse_name(std::string_view text, Enum last, const char* kind) {
  const std::string name = lower_case(trimmed(text));
  std::string known;
  for (int index = 0; index <= static_cast<int>(last); ++index) {
    const auto value = static_cast<Enum>(index);
    if (name == name_of(value)) return value;
    known += format("%s%s", known.empty() ? "" : ", ", name_of(value));
  }
  throw Error("%s is not a %s; the %ss are %s", quote(text).c_str(), kind, kind, known.c_str());
}

Order parse_order(std::string_view text) {
  const std::string name = lower_case(trimmed(text));
  if (name == "row" || name == "t") return Order::row;
  if (name == "column" || name == "col" || name == "n") return Order::column;
  throw Error("%s is not an order; write row or column", quote(text).c_str());
}

template <class Number>
std::optional<Number> read_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return {};
  return number;
}

}  // namespace

std::vector<Type> input_types(const KernelInfo& kernel) {
  std::vector<Type> types;
  for (int index = 0; index < type_count; ++index) {
    if (kernel.takes(static_cast<Type>(index))) types.push_back(static_cast<Type>(index));
  }
  return types;
}

double Problem::flops() const {
  return (is_complex(a.type) ? 8 : 2) * static_cast<double>(m * n) * static_cast<double>(k * batch_count);
}

double Problem::bytes() const {
  const auto of = [](const Operand& operand, int64_t elements) {
    return static_cast<double>(elements) * bits_of(operand.type) / 8;
  };
  return static_cast<double>(batch_count) * (of(a, m * k) + of(b, k * n) + of(c, m * n) * (beta == 0 ? 1 : 2));
}

std::string Problem::label() const {
  std::string text = std::to_string(m) + 'x' + std::to_string(n) + 'x' + std::to_string(k);
  if (batch_count != 1) text += 'x' + std::to_string(batch_count);
  text += format(" %s", name_of(a.type));
  if (b.type != a.type) text += format("*%s", name_of(b.type));
  if (c.type != a.type) text += format(">%s", name_of(c.type));
  text += format(" %c%c%c", *name_of(a.order), *name_of(b.order), *name_of(c.order));
  if (precision != Precision::standard) text += format(" %s", name_of(precision));
  if (scales != Scales::none) text += format(" %s scales", name_of(scales));
  if (!variant.empty()) text += ' ' + variant;
  if (alpha != 1) text += " alpha=" + scalar_text(alpha);
  if (beta != 0) text += " beta=" + scalar_text(beta);
  return text;
}

Matrices shapes_of(const Problem& problem) {
  const auto shape = [](Operand operand, int64_t rows, int64_t columns, int64_t batch_count, int64_t ld_step) {
    AnyMatrix matrix{nullptr, operand.type, operand.order, rows, columns};
    matrix.ld = (matrix.line_length() + ld_step - 1) / ld_step * ld_step;
    matrix.batch_count = batch_count;
    matrix.batch_stride = matrix.ld * matrix.line_count();
    return matrix;
  };
  const auto operand = [&](Operand of, int64_t rows, int64_t columns) {
    return shape(of, rows, columns, problem.batch_count, bits_of(of.type) == 4 ? 2 : 1);
  };
  Matrices x{operand(problem.a, problem.m, problem.k),
             operand(problem.b, problem.k, problem.n),
             {},
             operand(problem.c, problem.m, problem.n)};
  if (problem.beta != 0) x.c = x.d;
  if (problem.scales == Scales::none) return x;
  // The layouts that cuBLASLt takes. All problems of a batch share the scales.
  constexpr Operand floats{Type::f32, Order::column};
  const bool blocks = problem.scales == Scales::block, lines = problem.scales == Scales::row;
  const int64_t depth = blocks ? (problem.k + 127) / 128 : 1;
  x.scale_a = shape(floats, blocks || lines ? problem.m : 1, depth, 1, 1);
  x.scale_b = shape(floats, depth, blocks ? (problem.n + 127) / 128 : lines ? problem.n : 1, 1, blocks ? 4 : 1);
  return x;
}

Type parse_type(std::string_view text) { return parse_name(text, static_cast<Type>(type_count - 1), "type"); }
Precision parse_precision(std::string_view text) { return parse_name(text, Precision::tf32, "precision"); }
Scales parse_scales(std::string_view text) { return parse_name(text, Scales::block, "scale"); }

OperandSpec parse_operand(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {parse_type(text), {}};
  return {parse_type(text.substr(0, colon)), parse_order(text.substr(colon + 1))};
}

int64_t parse_size(std::string_view text, int64_t least) {
  const std::optional<int64_t> size = read_number<int64_t>(trimmed(text));
  if (!size || *size < least || *size > max_size) {
    throw Error("%s is not a whole number from %d to %d, in plain digits", quote(text).c_str(), static_cast<int>(least),
                static_cast<int>(max_size));
  }
  return *size;
}

float parse_scalar(std::string_view text) {
  const std::optional<float> value = read_number<float>(trimmed(text));
  if (!value || !std::isfinite(*value)) throw Error("%s is not a finite number", quote(text).c_str());
  return *value;
}

std::string scalar_text(float value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

}  // namespace weft::profiler
