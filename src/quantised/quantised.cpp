// The precompiled call on packed weights: check, choose, launch.
#include <algorithm>
#include <array>

#include "../device.hpp"
#include "../pieces.hpp"
#include "../scratch.hpp"
#include "checks.hpp"
#include "kernels.hpp"

namespace weft {
namespace {

using namespace library;

constexpr int most_pieces = 8;

// Its B is the packed weights as one row of bytes, for the checks of memory.
Problem checked_problem(const AnyMatrix& a, const PackedWeights& b, const AnyMatrix& d, const GemmOptions& options) {
  const WeightFormat& format = b.format;
  if (options.kernel != nullptr || detail::is_given(options.scale_a) || detail::is_given(options.scale_b))
    throw Error("options.kernel, scale_a and scale_b do not apply to packed weights");
  if (options.split_k > most_pieces)
    throw Error("split_k = %d, but with packed weights it is at most %d", options.split_k, most_pieces);
  // B's size and type are checked as a matrix's. With alpha = 0 its memory is not.
  GemmOptions without_product = options;
  without_product.alpha = 0;
  Problem problem = detail::check_problem(a, {b.data, format.type, Order::row, format.k, format.n, format.n}, d,
                                          without_product, false);
  detail::check_scalar("alpha", options.alpha, a.type);
  problem.b = {b.data, Type::u8, Order::row, 1, format.packed_bytes(), format.packed_bytes()};
  if (!problem.empty() && format.k > 0 && !options.alpha.known_zero()) {
    problem.k = static_cast<int>(format.k);
    problem.alpha = options.alpha;
    detail::check_operand("A", problem.a, problem.d);
    detail::check_operand("B", problem.b, problem.d);
    if (reinterpret_cast<std::uintptr_t>(b.data) % 16 != 0)
      throw Error("the packed weights at %p are not aligned to 16 bytes", b.data);
  }
  return problem;
}

struct QuantisedChoice {
  int kernel = quantised_fallback;
  Dealing dealing = {};
  Company company = Company::own_blocks;
  float microseconds = INFINITY;
};

int64_t count_tiles(const Problem& problem, Dims tile) {
  return int64_t{ceil_div(problem.m, tile.m)} * ceil_div(problem.n, tile.n) * problem.batches;
}

// Kernels compute the transpose, so that the weights are their A; `problem` here is that.
// The time is that of the busiest SM. Blocks that share one take turns, and gain nothing by it.
QuantisedChoice choose_one_tile(const Problem& problem, const DeviceFacts& device, const GemmOptions& options) {
  const bool capped = options.max_sms > 0 && options.max_sms < device.multiprocessors;
  QuantisedChoice best;
  for (int kernel = 0; kernel < quantised_persistent; ++kernel) {
    const Dims tile = quantised_kernels[kernel].config.tile;
    const int k_tiles = ceil_div(problem.k, tile.k), limit = std::min(k_tiles, most_pieces);
    const int fewest = std::clamp(options.split_k, 1, limit);
    for (int pieces = fewest; pieces <= (options.split_k > 0 ? fewest : limit); ++pieces) {
      const int64_t blocks = count_tiles(problem, tile) * pieces;
      if (device.sms_by_cluster_size[pieces] == 0 || (capped && blocks > options.max_sms)) continue;
      const int64_t turns = ceil_div(blocks, device.sms_by_cluster_size[pieces]);
      const float storing = static_cast<float>(tile.m * tile.n) / 16384;
      const float time = static_cast<float>(turns) *
                         (static_cast<float>(ceil_div(k_tiles, pieces)) * quantised_kernels[kernel].microseconds +
                          (pieces > 1 ? 0.6F + 2 * storing : 0.2F + storing));
      if (time >= best.microseconds) continue;
      // The GPU may put two blocks on one SM and none on the next. Only a short kernel gains more from starting early.
      const Company company = pieces > 2 || time > 7 ? Company::none : Company::next_kernel;
      best = {kernel, {.cluster_pieces = pieces}, turns > 1 ? Company::own_blocks : company, time};
    }
  }
  return best;
}

// The persistent kernel stores only by TMA. With `stream_k`, it may share out the last tiles along K.
QuantisedChoice choose_wgmma(const Problem& problem, const DeviceFacts& device, const GemmOptions& options,
                             bool stream_k) {
  QuantisedChoice best = choose_one_tile(problem, device, options);
  const AnyMatrix& d = problem.d;
  if (d.order != Order::column || bits_of(d.type) != 16 || !is_aligned(d) || problem.m % 8 != 0 ||
      !problem.beta.known_zero() || options.split_k > 1)
    return best;
  const auto& [config, per_k_tile] = quantised_kernels[quantised_persistent];
  const int sms = options.max_sms > 0 ? std::min(options.max_sms, device.multiprocessors) : device.multiprocessors;
  const float waves = static_cast<float>(count_tiles(problem, config.tile)) / static_cast<float>(sms);
  const float per_tile = static_cast<float>(ceil_div(problem.k, config.tile.k)) * per_k_tile + 1;
  const float whole = std::ceil(waves) * per_tile, streamed = waves * per_tile + 2 + 2.5F * std::ceil(1 / waves);
  stream_k = stream_k && options.split_k == 0 && streamed < whole;
  const float time = stream_k ? streamed : whole;
  if (time < best.microseconds)
    best = {quantised_persistent, {.resident_blocks = sms, .stream_k = stream_k}, Company::none, time};
  return best;
}

QuantisedChoice choose_fallback(const Problem& problem, const DeviceFacts& device, const GemmOptions& options) {
  const Config& config = quantised_kernels[quantised_fallback].config;
  const bool capped = options.max_sms > 0 && options.max_sms < device.multiprocessors;
  const int k_tiles = ceil_div(problem.k, config.tile.k);
  const int64_t room = device.multiprocessors * config.blocks_per_sm / count_tiles(problem, config.tile);
  const int wanted = options.split_k > 0 ? options.split_k
                     : capped            ? 1
                                         : static_cast<int>(std::min<int64_t>(room, k_tiles / 2));
  return {quantised_fallback,
          {.global_pieces = std::clamp(wanted, 1, std::min(k_tiles, most_pieces)),
           .resident_blocks = capped ? options.max_sms : 0}};
}

void run(const Problem& problem, const PackedWeights& weights, const QuantisedChoice& choice,
         const LaunchContext& context) {
  using Launcher = decltype(&launch_quantised<0>);
  constexpr auto launchers = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array<Launcher, sizeof...(I)>{launch_quantised<I>...};
  }(std::make_integer_sequence<int, quantised_fallback + 1>{});
  launchers[choice.kernel](problem.swapped(), weights, choice.dealing, choice.company, context);
}

}  // namespace

