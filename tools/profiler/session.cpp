#include "session.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "text.hpp"

namespace weft::profiler {
namespace {

// cuBLAS has no 4-bit GEMM, so the baseline for one is Weft's own on the same problem in 8 bits.
std::optional<Problem> peer_of(Problem problem) {
  if (bits_of(problem.a.type) != 4) return {};
  for (Operand* operand : {&problem.a, &problem.b}) operand->type = operand->type == Type::u4 ? Type::u8 : Type::s8;
  return problem;
}

size_t arena_bytes(const Settings& settings, const Workload& workload, const Bench& bench, bool for_peers) {
  if (settings.operation != "gemm" || (for_peers && !settings.cublas)) return 0;
  double most = 0;
  for (const Problem& given : workload.problems) {
    const std::optional<Problem> problem = for_peers ? peer_of(given) : given;
    if (problem && bench.obstacle(given).empty()) {
      most = std::max(most, Operands::bytes_needed(*problem, !built_for_emulator));
    }
  }
  return static_cast<size_t>(most);
}

Contender refusal(Provider provider, const std::string& reason) {
  Contender contender(provider, "");
  contender.result.reason = reason;
  return contender;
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

void Contender::try_out(cudaStream_t stream, const std::function<std::string()>& find_fault) {
  if (!call) return;
  try {
    call(0);
  } catch (const Error& error) {
    cudaGetLastError();  // a refused launch would be blamed on the next one
    result.reason = without_location(error.what());
    // plan_gemm has accepted the call, so this is one of the emulator's findings.
    if (built_for_emulator) result.disposition = Disposition::incorrect;
    return;
  }
  check_cuda(cudaStreamSynchronize(stream), ("finish " + result.description).c_str());

  result.disposition = Disposition::not_verified;
  if (!find_fault) return;
  result.reason = find_fault();
  result.disposition = result.reason.empty() ? Disposition::passed : Disposition::incorrect;
}

Session::Session(const Settings& settings, const KernelChoice& kernels, const Workload& workload, Bench& bench,
                 cudaStream_t stream)
    : settings_(settings),
      kernels_(kernels),
      bench_(bench),
      stream_(stream),
      arena_(arena_bytes(settings, workload, bench, false)),
      peer_arena_(arena_bytes(settings, workload, bench, true)),
      workspace_(settings.workspace_mib << 20),
      verifier_(stream) {}

Outcome Session::run(const Problem& problem) {
  if (settings_.operation != "gemm") return bench_.run_operation(problem);
  Outcome outcome{&problem, {}, bench_.roofline_microseconds(problem)};
  if (const std::string reason = bench_.obstacle(problem); !reason.empty()) {
    if (settings_.weft) outcome.results.push_back(refusal(Provider::weft, reason).result);
    if (settings_.cublas) outcome.results.push_back(refusal(Provider::cublas, reason).result);
    return outcome;
  }

  const Operands operands(problem, !built_for_emulator, arena_, settings_.seed, stream_);
  if (settings_.verify) verifier_.prepare(operands);
  std::vector<Contender> contenders;
  if (settings_.weft) contenders = weft_contenders(operands);
  const std::optional<Problem> peer = peer_of(problem);
  if (settings_.cublas && !peer) contenders.push_back(bench_.baseline(operands));
  for (Contender& contender : contenders) call_and_verify(contender, operands);

  std::optional<Operands> peer_operands;
  if (settings_.cublas && peer) {
    const Operands& wider = peer_operands.emplace(*peer, !built_for_emulator, peer_arena_, settings_.seed, stream_);
    if (settings_.verify) verifier_.prepare(wider);
    contenders.push_back(weft_contender(wider, nullptr, 0));
    contenders.back().result.provider = Provider::peer;
    call_and_verify(contenders.back(), wider);
  }
  bench_.time(contenders, operands.rotation());
  for (Contender& contender : contenders) outcome.results.push_back(std::move(contender.result));
  return outcome;
}

std::vector<Contender> Session::weft_contenders(const Operands& operands) const {
  std::vector<const KernelInfo*> kernels;
  if (kernels_.automatic) kernels.push_back(nullptr);
  for (const KernelInfo* kernel : kernels_.forced) {
    if (kernel->takes(operands[0].a.type)) kernels.push_back(kernel);
  }
  if (kernels.empty()) return {refusal(Provider::weft, "none of the chosen kernels takes this type")};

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
                               .stream = stream_,
                               .max_sms = settings_.max_sms,
                               .workspace = {workspace_.data(), workspace_.bytes()},
                               .kernel = kernel != nullptr ? kernel->name : nullptr,
                               .split_k = split_k,
                               .precision = operands.problem().precision};
  Contender contender(Provider::weft, kernel != nullptr ? kernel->name : "");
  Result& result = contender.result;
  result.forced = kernel != nullptr || split_k != 0;
  result.split_k = split_k;
  try {
    const Plan plan = plan_gemm(matrices.a, matrices.b, matrices.d, with_operands(options, matrices));
    if (plan.kernel != nullptr) result.operation = plan.kernel->name;
    result.description = plan.description;
    result.split_k = plan.split_k;
    result.predicted_microseconds = plan.predicted_microseconds;
    contender.call = rotating(weft_call(options), operands);
  } catch (const Error& error) {
    result.reason = without_location(error.what());
  }
  return contender;
}

void Session::call_and_verify(Contender& contender, const Operands& operands) const {
  if (!contender.call) return;
  const Matrices matrices = operands[0];
  if (contender.in_place && matrices.c.data != nullptr) {
    check_cuda(cudaMemcpyAsync(writable(matrices.d), matrices.c.data, dense_bytes(matrices.c), cudaMemcpyDeviceToDevice,
                               stream_),
               "copy C to D");
  } else if (settings_.verify) {
    verifier_.poison();
  }
  const auto find_fault = [&] { return verifier_.find_fault(contender.result.provider == Provider::cublas); };
  contender.try_out(stream_, settings_.verify ? find_fault : std::function<std::string()>());
}

}  // namespace weft::profiler
