// The precompiled fused call: as gemm(), but for the kernels that write D.
#include "../compute.hpp"
#include "../device.hpp"
#include "kernels.hpp"

namespace weft {
namespace {

using namespace library;

void check_types(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Fusion& fusion) {
  if ((a.type != Type::f16 && a.type != Type::bf16) || b.type != a.type || d.type != a.type) {
    throw Error("fused_gemm takes A, B and D all f16 or all bf16, not %s, %s and %s; weft::fuse takes other types",
                name_of(a.type), name_of(b.type), name_of(d.type));
  }
  if (fusion.activation > Activation::silu) throw Error("%d is not an Activation", static_cast<int>(fusion.activation));
  if (detail::is_given(fusion.residual) && fusion.residual.type != d.type)
    throw Error("the residual is %s, but must be %s as D is", name_of(fusion.residual.type), name_of(d.type));
  if (fusion.bias.data == nullptr) return;
  if (fusion.bias.type != d.type && fusion.bias.type != Type::f32)
    throw Error("the bias is %s, but must be f32, or %s as D is", name_of(fusion.bias.type), name_of(d.type));
  if (fusion.bias.per != Per::row && fusion.bias.per != Per::column)
    throw Error("the bias must be per_row() or per_column()");
}

// The widest tile cannot hide its epilogue, which the cost model does not know. It stays a candidate only where it
// makes up for that in whole waves.
uint64_t kernels_for(const Problem& p, const GemmOptions& options, Where where) {
  constexpr uint64_t all = PersistentFused::mask | OneTileFused::mask;
  if (p.empty() || options.kernel != nullptr) return all;
  constexpr double epilogue_as_k = 160;
  const double sms = options.max_sms > 0 ? options.max_sms : current_device(where).facts.multiprocessors;
  const auto columns_of_busiest = [&](int tile_n) {
    return tile_n * std::ceil(static_cast<double>(ceil_div(p.m, 128)) * ceil_div(p.n, tile_n) * p.batches / sms);
  };
  const bool pays = columns_of_busiest(256) * (p.k + epilogue_as_k) < columns_of_busiest(192) * p.k;
  return pays ? all : all & ~(uint64_t{1} << widest_kernel);
}

class FusedFinisher final : public Finisher {
 public:
  FusedFinisher(uint64_t kernels, StandardFusion& fusion, Where where)
      : Finisher(kernels), fusion_(fusion), where_(where) {}

  void multiply(const Problem& problem, const Choice& choice, const LaunchContext& context) const override {
    (catalogue[choice.kernel].persistent ? launch_fused_persistent : launch_fused_one_tile)(problem, choice, fusion_,
                                                                                            context);
  }
  void sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context) const override {
    launch_fused_sum(problem, pieces, count, fusion_, context);
  }
  void check_workspace(Workspace workspace) const override {
    weft::check_workspace(FusionOperands{fusion_.operands, StandardFusion::count}, workspace, where_);
  }

 private:
  StandardFusion& fusion_;
  Where where_;
};

}  // namespace

void fused_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Fusion& fusion,
                const GemmOptions& options, Where where) {
  detail::checking("gemm", where, [&] { check_types(a, b, d, fusion); });
  // Kernels write rows, so a column-major D is computed as its transpose. But pairs must lie along the rows.
  const bool swapped = d.order == Order::column && !fusion.gated;
  const FusionOperand absent = {.absent = true};
  StandardFusion standard = {
      {{Role::write, d, Per::matrix, "D"}, absent, absent, absent}, fusion.activation, fusion.gated};
  if (detail::is_given(fusion.residual))
    standard.operands[StandardFusion::residual] = {Role::matrix, fusion.residual, Per::matrix, "the residual"};
  if (fusion.bias.data != nullptr) {
    const bool per_row = (fusion.bias.per == Per::row) != swapped;
    FusionOperand& bias = standard.operands[per_row ? StandardFusion::row_bias : StandardFusion::column_bias];
    bias = FusionOperand::of(fusion.bias);
    bias.name = "the bias";
    bias.along_sums = true;
  }
  const Problem problem =
      fusion_problem(a, b, {standard.operands, StandardFusion::count}, fusion.gated, swapped, options, where);
  const FusedFinisher finisher(kernels_for(problem, options, where), standard, where);
  compute(problem, options, &finisher, where);
}

}  // namespace weft
