#include "problem.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <layout/error.hpp>

#include "text.hpp"

namespace weft::profiler {
namespace {

constexpr std::array<NumberType, 12> number_types = {{
    {"f16", 2, CUDA_R_16F, Type::f16},
    {"bf16", 2, CUDA_R_16BF, Type::bf16},
    {"f32", 4, CUDA_R_32F, Type::f32},
    {"tf32", 4, CUDA_R_32F, {}},
    {"f64", 8, CUDA_R_64F, {}},
    {"e4m3", 1, CUDA_R_8F_E4M3, {}},
    {"e5m2", 1, CUDA_R_8F_E5M2, {}},
    {"s8", 1, CUDA_R_8I, {}},
    {"u8", 1, CUDA_R_8U, {}},
    {"s32", 4, CUDA_R_32I, {}},
    {"cf32", 8, CUDA_C_32F, {}},
    {"cf64", 16, CUDA_C_64F, {}},
}};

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

const NumberType& number_type(Type type) { return *std::ranges::find(number_types, type, &NumberType::weft); }

std::vector<const NumberType*> input_types(const KernelInfo& kernel) {
  std::vector<const NumberType*> types;
  for (const NumberType& type : number_types) {
    if (type.weft && kernel.takes(*type.weft)) types.push_back(&type);
  }
  return types;
}

double Problem::flops() const { return 2 * static_cast<double>(m * n) * static_cast<double>(k * batch_count); }

double Problem::bytes() const {
  const auto of = [](const Operand& operand, int64_t elements) {
    return static_cast<double>(elements) * operand.type->bytes;
  };
  return static_cast<double>(batch_count) * (of(a, m * k) + of(b, k * n) + of(c, m * n) * (beta == 0 ? 1 : 2));
}

std::string Problem::label() const {
  std::string text = std::to_string(m) + 'x' + std::to_string(n) + 'x' + std::to_string(k);
  if (batch_count != 1) text += 'x' + std::to_string(batch_count);
  text += format(" %s", a.type->name);
  if (b.type != a.type) text += format("*%s", b.type->name);
  if (c.type != a.type) text += format(">%s", c.type->name);
  text += format(" %c%c%c", *name_of(a.order), *name_of(b.order), *name_of(c.order));
  if (alpha != 1) text += " alpha=" + scalar_text(alpha);
  if (beta != 0) text += " beta=" + scalar_text(beta);
  return text;
}

const NumberType& parse_type(std::string_view text) {
  const std::string name = lower_case(trimmed(text));
  std::string known;
  for (const NumberType& type : number_types) {
    if (name == type.name) return type;
    known += format("%s%s", known.empty() ? "" : ", ", type.name);
  }
  throw Error("%s is not a type; the types are %s", quote(text).c_str(), known.c_str());
}

OperandSpec parse_operand(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) return {&parse_type(text), {}};
  return {&parse_type(text.substr(0, colon)), parse_order(text.substr(colon + 1))};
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
