#include "conv_case.hpp"

#include <cmath>
#include <tensor/random.hpp>

namespace weft::test {
namespace {

enum class Which : std::uint8_t { x, w, y };

GuardedMatrix tensor(const ConvCase& test, int operand) {
  using enum Which;
  constexpr Which roles[][3] = {{x, w, y}, {y, w, x}, {x, y, w}};
  const Which which = roles[static_cast<int>(test.kind)][operand];
  const Convolution& conv = test.conv;
  const Type type = operand == 2 ? test.output : test.input;
  if (which == w) return {type, conv.k, conv.taps() * conv.c, 1, {.offset = test.images.offset}};
  return {type, which == x ? conv.input_pixels() : conv.output_pixels(), which == x ? conv.c : conv.k, 1, test.images};
}

std::vector<float> dense(const GuardedMatrix& x) {
  std::vector<float> values;
  for (int64_t row = 0; row < x.view().rows; ++row) {
    for (int64_t column = 0; column < x.view().columns; ++column)
      values.push_back(static_cast<float>(x.get(row, column)));
  }
  return values;
}

// The pixel of x that a pixel of y reads through a tap, or -1.
int64_t source_of(const Convolution& conv, int64_t pixel, int64_t tap) {
  int64_t source = 0, scale = 1;
  for (int i = 0; i < 3; ++i) {
    const ConvAxis axis = conv.axis(i);
    const int64_t place = pixel % axis.output() * axis.stride + tap % axis.filter * axis.dilation - axis.padding;
    if (place < 0 || place >= axis.input) return -1;
    source += place * scale;
    scale *= axis.input;
    pixel /= axis.output();
    tap /= axis.filter;
  }
  return source + pixel * scale;
}

double old_value(int64_t row, int64_t column) { return static_cast<double>((row * 3 + column) % 7 - 3); }

std::ostream& operator<<(std::ostream& out, const Spatial& x) { return out << x.d << 'x' << x.h << 'x' << x.w; }

}  // namespace

std::ostream& operator<<(std::ostream& out, const ConvCase& test) {
  const Convolution& conv = test.conv;
  return out << name_of(test.kind) << ' ' << conv.rank() << "-D n " << conv.n << " input " << conv.input << " c "
             << conv.c << " k " << conv.k << " filter " << conv.filter << " stride " << conv.stride << " padding "
             << conv.padding << " dilation " << conv.dilation << ' ' << name_of(test.input) << '>'
             << name_of(test.output) << " offset " << test.images.offset << " ld + " << test.images.padding << " alpha "
             << test.alpha << " beta " << test.beta << " split_k " << test.split_k << " max_sms " << test.max_sms
             << " workspace " << test.workspace << " by " << (test.kernel != nullptr ? test.kernel : "choice");
}

void fill_small_integers(GuardedMatrix& x, uint64_t seed) {
  for (int64_t row = 0, index = 0; row < x.view().rows; ++row) {
    for (int64_t column = 0; column < x.view().columns; ++column)
      x.set(row, column, static_cast<double>(random_bits(seed, index++) % 7) - 3);
  }
}

ConvRun::ConvRun(const ConvCase& test)
    : a(tensor(test, 0)),
      b(tensor(test, 1)),
      d(tensor(test, 2)),
      options{.alpha = test.alpha,
              .beta = test.beta,
              .max_sms = test.max_sms,
              .kernel = test.kernel,
              .split_k = test.split_k},
      test_(test) {
  if (!test.workspace) options.workspace = {workspace_.device(), 4};
  if (test.alpha != 0) {
    fill_small_integers(a, 1);
    fill_small_integers(b, 2);
  }
  for (int64_t row = 0; row < d.view().rows && test.beta != 0; ++row) {
    for (int64_t column = 0; column < d.view().columns; ++column) d.set(row, column, old_value(row, column));
  }
  upload();
}

void ConvRun::upload() {
  for (GuardedMatrix* x : {&a, &b, &d}) x->upload();
}

std::vector<double> ConvRun::sums() const {
  const Convolution& conv = test_.conv;
  const int64_t taps = conv.taps(), pixels = conv.output_pixels();
  const std::vector<float> first = dense(a), second = dense(b);
  std::vector<double> sums(d.view().rows * d.view().columns);
  for (int64_t pixel = 0; pixel < pixels && test_.alpha != 0; ++pixel) {
    for (int64_t tap = 0; tap < taps; ++tap) {
      const int64_t source = source_of(conv, pixel, tap);
      for (int64_t k = 0; k < conv.k && source >= 0; ++k) {
        const int64_t x = source * conv.c, w = (k * taps + tap) * conv.c, y = pixel * conv.k + k;
        if (test_.kind == ConvKind::forward) {
          for (int64_t c = 0; c < conv.c; ++c) sums[y] += first[x + c] * second[w + c];
        } else if (test_.kind == ConvKind::backward_data) {
          for (int64_t c = 0; c < conv.c; ++c) sums[x + c] += first[y] * second[w + c];
        } else {
          for (int64_t c = 0; c < conv.c; ++c) sums[w + c] += first[x + c] * second[y];
        }
      }
    }
  }
  return sums;
}

testing::AssertionResult ConvRun::verify(const Finish& finish, double slack) {
  check_cuda(cudaDeviceSynchronize(), "finish the convolution");
  d.download();
  if (!d.guards_intact()) return testing::AssertionFailure() << test_ << ": wrote outside the result";
  if (!a.device_matches_host() || !b.device_matches_host())
    return testing::AssertionFailure() << test_ << ": wrote an input";
  const std::vector<double> exact = sums();
  const int64_t columns = d.view().columns;
  GuardedMatrix rounded(test_.output, 1, 1);
  for (int64_t i = 0; i < std::ssize(exact); ++i) {
    const int64_t row = i / columns, column = i % columns;
    double wanted = test_.alpha * exact[i] + test_.beta * old_value(row, column);
    if (finish) wanted = finish(wanted, row, column);
    if (is_integer(test_.output)) wanted = std::nearbyint(wanted);
    rounded.set(0, 0, test_.output == Type::s8 ? std::clamp(wanted, -128.0, 127.0) : wanted);
    wanted = rounded.get(0, 0);
    const double found = d.get(row, column);
    if (found == wanted || std::abs(found - wanted) <= slack * (1 + std::abs(wanted)) ||
        (std::isnan(found) && std::isnan(wanted)))
      continue;
    return testing::AssertionFailure() << test_ << ": (" << row << ", " << column << ") is " << found << ", not "
                                       << wanted;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult convolves(const ConvCase& test) {
  ConvRun run(test);
  run.launch();
  return run.verify();
}

testing::AssertionResult every_kernel_convolves(ConvCase test, int fewest) {
  ConvRun first(test);
  first.launch();
  if (const testing::AssertionResult result = first.verify(); !result) return result;
  const std::string wanted = first.d.host_bytes();
  int count = 0;
  for (const char* const kernel : conv_kernels()) {
    test.kernel = first.options.kernel = kernel;
    try {
      static_cast<void>(first.plan());
    } catch (const Error&) {
      continue;
    }
    ++count;
    ConvRun run(test);
    run.launch();
    check_cuda(cudaDeviceSynchronize(), "finish the convolution");
    run.d.download();
    if (run.d.host_bytes() == wanted) continue;
    if (const testing::AssertionResult result = run.verify(); !result) return result;
  }
  if (count < fewest) return testing::AssertionFailure() << test << ": only " << count << " kernels take it";
  return testing::AssertionSuccess();
}

}  // namespace weft::test
