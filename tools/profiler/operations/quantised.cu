// --operation=quantised_gemm: packed weights, against cuBLAS on the same weights in 16 bits.
// The variant is words from: int4 (the default), int8, group=N (128), zeros.
#include <gemm/quantised.hpp>

#include "../device.hpp"
#include "../operation.hpp"
#include "../text.hpp"
#include "../verifier.hpp"

namespace weft::profiler {
namespace {

WeightFormat format_of(const Problem& problem) {
  WeightFormat format = {.k = problem.k, .n = problem.n, .type = problem.a.type};
  for (const std::string& word : split(problem.variant, ' ')) {
    if (word == "int4" || word == "int8") {
      format.bits = word.back() - '0';
    } else if (word.starts_with("group=")) {
      format.group_size = static_cast<int>(parse_size(word.substr(6), 0));
    } else if (word == "zeros") {
      format.zero_points = true;
    } else if (!word.empty()) {
      throw Error("variant: %s is not int4, int8, group=N or zeros", quote(word).c_str());
    }
  }
  if (problem.batch_count != 1) throw Error("quantised_gemm is timed on one problem, not a batch");
  quantise(row_major<float>(nullptr, 0, 0), {0, 0, format.bits, format.group_size, format.type});  // refuses a bad one
  return format;
}

// Makes up the rows of one copy. Any bytes are valid values.
struct FillRows {
  WeightFormat format;
  packing::Sections sections;
  void* rows;
  WEFT_DEVICE void operator()(int64_t i) const {
    const double levels = 1 << format.bits;
    if (i / (2 * sections.row_words) % sections.rows_per_group == 0) {
      store_element(format.type, rows, i, random_uniform(1, i, 1 / levels, 2 / levels));
    } else {
      static_cast<std::uint16_t*>(rows)[i] = static_cast<std::uint16_t>(random_uniform(2, i, 0, levels));
    }
  }
};

// B = the packed weights, read as the documented format says.
struct Expand {
  WeightFormat format;
  packing::Sections sections;
  const u8* values;
  const std::uint16_t* rows;
  AnyMatrix b;
  WEFT_DEVICE void operator()(int64_t i) const {
    const auto k = static_cast<int>(i % format.k), column = static_cast<int>(i / format.k);
    const int depth = packing::block_depth(format.bits), place = column % packing::strip_columns;
    const int64_t word = column / packing::strip_columns * sections.strip_words + k / depth * packing::block_words;
    const int value = format.bits == 4
                          ? load_element(Type::u4, values, 8 * word + packing::Block<4>{}(place, k % depth)).real
                          : values[4 * word + packing::Block<8>{}(place, k % depth)];
    const int64_t row = (format.group_size == 0 ? 0 : k / format.group_size) * sections.rows_per_group;
    const int64_t scale = 2 * row * sections.row_words + packing::RowOrder{}(column);
    const int zero = format.zero_points ? rows[scale + 2 * sections.row_words] : 1 << (format.bits - 1);
    store_element(b.type, const_cast<void*>(b.data), offset_of(b, {0, k, column}),
                  (value - zero) * load_element(format.type, rows, scale).real);
  }
};

Outcome run(const Problem& problem, const Lab& lab) {
  const WeightFormat format = format_of(problem);
  const packing::Sections sections(format);
  const DeviceMemory arena(static_cast<size_t>(Operands::bytes_needed(problem, true)));
  const Operands operands(problem, true, arena, lab.settings.seed, lab.stream);
  const int64_t stride = round_up(format.packed_bytes(), 256);
  const Rotation rotation = Rotation::of(problem.bytes() - static_cast<double>(dense_bytes(operands[0].b) - stride));
  const DeviceMemory packed(rotation.copies * stride);
  fill_random(Type::u8, packed.data(), rotation.copies * stride, lab.settings.seed, lab.stream);
  for (int copy = 0; copy < rotation.copies; ++copy) {
    char* const start = packed.data() + copy * stride;
    auto* const rows = reinterpret_cast<std::uint16_t*>(start + sections.rows_offset());
    for_each_index(2 * sections.rows * sections.row_words, lab.stream, FillRows{format, sections, rows});
    if (copy >= operands.rotation().copies) continue;
    for_each_index(
        format.k * format.n, lab.stream,
        Expand{format, sections, reinterpret_cast<u8*>(start) + packing::header_bytes, rows, operands[copy].b});
  }

  std::vector<Contender> contenders;
  contenders.emplace_back(Provider::weft, format.bits == 4 ? "int4 weights" : "int8 weights", [&](int64_t turn) {
    const Matrices x = operands[turn];
    gemm(x.a, PackedWeights{format, packed.data() + turn % rotation.copies * stride}, x.d,
         {.alpha = problem.alpha,
          .beta = problem.beta,
          .c = x.c,
          .stream = lab.stream,
          .max_sms = lab.settings.max_sms});
  });
  if (lab.settings.cublas) contenders.push_back(lab.best_cublas(operands));
  Verifier verifier(lab.stream);
  if (lab.settings.verify) verifier.prepare(operands);
  for (Contender& contender : contenders) {
    const auto find_fault = [&] { return verifier.find_fault(contender.result.provider == Provider::cublas); };
    const bool checked = lab.settings.verify && (!contender.in_place || problem.beta == 0);
    if (checked) verifier.poison();
    contender.try_out(lab.stream, checked ? find_fault : std::function<std::string()>());
  }
  return lab.race(problem, std::move(contenders), rotation, problem.flops());
}

const Registration registration("quantised_gemm", run);

}  // namespace
}  // namespace weft::profiler
