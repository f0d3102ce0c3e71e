// The library's atoms by name, and who holds what when they are tiled.
#pragma once

#include <layout/grid.hpp>
#include <optional>

namespace weft::explorer {

// One operand: `thread_values` maps (thread, value) to a column-major index into `shape`.
struct AtomOperand {
  std::string name;
  value::Tree shape;
  value::Tree thread_values;
};

struct Atom {
  std::string name;
  std::string type;                   // the C++ atom; empty where the library has only the layouts
  std::vector<AtomOperand> operands;  // A, B, C and, if sparse, E of an MMA; S and D of a copy, on its register side

  [[nodiscard]] bool is_mma() const { return operands.size() >= 3; }
};

const std::vector<Atom>& atoms();

// By the whole name, or by enough of its parts: "mma.m16n8k16.bf16", "ldmatrix.x4.trans".
const Atom& find_atom(const std::string& name);

struct Tiling {
  std::optional<value::Tree> arrangement = std::nullopt;  // of an MMA
  std::optional<value::Tree> threads = std::nullopt;      // of a copy, with `values`
  std::optional<value::Tree> values = std::nullopt;
  const Atom* mma = nullptr;  // for a copy whose registers are an operand of this MMA
  std::string operand{};      // which to draw; or which operand of `mma`
};

std::vector<AtomOperand> tiled_operands(const Atom& atom, const Tiling& tiling);
Figure draw_operand(const AtomOperand& operand);

}  // namespace weft::explorer
