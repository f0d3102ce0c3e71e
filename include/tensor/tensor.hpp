// The tensor layer: views and fragments, tiling and partitioning, element-wise algorithms and number types.
// For tests and examples there are also buffer.hpp, reference.hpp and compare.hpp.
#pragma once

#include "../layout/layout.hpp"
#include "algorithm.hpp"
#include "number.hpp"
#include "partition.hpp"
