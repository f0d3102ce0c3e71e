#include "choice.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <gemm/selection.hpp>

namespace weft {
namespace library {
namespace {

// Nanoseconds on an H100.
constexpr float second_kernel = 2700, per_byte_copied = 0.0007F, per_byte_summed = 0.00035F, per_cluster_sum = 1500;
constexpr float per_missing_line = 3, per_repeated_line = 2, per_short_line = 1.5F, unaligned_slowdown = 6;
constexpr float share_of_bandwidth = 0.82F;

template <class T>
constexpr float real(T count) {
  return static_cast<float>(count);
}

// The larger, or a little more where they are close.
float overlapped(float x, float y) { return std::sqrt(std::hypot(x * x, y * y)); }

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
        sms_(options.max_sms > 0 ? std::min(options.max_sms, device.multiprocessors) : device.multiprocessors) {
    for (const AnyMatrix* x : {&problem.a, &problem.b, &problem.d})
      memory_time_ +=
          real(bytes_of(x->type, x->rows * x->columns)) / (share_of_bandwidth * device.bytes_per_nanosecond);
  }

  [[nodiscard]] bool takes_types(const ConvKernelInfo& kernel) const {
    const Type input = problem_.a.type;
    const bool weights = problem_.kind == ConvKind::backward_weights;
    if (options_.kernel != nullptr && std::strcmp(options_.kernel, kernel.name) != 0) return false;
    if (fused_ != (kernel.use == ConvUse::fused) || kernel.config.math != math_for(input, Precision::standard))
      return false;
    if (kernel.use <= ConvUse::phases && (weights || problem_.d.type != input)) return false;
    return (kernel.use != ConvUse::weights || weights) && runs_on(kernel.config, input, device_);
  }

  // Each way to cut K.
  void consider(int index, ConvCopies copies, const LoweredConv& lowered) {
    const ConvKernelInfo& kernel = conv_catalogue[index];
    const Config& config = kernel.config;
    if (!takes_geometry(kernel, lowered)) return;
    const Problem& p = lowered.product;
    const int64_t tiles = int64_t{ceil_div(p.m, config.tile.m)} * ceil_div(p.n, config.tile.n);
    const int k_tiles = lowered.gather.phase_count > 1 ? 1 : ceil_div(p.k, config.tile.k);
    const auto dealt = [&](const Dealing& dealing) { consider_dealing({index, copies, dealing}, k_tiles, lowered); };
    dealt({});
    if (config.mainloop == Mainloop::tma_wgmma && !config.persistent) {
      for (int pieces = 2; pieces <= 8; ++pieces) {
        const bool packs = (pieces & (pieces - 1)) == 0 && tiles * pieces <= device_.sms_by_cluster_size[pieces];
        if (packs || pieces == options_.split_k) dealt({.cluster_pieces = pieces});
      }
    }
    if (kernel.use != ConvUse::any && kernel.use != ConvUse::weights) return;
    if (options_.split_k > 1) dealt({.global_pieces = options_.split_k});
    for (int64_t waves = 1; waves <= 3; ++waves) {
      const auto pieces = static_cast<int>(std::min<int64_t>(waves * sms_ / tiles, k_tiles));
      if (pieces > 1) dealt({.global_pieces = pieces});
    }
  }

 private:
  [[nodiscard]] bool takes_geometry(const ConvKernelInfo& kernel, const LoweredConv& lowered) const {
    const int phases = lowered.gather.phase_count;
    if (kernel.config.mainloop == Mainloop::multistage) return true;
    if (problem_.has_product() && !(lowered.is_aligned && lowered.gather.fits_im2col())) return false;
    if (!kernel.config.persistent) return sms_ == device_.multiprocessors;
    if (kernel.use != ConvUse::phases) return phases == 1;
    return phases > 1 && phases <= sms_ && problem_.beta.known_zero() && problem_.alpha.pointer == nullptr &&
           problem_.alpha.value != 0 && is_aligned(problem_.d) && problem_.n % 8 == 0;
  }

  void consider_dealing(ConvChoice choice, int k_tiles, const LoweredConv& lowered) {
    const int in_workspace = choice.dealing.global_pieces, pieces = choice.dealing.cluster_pieces * in_workspace;
    if ((pieces > 1 && pieces > k_tiles) || (options_.split_k > 0 && pieces != options_.split_k)) return;
    const bool pads = lowered.pads_result();
    if (in_workspace == 1 && !(pads && choice.copies == ConvCopies::folded))
      keep_if_best(choice, pads ? lowered.by_taps() : lowered.product, lowered);
    choice.leaves_sums = true;
    if (pads || in_workspace > 1) keep_if_best(choice, lowered.product, lowered);
  }

