#include <layout/print.hpp>
#include <layout/version.hpp>

int main() {
  using namespace weft;
  print(composition(make_layout(make_shape(6, 2), make_stride(8, 2)), Layout<Shape<_4, _3>, Stride<_3, _1>>{})(5));
  std::printf(" in Weft %d.%d.%d\n", WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH);
}
