// The kernel for a D of a few rows or columns. Such a product only streams its wide operand, so each thread loads
// single elements straight into registers, and neither order nor alignment matters. A block's threads share out K
// and a few columns; the blocks of a cluster share out K further. All sums are added in a fixed order.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../atoms/remote.hpp"
#include "../tensor/reduce.hpp"
#include "kernel.hpp"
#include "operand.hpp"
#include "prefetch.hpp"
#include "thin_sizes.hpp"

namespace weft {

// A block computes Rows rows of D. Types is the OneOf OfType.
template <class T, class Types, int Rows>
struct ThinKernel {
  static constexpr int threads = thin::threads;
  static constexpr int blocks_per_sm = Rows == 8 && WEFT_SM != 90 ? 1 : thin::blocks_per_sm;  // or it would spill
  static constexpr bool is_compiled = true;
  static constexpr int columns = thin::columns, depth = thin::depth(Rows, type_of<T>), sums_each = Rows * columns;
  static constexpr int most_outputs = sums_each * threads / thin::fewest_pieces;

  // Neighbouring terms go to different threads, where in float they would be rounded before they could cancel.
  // Hopper's doubles keep up with its memory.
  using Sum = std::conditional_t<std::is_same_v<T, float> && WEFT_SM == 90, double, float>;

  // (rows, columns) at any two strides
  struct Strided {
    Operand operand;
    Layout<Shape<int, int>, Stride<int64_t, int64_t>> layout;

    static Strided of(const AnyMatrix& x) {
      const bool by_rows = x.order == Order::row;
      return {Operand::of(x),
              {{static_cast<int>(x.rows), static_cast<int>(x.columns)}, {by_rows ? x.ld : 1, by_rows ? 1 : x.ld}}};
    }
    template <class U>
    [[nodiscard]] WEFT_DEVICE auto matrix(int batch) const {
      return make_tensor(make_gmem_ptr(operand.start<U>(batch)), layout);
    }
  };

  struct Params {
    Strided a, b, c, d;  // A is the thin one
    Scalar alpha, beta;
    int type;
    bool along_k;    // B is contiguous that way, and so neighbouring threads go that way
    int log_pieces;  // of K, among a block's threads
    int blocks;      // in a cluster
    int block_depth;
    Divisor tiles_n, tiles_m;
    uint32_t tiles;
  };

  // `p` has the thin side as its m.
  static void launch(const Problem& p, const Dealing& dealing, const LaunchContext& context) {
    const int tiles_n = ceil_div(p.n, thin::width(dealing.thread_pieces)), tiles_m = ceil_div(p.m, Rows);
    const int tiles = tiles_n * tiles_m * p.batches, blocks = dealing.cluster_pieces;
    const Params params = {Strided::of(p.a),
                           Strided::of(p.b),
                           Strided::of(p.beta.known_zero() ? p.d : p.c),
                           Strided::of(p.d),
                           p.alpha,
                           p.beta,
                           Types::index_of(p.d),
                           thin::runs_along_k(p.b),
                           log2_of(dealing.thread_pieces),
                           blocks,
                           ceil_div(p.k, blocks),
                           tiles_n,
                           tiles_m,
                           static_cast<uint32_t>(tiles)};
    const int clusters =
        dealing.resident_blocks > 0 && dealing.resident_blocks < tiles ? dealing.resident_blocks : tiles;
    relaunch<gemm_entry<ThinKernel>>(
        {dim3(clusters, blocks), dim3(threads), 0, context.stream, dim3(1, blocks), context.overlaps, context.where},
        params);
  }

