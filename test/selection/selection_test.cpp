// Kernel selection, for GPUs that need not be present.
#include <gmock/gmock.h>

#include <bit>
#include <gemm/selection.hpp>
#include <tensor/random.hpp>

namespace weft::test {
namespace {

DeviceFacts without_wgmma(int sm, int built_for, int multiprocessors, int shared_kib) {
  DeviceFacts device = {sm, built_for, false, multiprocessors, shared_kib * 1024};
  for (int size = 1; size <= 8; ++size) device.sms_by_cluster_size[size] = multiprocessors / size * size;
  return device;
}

struct Gpu {
  const char* name;
  DeviceFacts facts;
};
void PrintTo(const Gpu& gpu, std::ostream* out) { *out << gpu.name; }

const Gpu gpus[] = {{"h100", {}},
                    {"h100_built_without_the_a", without_wgmma(90, 90, 132, 227)},
                    {"sm120_from_sm80_ptx", without_wgmma(120, 80, 170, 99)},
                    {"sm86", without_wgmma(86, 86, 82, 99)},
                    {"sm75", without_wgmma(75, 75, 40, 64)}};

struct Operands {
  Type input = Type::f16;
  Order a = Order::row, b = Order::column;
  int offset = 0;  // of A, in elements
  Precision precision = Precision::standard;
};

// Selection never follows a pointer.
Problem problem_of(int64_t m, int64_t n, int64_t k, int64_t batches = 1, Operands operands = {}) {
  std::uintptr_t address = 0;
  const auto dense = [&](Type type, Order order, int64_t rows, int64_t columns, int offset) {
    address += std::uintptr_t{1} << 44;
    AnyMatrix x = {std::bit_cast<const void*>(address + offset * bytes_of(type)), type, order, rows, columns};
    x.ld = x.line_length();
    x.batch_count = batches;
    x.batch_stride = rows * columns;
    return x;
  };
  const Type input = operands.input, output = is_integer(input) ? Type::s32 : input;
  return make_problem(dense(input, operands.a, m, k, operands.offset), dense(input, operands.b, k, n, 0),
                      dense(output, Order::row, m, n, 0), {.precision = operands.precision});
}

struct Kind {
  Type input;
  Precision precision;
  Math on_h100;  // for a large problem
};
constexpr Kind kinds[] = {
    {Type::f32, Precision::standard, Math::bf16x3},  {Type::f32, Precision::strict, Math::fma},
    {Type::f32, Precision::fast, Math::f16x2},       {Type::f32, Precision::tf32, Math::tf32},
    {Type::cf32, Precision::standard, Math::bf16x3}, {Type::cf32, Precision::strict, Math::fma},
    {Type::f64, Precision::standard, Math::f64},     {Type::cf64, Precision::standard, Math::f64},
    {Type::e4m3, Precision::standard, Math::fp8},    {Type::e5m2, Precision::fast, Math::fp8_fast},
    {Type::s8, Precision::standard, Math::int8},     {Type::u8, Precision::standard, Math::int8},
    {Type::s4, Precision::standard, Math::int8}};

Problem problem_of(int64_t m, int64_t n, int64_t k, Kind kind) {
  return problem_of(m, n, k, 1, {.input = kind.input, .precision = kind.precision});
}

// Of 16 bits, or else of any of the other kinds.
Problem random_problem(uint64_t seed, const DeviceFacts& device, bool halves) {
  uint64_t draws = 0;
  const auto one_in = [&](int times) { return random_bits(seed, draws++) % times == 0; };
  const auto log_uniform = [&](double most) {
    return static_cast<int64_t>(std::pow(most, random_uniform(seed, draws++, 0, 1)));
  };
  const int multiple = one_in(2) ? 64 : 1;
  const int64_t batches = one_in(4) ? log_uniform(10000) : 1;
  int64_t sizes[3];
  for (int64_t& size : sizes) size = round_up(log_uniform(batches > 1 ? 512 : 32768), multiple);
  const Type half = device.built_for >= 80 && one_in(2) ? Type::bf16 : Type::f16;
  const Kind kind = halves ? Kind{half, Precision::standard, Math::half} : kinds[seed % std::size(kinds)];
  return problem_of(sizes[0], sizes[1], sizes[2], batches,
                    {kind.input, one_in(2) ? Order::row : Order::column, one_in(2) ? Order::row : Order::column,
                     one_in(8) ? 1 : 0, kind.precision});
}

// Written apart from serves(), to check it.
bool is_accurate_enough(Math math, const Problem& problem) {
  const Math asked = math_for(problem.a.type, problem.precision);
  switch (math) {
    case Math::fma: return problem.a.type == Type::f32 || problem.a.type == Type::cf32;
    case Math::bf16x3: return asked == math || asked == Math::f16x2;
    case Math::fp8: return is_fp8(problem.a.type);
    case Math::int8: return is_integer(problem.a.type);
    default: return asked == math;
  }
}

int pieces_of_k(const Dealing& dealing) {
  return dealing.cluster_pieces * dealing.global_pieces * dealing.thread_pieces;
}

// These give the first rule that a choice breaks; empty if none.
std::string hardware_fault_of(const Config& config, const Dealing& dealing, const Problem& problem,
                              const DeviceFacts& device) {
  if (!is_accurate_enough(config.math, problem)) return "less precision than was asked for";
  const int64_t piece = ceil_div(problem.k, config.tile.k * dealing.global_pieces) * config.tile.k;
  if (problem.a.type == Type::u8 && std::min<int64_t>(piece, problem.k) * 255 * 255 > INT32_MAX)
    return "a sum that may overflow";
  if (config.mainloop == Mainloop::tma_wgmma && !device.has_wgmma) return "wgmma without sm_90a";
  if (dealing.cluster_size() > (device.built_for >= 90 ? 8 : 1)) return "too large a cluster";
  if (shared_bytes(config) > device.shared_per_block) return "too much shared memory";
  return "";
}

std::string fault_of(const Choice& choice, const Problem& problem, const DeviceFacts& device,
                     const Constraints& given) {
  const Dealing& dealing = choice.dealing;
  if (choice.kernel < 0) return "no kernel";
  if (!(choice.microseconds > 0) || std::isinf(choice.microseconds)) return "no predicted time";
  if (choice.workspace_bytes > std::min(given.workspace_bytes, workspace_limit(problem, choice.preparation.bytes)))
    return "too much workspace";
  if (given.split_k > 0 && pieces_of_k(dealing) != given.split_k) return "split_k is ignored";
  if (given.max_sms > 0 && dealing.resident_blocks > given.max_sms) return "more resident blocks than max_sms";
  const bool capped = given.max_sms > 0 && given.max_sms < device.multiprocessors;
  if (dealing.cluster_size() > 1 && device.built_for < 90) return "a cluster without sm_90";
  if (choice.kernel >= catalogue_size) return capped && dealing.resident_blocks == 0 ? "max_sms is ignored" : "";

  const Config& config = catalogue[choice.kernel];
  if (std::string fault = hardware_fault_of(config, dealing, problem, device); !fault.empty()) return fault;
  const bool loads_aligned =
      (choice.preparation.a || is_aligned(problem.a)) && (choice.preparation.b || is_aligned(problem.b));
  if (config.aligned && !loads_aligned) return "an unaligned input for an aligned kernel";
  const bool needs_workspace =
      choice.preparation.a || choice.preparation.b || dealing.stream_k || dealing.global_pieces > 1;
  if (needs_workspace != (choice.workspace_bytes > 0)) return "the workspace does not match the plan";
  if (pieces_of_k(dealing) > ceil_div(problem.k, config.tile.k)) return "an empty piece of K";
  const int blocks = make_schedule(choice.swapped ? problem.swapped() : problem, config.tile, dealing).blocks();
  return blocks < 1 || (capped && blocks > given.max_sms) ? "a grid that is empty or larger than max_sms" : "";
}

class Selection : public testing::TestWithParam<Gpu> {
 protected:
  static void expect_valid_choices(const Constraints& constraints, int least_k = 1) {
    const DeviceFacts& device = GetParam().facts;
    for (uint64_t seed = 0; seed < 6000; ++seed) {
      const Problem p = random_problem(seed, device, seed < 3000);
      // The general kernel, which some types are left with on some GPUs, does not cut K.
      if (p.k < least_k || (constraints.split_k > 1 && p.a.type > Type::f32 && !device.has_wgmma)) continue;
      const Choice choice = choose(p, device, constraints);
      ASSERT_EQ(fault_of(choice, p, device, constraints), "")
          << "seed " << seed << ": kernel " << choice.kernel << " for " << p.m << 'x' << p.n << 'x' << p.k << 'x'
          << p.batches;
    }
  }
};

TEST_P(Selection, EveryProblemGetsAKernelThatCanRunIt) { expect_valid_choices({}); }

TEST_P(Selection, KeepsWithinTheWorkspaceOffered) {
  for (const size_t bytes : {0, 1 << 20}) expect_valid_choices({.workspace_bytes = bytes});
}

TEST_P(Selection, KeepsACapOnSms) {
  for (const int max_sms : {1, 3, 20, 1000}) expect_valid_choices({.max_sms = max_sms});
  expect_valid_choices({.max_sms = 2, .workspace_bytes = 0});
}

TEST_P(Selection, KeepsSplitK) {
  for (const int split_k : {1, 2, 4}) expect_valid_choices({.split_k = split_k}, 512);
}

TEST_P(Selection, LargeProblemsGetTheBestTensorCores) {
  const DeviceFacts& device = GetParam().facts;
  for (const int size : {4096, 4097}) {
    const Choice choice = choose(problem_of(size, size, size), device);
    ASSERT_LT(choice.kernel, tiny_kernel);
    EXPECT_EQ(catalogue[choice.kernel].mainloop, device.has_wgmma ? Mainloop::tma_wgmma : Mainloop::multistage);
    EXPECT_EQ(choice.preparation.a && choice.preparation.b, size % 8 != 0);
  }
}

TEST_P(Selection, AFewTilesOfLongKAreSplit) {
  const Dealing dealing = choose(problem_of(128, 128, 65536), GetParam().facts).dealing;
  EXPECT_TRUE(pieces_of_k(dealing) > 1 || dealing.stream_k);
}

TEST_P(Selection, AForcedKernelIsUsedOrNoneIs) {
  const DeviceFacts& device = GetParam().facts;
  const Problem problem = problem_of(512, 520, 1024);
  for (int kernel = 0; kernel <= tiny_kernel; ++kernel) {
    if (kernel != tiny_kernel && catalogue[kernel].math != Math::half) continue;
    for_each_variant(kernel, [&](const Variant& variant) {
      const Choice choice = choose(problem, device, {.variant = &variant});
      if (kernel != tiny_kernel && !runs_on(catalogue[kernel], Type::f16, device)) {
        EXPECT_EQ(choice.kernel, -1);
        return;
      }
      const Dealing& dealing = choice.dealing;
      EXPECT_EQ((Variant{choice.kernel, choice.swapped, dealing.cluster_m, dealing.cluster_n, dealing.stream_k}),
                variant);
      EXPECT_EQ(fault_of(choice, problem, device, {}), "");
    });
  }
}

INSTANTIATE_TEST_SUITE_P(Gpus, Selection, testing::ValuesIn(gpus), [](const auto& gpu) { return gpu.param.name; });

TEST(H100, LargeProblemsGetTheArithmeticOfTheirPrecision) {
  for (const Kind kind : kinds) {
    for (const int size : {4096, 4097}) {
      const Choice choice = choose(problem_of(size, size, size, kind));
      ASSERT_LT(choice.kernel, catalogue_size) << name_of(kind.input);
      EXPECT_STREQ(name_of(catalogue[choice.kernel].math), name_of(kind.on_h100)) << name_of(kind.input) << ' ' << size;
    }
  }
}

TEST(H100, FloatsAreSplitOnlyWhereThatPays) {
  const auto splits = [](const Choice& choice) {
    return choice.kernel < catalogue_size && parts_of(catalogue[choice.kernel].math) > 1;
  };
  EXPECT_FALSE(splits(choose(problem_of(4096, 4096, 16, kinds[0]))));
  EXPECT_FALSE(splits(choose(problem_of(1, 4096, 4096, kinds[0]))));
  EXPECT_FALSE(splits(choose(problem_of(4096, 4096, 4096, kinds[0]), {}, {.workspace_bytes = 0})));
}

TEST(H100, ScalesThatChangeAlongKAreNeverLeftToFastAccumulation) {
  Problem problem = problem_of(4096, 4096, 4096, {Type::e4m3, Precision::fast, {}});
  problem.scale_a = {nullptr, Type::f32, Order::row, 4096, 32, 32};
  EXPECT_EQ(catalogue[choose(problem).kernel].math, Math::fp8);
}

TEST(H100, LongIntegerSumsAreCutBeforeTheyOverflow) {
  const Problem problem = problem_of(4096, 4096, 100000, {Type::u8, Precision::standard, {}});
  const Choice choice = choose(problem);
  EXPECT_LT(choice.kernel, catalogue_size);
  EXPECT_EQ(fault_of(choice, problem, {}, {}), "");
}

TEST(Turing, Bf16GoesToTheKernelWithoutTensorCores) {
  EXPECT_EQ(choose(problem_of(512, 512, 512, 1, {Type::bf16}), without_wgmma(75, 75, 40, 64)).kernel, tiny_kernel);
}

TEST(Divisor, AgreesWithDivision) {
  for (uint64_t seed = 0; seed < 20000; ++seed) {
    const auto of_any_size = [&](int draw) {
      return static_cast<int>(random_bits(seed, draw) >> (33 + random_bits(seed, draw + 1) % 31));
    };
    const int divisor = seed < 31 ? 1 << seed : std::max(of_any_size(0), 1);
    const int last_multiple = INT32_MAX / divisor * divisor;
    for (const int dividend : {0, divisor - 1, divisor, last_multiple - 1, last_multiple, INT32_MAX, of_any_size(2)}) {
      const auto [quotient, remainder] = Divisor(divisor).divide(dividend);
      ASSERT_EQ(std::pair(quotient, remainder), std::pair(dividend / divisor, dividend % divisor))
          << dividend << " / " << divisor;
    }
  }
}

TEST(Schedule, RefusesMoreTilesThanItCanCount) {
  Problem problem = problem_of(1, 1, 1);
  problem.m = problem.n = 1 << 30;
  EXPECT_THROW(make_schedule(problem, {16, 16, 32}, {}), Error);
}

}  // namespace
}  // namespace weft::test
