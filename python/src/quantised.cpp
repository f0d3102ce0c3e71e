// Quantising, packing and compressing are host functions. Their arrays go to the host and back, so that users see only
// the GPU's.
#include "quantised.hpp"

#include <tensor/cuda_status.hpp>

#include "matrices.hpp"

namespace weft::python {
namespace {

bool is_dense(const Array& x) {
  int64_t stride = 1;
  for (int i = x.rank() - 1; i >= 0; stride *= x.shape[i--]) {
    if (x.shape[i] > 1 && x.strides[i] != stride) return false;
  }
  return x.pending == Pending::nothing;
}

void transfer(Call& call, void* to, const void* from, size_t bytes) {
  check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, call.stream()), "copy weights", from_python);
  call.wait();
}

template <class T>
std::vector<T> download(Call& call, Array x) {
  if (!x || x.empty()) return {};
  if (!is_dense(x)) x = call.copy(x, x.shape);
  std::vector<T> host((x.span().second - x.data) / sizeof(T));
  transfer(call, host.data(), x.data, host.size() * sizeof(T));
  return host;
}

template <class T>
nb::object upload(Call& call, const std::vector<T>& host, const Numbers& shape, Type type) {
  const Array x = call.empty("the result", shape, type);
  transfer(call, x.data, host.data(), host.size() * sizeof(T));
  return nb::borrow(x.source);
}

Array expect(const Array& x, int rank, std::optional<Type> type) {
  if (x && type && x.type != *type) {
    throw nb::type_error(Error("%s has dtype %s, not %s", x.name, name_of(x.type), name_of(*type)).what());
  }
  if (x && x.rank() != rank)
    throw Error("%s has shape %s, but must have rank %d", x.name, x.shape.text().c_str(), rank);
  return x;
}

nb::object upload_packed(Call& call, const QuantisedWeights& weights) {
  const std::vector<std::byte> bytes = pack_weights(weights, from_python);
  return upload(call, bytes, {std::ssize(bytes)}, Type::u8);
}

std::vector<std::byte> download_packed(Call& call, nb::handle data) {
  return download<std::byte>(call, expect(call.read("data", data), 1, Type::u8));
}

nb::object quantise_array(nb::handle object, int bits, int group_size, nb::handle dtype, bool zero_points) {
  Call call("weights", object);
  const Array b = expect(call.read("weights", object), 2, {});
  const Type type = !dtype.is_none()       ? type_named(nb::cast<const char*>(dtype))
                    : b.type == Type::bf16 ? b.type
                                           : Type::f16;
  const std::vector<std::byte> host = download<std::byte>(call, b);
  const AnyMatrix matrix = {host.data(), b.type, Order::row, b.shape[0], b.shape[1], b.shape[1]};
  return upload_packed(call, quantise(matrix, {0, 0, bits, group_size, type, zero_points}, from_python));
}

nb::object pack(nb::handle values_object, nb::handle scales_object, nb::handle zeros_object, int bits, int group_size,
                const char* dtype) {
  Call call("values", values_object);
  const Array values = expect(call.read("values", values_object), 2, Type::u8);
  const Array scales = expect(call.read("scales", scales_object), 2, Type::f32);
  const Array zeros = expect(call.read("zeros", zeros_object), 2, Type::u8);
  for (const Array& x : {scales, zeros}) {
    if (x && x.shape[1] != values.shape[1]) {
      throw Error("%s has shape %s and values %s, but they must have the same columns", x.name, x.shape.text().c_str(),
                  values.shape.text().c_str());
    }
  }
  const WeightFormat format = {values.shape[0], values.shape[1], bits, group_size, type_named(dtype), bool(zeros)};
  return upload_packed(call,
                       {format, download<u8>(call, values), download<float>(call, scales), download<u8>(call, zeros)});
}

nb::tuple check(nb::handle data) {
  Call call("data", data);
  const WeightFormat format = check_weights(download_packed(call, data), from_python);
  return nb::make_tuple(format.k, format.n, format.bits, format.group_size, name_of(format.type), format.zero_points);
}

nb::object dequantise_array(nb::handle data) {
  Call call("data", data);
  const QuantisedWeights weights = unpack_weights(download_packed(call, data), from_python);
  return upload(call, dequantise(weights, from_python), {weights.format.k, weights.format.n}, Type::f32);
}

nb::object compress_array(nb::handle object) {
  Call call("a", object);
  const Array a = expect(call.read("a", object), 2, {});
  const std::vector<std::byte> host = download<std::byte>(call, a);
  const std::vector<std::byte> bytes =
      compress({host.data(), a.type, Order::row, a.shape[0], a.shape[1], a.shape[1]}, from_python);
  return upload(call, bytes, {std::ssize(bytes)}, Type::u8);
}

nb::tuple check_sparse(nb::handle data) {
  Call call("data", data);
  const SparseFormat format = check_compressed(download_packed(call, data), from_python);
  return nb::make_tuple(format.m, format.k, name_of(format.type));
}

nb::object decompress_array(nb::handle data) {
  Call call("data", data);
  const std::vector<std::byte> bytes = download_packed(call, data);
  const auto [m, k, type] = check_compressed(bytes, from_python);
  std::vector<std::byte> host(bytes_of(type, m * k));
  decompress(bytes, {host.data(), type, Order::row, m, k, k}, from_python);
  return upload(call, host, {m, k}, type);
}

const void* stored_bytes(const Array& bytes, int64_t count) {
  if (expect(bytes, 1, Type::u8).shape[0] != count || !is_dense(bytes))
    throw Error("the weights' data must be %lld contiguous bytes", static_cast<long long>(count));
  return bytes.data;
}

}  // namespace

PackedWeights packed_weights(const Array& bytes, const nb::tuple& fields) {
  const WeightFormat format = {nb::cast<int64_t>(fields[0]),
                               nb::cast<int64_t>(fields[1]),
                               nb::cast<int>(fields[2]),
                               nb::cast<int>(fields[3]),
                               type_named(nb::cast<const char*>(fields[4])),
                               nb::cast<bool>(fields[5])};
  return {format, stored_bytes(bytes, format.packed_bytes())};
}

SparseMatrix sparse_matrix(const Array& bytes, const nb::tuple& fields) {
  const SparseFormat format = {nb::cast<int64_t>(fields[0]), nb::cast<int64_t>(fields[1]),
                               type_named(nb::cast<const char*>(fields[2]))};
  return {format, stored_bytes(bytes, format.compressed_bytes())};
}

void bind_quantised(nb::module_& module) {
  module.def("quantise", quantise_array, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("pack", pack, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
  module.def("check", check);
  module.def("dequantise", dequantise_array);
  module.def("compress", compress_array);
  module.def("check_sparse", check_sparse);
  module.def("decompress", decompress_array);
}

}  // namespace weft::python
