// Which way a triangular call takes, and what it keeps in the workspace.
#pragma once

#include <algorithm>
#include <cstring>
#include <gemm/selection.hpp>

#include "checks.hpp"
#include "kernels.hpp"

namespace weft::library {

enum class Way : std::uint8_t {
  fma,
  square,    // the ordinary GEMM, on whole matrices
  triangle,  // a kernel that deals out only a triangle's tiles
  chunks,    // the same kernel on pieces of a square A, read where it lies
  any,
};

inline Way way_named(const char* name) {
  if (name == nullptr) return Way::any;
  constexpr const char* names[] = {"fma", "square", "triangle", "chunks"};
  for (int way = 0; way < std::ssize(names); ++way) {
    if (std::strcmp(name, names[way]) == 0) return static_cast<Way>(way);
  }
  throw Error("options.kernel is \"%s\", but must be fma, square, triangle or chunks", name);
}

// The dense product that stands for a call, and the copies that make its factors.
struct DenseProduct {
  Problem problem;
  Expansion copies[3] = {};
  int count = 0;
  size_t bytes = 0;

  // Without a workspace, it serves to measure.
  DenseProduct(const TriangularProblem& call, Way way, char* workspace) : problem(call.problem) {
    const Problem& given = call.problem;
    const auto room_for = [&](const AnyMatrix& x) {
      const size_t offset = std::exchange(bytes, bytes + packed_bytes(x));
      return packed_like(x, workspace == nullptr ? nullptr : workspace + offset);
    };
    if (!call.structure.shapes_d()) {
      problem.a = room_for(given.a);
      const Reach reach = way == Way::square ? Reach::all : way == Way::triangle ? Reach::triangle : Reach::diagonal;
      copies[count++] = {given.a, problem.a, call.structure, reach};
      std::swap(copies[0].from.conjugate, problem.a.conjugate);  // so that the copy can stand beside A itself
      if (!call.in_place) return;
      problem.b = room_for(given.b);
      copies[count++] = {given.b, problem.b};
    } else if (way == Way::square) {
      const Type sums = bits_of(given.d.type) == 16 ? Type::f32 : given.d.type;
      problem.c = problem.d = room_for({nullptr, sums, Order::row, given.m, given.n, 0, given.batches});
      problem.alpha = 1;
      problem.beta = 0;
    } else if (call.structure.routine == Routine::rank_2k) {
      const int64_t k = given.k, batches = std::max(given.a.batch_count, given.b.batch_count);
      const AnyMatrix all = room_for({nullptr, given.a.type, Order::column, given.m, 3 * k, 0, batches});
      const auto thirds = [&](int first, int number) {
        AnyMatrix x = all;
        if (x.data != nullptr) x.data = static_cast<const char*>(x.data) + bytes_of(x.type, first * k * x.ld);
        x.columns = number * k;
        return x;
      };
      // A * B^T + B * A^T = [A B] * [B A]^T, and both of those are in [A B A].
      AnyMatrix b = given.b;
      b.conjugate = b.conjugate != call.structure.hermitian;
      for (; count < 3; ++count) copies[count] = {count == 1 ? b : given.a, thirds(count, 1)};
      problem.a = thirds(0, 2);
      problem.b = thirds(1, 2);
      problem.b.conjugate = call.structure.hermitian;
      problem.k *= 2;
    }
  }
};

struct Route {
  Way way = Way::fma;
  float nanoseconds = INFINITY;
  size_t bytes = 0;  // the dense product's, and then the GEMM's or the prepared factors and the band
  int kernel = 0;    // of tile_kernels
  Preparation preparation = {};
  BandOfSums band = {};
};

// Predicts the time of each way, roughly: they seldom come close.
class Router {
 public:
  Router(const TriangularProblem& call, const DeviceFacts& device, int sms, size_t most_bytes)
      : call_(call), p(call.problem), device_(device), sms_(sms), most_bytes_(most_bytes) {}

