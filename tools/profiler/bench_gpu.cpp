#include "accuracy.hpp"
#include "bench.hpp"
#include "overhead.hpp"
#include "text.hpp"

namespace weft::profiler {
namespace {

class GpuBench final : public Bench {
 public:
  GpuBench(const Settings& settings, cudaStream_t stream)
      : settings_(settings), stream_(stream), gpu_(settings.device), timer_(stream) {
    if (settings.operation != "gemm") operation_ = find_operation(settings.operation);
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
    return gpu_.roofline_microseconds(problem.math(), problem.flops(), problem.bytes());
  }

  Contender baseline(const Operands& operands) override { return lab().best_cublas(operands); }

  void time(std::span<Contender> contenders, Rotation rotation) override {
    timer_.measure(contenders, rotation, settings_.timing);
  }

  Outcome run_operation(const Problem& problem) override { return operation_(problem, lab()); }
  std::string measure_accuracy(const Problem& problem) override { return measure_errors(problem, lab()); }

  std::string measure_overhead(const Problem& problem) override {
    return measure_host_time(problem, settings_, stream_);
  }

 private:
  // cuBLAS starts late, so that --mode=overhead can time its start.
  Lab lab() {
    if (!cublas_) cublas_.emplace(stream_, cublas_workspace_);
    return {settings_, stream_, gpu_, timer_, *cublas_};
  }

  const Settings& settings_;
  cudaStream_t stream_;
  Gpu gpu_;
  Timer timer_;
  DeviceMemory cublas_workspace_{Cublas::workspace_bytes};
  std::optional<Cublas> cublas_;
  Operation operation_ = nullptr;
  size_t free_bytes_ = 0;
};

}  // namespace

const bool built_for_emulator = false;

std::unique_ptr<Bench> make_bench(const Settings& settings, cudaStream_t stream) {
  return std::make_unique<GpuBench>(settings, stream);
}

}  // namespace weft::profiler
