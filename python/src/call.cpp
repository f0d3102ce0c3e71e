#include "call.hpp"

#include <map>
#include <tensor/cuda_status.hpp>

namespace weft::python {

namespace {

// DLPack's table of C functions, which gives a view of an array without the microseconds of __dlpack__.
struct ExchangeTable {
  uint32_t major_version, minor_version;
  const ExchangeTable* older;
  const void* unused[3];
  int (*view)(void* array, nb::dlpack::dltensor* result);
  int (*current_stream)(int32_t device_type, int32_t device, void** result);
};

}  // namespace

// An instance of weft._libraries.Library, with what the hot path needs of it.
struct Library {
  nb::object adapter, pending, empty;
  const ExchangeTable* table;
  bool lends_workspace;
};

namespace {

using Code = nb::dlpack::dtype_code;

struct DataType {
  Type type;
  Code code;
  const char* name;  // in NumPy, CuPy, JAX and PyTorch alike
};
constexpr DataType data_types[] = {{Type::f16, Code::Float, "float16"},
                                   {Type::bf16, Code::Bfloat, "bfloat16"},
                                   {Type::f32, Code::Float, "float32"},
                                   {Type::f64, Code::Float, "float64"},
                                   {Type::cf32, Code::Complex, "complex64"},
                                   {Type::cf64, Code::Complex, "complex128"},
                                   {Type::e4m3, Code::Float8_E4M3FN, "float8_e4m3fn"},
                                   {Type::e5m2, Code::Float8_E5M2, "float8_e5m2"},
                                   {Type::s8, Code::Int, "int8"},
                                   {Type::u8, Code::UInt, "uint8"},
                                   {Type::s32, Code::Int, "int32"}};

[[noreturn]] void refuse_type(const nb::str& message) { throw nb::type_error(message.c_str()); }

bool is_view(nb::handle object) { return PyTuple_Check(object.ptr()) && nb::hasattr(object, "axis"); }
nb::handle array_in(nb::handle object) { return is_view(object) ? PyTuple_GET_ITEM(object.ptr(), 0) : object; }

const Library& library_of(const char* name, nb::handle array) {
  static auto& known = *new std::map<PyObject*, Library>;  // never destroyed: Python ends first
  const nb::handle type = array.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return found->second;
  if (!nb::hasattr(type, "__dlpack__")) {
    refuse_type(nb::str("{} is a {}, not an array with __dlpack__").format(name, type.attr("__name__")));
  }
  const nb::object adapter = nb::module_::import_("weft._libraries").attr("library_of")(type);
  const nb::object capsule = nb::getattr(type, "__dlpack_c_exchange_api__", nb::none());
  const auto* table = nb::isinstance<nb::capsule>(capsule)
                          ? static_cast<const ExchangeTable*>(nb::borrow<nb::capsule>(capsule).data())
                          : nullptr;
  while (table != nullptr && table->major_version != 1) table = table->older;
  if (table != nullptr && table->view == nullptr) table = nullptr;
  const bool lends = nb::cast<bool>(adapter.attr("lends_workspace"));
  return known[type.inc_ref().ptr()] = {adapter, adapter.attr("pending"), adapter.attr("empty"), table, lends};
}

nb::dlpack::dltensor exchange(const ExchangeTable& table, nb::handle array) {
  nb::dlpack::dltensor tensor;
  if (table.view(array.ptr(), &tensor) != 0) throw nb::python_error();
  return tensor;
}

// CuPy divides a negative stride in bytes as if it were unsigned. Going back through bytes restores the sign.
int64_t stride_of(const nb::dlpack::dltensor& tensor, int64_t axis) {
  const int64_t bytes = std::max(1, tensor.dtype.bits / 8);
  return static_cast<int64_t>(static_cast<uint64_t>(tensor.strides[axis]) * bytes) / bytes;
}

nb::dlpack::device device_of(nb::handle array) {
  const nb::object pair = array.attr("__dlpack_device__")();
  return {nb::cast<int>(nb::int_(pair[0])), pair[1].is_none() ? 0 : nb::cast<int>(pair[1])};
}

// A View gives the type in place of the array, which then says only how wide its elements are.
void reinterpret(Array& x, int bits, nb::handle view) {
  x.type = type_named(nb::str(view.attr("dtype")).c_str());
  if (bits == bits_of(x.type)) return;
  if (bits != 8 || bits_of(x.type) != 4) {
    refuse_type(
        nb::str("{} has elements of {} bits, which cannot be viewed as {}").format(x.name, bits, name_of(x.type)));
  }
  const int axis = nb::cast<int>(view.attr("axis"));
  if (axis < -x.rank() || axis >= x.rank() || (x.shape[axis] > 1 && x.strides[axis] != 1)) {
    throw Error("%s has strides %s, but 4-bit numbers are paired along axis %d, which must have stride 1", x.name,
                x.strides.text().c_str(), axis);
  }
  for (int i = 0; i < x.rank(); ++i) x.strides[i] *= 2;
  x.shape[axis] *= 2;
  x.strides[axis] = 1;
}

}  // namespace

nb::tuple Numbers::to_tuple() const {
  auto result = nb::steal<nb::tuple>(PyTuple_New(size_));
  for (int i = 0; i < size_; ++i) PyTuple_SET_ITEM(result.ptr(), i, nb::int_(values_[i]).release().ptr());
  return result;
}

std::pair<char*, char*> Array::span() const {
  if (empty()) return {data, data};
  int64_t before = 0;
  int64_t after = 1;
  for (int i = 0; i < rank(); ++i) (strides[i] < 0 ? before : after) += (shape[i] - 1) * std::abs(strides[i]);
  return {data - bytes_of(type, before), data + bytes_of(type, after)};
}

Type type_named(std::string_view name) {
  for (int i = 0; i < type_count; ++i) {
    if (name == name_of(static_cast<Type>(i))) return static_cast<Type>(i);
  }
  const auto* const found = std::ranges::find(data_types, name, &DataType::name);
  if (found != std::end(data_types)) return found->type;
  refuse_type(nb::str("Weft has no dtype {}").format(nb::str(name.data(), name.size())));
}

Call::Call(const char* name, nb::handle leader) : leader_(array_in(leader)), library_(library_of(name, leader_)) {
  const nb::dlpack::device device =
      library_.table != nullptr ? exchange(*library_.table, leader_).device : device_of(leader_);
  check_device(name, device);
  device_ = device.device_id;
  if (emulated) return;
  if (library_.table != nullptr) {
    void* stream = nullptr;
    if (library_.table->current_stream(device.device_type, device_, &stream) != 0) throw nb::python_error();
    stream_ = static_cast<cudaStream_t>(stream);
  } else if (const nb::object stream = library_.adapter.attr("stream")(device_); !stream.is_none()) {
    stream_ = reinterpret_cast<cudaStream_t>(nb::cast<std::uintptr_t>(stream));  // NOLINT(performance-no-int-to-ptr)
  } else {
    must_wait_ = true;
  }
  int current = 0;
  check_cuda(cudaGetDevice(&current), "find the current GPU", from_python);
  if (current == device_) return;
  check_cuda(cudaSetDevice(device_), "switch to the arrays' GPU", from_python);
  outer_device_ = current;
}

Call::~Call() {
  if (outer_device_ >= 0) cudaSetDevice(outer_device_);
}

void Call::check_device(const char* name, nb::dlpack::device device) const {
  const bool on_cpu =
      device.device_type == nb::device::cpu::value || device.device_type == nb::device::cuda_host::value;
  const bool on_gpu =
      device.device_type == nb::device::cuda::value || device.device_type == nb::device::cuda_managed::value;
  if (emulated && !on_cpu) throw Error("%s is not on the CPU, but this weft-gemm was built for the emulator", name);
  if (!emulated && on_cpu) throw Error("%s is on the CPU, but must be on a CUDA device", name);
  if (!on_cpu && !on_gpu)
    throw Error("%s is on a device of DLPack type %d, not on a CUDA device", name, device.device_type);
  if (device_ >= 0 && device.device_id != device_) {
    throw Error("%s is on cuda:%d, but the call is on cuda:%d", name, device.device_id, device_);
  }
}

Array Call::view(const char* name, nb::handle object, bool written) {
  if (object.is_none()) return {};
  const nb::handle array = array_in(object);
  const nb::object pending = library_of(name, array).pending(name, array, written);
  Array result = import(name, object, written);
  result.pending = static_cast<Pending>(nb::cast<int>(pending));
  return result;
}

Array Call::import(const char* name, nb::handle object, bool written) {
  const nb::handle array = array_in(object);
  const Library& library = library_of(name, array);
  const bool foreign = !library.adapter.is(library_.adapter);
  must_wait_ |= foreign;
  nb::dlpack::dltensor tensor;
  if (library.table != nullptr && !foreign) {
    tensor = exchange(*library.table, array);
    check_device(name, tensor.device);
  } else {
    check_device(name, device_of(array));
    // DLPack writes the legacy default stream as 1.
    const nb::object stream = emulated ? nb::none() : nb::cast(std::max<size_t>(1, reinterpret_cast<size_t>(stream_)));
    const nb::object capsule = library.adapter.attr("export")(name, array, stream);
    nb::ndarray<> writable;
    if (written && !nb::try_cast(capsule, writable, false)) throw Error("%s is read-only", name);
    const auto& held =
        imported_.emplace_back(written ? nb::ndarray<nb::ro>(writable) : nb::cast<nb::ndarray<nb::ro>>(capsule, false));
    tensor = {const_cast<void*>(held.data()),         {},
              static_cast<int>(held.ndim()),          held.dtype(),
              const_cast<int64_t*>(held.shape_ptr()), const_cast<int64_t*>(held.stride_ptr())};
  }
  Array result = {name, array, static_cast<char*>(tensor.data) + tensor.byte_offset};
  for (int64_t i = tensor.ndim - 1, dense = 1; i >= 0; dense *= tensor.shape[i--]) {
    result.shape.insert(0, tensor.shape[i]);
    result.strides.insert(0, tensor.strides != nullptr ? stride_of(tensor, i) : dense);
  }
  const auto* const known = std::ranges::find_if(data_types, [&](const DataType& each) {
    return tensor.dtype ==
           nb::dlpack::dtype{static_cast<uint8_t>(each.code), static_cast<uint8_t>(bits_of(each.type)), 1};
  });
  if (!object.is(array)) {
    reinterpret(result, tensor.dtype.bits * tensor.dtype.lanes, object);
  } else if (known != std::end(data_types)) {
    result.type = known->type;
  } else {
    refuse_type(
        nb::str("{} has dtype {}, which Weft does not multiply").format(name, nb::getattr(array, "dtype", nb::none())));
  }
  if (emulated && !result.empty()) std::apply(Admission::admit, result.span());
  return result;
}

Scalar Call::scalar(const char* name, nb::handle object) {
  if (PyFloat_Check(object.ptr()) || PyLong_Check(object.ptr()) || !nb::hasattr(object, "__dlpack__")) {
    const Py_complex number = PyComplex_AsCComplex(object.ptr());
    if (PyErr_Occurred() == nullptr) return {number.real, number.imag};
    PyErr_Clear();
    refuse_type(nb::str("{} is {!r}, not a number or an array of one number").format(name, object));
  }
  Array x = read(name, object);
  if (!std::ranges::all_of(x.shape, [](int64_t extent) { return extent == 1; })) {
    throw Error("%s has shape %s, but must be one number", name, x.shape.text().c_str());
  }
  if (x.pending != Pending::nothing) x = copy(x, x.shape);
  Scalar result;
  result.pointer = x.data;
  result.pointed_type = x.type;
  return result;
}

Array Call::empty(const char* name, const Numbers& shape, Type type) {
  const auto* const found = std::ranges::find(data_types, type, &DataType::type);
  if (found == std::end(data_types)) {
    refuse_type(nb::str("no library has dtype {0}: pass out=weft.View(array, '{0}')").format(name_of(type)));
  }
  const Array result = import(name, made_.emplace_back(library_.empty(leader_, shape.to_tuple(), found->name)), false);
  if (result.type != type)
    refuse_type(nb::str("the arrays' library would not make one of dtype {}").format(found->name));
  return result;
}

Array Call::adopt(const char* name, nb::object made, Type type) {
  const nb::object view = nb::module_::import_("weft._gemm").attr("View")(made, name_of(type));
  made_.push_back(std::move(made));
  return import(name, view, false);
}

Array Call::copy(const Array& x, const Numbers& broadcast_shape) {
  if (bits_of(x.type) < 8) {
    throw Error("%s has strides %s, but a matrix of 4-bit numbers must be row- or column-major", x.name,
                x.strides.text().c_str());
  }
  return adopt(x.name, library_of(x.name, x.source).adapter.attr("copy")(x.source, broadcast_shape.to_tuple()), x.type);
}

void Call::assign(const Array& to, const Array& from) { to.source[nb::ellipsis()] = from.source; }

void Call::wait() const { check_cuda(cudaStreamSynchronize(stream_), "finish the call", from_python); }

bool Call::lends_workspace() const { return library_.lends_workspace; }

void* Call::Lender::allocate(size_t bytes) {
  constexpr size_t alignment = 256;
  const nb::gil_scoped_acquire locked;
  try {
    char* const data = call_.empty("the workspace", {static_cast<int64_t>(bytes + alignment - 1)}, Type::u8).data;
    return data + -reinterpret_cast<std::uintptr_t>(data) % alignment;
  } catch (const nb::python_error& error) {
    if (!error.matches(call_.library_.adapter.attr("out_of_memory"))) throw;
    return nullptr;  // and the library looks for a kernel that needs none
  }
}

}  // namespace weft::python
