// The triangular routines keep the contract of GEMM, and leave the other triangle alone.
#include <random>
#include <support/errors.hpp>

#include "triangular_problem.hpp"

namespace weft::test::triangular {
namespace {

constexpr Triangle triangles[] = {Triangle::lower, Triangle::upper};
constexpr Storage rows = {.alignment = well_aligned}, columns = {.order = Order::column, .alignment = well_aligned};
constexpr Mix mixes[] = {{Type::bf16, Type::bf16},
                         {Type::f16, Type::f16},
                         {Type::f16, Type::f32},
                         {Type::f32, Type::f32},
                         {Type::f32, Type::f32, Precision::strict},
                         {Type::f32, Type::f32, Precision::fast},
                         {Type::tf32, Type::f32},
                         {Type::f64, Type::f64},
                         {Type::cf32, Type::cf32},
                         {Type::cf64, Type::cf64}};

// Before Hopper, no kernel deals out a triangle of 16-bit numbers.
const char* triangle_kernel() {
  static const char* const name = [] {
    try {
      (void)TriangularProblem({Call::syrk}, {.kernel = "triangle"}).computes();
      return "triangle";
    } catch (const Error&) {
      return "square";
    }
  }();
  return name;
}

testing::AssertionResult computes(Form form, const Case& test) { return TriangularProblem(form, test).computes(); }

class Draw {
 public:
  explicit Draw(uint64_t seed) : random_(seed) {}
  int below(int count) { return static_cast<int>(random_() % count); }
  bool coin() { return below(2) == 0; }

  Storage storage(bool input) {
    const Order order = orders[below(2)];
    if (coin()) return {.order = order, .alignment = well_aligned, .conjugate = input && coin()};
    return {order,          below(3), 1, below(2), below(3), static_cast<Batching>(input ? below(3) : 2 * below(2)),
            input && coin()};
  }

  // Everything but the sizes and the kernel.
  std::pair<Form, Case> problem(Call call, Mix mix) {
    Form form = {call, triangles[below(2)], call < Call::symm || coin() ? Side::left : Side::right,
                 call < Call::trmm || coin() ? Diagonal::stored : Diagonal::unit};
    if (call == Call::trmm_in_place && mix.a != mix.output) form.call = Call::trmm;
    Case test = Case{.a = storage(true), .b = storage(true), .d = storage(false), .seed = random_()}.in(mix);
    const bool complex = is_complex(mix.a);
    test.alpha = {coin() ? 1 : -0.75, complex && call != Call::herk ? 0.5 : 0};
    if (call < Call::trmm && coin()) test.beta = {0.5, complex && call != Call::herk && call != Call::her2k ? 2.0 : 0};
    if (test.beta != 0 && coin()) test.c = storage(false);
    test.scalars_on_device = below(4) == 0;
    test.max_sms = below(4) == 0 ? 1 + below(3) : 0;
    return {form, test};
  }

