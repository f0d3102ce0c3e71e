// The precompiled convolutions (CMake target weft::gemm). Plain C++. See docs/convolution.md.
//
//   const weft::Convolution conv = {.n = 128, .input = {56, 56}, .c = 64, .k = 64, .filter = {3, 3}, .padding = 1};
//   weft::conv_forward(conv, conv.x(x), conv.w(w), conv.y(y));
#pragma once

#include <span>

#include "conv_geometry.hpp"
#include "fusion_library.hpp"

namespace weft {

// d = alpha * (what `kind` makes of a and b) + beta * options.c. Asynchronous on options.stream.
// Throws weft::Error before any launch if the call is not valid.
void convolve(ConvKind kind, const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
              const GemmOptions& options = {}, Where where = {});

inline void conv_forward(const Convolution& conv, const AnyMatrix& x, const AnyMatrix& w, const AnyMatrix& y,
                         const GemmOptions& options = {}, Where where = {}) {
  convolve(ConvKind::forward, conv, x, w, y, options, where);
}
inline void conv_backward_data(const Convolution& conv, const AnyMatrix& dy, const AnyMatrix& w, const AnyMatrix& dx,
                               const GemmOptions& options = {}, Where where = {}) {
  convolve(ConvKind::backward_data, conv, dy, w, dx, options, where);
}
inline void conv_backward_weights(const Convolution& conv, const AnyMatrix& x, const AnyMatrix& dy, const AnyMatrix& dw,
                                  const GemmOptions& options = {}, Where where = {}) {
  convolve(ConvKind::backward_weights, conv, x, dy, dw, options, where);
}

struct ConvFusion {
  AnyVector bias = {};      // per_column(pointer), of y's type or float: a number for each of k
  AnyMatrix residual = {};  // of y's size and type; it may be y
  Activation activation = Activation::none;
};

// y = activation(alpha * convolution + bias + residual). x, w and y are all f16 or all bf16, and options.beta is 0.
void fused_conv(const Convolution& conv, const AnyMatrix& x, const AnyMatrix& w, const AnyMatrix& y,
                const ConvFusion& fusion, const GemmOptions& options = {}, Where where = {});

// What convolve() would do with the same arguments.
struct ConvPlan {
  const char* kernel = nullptr;  // null if there is no product
  int split_k = 1;
  size_t workspace_bytes = 0;
};

ConvPlan plan_conv(ConvKind kind, const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
                   const GemmOptions& options = {}, Where where = {});

// The names that options.kernel takes in these calls.
std::span<const char* const> conv_kernels();

}  // namespace weft
