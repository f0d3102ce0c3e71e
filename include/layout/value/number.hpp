// The integers of the algebra. A Num is a constant, or a multiple of a symbol that stands for a run-time value.
// Arithmetic on constants is done at once; arithmetic on symbols is recorded on a tape, to be run later.
#pragma once

#include "fault.hpp"

WEFT_VALUE_BEGIN

struct Num {
  int64_t factor;
  int symbol;  // 0 for a constant, else the 1-based step of the tape that computes it
};

constexpr bool is(Num x, int64_t constant) { return x.symbol == 0 && x.factor == constant; }
constexpr bool same(Num x, Num y) { return x.symbol == y.symbol && x.factor == y.factor; }

// Conditions are Nums too, 0 or 1. One that depends on a symbol is neither surely true nor surely false.
constexpr bool surely(Num condition) { return condition.symbol == 0 && condition.factor != 0; }
constexpr bool surely_not(Num condition) { return is(condition, 0); }

enum class Op : std::uint8_t { input, add, mul, div, mod, ceil_div, less, equal, both, either, select, require };

struct Step {
  Op op;
  bool narrow;  // the value fits 32 bits
  Fault fault;  // for require: what it means when w is false; x, y and z are then its numbers
  Num w, x, y, z;
  bool word;     // the value fits an unsigned 32 bits, as threadIdx.x does, and so do the operands of a division
  bool indexes;  // set in lowering: the tape only finds the offset of a coordinate
};

// The state of one call into the algebra: its tape, and its first failure.
class Context {
 public:
  static constexpr int max_steps = 1024;

  Failure failure = {};
  bool has_64_bit_input = false;
  bool has_conditions = false;
  int step_count = 0;
  Step steps[max_steps];  // left uninitialised: clearing it would dominate the compile time of a static layout

  // The most steps that exact decisions may take, where a step is about one digit of one index. Compilers bound the
  // work in a constant expression, and the first figure stays well inside the default bounds of nvcc, g++ and clang.
  int64_t exact_limit = __builtin_is_constant_evaluated() ? 1 << 14 : 1 << 26;
  int64_t exact_steps = 0;

  constexpr Context() {}  // NOLINT(modernize-use-equals-default): a defaulted one would let `{}` clear the tape
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  [[nodiscard]] constexpr bool failed() const { return failure.fault != Fault::none; }

  // After a failure every operation still returns, with a meaningless result.
  constexpr void fail(Fault fault, int64_t a = 0, int64_t b = 0, int64_t c = 0) {
    if (failure.fault == Fault::none) failure = {fault, a, b, c};
  }

  // Counts one step of an exact decision. False once it has to stop.
  constexpr bool spend() {
    if (++exact_steps > exact_limit) fail(Fault::too_large_to_decide, exact_limit);
    return failure.fault == Fault::none;
  }

  // Fails now if the condition is surely false; checks at run time if only the run-time values decide.
  constexpr void require(Num condition, Fault fault, Num a = {}, Num b = {}, Num c = {}) {
    if (condition.symbol != 0) {
      has_conditions = true;
      record({Op::require, true, fault, condition, a, b, c});
    } else if (condition.factor == 0) {
      fail(fault, a.factor, b.factor, c.factor);
    }
  }

  constexpr Num input(bool narrow, bool word = false) {
    return record({Op::input, narrow, Fault::none, {step_count}, {}, {}, {}, word});
  }

  [[nodiscard]] constexpr bool narrow(Num x) const {
    if (x.symbol == 0) return x.factor >= INT32_MIN && x.factor <= INT32_MAX;
    return x.factor == 1 && steps[x.symbol - 1].narrow;
  }

  constexpr Num add(Num x, Num y) {
    if (x.symbol == y.symbol) {
      const int64_t sum = checked_sum(x.factor, y.factor);
      return {sum, sum == 0 ? 0 : x.symbol};
    }
    return x.factor == 0 ? y : y.factor == 0 ? x : record(Op::add, false, x, y);
  }

  constexpr Num sub(Num x, Num y) { return add(x, {-y.factor, y.symbol}); }

  constexpr Num mul(Num x, Num y) {
    const int64_t product = checked_product(x.factor, y.factor);
    if (product == 0) return {};
    if (x.symbol == 0 || y.symbol == 0) return {product, x.symbol + y.symbol};
    return {product, record(Op::mul, false, {1, x.symbol}, {1, y.symbol}).symbol};
  }

