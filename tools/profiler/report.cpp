#include "report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "text.hpp"

namespace weft::profiler {
namespace {

const Row result_columns = {"Provider", "Operation", "Disposition", "Runtime", "GFLOPs",      "Speedup", "GBps",
                            "Spread",   "Roofline",  "Predicted",   "SplitK",  "Description", "Reason"};

// A results file may be read back as a workload; its old figures are not copied.
bool is_copied(const std::string& column) { return std::ranges::count(result_columns, column) == 0; }

std::string number_cell(double value) { return value > 0 ? format("%.6g", value) : ""; }

double time_of(const Result* result) { return result->timing.value_or(Timing{HUGE_VAL}).microseconds; }

std::string suite_and_label(const Problem& problem) {
  return problem.suite.empty() ? problem.label() : problem.suite + ' ' + problem.label();
}

std::string time_text(const Timing& timing) {
  return format("%9.2f %4.1f%%", timing.microseconds, 100 * timing.spread);
}

std::string result_text(const Outcome& outcome, const Result& result) {
  if (!result.timing) {
    std::string text = format("%s %s", name_of(result.provider), name_of(result.disposition));
    if (!result.description.empty()) text += "  " + result.description;
    return result.reason.empty() ? text : text + ": " + result.reason;
  }
  const double microseconds = result.timing->microseconds;
  const std::optional<double> speedup = outcome.speedup(result);
  const Result* baseline = outcome.baseline();
  const std::string predicted = result.predicted_microseconds > 0 ? format("%.1f", result.predicted_microseconds) : "";
  return format("%7s %16s %15s %6.1f %3.0f%% %7s  %s",
                speedup && &result != baseline ? format("%.3fx", *speedup).c_str() : "",
                &result != baseline ? time_text(*result.timing).c_str() : "",
                baseline != nullptr && baseline->timing ? time_text(*baseline->timing).c_str() : "",
                outcome.flops / microseconds * 1e-6, 100 * outcome.roofline_microseconds / microseconds,
                predicted.c_str(), result.description.c_str());
}

}  // namespace

const Result* Outcome::baseline() const {
  const Result* best = nullptr;
  for (const Result& result : results) {
    if (result.provider != Provider::weft && (best == nullptr || time_of(&result) < time_of(best))) best = &result;
  }
  return best;
}

std::optional<double> Outcome::speedup(const Result& result) const {
  const Result* other = baseline();
  if (other == nullptr || !other->timing || !result.timing) return {};
  return other->timing->microseconds / result.timing->microseconds;
}

Row csv_header(const Workload& workload) {
  Row row = problem_columns;
  for (const std::string& column : workload.other_columns) {
    if (is_copied(column)) row.push_back(text_cell(column));
  }
  row.insert(row.end(), result_columns.begin(), result_columns.end());
  return row;
}

Row csv_row(const Workload& workload, const Outcome& outcome, const Result& result) {
  const Problem& problem = *outcome.problem;
  Row row = {text_cell(problem.suite),
             std::to_string(problem.m),
             std::to_string(problem.n),
             std::to_string(problem.k),
             std::to_string(problem.batch_count),
             problem.a.name(),
             problem.b.name(),
             problem.c.name(),
             scalar_text(problem.alpha),
             scalar_text(problem.beta),
             name_of(problem.precision),
             name_of(problem.scales),
             text_cell(problem.variant)};
  for (size_t i = 0; i < workload.other_columns.size(); ++i) {
    if (is_copied(workload.other_columns[i])) row.push_back(text_cell(problem.other_cells[i]));
  }
  const Timing timing = result.timing.value_or(Timing{});
  const double per_microsecond = result.timing ? 1 / timing.microseconds : 0;
  row.insert(
      row.end(),
      {name_of(result.provider), result.operation, name_of(result.disposition), number_cell(timing.microseconds * 1e-3),
       number_cell(outcome.flops * per_microsecond * 1e-3), number_cell(outcome.speedup(result).value_or(0)),
       number_cell(outcome.bytes * per_microsecond * 1e-3), result.timing ? format("%.4f", timing.spread) : "",
       number_cell(outcome.roofline_microseconds * per_microsecond), number_cell(result.predicted_microseconds * 1e-3),
       number_cell(result.split_k), result.description, result.reason});
  return row;
}

ScreenReport::ScreenReport(const Workload& workload, bool sweeping)
    : sweeping_(sweeping), total_(workload.problems.size()) {
  constexpr size_t widest = 60;
  for (const Problem& problem : workload.problems) {
    label_width_ = std::max(label_width_, static_cast<int>(std::min(suite_and_label(problem).size(), widest)));
  }
  label_width_ += 2 * static_cast<int>(std::to_string(total_).size()) + 2;
  if (sweeping) label_width_ = 4;
}

std::string ScreenReport::heading() const {
  return format("%-*s %7s %16s %15s %6s %4s %7s  %s\n", label_width_, "", "speedup", "weft us   +-", "baseline us  +-",
                "TFLOPs", "roof", "model", "plan");
}

std::string ScreenReport::add(const Outcome& outcome) {
  const Problem& problem = *outcome.problem;
  const bool any_weft = std::ranges::count(outcome.results, Provider::weft, &Result::provider) > 0;
  const bool weft_ran = std::ranges::any_of(outcome.results, [](const Result& result) {
    return result.provider == Provider::weft && result.disposition != Disposition::not_supported;
  });
  const bool weft_timed = std::ranges::any_of(
      outcome.results, [](const Result& result) { return result.provider == Provider::weft && result.timing; });

  // A sweep tries many kernels that cannot take the problem; one refusal is shown, and only if none ran.
  std::vector<const Result*> shown;
  bool refusal_shown = weft_ran;
  for (const Result& result : outcome.results) {
    ++counts_[static_cast<int>(result.disposition)];
    if (result.provider == Provider::weft) {
      if (result.disposition == Disposition::not_supported && std::exchange(refusal_shown, true)) continue;
    } else if (result.timing ? weft_timed : any_weft && !weft_ran) {
      continue;
    }
    shown.push_back(&result);
  }
  std::ranges::sort(shown, {}, time_of);

  const int digits = static_cast<int>(std::to_string(total_).size());
  std::string label = format("%*zu/%zu %s", digits, ++done_, total_, suite_and_label(problem).c_str());
  std::string lines;
  if (sweeping_) lines = std::exchange(label, "") + '\n';
  bool best_recorded = false;
  for (const Result* result : shown) {
    const bool automatic = result->provider == Provider::weft && !result->forced;
    if (sweeping_) label = automatic ? "auto" : "";
    lines += format("%-*s %s\n", label_width_, std::exchange(label, "").c_str(), result_text(outcome, *result).c_str());
    const std::optional<double> speedup = outcome.speedup(*result);
    if (!speedup || result->provider != Provider::weft) continue;
    if (automatic) record(problem.suite, problem, *speedup);
    if (sweeping_ && !std::exchange(best_recorded, true)) record(problem.suite + " (best kernel)", problem, *speedup);
  }
  return lines;
}

void ScreenReport::record(const std::string& name, const Problem& problem, double speedup) {
  auto suite = std::ranges::find(suites_, lower_case(name), [](const Suite& other) { return lower_case(other.name); });
  if (suite == suites_.end()) suite = suites_.insert(suite, {name, 0, 0, HUGE_VAL, ""});
  ++suite->problems;
  suite->log_sum += std::log(speedup);
  if (speedup < suite->worst) {
    suite->worst = speedup;
    suite->worst_label = problem.label();
  }
}

std::string ScreenReport::summary() const {
  std::string text = "\n";
  if (!suites_.empty()) text += format("%-24s %8s %14s %8s\n", "suite", "problems", "geometric mean", "worst");
  for (const Suite& suite : suites_) {
    const std::string name = trimmed(suite.name);
    text += format("%-24s %8d %13.3fx %7.3fx  %s\n", name.empty() ? "all" : name.c_str(), suite.problems,
                   std::exp(suite.log_sum / suite.problems), suite.worst, suite.worst_label.c_str());
  }
  text += format("results: %d passed, %d incorrect, %d not supported", count(Disposition::passed),
                 count(Disposition::incorrect), count(Disposition::not_supported));
  if (count(Disposition::not_verified) > 0) text += format(", %d not verified", count(Disposition::not_verified));
  return text + '\n';
}

}  // namespace weft::profiler
