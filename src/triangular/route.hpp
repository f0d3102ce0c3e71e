// Which of three ways a triangular call takes, and what it keeps in the workspace.
#pragma once

#include <algorithm>
#include <cstring>
#include <gemm/selection.hpp>

#include "checks.hpp"
#include "kernels.hpp"

namespace weft::library {

// By the FMA kernel; by the ordinary GEMM, on whole squares; or by a kernel that deals out only a triangle's tiles.
enum class Way : std::uint8_t { fma, square, triangle, any };

inline Way way_named(const char* name) {
  if (name == nullptr) return Way::any;
  constexpr const char* names[] = {"fma", "square", "triangle"};
  for (int way = 0; way < 3; ++way) {
    if (std::strcmp(name, names[way]) == 0) return static_cast<Way>(way);
  }
  throw Error("options.kernel is \"%s\", but must be fma, square or triangle", name);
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
      copies[count++] = {given.a, problem.a, call.structure, way == Way::triangle};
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
    if (wanted == Way::any || wanted == Way::fma) offer({Way::fma, by_fma()});
    if (best_.nanoseconds < 2 * launch) return best_;
    if (wanted == Way::any || wanted == Way::square) consider_square();
    if ((wanted == Way::any || wanted == Way::triangle) && call_.structure.routine != Routine::symm) {
      for (int kernel = 0; kernel < std::ssize(tile_kernels); ++kernel) consider_triangle(kernel);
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
    const float step = is_complex(p.a.type) ? real(bytes_of(p.a.type)) * 0.7F : p.a.type == Type::f64 ? 4 : 3;
    const float busiest = tiles / real(sms_) * share * (k * step + 400);
    const float chain = (call_.in_place ? rows * share : 1) * (k * (step + 4) + 1000);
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
    const TileKernel& costs = tile_kernels[kernel];
    const Config& config = costs.config;
    const Routine routine = call_.structure.routine;
    if (!serves(config.math, p.a.type, p.precision) || !runs_on(config, p.a.type, device_)) return;
    if (routine == Routine::rank_2k && !can_join_halves()) return;
    const DenseProduct dense(call_, Way::triangle, nullptr);
    if (!detail::suits(config.math, dense.problem, false)) return;
    const int sides = sides_of(p.a.type), k = dense.problem.k;
    const int rows = ceil_div(p.m * sides, square_side), columns = ceil_div(p.n * sides, square_side);
    if (real(rows) * real(columns) * real(p.batches) > 1e8F) return;

    Route route = {.way = Way::triangle, .kernel = kernel, .preparation = Preparation::of(dense.problem, config)};
    if (routine == Routine::rank_k) route.preparation = {route.preparation.a, false, 0, route.preparation.b_offset};
    route.bytes = dense.bytes + route.preparation.bytes;
    route.nanoseconds = 2 * launch + pass_over(dense.bytes) + pass_over(route.preparation.bytes);
    const auto square = [&](float depth) { return (depth * costs.step + costs.square) * slower(); };
    if (routine != Routine::trmm) return consider_bands(route, rows, k, square);
    const float mean_k = real(k) * real(rows + 1) / real(2 * rows);
    route.nanoseconds += std::max(real(rows * columns * p.batches) / real(sms_) * square(mean_k), square(real(k)));
    offer(route);
  }

  // The band is the diagonal alone, or all that the far squares' whole waves leave over, or the whole triangle.
  template <class Time>
  void consider_bands(const Route& base, int side, int k, Time square) {
    const Config& config = tile_kernels[base.kernel].config;
    const auto units = [&](int of_side) { return static_cast<int>(RankSchedule::squares_in(of_side)) * p.batches; };
    int filling = 1;
    while (units(side - filling) > units(side - 1) / sms_ * sms_) ++filling;
    for (const int diagonals : {1, filling, side}) {
      const int far = units(side - diagonals), near = units(side) - far, idle = (sms_ - far % sms_) % sms_;
      for (const int wanted : {1, 2, 4, 8, idle / near, sms_ / near, 2 * sms_ / near}) {
        const int k_tiles = ceil_div(k, config.tile.k), pieces = std::clamp(wanted, 1, k_tiles);
        Route route = base;
        route.band = BandOfSums::of(call_.structure, side, p.batches, diagonals, pieces);
        const Type sum = sum_type(config.math);
        route.bytes += bytes_of(sum, route.band.piece_stride * pieces);
        route.nanoseconds += real(ceil_div(far, sms_)) * square(real(k)) +
                             real(ceil_div(std::max(near * pieces - idle, 0), sms_)) *
                                 square(real(ceil_div(k_tiles, pieces) * config.tile.k)) +
                             pass_over(bytes_of(sum, int64_t{near} * pieces * square_side * square_side)) +
                             real(200 * pieces * sides_of(p.a.type));
        offer(route);
      }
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
