// A warp's piece of a matrix, 16 rows by Width, on its way through shared memory. From sm_90.
#pragma once

#include "../atoms/ldmatrix.hpp"
#include "../atoms/ptx/cp_async.hpp"
#include "../atoms/tma.hpp"
#include "window.hpp"

namespace weft {

// What is computed from these is computed on the spot. Hoisted, it would take registers that the mainloop needs.
template <class T>
WEFT_DEVICE const T& fresh(const T& parameter) {
  return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(&parameter) + ptx::opaque(0));
}
WEFT_DEVICE int fresh_lane() { return ptx::opaque(static_cast<int>(threadIdx.x)) & 31; }

// use(the piece-th run of Length values). Registers can only be named by constants, so each is a case of its own.
template <int Length, int First = 0, int End = 0, class Fragment, class Use>
WEFT_DEVICE void with_piece(Fragment& fragment, int piece, Use use) {
  constexpr int count = static_size<typename Fragment::Layout> / Length, end = End == 0 ? count : End;
  if constexpr (First + 1 == end) {
    use(fragment.with(Layout<Shape<Int<Length>, Int<count>>>{})(_, int{First}));
  } else if (piece < (First + end) / 2) {
    with_piece<Length, First, (First + end) / 2>(fragment, piece, use);
  } else {
    with_piece<Length, (First + end) / 2, end>(fragment, piece, use);
  }
}

// Where the piece that starts with a lane's `first_value` lies in a warp's rows of the accumulator.
template <class Mma, int TileM, int TileN>
WEFT_DEVICE Coord<int, int> corner_of_piece(Coord<int, int> tile_corner, int warp, int first_value) {
  const Tensor tile = shifted(make_identity_tensor(Shape<Int<TileM>, Int<TileN>>{}), tile_corner);
  return Mma::get_slice(warp * 32).partition_C(tile)(first_value);
}

// Between a lane's share of the rows and shared memory.
template <class Word, int Run>
struct RowsCopy {
  static constexpr bool by_matrices = sizeof(Word) == 2 && Run == 2;
  struct SideBySide {
    using TileC = Shape<_16, _16>;
    using ThreadValuesC = fragment::MmaA<16, 2>;
  };

  template <class Values, class Staged>
  static WEFT_DEVICE void put(const Values& values, const Staged& staged, int lane) {
    if constexpr (by_matrices) {
      const auto tiled = make_tiled_copy_C(Stmatrix<Word>{}, SideBySide{});
      copy(tiled, values, tiled.get_slice(lane).partition_D(staged));
    } else {
      copy(VectorCopy<Word, Run>{}, values, share_of_rows<Run>(staged, lane));
    }
  }

  template <class Staged, class Values>
  static WEFT_DEVICE void get(const Staged& staged, Values& values, int lane) {
    if constexpr (by_matrices) {
      const auto tiled = make_tiled_copy_C(Ldmatrix<Word>{}, SideBySide{});
      copy(tiled, tiled.get_slice(lane).partition_S(staged), values);
    } else {
      copy(VectorCopy<Word, Run>{}, share_of_rows<Run>(staged, lane), values);
    }
  }
};

// Between shared and global memory. The whole warp calls each function, and its lanes go round each loop together:
// a divergent loop would cost the mainloop its uniform registers.
// With Major::mn the matrix is column-major, and the piece can only be shipped.
template <class Word, int Width, Major major = Major::k>
struct StagedPiece {
  using Layout = SharedLayout<Word, major, 16, Width>;
  using Tma = TmaTile<Word, Layout>;
  static constexpr int run = 16 / sizeof(Word);

  // TMA stores whole 16-byte units, which would spill over the end of a ragged row.
  static bool encode(ptx::TensorMap& map, const AnyMatrix& x, int batches, Where where) {
    if (major_of(x.order) != major || !is_aligned(x) || x.line_length() % run != 0) return false;
    map = Tma::encode(Operand::of(x).batch<Word, major>(static_cast<int>(x.rows), static_cast<int>(x.columns), batches),
                      1, where);
    return true;
  }

