#include <array>
#include <cmath>

#include "device.hpp"
#include "operands.hpp"
#include "text.hpp"

namespace weft::profiler {
namespace {

constexpr size_t alignment = 256;  // as from cudaMalloc

size_t copy_stride(const AnyMatrix& matrix) { return (dense_bytes(matrix) + alignment - 1) / alignment * alignment; }

// A thread fills two neighbours, which may share a byte.
struct FillRandom {
  Type type;
  void* data;
  int64_t count;
  uint64_t seed;
  double low, high;
  WEFT_DEVICE void operator()(int64_t pair) const {
    for (int64_t i = 2 * pair; i < 2 * pair + 2 && i < count; ++i) {
      store_element(type, data, i,
                    low == high ? random_element(type, seed, i) : random_element(type, seed, i, low, high));
    }
  }
};

std::array<AnyMatrix*, 6> each_of(Matrices& x) { return {&x.a, &x.b, &x.c, &x.d, &x.scale_a, &x.scale_b}; }

struct ReadSector {
  static constexpr int bytes = 32;
  const volatile char* data;
  WEFT_DEVICE void operator()(int64_t index) const { [[maybe_unused]] const char byte = data[index * bytes]; }
};

}  // namespace

DeviceMemory::DeviceMemory(size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  void* data = nullptr;
  check_cuda(cudaMalloc(&data, bytes), format("allocate %zu MiB of device memory", bytes >> 20).c_str());
  data_.reset(static_cast<char*>(data));
}

Rotation Rotation::of(double bytes) {
  return {static_cast<int>(std::clamp<double>(std::ceil(rotation_bytes / bytes), 2, max_copies)), bytes};
}

void fill_random(Type type, void* data, int64_t count, uint64_t seed, cudaStream_t stream, double low, double high) {
  for_each_index((count + 1) / 2, stream, FillRandom{type, data, count, seed, low, high});
}

double Operands::bytes_needed(const Problem& problem, bool rotate) {
  Matrices shapes = shapes_of(problem);
  double bytes = 0;
  for (const AnyMatrix* matrix : each_of(shapes)) {
    bytes += static_cast<double>(matrix->batch_stride) * matrix->batch_count * bits_of(matrix->type) / 8 + alignment;
  }
  return bytes * (rotate ? Rotation::of(problem.bytes()).copies : 1);
}

Operands::Operands(const Problem& problem, bool rotate, const DeviceMemory& arena, uint64_t seed, cudaStream_t stream)
    : problem_(problem), copies_(rotate ? Rotation::of(problem.bytes()).copies : 1), first_(shapes_of(problem)) {
  char* next = arena.data();
  for (AnyMatrix* matrix : each_of(first_)) {
    if (matrix->empty()) continue;
    matrix->data = next;
    const size_t bytes = copies_ * copy_stride(*matrix);
    const bool scale = matrix == &first_.scale_a || matrix == &first_.scale_b;
    if (matrix != &first_.d) {
      fill_random(matrix->type, next, static_cast<int64_t>(bytes) * 8 / bits_of(matrix->type),
                  random_bits(seed, next - arena.data()), stream, scale ? 0.5 : 0, scale ? 1.5 : 0);
    }
    next += bytes;
  }
}

Matrices Operands::operator[](int64_t call) const {
  Matrices copy = first_;
  for (AnyMatrix* matrix : each_of(copy)) {
    matrix->data = static_cast<const char*>(matrix->data) + call % copies_ * copy_stride(*matrix);
  }
  return copy;
}

void read_through(const DeviceMemory& memory, cudaStream_t stream) {
  for_each_index(static_cast<int64_t>(memory.bytes()) / ReadSector::bytes, stream, ReadSector{memory.data()});
}

}  // namespace weft::profiler
