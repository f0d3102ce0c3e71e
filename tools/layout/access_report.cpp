#include "access_report.hpp"

#include <algorithm>
#include <vector>

#include "operand.hpp"

namespace weft::explorer {
namespace {

std::string counted(int64_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void describe(const AccessPattern& pattern, std::ostream& out) {
  out << "access: " << counted(pattern.threads, "thread") << ", each " << counted(pattern.vectors_per_thread, "vector")
      << " of " << pattern.access.vector << " x " << pattern.access.element_bytes << " bytes; (thread, value) layout "
      << layout_text(pattern.thread_values) << '\n';
}

void list_worst_phase(const AccessPattern& pattern, const BankConflicts& conflicts, std::ostream& out) {
  value::Context c;
  std::vector<std::string> threads_in_bank(32);
  const int64_t end = std::min(pattern.threads, conflicts.worst_thread + conflicts.threads_per_phase);
  for (int64_t thread = conflicts.worst_thread; thread < end; ++thread) {
    const int64_t word = value::floor_div(pattern.first_byte(c, thread, conflicts.worst_vector), 4);
    threads_in_bank[word & 31] += " T" + std::to_string(thread);
  }
  out << "the worst phase:\n";
  for (int bank = 0; bank < 32; ++bank) {
    if (threads_in_bank[bank].empty()) continue;
    out << "  bank " << bank;
    if (pattern.bytes() > 4) out << '-' << bank + pattern.bytes() / 4 - 1;
    out << ':' << threads_in_bank[bank] << '\n';
  }
}

}  // namespace

void report_banks(const AccessPattern& pattern, std::ostream& out) {
  const BankConflicts conflicts = bank_conflicts(pattern);
  describe(pattern, out);
  out << (conflicts.conflict_free() ? "conflict-free" : std::to_string(conflicts.ways) + "-way conflict") << ": "
      << counted(conflicts.wavefronts, "wavefront") << " for " << counted(conflicts.phases, "phase") << " of "
      << conflicts.threads_per_phase << " threads\n";
  if (conflicts.conflict_free()) return;
  list_worst_phase(pattern, conflicts, out);
  const SwizzleChoice choice = smallest_swizzle(pattern);
  Operand mended = {Operand::Kind::swizzled, pattern.layout};
  mended.value.swizzle = {choice.bits, choice.base, choice.shift};
  if (!choice.found) {
    out << "no single swizzle removes the conflicts; try padding a stride\n";
  } else if (choice.bits == 0) {
    out << "smallest swizzle: none; the layout is conflict-free without its own\n";
  } else {
    out << "smallest swizzle: Swizzle<" << choice.bits << ',' << choice.base << ',' << choice.shift
        << ">, in elements, giving " << to_string(mended) << '\n';
  }
}

void report_coalescing(const AccessPattern& pattern, std::ostream& out) {
  const Coalescing counts = coalescing(pattern);
  describe(pattern, out);
  out << counted(counts.sectors, "sector") << " of 32 bytes in " << counted(counts.lines, "line") << " of 128, for "
      << counted(counts.bytes, "byte") << " in " << counted(counts.requests, "request") << '\n';
  out << (counts.coalesced() ? "coalesced" : "not coalesced: " + counted(counts.fewest_sectors, "sector") + " would do")
      << "; " << 100 * counts.bytes / (32 * counts.sectors) << "% of the bytes moved are used\n";
}

}  // namespace weft::explorer
