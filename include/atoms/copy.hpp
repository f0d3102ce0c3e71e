// Copy atoms, and tiled copies over them.
//
// A copy atom is one struct: how many `threads` issue it together, how many `values` each has on the register side,
// its Source and Destination layouts (see fragments.hpp), and issue(from, to) on one run of elements of each.
#pragma once

#include "../tensor/algorithm.hpp"
#include "../tensor/vector.hpp"
#include "fragments.hpp"
#include "tiling.hpp"

WEFT_VALUE_BEGIN

// How many instructions a copy takes, given the elements that one reads and writes.
constexpr Tree instruction_count(Context& c, const Tree& source, const Tree& destination, const Tree& runs) {
  const Num from = size(c, source);
  const Num to = size(c, destination);
  const Num reads = runs.leaves[0].extent;
  c.require(c.equal(c.mul(from, runs.leaves[1].extent), c.mul(to, reads)), Fault::size_mismatch, from, to);
  return integer(c.div(from, reads));
}

// Checks the runs of all threads of a (thread-value layout, tile) together.
constexpr Tree check_thread_runs(Context& c, const Tree& layout, const Tree& tiling, const Tree& length) {
  if (layout.has_axes()) return length;
  const Tree parts = partition(c, layout, tiling.mode(0), tiling.mode(1));
  run_starts(c, pair(parts.modes(1), parts.mode(0)), length);
  return length;
}

WEFT_VALUE_END

namespace weft {

// The layouts of an atom in which one thread moves N elements in a row.
template <class T, int N>
struct RunOfOneThread {
  using Element = T;
  static constexpr int threads = 1, values = N;
  using Source = fragment::Own<1, N>;
  using Destination = Source;
};

// One ordinary load and store of N elements, between any memories.
template <class T, int N = 16 / sizeof(T)>
struct VectorCopy : RunOfOneThread<T, N> {
  template <class From, class To>
  static WEFT_HOST_DEVICE void issue(From from, To to, Where where) {
    move_vector<N, To::space>(vector_address<N>(from, where), vector_address<N>(to, where));
  }

  // Reads the first `count` elements and writes zeros after them.
  template <class From, class To>
  static WEFT_HOST_DEVICE void issue_padded(From from, To to, int count, Where where) {
    if (count == N) return issue(from, to, where);
    T* const run = vector_address<N>(to, where);
    zero_vector<N>(run);
    WEFT_UNROLL
    for (int i = 0; i + 1 < N; ++i) {
      if (i < count) run[i] = from.get()[i];
    }
  }
};

template <class T>
concept CopyAtom = requires { typename T::Source; };

namespace detail {

template <class Side>
inline constexpr int run_length = static_size<decltype(Side{}.shape().template get<1>())>;

template <class Atom, class S, class D>
inline constexpr bool moves_its_type =
    std::is_same_v<ElementOf<S>, typename Atom::Element> && std::is_same_v<ElementOf<D>, typename Atom::Element>;

// visit(i, from, to) for each instruction of a copy.
template <class Atom, class S, class D, class Visit>
WEFT_HOST_DEVICE void for_each_run(const S& source, D& destination, Where where, Visit visit) {
  static_assert(moves_its_type<Atom, S, D>, "weft: the source, the destination and the atom differ in element type");
  using Reads = Int<run_length<typename Atom::Source>>;
  using Writes = Int<run_length<typename Atom::Destination>>;
  const auto count =
      lifted<value::instruction_count, Form::tuple>(where, source.shape(), destination.shape(), Shape<Reads, Writes>{});
  const auto from = lifted<value::run_starts>(where, source.layout(), Reads{});
  const auto to = lifted<value::run_starts>(where, destination.layout(), Writes{});
  for_each_index(count, [&](auto i) { visit(i, source.data() + from(i), destination.data() + to(i)); });
}

// How many of the N elements from `at` on, along axis Axis, lie inside `bounds`.
template <int N, int Axis, class At, class Bounds, int... I>
WEFT_HOST_DEVICE constexpr int count_inside(const At& at, const Bounds& bounds, Indices<I...>) {
  if (!(((N > 1 && I == Axis) || get<I>(at) < get<I>(bounds)) && ...)) return 0;
  const auto room = get<Axis>(bounds) - get<Axis>(at);
  return N == 1 || room >= N ? N : room > 0 ? static_cast<int>(room) : 0;
}

template <class Stride>
inline constexpr int first_axis = 0;
template <int Axis, class Step>
inline constexpr int first_axis<Basis<Axis, Step>> = Axis;
template <class First, class... Rest>
inline constexpr int first_axis<Tuple<First, Rest...>> = first_axis<First>;

// The function from i to the number of elements of run i that lie inside `bounds`.
template <int N, class Coords, class Bounds>
WEFT_HOST_DEVICE auto run_counts(const Coords& coords, const Bounds& bounds, Where where) {
  constexpr int axis = first_axis<typename decltype(coalesce(coords.layout()))::Stride>;
  const auto starts = coords.with(lifted<value::run_starts>(where, coords.layout(), Int<N>{}));
  return [=](auto i) { return count_inside<N, axis>(starts(i), bounds, IndicesBelow<rank_of<Bounds>>{}); };
}

}  // namespace detail

// Each run of consecutive elements is one instruction, so the runs must be contiguous and aligned.
template <CopyAtom Atom, AnyTensor S, AnyTensor D>
WEFT_HOST_DEVICE void copy(const Atom& atom, const S& source, D&& destination, Where where = {}) {
  detail::for_each_run<Atom>(source, destination, where,
                             [&](auto, auto from, auto to) { atom.issue(from, to, where); });
}

// Copies the runs at whose first element the predicate holds.
template <CopyAtom Atom, class Predicate, AnyTensor S, AnyTensor D>
WEFT_HOST_DEVICE void copy_if(const Atom& atom, const Predicate& predicate, const S& source, D&& destination,
                              Where where = {}) {
  static_assert(Atom::threads == 1, "weft: a whole warp issues this atom, so threads cannot opt out of it");
  detail::for_each_run<Atom>(source, destination, where, [&](auto i, auto from, auto to) {
    if (detail::call(predicate, i * Atom::values)) atom.issue(from, to, where);
  });
}

// For a source with a ragged edge: elements whose coordinate is outside `bounds` are not read, and arrive as zeros.
// `coords` is an identity tensor partitioned as the source is.
template <CopyAtom Atom, AnyTensor S, AnyTensor D, AnyTensor Coords, class Bounds>
WEFT_HOST_DEVICE void copy_padded(const Atom& atom, const S& source, D&& destination, const Coords& coords,
                                  const Bounds& bounds, Where where = {}) {
  const auto counts = detail::run_counts<Atom::values>(coords, bounds, where);
  detail::for_each_run<Atom>(source, destination, where,
                             [&](auto i, auto from, auto to) { atom.issue_padded(from, to, counts(i), where); });
}

// For a destination with a ragged edge: elements outside `bounds` are neither read nor written.
template <CopyAtom Atom, AnyTensor S, AnyTensor D, AnyTensor Coords, class Bounds>
WEFT_HOST_DEVICE void copy_clipped(const Atom& atom, const S& source, D&& destination, const Coords& coords,
                                   const Bounds& bounds, Where where = {}) {
  static_assert(Atom::threads == 1, "weft: a whole warp issues this atom, so threads cannot opt out of it");
  const auto counts = detail::run_counts<Atom::values>(coords, bounds, where);
  detail::for_each_run<Atom>(source, destination, where, [&](auto i, auto from, auto to) {
    const int count = counts(i);
    if (count == Atom::values) return atom.issue(from, to, where);
    WEFT_UNROLL
    for (int j = 0; j + 1 < Atom::values; ++j) {
      if (j < count) to.get()[j] = from.get()[j];
    }
  });
}

// An atom repeated over threads and values. Tv maps (thread, value), on the register side, into a tile.
template <class Atom, class Tv, class TileShape>
struct TiledCopy : Atom {
  using ThreadValues = Tv;
  using Tile = TileShape;
  using AtomShape = Shape<Int<Atom::threads>, Int<Atom::values>>;
  static constexpr int thread_count = static_size<decltype(Tv{}.shape().template get<0>())>;

