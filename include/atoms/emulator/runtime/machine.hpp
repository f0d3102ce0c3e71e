// The state of one emulated launch, and the services that the runtime's files give one another.
#pragma once

#include <cstring>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>

#include "../../launch.hpp"
#include "../emulator.hpp"
#include "clock.hpp"
#include "source.hpp"

namespace weft::emulator {

using std::uintptr_t;
using Byte = unsigned char;

inline constexpr Byte poison = 0xff;  // Fills fresh memory. It is a NaN in every floating-point type.
inline constexpr size_t stack_bytes = size_t{256} * 1024;
inline constexpr uint32_t dynamic_shared_offset = 1024;  // As on the GPU, which keeps the first KiB.
inline constexpr uint32_t shared_window_bytes = 1 << 18;
inline constexpr int rank_shift = 24;  // A shared address is its block's rank in the cluster, then an offset.

struct Block;
struct Cluster;
struct Thread;

struct Range {
  uintptr_t begin = 0, end = 0;
  [[nodiscard]] bool holds(uintptr_t address, size_t bytes = 1) const {
    return address >= begin && address < end && bytes <= end - address;
  }
  [[nodiscard]] bool overlaps(uintptr_t address, size_t bytes) const {
    return address < end && address + bytes > begin;
  }
};

// A place in the shared memory of some block of the cluster.
struct SharedPlace {
  Block* block;
  uint32_t offset;
  SharedPlace operator+(uint32_t bytes) const { return {block, offset + bytes}; }
};

enum class Operation : std::uint8_t {
  load,
  ldmatrix,
  wgmma,
  bulk_read,  // These read,
  store,
  atomic,
  stmatrix,
  cp_async,
  bulk_write,
  st_async,
  mbarrier_init  // and these write.
};

// One access to some bytes of a 16-byte granule of shared memory.
struct Access {
  Operation operation;
  Agent agent;
  Time time;
  Site site;
  std::uint16_t issuer;  // The thread's index in its cluster.
  std::uint16_t bytes = 0;
};

// The last write of each byte, and the reads since.
struct Granule {
  std::vector<Access> writes, reads;
};

// Gathers the clocks of the threads that arrive at a barrier.
class Arrivals {
 public:
  void add(Thread& thread, bool done_only = false);
  void add(Agent agent, Time time) { clock_.raise(agent, {time, time, time}); }
  [[nodiscard]] Snapshot snapshot() const { return std::make_shared<Clock>(clock_); }

 private:
  Clock clock_;
  Snapshot last_added_;
};

// Threads waiting at an instruction that they execute together.
struct Meeting {
  const char* instruction = nullptr;
  std::vector<Thread*> waiting;
  uint64_t generation = 0;
};

struct Barrier {
  Arrivals arrivals;
  std::vector<Thread*> waiting;
  uint32_t arrived = 0, expected = 0, votes = 0, last_votes = 0;
  uint64_t generation = 0;
  Snapshot opened;
};

struct Mbarrier {
  Access init;
  Agent agent;
  int64_t count, pending_arrivals;
  int64_t expected_bytes = 0, received_bytes = 0;
  Time phase = 0;
  Arrivals arrivals{}, cluster_arrivals{};  // The second holds what only a wait at cluster scope may see.
  Snapshot ended{}, cluster_ended{};
  bool has_cluster_arrivals = false;
  std::vector<Thread*> waiting{};
};

// A copy that will count its bytes on an mbarrier.
struct Transfer {
  SharedPlace barrier;
  uint32_t bytes;
  Access access;
  Block* source_block;  // Null unless it reads shared memory.
  std::function<void(Time)> land;
};

struct AsyncCopy {
  Time group;
  SharedPlace destination;
  const void* source;
  uint32_t bytes, source_bytes;
};

struct BulkStore {
  struct Piece {
    SharedPlace source;
    Byte* destination;
    std::array<Byte, 16> data{};
  };
  Time group;
  Site site;
  std::vector<Piece> pieces{};
  bool has_read = false;
};

struct PendingWgmma {
  Time group;
  Wgmma form;
  std::array<void*, 128> acc{};
  std::vector<uint32_t> a_registers{};
  std::vector<Metadata> metadata{};  // Of each thread, if A is sparse.
};

// Registers that a wgmma has used since the last fence, or is still using.
struct Accumulator {
  Range range;
  Time group;
  Site site;
  bool touched = false;
};

// The n-th execution of an access by each lane belongs to the warp's n-th request.
struct Requests {
  struct Request {
    std::array<uintptr_t, 32> addresses;
    uint32_t lanes = 0;
  };
  uint32_t bytes = 0;
  bool is_matrix = false;
  std::array<uint32_t, 32> executions{};
  std::vector<Request> requests;
};

struct Warp {
  Agent agent = 0;
  Time time = 0;
  uint32_t live_lanes = 0;
  std::map<uint32_t, Meeting> meetings;  // By lane mask.
  std::map<std::pair<Site, Traffic>, Requests> traffic;
};

struct Warpgroup {
  Agent agent = 0;
  Meeting meeting;
  std::deque<PendingWgmma> pending;
  int registers = 0;
};

struct Thread {
  Block* block = nullptr;
  Warp* warp = nullptr;
  Warpgroup* warpgroup = nullptr;
  uint32_t index = 0;
  uint3 position{};

