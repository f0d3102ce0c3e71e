// Asynchronous copies. Each is checked when it is issued, and moves its bytes as late as the rules allow.
#include "../../ptx/im2col_map.hpp"
#include "machine.hpp"

namespace weft::emulator {
namespace {

// What an emulated ptx::TensorMap holds.
struct TensorMapFields {
  static constexpr uint32_t valid = 0x70616d74;
  uint32_t mark = valid;
  std::uint8_t rank, element_bytes, swizzle_bytes;
  bool rounds_to_tf32;
  Byte* base;
  std::array<uint64_t, 5> extents, byte_strides;
  std::array<std::uint16_t, 5> box;
  std::array<std::int8_t, 3> lower, upper, steps;  // of an im2col map; any other has steps of 0
};
static_assert(sizeof(TensorMapFields) <= sizeof(ptx::TensorMap));

// Sixteen bytes of shared memory, of which the first `bytes` correspond to global memory.
struct Piece {
  uint32_t offset;
  Byte* global;
  uint32_t bytes;
  bool rounds_to_tf32 = false;
};

std::vector<Piece> pieces_of_run(SharedPlace place, const void* global, uint32_t bytes, Operation operation) {
  if (bytes % 16 != 0)
    fail_here("misaligned access", format("a bulk copy moves a multiple of 16 bytes, not %u", bytes));
  check_shared(place, bytes, 16, operation);
  check_global(global, bytes, 16, "bulk copy");
  std::vector<Piece> pieces;
  for (uint32_t done = 0; done < bytes; done += 16)
    pieces.push_back({place.offset + done, static_cast<Byte*>(const_cast<void*>(global)) + done, 16});
  return pieces;
}

TensorMapFields read_map(const ptx::TensorMap* map, const int32_t* at, int rank, bool im2col) {
  TensorMapFields fields{};
  std::memcpy(static_cast<void*>(&fields), map, sizeof fields);
  if (fields.mark != TensorMapFields::valid || (fields.steps[0] != 0) != im2col) {
    fail_here("illegal instruction",
              format("the tensor map does not come from %s", im2col ? "encode_im2col_map" : "encode_tensor_map"));
  }
  if (fields.rank != rank)
    fail_here("illegal instruction", format("%d coordinates for a tensor map of rank %d", rank, fields.rank));
  if (int64_t{at[0]} * fields.element_bytes % 16 != 0)
    fail_here("misaligned access", format("TMA's inner coordinate %d is not at a multiple of 16 bytes", at[0]));
  return fields;
}

using Coordinates = std::array<int64_t, 5>;

// Of the row after the one at `at`, in a box that starts at `start`.
void step_in_box(const TensorMapFields& fields, const int32_t* start, Coordinates& at) {
  for (int i = 1; i < fields.rank && ++at[i] == int64_t{start[i]} + fields.box[i]; ++i) at[i] = start[i];
}

int64_t walk_end(const TensorMapFields& fields, int axis) {
  return static_cast<int64_t>(fields.extents[axis + 1]) + fields.upper[axis];
}

// Of the next pixel of an im2col map.
void step_in_walk(const TensorMapFields& fields, Coordinates& at) {
  int axis = 0;
  for (; axis < fields.rank - 2 && (at[axis + 1] += fields.steps[axis]) >= walk_end(fields, axis); ++axis)
    at[axis + 1] = int64_t{fields.lower[axis]};
  if (axis == fields.rank - 2) ++at[axis + 1];
}

// With `offsets`, the rows are the pixels of an im2col map.
std::vector<Piece> pieces_of_box(SharedPlace place, const ptx::TensorMap* map, const int32_t* at, int rank,
                                 Operation operation, const int32_t* offsets = nullptr) {
  const TensorMapFields fields = read_map(map, at, rank, offsets != nullptr);
  const uint32_t row_bytes = fields.box[0] * fields.element_bytes;
  const uint32_t pitch = std::max<uint32_t>(row_bytes, fields.swizzle_bytes);
  const uint32_t swizzled_bits = fields.swizzle_bytes == 0 ? 0 : fields.swizzle_bytes - 16;
  size_t rows = 1;
  for (int i = 1; i < rank; ++i) rows *= fields.box[i];
  check_shared(place, rows * pitch, 128, operation);
  Coordinates next = {}, shift = {};
  std::copy_n(at, rank, next.begin());
  for (int axis = 0; offsets != nullptr && axis < rank - 2; ++axis) {
    if (at[axis + 1] < fields.lower[axis] || at[axis + 1] >= walk_end(fields, axis))
      fail_here("illegal instruction", format("an im2col load starts at %d, outside its corners", at[axis + 1]));
    if (offsets[axis] < 0 || offsets[axis] > ptx::largest_im2col_offset(rank))
      fail_here("illegal instruction", format("an im2col load of rank %d has no offset %d", rank, offsets[axis]));
    shift[axis + 1] = offsets[axis];
  }
  std::vector<Piece> pieces;
  for (uint32_t row = 0; row < rows; ++row) {
    int64_t row_start = 0;
    bool is_inside = true;
    for (int i = 1; i < rank; ++i) {
      const int64_t coordinate = next[i] + shift[i];
      is_inside = is_inside && static_cast<uint64_t>(coordinate) < fields.extents[i];
      if (is_inside) row_start += coordinate * static_cast<int64_t>(fields.byte_strides[i]);
    }
    offsets != nullptr ? step_in_walk(fields, next) : step_in_box(fields, at, next);
    for (uint32_t column = 0; column < row_bytes; column += 16) {
      const int64_t byte = int64_t{at[0]} * fields.element_bytes + column;
      const int64_t left = static_cast<int64_t>(fields.extents[0]) * fields.element_bytes - byte;
      const uint32_t offset = place.offset + row * pitch + column;
      Piece piece{offset ^ (offset >> 3 & swizzled_bits), nullptr, 0, fields.rounds_to_tf32};
      if (is_inside && byte >= 0 && left > 0) {
        piece.global = fields.base + row_start + byte;
        // A load stops at the end of the row. A store does not: the H100 writes the whole of the row's last 16 bytes.
        piece.bytes = operation == Operation::bulk_read ? 16 : static_cast<uint32_t>(std::min<int64_t>(left, 16));
        check_global(piece.global, piece.bytes, 16, "TMA copy");
      }
      pieces.push_back(piece);
    }
  }
  return pieces;
}

void copy_and_fill(SharedPlace destination, const void* source, uint32_t source_bytes, uint32_t bytes) {
  Byte* data = data_at(destination);
  if (source_bytes != 0) std::memcpy(data, source, source_bytes);
  std::memset(data + source_bytes, 0, bytes - source_bytes);
}

// Four floats, to nearest and ties to even.
void round_to_tf32(Byte* data) {
  std::array<uint32_t, 4> words{};
  std::memcpy(words.data(), data, 16);
  for (uint32_t& word : words) {
    const bool is_nan = (word & 0x7fffffff) > 0x7f800000;
    word = (is_nan ? 0x7fffffff : word + 0xfff + (word >> 13 & 1)) & ~0x1fffU;
  }
  std::memcpy(data, words.data(), 16);
}

// An access that stays in flight until its bytes are counted on `barrier`.
Access counted_access(Thread& thread, Operation operation, SharedPlace destination, SharedPlace barrier) {
  if (destination.block != barrier.block)
    fail_here("illegal instruction", "a copy must signal an mbarrier in the block that it writes to");
  Access access = access_by(thread, operation);
  access.agent = mbarrier_at(thread, barrier).agent;
  access.time = in_flight;
  return access;
}

void start_load(Thread& thread, SharedPlace destination, std::vector<Piece> pieces, SharedPlace barrier) {
  Block* block = destination.block;
  const Access access = counted_access(thread, Operation::bulk_write, destination, barrier);
  for (const Piece& piece : pieces) record(thread, {block, piece.offset}, 16, access);
  const auto bytes = static_cast<uint32_t>(16 * pieces.size());
  block->cluster->transfers.push_back({barrier, bytes, access, nullptr, [=, pieces = std::move(pieces)](Time time) {
                                         for (const Piece& piece : pieces) {
                                           copy_and_fill({block, piece.offset}, piece.global, piece.bytes, 16);
                                           if (piece.rounds_to_tf32) round_to_tf32(data_at({block, piece.offset}));
                                           settle({block, piece.offset}, 16, access.agent, time);
                                         }
                                       }});
}

void start_store(Thread& thread, const std::vector<Piece>& pieces) {
  if (thread.store_agent == 0) thread.store_agent = thread.block->cluster->agents++;
  Access access = access_by(thread, Operation::bulk_read);
  access.agent = thread.store_agent;
  access.time = thread.bulk_group;
  BulkStore& store = thread.stores.emplace_back(BulkStore{thread.bulk_group, access.site});
  for (const Piece& piece : pieces) {
    if (piece.bytes == 0) continue;
    record(thread, {thread.block, piece.offset}, 16, access);
    store.pieces.push_back({{thread.block, piece.offset}, piece.global});
  }
}

void write_out(const BulkStore& store) {
  for (const BulkStore::Piece& piece : store.pieces) std::memcpy(piece.destination, piece.data.data(), 16);
  ++machine->activity;
}

}  // namespace

void cp_async(uint32_t destination, const void* source, uint32_t bytes, uint32_t source_bytes) {
  const Entry entry("cp.async", 80);
  Thread& thread = entry.thread;
  const SharedPlace place = local_place(thread, destination);
  if (source_bytes > bytes)
    fail_here("illegal instruction", format("a cp.async of %u bytes cannot read %u", bytes, source_bytes));
  check_shared(place, bytes, bytes, Operation::cp_async);
  const size_t aligned_to = bytes;
  if (source_bytes != 0) check_global(source, source_bytes, aligned_to, "cp.async");
  Access access = access_by(thread, Operation::cp_async);
  access.time = in_flight;
  record(thread, place, bytes, access);
  thread.copies.push_back({thread.copy_group, place, source, bytes, source_bytes});
  if (!machine->settings.count) return;
  count(thread, Traffic::global_load, access.site, source_bytes != 0 ? reinterpret_cast<uintptr_t>(source) : 0, bytes);
  count(thread, Traffic::shared_store, access.site, place.offset, bytes);
}

void cp_async_commit() {
  const Entry entry("cp.async.commit_group", 80);
  ++entry.thread.copy_group;
}

void cp_async_wait(int pending) {
  const Entry entry("cp.async.wait_group", 80);
  Thread& thread = entry.thread;
  const auto is_due = [last = last_finished(thread.copy_group, pending)](const AsyncCopy& copy) {
    return copy.group <= last;
  };
  for (const AsyncCopy& copy : thread.copies) {
    if (!is_due(copy)) break;
    copy_and_fill(copy.destination, copy.source, copy.source_bytes, copy.bytes);
    settle(copy.destination, copy.bytes, thread.agent, thread.time);
  }
  std::erase_if(thread.copies, is_due);
}

void encode_im2col_map(ptx::TensorMap& map, const ptx::TensorMapDescription& description, const ptx::PixelWalk& walk) {
  TensorMapFields fields{};
  fields.rank = static_cast<std::uint8_t>(description.rank);
  fields.element_bytes = static_cast<std::uint8_t>(description.element_bytes);
  fields.swizzle_bytes = static_cast<std::uint8_t>(description.swizzle_bytes);
  fields.rounds_to_tf32 = description.rounds_to_tf32;
  fields.base = static_cast<Byte*>(const_cast<void*>(description.base));
  fields.extents = std::to_array(description.extents);
  fields.byte_strides = std::to_array(description.byte_strides);
  std::copy_n(description.box, 5, fields.box.begin());
  std::copy_n(walk.lower, 3, fields.lower.begin());
  std::copy_n(walk.upper, 3, fields.upper.begin());
  std::copy_n(walk.steps, 3, fields.steps.begin());
  std::memcpy(&map, &fields, sizeof fields);
}

void encode_tensor_map(ptx::TensorMap& map, const ptx::TensorMapDescription& description) {
  encode_im2col_map(map, description, {.steps = {}});
}

void tma_load_im2col(uint32_t destination, const ptx::TensorMap* map, const int32_t* at, const int32_t* offsets,
                     int rank, uint32_t barrier) {
  const Entry entry("TMA", 90);
  const SharedPlace place = cluster_place(entry.thread, destination);
  start_load(entry.thread, place, pieces_of_box(place, map, at, rank, Operation::bulk_write, offsets),
             cluster_place(entry.thread, barrier));
}

void tma_load(uint32_t destination, const ptx::TensorMap* map, const int32_t* at, int rank, uint32_t barrier) {
  const Entry entry("TMA", 90);
  const SharedPlace place = cluster_place(entry.thread, destination);
  start_load(entry.thread, place, pieces_of_box(place, map, at, rank, Operation::bulk_write),
             cluster_place(entry.thread, barrier));
}

void tma_load_multicast(uint32_t destination, const ptx::TensorMap* map, const int32_t* at, int rank, uint32_t barrier,
                        uint32_t blocks) {
  for (uint32_t block = 0; block < 16; ++block) {
    if ((blocks >> block & 1) == 0) continue;
    mapa(destination, destination, block);
    mapa(barrier, barrier, block);
    tma_load(destination, map, at, rank, barrier);
  }
}

void tma_store(uint32_t source, const ptx::TensorMap* map, const int32_t* at, int rank) {
  const Entry entry("TMA", 90);
  if (std::any_of(at, at + rank, [](int32_t coordinate) { return coordinate < 0; }))
    fail_here("illegal instruction", "a TMA store takes no negative coordinates");
  start_store(entry.thread, pieces_of_box(local_place(entry.thread, source), map, at, rank, Operation::bulk_read));
}

void bulk_load(uint32_t destination, const void* source, uint32_t bytes, uint32_t barrier) {
  const Entry entry("cp.async.bulk", 90);
  const SharedPlace place = cluster_place(entry.thread, destination);
  start_load(entry.thread, place, pieces_of_run(place, source, bytes, Operation::bulk_write),
             cluster_place(entry.thread, barrier));
}

void bulk_store(void* destination, uint32_t source, uint32_t bytes) {
  const Entry entry("cp.async.bulk", 90);
  start_store(entry.thread, pieces_of_run(local_place(entry.thread, source), destination, bytes, Operation::bulk_read));
}

void bulk_copy_to_remote(uint32_t remote, uint32_t source, uint32_t bytes, uint32_t remote_barrier) {
  const Entry entry("cp.async.bulk", 90);
  Thread& thread = entry.thread;
  const SharedPlace from = local_place(thread, source);
  const SharedPlace to = cluster_place(thread, remote);
  const SharedPlace barrier = cluster_place(thread, remote_barrier);
  if (bytes % 16 != 0)
    fail_here("misaligned access", format("a bulk copy moves a multiple of 16 bytes, not %u", bytes));
  check_shared(from, bytes, 16, Operation::bulk_read);
  check_shared(to, bytes, 16, Operation::bulk_write);
  record(thread, from, bytes, counted_access(thread, Operation::bulk_read, to, barrier));
  const Access write = counted_access(thread, Operation::bulk_write, to, barrier);
  record(thread, to, bytes, write);
  thread.block->cluster->transfers.push_back({barrier, bytes, write, from.block, [=](Time time) {
                                                std::memcpy(data_at(to), data_at(from), bytes);
                                                settle(from, bytes, write.agent, time);
                                                settle(to, bytes, write.agent, time);
                                              }});
}

void st_async(const uint32_t* registers, uint32_t remote, uint32_t remote_barrier) {
  const Entry entry("st.async", 90);
  Thread& thread = entry.thread;
  const SharedPlace to = cluster_place(thread, remote);
  const SharedPlace barrier = cluster_place(thread, remote_barrier);
  check_shared(to, 16, 16, Operation::st_async);
  const Access write = counted_access(thread, Operation::st_async, to, barrier);
  record(thread, to, 16, write);
  const std::array<uint32_t, 4> values = {registers[0], registers[1], registers[2], registers[3]};
  thread.block->cluster->transfers.push_back({barrier, 16, write, nullptr, [=](Time time) {
                                                std::memcpy(data_at(to), values.data(), 16);
                                                settle(to, 16, write.agent, time);
                                              }});
}

void bulk_commit() {
  const Entry entry("cp.async.bulk.commit_group", 90);
  ++entry.thread.bulk_group;
}

void bulk_wait(int pending, bool until_written) {
  const Entry entry("cp.async.bulk.wait_group", 90);
  Thread& thread = entry.thread;
  if (thread.stores.empty()) return;
  const Time last = last_finished(thread.bulk_group, pending);
  for (BulkStore& store : thread.stores) {
    if (store.group > last) break;
    if (!std::exchange(store.has_read, true))
      for (BulkStore::Piece& piece : store.pieces) std::memcpy(piece.data.data(), data_at(piece.source), 16);
    if (until_written) write_out(store);
  }
  if (until_written) std::erase_if(thread.stores, [&](const BulkStore& store) { return store.group <= last; });
  thread.learn(snapshot_of(thread.store_agent, last));
}

void finish_copies(Block& block) {
  for (const Transfer& transfer : block.cluster->transfers)
    if (transfer.barrier.block == &block || transfer.source_block == &block)
      fail("missing wait", describe(block) + " exits while a copy to or from its shared memory is in flight\n  " +
                               describe(transfer.access, *block.cluster));
  for (const Thread& thread : block.threads) {
    for (const BulkStore& store : thread.stores) {
      if (!store.has_read)
        fail("missing wait", describe(block) +
                                 " exits while a store is still reading its shared memory\n  TMA or bulk store by " +
                                 describe(thread) + " at " + describe_site(store.site));
      write_out(store);
    }
  }
}

}  // namespace weft::emulator
