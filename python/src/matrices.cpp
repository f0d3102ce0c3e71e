#include "matrices.hpp"

namespace weft::python {
namespace {

// The leading dimension of the last two dimensions in this order, if they can be read so. 0 repeats one line.
std::optional<int64_t> leading_dimension(const Array& x, Order order) {
  const int along = order == Order::row ? -1 : -2;
  const int across = order == Order::row ? -2 : -1;
  if (x.empty()) return x.shape[along];
  if (x.shape[along] > 1 && x.strides[along] != 1) return std::nullopt;
  if (x.shape[across] == 1) return x.shape[along];
  if (x.strides[across] != 0 && x.strides[across] < x.shape[along]) return std::nullopt;
  return x.strides[across];
}

// Where both will do, the order with the longer lines.
Order order_of(const Array& x) {
  if (!leading_dimension(x, Order::row)) return Order::column;
  return x.shape[-1] == 1 && x.shape[-2] > 1 && x.strides[-2] == 1 ? Order::column : Order::row;
}

Type result_type(Type input) {
  if (is_integer(input)) return Type::s32;
  return is_fp8(input) ? Type::bf16 : input == Type::tf32 ? Type::f32 : input;
}

int integer(const char* name, nb::handle object) {
  if (int value = 0; nb::try_cast(object, value)) return value;
  throw nb::type_error(nb::str("{} is {!r}, not a 32-bit integer").format(name, object).c_str());
}

}  // namespace

bool fits(const Array& x, Role role) {
  if (x.empty()) return true;
  if (x.pending == Pending::other || (x.pending == Pending::conjugation && role != Role::factor)) return false;
  for (int i = 0; i < x.rank(); ++i) {
    if (x.shape[i] > 1 && x.strides[i] < 0) return false;
  }
  if (role == Role::vector) return x.shape[-1] == 1 || x.shape[-2] == 1 || x.strides[-1] == 0 || x.strides[-2] == 0;
  const std::optional<int64_t> ld = leading_dimension(x, order_of(x));
  return ld && (*ld > 0 || role == Role::addend);
}

AnyMatrix matrix_of(const Array& x) {
  if (!x) return {};
  const Order order = order_of(x);
  AnyMatrix matrix = {x.data, x.type, order, x.shape[-2], x.shape[-1], leading_dimension(x, order).value_or(-1)};
  matrix.conjugate = x.pending == Pending::conjugation;
  if (x.rank() > 2) {
    matrix.batch_count = x.shape[-3];
    matrix.batch_stride = x.shape[-3] > 1 && !x.empty() ? x.strides[-3] : 0;
  }
  return matrix;
}

Array broadcast(Array x, const Numbers& shape) {
  const Numbers given = x.shape;
  while (x.rank() < shape.size()) x.insert_axis(0);
  for (int i = 0; i < x.rank(); ++i) {
    if (x.rank() > shape.size() || (x.shape[i] != shape[i] && x.shape[i] != 1)) {
      throw Error("%s has shape %s, which does not broadcast to %s", x.name, given.text().c_str(),
                  shape.text().c_str());
    }
    if (x.shape[i] != shape[i]) x.strides[i] = 0;
  }
  x.shape = shape;
  return x;
}

Array read_scale(Call& call, const char* name, nb::handle object, bool of_b) {
  const Array scale = call.read(name, object);
  return usable(call, scale, Role::factor, scale.shape, [&](Array x) {
    while (x.rank() < 2) x.insert_axis(of_b ? 0 : x.rank());
    return x;
  });
}

Result::Result(Call& call, nb::handle out, nb::handle dtype, const Numbers& shape, Type input)
    : call_(call), out_(out) {
  const Type type = dtype.is_none() ? result_type(input) : type_named(nb::cast<const char*>(dtype));
  array_ = out.is_none() ? call.empty("the result", shape, type) : call.write("out", out);
  if (out.is_none()) return;
  if (!dtype.is_none() && array_.type != type) {
    throw nb::type_error(Error("out has dtype %s, but dtype is %s", name_of(array_.type), name_of(type)).what());
  }
  if (array_.shape != shape) {
    throw Error("out has shape %s, but the result has shape %s", array_.shape.text().c_str(), shape.text().c_str());
  }
  for (int i = 0; i < shape.size() && !array_.empty(); ++i) {
    if (shape[i] > 1 && array_.strides[i] == 0) {
      throw Error("out has strides %s, so its elements share memory", array_.strides.text().c_str());
    }
  }
}

nb::object Result::finish() {
  if (copy_) Call::assign(array_, copy_);
  return nb::borrow(out_.is_none() ? array_.source : out_);
}

GemmOptions options_of(Call& call, const nb::tuple& settings, bool has_c, bool has_out) {
  GemmOptions options;
  options.stream = call.stream();
  options.alpha = call.scalar("alpha", settings[0]);
  options.beta = settings[1].is_none() ? Scalar(has_c ? 1 : 0) : call.scalar("beta", settings[1]);
  if (!options.beta.known_zero() && !has_c && !has_out) throw Error("beta is not 0, but there is no c or out to scale");
  options.precision = named<Precision>("precision", settings[2], static_cast<int>(Precision::tf32) + 1);
  options.max_sms = integer("max_sms", settings[3]);
  if (!settings[4].is_none() && !nb::try_cast(settings[4], options.kernel))
    throw nb::type_error("kernel must be a str");
  options.split_k = integer("split_k", settings[5]);
  return options;
}

}  // namespace weft::python
