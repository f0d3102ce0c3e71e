#include "explain.hpp"

#include "evaluate.hpp"

namespace weft::explorer {
namespace {

using value::Context;
using value::Leaf;
using value::Tree;

std::string number(value::Num x) { return std::to_string(x.factor); }

// The first few of item(0), ..., item(count - 1).
template <class Item>
std::string sequence(int64_t count, Item item) {
  constexpr int64_t shown = 12;
  std::string text;
  for (int64_t i = 0; i < count && i < shown; ++i) text += (i == 0 ? "" : " ") + item(i);
  return count > shown ? text + " ..." : text;
}

// Every verdict comes from the library; this only asks it about the parts. A part with no answer throws.
class Explainer {
 public:
  Explainer(Context& context, std::ostream& out, std::string indent = "")
      : c(context), out_(out), indent_(std::move(indent)) {}

  using Steps = void (Explainer::*)(const Tree&, const Tree&);

  void by_mode(const Tree& a, const Tree& tiler, Steps steps) {
    if (tiler.is_underscore()) return say("'_' leaves " + layout_text(a) + " as it is.");
    if (!tiler.is_tuple()) return (this->*steps)(a, tiler);
    say("The tiler " + tiler_text(tiler) + " goes mode by mode.");
    for (int i = 0; i < tiler.rank() && tiler.rank() <= a.rank(); ++i) {
      say("Mode " + std::to_string(i) + ":");
      nested().by_mode(a.mode(i), tiler.mode(i), steps);
    }
  }

  void composition(const Tree& a, const Tree& b) {
    say("Compose A = " + layout_text(a) + " with B = " + layout_text(b) + ", so that R(i) = A(B(i)).");
    const Tree digits = merged_leaves(c, a, true).bracket_several();
    say("A coalesces to " + layout_text(digits) + "; an index is read as digits in the shape " + shape_text(digits) +
        ".");
    Tree parts;
    for (const Leaf& leaf : b) parts.append(walk(digits, Tree(leaf.extent, leaf.stride, leaf.axis)));
    const Tree result = compose_layouts(c, a, b);
    if (c.failure.fault != value::Fault::too_large_to_decide && c.failed()) show_carry(a, b, parts);
    throw_if_failed(c);
    if (b.count > 1) say("The parts add up without a carry that changes a value: R = " + layout_text(result));
  }

  void complement(const Tree& a, const Tree& bound) {
    say("Complement A = " + layout_text(a) + " in " + number(size(c, bound)) + ": where copies of A go, to fill it.");
    const value::Gaps gaps = gap_steps(a);
    const Tree result = complement_within(c, a, bound);
    throw_if_failed(c);
    say("The pattern spans " + number(gaps.leaves.leaves[gaps.leaves.count - 1].stride) +
        ", and repeats until it reaches " + number(size(c, bound)) + ": the complement is " + layout_text(result));
  }

  void divide(const Tree& a, const Tree& tile) {
    say("Divide A = " + layout_text(a) + " by the tile " + layout_text(tile) + ".");
    say("1. The complement of the tile says where each tile starts.");
    const Tree whole = size_of(c, a);
    nested().complement(tile, whole);
    const Tree places = pair(tile, complement_within(c, tile, whole));
    if (!surely(find_gaps(c, tile).tiles)) {
      say("FAILS: the copies of the tile do not fill an interval, so elements of A would be in no tile.");
      divide_layouts(c, a, tile);
      throw_if_failed(c);
    }
    if (const int64_t covered = size(c, filter(c, places)).factor; covered > size(c, a).factor) {
      say("   The tiles cover " + std::to_string(covered) + ", so the last hangs over the edge.");
    }
    say("2. Composing A with (tile, complement) gives (place in a tile, which tile).");
    nested().composition(a, places);
  }

  void product(const Tree& a, const Tree& b) {
    say("Repeat A = " + layout_text(a) + " as B = " + layout_text(b) + " says.");
    say("1. The complement of A, with no bound, lists the places for a copy.");
    const Tree places = merged_leaves(c, nested().gap_steps(a).leaves, true).bracket_several();
    say("2. Composing it with B picks the places; the product is (A, that).");
    nested().composition(places, b);
  }

 private:
  void say(const std::string& line) { out_ << indent_ << line << '\n'; }
  Explainer nested() { return {c, out_, indent_ + "   "}; }

  // What one leaf of B becomes.
  Tree walk(const Tree& digits, const Tree& leaf) {
    const int64_t count = size(c, leaf).factor;
    const auto index = [&](int64_t i) { return value::integer({value_at(c, leaf, i), 0}); };
    const auto row = [&](const char* label, auto item) { nested().say(label + sequence(count, item)); };
    say("B's leaf " + layout_text(leaf) + ":");
    row("indices ", [&](int64_t i) { return shape_text(index(i)); });
    if (digits.count > 1) row("digits  ", [&](int64_t i) { return shape_text(idx2crd(c, index(i), digits)); });
    row("values  ", [&](int64_t i) { return shape_text(evaluate(c, digits, index(i))); });
    throw_if_failed(c);
    const Tree part = compose_layouts(c, digits, leaf);
    if (c.failed()) {
      const bool decided = c.failure.fault != value::Fault::too_large_to_decide && enumerable(digits);
      nested().say(decided ? "FAILS: no layout has these values." : "FAILS: the quick rule does not apply.");
    }
    throw_if_failed(c);
    nested().say("These are the layout " + layout_text(part));
    return part;
  }