  // The three divisions take operands that are not negative. Dividing by 0 gives 0.
  constexpr Num div(Num x, Num y) { return divide(Op::div, x, y); }
  constexpr Num ceil_div(Num x, Num y) { return divide(Op::ceil_div, x, y); }
  constexpr Num mod(Num x, Num y) { return divide(Op::mod, x, y); }

  constexpr Num less(Num x, Num y) {
    if (x.symbol == 0 && y.symbol == 0) return {x.factor < y.factor ? 1 : 0};
    return same(x, y) ? Num{0} : record(Op::less, true, x, y);
  }
  constexpr Num equal(Num x, Num y) {
    if (x.symbol == 0 && y.symbol == 0) return {x.factor == y.factor ? 1 : 0};
    return same(x, y) ? Num{1} : record(Op::equal, true, x, y);
  }
  constexpr Num at_most(Num x, Num y) { return equal(less(y, x), {0}); }
  constexpr Num divides(Num divisor, Num x) { return equal(mod(x, divisor), {0}); }

  constexpr Num both(Num x, Num y) {
    if (x.symbol == 0) return x.factor != 0 ? y : x;
    return y.symbol == 0 ? both(y, x) : record(Op::both, true, x, y);
  }
  constexpr Num either(Num x, Num y) {
    if (x.symbol == 0) return x.factor != 0 ? x : y;
    return y.symbol == 0 ? either(y, x) : record(Op::either, true, x, y);
  }
  constexpr Num select(Num condition, Num x, Num y) {
    if (condition.symbol == 0) return condition.factor != 0 ? x : y;
    return same(x, y) ? x : record({Op::select, narrow(x) && narrow(y), Fault::none, condition, x, y, {}});
  }

  constexpr Num min(Num x, Num y) { return select(less(y, x), y, x); }
  constexpr Num max(Num x, Num y) { return select(less(x, y), y, x); }
  constexpr Num abs(Num x) { return max(x, {-x.factor, x.symbol}); }

 private:
  constexpr int64_t checked_sum(int64_t x, int64_t y) {
    if (y > 0 ? x <= INT64_MAX - y : x >= -INT64_MAX - y) return x + y;
    fail(Fault::overflow, x, y);
    return 1;
  }

  constexpr int64_t checked_product(int64_t x, int64_t y) {
    if (y == 0 || (x < 0 ? -x : x) <= INT64_MAX / (y < 0 ? -y : y)) return x * y;
    fail(Fault::overflow, x, y);
    return 1;
  }

  [[nodiscard]] constexpr bool word(Num x) const {
    return narrow(x) || (x.symbol != 0 && x.factor == 1 && steps[x.symbol - 1].word);
  }

  constexpr Num divide(Op op, Num x, Num y) {
    if (x.factor == 0 || y.factor == 0) return {};
    if ((y.symbol == 0 || y.symbol == x.symbol) && x.factor % y.factor == 0) {
      return op == Op::mod ? Num{} : Num{x.factor / y.factor, x.symbol - y.symbol};
    }
    if (x.symbol != 0 || y.symbol != 0) {
      const bool shrinks = op == Op::mod || (op == Op::div && y.symbol == 0 && y.factor > 1);
      return record({op, narrow(y) && (shrinks ? word(x) : narrow(x)), Fault::none, {}, x, y, {}, word(x) && word(y)});
    }
    return {op == Op::mod ? x.factor % y.factor : x.factor / y.factor + (op == Op::ceil_div ? 1 : 0)};
  }

  constexpr Num record(Op op, bool is_narrow, Num x, Num y) {
    return record({op, is_narrow, Fault::none, {}, x, y, {}});
  }

  // Equal steps share a symbol, so that `same` sees through repeated arithmetic.
  constexpr Num record(const Step& step) {
    for (int i = 0; i < step_count; ++i) {
      const Step& old = steps[i];
      if (old.op == step.op && same(old.x, step.x) && same(old.y, step.y) && same(old.w, step.w)) return {1, i + 1};
    }
    if (step_count == max_steps) throw Error("a layout operation needs more than %d run-time steps", max_steps);
    steps[step_count++] = step;
    return {1, step_count};
  }
};

constexpr void throw_if_failed(const Context& c) {
  if (c.failed()) throw to_error(c.failure);
}

WEFT_VALUE_END
