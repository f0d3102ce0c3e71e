// The end of every general path: from sums staged in shared memory to D = alpha * sum + beta * C, for any alignment,
// edge and order. Threads run along D's lines, whatever layout the sums were computed in.
#pragma once

#include "../atoms/copy.hpp"
#include "operand.hpp"
#include "output_blocks.hpp"
#include "scheduler.hpp"

namespace weft {

// (line, place in the line) of sums. The swizzle spreads an accumulator's 8 rows of pairs over the banks.
template <int Lines, int Length, int Width = Length % 32 == 0 ? 32 : Length & -Length>
using StagedSums = SwizzledLayout<std::conditional_t<Width == 32, Swizzle<2, 3, 2>, NoSwizzle>, _0,
                                  Layout<Shape<Int<Lines>, Shape<Int<Width>, Int<Length / Width>>>,
                                         Stride<Int<Width>, Stride<_1, Int<Lines * Width>>>>>;

// Walks Threads threads over the first `extent` of a tile of Lines x Length, a slab of lines at a time. A slab
// gives a thread several runs, so that their loads overlap, and a loop over slabs keeps the code short.
template <int Threads, int Run, int Lines, int Length>
struct Slabs {
  using Copy = decltype(make_coalesced_copy<Threads, 1>(VectorCopy<float, Run>{}, Shape<_1, Int<Length>>{}));
  static constexpr int runs_per_line = Length / get<1>(typename Copy::Tile{});
  static constexpr int deepest = ceil_div(Lines, get<0>(typename Copy::Tile{})),
                       wanted_depth = ceil_div(Run == 1 ? 8 : 4, runs_per_line);
  static constexpr int depth = wanted_depth < deepest ? wanted_depth : deepest;
  static constexpr int lines = get<0>(typename Copy::Tile{}) * depth;
  using Slab = Shape<Int<lines>, Int<Length>>;

  Shape<int, int> extent;
  int thread;

  [[nodiscard]] WEFT_DEVICE int count() const { return ceil_div(get<0>(extent), lines); }

  template <class T>
  [[nodiscard]] WEFT_DEVICE auto share(const T& tile, int slab) const {
    return partition<typename Copy::ThreadValues, typename Copy::Tile>(local_tile(tile, Slab{}, make_coord(slab, _0{})),
                                                                       thread);
  }
  [[nodiscard]] WEFT_DEVICE auto predicate(int slab) const {
    return inside(share(make_identity_tensor(extent), slab), extent);
  }
};

// C and D by D's lines: its rows, or if `transposed` its columns.
struct Output {
  Operand d, c;
  bool transposed;
  bool c_crosses;                     // C's lines run the other way
  std::int8_t line_sign, place_sign;  // -1 if the operand on that side is conjugated
  int type;                           // an index into the kernel's output types
  int lines, length;                  // of sums, which for a complex D are twice its own
  int piece_batches;                  // a split K's pieces are written as further batches, this many apart
  Scalar alpha, beta;

  template <class Types>
  static Output of(const Problem& problem) {
    const AnyMatrix& d = problem.d;
    const bool transposed = d.order == Order::column;
    const auto sign = [](const AnyMatrix& x) { return static_cast<std::int8_t>(x.conjugate ? -1 : 1); };
    return {Operand::of(d),
            Operand::of(problem.beta.known_zero() ? d : problem.c),
            transposed,
            problem.c.order != d.order,
            sign(transposed ? problem.b : problem.a),
            sign(transposed ? problem.a : problem.b),
            Types::index_of(d),
            static_cast<int>(d.line_count() * sides_of(d.type)),
            static_cast<int>(d.line_length() * sides_of(d.type)),
            problem.batches,
            problem.alpha,
            problem.beta};
  }
};

// Made after the previous kernel has finished, since it reads alpha and beta.
template <class Types>
class OutputWriter {
  static constexpr Type any_type = type_of<typename Types::Any::Element>;

 public:
  // A double holds every integer sum exactly.
  using Real =
      std::conditional_t<is_integer(any_type) || any_type == Type::f64 || any_type == Type::cf64, double, float>;

  const Output& output;
  const Real alpha, beta;

  WEFT_DEVICE explicit OutputWriter(const Output& output)
      : output(output), alpha(load(output.alpha)), beta(load(output.beta)) {}

