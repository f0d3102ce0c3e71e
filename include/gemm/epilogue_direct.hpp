// The epilogue for FMAs and doubles, where each thread has runs of 16 bytes of D and its neighbours have the next.
// Whole, aligned tiles go straight from registers, with no barrier. All others take the block's epilogue.
#pragma once

#include "epilogue_block.hpp"
#include "stream_k.hpp"

namespace weft {

template <Config config, class Mma, class Types>
class DirectEpilogue {
  using General = BlockEpilogue<config, Mma, Types>;
  using Sum = typename Mma::ElementC;
  using Tile = Shape<Int<config.tile.m>, Int<config.tile.n>>;

 public:
  static constexpr bool reuses_stages = true;
  using Storage = typename General::Storage;

  struct Params {
    typename General::Params general;
    StreamKWorkspace partials;
    bool direct;
  };
  static Params make_params(const Problem& p, const Dealing& dealing, void* workspace, Where where) {
    const auto suits = [](const AnyMatrix& x) {
      return x.type == type_of<Sum> && x.order == Order::row && is_aligned(x);
    };
    return {General::make_params(p, dealing, workspace, where),
            dealing.stream_k ? StreamKWorkspace::in(workspace, dealing) : StreamKWorkspace{},
            dealing.cluster_pieces == 1 && p.has_product() && suits(p.d) && (p.beta.known_zero() || suits(p.c))};
  }

  WEFT_DEVICE DirectEpilogue(const Params& params, Storage& storage, int thread)
      : params_(params), storage_(storage), thread_(thread) {}

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, Accumulator& accumulator) const {
    // Stored as they are, in vectors, the sums would be tied to registers in the banks that their factors are in.
    if constexpr (config.math == Math::fma) transform(accumulator, accumulator, [](Sum sum) { return sum + 0; });
    constexpr int warps = Mma::thread_count / 32;
    if (work.unfinished) return params_.partials.hand_on(accumulator, warps, thread_ / 32, thread_ % 32);
    if (work.helpers > 0)
      params_.partials.template collect<128>(accumulator, work.helpers, warps, thread_ / 32, thread_ % 32);
    const Output& output = params_.general.output;
    const OutputWriter<Types> writer(output);
    if (!params_.direct || writer.alpha == 0 || work.row_end != Work{}.row_end ||
        (work.m + 1) * config.tile.m > output.lines || (work.n + 1) * config.tile.n > output.length) {
      return General(params_.general, storage_, thread_).store(work, accumulator);
    }
    const auto share = [&](const Operand& x) {  // (V,M,N)
      const int batch = work.batch + work.piece * output.piece_batches;
      return Mma::get_slice(thread_).partition_C(
          local_tile(x.matrix<Sum, Major::k>(batch, output.lines, output.length), Tile{}, make_coord(work.m, work.n)));
    };
    const Tensor c = share(output.c);
    const Tensor d = share(output.d);
    // Multiplies of doubles would queue behind the other warps' MMAs.
    if constexpr (config.math == Math::f64) {
      if (writer.alpha == 1 && writer.beta == 0) return copy(VectorCopy<Sum>{}, accumulator, d);
    }
    for_each_index(size<1>(accumulator), [&](int m) WEFT_INLINE {
      Tensor values = make_fragment_like(accumulator(_, m, _));
      Tensor old = make_fragment_like(values);
      transform(accumulator(_, m, _), values, [&](Sum sum) { return writer.alpha * sum; });
      if (writer.beta != 0) {
        copy(VectorCopy<Sum>{}, c(_, m, _), old);
        for_each_index(size(values), [&](int i) { values(i) = fma(writer.beta, old(i), values(i)); });
      }
      copy(VectorCopy<Sum>{}, values, d(_, m, _));
    });
  }

 private:
  const Params& params_;
  Storage& storage_;
  const int thread_;
};

}  // namespace weft
