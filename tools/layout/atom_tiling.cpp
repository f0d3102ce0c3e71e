// Tiles atoms with the library's own constructions.
#include <algorithm>
#include <atoms/tiling.hpp>

#include "atoms.hpp"
#include "operand.hpp"

namespace weft::explorer {
namespace {

using value::Context;
using value::Num;
using value::Tree;

Tree shape_of(Num rows, Num columns) { return to_tree(make_shape(rows.factor, columns.factor)); }

std::vector<AtomOperand> tile_mma(Context& c, const Atom& atom, const std::optional<Tree>& arrangement) {
  std::vector<AtomOperand> operands = atom.operands;
  if (!arrangement) return operands;
  const Num m = operands[0].shape.leaves[0].extent;
  const Num n = operands[1].shape.leaves[0].extent;
  const Tree counts = mode_sizes(c, padded(*arrangement, 2));
  for (AtomOperand& operand : operands) {
    // The depth is the operand's own, since those of a sparse MMA differ. Its E is tiled as A is.
    const Num depth = operand.shape.leaves[1].extent;
    const Tree extents = to_tree(make_shape(m.factor, n.factor, depth.factor));
    const Num tile_m = c.mul(m, counts.leaves[0].extent);
    const Num tile_n = c.mul(n, counts.leaves[1].extent);
    const auto tile = operand.name == "B" ? value::mma_tv_b : operand.name == "C" ? value::mma_tv_c : value::mma_tv_a;
    operand.thread_values = tile(c, operand.thread_values, extents, *arrangement);
    operand.shape = shape_of(operand.name == "B" ? tile_n : tile_m, operand.name == "C" ? tile_n : depth);
  }
  return operands;
}

const AtomOperand& named(const std::vector<AtomOperand>& operands, const std::string& name) {
  const auto found = std::ranges::find(operands, name, &AtomOperand::name);
  if (found != operands.end()) return *found;
  throw Error("--operand must be %s here", operands.size() == 4   ? "A, B, C or E"
                                           : operands.size() == 3 ? "A, B or C"
                                                                  : "S or D");
}

// One instruction, drawn as it lies in memory: a row for each thread that names one.
AtomOperand lone_copy(Context& c, const Atom& atom) {
  const Tree& source = atom.operands[0].thread_values;
  const Tree& destination = atom.operands[1].thread_values;
  const Tree& memory = source.count > destination.count ? source : destination;
  const Num threads = size(c, memory.mode(0));
  const Num rows = size(c, filter(c, memory.mode(0)));
  const Num columns = size(c, memory.mode(1));
  const Tree to_matrix = pair(pair(Tree(rows, {1, 0}), Tree(c.div(threads, rows), {})), Tree(columns, rows));
  const Tree places = compose_layouts(c, right_inverse(c, memory), column_major(c, atom.operands[0].shape));
  return {"", shape_of(rows, columns), compose_layouts(c, to_matrix, places)};
}

// A copy whose registers are a fragment. It may need several of the MMA's tiles, stacked.
AtomOperand copy_of_fragment(Context& c, const Atom& atom, const Tiling& tiling) {
  if (!tiling.mma->is_mma()) throw Error("--mma needs an MMA atom, not %s", tiling.mma->name.c_str());
  const AtomOperand fragment = named(tile_mma(c, *tiling.mma, tiling.arrangement), tiling.operand);
  throw_if_failed(c);
  const Num stack = c.ceil_div(atom.operands[0].shape.leaves[1].extent, size(c, fragment.thread_values.mode(1)));
  return {"", shape_of(c.mul(fragment.shape.leaves[0].extent, stack), fragment.shape.leaves[1].extent),
          stacked_tv(c, fragment.thread_values, fragment.shape, value::integer(stack))};
}

std::vector<AtomOperand> tile_copy(Context& c, const Atom& atom, const Tiling& tiling) {
  if (tiling.arrangement && tiling.mma == nullptr) throw Error("a copy takes --arrangement only with --mma");
  AtomOperand registers;
  if (tiling.mma != nullptr) {
    registers = copy_of_fragment(c, atom, tiling);
  } else if (tiling.threads && tiling.values) {
    registers = {"", copy_tile(c, *tiling.threads, *tiling.values), copy_tv(c, *tiling.threads, *tiling.values)};
  } else {
    registers = lone_copy(c, atom);
  }
  throw_if_failed(c);
  std::vector<AtomOperand> sides;
  sides.reserve(atom.operands.size());
  for (const AtomOperand& side : atom.operands) {
    sides.push_back(
        {side.name, registers.shape, copy_side_tv(c, registers.thread_values, side.thread_values, side.shape)});
  }
  return sides;
}

}  // namespace

std::vector<AtomOperand> tiled_operands(const Atom& atom, const Tiling& tiling) {
  if (atom.is_mma() && (tiling.threads || tiling.mma != nullptr)) {
    throw Error("an MMA is tiled by --arrangement; --threads, --values and --mma are for copies");
  }
  Context c;
  auto operands = atom.is_mma() ? tile_mma(c, atom, tiling.arrangement) : tile_copy(c, atom, tiling);
  throw_if_failed(c);
  if (tiling.operand.empty() || tiling.mma != nullptr) return operands;
  return {named(operands, tiling.operand)};
}

Figure draw_operand(const AtomOperand& operand) {
  const std::string title = operand.name + " " + shape_text(operand.shape) + ": " + layout_text(operand.thread_values);
  // No thread holds an operand that a whole warpgroup reads through a descriptor.
  Context c;
  const value::Leaf first = coalesce(c, operand.thread_values.mode(0)).leaves[0];
  if (is(first.stride, 0) && first.extent.factor >= 128) return {title + "\nin shared memory, read by all threads"};
  return {title, draw_owners(operand.thread_values, operand.shape)};
}

}  // namespace weft::explorer
