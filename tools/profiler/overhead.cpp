#include "overhead.hpp"

#include <array>
#include <chrono>
#include <numeric>
#include <set>
#include <tensor/random.hpp>

#include "cublas.hpp"
#include "statistics.hpp"
#include "text.hpp"

namespace weft::profiler {
namespace {

constexpr size_t calls = 1000;
// Few enough that the launch queue never fills and makes the host wait.
constexpr size_t calls_between_waits = 50;
constexpr int64_t largest_size = 2048;
constexpr int64_t size_step = 8;

template <class Work>
double microseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

void wait_for(cudaStream_t stream) { check_cuda(cudaStreamSynchronize(stream), "finish the calls"); }

// Distinct shapes in the memory of `largest`.
std::vector<Matrices> distinct_shapes(const Matrices& largest, uint64_t seed) {
  const auto resized = [](AnyMatrix matrix, int64_t rows, int64_t columns) {
    if (matrix.data == nullptr) return matrix;
    matrix.rows = rows;
    matrix.columns = columns;
    matrix.ld = matrix.line_length();
    return matrix;
  };
  uint64_t draws = 0;
  const auto draw = [&] {
    return size_step * static_cast<int64_t>(1 + random_bits(seed, draws++) % (largest_size / size_step));
  };
  std::set<std::array<int64_t, 3>> seen;
  std::vector<Matrices> shapes;
  while (shapes.size() < calls) {
    const std::array<int64_t, 3> shape = {draw(), draw(), draw()};
    if (!seen.insert(shape).second) continue;
    const auto [m, n, k] = shape;
    shapes.push_back(
        {resized(largest.a, m, k), resized(largest.b, k, n), resized(largest.c, m, n), resized(largest.d, m, n)});
  }
  return shapes;
}

std::string median_and_mean(const Call& call, const std::vector<Matrices>& sequence, cudaStream_t stream) {
  std::vector<double> times;
  for (const Matrices& matrices : sequence) {
    times.push_back(microseconds_of([&] { call(matrices); }));
    if (times.size() % calls_between_waits == 0) wait_for(stream);
  }
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size());
  return format("%11.2f %9.2f", quantile(times, 0.5), mean);
}

}  // namespace

std::string measure_host_time(const Problem& problem, const Settings& settings, cudaStream_t stream) {
  if (problem.scales != Scales::none) throw Error("--mode=overhead takes no scales");
  Problem largest = problem;
  largest.m = largest.n = largest.k = largest_size;
  largest.batch_count = 1;
  const DeviceMemory arena(static_cast<size_t>(Operands::bytes_needed(problem, false)));
  const DeviceMemory other_arena(static_cast<size_t>(Operands::bytes_needed(largest, false)));
  const DeviceMemory workspace(Cublas::workspace_bytes);
  const std::vector<Matrices> repeated(calls, Operands(problem, false, arena, settings.seed, stream)[0]);
  const std::vector<Matrices> unseen =
      distinct_shapes(Operands(largest, false, other_arena, settings.seed, stream)[0], settings.seed);
  wait_for(stream);

  std::string table = format("host time for %s, and for %zu new shapes up to %dx%dx%d\n", problem.label().c_str(),
                             calls, int{largest_size}, int{largest_size}, int{largest_size});
  table += format("%-8s %13s %21s %21s\n%-8s %13s %11s %9s %11s %9s\n", "", "first call", "same shape, us",
                  "new shape, us", "", "ms", "median", "mean", "median", "mean");
  const auto add_row = [&](Provider provider, const std::function<Call()>& set_up) {
    Call call;
    const double first = microseconds_of([&] {
      call = set_up();
      call(repeated[0]);
      wait_for(stream);
    });
    table += format("%-8s %13.2f ", name_of(provider), first * 1e-3);
    table += median_and_mean(call, repeated, stream) + ' ';
    table += median_and_mean(call, unseen, stream) + '\n';
  };

  if (settings.weft) {
    add_row(Provider::weft, [&] {
      return weft_call(
          {.alpha = problem.alpha, .beta = problem.beta, .stream = stream, .precision = problem.precision});
    });
  }
  std::optional<Cublas> cublas;
  if (settings.cublas) add_row(Provider::cublas, [&] { return cublas.emplace(stream, workspace).plain(problem); });
  return table;
}

}  // namespace weft::profiler
