// Rungs 1 to 12. Each inherits from the one below it, and changes a layout or an atom.
#pragma once

#include <atoms/cp_async.hpp>
#include <atoms/ldmatrix.hpp>
#include <atoms/mma_sync.hpp>
#include <atoms/shared_layouts.hpp>

namespace weft::ladder {

// Arrangements of threads: from a place (m, n) to a thread's number.
template <int M, int N>
using Down = Layout<Shape<Int<M>, Int<N>>>;
template <int M, int N>
using Across = Layout<Shape<Int<M>, Int<N>>, Stride<Int<N>, _1>>;

// Tiles in shared memory: (rows, k, stage).
template <int Rows, int K, int Stages>
using AlongK = Layout<Shape<Int<Rows>, Int<K>, Int<Stages>>, Stride<Int<K>, _1, Int<Rows * K>>>;
template <int Rows, int K, int Stages, int Pitch = Rows>
using AlongRows = Layout<Shape<Int<Rows>, Int<K>, Int<Stages>>, Stride<_1, Int<Pitch>, Int<Pitch * K>>>;

struct Naive {
  using Tile = Shape<_32, _32>;
  using Threads = Down<32, 32>;
};

struct Coalesced : Naive {
  using Threads = Across<32, 32>;
};

struct SharedTiles {
  static constexpr int m = 32, n = 32, k = 32, stages = 1, blocks_per_sm = 2;
  static constexpr int load_k = 32;  // how far along K neighbouring threads go when they load A
  using Mma = TiledMma<Fma<float>, Across<32, 32>>;
  template <int Rows, int K, int Stages>
  using SharedA = AlongK<Rows, K, Stages>;
  template <int Rows, int K, int Stages>
  using SharedB = AlongRows<Rows, K, Stages>;
  using LoadA = VectorCopy<float, 1>;  // global to shared
  using LoadB = VectorCopy<float, 1>;
  using Read = VectorCopy<float, 1>;   // shared to registers
  using Write = VectorCopy<float, 1>;  // registers to global
};

struct Registers1D : SharedTiles {
  static constexpr int m = 64, n = 64, k = 8, load_k = 8;
  using Mma = TiledMma<Fma<float, 16, 1>, Across<4, 64>>;
};

struct Registers2D : Registers1D {
  static constexpr int m = 128, n = 128;
  using Mma = TiledMma<Fma<float, 8, 8>, Across<16, 16>>;
};

struct VectorLoads : Registers2D {
  static constexpr int k = 16;
  template <int Rows, int K, int Stages>
  using SharedA = AlongRows<Rows, K, Stages, Rows + 4>;  // A is transposed on its way in; padding spreads the stores
  using LoadB = VectorCopy<float, 4>;
  using Read = VectorCopy<float, 4>;
  using Write = VectorCopy<float, 4>;
};

struct WarpTiles : VectorLoads {
  using Arrangement = decltype(blocked_product(Across<4, 8>{}, Across<4, 2>{}));  // lanes in a warp, warps in a block
  using Mma = TiledMma<Fma<float, 4, 4>, Arrangement>;
};

struct Pipelined : WarpTiles {
  static constexpr int stages = 3;
  using LoadA = CpAsync<float, 1>;
  using LoadB = CpAsync<float, 4>;
};

// Each FMA shares an operand with the one before, which then comes from a cache and not from a register bank.
struct SerpentineFma : Fma<float, 4, 4> {
  template <class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, PB b, PC c) {
    const Tensor sums = make_tensor(c, Across<4, 4>{});
    for_each_index(_4{}, [&](int n) {
      for_each_index(_4{}, [&](int step) {
        const int m = n % 2 == 0 ? step : 3 - step;
        sums(m, n) += *(a + m) * *(b + n);
      });
    });
  }
};

struct RegisterBanks : Pipelined {
  static constexpr int m = 64, n = 256, k = 8;
  using Arrangement = decltype(blocked_product(Across<4, 8>{}, Across<2, 2>{}));  // 8 x 16 sums in a thread
  using Mma = TiledMma<SerpentineFma, Arrangement>;
  using Write = VectorCopy<float, 1>;  // a vector would tie its four sums to neighbouring registers
};

// From here on in bf16, with both operands contiguous along K.
struct TensorCores {
  static constexpr int m = 128, n = 128, k = 64, stages = 1, blocks_per_sm = 2, load_k = 64;
  using Mma = TiledMma<MmaSync<bf16>, Down<2, 2>>;
  template <int Rows, int K, int Stages>
  using SharedA = AlongK<Rows, K, Stages>;
  template <int Rows, int K, int Stages>
  using SharedB = AlongK<Rows, K, Stages>;
  using LoadA = VectorCopy<bf16, 8>;
  using LoadB = VectorCopy<bf16, 8>;
  using Read = VectorCopy<bf16, 2>;
  using Write = VectorCopy<bf16, 2>;
};

struct SwizzledLdmatrix : TensorCores {
  template <int Rows, int K, int Stages>
  using SharedA = SharedLayout<bf16, Major::k, Rows, K, Stages>;
  template <int Rows, int K, int Stages>
  using SharedB = SharedLayout<bf16, Major::k, Rows, K, Stages>;
  using Read = Ldmatrix<bf16>;
};

struct AsyncCopies : SwizzledLdmatrix {
  static constexpr int stages = 3;
  using LoadA = CpAsync<bf16>;
  using LoadB = CpAsync<bf16>;
};

}  // namespace weft::ladder
