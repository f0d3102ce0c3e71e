// A checked problem, from the choice of kernels to their launch.
#pragma once

#include "kernels.hpp"

namespace weft::library {

// Writes D in place of the plain kernels.
struct Finisher {
  uint64_t kernels;  // a bit for each entry of the catalogue that multiply() has; the others leave sums for sum()

  // `problem` has been prepared, and not yet swapped as the choice says.
  virtual void multiply(const Problem& problem, const Choice& choice, const LaunchContext& context) const = 0;
  // With no pieces there is no product.
  virtual void sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context) const = 0;
  virtual void check_workspace(Workspace workspace) const = 0;

 protected:
  explicit Finisher(uint64_t kernels) : kernels(kernels) {}
  ~Finisher() = default;
};

// Without a finisher, D is row-major.
void compute(const Problem& problem, const GemmOptions& options, const Finisher* finisher, Where where);

}  // namespace weft::library
