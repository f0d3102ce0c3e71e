#include "kernel_names.hpp"

#include <algorithm>
#include <deque>
#include <string>

namespace weft {
namespace {

struct Named {
  Variant variant;
  std::string name;
  KernelInfo info;
};

constexpr uint32_t bit(Type type) { return 1U << static_cast<int>(type); }

std::string name_of(const Variant& variant) {
  if (variant.kernel == tiny_kernel) return "tiny_4x4";
  const Config& config = catalogue[variant.kernel];
  const char* const family = config.mainloop == Mainloop::multistage ? (config.aligned ? "mma" : "mma_unaligned")
                             : config.persistent                     ? "wgmma_persistent"
                                                                     : "wgmma";
  using std::to_string;
  std::string name = family + ("_" + to_string(config.tile.m)) + "x" + to_string(config.tile.n) + "x" +
                     to_string(config.tile.k) + "_s" + to_string(config.stages);
  if (variant.stream_k) name += "_streamk";
  if (variant.cluster_m * variant.cluster_n > 1)
    name += "_" + to_string(variant.cluster_m) + "x" + to_string(variant.cluster_n);
  return variant.swapped ? name + "_swapped" : name;
}

KernelInfo describe(const Variant& variant, const char* name) {
  constexpr uint32_t halves = bit(Type::f16) | bit(Type::bf16);
  constexpr int any_later = 999;
  if (variant.kernel == tiny_kernel)
    return {name, halves | bit(Type::f32), Type::f32, false, {4, 4, 4}, {1, 1, 1}, 1, 1, 75, any_later};
  const Config& config = catalogue[variant.kernel];
  const bool hopper = config.mainloop == Mainloop::tma_wgmma;
  return {name,
          halves,
          Type::f32,
          true,
          config.tile,
          hopper ? Dims{64, config.tile.n, 16} : Dims{16, 8, 16},
          config.stages,
          variant.cluster_m * variant.cluster_n,
          hopper ? 90 : 75,
          hopper ? 90 : any_later};
}

// A deque, because each info points into its own name.
const std::deque<Named>& all_kernels() {
  static const std::deque<Named>& kernels = *[] {
    auto* const list = new std::deque<Named>;
    for (int kernel = 0; kernel <= tiny_kernel; ++kernel) {
      for_each_variant(kernel, [&](const Variant& variant) {
        Named& named = list->emplace_back(Named{variant, name_of(variant), {}});
        named.info = describe(variant, named.name.c_str());
      });
    }
    return list;
  }();
  return kernels;
}

}  // namespace

int gemm_kernel_count() { return static_cast<int>(all_kernels().size()); }

const KernelInfo& gemm_kernel(int index) {
  if (index < 0 || index >= gemm_kernel_count())
    throw Error("there is no kernel %d among %d", index, gemm_kernel_count());
  return all_kernels()[index].info;
}

const Variant& library::variant_named(const char* name, Where where) {
  const auto found = std::ranges::find(all_kernels(), name, &Named::name);
  if (found == all_kernels().end()) {
    throw Error("gemm: no kernel is named \"%.200s\"; weft-profiler --mode=enumerate lists them", name).at(where);
  }
  return found->variant;
}

const KernelInfo& library::info_of(const Choice& choice) {
  const Dealing& dealing = choice.dealing;
  const Variant variant = {choice.kernel, choice.swapped, dealing.cluster_m, dealing.cluster_n, dealing.stream_k};
  return std::ranges::find(all_kernels(), variant, &Named::variant)->info;
}

}  // namespace weft
