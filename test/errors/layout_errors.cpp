// Each case must fail to compile, with one short error. CMakeLists.txt lists the messages.
#include <layout/layout.hpp>

using namespace weft;

void mistakes([[maybe_unused]] int n) {
#if defined(NOT_CONGRUENT)
  make_layout(make_shape(n, make_shape(_2{}, _3{})), make_stride(_1{}, n));  // fails: NOT_CONGRUENT
#elif defined(NOT_CONGRUENT_TYPE)
  Layout<Shape<_4, _6, _8>, Stride<_2, _3>> layout;  // fails: NOT_CONGRUENT_TYPE
#elif defined(NO_LAYOUT)
  composition(Layout<Shape<_4, _6, _8>, Stride<_2, _3, _5>>{}, Layout<_6, _3>{});  // fails: NO_LAYOUT
#elif defined(CARRY)
  composition(Layout<Shape<_6, _2>, Stride<_1, _7>>{}, Layout<Shape<_3, _2>, Stride<_2, _3>>{});  // fails: CARRY
#elif defined(MIXED_COMPOSITION)
  composition(make_layout(make_shape(_4{}, n), make_stride(n, _1{})), Layout<_6, _3>{});  // fails: MIXED_COMPOSITION
#elif defined(GAPPED_DIVIDE)
  logical_divide(Layout<_12>{}, Layout<Shape<_2, _2>, Stride<_1, _3>>{});  // fails: GAPPED_DIVIDE
#elif defined(INDIVISIBLE_DIVIDE)
  zipped_divide(Layout<Shape<_12, _32>, Stride<_7, _1>>{}, _128{});  // fails: INDIVISIBLE_DIVIDE
#elif defined(TILER_RANK)
  zipped_divide(make_layout(make_shape(n, n)), Shape<_2, _2, _2>{});  // fails: TILER_RANK
#elif defined(SLICE_RANK)
  make_layout(make_shape(n, n))(_, 1, 2);  // fails: SLICE_RANK
#elif defined(OVERLAP)
  complement(Layout<Shape<_4, _2>, Stride<_1, _3>>{});  // fails: OVERLAP
#elif defined(TOO_LARGE)
  composition(Layout<Shape<Int<1000003>, _3>, Stride<_5, _1>>{}, Layout<Int<1000000>, _3>{});  // fails: TOO_LARGE
#elif defined(TOO_WIDE)
  cosize(Layout<Int<1LL << 40>, Int<1LL << 40>>{});  // fails: TOO_WIDE
#elif defined(NO_SUCH_MODE)
  size<2>(make_layout(make_shape(n, n)));  // fails: NO_SUCH_MODE
#elif defined(BAD_SWIZZLE)
  Swizzle<3, 3, 2> swizzle;  // fails: BAD_SWIZZLE
#elif defined(NEGATIVE_EXTENT)
  make_layout(Shape<_4, Int<-2>>{});  // fails: NEGATIVE_EXTENT
#endif
}
