// Reads a workload file, as typed or as a spreadsheet saves it.
#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <layout/error.hpp>
#include <map>
#include <memory>

#include "csv.hpp"
#include "text.hpp"
#include "workload.hpp"

namespace weft::profiler {
namespace {

constexpr size_t max_file_bytes = size_t{16} << 20;

// "Batch Count" and "batch_count" are the same column.
std::string column_key(std::string_view name) {
  std::string key = lower_case(trimmed(name));
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return key == "batch" ? "batchcount" : key;
}

bool is_blank(const Row& row) {
  return std::ranges::all_of(row, [](const std::string& cell) { return trimmed(cell).empty(); });
}

bool is_header(const Row& row) {
  return std::ranges::count_if(row, [](const std::string& cell) {
           const std::string key = column_key(cell);
           return key == "m" || key == "n" || key == "k";
         }) >= 2;
}

struct Table {
  std::vector<Row> rows;
  size_t header;
  char delimiter;
};

// The delimiter is the one that makes some line a header, so titles above it do no harm.
Table find_table(std::string_view text) {
  for (size_t start = 0; start < text.size();) {
    const std::string_view line = text.substr(start, text.find_first_of("\r\n", start) - start);
    start += line.size() + 1;
    if (std::ranges::count(line, '"') % 2 != 0) continue;
    for (const char delimiter : {',', ';', '\t', '|'}) {
      std::string unquoted(line);
      std::erase(unquoted, '"');
      if (!is_header(split(unquoted, delimiter))) continue;
      std::vector<Row> rows = parse_csv(text, delimiter);
      const size_t header = std::ranges::find_if(rows, is_header) - rows.begin();
      if (header < rows.size()) return {std::move(rows), header, delimiter};
    }
  }
  throw Error("no header row; expected one such as suite,m,n,k,batch_count,A,B,C");
}

// The digits of a number whose thousands are set off by `mark`; empty if `text` is not one.
std::string ungrouped(std::string_view text, std::string_view mark) {
  std::string digits;
  for (size_t at = text.rfind(mark); at != std::string_view::npos; at = text.rfind(mark)) {
    if (text.size() - at - mark.size() != 3) return "";
    digits.insert(0, text.substr(at + mark.size()));
    text = text.substr(0, at);
  }
  return digits.empty() || text.empty() || text.size() > 3 ? "" : std::string(text) + digits;
}

// Undoes a spreadsheet's number format, as in "4096.0" and "65,536". What is ambiguous is left for parse_size to
// refuse: "1.000" is either one or a thousand, and so is "1,000" unless commas separate the cells.
std::string plain_digits(const std::string& cell, char delimiter) {
  const size_t last = cell.find_last_of(".,");
  if (last != std::string::npos && cell.find_first_not_of('0', last + 1) == std::string::npos) {
    if (cell.size() - last - 1 != 3) return plain_digits(cell.substr(0, last), delimiter);
    if (cell.find(cell[last]) == last && cell[last] != delimiter) return cell;
  }
  for (const std::string_view mark : {",", ".", "'", " ", "\u00a0", "\u202f"}) {
    if (mark == "." && delimiter == ',') continue;
    if (std::string digits = ungrouped(cell, mark); !digits.empty()) return digits;
  }
  return cell;
}

class RowReader {
 public:
  explicit RowReader(const Table& table) : table_(table) {
    const Row& header = table.rows[table.header];
    for (size_t index = 0; index < header.size(); ++index) {
      const auto known = std::ranges::find(problem_columns, column_key(header[index]), column_key);
      if (known == problem_columns.end()) {
        if (!trimmed(header[index]).empty()) others_.push_back(index);
      } else if (!columns_.emplace(*known, index).second) {
        throw Error("row %zu: the column %s appears twice", table.header + 1, known->c_str());
      }
    }
    for (const char* name : {"m", "n", "k", "A", "B", "C"}) {
      if (!columns_.contains(name)) throw Error("row %zu: the header has no column %s", table.header + 1, name);
    }
  }

