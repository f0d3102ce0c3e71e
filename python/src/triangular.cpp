// weft.syrk and its kin, on top of the C++ calls of the same names.
#include <gemm/triangular.hpp>
#include <tensor/cuda_status.hpp>

#include "matrices.hpp"

namespace weft::python {
namespace {

Array read_matrices(Call& call, const char* name, nb::handle object) {
  const Array x = call.read(name, object);
  if (!x) throw nb::type_error(Error("%s is None, not an array", name).what());
  if (x.rank() == 2 || x.rank() == 3) return usable(call, x, Role::factor);
  throw Error("%s has shape %s, but must be a matrix or a batch of them", name, x.shape.text().c_str());
}

// `form` is (upper, right, unit).
nb::object triangular(const nb::str& routine, nb::handle a_object, nb::handle b_object, nb::handle out,
                      nb::handle dtype, nb::handle c_object, const nb::tuple& form, const nb::tuple& settings) {
  const std::string_view name = routine.c_str();
  const bool shapes_d = name.back() == 'k', hermitian = name.front() == 'h';
  const auto is_set = [&](int i) { return static_cast<bool>(nb::bool_(form[i])); };
  const Triangle triangle = is_set(0) ? Triangle::upper : Triangle::lower;
  const Side side = is_set(1) ? Side::right : Side::left;
  const Diagonal diagonal = is_set(2) ? Diagonal::unit : Diagonal::stored;

  Call call("a", a_object);
  const Array a = read_matrices(call, "a", a_object);
  const Array b = name.ends_with("rk") ? a : read_matrices(call, "b", b_object);
  Numbers shape = {shapes_d ? a.shape[-2] : b.shape[-2], shapes_d ? a.shape[-2] : b.shape[-1]};
  if (a.rank() == 3 || b.rank() == 3)
    shape.insert(0, (a.rank() == 3 && (b.rank() == 2 || a.shape[0] != 1) ? a : b).shape[0]);
  GemmOptions options = options_of(call, settings, !c_object.is_none(), !out.is_none());
  const auto to_shape = [&](const Array& x) { return broadcast(x, shape); };
  options.c = matrix_of(usable(call, call.read("c", c_object), Role::addend, shape, to_shape));
  Result result(call, out, dtype, shape, a.type);
  const Array d = result.written();
  const bool clears = shapes_d && out.is_none() && !d.empty();

  call.launch([&] {
    if (clears) {
      check_cuda(cudaMemsetAsync(d.data, 0, d.span().second - d.data, options.stream), "clear the result", from_python);
    }
    const AnyMatrix x = matrix_of(a), y = matrix_of(b), z = matrix_of(d);
    if (name.ends_with("rk")) return (hermitian ? herk : syrk)(triangle, x, z, options, from_python);
    if (shapes_d) return (hermitian ? her2k : syr2k)(triangle, x, y, z, options, from_python);
    if (name == "trmm") return trmm(side, triangle, diagonal, x, y, z, options, from_python);
    (hermitian ? hemm : symm)(side, triangle, x, y, z, options, from_python);
  });
  return result.finish();
}

}  // namespace

void bind_triangular(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("triangular", triangular, nb::arg(), any, any, any, any, any, nb::arg(), nb::arg());
}

}  // namespace weft::python
