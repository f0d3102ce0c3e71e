// Climbs the GEMM ladder of docs/ladder.md, and verifies every rung. On a GPU it prints each one's share of cuBLAS;
// in the emulator, the memory traffic that explains it. The rungs are in ladder/.
//
// Links cuBLAS.
#include <tensor/reference.hpp>

#include "harness.hpp"
#include "ladder/direct.hpp"
#include "ladder/rungs.hpp"
#include "ladder/specialised.hpp"
#include "ladder/staged.hpp"
#include "ladder/tma_wgmma.hpp"

#ifndef WEFT_EMULATED
#include <optional>

#include "ladder/cublas.hpp"
#endif

using namespace weft;
using namespace weft::examples;
using namespace weft::ladder;

namespace {

// Matrices for calls to rotate through, so that none finds its operands in L2.
template <class T, class Order>
struct Matrices {
  static constexpr int copies = emulated ? 1 : sizeof(T) == 2 ? 3 : 2;
  using Layout = decltype(make_layout(Shape<int, int>{}, Order{}));
  using View = Tensor<Pointer<T, Space::global>, Layout>;
  Layout layout;
  Buffer<T> buffer;

  Matrices(int rows, int columns, int seed)
      : layout(make_layout(make_shape(rows, columns), Order{})), buffer(copies * size(layout)) {
    if (seed != 0) buffer.fill_random(seed);
  }
  View operator[](int call) { return {{buffer.device() + call % copies * size(layout)}, layout}; }
  auto host() const { return on_host(buffer, layout); }
};

// D = A * B'. A and D are row-major, and OrderB is that of B as (N,K).
template <class T, class OrderB>
class Climb {
 public:
  Climb(int m, int n, int k) : a_(m, k, 1), b_(n, k, 2), d_(m, n, 0), products_(1.0 * m * n * k) {}

  template <class Multiply>
  void verify_rung(const char* name, Multiply multiply) {
    check_cuda(cudaMemset(d_.buffer.device(), 0xFF, d_.buffer.bytes()), "fill D with NaN");
    multiply(a_[0], b_[0], d_[0]);
    d_.buffer.download();
    verify(name, d_.host(), reference_, emulated ? INT64_MAX : 1 << 14);
  }

  template <class Multiply>
  void rung(int number, const char* name, Multiply multiply) {
    verify_rung(name, multiply);
    std::printf("%2d  %-20s %-4s", number, name, name_of(type_of<T>));
#ifdef WEFT_EMULATED
    const emulator::Count total = total_counts();
    const double scale = 1000 / products_;
    std::printf("%12.1f%12.1f%12.1f\n", scale * total.sectors, scale * total.wavefronts, scale * total.bank_conflicts);
#else
    if (!cublas_) cublas_.emplace(a_[0], b_[0], d_[0]);
    int call = 0;
    const auto rotating = [&](auto& side) { return [&] { ++call, side(a_[call], b_[call], d_[call]); }; };
    const auto [ours, theirs] = number == 1 ? time_in_turns<1>(rotating(multiply), rotating(*cublas_))  // it is so slow
                                            : time_in_turns<9>(rotating(multiply), rotating(*cublas_));
    std::printf("%12.1f%12.1f%12.3f\n", 2e-12 * products_ / ours, 2e-12 * products_ / theirs, theirs / ours);
#endif
  }

 private:
  Matrices<T, LayoutRight> a_;
  Matrices<T, OrderB> b_;
  Matrices<T, LayoutRight> d_;
  double products_;
  ReferenceGemm reference_{a_.host(), select<1, 0>(b_.host())};
#ifndef WEFT_EMULATED
  std::optional<Cublas<typename decltype(a_)::View, typename decltype(b_)::View>> cublas_;
#endif
};

template <class Rung>
constexpr auto by_direct = [](auto a, auto b, auto d) { launch_direct<Rung>(a, b, d); };
template <class Rung>
constexpr auto by_staged = [](auto a, auto b, auto d) { launch_staged<Rung>(a, b, d); };
constexpr auto by_tma_wgmma = [](auto a, auto b, auto d) { tma_wgmma::multiply(a, b, d); };
constexpr auto by_specialised = [](auto a, auto b, auto d) { specialised::multiply(a, b, d); };

void climb() {
  const int capability = compute_capability();
  if (capability < 80) throw Error("no usable GPU: the ladder needs sm_80 or later");
  const int m = emulated ? 128 : 4096, n = emulated ? 256 : 4096, k = emulated ? 256 : 4096;
#ifdef WEFT_EMULATED
  emulator::settings().count = true;
  std::printf("%d x %d x %d, for 1000 products\n%41s%12s%12s\n", m, n, k, "sectors", "wavefronts", "conflicts");
#else
  std::printf("%d x %d x %d\n%41s%12s%12s\n", m, n, k, "TFLOP/s", "cuBLAS", "share");
#endif
  Climb<float, LayoutLeft> f32(m, n, k);
  f32.rung(1, "naive", by_direct<Naive>);
  f32.rung(2, "coalesced", by_direct<Coalesced>);
  f32.rung(3, "shared tiles", by_staged<SharedTiles>);
  f32.rung(4, "1-D register tiles", by_staged<Registers1D>);
  f32.rung(5, "2-D register tiles", by_staged<Registers2D>);
  f32.rung(6, "vector loads", by_staged<VectorLoads>);
  f32.rung(7, "warp tiles", by_staged<WarpTiles>);
  f32.rung(8, "pipeline", by_staged<Pipelined>);
  f32.rung(9, "register banks", by_staged<RegisterBanks>);

  Climb<bf16, LayoutRight> half(m, n, k);
  half.rung(10, "mma.sync", by_staged<TensorCores>);
  half.rung(11, "ldmatrix, swizzle", by_staged<SwizzledLdmatrix>);
  half.rung(12, "cp.async", by_staged<AsyncCopies>);
  if (capability != 90) return (void)std::puts("The last two rungs need sm_90.");
  half.rung(13, "TMA, wgmma", by_tma_wgmma);
  half.rung(14, "warp specialisation", by_specialised);

  Climb<bf16, LayoutRight> ragged(601, 520, 72);
  ragged.verify_rung("TMA, wgmma at ragged edges", by_tma_wgmma);
  ragged.verify_rung("warp specialisation at ragged edges", by_specialised);
}

}  // namespace

int main() { return run_example(climb); }
