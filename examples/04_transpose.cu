// The kernel in transpose.hpp, with and without a swizzle. The compiler counts the bank conflicts from the layouts,
// and the emulator counts them again from the addresses.
#include <layout/analysis.hpp>

#include "harness.hpp"
#include "transpose.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

// Of reading a tile's columns, an element at a time.
template <class Staged>
constexpr auto conflicts = bank_conflicts(Staged{}, AlongColumns<bf16>::ThreadValues{}, {.element_bytes = 2});
static_assert(!conflicts<PlainTile>.conflict_free() && conflicts<SwizzledTile>.conflict_free());

template <class Staged>
void verify_and_time(const char* name, Buffer<bf16>& from, Buffer<bf16>& to, Shape<int, int> shape) {
  const auto by_rows = make_layout(shape, LayoutRight{});
  const auto by_columns = make_layout(shape, LayoutLeft{});
  const auto run = [&] { transpose<Staged>(on_gpu(from, by_rows), on_gpu(to, by_columns)); };
  check_cuda(cudaMemset(to.device(), 0xFF, to.bytes()), "fill the result with NaN");
  run();
  to.download();
  verify(name, on_host(to, by_columns),
         [&](int64_t row, int64_t column) { return exactly(from[by_rows(row, column)]); });
  report_bandwidth(name, from, to, run);
  constexpr int ways = conflicts<Staged>.wavefronts / conflicts<Staged>.phases;
  std::printf("  each read of the tile takes %d wavefront%s\n", ways, ways == 1 ? "" : "s");
#ifdef WEFT_EMULATED
  const int64_t reads = size(tile_counts(on_gpu(to, by_columns), TileShape{})) * size(TileShape{}) / 32;
  const int64_t predicted = reads * (ways - 1);
  std::printf("  the emulator met %d conflicts\n", static_cast<int>(total_counts().bank_conflicts));
  if (total_counts().bank_conflicts != predicted) throw Error("the layouts predict %d", static_cast<int>(predicted));
#endif
}

void example() {
#ifdef WEFT_EMULATED
  emulator::settings().count = true;
#endif
  const auto shape = emulated ? make_shape(136, 72) : make_shape(16384, 16384);
  Buffer<bf16> from(size(shape)), to(size(shape));
  from.fill_random(1);
  verify_and_time<PlainTile>("plain", from, to, shape);
  verify_and_time<SwizzledTile>("swizzled", from, to, shape);
}

}  // namespace

int main() { return run_example(example); }
