#include "choice.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <gemm/selection.hpp>

namespace weft {
namespace library {
namespace {

enum class Deal : std::uint8_t { plain, multicast, stream_k };

// A kernel and one way to deal its tiles. Times are nanoseconds on an H100.
struct ConvVariant {
  const char* name;
  int kernel;
  Deal deal;
  float fixed;
  float step, lone_step;  // of an SM for a k-tile; and of a block that has the SM to itself
  float tile;
};

// clang-format off
constexpr ConvVariant conv_variants[] = {
    {"wgmma_256x128x64", 0, Deal::plain, 4000, 660, 660, 500},
    {"wgmma_256x128x64_multicast", 0, Deal::multicast, 4500, 640, 640, 500},
    {"wgmma_192x128x64", 1, Deal::plain, 3500, 510, 510, 400},
    {"wgmma_192x128x64_multicast", 1, Deal::multicast, 4000, 495, 495, 400},
    {"wgmma_256x64x64", 2, Deal::plain, 3000, 520, 520, 300},
    {"wgmma_256x64x64_multicast", 2, Deal::multicast, 3500, 500, 500, 300},
    {"wgmma_128x256x64", 3, Deal::plain, 4000, 630, 630, 600},
    {"wgmma_128x256x64_multicast", 3, Deal::multicast, 4500, 610, 610, 600},
    {"wgmma_128x256x64_streamk", 3, Deal::stream_k, 9000, 660, 660, 600},
    {"wgmma_64x192x64", 4, Deal::plain, 3000, 400, 400, 500},
    {"wgmma_one_tile_128x128x64", 5, Deal::plain, 3500, 400, 450, 1200},
    {"multistage_128x64x32", 6, Deal::plain, 3000, 400, 700, 1000},
    {"wgmma_s8_128x128x128", 7, Deal::plain, 3000, 380, 380, 1000},
    {"multistage_s8_128x64x64", 8, Deal::plain, 3000, 400, 700, 1000},
    {"fused_wgmma_192x128x64", 9, Deal::plain, 5000, 510, 510, 200},
    {"fused_wgmma_256x64x64", 10, Deal::plain, 4000, 520, 520, 200},
    {"fused_multistage_128x64x32", 11, Deal::plain, 3000, 400, 700, 1000},
};
// clang-format on

constexpr float second_kernel = 2000, per_byte_copied = 0.0007F, per_byte_summed = 0.0005F, per_cluster_sum = 1500;
constexpr float per_stream_k_helper = 1400, unaligned_slowdown = 6;

class ConvChooser {
 public:
  ConvChoice best;

  ConvChooser(const ConvProblem& problem, bool fused, const DeviceFacts& device, const GemmOptions& options,
              size_t most_workspace)
      : problem_(problem),
        fused_(fused),
        device_(device),
        options_(options),
        most_workspace_(most_workspace),
        sms_(options.max_sms > 0 ? std::min(options.max_sms, device.multiprocessors) : device.multiprocessors) {}

  void consider(const ConvVariant& variant, ConvCopies copies, const LoweredConv& lowered) {
    const auto& [config, use] = conv_catalogue[variant.kernel];
    const bool hopper = config.mainloop == Mainloop::tma_wgmma, phased = lowered.gather.phase_count > 1;
    if (hopper && problem_.has_product() && !(lowered.is_aligned && lowered.gather.fits_im2col())) return;
    if (config.persistent ? phased : hopper && sms_ < device_.multiprocessors) return;
    const bool splits = use == ConvUse::any && !phased && variant.deal != Deal::stream_k;
    const Problem& p = lowered.product;
    const int64_t tiles = int64_t{ceil_div(p.m, config.tile.m)} * ceil_div(p.n, config.tile.n);
    const int k_tiles = ceil_div(p.k, config.tile.k);
    const auto with_pieces = [&](int64_t in_cluster, int64_t in_workspace) {
      const int64_t pieces = in_cluster * in_workspace;
      if ((pieces > 1 && (!splits || pieces > k_tiles)) || (options_.split_k > 0 && pieces != options_.split_k)) return;
      const Dealing dealing = {.cluster_pieces = static_cast<int>(in_cluster),
                               .global_pieces = static_cast<int>(in_workspace)};
      consider(variant, {variant.name, variant.kernel, copies, dealing, in_workspace > 1 || lowered.pads_result()},
               lowered);
      if (lowered.pads_result() && in_workspace == 1 && copies != ConvCopies::folded)
        consider(variant, {variant.name, variant.kernel, copies, dealing, false}, lowered);
    };
    with_pieces(1, 1);
    if (options_.split_k > 1) with_pieces(1, options_.split_k);
    for (int waves = 1; waves <= 3 && tiles < 2 * sms_; ++waves) {
      if (const int64_t pieces = std::min<int64_t>(waves * sms_ / tiles, k_tiles); pieces > 1) with_pieces(1, pieces);
    }
    for (int pieces = 2; pieces <= 8 && hopper && !config.persistent && tiles < 2 * sms_; pieces *= 2)
      with_pieces(pieces, 1);
  }

  [[nodiscard]] bool takes(const ConvVariant& variant) const {
    const auto& [config, use] = conv_catalogue[variant.kernel];
    const Type input = problem_.a.type;
    if (options_.kernel != nullptr && std::strcmp(options_.kernel, variant.name) != 0) return false;
    if (fused_ != (use == ConvUse::fused) || config.math != math_for(input, Precision::standard)) return false;
    if (use == ConvUse::pixels && (problem_.kind == ConvKind::backward_weights || problem_.d.type != input))
      return false;
    return runs_on(config, input, device_) && (variant.deal != Deal::multicast || sms_ > 1);
  }

