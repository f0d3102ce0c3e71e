// TMA: one thread copies a box of a tensor. Coordinates are in elements, the contiguous dimension first. From sm_90.
#pragma once

#include "bulk.hpp"
#include "tensor_map.hpp"

namespace weft::ptx {

// The rank is part of the opcode and sets the length of the coordinate list, whose operands are always %0 to %4.
#define WEFT_TMA_OF_RANK(rank, list, before, after, ...)                                                           \
  if constexpr (Rank == rank)                                                                                      \
  asm volatile(before(#rank "d") list after ::"r"(at[0]), "r"(at[1 % Rank]), "r"(at[2 % Rank]), "r"(at[3 % Rank]), \
               "r"(at[4 % Rank]), __VA_ARGS__                                                                      \
               : "memory")
#ifdef WEFT_EMULATED
#define WEFT_TMA(meaning, ...) emulator::meaning
#else
#define WEFT_TMA(meaning, ...)                          \
  WEFT_TMA_OF_RANK(1, "{%0}", __VA_ARGS__);             \
  WEFT_TMA_OF_RANK(2, "{%0,%1}", __VA_ARGS__);          \
  WEFT_TMA_OF_RANK(3, "{%0,%1,%2}", __VA_ARGS__);       \
  WEFT_TMA_OF_RANK(4, "{%0,%1,%2,%3}", __VA_ARGS__);    \
  WEFT_TMA_OF_RANK(5, "{%0,%1,%2,%3,%4}", __VA_ARGS__); \
  static_assert(Rank <= 5, "a tensor map has 1 to 5 dimensions")
#endif
#define WEFT_LOAD(rank, options) \
  "cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes" options " [%6], [%5, "
#define WEFT_PLAIN_LOAD(rank) WEFT_LOAD(rank, "")
#define WEFT_HINTED_LOAD(rank) WEFT_LOAD(rank, ".L2::cache_hint")
#define WEFT_MULTICAST(rank) WEFT_LOAD(rank, ".multicast::cluster")
#define WEFT_HINTED_MULTICAST(rank) WEFT_LOAD(rank, ".multicast::cluster.L2::cache_hint")
#define WEFT_STORE(rank) "cp.async.bulk.tensor." rank ".global.shared::cta.bulk_group [%5, "
#define WEFT_PREFETCH(rank) "cp.async.bulk.prefetch.tensor." rank ".L2.global [%5, "

// Which lines L2 gives up first.
struct CachePolicy {
  uint64_t bits;
};

WEFT_DEVICE CachePolicy evict_first() {
  uint64_t bits = 0;
  WEFT_INSTRUCTION(no_effect(), "createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(bits));
  return {bits};
}

WEFT_DEVICE CachePolicy evict_last() {
  uint64_t bits = 0;
  WEFT_INSTRUCTION(no_effect(), "createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(bits));
  return {bits};
}

// Elements outside the tensor arrive as zeros, and `barrier` counts the whole box either way.
template <int Rank>
WEFT_DEVICE void tma_load(uint32_t destination, const TensorMap& map, const int32_t (&at)[Rank], uint32_t barrier) {
  WEFT_TMA(tma_load(destination, &map, at, Rank, barrier), WEFT_PLAIN_LOAD, "], [%7];", "l"(&map), "r"(destination),
           "r"(barrier));
}

template <int Rank>
WEFT_DEVICE void tma_load(uint32_t destination, const TensorMap& map, const int32_t (&at)[Rank], uint32_t barrier,
                          [[maybe_unused]] CachePolicy policy) {
  WEFT_TMA(tma_load(destination, &map, at, Rank, barrier), WEFT_HINTED_LOAD, "], [%7], %8;", "l"(&map),
           "r"(destination), "r"(barrier), "l"(policy.bits));
}

// Writes the same address, and signals the same barrier, in every block whose rank has a bit in `blocks`.
template <int Rank>
WEFT_DEVICE void tma_load_multicast(uint32_t destination, const TensorMap& map, const int32_t (&at)[Rank],
                                    uint32_t barrier, std::uint16_t blocks) {
  WEFT_TMA(tma_load_multicast(destination, &map, at, Rank, barrier, blocks), WEFT_MULTICAST, "], [%7], %8;", "l"(&map),
           "r"(destination), "r"(barrier), "h"(blocks));
}

template <int Rank>
WEFT_DEVICE void tma_load_multicast(uint32_t destination, const TensorMap& map, const int32_t (&at)[Rank],
                                    uint32_t barrier, std::uint16_t blocks, [[maybe_unused]] CachePolicy policy) {
  WEFT_TMA(tma_load_multicast(destination, &map, at, Rank, barrier, blocks), WEFT_HINTED_MULTICAST, "], [%7], %8, %9;",
           "l"(&map), "r"(destination), "r"(barrier), "h"(blocks), "l"(policy.bits));
}

// Clipped to the tensor, but only in units of 16 bytes: a row that ends inside one has the rest of it overwritten.
// No coordinate may be negative. Finish it with bulk_commit, then bulk_wait or bulk_wait_read.
template <int Rank>
WEFT_DEVICE void tma_store(uint32_t source, const TensorMap& map, const int32_t (&at)[Rank]) {
  WEFT_TMA(tma_store(source, &map, at, Rank), WEFT_STORE, "], [%6];", "l"(&map), "r"(source));
}

// Brings a box into L2.
template <int Rank>
WEFT_DEVICE void tma_prefetch([[maybe_unused]] const TensorMap& map, [[maybe_unused]] const int32_t (&at)[Rank]) {
  WEFT_TMA(no_effect(), WEFT_PREFETCH, "];", "l"(&map));
}

WEFT_DEVICE void prefetch_tensor_map([[maybe_unused]] const TensorMap& map) {
  WEFT_INSTRUCTION(no_effect(), "prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

#undef WEFT_TMA_OF_RANK
#undef WEFT_TMA
#undef WEFT_LOAD
#undef WEFT_PLAIN_LOAD
#undef WEFT_HINTED_LOAD
#undef WEFT_MULTICAST
#undef WEFT_HINTED_MULTICAST
#undef WEFT_STORE
#undef WEFT_PREFETCH

}  // namespace weft::ptx
