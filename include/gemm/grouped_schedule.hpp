// How the tiles of a grouped GEMM are dealt out to blocks. Plain C++.
#pragma once

#include "grouped.hpp"
#include "schedule.hpp"

namespace weft {

// Every product of a list has its parameters among the kernel's own, which are limited to 32 KiB.
inline constexpr int products_per_launch = 32;

// The largest tiles have no registers to spare for finding a product's parameters, and take only ragged groups.
WEFT_HOST_DEVICE constexpr bool takes_lists(const Config& config) { return config.tile.m * config.tile.n <= 128 * 128; }

// The groups are the products of a list, or with `ends` the ragged parts of one product.
struct GroupedSchedule {
  struct Sizes {
    int m, k;
    int columns;  // of tiles
  };

  const std::int32_t* ends;
  int count;
  Ragged side;
  int extent;              // of the ragged side
  bool k_starts_anywhere;  // a group's first k-tile may start where the group does
  int blocks;
  Sizes sizes[products_per_launch];
};

// `groups.ends` is null for a list.
inline GroupedSchedule make_grouped_schedule(std::span<const Problem> products, const Groups& groups, Dims tile,
                                             int most_blocks) {
  const Problem& first = products.front();
  const bool ragged = groups.ends != nullptr;
  GroupedSchedule schedule = {.ends = groups.ends,
                              .count = static_cast<int>(ragged ? groups.count : std::ssize(products)),
                              .side = groups.side,
                              .extent = groups.side == Ragged::m ? first.m : first.k,
                              .k_starts_anywhere = first.a.order == Order::column && first.b.order == Order::column,
                              .blocks = most_blocks,
                              .sizes = {}};
  double most_tiles = 0;
  for (size_t i = 0; i < products.size(); ++i) {
    const Problem& p = products[i];
    schedule.sizes[i] = {p.m, p.k, ceil_div(p.n, tile.n)};
    const double rows = ceil_div(p.m, tile.m), count = schedule.count;
    most_tiles += (!ragged                    ? rows
                   : groups.side == Ragged::m ? rows + count - 1
                                              : rows * count) *
                  schedule.sizes[i].columns;
  }
  if (most_tiles > largest_extent) {
    throw Error("grouped_gemm: %.0f tiles are more than the limit of %lld", most_tiles,
                static_cast<long long>(largest_extent));
  }
  if (most_tiles < schedule.blocks) schedule.blocks = static_cast<int>(most_tiles);
  return schedule;
}

}  // namespace weft
