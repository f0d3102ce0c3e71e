#include "fit.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <set>
#include <span>

namespace weft::calibrate {
namespace {

using Coefficients = std::array<float, sizeof(Calibration) / sizeof(float)>;
constexpr size_t shared_count = sizeof(SharedCosts) / sizeof(float),
                 count_per_kernel = sizeof(KernelCosts) / sizeof(float);

// Square for small errors and linear for large ones, so that a few strange timings do not drag the rest.
double robust(double error) { return std::sqrt(error * error + 0.03 * 0.03); }

// The logarithms of predicted over measured time, kept so that a change to one kernel recomputes only its own.
class Errors {
 public:
  Errors(const std::vector<TimedProblem>& problems, const Calibration& calibration) : problems_(&problems) {
    for (const TimedProblem& timed : problems) {
      const double fastest = timed.fastest();
      for (const Timing& timing : timed.timings) {
        const double slowdown = std::log(timing.microseconds / fastest);
        samples_.push_back({0, slowdown, std::exp(-6 * slowdown)});  // what matters is telling the fast choices apart
      }
    }
    update(calibration, every_kernel);
  }

  static constexpr int every_kernel = -1;
  void update(const Calibration& calibration, int kernel) {
    auto sample = samples_.begin();
    for (const TimedProblem& timed : *problems_) {
      for (const Timing& timing : timed.timings) {
        if (kernel == every_kernel || kernel == timing.variant.kernel) {
          sample->error = std::log(predicted_microseconds(timed.problem, timing, calibration) / timing.microseconds);
        }
        ++sample;
      }
    }
  }

  [[nodiscard]] double loss() const {
    double total = 0;
    std::span<const Sample> rest = samples_;
    for (const TimedProblem& timed : *problems_) {
      total += loss_of(rest.first(timed.timings.size()));
      rest = rest.subspan(timed.timings.size());
    }
    return total;
  }

 private:
  struct Sample {
    double error, slowdown, weight;
  };

  // An error common to all of a problem's choices does not change the pick, and counts for little. The time lost by
  // a pick that favours what is predicted to be fast counts most.
  static double loss_of(std::span<const Sample> samples) {
    double weights = 0, common = 0, spread = 0, chances = 0, regret = 0;
    for (const Sample& sample : samples) {
      if (!std::isfinite(sample.error)) continue;
      weights += sample.weight;
      common += sample.weight * sample.error;
    }
    if (weights == 0) return 0;
    common /= weights;
    for (const Sample& sample : samples) {
      if (!std::isfinite(sample.error)) continue;
      spread += sample.weight * robust(sample.error - common) / weights;
      const double chance = std::exp(-40 * std::clamp(sample.slowdown + sample.error - common, -2.0, 2.0));
      chances += chance;
      regret += chance * sample.slowdown;
    }
    return 0.15 * robust(common) + spread + regret / chances;
  }

  const std::vector<TimedProblem>* problems_;
  std::vector<Sample> samples_;
};

int kernel_of(size_t index) {
  return index < shared_count ? Errors::every_kernel : static_cast<int>((index - shared_count) / count_per_kernel);
}

// Small problems say little about the cost of an element, and would let it fall to what no SM can do.
float floor_of(size_t index) {
  constexpr size_t ragged_output = offsetof(KernelCosts, ragged_output) / sizeof(float);
  const bool floored = index >= shared_count && kernel_of(index) < catalogue_size &&
                       (index - shared_count) % count_per_kernel == ragged_output;
  return floored ? 0.1F : 0;
}

// Moves one coefficient by powers of `factor` for as long as that helps.
void descend(Coefficients& coefficients, size_t index, float factor, Errors& errors) {
  const int kernel = kernel_of(index);
  double least = errors.loss();
  for (int moves = 0; moves < 4; ++moves) {
    Coefficients moved = coefficients;
    moved[index] *= factor;
    if (moved[index] < floor_of(index) && factor < 1) return;
    Errors trial = errors;
    trial.update(std::bit_cast<Calibration>(moved), kernel);
    const double now = trial.loss();
    if (now > least - 1e-4) return;
    least = now;
    coefficients = moved;
    errors = std::move(trial);
  }
}

}  // namespace

double predicted_microseconds(const Problem& problem, const Timing& timing, const Calibration& calibration) {
  return choose(problem, {}, {.split_k = timing.split_k, .variant = &timing.variant}, calibration).microseconds;
}

Calibration fit(const std::vector<TimedProblem>& problems, const Calibration& start, bool keep_shared) {
  std::set<int> kernels;
  if (!keep_shared) kernels.insert(Errors::every_kernel);
  for (const TimedProblem& timed : problems) {
    for (const Timing& timing : timed.timings) kernels.insert(timing.variant.kernel);
  }
  auto coefficients = std::bit_cast<Coefficients>(start);
  Errors errors(problems, start);
  for (int pass = 0; pass < 20; ++pass) {
    const float ratio = 1 + 0.8F * std::pow(0.3F, static_cast<float>(pass % 5));
    for (size_t i = 0; i < coefficients.size(); ++i) {
      if (!kernels.contains(kernel_of(i))) continue;
      descend(coefficients, i, ratio, errors);
      descend(coefficients, i, 1 / ratio, errors);
    }
  }
  return std::bit_cast<Calibration>(coefficients);
}

}  // namespace weft::calibrate
