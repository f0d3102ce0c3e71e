// A kernel's ordinary loads, stores and atomics. Its source is compiled with -fsanitize=thread, which puts a call
// before each access; this file answers those calls in place of ThreadSanitizer's runtime.
#include "machine.hpp"

namespace weft::emulator {
namespace {

void check_access(Thread& thread, const void* pointer, size_t bytes, size_t alignment, Operation operation) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const bool is_load = operation == Operation::load;
  const bool is_ordinary = operation != Operation::atomic;
  const auto width = static_cast<uint32_t>(bytes);
  SharedPlace place{};
  bool is_shared = find_shared(thread, address, false, place);
  if (!is_shared && !is_allocated(address, bytes)) {
    if (is_in_program(address, bytes)) return;
    is_shared = find_shared(thread, address, true, place);
  }
  if (is_ordinary) ++machine->activity;
  if (is_shared) {
    check_shared(place, bytes, alignment, operation);
    const Access access = access_by(thread, operation);
    record(thread, place, width, access);
    if (machine->settings.count && is_ordinary)
      count(thread, is_load ? Traffic::shared_load : Traffic::shared_store, access.site, place.offset, width);
  } else {
    check_global(pointer, bytes, alignment, name_of(operation));
    if (machine->settings.count && is_ordinary)
      count(thread, is_load ? Traffic::global_load : Traffic::global_store, access_by(thread, operation).site, address,
            width);
  }
}

[[gnu::noinline]] void on_memory_access(const void* pointer, size_t bytes, size_t alignment, Operation operation,
                                        bool polls) {
  const Entry entry;
  check_access(entry.thread, pointer, bytes, alignment, operation);
  if (polls) poll(entry.thread, pointer, bytes);
}

// Most accesses are to the thread's own stack, which stands for its registers.
[[gnu::always_inline]] inline void on_access(const void* pointer, size_t bytes, size_t alignment, Operation operation,
                                             bool polls = false) {
  Thread* thread = checked_thread;
  if (thread == nullptr || bytes == 0) return;
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (address - thread->stack.begin >= stack_bytes) {
    on_memory_access(pointer, bytes, alignment, operation, polls);
  } else if (!thread->accumulators.empty()) {
    check_accumulators(*thread, address, bytes);
  }
}

void on_atomic(const volatile void* pointer, size_t bytes, bool polls) {
  on_access(const_cast<const void*>(pointer), bytes, bytes, Operation::atomic, polls);
  if (checked_thread != nullptr && !polls) ++machine->activity;
}

void access_remote(uint32_t remote, Operation operation, uint32_t* registers) {
  const Entry entry("shared::cluster access", 90);
  const SharedPlace place = cluster_place(entry.thread, remote);
  check_shared(place, 16, 16, operation);
  record(entry.thread, place, 16, access_by(entry.thread, operation));
  operation == Operation::load ? std::memcpy(registers, data_at(place), 16)
                               : std::memcpy(data_at(place), registers, 16);
}

}  // namespace

void atomic_load(const void* address, void* value, size_t bytes) {
  on_atomic(address, bytes, true);
  std::memcpy(value, address, bytes);
}

void finish_atomic_update(void* address, const void* after, size_t bytes) {
  const Entry entry("an atomic");
  if (std::memcmp(address, after, bytes) != 0) ++machine->activity;
  std::memcpy(address, after, bytes);
}

void st_release(void* flag, const void* value, size_t bytes) {
  on_atomic(flag, bytes, false);
  std::memcpy(flag, value, bytes);
}

void red_release_add(uint32_t* flag, uint32_t value) {
  on_atomic(flag, sizeof value, false);
  *flag += value;
}

void ld_cluster(uint32_t* registers, uint32_t remote) { access_remote(remote, Operation::load, registers); }

void st_cluster(const uint32_t* registers, uint32_t remote) {
  std::array<uint32_t, 4> copy = {registers[0], registers[1], registers[2], registers[3]};
  access_remote(remote, Operation::store, copy.data());
}

