// Verifies and times the fused attention in attention.hpp. bench/attention.py times it beside cuDNN.
#include <vector>

#include "attention.hpp"
#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

// One row of a head's output, in double. Rounding the weights to bf16 moves each term by up to 2^-8 of itself.
template <class Head>
std::vector<Expected> reference_row(const Head& q, const Head& k, const Head& v, int64_t query, bool causal) {
  const int d = size<1>(q);
  std::vector<Expected> row(d);
  double total = 0;
  for (int64_t key = 0; key < (causal ? query + 1 : size<0>(k)); ++key) {
    double score = 0;
    for (int i = 0; i < d; ++i) score += double{static_cast<float>(q(query, i))} * static_cast<float>(k(key, i));
    const double weight = std::exp(score / std::sqrt(d));
    total += weight;
    for (int i = 0; i < d; ++i) {
      const double term = weight * static_cast<float>(v(key, i));
      row[i].value += term;
      row[i].slack += 0x1p-8 * std::fabs(term);
    }
  }
  for (Expected& element : row) element = {element.value / total, element.slack / total};
  return row;
}

template <int D>
void verify_and_time(int length, int heads, int batch, bool timed) {
  // In memory a token's heads are side by side, as a projection leaves them.
  const auto layout = select<2, 0, 1, 3>(make_layout(make_shape(Int<D>{}, heads, length, batch)));
  Buffer<bf16> q(size(layout)), k(size(layout)), v(size(layout)), o(size(layout));
  q.fill_random(1, -3, 3);  // wide enough that a few keys stand out, and that the largest score keeps changing
  k.fill_random(2, -3, 3);
  v.fill_random(3);
  for (const bool causal : {false, true}) {
    const auto run = [&] {
      attention(on_gpu(q, layout), on_gpu(k, layout), on_gpu(v, layout), on_gpu(o, layout), causal);
    };
    run();
    o.download();
    const Sample checked_heads = {heads * batch, timed ? 2 : heads * batch};
    for (int i = 0; i < checked_heads.count; ++i) {
      const auto head = [&](const Buffer<bf16>& x) {
        return group_modes<2, 4>(on_host(x, layout))(_, _, checked_heads[i]);
      };
      const Sample rows = {length, timed ? 32 : length};
      for (int j = 0; j < rows.count; ++j) {
        const std::vector<Expected> row = reference_row(head(q), head(k), head(v), rows[j], causal);
        verify("attention", local_tile(head(o), Shape<_1, Int<D>>{}, make_coord(rows[j], 0)),
               [&](int64_t, int64_t column) { return row[column]; });
      }
    }
    std::printf("batch %d, %d heads, %d tokens, d = %d%s: verified", batch, heads, length, D, causal ? ", causal" : "");
    if (timed)
      std::printf("; %.0f TFLOP/s", (causal ? 2e-12 : 4e-12) * size(layout) * length / time_in_turns(run).seconds[0]);
    std::puts("");
  }
}

}  // namespace

int main() {
  return run_example([] {
    if (compute_capability() != 90) throw Error("no usable GPU: attention needs sm_90");
    verify_and_time<64>(1, 1, 1, false);
    verify_and_time<64>(300, 1, 3, false);
    verify_and_time<128>(131, 3, 1, false);
    if (emulated) return;
    verify_and_time<64>(4096, 16, 4, true);
    verify_and_time<128>(4096, 16, 4, true);
  });
}
