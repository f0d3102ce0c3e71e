// One GEMM to profile, and the spelling of its parts.
#pragma once

#include <gemm/library.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

inline constexpr int64_t max_size = INT32_MAX;
inline constexpr size_t max_problems = 100000;

std::vector<Type> input_types(const KernelInfo& kernel);

struct Operand {
  Type type = Type::bf16;
  Order order = Order::row;

  [[nodiscard]] std::string name() const { return std::string(name_of(type)) + ':' + name_of(order); }
};

// Of fp8 inputs: one for each matrix, one for each row of A and column of B, or 1x128 for A and 128x128 for B.
enum class Scales : std::uint8_t { none, tensor, row, block };

constexpr const char* name_of(Scales scales) {
  constexpr const char* names[] = {"none", "tensor", "row", "block"};
  return names[static_cast<int>(scales)];
}

struct Problem {
  std::string suite;
  int64_t m = 0, n = 0, k = 0;
  int64_t batch_count = 1;
  Operand a, b, c;  // D is laid out like C
  float alpha = 1;
  float beta = 0;
  Precision precision = Precision::standard;
  Scales scales = Scales::none;
  std::string variant = {};                   // for operations other than gemm, which say what it means
  std::vector<std::string> other_cells = {};  // of the workload's row, for the output

  [[nodiscard]] Math math() const { return math_for(a.type, precision); }
  [[nodiscard]] double flops() const;
  // Each operand read or written once.
  [[nodiscard]] double bytes() const;
  // As in "128x64x32x8 f16>f32 rcr": sizes, any batch count, types, and the orders of A, B and C.
  [[nodiscard]] std::string label() const;
};

struct Matrices {
  AnyMatrix a, b, c, d;  // c is empty if beta is 0
  AnyMatrix scale_a = {}, scale_b = {};
};

// The operands, as yet with no memory.
Matrices shapes_of(const Problem& problem);

// "f16:column", or "f16" where the caller has a default order.
struct OperandSpec {
  std::optional<Type> type;
  std::optional<Order> order;
};

// These throw a weft::Error that quotes the text and says what is expected.
Type parse_type(std::string_view text);
Precision parse_precision(std::string_view text);
Scales parse_scales(std::string_view text);
OperandSpec parse_operand(std::string_view text);
int64_t parse_size(std::string_view text, int64_t least = 1);
float parse_scalar(std::string_view text);

// The shortest text that reads back as the same number.
std::string scalar_text(float value);

}  // namespace weft::profiler
