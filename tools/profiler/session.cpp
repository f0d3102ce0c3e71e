#include "session.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "text.hpp"

namespace weft::profiler {
namespace {

size_t arena_bytes(const Workload& workload, const Bench& bench) {
  double most = 0;
  for (const Problem& problem : workload.problems) {
    if (obstacle(problem, bench).empty()) most = std::max(most, Operands::bytes_needed(problem, !built_for_emulator));
  }
  return static_cast<size_t>(most);
}

Result refusal(Provider provider, const std::string& reason) {
  Result result;
  result.provider = provider;
  result.reason = reason;
  return result;
}

// Also drops those that were refused, and repeats of one plan.
void keep_promising(std::vector<Contender>& contenders, double within) {
  double best = std::numeric_limits<double>::infinity();
  for (const Contender& contender : contenders) {
    if (contender.call) best = std::min(best, contender.result.predicted_microseconds);
  }
  if (std::isinf(best)) return;
  std::set<std::string> plans;
  std::erase_if(contenders, [&](const Contender& contender) {
    const Result& result = contender.result;
    return !contender.call || result.predicted_microseconds > within * best || !plans.insert(result.description).second;
  });
}

}  // namespace

std::string obstacle(const Problem& problem, const Bench& bench) {
  for (const Operand& operand : {problem.a, problem.b, problem.c}) {
    if (!operand.type->weft) return format("Weft has no %s, so neither side is run", operand.type->name);
  }
  return bench.obstacle(problem);
}

Session::Session(const Settings& settings, const KernelChoice& kernels, const Workload& workload, Bench& bench,
                 cudaStream_t stream)
    : settings_(settings),
      kernels_(kernels),
      bench_(bench),
      stream_(stream),
      arena_(arena_bytes(workload, bench)),
      workspace_(settings.workspace_mib << 20),
      verifier_(stream) {}

Outcome Session::run(const Problem& problem) {
  Outcome outcome{&problem, {}, bench_.roofline_microseconds(problem)};
  if (const std::string reason = obstacle(problem, bench_); !reason.empty()) {
    if (settings_.weft) outcome.results.push_back(refusal(Provider::weft, reason));
    if (settings_.cublas) outcome.results.push_back(refusal(Provider::cublas, reason));
    return outcome;
  }

  const Operands operands(problem, !built_for_emulator, arena_, settings_.seed, stream_);
  if (settings_.verify) verifier_.prepare(operands);
  std::vector<Contender> contenders;
  if (settings_.weft) contenders = weft_contenders(operands);
  if (settings_.cublas) contenders.push_back(bench_.baseline(operands));

  std::vector<Contender*> usable;
  for (Contender& contender : contenders) {
    if (contender.call) call_and_verify(contender, operands);
    if (contender.result.usable()) usable.push_back(&contender);
  }
  bench_.time(usable, operands);
  for (Contender& contender : contenders) outcome.results.push_back(std::move(contender.result));
  return outcome;
}

std::vector<Contender> Session::weft_contenders(const Operands& operands) const {
  std::vector<const KernelInfo*> kernels;
  if (kernels_.automatic) kernels.push_back(nullptr);
  for (const KernelInfo* kernel : kernels_.forced) {
    if (kernel->takes(operands[0].a.type)) kernels.push_back(kernel);
  }
  if (kernels.empty()) return {{refusal(Provider::weft, "none of the chosen kernels takes this type"), {}}};

  std::vector<Contender> contenders;
  for (const KernelInfo* kernel : kernels) {
    // Beside forced kernels, the cost model's choice is there for comparison, so it is left entirely free.
    const bool left_free = kernel == nullptr && !kernels_.forced.empty();
    for (const int64_t split_k : left_free ? std::vector<int64_t>{0} : settings_.split_k) {
      contenders.push_back(weft_contender(operands, kernel, static_cast<int>(split_k)));
    }
  }
  if (settings_.within > 0) keep_promising(contenders, settings_.within);
  return contenders;
}

Contender Session::weft_contender(const Operands& operands, const KernelInfo* kernel, int split_k) const {
  const Matrices matrices = operands[0];
  const GemmOptions options = {.alpha = operands.problem().alpha,
                               .beta = operands.problem().beta,
                               .c = matrices.c,
                               .stream = stream_,
                               .max_sms = settings_.max_sms,
                               .workspace = {workspace_.data(), workspace_.bytes()},
                               .kernel = kernel != nullptr ? kernel->name : nullptr,
                               .split_k = split_k};
  Contender contender;
  Result& result = contender.result;
  result.forced = kernel != nullptr || split_k != 0;
  result.split_k = split_k;
  if (kernel != nullptr) result.operation = result.description = kernel->name;
  try {
    const Plan plan = plan_gemm(matrices.a, matrices.b, matrices.d, options);
    if (plan.kernel != nullptr) result.operation = plan.kernel->name;
    result.description = plan.description;
    result.split_k = plan.split_k;
    result.predicted_microseconds = plan.predicted_microseconds;
    contender.call = weft_call(options);
  } catch (const Error& error) {
    result.reason = without_location(error.what());
  }
  return contender;
}

void Session::call_and_verify(Contender& contender, const Operands& operands) const {
  const Matrices matrices = operands[0];
  Result& result = contender.result;
  if (contender.in_place && matrices.c.data != nullptr) {
    check_cuda(cudaMemcpyAsync(writable(matrices.d), matrices.c.data, dense_bytes(matrices.c), cudaMemcpyDeviceToDevice,
                               stream_),
               "copy C to D");
  } else if (settings_.verify) {
    verifier_.poison();
  }
  try {
    contender.call(matrices);
  } catch (const Error& error) {
    cudaGetLastError();  // a refused launch would be blamed on the next one
    result.reason = without_location(error.what());
    return;
  }
  check_cuda(cudaStreamSynchronize(stream_), ("finish " + result.description).c_str());

  result.disposition = Disposition::not_verified;
  if (!settings_.verify) return;
  result.reason = verifier_.find_fault(result.provider == Provider::cublas);
  result.disposition = result.reason.empty() ? Disposition::passed : Disposition::incorrect;
}

}  // namespace weft::profiler
