// A tensor contraction, D[a,c,b,d] = sum over e and f of A[e,b,f,a] * B[d,f,c,e], by the stock GEMM mainloop.
// It is a GEMM whose M is (a,b), N is (d,c) and K is (e,f), so only the layouts are new. Nothing is repacked.
#include <atoms/grid.hpp>
#include <gemm/gemm.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

constexpr Config config = with_defaults({.mainloop = Mainloop::multistage, .tile = {128, 128, 64}, .warps = {2, 4}});
using Loop = MultistageMainloop<config, OneFormat<f16, Major::mn, Major::k>>;
using TileShape = Shape<_128, _128>;

template <class A, class B, class D>
__global__ void __launch_bounds__(Loop::Mma::thread_count) contract(A a, B b, D d) {
  const int thread = static_cast<int>(threadIdx.x);
  const Work work = {.m = static_cast<int>(blockIdx.x),
                     .n = static_cast<int>(blockIdx.y),
                     .k_end = static_cast<int>(size<1>(a) / config.tile.k)};
  Tensor accumulator = Loop::Mma::make_accumulator(TileShape{});
  Loop::multiply<Major::mn, Major::k>(a, b, dynamic_shared<Loop::Storage>(), work, accumulator, thread);

  Tensor rounded = make_fragment_like<f16>(accumulator);
  convert(accumulator, rounded);
  copy(VectorCopy<f16, 2>{}, rounded, Loop::Mma::get_slice(thread).partition_C(block_tile(d, TileShape{})));
}

template <class A, class B, class D>
void launch_contraction(const A& a, const B& b, const D& d) {
  launch(contract<A, B, D>,
         {.grid = grid_for(d, TileShape{}), .block = Loop::Mma::thread_count, .shared_bytes = sizeof(Loop::Storage)}, a,
         b, d);
}

// Two indices as one mode, (place in a tile, which tile). A tile's part of the layout then has a static shape, though
// the indices' extents are known only at run time.
template <int First, int Second, class L, class Tiler>
auto fold(const L& layout, Tiler tiler) {
  require_whole_tiles(make_identity_tensor(select<First, Second>(layout.shape())), tiler);
  return zipped_divide(select<First, Second>(layout), tiler);
}

void example() {
  if (compute_capability() < 80) throw Error("no usable GPU: this kernel needs sm_80 or later");
  const int a = emulated ? 128 : 192, b = emulated ? 2 : 22, c = emulated ? 6 : 30, d = emulated ? 64 : 128;
  const int e = emulated ? 64 : 96, f = emulated ? 4 : 40;
  const auto a_memory = make_layout(make_shape(e, b, f, a), LayoutRight{});
  const auto b_memory = make_layout(make_shape(d, f, c, e), LayoutRight{});
  const auto d_memory = make_layout(make_shape(a, c, b, d), LayoutRight{});

  // A tile takes enough of each tensor's contiguous index to fill whole sectors.
  const Shape<_64, _2> ab, dc;
  const Shape<_32, _2> ef;
  const auto a_matrix = make_layout(fold<3, 1>(a_memory, ab), fold<0, 2>(a_memory, ef));  // (M,K)
  const auto b_matrix = make_layout(fold<0, 2>(b_memory, dc), fold<3, 1>(b_memory, ef));  // (N,K)
  const auto d_matrix = make_layout(fold<0, 2>(d_memory, ab), fold<3, 1>(d_memory, dc));  // (M,N)

  Buffer<f16> a_data(size(a_memory)), b_data(size(b_memory)), d_data(size(d_memory));
  a_data.fill_random(1);
  b_data.fill_random(2);
  const auto run = [&] {
    launch_contraction(on_gpu(a_data, a_matrix), on_gpu(b_data, b_matrix), on_gpu(d_data, d_matrix));
  };
  run();
  d_data.download();

  // The check is the definition, and uses none of the folded layouts.
  const auto expected = [&](int64_t ac, int64_t bd) {
    DotProduct sum;
    for (int i = 0; i < e; ++i) {
      for (int j = 0; j < f; ++j) {
        sum.add(static_cast<float>(a_data[a_memory(i, bd / d, j, ac / c)]),
                static_cast<float>(b_data[b_memory(bd % d, j, ac % c, i)]));
      }
    }
    return expected_in_fp32(sum);
  };
  verify("the contraction", on_host(d_data, make_layout(make_shape(a * c, b * d), LayoutRight{})), expected, 1 << 12);
  report_rate("the contraction", 2.0 * size(d_memory) * e * f, run);
}

}  // namespace

int main() { return run_example(example); }
