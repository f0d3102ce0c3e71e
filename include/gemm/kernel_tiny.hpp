// The kernel for many tiny problems. Each thread computes 4 x 4 of D by FMA, straight from global memory, and
// threads are numbered through the whole batch, so a block holds as many problems as fit. It also starts and ends
// sooner than any other kernel, so it takes single small problems too, with neighbouring threads sharing out K.
#pragma once

#include "../atoms/mma.hpp"
#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "output.hpp"

namespace weft {

// Types is the OneOf OfType.
template <class T, class Types>
struct TinyKernel {
  static constexpr int threads = 128, blocks_per_sm = WEFT_SM == 90 ? 6 : 5;  // or it would spill
  static constexpr bool is_compiled = true;
  static constexpr int side = 4;
  using Block = Shape<Int<side>, Int<side>>;

  using Inputs = Formats<OneOf<OfType<T>>, EitherMajor, EitherMajor>;

  struct Params {
    Operand a, b;
    Inputs format;
    int k;
    Output output;
    int log_pieces;  // of K: up to a warp, or a whole block
    Divisor blocks_n, blocks_m;
    uint32_t count;  // of threads
  };

  static void launch(const Problem& p, const Dealing& dealing, const LaunchContext& context) {
    const int blocks_n = ceil_div(p.n, side), blocks_m = ceil_div(p.m, side);
    const Params params = {Operand::of(p.a),
                           Operand::of(p.b),
                           Inputs::of(p),
                           p.k,
                           Output::of<Types>(p),
                           log2_of(dealing.thread_pieces),
                           blocks_n,
                           blocks_m,
                           static_cast<uint32_t>(blocks_n * blocks_m * p.batches * dealing.thread_pieces)};
    const int64_t count = params.count, allowed = int64_t{dealing.resident_blocks} * threads;
    launch_threads<TinyKernel>(allowed > 0 && allowed < count ? allowed : count, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    launch_dependents_early();
    if (params.a.indirect || params.b.indirect) ptx::griddepcontrol_wait();
    WEFT_NO_UNROLL
    for (uint32_t index = blockIdx.x * threads + threadIdx.x; index < params.count; index += gridDim.x * threads) {
      const auto along_n = params.blocks_n.divide(static_cast<int>(index >> params.log_pieces));
      const auto along_m = params.blocks_m.divide(along_n.quotient);
      compute(params, along_m.remainder, along_n.remainder, along_m.quotient);
    }
  }

 private:
  static WEFT_DEVICE void compute(const Params& params, int m, int n, int batch) {
    const Output& output = params.output;
    float alpha = 0, beta = 0;
    Tensor sums = make_tensor<float>(Block{});  // (n, m), as D lies in memory
    clear(sums);
    const int pieces = 1 << params.log_pieces, piece = static_cast<int>(threadIdx.x) & (pieces - 1);
    const int thread_in_problem = (m * static_cast<int>(params.blocks_n.value) + n) * pieces + piece;

    params.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      const Blocks<const T, A::major> a(params.a, batch, output.lines, params.k);
      const Blocks<const T, B::major> b(params.b, batch, output.length, params.k);
      a.prefetch(thread_in_problem);
      b.prefetch(thread_in_problem);
      ptx::griddepcontrol_wait();
      ptx::griddepcontrol_launch_dependents();
      alpha = output.alpha.load();
      beta = output.beta.load();
      with_run_length(a.in_vectors && b.in_vectors, [&](auto run) WEFT_INLINE {
        WEFT_NO_UNROLL
        for (int k = piece; k * side < params.k && alpha != 0; k += pieces) {
          const Tensor a_block = a.load(run, m, k);
          const Tensor b_block = b.load(run, n, k);
          gemm(b_block, a_block, sums);
        }
      });
    });

