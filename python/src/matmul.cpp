// weft.matmul: NumPy's rules of shape, on top of gemm() and fused_gemm().
#include <gemm/fusion_library.hpp>
#include <gemm/library.hpp>

#include "matrices.hpp"
#include "quantised.hpp"

namespace weft::python {
namespace {

// Each has the same batch dimensions, then those of its matrix.
struct Operands {
  Array a, b, d, c, bias, residual, scale_a, scale_b;

  template <class Visit>
  void each(Visit visit) {
    for (Array* x : {&a, &b, &d, &c, &bias, &residual, &scale_a, &scale_b}) {
      if (*x) visit(*x);
    }
  }
  [[nodiscard]] int batch_rank() const { return d.rank() - 2; }

  void erase(int axis) {
    each([&](Array& x) {
      x.shape.erase(axis);
      x.strides.erase(axis);
    });
  }

  // Joins a dimension to the next, if every operand steps through both evenly.
  bool join(int axis) {
    bool even = true;
    each([&](const Array& x) {
      even &=
          x.shape[axis] == 1 || x.shape[axis + 1] == 1 || x.strides[axis] == x.strides[axis + 1] * x.shape[axis + 1];
    });
    if (!even) return false;
    each([&](Array& x) {
      if (x.shape[axis + 1] == 1) x.strides[axis + 1] = x.strides[axis];
      x.shape[axis + 1] *= x.shape[axis];
    });
    erase(axis);
    return true;
  }

  // A batch that shares its B is one taller product, if its rows are evenly spaced.
  void fold_batch_into_rows() {
    if (batch_rank() == 0 || b.strides[-3] != 0 || scale_a || scale_b) return;
    Operands folded = *this;
    folded.b.name = nullptr;
    if (!folded.join(batch_rank() - 1) || !fits(folded.a, Role::factor) || !fits(folded.d, Role::result)) return;
    if ((c && !fits(folded.c, Role::addend)) || (bias && !fits(folded.bias, Role::vector))) return;
    if (residual && !fits(folded.residual, Role::factor)) return;
    folded.b = b;
    folded.b.shape.erase(batch_rank() - 1);
    folded.b.strides.erase(batch_rank() - 1);
    *this = folded;
  }

  // Leaves as few batch dimensions as the strides allow, with the longest last.
  void simplify() {
    for (int axis = batch_rank() - 2; axis >= 0; --axis) join(axis);
    fold_batch_into_rows();
    if (batch_rank() < 2) return;
    const auto longest = static_cast<int>(std::max_element(d.shape.begin(), d.shape.end() - 2) - d.shape.begin());
    each([&](Array& x) {
      std::swap(x.shape[longest], x.shape[-3]);
      std::swap(x.strides[longest], x.strides[-3]);
    });
  }

  // The C++ calls take one batch dimension. The others are walked here.
  template <class Launch>
  void for_each_batch(const Launch& launch) {
    if (batch_rank() <= 1) return launch(*this);
    for (int64_t i = 0; i < d.shape[0]; ++i) {
      Operands part = *this;
      part.each([&](Array& x) { x.data += bytes_of(x.type, i * x.strides[0]); });
      part.erase(0);
      part.for_each_batch(launch);
    }
  }

  // One launch would not see that it overwrites what a later one reads.
  void check_overlap_of_batches() {
    if (batch_rank() <= 1) return;
    each([&](const Array& x) {
      const bool is_d = &x == &d || ((&x == &c || &x == &residual) && x.data == d.data && x.strides == d.strides);
      if (!is_d && x.span().first < d.span().second && d.span().first < x.span().second) {
        throw Error("out overlaps %s in memory", x.name);
      }
    });
  }
};

// What the shapes of a and b make of the result's. A vector counts as a matrix whose added dimension is then dropped.
class Shapes {
 public:
  Shapes(const Array& a, const Array& b) : has_m_(a.rank() > 1), has_n_(b.rank() > 1) {
    const auto refuse = [&](const char* rule) {
      throw Error("a has shape %s and b has shape %s, but %s", a.shape.text().c_str(), b.shape.text().c_str(), rule);
    };
    if (a.rank() == 0 || b.rank() == 0) refuse("each needs a dimension");
    if (a.shape[-1] != b.shape[has_n_ ? -2 : -1]) refuse("a's columns must be as many as b's rows");
    for (int i = -std::max(a.rank(), b.rank()); i < -2; ++i) {
      const int64_t of_a = -i <= a.rank() ? a.shape[i] : 1;
      const int64_t of_b = -i <= b.rank() ? b.shape[i] : 1;
      if (of_a != of_b && of_a != 1 && of_b != 1) refuse("their batch dimensions must be equal or 1");
      batch_.push(of_a == 1 ? of_b : of_a);
    }
    m_ = has_m_ ? a.shape[-2] : 1;
    n_ = has_n_ ? b.shape[-1] : 1;
  }

