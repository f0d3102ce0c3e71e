// Results as lines on the screen, as CSV, and summed up by suite.
#pragma once

#include "csv.hpp"
#include "result.hpp"
#include "workload.hpp"

namespace weft::profiler {

struct Outcome {
  const Problem* problem;
  std::vector<Result> results;
  double roofline_microseconds = 0;  // the least time that the device's peak rates allow; 0 if unknown
  double flops = problem->flops();
  double bytes = problem->bytes();

  // The fastest result that is not Weft's.
  [[nodiscard]] const Result* baseline() const;
  // The baseline's time over this one's.
  [[nodiscard]] std::optional<double> speedup(const Result& result) const;
};

Row csv_header(const Workload& workload);
Row csv_row(const Workload& workload, const Outcome& outcome, const Result& result);

class ScreenReport {
 public:
  // When `sweeping` over kernels, each problem gets a line of its own above theirs.
  ScreenReport(const Workload& workload, bool sweeping);

  [[nodiscard]] std::string heading() const;
  // One line for each of Weft's kernels, the fastest first.
  std::string add(const Outcome& outcome);
  // Each suite's geometric mean and worst row, then a count of the dispositions.
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] bool any_incorrect() const { return count(Disposition::incorrect) > 0; }

 private:
  struct Suite {
    std::string name;
    int problems = 0;
    double log_sum = 0;
    double worst = 0;
    std::string worst_label;
  };

  void record(const std::string& name, const Problem& problem, double speedup);
  [[nodiscard]] int count(Disposition disposition) const { return counts_[static_cast<int>(disposition)]; }

  bool sweeping_;
  size_t total_;
  size_t done_ = 0;
  int label_width_ = 0;
  std::vector<Suite> suites_;
  int counts_[4] = {};
};

}  // namespace weft::profiler
