// From a plain functor, with its inputs and outputs, to a fusion's program.
#pragma once

#include "fusion_program.hpp"

namespace weft {

// What a functor returns if there are several outputs: `return weft::Results{for_d, for_the_next};`
template <int Count>
struct Results {
  float values[Count];
};
template <class... Values>
Results(Values...) -> Results<sizeof...(Values)>;

namespace detail {

template <class... Kinds>
struct KindList {};

template <class T>
struct FusedType {
  static constexpr Type type = type_of<T>;
  static_assert(!is_complex(type) && type != Type::f64 && type != Type::tf32 && bits_of(type) >= 8,
                "weft: a fusion reads and writes f32, f16, bf16, e4m3, e5m2, s8, u8 and s32");
  using Types = OneOf<OfType<std::remove_const_t<T>>>;
};

template <class X>
struct AsInput {
  static_assert(sizeof(X) == 0, "weft: an input of a fusion is a matrix, per_row(), per_column() or scalar()");
};
template <class T, Order O>
struct AsInput<Matrix<T, O>> {
  using Kind = PortKind<Role::matrix, typename FusedType<T>::Types>;
  static FusionOperand operand(const AnyMatrix& x) { return {Role::matrix, x}; }
};
template <class T, Per Each>
struct AsInput<Vector<T, Each>> {
  using Kind = PortKind<Role::vector, typename FusedType<T>::Types, Each>;
  static FusionOperand operand(const AnyVector& x) { return FusionOperand::of(x); }
};

template <class X>
struct AsOutput {
  static_assert(sizeof(X) == 0, "weft: an output of a fusion is a matrix, sum_per() or abs_max_per()");
};
template <class T, Order O>
struct AsOutput<Matrix<T, O>> {
  static_assert(!std::is_const_v<T>, "weft: an output cannot be const");
  using Kind = PortKind<Role::write, typename FusedType<T>::Types>;
  static FusionOperand operand(const AnyMatrix& x) { return {Role::write, x}; }
};
template <Reduce How, Per Each>
struct AsOutput<Reduction<How, Each>> {
  using Kind = PortKind<Role::reduce, OneOf<OfType<float>>, Each, How>;
  static FusionOperand operand(Reduction<How, Each> x) {
    return FusionOperand::of(AnyVector{x.data, Type::f32, Each}, Role::reduce);
  }
};

template <class Kind, bool Swapped>
using Oriented = PortKind<Kind::role, typename Kind::Types, Swapped ? flipped(Kind::per) : Kind::per, Kind::how>;

template <int Count>
WEFT_DEVICE Results<Count> as_results(const Results<Count>& results) {
  return results;
}
WEFT_DEVICE Results<1> as_results(float result) { return {result}; }

}  // namespace detail

template <class Functor, bool Gated, class PortsT>
struct Elementwise {
  using Ports = PortsT;
  static constexpr Gating gating = Gated ? Gating::always : Gating::never;
  static constexpr bool has_choices = false;
  static constexpr int outputs = Ports::count_of(Role::write) + Ports::count_of(Role::reduce);

  Functor functor;

  template <class Patch, class Sums>
  WEFT_DEVICE void apply(Patch& patch, const Sums& sums) const {
    [&]<int... In>(detail::Indices<In...>) WEFT_INLINE {
      compute(patch, sums, detail::IndicesBelow<outputs>{}, patch.template read<outputs + In>()...);
    }(detail::IndicesBelow<Ports::count - outputs>{});
  }

 private:
  template <class Patch, class Sums, int... Out, class... Inputs>
  WEFT_DEVICE void compute(Patch& patch, const Sums& sums, detail::Indices<Out...>, const Inputs&... inputs) const {
    decltype(make_tensor<float>(Int<Patch::values>{})) results[outputs];
    WEFT_UNROLL
    for (int i = 0; i < Patch::values; ++i) {
      const auto returned = detail::as_results(at(sums, i, inputs(i)...));
      static_assert(sizeof returned == outputs * sizeof(float),
                    "weft: the functor must return a float for D, or weft::Results with one for each output, D first");
      ((results[Out](i) = returned.values[Out]), ...);
    }
    (patch.template write<Out>(results[Out]), ...);
  }

  template <class Sums, class... Inputs>
  [[nodiscard]] WEFT_DEVICE auto at(const Sums& sums, int i, Inputs... inputs) const {
    if constexpr (Gated) {
      return functor(sums(2 * i), sums(2 * i + 1), inputs...);
    } else {
      return functor(sums(i), inputs...);
    }
  }
};

// What fuse() returns.
template <class Functor, bool Gated, class Inputs, class Outputs>
struct FunctorFusion;
template <class Functor, bool Gated, class... In, class... Out>
struct FunctorFusion<Functor, Gated, detail::KindList<In...>, detail::KindList<Out...>> {
  static constexpr bool gated = Gated;
  static constexpr int count = 1 + sizeof...(Out) + sizeof...(In);
  template <class D, bool Swapped>
  using Program = Elementwise<Functor, Gated,
                              PortList<typename detail::AsOutput<D>::Kind, detail::Oriented<Out, Swapped>...,
                                       detail::Oriented<In, Swapped>...>>;

  Functor functor;
  FusionOperand operands[count];  // the first is left for D

  // Further outputs, for the functor's further results.
  template <class... More>
  [[nodiscard]] auto also(const More&... more) const {
    FunctorFusion<Functor, Gated, detail::KindList<In...>,
                  detail::KindList<Out..., typename detail::AsOutput<More>::Kind...>>
        result = {functor, {}};
    int place = 1 + sizeof...(Out);
    for (int i = 0; i < count; ++i) result.operands[i < place ? i : i + sizeof...(More)] = operands[i];
    ((result.operands[place++] = detail::AsOutput<More>::operand(more)), ...);
    return result;
  }
};

template <class Functor, bool Gated, class... Inputs>
using FusionOf =
    FunctorFusion<Functor, Gated, detail::KindList<typename detail::AsInput<Inputs>::Kind...>, detail::KindList<>>;

// D(i,j) = functor(x(i,j), each input at (i,j)...), where x = alpha * A * B. All of them come as floats.
template <class Functor, class... Inputs>
FusionOf<Functor, false, Inputs...> fuse(const Functor& functor, const Inputs&... inputs) {
  return {functor, {{}, detail::AsInput<Inputs>::operand(inputs)...}};
}

// D(i,j) = functor(x(i,2j), x(i,2j+1), each input at (i,j)...), so D is half as wide as B.
template <class Functor, class... Inputs>
FusionOf<Functor, true, Inputs...> fuse_pairs(const Functor& functor, const Inputs&... inputs) {
  return {functor, {{}, detail::AsInput<Inputs>::operand(inputs)...}};
}

}  // namespace weft