  // With no time if the way that is wanted is closed.
  Route choose(Way wanted) {
    const auto is_open = [&](Way way) { return wanted == Way::any || wanted == way; };
    if (is_open(Way::fma)) offer({Way::fma, by_fma()});
    if (best_.nanoseconds < 2.5F * launch) return best_;
    if (is_open(Way::square)) consider_square();
    for (int kernel = 0; kernel < std::ssize(tile_kernels); ++kernel) {
      const Config& config = tile_kernels[kernel].config;
      if (!serves(config.math, p.a.type, p.precision) || !runs_on(config, p.a.type, device_)) continue;
      if (real(squares(p.m)) * real(squares(p.n)) * real(p.batches) > 1e7F) continue;  // too many to count
      if (is_open(Way::triangle) && call_.structure.routine != Routine::symm) consider_triangle(kernel);
      if (is_open(Way::chunks) && !call_.structure.shapes_d()) consider_chunks(kernel);
    }
    return best_;
  }

 private:
  static constexpr float launch = 2000;

  template <class Integer>
  static float real(Integer x) {
    return static_cast<float>(x);
  }
  [[nodiscard]] float slower() const { return DeviceFacts{}.gigahertz / device_.gigahertz; }
  [[nodiscard]] float pass_over(size_t bytes) const {
    return bytes == 0 ? 0 : launch + 2 * real(bytes) / device_.bytes_per_nanosecond;
  }
  [[nodiscard]] int squares(int extent) const { return ceil_div(extent * sides_of(p.a.type), square_side); }
  // Of an SM, for a square of D.
  [[nodiscard]] float square(int kernel, float k) const {
    return (k * tile_kernels[kernel].step + tile_kernels[kernel].square) * slower();
  }
  [[nodiscard]] float summing(int kernel, int64_t squares, int pieces) const {
    return pass_over(bytes_of(sum_type(tile_kernels[kernel].config.math), squares * square_side * square_side)) +
           real(200 * pieces * sides_of(p.a.type));
  }
  // Each pass counts its blocks in 32 bits.
  [[nodiscard]] bool fits(size_t bytes) const { return bytes <= std::min(most_bytes_, size_t{31} << 30); }

  void offer(const Route& route) {
    if (route.nanoseconds < best_.nanoseconds && fits(route.bytes)) best_ = route;
  }

  [[nodiscard]] float by_fma() const {
    const Routine routine = call_.structure.routine;
    const float rows = real(ceil_div(p.m, 16)), k = real(routine == Routine::rank_2k ? 2 : 1) * real(p.k);
    const float tiles = rows * real(ceil_div(p.n, 16)) * real(p.batches);
    const float share = routine == Routine::symm ? 1 : (rows + 1) / (2 * rows);
    const float step = (is_complex(p.a.type) ? 9.0F : 4.0F) + 0.65F * real(std::max(bytes_of(p.a.type), 4));
    const float busiest = tiles / real(sms_) * share * (k * step + 1100);
    const float chain = (call_.in_place ? rows * share : 1) * (2 * k * step + 500);
    return launch + std::max(busiest, chain) * slower();
  }

  void consider_square() {
    const DenseProduct dense(call_, Way::square, nullptr);
    if (!fits(dense.bytes)) return;
    const Problem& product = dense.problem;
    const Choice choice = weft::choose(product.d.order == Order::row ? product : product.swapped(), device_,
                                       {.max_sms = sms_, .workspace_bytes = most_bytes_ - dense.bytes});
    const float mending = call_.structure.routine == Routine::trmm ? launch : 0;
    offer({Way::square, 1e3F * choice.microseconds + pass_over(dense.bytes) + mending,
           dense.bytes + choice.workspace_bytes});
  }

  [[nodiscard]] bool can_join_halves() const {
    const bool one_alpha = !call_.structure.hermitian || (p.alpha.pointer == nullptr && p.alpha.exact.imag == 0);
    return one_alpha && p.k <= largest_extent / 6;
  }

