#include "bench.hpp"
#include "cublas.hpp"
#include "gpu.hpp"
#include "overhead.hpp"
#include "text.hpp"
#include "timer.hpp"

namespace weft::profiler {
namespace {

class GpuBench final : public Bench {
 public:
  GpuBench(const Settings& settings, cudaStream_t stream)
      : settings_(settings), stream_(stream), gpu_(settings.device), timer_(stream) {
    size_t total = 0;
    check_cuda(cudaMemGetInfo(&free_bytes_, &total), "read the GPU's free memory");
  }

  [[nodiscard]] std::string describe() const override { return gpu_.describe(); }

  [[nodiscard]] std::string obstacle(const Problem& problem) const override {
    constexpr double share = 0.8;  // the rest is for workspaces, graphs and code
    const double needed = Operands::bytes_needed(problem, true);
    const double available = share * static_cast<double>(free_bytes_);
    if (needed <= available) return "";
    return format("its operands need %.3g GB of device memory, and %.3g GB can be had", needed * 1e-9,
                  available * 1e-9);
  }

  [[nodiscard]] double roofline_microseconds(const Problem& problem) const override {
    return gpu_.roofline_microseconds(problem);
  }

  Contender baseline(const Operands& operands) override {
    if (!cublas_) cublas_.emplace(stream_, cublas_workspace_);
    std::vector<Contender> candidates = cublas_->candidates(operands);
    // If nothing runs, the plain call will say why.
    if (candidates.empty()) return cublas_->plain(operands.problem());
    Contender best = timer_.fastest(candidates, operands, settings_.timing);
    best.result.timing.reset();
    return best;
  }

  void time(std::span<Contender* const> contenders, const Operands& operands) override {
    timer_.measure(contenders, operands, settings_.timing);
  }

  std::string measure_overhead(const Problem& problem) override {
    return measure_host_time(problem, settings_, stream_);
  }

 private:
  const Settings& settings_;
  cudaStream_t stream_;
  Gpu gpu_;
  Timer timer_;
  DeviceMemory cublas_workspace_{Cublas::workspace_bytes};
  std::optional<Cublas> cublas_;
  size_t free_bytes_ = 0;
};

}  // namespace

const bool built_for_emulator = false;

std::unique_ptr<Bench> make_bench(const Settings& settings, cudaStream_t stream) {
  return std::make_unique<GpuBench>(settings, stream);
}

}  // namespace weft::profiler
