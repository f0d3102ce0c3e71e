// The GEMM layer: D = alpha * A * B + beta * C.
//
//   weft::gemm(a, b, d);                                       // picks a precompiled kernel; link weft::gemm
//   weft::gemm<weft::Config{.tile = {128, 128, 64}}>(a, b, d);  // builds one here, from headers alone
#pragma once

#include "library.hpp"

#if defined(__CUDACC__) || defined(WEFT_EMULATED)
#include "configured.hpp"
#endif