  void consider_triangle(int kernel) {
    const Config& config = tile_kernels[kernel].config;
    const Routine routine = call_.structure.routine;
    if (routine == Routine::rank_2k && !can_join_halves()) return;
    const DenseProduct dense(call_, Way::triangle, nullptr);
    if (!detail::suits(config.math, dense.problem, false)) return;
    Route route = {.way = Way::triangle, .kernel = kernel, .preparation = Preparation::of(dense.problem, config)};
    if (routine == Routine::rank_k) route.preparation = {.a = route.preparation.a, .bytes = route.preparation.b_offset};
    route.bytes = dense.bytes + route.preparation.bytes;
    route.nanoseconds = 3 * launch + pass_over(dense.bytes) + pass_over(route.preparation.bytes);
    if (routine != Routine::trmm) return consider_bands(route, dense.problem.k);
    const float rows = real(squares(p.m)), waves = rows * real(squares(p.n) * p.batches) / real(sms_);
    route.nanoseconds +=
        std::max(waves * square(kernel, real(p.k) * (rows + 1) / (2 * rows)), square(kernel, real(p.k)));
    offer(route);
  }

  // The band is the diagonal alone, or all that the far squares' whole waves leave over, or the whole triangle.
  void consider_bands(const Route& base, int k) {
    const int kernel = base.kernel, side = squares(p.m);
    const Config& config = tile_kernels[kernel].config;
    const auto units = [&](int of_side) { return static_cast<int>(RankSchedule::squares_in(of_side)) * p.batches; };
    int filling = 1;
    while (units(side - filling) > units(side - 1) / sms_ * sms_) ++filling;
    for (const int diagonals : {1, filling, side}) {
      const int far = units(side - diagonals), near = units(side) - far, idle = (sms_ - far % sms_) % sms_;
      for (const int wanted : {1, 2, 4, 8, idle / near, sms_ / near, 2 * sms_ / near}) {
        const int k_tiles = ceil_div(k, config.tile.k), pieces = std::clamp(wanted, 1, k_tiles);
        Route route = base;
        route.band = BandOfSums::of(call_.structure, side, p.batches, diagonals, pieces);
        route.bytes += route.band.bytes(sum_type(config.math));
        route.nanoseconds += real(ceil_div(far, sms_)) * square(kernel, real(k)) +
                             real(ceil_div(std::max(near * pieces - idle, 0), sms_)) *
                                 square(kernel, real(ceil_div(k_tiles, pieces)) * real(config.tile.k)) +
                             summing(kernel, int64_t{near} * pieces, pieces);
        offer(route);
      }
    }
  }

  void consider_chunks(int kernel) {
    const Config& config = tile_kernels[kernel].config;
    const DenseProduct dense(call_, Way::chunks, nullptr);
    const int halves = call_.structure.routine == Routine::symm ? 2 : 1, rows = squares(p.m);
    if (rows == 1 || needs_preparing(p.a, config.math) ||
        (halves == 2 && needs_preparing(p.a.transposed(), config.math)))
      return;
    const int64_t across = int64_t{ceil_div(p.n * sides_of(p.a.type), config.tile.n)} * p.batches;
    const float part = real(config.tile.n) / square_side;                                   // of a square, in a tile
    const float streaming = 0.4F * real(packed_bytes(p.a)) / device_.bytes_per_nanosecond;  // that is not hidden
    const auto waves = [&](int64_t chunks, int chunk) {
      return launch + real(ceil_div(chunks * across, sms_)) * part *
                          square(kernel, real(chunk * square_side / sides_of(p.a.type)));
    };
    for (int chunk = 1; chunk < 2 * rows; chunk += (chunk + 1) / 2) {
      Route route = {.way = Way::chunks,
                     .kernel = kernel,
                     .preparation = Preparation::of(dense.problem, config),
                     .band = BandOfSums::of_chunks(call_.structure, rows, squares(p.n), p.batches, chunk)};
      route.bytes = dense.bytes + route.preparation.bytes + route.band.bytes(sum_type(config.math));
      const int64_t chunks = ChunkSchedule::chunks_in(rows, chunk);
      const float summed = real((halves * chunks + rows) * across) * part;
      route.nanoseconds = 2 * launch + pass_over(route.preparation.bytes) + waves(rows, 1) +
                          real(halves) * (waves(chunks, chunk) + streaming) +
                          summing(kernel, static_cast<int64_t>(summed), route.band.pieces);
      offer(route);
    }
  }

  const TriangularProblem& call_;
  const Problem& p;
  const DeviceFacts& device_;
  const int sms_;
  const size_t most_bytes_;
  Route best_;
};

}  // namespace weft::library