  [[nodiscard]] Numbers result(bool gated) const {
    if (gated && n_ % 2 != 0) throw Error("b has %lld columns, but gated needs pairs", static_cast<long long>(n_));
    Numbers shape = batch_;
    if (has_m_) shape.push(m_);
    if (has_n_) shape.push(gated ? n_ / 2 : n_);
    return shape;
  }

  [[nodiscard]] Array in_batch(const Array& x) const {
    if (!x) return x;
    Numbers shape = batch_;
    shape.push(x.shape[-2]);
    shape.push(x.shape[-1]);
    return broadcast(x, shape);
  }
  [[nodiscard]] Array as_factor(Array x, bool is_b) const {
    if (x.rank() == 1) x.insert_axis(is_b ? 1 : 0);
    return in_batch(x);
  }
  [[nodiscard]] Array as_result(const Array& given, const Numbers& shape) const {
    Array x = broadcast(given, shape);
    if (!has_n_) x.insert_axis(x.rank());
    if (!has_m_) x.insert_axis(x.rank() - 1);
    return x;
  }

 private:
  bool has_m_, has_n_;
  Numbers batch_;
  int64_t m_ = 0, n_ = 0;
};

AnyVector vector_of(const Array& x) {
  if (!x) return {};
  const bool per_row = x.shape[-2] > 1 && x.strides[-2] != 0;
  const int along = per_row ? -2 : -1;
  return {x.data, x.type, per_row ? Per::row : Per::column, x.shape[along] > 1 ? x.strides[along] : 1,
          x.rank() > 2 && x.shape[-3] > 1 ? x.strides[-3] : 0};
}

// A factor that is in one of the stored formats, if there is one.
class StoredFactor {
 public:
  // `stored` is None, or its kind and its format. In `a` or `b`, a stand-in with its shape takes the place of its
  // bytes.
  StoredFactor(nb::handle stored, Array& a, Array& b) {
    if (stored.is_none()) return;
    const std::string_view kind = nb::cast<const char*>(stored[0]);
    const auto stand_in = [](Array& x, Type type, int64_t rows, int64_t columns) {
      x = {x.name, {}, nullptr, type, {rows, columns}, {columns, 1}};
    };
    if (kind == "quantised") {
      const WeightFormat format = weights_.emplace(packed_weights(b, nb::tuple(stored[1]))).format;
      stand_in(b, format.type, format.k, format.n);
      return;
    }
    is_b_ = kind == "sparse b";
    const auto [m, k, type] = sparse_.emplace(sparse_matrix(is_b_ ? b : a, nb::tuple(stored[1]))).format;
    is_b_ ? stand_in(b, type, k, m) : stand_in(a, type, m, k);
  }

  explicit operator bool() const { return weights_ || sparse_; }

  void multiply(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, GemmOptions options) const {
    if (weights_) gemm(a, *weights_, d, options, from_python);
    if (!sparse_) return;
    if (is_b_) options.c = options.c.transposed();
    gemm(*sparse_, is_b_ ? a.transposed() : b, is_b_ ? d.transposed() : d, options, from_python);
  }

