// Pictures and analysis: finds the bank conflicts of a shared-memory tile, and mends them. Needs no CUDA:
//
//   g++ -std=c++20 -Iinclude examples/02_printing.cpp && ./a.out [picture.svg]
#include <cstdio>
#include <fstream>
#include <layout/analysis.hpp>
#include <layout/print.hpp>
#include <layout/svg.hpp>

using namespace weft;

// 8 rows of 64 halves. ldmatrix reads 16 bytes of each row at once, and all of those lie in the same four banks.
constexpr Layout<Shape<_8, _64>, Stride<_64, _1>> plain;
constexpr BankConflicts conflicts = bank_conflicts(plain, matrix_access());

// The compiler finds the swizzle, and proves that it works.
constexpr SwizzleChoice choice = smallest_swizzle(plain, matrix_access());
constexpr auto swizzled = composition(Swizzle<choice.bits, choice.base, choice.shift>{}, plain);
static_assert(bank_conflicts(swizzled, matrix_access()).conflict_free());

int main(int argc, char** argv) {
  std::printf("%s has %d-way conflicts for ldmatrix\n", to_string(plain).c_str(), conflicts.ways);
  std::printf("%s has none. In units of 16 bytes it is\n", to_string(swizzled).c_str());
  print_layout(upcast<8>(swizzled));

  std::printf("Which thread and value holds each element of a 2 x 8 tile:\n");
  const Layout<Shape<Shape<_4, _2>, _2>, Stride<Stride<_4, _1>, _2>> thread_values;
  std::printf("%s", to_text(draw_owners(thread_values, Shape<_2, _8>{})).c_str());

  if (argc > 1 && !(std::ofstream(argv[1]) << to_svg(draw(upcast<8>(swizzled)), "16-byte chunks") << std::flush)) {
    std::perror(argv[1]);
    return 1;
  }
}