  [[nodiscard]] Row other_cells(size_t row) const {
    Row cells;
    for (const size_t column : others_) cells.push_back(cell(row, column));
    return cells;
  }

  [[nodiscard]] Problem problem(size_t row) const {
    for (size_t column = table_.rows[table_.header].size(); column < table_.rows[row].size(); ++column) {
      if (cell(row, column).empty()) continue;
      throw Error("row %zu, column %zu: %s lies beyond the header's last column", row + 1, column + 1,
                  quote(cell(row, column)).c_str());
    }
    const auto size = [&](const std::string& text) { return parse_size(plain_digits(text, table_.delimiter)); };
    const auto scalar = [&](std::string text) {
      if (table_.delimiter != ',') std::ranges::replace(text, ',', '.');
      return parse_scalar(text);
    };
    const auto operand = [](const std::string& text) {
      const OperandSpec spec = parse_operand(text);
      if (!spec.type || !spec.order)
        throw Error("%s has no order; write it as in f16:row or f16:column", quote(text).c_str());
      return Operand{*spec.type, *spec.order};
    };
    const auto as_is = [](const std::string& text) { return text; };
    return {.suite = read(row, "suite", "", as_is),
            .m = read(row, "m", nullptr, size),
            .n = read(row, "n", nullptr, size),
            .k = read(row, "k", nullptr, size),
            .batch_count = read(row, "batch_count", "1", size),
            .a = read(row, "A", nullptr, operand),
            .b = read(row, "B", nullptr, operand),
            .c = read(row, "C", nullptr, operand),
            .alpha = read(row, "alpha", "1", scalar),
            .beta = read(row, "beta", "0", scalar),
            .precision = read(row, "precision", "standard", parse_precision),
            .scales = read(row, "scales", "none", parse_scales),
            .variant = read(row, "variant", "", as_is),
            .other_cells = other_cells(row)};
  }

 private:
  [[nodiscard]] std::string cell(size_t row, size_t column) const {
    return column < table_.rows[row].size() ? trimmed(table_.rows[row][column]) : "";
  }

  // `fallback` stands in for an empty cell or a missing column; null if the value is required.
  template <class Parse>
  std::invoke_result_t<Parse, std::string> read(size_t row, const char* name, const char* fallback, Parse parse) const {
    const auto column = columns_.find(name);
    const std::string text = column == columns_.end() ? "" : cell(row, column->second);
    try {
      if (text.empty() && fallback == nullptr) throw Error("the cell is empty");
      return parse(text.empty() ? fallback : text);
    } catch (const Error& error) {
      throw Error("row %zu, column %s: %s", row + 1, name, error.what());
    }
  }

  const Table& table_;
  std::map<std::string, size_t> columns_;
  std::vector<size_t> others_;
};

}  // namespace

Workload parse_workload(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\ufeff";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  if (text.find('\0') != std::string_view::npos) throw Error("this is not UTF-8 text; save it as \"CSV UTF-8\"");

  const Table table = find_table(text);
  const RowReader reader(table);
  Workload workload{{}, reader.other_cells(table.header)};
  for (size_t row = table.header + 1; row < table.rows.size(); ++row) {
    if (is_blank(table.rows[row]) || table.rows[row] == table.rows[table.header]) continue;
    if (workload.problems.size() == max_problems) throw Error("more than the limit of %zu problems", max_problems);
    workload.problems.push_back(reader.problem(row));
  }
  if (workload.problems.empty()) throw Error("there are no problems below the header");
  return workload;
}

Workload read_workload(const std::string& path) try {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw Error("%s", std::strerror(errno));
  std::string text(max_file_bytes + 1, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file.get()));
  if (std::ferror(file.get()) != 0) throw Error("%s", std::strerror(errno));
  if (text.size() > max_file_bytes) throw Error("larger than the limit of %zu MiB", max_file_bytes >> 20);
  return parse_workload(text);
} catch (const Error& error) {
  throw Error("%s: %s", path.c_str(), error.what());
}

}  // namespace weft::profiler
