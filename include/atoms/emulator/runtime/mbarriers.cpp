// mbarrier phases, and the landing of the copies that they count.
#include "machine.hpp"

namespace weft::emulator {
namespace {

constexpr int64_t most_in_a_count = (1 << 20) - 1;
constexpr uint64_t mark = 0x7265697272'61626d;  // What an mbarrier's own bytes hold, to show if they are overwritten.

void end_phase_if_complete(Mbarrier& barrier) {
  if (barrier.pending_arrivals != 0 || barrier.expected_bytes != barrier.received_bytes) return;
  barrier.arrivals.add(barrier.agent, ++barrier.phase);
  barrier.ended = barrier.arrivals.snapshot();
  if (barrier.has_cluster_arrivals) barrier.cluster_ended = barrier.cluster_arrivals.snapshot();
  barrier.pending_arrivals = barrier.count;
  barrier.expected_bytes = barrier.received_bytes = 0;
  wake_all(barrier.waiting);
}

std::string describe_state(const Mbarrier& barrier) {
  return format("%lld of %lld arrivals, %lld of %lld expected bytes",
                static_cast<long long>(barrier.count - barrier.pending_arrivals), static_cast<long long>(barrier.count),
                static_cast<long long>(barrier.received_bytes), static_cast<long long>(barrier.expected_bytes));
}

void arrive(Thread& thread, SharedPlace place, uint32_t bytes, bool cluster_scope) {
  Mbarrier& barrier = mbarrier_at(thread, place);
  if (barrier.pending_arrivals == 0)
    fail_here("too many arrivals", "the mbarrier at " + describe(place) + " already has " + describe_state(barrier));
  barrier.expected_bytes += bytes;
  if (barrier.expected_bytes > most_in_a_count)
    fail_here("illegal instruction", "an mbarrier counts fewer than 2^20 bytes, but has " + describe_state(barrier));
  const bool is_remote = place.block != thread.block;
  if (is_remote && cluster_scope) {
    barrier.cluster_arrivals.add(thread);
    barrier.has_cluster_arrivals = true;
  }
  barrier.arrivals.add(thread, is_remote);
  --barrier.pending_arrivals;
  end_phase_if_complete(barrier);
}

}  // namespace

Mbarrier& mbarrier_at(const Thread& user, SharedPlace place) {
  const auto found = place.block->mbarriers.find(place.offset);
  if (found == place.block->mbarriers.end() || std::memcmp(data_at(place), &mark, sizeof mark) != 0)
    fail_here("uninitialised mbarrier",
              "no mbarrier_init has run on " + describe(place) + ", or it has been overwritten");
  const Access& init = found->second.init;
  if (init.time > user.knows(init.agent).visible)
    fail_here("uninitialised mbarrier", "no barrier orders this use of " + describe(place) + " after the\n  " +
                                            describe(init, *place.block->cluster));
  return found->second;
}

bool land_awaited_transfer(Cluster& cluster) {
  const auto barrier_of = [](const Transfer& transfer) -> Mbarrier& {
    return transfer.barrier.block->mbarriers.at(transfer.barrier.offset);
  };
  std::vector<Transfer>& transfers = cluster.transfers;
  const size_t first = machine->settings.seed == 0 || transfers.empty() ? 0 : machine->random() % transfers.size();
  for (size_t i = 0; i < transfers.size(); ++i) {
    const auto chosen = transfers.begin() + static_cast<std::ptrdiff_t>((first + i) % transfers.size());
    Mbarrier& barrier = barrier_of(*chosen);
    if (barrier.waiting.empty()) continue;
    chosen->land(barrier.phase + 1);
    barrier.received_bytes += chosen->bytes;
    transfers.erase(chosen);
    end_phase_if_complete(barrier);
    return true;
  }
  return false;
}

void mbarrier_init(uint32_t barrier, uint32_t arrivals) {
  const Entry entry("mbarrier.init", 80);
  Thread& thread = entry.thread;
  const SharedPlace place = local_place(thread, barrier);
  check_shared(place, 8, 8, Operation::mbarrier_init);
  if (arrivals < 1 || arrivals > most_in_a_count)
    fail_here("illegal instruction", format("an mbarrier counts from 1 to 2^20 - 1 arrivals, not %u", arrivals));
  const Access init = access_by(thread, Operation::mbarrier_init);
  record(thread, place, 8, init);
  std::memcpy(data_at(place), &mark, sizeof mark);
  const auto previous = thread.block->mbarriers.find(place.offset);
  if (previous != thread.block->mbarriers.end() && !previous->second.waiting.empty())
    fail_here("shared-memory race", "mbarrier_init on " + describe(place) + " while " +
                                        describe(*previous->second.waiting[0]) + " waits there");
  thread.block->mbarriers.insert_or_assign(place.offset,
                                           Mbarrier{init, thread.block->cluster->agents++, arrivals, arrivals});
}

void mbarrier_fence_init() {
  const Entry entry("fence.mbarrier_init", 90);
  entry.thread.fenced_barrier_init = true;
}

void mbarrier_arrive(uint32_t barrier, uint32_t expected_bytes) {
  const Entry entry("mbarrier.arrive", expected_bytes != 0 ? 90 : 80);
  arrive(entry.thread, local_place(entry.thread, barrier), expected_bytes, false);
}

void mbarrier_arrive_remote(uint32_t barrier, uint32_t rank, bool cluster_scope) {
  uint32_t remote = 0;
  mapa(remote, barrier, rank);
  const Entry entry("mbarrier.arrive", 90);
  arrive(entry.thread, cluster_place(entry.thread, remote), 0, cluster_scope);
}

// Like the hardware it sees only the parity, so a thread that falls two phases behind waits for the wrong one.
void mbarrier_wait(uint32_t barrier, uint32_t parity, bool cluster_scope) {
  const Entry entry("mbarrier.try_wait", 90);
  Thread& thread = entry.thread;
  const SharedPlace place = local_place(thread, barrier);
  Mbarrier& state = mbarrier_at(thread, place);
  while (state.phase % 2 == parity % 2) {
    state.waiting.push_back(&thread);
    suspend(thread, [&] {
      return format("phase %u of the mbarrier at %s: %s", state.phase, describe(place).c_str(),
                    describe_state(state).c_str());
    });
  }
  thread.learn(state.ended);
  if (cluster_scope) thread.learn(state.cluster_ended);
}

}  // namespace weft::emulator
