// Times launches on the default stream, for examples and quick comparisons.
//
//   const auto [ours, theirs] = weft::time_in_turns([&] { mine(); }, [&] { other(); });  // seconds for one call
#pragma once

#include <utility>

#include "cuda_status.hpp"

namespace weft {

namespace detail {

struct Event {
  cudaEvent_t handle = nullptr;

  Event() { check_cuda(cudaEventCreate(&handle), "create an event"); }
  ~Event() { cudaEventDestroy(handle); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
};

template <class Call>
double seconds_for_each(Call& call, int count) {
  const Event start;
  const Event stop;
  call();  // the GPU is busy with this one while the host queues the others
  check_cuda(cudaEventRecord(start.handle), "start timing");
  for (int i = 0; i < count; ++i) call();
  check_cuda(cudaEventRecord(stop.handle), "stop timing");
  check_cuda(cudaEventSynchronize(stop.handle), "finish the timed calls");
  float milliseconds = 0;
  check_cuda(cudaEventElapsedTime(&milliseconds, start.handle, stop.handle), "read the time");
  return 1e-3 * milliseconds / count;
}

}  // namespace detail

template <int Count>
struct Timings {
  double seconds[Count];

  template <size_t I>
  [[nodiscard]] double get() const {
    return seconds[I];
  }
};

// The median time of each call. They run in alternating slices of about 4 ms, because a GPU that is limited by power
// favours whoever runs first. A call should outlast its launch, and its data should not fit in L2.
template <int rounds = 15, class... Calls>
Timings<sizeof...(Calls)> time_in_turns(Calls... calls) {
  const auto slice_of = [](double seconds) { return 1 + static_cast<int>(4e-3 / (seconds + 1e-6)); };
  const int counts[] = {slice_of(detail::seconds_for_each(calls, 1))...};
  double sorted[sizeof...(Calls)][rounds] = {};
  for (int round = 0; round < rounds; ++round) {
    int side = 0;
    const auto run = [&](auto& call) {
      const double seconds = detail::seconds_for_each(call, counts[side]);
      int place = round;
      for (; place > 0 && sorted[side][place - 1] > seconds; --place) sorted[side][place] = sorted[side][place - 1];
      sorted[side++][place] = seconds;
    };
    (run(calls), ...);
  }
  Timings<sizeof...(Calls)> medians = {};
  for (size_t side = 0; side < sizeof...(Calls); ++side) medians.seconds[side] = sorted[side][rounds / 2];
  return medians;
}

}  // namespace weft

template <int Count>
struct std::tuple_size<weft::Timings<Count>> : std::integral_constant<size_t, Count> {};

template <size_t I, int Count>
struct std::tuple_element<I, weft::Timings<Count>> {
  using type = double;
};
