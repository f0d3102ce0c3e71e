// The end of every general path: from sums staged in shared memory to D = alpha * sum + beta * C, for any alignment,
// edge and order. Threads run along D's lines, whatever layout the sums were computed in.
#pragma once

#include "../atoms/copy.hpp"
#include "operand.hpp"
#include "scheduler.hpp"

namespace weft {

// (line, place in the line) of float sums. The swizzle spreads an accumulator's 8 rows of pairs over the banks.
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
  bool c_crosses;  // C's lines run the other way
  int type;        // an index into the kernel's output types
  int lines, length;
  int piece_batches;  // a split K's pieces are written as further batches, this many apart
  Scalar alpha, beta;

  template <class Types>
  static Output of(const Problem& problem) {
    const AnyMatrix& d = problem.d;
    return {Operand::of(d),
            Operand::of(problem.beta.known_zero() ? d : problem.c),
            d.order == Order::column,
            problem.c.order != d.order,
            Types::index_of(d),
            static_cast<int>(d.line_count()),
            static_cast<int>(d.line_length()),
            problem.batches,
            problem.alpha,
            problem.beta};
  }
};

// Made after the previous kernel has finished, since it reads alpha and beta.
template <class Types>
class OutputWriter {
 public:
  const Output& output;
  const float alpha, beta;

  WEFT_DEVICE explicit OutputWriter(const Output& output)
      : output(output), alpha(output.alpha.load()), beta(output.beta.load()) {}

  // Writes lines [first, end) of `staged`, whose corner is at `corner` in D. All Threads threads call it.
  template <int Threads, class Staged>
  WEFT_DEVICE void write(const Staged& staged, Coord<int, int> corner, int first, int end, int batch,
                         int thread) const {
    const auto [line, place] = corner;
    const Shape<int, int> extent((end < output.lines - line ? end : output.lines - line) - first,
                                 output.length - place);
    if (get<0>(extent) <= 0 || get<1>(extent) <= 0) return;
    Types::visit(output.type, [&](auto type) WEFT_INLINE {
      using T = typename decltype(type)::Element;
      const Tensor d = output.d.template matrix<T, Major::k>(batch, output.lines, output.length);
      const Tensor c =
          make_tensor(make_gmem_ptr(output.c.template start<const T>(batch)),
                      Layout<Shape<int, int>, Stride<int64_t, int64_t>>(
                          d.shape(), {output.c_crosses ? 1 : output.c.ld, output.c_crosses ? output.c.ld : 1}));
      const auto origin = make_coord(line + first, place);
      const Tensor sums = shifted(staged, make_coord(first, _0{}));
      if (output.length % 4 != 0 || !output.d.template aligned_to<T>(4, batch) ||
          (beta != 0 && (output.c_crosses || !output.c.template aligned_to<T>(4, batch)))) {
        write_runs<Threads, 1>(sums, shifted(c, origin), shifted(d, origin), extent, thread);
      } else {
        const Tensor c_lines = c.with(Layout<Shape<int, int>, Stride<int64_t, _1>>(d.shape(), {output.c.ld, _1{}}));
        write_runs<Threads, 4>(sums, shifted(c_lines, origin), shifted(d, origin), extent, thread);
      }
    });
  }

 private:
  template <int Threads, int Run, class Sums, class C, class D>
  WEFT_DEVICE void write_runs(const Sums& sums, const C& c, const D& d, Shape<int, int> extent, int thread) const {
    using T = ElementOf<D>;
    const Slabs<Threads, Run, decltype(size<0>(sums))::value, decltype(size<1>(sums))::value> slabs = {extent, thread};
    WEFT_NO_UNROLL
    for (int slab = 0; slab < slabs.count(); ++slab) {
      const auto wanted = slabs.predicate(slab);
      Tensor values = make_fragment_like(slabs.share(sums, slab));
      Tensor results = make_fragment_like<T>(values);
      clear(values);
      copy_if(VectorCopy<float, Run>{}, wanted, slabs.share(sums, slab), values);
      // With alpha = 0 the product counts for nothing, even if it is not a number.
      transform(values, values, [&](float sum) { return alpha == 0 ? 0.0F : alpha * sum; });
      if (beta != 0) {
        clear(results);
        copy_if(VectorCopy<T, Run>{}, wanted, slabs.share(c, slab), results);
        for_each_index(size(values), [&](int i) { values(i) = fmaf(beta, static_cast<float>(results(i)), values(i)); });
      }
      convert(values, results);
      copy_if(VectorCopy<T, Run>{}, wanted, results, slabs.share(d, slab));
    }
  }
};

}  // namespace weft
