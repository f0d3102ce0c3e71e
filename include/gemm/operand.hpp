// Operands as kernels see them, and the choice among the formats that one kernel was compiled for.
#pragma once

#include "../atoms/shared_layouts.hpp"
#include "../tensor/tensor.hpp"
#include "problem.hpp"

namespace weft {

// A batch of matrices, each a sequence of contiguous lines.
struct Operand {
  const void* data;
  int64_t ld;
  int64_t batch_stride;
  bool indirect;

  // 4-bit integers are counted in bytes here, so their lines must start on one.
  static Operand of(const AnyMatrix& x) {
    const int halved = bits_of(x.type) == 4 ? 1 : 0;
    return {x.data, x.line_count() == 1 ? 0 : x.ld >> halved, x.batch_stride >> halved, x.indirect};
  }

  template <class T>
  [[nodiscard]] WEFT_HOST_DEVICE T* start(int batch) const {
    // In bytes, since nvcc 13.0 fails on __isGlobal of a pointer to a one-byte struct.
    char* const base = static_cast<char*>(const_cast<void*>(data));
    char* const first =
        indirect ? reinterpret_cast<char* const*>(base)[batch] : base + batch * batch_stride * int64_t{sizeof(T)};
#ifdef __CUDA_ARCH__
    __builtin_assume(__isGlobal(first));  // or loads through it would be generic, and ordered against shared memory
#endif
    return reinterpret_cast<T*>(first);
  }

  // Whether every line of one matrix starts on a multiple of `elements`, a power of two.
  template <class T>
  [[nodiscard]] WEFT_HOST_DEVICE bool aligned_to(int elements, int batch) const {
    return ((reinterpret_cast<std::uintptr_t>(start<T>(batch)) / sizeof(T) | ld) & (elements - 1)) == 0;
  }

  // (rows, columns) of one matrix. Major::k makes the columns contiguous.
  template <class T, Major major>
  [[nodiscard]] WEFT_HOST_DEVICE auto matrix(int batch, int rows, int columns) const {
    using Strides = std::conditional_t<major == Major::k, Stride<int64_t, _1>, Stride<_1, int64_t>>;
    return make_tensor(make_gmem_ptr(start<T>(batch)),
                       Layout<Shape<int, int>, Strides>({rows, columns}, stride<major>()));
  }

  // (rows, columns, batches), for TMA.
  template <class T, Major major>
  [[nodiscard]] auto batch(int rows, int columns, int batches) const {
    const auto [row, column] = stride<major>();
    return make_tensor(make_gmem_ptr(start<T>(0)), make_shape(rows, columns, batches),
                       make_stride(row, column, batch_stride));
  }

 private:
  template <Major major>
  [[nodiscard]] WEFT_HOST_DEVICE auto stride() const {
    if constexpr (major == Major::k) {
      return make_stride(ld, _1{});
    } else {
      return make_stride(_1{}, ld);
    }
  }
};

// For an operand as (rows, k).
constexpr Major major_of(Order order) { return order == Order::row ? Major::k : Major::mn; }

// The element type of a matrix, or of A and of B.
template <class T, class TB>
struct OfTypes {
  using Element = T;
  using ElementB = TB;
  static bool fits(const AnyMatrix& x) { return x.type == type_of<T>; }
  static bool fits(const Problem& p) { return p.a.type == type_of<T> && p.b.type == type_of<TB>; }
};
template <class T>
using OfType = OfTypes<T, T>;

template <Major M>
struct OfMajor {
  static constexpr Major major = M;
  static bool fits(const AnyMatrix& x) { return major_of(x.order) == M; }
};

// Alternatives that one kernel holds, picked by an index at run time. Most of a kernel is the same for all of them,
// so this compiles several times faster than a kernel for each. A single alternative costs nothing.
template <class First, class... Rest>
struct OneOf {
  using Any = First;
  static constexpr int count = 1 + sizeof...(Rest);

  template <class Alternative>
  static constexpr int index = [] {
    int before = 0;
    (void)(std::is_same_v<Alternative, First> || ... || (++before, std::is_same_v<Alternative, Rest>));
    return before;
  }();

  template <size_t Bytes>
  static constexpr bool has_size =
      ((sizeof(typename First::Element) == Bytes) || ... || (sizeof(typename Rest::Element) == Bytes));

  template <class Subject>
  static int index_of(const Subject& x) {
    if (First::fits(x)) return 0;
    if constexpr (sizeof...(Rest) > 0) {
      return 1 + OneOf<Rest...>::index_of(x);
    } else {
      throw Error("gemm: this kernel was not compiled for these types and orders");
    }
  }

  template <class Visit>
  static WEFT_DEVICE void visit([[maybe_unused]] int index, Visit visit) {
    if constexpr (sizeof...(Rest) == 0) {  // NOLINT(bugprone-branch-clone): one test is at compile time.
      visit(First{});
    } else if (index == 0) {
      visit(First{});
    } else {
      OneOf<Rest...>::visit(index - 1, visit);
    }
  }

  template <class Visit>
  static void visit_on_host(int index, Visit visit) {
    if (index == 0) visit(First{});
    ((--index == 0 ? visit(Rest{}) : void()), ...);
  }
};

// The element types of A and B, and which mode of each is contiguous.
template <class T, Major A, Major B, class TB = T>
struct Format {
  using Element = T;
  using ElementB = TB;
  static constexpr Major a = A, b = B;
};

// The formats that a kernel was compiled for, and the one that a call has.
template <class TypesT, class MajorsOfA, class MajorsOfB>
struct Formats {
  using Types = TypesT;
  using MajorsA = MajorsOfA;
  using MajorsB = MajorsOfB;
  using AnyElement = typename Types::Any::Element;
  static constexpr bool is_single = Types::count * MajorsA::count * MajorsB::count == 1;
  int type, a, b;

  static Formats of(const Problem& p) { return {Types::index_of(p), MajorsA::index_of(p.a), MajorsB::index_of(p.b)}; }

  template <class Visit>
  WEFT_DEVICE void visit_majors(Visit visit) const {
    MajorsA::visit(
        a, [&](auto of_a) WEFT_INLINE { MajorsB::visit(b, [&](auto of_b) WEFT_INLINE { visit(of_a, of_b); }); });
  }
  template <class Visit>
  WEFT_DEVICE void visit(Visit visit) const {
    visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      Types::visit(type, [&]<class T>(T) WEFT_INLINE {
        visit(Format<typename T::Element, A::major, B::major, typename T::ElementB>{});
      });
    });
  }
};

template <class T, Major A, Major B, class TB = T>
using OneFormat = Formats<OneOf<OfTypes<T, TB>>, OneOf<OfMajor<A>>, OneOf<OfMajor<B>>>;

using EitherMajor = OneOf<OfMajor<Major::k>, OfMajor<Major::mn>>;

}  // namespace weft
