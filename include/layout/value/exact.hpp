// Decisions by enumeration, for layouts of constants on which a quick rule gives no verdict.
#pragma once

#include "structure.hpp"

WEFT_VALUE_BEGIN

constexpr bool enumerable(const Tree& layout) { return !layout.has_symbols() && !layout.has_axes(); }

// L(index), with the last leaf unbounded and L(-i) = -L(i). It makes no calls, since compilers ration those.
constexpr int64_t value_at(Context& c, const Tree& layout, int64_t index) {
  uint64_t sum = 0;
  double reach = 0;
  for (int i = 0; index != 0 && i < layout.count; ++i, ++c.exact_steps) {
    const int64_t extent = i + 1 == layout.count ? 0 : layout.leaves[i].extent.factor;
    const int64_t stride = layout.leaves[i].stride.factor;
    const int64_t digit = extent == 0 ? index : index % extent;
    index = extent == 0 ? 0 : index / extent;
    const double term = static_cast<double>(digit) * static_cast<double>(stride);
    reach += term < 0 ? -term : term;
    if (reach >= 0x1.fffffffffp62) {
      c.fail(Fault::overflow, digit, stride);
      return 0;
    }
    sum += static_cast<uint64_t>(digit) * static_cast<uint64_t>(stride);
  }
  return static_cast<int64_t>(sum);
}

// Whether holds(i) for every i < count. An early exception settles it at any size; a proof must fit the limit.
template <class Predicate>
constexpr bool for_all(Context& c, int64_t count, Predicate holds) {
  for (int64_t i = 0; i < count; ++i) {
    if (!c.spend() || !holds(i)) return false;
  }
  return true;
}

// Appends to `result`, as one mode, the only layout that could have values f(0), ..., f(count - 1): the first break
// in the progression fixes each extent. The caller checks the remaining points. False if the extents do not divide.
template <class Function>
constexpr bool fit_layout(Context& c, int64_t count, Function f, Tree& result) {
  const int first = result.count;
  for (int64_t step = 1; step < count;) {
    const int64_t stride = f(step);
    const int64_t rest = count / step;
    int64_t extent = 2;
    while (extent < rest && c.spend() && f(extent * step) == c.mul({extent}, {stride}).factor) ++extent;
    if (c.failed() || rest % extent != 0) return false;
    result.push({extent}, {stride});
    step *= extent;
  }
  result.bracket_several(first);
  return true;
}

// Runs the quick rule; if that fails on constants, `exact(result)` has the last word. Where it finds that there is no
// answer, the quick rule's complaint is the reason given.
template <class Quick, class Exact>
constexpr Tree decide(Context& c, bool constants, Quick quick, Exact exact) {
  const bool sound = !c.failed();
  Tree result = quick();
  if (!sound || !constants || !c.failed()) return result;
  const Failure complaint = c.failure;
  c.failure = {};
  if (Tree answer; exact(answer)) return answer;
  c.fail(complaint.fault, complaint.a, complaint.b, complaint.c);
  return result;
}

WEFT_VALUE_END