  // Zeros arrive past the edge. It is there after cp_async_commit, cp_async_wait and __syncwarp.
  template <class Staged>
  static WEFT_DEVICE void fetch(const Window<Word>& from, const Staged& staged, int lane) {
    // A lane takes the same run of every `step`-th row.
    constexpr int step = 32 * run / Width;
    const auto [row, column] = place(run * lane);
    const Tensor lines = shifted(from.tensor, make_coord(row, column));
    const int rows = get<0>(from.tensor.shape()) - row, columns = get<1>(from.tensor.shape()) - column;
    if (from.has_runs_of(run)) {
      for_each_index(Int<ceil_div(16, step)>{}, [&, row = row, column = column](int i) {
        if (step > 16 && row >= 16) return;
        ptx::cp_async<16>(ptx::shared_address(&staged(row + i * step, column)), &lines(i * step, 0),
                          i * step < rows && columns > 0 ? 16 : 0);
      });
      return;
    }
    WEFT_NO_UNROLL
    for (int down = 0; down < 16; down += step) {
      const int count = down < rows ? columns : 0;
      const Word* element = &lines(down, 0);
      uint32_t words[4] = {};
      for_each_index(Int<run>{}, [&](int i) {
        words[i * 4 / run] |= static_cast<uint32_t>(i < count ? *element : 0) << i * 8 * sizeof(Word) % 32;
        element += stride<1>(lines);
      });
      if (step <= 16 || row < 16) unpack_words(words, &staged(row + down, column));
    }
  }

  // For any alignment, order and edge.
  template <class Staged>
  static WEFT_DEVICE void store(const Staged& staged, const Window<Word>& to, int lane) {
    __syncwarp();
    // Lanes lie along a row. The loads come first, so that no store waits for its own.
    constexpr int along = Width < 32 ? Width : 32, step = 32 / along, passes = Width / along;
    const auto [column, row] = idx2crd(lane, Shape<Int<along>, Int<step>>{});
    const Window<Word> own = to.from({row, column});
    WEFT_NO_UNROLL
    for (int first = 0; first < 16; first += 2 * step) {
      const Tensor lines = shifted(own.tensor, make_coord(first, 0));
      int words[2 * passes];
      for_each_index(Int<2 * passes>{}, [&, row = row, column = column](int i) {
        words[i] = ptx::opaque(staged(first + row + i / passes * step, column + i % passes * along));
      });
      for_each_index(Int<2 * passes>{}, [&](int i) {
        Word* const element = &lines(i / passes * step, i % passes * along);
        if (own.holds({first + i / passes * step, i % passes * along})) *element = static_cast<Word>(words[i]);
      });
    }
  }

  // What TMA would store, but for the rows after the window's last.
  template <class Staged>
  static WEFT_DEVICE void store_rows(const Staged& staged, const Window<Word>& to, int lane) {
    WEFT_NO_UNROLL
    for (int first = 0; first < 16 * Width; first += 32 * run) {
      const Coord<int, int> at = place(first + run * lane);
      if (to.holds(at) && (Width > run || lane < 16)) move_vector<run, Space::global>(&staged(at), &to.tensor(at));
    }
  }

  // By one lane, after publish_staged(). Finish it with bulk_commit.
  template <class Staged>
  static WEFT_DEVICE void ship(const Staged& staged, const ptx::TensorMap& map, Coord<int, int> corner, int batch) {
    const Tensor coords =
        shifted(make_identity_tensor(Shape<int, int, int>{}), make_coord(get<0>(corner), get<1>(corner), batch));
    copy(TmaStore<Tma>{map}, staged, local_tile(coords, Shape<_16, Int<Width>>{}, Coord<_0, _0, _0>{}));
  }

 private:
  static WEFT_DEVICE Coord<int, int> place(int index) {
    const auto [column, row] = idx2crd(index, Shape<Int<Width>, _32>{});
    return {row, column};
  }
};

WEFT_DEVICE void publish_staged() {
  ptx::fence_proxy_async();
  __syncwarp();
}

// Until all but the warp's newest Pending shipments have left shared memory.
template <int Pending>
WEFT_DEVICE void await_shipments() {
  ptx::bulk_wait_read<Pending>();
  __syncwarp();
}

}  // namespace weft
