#include "cublas.hpp"

#include <cublasLt.h>

#include "text.hpp"

namespace weft::profiler {
namespace {

constexpr int heuristic_results = 8;
// Plain fp32 for f32 inputs too: cuBLAS uses tf32 only when asked.
constexpr cublasComputeType_t compute_type = CUBLAS_COMPUTE_32F;

void check(cublasStatus_t status, const char* function) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error("%s: %s", function, cublasGetStatusString(status));
}

// cuBLAS writes only column-major matrices, so a row-major D is computed as D' = B' * A'.
Matrices with_column_major_output(const Matrices& given) {
  const AnyMatrix& c = given.c.data != nullptr ? given.c : given.d;
  if (given.d.order == Order::column) return {given.a, given.b, c, given.d};
  return {given.b.transposed(), given.a.transposed(), c.transposed(), given.d.transposed()};
}

cublasOperation_t operation_of(const AnyMatrix& matrix) {
  return matrix.order == Order::column ? CUBLAS_OP_N : CUBLAS_OP_T;
}

cudaDataType data_type_of(const AnyMatrix& matrix) { return number_type(matrix.type).cuda; }

Contender named(const std::string& name, Call call, bool in_place) {
  Contender contender{{}, std::move(call), in_place};
  contender.result.provider = Provider::cublas;
  contender.result.operation = contender.result.description = name;
  return contender;
}

std::shared_ptr<cublasLtMatrixLayoutOpaque_t> make_layout(const AnyMatrix& matrix) {
  cublasLtMatrixLayout_t layout = nullptr;
  check(cublasLtMatrixLayoutCreate(&layout, data_type_of(matrix), matrix.line_length(), matrix.line_count(), matrix.ld),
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

struct LtProblem {
  std::shared_ptr<cublasLtMatmulDescOpaque_t> matmul;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a, b, d;

  explicit LtProblem(const Matrices& matrices)
      : a(make_layout(matrices.a)), b(make_layout(matrices.b)), d(make_layout(matrices.d)) {
    cublasLtMatmulDesc_t description = nullptr;
    check(cublasLtMatmulDescCreate(&description, compute_type, CUDA_R_32F), "cublasLtMatmulDescCreate");
    matmul.reset(description, cublasLtMatmulDescDestroy);
    const auto set = [&](cublasLtMatmulDescAttributes_t attribute, cublasOperation_t value) {
      check(cublasLtMatmulDescSetAttribute(description, attribute, &value, sizeof value),
            "cublasLtMatmulDescSetAttribute");
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, operation_of(matrices.a));
    set(CUBLASLT_MATMUL_DESC_TRANSB, operation_of(matrices.b));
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
        cublasLtMatmulAlgoGetHeuristic(handle, matmul.get(), a.get(), b.get(), d.get(), d.get(), &preference,
                                       heuristic_results, results.data(), &count);
    results.resize(status == CUBLAS_STATUS_SUCCESS ? count : 0);
    return results;
  }
};

bool runs(const Contender& contender, const Matrices& matrices) {
  try {
    contender.call(matrices);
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

Contender Cublas::plain(const Problem& problem) const {
  const char* name = problem.batch_count == 1 ? "cublasGemmEx" : "cublasGemmStridedBatchedEx";
  const auto call = [handle = handle_.get(), alpha = problem.alpha, beta = problem.beta, name](const Matrices& given) {
    const auto [a, b, c, d] = with_column_major_output(given);
    const auto narrow = [](int64_t size) { return static_cast<int>(size); };
    if (d.batch_count == 1) {
      check(cublasGemmEx(handle, operation_of(a), operation_of(b), narrow(d.rows), narrow(d.columns), narrow(a.columns),
                         &alpha, a.data, data_type_of(a), narrow(a.ld), b.data, data_type_of(b), narrow(b.ld), &beta,
                         writable(d), data_type_of(d), narrow(d.ld), compute_type, CUBLAS_GEMM_DEFAULT),
            name);
    } else {
      check(cublasGemmStridedBatchedEx(handle, operation_of(a), operation_of(b), narrow(d.rows), narrow(d.columns),
                                       narrow(a.columns), &alpha, a.data, data_type_of(a), narrow(a.ld), a.batch_stride,
                                       b.data, data_type_of(b), narrow(b.ld), b.batch_stride, &beta, writable(d),
                                       data_type_of(d), narrow(d.ld), d.batch_stride, narrow(d.batch_count),
                                       compute_type, CUBLAS_GEMM_DEFAULT),
            name);
    }
  };
  return named(name, call, true);
}

std::vector<Contender> Cublas::candidates(const Operands& operands) const {
  const Problem& problem = operands.problem();
  std::vector<Contender> contenders = {plain(problem)};

  // A cuBLAS handle holds a cuBLASLt handle, and is documented to serve as one.
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(handle_.get());
  const LtProblem lt(with_column_major_output(operands[0]));
  for (const cublasLtMatmulHeuristicResult_t& proposal : lt.proposals(handle)) {
    const auto call = [this, handle, lt, proposal, alpha = problem.alpha, beta = problem.beta](const Matrices& given) {
      const auto [a, b, c, d] = with_column_major_output(given);
      check(cublasLtMatmul(handle, lt.matmul.get(), &alpha, a.data, lt.a.get(), b.data, lt.b.get(), &beta, c.data,
                           lt.d.get(), writable(d), lt.d.get(), &proposal.algo, workspace_.data(), workspace_.bytes(),
                           stream_),
            "cublasLtMatmul");
    };
    contenders.push_back(named(format("cublasLtMatmul#%zu", contenders.size()), call, false));
  }
  std::erase_if(contenders, [&](const Contender& contender) { return !runs(contender, operands[0]); });
  return contenders;
}

}  // namespace weft::profiler
