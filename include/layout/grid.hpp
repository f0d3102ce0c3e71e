// A picture of a layout, before it becomes text or SVG. Host only.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "concrete.hpp"

namespace weft {

// Mode 0 runs down and mode 1 across. Further modes make pages, and a layout of rank 1 is one row.
struct Grid {
  static constexpr int64_t max_cells = 1 << 16;
  static constexpr int colours = 8;

  struct Cell {
    std::string text;
    int colour = -1;   // below `colours`, or -1 for none
    int64_t tile = 0;  // a line parts neighbours in different tiles
  };

  int rows = 0;
  int columns = 0;
  std::vector<std::string> captions;  // one for each page
  std::vector<Cell> cells;            // in the layout's own order

  // Blank cells, one for each coordinate of `shape`.
  explicit Grid(const value::Tree& shape) {
    value::Context c;
    const int64_t count = size(c, shape).factor;
    value::throw_if_failed(c);
    if (count > max_cells) {
      throw Error("%lld cells are past the limit of %lld for a picture: draw a slice or a tile",
                  static_cast<long long>(count), static_cast<long long>(max_cells));
    }
    if (count == 0) return;
    rows = shape.rank() == 1 ? 1 : static_cast<int>(size(c, shape.mode(0)).factor);
    columns = static_cast<int>(size(c, shape.mode(shape.rank() == 1 ? 0 : 1)).factor);
    cells.resize(count);
    captions.resize(count / rows / columns, shape.rank() > 2 ? "(_,_" : "");
    for (int64_t mode = 2, step = 1; mode < shape.rank(); ++mode) {
      const int64_t extent = size(c, shape.mode(static_cast<int>(mode))).factor;
      for (int page = 0; page < pages(); ++page) {
        captions[page] += "," + std::to_string(page / step % extent) + (mode + 1 == shape.rank() ? ")" : "");
      }
      step *= extent;
    }
  }

  [[nodiscard]] int pages() const { return static_cast<int>(captions.size()); }
  [[nodiscard]] const Cell& at(int page, int row, int column) const {
    return cells[row + static_cast<size_t>(rows) * (column + static_cast<size_t>(columns) * page)];
  }

  // Whether a line runs along the top, or the left, of a cell. Row `rows` and column `columns` give the far edges.
  [[nodiscard]] bool line_above(int page, int row, int column) const {
    return row == 0 || row == rows || at(page, row - 1, column).tile != at(page, row, column).tile;
  }
  [[nodiscard]] bool line_left(int page, int row, int column) const {
    return column == 0 || column == columns || at(page, row, column - 1).tile != at(page, row, column).tile;
  }

  // Of the longest text, or column number.
  [[nodiscard]] int text_width() const {
    size_t width = std::to_string(columns - 1).size();
    for (const Cell& cell : cells) width = cell.text.size() > width ? cell.text.size() : width;
    return static_cast<int>(width);
  }
};

struct Figure {
  std::string title;  // of one line or several
  std::optional<Grid> grid = std::nullopt;
};

namespace detail {

// Light enough for dark text, as 0xRRGGBB.
inline constexpr unsigned palette[Grid::colours] = {0xaecbfa, 0xa1e4e0, 0xb7e4a8, 0xf3ee9a,
                                                    0xfdd09a, 0xf9b1a8, 0xf5b8dd, 0xd0bdf4};

// For each index of `layout`, the number of the tile that holds it.
inline std::vector<int64_t> tile_numbers(value::Context& c, const value::Tree& layout, const value::Tree& tiler) {
  const int64_t count = size(c, layout).factor;
  std::vector<int64_t> tiles(count);
  if (tiler.is_tuple()) {
    for (int64_t mode = 0, step = 1, tiles_so_far = 1; mode < tiler.rank() && mode < layout.rank(); ++mode) {
      const auto part = tile_numbers(c, layout.mode(static_cast<int>(mode)), tiler.mode(static_cast<int>(mode)));
      const auto extent = static_cast<int64_t>(part.size());
      int64_t last = 0;
      for (const int64_t tile : part) last = tile > last ? tile : last;
      for (int64_t i = 0; i < count; ++i) tiles[i] += tiles_so_far * part[i / step % extent];
      step *= extent;
      tiles_so_far *= last + 1;
    }
  } else if (!tiler.is_underscore()) {
    const value::Tree places = divide_layouts(c, value::integer({count, 0}), filter(c, tiler));
    const int64_t tile_size = size(c, places.mode(0)).factor;
    value::Search search(c, places);
    for (int64_t i = 0; i < count && !c.failed(); ++i) tiles[i] = search.index_in(i, i) / tile_size;
  }
  return tiles;
}

inline void outline(Grid& grid, const value::Tree& layout, const value::Tree& tiler) {
  value::Context c;
  if (tiler.is_tuple() && tiler.rank() > layout.rank()) c.fail(value::Fault::tiler_rank, tiler.rank(), layout.rank());
  const std::vector<int64_t> tiles = tile_numbers(c, layout, tiler);
  value::throw_if_failed(c);
  for (size_t i = 0; i < tiles.size(); ++i) grid.cells[i].tile = tiles[i];
}

// Each mode's first part, which is the tile of a logical divide and the block of a blocked product.
inline value::Tree inner_blocks(const value::Tree& layout) {
  value::Context c;
  value::Tree tiler;
  for (int i = 0; i < layout.rank(); ++i) {
    const value::Num first = size(c, layout.mode(i).mode(0));
    tiler.push(is(first, 1) ? size(c, layout.mode(i)) : first, {1, 0});
  }
  return tiler.bracket_tuple();
}

inline void fill_with_coordinates(Grid& grid, const value::Tree& layout) {
  value::Context c;
  for (size_t i = 0; i < grid.cells.size(); ++i) {
    std::string& text = grid.cells[i].text;
    for (const value::Leaf& part : evaluate(c, layout, value::integer({static_cast<int64_t>(i), 0}))) {
      text += (text.empty() ? "(" : ",") + std::to_string(part.extent.factor);
    }
    text += ")";
  }
  value::throw_if_failed(c);
}

// Colours rise with the value; under a swizzle they cycle with the runs that it moves.
inline void fill_with_offsets(Grid& grid, const value::Swizzled& layout) {
  value::Context c;
  std::vector<int64_t> values(grid.cells.size());
  int64_t low = INT64_MAX;
  int64_t high = INT64_MIN;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = value_at(c, layout, static_cast<int64_t>(i));
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  value::throw_if_failed(c);
  const auto above_low = [&](int64_t x) { return static_cast<uint64_t>(x) - static_cast<uint64_t>(low); };
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t band = layout.swizzle.bits > 0 ? static_cast<uint64_t>(values[i]) >> layout.swizzle.base
                                                  : above_low(values[i]) / (above_low(high) / Grid::colours + 1);
    grid.cells[i] = {std::to_string(values[i]), static_cast<int>(band % Grid::colours)};
  }
}

}  // namespace detail

