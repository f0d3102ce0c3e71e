// What a test asks of GEMM: sizes, types, where the operands lie, and options.
#pragma once

#include <gemm/library.hpp>
#include <optional>
#include <ostream>
#include <vector>

namespace weft::test {

// Not a constant, so that one build of a test serves both programs.
extern const bool emulated;

inline constexpr Order orders[] = {Order::row, Order::column};

enum class Batching : std::uint8_t { strided, broadcast, pointers };

// Where a matrix lies in its allocation, in elements.
struct Storage {
  Order order = Order::row;
  int padding = 0;    // after each row, or each column if column-major
  int alignment = 1;  // the leading dimension is then rounded up to a multiple of this
  int offset = 0;     // from a 256-byte boundary; in bytes for a 4-bit type
  int gap = 0;        // between the matrices of a batch
  Batching batching = Batching::strided;
  bool conjugate = false;
};

// An alignment of 16 bytes or more in every type.
inline constexpr int well_aligned = 32;

// The rows of A, or columns of B, that share a scale.
enum class Span : std::uint8_t { all, block, one };

struct Scaling {
  Span span = Span::all;
  bool blocks_of_k = false;
  Storage storage = {};
};

struct Mix {
  Type a, output;
  Precision precision = Precision::standard;
  Type b = a;
};

struct Case {
  int64_t m = 1, n = 1, k = 1;
  int64_t batch_count = 1;
  Type input = Type::bf16;
  Type output = input;
  Type input_b = input;
  Precision precision = Precision::standard;
  Storage a = {};
  Storage b = {.order = Order::column};
  std::optional<Storage> c = {};  // left out, C is D
  Storage d = {};
  std::optional<Scaling> scale_a = {}, scale_b = {};
  cf64 alpha = 1;
  cf64 beta = 0;
  bool fit_alpha = true;  // by a power of two, so that few sums saturate a narrow integer D
  bool scalars_on_device = false;
  int max_sms = 0;
  const char* kernel = nullptr;
  int split_k = 0;
  bool workspace = true;    // if not, the call is lent one too small to use
  bool guard_bands = true;  // without them, a memory checker sees a read past either end
  uint64_t seed = 1;

  [[nodiscard]] Case in(Mix mix) const;
};

std::ostream& operator<<(std::ostream& out, const Mix& mix);
std::ostream& operator<<(std::ostream& out, const Case& test);

// Every mix of types and precision that GEMM promises to take.
const std::vector<Mix>& all_mixes();

// One for each way of multiplying, and each way of preparing inputs.
inline constexpr Mix main_mixes[] = {{Type::f16, Type::f16},
                                     {Type::bf16, Type::bf16},
                                     {Type::f16, Type::f32},
                                     {Type::bf16, Type::f32},
                                     {Type::f32, Type::f32},
                                     {Type::f32, Type::f32, Precision::strict},
                                     {Type::f32, Type::f32, Precision::fast},
                                     {Type::tf32, Type::f32},
                                     {Type::f64, Type::f64},
                                     {Type::cf32, Type::cf32},
                                     {Type::cf64, Type::cf64},
                                     {Type::e4m3, Type::bf16},
                                     {Type::e5m2, Type::e4m3, Precision::fast, Type::e4m3},
                                     {Type::s8, Type::s32},
                                     {Type::u8, Type::s8, Precision::standard, Type::s8},
                                     {Type::s4, Type::s4}};

// Whether `kernel` can be named for `mix`.
bool suits(const KernelInfo& kernel, Mix mix);

// The kernels that this GPU can run and that suit `mix`: of each family, the one with the smallest tile. A small
// problem left to the cost model would seldom reach them. The tiny or general kernel comes first. Those for
// unwidened 4-bit operands are left out, since they take only some.
std::vector<const char*> kernels_for(Mix mix);

}  // namespace weft::test
