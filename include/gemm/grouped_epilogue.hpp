// A stock epilogue, adapted to a list of products: it is made anew whenever a block comes to another product.
#pragma once

#include <new>

#include "../atoms/ptx/bulk.hpp"
#include "grouped_scheduler.hpp"

namespace weft {

template <Config config, class Stock>
class GroupedEpilogue {
 public:
  static constexpr bool reuses_stages = Stock::reuses_stages;
  using Params = ForEachProduct<config, typename Stock::Params>;
  using Storage = typename Stock::Storage;

  WEFT_DEVICE GroupedEpilogue(const Params& params, Storage& storage, int thread)
      : params_(params), storage_(storage), stock_(params.of[0], storage, thread) {}

  // The old one first sends all that it holds. Told that its next work is unfinished, it fetches nothing for that.
  WEFT_DEVICE void advance(const Work& work, bool all) {
    if (work.product != product_) {
      stock_.advance({.unfinished = true}, true);
      ptx::bulk_wait_read<0>();
      turn_to(work.product);
    }
    product_ = work.product;  // out here, it shows the compiler that only a tile's first call needs the test
    stock_.advance(work, all);
  }

  // With a persistent stock epilogue, advance(work, true) comes first.
  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, Accumulator& accumulator) {
    if constexpr (reuses_stages) turn_to(work.product);
    stock_.store(work, accumulator);
  }

  template <class Stages>
  WEFT_DEVICE void finish(Stages& stages) {
    stock_.finish(stages);
  }

 private:
  WEFT_DEVICE void turn_to(int product) {
    new (&stock_) Stock(params_.of[product], storage_, ptx::opaque(static_cast<int>(threadIdx.x)));
  }

  const Params& params_;
  Storage& storage_;
  Stock stock_;
  int product_ = 0;
};

}  // namespace weft
