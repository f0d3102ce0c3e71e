// What a fusion's program works on: a warp's patch of 16 rows, of which each lane holds some in registers.
//
//   auto bias = patch.template read<1>();  // floats, one for each of the lane's elements of D
//   patch.template write<0>(results);      // rounds and stores them, or reduces them
#pragma once

#include "../atoms/copy.hpp"
#include "fusion_program.hpp"
#include "fusion_reduce.hpp"
#include "output_blocks.hpp"
#include "window.hpp"

namespace weft {

namespace detail {

template <int Bytes>
using Unsigned = std::conditional_t<Bytes == 1, std::uint8_t, std::conditional_t<Bytes == 2, std::uint16_t, uint32_t>>;

template <class T>
WEFT_DEVICE float widened(uint32_t word) {
  if constexpr (sizeof(T) == 2) {
    return widened_half<T>(word, 0);
  } else {
    return static_cast<float>(__builtin_bit_cast(T, static_cast<Unsigned<sizeof(T)>>(word)));
  }
}

// To nearest. fp8 and integers saturate, and an integer takes what is not a number as 0.
template <class T>
WEFT_DEVICE T narrowed(float value) {
  if constexpr (!std::is_integral_v<T>) {
    return T(value);
  } else {
#ifdef __CUDA_ARCH__
    constexpr int lowest = std::is_signed_v<T> ? -128 : 0;
    return static_cast<T>(sizeof(T) == 4 ? __float2int_rn(value)
                                         : min(max(__float2int_rn(value), lowest), lowest + 255));
#else
    return saturated<T>(value);
#endif
  }
}

// result(type), for the index-th of the types. All are computed, which costs less than a branch.
template <class First, class... Rest, class Result>
WEFT_DEVICE auto for_type(OneOf<First, Rest...> /*types*/, [[maybe_unused]] int index, Result result) {
  const auto first = result(First{});
  if constexpr (sizeof...(Rest) == 0) {
    return first;
  } else {
    const auto other = for_type(OneOf<Rest...>{}, index - 1, result);
    return index == 0 ? first : other;
  }
}

}  // namespace detail

// A lane's part of 16 rows of Width columns, in runs of Run.
template <int Width, int Run>
struct LaneShare {
  using Modes = Shape<Int<Run>, _2, Int<Width / (4 * Run)>>;  // (neighbours, rows, runs)
  static constexpr int columns = Width / 4;
  int lane;

  static WEFT_DEVICE int value_at(int row, int column) { return Layout<Modes>{}(column % Run, row, column / Run); }
  [[nodiscard]] WEFT_DEVICE Coord<int, int> place(int value) const {
    return share_of_rows<Run>(make_identity_tensor(Shape<_16, Int<Width>>{}), lane)(value);
  }
  [[nodiscard]] WEFT_DEVICE int row(int own) const { return get<0>(place(value_at(own, 0))); }
  [[nodiscard]] WEFT_DEVICE int column(int own) const { return get<1>(place(value_at(0, own))); }
};

// The vectors' elements for 16 rows of up to 64 sums, spread over the lanes of a warp. Nothing waits for the loads
// until widen() makes floats of them.
template <class Program, int Sums>
struct SpreadVectors {
  using Ports = typename Program::Ports;
  // A program that may or may not be gated has its column vectors along the sums, not along D.
  static constexpr int pairing = Program::gating == Gating::always ? 2 : 1;
  static constexpr int neighbours = Sums / pairing > 32 ? 2 : 1;  // in a lane

  uint32_t elements[Ports::count][neighbours];