  struct Slice {
    int thread;

    // (values, repeats along each mode of the tile..., further modes...)
    template <AnyTensor T>
    [[nodiscard]] WEFT_HOST_DEVICE auto partition_S(T&& tensor, Where where = {}) const {
      return side<typename Atom::Source>(tensor, where);
    }
    template <AnyTensor T>
    [[nodiscard]] WEFT_HOST_DEVICE auto partition_D(T&& tensor, Where where = {}) const {
      return side<typename Atom::Destination>(tensor, where);
    }

   private:
    template <class Side, class T>
    [[nodiscard]] WEFT_HOST_DEVICE auto side(T& tensor, Where where) const {
      using SideTv = decltype(detail::lifted<value::copy_side_tv>(where, Tv{}, Side{}, AtomShape{}));
      // Once sliced, a misaligned step between threads would hide in the pointer.
      detail::lifted<value::check_thread_runs, detail::Form::tuple>(where, tensor.layout(), Tuple<SideTv, Tile>{},
                                                                    Int<detail::run_length<Side>>{});
      return partition<SideTv, Tile>(tensor, thread, where);
    }
  };

  [[nodiscard]] static WEFT_HOST_DEVICE constexpr Slice get_slice(int thread) { return {thread}; }
};

// Each thread takes a block shaped like `values`, and the blocks are arranged as `threads` says.
template <CopyAtom Atom, class Threads, class Values>
WEFT_HOST_DEVICE constexpr auto make_tiled_copy(Atom, Threads, Values) {
  return TiledCopy<Atom, decltype(detail::lifted<value::copy_tv>({}, Threads{}, Values{})),
                   decltype(detail::lifted<value::copy_tile, detail::Form::tuple>({}, Threads{}, Values{}))>{};
}

// The threads and values of another tiled copy, through another atom.
template <CopyAtom Atom, class Other, class Tv, class TileShape>
WEFT_HOST_DEVICE constexpr TiledCopy<Atom, Tv, TileShape> make_tiled_copy(Atom, TiledCopy<Other, Tv, TileShape>) {
  return {};
}

// A copy of a (Rows, Columns) tile by ThreadCount threads, in which consecutive threads take consecutive runs of
// mode Contiguous.
template <int ThreadCount, int Contiguous, CopyAtom Atom, int64_t Rows, int64_t Columns>
WEFT_HOST_DEVICE constexpr auto make_coalesced_copy(Atom atom, Shape<Int<Rows>, Int<Columns>>) {
  constexpr int runs = (Contiguous == 0 ? Rows : Columns) / Atom::values;
  constexpr int widest = runs & -runs;  // a power of two, which divides the threads
  using Along = Int < widest<ThreadCount ? widest : ThreadCount>;
  using Across = Int<ThreadCount / Along::value>;
  using Run = Int<Atom::values>;
  if constexpr (Contiguous == 0) {
    return make_tiled_copy(atom, Layout<Shape<Along, Across>>{}, Layout<Shape<Run, _1>>{});
  } else {
    return make_tiled_copy(atom, Layout<Shape<Across, Along>, Stride<Along, _1>>{}, Layout<Shape<_1, Run>>{});
  }
}

}  // namespace weft
