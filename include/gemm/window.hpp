// What epilogues need to reach the elements of a matrix of any order and alignment.
#pragma once

#include "../atoms/fragments.hpp"
#include "operand.hpp"

namespace weft {

// A lane's share of 16 rows, in the order of an accumulator: Run neighbours, in 2 rows, in every fourth run.
template <int Run, class Rows>
WEFT_DEVICE auto share_of_rows(const Rows& rows, int lane) {
  return partition<fragment::MmaA<4 * Run, Run>, Shape<_16, Int<4 * Run>>>(rows, lane);
}

// The first or second f16 or bf16 of a word.
template <class T>
WEFT_DEVICE float widened_half(uint32_t word, int which) {
  if constexpr (std::is_same_v<T, bf16>) {
    return __uint_as_float(which == 0 ? word << 16 : word & 0xFFFF0000);
  } else {
    return static_cast<float>(__ushort_as_half(static_cast<std::uint16_t>(word >> 16 * which)));
  }
}

// A matrix, seen from one corner on.
template <class T>
struct Window {
  using Mapping = Layout<Shape<int, int>, Stride<int64_t, int64_t>>;
  Tensor<Pointer<T, Space::global>, Mapping> tensor;

  // `crosses` says that the operand's lines are columns. The window ends at `end`, which may be before `corner`.
  WEFT_DEVICE Window(const Operand& operand, bool crosses, int batch, Coord<int, int> corner, Coord<int, int> end)
      : tensor{make_gmem_ptr(operand.start<T>(batch)),
               Mapping({get<0>(end) - get<0>(corner), get<1>(end) - get<1>(corner)},
                       {crosses ? 1 : operand.ld, crosses ? operand.ld : 1})} {
    tensor.engine.base = &tensor(corner);
  }

  [[nodiscard]] WEFT_DEVICE Window from(Coord<int, int> corner) const {
    Window rest = *this;
    rest.tensor = {make_gmem_ptr(&tensor(corner)),
                   Mapping({get<0>(tensor.shape()) - get<0>(corner), get<1>(tensor.shape()) - get<1>(corner)},
                           tensor.layout().stride())};
    return rest;
  }

  [[nodiscard]] WEFT_DEVICE bool holds(Coord<int, int> at) const {
    return get<0>(at) < get<0>(tensor.shape()) && get<1>(at) < get<1>(tensor.shape());
  }

  // Whether its rows are whole aligned runs of that many elements, a power of two.
  [[nodiscard]] WEFT_DEVICE bool has_runs_of(int run) const {
    const auto [row_stride, column_stride] = tensor.layout().stride();
    const auto start = reinterpret_cast<std::uintptr_t>(tensor.data().get()) / sizeof(T);
    return column_stride == 1 && ((start | row_stride | get<1>(tensor.shape())) & (run - 1)) == 0;
  }
};

}  // namespace weft