  // Writes lines [first, end) of `staged`, whose corner is at `corner` in D. All Threads threads call it.
  // `first` is even if D may be complex.
  template <int Threads, class Staged>
  WEFT_DEVICE void write(const Staged& staged, Coord<int, int> corner, int first, int end, int batch,
                         int thread) const {
    const auto [line, place] = corner;
    const Shape<int, int> extent((end < output.lines - line ? end : output.lines - line) - first,
                                 output.length - place);
    if (get<0>(extent) <= 0 || get<1>(extent) <= 0) return;
    const Coord<int, int> origin(line + first, place);
    const Tensor sums = shifted(staged, make_coord(first, _0{}));
    Types::visit(output.type, [&](auto type) WEFT_INLINE {
      using T = typename decltype(type)::Element;
      const Tensor d = output.d.template matrix<T, Major::k>(batch, output.lines, output.length);
      const Tensor c =
          make_tensor(make_gmem_ptr(output.c.template start<const T>(batch)),
                      Layout<Shape<int, int>, Stride<int64_t, int64_t>>(
                          d.shape(), {output.c_crosses ? 1 : output.c.ld, output.c_crosses ? output.c.ld : 1}));
      if constexpr (is_complex(type_of<T>)) {
        write_complex<Threads>(sums, c, d, origin, extent, thread);
      } else if constexpr (bits_of(type_of<T>) == 4) {
        write_nibbles<Threads>(sums, c, d, origin, extent, thread);
      } else {
        constexpr int run = 16 / sizeof(ElementOf<Staged>);
        if (output.length % run != 0 || !output.d.template aligned_to<T>(run, batch) ||
            (beta != 0 && (output.c_crosses || !output.c.template aligned_to<T>(run, batch)))) {
          write_runs<Threads, 1>(sums, shifted(c, origin), shifted(d, origin), extent, thread);
        } else {
          const Tensor c_lines = c.with(Layout<Shape<int, int>, Stride<int64_t, _1>>(d.shape(), {output.c.ld, _1{}}));
          write_runs<Threads, run>(sums, shifted(c_lines, origin), shifted(d, origin), extent, thread);
        }
      }
    });
  }

 private:
  static WEFT_DEVICE Real load(const Scalar& scalar) {
    if (is_integer(any_type) && scalar.pointer != nullptr) return scalar.load();
    return scalar.load<Real>();
  }

  // With alpha = 0 the product counts for nothing, even if it is not a number.
  [[nodiscard]] WEFT_DEVICE Real scaled(Real sum) const { return alpha == 0 ? Real{0} : alpha * sum; }

  template <int Threads, int Run, class Sums, class C, class D>
  WEFT_DEVICE void write_runs(const Sums& sums, const C& c, const D& d, Shape<int, int> extent, int thread) const {
    using T = ElementOf<D>;
    const Slabs<Threads, Run, decltype(size<0>(sums))::value, decltype(size<1>(sums))::value> slabs = {extent, thread};
    WEFT_NO_UNROLL
    for (int slab = 0; slab < slabs.count(); ++slab) {
      const auto wanted = slabs.predicate(slab);
      Tensor own = make_fragment_like(slabs.share(sums, slab));
      Tensor values = make_fragment_like<Real>(own);
      Tensor results = make_fragment_like<T>(own);
      clear(own);
      copy_if(VectorCopy<ElementOf<Sums>, Run>{}, wanted, slabs.share(sums, slab), own);
      transform(own, values, [&](Real sum) { return scaled(sum); });
      if (beta != 0) {
        clear(results);
        copy_if(VectorCopy<T, Run>{}, wanted, slabs.share(c, slab), results);
        for_each_index(size(values), [&](int i) { values(i) = fma(beta, static_cast<Real>(results(i)), values(i)); });
      }
      if constexpr (std::is_integral_v<T>) {
        transform(values, results, [](double value) { return saturated<T>(value); });
      } else if constexpr (std::is_same_v<Real, float>) {
        convert(values, results);
      } else {
        copy(values, results);
      }
      copy_if(VectorCopy<T, Run>{}, wanted, results, slabs.share(d, slab));
    }
  }

  template <int Threads, class Sums, class C, class D>
  WEFT_DEVICE void write_complex(const Sums& sums, const C& c, const D& d, Coord<int, int> origin,
                                 Shape<int, int> extent, int thread) const {
    using T = ElementOf<D>;
    const T factor = output.alpha.load<T>(), c_factor = output.beta.load<T>();
    for_each_pair<Threads, decltype(size<1>(sums))::value>(
        get<0>(extent) / 2, get<1>(extent), thread, [&](int line, int pair) {
          const auto at = make_coord(get<0>(origin) / 2 + line, get<1>(origin) / 2 + pair);
          const T sum = complex_sum<T>(local_tile(sums, Shape<_2, _2>{}, make_coord(line, pair)), output.line_sign,
                                       output.place_sign);
          const T product = factor == T(0) ? T(0) : scaled_by(factor, sum);
          d(at) = c_factor == T(0) ? product : product + scaled_by(c_factor, c(at));
        });
  }

  // C and D are in bytes along their own lines.
  template <int Threads, class Sums, class C, class D>
  WEFT_DEVICE void write_nibbles(const Sums& sums, const C& c, const D& d, Coord<int, int> origin,
                                 Shape<int, int> extent, int thread) const {
    using T = ElementOf<D>;
    for_each_pair<Threads, decltype(size<1>(sums))::value>(
        get<0>(extent), get<1>(extent), thread, [&](int own_line, int pair) {
          const int line = get<0>(origin) + own_line, byte = get<1>(origin) / 2 + pair;
          const int count = 2 * pair + 1 < get<1>(extent) ? 2 : 1;
          T result = count == 2 ? T{} : d(line, byte);
          for (int half = 0; half < count; ++half) {
            Real value = scaled(sums(own_line, 2 * pair + half));
            if (beta != 0)
              value = fma(beta,
                          static_cast<Real>(output.c_crosses ? c(line / 2, 2 * byte + half).get(line % 2)
                                                             : c(line, byte).get(half)),
                          value);
            result.set(half, saturated(value, T::lowest, T::highest));
          }
          d(line, byte) = result;
        });
  }
};

}  // namespace weft
