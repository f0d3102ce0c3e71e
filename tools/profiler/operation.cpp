#include "operation.hpp"

#include <map>

#include "text.hpp"

namespace weft::profiler {
namespace {

std::map<std::string, Operation>& operations() {
  static std::map<std::string, Operation> all;
  return all;
}

}  // namespace

Contender Lab::best_cublas(const Operands& operands, const Cublas::Adjust& adjust) const {
  std::vector<Contender> candidates = cublas.candidates(operands, adjust);
  if (candidates.empty()) {
    Contender none(Provider::cublas, "");
    none.result.reason = "cuBLAS has no algorithm for this problem";
    return none;
  }
  Contender best = timer.fastest(candidates, operands.rotation(), settings.timing);
  best.result.timing.reset();
  return best;
}

Outcome Lab::race(const Problem& problem, std::vector<Contender> contenders, Rotation rotation, double flops) const {
  timer.measure(contenders, rotation, settings.timing);
  Outcome outcome{
      &problem, {}, gpu.roofline_microseconds(problem.math(), flops, rotation.bytes), flops, rotation.bytes};
  for (Contender& contender : contenders) outcome.results.push_back(std::move(contender.result));
  return outcome;
}

Registration::Registration(const char* name, Operation operation) { operations().emplace(name, operation); }

Operation find_operation(const std::string& name) {
  if (const auto found = operations().find(name); found != operations().end()) return found->second;
  std::string known = "gemm";
  for (const auto& entry : operations()) known += ", " + entry.first;
  throw Error("--operation: %s is not one of %s", quote(name).c_str(), known.c_str());
}

}  // namespace weft::profiler
