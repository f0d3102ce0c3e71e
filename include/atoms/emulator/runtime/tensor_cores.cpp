// mma.sync and wgmma. The fragment and descriptor formulas are the PTX manual's, and owe nothing to Weft's layouts.
#include "machine.hpp"
#include "products.hpp"

namespace weft::emulator {
namespace {

int word_bytes(Type type) { return type == Type::f64 ? 8 : 4; }

// With p numbers to a register, thread 32w + 4g + q holds, in register j, row 16w + g + 8 (j % 2) from
// k = 4p (j / 2) + pq on. Of an operand with only 8 rows, it holds row g from k = 4pj + pq on.
void unpack(Factors& factors, int thread, const void* registers) {
  const int bytes = word_bytes(factors.type());
  const int packed = 8 * bytes / bits_of(factors.type());
  const int halves = factors.width() == 8 ? 1 : 2;
  for (int j = 0; j < halves * factors.depth() / (4 * packed); ++j) {
    factors.set(thread / 32 * 16 + thread % 32 / 4 + j % halves * 8, (j / halves * 4 + thread % 4) * packed,
                static_cast<const char*>(registers) + j * bytes, packed);
  }
}

// A nibble has the two positions that a group of four keeps. Of 16-bit types, threads 32w + 4g + 2 selector + h have
// groups 4h to 4h + 3: of row 16w + g in the low half, and of the row 8 further in the high. Of 8-bit ones, thread
// 32w + 4g + 2h + r has groups 8h to 8h + 7 of row 16w + g + 8r.
void place(Factors& a, const std::vector<Metadata>& metadata) {
  for (int m = 0; m < a.width(); ++m) {
    const int quad = m / 16 * 32 + m % 8 * 4;
    const int lower = m % 16 / 8;
    for (int group = 0; group < a.depth() / 2; ++group) {
      const uint32_t nibble =
          15 & (bits_of(a.type()) == 16
                    ? metadata[quad + 2 * metadata[0].selector + group / 4].word >> (16 * lower + group % 4 * 4)
                    : metadata[quad + group / 8 * 2 + lower].word >> group % 8 * 4);
      if (nibble % 4 >= nibble / 4)
        fail_here("invalid metadata",
                  "the two positions of a group in row " + std::to_string(m) + " of a sparse A do not increase");
      a.place(m, 2 * group, 4 * group + static_cast<int>(nibble % 4));
      a.place(m, 2 * group + 1, 4 * group + static_cast<int>(nibble / 4));
    }
  }
}

// Thread 32w + 4g + q holds, as value i, row 16w + g + 8 (i / 2 % 2) and column 8 (i / 4) + 2q + i % 2.
template <class Sum>
void multiply_into(const Factors& a, const Factors& b, void* const* acc, bool accumulate) {
  std::array<Sum, 256> row;
  for (int m = 0; m < a.width(); ++m) {
    const auto element = [&](int n) -> Sum& {
      return static_cast<Sum*>(acc[m / 16 * 32 + m % 8 * 4 + n % 8 / 2])[n / 8 * 4 + m % 16 / 8 * 2 + n % 2];
    };
    for (int n = 0; n < b.width(); ++n) row[n] = accumulate ? element(n) : 0;
    accumulate_row(a, m, b, row.data());
    for (int n = 0; n < b.width(); ++n) element(n) = row[n];
  }
}

void multiply(const Factors& a, const Factors& b, void* const* acc, bool accumulate) {
  const auto into = is_integer(a.type())    ? multiply_into<s32>
                    : a.type() == Type::f64 ? multiply_into<double>
                                            : multiply_into<float>;
  into(a, b, acc, accumulate);
}

// sm_89 takes fp8 16 at a time. sm_90 has no such mma.sync: it converts to f16, multiplies the low and then the high
// halves of the registers, and adds the accumulator last.
void multiply_fp8_in_warp(const Factors& a, const Factors& b, void* const* acc) {
  if (settings().capability == 89) {
    if (a.depth() == 16) return multiply(a, b, acc, true);
    for (const bool second : {false, true})
      multiply(a.half(16, second, a.type()), b.half(16, second, b.type()), acc, true);
    return;
  }
  std::array<std::array<float, 4>, 32> before{};
  for (int lane = 0; lane < 32; ++lane) std::memcpy(&before[lane], acc[lane], sizeof before[lane]);
  for (const bool high : {false, true}) multiply(a.half(2, high, Type::f16), b.half(2, high, Type::f16), acc, high);
  for (int i = 0; i < 128; ++i) {
    float& sum = static_cast<float*>(acc[i / 4])[i % 4];
    sum += before[i / 4][i % 4];
    if (std::isnan(sum)) sum = std::bit_cast<float>(0x7fffffff);
  }
}

// Calls visit(offset, index, k) for every 16 bytes of the operand's rows `first` to `last`. They hold the values from
// (index, k) on: along K or, if the operand is transposed, along M or N. Here k and `depth` count 16 bits, whatever the
// type.
template <class Visit>
void for_each_chunk(uint64_t descriptor, bool transposed, uint32_t first, uint32_t last, uint32_t depth, Visit visit) {
  const auto field = [&](int bit) { return static_cast<uint32_t>(descriptor >> bit & 0x3fff) << 4; };
  const uint32_t start = field(0);
  const uint32_t leading = field(16);
  const uint32_t stride = field(32);
  const uint32_t base = descriptor >> 49 & 7;
  const uint32_t width = descriptor >> 62 == 0 ? 16 : 256U >> (descriptor >> 62);  // Of the swizzle; 16 for none.
  const bool is_swizzled = width > 16;
  for (uint32_t index = first; index < last; index += transposed ? 8 : 1) {
    for (uint32_t k = 0; k < depth; k += transposed ? 1 : 8) {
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

void read_operand(Factors& factors, Block& block, uint64_t descriptor, bool transposed) {
  const int bits = bits_of(factors.type());
  for_each_chunk(descriptor, transposed, 0, factors.width(), factors.depth() * bits / 16,
                 [&](uint32_t offset, int index, int k) {
                   factors.set(index, k * 16 / bits, data_at({&block, offset}), 128 / bits, transposed);
                 });
}

void execute(Block& block, const PendingWgmma& pending) {
  const Wgmma& form = pending.form;
  const int depth = 256 / bits_of(form.a);
  Factors a(form.a, 64, depth);
  Factors b(form.b, form.n, pending.metadata.empty() ? depth : 2 * depth);
  if (!pending.metadata.empty()) place(a, pending.metadata);
  if (pending.a_registers.empty()) {
    read_operand(a, block, form.a_descriptor, form.transposed_a);
  } else {
    for (size_t thread = 0; thread < 128; ++thread)
      unpack(a, static_cast<int>(thread), &pending.a_registers[4 * thread]);
  }
  read_operand(b, block, form.b_descriptor, form.transposed_b);
  multiply(a, b, pending.acc.data(), form.accumulate);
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
      for_each_chunk(form.a_descriptor, form.transposed_a, first / 2, first / 2 + 16, 16, read);
    if (first == 0 || leader.clock != threads[first - 32].clock)
      for_each_chunk(form.b_descriptor, form.transposed_b, 0, form.n, pending.metadata.empty() ? 16 : 32, read);
  }
}

void claim_accumulator(Thread& thread, const uint32_t* acc, int values) {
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

void mma(const Mma& form, void* acc, const void* a, const void* b) { mma(form, acc, a, b, {}); }

void mma(const Mma& form, void* acc, const void* a, const void* b, Metadata metadata) {
  const Entry entry("this form of mma.sync", form.first_capability);
  struct Operands {
    void* acc;
    const void *a, *b;
    Metadata metadata;
  } own{acc, a, b, metadata};
  const bool sparse = metadata.selector >= 0;
  meet_warp(entry.thread, ~0U, "mma.sync", true, &own, [&](Thread* lanes) {
    Factors left(form.a, form.m, sparse ? form.k / 2 : form.k);
    Factors right(form.b, 8, form.k);
    std::array<void*, 32> accumulators{};
    std::vector<Metadata> positions;
    for (int lane = 0; lane < 32; ++lane) {
      const auto& operands = *static_cast<Operands*>(lanes[lane].operands);
      accumulators[lane] = operands.acc;
      unpack(left, lane, operands.a);
      unpack(right, lane, operands.b);
      if (sparse) positions.push_back(operands.metadata);
    }
    if (sparse) place(left, positions);
    if (is_fp8(form.a)) return multiply_fp8_in_warp(left, right, accumulators.data());
    multiply(left, right, accumulators.data(), true);
  });
}

void wgmma(const Wgmma& form, void* acc, const uint32_t* a_registers) { wgmma(form, acc, a_registers, {}); }

void wgmma(const Wgmma& form, void* acc, const uint32_t* a_registers, Metadata metadata) {
  const Entry entry("wgmma", 90);
  Thread& thread = entry.thread;
  claim_accumulator(thread, static_cast<const uint32_t*>(acc), form.n / 2);
  struct Operands {
    const Wgmma& form;
    void* acc;
    const uint32_t* a;
    Metadata metadata;
  } own{form, acc, a_registers, metadata};
  meet_warpgroup(thread, "wgmma", &own, [&](Thread* threads) {
    PendingWgmma pending{thread.wgmma_group, form};
    for (int i = 0; i < 128; ++i) {
      const auto& operands = *static_cast<Operands*>(threads[i].operands);
      if (operands.form != form || (operands.a == nullptr) != (a_registers == nullptr))
        fail_here("divergent instruction",
                  "the shape or descriptors of this wgmma differ from those in " + describe(threads[i]));
      pending.acc[i] = operands.acc;
      if (metadata.selector >= 0) pending.metadata.push_back(operands.metadata);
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
  for (Accumulator& acc : thread.accumulators) {
    if (!acc.range.overlaps(address, bytes)) continue;
    if (acc.group > thread.finished_wgmma_group) {
      const Entry entry;
      fail_here("missing wait",
                "an accumulator is used before wgmma_commit and wgmma_wait have finished the wgmma at " +
                    describe_site(acc.site));
    }
    acc.touched = true;
  }
}

}  // namespace weft::emulator
