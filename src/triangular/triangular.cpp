// The precompiled triangular calls: check, choose a way, find workspace, launch.
#include "../compute.hpp"
#include "../device.hpp"
#include "../scratch.hpp"
#include "route.hpp"

namespace weft {
namespace {

using namespace library;

// Returns the band that is left to write.
BandOfSums multiply_squares(const Problem& product, const GemmOptions& options, Workspace workspace, Where where) {
  compute(product.d.order == Order::row ? product : product.swapped(),
          {.stream = options.stream, .max_sms = options.max_sms, .workspace = workspace}, nullptr, where);
  return BandOfSums::of(product.d);
}

// `a` is the caller's.
BandOfSums multiply_tiles(const Problem& product, const AnyMatrix& a, const Structure& structure, const Route& route,
                          char* workspace, int sms, bool capped, const LaunchContext& context) {
  constexpr auto launchers = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{launch_tiles<I>...};
  }(std::make_integer_sequence<int, std::size(tile_kernels)>{});
  const Config& config = tile_kernels[route.kernel].config;
  Problem prepared = prepare(product, config.math, route.preparation, workspace, context);
  BandOfSums band = route.band;
  band.data = workspace + route.preparation.bytes;
  const auto launch = [&](TriangularSchedule schedule) {
    schedule.workers = config.persistent || capped ? std::min(schedule.units, sms) : schedule.units;
    launchers[route.kernel](prepared, schedule, band, context);
  };
  const bool by_rows = prepared.d.order == Order::row;
  if (route.way == Way::chunks) {
    if (!by_rows) prepared.c = prepared.d = prepared.d.transposed();  // the kernel writes only sums
    launch(make_chunk_schedule(prepared, structure, config.tile, band.chunk, true));
    Problem in_place = product;
    in_place.a = a;
    prepared.a = prepared_problem(in_place, config.math, {}, nullptr).a;
    launch(make_chunk_schedule(prepared, structure, config.tile, band.chunk, false));
    if (structure.routine == Routine::trmm) return band;
    prepared.a = prepared.a.transposed();
    launch(make_chunk_schedule(prepared, structure.transposed(), config.tile, band.chunk, false));
  } else if (structure.routine == Routine::trmm) {
    if (!by_rows) prepared = prepared.swapped();
    launch(make_trmm_schedule(prepared, structure, config.tile, by_rows, sms * config.blocks_per_sm));
  } else {
    if (structure.routine == Routine::rank_k) {  // one copy serves as both factors
      prepared.b = prepared.a;
      prepared.b.conjugate = product.b.conjugate;
    }
    launch(make_rank_schedule(prepared, structure, config.tile, band));
  }
  return band;
}

void run(const char* name, Structure given, Side side, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
         const GemmOptions& options, Where where) {
  const Way wanted = detail::checking(name, where, [&] { return way_named(options.kernel); });
  const TriangularProblem call =
      detail::checking(name, where, [&] { return check_triangular(given, side, a, b, d, options); });
  const Problem& problem = call.problem;
  if (problem.empty()) return;
  const Device& device = current_device(where);
  check_on_device(problem, where, name);
  const bool capped = options.max_sms > 0 && options.max_sms < device.facts.multiprocessors;
  const int sms = capped ? options.max_sms : device.facts.multiprocessors, most_blocks = capped ? sms : INT32_MAX;
  const Workspace lent = lent_workspace(options.workspace, where, name);
  const Route route = Router(call, device.facts, sms, lent.data != nullptr ? lent.bytes : SIZE_MAX)
                          .choose(problem.has_product() ? wanted : Way::fma);
  if (route.nanoseconds == INFINITY) {
    throw Error("%s: kernel %s does not take this problem on this GPU, or the workspace is too small", name,
                options.kernel)
        .at(where);
  }

  BorrowedWorkspace borrowed;
  char* const workspace =
      route.bytes == 0 ? nullptr : find_scratch(route.bytes, problem, options, device.index, borrowed, where, name);
  const LaunchContext context = {options.stream, device.facts.built_for >= 90, nullptr, where};
  Structure structure = call.structure;
  if (workspace == nullptr)
    return launch_fma(problem, structure, call.in_place ? FmaJob::compute_in_place : FmaJob::compute, most_blocks,
                      context);

  const DenseProduct dense(call, route.way, workspace);
  if (dense.count > 0) launch_expansions(std::span(dense.copies).first(dense.count), context);
  const Workspace rest = {workspace + dense.bytes, route.bytes - dense.bytes};
  const BandOfSums band = route.way == Way::square
                              ? multiply_squares(dense.problem, options, rest, where)
                              : multiply_tiles(dense.problem, problem.a, structure, route,
                                               static_cast<char*>(rest.data), sms, capped, context);
  Problem product = route.way == Way::square && structure.shapes_d() ? problem : dense.problem;
  if (route.way == Way::triangle && structure.shapes_d()) structure.routine = Routine::rank_k;  // both halves are in
  if (structure.shapes_d() || route.way == Way::chunks) launch_band(product, structure, band, context);
  if (structure.routine != Routine::trmm) return;
  product.a = problem.a;
  launch_fma(product, structure, FmaJob::mend, most_blocks, context);
}

}  // namespace

void syrk(Triangle triangle, const AnyMatrix& a, const AnyMatrix& d, const GemmOptions& options, Where where) {
  run("syrk", {Routine::rank_k, triangle}, Side::left, a, a, d, options, where);
}

void herk(Triangle triangle, const AnyMatrix& a, const AnyMatrix& d, const GemmOptions& options, Where where) {
  run("herk", {Routine::rank_k, triangle, true}, Side::left, a, a, d, options, where);
}

void syr2k(Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
           Where where) {
  run("syr2k", {Routine::rank_2k, triangle}, Side::left, a, b, d, options, where);
}

void her2k(Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
           Where where) {
  run("her2k", {Routine::rank_2k, triangle, true}, Side::left, a, b, d, options, where);
}

void symm(Side side, Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
          const GemmOptions& options, Where where) {
  run("symm", {Routine::symm, triangle}, side, a, b, d, options, where);
}

void hemm(Side side, Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
          const GemmOptions& options, Where where) {
  run("hemm", {Routine::symm, triangle, true}, side, a, b, d, options, where);
}

void trmm(Side side, Triangle triangle, Diagonal diagonal, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
          const GemmOptions& options, Where where) {
  run("trmm", {Routine::trmm, triangle, false, diagonal == Diagonal::unit}, side, a, b, d, options, where);
}

}  // namespace weft