// The compiler chooses these names and signatures.
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-non-const-parameter)
extern "C" {

#define WEFT_ACCESS_HOOKS(bytes)                                                              \
  void __tsan_read##bytes(void* at) { on_access(at, bytes, bytes, Operation::load); }         \
  void __tsan_write##bytes(void* at) { on_access(at, bytes, bytes, Operation::store); }       \
  void __tsan_unaligned_read##bytes(void* at) { on_access(at, bytes, 1, Operation::load); }   \
  void __tsan_unaligned_write##bytes(void* at) { on_access(at, bytes, 1, Operation::store); } \
  void __tsan_volatile_read##bytes(void* at) { on_atomic(at, bytes, true); }                  \
  void __tsan_volatile_write##bytes(void* at) { on_atomic(at, bytes, false); }
WEFT_ACCESS_HOOKS(1)
WEFT_ACCESS_HOOKS(2)
WEFT_ACCESS_HOOKS(4)
WEFT_ACCESS_HOOKS(8)
WEFT_ACCESS_HOOKS(16)

void __tsan_read_range(void* at, size_t bytes) { on_access(at, bytes, 1, Operation::load); }
void __tsan_write_range(void* at, size_t bytes) { on_access(at, bytes, 1, Operation::store); }

// Clang's form of a struct copy.
void* __tsan_memmove(void* to, const void* from, size_t bytes) {
  on_access(from, bytes, 1, Operation::load);
  on_access(to, bytes, 1, Operation::store);
  return std::memmove(to, from, bytes);
}
void* __tsan_memcpy(void* to, const void* from, size_t bytes) { return __tsan_memmove(to, from, bytes); }
void* __tsan_memset(void* to, int value, size_t bytes) {
  on_access(to, bytes, 1, Operation::store);
  return std::memset(to, value, bytes);
}

// The instrumentation also replaces the host code's std::atomic operations, which must go on working.
#define WEFT_ATOMIC_UPDATE(bits, name, builtin)                                                         \
  uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t* at, uint##bits##_t value, int) { \
    on_atomic(at, bits / 8, true);                                                                      \
    if (checked_thread != nullptr && value != 0) ++machine->activity;                                   \
    return builtin(at, value, __ATOMIC_SEQ_CST);                                                        \
  }
#define WEFT_ATOMIC_COMPARE(bits, name)                                                                              \
  int __tsan_atomic##bits##_##name(volatile uint##bits##_t* at, uint##bits##_t* expected, uint##bits##_t value, int, \
                                   int) {                                                                            \
    on_atomic(at, bits / 8, true);                                                                                   \
    return __atomic_compare_exchange_n(at, expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);              \
  }
#define WEFT_ATOMIC_HOOKS(bits)                                                                                   \
  uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t* at, int) {                             \
    on_atomic(at, bits / 8, true);                                                                                \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                                 \
  }                                                                                                               \
  void __tsan_atomic##bits##_store(volatile uint##bits##_t* at, uint##bits##_t value, int) {                      \
    on_atomic(at, bits / 8, false);                                                                               \
    __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                                                \
  }                                                                                                               \
  uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(volatile uint##bits##_t* at, uint##bits##_t expected, \
                                                            uint##bits##_t value, int, int) {                     \
    on_atomic(at, bits / 8, true);                                                                                \
    return __sync_val_compare_and_swap(at, expected, value);                                                      \
  }                                                                                                               \
  WEFT_ATOMIC_UPDATE(bits, exchange, __atomic_exchange_n)                                                         \
  WEFT_ATOMIC_UPDATE(bits, fetch_add, __atomic_fetch_add)                                                         \
  WEFT_ATOMIC_UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                         \
  WEFT_ATOMIC_UPDATE(bits, fetch_and, __atomic_fetch_and)                                                         \
  WEFT_ATOMIC_UPDATE(bits, fetch_or, __atomic_fetch_or)                                                           \
  WEFT_ATOMIC_UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                                         \
  WEFT_ATOMIC_COMPARE(bits, compare_exchange_strong)                                                              \
  WEFT_ATOMIC_COMPARE(bits, compare_exchange_weak)
WEFT_ATOMIC_HOOKS(8)
WEFT_ATOMIC_HOOKS(16)
WEFT_ATOMIC_HOOKS(32)
WEFT_ATOMIC_HOOKS(64)

void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}

// The emulator has no use for these.
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void*) {}
void __tsan_vptr_update(void*, void*) {}

// Linked with --wrap. An exception is built on the host's heap, so a thread that throws is checked no further.
void* __real___cxa_allocate_exception(size_t bytes);
void* __wrap___cxa_allocate_exception(size_t bytes) {
  checked_thread = nullptr;
  return __real___cxa_allocate_exception(bytes);
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,readability-non-const-parameter)

}  // namespace weft::emulator