  // `corner` is among the sums.
  template <class Form = Program>
  WEFT_DEVICE void load(const Fused<Program>& fusion, Coord<int, int> corner, int batch, int lane) {
    Ports::template for_each<Role::vector, Form>([&]<class Kind>(auto port, Kind) WEFT_INLINE {
      constexpr bool along = Kind::per == Per::column;
      const int first = along                   ? get<1>(corner) / pairing + neighbours * lane
                        : Kind::per == Per::row ? get<0>(corner) + lane % 16
                                                : 0;
      for (uint32_t& word : elements[port]) word = 0;
      if (!along && !fusion.has(port)) return;
      const int room = fusion.has(port) ? (along ? fusion.length / pairing : fusion.lines) - first : 0;
      const Operand& operand = fusion.ports[port].operand;
      const int bytes = Program::has_choices ? fusion.ports[port].bytes : Kind::bytes;
      const char* element =
          static_cast<const char*>(operand.data) + (batch * operand.batch_stride + first * operand.ld) * bytes;
      for_each_index(Int<neighbours>{}, [&](int i) {
        const auto load_if = [&]<class Word>(Word) {
          if (Kind::Types::template has_size<sizeof(Word)> && i < room && (along || i == 0) && bytes == sizeof(Word))
            elements[port][i] = *reinterpret_cast<const Word*>(element);
        };
        load_if(std::uint8_t{});
        load_if(std::uint16_t{});
        load_if(uint32_t{});
        element += operand.ld * bytes;
      });
    });
  }

  template <class Form = Program>
  WEFT_DEVICE void widen(const Fused<Program>& fusion) {
    Ports::template for_each<Role::vector, Form>([&]<class Kind>(auto port, Kind) WEFT_INLINE {
      for (uint32_t& word : elements[port]) {
        word = __float_as_uint(detail::for_type(typename Kind::Types{}, fusion.ports[port].type, [&]<class Type>(Type) {
          return detail::widened<typename Type::Element>(word);
        }));
      }
    });
  }

  // A tensor with a stride of 0, for the patch that starts `skipped` sums along.
  template <int I, int Width, int Run>
  [[nodiscard]] WEFT_DEVICE auto read(LaneShare<Width, Run> share, int skipped) const {
    using Modes = typename LaneShare<Width, Run>::Modes;
    constexpr Per per = Ports::template At<I>::per;
    if constexpr (per == Per::column) {
      Tensor result = make_tensor<float>(Layout<Modes, Stride<_1, _0, Int<Run>>>{});
      for_each_index(Int<Width / 4>{}, [&](int i) {
        const unsigned column = skipped / pairing + share.column(i);
        result(share.value_at(0, i)) =
            __shfl_sync(~0U, __uint_as_float(elements[I][i % neighbours]), column / neighbours);
      });
      return result;
    } else if constexpr (per == Per::row) {
      Tensor result = make_tensor<float>(Layout<Modes, Stride<_0, _1, _0>>{});
      for_each_index(_2{},
                     [&](int i) { result(0, i, 0) = __shfl_sync(~0U, __uint_as_float(elements[I][0]), share.row(i)); });
      return result;
    } else {
      Tensor result = make_tensor<float>(Layout<Modes, Stride<_0, _0, _0>>{});
      result(0) = __uint_as_float(elements[I][0]);
      return result;
    }
  }
};

// Width and Run count columns of D. Matrices moves a lane's share of the patch to or from a port, as words.
template <class Program, int Pairing, int Width, int Run, class Matrices, class Vectors>
struct Patch {
  using Ports = typename Program::Ports;
  static constexpr int pairing = Pairing, values = Width / 2;

  const Fused<Program>& fusion;
  Matrices matrices;
  const Vectors& vectors;
  int skipped;  // sums that `vectors` has before the patch
  RunningTotals<Program>& totals;
  Coord<int, int> corner;
  int row_end, batch, lane;

  [[nodiscard]] WEFT_DEVICE bool has(int input) const { return fusion.has(input); }

  // Types may be given as the one that a matrix is known to have.
  template <int I, class Types = typename Ports::template At<I>::Types>
  [[nodiscard]] WEFT_DEVICE auto read() const {
    using Kind = typename Ports::template At<I>;
    if constexpr (Kind::role == Role::matrix) {
      return read_matrix<I, PortKind<Role::matrix, Types>>();
    } else {
      constexpr int widening = Pairing / Vectors::pairing;
      return vectors.template read<I>(LaneShare<Width * widening, Run * widening>{lane}, skipped);
    }
  }

