// Device memory for the problems: one allocation, cut into copies of the operands that the calls rotate through.
#pragma once

#include <gemm/matrix.hpp>
#include <memory>
#include <tensor/cuda_status.hpp>

#include "problem.hpp"

namespace weft::profiler {

inline constexpr size_t rotation_bytes = size_t{256} << 20;
// A graph of more calls than this takes longer to build than to time.
inline constexpr int max_copies = 1024;

class DeviceMemory {
 public:
  explicit DeviceMemory(size_t bytes);
  [[nodiscard]] char* data() const { return data_.get(); }
  [[nodiscard]] size_t bytes() const { return bytes_; }

 private:
  struct Free {
    void operator()(char* data) const { cudaFree(data); }
  };
  std::unique_ptr<char, Free> data_;
  size_t bytes_;
};

struct Matrices {
  AnyMatrix a, b, c, d;  // c is empty if beta is 0
};

// D is an output, though AnyMatrix holds every pointer as const.
inline void* writable(const AnyMatrix& matrix) { return const_cast<void*>(matrix.data); }
inline size_t dense_bytes(const AnyMatrix& matrix) {
  return matrix.rows * matrix.columns * matrix.batch_count * bytes_of(matrix.type);
}

class Operands {
 public:
  // With `rotate`, at least two copies, and enough to span rotation_bytes if max_copies are.
  static int copies_of(const Problem& problem, bool rotate);
  // A double, since it may be absurd.
  static double bytes_needed(const Problem& problem, bool rotate);

  // Fills the inputs with uniform random numbers in [-1, 1]. Weft must have the problem's types.
  Operands(const Problem& problem, bool rotate, const DeviceMemory& arena, uint64_t seed, cudaStream_t stream);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] int copies() const { return copies_; }
  // The copy for the given call.
  [[nodiscard]] Matrices operator[](int64_t call) const;

 private:
  const Problem& problem_;
  int copies_;
  Matrices first_;
};

// Pushes everything else out of L2 by reading `memory`, which leaves no dirty lines to write back.
void read_through(const DeviceMemory& memory, cudaStream_t stream);

}  // namespace weft::profiler
