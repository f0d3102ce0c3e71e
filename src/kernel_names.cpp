#include "kernel_names.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <string>

namespace weft {
namespace {

struct Named {
  Variant variant;
  std::string name;
  KernelInfo info;
};

template <class Test>
uint32_t types_where(Test test) {
  uint32_t bits = 0;
  for (int i = 0; i < type_count; ++i) {
    const auto type = static_cast<Type>(i);
    if (type != Type::s32 && test(type)) bits |= 1U << i;
  }
  return bits;
}

std::string name_of(const Variant& variant) {
  if (variant.kernel == tiny_kernel) return "tiny_4x4";
  if (variant.kernel == general_kernel) return "general_8x16";
  if (variant.kernel == thin_kernel) return "thin_8x128";
  const Config& config = catalogue[variant.kernel];
  const char* const family = config.mainloop == Mainloop::multistage ? (config.math == Math::fma ? "simt"
                                                                        : config.aligned         ? "mma"
                                                                                                 : "mma_unaligned")
                             : config.persistent                     ? "wgmma_persistent"
                                                                     : "wgmma";
  using std::to_string;
  std::string name =
      config.math == Math::half || config.math == Math::fma ? "" : name_of(config.math) + std::string("_");
  name += family + ("_" + to_string(config.tile.m)) + "x" + to_string(config.tile.n) + "x" + to_string(config.tile.k) +
          "_s" + to_string(config.stages);
  if (variant.stream_k) name += "_streamk";
  if (variant.cluster_m * variant.cluster_n > 1)
    name += "_" + to_string(variant.cluster_m) + "x" + to_string(variant.cluster_n);
  return variant.swapped ? name + "_swapped" : name;
}

KernelInfo describe(const Variant& variant, const char* name) {
  constexpr int any_later = 999;
  if (variant.kernel >= catalogue_size) {
    const bool general = variant.kernel == general_kernel;
    return {name,
            types_where([&](Type type) { return has_tiny_kernel(without_tf32(type)) != general; }),
            Type::f32,
            false,
            general                         ? Dims{8, 16, 1}
            : variant.kernel == tiny_kernel ? Dims{4, 4, 4}
                                            : Dims{8, 128, 32},
            {1, 1, 1},
            1,
            1,
            75,
            any_later,
            Math::fma};
  }
  const Config& config = catalogue[variant.kernel];
  const Math math = config.math;
  const bool hopper = config.mainloop == Mainloop::tma_wgmma;
  const uint32_t inputs = types_where([&](Type type) {
    if (type == Type::tf32) return serves(math, Type::f32, Precision::tf32);
    return std::ranges::any_of(std::array{Precision::standard, Precision::fast, Precision::tf32},
                               [&](Precision precision) { return serves(math, type, precision); });
  });
  const int depth = 256 / bits_of(math);
  return {name,
          inputs,
          sum_type(math),
          math != Math::fma,
          config.tile,
          hopper              ? Dims{64, config.tile.n, depth}
          : math == Math::fma ? Dims{1, 1, 1}
                              : Dims{16, 8, depth},
          config.stages,
          variant.cluster_m * variant.cluster_n,
          first_sm(config, static_cast<Type>(std::countr_zero(inputs))),
          hopper ? 90 : any_later,
          math};
}

// A deque, because each info points into its own name.
const std::deque<Named>& all_kernels() {
  static const std::deque<Named>& kernels = *[] {
    auto* const list = new std::deque<Named>;
    for (int kernel = 0; kernel < kernel_total; ++kernel) {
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
