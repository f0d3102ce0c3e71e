// The stock mainloops, adapted to a compressed A: a stage takes its blocks as they are stored, and the sparse atoms
// multiply them. In the Problem, a.data is the first block, and `a` otherwise describes a dense, row-major matrix.
#pragma once

#include "../atoms/sparse_mma.hpp"
#include "../atoms/warpgroup_pipeline.hpp"
#include "mainloop_multistage.hpp"
#include "mainloop_tma.hpp"
#include "real_view.hpp"
#include "sparse_format.hpp"

namespace weft {

// A's side of the stages: for each strip of the tile, the blocks of a k-tile.
template <Config config>
struct SparseStages {
  static constexpr int element_bytes = bits_of(config.math) / 8;
  using Blocks = compression::Blocks<element_bytes>;
  using Block = typename Blocks::Of;
  static constexpr int strips = config.tile.m / compression::strip_rows, blocks = config.tile.k / Block::depth;
  static_assert(config.tile.m % compression::strip_rows == 0 && config.tile.k % Block::depth == 0 && blocks <= 2,
                "weft: a tile is whole strips of a compressed matrix, and one or two blocks deep");
  static constexpr int block_words = Block::bytes / 4, strip_words = blocks * block_words,
                       stage_words = strips * strip_words;
  // The instructions along k that a word of metadata serves.
  static constexpr int steps_per_word = element_bytes;

  alignas(128) uint32_t words[stage_words * config.stages];

  // (rows, kept k, stage)
  template <class T>
  WEFT_DEVICE auto values() {
    constexpr int chunk = Block::chunk, packed = 4 / element_bytes;
    using Values = Layout<Shape<Shape<_64, Int<strips>>, Shape<Int<chunk>, _4, Int<blocks>>, Int<config.stages>>,
                          Stride<Stride<Int<chunk>, Int<packed * strip_words>>,
                                 Stride<_1, Int<64 * chunk>, Int<packed * block_words>>, Int<packed * stage_words>>>;
    return make_tensor(make_smem_ptr(reinterpret_cast<T*>(words)), Values{});
  }

  // (M, word along k, stage) of a thread. Every 32 words are those of 16 rows, for the lanes of the warp that has them.
  template <class Mma>
  WEFT_DEVICE auto metadata(int thread) {
    using Words =
        Layout<Shape<Shape<_128, Int<strips>>, Shape<Int<2 / steps_per_word>, Int<blocks>>, Int<config.stages>>,
               Stride<Stride<_1, Int<strip_words>>, Stride<_128, Int<block_words>>, Int<stage_words>>>;
    using AlongM = Int<2 * Mma::TileM::value>;
    const Tensor all = make_tensor(make_smem_ptr(words + Block::value_bytes / 4), Words{});
    return logical_divide(all, Shape<AlongM>{})(make_coord(static_cast<unsigned>(thread) % AlongM::value, _), _, _);
  }

  WEFT_DEVICE auto strip(int index, int stage) {
    return make_smem_ptr(words + stage * stage_words + index * strip_words);
  }

  // Past the edge a tile takes the last strip again, since zeros are not valid metadata. Its sums are left out.
  static WEFT_DEVICE int strip_of(const Blocks& stored, int tile, int index) {
    return min(tile * strips + index, stored.strips - 1);
  }
};

template <Config config, class Formats>
struct SparseTmaMainloop : TmaMainloop<config, Formats> {
  using Stock = TmaMainloop<config, Formats>;
  using A = SparseStages<config>;
  using AnyElement = typename Stock::AnyElement;
  using Ring = WarpgroupPipeline<config.stages>;
  template <class T>
  using MmaOf = TiledMma<SparseWgmma<T, config.tile.n>, Layout<Shape<Int<config.warps.m / 4>, _1>>>;

  // TMA takes a strip's blocks as lines of 128 words.
  struct Strip {
    using TileShape = Shape<Int<A::strip_words / 128>, _128>;
    using Lines = Layout<TileShape, Stride<_128, _1>>;
    using Tma = TmaTile<uint32_t, Lines>;
  };
  static constexpr uint32_t stage_bytes = 4 * A::stage_words + config.tile.n * config.tile.k * sizeof(AnyElement);

  struct Storage {
    alignas(1024) AnyElement b[config.tile.n * config.tile.k * config.stages];
    A a;
  };

  struct Params : Stock::Params {
    typename A::Blocks stored;
    uint32_t zero;  // which the assembler does not know
  };
  static Params make_params(const Problem& p, const Dealing& dealing, Where where) {
    Params params = {Stock::make_params(p, dealing, where), A::Blocks::of(p.m, p.k), 0};
    const int64_t words = params.stored.start(1, 0) / 4;
    params.a = Strip::Tma::encode(make_tensor(make_gmem_ptr(static_cast<const uint32_t*>(p.a.data)),
                                              make_shape(static_cast<int>(words / 128), 128, params.stored.strips),
                                              make_stride(128, _1{}, words)),
                                  1, where, 256);
    return params;
  }

