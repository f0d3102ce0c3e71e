// mma.sync and wgmma. The fragment and descriptor formulas are the PTX manual's, and owe nothing to Weft's layouts.
#include "machine.hpp"
#include "products.hpp"

namespace weft::emulator {
namespace {

constexpr int wgmma_depth = 16;

// Thread 32w + 4g + q holds, in register j, row 16w + g + 8 (j % 2) at k = 8 (j / 2) + 2q and the next.
void unpack_a(Factors& a, int thread, const uint32_t* registers, int depth) {
  for (int j = 0; j < depth / 4; ++j) {
    const int row = thread / 32 * 16 + thread % 32 / 4 + j % 2 * 8;
    const int k = j / 2 * 8 + thread % 4 * 2;
    a.set(row, k, registers[j] & 0xffff);
    a.set(row, k + 1, registers[j] >> 16);
  }
}

// Thread 32w + 4g + q holds, as value i, row 16w + g + 8 (i / 2 % 2) and column 8 (i / 4) + 2q + i % 2.
void multiply(const Factors& a, const Factors& b, int rows, int columns, float* const* acc, bool accumulate) {
  std::array<float, 256> row;
  for (int m = 0; m < rows; ++m) {
    const auto element = [&](int n) -> float& {
      return acc[m / 16 * 32 + m % 8 * 4 + n % 8 / 2][n / 8 * 4 + m % 16 / 8 * 2 + n % 2];
    };
    for (int n = 0; n < columns; ++n) row[n] = accumulate ? element(n) : 0;
    accumulate_row(a, m, b, row.data());
    for (int n = 0; n < columns; ++n) element(n) = row[n];
  }
}

// Calls visit(offset, index, k) for every 16 bytes of the operand's rows `first` to `last`. They hold eight values
// from (index, k) on: along K or, if the operand is transposed, along M or N.
template <class Visit>
void for_each_chunk(uint64_t descriptor, bool transposed, uint32_t first, uint32_t last, Visit visit) {
  const auto field = [&](int bit) { return static_cast<uint32_t>(descriptor >> bit & 0x3fff) << 4; };
  const uint32_t start = field(0);
  const uint32_t leading = field(16);
  const uint32_t stride = field(32);
  const uint32_t base = descriptor >> 49 & 7;
  const uint32_t width = descriptor >> 62 == 0 ? 16 : 256U >> (descriptor >> 62);  // Of the swizzle; 16 for none.
  const bool is_swizzled = width > 16;
  for (uint32_t index = first; index < last; index += transposed ? 8 : 1) {
    for (uint32_t k = 0; k < wgmma_depth; k += transposed ? 1 : 8) {
      uint32_t offset = start;
      if (transposed) {
        offset += 2 * index % width + 2 * index / width * (is_swizzled ? leading : stride);
        offset += k % 8 * width + k / 8 * (is_swizzled ? stride : leading);
      } else {
        offset += index % 8 * width + index / 8 * stride + k / 8 * (is_swizzled ? 16 : leading);
      }
      visit(offset ^ ((offset >> 7) - base) % (width / 16) << 4, static_cast<int>(index), static_cast<int>(k));
    }
  }
}

void read_operand(Factors& factors, Block& block, uint64_t descriptor, bool transposed, int rows) {
  for_each_chunk(descriptor, transposed, 0, rows, [&](uint32_t offset, int index, int k) {
    std::array<std::uint16_t, 8> values{};
    std::memcpy(values.data(), data_at({&block, offset}), 16);
    for (int i = 0; i < 8; ++i) factors.set(transposed ? index + i : index, transposed ? k : k + i, values[i]);
  });
}

void execute(Block& block, const PendingWgmma& pending) {
  const Wgmma& form = pending.form;
  Factors a(form.a, 64, wgmma_depth);
  Factors b(form.b, form.n, wgmma_depth);
  if (pending.a_registers.empty()) {
    read_operand(a, block, form.a_descriptor, form.transposed_a, 64);
  } else {
    for (size_t thread = 0; thread < 128; ++thread)
      unpack_a(a, static_cast<int>(thread), &pending.a_registers[4 * thread], wgmma_depth);
  }
  read_operand(b, block, form.b_descriptor, form.transposed_b, form.n);
  multiply(a, b, 64, form.n, pending.acc.data(), form.accumulate);
}

// Each warp reads its own 16 rows of A and all of B, and must itself know that they have been written.
void record_reads(Thread* threads, const PendingWgmma& pending) {
  const Wgmma& form = pending.form;
  Access access = access_by(*threads, Operation::wgmma);
  access.agent = threads->warpgroup->agent;
  access.time = pending.group;
  for (uint32_t first = 0; first < 128; first += 32, access.issuer += 32) {
    const Thread& leader = threads[first];
    const auto read = [&](uint32_t offset, int, int) {
      check_shared({leader.block, offset}, 16, 16, Operation::wgmma);
      record(leader, {leader.block, offset}, 16, access);
    };
    if (pending.a_registers.empty())
      for_each_chunk(form.a_descriptor, form.transposed_a, first / 2, first / 2 + 16, read);
    if (first == 0 || leader.clock != threads[first - 32].clock)
      for_each_chunk(form.b_descriptor, form.transposed_b, 0, form.n, read);
  }
}

void claim_accumulator(Thread& thread, const float* acc, int values) {
  const Range range{reinterpret_cast<uintptr_t>(acc), reinterpret_cast<uintptr_t>(acc + values)};
  const auto overlaps = [&](const Accumulator& other) {
    return other.range.overlaps(range.begin, range.end - range.begin);
  };
  if (!thread.fenced_wgmma || std::ranges::any_of(thread.accumulators, [&](const Accumulator& other) {
        return other.touched && overlaps(other);
      }))
    fail_here("missing fence",
              "wgmma_fence must come before the first wgmma, and after any ordinary access to its accumulators");
  std::erase_if(thread.accumulators, overlaps);
  thread.accumulators.push_back({range, thread.wgmma_group, site_of(__builtin_frame_address(0), thread.stack.end)});
}

}  // namespace

void mma(const Mma& form, float* acc, const uint32_t* a, const uint32_t* b) {
  const Entry entry("this form of mma.sync", form.k == 8 && form.a == Type::f16 ? 75 : 80);
  struct Operands {
    float* acc;
    const uint32_t *a, *b;
  } own{acc, a, b};
  meet_warp(entry.thread, ~0U, "mma.sync", true, &own, [&](Thread* lanes) {
    Factors left(form.a, 16, form.k);
    Factors right(form.b, 8, form.k);
    std::array<float*, 32> accumulators{};
    for (int lane = 0; lane < 32; ++lane) {
      const auto& operands = *static_cast<Operands*>(lanes[lane].operands);
      accumulators[lane] = operands.acc;
      unpack_a(left, lane, operands.a, form.k);
      // Lane 4g + q holds, in register j, column g at k = 8j + 2q and the next.
      for (int j = 0; j < form.k / 8; ++j) {
        right.set(lane / 4, 8 * j + lane % 4 * 2, operands.b[j] & 0xffff);
        right.set(lane / 4, 8 * j + lane % 4 * 2 + 1, operands.b[j] >> 16);
      }
    }
    multiply(left, right, 16, 8, accumulators.data(), true);
  });
}

void wgmma(const Wgmma& form, float* acc, const uint32_t* a_registers) {
  const Entry entry("wgmma", 90);
  Thread& thread = entry.thread;
  claim_accumulator(thread, acc, form.n / 2);
  struct Operands {
    const Wgmma& form;
    float* acc;
    const uint32_t* a;
  } own{form, acc, a_registers};
  meet_warpgroup(thread, "wgmma", &own, [&](Thread* threads) {
    PendingWgmma pending{thread.wgmma_group, form};
    for (int i = 0; i < 128; ++i) {
      const auto& operands = *static_cast<Operands*>(threads[i].operands);
      if (operands.form != form || (operands.a == nullptr) != (a_registers == nullptr))
        fail_here("divergent instruction",
                  "the shape or descriptors of this wgmma differ from those in " + describe(threads[i]));
      pending.acc[i] = operands.acc;
      if (a_registers != nullptr) pending.a_registers.insert(pending.a_registers.end(), operands.a, operands.a + 4);
    }
    record_reads(threads, pending);
    thread.warpgroup->pending.push_back(std::move(pending));
  });
}

void wgmma_fence() {
  const Entry entry("wgmma.fence", 90);
  Thread& thread = entry.thread;
  thread.fenced_wgmma = true;
  std::erase_if(thread.accumulators, [&](const Accumulator& acc) { return acc.group <= thread.finished_wgmma_group; });
}

void wgmma_commit() {
  const Entry entry("wgmma.commit_group", 90);
  ++entry.thread.wgmma_group;
}

// It finishes the whole warpgroup's reads, so one thread may then release a stage for all 128.
void wgmma_wait(int pending) {
  const Entry entry("wgmma.wait_group", 90);
  Thread& thread = entry.thread;
  meet_warpgroup(thread, "wgmma.wait_group", nullptr, [&](Thread* threads) {
    Warpgroup& warpgroup = *thread.warpgroup;
    const Time last = last_finished(thread.wgmma_group, pending);
    for (; !warpgroup.pending.empty() && warpgroup.pending.front().group <= last; warpgroup.pending.pop_front())
      execute(*thread.block, warpgroup.pending.front());
    const Snapshot finished = snapshot_of(warpgroup.agent, last);
    for (int i = 0; i < 128; ++i) {
      threads[i].learn(finished);
      threads[i].finished_wgmma_group = std::max(threads[i].finished_wgmma_group, last);
    }
  });
}

void check_accumulators(Thread& thread, uintptr_t address, size_t bytes) {
  const Entry entry;
  for (Accumulator& acc : thread.accumulators) {
    if (!acc.range.overlaps(address, bytes)) continue;
    if (acc.group > thread.finished_wgmma_group)
      fail_here("missing wait",
                "an accumulator is used before wgmma_commit and wgmma_wait have finished the wgmma at " +
                    describe_site(acc.site));
    acc.touched = true;
  }
}

}  // namespace weft::emulator
