#include "timer.hpp"

#include <cmath>

#include "statistics.hpp"

namespace weft::profiler {
namespace {

// Long enough to hide the launch of a graph, and short beside the time that the chip takes to change its clock.
constexpr double slice_microseconds = 2000;
constexpr double max_slice_microseconds = 8000;
constexpr int min_rounds = 5;

// A quick look, for sweeps over many kernels, has shorter slices and fewer of them.
constexpr int min_quick_rounds = 3;

constexpr double trial_share_of_slice = 0.25;
constexpr int max_trial_calls = 64;
constexpr int min_trial_rounds = 3;
// An algorithm this much slower than the best in a first look is not looked at again.
constexpr double hopeless = 1.25;
constexpr double launch_noise_microseconds = 200;

double slice_target(const TimingSettings& settings) {
  return std::min(slice_microseconds, 1e3 * settings.milliseconds / 4);
}
bool is_quick(const TimingSettings& settings) { return slice_target(settings) < slice_microseconds; }

template <class Handle>
using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

Owner<cudaEvent_t> record_event(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  check_cuda(cudaEventCreate(&event), "create an event");
  Owner<cudaEvent_t> owner(event, cudaEventDestroy);
  check_cuda(cudaEventRecord(event, stream), "record an event");
  return owner;
}

struct Interval {
  Owner<cudaEvent_t> start, stop;

  [[nodiscard]] double microseconds() const {
    float milliseconds = 0;
    check_cuda(cudaEventSynchronize(stop.get()), "finish the timed calls");
    check_cuda(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "read an event");
    return 1e3 * milliseconds;
  }
};

template <class Work>
Interval time_on(cudaStream_t stream, Work work) {
  Owner<cudaEvent_t> start = record_event(stream);
  work();
  return {std::move(start), record_event(stream)};
}

// Only to size a slice: for short kernels this is mostly the launch.
double estimate_microseconds(const Contender& contender, cudaStream_t stream) {
  return std::max(1.0, time_on(stream, [&] { contender.call(1); }).microseconds());
}

struct Slice {
  Contender* contender;
  int calls;
  Owner<cudaGraphExec_t> graph;
};

Slice capture(Contender& contender, int calls, cudaStream_t stream) {
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "start capturing a graph");
  for (int call = 0; call < calls; ++call) contender.call(call);
  cudaGraph_t graph = nullptr;
  check_cuda(cudaStreamEndCapture(stream, &graph), "capture a graph");
  const Owner<cudaGraph_t> owner(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaGraphInstantiate(&executable, graph, 0), "instantiate a graph");
  return {&contender, calls, {executable, cudaGraphExecDestroy}};
}

class Race {
 public:
  Race(Rotation rotation, const DeviceMemory& cache_filler, cudaStream_t stream)
      : rotation_(rotation), cache_filler_(cache_filler), stream_(stream) {}

  void enter(Contender& contender, int calls) { slices_.push_back(capture(contender, calls, stream_)); }

  // Replays the slices in turn, and sets the contenders' timings.
  void run(int64_t rounds) const {
    // The first replay gives the host a lead, so that no timed one waits for its launch.
    replay(slices_.back());
    std::vector<Interval> intervals;
    for (int64_t round = 0; round < rounds; ++round) {
      for (const Slice& slice : slices_) intervals.push_back(replay(slice));
    }
    for (size_t i = 0; i < slices_.size(); ++i) {
      std::vector<double> times;
      for (size_t j = i; j < intervals.size(); j += slices_.size()) {
        times.push_back(intervals[j].microseconds() / slices_[i].calls);
      }
      const double median = quantile(times, 0.5);
      slices_[i].contender->result.timing = {median, (quantile(times, 0.75) - quantile(times, 0.25)) / median};
    }
  }

  [[nodiscard]] int64_t rounds_for_calls(int64_t calls) const {
    const int fewest = std::ranges::min_element(slices_, {}, &Slice::calls)->calls;
    return (calls + fewest - 1) / fewest;
  }

  // Needs an earlier run.
  [[nodiscard]] int64_t rounds_for_milliseconds(double each) const {
    double round = 0;
    for (const Slice& slice : slices_) round += slice.calls * call_microseconds(slice);
    return std::llround(1e3 * each * static_cast<double>(slices_.size()) / round);
  }