// The values of a layout. Nested modes are outlined.
template <class L>
Grid draw(const L& typed) {
  const value::Swizzled layout = to_value(typed);
  Grid grid(layout.inner);
  if (grid.cells.empty()) return grid;
  if (layout.inner.has_axes()) {
    detail::fill_with_coordinates(grid, layout.inner);
  } else {
    detail::fill_with_offsets(grid, layout);
  }
  detail::outline(grid, layout.inner, detail::inner_blocks(layout.inner));
  return grid;
}

// The values of a layout, outlined and coloured by the tiles into which `tiler` divides it.
template <class L, class Tiler>
Grid draw_tiles(const L& layout, const Tiler& tiler) {
  Grid grid = draw(layout);
  if (!grid.cells.empty()) detail::outline(grid, to_value(layout).inner, to_tree(tiler));
  for (Grid::Cell& cell : grid.cells) cell.colour = static_cast<int>(cell.tile % Grid::colours);
  return grid;
}

// Which thread holds each element of `shape`, and as which of its values. `thread_values` maps (thread, value) to a
// column-major index. Of several holders the lowest thread is named, with a "+".
template <class L, class S>
Grid draw_owners(const L& thread_values, const S& shape) {
  const value::Tree layout = to_value(thread_values).inner;
  Grid grid(to_tree(shape));
  value::Context c;
  if (layout.rank() != 2) throw Error("a (thread, value) layout has rank 2, not %d", layout.rank());
  require_offsets(c, layout);
  const int64_t threads = size(c, layout.mode(0)).factor;
  const int64_t count = size(c, layout).factor;
  if (count > 16 * Grid::max_cells) {
    throw Error("%lld (thread, value) pairs are past the limit of %lld for a picture", static_cast<long long>(count),
                static_cast<long long>(16 * Grid::max_cells));
  }
  for (int64_t i = 0; i < count && !c.failed(); ++i) {
    const int64_t thread = i / (count / threads);
    const int64_t slot = i % (count / threads);
    const int64_t index = value_at(c, layout, thread + threads * slot);
    if (index < 0 || index >= static_cast<int64_t>(grid.cells.size())) {
      throw Error("thread %lld, value %lld holds element %lld, but the shape has only %zu",
                  static_cast<long long>(thread), static_cast<long long>(slot), static_cast<long long>(index),
                  grid.cells.size());
    }
    Grid::Cell& cell = grid.cells[index];
    if (cell.text.empty()) {
      // Eight consecutive threads differ in colour, and so do those 4, 8 or 16 apart. Lines part the warps.
      const auto colour = static_cast<int>((thread + thread / 8) % Grid::colours);
      cell = {"T" + std::to_string(thread) + "V" + std::to_string(slot), colour, thread / 32};
    } else if (cell.text.back() != '+') {
      cell.text += '+';
    }
  }
  value::throw_if_failed(c);
  return grid;
}

}  // namespace weft