  template <int I, class Types = typename Ports::template At<I>::Types, class Values>
  WEFT_DEVICE void write(const Values& results) {
    using Kind = typename Ports::template At<I>;
    if constexpr (Kind::role == Role::write) {
      write_matrix<I, PortKind<Role::write, Types>>(results);
    } else {
      reduce<I, Kind>(results);
    }
  }

 private:
  template <int I, class Kind>
  [[nodiscard]] WEFT_DEVICE auto read_matrix() const {
    Tensor words = make_tensor<detail::Unsigned<Kind::bytes>>(Int<values>{});
    Tensor result = make_tensor<float>(Int<values>{});
    matrices.template load<I>(*this, words);
    Kind::Types::visit(fusion.ports[I].type, [&]<class Type>(Type) WEFT_INLINE {
      using T = typename Type::Element;
      for_each_index(Int<values>{}, [&](int i) {
        if constexpr (Kind::bytes == 2 && Run > 1) {
          result(i) = widened_half<T>(*reinterpret_cast<const detail::WordOf<4>::type*>(&words(i & ~1)), i % 2);
        } else {
          result(i) = detail::widened<T>(words(i));
        }
      });
    });
    return result;
  }

  template <int I, class Kind, class Values>
  WEFT_DEVICE void write_matrix(const Values& results) const {
    using Word = detail::Unsigned<Kind::bytes>;
    Tensor words = make_tensor<Word>(Int<values>{});
    constexpr int together = Kind::bytes == 2 ? 2 : 1;
    using Group = detail::Unsigned<together * Kind::bytes>;
    for_each_index(Int<values / together>{}, [&](int i) {
      const Group group = detail::for_type(typename Kind::Types{}, fusion.ports[I].type, [&]<class Type>(Type) {
        alignas(Group) typename Type::Element rounded[together];
        if constexpr (together == 2) {
          round_pair(results(2 * i), results(2 * i + 1), rounded);
        } else {
          rounded[0] = detail::narrowed<typename Type::Element>(results(i));
        }
        return *reinterpret_cast<const typename detail::WordOf<sizeof(Group)>::type*>(rounded);
      });
      *reinterpret_cast<typename detail::WordOf<sizeof(Group)>::type*>(&words(together * i)) = group;
    });
    matrices.template store<I>(*this, words);
  }

  template <int I, class Kind, class Values>
  WEFT_DEVICE void reduce(const Values& results) {
    const int columns = (fusion.length >> fusion.halvings()) - get<1>(corner);
    const Shape<int, int> extent(row_end - get<0>(corner), columns);
    const LaneShare<Width, Run> share = {lane};
    const auto term = [&](int row, int column) {
      const int i = share.value_at(row, column);
      return elem_less(share.place(i), extent) ? term_of<Kind::how>(results(i)) : 0.0F;
    };
    if constexpr (Kind::per == Per::column) {
      float parts[values / 2];
      for_each_index(Int<values / 2>{}, [&](int i) { parts[i] = combined<Kind::how>(term(0, i), term(1, i)); });
      const int column = share.column(combine_across_rows<Kind::how>(parts, lane));
      const bool speaks = (lane & 4 * (8 / (values / 2) - 1)) == 0;  // with fewer than 8 parts, lanes repeat them
      if (speaks && get<0>(extent) > 0 && column < columns)
        part_of(fusion.ports[I], batch, get<0>(corner) / 16, get<1>(corner) + column) = parts[0];
    } else {
      for_each_index(Int<values>{}, [&](int i) {
        totals.rows[I][i % 2] = combined<Kind::how>(totals.rows[I][i % 2], term(i % 2, i / 2));
      });
    }
  }
};

}  // namespace weft
