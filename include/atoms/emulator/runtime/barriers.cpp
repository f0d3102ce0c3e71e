// Threads waiting for threads: warp-wide instructions, block and cluster barriers, and the register pool.
#include <bit>

#include "machine.hpp"

namespace weft::emulator {
namespace {

template <class Expected>
void meet(Thread& thread, Meeting& meeting, const char* instruction, Expected expected, Thread* first,
          const std::function<void(Thread*)>& together) {
  if (!meeting.waiting.empty() && std::strcmp(meeting.instruction, instruction) != 0)
    fail_here("divergent instruction", format("this thread is at %s while %s is at %s", instruction,
                                              describe(*meeting.waiting[0]).c_str(), meeting.instruction));
  meeting.instruction = instruction;
  meeting.waiting.push_back(&thread);
  const uint64_t generation = meeting.generation;
  const auto waits_for = [&] {
    return format("the other threads of %s: %zu of %zu have come", instruction, meeting.waiting.size(), expected());
  };
  while (meeting.waiting.size() < expected()) {
    suspend(thread, std::cref(waits_for));  // by reference, or std::function would allocate
    if (meeting.generation != generation) return;
  }
  together(first);
  ++meeting.generation;
  wake_all(meeting.waiting);
}

void open(Barrier& barrier) {
  barrier.opened = barrier.arrivals.snapshot();
  for (Thread* thread : barrier.waiting) thread->learn(barrier.opened);
  wake_all(barrier.waiting);
  barrier.arrivals = {};
  barrier.last_votes = std::exchange(barrier.votes, 0);
  barrier.arrived = 0;
  ++barrier.generation;
}

// `expected` is 0 for all the threads that have not exited.
void open_if_full(Block& block, Barrier& barrier) {
  if (barrier.arrived == 0 || barrier.arrived < (barrier.expected != 0 ? barrier.expected : block.live_threads)) return;
  if (barrier.expected == 0)
    for (Warp& warp : block.warps) close_requests(warp);
  open(barrier);
}

void arrive(Thread& thread, uint32_t id, uint32_t threads, bool wait) {
  Block& block = *thread.block;
  Barrier& barrier = block.barriers.at(id);
  if (barrier.arrived != 0 && barrier.expected != threads)
    fail_here("illegal instruction",
              format("barrier %u is in use for %u threads, not %u", id, barrier.expected, threads));
  barrier.expected = threads;
  barrier.arrivals.add(thread);
  ++barrier.arrived;
  if (wait) barrier.waiting.push_back(&thread);
  const uint64_t generation = barrier.generation;
  open_if_full(block, barrier);
  if (!wait || barrier.generation != generation) return;
  suspend(thread, [&] {
    return format("%s: %u of %u threads have arrived",
                  threads == 0 ? "__syncthreads" : format("named barrier %u", id).c_str(), barrier.arrived,
                  threads != 0 ? threads : block.live_threads);
  });
}

void open_if_full(Cluster& cluster) {
  if (cluster.barrier.arrived != 0 && cluster.barrier.arrived >= cluster.live_threads) open(cluster.barrier);
}

std::string describe_split(const Block& block, const Warpgroup& asking, int registers) {
  std::string split;
  int wanted = 0;
  int budget = block.free_registers;
  for (const Warpgroup& warpgroup : block.warpgroups) {
    const int share = &warpgroup == &asking ? registers : warpgroup.registers;
    split += (split.empty() ? "" : " + ") + std::to_string(share);
    wanted += share;
    budget += warpgroup.registers;
  }
  return format("registers: the warpgroups would have %s = %d a thread, and the budget is %d", split.c_str(), wanted,
                budget);
}

}  // namespace

void meet_warp(Thread& thread, uint32_t mask, const char* instruction, bool needs_every_lane, void* operands,
               const std::function<void(Thread*)>& together) {
  Warp& warp = *thread.warp;
  if ((mask >> thread.lane() & 1) == 0)
    fail_here("illegal instruction",
              format("lane %u is not in the mask 0x%08x of its own %s", thread.lane(), mask, instruction));
  thread.operands = operands;
  const auto expected = [&]() -> size_t { return needs_every_lane ? 32 : std::popcount(mask & warp.live_lanes); };
  meet(thread, warp.meetings[mask], instruction, expected, &thread - thread.lane(), [&](Thread* lanes) {
    together(lanes);
    if ((warp.live_lanes & ~mask) == 0) close_requests(warp);
  });
}

void meet_warpgroup(Thread& thread, const char* instruction, void* operands,
                    const std::function<void(Thread*)>& together) {
  if (machine->settings.capability != 90)
    fail_here("illegal instruction", format("%s exists on sm_90a alone", instruction));
  thread.operands = operands;
  meet(
      thread, thread.warpgroup->meeting, instruction, [] { return size_t{128}; }, &thread - thread.index % 128,
      together);
}

// A thread that exits may be the last one that the others were waiting for. They also learn what it did.
void leave_barriers(Thread& thread) {
  Block& block = *thread.block;
  for (auto& [mask, meeting] : thread.warp->meetings)
    if (meeting.waiting.size() >= static_cast<size_t>(std::max(1, std::popcount(mask & thread.warp->live_lanes))))
      wake(*meeting.waiting[0]);
  block.barriers[0].arrivals.add(thread);
  open_if_full(block, block.barriers[0]);
  Cluster& cluster = *block.cluster;
  if (thread.cluster_arrivals > cluster.barrier.generation) --cluster.barrier.arrived;
  open_if_full(cluster);
}

int sync_threads(bool predicate) {
  const Entry entry("__syncthreads");
  Barrier& barrier = entry.thread.block->barriers[0];
  barrier.votes += predicate ? 1 : 0;
  arrive(entry.thread, 0, 0, true);
  return static_cast<int>(barrier.last_votes);
}

void named_barrier(uint32_t id, uint32_t threads, bool wait) {
  const Entry entry("a named barrier");
  if (id > 15 || threads == 0 || threads % 32 != 0)
    fail_here("illegal instruction",
              format("a named barrier has an id below 16 and a multiple of 32 threads, not id %u and %u threads", id,
                     threads));
  // The hardware counts whole warps, so no lane may arrive twice before another has arrived once.
  meet_warp(entry.thread, ~0U, "a named barrier", false, nullptr, [](Thread*) {});
  arrive(entry.thread, id, threads, wait);
}

void cluster_arrive(bool release) {
  const Entry entry("barrier.cluster.arrive", 90);
  Thread& thread = entry.thread;
  if (thread.cluster_arrivals++ != thread.cluster_waits)
    fail_here("illegal instruction", "a second cluster_arrive before cluster_wait");
  Cluster& cluster = *thread.block->cluster;
  // A relaxed arrival publishes no stores. It is taken to publish all of them in a thread that fenced its
  // mbarrier_init.
  cluster.barrier.arrivals.add(thread, !release && !std::exchange(thread.fenced_barrier_init, false));
  ++cluster.barrier.arrived;
  open_if_full(cluster);
}

void cluster_wait() {
  const Entry entry("barrier.cluster.wait", 90);
  Thread& thread = entry.thread;
  if (++thread.cluster_waits != thread.cluster_arrivals)
    fail_here("illegal instruction", "cluster_wait without cluster_arrive");
  Cluster& cluster = *thread.block->cluster;
  Barrier& barrier = cluster.barrier;
  if (barrier.generation >= thread.cluster_waits) {
    thread.learn(barrier.opened);
    return;
  }
  barrier.waiting.push_back(&thread);
  suspend(thread, [&] {
    return format("the cluster barrier: %u of %u threads have arrived", barrier.arrived, cluster.live_threads);
  });
}

void setmaxnreg(int registers) {
  const Entry entry("setmaxnreg", 90);
  Thread& thread = entry.thread;
  meet_warpgroup(thread, "setmaxnreg", nullptr, [&](Thread*) {
    Block& block = *thread.block;
    Warpgroup& warpgroup = *thread.warpgroup;
    while (registers - warpgroup.registers > block.free_registers) {
      block.waiting_for_registers.push_back(&thread);
      suspend(thread, [&] { return describe_split(block, warpgroup, registers); });
    }
    block.free_registers -= registers - std::exchange(warpgroup.registers, registers);
    wake_all(block.waiting_for_registers);
  });
}

}  // namespace weft::emulator