  static WEFT_DEVICE void run(const Params& params) {
    // A line for each output, with a sum from each piece. Padding spreads the lines over the banks.
    __shared__ Sum partial[sums_each * threads + (most_outputs > threads ? most_outputs : threads)];
    __shared__ SharedArray<Sum, Layout<Int<most_outputs>>> totals;
    const int thread = static_cast<int>(threadIdx.x);
    const int pieces = 1 << params.log_pieces, log_across = log2_of(threads) - params.log_pieces,
              across = 1 << log_across;
    const int piece = params.along_k ? thread & (pieces - 1) : thread >> log_across;
    const int column = params.along_k ? thread >> params.log_pieces : thread & (across - 1);
    const int outputs = sums_each * across;
    const int begin = static_cast<int>(blockIdx.y) * params.block_depth;
    const int end = min(size<1>(params.a.layout) - begin, params.block_depth) + begin;
    ptx::griddepcontrol_launch_dependents();

    WEFT_NO_UNROLL
    for (uint32_t tile = blockIdx.x; tile < params.tiles; tile += gridDim.x) {
      const auto [rest, n] = params.tiles_n.divide(static_cast<int>(tile));
      const auto [batch, m] = params.tiles_m.divide(rest);
      const Coord<int, int> corner(m * Rows, n * columns * across);
      prefetch(params.b, batch, get<1>(corner), columns * across, begin, end);
      if (n == 0) prefetch(params.a, batch, get<0>(corner), Rows, begin, end);
      ptx::griddepcontrol_wait();
      const Tensor sums =
          multiply(Lines<Rows>(params.a, batch, get<0>(corner), 1),
                   Lines<columns>(params.b, batch, get<1>(corner) + column, across), begin + piece, end, pieces);
      // Neighbouring threads that add up one line. Worked out any earlier, it would take the loop's registers.
      const int adders = min(max(ptx::opaque(pieces) / sums_each, 1), 32);
      const Tensor lines =
          make_tensor(make_smem_ptr(partial), make_shape(outputs, pieces), make_stride(pieces + adders, _1{}));
      for_each_index(size(sums), [&](int i) { lines(i * across + column, piece) = sums(i); });
      __syncthreads();
      add_lines(lines, adders, totals.tensor());
      add_blocks(params.blocks, totals.tensor(), outputs);
      if (blockIdx.y == 0) write(params, totals.tensor(), corner, log_across + log2_of(columns), batch);
    }
  }

 private:
  // Up to 64 KiB, unless the address itself must be read.
  static WEFT_DEVICE void prefetch(const Strided& operand, int batch, int row, int rows, int begin, int end) {
    if (!operand.operand.indirect)
      prefetch_block(operand.template matrix<const T>(batch), row, rows, begin, end, 2 * threads, threads);
  }

  // Count rows of an operand. Past the edge they repeat the last one, which needs no test in the loop.
  template <int Count>
  struct Lines {
    const char* starts[Count];
    uint32_t step;  // bytes along K. With 32 bits, an address takes one multiply-add.

    WEFT_DEVICE Lines(const Strided& operand, int batch, int first, int apart)
        : step(static_cast<uint32_t>(stride<1>(operand.layout) * sizeof(T))) {
      const Tensor matrix = operand.template matrix<const T>(batch);
      for_each_index(Int<Count>{}, [&](int i) {
        const T& start = matrix(min(first + i * apart, size<0>(matrix) - 1), _0{});
        starts[i] = ptx::opaque<false>(reinterpret_cast<const char*>(&start));
      });
    }
    template <class Values>
    WEFT_DEVICE void load(uint32_t k, const Values& values) const {
      for_each_index(Int<Count>{},
                     [&](int i) { values(i) = *reinterpret_cast<const T*>(starts[i] + uint64_t{k} * step); });
    }
  };