 private:
  std::optional<PackedWeights> weights_;
  std::optional<SparseMatrix> sparse_;
  bool is_b_ = false;  // b is the transpose of the sparse matrix
};

nb::object matmul(nb::handle a_object, nb::handle b_object, nb::handle stored, nb::handle out, nb::handle dtype,
                  nb::handle c_object, nb::handle bias_object, nb::handle activation, bool gated,
                  nb::handle residual_object, nb::handle scale_a, nb::handle scale_b, const nb::tuple& settings) {
  Call call("a", a_object);
  Array a = call.read("a", a_object);
  Array b = call.read("b", b_object);
  if (!b) throw nb::type_error("b is None, not an array");
  const StoredFactor weights(stored, a, b);
  const Shapes shapes(a, b);
  const Numbers shape = shapes.result(gated);
  const Numbers ungated_shape = shapes.result(false);
  Array c = call.read("c", c_object);
  Array bias = call.read("bias", bias_object);
  Array residual = call.read("residual", residual_object);
  GemmOptions options = options_of(call, settings, bool(c), !out.is_none());
  Fusion fusion = {.gated = gated};
  if (!activation.is_none()) {
    fusion.activation = named<Activation>("activation", activation, static_cast<int>(Activation::silu) + 1);
  }

  Result result(call, out, dtype, shape, a.type);
  Operands x;
  x.d = result.written([&](const Array& d) { return shapes.as_result(d, shape); });
  // The fused kernels are for 16-bit types. For the others, one thing to add can be C.
  const bool activates = gated || fusion.activation != Activation::none;
  const bool has_fused_kernels = !weights && bits_of(a.type) == 16 && x.d.type == a.type;
  if (!activates && bool(bias) != bool(residual) && options.beta.known_zero() && (residual || !has_fused_kernels)) {
    c = std::exchange(bias ? bias : residual, {});
    options.beta = 1;
  }
  const bool fused = activates || bias || residual;
  if (fused && weights) throw Error("quantised and sparse weights take one of c, bias and residual, and no activation");
  if (fused && !options.beta.known_zero()) throw Error("c and beta do not go with a fusion: use residual");

  const auto to_shape = [&](const Array& given) { return shapes.as_result(given, shape); };
  const auto to_ungated_shape = [&](const Array& given) { return shapes.as_result(given, ungated_shape); };
  x.a = usable(call, a, Role::factor, a.shape, [&](const Array& given) { return shapes.as_factor(given, false); });
  x.b = usable(call, b, Role::factor, b.shape, [&](const Array& given) { return shapes.as_factor(given, true); });
  x.c = usable(call, c, Role::addend, shape, to_shape);
  x.residual = usable(call, residual, Role::factor, shape, to_shape);
  x.bias = usable(call, bias, Role::vector, bias.shape, to_ungated_shape);
  if (x.bias && !fits(x.bias, Role::vector)) {
    throw Error("bias has shape %s, but must vary along rows or columns, not both", bias.shape.text().c_str());
  }
  x.scale_a = shapes.in_batch(read_scale(call, "scale_a", scale_a, false));
  x.scale_b = shapes.in_batch(read_scale(call, "scale_b", scale_b, true));
  x.simplify();
  x.check_overlap_of_batches();

  call.launch([&] {
    x.for_each_batch([&](const Operands& part) {
      options.c = matrix_of(part.c);
      options.scale_a = matrix_of(part.scale_a);
      options.scale_b = matrix_of(part.scale_b);
      if (weights) return weights.multiply(matrix_of(part.a), matrix_of(part.b), matrix_of(part.d), options);
      if (!fused) return gemm(matrix_of(part.a), matrix_of(part.b), matrix_of(part.d), options, from_python);
      fusion.bias = vector_of(part.bias);
      fusion.residual = matrix_of(part.residual);
      fused_gemm(matrix_of(part.a), matrix_of(part.b), matrix_of(part.d), fusion, options, from_python);
    });
  });
  return result.finish();
}

}  // namespace

void bind_matmul(nb::module_& module) {
  module.attr("backend") = emulated ? "emulator" : "cuda";
  const auto any = nb::arg().none();
  module.def("matmul", matmul, any, any, any, any, any, any, any, any, nb::arg(), any, any, any, nb::arg());
}

}  // namespace weft::python
