// The verifier must pass a right answer, and find each kind of wrong one.
#include <gmock/gmock.h>

#include <profiler/verifier.hpp>
#include <vector>

namespace weft::profiler {
namespace {

using testing::HasSubstr;

class VerifierTest : public testing::Test {
 protected:
  static constexpr int m = 5, n = 7, k = 300, batch_count = 2;

  static Problem make_problem() {
    const Operand rows{Type::f32, Order::row};
    const Operand columns{Type::f32, Order::column};
    return {"", m, n, k, batch_count, rows, columns, columns, 2, -1};
  }

  static std::vector<float> download(const AnyMatrix& matrix) {
    std::vector<float> values(dense_bytes(matrix) / sizeof(float));
    check_cuda(cudaMemcpy(values.data(), matrix.data, dense_bytes(matrix), cudaMemcpyDeviceToHost), "download");
    return values;
  }

  VerifierTest() : d(download(operands[0].c)) {
    verifier.prepare(operands);
    const std::vector<float> a = download(operands[0].a);
    const std::vector<float> b = download(operands[0].b);
    for (int i = 0; i < batch_count * m * n; ++i) {
      const int row = i / (m * n) * m + i % m;
      const int column = i / m;
      float sum = 0;
      for (int j = 0; j < k; ++j) sum += a[row * k + j] * b[column * k + j];
      d[i] = 2 * sum - d[i];
    }
  }

  std::string fault_after_writing(size_t elements) {
    verifier.poison();
    check_cuda(cudaMemcpy(writable(operands[0].d), d.data(), elements * sizeof(float), cudaMemcpyHostToDevice),
               "upload");
    return verifier.find_fault(false);
  }

  Problem problem = make_problem();
  DeviceMemory arena{static_cast<size_t>(Operands::bytes_needed(problem, false))};
  Operands operands{problem, false, arena, 1, nullptr};
  Verifier verifier{nullptr};
  std::vector<float> d;
};

TEST_F(VerifierTest, PassesTheRightAnswer) { EXPECT_EQ(fault_after_writing(d.size()), ""); }

TEST_F(VerifierTest, FindsASmallError) {
  d[m * n + 3 * m + 2] += 0.002F;
  EXPECT_THAT(fault_after_writing(d.size()), HasSubstr("D(2,3) of matrix 1 is "));
}

TEST_F(VerifierTest, FindsAnElementLeftUnwritten) {
  EXPECT_EQ(fault_after_writing(d.size() - 1), "D(4,6) of matrix 1 is NaN or was not written");
}

TEST_F(VerifierTest, InputsSpanMinusOneToOne) {
  const std::vector<float> a = download(operands[0].a);
  EXPECT_NEAR(*std::min_element(a.begin(), a.end()), -0.99, 0.01);
  EXPECT_NEAR(*std::max_element(a.begin(), a.end()), 0.99, 0.01);
}

TEST_F(VerifierTest, CopiesSpanTheRotation) {
  problem.m = problem.n = 1000;
  EXPECT_GE(Rotation::of(problem.bytes()).copies * problem.bytes(), rotation_bytes);
  problem.m = problem.n = 100000;
  EXPECT_EQ(Rotation::of(problem.bytes()).copies, 2);
}

}  // namespace
}  // namespace weft::profiler
