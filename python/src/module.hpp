// The parts of the extension. Their arguments are positional: names, defaults and help are in ../weft.
#pragma once

#include <nanobind/nanobind.h>

#include <layout/error.hpp>

namespace weft::python {

namespace nb = nanobind;

// Python's traceback says where a call was made, so this place is cut from the library's messages.
inline constexpr Where from_python("python", 0);

void bind_layouts(nb::module_& module);
void bind_matmul(nb::module_& module);
void bind_conv(nb::module_& module);
void bind_grouped(nb::module_& module);
void bind_quantised(nb::module_& module);
void bind_triangular(nb::module_& module);

}  // namespace weft::python
