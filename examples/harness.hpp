// What the examples share: telling the emulator from a GPU, verifying, and reporting.
#pragma once

#include <cstdio>
#include <tensor/buffer.hpp>
#include <tensor/compare.hpp>
#include <tensor/tensor.hpp>
#include <tensor/timing.hpp>

#ifdef WEFT_EMULATED
#include <atoms/emulator/emulator.hpp>
#endif

namespace weft::examples {

// The emulator is given small problems, and is not timed.
#ifdef WEFT_EMULATED
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

// The body of main. An example fails by throwing.
template <class Example>
int run_example(Example example) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  example();
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

// As 80 or 90.
inline int compute_capability() {
  int major = 0;
  int minor = 0;
  check_cuda(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0), "find a GPU");
  check_cuda(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, 0), "find a GPU");
  return 10 * major + minor;
}

// A view of a Buffer's copy on the device, or on the host.
template <class T, class L>
auto on_gpu(Buffer<T>& buffer, const L& layout) {
  return make_tensor(make_gmem_ptr(buffer.device()), layout);
}
template <class T, class L>
auto on_host(const Buffer<T>& buffer, const L& layout) {
  return make_tensor(buffer.host(), layout);
}

// Throws unless a matrix on the host agrees with expected(row, column), which returns an Expected. Of more than
// `most` elements, the edges and a spread of rows and columns are checked.
template <AnyTensor Actual, class Function>
void verify(const char* what, const Actual& actual, const Function& expected, int64_t most = 1 << 20) {
  struct Reference {
    const Actual& actual;
    const Function& expected;
    int64_t rows() const { return size<0>(actual); }
    int64_t columns() const { return size<1>(actual); }
    auto operator()(int64_t row, int64_t column) const { return expected(row, column); }
  };
  const Comparison result = compare(actual, Reference{actual, expected}, most);
  if (!result.passed()) throw Error("%s is WRONG: %s", what, result.describe().text);
}

// For an element that was only moved.
template <class T>
Expected exactly(T value) {
  return {static_cast<float>(value)};
}

// Times a call that reads `from` and writes `to`, beside a device-to-device copy of the one into the other.
template <class T, class Call>
void report_bandwidth(const char* what, const Buffer<T>& from, Buffer<T>& to, Call call) {
  if (emulated) return (void)std::printf("%s: verified\n", what);
  const auto [ours, plain] = time_in_turns(call, [&] {
    check_cuda(cudaMemcpyAsync(to.device(), from.device(), from.bytes(), cudaMemcpyDeviceToDevice), "copy");
  });
  std::printf("%s: verified; %.0f GB/s, %.2f of a copy\n", what, 2e-9 * from.bytes() / ours, plain / ours);
}

template <class Call>
void report_rate(const char* what, double flops, Call call) {
  if (emulated) return (void)std::printf("%s: verified\n", what);
  std::printf("%s: verified; %.1f TFLOP/s\n", what, 1e-12 * flops / time_in_turns(call).seconds[0]);
}

#ifdef WEFT_EMULATED
// Of the last launch, once emulator::settings().count is set.
inline emulator::Count total_counts() {
  emulator::Count total = {};
  for (const emulator::Count& line : emulator::counts()) {
    total.sectors += line.sectors;
    total.wavefronts += line.wavefronts;
    total.bank_conflicts += line.bank_conflicts;
  }
  return total;
}
#endif

}  // namespace weft::examples
