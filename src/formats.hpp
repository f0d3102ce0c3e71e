// The types that the precompiled kernels of each Math take.
#pragma once

#include <cuda_fp8.h>

#include <gemm/operand.hpp>
#include <tuple>

namespace weft::library {

template <class... T>
using AnyOf = OneOf<OfType<T>...>;
template <class X, class Y>
using PairsOf = OneOf<OfTypes<X, X>, OfTypes<X, Y>, OfTypes<Y, X>, OfTypes<Y, Y>>;

using HalfOutputs = AnyOf<bf16, f16, float>;
using Fp8Outputs = AnyOf<bf16, f16, float, e4m3, e5m2>;
using IntegerOutputs = AnyOf<s32, s8, u8, s4, u4>;
using FloatOutputs = AnyOf<float, cf32>;
using DoubleOutputs = AnyOf<double, cf64>;

template <class InputsT, class OutputsT>
struct Signature {
  using Inputs = InputsT;
  using Outputs = OutputsT;
};

// In the order of Math.
template <Math math>
using SignatureOf = std::tuple_element_t<
    static_cast<size_t>(math),
    std::tuple<Signature<AnyOf<f16, bf16>, HalfOutputs>, Signature<PairsOf<e4m3, e5m2>, Fp8Outputs>,
               Signature<PairsOf<e4m3, e5m2>, Fp8Outputs>, Signature<PairsOf<s8, u8>, IntegerOutputs>,
               Signature<PairsOf<s4, u4>, IntegerOutputs>, Signature<AnyOf<tf32>, FloatOutputs>,
               Signature<AnyOf<bf16>, FloatOutputs>, Signature<AnyOf<f16>, FloatOutputs>,
               Signature<AnyOf<float>, FloatOutputs>, Signature<AnyOf<double>, DoubleOutputs>>>;

template <Math math, class Majors = std::conditional_t<takes_either_major(math), EitherMajor, OneOf<OfMajor<Major::k>>>>
using FormatsOf = Formats<typename SignatureOf<math>::Inputs, Majors, Majors>;

}  // namespace weft::library