 private:
  std::mt19937_64 random_;
};

// Each call in each type, with the other choices drawn at random. sizes(draw, call, test) may refuse.
template <class Sizes>
void compute_at_random(uint64_t seed, Sizes sizes) {
  Draw draw(seed);
  for (int turn = 0; turn < 8 * std::ssize(mixes); ++turn) {
    const auto call = static_cast<Call>(turn % 8);
    const Mix mix = mixes[turn / 8 % std::size(mixes)];
    if ((call == Call::herk || call == Call::her2k || call == Call::hemm) && !is_complex(mix.a)) continue;
    auto [form, test] = draw.problem(call, mix);
    if (sizes(draw, call, test)) {
      ASSERT_TRUE(computes(form, test));
    }
  }
}

TEST(Triangular, SmallProblemsByFmaAndBySquares) {
  for (const char* const kernel : {"fma", "square"}) {
    compute_at_random(*kernel, [&](Draw& draw, Call /*call*/, Case& test) {
      test.m = 1 + draw.below(emulated ? 40 : 200);
      test.n = 1 + draw.below(emulated ? 20 : 200);
      test.k = 1 + draw.below(emulated ? 70 : 200);
      test.batch_count = 1 + draw.below(2);
      test.kernel = kernel;
      return true;
    });
  }
}

TEST(Triangular, TrianglesOfTiles) {
  compute_at_random(1, [&](Draw& draw, Call call, Case& test) {
    const int sides = sides_of(test.input), split = test.input == Type::f32 && test.precision != Precision::strict;
    test.m = (129 + draw.below(emulated ? 16 : 600)) / sides + 1;
    test.n = 1 + draw.below(emulated ? 16 : 300);
    test.k = 128 * split + 1 + draw.below(emulated ? 24 : 500);
    test.batch_count = emulated ? 1 : 1 + draw.below(2);
    test.kernel = triangle_kernel();
    if (call == Call::her2k) {
      test.alpha.imag = 0;
      test.scalars_on_device = false;
    }
    return call != Call::symm && call != Call::hemm && (!emulated || test.precision != Precision::fast);
  });
}

// Only the diagonal's squares are copied, so this takes the types and orders that kernels load as they are.
TEST(Triangular, ChunksOfASquareFactor) {
  compute_at_random(2, [&](Draw& draw, Call call, Case& test) {
    test.m = (257 + draw.below(emulated ? 16 : 1500)) / sides_of(test.input) + 1;
    test.n = 1 + draw.below(emulated ? 8 : 150);
    test.batch_count = emulated ? 1 : 1 + draw.below(2);
    test.a = draw.coin() ? rows : columns;
    test.kernel = bits_of(test.input) == 16 && *triangle_kernel() != 't' ? "square" : "chunks";
    const bool skipped = emulated && (test.output == Type::f32) != (test.precision == Precision::strict);
    return call >= Call::symm && !is_complex(test.input) && !skipped;
  });
  EXPECT_TRUE(computes({Call::trmm, Triangle::upper}, {.m = 140,
                                                       .n = 5,
                                                       .batch_count = 2,
                                                       .input = Type::cf64,
                                                       .a = {.order = Order::column, .conjugate = true},
                                                       .kernel = "chunks"}));
  // With few SMs, a chunk is several squares.
  for (const Form form : {Form{Call::symm}, Form{Call::trmm, Triangle::upper}}) {
    EXPECT_TRUE(computes(form, {.m = 530, .n = 3, .input = Type::f64, .a = rows, .max_sms = 1, .kernel = "chunks"}));
  }
}

// Enough squares for several bands of rows, and for waves that the near squares even out.
TEST(Triangular, ManyTiles) {
  const char* const kernel = triangle_kernel();
  for (const Triangle triangle : triangles) {
    if (emulated && triangle == Triangle::upper) break;
    EXPECT_TRUE(computes({Call::syrk, triangle},
                         {.m = emulated ? 1290 : 2500, .k = 8, .a = rows, .d = rows, .kernel = kernel}));
  }
  EXPECT_TRUE(computes({Call::syrk, Triangle::upper},
                       {.m = 390, .k = 200, .batch_count = 2, .d = rows, .beta = 1, .max_sms = 5, .kernel = kernel}));
  EXPECT_TRUE(computes({Call::trmm, Triangle::upper},
                       {.m = 300, .n = 130, .batch_count = 2, .d = rows, .max_sms = 5, .kernel = kernel}));
  // A long K takes the large tile of doubles.
  EXPECT_TRUE(computes({Call::syrk},
                       {.m = emulated ? 20 : 300, .k = 1700, .input = Type::f64, .max_sms = 1, .kernel = "triangle"}));
  if (emulated) return;
  for (const Type type : {Type::bf16, Type::f32, Type::f64, Type::cf32}) {
    EXPECT_TRUE(computes({Call::herk}, {.m = 2050, .k = 1030, .input = type, .beta = 1}));
    EXPECT_TRUE(computes({Call::syrk}, {.m = 300, .k = 20000, .input = type}));
    EXPECT_TRUE(computes({Call::trmm_in_place, Triangle::upper, Side::right}, {.m = 1400, .n = 4500, .input = type}));
  }
  EXPECT_TRUE(computes({Call::syrk}, {.m = 3, .k = 2, .batch_count = 70000, .input = Type::f32}));
}

// An infinity in B must not meet the zeros of the empty triangle, nor one in A reach other rows of D.
TEST(Triangular, InfinitiesReachOnlyTheirOwnElements) {
  TriangularProblem chunks({Call::trmm_in_place}, {.m = 140, .n = 20, .input = Type::f64, .kernel = "chunks"});
  chunks.second().set(17, 17, INFINITY);
  chunks.all_finite = false;
  EXPECT_TRUE(chunks.computes());
  for (const char* const kernel : {"fma", "square", triangle_kernel()}) {
    for (const Type type : {Type::bf16, Type::f32, Type::cf64}) {
      for (const Form form : {Form{Call::trmm_in_place}, Form{Call::trmm, Triangle::lower, Side::right, Diagonal::unit},
                              Form{Call::syrk, Triangle::upper}}) {
        const int m = type == Type::f32 && *kernel == 't' ? 130 : 40;
        TriangularProblem problem(form, {.m = m, .n = 20, .k = m, .input = type, .d = columns, .kernel = kernel});
        problem.second().set(17, 17, INFINITY);
        problem.second().set(9, 3, NAN);
        problem.all_finite = false;
        EXPECT_TRUE(problem.computes());
      }
    }
  }
}

// The emulator refuses any access to memory that is not registered, and only the lower triangle is.
TEST(Triangular, TheOtherTriangleIsNotEvenRead) {
  if (!emulated) GTEST_SKIP() << "a GPU registers whole pages";
  constexpr int n = 136, k = 8;
  std::vector<bf16> square(size_t{n} * n, bf16(1.0F));
  for (size_t row = 0; row < n; ++row)
    check_cuda(cudaHostRegister(&square[row * n], (row + 1) * sizeof(bf16), 0), "register a row");
  const auto half = row_major(square.data(), n, n);
  GuardedMatrix ones(Type::bf16, n, k), d(Type::bf16, n, k);
  ones.fill(1);
  ones.upload();
  const auto row_of_d = [&](int row) {
    d.download();
    return d.get(row, 0);
  };
  for (const char* const kernel : {"fma", "square", "triangle", "chunks"}) {
    trmm(Side::left, Triangle::lower, Diagonal::stored, half, ones.view(), d.view(), {.kernel = kernel});
    EXPECT_EQ(row_of_d(130), 131) << kernel;
    if (*kernel == 't') continue;
    symm(Side::left, Triangle::lower, half, ones.view(), d.view(), {.kernel = kernel});
    EXPECT_EQ(row_of_d(3), n) << kernel;
  }
  for (const char* const kernel : {"fma", "square", "triangle"})
    syrk(Triangle::lower, ones.view(), half, {.beta = 1, .kernel = kernel});
  check_cuda(cudaDeviceSynchronize(), "finish");
  EXPECT_EQ(static_cast<float>(square.back()), 1 + 3 * k);
  for (size_t row = 0; row < n; ++row) cudaHostUnregister(&square[row * n]);
}

TEST(Triangular, EmptyProblemsAndZeroScalars) {
  for (const Call call : {Call::syrk, Call::her2k, Call::symm, Call::trmm_in_place}) {
    const cf64 beta = call == Call::trmm_in_place ? 0 : 2;
    EXPECT_TRUE(computes({call}, {.m = 0, .n = 5, .k = 5}));
    EXPECT_TRUE(computes({call}, {.m = 20, .n = 0, .k = 0, .input = Type::cf32, .beta = beta}));
    EXPECT_TRUE(computes({call}, {.m = 20, .n = 5, .k = 5, .alpha = 0, .beta = beta}));
  }
}

TEST(Triangular, NeedsNoWorkspace) {
  for (const Triangle triangle : triangles) {
    EXPECT_TRUE(computes({Call::trmm_in_place, triangle}, {.m = emulated ? 100 : 900, .n = 20, .workspace = false}));
    EXPECT_TRUE(computes({Call::syr2k, triangle}, {.m = 20, .k = 700, .input = Type::f64, .workspace = false}));
  }
}

TEST(Triangular, RefusalsNameTheParameter) {
  const GuardedMatrix wide(Type::cf32, 4, 6), four(Type::cf32, 4, 4), six(Type::cf32, 6, 6), bytes(Type::s8, 4, 4);
  GuardedMatrix out(Type::cf32, 4, 6);
  out.upload();
  const AnyMatrix &a = four.view(), &b = wide.view(), &d = out.view();
  constexpr Triangle lower = Triangle::lower;
  const auto left_trmm = [&](const AnyMatrix& x, const AnyMatrix& y, const GemmOptions& options = {}) {
    return [=] { trmm(Side::left, lower, Diagonal::stored, x, y, d, options); };
  };
  AnyMatrix corner = d, shifted = d;
  corner.columns = 4;
  shifted.data = static_cast<const cf32*>(d.data) + 1;
  EXPECT_THAT([&] { syrk(lower, b, d); }, refused_with("syrk: A is 4 x 6 and D is 4 x 6", "square"));
  EXPECT_THAT([&] { syrk(lower, a, a); }, refused_with("D overlaps A"));
  EXPECT_THAT([&] { syrk(lower, bytes.view(), a); }, refused_with("A is s8"));
  EXPECT_THAT([&] { syr2k(lower, a, b, corner); }, refused_with("syr2k: A is 4 x 4 and B is 4 x 6"));
  EXPECT_THAT([&] { herk(lower, b, corner, {.alpha = {1, 1}}); }, refused_with("herk: alpha must be real"));
  EXPECT_THAT([&] { her2k(lower, b, b, corner, {.beta = {1, 1}}); }, refused_with("her2k: beta must be real"));
  EXPECT_THAT([&] { symm(Side::right, lower, a, b, d); }, refused_with("symm: A is 4 x 4", "B's columns"));
  EXPECT_THAT([&] { symm(Side::left, lower, a, d, d); }, refused_with("D overlaps B"));
  EXPECT_THAT([&] { symm(Side::left, lower, a, b, d, {.kernel = "triangle"}); }, refused_with("kernel triangle"));
  EXPECT_THAT(left_trmm(six.view(), b), refused_with("trmm: A is 6 x 6 and B is 4 x 6", "B's rows"));
  EXPECT_THAT(left_trmm(a, a), refused_with("B is 4 x 4 and D is 4 x 6"));
  EXPECT_THAT(left_trmm(a, shifted), refused_with("D overlaps B"));
  EXPECT_THAT(left_trmm(corner, d), refused_with("D overlaps A"));
  EXPECT_THAT(left_trmm(a, b, {.beta = 1}), refused_with("beta must be 0"));
  EXPECT_THAT(left_trmm(a, b, {.kernel = "tiny_4x4"}), refused_with("options.kernel", "tiny_4x4"));
  EXPECT_TRUE(out.device_matches_host());
}

}  // namespace
}  // namespace weft::test::triangular
