#include <tensor/tensor.hpp>