  // Each leaf has an answer, but their sum is wrong somewhere.
  void show_carry(const Tree& a, const Tree& b, const Tree& parts) {
    Context search;
    for_all(search, enumerable(a) ? size(search, b).factor : 0, [&](int64_t i) {
      const int64_t index = value_at(search, b, i);
      if (value_at(search, parts, i) == value_at(search, a, index)) return true;
      say("FAILS: at B's coordinate " + shape_text(idx2crd(search, value::integer({i, 0}), b)) +
          " the parts add up to " + std::to_string(value_at(search, parts, i)) + ", but A(" + std::to_string(index) +
          ") = " + std::to_string(value_at(search, a, index)) + ".");
      return false;
    });
  }

  value::Gaps gap_steps(const Tree& a) {
    const value::Moves moves(c, a);
    const auto leaf_text = [&](int64_t k) {
      return number(moves.moves[k].extent) + ":" + number(moves.moves[k].stride);
    };
    say(moves.count == 0 ? "No leaf of A moves."
                         : "The leaves that move, by stride: " + sequence(moves.count, leaf_text));
    value::Gaps gaps = find_gaps(c, a);
    if (c.failure.fault == value::Fault::overlap) show_overlap(filter_of(a));
    throw_if_failed(c);
    if (gaps.leaves.count <= moves.count) {
      say("They interleave without colliding, so whole copies go end to end.");
      return gaps;
    }
    for (int k = 0; k < moves.count; ++k) {
      const Leaf& gap = gaps.leaves.leaves[k];
      const int64_t spare = c.abs(moves.moves[k].stride).factor % gap.stride.factor;
      nested().say(
          leaf_text(k) + ": the smaller strides span " + number(gap.stride) + ", so below it " +
          (is(gap.extent, 1) ? "no further copy fits" : "go the copies " + layout_text({gap.extent, gap.stride})) +
          (spare == 0 ? "" : ", and a hole of " + std::to_string(spare) + " stays"));
    }
    return gaps;
  }

  static Tree filter_of(const Tree& a) {
    Context fresh;
    return filter(fresh, a);
  }

  void show_overlap(const Tree& moving) {
    Context search;
    value::Search indices(search, moving);
    for_all(search, size(search, moving).factor, [&](int64_t i) {
      const int64_t x = value_at(search, moving, i);
      const int64_t other = indices.index_in(x, x);
      if (other == i || other < 0) return true;
      const auto place = [&](int64_t j) { return shape_text(idx2crd(search, value::integer({j, 0}), moving)); };
      say("FAILS: " + layout_text(moving) + " has the value " + std::to_string(x) + " at both " + place(other) +
          " and " + place(i) + ".");
      return false;
    });
  }

  Context& c;
  std::ostream& out_;
  std::string indent_;
};

}  // namespace

void explain(const Expression& expression, std::ostream& out) {
  if (expression.kind == Expression::Kind::chain && expression.parts.size() == 2) {
    return explain({Expression::Kind::call, expression.column, 0, 0, "composition", expression.parts}, out);
  }
  const std::string& name = expression.name;
  const bool pairs_modes = name == "blocked_product" || name == "raked_product";
  const Explainer::Steps steps = name == "composition"        ? &Explainer::composition
                                 : name.ends_with("_divide")  ? &Explainer::divide
                                 : name.ends_with("_product") ? &Explainer::product
                                                              : nullptr;
  if (expression.kind != Expression::Kind::call || (steps == nullptr && name != "complement")) {
    throw SyntaxError(expression.column, "explain needs a call to composition, complement, a divide or a product");
  }
  Context c;
  const Call call = arguments_of(c, expression);
  Explainer explainer(c, out);
  if (steps == nullptr) {
    explainer.complement(call.layout(0), call.count() == 2 ? call.shape(1) : cosize_of(c, call.layout(0)));
  } else if (call[0].kind == Operand::Kind::swizzle) {
    out << "The swizzle is applied to each value of the layout.\n";
  } else if (pairs_modes) {
    explainer.product(call.layout(0), evaluate_layout(c, expression.parts[1]).tree());
  } else {
    explainer.by_mode(call.inner(0), call.tiler(1), steps);
  }
  Context fresh;
  const Operand result = evaluate(fresh, expression);
  if (name.find('_') != std::string::npos && !name.starts_with("logical")) out << name << " regroups these modes.\n";
  out << "Result: " << to_string(result) << '\n';
}

}  // namespace weft::explorer
