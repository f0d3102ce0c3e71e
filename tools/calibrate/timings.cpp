#include "timings.hpp"

#include <algorithm>
#include <bit>
#include <kernel_names.hpp>
#include <profiler/csv.hpp>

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

  // Dense and aligned, as the profiler's are. The model never follows the pointer.
  [[nodiscard]] AnyMatrix matrix(const char* column, const char* rows, const char* columns,
                                 std::uintptr_t address) const {
    for (const Type type : {Type::f16, Type::bf16, Type::f32}) {
      for (const Order order : {Order::row, Order::column}) {
        if (text(column) != std::string(name_of(type)) + ":" + name_of(order)) continue;
        AnyMatrix x = {std::bit_cast<const void*>(address), type, order, size(rows), size(columns)};
        x.ld = x.line_length();
        x.batch_count = size("batch_count");
        x.batch_stride = x.rows * x.columns;
        return x;
      }
    }
    throw Error("column %s has \"%.100s\", not a type:order that Weft takes", column, text(column).c_str());
  }

 private:
  const Row& header_;
  const Row& row_;
};

Problem problem_of(const Cells& cells) {
  constexpr std::uintptr_t apart = std::uintptr_t{1} << 44;
  const AnyMatrix d = cells.matrix("C", "m", "n", 3 * apart);
  const Problem problem = make_problem(cells.matrix("A", "m", "k", apart), cells.matrix("B", "k", "n", 2 * apart), d,
                                       {.beta = cells.number("beta")});
  return d.order == Order::row ? problem : problem.swapped();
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
      for (const char* column : {"m", "n", "k", "batch_count", "A", "B", "C", "beta"}) key += cells.text(column) + " ";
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
