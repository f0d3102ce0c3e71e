// From packed integers to 16-bit weights in registers, with no conversion instruction: an integer put under the
// exponent of a power of two makes that power plus the integer, exactly. Only the product with the scale rounds.
#pragma once

#include "../atoms/ptx/lop3.hpp"
#include "divisor.hpp"
#include "operand.hpp"
#include "quantised_format.hpp"

namespace weft {

// For one thread's two columns in one group.
template <class T, int Bits>
class Expansion {
  static constexpr bool is_f16 = std::is_same_v<T, f16>;
  using Pair = std::conditional_t<is_f16, __half2, __nv_bfloat162>;
  static constexpr uint32_t both = 0x10001;

 public:
  using Element = T;
  static constexpr int bits = Bits;

  // The arguments are words from the group's rows.
  WEFT_DEVICE Expansion(uint32_t scales, uint32_t zeros) : scales_(as_pair(scales)), offsets_(offsets_of(zeros)) {}

  // One instruction's A operand: 8 weights, from step `step` of this thread's words.
  template <class Words, class Fragment>
  WEFT_DEVICE void operator()(const Words& words, int step, Fragment&& fragment) const {
    constexpr int pairs_in_word = 16 / Bits;
    for_each_index(_4{}, [&](int i) {
      const int pair = 4 * step + i;
      const bool second = i % 2 == 1;
      const Pair offset = of_column(offsets_, second);
      const Pair level = __hsub2(biased(words(pair / pairs_in_word), pair % pairs_in_word), offset);
      *reinterpret_cast<Pair*>(&fragment(2 * i)) = __hmul2(level, of_column(scales_, second));
    });
  }

 private:
  static WEFT_DEVICE Pair as_pair(uint32_t word) { return *reinterpret_cast<const Pair*>(&word); }
  static WEFT_DEVICE Pair of_column(Pair pair, bool second) {
    return second ? Pair(pair.y, pair.y) : Pair(pair.x, pair.x);
  }

  static WEFT_DEVICE Pair under(uint32_t exponent, uint32_t word, uint32_t mask) {
    return as_pair(ptx::mask_and_fill(word, mask * both, exponent * both));
  }

  // Pair `index` of a word, plus a constant that offsets_of adds to the zero points too.
  static WEFT_DEVICE Pair biased(uint32_t word, int index) {
    if constexpr (is_f16 && Bits == 4) {  // the second column stays where it is, under 64 in place of 1024
      return index % 2 == 0 ? under(0x6400, word >> 4 * index, 0x0F) : under(0x5400, word >> 4 * (index - 1), 0xF0);
    } else if constexpr (is_f16) {
      return under(0x6400, word >> 8 * index, 0xFF);
    } else if constexpr (Bits == 4) {
      return under(0x4300, word >> 4 * index, 0x0F);
    } else {  // 7 bits fit under 128. The eighth lands in the exponent, and makes 128 or 256.
      return __hsub2(under(0x4300, word >> 8 * index, 0x7F), under(0x4300, ~word >> 8 * index, 0x80));
    }
  }

  static WEFT_DEVICE Pair offsets_of(uint32_t zeros) {
    if constexpr (is_f16 && Bits == 4) {
      return __hsub2(biased(zeros, 0), as_pair(0x6380'0000));  // (0, 1024 - 64)
    } else {
      return biased(zeros, 0);
    }
  }

  Pair scales_, offsets_;
};

// (strip, word) of the values, or (row, word) of the scales and zero points.
using WeightWords = Tensor<Pointer<const uint32_t, Space::global>, Layout<Shape<int, int>, Stride<int64_t, _1>>>;

namespace detail {

inline WeightWords weight_words(const PackedWeights& weights, int64_t offset, int64_t lines, int64_t length) {
  return {{static_cast<const uint32_t*>(weights.data) + offset / 4},
          {{static_cast<int>(lines), static_cast<int>(length)}, {length, _1{}}}};
}

}  // namespace detail

inline WeightWords values_of(const PackedWeights& weights) {
  const packing::Sections sections(weights.format);
  return detail::weight_words(weights, packing::header_bytes, sections.strips, sections.strip_words);
}
inline WeightWords rows_of(const PackedWeights& weights) {
  const packing::Sections sections(weights.format);
  return detail::weight_words(weights, sections.rows_offset(), sections.rows, sections.row_words);
}

// What a kernel knows of the format, and the choice among the expansions.
struct WeightKind {
  using Expansions = OneOf<std::type_identity<Expansion<f16, 4>>, std::type_identity<Expansion<bf16, 4>>,
                           std::type_identity<Expansion<f16, 8>>, std::type_identity<Expansion<bf16, 8>>>;
  static constexpr int smallest_group = 32;

  int expansion;
  int bits;
  int rows_per_group;
  uint32_t middle_zeros;  // stands for a row of zero points where there is none
  Divisor group_size;

  static WeightKind of(const WeightFormat& format) {
    return {(format.bits == 8 ? 2 : 0) + (format.type == Type::bf16 ? 1 : 0), format.bits, format.zero_points ? 2 : 1,
            0x10001U << (format.bits - 1), format.group_size == 0 ? INT32_MAX : format.group_size};
  }

  [[nodiscard]] WEFT_HOST_DEVICE int first_row(int k) const { return group_size.divide(k).quotient * rows_per_group; }

  // visit(std::type_identity<Expansion>)
  template <class Visit>
  WEFT_DEVICE void visit(Visit visit) const {
    Expansions::visit(expansion, visit);
  }
};

}  // namespace weft