 private:
  void consider(const ConvVariant& variant, ConvChoice choice, const LoweredConv& lowered) {
    const Config& config = conv_catalogue[variant.kernel].config;
    Problem p = lowered.product;
    if (lowered.pads_result() && !choice.leaves_sums) p = lowered.by_taps();
    Dealing& dealing = choice.dealing;
    // The gathered operand is not shared.
    if (variant.deal == Deal::multicast)
      (problem_.kind == ConvKind::backward_weights ? dealing.cluster_n : dealing.cluster_m) = 2;
    if (config.persistent || sms_ < device_.multiprocessors) dealing.resident_blocks = sms_;
    dealing.stream_k = variant.deal == Deal::stream_k;

    const auto sms =
        static_cast<float>(sms_ / (dealing.cluster_m * dealing.cluster_n));  // NOLINT(bugprone-integer-division)
    const int pieces = dealing.cluster_pieces * dealing.global_pieces, phases = lowered.gather.phase_count;
    const float units = static_cast<float>(ceil_div(p.m, config.tile.m * dealing.cluster_m)) *
                        static_cast<float>(ceil_div(p.n, config.tile.n * dealing.cluster_n)) *
                        static_cast<float>(p.batches) * static_cast<float>(pieces) * static_cast<float>(phases);
    const float steps = static_cast<float>(ceil_div(ceil_div(p.k, config.tile.k), pieces)) / static_cast<float>(phases);
    if (dealing.stream_k && (units * steps < sms || 2 * sms * steps > static_cast<float>(largest_extent))) return;
    const float waves = dealing.stream_k ? units / sms : std::ceil(units / sms);
    const float step =
        (units <= sms ? variant.lone_step : variant.step) * (lowered.is_aligned ? 1 : unaligned_slowdown);
    choice.nanoseconds = variant.fixed + waves * (steps * step + variant.tile);
    if (dealing.cluster_pieces > 1) choice.nanoseconds += per_cluster_sum;
    if (lowered.bytes > 0) choice.nanoseconds += second_kernel + per_byte_copied * static_cast<float>(lowered.bytes);
    size_t sums = 0;
    if (choice.leaves_sums) {
      sums = packed_bytes(pieces_of(p, config.math, dealing.global_pieces, nullptr));
      choice.nanoseconds += second_kernel + per_byte_summed * static_cast<float>(sums);
    }
    if (dealing.stream_k) {
      sums += stream_k_bytes(config, dealing);
      choice.nanoseconds += per_stream_k_helper / waves;
    }
    choice.workspace_bytes = lowered.bytes + sums;
    if (choice.workspace_bytes <= most_workspace_ && choice.nanoseconds < best.nanoseconds) best = choice;
  }

  const ConvProblem& problem_;
  bool fused_;
  const DeviceFacts& device_;
  const GemmOptions& options_;
  size_t most_workspace_;
  int sms_;
};

constexpr auto conv_names = [] {
  std::array<const char*, std::size(conv_variants)> names = {};
  std::ranges::transform(conv_variants, names.begin(), &ConvVariant::name);
  return names;
}();

[[noreturn]] void refuse_conv(const ConvProblem& problem, const DeviceFacts& device, const GemmOptions& options,
                              bool has_kernel) {
  const auto is_named = [&](const char* name) { return std::strcmp(name, options.kernel) == 0; };
  if (options.kernel != nullptr && std::ranges::none_of(conv_names, is_named))
    throw Error("there is no kernel named %s; conv_kernels() lists them", options.kernel);
  const char* const kernel = options.kernel != nullptr ? options.kernel : "every kernel";
  if (!has_kernel) {
    throw Error("this call, from %s to %s on an sm_%d GPU, rules out %s", name_of(problem.a.type),
                name_of(problem.d.type), device.sm, kernel);
  }
  throw Error("the geometry, split_k = %d, max_sms = %d and the workspace rule out %s", options.split_k,
              options.max_sms, kernel);
}

}  // namespace

ConvChoice choose_conv(const ConvProblem& problem, bool fused, const DeviceFacts& device, const GemmOptions& options,
                       size_t most_workspace) {
  ConvChooser chooser(problem, fused, device, options, most_workspace);
  bool has_kernel = false;
  // All kernels with one mainloop have the same depth.
  for (const int depth_bytes : {128, 64}) {
    const int depth = depth_bytes / bytes_of(problem.a.type);
    for (const ConvCopies copies : {ConvCopies::none, ConvCopies::padded, ConvCopies::folded}) {
      if (copies == ConvCopies::folded && !LoweredConv::is_worth_folding(problem, depth)) continue;
      const LoweredConv lowered(problem, depth, copies, nullptr);
      if (copies != ConvCopies::none && (lowered.bytes == 0 || !lowered.can_copy())) continue;
      for (const ConvVariant& variant : conv_variants) {
        if (conv_catalogue[variant.kernel].config.tile.k != depth || !chooser.takes(variant)) continue;
        has_kernel = true;
        chooser.consider(variant, copies, lowered);
      }
    }
  }
  if (chooser.best.kernel < 0) refuse_conv(problem, device, options, has_kernel);
  return chooser.best;
}

}  // namespace library

std::span<const char* const> conv_kernels() { return library::conv_names; }

}  // namespace weft
