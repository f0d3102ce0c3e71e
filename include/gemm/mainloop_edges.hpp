// Hopper's mainloop, with quicker loads for tiles that reach past the last row of A or B. TMA takes three times as long
// to fill a line with zeros as to fetch one. So once a tile has filled each stage, it loads only the rows that exist,
// and the zeros stay where they are.
#pragma once

#include "mainloop_tma.hpp"

namespace weft {

template <Config config, class Formats>
struct EdgeTmaMainloop : TmaMainloop<config, Formats> {
  using Stock = TmaMainloop<config, Formats>;
  static constexpr int stages = config.stages;

  struct Edge {
    int first_tile = 0x7FFFFFFF;
    int boxes = 0;
    uint32_t bytes_saved = 0;
  };
  struct Params : Stock::Params {
    Edge edge_a, edge_b;
    ptx::TensorMap short_a, short_b;  // never multicast
  };

  static Params make_params(const Problem& p, const Dealing& dealing, Where where) {
    Params params = {Stock::make_params(p, dealing, where), {}, {}, {}, {}};
    if (!p.has_product() || p.k <= stages * config.tile.k * dealing.cluster_pieces * dealing.global_pieces)
      return params;
    Formats::MajorsA::visit_on_host(params.format.a, [&]<class M>(M) {
      using A = typename Stock::template Side<typename Stock::StoredA, M::major, config.tile.m>;
      params.edge_a =
          cut<A, config.tile.m>(params.short_a, p.a, p.m, params.rows * dealing.cluster_m, p.batches, where);
    });
    Formats::MajorsB::visit_on_host(params.format.b, [&]<class M>(M) {
      using B = typename Stock::template Side<typename Stock::AnyElement, M::major, config.tile.n>;
      params.edge_b =
          cut<B, config.tile.n>(params.short_b, p.b, p.n, params.columns * dealing.cluster_n, p.batches, where);
    });
    return params;
  }

  static WEFT_DEVICE void load(const Params& params, typename Stock::Storage& storage,
                               typename Stock::Ring::Producer& producer, const Work& work, auto... before) {
    const bool cuts_a = work.m >= params.edge_a.first_tile, cuts_b = work.n >= params.edge_b.first_tile;
    Work whole = work;
    if (cuts_a || cuts_b) whole.k_end = min(work.k_end, work.k_begin + stages);
    if (cuts_a) ptx::prefetch_tensor_map(params.short_a);
    if (cuts_b) ptx::prefetch_tensor_map(params.short_b);
    Stock::load(params, storage, producer, whole, before...);
    const uint32_t bytes =
        Stock::stage_bytes - (cuts_a ? params.edge_a.bytes_saved : 0) - (cuts_b ? params.edge_b.bytes_saved : 0);
    WEFT_NO_UNROLL
    for (int k = whole.k_end; k < work.k_end; ++k) {
      const auto slot = producer.acquire(bytes);
      const auto fetch = [&](bool cuts, const Edge& edge, const ptx::TensorMap& short_map) {
        return [&, cuts]<class S>(S, const auto& map, Multicast share, auto from, auto to) WEFT_INLINE {
          if (!cuts) return copy(TmaLoad<typename S::Tma>{map, slot.barrier, share}, from, to);
          int box = 0;
          S::Tma::for_each_box(from, to, 0, [&](const auto& at, uint32_t address) {
            if (S::major == Major::k || box++ < edge.boxes)
              ptx::tma_load(address, short_map, at, slot.barrier.address());
          });
        };
      };
      Stock::with_a(params, storage, work, k, slot.stage, fetch(cuts_a, params.edge_a, params.short_a));
      Stock::with_b(params, storage, work, k, slot.stage, fetch(cuts_b, params.edge_b, params.short_b));
    }
  }

 private:
  // A K-major tile gets boxes of fewer lines, and any other fewer boxes. `tiles` counts those that only fill a cluster.
  template <class Side, int Rows>
  static Edge cut(ptx::TensorMap& map, const AnyMatrix& x, int rows, int tiles, int batches, Where where) {
    using Tma = typename Side::Tma;
    constexpr bool along_k = Side::major == Major::k;
    static_assert(Tma::lines == (along_k ? Rows : Side::tile_k), "weft: one box must span the lines of a tile");
    constexpr int unit = along_k ? 1 : Tma::line, least_gain = 16;
    const int kept = round_up(rows % Rows != 0 ? rows % Rows : 1, unit);
    if (rows / Rows == tiles || Rows - kept < least_gain) return {};
    map = Tma::encode(
        Operand::of(x).batch<const typename Side::Element, Side::major>(rows, static_cast<int>(x.columns), batches), 1,
        where, 128, along_k ? kept : Tma::lines);
    return {rows / Rows, kept / unit, Tma::bytes / Rows * (Rows - kept)};
  }
};

}  // namespace weft
