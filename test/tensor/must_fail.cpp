// Calls that must not compile, each with one short error.
#include <tensor/tensor.hpp>

using namespace weft;

void misuse([[maybe_unused]] char* bytes, [[maybe_unused]] int* words, [[maybe_unused]] int stride) {
#if defined(BACKWARD_BYTES)
  recast<int>(make_tensor(bytes + 15, Layout<_8, Int<-1>>{}));  // fails: BACKWARD_BYTES
#elif defined(UNKNOWN_STRIDE)
  recast<int>(make_tensor(bytes, make_layout(8, stride)));  // fails: UNKNOWN_STRIDE
#elif defined(STRIDED_WORDS)
  recast<char>(make_tensor(words, Layout<_3, _2>{}));  // fails: STRIDED_WORDS
#elif defined(DIFFERENT_SIZES)
  copy(make_tensor(bytes, _8{}), make_tensor(words, _6{}));  // fails: DIFFERENT_SIZES
#elif defined(BAD_THREADS)
  using Gapped = Layout<Shape<_2, _2>, Stride<_1, _4>>;
  local_partition(make_tensor(words, Shape<_4, _4>{}), Gapped{}, 0);  // fails: BAD_THREADS
#endif
}
