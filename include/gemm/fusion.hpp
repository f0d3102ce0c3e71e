// GEMM with more done to each sum before it is stored. See docs/fusion.md.
//
//   weft::fused_gemm(a, b, d, {.bias = weft::per_column(bias), .activation = weft::Activation::gelu});  // precompiled
//   weft::gemm(a, b, d, weft::fuse(MyFunctor{}, weft::per_column(bias), skip));  // built here, from headers alone
#pragma once

#include "fusion_library.hpp"
#include "gemm.hpp"

#if defined(__CUDACC__) || defined(WEFT_EMULATED)
#include "activations.hpp"
#include "fusion_configured.hpp"
#endif