  Range stack;
  uint64_t priority = 0;
  enum class State : std::uint8_t { ready, waiting, exited } state = State::ready;
  const std::function<std::string()>* waits_for = nullptr;
  const void* waiting_frame = nullptr;
  void* operands = nullptr;  // Of the meeting it is at.
  uint32_t polls = 0;

  Agent agent = 0;
  Time time = 1, fenced_time = 0, fenced_warp_time = 0;
  Snapshot clock;
  bool fenced_barrier_init = false;
  uint64_t cluster_arrivals = 0, cluster_waits = 0;

  // Groups are numbered from 1. These are the open ones.
  Time copy_group = 1, bulk_group = 1, wgmma_group = 1;
  std::vector<AsyncCopy> copies;
  std::vector<BulkStore> stores;
  Agent store_agent = 0;

  Time finished_wgmma_group = 0;
  bool fenced_wgmma = false;
  std::vector<Accumulator> accumulators;

  [[nodiscard]] uint32_t lane() const { return index % 32; }
  [[nodiscard]] Known knows(Agent other) const {
    Known known = (*clock)[other];
    if (other == agent) known.raise({time, time, fenced_time});
    if (other == warp->agent) known.raise({warp->time, warp->time, fenced_warp_time});
    return known;
  }
  void learn(const Snapshot& other);
};

// A __shared__ variable that the launch has touched. The running block's copy is at `host`.
struct StaticShared {
  Range host;
  uint32_t offset;
  std::string name;
};

struct Block {
  Cluster* cluster = nullptr;
  uint3 position{};
  uint32_t rank = 0, live_threads = 0;
  std::vector<Thread> threads;
  std::vector<Warp> warps;
  std::vector<Warpgroup> warpgroups;
  std::array<Barrier, 16> barriers;
  std::map<uint32_t, Mbarrier> mbarriers;  // By offset.
  std::unique_ptr<Byte[]> storage;
  Byte* window = nullptr;  // Offset 0 of shared memory.
  std::vector<Granule> granules;
  int free_registers = 0;
  std::vector<Thread*> waiting_for_registers;
};

struct Cluster {
  std::vector<Block> blocks;
  std::vector<Thread*> ready;  // A heap.
  uint32_t live_threads = 0;
  Agent agents = 0;
  Barrier barrier;
  Derivations derivations;
  std::vector<Transfer> transfers;
};

struct Machine {
  const void* kernel;
  Launch launch;
  void (*body)(const void*);
  const void* call;
  Settings settings;
  std::mt19937_64 random;

  Thread* current = nullptr;  // Null while the scheduler runs.
  std::exception_ptr failure{};
  std::vector<Thread*> polling{};
  uint64_t activity = 0;  // Grows with whatever shows that the grid is not merely spinning.

