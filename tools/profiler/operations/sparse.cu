// --operation=sparse_gemm, or spgemm: a 2:4 sparse A, against dense GEMMs on an A without zeros. Flops count the zeros.
#include <gemm/sparse.hpp>

#include "../device.hpp"
#include "../operation.hpp"
#include "../verifier.hpp"

namespace weft::profiler {
namespace {

// Keeps two numbers at random from each group of the dense A in `blocks`, which start as zeros, and clears the others.
// A thread takes two groups, whose positions share a byte.
template <int Bytes>
struct Prune {
  compression::Blocks<Bytes> stored;
  AnyMatrix a;
  u8* blocks;

  [[nodiscard]] WEFT_HOST_DEVICE int64_t rows() const { return stored.strips * compression::strip_rows; }
  WEFT_DEVICE void operator()(int64_t i) const {
    const auto row = static_cast<int>(i % rows()), pair = static_cast<int>(i / rows());
    for (int group = 2 * pair; group < 2 * pair + 2; ++group) {
      const compression::Group at = stored.group(row, group);
      const int nibble = 0xED9C84 >> random_bits(row, group) % 6 * 4 & 15;
      blocks[at.positions] |= nibble << at.shift;
      for (int place = 0; place < 4 && row < a.rows && 4 * group + place < a.columns; ++place) {
        const Position position = {0, row, 4 * group + place};
        if (place == nibble % 4 || place == nibble / 4) {
          store_element(a.type, blocks + at.values, place == nibble % 4 ? 0 : 1, element(a, position));
        } else {
          store_element(a.type, const_cast<void*>(a.data), offset_of(a, position), 0);
        }
      }
    }
  }
};

template <int Bytes>
void prune(const Prune<Bytes>& body, cudaStream_t stream) {
  for_each_index(body.rows() * body.stored.per_strip * compression::Block<Bytes>::depth / 8, stream, body);
}

Outcome run(const Problem& problem, const Lab& lab) {
  if (!problem.variant.empty()) throw Error("variant: sparse_gemm has none");
  if (problem.batch_count != 1) throw Error("sparse_gemm is timed on one problem, not a batch");
  const SparseFormat format = {problem.m, problem.k, problem.a.type};
  gemm(SparseMatrix{format}, {nullptr, format.type, Order::row, format.k},
       {nullptr, problem.c.type, Order::row, format.m});  // refuses a bad one
  const DeviceMemory arena(static_cast<size_t>(Operands::bytes_needed(problem, true)));
  const Operands operands(problem, true, arena, lab.settings.seed, lab.stream);
  const int64_t stride = round_up(format.compressed_bytes(), 256);
  const Rotation rotation =
      Rotation::of(problem.bytes() - static_cast<double>(dense_bytes(operands[0].a)) + static_cast<double>(stride));
  const DeviceMemory compressed(rotation.copies * stride), pruned(dense_bytes(operands[0].a));

  // Zeros would save the dense sides power, so only the reference sees them.
  Matrices first = operands[0];
  first.a.data = pruned.data();
  check_cuda(cudaMemcpyAsync(pruned.data(), operands[0].a.data, pruned.bytes(), cudaMemcpyDefault, lab.stream),
             "copy A");
  check_cuda(cudaMemsetAsync(compressed.data(), 0, stride, lab.stream), "clear the compressed A");
  auto* const blocks = reinterpret_cast<u8*>(compressed.data()) + compression::header_bytes;
  format.visit(
      [&]<int Bytes>(compression::Blocks<Bytes> stored) { prune(Prune<Bytes>{stored, first.a, blocks}, lab.stream); });
  for (int copy = 1; copy < rotation.copies; ++copy)
    check_cuda(
        cudaMemcpyAsync(compressed.data() + copy * stride, compressed.data(), stride, cudaMemcpyDefault, lab.stream),
        "copy A");

  const GemmOptions options = {
      .alpha = problem.alpha, .beta = problem.beta, .stream = lab.stream, .max_sms = lab.settings.max_sms};
  std::vector<Contender> contenders;
  contenders.emplace_back(Provider::weft, "2:4 sparse", [&](int64_t turn) {
    const Matrices x = operands[turn];
    gemm(SparseMatrix{format, compressed.data() + turn % rotation.copies * stride}, x.b, x.d,
         with_operands(options, x));
  });
  contenders.emplace_back(Provider::peer, "Weft, dense", rotating(weft_call(options), operands));
  if (lab.settings.cublas) contenders.push_back(lab.best_cublas(operands));
  Verifier verifier(lab.stream);
  for (Contender& contender : contenders) {
    const Provider provider = contender.result.provider;
    const auto find_fault = [&] { return verifier.find_fault(provider == Provider::cublas); };
    const bool checked = lab.settings.verify && (!contender.in_place || problem.beta == 0);
    if (checked) {
      verifier.prepare(problem, provider == Provider::weft ? first : operands[0]);
      verifier.poison();
    }
    contender.try_out(lab.stream, checked ? find_fault : std::function<std::string()>());
  }
  return lab.race(problem, std::move(contenders), rotation, problem.flops());
}

const Registration registration("sparse_gemm", run), as_in_cutlass("spgemm", run);

}  // namespace
}  // namespace weft::profiler
