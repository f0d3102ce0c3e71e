// Instructions by which the lanes of a warp exchange values. Of these only __syncwarp orders memory.
#include <bit>

#include "machine.hpp"

namespace weft::emulator {
namespace {

template <class Visit>
void for_each_lane(const Thread& thread, uint32_t mask, Visit visit) {
  for (uint32_t left = mask & thread.warp->live_lanes; left != 0; left &= left - 1) visit(std::countr_zero(left));
}

int source_lane(Shuffle kind, int lane, int operand, int width) {
  const int first = lane & -width;
  const int last = first + width - 1;
  operand &= 31;
  switch (kind) {
    case Shuffle::index: return first + (operand & (width - 1));
    case Shuffle::up: return lane - operand >= first ? lane - operand : lane;
    case Shuffle::down: return lane + operand <= last ? lane + operand : lane;
    case Shuffle::butterfly: return (lane ^ operand) <= last ? lane ^ operand : lane;
  }
  return lane;
}

struct MatrixOperands {
  uint32_t* registers;
  uint32_t row;
};

// Lane 4g + q holds elements 2q and 2q + 1 of row g or, transposed, element g of rows 2q and 2q + 1.
void move_matrices(Operation operation, uint32_t* registers, int count_of_matrices, bool transposed, uint32_t row) {
  const bool is_load = operation == Operation::ldmatrix;
  const Entry entry(name_of(operation), is_load ? 75 : 90);
  Thread& thread = entry.thread;
  if (thread.lane() < 8U * count_of_matrices) check_shared(local_place(thread, row), 16, 16, operation);
  MatrixOperands own{registers, row};
  meet_warp(thread, ~0U, name_of(operation), true, &own, [&](Thread* lanes) {
    const auto operands = [&](int lane) { return *static_cast<MatrixOperands*>(lanes[lane].operands); };
    Access access = access_by(*lanes, operation);
    access.agent = thread.warp->agent;
    access.time = ++thread.warp->time;
    for (int supplier = 0; supplier < 8 * count_of_matrices; ++supplier, ++access.issuer) {
      const SharedPlace place = local_place(thread, operands(supplier).row);
      record(lanes[supplier], place, 16, access);
      if (machine->settings.count)
        count(lanes[supplier], is_load ? Traffic::shared_load : Traffic::shared_store, access.site, place.offset, 16,
              true);
      Byte* element = data_at(place);
      for (int column = 0; column < 8; ++column, element += 2) {
        const int g = transposed ? column : supplier % 8;
        const int within = transposed ? supplier % 8 : column;
        Byte* half =
            reinterpret_cast<Byte*>(operands(4 * g + within / 2).registers + supplier / 8) + (within % 2 == 0 ? 0 : 2);
        is_load ? std::memcpy(half, element, 2) : std::memcpy(element, half, 2);
      }
    }
  });
}

}  // namespace

void sync_warp(uint32_t mask) {
  const Entry entry("__syncwarp");
  meet_warp(entry.thread, mask, "__syncwarp", false, nullptr, [&](Thread* lanes) {
    Arrivals arrivals;
    for_each_lane(entry.thread, mask, [&](int lane) { arrivals.add(lanes[lane]); });
    const Snapshot joined = arrivals.snapshot();
    for_each_lane(entry.thread, mask, [&](int lane) { lanes[lane].clock = joined; });
  });
}

uint32_t ballot(uint32_t mask, bool predicate) {
  const Entry entry("a vote");
  uint32_t votes = predicate ? 1U << entry.thread.lane() : 0;
  meet_warp(entry.thread, mask, "a vote", false, &votes, [&](Thread* lanes) {
    uint32_t all = 0;
    for_each_lane(entry.thread, mask, [&](int lane) { all |= *static_cast<uint32_t*>(lanes[lane].operands); });
    for_each_lane(entry.thread, mask, [&](int lane) { *static_cast<uint32_t*>(lanes[lane].operands) = all; });
  });
  return votes;
}

bool elect_one() {
  const Entry entry("elect.sync");
  uint32_t elected = 0;
  meet_warp(entry.thread, ~0U, "elect.sync", false, &elected, [&](Thread* lanes) {
    *static_cast<uint32_t*>(lanes[std::countr_zero(entry.thread.warp->live_lanes)].operands) = 1;
  });
  return elected != 0;
}

// Reading a lane that takes no part gives an undefined value, which here is poison.
void shuffle(Shuffle kind, uint32_t mask, void* value, size_t bytes, int operand, int width) {
  const Entry entry("a shuffle");
  if (width < 1 || width > 32 || !std::has_single_bit(static_cast<unsigned>(width)))
    fail_here("illegal instruction", format("a shuffle's width is a power of two up to 32, not %d", width));
  struct Operands {
    int source;
    uint64_t given = 0, taken = ~uint64_t{0};
  } own{source_lane(kind, static_cast<int>(entry.thread.lane()), operand, width)};
  std::memcpy(&own.given, value, bytes);
  meet_warp(entry.thread, mask, "a shuffle", false, &own, [&](Thread* lanes) {
    for_each_lane(entry.thread, mask, [&](int lane) {
      auto& taker = *static_cast<Operands*>(lanes[lane].operands);
      if (((mask & entry.thread.warp->live_lanes) >> taker.source & 1) != 0)
        taker.taken = static_cast<Operands*>(lanes[taker.source].operands)->given;
    });
  });
  std::memcpy(value, &own.taken, bytes);
}

void ldmatrix(uint32_t* registers, int count, bool transposed, uint32_t row) {
  move_matrices(Operation::ldmatrix, registers, count, transposed, row);
}

void stmatrix(const uint32_t* registers, int count, bool transposed, uint32_t row) {
  move_matrices(Operation::stmatrix, const_cast<uint32_t*>(registers), count, transposed, row);
}

}  // namespace weft::emulator
