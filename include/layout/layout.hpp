// The layout layer: integers, tuples, layouts, their algebra and swizzles. Plain C++20.
#pragma once

#include "algebra.hpp"
#include "swizzle.hpp"
