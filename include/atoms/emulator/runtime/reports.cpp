// The wording of findings, and the way out of a kernel that has one.
#include "fibres.hpp"
#include "machine.hpp"

namespace weft::emulator {
namespace {

std::string coordinates(uint3 at, dim3 extent) {
  if (extent.z > 1) return format("(%u,%u,%u)", at.x, at.y, at.z);
  return extent.y > 1 ? format("(%u,%u)", at.x, at.y) : format("%u", at.x);
}

// As "0-31, 64".
std::string ranges(const std::vector<uint32_t>& indices) {
  std::string text;
  for (size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    if (text.size() > 60) return text + ", ...";
    text += (first == 0 ? "" : ", ") + std::to_string(indices[first]);
    if (last != first) text += "-" + std::to_string(indices[last]);
  }
  return text;
}

// One line for each set of threads that wait for the same thing at the same place.
std::string describe_waits(const Block& block) {
  std::map<std::pair<std::string, Site>, std::vector<uint32_t>> waits;
  for (const Thread& thread : block.threads)
    if (thread.state == Thread::State::waiting)
      waits[{(*thread.waits_for)(), site_of(thread.waiting_frame, thread.stack.end)}].push_back(thread.index);
  std::string text;
  for (const auto& [wait, threads] : waits) {
    const bool one = threads.size() == 1;
    text += format("\n  %s, thread%s %s wait%s for %s\n    at %s", describe(block).c_str(), one ? "" : "s",
                   ranges(threads).c_str(), one ? "s" : "", wait.first.c_str(), describe_site(wait.second, 1).c_str());
  }
  return text;
}

}  // namespace

std::string format(const char* pattern, ...) {
  std::array<char, 2048> text{};
  va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text.data(), text.size(), pattern, arguments);
  va_end(arguments);
  return text.data();
}

std::string describe(const Block& block) { return "block " + coordinates(block.position, machine->launch.grid); }

std::string describe(const Thread& thread) {
  return describe(*thread.block) + ", thread " + coordinates(thread.position, machine->launch.block);
}

std::string describe(SharedPlace place) {
  const char* region = "dynamic shared memory";
  int64_t start = dynamic_shared_offset;
  for (const StaticShared& variable : machine->statics) {
    if (place.offset + dynamic_shared_offset / 2 < variable.offset) break;
    region = variable.name.c_str();
    start = variable.offset;
  }
  return format("shared address 0x%x (byte %lld of %s) in %s", place.offset,
                static_cast<long long>(place.offset - start), region, describe(*place.block).c_str());
}

const char* name_of(Operation operation) {
  constexpr std::array names = {"load",         "ldmatrix", "wgmma",    "TMA or bulk read",  "store",
                                "atomic",       "stmatrix", "cp.async", "TMA or bulk write", "st.async",
                                "mbarrier.init"};
  return names.at(static_cast<size_t>(operation));
}

std::string describe(const Access& access, const Cluster& cluster) {
  const size_t threads = cluster.blocks[0].threads.size();
  const Thread& issuer = cluster.blocks[access.issuer / threads].threads[access.issuer % threads];
  return format("%s by %s at %s", name_of(access.operation), describe(issuer).c_str(),
                describe_site(access.site).c_str());
}

// An exception cannot pass through the compiler's instrumentation, so a thread jumps straight to the scheduler.
void fail(const char* kind, const std::string& details) {
  const Where where = machine->launch.where;
  machine->failure = std::make_exception_ptr(
      Error("%s in %s (launched at %s:%d, seed %llu): %s", kind, function_name(machine->kernel).c_str(), where.file,
            where.line, static_cast<unsigned long long>(machine->settings.seed), details.c_str()));
  if (machine->current != nullptr) yield_fibre(machine->current->stack);
  std::rethrow_exception(machine->failure);
}

void fail_here(const char* kind, const std::string& details) {
  const Thread& thread = *machine->current;
  const Site site = site_of(__builtin_frame_address(0), thread.stack.end);
  fail(kind, details + "\n  by " + describe(thread) + " at " + describe_site(site));
}

void fail_deadlocked(const std::vector<std::unique_ptr<Cluster>>& resident, uint64_t unstarted_blocks) {
  std::string text = "no thread can go on";
  if (unstarted_blocks != 0)
    text += format(", and %llu more blocks cannot start until one of the %zu resident blocks exits",
                   static_cast<unsigned long long>(unstarted_blocks), resident.size() * resident[0]->blocks.size());
  for (const auto& cluster : resident) {
    for (const Block& block : cluster->blocks) {
      if (!block.waiting_for_registers.empty())
        fail("over-budget register split", "setmaxnreg never returns" + describe_waits(block));
      if (text.size() < sizeof(Error)) text += describe_waits(block);
    }
  }
  fail("deadlock", text);
}

void trap() {
  const Entry entry("__trap");
  fail_here("trap", "the kernel called __trap()");
}

}  // namespace weft::emulator
