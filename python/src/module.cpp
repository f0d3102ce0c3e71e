#include "module.hpp"

#include <layout/version.hpp>
#include <string_view>

namespace weft::python {
namespace {

void translate(const std::exception_ptr& exception, void* type) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    constexpr std::string_view place = "python:0: ";
    const std::string_view text = error.what();
    PyErr_SetString(static_cast<PyObject*>(type), error.what() + (text.starts_with(place) ? place.size() : 0));
  }
}

void bind(nb::module_& module) {
  module.attr("version") = nb::str("{}.{}.{}").format(WEFT_VERSION_MAJOR, WEFT_VERSION_MINOR, WEFT_VERSION_PATCH);
  PyObject* const error =
      PyErr_NewExceptionWithDoc("weft.Error", "A call that Weft refuses, with the reason.", PyExc_ValueError, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate, error);
  bind_layouts(module);
#ifdef WEFT_WITH_GEMM
  bind_matmul(module);
  bind_conv(module);
  bind_grouped(module);
  bind_quantised(module);
  bind_triangular(module);
#else
  module.attr("backend") = nb::none();
  for (const char* name : {"matmul", "conv", "ragged_matmul", "list_matmul", "quantise", "pack", "check", "dequantise",
                           "compress", "check_sparse", "decompress", "triangular"}) {
    module.def(name, [](const nb::args&) {
      throw std::runtime_error(
          "weft-gemm was built without CUDA, so it has only layouts. Put nvcc on the PATH, and "
          "install it again with --force-reinstall --no-cache-dir");
    });
  }
#endif
}

}  // namespace
}  // namespace weft::python

NB_MODULE(_native, module) { weft::python::bind(module); }  // NOLINT: nanobind's macro
