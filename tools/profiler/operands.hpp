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

// The copies of the operands that timed calls take in turn.
struct Rotation {
  int copies;
  double bytes;  // of one

  // At least two copies, and enough to span rotation_bytes if max_copies are.
  static Rotation of(double bytes);
};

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

// D is an output, though AnyMatrix holds every pointer as const.
inline void* writable(const AnyMatrix& matrix) { return const_cast<void*>(matrix.data); }
inline size_t dense_bytes(const AnyMatrix& matrix) {
  return bytes_of(matrix.type, matrix.batch_count * matrix.batch_stride);
}

class Operands {
 public:
  // A double, since it may be absurd.
  static double bytes_needed(const Problem& problem, bool rotate);

  // Fills the inputs with uniform random numbers in [-1, 1]. Integers span their type, and scales [0.5, 1.5].
  Operands(const Problem& problem, bool rotate, const DeviceMemory& arena, uint64_t seed, cudaStream_t stream);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] Rotation rotation() const { return {copies_, problem_.bytes()}; }
  // The copy for the given call.
  [[nodiscard]] Matrices operator[](int64_t call) const;

 private:
  const Problem& problem_;
  int copies_;
  Matrices first_;
};

// As random_element() draws them, or in [low, high) if those differ.
void fill_random(Type type, void* data, int64_t count, uint64_t seed, cudaStream_t stream, double low = 0,
                 double high = 0);

// Pushes everything else out of L2 by reading `memory`, which leaves no dirty lines to write back.
void read_through(const DeviceMemory& memory, cudaStream_t stream);

}  // namespace weft::profiler
