// The meaning of each instruction, as the emulator's runtime provides it. Kernels call ../ptx and CUDA's built-ins.
#pragma once

#include "../../layout/config.hpp"

namespace weft {
enum class Type : std::uint8_t;
struct Launch;
namespace ptx {
struct TensorMap;
struct TensorMapDescription;
struct PixelWalk;
}  // namespace ptx
}  // namespace weft

namespace weft::emulator {

// Runs body(call) once for every thread of the grid. `kernel` only names it in reports.
void run_kernel(const void* kernel, const Launch& how, void (*body)(const void*), const void* call);

// Hints and compiler fences.
inline void no_effect() {}

void* dynamic_shared();
uint32_t shared_address(const void* pointer);

// For prelude.hpp.
inline constexpr int static_shared_alignment = 32768;
enum class Shuffle : std::uint8_t { index, up, down, butterfly };
bool set_capability(int capability);
int sync_threads(bool predicate);
void sync_warp(uint32_t mask);
uint32_t ballot(uint32_t mask, bool predicate);
void shuffle(Shuffle kind, uint32_t mask, void* value, size_t bytes, int operand, int width);
void atomic_load(const void* address, void* value, size_t bytes);
void finish_atomic_update(void* address, const void* after, size_t bytes);
[[noreturn]] void trap();

void cp_async(uint32_t destination, const void* source, uint32_t bytes, uint32_t source_bytes);
void cp_async_commit();
void cp_async_wait(int pending);

void ldmatrix(uint32_t* registers, int count, bool transposed, uint32_t row);
void stmatrix(const uint32_t* registers, int count, bool transposed, uint32_t row);

// One thread's part of the positions of a sparse A.
struct Metadata {
  uint32_t word = 0;
  int selector = -1;  // for a dense A
};

struct Mma {
  int m, k;
  Type a, b;
  int first_capability;
};
void mma(const Mma& form, void* acc, const void* a, const void* b);
void mma(const Mma& form, void* acc, const void* a, const void* b, Metadata metadata);

struct Wgmma {
  int n;
  Type a, b;
  bool transposed_a, transposed_b;
  uint64_t a_descriptor, b_descriptor;
  bool accumulate;
  bool operator==(const Wgmma&) const = default;
};
void wgmma(const Wgmma& form, void* acc, const uint32_t* a_registers);
void wgmma(const Wgmma& form, void* acc, const uint32_t* a_registers, Metadata metadata);
void wgmma_fence();
void wgmma_commit();
void wgmma_wait(int pending);

void mbarrier_init(uint32_t barrier, uint32_t arrivals);
void mbarrier_fence_init();
void mbarrier_arrive(uint32_t barrier, uint32_t expected_bytes);
void mbarrier_arrive_remote(uint32_t barrier, uint32_t rank, bool cluster_scope);
void mbarrier_wait(uint32_t barrier, uint32_t parity, bool cluster_scope);
void fence_proxy_async();

void named_barrier(uint32_t id, uint32_t threads, bool wait);
bool elect_one();
void setmaxnreg(int registers);

void cluster_rank(uint32_t& rank);
void cluster_arrive(bool release);
void cluster_wait();
void mapa(uint32_t& remote, uint32_t address, uint32_t rank);
void ld_cluster(uint32_t* registers, uint32_t remote);
void st_cluster(const uint32_t* registers, uint32_t remote);
void st_async(const uint32_t* registers, uint32_t remote, uint32_t remote_barrier);

void st_release(void* flag, const void* value, size_t bytes);
void red_release_add(uint32_t* flag, uint32_t value);

void bulk_load(uint32_t destination, const void* source, uint32_t bytes, uint32_t barrier);
void bulk_store(void* destination, uint32_t source, uint32_t bytes);
void bulk_copy_to_remote(uint32_t remote, uint32_t source, uint32_t bytes, uint32_t remote_barrier);
void bulk_commit();
void bulk_wait(int pending, bool until_written);

void encode_tensor_map(ptx::TensorMap& map, const ptx::TensorMapDescription& description);
void tma_load(uint32_t destination, const ptx::TensorMap* map, const int32_t* at, int rank, uint32_t barrier);
void tma_load_multicast(uint32_t destination, const ptx::TensorMap* map, const int32_t* at, int rank, uint32_t barrier,
                        uint32_t blocks);
void encode_im2col_map(ptx::TensorMap& map, const ptx::TensorMapDescription& description, const ptx::PixelWalk& walk);
void tma_load_im2col(uint32_t destination, const ptx::TensorMap* map, const int32_t* at, const int32_t* offsets,
                     int rank, uint32_t barrier);
void tma_store(uint32_t source, const ptx::TensorMap* map, const int32_t* at, int rank);

}  // namespace weft::emulator
