#include "cases.hpp"

#include <map>
#include <string_view>
#include <support/device.hpp>

namespace weft::test {

#ifdef WEFT_EMULATED
const bool emulated = true;
#else
const bool emulated = false;
#endif

namespace {

std::ostream& operator<<(std::ostream& out, const Storage& storage) {
  constexpr const char* batchings[] = {"strided", "broadcast", "pointers"};
  return out << '{' << name_of(storage.order) << " padding=" << storage.padding << " alignment=" << storage.alignment
             << " offset=" << storage.offset << " gap=" << storage.gap << ' '
             << batchings[static_cast<int>(storage.batching)] << (storage.conjugate ? " conjugate}" : "}");
}

std::ostream& operator<<(std::ostream& out, const Scaling& scaling) {
  constexpr const char* spans[] = {"all", "128", "1"};
  return out << spans[static_cast<int>(scaling.span)] << (scaling.blocks_of_k ? " x 128" : " x k") << scaling.storage;
}

std::ostream& operator<<(std::ostream& out, cf64 number) {
  return number.imag == 0 ? out << number.real : out << '(' << number.real << ',' << number.imag << ')';
}

std::vector<Mix> list_mixes() {
  using enum Type;
  std::vector<Mix> mixes = {{f16, f16}, {bf16, bf16}, {f16, f32}, {bf16, f32}, {tf32, f32}, {f64, f64}, {cf64, cf64}};
  const auto add = [&](const std::vector<Type>& inputs, const std::vector<Type>& outputs, Precision precision) {
    for (const Type output : outputs) {
      for (const Type a : inputs) {
        for (const Type b : inputs) mixes.push_back({a, output, precision, b});
      }
    }
  };
  for (const Precision precision : {Precision::standard, Precision::strict, Precision::fast, Precision::tf32}) {
    add({f32}, {f32}, precision);
    add({cf32}, {cf32}, precision);
  }
  add({e4m3, e5m2}, {bf16, f16, f32, e4m3, e5m2}, Precision::standard);
  add({e4m3, e5m2}, {bf16, f16, f32, e4m3, e5m2}, Precision::fast);
  add({s8, u8}, {s32, s8, u8, s4, u4}, Precision::standard);
  add({s4, u4}, {s32, s8, u8, s4, u4}, Precision::standard);
  return mixes;
}

// The tiny and general kernels, which serve every precision and have no pipeline.
bool is_last_resort(const KernelInfo& kernel) { return kernel.stages == 1; }

// Its name up to the tile.
std::string_view family_of(const KernelInfo& kernel) {
  const std::string_view name = kernel.name;
  size_t end = name.find('_');
  while (std::isdigit(name[end + 1]) == 0) end = name.find('_', end + 1);
  return name.substr(0, end);
}

}  // namespace

Case Case::in(Mix mix) const {
  Case test = *this;
  test.input = mix.a;
  test.input_b = mix.b;
  test.output = mix.output;
  test.precision = mix.precision;
  return test;
}

std::ostream& operator<<(std::ostream& out, const Mix& mix) {
  return out << name_of(mix.a) << '*' << name_of(mix.b) << '>' << name_of(mix.output) << ' ' << name_of(mix.precision);
}

std::ostream& operator<<(std::ostream& out, const Case& test) {
  out << test.m << 'x' << test.n << 'x' << test.k << " batch_count=" << test.batch_count << ' '
      << Mix{test.input, test.output, test.precision, test.input_b} << " alpha=" << test.alpha << " beta=" << test.beta
      << (test.scalars_on_device ? " on the device" : "") << " max_sms=" << test.max_sms << " split_k=" << test.split_k
      << (test.workspace ? "" : " no workspace") << " seed=" << test.seed << "\nA" << test.a << " B" << test.b << " D"
      << test.d;
  if (test.c) out << " C" << *test.c;
  if (test.scale_a) out << "\nscale_a " << *test.scale_a;
  if (test.scale_b) out << "\nscale_b " << *test.scale_b;
  return out;
}

const std::vector<Mix>& all_mixes() {
  static const std::vector<Mix> mixes = list_mixes();
  return mixes;
}

bool suits(const KernelInfo& kernel, Mix mix) {
  const Math math = math_for(mix.a, mix.precision);
  if (!kernel.takes(mix.a) || !kernel.takes(mix.b)) return false;
  return kernel.math == math || (math == Math::int4 && kernel.math == Math::int8) || is_last_resort(kernel);
}

std::vector<const char*> kernels_for(Mix mix) {
  const auto area = [](const KernelInfo* kernel) { return kernel->tile.m * kernel->tile.n; };
  const int sm = capability();
  std::map<std::pair<bool, std::string_view>, const KernelInfo*> families;
  for (int i = 0; i < gemm_kernel_count(); ++i) {
    const KernelInfo& kernel = gemm_kernel(i);
    if (!suits(kernel, mix) || kernel.math == Math::int4 || sm < kernel.min_sm || sm > kernel.max_sm) continue;
    const KernelInfo*& smallest = families[{!is_last_resort(kernel), family_of(kernel)}];
    if (smallest == nullptr || area(&kernel) < area(smallest)) smallest = &kernel;
  }
  std::vector<const char*> names;
  names.reserve(families.size());
  for (const auto& family : families) names.push_back(family.second->name);
  return names;
}

}  // namespace weft::test
