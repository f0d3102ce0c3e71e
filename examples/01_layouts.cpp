// Layouts: functions from coordinates to offsets, and the algebra that cuts them into tiles. Needs no CUDA:
//
//   g++ -std=c++20 -Iinclude examples/01_layouts.cpp && ./a.out
#include <cstdio>
#include <layout/print.hpp>

using namespace weft;

namespace {

template <class T>
void say(const char* label, const T& x) {
  std::printf("%-36s%s\n", label, to_string(x).c_str());
}

}  // namespace

int main() {
  // A static integer, such as _8, is a type and takes no storage. An int is known at run time. They mix freely.
  const int rows = 6;
  const auto matrix = make_layout(make_shape(rows, _8{}), LayoutRight{});
  say("a row-major matrix", matrix);
  say("  the offset of (2,3)", matrix(2, 3));
  say("  its column 3, from offset 3", matrix(_, 3));

  // A divide gives (place in a tile, which tile). The tile stays static, though the number of tiles is not.
  const auto tiles = zipped_divide(matrix, Shape<_2, _4>{});
  say("in tiles of 2 x 4", tiles);
  say("  the offset of tile (2,1)", tiles(0, make_coord(2, 1)));
  print_layout(matrix, Shape<_2, _4>{});

  // Composition reads one layout through another. Here, each of 4 threads takes 2 neighbours in a tile's row.
  constexpr Layout<Shape<Shape<_2, _2>, _2>, Stride<Stride<_4, _1>, _2>> thread_values;
  const auto shares = composition(get<0>(tiles), thread_values);
  say("(thread, value) to offset", shares);

  // With static operands the compiler does all the work.
  constexpr auto owners = right_inverse(thread_values);
  static_assert(thread_values(owners(5)) == 5);
  say("place in a tile to (thread, value)", owners);

  // A call with no answer is a compile error or, if run-time integers decide, an exception.
  try {
    composition(matrix, Layout<_4, _4>{});
  } catch (const Error& error) {
    std::printf("refused: %s\n", error.what());
    return shares(3, 1) == matrix(1, 3) ? 0 : 1;
  }
  return 1;
}
