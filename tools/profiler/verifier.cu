#include <gemm/accuracy.hpp>

#include "device.hpp"
#include "text.hpp"
#include "verifier.hpp"

namespace weft::profiler {
namespace {

constexpr int64_t multiply_add_budget = int64_t{1} << 30;
constexpr int64_t min_samples = 1 << 14;
constexpr int64_t max_samples = 1 << 22;
constexpr s32 integer_poison = static_cast<s32>(0x81818181);

struct Reference {
  ComplexExpected expected;
  double partial_sum_slack;
};

WEFT_HOST_DEVICE int64_t size_of(const SampleGrid& grid) {
  return grid.batches.count * grid.rows.count * grid.columns.count;
}

WEFT_HOST_DEVICE Position position_of(const SampleGrid& grid, int64_t index) {
  const int64_t line = index / grid.columns.count;
  return {grid.batches[line / grid.rows.count], grid.rows[line % grid.rows.count],
          grid.columns[index % grid.columns.count]};
}

// The scale of an element of `operand`.
WEFT_DEVICE double scale_at(const AnyMatrix& scales, const AnyMatrix& operand, Position at) {
  if (scales.data == nullptr) return 1;
  const auto place = [](int64_t index, int64_t count, int64_t extent) {
    return count == 1 ? 0 : count == extent ? index : index / 128;
  };
  const Position of_scale{0, place(at.row, scales.rows, operand.rows),
                          place(at.column, scales.columns, operand.columns)};
  return static_cast<const float*>(scales.data)[offset_of(scales, of_scale)];
}

struct ComputeReference {
  Matrices x;
  Arithmetic arithmetic;
  double alpha, beta;
  SampleGrid grid;
  Reference* references;

  WEFT_DEVICE void operator()(int64_t index) const {
    const Position at = position_of(grid, index);
    const bool complex = is_complex(x.a.type);
    ComplexDotProduct dot;
    double scale_a = 1, scale_b = 1;
    for (int64_t k = 0; k < x.a.columns; ++k) {
      const Position in_a{at.batch, at.row, k}, in_b{at.batch, k, at.column};
      if (k % 128 == 0) {
        scale_a = scale_at(x.scale_a, x.a, in_a);
        scale_b = scale_at(x.scale_b, x.b, in_b);
      }
      const cf64 a = element(x.a, in_a), b = element(x.b, in_b);
      complex ? dot.add(a, b) : dot.real.add(a.real * scale_a, b.real * scale_b);
    }
    const cf64 c = beta == 0 ? 0 : element(x.c, at);
    // The partial sums together are no larger than the magnitude.
    const double partial_sums = ::fabs(alpha) * dot.real.magnitude + ::fabs(beta * c.real);
    references[index] = {{expected_in(arithmetic, dot.real, alpha, beta * c.real),
                          expected_in(arithmetic, dot.imag, alpha, beta * c.imag)},
                         partial_sums * format_of(x.d.type).rounding_error(1)};
  }
};

struct IsUnwritten {
  AnyMatrix d;
  WEFT_DEVICE bool operator()(int64_t offset) const {
    const cf64 value = load_element(d.type, d.data, offset);
    return d.type == Type::s32 ? value.real == integer_poison : !(::fabs(value.real) + ::fabs(value.imag) <= HUGE_VAL);
  }
};

struct IsWrong {
  AnyMatrix d;
  SampleGrid grid;
  const Reference* references;
  bool rounded_partial_sums;

  WEFT_DEVICE bool operator()(int64_t index) const {
    ComplexExpected expected = references[index].expected;
    if (rounded_partial_sums) expected.real.slack += references[index].partial_sum_slack;
    const cf64 actual = element(d, position_of(grid, index));
    return error_ratio(actual.real, expected.real, d.type) > 1 || error_ratio(actual.imag, expected.imag, d.type) > 1;
  }
};

struct AddSquares {
  AnyMatrix d;
  SampleGrid grid;
  const Reference* references;
  double* sums;  // of the errors and of the values

