// swapcontext would make a system call at every switch. So setcontext enters a stack once, and then _longjmp switches.
#undef _FORTIFY_SOURCE  // whose longjmp refuses to change stacks

#include "fibres.hpp"

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <csetjmp>

// NOLINTBEGIN(modernize-avoid-setjmp-longjmp): nothing is unwound; each jump is to a stack that was left as it is.
namespace weft::emulator {
namespace {

// Lies just past the end of its stack.
struct Fibre {
  std::jmp_buf start, stopped;
  void (*body)();
  bool has_begun;
};

std::jmp_buf scheduler;
std::vector<Range> spare_stacks;
Fibre* entering = nullptr;

Fibre& fibre_of(Range stack) { return *reinterpret_cast<Fibre*>(stack.end); }

void enter() {
  Fibre* const volatile fibre = entering;
  if (_setjmp(fibre->start) != 0) fibre->body();
  _longjmp(scheduler, 1);
}

Range new_stack() {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* memory =
      mmap(nullptr, stack_bytes + 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, page, PROT_NONE) != 0)
    fail("out of memory", "no room for another thread's stack; emulate fewer multiprocessors");
  // Stacks that all ended at one place in a page would compete for the same few sets of the cache.
  static size_t stacks = 0;
  const uintptr_t begin = reinterpret_cast<uintptr_t>(memory) + page + stacks++ * 448 % page;
  const Range stack = {begin, begin + stack_bytes};

  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = reinterpret_cast<void*>(begin), .ss_flags = 0, .ss_size = stack_bytes};
  context.uc_link = nullptr;
  makecontext(&context, enter, 0);
  entering = &fibre_of(stack);
  if (_setjmp(scheduler) == 0) setcontext(&context);
  return stack;
}

}  // namespace

Range take_fibre(void (*body)()) {
  if (spare_stacks.empty()) spare_stacks.push_back(new_stack());
  const Range stack = spare_stacks.back();
  spare_stacks.pop_back();
  fibre_of(stack).body = body;
  fibre_of(stack).has_begun = false;
  return stack;
}

void give_back_fibre(Range stack) { spare_stacks.push_back(stack); }

void resume_fibre(Range stack) {
  Fibre& fibre = fibre_of(stack);
  if (_setjmp(scheduler) == 0) _longjmp(std::exchange(fibre.has_begun, true) ? fibre.stopped : fibre.start, 1);
}

void yield_fibre(Range stack) {
  if (_setjmp(fibre_of(stack).stopped) == 0) _longjmp(scheduler, 1);
}

}  // namespace weft::emulator
// NOLINTEND(modernize-avoid-setjmp-longjmp)
