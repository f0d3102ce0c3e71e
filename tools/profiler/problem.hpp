// One GEMM to profile, and the spelling of its parts.
#pragma once

#include <library_types.h>

#include <gemm/library.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

inline constexpr int64_t max_size = INT32_MAX;
inline constexpr size_t max_problems = 100000;

// A type that a workload may name. To make one runnable, complete its row in problem.cpp and give it a case in
// load() and store() in device.hpp.
struct NumberType {
  const char* name;
  int bytes;
  cudaDataType cuda;
  std::optional<Type> weft;  // empty if Weft lacks it
};

const NumberType& number_type(Type type);
std::vector<const NumberType*> input_types(const KernelInfo& kernel);

struct Operand {
  const NumberType* type = nullptr;
  Order order = Order::row;

  [[nodiscard]] std::string name() const { return std::string(type->name) + ':' + name_of(order); }
};

struct Problem {
  std::string suite;
  int64_t m = 0, n = 0, k = 0;
  int64_t batch_count = 1;
  Operand a, b, c;  // D is laid out like C
  float alpha = 1;
  float beta = 0;
  std::vector<std::string> other_cells;  // of the workload's row, for the output

  [[nodiscard]] double flops() const;
  // Each operand read or written once.
  [[nodiscard]] double bytes() const;
  // As in "128x64x32x8 f16>f32 rcr": sizes, any batch count, types, and the orders of A, B and C.
  [[nodiscard]] std::string label() const;
};

// "f16:column", or "f16" where the caller has a default order.
struct OperandSpec {
  const NumberType* type = nullptr;
  std::optional<Order> order;
};

// These throw a weft::Error that quotes the text and says what is expected.
const NumberType& parse_type(std::string_view text);
OperandSpec parse_operand(std::string_view text);
int64_t parse_size(std::string_view text, int64_t least = 1);
float parse_scalar(std::string_view text);

// The shortest text that reads back as the same number.
std::string scalar_text(float value);

}  // namespace weft::profiler
