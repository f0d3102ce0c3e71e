// Finds shared-memory accesses that nothing orders, whichever of them happened to run first.
#include "machine.hpp"

namespace weft::emulator {
namespace {

bool is_write(Operation operation) { return operation >= Operation::store; }

bool is_async_proxy(Operation operation) {
  return operation == Operation::wgmma || operation == Operation::bulk_read || operation == Operation::bulk_write;
}

bool is_async_write(Operation operation) {
  return operation == Operation::cp_async || operation == Operation::bulk_write || operation == Operation::st_async;
}

[[noreturn]] void report(const char* kind, SharedPlace granule, const Access& now, const Access& earlier,
                         const char* why) {
  const Cluster& cluster = *granule.block->cluster;
  fail(kind,
       format("%s\n  %s\n  earlier %s\n  %s", describe(granule + __builtin_ctz(now.bytes & earlier.bytes)).c_str(),
              describe(now, cluster).c_str(), describe(earlier, cluster).c_str(), why));
}

void check_after_write(const Thread& observer, SharedPlace granule, const Access& now, const Access& write) {
  if (now.operation == Operation::atomic && write.operation == Operation::atomic) return;
  const Known known = observer.knows(write.agent);
  if (write.time > known.done && is_async_write(now.operation) && is_async_write(write.operation))
    report("stage reused before it was consumed", granule, now, write,
           "No wait or barrier tells the writer that the earlier copy has landed.");
  if (write.time == in_flight) report("missing wait", granule, now, write, "The earlier copy is still in flight.");
  if (write.time > known.done)
    report("shared-memory race", granule, now, write,
           is_async_write(write.operation) ? "No wait or barrier tells this thread that the copy has landed."
                                           : "No barrier orders the two.");
  if (is_write(now.operation)) return;
  if (write.time > known.visible)
    report("shared-memory race", granule, now, write,
           "The barrier between them does not publish stores to another block; that takes cluster scope.");
  if (is_async_proxy(now.operation) && !is_async_proxy(write.operation) && write.time > known.fenced)
    report("missing fence", granule, now, write, "TMA and wgmma see an ordinary write only after fence_proxy_async.");
}

void check_after_read(const Thread& observer, SharedPlace granule, const Access& now, const Access& read) {
  if (read.time <= observer.knows(read.agent).done) return;
  if (is_async_write(now.operation) || is_async_proxy(read.operation))
    report("stage reused while still being read", granule, now, read,
           "No wait or barrier tells the writer that the read is over.");
  report("shared-memory race", granule, now, read, "No barrier orders the two.");
}

// The host compiler does not instrument memset and memcpy, so bytes that are no longer poison count as written.
void check_written(SharedPlace granule, const Access& now, uint32_t unwritten) {
  const Byte* data = data_at(granule);
  for (int byte = 0; byte < 16; ++byte)
    if ((unwritten >> byte & 1) != 0 && data[byte] != poison) return;
  fail("read of shared memory that nobody wrote",
       describe(granule + __builtin_ctz(unwritten)) + "\n  " + describe(now, *granule.block->cluster) +
           "\n  Either no thread writes these bytes, or a barrier is missing after the write.");
}

void add(std::vector<Access>& accesses, const Access& now) {
  if (!accesses.empty()) {
    Access& last = accesses.back();
    if (last.agent == now.agent && last.time == now.time && last.site == now.site) {
      last.bytes |= now.bytes;
      return;
    }
    if (last.agent == now.agent && last.time != in_flight && (last.bytes & ~now.bytes) == 0) {
      last = now;
      return;
    }
  }
  accesses.push_back(now);
}

// A table that is only read would gather reads for ever. A read stands in for its agent's earlier ones.
void drop_superseded(std::vector<Access>& reads) {
  std::unordered_map<Agent, uint32_t> read_later;
  for (size_t i = reads.size(); i-- > 0;) {
    Access& read = reads[i];
    if (read.time == in_flight) continue;
    uint32_t& later = read_later[read.agent];
    read.bytes &= ~std::exchange(later, later | read.bytes);
  }
  std::erase_if(reads, [](const Access& read) { return read.bytes == 0; });
  reads.reserve(2 * reads.size());
}

void record_in(const Thread& observer, SharedPlace place, const Access& now) {
  Granule& granule = place.block->granules[place.offset / 16];
  if (is_write(now.operation))
    for (const Access& read : granule.reads)
      if ((read.bytes & now.bytes) != 0) check_after_read(observer, place, now, read);
  uint32_t unwritten = now.bytes;
  for (const Access& write : granule.writes) {
    if ((write.bytes & now.bytes) == 0) continue;
    check_after_write(observer, place, now, write);
    unwritten &= ~write.bytes;
  }
  if (!is_write(now.operation)) {
    if (unwritten != 0) check_written(place, now, unwritten);
    if (granule.reads.size() >= 256 && granule.reads.size() == granule.reads.capacity()) drop_superseded(granule.reads);
    add(granule.reads, now);
    return;
  }
  if (now.operation != Operation::atomic)
    for (Access& read : granule.reads) read.bytes &= ~now.bytes;
  // Atomics are not ordered among themselves, so one replaces only those that its thread knows of.
  for (Access& write : granule.writes)
    if (now.operation != Operation::atomic ||
        (write.operation == Operation::atomic && write.time <= observer.knows(write.agent).done))
      write.bytes &= ~now.bytes;
  constexpr auto is_empty = [](const Access& access) { return access.bytes == 0; };
  std::erase_if(granule.reads, is_empty);
  std::erase_if(granule.writes, is_empty);
  add(granule.writes, now);
}

template <class Visit>
void for_each_granule(SharedPlace place, uint32_t bytes, Visit visit) {
  const uint32_t end = place.offset + bytes;
  for (uint32_t start = place.offset / 16 * 16; start < end; start += 16) {
    const uint32_t from = std::max(place.offset, start) - start;
    const uint32_t to = std::min(end - start, 16U);
    visit(SharedPlace{place.block, start}, static_cast<std::uint16_t>((1U << to) - (1U << from)));
  }
}

}  // namespace

Access access_by(const Thread& thread, Operation operation) {
  const auto issuer = static_cast<std::uint16_t>(thread.block->rank * thread.block->threads.size() + thread.index);
  return {operation, thread.agent, thread.time, site_of(__builtin_frame_address(0), machine->current->stack.end),
          issuer};
}

void record(const Thread& observer, SharedPlace place, uint32_t bytes, Access access) {
  for_each_granule(place, bytes, [&](SharedPlace granule, std::uint16_t mask) {
    access.bytes = mask;
    record_in(observer, granule, access);
  });
}

void settle(SharedPlace place, uint32_t bytes, Agent agent, Time time) {
  for_each_granule(place, bytes, [&](SharedPlace at, std::uint16_t mask) {
    Granule& granule = at.block->granules[at.offset / 16];
    for (std::vector<Access>* accesses : {&granule.writes, &granule.reads}) {
      for (size_t i = accesses->size(); i-- > 0;) {
        Access& access = (*accesses)[i];
        if (access.agent != agent || access.time != in_flight || (access.bytes & mask) == 0) continue;
        Access rest = access;  // Neighbouring copies share a record, but may be in different groups.
        rest.bytes &= ~mask;
        access.bytes &= mask;
        access.time = time;
        if (rest.bytes != 0) accesses->push_back(rest);
      }
    }
  });
}

void Arrivals::add(Thread& thread, bool done_only) {
  if (thread.clock != last_added_) clock_.raise(*thread.clock, done_only);
  if (!done_only) last_added_ = thread.clock;
  for (const Agent own : {thread.agent, thread.warp->agent}) {
    const Known known = thread.knows(own);
    clock_.raise(own, done_only ? Known{known.done} : known);
  }
  ++thread.time;
}

void Thread::learn(const Snapshot& other) { clock = block->cluster->derivations.joined(clock, other); }

// It covers every write that the thread knows of, so it may be in the writers or, after a barrier, in the issuer.
void fence_proxy_async() {
  const Entry entry("fence.proxy.async", 90);
  Thread& thread = entry.thread;
  thread.fenced_time = thread.time++;
  thread.fenced_warp_time = thread.warp->time;
  thread.clock = thread.block->cluster->derivations.fenced(thread.clock);
}

}  // namespace weft::emulator
