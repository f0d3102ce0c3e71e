// Where shared memory is: a block's dynamic bytes, then the __shared__ variables in the order they were first touched.
#include "machine.hpp"

namespace weft::emulator {
namespace {

constexpr uint32_t alignment = 1024;
constexpr uint32_t margin = 64 * 1024;  // A pointer this near to shared memory has overrun it.

size_t size_of(const StaticShared& variable) { return variable.host.end - variable.host.begin; }
Byte* host_copy(const StaticShared& variable) { return reinterpret_cast<Byte*>(variable.host.begin); }
uint32_t dynamic_end() { return dynamic_shared_offset + static_cast<uint32_t>(machine->launch.shared_bytes); }

const StaticShared* variable_at(uint32_t offset) {
  for (const StaticShared& variable : machine->statics)
    if (offset - variable.offset < size_of(variable)) return &variable;
  return nullptr;
}

const StaticShared& add_variable(const Symbol& symbol) {
  std::vector<StaticShared>& statics = machine->statics;
  const size_t end = statics.empty() ? dynamic_end() : statics.back().offset + size_of(statics.back());
  // The gap makes an overrun by shared address miss the next variable.
  const auto offset = static_cast<uint32_t>((end + alignment - 1) / alignment * alignment + alignment);
  const StaticShared& added = statics.emplace_back(StaticShared{{symbol.begin, symbol.end}, offset, symbol.name});
  size_t bytes = 0;
  for (const StaticShared& variable : statics) bytes += size_of(variable);
  if (bytes > size_t{48} * 1024 || offset + size_of(added) > shared_window_bytes ||
      bytes + machine->launch.shared_bytes > static_cast<size_t>(shared_bytes_per_block()))
    fail_here("too much shared memory",
              format("%zu static and %zu dynamic bytes, where a block may have 49152 static and %d in all", bytes,
                     machine->launch.shared_bytes, shared_bytes_per_block()));
  std::memset(host_copy(added), poison, size_of(added));
  return added;
}

uintptr_t distance(uintptr_t address, uintptr_t begin, uintptr_t end) {
  if (address < begin) return begin - address;
  return address < end ? 0 : address - end + 1;
}

// The variable that `address` is in, or has overrun.
const StaticShared* variable_near(uintptr_t address) {
  const std::vector<Symbol> symbols = shared_variables(machine->kernel);
  const auto nearest =
      std::ranges::min_element(symbols, {}, [&](const Symbol& s) { return distance(address, s.begin, s.end); });
  if (nearest == symbols.end() || distance(address, nearest->begin, nearest->end) > static_shared_alignment / 2)
    return nullptr;
  for (const StaticShared& variable : machine->statics)
    if (variable.host.begin == nearest->begin) return &variable;
  return &add_variable(*nearest);
}

// Other blocks' variables are first needed when this one is switched out, or written from afar.
void poison_up_to_date(Block& block) {
  const std::vector<StaticShared>& statics = machine->statics;
  const size_t end = statics.empty() ? dynamic_end() : statics.back().offset + size_of(statics.back());
  const size_t ready = block.granules.size() * 16;
  const size_t needed = (end + 15) / 16 * 16;
  if (needed <= ready) return;
  std::memset(block.window + ready, poison, needed - ready);
  block.granules.resize(needed / 16);
}

}  // namespace

void allocate_shared(Block& block) {
  block.storage = std::make_unique_for_overwrite<Byte[]>(margin + shared_window_bytes + margin + alignment);
  const uintptr_t start = reinterpret_cast<uintptr_t>(block.storage.get()) + margin;
  block.window = block.storage.get() + margin + (alignment - start % alignment) % alignment;
  poison_up_to_date(block);
}

void switch_statics(Block* block) {
  Block* previous = std::exchange(machine->block_in_statics, block);
  if (previous == block) return;
  if (previous != nullptr) poison_up_to_date(*previous);
  if (block != nullptr) poison_up_to_date(*block);
  for (const StaticShared& variable : machine->statics) {
    if (previous != nullptr) std::memcpy(previous->window + variable.offset, host_copy(variable), size_of(variable));
    if (block != nullptr) std::memcpy(host_copy(variable), block->window + variable.offset, size_of(variable));
  }
}

Byte* data_at(SharedPlace place) {
  if (place.offset >= dynamic_end() && place.block == machine->block_in_statics)
    if (const StaticShared* variable = variable_at(place.offset))
      return host_copy(*variable) + (place.offset - variable->offset);
  return place.block->window + place.offset;
}

bool find_shared(Thread& thread, uintptr_t address, bool search_symbols, SharedPlace& place) {
  const auto within = [&](const char* name, uintptr_t begin, size_t size, uint32_t offset) {
    // An access through a stray pointer would not reach the bytes that its shared address names.
    if (address - begin > size)
      fail_here("out-of-bounds access",
                format("byte %lld of %s, which has %zu bytes", static_cast<long long>(address - begin), name, size));
    place = {thread.block, offset + static_cast<uint32_t>(address - begin)};
    return true;
  };
  const auto window = reinterpret_cast<uintptr_t>(thread.block->window);
  if (address - (window - margin) < margin + shared_window_bytes + margin)
    return within("dynamic shared memory", window + dynamic_shared_offset, machine->launch.shared_bytes,
                  dynamic_shared_offset);
  for (const StaticShared& variable : machine->statics)
    if (variable.host.holds(address))
      return within(variable.name.c_str(), variable.host.begin, size_of(variable), variable.offset);
  const StaticShared* variable = search_symbols ? variable_near(address) : nullptr;
  return variable != nullptr &&
         within(variable->name.c_str(), variable->host.begin, size_of(*variable), variable->offset);
}

SharedPlace cluster_place(Thread& thread, uint32_t address) {
  std::vector<Block>& blocks = thread.block->cluster->blocks;
  const uint32_t rank = address >> rank_shift;
  if (rank >= blocks.size())
    fail_here("out-of-bounds access", format("shared address 0x%x is in block rank %u, but the cluster has %zu blocks",
                                             address, rank, blocks.size()));
  const SharedPlace place{&blocks[rank], address & ((1U << rank_shift) - 1)};
  if (place.block->live_threads == 0)
    fail_here("access to an exited block",
              describe(place) + ", which has exited; a block must outlive whatever is aimed at it");
  return place;
}

SharedPlace local_place(Thread& thread, uint32_t address) {
  if (address >> rank_shift != thread.block->rank)
    fail_here("out-of-bounds access", format("shared address 0x%x is not in this block's shared memory", address));
  return cluster_place(thread, address);
}

void check_shared(SharedPlace place, size_t bytes, size_t aligned_to, Operation operation) {
  Range region{dynamic_shared_offset, dynamic_end()};
  if (place.offset >= region.end) {
    poison_up_to_date(*place.block);
    for (const StaticShared& variable : machine->statics)
      if (place.offset + alignment / 2 >= variable.offset)
        region = {variable.offset, variable.offset + size_of(variable)};
  }
  if (!region.holds(place.offset, bytes))
    fail_here("out-of-bounds access", format("%s of %zu bytes at %s, which has %zu bytes", name_of(operation), bytes,
                                             describe(place).c_str(), region.end - region.begin));
  if (place.offset % aligned_to != 0)
    fail_here("misaligned access",
              format("%s at %s needs %zu-byte alignment", name_of(operation), describe(place).c_str(), aligned_to));
}

void* dynamic_shared() {
  const Entry entry("dynamic_shared");
  return entry.thread.block->window + dynamic_shared_offset;
}

uint32_t shared_address(const void* pointer) {
  const Entry entry("shared_address");
  SharedPlace place{};
  if (!find_shared(entry.thread, reinterpret_cast<uintptr_t>(pointer), true, place))
    fail_here("out-of-bounds access", format("%p is not in shared memory, so it has no shared address", pointer));
  return place.block->rank << rank_shift | place.offset;
}

void cluster_rank(uint32_t& rank) {
  const Entry entry("cluster_rank", 90);
  rank = entry.thread.block->rank;
}

void mapa(uint32_t& remote, uint32_t address, uint32_t rank) {
  const Entry entry("mapa", 90);
  remote = rank << rank_shift | (address & ((1U << rank_shift) - 1));
}

}  // namespace weft::emulator
