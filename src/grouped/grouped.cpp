// The precompiled grouped calls: check, choose, launch.
#include <algorithm>
#include <array>

#include "../device.hpp"
#include "../scratch.hpp"
#include "checks.hpp"
#include "kernels.hpp"

namespace weft {
namespace {

using namespace library;

const Config& wgmma_config(const Problem& problem) {
  return grouped_kernels[is_fp8(problem.a.type) ? wide_fp8 : wide_half];
}

bool is_ready_for_wgmma(const Problem& problem) {
  return !problem.has_product() || Preparation::of(problem, wgmma_config(problem)).bytes == 0;
}

// With ragged m, a guess: the rows are spread evenly, and each group ends half way through a tile.
double count_tiles(std::span<const Problem> products, const Groups& groups, Dims tile) {
  double tiles = 0;
  for (const Problem& p : products) {
    const double ragged_rows =
        std::max<double>(std::min(p.batches, p.m), static_cast<double>(p.m) / tile.m + 0.5 * std::min(p.batches, p.m));
    const double rows = groups.ends != nullptr && groups.side == Ragged::m
                            ? ragged_rows
                            : static_cast<double>(ceil_div(p.m, tile.m)) * p.batches;
    tiles += rows * ceil_div(p.n, tile.n);
  }
  return tiles;
}

// A narrow tile takes 0.6 of a wide one's time, and pays where it leaves fewer SMs idle.
GroupedKernel choose_wgmma(std::span<const Problem> products, const Groups& groups, int sms) {
  const bool fp8 = is_fp8(products.front().a.type);
  const GroupedKernel wide = fp8 ? wide_fp8 : wide_half, narrow = fp8 ? narrow_fp8 : narrow_half;
  if (groups.ends == nullptr || objection_to_scales(grouped_kernels[wide], products.front()) != nullptr) return narrow;
  const auto waves = [&](GroupedKernel kernel) {
    return std::ceil(count_tiles(products, groups, grouped_kernels[kernel].tile) / sms);
  };
  return 0.6 * waves(narrow) < waves(wide) ? narrow : wide;
}

void run(std::span<const Problem> products, const Groups& groups, bool by_wgmma, const DeviceFacts& device,
         const GemmOptions& options, Where where) {
  constexpr std::array launchers = {launch_grouped<wide_half>,  launch_grouped<narrow_half>, launch_grouped<wide_fp8>,
                                    launch_grouped<narrow_fp8>, launch_grouped<any_half>,    launch_grouped<any_fp8>};
  const bool capped = options.max_sms > 0 && options.max_sms < device.multiprocessors;
  const int sms = capped ? options.max_sms : device.multiprocessors;
  GroupedKernel kernel = by_wgmma                          ? choose_wgmma(products, groups, sms)
                         : is_fp8(products.front().a.type) ? any_fp8
                                                           : any_half;
  const int blocks = capped ? sms : sms * grouped_kernels[kernel].blocks_per_sm;
  launchers[kernel](products, groups, blocks, {options.stream, device.built_for >= 90, nullptr, where});
}

}  // namespace

void grouped_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Groups& groups,
                  const GemmOptions& options, Where where) {
  Problem problem = ragged_problem(a, b, d, groups, options, where);
  if (problem.empty()) return;
  const Device& device = current_device(where);
  check_on_device(problem, where);
  // TMA cannot start a tile just anywhere along a line. fp8 is transposed in any case.
  const bool cuts_lines = groups.side == Ragged::m && a.order == Order::column && !is_fp8(a.type);
  bool by_wgmma = device.facts.has_wgmma && !cuts_lines;
  BorrowedWorkspace borrowed;
  if (by_wgmma && !is_ready_for_wgmma(problem)) {
    const Config& config = wgmma_config(problem);
    const Preparation preparation = Preparation::of(problem, config);
    char* const scratch = find_scratch(preparation.bytes, problem, options, device.index, borrowed, where);
    by_wgmma = scratch != nullptr;
    if (by_wgmma) problem = prepare(problem, config.math, preparation, scratch, {options.stream, true, nullptr, where});
  }
  run({&problem, 1}, groups, by_wgmma, device.facts, options, where);
}

void grouped_gemm(std::span<const GemmOperands> products, const GemmOptions& options, Where where) {
  std::vector<Problem> problems = listed_problems(products, options, where);
  if (problems.empty()) return;
  const DeviceFacts& device = current_device(where).facts;
  for (const Problem& problem : problems) check_on_device(problem, where);
  const auto run_all = [&](std::span<Problem> left, bool by_wgmma) {
    // Long tiles go first, so that the short ones can even out the end.
    std::ranges::sort(left, std::ranges::greater{}, &Problem::k);
    for (size_t count = 0; !left.empty(); left = left.subspan(count)) {
      count = std::min<size_t>(products_per_launch, left.size());
      run(left.first(count), {}, by_wgmma, device, options, where);
    }
  };
  const auto others =
      std::ranges::partition(problems, [&](const Problem& p) { return device.has_wgmma && is_ready_for_wgmma(p); });
  run_all({problems.begin(), others.begin()}, true);
  run_all(others, false);
}

}  // namespace weft
