// weft.conv and its gradients, on top of convolve() and fused_conv().
#include <gemm/conv.hpp>

#include "matrices.hpp"

namespace weft::python {
namespace {

// Channels-last images as (pixels, channels), or a dense filter as (k, the rest). If the strides do not allow that,
// they are made negative, so that the array is copied.
Array flattened(Array x, bool is_filter) {
  const int split = is_filter ? 1 : x.rank() - 1;
  int64_t sides[] = {1, 1}, ld = 0;
  bool is_even = true;
  for (int i = x.rank() - 1; i >= 0; --i) {
    const bool along_row = i >= split;
    if (x.shape[i] > 1 && !along_row && ld == 0) ld = is_filter ? sides[1] : std::max(x.strides[i], sides[1]);
    is_even &= x.shape[i] == 1 || x.strides[i] == (along_row ? sides[1] : ld * sides[0]);
    sides[along_row ? 1 : 0] *= x.shape[i];
  }
  x.shape = {sides[0], sides[1]};
  x.strides = is_even ? Numbers{std::max(ld, sides[1]), 1} : Numbers{-1, -1};
  return x;
}

AnyMatrix rows_of(const Array& x) {
  if (!x) return {};
  return {x.data, x.type, Order::row, x.shape[0], x.shape[1], x.empty() ? x.shape[1] : x.strides[0]};
}

AnyMatrix read_matrix(Call& call, const Array& x, const Numbers& shape, bool is_filter) {
  if (x && x.shape != shape)
    throw Error("%s has shape %s, but this convolution needs %s", x.name, x.shape.text().c_str(), shape.text().c_str());
  return rows_of(usable(call, x, Role::factor, shape, [&](const Array& y) { return flattened(y, is_filter); }));
}

Spatial spatial_of(const char* name, nb::handle object) {
  const auto number = [&](nb::handle item) {
    if (int64_t value = 0; nb::try_cast(item, value)) return value;
    throw nb::type_error(nb::str("{} is {!r}, not an integer or 2 or 3 of them").format(name, object).c_str());
  };
  const size_t count = PyTuple_Check(object.ptr()) || PyList_Check(object.ptr()) ? nb::len(object) : 0;
  if (count == 2) return {number(object[0]), number(object[1])};
  if (count == 3) return {number(object[0]), number(object[1]), number(object[2])};
  return number(object);
}

Spatial spatial_of(const Array& x) {
  return x.rank() == 4 ? Spatial(x.shape[1], x.shape[2]) : Spatial(x.shape[1], x.shape[2], x.shape[3]);
}

// The size that the operands do not tell, with as many axes as they have.
Spatial size_of(const char* name, nb::handle object, int rank) {
  const Spatial size = spatial_of(name, object);
  if (size.count > 1 && size.count != rank)
    throw Error("%s has %d numbers, but the arrays have %d axes", name, size.count, rank);
  return rank == 3 ? Spatial(size.d, size.h, size.w) : Spatial(size.h, size.w);
}

// `geometry` is (the size of dx or dw, stride, padding, dilation).
Convolution convolution_of(ConvKind kind, const Array& a, const Array& b, const nb::tuple& geometry) {
  for (const Array* x : {&a, &b}) {
    if ((x->rank() != 4 && x->rank() != 5) || x->rank() != a.rank())
      throw Error("%s has shape %s, but both arrays must have 4 dimensions, or both 5", x->name,
                  x->shape.text().c_str());
  }
  const bool data = kind == ConvKind::backward_data, weights = kind == ConvKind::backward_weights;
  return {a.shape[0],
          data ? size_of("input_size", geometry[0], a.rank() - 2) : spatial_of(a),
          data ? b.shape[-1] : a.shape[-1],
          weights ? b.shape[-1] : b.shape[0],
          weights ? size_of("filter_size", geometry[0], a.rank() - 2) : spatial_of(b),
          spatial_of("stride", geometry[1]),
          spatial_of("padding", geometry[2]),
          spatial_of("dilation", geometry[3])};
}

AnyVector read_bias(Call& call, nb::handle object, int64_t k) {
  Array bias = call.read("bias", object);
  if (!bias) return {};
  if (bias.shape != Numbers{k})
    throw Error("bias has shape %s, but there are %lld filters", bias.shape.text().c_str(), static_cast<long long>(k));
  if (bias.strides[0] < 0 || bias.pending != Pending::nothing) bias = call.copy(bias, bias.shape);
  return {bias.data, bias.type, Per::column, bias.strides[0]};
}

nb::object conv(int kind_index, nb::handle a_object, nb::handle b_object, const nb::tuple& geometry, nb::handle out,
                nb::handle dtype, nb::handle bias, nb::handle residual, nb::handle activation,
                const nb::tuple& settings) {
  const auto kind = static_cast<ConvKind>(kind_index);
  const bool data = kind == ConvKind::backward_data, weights = kind == ConvKind::backward_weights;
  Call call(data ? "dy" : "x", a_object);
  const Array a = call.read(data ? "dy" : "x", a_object), b = call.read(weights ? "dy" : "w", b_object);
  const Convolution conv = convolution_of(kind, a, b, geometry);
  const auto shape_of = [&](int64_t first, const Spatial& sides, int64_t last) {
    return conv.rank() == 3 ? Numbers{first, sides.d, sides.h, sides.w, last} : Numbers{first, sides.h, sides.w, last};
  };
  const Numbers x = shape_of(conv.n, conv.input, conv.c), w = shape_of(conv.k, conv.filter, conv.c),
                y = shape_of(conv.n, conv.output(), conv.k);
  const AnyMatrix left = read_matrix(call, a, data ? y : x, false),
                  right = read_matrix(call, b, weights ? y : w, !weights);
  const ConvFusion fusion = {
      read_bias(call, bias, conv.k), read_matrix(call, call.read("residual", residual), y, false),
      activation.is_none() ? Activation::none
                           : named<Activation>("activation", activation, static_cast<int>(Activation::silu) + 1)};
  const GemmOptions options = options_of(call, settings, false, !out.is_none());
  Result result(call, out, dtype, data ? x : weights ? w : y, a.type);
  const AnyMatrix d = rows_of(result.written([&](const Array& whole) { return flattened(whole, weights); }));
  const bool fused = !bias.is_none() || !residual.is_none() || !activation.is_none();
  call.launch([&] {
    fused ? fused_conv(conv, left, right, d, fusion, options, from_python)
          : convolve(kind, conv, left, right, d, options, from_python);
  });
  return result.finish();
}

}  // namespace

void bind_conv(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("conv", conv, nb::arg(), nb::arg(), nb::arg(), nb::arg(), any, any, any, any, any, nb::arg());
}

}  // namespace weft::python
