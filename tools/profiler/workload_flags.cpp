// Makes problems from the values of the flags.
#include <cmath>
#include <layout/error.hpp>
#include <tensor/random.hpp>

#include "text.hpp"
#include "workload.hpp"

namespace weft::profiler {
namespace {

template <class Number, class Parse>
std::vector<Number> expand_ranges(const std::vector<std::string>& items, Parse parse) {
  std::vector<Number> values;
  for (const std::string& item : items) {
    const std::vector<std::string> parts = split(item, ':');
    if (parts.size() > 3) throw Error("%s is not a number or start:end:step", quote(item).c_str());
    const auto start = static_cast<double>(parse(parts[0]));
    const double end = parts.size() > 1 ? static_cast<double>(parse(parts[1])) : start;
    const double step = parts.size() > 2 ? static_cast<double>(parse(parts[2])) : 1;
    if (step <= 0) throw Error("the step of %s must be positive", quote(item).c_str());
    if (end < start) throw Error("%s ends before it starts", quote(item).c_str());
    // 0:1:0.1 must reach 1, though ten times the float nearest to 0.1 is a little more.
    const double steps = std::floor((end - start) / step * (std::is_integral_v<Number> ? 1 : 1 + 1e-6));
    if (static_cast<double>(values.size()) + steps >= max_problems) {
      throw Error("%s has more than the limit of %zu values", quote(item).c_str(), max_problems);
    }
    for (int i = 0; i <= static_cast<int>(steps); ++i) values.push_back(static_cast<Number>(start + i * step));
  }
  return values;
}

Type usual_output(Type input) {
  if (is_integer(input)) return Type::s32;
  return is_fp8(input) ? Type::bf16 : input == Type::tf32 ? Type::f32 : input;
}

// Builds one problem; `choose(n)` picks one of n alternatives, and `any_order` gives A or B an order if it has none.
template <class Choose, class AnyOrder>
Problem choose_problem(const Sweep& sweep, Choose choose, AnyOrder any_order) {
  const auto pick = [&]<class T>(const std::vector<T>& values) {
    return values.empty() ? T{} : values[choose(values.size())];
  };
  Problem problem;
  problem.variant = pick(sweep.variant);
  for (const std::vector<std::string>& words : sweep.words)
    problem.variant += (problem.variant.empty() ? "" : " ") + pick(words);
  problem.precision = pick(sweep.precision);
  problem.scales = pick(sweep.scales);
  problem.beta = pick(sweep.beta);
  problem.alpha = pick(sweep.alpha);
  const OperandSpec c = pick(sweep.c);
  const OperandSpec b = pick(sweep.b);
  const OperandSpec a = pick(sweep.a);
  problem.batch_count = pick(sweep.batch_count);
  problem.k = pick(sweep.k);
  problem.n = pick(sweep.n);
  problem.m = pick(sweep.m);

  const Type input = a.type.value_or(b.type.value_or(Type::bf16));
  problem.a = {input, a.order.value_or(any_order(Order::row))};
  problem.b = {b.type.value_or(input), b.order.value_or(any_order(Order::column))};
  problem.c = {c.type.value_or(usual_output(input)), c.order.value_or(Order::row)};
  return problem;
}

}  // namespace

std::vector<int64_t> parse_sizes(const std::vector<std::string>& items, int64_t least) {
  return expand_ranges<int64_t>(items, [&](const std::string& text) { return parse_size(text, least); });
}

std::vector<float> parse_scalars(const std::vector<std::string>& items) {
  return expand_ranges<float>(items, parse_scalar);
}

Workload sweep_workload(const Sweep& sweep) {
  Workload workload;
  for (size_t index = 0;; ++index) {
    size_t rest = index;  // a number whose digits are the choices
    const auto next_digit = [&](size_t base) {
      const size_t digit = rest % base;
      rest /= base;
      return digit;
    };
    Problem problem = choose_problem(sweep, next_digit, [](Order usual) { return usual; });
    if (rest != 0) return workload;
    if (index == max_problems) throw Error("the flags make more than the limit of %zu problems", max_problems);
    workload.problems.push_back(std::move(problem));
  }
}

Workload random_workload(size_t count, uint64_t seed, const Sweep& sweep) {
  constexpr double largest = 16384;
  constexpr int64_t multiple = 64;
  uint64_t draws = 0;
  const auto choose = [&](size_t alternatives) { return random_bits(seed, draws++) % alternatives; };
  const auto any_order = [&](Order) { return choose(2) == 0 ? Order::row : Order::column; };

  Workload workload;
  for (size_t index = 0; index < count; ++index) {
    Problem problem = choose_problem(sweep, choose, any_order);
    problem.suite = "random";
    for (int64_t* size : {&problem.m, &problem.n, &problem.k}) {
      if (*size != 0) continue;
      *size = static_cast<int64_t>(std::pow(largest + 1, random_uniform(seed, draws++, 0, 1)));
      if (index % 2 == 1) *size = (*size + multiple - 1) / multiple * multiple;
    }
    workload.problems.push_back(std::move(problem));
  }
  return workload;
}

}  // namespace weft::profiler
