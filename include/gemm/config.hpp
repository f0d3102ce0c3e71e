// A kernel, chosen by hand. Zeros stand for defaults.
#pragma once

#include "math.hpp"

namespace weft {

struct Dims {
  int m = 0, n = 0, k = 0;
};

enum class Mainloop : std::uint8_t {
  tma_wgmma,   // warp-specialised TMA and wgmma; sm_90a
  multistage,  // cp.async, ldmatrix and mma.sync; sm_80 and later, and f16 on sm_75
};

struct Config {
  Mainloop mainloop = Mainloop::tma_wgmma;
  Dims tile = {};
  int stages = 0;
  Dims warps = {};         // that multiply, along m and n; wgmma takes them in fours along m
  int cluster = 0;         // tma_wgmma: blocks along m that share their loads of B
  bool persistent = true;  // tma_wgmma: a block takes tile after tile, storing one while it multiplies the next
  bool aligned = true;     // multistage: A and B are aligned to 16 bytes; if not, they are loaded element by element
  int blocks_per_sm = 1;   // to leave registers for
  Precision precision = Precision::standard;
  Math math = Math::half;       // follows from the types and the precision
  bool a_in_registers = false;  // tma_wgmma, for floats at standard or tf32: A is read as it is, with no pass before
};

// The most shared memory that any GPU gives a block.
inline constexpr int most_shared_bytes = 227 * 1024;

// Each warp of a persistent kernel stages its output in this much shared memory.
inline constexpr int staging_bytes_per_warp = 4096;

// Swapping A and B pays only to put a few rows of D on a narrow n, or to take B through registers. So only such kernels
// carry the code for it.
WEFT_HOST_DEVICE constexpr bool takes_transposed(const Config& config) {
  return config.a_in_registers ||
         (!config.persistent && (config.tile.n <= 32 || !config.aligned) && config.tile.m > config.tile.n);
}

// Whether a wgmma kernel has registers to hold one tile's results while it multiplies the next.
WEFT_HOST_DEVICE constexpr bool has_spare_registers(const Config& config) {
  return !is_promoted(config.math) || config.tile.m * config.tile.n <= 64 * 32 * config.warps.m;
}

// Of one row of a stage.
constexpr int row_bytes(const Config& config) {
  return config.tile.k * parts_of(config.math) * bits_of(config.math) / 8;
}

// Of one stage of the wgmma mainloop.
constexpr int wgmma_stage_bytes(const Config& config) {
  return config.tile.m * (config.a_in_registers ? config.tile.k * 4 : row_bytes(config)) +
         config.tile.n * row_bytes(config);
}

namespace detail {

constexpr void or_default(int& field, int value) { field = field == 0 ? value : field; }

constexpr void add_wgmma_defaults(Config& config) {
  Dims& tile = config.tile;
  or_default(tile.m, 128);
  or_default(tile.n, config.math == Math::bf16x3 ? 128 : 256);
  or_default(tile.k, 1024 / bits_of(config.math));
  or_default(config.warps.m, tile.m % 128 == 0 ? 8 : 4);
  or_default(config.warps.n, 1);
  or_default(config.cluster, config.persistent && tile.n % 32 == 0 ? 2 : 1);
  const int staging = config.persistent ? config.warps.m * staging_bytes_per_warp : 0;
  const int room = (most_shared_bytes + 1024) / config.blocks_per_sm - 2048 - staging;
  const int fitting = room / wgmma_stage_bytes(config);
  or_default(config.stages, fitting < 2 ? 2 : fitting < 12 ? fitting : 12);
}

constexpr void add_multistage_defaults(Config& config) {
  const Math math = config.math;
  Dims& tile = config.tile;
  if (math != Math::half && (tile.m | tile.n) == 0) {
    tile.n = math == Math::f64 || is_promoted(math) ? 64 : 128;
    or_default(config.warps.m, math == Math::fma || is_promoted(math) ? 4 : 2);
    or_default(config.warps.n, math == Math::f64 || config.warps.m == 4 ? 2 : 4);
  }
  or_default(tile.m, 128);
  or_default(tile.n, 128);
  or_default(tile.k, math == Math::f64 ? 16 : 512 / bits_of(math));
  or_default(config.warps.m, tile.m >= 32 ? 2 : 1);
  or_default(config.warps.n, tile.n >= 256 || (!config.aligned && tile.n >= 128) ? 4 : tile.n >= 32 ? 2 : 1);
  or_default(config.cluster, 1);
  or_default(config.stages, !config.aligned || weft::parts_of(math) > 1 ? 2
                            : math == Math::fma || math == Math::f64    ? 3
                                                                        : 4);
  config.persistent = config.a_in_registers = false;
}

}  // namespace detail

constexpr Config with_defaults(Config config) {
  if (!has_wgmma(config.math)) config.mainloop = Mainloop::multistage;
  if (parts_of(config.math) > 1) detail::or_default(config.tile.k, 32);
  config.mainloop == Mainloop::tma_wgmma ? detail::add_wgmma_defaults(config) : detail::add_multistage_defaults(config);
  return config;
}

}  // namespace weft
