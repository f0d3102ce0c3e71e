#include "cublas.hpp"

#include <cmath>
#include <tensor/element.hpp>

#include "text.hpp"

namespace weft::profiler {
namespace {

constexpr int heuristic_results = 8;

void check(cublasStatus_t status, const char* function) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error("%s: %s", function, cublasGetStatusString(status));
}

// cuBLAS writes only column-major matrices, so a row-major D is computed as D' = B' * A'.
Matrices with_column_major_output(const Matrices& given) {
  const AnyMatrix& c = given.c.data != nullptr ? given.c : given.d;
  if (given.d.order == Order::column) return {given.a, given.b, c, given.d, given.scale_a, given.scale_b};
  return {given.b.transposed(), given.a.transposed(), c.transposed(),
          given.d.transposed(), given.scale_b,        given.scale_a};
}

cublasOperation_t operation_of(const AnyMatrix& matrix) {
  return matrix.order == Order::column ? CUBLAS_OP_N : CUBLAS_OP_T;
}

cudaDataType data_type_of(Type type) {
  constexpr cudaDataType types[type_count] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F,     CUDA_R_32F,     CUDA_R_64F,
                                              CUDA_C_32F, CUDA_C_64F,  CUDA_R_8F_E4M3, CUDA_R_8F_E5M2, CUDA_R_8I,
                                              CUDA_R_8U,  CUDA_R_4I,   CUDA_R_4U,      CUDA_R_32I};
  return types[static_cast<int>(type)];
}

cublasComputeType_t compute_type_of(const Problem& problem) {
  if (problem.math() == Math::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  const Type sum = sum_type(problem.math());
  return sum == Type::s32 ? CUBLAS_COMPUTE_32I : sum == Type::f64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
}

// alpha and beta, each in the leading bytes of a number that is large enough for any type.
struct Scalars {
  Type type;
  cf64 alpha{}, beta{};

  explicit Scalars(const Problem& problem)
      : type(problem.c.type == Type::s32 ? Type::s32 : scalar_type(problem.a.type)) {
    store_element(type, &alpha, 0, problem.alpha);
    store_element(type, &beta, 0, problem.beta);
  }
};

std::shared_ptr<cublasLtMatrixLayoutOpaque_t> make_layout(const AnyMatrix& matrix) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, data_type_of(matrix.type), matrix.line_length(), matrix.line_count(),
                                   matrix.ld),
        "cublasLtMatrixLayoutCreate");
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> owner(layout, cublasLtMatrixLayoutDestroy);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(layout, attribute, &value, sizeof value),
          "cublasLtMatrixLayoutSetAttribute");
  };
  if (matrix.batch_count > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(matrix.batch_count));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return owner;
}

// cuBLASLt wants a wider C beside an fp8 D, even if it is not read.
AnyMatrix unread_c(AnyMatrix d) {
  if (is_fp8(d.type)) d.type = Type::bf16;
  return d;
}

struct LtProblem {
  std::shared_ptr<cublasLtMatmulDescOpaque_t> matmul;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a, b, c, d;

  LtProblem(const Problem& problem, const Matrices& x)
      : a(make_layout(x.a)),
        b(make_layout(x.b)),
        c(make_layout(problem.beta == 0 ? unread_c(x.d) : x.d)),
        d(make_layout(x.d)) {
    cublasLtMatmulDesc_t description = nullptr;
    check(cublasLtMatmulDescCreate(&description, compute_type_of(problem), data_type_of(Scalars(problem).type)),
          "cublasLtMatmulDescCreate");
    matmul.reset(description, cublasLtMatmulDescDestroy);
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation_of(x.a));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation_of(x.b));
    if (problem.math() == Math::fp8_fast) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1});
    set_scales(x);
    if (problem.scales == Scales::none || problem.scales == Scales::tensor) return;
#if CUBLAS_VERSION >= 120900
    const auto mode = [&](bool of_our_a) -> int32_t {
      if (problem.scales == Scales::row) return CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
      return of_our_a ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F : CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F;
    };
    set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode(problem.c.order == Order::column));
    set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode(problem.c.order == Order::row));
#else
    throw Error("a baseline with row or block scales needs cuBLAS 12.9; pass --providers=weft");
#endif
  }

  template <class Value>
  void set(cublasLtMatmulDescAttributes_t attribute, Value value) const {
    check(cublasLtMatmulDescSetAttribute(matmul.get(), attribute, static_cast<const void*>(&value), sizeof value),
          "cublasLtMatmulDescSetAttribute");
  }

  void set_scales(const Matrices& x) const {
    if (x.scale_a.data == nullptr) return;
    set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, x.scale_a.data);
    set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, x.scale_b.data);
  }

  // Empty if cuBLASLt has no algorithm for the problem.
  [[nodiscard]] std::vector<cublasLtMatmulHeuristicResult_t> proposals(cublasLtHandle_t handle) const {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check(cublasLtMatmulPreferenceInit(&preference), "cublasLtMatmulPreferenceInit");
    check(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &Cublas::workspace_bytes, sizeof Cublas::workspace_bytes),
          "cublasLtMatmulPreferenceSetAttribute");
    std::vector<cublasLtMatmulHeuristicResult_t> results(heuristic_results);
    int count = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, matmul.get(), a.get(), b.get(), c.get(), d.get(), &preference,
                                       heuristic_results, results.data(), &count);
    results.resize(status == CUBLAS_STATUS_SUCCESS ? count : 0);
    return results;
  }
};

