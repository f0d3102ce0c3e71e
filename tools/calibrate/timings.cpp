#include "timings.hpp"

#include <algorithm>
#include <bit>
#include <kernel_names.hpp>
#include <profiler/csv.hpp>
#include <profiler/problem.hpp>

namespace weft::calibrate {
namespace {

using profiler::Row;

class Cells {
 public:
  Cells(const Row& header, const Row& row) : header_(header), row_(row) {}

  [[nodiscard]] const std::string& text(const char* column) const {
    const size_t index = std::ranges::find(header_, column) - header_.begin();
    if (index >= header_.size() || index >= row_.size()) throw Error("there is no column %s", column);
    return row_[index];
  }

  [[nodiscard]] double number(const char* column) const {
    char* end = nullptr;
    const double value = std::strtod(text(column).c_str(), &end);
    if (text(column).empty() || *end != '\0' || !std::isfinite(value)) {
      throw Error("column %s has \"%.100s\", not a number", column, text(column).c_str());
    }
    return value;
  }

  [[nodiscard]] int64_t size(const char* column) const {
    const double value = number(column);
    if (value < 1 || value > largest_extent) throw Error("column %s has %g, which is not a size", column, value);
    return static_cast<int64_t>(value);
  }

  // Older files lack some columns.
  [[nodiscard]] std::string text_or(const char* column, const char* fallback) const {
    return std::ranges::count(header_, column) == 0 ? fallback : text(column);
  }

  [[nodiscard]] profiler::Operand operand(const char* column) const {
    const profiler::OperandSpec spec = profiler::parse_operand(text(column));
    if (!spec.type || !spec.order)
      throw Error("column %s has \"%.100s\", not a type:order", column, text(column).c_str());
    return {*spec.type, *spec.order};
  }

 private:
  const Row& header_;
  const Row& row_;
};

Problem problem_of(const Cells& cells) {
  const profiler::Problem given = {.suite = "",
                                   .m = cells.size("m"),
                                   .n = cells.size("n"),
                                   .k = cells.size("k"),
                                   .batch_count = cells.size("batch_count"),
                                   .a = cells.operand("A"),
                                   .b = cells.operand("B"),
                                   .c = cells.operand("C"),
                                   .precision = profiler::parse_precision(cells.text_or("precision", "standard")),
                                   .scales = profiler::parse_scales(cells.text_or("scales", "none"))};
  profiler::Matrices x = profiler::shapes_of(given);
  // The model never follows a pointer.
  std::uintptr_t address = 0;
  for (AnyMatrix* matrix : {&x.a, &x.b, &x.d, &x.scale_a, &x.scale_b}) {
    if (!matrix->empty()) matrix->data = std::bit_cast<const void*>(address += std::uintptr_t{1} << 44);
  }
  const Problem problem = make_problem(
      x.a, x.b, x.d,
      {.beta = cells.number("beta"), .precision = given.precision, .scale_a = x.scale_a, .scale_b = x.scale_b});
  return x.d.order == Order::row ? problem : problem.swapped();
}

}  // namespace

double TimedProblem::fastest() const { return std::ranges::min(timings, {}, &Timing::microseconds).microseconds; }

std::vector<TimedProblem> read_timings(const std::string& text) {
  const std::vector<Row> rows = profiler::parse_csv(text, ',');
  std::vector<TimedProblem> problems;
  std::string previous;
  for (size_t i = 1; i < rows.size(); ++i) {
    try {
      const Cells cells(rows[0], rows[i]);
      if (rows[i].size() < 2 || cells.text("Provider") != "weft" || cells.text("Runtime").empty()) continue;
      std::string key;
      for (const char* column : {"m", "n", "k", "batch_count", "A", "B", "C", "beta", "precision", "scales"}) {
        key += cells.text_or(column, "") + " ";
      }
      if (key != previous) problems.push_back({problem_of(cells), {}});
      previous = key;
      problems.back().timings.push_back({library::variant_named(cells.text("Operation").c_str(), {}),
                                         static_cast<int>(cells.size("SplitK")), 1e3 * cells.number("Runtime"),
                                         cells.text("Description")});
    } catch (const Error& error) {
      throw Error("row %zu: %s", i + 1, error.what());
    }
  }
  if (problems.empty()) throw Error("it has no timings of Weft's kernels");
  return problems;
}

}  // namespace weft::calibrate