  Block* block_in_statics = nullptr;
  std::vector<StaticShared> statics{};
  std::vector<Range> program{};  // Constants and __device__ variables.
  Range last_allocation{};
};

extern Machine* machine;
extern std::recursive_mutex device_mutex;

// The GPU thread whose own code is running. Null on the host and inside the runtime, where accesses go unchecked.
extern thread_local constinit Thread* checked_thread;

// Opens every call from a kernel into the runtime.
class Entry {
 public:
  explicit Entry(const char* instruction = "a device function", int capability = 0);
  ~Entry() { checked_thread = &thread; }
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  Thread& thread;
};

// scheduler.cpp
void suspend(Thread& thread, const std::function<std::string()>& waits_for);
void wake(Thread& thread);
void wake_all(std::vector<Thread*>& threads);
void poll(Thread& thread, const void* address, size_t bytes);
int resident_clusters(dim3 block, size_t shared_bytes, dim3 cluster);

// reports.cpp
[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);
std::string describe(const Block& block);
std::string describe(const Thread& thread);
std::string describe(SharedPlace place);
std::string describe(const Access& access, const Cluster& cluster);
const char* name_of(Operation operation);
[[noreturn]] void fail(const char* kind, const std::string& details);
// Adds the running thread and its source line.
[[noreturn]] void fail_here(const char* kind, const std::string& details);
[[noreturn]] void fail_deadlocked(const std::vector<std::unique_ptr<Cluster>>& resident, uint64_t unstarted_blocks);

// shared_memory.cpp
void allocate_shared(Block& block);
void switch_statics(Block* block);
bool find_shared(Thread& thread, uintptr_t address, bool search_symbols, SharedPlace& place);
SharedPlace local_place(Thread& thread, uint32_t address);
SharedPlace cluster_place(Thread& thread, uint32_t address);
void check_shared(SharedPlace place, size_t bytes, size_t aligned_to, Operation operation);
Byte* data_at(SharedPlace place);

// races.cpp
Access access_by(const Thread& thread, Operation operation);
// Checks the access against earlier ones, by what `observer` knows of them, and records it.
void record(const Thread& observer, SharedPlace place, uint32_t bytes, Access access);
// Gives a time to `agent`'s accesses that were in flight.
void settle(SharedPlace place, uint32_t bytes, Agent agent, Time time);

// global_memory.cpp
struct Allocation {
  Range range;
  cudaMemoryType type;
  bool adopted = false;
};
void* allocate(size_t bytes, cudaMemoryType type);
bool release(void* pointer);
bool adopt(void* pointer, size_t bytes);  // host memory, unless part of it is known already
bool disown(void* pointer);
const Allocation* find_allocation(uintptr_t address);
size_t allocated_bytes();
bool is_allocated(uintptr_t address, size_t bytes);
bool is_in_program(uintptr_t address, size_t bytes);
void check_global(const void* pointer, size_t bytes, size_t aligned_to, const char* what);

// barriers.cpp
// Returns when all have come, after one of them has run `together`. Each offers its `operands` in Thread::operands.
void meet_warp(Thread& thread, uint32_t mask, const char* instruction, bool needs_every_lane, void* operands,
               const std::function<void(Thread* lanes)>& together);
void meet_warpgroup(Thread& thread, const char* instruction, void* operands,
                    const std::function<void(Thread* threads)>& together);
void leave_barriers(Thread& thread);

// mbarriers.cpp
Mbarrier& mbarrier_at(const Thread& user, SharedPlace place);
bool land_awaited_transfer(Cluster& cluster);

// copies.cpp
void finish_copies(Block& block);

// tensor_cores.cpp
void check_accumulators(Thread& thread, uintptr_t address, size_t bytes);

// counters.cpp
void count(Thread& thread, Traffic traffic, Site site, uintptr_t address, uint32_t bytes, bool is_matrix = false);
void close_requests(Warp& warp);
void publish_counts(bool completed);

// cuda_api.cpp
int shared_bytes_per_multiprocessor();
int shared_bytes_per_block();
int threads_per_multiprocessor();

}  // namespace weft::emulator
