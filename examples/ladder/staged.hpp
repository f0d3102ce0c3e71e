// The kernel of rungs 3 to 12: tiles go from global memory to shared memory to registers. A rung gives it its layouts
// and atoms, and it knows nothing else about threads, types or instructions.
#pragma once

#include <atoms/grid.hpp>
#include <atoms/mma.hpp>
#include <atoms/ptx/cp_async.hpp>
#include <atoms/shared_layouts.hpp>
#include <tensor/tensor.hpp>

namespace weft::ladder {

// One operand's way to the MMA.
template <class Load, class Read, class Tiles, class Stages, class Fragment>
struct Route {
  Load load;
  Read read;
  Tiles tiles;         // (rows, k, k-tile), in global memory
  Stages stages;       // (rows, k, stage), in shared memory
  Fragment registers;  // (values, rows, step)

  WEFT_DEVICE void to_shared(int k_tile, int stage) const {
    const auto mine = load.get_slice(threadIdx.x);
    copy(load, mine.partition_S(tiles)(_, _, _, k_tile), mine.partition_D(stages)(_, _, _, stage));
  }
  WEFT_DEVICE void to_registers(int stage, int step) {
    copy(read, read.get_slice(threadIdx.x).partition_S(stages)(_, _, step, stage), registers(_, _, step));
  }
};
template <class... Parts>
Route(Parts...) -> Route<Parts...>;

// Load a tile, multiply it, and again.
template <class Mma, class A, class B, class Accumulator>
WEFT_DEVICE void multiply_in_lockstep(Mma mma, A& a, B& b, Accumulator& accumulator) {
  for (int k_tile = 0; k_tile < size<2>(a.tiles); ++k_tile) {
    a.to_shared(k_tile, 0);
    b.to_shared(k_tile, 0);
    __syncthreads();
    for_each_index(size<2>(a.registers), [&](int step) WEFT_INLINE {
      a.to_registers(0, step);
      b.to_registers(0, step);
      gemm(mma, a.registers(_, _, step), b.registers(_, _, step), accumulator);
    });
    __syncthreads();
  }
}

// While one step multiplies, the next is on its way to registers, and later tiles to shared memory.
template <int Stages, class Mma, class A, class B, class Accumulator>
WEFT_DEVICE void multiply_in_pipeline(Mma mma, A& a, B& b, Accumulator& accumulator) {
  const auto steps = size<2>(a.registers);
  const auto fetch = [&](int k_tile, int stage) WEFT_INLINE {
    const int inside = min(k_tile, size<2>(a.tiles) - 1);  // fetching the last tile again costs less than a branch
    a.to_shared(inside, stage);
    b.to_shared(inside, stage);
    ptx::cp_async_commit();
  };
  const auto read = [&](int stage, int step) WEFT_INLINE {
    if (step == 0) {
      ptx::cp_async_wait<Stages - 2>();
      __syncthreads();
    }
    a.to_registers(stage, step);
    b.to_registers(stage, step);
  };
  for (int stage = 0; stage < Stages - 1; ++stage) fetch(stage, stage);
  read(0, 0);
  int reading = 0;
  int vacant = Stages - 1;
  WEFT_NO_UNROLL
  for (int k_tile = 0; k_tile < size<2>(a.tiles); ++k_tile) {
    for_each_index(steps, [&](int step) WEFT_INLINE {
      if (step == steps - 1) {
        vacant = reading;
        reading = reading + 1 == Stages ? 0 : reading + 1;
      }
      read(reading, (step + 1) % steps);
      if (step == 0) fetch(k_tile + Stages - 1, vacant);
      gemm(mma, a.registers(_, _, step), b.registers(_, _, step), accumulator);
    });
  }
  ptx::cp_async_wait<0>();
}

template <class Rung>
struct Storage {
  using T = typename Rung::Mma::ElementA;
  SharedArray<T, typename Rung::template SharedA<Rung::m, Rung::k, Rung::stages>> a;
  SharedArray<T, typename Rung::template SharedB<Rung::n, Rung::k, Rung::stages>> b;
};

template <class Rung, class A, class B, class D>
__global__ void __launch_bounds__(Rung::Mma::thread_count, Rung::blocks_per_sm) staged(A a, B b, D d) {
  using TileA = Shape<Int<Rung::m>, Int<Rung::k>>;
  using TileB = Shape<Int<Rung::n>, Int<Rung::k>>;
  using TileD = Shape<Int<Rung::m>, Int<Rung::n>>;
  using StripA = Shape<Int<Rung::m>, Int<Rung::load_k>>;
  const typename Rung::Mma mma;
  constexpr int threads = Rung::Mma::thread_count;
  auto& shared = dynamic_shared<Storage<Rung>>();

  Route route_a = {make_coalesced_copy<threads, contiguous_mode<A>>(typename Rung::LoadA{}, StripA{}),
                   make_tiled_copy_A(typename Rung::Read{}, mma), local_tile(a, TileA{}, make_coord(blockIdx.x, _)),
                   shared.a.tensor(), mma.make_fragment_A(TileA{})};
  Route route_b = {make_coalesced_copy<threads, contiguous_mode<B>>(typename Rung::LoadB{}, TileB{}),
                   make_tiled_copy_B(typename Rung::Read{}, mma), local_tile(b, TileB{}, make_coord(blockIdx.y, _)),
                   shared.b.tensor(), mma.make_fragment_B(TileB{})};
  Tensor accumulator = mma.make_accumulator(TileD{});
  if constexpr (Rung::stages == 1) {
    multiply_in_lockstep(mma, route_a, route_b, accumulator);
  } else {
    multiply_in_pipeline<Rung::stages>(mma, route_a, route_b, accumulator);
  }

  Tensor result = make_fragment_like<ElementOf<D>>(accumulator);
  convert(accumulator, result);
  copy(typename Rung::Write{}, result, mma.get_slice(threadIdx.x).partition_C(block_tile(d, TileD{})));
}

template <class Rung, class A, class B, class D>
void launch_staged(const A& a, const B& b, const D& d) {
  const Shape<Int<Rung::m>, Int<Rung::n>> tile;
  require_whole_tiles(d, tile);
  require_whole_tiles(a, Shape<Int<Rung::m>, Int<Rung::k>>{});
  launch(staged<Rung, A, B, D>,
         {.grid = grid_for(d, tile), .block = Rung::Mma::thread_count, .shared_bytes = sizeof(Storage<Rung>)}, a, b, d);
}

}  // namespace weft::ladder
