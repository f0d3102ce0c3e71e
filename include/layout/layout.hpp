// The layout layer: integers, tuples, layouts, their algebra and swizzles. Plain C++20.
#pragma once

// First, so that a compile error lists few includes.
#include "value/fault.hpp"

#include "algebra.hpp"
#include "swizzle.hpp"
