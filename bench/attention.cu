// The attention example as a shared library, for attention.py.
#include "../examples/attention.hpp"

using namespace weft;

namespace {

template <int D>
void attend(bf16* q, bf16* k, bf16* v, bf16* o, int batch, int heads, int length, bool causal, cudaStream_t stream) {
  const auto layout = select<1, 0, 2, 3>(make_layout(make_shape(Int<D>{}, length, heads, batch)));
  const auto view = [&](bf16* data) { return make_tensor(make_gmem_ptr(data), layout); };
  examples::attention(view(q), view(k), view(v), view(o), causal, stream);
}

}  // namespace

// Takes contiguous (batch, heads, length, d) tensors. Returns 0, or prints why not.
extern "C" int attention(bf16* q, bf16* k, bf16* v, bf16* o, int batch, int heads, int length, int d, bool causal,
                         cudaStream_t stream) try {
  if (d != 64 && d != 128) throw Error("attention takes heads of 64 or 128, not %d", d);
  (d == 64 ? attend<64> : attend<128>)(q, k, v, o, batch, heads, length, causal, stream);
  return 0;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
