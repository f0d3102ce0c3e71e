#include <tensor/tolerance.hpp>

#include "device.hpp"
#include "text.hpp"
#include "verifier.hpp"

namespace weft::profiler {
namespace {

constexpr int64_t multiply_add_budget = int64_t{1} << 30;
constexpr int64_t min_samples = 1 << 14;
constexpr int64_t max_samples = 1 << 22;

struct Reference {
  Expected expected;
  double partial_sum_slack;
};

struct Position {
  int64_t batch, row, column;
};

WEFT_HOST_DEVICE int64_t size_of(const SampleGrid& grid) {
  return grid.batches.count * grid.rows.count * grid.columns.count;
}

WEFT_HOST_DEVICE Position position_of(const SampleGrid& grid, int64_t index) {
  const int64_t line = index / grid.columns.count;
  return {grid.batches[line / grid.rows.count], grid.rows[line % grid.rows.count],
          grid.columns[index % grid.columns.count]};
}

WEFT_HOST_DEVICE int64_t offset_of(const AnyMatrix& matrix, Position at) {
  return at.batch * matrix.batch_stride +
         (matrix.order == Order::row ? at.row * matrix.ld + at.column : at.column * matrix.ld + at.row);
}

WEFT_DEVICE double element(const AnyMatrix& matrix, Position at) {
  return load(matrix.type, matrix.data, offset_of(matrix, at));
}

struct ComputeReference {
  Matrices matrices;
  double alpha, beta;
  SampleGrid grid;
  Reference* references;

  WEFT_DEVICE void operator()(int64_t index) const {
    const Position at = position_of(grid, index);
    DotProduct dot;
    for (int64_t k = 0; k < matrices.a.columns; ++k) {
      dot.add(element(matrices.a, {at.batch, at.row, k}), element(matrices.b, {at.batch, k, at.column}));
    }
    const double beta_c = beta == 0 ? 0 : beta * element(matrices.c, at);
    // The partial sums together are no larger than the magnitude.
    const double partial_sums = ::fabs(alpha) * dot.magnitude + ::fabs(beta_c);
    references[index] = {expected_in_fp32(dot, alpha, beta_c),
                         partial_sums * format_of(matrices.d.type).rounding_error(1)};
  }
};

struct IsNan {
  AnyMatrix d;
  WEFT_DEVICE bool operator()(int64_t offset) const { return !(::fabsf(load(d.type, d.data, offset)) <= HUGE_VALF); }
};

struct IsWrong {
  AnyMatrix d;
  SampleGrid grid;
  const Reference* references;
  bool rounded_partial_sums;

  WEFT_DEVICE bool operator()(int64_t index) const {
    Expected expected = references[index].expected;
    if (rounded_partial_sums) expected.slack += references[index].partial_sum_slack;
    return error_ratio(element(d, position_of(grid, index)), expected, d.type) > 1;
  }
};

struct CopyElement {
  AnyMatrix d;
  Position at;
  double* value;
  WEFT_DEVICE void operator()(int64_t /*index*/) const { *value = element(d, at); }
};

template <class Predicate>
struct RecordFirst {
  Predicate predicate;
  unsigned long long* first;
  WEFT_DEVICE void operator()(int64_t index) const {
    if (predicate(index)) lower_to(first, index);
  }
};

template <class T>
T fetch(const void* source, cudaStream_t stream) {
  T value{};
  check_cuda(cudaStreamSynchronize(stream), "finish verifying");
  check_cuda(cudaMemcpy(&value, source, sizeof value, cudaMemcpyDeviceToHost), "read a result");
  return value;
}

std::string describe(const AnyMatrix& d, Position at) {
  const std::string batch = d.batch_count > 1 ? " of matrix " + std::to_string(at.batch) : "";
  return "D(" + std::to_string(at.row) + ',' + std::to_string(at.column) + ')' + batch;
}

}  // namespace

Verifier::Verifier(cudaStream_t stream)
    : stream_(stream), references_(max_samples * sizeof(Reference)), found_(sizeof(unsigned long long)) {}

void Verifier::prepare(const Operands& operands) {
  const Problem& problem = operands.problem();
  d_ = operands[0].d;
  grid_ = {{problem.batch_count}, {problem.m}, {problem.n}};
  thin_to(std::clamp(multiply_add_budget / problem.k, min_samples, max_samples), grid_.batches, grid_.rows,
          grid_.columns);
  for_each_index(size_of(grid_), stream_,
                 ComputeReference{operands[0], problem.alpha, problem.beta, grid_,
                                  reinterpret_cast<Reference*>(references_.data())});
}

void Verifier::poison() const { check_cuda(cudaMemsetAsync(writable(d_), 0xff, dense_bytes(d_), stream_), "fill D"); }

template <class Predicate>
std::optional<int64_t> Verifier::find_first(int64_t count, Predicate predicate) const {
  check_cuda(cudaMemsetAsync(found_.data(), 0xff, found_.bytes(), stream_), "start verifying");
  for_each_index(count, stream_,
                 RecordFirst<Predicate>{predicate, reinterpret_cast<unsigned long long*>(found_.data())});
  const auto first = fetch<int64_t>(found_.data(), stream_);
  return first < 0 ? std::nullopt : std::optional(first);
}

std::string Verifier::find_fault(bool rounded_partial_sums) const {
  if (const auto offset = find_first(d_.batch_count * d_.batch_stride, IsNan{d_})) {
    const int64_t line = *offset % d_.batch_stride / d_.ld;
    Position at{*offset / d_.batch_stride, line, *offset % d_.ld};
    if (d_.order == Order::column) std::swap(at.row, at.column);
    return describe(d_, at) + " is NaN or was not written";
  }

  const auto* references = reinterpret_cast<const Reference*>(references_.data());
  const auto index = find_first(size_of(grid_), IsWrong{d_, grid_, references, rounded_partial_sums});
  if (!index) return "";
  const Position at = position_of(grid_, *index);
  for_each_index(1, stream_, CopyElement{d_, at, reinterpret_cast<double*>(found_.data())});
  const Expected expected = fetch<Reference>(references + *index, stream_).expected;
  return describe(d_, at) + format(" is %.7g, not %.7g +- %.2g", fetch<double>(found_.data(), stream_), expected.value,
                                   tolerance(expected, d_.type));
}

}  // namespace weft::profiler