    sum_pieces(sums, pieces);
    if (piece > 0) return;
    transform(sums, sums, [&](float sum) { return alpha * sum; });
    Types::visit(output.type, [&]<class Type>(Type) WEFT_INLINE {
      using Out = typename Type::Element;
      if (beta != 0) {
        EitherMajor::visit(output.c_crosses ? 1 : 0, [&]<class C>(C) WEFT_INLINE {
          const Blocks<const Out, C::major> c(output.c, batch, output.lines, output.length);
          with_run_length(c.in_vectors, [&](auto run) WEFT_INLINE {
            const Tensor block = c.load(run, m, n);
            axpby(beta, select<1, 0>(block), 1.0F, sums);
          });
        });
      }
      Tensor results = make_fragment_like<Out>(sums);
      convert(sums, results);
      const Blocks<Out, Major::k> d(output.d, batch, output.lines, output.length);
      with_run_length(d.in_vectors, [&](auto run) WEFT_INLINE { d.store(run, results, m, n); });
    });
  }

  // Leaves the total in the first of each `pieces` threads.
  template <class Sums>
  static WEFT_DEVICE void sum_pieces(Sums& sums, int pieces) {
    const int thread = static_cast<int>(threadIdx.x);
    const uint32_t lanes = pieces >= 32 ? ~0U : ((1U << pieces) - 1) << (thread % 32 & -pieces);
    WEFT_NO_UNROLL
    for (int distance = 1; distance < pieces && distance < 32; distance *= 2) {
      transform(sums, sums, [&](float sum) { return sum + __shfl_xor_sync(lanes, sum, distance); });
    }
    if (pieces < threads) return;
    __shared__ SharedArray<float, Layout<Shape<Int<side * side>, Int<threads / 32>>>> storage;
    const Tensor of_warps = storage.tensor();
    if (thread % 32 == 0) copy(sums, of_warps(_, thread / 32));
    __syncthreads();
    if (thread == 0)
      for_each_index(Int<threads / 32 - 1>{}, [&](int i) { axpby(1.0F, of_warps(_, i + 1), 1.0F, sums); });
    __syncthreads();
  }

  template <class Body>
  static WEFT_DEVICE void with_run_length(bool vectors, Body body) {
    if (vectors) {
      body(Int<side>{});
    } else {
      body(_1{});
    }
  }

  // One matrix, as 4 x 4 blocks.
  template <class U, Major major>
  struct Blocks {
    using Element = std::remove_const_t<U>;
    decltype(Operand{}.matrix<U, major>(0, 0, 0)) matrix;
    bool in_vectors;  // each line of a block is aligned, and wholly inside the matrix or wholly outside

    WEFT_DEVICE Blocks(const Operand& operand, int batch, int rows, int columns)
        : matrix(operand.matrix<U, major>(batch, rows, columns)),
          in_vectors(operand.aligned_to<U>(side, batch) && (major == Major::k ? columns : rows) % side == 0) {}

    // Each thread of a problem asks for one line, while the previous kernel runs.
    WEFT_DEVICE void prefetch(int thread) const {
      const int64_t offset = int64_t{thread} * (128 / sizeof(U));
      if (offset <= matrix.layout()(size<0>(matrix) - 1, size<1>(matrix) - 1))
        ptx::prefetch_to_l2(matrix.data().get() + offset);
    }

    // (rows, columns), with zeros past the edge
    template <class Run>
    [[nodiscard]] WEFT_DEVICE auto load(Run, int row, int column) const {
      Tensor block = make_tensor<Element>(decltype(in_memory_order(Layout<Block>{})){});
      clear(block);
      copy_if(VectorCopy<Element, Run::value>{}, wanted(row, column), cut(matrix, row, column), in_memory_order(block));
      return block;
    }

    template <class Run, class Fragment>
    WEFT_DEVICE void store(Run, const Fragment& lines, int row, int column) const {
      copy_if(VectorCopy<Element, Run::value>{}, wanted(row, column), lines, cut(matrix, row, column));
    }

   private:
    template <class X>
    static WEFT_DEVICE auto in_memory_order(X&& x) {
      return select < major == Major::k ? 1 : 0, major == Major::k ? 0 : 1 > (x);
    }
    template <class X>
    static WEFT_DEVICE auto cut(const X& x, int row, int column) {
      return in_memory_order(local_tile(x, Block{}, make_coord(row, column)));
    }
    [[nodiscard]] WEFT_DEVICE auto wanted(int row, int column) const {
      return inside(cut(make_identity_tensor(matrix.shape()), row, column), matrix.shape());
    }
  };
};

}  // namespace weft
