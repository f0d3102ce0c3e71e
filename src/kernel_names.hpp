// The kernels by name.
#pragma once

#include <gemm/library.hpp>
#include <gemm/selection.hpp>

namespace weft::library {

// Throws if there is no such kernel.
const Variant& variant_named(const char* name, Where where);

const KernelInfo& info_of(const Choice& choice);

}  // namespace weft::library
