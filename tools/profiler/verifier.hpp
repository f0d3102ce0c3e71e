// Checks D against a double-precision reference that is computed on the device.
#pragma once

#include <cmath>
#include <tensor/sample.hpp>

#include "operands.hpp"

namespace weft::profiler {

// The elements of D that have a reference value.
struct SampleGrid {
  Sample batches, rows, columns;
};

// Sums of squares, for a relative error in the Frobenius norm.
struct Squares {
  double of_errors = 0, of_values = 0;

  void add(const Squares& more) {
    of_errors += more.of_errors;
    of_values += more.of_values;
  }
  [[nodiscard]] double relative_error() const { return std::sqrt(of_errors / of_values); }
};

class Verifier {
 public:
  explicit Verifier(cudaStream_t stream);

  // Computes the reference for the first copy of the operands: for all of D, or for its edges and a spread of rows
  // and columns if that would take more than about 2^30 multiply-adds.
  void prepare(const Operands& operands) { prepare(operands.problem(), operands[0]); }
  // The same for any matrices. D is dense, and the sizes are theirs.
  void prepare(const Problem& problem, const Matrices& x);

  // Fills D with NaN, or an s32 D with an unlikely number, so that an element left unwritten is found.
  void poison() const;

  // What is wrong with D; empty if nothing is. Every element is checked for NaN. `rounded_partial_sums` allows for
  // a split-K whose pieces are rounded to the output type, or for integers scaled in fp32, which cuBLAS may do and Weft
  // may not.
  [[nodiscard]] std::string find_fault(bool rounded_partial_sums) const;

  // Over the elements that have a reference.
  [[nodiscard]] Squares squares() const;

 private:
  template <class Predicate>
  std::optional<int64_t> find_first(int64_t count, Predicate predicate) const;

  cudaStream_t stream_;
  DeviceMemory references_;
  DeviceMemory found_;
  AnyMatrix d_;
  SampleGrid grid_;
};

}  // namespace weft::profiler
