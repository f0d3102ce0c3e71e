// Between real numbers and quantised weights, on the host.
#include <algorithm>
#include <cmath>
#include <gemm/problem.hpp>

#include "../stored.hpp"
#include "checks.hpp"

namespace weft {
namespace {

using detail::LongLong;

float rounded(float number, Type type) { return library::from_bits(library::to_bits(number, type), type); }

int64_t rows_in_group(const WeightFormat& format) { return format.group_size == 0 ? format.k : format.group_size; }

float element(const AnyMatrix& x, int64_t row, int64_t column) {
  const int64_t index = x.order == Order::row ? row * x.ld + column : column * x.ld + row;
  return x.type == Type::f32 ? static_cast<const float*>(x.data)[index]
                             : library::from_bits(static_cast<const std::uint16_t*>(x.data)[index], x.type);
}

void check_source(const AnyMatrix& b, const WeightFormat& format) {
  detail::check_geometry("B", b);
  if (b.type != Type::f32 && b.type != Type::f16 && b.type != Type::bf16)
    throw Error("B is %s; it must be f32, f16 or bf16", name_of(b.type));
  if (b.batch_count != 1 || b.indirect) throw Error("B must be one matrix, not a batch");
  if ((format.k != 0 && format.k != b.rows) || (format.n != 0 && format.n != b.columns)) {
    throw Error("B is %lld x %lld, but the format says %lld x %lld", LongLong{b.rows}, LongLong{b.columns},
                LongLong{format.k}, LongLong{format.n});
  }
  library::check_on_host("B", b);
}

// The levels span the group's numbers and 0, which stays exact.
void quantise_group(const AnyMatrix& b, int64_t group, int64_t column, QuantisedWeights& weights) {
  const WeightFormat& format = weights.format;
  const int64_t first = group * rows_in_group(format), end = std::min(format.k, first + rows_in_group(format));
  const auto top = static_cast<float>((1 << format.bits) - 1), middle = (top + 1) / 2;
  float low = 0, high = 0;
  for (int64_t k = first; k < end; ++k) {
    const float weight = element(b, k, column);
    if (!std::isfinite(rounded(weight, format.type))) {
      throw Error("B(%lld, %lld) = %g is not a finite %s", LongLong{k}, LongLong{column}, weight, name_of(format.type));
    }
    low = std::min(low, weight);
    high = std::max(high, weight);
  }
  const float least = format.zero_points ? high / top - low / top : std::max(high / (middle - 1), -low / middle);
  std::uint16_t bits = library::to_bits(least, format.type);
  if (library::from_bits(bits, format.type) < least) ++bits;  // rounded down, it would clip the largest weights
  const float scale = library::from_bits(bits, format.type);
  const auto level = [&](float weight) { return scale == 0 ? 0 : std::rint(weight / scale); };
  const float zero = format.zero_points ? -level(low) : middle;
  weights.scales[group * format.n + column] = scale;
  if (format.zero_points) weights.zeros[group * format.n + column] = static_cast<u8>(zero);
  for (int64_t k = first; k < end; ++k)
    weights.values[k * format.n + column] = static_cast<u8>(std::clamp(level(element(b, k, column)) + zero, 0.0F, top));
}

}  // namespace

std::uint16_t library::to_bits(float number, Type type) {
  return type == Type::f16 ? __half_raw(f16(number)).x : __nv_bfloat16_raw(bf16(number)).x;
}

float library::from_bits(std::uint16_t bits, Type type) {
  return type == Type::f16 ? static_cast<float>(f16(__half_raw{bits}))
                           : static_cast<float>(bf16(__nv_bfloat16_raw{bits}));
}

void library::check_format(const WeightFormat& format, const char* context, Where where) {
  const int group = format.group_size;
  if (format.bits != 4 && format.bits != 8)
    throw Error("%s: bits = %d; it must be 4 or 8", context, format.bits).at(where);
  if (group != 32 && group != 64 && (group < 0 || group % 128 != 0)) {
    throw Error("%s: group_size = %d; it must be 32, 64, a multiple of 128, or 0 for a whole column", context, group)
        .at(where);
  }
  if (format.type != Type::f16 && format.type != Type::bf16)
    throw Error("%s: the weights' type is %s; it must be f16 or bf16", context, name_of(format.type)).at(where);
  constexpr int64_t longest = int64_t{1} << 27;  // so that a strip's words can be counted in 32 bits
  if (format.k < 0 || format.n < 0 || format.k > longest || format.n > longest ||
      format.k * format.n > int64_t{1} << 38) {
    throw Error("%s: the weights are %lld x %lld; a side must be from 0 to 2^27, and the whole at most 2^38", context,
                LongLong{format.k}, LongLong{format.n})
        .at(where);
  }
}

void library::check_contents(const QuantisedWeights& weights, const char* context, Where where) {
  const WeightFormat& format = weights.format;
  check_format(format, context, where);
  const auto check = [&](const char* name, const auto& array, int64_t wanted, const char* rule, auto is_valid) {
    if (std::ssize(array) != wanted) {
      throw Error("%s: there are %zu %s, but the format calls for %lld", context, array.size(), name, LongLong{wanted})
          .at(where);
    }
    if (const auto bad = std::ranges::find_if_not(array, is_valid); bad != array.end()) {
      throw Error("%s: %s[%td] = %g is not %s", context, name, bad - array.begin(), static_cast<double>(*bad), rule)
          .at(where);
    }
  };
  const auto fits = [&](u8 value) { return value >> format.bits == 0; };
  const int64_t scales = format.groups() * format.n;
  const auto top = static_cast<float>((1 << format.bits) - 1);
  check("values", weights.values, format.k * format.n, "below 2^bits", fits);
  check("zeros", weights.zeros, format.zero_points ? scales : 0, "below 2^bits", fits);
  check("scales", weights.scales, scales, "a number whose product with 2^bits - 1 is finite in the weights' type",
        [&](float scale) { return std::isfinite(rounded(top * rounded(scale, format.type), format.type)); });
}

QuantisedWeights quantise(const AnyMatrix& b, WeightFormat format, Where where) {
  library::check_format(format, "quantise", where);
  return detail::checking("quantise", where, [&] {
    check_source(b, format);
    format.k = b.rows;
    format.n = b.columns;
    const int64_t scales = format.groups() * format.n;
    QuantisedWeights weights = {format, std::vector<u8>(format.k * format.n), std::vector<float>(scales),
                                std::vector<u8>(format.zero_points ? scales : 0)};
    for (int64_t i = 0; i < scales; ++i) quantise_group(b, i / format.n, i % format.n, weights);
    return weights;
  });
}

std::vector<float> dequantise(const QuantisedWeights& weights, Where where) {
  library::check_contents(weights, "dequantise", where);
  const WeightFormat& format = weights.format;
  std::vector<float> scales(weights.scales.size());
  std::ranges::transform(weights.scales, scales.begin(), [&](float scale) { return rounded(scale, format.type); });
  std::vector<float> result(weights.values.size());
  for (int64_t k = 0; k < format.k; ++k) {
    const int64_t group = k / rows_in_group(format) * format.n;
    for (int64_t column = 0; column < format.n; ++column) {
      const int zero = format.zero_points ? weights.zeros[group + column] : 1 << (format.bits - 1);
      const int level = weights.values[k * format.n + column] - zero;
      result[k * format.n + column] = rounded(static_cast<float>(level) * scales[group + column], format.type);
    }
  }
  return result;
}

}  // namespace weft