const char* plain_name(const Problem& problem) {
  return problem.batch_count == 1 ? "cublasGemmEx" : "cublasGemmStridedBatchedEx";
}

bool runs(const Contender& contender) {
  try {
    contender.call(0);
    return true;
  } catch (const Error&) {
    cudaGetLastError();  // a refused launch would be blamed on the next one
    return false;
  }
}

}  // namespace

Cublas::Cublas(cudaStream_t stream, const DeviceMemory& workspace) : stream_(stream), workspace_(workspace) {
  cublasHandle_t handle = nullptr;
  check(cublasCreate(&handle), "cublasCreate");
  handle_.reset(handle, cublasDestroy);
  check(cublasSetStream(handle, stream), "cublasSetStream");
  check(cublasSetWorkspace(handle, workspace.data(), workspace.bytes()), "cublasSetWorkspace");
}

Call Cublas::plain(const Problem& problem) const {
  return [handle = handle_.get(), scalars = Scalars(problem), compute_type = compute_type_of(problem),
          name = plain_name(problem)](const Matrices& given) {
    const auto [a, b, c, d, scale_a, scale_b] = with_column_major_output(given);
    const cf64 &alpha = scalars.alpha, &beta = scalars.beta;
    const auto narrow = [](int64_t size) { return static_cast<int>(size); };
    if (d.batch_count == 1) {
      check(cublasGemmEx(handle, operation_of(a), operation_of(b), narrow(d.rows), narrow(d.columns), narrow(a.columns),
                         &alpha, a.data, data_type_of(a.type), narrow(a.ld), b.data, data_type_of(b.type), narrow(b.ld),
                         &beta, writable(d), data_type_of(d.type), narrow(d.ld), compute_type, CUBLAS_GEMM_DEFAULT),
            name);
    } else {
      check(cublasGemmStridedBatchedEx(handle, operation_of(a), operation_of(b), narrow(d.rows), narrow(d.columns),
                                       narrow(a.columns), &alpha, a.data, data_type_of(a.type), narrow(a.ld),
                                       a.batch_stride, b.data, data_type_of(b.type), narrow(b.ld), b.batch_stride,
                                       &beta, writable(d), data_type_of(d.type), narrow(d.ld), d.batch_stride,
                                       narrow(d.batch_count), compute_type, CUBLAS_GEMM_DEFAULT),
            name);
    }
  };
}

std::vector<Contender> Cublas::candidates(const Operands& operands, const Adjust& adjust) const {
  const Problem& problem = operands.problem();
  const Scalars scalars(problem);
  const bool whole = std::trunc(problem.alpha) == problem.alpha && std::trunc(problem.beta) == problem.beta;
  if (scalars.type == Type::s32 && !whole) return {};
  std::vector<Contender> contenders;
  if (!adjust && !is_fp8(problem.a.type) && !(is_integer(problem.a.type) && scalars.type != Type::s32)) {
    contenders.emplace_back(Provider::cublas, plain_name(problem), rotating(plain(problem), operands)).in_place = true;
  }

  // A cuBLAS handle holds a cuBLASLt handle, and is documented to serve as one.
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(handle_.get());
  const LtProblem lt(problem, with_column_major_output(operands[0]));
  if (adjust) adjust(lt.matmul.get());
  int number = 0;
  for (const cublasLtMatmulHeuristicResult_t& proposal : lt.proposals(handle)) {
    const auto call = [this, handle, lt, proposal, scalars](const Matrices& given) {
      const Matrices x = with_column_major_output(given);
      lt.set_scales(x);
      check(cublasLtMatmul(handle, lt.matmul.get(), &scalars.alpha, x.a.data, lt.a.get(), x.b.data, lt.b.get(),
                           &scalars.beta, is_fp8(x.d.type) && given.c.empty() ? nullptr : x.c.data, lt.c.get(),
                           writable(x.d), lt.d.get(), &proposal.algo, workspace_.data(), workspace_.bytes(), stream_),
            "cublasLtMatmul");
    };
    contenders.emplace_back(Provider::cublas, format("cublasLtMatmul#%d", ++number), rotating(call, operands));
  }
  std::erase_if(contenders, [](const Contender& contender) { return !runs(contender); });
  return contenders;
}

}  // namespace weft::profiler
