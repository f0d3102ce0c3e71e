// A grid as text for a terminal.
#pragma once

#include "grid.hpp"

namespace weft {

namespace detail {

inline std::string right_aligned(const std::string& text, size_t width) {
  return std::string(width - text.size(), ' ') + text;
}

// The nearest of the 216 colours that every modern terminal has, behind black text.
inline std::string on_colour(int colour, const std::string& text) {
  const auto level = [&](int shift) { return ((palette[colour] >> shift & 0xffU) - 35) / 40; };
  return "\033[30;48;5;" + std::to_string(16 + 36 * level(16) + 6 * level(8) + level(0)) + "m" + text + "\033[0m";
}

// Lines take up room only in the rows and columns that have one.
class PageText {
 public:
  PageText(const Grid& grid, int page, size_t width, bool colour)
      : grid_(grid), page_(page), width_(width), colour_(colour), has_line_(grid.columns + 1) {
    for (int column = 0; column <= grid.columns; ++column) {
      for (int row = 0; row < grid.rows; ++row) {
        if (grid.line_left(page, row, column)) has_line_[column] = true;
      }
    }
  }

  [[nodiscard]] std::string text() const {
    std::string text = line("", [&](int) { return ' '; }, [&](int column) { return padded(std::to_string(column)); });
    for (int row = 0; row < grid_.rows; ++row) text += rule_above(row) + cells(row);
    return text + rule_above(grid_.rows);
  }

 private:
  template <class Edge, class Body>
  [[nodiscard]] std::string line(const std::string& label, Edge edge, Body body) const {
    std::string text = right_aligned(label, std::to_string(grid_.rows - 1).size()) + ' ';
    for (int column = 0; column <= grid_.columns; ++column) {
      if (has_line_[column]) text += edge(column);
      if (column < grid_.columns) text += body(column);
    }
    return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
  }

  [[nodiscard]] std::string padded(const std::string& text) const { return right_aligned(text, width_ + 1) + ' '; }

  [[nodiscard]] std::string cells(int row) const {
    return line(
        std::to_string(row), [&](int column) { return grid_.line_left(page_, row, column) ? '|' : ' '; },
        [&](int column) {
          const Grid::Cell& cell = grid_.at(page_, row, column);
          return colour_ && cell.colour >= 0 ? on_colour(cell.colour, padded(cell.text)) : padded(cell.text);
        });
  }

  [[nodiscard]] std::string rule_above(int row) const {
    const auto ruled = [&](int column) {
      return column >= 0 && column < grid_.columns && grid_.line_above(page_, row, column);
    };
    const auto corner = [&](int column) {
      return ruled(column - 1) || ruled(column) ? '+' : grid_.line_left(page_, row, column) ? '|' : ' ';
    };
    std::string text = line("", corner, [&](int column) { return std::string(width_ + 2, ruled(column) ? '-' : ' '); });
    return text.find('-') == std::string::npos ? "" : text;
  }

  const Grid& grid_;
  int page_;
  size_t width_;
  bool colour_;
  std::vector<bool> has_line_;
};

}  // namespace detail

// With `colour`, cells carry ANSI escapes.
inline std::string to_text(const Grid& grid, bool colour = false) {
  if (grid.cells.empty()) return "(no elements)\n";
  const int width = grid.text_width();
  std::string text;
  for (int page = 0; page < grid.pages(); ++page) {
    if (!grid.captions[page].empty()) text += grid.captions[page] + '\n';
    text += detail::PageText(grid, page, width, colour).text();
  }
  return text;
}

}  // namespace weft
