// The kernel for many tiny problems. Each thread computes 4 x 4 of D by FMA, straight from global memory, and
// threads are numbered through the whole batch, so a block holds as many problems as fit.
#pragma once

#include "../atoms/mma.hpp"
#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "output.hpp"

namespace weft {

// Types is the OneOf OfType.
template <class T, class Types>
struct TinyKernel {
  static constexpr int threads = 128, blocks_per_sm = 6;
  static constexpr bool is_compiled = true;
  static constexpr int side = 4;
  using Block = Shape<Int<side>, Int<side>>;

  struct Params {
    Operand a, b;
    bool a_crosses, b_crosses;  // lines run along m or n, not along k
    int k;
    Output output;
    Shape<int, int, int> blocks;  // along n, along m, and batches
  };

  static void launch(const Problem& p, const LaunchContext& context) {
    const Params params = {Operand::of(p.a),
                           Operand::of(p.b),
                           p.a.order == Order::column,
                           p.b.order == Order::column,
                           p.k,
                           Output::of<Types>(p),
                           {ceil_div(p.n, side), ceil_div(p.m, side), p.batches}};
    launch_threads<TinyKernel>(size(params.blocks), params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    const auto [n, m, batch] = idx2crd(thread_in_grid<threads>(), params.blocks);
    ptx::griddepcontrol_wait();
    ptx::griddepcontrol_launch_dependents();
    if (batch >= get<2>(params.blocks)) return;
    const Output& output = params.output;
    const float alpha = output.alpha.load(), beta = output.beta.load();
    Tensor sums = make_tensor<float>(Block{});  // (n, m)
    clear(sums);
    WEFT_NO_UNROLL
    for (int k = 0; k * side < params.k && alpha != 0; ++k) {
      const Tensor a = load<T>(params.a, params.a_crosses, {output.lines, params.k}, {m, k}, batch);  // as in memory
      const Tensor b = load<T>(params.b, params.b_crosses, {output.length, params.k}, {n, k}, batch);
      const Tensor a_values = along_lines(a, params.a_crosses);  // (k, m)
      const Tensor b_values = along_lines(b, params.b_crosses);  // (k, n)
      gemm(select<1, 0>(b_values), select<1, 0>(a_values), sums);
    }
    transform(sums, sums, [&](float sum) { return alpha * sum; });
    const Shape<int, int> extent(output.lines, output.length);
    Types::visit(output.type, [&]<class Type>(Type) {
      using Out = typename Type::Element;
      if (beta != 0) {
        axpby(beta, along_lines(load<Out>(output.c, output.c_crosses, extent, {m, n}, batch), output.c_crosses), 1.0F,
              sums);
      }
      Tensor results = make_fragment_like<Out>(sums);
      convert(sums, results);
      access<Out>(output.d, extent, {m, n}, batch, [&](auto atom, const auto& memory, const auto& coords, auto bounds) {
        copy_clipped(atom, results, memory, coords, bounds);
      });
    });
  }

 private:
  // move(atom, memory, coords, bounds) on a block of (place in the line, line), by vectors if it is whole and aligned.
  template <class U, class Move>
  static WEFT_DEVICE void access(const Operand& operand, Shape<int, int> lines_and_length, Coord<int, int> block,
                                 int batch, Move move) {
    const auto bounds = select<1, 0>(lines_and_length);
    const Tensor matrix = operand.matrix<U, Major::mn>(batch, get<0>(bounds), get<1>(bounds));
    const Tensor memory = local_tile(matrix, Block{}, select<1, 0>(block));
    const Tensor coords = local_tile(make_identity_tensor(bounds), Block{}, select<1, 0>(block));
    if (operand.aligned_to<U>(side, batch) && get<0>(bounds) % side == 0) {
      const auto whole_runs =
          make_shape(get<0>(coords(0)) + side, get<1>(bounds));  // lets the compiler drop the partial ones
      move(VectorCopy<std::remove_const_t<U>, side>{}, memory, coords, whole_runs);
    } else {
      move(VectorCopy<std::remove_const_t<U>, 1>{}, memory, coords, bounds);
    }
  }

  template <class U>
  static WEFT_DEVICE auto load(const Operand& operand, bool crosses, Shape<int, int> extent, Coord<int, int> block,
                               int batch) {
    Tensor fragment = make_tensor<U>(Block{});
    access<const U>(operand, crosses ? select<1, 0>(extent) : extent, crosses ? select<1, 0>(block) : block, batch,
                    [&](auto atom, const auto& memory, const auto& coords, auto bounds) {
                      copy_padded(atom, memory, fragment, coords, bounds);
                    });
    return fragment;
  }

  // A loaded block as floats, transposed if its lines run the other way.
  template <class Fragment>
  static WEFT_DEVICE auto along_lines(const Fragment& block, bool crosses) {
    Tensor values = make_tensor<float>(Block{});
    if (crosses) {
      copy(select<1, 0>(block), values);
    } else {
      copy(block, values);
    }
    return values;
  }
};

}  // namespace weft