  // Only B is shared among the blocks of a cluster.
  template <class Fetch>
  static WEFT_DEVICE void with_a(const Params& params, Storage& storage, const Work& work, int k, int stage,
                                 Fetch fetch) {
    for_each_index(Int<A::strips>{}, [&](int i) WEFT_INLINE {
      const Tensor from = local_tile(make_identity_tensor(Shape<int, int, int>{}), typename Strip::TileShape{},
                                     make_coord(k, 0, A::strip_of(params.stored, work.m, i)));
      fetch(Strip{}, params.a, {}, from, make_tensor(storage.a.strip(i, stage), typename Strip::Lines{}));
    });
  }
  static WEFT_DEVICE void prefetch(const Params& params, Storage& storage, const Work& work) {
    Stock::template prefetch<SparseTmaMainloop>(params, storage, work);
  }
  static WEFT_DEVICE void load(const Params& params, Storage& storage, typename Ring::Producer& producer,
                               const Work& work) {
    Stock::template load<SparseTmaMainloop>(params, storage, producer, work);
  }

  // A stage is two batches, so that the registers of one's metadata can be filled while the other's are in use.
  template <class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                   const Work& work, Accumulator& accumulator, int thread, Meanwhile meanwhile) {
    constexpr int steps = A::blocks, words = ceil_div(steps, A::steps_per_word);  // of a batch
    const int leader = __shfl_sync(~0U, thread / 128 * 128, 0);  // tells the compiler that descriptors are uniform
    Tensor read = make_tensor<uint32_t>(Shape<Int<config.tile.m / Stock::Mma::TileM::value>, Int<words>>{});
    const auto issue = [&]<class F>(F, int stage, int batch, bool first) WEFT_INLINE {
      const MmaOf<typename F::Element> mma;
      const Tensor a =
          make_descriptors(mma.get_slice(leader).partition_A(storage.a.template values<typename F::Element>()));
      const Tensor b = make_descriptors(mma.get_slice(leader).partition_B(Stock::template SideB<F>::staged(storage.b)));
      Tensor metadata = make_fragment_like(read);
      if (batch == 1 && steps < A::steps_per_word) {
        // Reading the same words again would hold up the tensor cores, and a plain copy would get the same registers.
        transform(read, metadata, [&](uint32_t word) { return word ^ params.zero; });
      } else {
        const Tensor staged = storage.a.template metadata<MmaOf<AnyElement>>(thread);
        for_each_index(Int<words>{}, [&](int i) { copy(staged(_, batch * words + i, stage), read(_, i)); });
        copy(read, metadata);
      }
      wgmma_begin(metadata);
      for_each_index(Int<steps>{}, [&](int i) WEFT_INLINE {
        const int step = batch * steps + i;
        sparse_gemm(mma, a(_, _, step, stage), metadata(_, i / A::steps_per_word), step % A::steps_per_word,
                    b(_, _, step, stage), accumulator, first && i == 0);
      });
      wgmma_commit();
    };
    const auto between_stages = [&](bool last) WEFT_INLINE {
      if (last) consumer.sync();
      return meanwhile(last);
    };
    multiply_stages<2>(consumer, work, accumulator, between_stages, issue, params.format);
  }
};

template <Config config, class Formats>
struct SparseMultistageMainloop {
  // A dense loop of half the depth has as many steps.
  static constexpr Config halved = [] {
    Config half = config;
    half.tile.k /= 2;
    return half;
  }();
  using Stock = MultistageMainloop<halved, Formats>;
  using A = SparseStages<config>;
  using Stored = typename Stock::Stored;
  template <class T>
  using MmaOf = TiledMma<SparseMmaSync<T>, Layout<Shape<Int<config.warps.m>, Int<config.warps.n>>>>;
  using Mma = MmaOf<typename Formats::AnyElement>;
  static constexpr bool is_compiled = WEFT_SM >= Mma::first_sm;

  struct Storage {
    alignas(1024) Stored b[config.tile.n * config.tile.k * config.stages];
    A a;
  };

  using Params = typename Stock::Params;
  static Params make_params(const Problem& p, const Dealing& dealing, Where where) {
    return Stock::make_params(p, dealing, where);
  }

