#include <layout/integer.hpp>

#include "accuracy.hpp"
#include "device.hpp"
#include "text.hpp"
#include "verifier.hpp"

namespace weft::profiler {
namespace {

enum class Family : std::uint8_t { uniform, positive, wide, cancelling_pairs, cancelling_halves };
constexpr const char* family_names[] = {"signed", "positive", "wide exponents", "pairs cancel", "halves cancel"};

// Fills a matrix whose columns run along K.
struct FillFamily {
  AnyMatrix matrix;
  Family family;
  bool negated;  // where it repeats itself
  uint64_t seed;

  WEFT_DEVICE void operator()(int64_t index) const {
    const int64_t k = index % matrix.columns;
    const int64_t line = index / matrix.columns;
    const int64_t half = (matrix.columns + 1) / 2;
    const int64_t back = family == Family::cancelling_pairs                 ? k % 2
                         : family == Family::cancelling_halves && k >= half ? half
                                                                            : 0;
    cf64 value = random_element(matrix.type, seed, index - back, family == Family::positive ? 0 : -1, 1);
    const double noise = random_uniform(seed + 1, index);
    if (family == Family::wide) value = value * ::exp2(noise * (bits_of(matrix.type) > 16 ? 20 : 6));
    // Half of the type's digits cancel.
    if (back != 0) value = value * (negated ? -1 : 1 + ::ldexp(noise, -format_of(matrix.type).precision / 2));
    store_element(matrix.type, const_cast<void*>(matrix.data),
                  offset_of(matrix, {line / matrix.rows, line % matrix.rows, k}), value);
  }
};

std::vector<Precision> precisions_of(Type input) {
  if (is_fp8(input)) return {Precision::standard, Precision::fast};
  if (input != Type::f32 && input != Type::cf32) return {Precision::standard};
  return {Precision::standard, Precision::strict, Precision::fast, Precision::tf32};
}

}  // namespace

std::string measure_errors(const Problem& problem, const Lab& lab) {
  if (is_integer(problem.a.type) || problem.beta != 0) throw Error("--mode=accuracy takes floats, and beta = 0");
  const DeviceMemory arena(static_cast<size_t>(Operands::bytes_needed(problem, false)));
  const Operands operands(problem, false, arena, lab.settings.seed, lab.stream);
  const Matrices matrices = operands[0];
  Verifier verifier(lab.stream);
  // The first is what a plain call gets.
  const std::vector<Contender> theirs = lab.cublas.candidates(operands);
  const std::vector<Precision> precisions = precisions_of(problem.a.type);

  std::string table = format("\n%-34s %9s", problem.label().c_str(), "cublas");
  for (const Precision precision : precisions) table += format(" %19s", name_of(precision));
  // The error of a few outputs is largely chance.
  constexpr int64_t enough_outputs = 1024, most_trials = 128;
  const AnyMatrix& d = matrices.d;
  const int64_t trials =
      std::min(ceil_div(enough_outputs, std::max<int64_t>(d.rows * d.columns * d.batch_count, 1)), most_trials);
  for (size_t family = 0; family < std::size(family_names); ++family) {
    Squares of_cublas;
    std::vector<Squares> of_weft(precisions.size());
    for (int64_t trial = 0; trial < trials; ++trial) {
      for (const bool second : {false, true}) {
        const AnyMatrix matrix = second ? matrices.b.transposed() : matrices.a;
        const uint64_t seed = random_bits(lab.settings.seed, 2 * trial + (second ? 1 : 0));
        for_each_index(matrix.batch_count * matrix.rows * matrix.columns, lab.stream,
                       FillFamily{matrix, Family(family), second, seed});
      }
      verifier.prepare(operands);
      if (!theirs.empty()) {
        theirs[0].call(0);
        of_cublas.add(verifier.squares());
      }
      for (size_t i = 0; i < precisions.size(); ++i) {
        verifier.poison();
        weft_call({.alpha = problem.alpha, .stream = lab.stream, .precision = precisions[i]})(matrices);
        of_weft[i].add(verifier.squares());
      }
    }
    const double baseline = theirs.empty() ? NAN : of_cublas.relative_error();
    table += format("\n  %-32s %9.2e", family_names[family], baseline);
    for (const Squares& squares : of_weft) {
      const double error = squares.relative_error();
      table += format(" %9.2e %8.2fx", error, error == baseline ? 1 : error / baseline);
    }
  }
  return table + '\n';
}

}  // namespace weft::profiler
