// The arithmetic of one tensor-core instruction, as the H100 does it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#include "../../../tensor/number.hpp"

namespace weft::emulator {

// One operand, as `depth` rows along K of `width` values along M or N.
class Factors {
 public:
  Factors(Type type, int width, int depth) : type_(type), width_(width), values_(at(0, depth)), scales_(at(0, depth)) {}

  void set(int index, int k, std::uint16_t bits) {
    const bool is_half = type_ == Type::f16;
    const float value = is_half ? from_half(bits) : std::bit_cast<float>(uint32_t{bits} << 16);
    values_[at(index, k)] = value;
    scales_[at(index, k)] = scale_of(value, is_half ? 0x1p-14F : 0x1p-126F);
  }

  // acc[n] += the sum over k of a(m, k) * b(n, k). The products are exact. They and the accumulator are aligned to the
  // largest exponent among them, cut to 25 bits below it, and summed; the sum is rounded towards zero.
  friend void accumulate_row(const Factors& a, int m, const Factors& b, float* acc) {
    for (int n = 0; n < b.width_; n += group) accumulate_group(a, m, b, n, acc + n);
  }

 private:
  static constexpr int group = 8;  // Outputs computed side by side, which the compiler vectorises.

  [[nodiscard]] size_t at(int index, int k) const { return static_cast<size_t>(k) * width_ + index; }

  static float from_half(std::uint16_t bits) {
    const uint32_t sign = uint32_t{bits} >> 15 << 31;
    const uint32_t rest = (bits & 0x7fffU) << 13;
    return (bits & 0x7c00) == 0x7c00 ? std::bit_cast<float>(sign | rest | 0x7f800000)
                                     : std::bit_cast<float>(sign | rest) * 0x1p112F;
  }

  // Two to the power of the exponent field. A zero takes no part in the alignment.
  static double scale_of(float value, float least_normal) {
    return value == 0 ? 0 : std::max(std::bit_cast<float>(std::bit_cast<uint32_t>(value) & 0x7f800000), least_normal);
  }

  static float towards_zero(double value) {
    const auto nearest = static_cast<float>(value);
    const bool went_up = std::abs(nearest) > std::abs(value) && std::abs(value) < 0x1p128;
    return std::bit_cast<float>(std::bit_cast<uint32_t>(nearest) - (went_up ? 1 : 0));
  }

  static void accumulate_group(const Factors& a, int m, const Factors& b, int n, float* acc) {
    const int depth = static_cast<int>(a.values_.size()) / a.width_;
    std::array<double, group> top{};
    std::array<double, group> plain{};
    std::array<double, group> unit{};
    std::array<double, group> sum{};
    for (int j = 0; j < group; ++j) top[j] = std::max(scale_of(acc[j], 0x1p-126F), 0x1p-300);
    for (int k = 0; k < depth; ++k) {
      const double value = a.values_[a.at(m, k)];
      const double scale = a.scales_[a.at(m, k)];
      const double* values = &b.values_[b.at(n, k)];
      const double* scales = &b.scales_[b.at(n, k)];
      for (int j = 0; j < group; ++j) {
        top[j] = std::max(top[j], scale * scales[j]);
        plain[j] += value * values[j];
      }
    }
    for (int j = 0; j < group; ++j) unit[j] = 0x1p25 / top[j];
    for (int k = 0; k < depth; ++k) {
      const double value = a.values_[a.at(m, k)];
      const double* values = &b.values_[b.at(n, k)];
      for (int j = 0; j < group; ++j) sum[j] += truncated(value * values[j] * unit[j]);
    }
    for (int j = 0; j < group; ++j) {
      const double whole = plain[j] + acc[j];
      if (std::isfinite(whole)) {
        acc[j] = towards_zero((sum[j] + truncated(acc[j] * unit[j])) / unit[j]);
      } else {
        acc[j] = std::isnan(whole) ? std::bit_cast<float>(0x7fffffff) : static_cast<float>(whole);
      }
    }
  }

  // Faster than std::trunc without SSE4. The comparison keeps the NaN of an infinite input out of the conversion.
  static double truncated(double value) { return static_cast<int32_t>(value < 0x1p30 ? value : 0x1p30); }

  Type type_;
  int width_;
  std::vector<double> values_, scales_;
};

}  // namespace weft::emulator
