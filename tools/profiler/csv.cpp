#include "csv.hpp"

#include <csv.h>

#include <layout/error.hpp>

namespace weft::profiler {
namespace {

struct Collector {
  std::vector<Row> rows{1};
  bool after_return = false;

  static void end_cell(void* cell, size_t length, void* context) {
    auto& self = *static_cast<Collector*>(context);
    self.rows.back().push_back(length == 0 ? "" : std::string(static_cast<const char*>(cell), length));
    self.after_return = false;
  }

  // libcsv reports the two halves of CRLF separately.
  static void end_row(int terminator, void* context) {
    auto& self = *static_cast<Collector*>(context);
    if (terminator != '\n' || !self.after_return) self.rows.emplace_back();
    self.after_return = terminator == '\r';
  }
};

}  // namespace

std::vector<Row> parse_csv(std::string_view text, char delimiter) {
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, delimiter);
  Collector collector;
  csv_parse(&parser, text.data(), text.size(), Collector::end_cell, Collector::end_row, &collector);
  // Strict only now: a stray quote inside a cell is text, but an open one has swallowed the rows after it.
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const bool closed = csv_fini(&parser, Collector::end_cell, Collector::end_row, &collector) == 0;
  csv_free(&parser);
  if (!closed) throw Error("row %zu: a quote is never closed", collector.rows.size());
  collector.rows.pop_back();
  return std::move(collector.rows);
}

std::string csv_line(const Row& row) {
  std::string line;
  for (const std::string& cell : row) {
    if (&cell != row.data()) line += ',';
    if (cell.find_first_of(",;\"\t\r\n") == std::string::npos) {
      line += cell;
      continue;
    }
    std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
    csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
    line += quoted;
  }
  return line + '\n';
}

std::string text_cell(const std::string& text) { return text.find_first_of("=+-@\t\r") == 0 ? '\'' + text : text; }

}  // namespace weft::profiler