  // accumulator += the product over the work's range of K, which is not empty
  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread) {
    const SideA a = {params.a.template start<const uint32_t>(0), A::Blocks::of(params.m, params.k), storage.a, work.m,
                     thread};
    Formats::MajorsB::visit(params.format.b, [&]<class M>(M) WEFT_INLINE {
      const Tensor global = params.b.template matrix<const Stored, M::major>(work.batch, params.n,
                                                                             min(params.k, work.k_end * config.tile.k));
      const MultistageSide<config, std::remove_const_t<decltype(global)>, M::major, config.tile.n, config.tile.k> b(
          global, storage.b, work.n, thread);
      run(a, b, params.format.type, work, accumulator, thread);
    });
  }

 private:
  // What the stock loop asks of a side. Blocks are always whole.
  struct SideA {
    const uint32_t* first;
    typename A::Blocks stored;
    A& stages;
    int tile, thread;

    template <bool Hoisted>
    WEFT_DEVICE void fetch(int k_tile, int stage) const {
      for_each_index(Int<A::strips>{}, [&](int i) WEFT_INLINE {
        const auto from = make_gmem_ptr(first + stored.start(A::strip_of(stored, tile, i), k_tile * A::blocks) / 4);
        for_each_index(Int<ceil_div(A::strip_words, 4 * Mma::thread_count)>{}, [&](int turn) WEFT_INLINE {
          if (const int word = 4 * (turn * Mma::thread_count + thread); word < A::strip_words)
            copy(CpAsync<uint32_t>{}, make_tensor(from + word, _4{}), make_tensor(stages.strip(i, stage) + word, _4{}));
        });
      });
    }
    [[nodiscard]] WEFT_DEVICE int whole_end() const { return stored.per_strip / A::blocks; }
    [[nodiscard]] WEFT_DEVICE auto whole_fetcher(int k_tile) const {
      return [*this, k_tile](int stage, int piece, int /*pieces*/) mutable WEFT_INLINE {
        if (piece == 0) fetch<true>(k_tile++, stage);
      };
    }
    WEFT_DEVICE void complete_corner(int /*k_tile*/, int /*stage*/) const {}
  };

  template <class SideB, class Accumulator>
  static WEFT_DEVICE void run(const SideA& a, const SideB& b, int type, const Work& work, Accumulator& accumulator,
                              int thread) {
    const MmaOf<Stored> mma;
    Tensor a_registers = mma.make_fragment_A(Shape<Int<config.tile.m>, Int<config.tile.k / 2>>{});  // (V,M,K)
    Tensor b_registers = mma.make_fragment_B(typename SideB::TileShape{});                          // (V,N,K)
    Tensor metadata = make_tensor<uint32_t>(make_shape(size<1>(a_registers), size<2>(a_registers)));
    const auto a_reader = make_tiled_copy_A(Ldmatrix<Stored>{}, mma);
    const auto b_reader = make_tiled_copy_B(Ldmatrix < Stored, 4, SideB::staged_major == Major::mn > {}, mma);
    const Tensor a_staged = a_reader.get_slice(thread).partition_S(a.stages.template values<Stored>());
    const Tensor b_staged = b_reader.get_slice(thread).partition_S(b.staged());
    const Tensor metadata_staged = a.stages.template metadata<Mma>(thread);
    const auto read = [&](int step, int stage) WEFT_INLINE {
      copy(a_reader, a_staged(_, _, step, stage), a_registers(_, _, step));
      copy(b_reader, b_staged(_, _, step, stage), b_registers(_, _, step));
      copy(metadata_staged(_, step / A::steps_per_word, stage), metadata(_, step));
    };
    const auto multiply_step = [&](int step) WEFT_INLINE {
      Formats::Types::visit(type, [&]<class Pair>(Pair) WEFT_INLINE {
        using T = typename Pair::Element;
        sparse_gemm(MmaOf<T>{}, recast<T>(a_registers)(_, _, step), metadata(_, step), step % A::steps_per_word,
                    recast<T>(b_registers)(_, _, step), accumulator);
      });
    };
    Stock::run_stages(a, b, work, read, multiply_step, [&]() WEFT_INLINE {
      clear(a_registers);
      clear(b_registers);
      fill(metadata, 0x44444444U);
    });
  }
};

// Two sums for each thread, by FMA: for sm_75, and for a B that needs a copy when there is no workspace.
template <Config config, class Formats>
struct SparseFmaMainloop {
  using Blocks = compression::Blocks<bits_of(config.math) / 8>;
  using Sum = ptx::SumOf<typename Formats::AnyElement>;
  using Mma = TiledMma<Fma<Sum, 1, 2>, Layout<Shape<Int<config.tile.m>, Int<config.tile.n / 2>>>>;
  static constexpr bool is_compiled = true;
  struct Storage {};

  struct Params {
    const u8* a;
    Blocks stored;
    RealView b;
    int type;
  };
  static Params make_params(const Problem& p, const Dealing& /*dealing*/, Where /*where*/) {
    return {static_cast<const u8*>(p.a.data), Blocks::of(p.m, p.k), RealView::of(p.b), Formats::Types::index_of(p)};
  }

  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& /*storage*/, const Work& work,
                                   Accumulator& accumulator, int thread) {
    const Tensor places = places_of_sums<config, Mma>(work, thread);
    Formats::Types::visit(params.type, [&]<class Pair>(Pair) WEFT_INLINE {
      using T = typename Pair::Element;
      const auto b = params.b.template reader<T>(work.batch);
      WEFT_NO_UNROLL
      for (int group = 0; 4 * group < params.b.depth; ++group) {
        const compression::Group at = params.stored.group(get<0>(places(0)), group);
        for_each_index(_4{}, [&](int i) {
          const int kept = i / 2, column = get<1>(places(i % 2));
          const int k = 4 * group + (params.a[at.positions] >> (at.shift + 2 * kept) & 3);
          if (k >= params.b.depth || column >= params.b.rows) return;
          accumulator(i % 2) += static_cast<Sum>(reinterpret_cast<const T*>(params.a + at.values)[kept]) *
                                static_cast<Sum>(b.base[b.offset(column, k)]);
        });
      }
    });
  }
};

}  // namespace weft
