// cp.async, ldmatrix, stmatrix, bulk copies, TMA and distributed shared memory.
#include <atoms/launch.hpp>
#include <atoms/ptx/cluster.hpp>
#include <atoms/ptx/cp_async.hpp>
#include <atoms/ptx/im2col.hpp>
#include <atoms/ptx/ldmatrix.hpp>
#include <atoms/ptx/tma.hpp>

#include "cases.hpp"

namespace weft::conformance {
namespace {

using namespace ptx;

constexpr int words = 2048;

struct Storage {
  uint32_t data[words];
  uint64_t barriers[2];
};

[[maybe_unused]] __device__ Storage& fill_shared(const uint32_t* in) {
  auto& shared = dynamic_shared<Storage>();
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) shared.data[i] = in[i] + blockIdx.x;
#if WEFT_SM >= 90
  if (threadIdx.x == 0)
    for (uint64_t& barrier : shared.barriers) mbarrier_init(shared_address(&barrier), 1);
  fence_proxy_async();
  cluster_sync();
#else
  __syncthreads();
#endif
  return shared;
}

[[maybe_unused]] __device__ void dump_shared(const Storage& shared, uint32_t* out) {
  __syncthreads();
  for (unsigned i = threadIdx.x; i < words; i += blockDim.x) out[blockIdx.x * words + i] = shared.data[i];
}

template <class... Parameters, class... Arguments>
Bytes run(void (*kernel)(const uint32_t*, uint32_t*, Parameters...), unsigned blocks, const Arguments&... arguments) {
  const auto in = distinct_words(2 * words);
  Buffer<uint32_t> out(int64_t{blocks} * words);
  launch(kernel, {.grid = blocks, .block = 32, .shared_bytes = sizeof(Storage), .cluster = blocks}, in.device(),
         out.device(), arguments...);
  return bytes_in(out);
}

// The kernels are empty where their instructions do not exist.
#define WEFT_BUFFERS [[maybe_unused]] const uint32_t *in, [[maybe_unused]] uint32_t *out

template <int Size>
__global__ void copy_async(WEFT_BUFFERS) {
#if WEFT_SM >= 80
  Storage& shared = fill_shared(in);
  const unsigned lane = threadIdx.x;
  cp_async<Size>(shared_address(shared.data) + 32 * lane, in + words + 4 * (31 - lane), lane % (Size + 1));
  cp_async_commit();
  cp_async<Size>(shared_address(shared.data) + 32 * lane + 16, in + words + 8 * lane);
  cp_async_commit();
  cp_async_wait<0>();
  dump_shared(shared, out);
#endif
}

template <int Count, bool Transposed>
__global__ void load_matrices(WEFT_BUFFERS) {
  uint32_t registers[Count];
  ldmatrix<Count, Transposed>(registers, shared_address(fill_shared(in).data) + threadIdx.x * 37 % 101 * 16);
  for (int i = 0; i < Count; ++i) out[threadIdx.x * Count + i] = registers[i];
}

template <int Count, bool Transposed>
__global__ void store_matrices(WEFT_BUFFERS) {
#if WEFT_SM >= 90
  Storage& shared = fill_shared(in);
  uint32_t registers[Count];
  for (int i = 0; i < Count; ++i) registers[i] = in[words + threadIdx.x * Count + i];
  stmatrix<Count, Transposed>(registers, shared_address(shared.data) + threadIdx.x * 37 % 101 * 16);
  dump_shared(shared, out);
#endif
}

__global__ void copy_in_bulk(WEFT_BUFFERS) {
#if WEFT_SM >= 90
  Storage& shared = fill_shared(in);
  if (threadIdx.x != 0) return;
  const uint32_t data = shared_address(shared.data);
  const uint32_t barrier = shared_address(shared.barriers);
  for (uint32_t round = 0; round < 3; ++round) {
    mbarrier_arrive_expect_tx(barrier, 48 + 400);
    bulk_load(data + 16, in + words + 4 * round, 48, barrier);
    bulk_load(data + 96, in + words + 100 * round, 400, barrier);
    mbarrier_wait(barrier, round % 2);
    bulk_store(out + 200 * round, data, 512);
    bulk_commit();
    bulk_wait_read<0>();
  }
  bulk_wait<0>();
#endif
}

// Each block writes to the next in three ways, and reads from the one before.
__global__ void exchange_in_cluster(WEFT_BUFFERS) {
#if WEFT_SM >= 90
  Storage& shared = fill_shared(in);
  const uint32_t data = shared_address(shared.data);
  const uint32_t copied = shared_address(shared.barriers);
  const uint32_t stored = copied + 8;
  const uint32_t next = (cluster_rank() + 1) % gridDim.x;
  const uint32_t own = 16 * threadIdx.x;
  uint32_t values[4];
  ld_cluster(values, mapa(data + own, (cluster_rank() + gridDim.x - 1) % gridDim.x));
  st_cluster(values, mapa(data + 1024 + own, next));
  st_async(values, mapa(data + 2048 + (496 - own), next), mapa(copied, next));
  __syncwarp();
  if (threadIdx.x == 0) {
    mbarrier_arrive_remote<Scope::cluster>(stored, next);
    mbarrier_arrive_expect_tx(copied, 512 + 272);
    bulk_copy_to_remote(mapa(data + 3072, next), data + 32, 272, mapa(copied, next));
  }
  mbarrier_wait<Scope::cluster>(stored, 0);
  mbarrier_wait(copied, 0);
  dump_shared(shared, out);
  cluster_arrive_relaxed();
  cluster_wait();
#endif
}

struct Box {
  int32_t at[5];
  uint32_t shared_offset, bytes;
};

template <int Rank>
__global__ void load_box(WEFT_BUFFERS, [[maybe_unused]] const __grid_constant__ TensorMap map,
                         [[maybe_unused]] Box box) {
#if WEFT_SM >= 90
  Storage& shared = fill_shared(in);
  const uint32_t destination = shared_address(shared.data) + box.shared_offset;
  const uint32_t barrier = shared_address(shared.barriers);
  int32_t at[Rank];
  for (int i = 0; i < Rank; ++i) at[i] = box.at[i];
  if (threadIdx.x == 0) {
    prefetch_tensor_map(map);
    tma_prefetch(map, at);
    mbarrier_arrive_expect_tx(barrier, box.bytes);
    Rank % 2 == 0 ? tma_load(destination, map, at, barrier) : tma_load(destination, map, at, barrier, evict_first());
  }
  mbarrier_wait(barrier, 0);
  dump_shared(shared, out);
#endif
}

template <int Rank>
__global__ void store_box(WEFT_BUFFERS, [[maybe_unused]] const __grid_constant__ TensorMap map,
                          [[maybe_unused]] Box box) {
#if WEFT_SM >= 90
  const Storage& shared = fill_shared(in);
  int32_t at[Rank];
  for (int i = 0; i < Rank; ++i) at[i] = box.at[i];
  if (threadIdx.x != 0) return;
  tma_store(shared_address(shared.data) + box.shared_offset, map, at);
  bulk_commit();
  bulk_wait<0>();
#endif
}

// Blocks 0 and 2 share one pair of boxes, and blocks 1 and 3 another. Each block fetches one box for both.
__global__ void multicast_boxes(WEFT_BUFFERS, [[maybe_unused]] const __grid_constant__ TensorMap map) {
#if WEFT_HAS_WGMMA
  Storage& shared = fill_shared(in);
  const uint32_t rank = cluster_rank();
  const uint32_t barrier = shared_address(shared.barriers);
  if (threadIdx.x == 0) {
    const uint32_t destination = shared_address(shared.data) + rank / 2 * 1024;
    const int32_t at[] = {0, 8 * static_cast<int32_t>(rank)};
    const std::uint16_t blocks = 0b101 << rank % 2;
    mbarrier_arrive_expect_tx(barrier, 2048);
    rank < 2 ? tma_load_multicast(destination, map, at, barrier, blocks)
             : tma_load_multicast(destination, map, at, barrier, blocks, evict_last());
  }
  mbarrier_wait(barrier, 0);
  dump_shared(shared, out);
  cluster_sync();
#endif
}

template <int Rank>
void add_box(Cases& cases, const std::string& name, TensorMapDescription tensor, Box box, bool also_store = true) {
  tensor.rank = Rank;
  box.bytes = tensor.element_bytes;
  for (int i = 0; i < Rank; ++i) box.bytes *= tensor.box[i];
  const auto transfer = [=](bool is_store) mutable {
    auto global = distinct_words(4 * words, 2);
    tensor.base = global.device();
    const Bytes shared = run(is_store ? store_box<Rank> : load_box<Rank>, 1, encode_tensor_map(tensor), box);
    return is_store ? bytes_in(global) : shared;
  };
  cases.push_back({"tma_load_" + name, [transfer = transfer]() mutable { return transfer(false); }});
  if (also_store) cases.push_back({"tma_store_" + name, [transfer = transfer]() mutable { return transfer(true); }});
}

TensorMapDescription matrix(int element_bytes, uint64_t columns, uint32_t box_columns, int swizzle) {
  return {.element_bytes = element_bytes,
          .rank = 2,
          .extents = {columns, 30},
          .byte_strides = {0, 416},
          .box = {box_columns, 20},
          .swizzle_bytes = swizzle};
}

// Each column has its own exponent, and each row its own kind of fraction.
Bytes load_as_tf32() {
  auto global = distinct_words(4 * words, 2);
  TensorMapDescription tensor = matrix(4, 16, 16, 64);
  for (uint32_t i = 0; i < 16 * 20; ++i) {
    constexpr uint32_t exponents[] = {0, 1, 254, 255, 127, 128, 100, 30};
    uint32_t& word = global[i / 16 * tensor.byte_strides[1] / 4 + i % 16];
    const uint32_t fractions[] = {0, 1, 0x1000, 0x3000, 0x1001, 0xfff, 0x7fffff, 0x7ff000, word & 0x7fffff};
    word = (i & 8) << 28 | exponents[i % 8] << 23 | fractions[std::min(i / 16, 8U)];
  }
  global.upload();
  tensor.base = global.device();
  tensor.rounds_to_tf32 = true;
  return run(load_box<2>, 1, encode_tensor_map(tensor), Box{{0, 0}, 0, 16 * 20 * 4});
}

void add_tma_cases(Cases& cases) {
  cases.push_back({"tma_load_tf32", load_as_tf32});
  for (const int swizzle : {0, 32, 64, 128}) {
    const std::string name = "swizzle" + std::to_string(swizzle);
    const uint32_t columns = swizzle == 0 ? 24 : swizzle / 2;
    add_box<2>(cases, name, matrix(2, 200, columns, swizzle), {{16, 3}, 1024, 0});
    add_box<2>(cases, name + "_over_the_edge", matrix(2, 200, columns, swizzle), {{192, 21}, 0, 0});
    add_box<2>(cases, name + "_ragged_row", matrix(2, 203, columns, swizzle), {{192, 21}, 0, 0});
    add_box<2>(cases, name + "_before_the_start", matrix(2, 200, columns, swizzle), {{-8, -5}, 0, 0}, false);
    add_box<2>(cases, name + "_within_a_period", matrix(2, 200, columns, swizzle), {{16, 3}, 384, 0});
  }
  add_box<2>(cases, "narrower_than_its_swizzle", matrix(2, 200, 16, 128), {{16, 3}, 0, 0});
  add_box<2>(cases, "wholly_outside", matrix(2, 200, 64, 128), {{256, 40}, 0, 0});
  for (const int bytes : {1, 4, 8})
    add_box<2>(cases, std::to_string(bytes) + "_byte_elements", matrix(bytes, 37, 64 / bytes, 64),
               {{16 / bytes, 15}, 0, 0});
  const TensorMapDescription deep{.element_bytes = 4,
                                  .extents = {12, 5, 4, 3, 3},
                                  .byte_strides = {0, 64, 336, 1600, 6400},
                                  .box = {8, 3, 2, 3, 2}};
  const Box corner{{8, 3, 1, 1, 1}, 128, 0};
  add_box<1>(cases, "rank1", deep, corner);
  add_box<3>(cases, "rank3", deep, corner);
  add_box<4>(cases, "rank4", deep, corner);
  add_box<5>(cases, "rank5", deep, corner);
  cases.push_back({"tma_multicast", [] {
                     const auto global = distinct_words(4 * words, 2);
                     TensorMapDescription tensor = matrix(2, 200, 64, 128);
                     tensor.base = global.device();
                     tensor.box[1] = 8;
                     return run(multicast_boxes, 4, encode_tensor_map(tensor));
                   }});
}

struct Pixels {
  int32_t at[5], offsets[3];
};

__global__ void load_pixels(WEFT_BUFFERS, [[maybe_unused]] const __grid_constant__ TensorMap map,
                            [[maybe_unused]] int rank, [[maybe_unused]] Pixels pixels,
                            [[maybe_unused]] uint32_t bytes) {
#if WEFT_SM >= 90
  Storage& shared = fill_shared(in);
  const uint32_t barrier = shared_address(shared.barriers);
  const auto& [at, offsets] = pixels;
  if (threadIdx.x == 0) {
    mbarrier_arrive_expect_tx(barrier, bytes);
    if (rank == 4) {
      tma_load_im2col(shared_address(shared.data), map, {at[0], at[1], at[2], at[3]}, {offsets[0], offsets[1]},
                      barrier);
    } else {
      tma_load_im2col(shared_address(shared.data), map, at, offsets, barrier);
    }
  }
  mbarrier_wait(barrier, 0);
  dump_shared(shared, out);
#endif
}

void add_im2col_cases(Cases& cases) {
  const auto add = [&](const char* name, TensorMapDescription images, PixelWalk walk, Pixels pixels) {
    cases.push_back({std::string("tma_im2col_") + name, [=]() mutable {
                       const auto global = distinct_words(4 * words, 2);
                       images.base = global.device();
                       return run(load_pixels, 1, encode_im2col_map(images, walk), images.rank, pixels,
                                  images.box[0] * images.box[1] * images.element_bytes);
                     }});
  };
  const TensorMapDescription flat = {nullptr, 2, 4, {72, 7, 5, 4}, {0, 144, 1008, 5040}, {64, 60, 1, 1}, 128};
  add("padded", flat, {{-1, -1}, {-1, -1}}, {{0, 2, 3, 0}, {2, 0}});
  add("strided", flat, {{-2, -1}, {0, -2}, {3, 2, 1}}, {{0, 1, 1, 0}, {1, 3}});
  add("past_the_channels_and_images", flat, {{-1, 0}, {-1, -1}}, {{64, -1, 2, 3}, {1, 1}});
  add("wholly_outside", flat, {{-1, -1}, {-1, -1}}, {{0, 0, 0, 9}, {0, 0}});
  add("inside_corners", flat, {{2, 1}, {1, 2}}, {{0, 4, 1, 0}, {0, 1}});
  add("far_corners", flat, {{-128, -100}, {-128, -101}}, {{0, -128, -100, 0}, {129, 101}});
  add("overlapping_pixels", {nullptr, 2, 4, {28, 9, 6, 3}, {0, 16, 192, 1152}, {64, 64, 1, 1}, 128},
      {{0, -3}, {0, -4}, {1, 2, 1}}, {{0, 5, -1, 0}, {0, 2}});
  const TensorMapDescription deep = {nullptr, 1, 5, {32, 5, 4, 3, 3}, {0, 32, 160, 640, 1920}, {32, 200, 1, 1, 1}, 32};
  add("rank5", deep, {{-1, 0, -2}, {-1, 1, -1}, {1, 2, 2}}, {{0, 1, 2, 0, 0}, {2, 1, 1}});
  add("rank5_far_corners", deep, {{-16, -15, 0}, {-16, -14, 15}, {2, 1, 8}}, {{0, -16, -15, 0, 0}, {17, 15, 0}});
}

template <int Count>
void add_matrix_cases(Cases& cases) {
  const std::string count = "matrix_x" + std::to_string(Count);
  cases.push_back({"ld" + count, [] { return run(load_matrices<Count, false>, 1); }});
  cases.push_back({"ld" + count + "_trans", [] { return run(load_matrices<Count, true>, 1); }});
  cases.push_back({"st" + count, [] { return run(store_matrices<Count, false>, 1); }});
  cases.push_back({"st" + count + "_trans", [] { return run(store_matrices<Count, true>, 1); }});
  cases.push_back({"cp_async_" + std::to_string(4 * Count), [] { return run(copy_async<4 * Count>, 1); }});
}

}  // namespace

void add_copy_cases(Cases& cases) {
  add_matrix_cases<1>(cases);
  add_matrix_cases<2>(cases);
  add_matrix_cases<4>(cases);
  cases.push_back({"bulk_copy", [] { return run(copy_in_bulk, 1); }});
  cases.push_back({"cluster_exchange", [] { return run(exchange_in_cluster, 4); }});
  add_tma_cases(cases);
  add_im2col_cases(cases);
}

}  // namespace weft::conformance
