#include "product.hpp"

#include <cmath>
#include <numbers>

namespace weft::test {
namespace {

// Multiples of a step that the type holds exactly, and that leaves room in the sums.
std::vector<float> fill_on_grid(GuardedMatrix& x, uint64_t seed, bool shared) {
  const AnyMatrix& view = x.view();
  const double steps = is_fp8(view.type) ? 4 : 16, step = is_integer(view.type) ? 1 : 1 / steps;
  std::vector<float> values;
  for (int64_t batch = 0; batch < view.batch_count; ++batch) {
    for (int64_t i = 0; i < view.rows * view.columns; ++i) {
      const double value = step * std::rint(random_uniform(seed + (shared ? 0 : 2 * batch), i, -steps, steps));
      x.set(i / view.columns, i % view.columns, value, batch);
      values.push_back(static_cast<float>(value));
    }
  }
  return values;
}

GuardedMatrix uploaded(GuardedMatrix x, uint64_t seed) {
  if (seed != 0) x.fill_random(seed);
  x.upload();
  return x;
}

testing::AssertionResult check(GuardedMatrix& output,
                               const std::function<Expected(int64_t, int64_t, int64_t)>& expect) {
  output.download();
  const AnyMatrix& view = output.view();
  if (!output.guards_intact()) return testing::AssertionFailure() << "memory round the output was written";
  for (int64_t batch = 0; batch < view.batch_count; ++batch) {
    for (int64_t i = 0; i < view.rows * view.columns; ++i) {
      const int64_t row = i / view.columns, column = i % view.columns;
      const double actual = output.get(row, column, batch);
      const Expected expected = expect(row, column, batch);
      if (std::isnan(expected.value) ? std::isnan(actual) : error_ratio(actual, expected, view.type) <= 1) continue;
      return testing::AssertionFailure() << "(" << row << ", " << column << ") of matrix " << batch << " is " << actual
                                         << ", not " << expected.value;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace

ExactProduct::ExactProduct(const Case& test, bool gated)
    : a(test.input, test.m, test.k, test.batch_count, test.a),
      b(test.input, test.k, test.n * (gated ? 2 : 1), test.batch_count, test.b),
      options{.alpha = test.alpha.real, .max_sms = test.max_sms, .kernel = test.kernel, .split_k = test.split_k},
      test_(test) {
  const int64_t n = b.view().columns, rows = test.batch_count * test.m;
  sums_.resize(rows * n);
  if (test.alpha.real != 0) {
    const std::vector<float> left = fill_on_grid(a, test.seed, test.a.batching == Batching::broadcast);
    const std::vector<float> right = fill_on_grid(b, test.seed + 1, test.b.batching == Batching::broadcast);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < test.k; ++k) {
        const double factor = test.alpha.real * left[row * test.k + k];
        for (int64_t j = 0; j < n; ++j) sums_[row * n + j] += factor * right[(row / test.m * test.k + k) * n + j];
      }
    }
  }
  a.upload();
  b.upload();
  alpha_.fill(static_cast<float>(test.alpha.real));
  if (test.scalars_on_device) options.alpha = on_device(alpha_.device());
  if (!test.workspace) options.workspace = {workspace_.device(), workspace_.bytes()};
}

GuardedMatrix ExactProduct::input(Type type, Storage storage) const {
  return uploaded({type, test_.m, test_.n, test_.batch_count, storage}, test_.seed + 100);
}

GuardedMatrix ExactProduct::output(Type type, Storage storage) const {
  return uploaded({type, test_.m, test_.n, test_.batch_count, storage}, 0);
}

GuardedMatrix ExactProduct::vector(Type type, int64_t length, int stride) const {
  return uploaded({type, length, 1, test_.batch_count, {.padding = stride - 1, .offset = 1}},
                  test_.seed + 200 + length + stride);
}

GuardedMatrix ExactProduct::totals(Per per) const {
  return uploaded({Type::f32, per == Per::row ? test_.m : per == Per::column ? test_.n : 1, 1, test_.batch_count}, 0);
}

testing::AssertionResult holds(GuardedMatrix& output, const Formula& formula, double slack) {
  return check(output, [&](int64_t row, int64_t column, int64_t batch) {
    const double value = formula(row, column, batch);
    return Expected{value, slack * (1 + std::abs(value))};
  });
}

testing::AssertionResult holds_totals(GuardedMatrix& totals, Reduce how, Per per, int64_t rows, int64_t columns,
                                      const Formula& formula) {
  return check(totals, [&](int64_t item, int64_t /*column*/, int64_t batch) {
    const int64_t count = per == Per::row ? columns : per == Per::column ? rows : rows * columns;
    DotProduct sum;
    for (int64_t i = 0; i < count; ++i) {
      sum.add(per == Per::row      ? formula(item, i, batch)
              : per == Per::column ? formula(i, item, batch)
                                   : formula(i / columns, i % columns, batch),
              1);
    }
    if (std::isnan(sum.sum)) return Expected{sum.sum};
    return how == Reduce::sum ? Expected{sum.sum, 1e-6 * sum.magnitude} : Expected{sum.largest_a, 1e-6 * sum.largest_a};
  });
}

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::relu: return x < 0 ? 0 : x;
    case Activation::gelu: return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case Activation::gelu_tanh:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case Activation::silu: return x / (1 + std::exp(-x));
    default: return x;
  }
}

}  // namespace weft::test
