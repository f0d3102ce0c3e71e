// An ordinary CUDA transpose. Built for the emulator, it shows the report of a missing barrier and a table of bank
// conflicts.
#include <atoms/launch.hpp>
#include <cstdio>
#include <tensor/buffer.hpp>

#ifdef WEFT_EMULATED
#include <atoms/emulator/emulator.hpp>
#endif

namespace {

constexpr int side = 128;

template <int Pitch>
__global__ void transpose(const float* in, float* out, bool with_barrier) {
  __shared__ float tile[32][Pitch];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned left = blockIdx.x * 32;
  const unsigned top = blockIdx.y * 32;
  for (unsigned i = 0; i < 32; i += 8) tile[y + i][x] = in[(top + y + i) * side + left + x];
  if (with_barrier) __syncthreads();
  for (unsigned i = 0; i < 32; i += 8) out[(left + y + i) * side + top + x] = tile[x][y + i];
}

template <int Pitch>
bool transposes(bool with_barrier = true) {
  weft::Buffer<float> in(side * side);
  weft::Buffer<float> out(side * side);
  in.fill_random(1);
  weft::launch(transpose<Pitch>, {.grid = {side / 32, side / 32}, .block = {32, 8}}, in.device(), out.device(),
               with_barrier);
  out.download();
  for (int i = 0; i < side * side; ++i)
    if (out[i] != in[i % side * side + i / side]) return false;
  return true;
}

}  // namespace

int main() try {
#ifdef WEFT_EMULATED
  try {
    transposes<32>(false);
    return 1;
  } catch (const weft::Error& finding) {
    std::fprintf(stderr, "Without the barrier:\n%s\n\nWith it, and rows of 32 and then 33 floats:\n", finding.what());
  }
  weft::emulator::settings().count = weft::emulator::settings().print_counts = true;
#endif
  const bool passed = transposes<32>() && transposes<33>();
  std::puts(passed ? "passed" : "incorrect");
  return passed ? 0 : 1;
} catch (const weft::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
