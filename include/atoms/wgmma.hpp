// wgmma as an MMA atom: a warpgroup multiplies 64 x K by N x K, asynchronously. B is in shared memory, and A there or
// in registers. sm_90a only.
//
//   Tensor a = make_descriptors(mma.get_slice(thread).partition_A(shared_a));
//   wgmma_begin(acc);
//   gemm(mma, a, b, acc);
//   wgmma_commit();
//   wgmma_wait<0>(acc);
#pragma once

#include "mma.hpp"
#include "ptx/wgmma.hpp"

WEFT_VALUE_BEGIN

// (transposed, leading offset, stride offset), in elements, of the descriptor for mode 0 of a partitioned tile.
// `units` is (elements in 16 bytes, elements in a line of the swizzle).
constexpr Tree wgmma_geometry(Context& c, const Tree& share, const Tree& units) {
  const int64_t chunk = units.leaves[0].extent.factor;
  const int64_t line = units.leaves[1].extent.factor;
  const Tree mn = share.mode(0).mode(0);
  const Tree k = share.mode(0).mode(1);
  const bool transposed = value_at(c, k, 1) != 1;
  const Tree along = transposed ? mn : k;   // runs along a line
  const Tree across = transposed ? k : mn;  // steps from line to line, in groups of 8
  const auto expect = [&](const Tree& mode, int64_t group, int64_t step) {
    const int64_t count = size(c, mode).factor;
    const int64_t leap = count > group ? value_at(c, mode, group) : 0;
    const Tree found = coalesce(c, mode);
    const Tree wanted =
        coalesce(c, pair(Tree({count < group ? count : group}, {step}), Tree(c.ceil_div({count}, {group}), {leap})));
    for (int i = 0; i < found.count; ++i) {
      const Leaf& leaf = found.leaves[i];
      if (i >= wanted.count || !same(leaf.extent, wanted.leaves[i].extent) ||
          !same(leaf.stride, wanted.leaves[i].stride) || leap % (line == chunk ? chunk : 8 * line) != 0) {
        c.fail(Fault::not_describable, line, leaf.extent.factor, leaf.stride.factor);
      }
    }
    return leap;
  };
  const int64_t next_line_end = expect(along, line, 1);
  const int64_t next_eight_lines = expect(across, 8, line);
  const bool swapped = transposed && line == chunk;
  Tree result = integer({transposed ? 1 : 0});
  result.push({swapped ? next_eight_lines : next_line_end}, {1});
  result.push({swapped ? next_line_end : next_eight_lines}, {1});
  return result.bracket_tuple();
}

WEFT_VALUE_END

namespace weft {

// Counts through shared memory in the low word of a descriptor, whose unit is 16 bytes.
template <class T, bool Transposed, uint32_t HighWord>
struct DescriptorIterator {
  using Element = T;
  static constexpr bool transposed = Transposed;
  uint32_t low_word;

  [[nodiscard]] WEFT_DEVICE uint64_t descriptor() const { return uint64_t{HighWord} << 32 | low_word; }
  WEFT_DEVICE uint64_t operator*() const { return descriptor(); }
  WEFT_HOST_DEVICE DescriptorIterator operator+(int offset) const {
    return {low_word + static_cast<uint32_t>(offset) / static_cast<uint32_t>(16 / sizeof(T))};
  }
};

// From partition_A or partition_B of a tile in shared memory to the descriptors that wgmma takes in its place.
template <AnyTensor T>
WEFT_DEVICE auto make_descriptors(const T& share, Where where = {}) {
  using Start = decltype(share.data());
  using Element = ElementOf<T>;
  using W = typename Start::Swizzle;
  constexpr int chunk = 16 / sizeof(Element);
  static_assert(Start::space == Space::shared && is_static<TensorLayout<T>>,
                "weft: wgmma needs a static layout on a pointer from make_smem_ptr");
  static_assert(W::bits == 0 || (W::bits <= 3 && 1 << W::base == chunk && W::shift == 3),
                "weft: wgmma needs no swizzle or a LineSwizzle");
  using Geometry = decltype(detail::lifted<value::wgmma_geometry, detail::Form::tuple>(
      where, share.layout(), Shape<Int<chunk>, Int<(chunk << W::bits)>>{}));
  constexpr uint32_t leading = get<rank_of<Geometry> / 2>(Geometry{}) / chunk;
  constexpr uint32_t stride = get<rank_of<Geometry> - 1>(Geometry{}) / chunk;
  constexpr uint32_t swizzle_code = (4 - W::bits) % 4;
  using Iterator = DescriptorIterator<Element, get<0>(Geometry{}) != 0, swizzle_code << 30 | stride>;
  const uint32_t address = ptx::shared_address(share.data().unswizzled());
  return make_tensor(Iterator{(address & 0x3FFFF) >> 4 | leading << 16}, share.layout());
}

enum class OperandA : std::uint8_t { shared, registers };

// T is f16, bf16, tf32, e4m3, e5m2, s8 or u8. TB may be the other fp8 or the other 8-bit integer.
template <class T, int N, OperandA source = OperandA::shared, class TB = T>
struct Wgmma {
  using ElementA = T;
  using ElementB = TB;
  using ElementC = ptx::SumOf<T>;
  static constexpr int m = 64, n = N, k = 32 / sizeof(T), threads = 128;
  using A =
      std::conditional_t<source == OperandA::shared, fragment::WgmmaShared<64, k>, fragment::WgmmaA<4 / sizeof(T)>>;
  using B = fragment::WgmmaShared<N, k>;
  using C = fragment::WgmmaC<N>;

  template <class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, PB b, PC c, bool accumulate) {
    if constexpr (source == OperandA::shared) {
      ptx::wgmma<N, T, TB, PA::transposed, PB::transposed>(c.get(), *a, *b, accumulate);
    } else {
      uint32_t words[4];
      pack_words(a.get(), words);
      ptx::wgmma<N, T, TB, PB::transposed>(c.get(), words, *b, accumulate);
    }
  }
};

namespace detail {

template <class T, int64_t N, class L>
WEFT_DEVICE void pin(Tensor<Registers<T, N>, L>& accumulator) {
  // By index: with a range-for, nvcc leaves 64 values or more in local memory.
  WEFT_UNROLL
  for (int i = 0; i < N; ++i) ptx::pin(accumulator.engine.values[i]);
}

}  // namespace detail

// Goes before a batch of wgmmas. Name the accumulators that ordinary code has touched since the last one.
template <AnyTensor... Accumulators>
WEFT_DEVICE void wgmma_begin(Accumulators&... accumulators) {
  (detail::pin(accumulators), ...);
  ptx::wgmma_fence();
}

using ptx::wgmma_commit;

// Waits for all but the newest Pending batches. Name the accumulators that ordinary code reads next.
template <int Pending, AnyTensor... Accumulators>
WEFT_DEVICE void wgmma_wait(Accumulators&... accumulators) {
  ptx::wgmma_wait<Pending>();
  (detail::pin(accumulators), ...);
}

}  // namespace weft