  // What the edges add to a step. With few tiles for each block, the last one sets the pace.
  [[nodiscard]] float edge_time(const Problem& p, Dims tile, bool few_tiles) const {
    const auto past = [&](int side, int64_t stored, int length) {
      return real(std::max<int64_t>(round_up(side, length) - stored, 0)) / real(few_tiles ? 1 : ceil_div(side, length));
    };
    if (problem_.kind == ConvKind::backward_weights)
      return per_missing_line * past(p.m, p.m, tile.m) + per_repeated_line * past(p.n, p.n, tile.n);
    const float short_lines = p.b.columns % tile.k == 0 ? 0 : real(tile.n) / real(ceil_div(p.b.columns, tile.k));
    return per_missing_line * past(p.n, p.b.rows, tile.n) + per_short_line * short_lines;
  }

  void keep_if_best(ConvChoice choice, const Problem& p, const LoweredConv& lowered) {
    const ConvKernelInfo& kernel = conv_catalogue[choice.kernel];
    const Dims tile = kernel.config.tile;
    Dealing& dealing = choice.dealing;
    const int pieces = dealing.cluster_pieces * dealing.global_pieces, phases = lowered.gather.phase_count;
    const int blocks = kernel.config.persistent ? sms_ - sms_ % phases : sms_;
    if (kernel.config.persistent || sms_ < device_.multiprocessors) dealing.resident_blocks = blocks;

    const float sms = real(blocks), steps = real(ceil_div(ceil_div(p.k, tile.k), pieces)) / real(phases);
    const float units =
        real(ceil_div(p.m, tile.m)) * real(ceil_div(p.n, tile.n)) * real(p.batches) * real(pieces) * real(phases);
    const float waves = std::ceil(units / sms), busy = std::clamp(2 * units / sms - 1, 0.0F, 1.0F);
    float step = std::lerp(kernel.lone_step, kernel.step, busy) + edge_time(p, tile, waves == 1 || choice.leaves_sums);
    // Blocks that start while the last kernel runs may pair up on some SMs, and leave others idle.
    if (kernel.config.blocks_per_sm > 1 && choice.leaves_sums) step *= 2;
    // An MN-major tile that is not whole lines of 128 bytes is loaded in short ones.
    if (problem_.kind == ConvKind::backward_data && tile.n > 64 && tile.n % 64 != 0) step *= 1.3F;
    const float multiplying = waves * (steps * step * (lowered.is_aligned ? 1 : unaligned_slowdown) + kernel.tile);
    float time = kernel.fixed + overlapped(multiplying, memory_time_);
    if (dealing.cluster_pieces > 1) time += per_cluster_sum;
    if (lowered.bytes > 0) time += second_kernel + per_byte_copied * real(lowered.bytes);
    size_t sums = 0;
    if (choice.leaves_sums) {
      sums = packed_bytes(pieces_of(p, kernel.config.math, dealing.global_pieces, nullptr));
      time += second_kernel + per_byte_summed * real(sums);
    }
    choice.workspace_bytes = lowered.bytes + sums;
    choice.nanoseconds = time;
    if (choice.workspace_bytes <= most_workspace_ && time < best.nanoseconds) best = choice;
  }

  const ConvProblem& problem_;
  bool fused_;
  const DeviceFacts& device_;
  const GemmOptions& options_;
  size_t most_workspace_;
  int sms_;
  float memory_time_ = 0;
};

constexpr auto conv_names = [] {
  std::array<const char*, std::size(conv_catalogue)> names = {};
  std::ranges::transform(conv_catalogue, names.begin(), &ConvKernelInfo::name);
  return names;
}();

bool may_pay(ConvCopies copies, const ConvProblem& problem, int depth) {
  if (copies == ConvCopies::folded) return LoweredConv::is_worth_folding(problem, depth);
  if (copies != ConvCopies::filled) return true;
  return problem.kind != ConvKind::backward_weights && (problem.a.columns % depth != 0 || problem.n % 128 != 0);
}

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
    for (const ConvCopies copies : {ConvCopies::none, ConvCopies::padded, ConvCopies::filled, ConvCopies::folded}) {
      if (!may_pay(copies, problem, depth)) continue;
      const LoweredConv lowered(problem, depth, copies, nullptr);
      if (copies != ConvCopies::none && (lowered.bytes == 0 || !lowered.can_copy())) continue;
      for (int index = 0; index < std::ssize(conv_catalogue); ++index) {
        if (conv_catalogue[index].config.tile.k != depth || !chooser.takes_types(conv_catalogue[index])) continue;
        has_kernel = true;
        chooser.consider(index, copies, lowered);
      }
    }
  }
  if (chooser.best.kernel < 0) refuse_conv(problem, device, options, has_kernel);
  return chooser.best;
}

}  // namespace library

std::span<const char* const> conv_kernels() { return library::conv_names; }

}  // namespace weft
