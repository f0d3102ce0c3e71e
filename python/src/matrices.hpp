// From strided arrays to the operands and options of the C++ calls.
#pragma once

#include "call.hpp"

namespace weft::python {

enum class Role : std::uint8_t { factor, addend, vector, result };

// Whether the C++ library can take the last two dimensions of `x` as they lie, and the others as a batch.
bool fits(const Array& x, Role role);

// The last two dimensions, and the one before them as the batch. No array gives no matrix.
AnyMatrix matrix_of(const Array& x);

// As in NumPy.
Array broadcast(Array x, const Numbers& shape);

// `arrange(x)` if that fits. If not, the same of a dense copy, which is broadcast to `full` as a last resort.
template <class Arrange>
Array usable(Call& call, const Array& x, Role role, const Numbers& full, Arrange arrange) {
  if (!x) return x;
  Array result = arrange(x);
  if (!fits(result, role)) result = arrange(call.copy(x, x.shape));
  if (!fits(result, role)) result = arrange(call.copy(x, full));
  return result;
}
inline Array usable(Call& call, const Array& x, Role role) { return !x || fits(x, role) ? x : call.copy(x, x.shape); }

// The array of `scale_a` or `scale_b`, with two dimensions at least.
Array read_scale(Call& call, const char* name, nb::handle object, bool of_b);

// `out`, or a new array if that is None. `dtype` is None or a name.
class Result {
 public:
  Result(Call& call, nb::handle out, nb::handle dtype, const Numbers& shape, Type input);

  // What the kernels write: the array itself, or a copy if its strides will not do.
  template <class Arrange>
  Array written(Arrange arrange) {
    if (const Array direct = arrange(array_); fits(direct, Role::result)) return direct;
    copy_ = call_.copy(array_, array_.shape);
    return arrange(copy_);
  }
  Array written() { return written(std::identity{}); }

  nb::object finish();

 private:
  Call& call_;
  nb::handle out_;
  Array array_, copy_;
};

// From (alpha, beta, precision, max_sms, kernel, split_k). A beta of None is 1 if there is a C, and otherwise 0.
GemmOptions options_of(Call& call, const nb::tuple& settings, bool has_c, bool has_out);

// The enumerator below `count` that has this name.
template <class Enum>
Enum named(const char* what, nb::handle name, int count) {
  const char* text = nullptr;
  for (int i = 0; i < count && nb::try_cast(name, text); ++i) {
    if (std::string_view(text) == name_of(static_cast<Enum>(i))) return static_cast<Enum>(i);
  }
  std::string names;
  for (int i = 0; i < count; ++i) names += std::string(i == 0 ? "'" : ", '") + name_of(static_cast<Enum>(i)) + "'";
  throw Error("%s is %s, but must be one of %s", what, nb::repr(name).c_str(), names.c_str());
}

}  // namespace weft::python
