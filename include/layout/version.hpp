// The version of Weft. CMake and the Python package read it from here.
#pragma once

// NOLINTBEGIN(modernize-macro-to-enum): for #if.
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 3
#define WEFT_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