  WEFT_DEVICE void operator()(int64_t index) const {
    const auto squared = [](double real, double imag) { return real * real + imag * imag; };
    const ComplexExpected exact = references[index].expected;
    const cf64 actual = element(d, position_of(grid, index));
    add_to(sums, squared(actual.real - exact.real.value, actual.imag - exact.imag.value));
    add_to(sums + 1, squared(exact.real.value, exact.imag.value));
  }
};

struct CopyElement {
  AnyMatrix d;
  Position at;
  cf64* value;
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
    : stream_(stream), references_(max_samples * sizeof(Reference)), found_(sizeof(cf64)) {}

void Verifier::prepare(const Problem& problem, const Matrices& x) {
  d_ = x.d;
  grid_ = {{d_.batch_count}, {d_.rows}, {d_.columns}};
  thin_to(std::clamp(multiply_add_budget / x.a.columns, min_samples, max_samples), grid_.batches, grid_.rows,
          grid_.columns);
  for_each_index(size_of(grid_), stream_,
                 ComputeReference{x, arithmetic_of(problem.a.type, problem.precision), problem.alpha, problem.beta,
                                  grid_, reinterpret_cast<Reference*>(references_.data())});
}

void Verifier::poison() const {
  const int byte = d_.type == Type::s32 ? integer_poison & 0xff : 0xff;
  check_cuda(cudaMemsetAsync(writable(d_), byte, dense_bytes(d_), stream_), "fill D");
}

template <class Predicate>
std::optional<int64_t> Verifier::find_first(int64_t count, Predicate predicate) const {
  check_cuda(cudaMemsetAsync(found_.data(), 0xff, found_.bytes(), stream_), "start verifying");
  for_each_index(count, stream_,
                 RecordFirst<Predicate>{predicate, reinterpret_cast<unsigned long long*>(found_.data())});
  const auto first = fetch<int64_t>(found_.data(), stream_);
  return first < 0 ? std::nullopt : std::optional(first);
}

std::string Verifier::find_fault(bool rounded_partial_sums) const {
  if (const auto offset = find_first(d_.batch_count * d_.batch_stride, IsUnwritten{d_})) {
    const int64_t line = *offset % d_.batch_stride / d_.ld;
    Position at{*offset / d_.batch_stride, line, *offset % d_.ld};
    if (d_.order == Order::column) std::swap(at.row, at.column);
    return describe(d_, at) + " is NaN or was not written";
  }

  const auto* references = reinterpret_cast<const Reference*>(references_.data());
  const auto index =
      find_first(size_of(grid_), IsWrong{d_, grid_, references, rounded_partial_sums && d_.type != Type::s32});
  if (!index) return "";
  const Position at = position_of(grid_, *index);
  for_each_index(1, stream_, CopyElement{d_, at, reinterpret_cast<cf64*>(found_.data())});
  const ComplexExpected both = fetch<Reference>(references + *index, stream_).expected;
  const auto actual = fetch<cf64>(found_.data(), stream_);
  const bool imaginary = error_ratio(actual.imag, both.imag, d_.type) > 1;
  const Expected expected = imaginary ? both.imag : both.real;
  return (imaginary ? "the imaginary part of " : "") + describe(d_, at) +
         format(" is %.10g, not %.10g +- %.2g", imaginary ? actual.imag : actual.real, expected.value,
                tolerance(expected, d_.type));
}

Squares Verifier::squares() const {
  auto* const sums = reinterpret_cast<double*>(found_.data());
  check_cuda(cudaMemsetAsync(sums, 0, found_.bytes(), stream_), "start measuring the error");
  for_each_index(size_of(grid_), stream_,
                 AddSquares{d_, grid_, reinterpret_cast<const Reference*>(references_.data()), sums});
  return fetch<Squares>(sums, stream_);
}

}  // namespace weft::profiler
