// The ladder's yardstick: the fastest of cublasGemmEx and cuBLASLt's first eight proposals, with fp32 sums and no tf32.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include <atoms/grid.hpp>
#include <tensor/buffer.hpp>
#include <tensor/timing.hpp>

namespace weft::ladder {

// A and D are row-major. cuBLAS writes columns, so it is asked for D' = B' A'.
template <class A, class B, class D = A>
class Cublas {
 public:
  Cublas(const A& a, const B& b, const D& d) : m_(size<0>(d)), n_(size<1>(d)), k_(size<1>(a)) {
    check(cublasCreate(&handle_));
    check(cublasSetWorkspace(handle_, workspace_.device(), workspace_.bytes()));
    check(cublasLtMatmulDescInit(&matmul_, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    check(cublasLtMatmulDescSetAttribute(&matmul_, CUBLASLT_MATMUL_DESC_TRANSA, &b_operation, sizeof b_operation));
    check(cublasLtMatrixLayoutInit(&a_, type, k_, m_, k_));
    check(cublasLtMatrixLayoutInit(&b_, type, b_pitch(), b_operation == CUBLAS_OP_N ? k_ : n_, b_pitch()));
    check(cublasLtMatrixLayoutInit(&d_, type, n_, m_, n_));
    cublasLtMatmulPreferenceOpaque_t preference = {};
    const size_t bytes = workspace_.bytes();
    check(cublasLtMatmulPreferenceInit(&preference));
    check(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &bytes,
                                               sizeof bytes));
    int count = 0;
    check(cublasLtMatmulAlgoGetHeuristic(lt(), &matmul_, &b_, &a_, &d_, &d_, &preference, 8, proposals_, &count));
    for (int rival = 0; rival < count; ++rival) {
      const auto [best, other] = time_in_turns<3>([&] { run(chosen_, a, b, d); }, [&] { run(rival, a, b, d); });
      if (other < best) chosen_ = rival;
    }
  }
  ~Cublas() { cublasDestroy(handle_); }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  void operator()(const A& a, const B& b, const D& d) { run(chosen_, a, b, d); }

 private:
  static constexpr int gemm_ex = -1;
  static constexpr cudaDataType type = std::is_same_v<ElementOf<D>, float> ? CUDA_R_32F : CUDA_R_16BF;
  static constexpr cublasOperation_t b_operation = contiguous_mode<B> == 0 ? CUBLAS_OP_N : CUBLAS_OP_T;

  static void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) throw Error("cuBLAS: %s", cublasGetStatusString(status));
  }
  cublasLtHandle_t lt() const { return reinterpret_cast<cublasLtHandle_t>(handle_); }
  int b_pitch() const { return b_operation == CUBLAS_OP_N ? n_ : k_; }

  void run(int choice, const A& a, const B& b, const D& d) {
    const float one = 1, zero = 0;
    if (choice == gemm_ex) {
      check(cublasGemmEx(handle_, b_operation, CUBLAS_OP_N, n_, m_, k_, &one, &b(0), type, b_pitch(), &a(0), type, k_,
                         &zero, &d(0), type, n_, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    } else {
      check(cublasLtMatmul(lt(), &matmul_, &one, &b(0), &b_, &a(0), &a_, &zero, &d(0), &d_, &d(0), &d_,
                           &proposals_[choice].algo, workspace_.device(), workspace_.bytes(), nullptr));
    }
  }

  int m_, n_, k_;
  int chosen_ = gemm_ex;
  Buffer<char> workspace_{64 << 20};
  cublasHandle_t handle_ = nullptr;
  cublasLtMatmulDescOpaque_t matmul_ = {};
  cublasLtMatrixLayoutOpaque_t a_ = {}, b_ = {}, d_ = {};
  cublasLtMatmulHeuristicResult_t proposals_[8] = {};
};

}  // namespace weft::ladder
