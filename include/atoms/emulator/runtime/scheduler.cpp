// Runs a grid: one fibre for each GPU thread, each going on until it has to wait.
#include "fibres.hpp"
#include "machine.hpp"

// Kernels see these as constants, through prelude.hpp.
uint3 threadIdx, blockIdx;  // NOLINT(misc-use-internal-linkage)
dim3 blockDim, gridDim;     // NOLINT(misc-use-internal-linkage)

namespace weft::emulator {

Machine* machine = nullptr;
std::recursive_mutex device_mutex;
thread_local constinit Thread* checked_thread = nullptr;

namespace {

constexpr uint32_t polls_per_turn = 16;
constexpr int idle_turns_before_deadlock = 256;

uint64_t volume(dim3 extent) { return uint64_t{extent.x} * extent.y * extent.z; }

uint3 position_in(dim3 extent, uint64_t index) {
  return {static_cast<unsigned>(index % extent.x), static_cast<unsigned>(index / extent.x % extent.y),
          static_cast<unsigned>(index / extent.x / extent.y)};
}

constexpr auto runs_later = [](const Thread* a, const Thread* b) { return a->priority > b->priority; };

void thread_main() {
  Thread& thread = *machine->current;
  try {
    checked_thread = &thread;
    machine->body(machine->call);
    checked_thread = nullptr;
  } catch (const std::exception& error) {
    checked_thread = nullptr;
    machine->failure = std::make_exception_ptr(
        Error("%s, in %s of %s", error.what(), describe(thread).c_str(), function_name(machine->kernel).c_str()));
  } catch (...) {
    checked_thread = nullptr;
    machine->failure = std::current_exception();
  }
  thread.state = Thread::State::exited;
}

// Priorities are fixed, so some warps run as far ahead of the others as the barriers let them. That finds more than
// a fresh draw at every step would. Odd seeds also let whole blocks of a cluster run ahead.
uint64_t draw_priority(uint64_t in_order, int shift) {
  return (machine->settings.seed == 0 ? in_order : machine->random() & 0xffff) << shift;
}

void start_thread(Thread& thread) {
  thread.stack = take_fibre(thread_main);
  thread.state = Thread::State::waiting;
  wake(thread);
}

void start_block(Block& block, const Snapshot& nothing_known) {
  Cluster& cluster = *block.cluster;
  const auto threads = static_cast<uint32_t>(volume(machine->launch.block));
  block.threads.resize(threads);
  block.warps.resize((threads + 31) / 32);
  block.warpgroups.resize((threads + 127) / 128);
  block.live_threads = threads;
  cluster.live_threads += threads;
  allocate_shared(block);
  for (Warp& warp : block.warps) warp.agent = cluster.agents++;
  for (Warpgroup& warpgroup : block.warpgroups) {
    warpgroup.agent = cluster.agents++;
    // What ptxas gives a kernel with __launch_bounds__(threads, 1).
    warpgroup.registers = std::min(512 / static_cast<int>(block.warpgroups.size()) / 8 * 8, 256);
  }
  const uint64_t seed = machine->settings.seed;
  const uint64_t block_priority = seed == 0 || seed % 2 == 1 ? draw_priority(block.rank, 32) : 0;
  uint64_t warp_priority = 0;
  for (uint32_t index = 0; index < threads; ++index) {
    Thread& thread = block.threads[index];
    thread.block = &block;
    thread.index = index;
    thread.position = position_in(machine->launch.block, index);
    thread.warp = &block.warps[index / 32];
    thread.warpgroup = &block.warpgroups[index / 128];
    thread.warp->live_lanes |= 1U << thread.lane();
    thread.agent = cluster.agents++;
    thread.clock = nothing_known;
    if (thread.lane() == 0) warp_priority = draw_priority(index / 32, 16);
    thread.priority = block_priority | warp_priority | draw_priority(thread.lane(), 0);
    start_thread(thread);
  }
}

void start_cluster(Cluster& cluster, uint64_t index) {
  const dim3 grid = machine->launch.grid;
  const dim3 shape = machine->launch.cluster;
  const uint3 corner = position_in({grid.x / shape.x, grid.y / shape.y, grid.z / shape.z}, index);
  const Snapshot nothing_known = std::make_shared<Clock>();
  cluster.blocks.resize(volume(shape));
  for (uint32_t rank = 0; rank < cluster.blocks.size(); ++rank) {
    Block& block = cluster.blocks[rank];
    const uint3 within = position_in(shape, rank);
    block.cluster = &cluster;
    block.rank = rank;
    block.position = {corner.x * shape.x + within.x, corner.y * shape.y + within.y, corner.z * shape.z + within.z};
    start_block(block, nothing_known);
  }
}

void retire(Thread& thread) {
  Block& block = *thread.block;
  give_back_fibre(std::exchange(thread.stack, {}));
  ++machine->activity;
  thread.warp->live_lanes &= ~(1U << thread.lane());
  --block.live_threads;
  --block.cluster->live_threads;
  leave_barriers(thread);
  if (thread.warp->live_lanes == 0) close_requests(*thread.warp);
  if (block.live_threads != 0) return;
  finish_copies(block);
  switch_statics(nullptr);
}

void resume(Thread& thread) {
  switch_statics(thread.block);
  threadIdx = thread.position;
  blockIdx = thread.block->position;
  machine->current = &thread;
  resume_fibre(thread.stack);
  machine->current = nullptr;
  if (machine->failure) std::rethrow_exception(machine->failure);
  if (thread.state == Thread::State::exited) retire(thread);
}

// Asynchronous copies land only when no thread of the cluster can go on without them.
void run_until_stalled(Cluster& cluster) {
  while (!cluster.ready.empty() || land_awaited_transfer(cluster)) {
    if (cluster.ready.empty()) continue;
    std::ranges::pop_heap(cluster.ready, runs_later);
    Thread& thread = *cluster.ready.back();
    cluster.ready.pop_back();
    resume(thread);
  }
}

// Clusters get their places on the device in order, as on the GPU, and the seed picks among those that have one.
// A further one starts only when the started ones have stalled, so most grids hold one at a time.
void run_grid(std::vector<std::unique_ptr<Cluster>>& resident) {
  const Launch& launch = machine->launch;
  const uint64_t clusters = volume(launch.grid) / volume(launch.cluster);
  const auto room = static_cast<size_t>(resident_clusters(launch.block, launch.shared_bytes, launch.cluster));
  std::deque<uint64_t> placed;
  int idle_turns = 0;
  for (uint64_t next = 0; next < clusters || !placed.empty() || !resident.empty();) {
    const uint64_t activity = machine->activity;
    while (next < clusters && placed.size() + resident.size() < room) placed.push_back(next++);
    if (!placed.empty()) {
      if (machine->settings.seed != 0) std::swap(placed.front(), placed[machine->random() % placed.size()]);
      start_cluster(*resident.emplace_back(std::make_unique<Cluster>()), placed.front());
      placed.pop_front();
    } else if (machine->polling.empty() || ++idle_turns > idle_turns_before_deadlock) {
      fail_deadlocked(resident, (clusters - next) * volume(launch.cluster));
    }
    wake_all(machine->polling);
    for (const auto& cluster : resident) run_until_stalled(*cluster);
    std::erase_if(resident, [](const auto& cluster) { return cluster->live_threads == 0; });
    if (machine->activity != activity) idle_turns = 0;
  }
}

void check_shape(const Launch& l) {
  const dim3 grid = l.grid;
  const dim3 cluster = l.cluster;
  const bool block_fits = volume(l.block) >= 1 && volume(l.block) <= 1024 && l.block.z <= 64;
  const bool grid_fits = volume(grid) >= 1 && grid.x < 1U << 31 && grid.y <= 65535 && grid.z <= 65535;
  if (!block_fits || !grid_fits) detail::check_launch_status(cudaErrorInvalidConfiguration, l);
  if (volume(cluster) < 1 || volume(cluster) > (settings().capability >= 90 ? 8 : 1) || grid.x % cluster.x != 0 ||
      grid.y % cluster.y != 0 || grid.z % cluster.z != 0)
    detail::check_launch_status(cudaErrorInvalidClusterSize, l);
}

Thread& calling_thread(const char* instruction) {
  if (checked_thread == nullptr)
    throw Error("%s was called outside a kernel; start kernels with weft::launch", instruction);
  return *std::exchange(checked_thread, nullptr);
}

}  // namespace

Entry::Entry(const char* instruction, int capability) : thread(calling_thread(instruction)) {
  const int device = machine->settings.capability;
  if (device < capability)
    fail_here("illegal instruction",
              format("%s needs sm_%d, but the device is sm_%d", instruction, capability, device));
}

void suspend(Thread& thread, const std::function<std::string()>& waits_for) {
  thread.state = Thread::State::waiting;
  thread.waits_for = &waits_for;
  thread.waiting_frame = __builtin_frame_address(0);
  yield_fibre(thread.stack);
}

void wake(Thread& thread) {
  if (thread.state != Thread::State::waiting) return;
  thread.state = Thread::State::ready;
  std::vector<Thread*>& ready = thread.block->cluster->ready;
  ready.push_back(&thread);
  std::ranges::push_heap(ready, runs_later);
}

void wake_all(std::vector<Thread*>& threads) {
  for (Thread* thread : threads) wake(*thread);
  threads.clear();
}

// Any atomic or volatile load may be part of a spin, so every few of them let the rest of the grid run.
void poll(Thread& thread, const void* address, size_t bytes) {
  if (++thread.polls % polls_per_turn != 0) return;
  machine->polling.push_back(&thread);
  suspend(thread, [&] {
    switch_statics(thread.block);
    unsigned long long value = 0;
    std::memcpy(&value, address, std::min(bytes, sizeof value));
    return format("a change to the flag at %p, which stays %llu", address, value);
  });
}

// Registers are not counted: only nvcc knows how many a kernel needs.
int resident_clusters(dim3 block, size_t shared_bytes, dim3 cluster) {
  const size_t reserved = shared_bytes_per_multiprocessor() - shared_bytes_per_block();
  const uint64_t by_threads = threads_per_multiprocessor() / ((volume(block) + 31) / 32 * 32);
  const uint64_t by_shared = shared_bytes_per_multiprocessor() / std::max(shared_bytes + reserved, size_t{1});
  const uint64_t blocks = std::min({by_threads, by_shared, uint64_t{32}}) * settings().multiprocessors;
  return blocks == 0 ? 0 : static_cast<int>(std::max(blocks / volume(cluster), uint64_t{1}));
}

void run_kernel(const void* kernel, const Launch& how, void (*body)(const void*), const void* call) {
  const std::scoped_lock lock(device_mutex);
  if (machine != nullptr) throw Error("a kernel cannot launch another").at(how.where);
  check_shape(how);
  Machine state{kernel, how, body, call, settings(), std::mt19937_64(settings().seed)};
  for (const Symbol& segment : program_segments()) state.program.push_back({segment.begin, segment.end});
  machine = &state;
  blockDim = how.block;
  gridDim = how.grid;
  std::vector<std::unique_ptr<Cluster>> resident;
  try {
    run_grid(resident);
  } catch (...) {
    // The unfinished threads are abandoned, not unwound, as a fault on the GPU would leave them.
    for (const auto& cluster : resident)
      for (const Block& block : cluster->blocks)
        for (const Thread& thread : block.threads)
          if (thread.stack.end != 0) give_back_fibre(thread.stack);
    publish_counts(false);
    machine = nullptr;
    throw;
  }
  publish_counts(true);
  machine = nullptr;
}

}  // namespace weft::emulator
