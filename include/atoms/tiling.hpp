// How atoms are repeated over threads and values into tiled copies and tiled MMAs, on values. Plain C++.
// Each result is a thread-value layout: from (thread, value) to a column-major index into a tile.
#pragma once

#include "../tensor/partition.hpp"

WEFT_VALUE_BEGIN

// `threads` and `values` each map a place to a number. Every thread gets one block shaped like `values`.
constexpr Tree copy_tile(Context& c, const Tree& threads, const Tree& values) {
  return mode_sizes(c, raked_product(c, threads, values));
}
constexpr Tree copy_tv(Context& c, const Tree& threads, const Tree& values) {
  const Tree owners = raked_product(c, threads, values);
  const Tree places = right_inverse(c, owners);
  c.require(c.equal(size(c, places), size(c, owners)), Fault::not_a_numbering, size(c, owners), size(c, places));
  return compose_layouts(c, places, column_major(c, pair(integer(size(c, threads)), integer(size(c, values)))));
}

// From the register side of a tiled copy to its source or destination, given that side of the atom and the atom's
// (threads, values).
constexpr Tree copy_side_tv(Context& c, const Tree& tv, const Tree& side, const Tree& atom) {
  for (int i = 0; i < 2; ++i) {
    const Num whole = size(c, tv.mode(i));
    c.require(c.divides(atom.leaves[i].extent, whole), Fault::atom_indivisible, atom.leaves[i].extent, whole);
  }
  const Tree halves = zipped_divide(c, tv, atom);
  const Tree inside = compose_layouts(c, halves.mode(0), side);
  const Tree repeats = halves.mode(1);
  return pair(coalesce(c, pair(inside.mode(0), repeats.mode(0))), coalesce(c, pair(inside.mode(1), repeats.mode(1))));
}

// The same threads over `count` tiles stacked along mode 0, each thread's values one tile after another.
constexpr Tree stacked_tv(Context& c, const Tree& tv, const Tree& tile, const Tree& count) {
  Tree stack = tile;
  stack.leaves[0].extent = c.mul(stack.leaves[0].extent, count.leaves[0].extent);
  const Tree parts = partition(c, column_major(c, stack), tv, tile);
  return pair(parts.mode(0), pair(parts.mode(1), parts.mode(2)));
}

// One operand of a tiled MMA. `atom` is the instruction's (M,N,K), and `arrangement` maps the place (m,n) of each
// copy of it to its number. The operand spans modes `first` and `second` of (M,N,K).
constexpr Tree mma_tv(Context& c, const Tree& atom_tv, const Tree& atom, const Tree& arrangement, int first,
                      int second) {
  if (arrangement.rank() > 2) c.fail(Fault::tiler_rank, arrangement.rank(), 2);
  const Tree counts = mode_sizes(c, padded(arrangement, 3));
  const Num rows = atom.leaves[first].extent;
  const Num columns = atom.leaves[second].extent;
  const Num tile_rows = c.mul(rows, counts.leaves[first].extent);
  const Tree one = compose_layouts(c, pair(Tree(rows, {1}), Tree(columns, tile_rows)), atom_tv);
  Tree starts;
  for (int i = 0; i < 3; ++i) {
    starts.push(counts.leaves[i].extent, i == first ? rows : i == second ? c.mul(columns, tile_rows) : Num{0});
  }
  const Tree places = right_inverse(c, arrangement);
  c.require(c.equal(size(c, places), size(c, counts)), Fault::not_a_numbering, size(c, counts), size(c, places));
  return pair(pair(one.mode(0), compose_layouts(c, starts.bracket(), places)), one.mode(1));
}
constexpr Tree mma_tv_a(Context& c, const Tree& atom_tv, const Tree& atom, const Tree& arrangement) {
  return mma_tv(c, atom_tv, atom, arrangement, 0, 2);
}
constexpr Tree mma_tv_b(Context& c, const Tree& atom_tv, const Tree& atom, const Tree& arrangement) {
  return mma_tv(c, atom_tv, atom, arrangement, 1, 2);
}
constexpr Tree mma_tv_c(Context& c, const Tree& atom_tv, const Tree& atom, const Tree& arrangement) {
  return mma_tv(c, atom_tv, atom, arrangement, 0, 1);
}

WEFT_VALUE_END
