// weft.grouped_matmul, on top of grouped_gemm().
#include <gemm/grouped.hpp>

#include "matrices.hpp"

namespace weft::python {
namespace {

Array read_factor(Call& call, const char* name, nb::handle object, int highest_rank) {
  const Array x = call.read(name, object);
  if (x.rank() >= 2 && x.rank() <= highest_rank) return usable(call, x, Role::factor);
  throw Error("%s has shape %s, but must be a matrix%s", name, x.shape.text().c_str(),
              highest_rank > 2 ? " or a batch of them" : "");
}

AnyMatrix read_addend(Call& call, nb::handle object, const Numbers& shape) {
  const auto to_shape = [&](const Array& x) { return broadcast(x, shape); };
  return matrix_of(usable(call, call.read("c", object), Role::addend, shape, to_shape));
}

AnyMatrix read_scale_matrix(Call& call, const char* name, nb::handle object, bool of_b) {
  const Array x = read_scale(call, name, object, of_b);
  if (x.rank() > 3) throw Error("%s has shape %s, but may have 3 dimensions at most", name, x.shape.text().c_str());
  return matrix_of(x);
}

// A single column can be read in either order.
AnyMatrix as_rows(AnyMatrix d) {
  if (d.order == Order::row || d.columns != 1) return d;
  d.order = Order::row;
  d.ld = 1;
  return d;
}

nb::object ragged_matmul(nb::handle a_object, nb::handle b_object, nb::handle ends_object, nb::handle out,
                         nb::handle dtype, nb::handle c, nb::handle scale_a, nb::handle scale_b,
                         const nb::tuple& settings) {
  Call call("a", a_object);
  const Array a = read_factor(call, "a", a_object, 2);
  const Array b = read_factor(call, "b", b_object, 3);
  Array ends = call.read("ends", ends_object);
  if (ends.type != Type::s32) throw nb::type_error(Error("ends has dtype %s, not int32", name_of(ends.type)).what());
  if (ends.rank() != 1) throw Error("ends has shape %s, but must have one dimension", ends.shape.text().c_str());
  if (ends.shape[0] > 1 && ends.strides[0] != 1) ends = call.copy(ends, ends.shape);
  const Groups groups = {b.rank() == 3 ? Ragged::m : Ragged::k, reinterpret_cast<const s32*>(ends.data), ends.shape[0]};
  Numbers shape = {a.shape[0], b.shape[-1]};
  if (groups.side == Ragged::k) shape.insert(0, groups.count);

  GemmOptions options = options_of(call, settings, !c.is_none(), !out.is_none());
  options.c = as_rows(read_addend(call, c, shape));
  options.scale_a = read_scale_matrix(call, "scale_a", scale_a, false);
  options.scale_b = read_scale_matrix(call, "scale_b", scale_b, true);
  Result result(call, out, dtype, shape, a.type);
  const AnyMatrix d = as_rows(matrix_of(result.written()));
  call.launch([&] { grouped_gemm(matrix_of(a), matrix_of(b), d, groups, options, from_python); });
  return result.finish();
}

// Each product is a tuple (a, b, out, c, scale_a, scale_b).
nb::list list_matmul(const nb::list& given, nb::handle dtype, const nb::tuple& settings) {
  Call call("a", given[0][0]);
  const GemmOptions options = options_of(call, settings, !given[0][3].is_none(), !given[0][2].is_none());
  std::vector<GemmOperands> products;
  std::vector<Result> results;
  for (const nb::handle product : given) {
    const Array a = read_factor(call, "a", product[0], 2);
    const Array b = read_factor(call, "b", product[1], 2);
    const Numbers shape = {a.shape[0], b.shape[1]};
    const Array d = results.emplace_back(call, product[2], dtype, shape, a.type).written();
    products.push_back(
        {matrix_of(a), matrix_of(b), as_rows(matrix_of(d)), as_rows(read_addend(call, product[3], shape)),
         read_scale_matrix(call, "scale_a", product[4], false), read_scale_matrix(call, "scale_b", product[5], true)});
  }
  call.launch([&] { grouped_gemm(products, options, from_python); });
  nb::list arrays;
  for (Result& result : results) arrays.append(result.finish());
  return arrays;
}

}  // namespace

void bind_grouped(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def("ragged_matmul", ragged_matmul, any, any, nb::arg(), any, any, any, any, any, nb::arg());
  module.def("list_matmul", list_matmul, nb::arg(), any, nb::arg());
}

}  // namespace weft::python
