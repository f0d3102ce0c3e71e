// The device's allocations, and whether an access falls inside one.
#include <cstdlib>

#include "machine.hpp"

namespace weft::emulator {
namespace {

constexpr size_t alignment = 256;
constexpr size_t margin = 4096;  // On either side, so that a small overrun never lands in a neighbour.

// Never destroyed, because a static object may free its memory after main returns.
std::map<uintptr_t, Allocation>& allocations() {
  static auto* const all = new std::map<uintptr_t, Allocation>;
  return *all;
}

std::string describe_stray(uintptr_t address) {
  const Range* nearest = nullptr;
  uintptr_t least = uintptr_t{1} << 20;
  for (const auto& [begin, allocation] : allocations()) {
    const uintptr_t distance = address < begin ? begin - address : address - std::min(address, allocation.range.end);
    if (distance >= least) continue;
    least = distance;
    nearest = &allocation.range;
  }
  if (nearest != nullptr && least <= margin)
    return format("byte %lld of an allocation of %zu bytes", static_cast<long long>(address - nearest->begin),
                  nearest->end - nearest->begin);
  return "in no allocation: a host pointer, freed memory or a wild index";
}

bool forget(void* pointer, bool adopted) {
  const std::scoped_lock lock(device_mutex);
  const auto found = allocations().find(reinterpret_cast<uintptr_t>(pointer));
  if (found == allocations().end() || found->second.adopted != adopted) return false;
  allocations().erase(found);
  return true;
}

}  // namespace

void* allocate(size_t bytes, cudaMemoryType type) {
  const std::scoped_lock lock(device_mutex);
  auto* memory =
      static_cast<Byte*>(std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment + 2 * margin));
  if (memory == nullptr) return nullptr;
  std::memset(memory + margin, poison, bytes);
  const auto begin = reinterpret_cast<uintptr_t>(memory + margin);
  allocations()[begin] = {{begin, begin + bytes}, type};
  return memory + margin;
}

bool release(void* pointer) {
  if (!forget(pointer, false)) return false;
  std::free(static_cast<Byte*>(pointer) - margin);
  return true;
}

bool adopt(void* pointer, size_t bytes) {
  const std::scoped_lock lock(device_mutex);
  const auto begin = reinterpret_cast<uintptr_t>(pointer);
  const auto after = allocations().lower_bound(begin + bytes);
  if (after != allocations().begin() && std::prev(after)->second.range.end > begin) return false;
  allocations()[begin] = {{begin, begin + bytes}, cudaMemoryTypeHost, true};
  return true;
}

bool disown(void* pointer) { return forget(pointer, true); }

const Allocation* find_allocation(uintptr_t address) {
  const auto after = allocations().upper_bound(address);
  if (after == allocations().begin()) return nullptr;
  const Allocation& allocation = std::prev(after)->second;
  return allocation.range.holds(address) ? &allocation : nullptr;
}

size_t allocated_bytes() {
  const std::scoped_lock lock(device_mutex);
  size_t bytes = 0;
  for (const auto& [begin, allocation] : allocations()) bytes += allocation.range.end - begin;
  return bytes;
}

bool is_allocated(uintptr_t address, size_t bytes) {
  if (machine->last_allocation.holds(address, bytes)) return true;
  if (const Allocation* allocation = find_allocation(address)) machine->last_allocation = allocation->range;
  return machine->last_allocation.holds(address, bytes);
}

bool is_in_program(uintptr_t address, size_t bytes) {
  return std::ranges::any_of(machine->program, [&](const Range& segment) { return segment.holds(address, bytes); });
}

void check_global(const void* pointer, size_t bytes, size_t aligned_to, const char* what) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (bytes != 0 && !is_allocated(address, bytes) && !is_in_program(address, bytes))
    fail_here("out-of-bounds access", format("%s of %zu bytes at global address 0x%zx, which is %s", what, bytes,
                                             address, describe_stray(address).c_str()));
  if (address % aligned_to != 0)
    fail_here("misaligned access",
              format("%s at global address 0x%zx needs %zu-byte alignment", what, address, aligned_to));
}

}  // namespace weft::emulator
