#include "checks.hpp"

#include <algorithm>

namespace weft::library {
namespace {

using namespace detail;

Problem checked(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options) {
  if (options.kernel != nullptr || options.split_k > 1) throw Error("options.kernel and options.split_k do not apply");
  Problem problem = check_problem(a, b, d, options, false);
  if (!problem.has_product()) problem.a.order = problem.b.order = Order::row;  // which every kernel takes
  if ((bits_of(a.type) != 16 && !is_fp8(a.type)) || is_fp8(d.type)) {
    throw Error("unsupported types: A %s, D %s. A and B must be f16, bf16 or fp8, and D f16, bf16 or f32",
                name_of(a.type), name_of(d.type));
  }
  return problem;
}

void check_count(const char* name, const AnyMatrix& x, int64_t wanted, const char* rule) {
  if (x.batch_count != wanted)
    throw Error("%s is a batch of %lld, but %s (%lld)", name, LongLong{x.batch_count}, rule, LongLong{wanted});
}

AnyMatrix first_of(AnyMatrix x) {
  x.batch_count = 1;
  return x;
}

// The ordinary checks see the first group's B, since D is not a batch. The others are checked here.
Problem ragged_in_m(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, int count, GemmOptions options) {
  check_count("B", b, count, "it must have a matrix for each group");
  check_count("D", d, 1, "with ragged m it must be one matrix");
  if (d.order != Order::row) throw Error("D is column-major, but with ragged m it must be row-major");
  if (a.indirect || d.indirect || options.c.indirect) throw Error("with ragged m only B can be an array of pointers");
  const AnyMatrix scale_b = options.scale_b;
  check_geometry("B", b);
  check_geometry("scale_b", scale_b);
  options.scale_b = first_of(scale_b);
  Problem problem = checked(a, first_of(b), d, options);
  problem.batches = count;
  if (problem.empty() || !problem.has_product()) return problem;
  problem.b = in_batch("B", b, count).transposed();
  check_operand("B", problem.b, problem.d);
  if (is_given(scale_b)) {
    if (scale_b.batch_count != 1)
      check_count("scale_b", scale_b, count, "it must be one matrix, or one for each group");
    problem.scale_b = in_batch("scale_b", scale_b, count).transposed();
    check_operand("scale_b", problem.scale_b, problem.d);
  }
  return problem;
}

Problem ragged_in_k(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, int count, const GemmOptions& options) {
  check_count("A", a, 1, "with ragged k it must be one matrix");
  check_count("B", b, 1, "with ragged k it must be one matrix");
  check_count("D", d, count, "it must have a matrix for each group");
  const Problem problem = checked(a, b, d, options);
  return d.order == Order::row ? problem : problem.swapped();
}

// A product's blocks may run at any time, so its D must be apart from everything of the others.
void check_apart(const std::vector<Problem>& problems) {
  struct Region {
    const char* begin;
    const char* end;
    AnyMatrix matrix;
    const char* name;
    size_t product;
    bool written;
  };
  std::vector<Region> regions;
  for (size_t i = 0; i < problems.size(); ++i) {
    const Problem& p = problems[i];
    const auto add = [&](const char* name, const AnyMatrix& x, bool used) {
      const auto* const begin = static_cast<const char*>(x.data);
      if (used && !p.empty() && !x.empty())
        regions.push_back({begin, begin + bytes_of(x.type, matrix_span(x)), x, name, i, &x == &p.d});
    };
    add("D", p.d, true);
    add("A", p.a, p.has_product());
    add("B", p.b, p.has_product());
    add("C", distinct_lines(p.c), !p.beta.known_zero());
    add("scale_a", p.scale_a, true);
    add("scale_b", p.scale_b, true);
  }
  std::ranges::sort(regions, {}, &Region::begin);
  for (auto x = regions.begin(); x != regions.end(); ++x) {
    for (auto y = x + 1; y != regions.end() && y->begin < x->end; ++y) {
      if (x->product != y->product && (x->written || y->written) && operands_meet(x->matrix, y->matrix))
        throw Error("%s of product %zu overlaps %s of product %zu in memory", x->name, x->product, y->name, y->product);
    }
  }
}

Problem listed_problem(const GemmOperands& x, const GemmOperands& first, GemmOptions options) {
  options.c = x.c;
  options.scale_a = x.scale_a;
  options.scale_b = x.scale_b;
  if (x.a.type != first.a.type || x.b.type != first.b.type || x.d.type != first.d.type)
    throw Error("its types differ from those of product 0");
  if (x.d.batch_count != 1 || x.a.indirect || x.b.indirect || x.c.indirect || x.d.indirect)
    throw Error("it is a batch or an array of pointers; list the matrices one by one");
  const Problem problem = checked(x.a, x.b, x.d, options);
  return x.d.order == Order::row ? problem : problem.swapped();
}

}  // namespace

Problem ragged_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Groups& groups,
                       const GemmOptions& options, Where where) {
  return checking("grouped_gemm", where, [&] {
    const AnyMatrix ends = row_major(groups.ends, 1, groups.count);
    if (groups.count < 0 || groups.count > largest_extent)
      throw Error("there are %lld groups; a count cannot be negative or more than %lld", LongLong{groups.count},
                  LongLong{largest_extent});
    const auto count = static_cast<int>(groups.count);
    const Problem problem =
        groups.side == Ragged::m ? ragged_in_m(a, b, d, count, options) : ragged_in_k(a, b, d, count, options);
    if (!problem.empty()) {
      check_operand("the groups' ends", ends, problem.d);
      detail::check_on_device("the groups' ends", groups.ends);
    }
    return problem;
  });
}

std::vector<Problem> listed_problems(std::span<const GemmOperands> products, const GemmOptions& options, Where where) {
  return checking("grouped_gemm", where, [&] {
    if (is_given(options.c) || is_given(options.scale_a) || is_given(options.scale_b))
      throw Error("in a list, C and the scales belong to each product, not to the options");
    std::vector<Problem> problems;
    problems.reserve(products.size());
    for (const GemmOperands& product : products) {
      try {
        problems.push_back(listed_problem(product, products.front(), options));
      } catch (const Error& error) {
        throw Error("product %zu: %s", problems.size(), error.what());
      }
    }
    check_apart(problems);
    std::erase_if(problems, [](const Problem& problem) { return problem.empty(); });
    return problems;
  });
}

}  // namespace weft::library