  // (column, row) of this thread's piece of K
  static WEFT_DEVICE auto multiply(const Lines<Rows>& a, const Lines<columns>& b, int begin, int end, int pieces) {
    Tensor sums = make_tensor<Sum>(Shape<Int<columns>, Int<Rows>>{});
    clear(sums);
    WEFT_NO_UNROLL
    for (int first = begin; first < end; first += depth * pieces) {
      Tensor a_values = make_tensor<float>(Shape<Int<Rows>, Int<depth>>{});
      Tensor b_values = make_tensor<float>(Shape<Int<columns>, Int<depth>>{});
      for_each_index(Int<depth>{}, [&](int step) {
        const int k = min(first + step * pieces, end - 1);
        b.load(k, b_values(_, step));
        a.load(k, a_values(_, step));
      });
      if (first + (depth - 1) * pieces >= end) {
        for_each_index(Int<depth>{}, [&](int step) {
          if (first + step * pieces < end) return;
          clear(a_values(_, step));
          clear(b_values(_, step));
        });
      }
      gemm(b_values, a_values, sums);
    }
    return sums;
  }

  template <class Partial, class Totals>
  static WEFT_DEVICE void add_lines(const Partial& lines, int adders, const Totals& totals) {
    const int log_adders = __ffs(adders) - 1, adder = static_cast<int>(threadIdx.x) & (adders - 1);
    WEFT_NO_UNROLL
    for (int line = static_cast<int>(threadIdx.x) >> log_adders; line < size<0>(lines); line += threads >> log_adders) {
      Sum sum = 0;
      for (int i = adder; i < size<1>(lines); i += 4 * adders)
        sum += (lines(line, i) + lines(line, i + adders)) + (lines(line, i + 2 * adders) + lines(line, i + 3 * adders));
      WEFT_NO_UNROLL
      for (int distance = 1; distance < adders; distance *= 2) sum += __shfl_xor_sync(~0U, sum, distance);
      if (adder == 0) totals(line) = sum;
    }
  }

  // Leaves the cluster's totals in its first block.
  template <class Totals>
  static WEFT_DEVICE void add_blocks([[maybe_unused]] int blocks, [[maybe_unused]] const Totals& totals,
                                     [[maybe_unused]] int outputs) {
#if WEFT_SM >= 90
    using Run = Int<16 / sizeof(Sum)>;
    static_assert(most_outputs <= Run::value * threads);
    if (blocks > 1) {
      ptx::cluster_arrive_shared();
      ptx::cluster_wait();
      if (blockIdx.y == 0 && Run::value * static_cast<int>(threadIdx.x) < outputs) {
        const Tensor own = local_tile(totals, Run{}, static_cast<int>(threadIdx.x));
        Tensor terms = make_tensor<Sum>(Shape<Run, _8>{});
        clear(terms);
        for_each_index(_8{}, [&](int block) {
          if (block < blocks) copy(RemoteLoad<Sum>{{}, block}, own, terms(_, block));
        });
        for_each_index(Run{}, [&](int i) { own(i) = reduce(terms(i, _), Sum{0}, Plus{}); });
      }
      ptx::cluster_sync();
      return;
    }
#endif
    __syncthreads();
  }

  template <class Totals>
  static WEFT_DEVICE void write(const Params& params, const Totals& totals, Coord<int, int> corner, int log_width,
                                int batch) {
    const float alpha = params.alpha.load(), beta = params.beta.load();
    WEFT_NO_UNROLL
    for (int i = static_cast<int>(threadIdx.x); i < Rows << log_width; i += threads) {
      const auto at = make_coord(get<0>(corner) + (i >> log_width), get<1>(corner) + (i & ((1 << log_width) - 1)));
      if (!elem_less(at, params.d.layout.shape())) continue;
      Types::visit(params.type, [&]<class Type>(Type) WEFT_INLINE {
        using Out = typename Type::Element;
        float value = alpha == 0 ? 0 : alpha * static_cast<float>(totals(i));
        if (beta != 0) value = fmaf(beta, static_cast<float>(params.c.template matrix<const Out>(batch)(at)), value);
        params.d.template matrix<Out>(batch)(at) = static_cast<Out>(value);
      });
    }
  }
};

}  // namespace weft