void gemm(const AnyMatrix& a, const PackedWeights& b, const AnyMatrix& d, const GemmOptions& options, Where where) {
  check_format(b.format, "gemm", where);
  Problem problem = detail::checking("gemm", where, [&] { return checked_problem(a, b, d, options); });
  if (problem.empty()) return;
  const Device& device = current_device(where);
  check_on_device(problem, where);
  LaunchContext context = {options.stream, device.facts.built_for >= 90, nullptr, where};
  if (!problem.has_product()) return launch_sum(problem, {}, 0, context);

  BorrowedWorkspace borrowed;
  const auto scratch = [&](size_t bytes) {
    return find_scratch(bytes, problem, options, device.index, borrowed, where);
  };
  if (device.facts.has_wgmma && a.order == Order::row) {
    const bool copied = !is_aligned(problem.a);
    const Preparation preparation = {.a = copied, .bytes = copied ? prepared_bytes(problem.a, Math::half) : 0};
    QuantisedChoice choice = choose_wgmma(problem.swapped(), device.facts, options, true);
    const size_t bytes =
        preparation.bytes +
        (choice.dealing.stream_k ? stream_k_bytes(quantised_kernels[choice.kernel].config, choice.dealing) : 0);
    char* const memory = choice.kernel != quantised_fallback && bytes > 0 ? scratch(bytes) : nullptr;
    if (memory == nullptr && choice.dealing.stream_k)
      choice = choose_wgmma(problem.swapped(), device.facts, options, false);
    if (choice.kernel != quantised_fallback && (memory != nullptr || !copied)) {
      context.workspace = memory + preparation.bytes;
      return run(prepare(problem, Math::half, preparation, memory, context), b, choice, context);
    }
  }
  QuantisedChoice choice = choose_fallback(problem.swapped(), device.facts, options);
  multiply_in_pieces(problem, Math::half, choice.dealing.global_pieces, context, scratch,
                     [&](const Problem& product, int pieces) {
                       choice.dealing.global_pieces = pieces;
                       run(product, b, choice, context);
                     });
}

}  // namespace weft
