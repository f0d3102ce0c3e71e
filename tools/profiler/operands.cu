#include <cmath>
#include <tensor/random.hpp>

#include "device.hpp"
#include "operands.hpp"
#include "text.hpp"

namespace weft::profiler {
namespace {

constexpr size_t alignment = 256;  // as from cudaMalloc

size_t copy_stride(const AnyMatrix& matrix) { return (dense_bytes(matrix) + alignment - 1) / alignment * alignment; }

struct FillRandom {
  Type type;
  void* data;
  uint64_t seed;
  WEFT_DEVICE void operator()(int64_t index) const {
    store(type, data, index, static_cast<float>(random_uniform(seed, index)));
  }
};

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

int Operands::copies_of(const Problem& problem, bool rotate) {
  if (!rotate) return 1;
  return static_cast<int>(std::clamp<double>(std::ceil(rotation_bytes / problem.bytes()), 2, max_copies));
}

double Operands::bytes_needed(const Problem& problem, bool rotate) {
  return copies_of(problem, rotate) * (problem.bytes() + 4 * alignment);
}

Operands::Operands(const Problem& problem, bool rotate, const DeviceMemory& arena, uint64_t seed, cudaStream_t stream)
    : problem_(problem), copies_(copies_of(problem, rotate)) {
  char* next = arena.data();
  const auto place = [&](const Operand& operand, int64_t rows, int64_t columns, bool input) {
    AnyMatrix matrix{next, operand.type->weft.value(), operand.order, rows, columns};
    matrix.ld = matrix.line_length();
    matrix.batch_count = problem.batch_count;
    matrix.batch_stride = rows * columns;
    const size_t bytes = copies_ * copy_stride(matrix);
    if (input) {
      for_each_index(static_cast<int64_t>(bytes) / operand.type->bytes, stream,
                     FillRandom{matrix.type, next, random_bits(seed, next - arena.data())});
    }
    next += bytes;
    return matrix;
  };
  first_.a = place(problem.a, problem.m, problem.k, true);
  first_.b = place(problem.b, problem.k, problem.n, true);
  if (problem.beta != 0) first_.c = place(problem.c, problem.m, problem.n, true);
  first_.d = place(problem.c, problem.m, problem.n, false);
}

Matrices Operands::operator[](int64_t call) const {
  Matrices copy = first_;
  for (AnyMatrix* matrix : {&copy.a, &copy.b, &copy.c, &copy.d}) {
    matrix->data = static_cast<const char*>(matrix->data) + call % copies_ * copy_stride(*matrix);
  }
  return copy;
}

void read_through(const DeviceMemory& memory, cudaStream_t stream) {
  for_each_index(static_cast<int64_t>(memory.bytes()) / ReadSector::bytes, stream, ReadSector{memory.data()});
}

}  // namespace weft::profiler
