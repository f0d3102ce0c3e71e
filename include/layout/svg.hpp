// A grid as an SVG picture: to_svg(draw(layout), title).
//
// The background is transparent. Cells are opaque and light, with dark text, and whatever lies outside them is a grey
// that shows on both light and dark pages.
#pragma once

#include <string_view>

#include "grid.hpp"

namespace weft {

namespace detail {

// Bytes that XML forbids, or that may not be valid UTF-8 on their own, become U+FFFD.
inline std::string escaped(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = [&](size_t k) { return i + k < text.size() ? static_cast<unsigned char>(text[i + k]) : 0U; };
    const size_t more = byte(0) >= 0xf0 ? 3 : byte(0) >= 0xe0 ? 2 : byte(0) >= 0xc0 ? 1 : 0;
    bool valid = byte(0) < 0x80 || (more > 0 && byte(0) < 0xf8);
    unsigned code = more == 0 ? byte(0) : byte(0) & (0x3fU >> more);
    for (size_t k = 1; k <= more; ++k) {
      valid = valid && byte(k) >> 6 == 2;
      code = code << 6 | (byte(k) & 0x3f);
    }
    constexpr unsigned least[] = {0x20, 0x80, 0x800, 0x10000};
    valid = valid && code >= least[more] && code <= 0x10ffff && code >> 11 != 0xd800 >> 11 && (code | 1) != 0xffff;
    if (valid) i += more;
    if (valid && code < 0x80 && std::string_view("<>&\"'").find(text[i]) == std::string_view::npos) {
      result += text[i];
    } else {
      result += "&#" + std::to_string(valid ? code : 0xfffd) + ";";
    }
  }
  return result;
}

class SvgWriter {
 public:
  static constexpr int row_height = 20, character_width = 7, page_gap = 12, max_line_of_pages = 900;

  void add(const Figure& figure) {
    std::string_view title = figure.title;
    if (title_.empty()) title_ = escaped(title.substr(0, title.find('\n')));
    while (!title.empty()) {
      const std::string_view line = title.substr(0, title.find('\n'));
      title.remove_prefix(line.size() < title.size() ? line.size() + 1 : line.size());
      names_ += text(2, height_ + 14, escaped(line));
      widen_to(character_width * static_cast<int>(line.size()) + 8);
      height_ += row_height;
    }
    if (figure.grid) add_pages(*figure.grid);
  }

  [[nodiscard]] std::string document() const {
    const std::string width = std::to_string(width_);
    const std::string height = std::to_string(height_ + 1);
    std::string svg = R"(<svg xmlns="http://www.w3.org/2000/svg" width=")" + width + R"(" height=")" + height +
                      R"(" viewBox="0 0 )" + width + " " + height + R"(" font-family="monospace" font-size="11.5">)";
    svg += "\n<title>" + title_ + "</title>\n";
    for (int colour = 0; colour <= Grid::colours; ++colour) {
      char fill[8];
      std::snprintf(fill, sizeof fill, "#%06x", colour == 0 ? 0xe8eaedU : palette[colour - 1]);
      svg += path(R"(stroke="#fff" stroke-width=".5" fill=")" + std::string(fill) + '"', fills_[colour]);
    }
    svg += path(R"(stroke="#57606a" stroke-width="1.5" stroke-linecap="square" fill="none")", lines_);
    svg += "<g fill=\"#1f2328\" text-anchor=\"middle\">\n" + values_ + "</g>\n";
    return svg + "<g fill=\"#7d8590\">" + names_ + "<g text-anchor=\"middle\">" + numbers_ + "</g></g>\n</svg>\n";
  }

 private:
  static std::string text(int x, int y, const std::string& markup) {
    return "<text x=\"" + std::to_string(x) + "\" y=\"" + std::to_string(y) + "\">" + markup + "</text>";
  }
  static std::string path(const std::string& style, const std::string& outline) {
    return outline.empty() ? "" : "<path " + style + " d=\"" + outline + "\"/>\n";
  }

  void widen_to(int width) { width_ = width > width_ ? width : width_; }

  void add_pages(const Grid& grid) {
    cell_width_ = character_width * (grid.text_width() < 2 ? 2 : grid.text_width()) + 8;
    margin_ = character_width * static_cast<int>(std::to_string(grid.rows).size()) + 8;
    for (int page = 0, x = 0, y = height_; page < grid.pages(); ++page) {
      const int caption_width = character_width * static_cast<int>(grid.captions[page].size());
      const int cells_width = grid.columns * cell_width_;
      const int page_width = margin_ + (cells_width > caption_width ? cells_width : caption_width) + 2;
      if (x > 0 && x + page_width > max_line_of_pages) {
        x = 0;
        y = height_;
      }
      add_page(grid, page, x + margin_, y + row_height * (caption_width > 0 ? 2 : 1));
      widen_to(x + page_width);
      x += page_width + page_gap;
    }
  }

  // (left, top) is the corner of the first cell.
  void add_page(const Grid& grid, int page, int left, int top) {
    const std::string across = "h" + std::to_string(cell_width_);
    const std::string down = "v" + std::to_string(row_height);
    const std::string box = across + down + "h-" + std::to_string(cell_width_) + "z";
    if (!grid.captions[page].empty()) names_ += text(left, top - row_height - 4, escaped(grid.captions[page]));
    for (int row = 0, y = top; row <= grid.rows; ++row, y += row_height) {
      if (row < grid.rows) numbers_ += text(left - margin_ / 2, y + 14, std::to_string(row));
      for (int column = 0, x = left; column <= grid.columns; ++column, x += cell_width_) {
        const std::string corner = "M" + std::to_string(x) + " " + std::to_string(y);
        if (column < grid.columns && grid.line_above(page, row, column)) lines_ += corner + across;
        if (row < grid.rows && grid.line_left(page, row, column)) lines_ += corner + down;
        if (row == grid.rows || column == grid.columns) continue;
        const Grid::Cell& cell = grid.at(page, row, column);
        fills_[cell.colour + 1] += corner + box;
        values_ += text(x + cell_width_ / 2, y + 14, escaped(cell.text));
        if (row == 0) numbers_ += text(x + cell_width_ / 2, y - 5, std::to_string(column));
      }
      if (row < grid.rows) values_ += '\n';
    }
    height_ = top + grid.rows * row_height + page_gap / 2;
  }

  std::string title_;
  int width_ = 1, height_ = 0;
  int cell_width_ = 0, margin_ = 0;       // of the grid being added
  std::string fills_[Grid::colours + 1];  // the first is for cells with no colour
  std::string lines_, values_, names_, numbers_;
};

}  // namespace detail

// One below the other.
inline std::string to_svg(const std::vector<Figure>& figures) {
  detail::SvgWriter writer;
  for (const Figure& figure : figures) writer.add(figure);
  return writer.document();
}

inline std::string to_svg(const Grid& grid, const std::string& title = "") { return to_svg({Figure{title, grid}}); }

}  // namespace weft
