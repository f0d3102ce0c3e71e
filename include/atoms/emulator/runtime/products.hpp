// The arithmetic of one tensor-core instruction, as the H100 does it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "../../../tensor/number.hpp"

// The products take much of an emulated GEMM's time, and several times less in wider registers.
#if defined(__x86_64__) && !defined(__clang__)
#define WEFT_WIDEST_VECTORS [[gnu::flatten, gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define WEFT_WIDEST_VECTORS
#endif

namespace weft::emulator {

// One operand, as `depth` rows along K of `width` values along M or N.
class Factors {
 public:
  Factors(Type type, int width, int depth)
      : type_(type), width_(width), depth_(depth), values_(at(0, depth)), scales_(at(0, depth)) {}

  [[nodiscard]] Type type() const { return type_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int depth() const { return depth_; }

  // Takes `count` packed numbers from (index, k) on: along K or, if transposed, along M or N.
  [[gnu::flatten]] void set(int index, int k, const void* packed, int count, bool transposed = false) {
    const size_t first = at(index, k), step = transposed ? 1 : width_;
    const auto take = [&]<class Word>(Word word) {
      for (int i = 0; i < count; ++i) {
        std::memcpy(&word, static_cast<const char*>(packed) + i * sizeof word, sizeof word);
        put(first + i * step, decode(word));
      }
    };
    switch (bits_of(type_)) {
      case 8: return take(u8{});
      case 16: return take(std::uint16_t{});
      case 32: return take(uint32_t{});
      case 64: return take(uint64_t{});
      default:
        for (int i = 0; i < count; ++i)
          put(first + i * step, decode(static_cast<const u8*>(packed)[i / 2] >> i % 2 * 4));
    }
  }

  // Makes this a sparse A, whose number (m, k) is multiplied with B's at `position`.
  void place(int m, int k, int position) {
    positions_.resize(values_.size());
    positions_[at(m, k)] = position;
  }

  // The numbers whose k has `bit` set, or clear, converted to a type that holds them exactly.
  [[nodiscard]] Factors half(int bit, bool set, Type type) const {
    Factors part(type, width_, depth_ / 2);
    for (int k = 0; k < part.depth_; ++k) {
      const int source = k / bit * 2 * bit + (set ? bit : 0) + k % bit;
      for (int index = 0; index < width_; ++index) part.put(at(index, k), values_[at(index, source)]);
    }
    return part;
  }

  // Each adds to acc[n] the sum over k of a(m, k) * b(n, k).

  // The products are exact. They and the accumulator are aligned to the largest exponent among them, cut to 25 bits
  // below it, and summed; the sum is rounded towards zero. For fp8, both keep only 13 bits.
  friend void accumulate_row(const Factors& a, int m, const Factors& b, float* acc) { accumulate_groups(a, m, b, acc); }

  friend void accumulate_row(const Factors& a, int m, const Factors& b, s32* acc) {
    for (int n = 0; n < b.width_; ++n) {
      double sum = 0;
      for (int k = 0; k < a.depth_; ++k) sum += a.values_[a.at(m, k)] * b.values_[b.at(n, a.position(m, k))];
      acc[n] = static_cast<s32>(acc[n] + static_cast<int64_t>(sum));
    }
  }

  friend void accumulate_row(const Factors& a, int m, const Factors& b, double* acc) {
    for (int k = 0; k < a.depth_; ++k) {
      for (int n = 0; n < b.width_; ++n) acc[n] = std::fma(a.values_[a.at(m, k)], b.values_[b.at(n, k)], acc[n]);
    }
  }

 private:
  static constexpr int group = 8;  // Outputs computed side by side, which the compiler vectorises.

  [[nodiscard]] size_t at(int index, int k) const { return static_cast<size_t>(k) * width_ + index; }
  [[nodiscard]] int position(int m, int k) const { return positions_.empty() ? k : positions_[at(m, k)]; }

  void put(size_t place, double value) {
    values_[place] = value;
    scales_[place] = scale_of(static_cast<float>(value), least_normal_of(type_));
  }

  [[nodiscard]] double decode(uint64_t word) const {
    const auto bits = static_cast<uint32_t>(word);
    switch (type_) {
      case Type::f16: return from_half(bits);
      case Type::bf16: return std::bit_cast<float>(bits << 16);
      case Type::tf32: return std::bit_cast<float>(bits & ~0x1fffU);
      case Type::e4m3: return (bits & 0x7f) == 0x7f ? NAN : from_half((bits & 0x80) << 8 | (bits & 0x7f) << 7) * 256;
      case Type::e5m2: return from_half(bits << 8);
      case Type::s8: return static_cast<s8>(bits);
      case Type::u8: return bits;
      case Type::s4: return s4{static_cast<u8>(bits)}.get(0);
      case Type::u4: return bits & 15;
      default: return std::bit_cast<double>(word);
    }
  }

  static float least_normal_of(Type type) {
    return type == Type::e4m3 ? 0x1p-6F : type == Type::f16 || type == Type::e5m2 ? 0x1p-14F : 0x1p-126F;
  }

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
    const int depth = a.depth_;
    const bool is_short = is_fp8(a.type_);
    std::array<double, group> top{};
    std::array<double, group> plain{};
    std::array<double, group> unit{};
    std::array<int64_t, group> sum{};
    for (int j = 0; j < group; ++j) top[j] = std::max(scale_of(acc[j], 0x1p-126F), 0x1p-300);
    for (int k = 0; k < depth; ++k) {
      const double value = a.values_[a.at(m, k)];
      const double scale = a.scales_[a.at(m, k)];
      const double* values = &b.values_[b.at(n, a.position(m, k))];
      const double* scales = &b.scales_[b.at(n, a.position(m, k))];
      for (int j = 0; j < group; ++j) {
        top[j] = std::max(top[j], scale * scales[j]);
        plain[j] += value * values[j];
      }
    }
    for (int j = 0; j < group; ++j) unit[j] = (is_short ? 0x1p13 : 0x1p25) / top[j];
    for (int k = 0; k < depth; ++k) {
      const double value = a.values_[a.at(m, k)];
      const double* values = &b.values_[b.at(n, a.position(m, k))];
      for (int j = 0; j < group; ++j) sum[j] += truncated(value * values[j] * unit[j]);
    }
    for (int j = 0; j < group; ++j) {
      const double whole = plain[j] + acc[j];
      if (std::isfinite(whole)) {
        acc[j] = towards_zero(static_cast<double>(sum[j] + truncated(acc[j] * unit[j])) / unit[j]) + 0.0F;  // never -0
        if (is_short) acc[j] = std::bit_cast<float>(std::bit_cast<uint32_t>(acc[j]) & ~0x3ffU);
      } else {
        acc[j] = std::isnan(whole) ? std::bit_cast<float>(0x7fffffff) : static_cast<float>(whole);
      }
    }
  }

  WEFT_WIDEST_VECTORS static void accumulate_groups(const Factors& a, int m, const Factors& b, float* acc) {
    for (int n = 0; n < b.width_; n += group) accumulate_group(a, m, b, n, acc + n);
  }

  // The comparison keeps the NaN of an infinite input out of the conversion.
  static int32_t truncated(double value) { return static_cast<int32_t>(std::min(0x1p30, value)); }

  Type type_;
  int width_, depth_;
  std::vector<double> values_, scales_;
  std::vector<int> positions_;
};

}  // namespace weft::emulator
