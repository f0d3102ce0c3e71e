#include "fit.hpp"

#include <array>
#include <bit>
#include <span>

namespace weft::calibrate {
namespace {

struct Sample {
  const Problem* problem;
  const Timing* timing;
  double weight;
};

using Coefficients = std::array<float, sizeof(Calibration) / sizeof(float)>;
constexpr size_t shared_count = sizeof(SharedCosts) / sizeof(float),
                 count_per_kernel = sizeof(KernelCosts) / sizeof(float);

// Square for small errors and linear for large ones, so that a few strange timings do not drag the rest.
double loss(std::span<const Sample> samples, const Coefficients& coefficients) {
  const auto calibration = std::bit_cast<Calibration>(coefficients);
  double total = 0;
  for (const Sample& sample : samples) {
    const double error =
        std::log(predicted_microseconds(*sample.problem, *sample.timing, calibration) / sample.timing->microseconds);
    if (std::isfinite(error)) total += sample.weight * std::sqrt(error * error + 0.05 * 0.05);
  }
  return total;
}

}  // namespace

double predicted_microseconds(const Problem& problem, const Timing& timing, const Calibration& calibration) {
  return choose(problem, {}, {.split_k = timing.split_k, .variant = &timing.variant}, calibration).microseconds;
}

Calibration fit(const std::vector<TimedProblem>& problems, const Calibration& start) {
  std::vector<Sample> all;
  std::vector<std::vector<Sample>> by_kernel(tiny_kernel + 1);
  for (const TimedProblem& timed : problems) {
    const double fastest = timed.fastest();
    for (const Timing& timing : timed.timings) {
      // What matters is telling the fast choices apart.
      all.push_back({&timed.problem, &timing, std::pow(fastest / timing.microseconds, 3)});
      by_kernel[timing.variant.kernel].push_back(all.back());
    }
  }
  auto coefficients = std::bit_cast<Coefficients>(start);
  for (int pass = 0; pass < 40; ++pass) {
    const int fineness = pass % 4 + pass / 16;
    const float ratio = 1 + 0.5F * std::pow(0.45F, static_cast<float>(fineness));
    for (size_t i = 0; i < coefficients.size(); ++i) {
      const std::vector<Sample>& samples = i < shared_count ? all : by_kernel[(i - shared_count) / count_per_kernel];
      double least = loss(samples, coefficients);
      for (const float factor : {ratio, 1 / ratio}) {
        for (int moves = 0; moves < 3; ++moves) {
          Coefficients moved = coefficients;
          moved[i] *= factor;
          const double now = loss(samples, moved);
          if (now > least - 1e-4) break;
          least = now;
          coefficients = moved;
        }
      }
    }
  }
  return std::bit_cast<Calibration>(coefficients);
}

}  // namespace weft::calibrate
