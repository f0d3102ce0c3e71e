// The operands of one ragged call, with NaN all round them, and the check of each group against its own reference.
#pragma once

#include <algorithm>
#include <gemm/grouped.hpp>
#include <layout/integer.hpp>
#include <utility>

#include "../gemm/harness.hpp"

namespace weft::test::grouped {

// Rows and columns of a Slice, from a corner on.
struct Part {
  GuardedMatrix::Slice slice;
  int64_t row, column, rows, columns;
  cf64 operator()(int64_t i, int64_t j) const { return slice(row + i, column + j); }
};
template <int Mode>
int64_t size(const Part& part) {
  return Mode == 0 ? part.rows : part.columns;
}

// Of a large part, every 37th element is checked.
inline testing::AssertionResult agrees(const Part& part, const ReferenceGemm& reference) {
  const int64_t count = part.rows * part.columns;
  for (int64_t i = 0; i < count; i += count > 1 << 16 ? 37 : 1) {
    const int64_t row = i / part.columns, column = i % part.columns;
    if (error_ratio(part(row, column).real, reference(row, column), part.slice.matrix.view().type) <= 1) continue;
    return testing::AssertionFailure() << "D(" << part.row + row << ", " << column << ") of matrix " << part.slice.batch
                                       << " is " << part(row, column).real << ", not " << reference(row, column).value;
  }
  return testing::AssertionSuccess();
}

// `test` describes the whole operands; the groups make a batch of B or of D. Its C is D.
class RaggedProblem {
 public:
  RaggedProblem(Ragged side, const std::vector<int>& ends, const Case& test)
      : side(side),
        ends(std::ssize(ends)),
        a(test.input, test.m, test.k, 1, test.a),
        b(test.input_b, test.k, test.n, side == Ragged::m ? std::ssize(ends) : 1, test.b),
        d(test.output, test.m, test.n, side == Ragged::k ? std::ssize(ends) : 1, test.d),
        options{.alpha = test.alpha, .beta = test.beta, .max_sms = test.max_sms},
        test_(test),
        workspace_(test.workspace ? 0 : 1) {
    options.workspace = {workspace_.device(), workspace_.bytes()};
    if (test.alpha != 0) {
      a.fill_random(1);
      b.fill_random(2);
    }
    if (test.beta != 0) d.fill_random(3);
    if (is_fp8(test.input)) {  // as in a forward pass, or as for a weight gradient
      const int64_t depth = ceil_div(test.k, 128), columns = side == Ragged::m ? ceil_div(test.n, 128) : test.n;
      options.scale_a = scale_a_.emplace(Type::f32, test.m, depth).view();
      options.scale_b = scale_b_.emplace(Type::f32, depth, columns, b.view().batch_count).view();
      for (GuardedMatrix* scales : {&*scale_a_, &*scale_b_}) {
        scales->fill_random(scales->view().rows, 0.5, 2);
        scales->upload();
      }
    }
    route(ends);
  }

  // Also uploads the operands.
  void route(const std::vector<int>& new_ends) {
    std::ranges::copy(new_ends, ends.host());
    ends.upload();
    for (GuardedMatrix* matrix : {&a, &b, &d}) matrix->upload();
  }

  void launch() const { grouped_gemm(a.view(), b.view(), d.view(), {side, ends.device(), ends.size()}, options); }

  // Checks every group but `skipped`, and that rows which no group has are as they were.
  testing::AssertionResult verify(int skipped = -1) {
    const bool in_m = side == Ragged::m;
    std::vector<std::pair<Part, ReferenceGemm>> groups;
    int64_t end = 0;
    for (int group = 0; group < ends.size(); ++group) {
      const int64_t begin = std::exchange(end, std::clamp<int64_t>(ends[group], end, in_m ? test_.m : test_.k));
      const int64_t row = in_m ? begin : 0, m = in_m ? end - begin : test_.m;
      const int64_t first_k = in_m ? 0 : begin, k = in_m ? test_.k : end - begin;
      const Part result = {{d, in_m ? 0 : group}, row, 0, m, test_.n};
      if (group == skipped) continue;
      groups.emplace_back(result, ReferenceGemm(Part{scaled(a, 0, scale_a_), row, first_k, m, k},
                                                Part{scaled(b, in_m ? group : 0, scale_b_), first_k, 0, k, test_.n},
                                                result, test_.alpha, test_.beta));
      groups.back().second.arithmetic = arithmetic_of(test_.input);
    }
    const auto spare_rows = [&] {
      std::vector<uint64_t> bits;
      for (int64_t i = in_m ? end * test_.n : INT64_MAX; i < test_.m * test_.n; ++i)
        bits.push_back(__builtin_bit_cast(uint64_t, d.get(i / test_.n, i % test_.n)));
      return bits;
    };
    const std::vector<uint64_t> before = spare_rows();
    d.download();
    if (spare_rows() != before)
      return testing::AssertionFailure() << "rows after the last group were written\n" << test_;
    if (!d.guards_intact()) return testing::AssertionFailure() << "memory outside D was written\n" << test_;
    for (const auto& [part, reference] : groups) {
      if (testing::AssertionResult result = agrees(part, reference); !result) return result << '\n' << test_;
    }
    return testing::AssertionSuccess();
  }

  Ragged side;
  Buffer<std::int32_t> ends;
  GuardedMatrix a, b, d;
  GemmOptions options;

 private:
  static GuardedMatrix::Slice scaled(const GuardedMatrix& x, int batch, const std::optional<GuardedMatrix>& scales) {
    return {.matrix = x, .batch = batch, .scales = scales ? &*scales : nullptr};
  }

  Case test_;
  Buffer<float> workspace_;
  std::optional<GuardedMatrix> scale_a_, scale_b_;
};

inline constexpr Storage rows = {.alignment = well_aligned},
                         columns = {.order = Order::column, .alignment = well_aligned};
inline constexpr Storage odd = {.padding = 1, .offset = 1};

// One for each kernel but the wide ones, and for each way of preparing operands.
inline std::vector<Case> paths(int m, int n, int k) {
  return {{.m = m, .n = n, .k = k, .a = rows, .b = columns, .d = rows},
          {.m = m, .n = n, .k = k, .input = Type::f16, .output = Type::f32, .a = columns, .b = rows, .d = rows},
          {.m = m, .n = n, .k = k, .a = odd, .b = odd, .d = odd},
          {.m = m, .n = n, .k = k, .a = odd, .d = odd, .workspace = false},
          {.m = m, .n = n, .k = k, .input = Type::e4m3, .output = Type::bf16, .a = rows, .b = columns, .d = rows},
          {.m = m,
           .n = n,
           .k = k,
           .input = Type::e5m2,
           .output = Type::f32,
           .input_b = Type::e4m3,
           .a = columns,
           .b = rows},
          {.m = m, .n = n, .k = k, .input = Type::e4m3, .output = Type::f16, .a = odd, .workspace = false}};
}

}  // namespace weft::test::grouped