  [[nodiscard]] size_t size() const { return slices_.size(); }
  [[nodiscard]] const Slice& leader() const { return *std::ranges::min_element(slices_, {}, call_microseconds); }

  void drop_slower_than(double factor) {
    const double limit = factor * call_microseconds(leader());
    std::erase_if(slices_, [&](const Slice& slice) { return call_microseconds(slice) > limit; });
  }

 private:
  static double call_microseconds(const Slice& slice) {
    return slice.contender->result.timing.value_or(Timing{}).microseconds;
  }

  Interval replay(const Slice& slice) const {
    // A slice too small to push its own operands out of L2 visits each copy once, after they have been pushed out.
    const bool stays_cached =
        slice.calls % rotation_.copies != 0 || rotation_.copies * rotation_.bytes < static_cast<double>(rotation_bytes);
    if (stays_cached) read_through(cache_filler_, stream_);
    return time_on(stream_, [&] { check_cuda(cudaGraphLaunch(slice.graph.get(), stream_), "launch a graph"); });
  }

  Rotation rotation_;
  const DeviceMemory& cache_filler_;
  cudaStream_t stream_;
  std::vector<Slice> slices_;
};

}  // namespace

Timer::Timer(cudaStream_t stream) : stream_(stream), cache_filler_(rotation_bytes) {}

void Timer::measure(std::span<Contender> all, Rotation rotation, const TimingSettings& settings) const {
  const int copies = rotation.copies;
  std::vector<Contender*> contenders;
  std::vector<double> rotation_times;
  for (Contender& contender : all) {
    if (!contender.result.usable()) continue;
    contenders.push_back(&contender);
    rotation_times.push_back(copies * estimate_microseconds(contender, stream_));
  }
  if (contenders.empty()) return;
  const bool quick = is_quick(settings);
  const double slice = quick ? slice_target(settings)
                             : std::clamp(std::ranges::max(rotation_times), slice_microseconds, max_slice_microseconds);

  Race race(rotation, cache_filler_, stream_);
  for (size_t i = 0; i < contenders.size(); ++i) {
    const double rotations = slice / rotation_times[i];
    const int whole = copies * std::clamp(static_cast<int>(std::lround(rotations)), 1, max_copies / copies);
    const bool partial = rotations < 1 && (quick || rotation_times[i] > copies * slice_microseconds);
    race.enter(*contenders[i], partial ? std::max(1, static_cast<int>(rotations * copies)) : whole);
  }
  race.run(std::max<int64_t>(1, race.rounds_for_calls(settings.warmup_iterations)));
  const int64_t rounds = settings.iterations > 0 ? race.rounds_for_calls(settings.iterations)
                                                 : race.rounds_for_milliseconds(settings.milliseconds);
  race.run(std::max<int64_t>(quick ? min_quick_rounds : min_rounds, rounds));
}

Contender& Timer::fastest(std::span<Contender> contenders, Rotation rotation, const TimingSettings& settings) const {
  std::vector<double> estimates;
  for (const Contender& contender : contenders) estimates.push_back(estimate_microseconds(contender, stream_));
  const auto best = std::ranges::min_element(estimates);
  const double least = *best;
  // One call that outlasts a slice is trial enough.
  if (least > slice_microseconds) return contenders[best - estimates.begin()];

  // All make the same number of calls, so that the cost of starting a short graph favours none.
  const int calls =
      std::clamp(static_cast<int>(trial_share_of_slice * slice_target(settings) / least), 1, max_trial_calls);

  Race race(rotation, cache_filler_, stream_);
  for (size_t i = 0; i < contenders.size(); ++i) {
    if (estimates[i] < hopeless * least + launch_noise_microseconds) race.enter(contenders[i], calls);
  }
  race.run(1);  // the first launch of a graph also uploads it
  race.run(1);
  race.drop_slower_than(hopeless);
  if (race.size() > 1 && !is_quick(settings)) {
    const double share = settings.milliseconds / 2 / static_cast<double>(race.size());
    race.run(std::max<int64_t>(min_trial_rounds, race.rounds_for_milliseconds(share)));
  }
  return *race.leader().contender;
}

}  // namespace weft::profiler
