// Vector clocks: what a thread knows to have happened in its cluster.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace weft::emulator {

// Whatever accesses shared memory in an order of its own: a thread, a warp (ldmatrix), a warpgroup (wgmma), a
// thread's bulk stores, or the copies that signal one mbarrier.
using Agent = std::uint32_t;
using Time = std::uint32_t;
inline constexpr Time in_flight = ~Time{0};  // The time of a copy that has not landed, which nobody can know of.

// The newest group that a wait leaves finished, or 0.
inline Time last_finished(Time open_group, int pending) { return open_group - std::min<Time>(open_group, pending + 1); }

// An agent's latest access that is known to be...
struct Known {
  Time done = 0;     // over, so that its bytes may be overwritten;
  Time visible = 0;  // readable by ordinary loads;
  Time fenced = 0;   // readable by TMA and wgmma.

  void raise(const Known& other) {
    done = std::max(done, other.done);
    visible = std::max(visible, other.visible);
    fenced = std::max(fenced, other.fenced);
  }
};

class Clock {
 public:
  Known operator[](Agent agent) const { return agent < known_.size() ? known_[agent] : Known{}; }

  void raise(Agent agent, const Known& known) {
    if (agent >= known_.size()) known_.resize(agent + 1);
    known_[agent].raise(known);
  }

  void raise(const Clock& other, bool done_only = false) {
    if (other.known_.size() > known_.size()) known_.resize(other.known_.size());
    for (std::size_t i = 0; i < other.known_.size(); ++i)
      known_[i].raise(done_only ? Known{other.known_[i].done} : other.known_[i]);
  }

  void fence() {
    for (Known& known : known_) known.fenced = known.visible;
  }

 private:
  std::vector<Known> known_;
};

// Threads that passed the same barriers share one immutable clock, which keeps a barrier linear in its threads.
using Snapshot = std::shared_ptr<const Clock>;

inline Snapshot snapshot_of(Agent agent, Time time) {
  auto clock = std::make_shared<Clock>();
  clock->raise(agent, {time, time, time});
  return clock;
}

// Remembers recent results, so that threads which take the same steps go on sharing a snapshot.
class Derivations {
 public:
  Snapshot joined(const Snapshot& clock, const Snapshot& other) { return other ? derive(clock, other) : clock; }
  Snapshot fenced(const Snapshot& clock) { return derive(clock, nullptr); }

 private:
  struct Derivation {
    Snapshot clock, other, result;
  };

  Snapshot derive(const Snapshot& clock, const Snapshot& other) {
    for (const Derivation& known : recent_)
      if (known.clock == clock && known.other == other) return known.result;
    auto result = std::make_shared<Clock>(*clock);
    other ? result->raise(*other) : result->fence();
    recent_[next_++ % recent_.size()] = {clock, other, result};
    return result;
  }

  std::array<Derivation, 16> recent_;
  std::size_t next_ = 0;
};

}  // namespace weft::emulator
