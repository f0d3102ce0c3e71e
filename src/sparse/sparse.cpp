// The precompiled call on a sparse A: check, choose, launch.
#include <array>

#include "../device.hpp"
#include "../pieces.hpp"
#include "../scratch.hpp"
#include "checks.hpp"
#include "selection.hpp"

namespace weft {
namespace {

using namespace library;

// Its A is the compressed matrix as one row of bytes, for the checks of memory.
Problem checked_problem(const SparseMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options) {
  const SparseFormat& format = a.format;
  check_format(format);
  if (options.kernel != nullptr || detail::is_given(options.scale_a) || detail::is_given(options.scale_b))
    throw Error("options.kernel, scale_a and scale_b do not apply to a sparse A");
  if (options.split_k > most_sparse_pieces)
    throw Error("split_k = %d, but with a sparse A it is at most %d", options.split_k, most_sparse_pieces);
  if (b.type != format.type)
    throw Error("the sparse A is %s, so B must be too, not %s", name_of(format.type), name_of(b.type));
  if (format.type == Type::s8 && d.type != Type::s32 && d.type != Type::s8)
    throw Error("with a sparse A of s8, D is s32 or s8, not %s", name_of(d.type));
  // A's size is checked as a matrix's. With alpha = 0 its memory is not.
  GemmOptions without_product = options;
  without_product.alpha = 0;
  Problem problem = detail::check_problem({a.data, format.type, Order::row, format.m, format.k, format.k}, b, d,
                                          without_product, false);
  detail::check_scalar("alpha", options.alpha, format.type);
  problem.a = {a.data, Type::u8, Order::row, 1, format.compressed_bytes(), format.compressed_bytes()};
  if (!problem.empty() && format.k > 0 && !options.alpha.known_zero()) {
    problem.k = static_cast<int>(format.k);
    problem.alpha = options.alpha;
    detail::check_operand("A", problem.a, problem.d);
    detail::check_operand("B", problem.b, problem.d);
    if (reinterpret_cast<std::uintptr_t>(a.data) % 16 != 0)
      throw Error("the sparse A at %p is not aligned to 16 bytes", a.data);
  }
  return problem;
}

// As the kernels take it.
Problem with_blocks(Problem problem, const SparseMatrix& a) {
  problem.a = {static_cast<const char*>(a.data) + compression::header_bytes,
               a.format.type,
               Order::row,
               problem.m,
               problem.k,
               round_up(problem.k, 16)};
  // One column without gaps is K-major, whatever it is called.
  if (AnyMatrix& b = problem.b; b.rows == 1 && b.order == Order::column && b.ld == 1) {
    b.order = Order::row;
    b.ld = b.columns;
  }
  return problem;
}

}  // namespace

void library::launch_sparse(int kernel, const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  constexpr auto launchers = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{launch_sparse_kernel<I>...};
  }(std::make_integer_sequence<int, sparse_kernel_count>{});
  launchers[kernel](problem, dealing, context);
}

void gemm(const SparseMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options, Where where) {
  const Problem checked = detail::checking("gemm", where, [&] { return checked_problem(a, b, d, options); });
  if (checked.empty()) return;
  const Device& device = current_device(where);
  check_on_device(checked, where);
  LaunchContext context = {options.stream, device.facts.built_for >= 90, nullptr, where};
  if (!checked.has_product()) return launch_sum(checked, {}, 0, context);

  Problem problem = with_blocks(checked, a);
  const Math math = math_for(a.format.type, Precision::standard);
  SparseChoice choice = choose_sparse(problem, device.facts, options, true);
  BorrowedWorkspace borrowed;
  char* workspace = nullptr;
  if (choice.workspace_bytes > 0) {
    workspace = find_scratch(choice.workspace_bytes, checked, options, device.index, borrowed, where);
    if (workspace == nullptr) choice = choose_sparse(problem, device.facts, options, false);
  }
  problem = prepare(problem, math, choice.preparation, workspace, context);
  if (workspace != nullptr) context.workspace = workspace + choice.preparation.bytes;
  multiply_in_pieces(
      problem, math, choice.dealing.global_pieces, context, [&](size_t /*bytes*/) { return context.workspace; },
      [&](const Problem& product, int /*pieces*/) { launch_sparse(choice.kernel, product, choice.dealing, context); });
}

}  // namespace weft
