// CSV text to rows and back, by libcsv.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::profiler {

using Row = std::vector<std::string>;

// Blank rows are kept, so that an index is a spreadsheet's row number less one.
// Throws if a quoted cell is never closed.
std::vector<Row> parse_csv(std::string_view text, char delimiter);

// One line, with its newline.
std::string csv_line(const Row& row);

// A user's text as a cell that no spreadsheet will run as a formula.
std::string text_cell(const std::string& text);

}  // namespace weft::profiler
