#include "harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <gemm/accuracy.hpp>
#include <tensor/compare.hpp>
#include <tensor/element.hpp>

#ifdef WEFT_EMULATED
#include <atoms/emulator/emulator.hpp>
#endif

namespace weft::test {
namespace {

constexpr char guard_byte = '\xff';
constexpr int64_t guard_elements = 1024;

AnyMatrix describe(Type type, int64_t rows, int64_t columns, int64_t batch_count, Storage storage) {
  AnyMatrix matrix{nullptr, type, storage.order, rows, columns};
  const int64_t padded = matrix.line_length() + storage.padding;
  matrix.ld = (padded + storage.alignment - 1) / storage.alignment * storage.alignment;
  matrix.batch_count = batch_count;
  matrix.conjugate = storage.conjugate;
  matrix.indirect = storage.batching == Batching::pointers;
  if (storage.batching == Batching::strided) matrix.batch_stride = matrix.ld * matrix.line_count() + storage.gap;
  return matrix;
}

// From the first element to the last.
int64_t span_of(const AnyMatrix& matrix, int64_t stride) {
  if (matrix.empty()) return 0;
  return (matrix.batch_count - 1) * stride + (matrix.line_count() - 1) * matrix.ld + matrix.line_length();
}

// A 4-bit matrix that is written, or that a pointer leads to, starts on a whole byte.
Storage in_whole_bytes(Storage storage, Type type) {
  if (bits_of(type) != 4) return storage;
  storage.alignment += storage.alignment % 2;
  storage.gap *= 2;
  return storage;
}

GuardedMatrix input_of(const Case& test, Type type, int64_t rows, int64_t columns, Storage storage) {
  if (storage.batching == Batching::pointers) storage = in_whole_bytes(storage, type);
  return {type, rows, columns, test.batch_count, storage, test.guard_bands};
}

GuardedMatrix output_of(const Case& test, Storage storage) {
  return {test.output, test.m, test.n, test.batch_count, in_whole_bytes(storage, test.output), test.guard_bands};
}

GuardedMatrix scales_of(const Case& test, const Scaling& scaling, bool of_a) {
  const auto blocks = [](int64_t size) { return std::max<int64_t>((size + 127) / 128, 1); };
  const int64_t lines = of_a ? test.m : test.n;
  const int64_t side = scaling.span == Span::all ? 1 : scaling.span == Span::block ? blocks(lines) : lines;
  const int64_t depth = scaling.blocks_of_k ? blocks(test.k) : 1;
  GuardedMatrix scales(Type::f32, of_a ? side : depth, of_a ? depth : side, test.batch_count, scaling.storage,
                       test.guard_bands);
  if (test.alpha != 0) scales.fill_random(test.seed + (of_a ? 100 : 200), 0.5, 2);
  return scales;
}

Case with_fitted_alpha(Case test) {
  if (!test.fit_alpha || !is_integer(test.output) || test.output == Type::s32) return test;
  const auto is_unsigned = [](Type type) { return type == Type::u8 || type == Type::u4; };
  const auto k = static_cast<double>(test.k + 1);
  const double growth = is_unsigned(test.input) && is_unsigned(test.input_b) ? k : 2 * std::sqrt(k);
  test.alpha.real = std::ldexp(test.alpha.real, bits_of(test.output) - 2 * bits_of(test.input) - std::ilogb(growth));
  return test;
}

}  // namespace

cf64 GuardedMatrix::Slice::operator()(int64_t row, int64_t column) const {
  const AnyMatrix& view = matrix.view();
  const int64_t i = rows[row], j = columns[column];
  const cf64 value = matrix.element(i, j, batch);
  if (scales == nullptr) return {value.real, view.conjugate ? -value.imag : value.imag};
  const auto place = [](int64_t index, int64_t count, int64_t extent) {
    return count == 1 ? 0 : count == extent ? index : index / 128;
  };
  return value.real *
         scales->get(place(i, scales->view().rows, view.rows), place(j, scales->view().columns, view.columns), batch);
}

GuardedMatrix::GuardedMatrix(Type type, int64_t rows, int64_t columns, int64_t batch_count, Storage storage,
                             bool guard_bands)
    : view_(describe(type, rows, columns, batch_count, storage)),
      first_((guard_bands ? guard_elements : 0) + storage.offset * (bits_of(type) == 4 ? 2 : 1)),
      stride_(storage.batching == Batching::broadcast ? 0 : view_.ld * view_.line_count() + storage.gap),
      bytes_(bytes_of(type, first_ + span_of(view_, stride_) + (guard_bands ? guard_elements : 0))) {
  std::fill_n(bytes_.host(), bytes_.size(), guard_byte);
  view_.data = bytes_.device() + bytes_of(type, first_);
  if (!view_.indirect) return;
  pointers_ = Buffer<const void*>(batch_count);
  for (int64_t batch = 0; batch < batch_count; ++batch) {
    pointers_[batch] = bytes_.device() + bytes_of(type, start_of(batch));
  }
  pointers_.upload();
  view_.data = static_cast<const void*>(pointers_.device());
}

// An array of pointers runs backwards, so that it cannot be mistaken for a strided batch.
int64_t GuardedMatrix::start_of(int64_t batch) const {
  return first_ + stride_ * (view_.indirect ? view_.batch_count - 1 - batch : batch);
}

int64_t GuardedMatrix::index_of(int64_t row, int64_t column, int64_t batch) const {
  return start_of(batch) + (view_.order == Order::row ? row * view_.ld + column : column * view_.ld + row);
}

// Gives the indices at which each row or column begins and ends, in increasing order.
template <class Visit>
void GuardedMatrix::for_each_line(Visit visit) const {
  if (view_.empty()) return;
  for (int64_t matrix = 0; matrix < (stride_ == 0 ? 1 : view_.batch_count); ++matrix) {
    for (int64_t line = 0; line < view_.line_count(); ++line) {
      const int64_t begin = first_ + matrix * stride_ + line * view_.ld;
      visit(begin, begin + view_.line_length());
    }
  }
}

template <class Visit>
void GuardedMatrix::for_each_element(Visit visit) const {
  for_each_line([&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) visit(index);
  });
}

cf64 GuardedMatrix::element(int64_t row, int64_t column, int64_t batch) const {
  return load_element(view_.type, bytes_.host(), index_of(row, column, batch));
}

void GuardedMatrix::set(int64_t row, int64_t column, cf64 value, int64_t batch) {
  const int64_t index = index_of(row, column, batch);
  store_element(view_.type, bytes_.host(), index, value);
  // The conversion saturates, and infinity is the next code.
  if (view_.type == Type::e5m2 && std::isinf(value.real)) ++bytes_[index];
}

void GuardedMatrix::fill(cf64 value) {
  for_each_element([&](int64_t i) { store_element(view_.type, bytes_.host(), i, value); });
}

void GuardedMatrix::fill_random(uint64_t seed, double low, double high) {
  for_each_element(
      [&](int64_t i) { store_element(view_.type, bytes_.host(), i, random_element(view_.type, seed, i, low, high)); });
}

void GuardedMatrix::fill_random(uint64_t seed) {
  for_each_element(
      [&](int64_t i) { store_element(view_.type, bytes_.host(), i, random_element(view_.type, seed, i)); });
}

bool GuardedMatrix::device_matches_host() const {
  if (bytes_.size() == 0) return true;
  std::string device(bytes_.bytes(), '\0');
  check_cuda(cudaDeviceSynchronize(), "finish the GEMM");
  check_cuda(cudaMemcpy(device.data(), bytes_.device(), device.size(), cudaMemcpyDeviceToHost), "read a matrix");
  return std::memcmp(device.data(), bytes_.host(), device.size()) == 0;
}

bool GuardedMatrix::guards_intact() const {
  const int64_t nibbles = bits_of(view_.type) / 4;
  int64_t checked = 0;
  bool intact = true;
  const auto check_up_to = [&](int64_t end) {
    for (; checked < end; ++checked) intact &= (bytes_[checked / 2] >> checked % 2 * 4 & 15) == (guard_byte & 15);
  };
  for_each_line([&](int64_t begin, int64_t end) {
    check_up_to(begin * nibbles);
    checked = end * nibbles;
  });
  check_up_to(2 * bytes_.size());
  return intact;
}

int64_t GuardedMatrix::count_nan() const {
  int64_t count = 0;
  for_each_element([&](int64_t i) {
    const cf64 value = load_element(view_.type, bytes_.host(), i);
    count += std::isnan(value.real) || std::isnan(value.imag) ? 1 : 0;
  });
  return count;
}

int64_t GuardedMatrix::count_other_than(double value) const {
  int64_t count = 0;
  for_each_element([&](int64_t i) { count += load_element(view_.type, bytes_.host(), i) == value ? 0 : 1; });
  return count;
}

ReferenceGemm product_of(const GuardedMatrix& a, const GuardedMatrix& b, int64_t batch) {
  ReferenceGemm reference(GuardedMatrix::Slice{a, batch}, GuardedMatrix::Slice{b, batch});
  reference.arithmetic = arithmetic_of(a.view().type);
  return reference;
}

testing::AssertionResult matches(const GuardedMatrix::Slice& d, const ReferenceGemm& reference, int64_t max_elements) {
  const Type type = d.matrix.view().type;
  Sample rows{d.rows.count}, columns{d.columns.count};
  thin_to(max_elements, rows, columns);
  Comparison result;
  for (int64_t index = 0; index < rows.count * columns.count; ++index) {
    const int64_t i = rows[index / columns.count], j = columns[index % columns.count];
    const auto check = [&](double value, Expected expected) {
      result.add({d.rows[i], d.columns[j], value, expected.value, error_ratio(value, expected, type)});
    };
    const ComplexExpected expected = is_complex(type) ? reference.complex(i, j) : ComplexExpected{reference(i, j), {}};
    check(d(i, j).real, expected.real);
    if (is_complex(type)) check(d(i, j).imag, expected.imag);
  }
  if (result.passed()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "matrix " << d.batch << ": " << result.describe().text;
}

Problem::Problem(const Case& test)
    : a(input_of(test, test.input, test.m, test.k, test.a)),
      b(input_of(test, test.input_b, test.k, test.n, test.b)),
      d(output_of(test, test.d)),
      options{.max_sms = test.max_sms, .kernel = test.kernel, .split_k = test.split_k, .precision = test.precision},
      test_(with_fitted_alpha(test)),
      scalars_(test.scalars_on_device ? 2 : 0),
      workspace_(test.workspace ? 0 : 1) {
#ifdef WEFT_EMULATED
  // The order in which threads and blocks run. Each WEFT_EMULATOR_SEED gives every case another.
  static const uint64_t from_environment = emulator::settings().seed;
  emulator::settings().seed = test.seed + 1001 * from_environment;
#endif
  if (test.c) options.c = c.emplace(output_of(test, *test.c)).view();
  if (test.scale_a) options.scale_a = scale_a.emplace(scales_of(test, *test.scale_a, true)).view();
  if (test.scale_b) options.scale_b = scale_b.emplace(scales_of(test, *test.scale_b, false)).view();
  options.workspace = {workspace_.device(), workspace_.bytes()};
  if (test.alpha != 0) {
    a.fill_random(3 * test.seed);
    b.fill_random(3 * test.seed + 1);
  }
  if (test.beta != 0) (c ? *c : d).fill_random(3 * test.seed + 2);
  const auto scalar = [&](cf64 value, int slot) {
    if (!test.scalars_on_device) return Scalar(value);
    Scalar pointed = on_device(scalars_.device() + slot);
    pointed.pointed_type = scalar_type(test.input);
    store_element(pointed.pointed_type, &scalars_[slot], 0, value);
    return pointed;
  };
  options.alpha = scalar(test_.alpha, 0);
  options.beta = scalar(test_.beta, 1);
  upload();
}

void Problem::upload() {
  for (GuardedMatrix* matrix : {&a, &b, &d}) matrix->upload();
  for (std::optional<GuardedMatrix>* matrix : {&c, &scale_a, &scale_b}) {
    if (*matrix) (*matrix)->upload();
  }
  scalars_.upload();
}

void Problem::run() {
  upload();
  launch();
  d.download();
}

testing::AssertionResult Problem::verify() {
  using Slice = GuardedMatrix::Slice;
  const int64_t multiply_add_budget = is_complex(test_.input) ? 1 << 22 : 1 << 24;
  Sample batches{test_.batch_count}, rows{test_.m}, columns{test_.n};
  const Sample depth{test_.k};
  thin_to(64, batches);
  thin_to(std::clamp<int64_t>(multiply_add_budget / (test_.k + 16) / (batches.count + 1) * 2, 1024, 1 << 18), rows,
          columns);

  // Before the download, while the host copy of D is still C.
  std::vector<ReferenceGemm> references;
  references.reserve(batches.count);
  for (int64_t i = 0; i < batches.count; ++i) {
    references.emplace_back(Slice{a, batches[i], rows, depth, scale_a ? &*scale_a : nullptr},
                            Slice{b, batches[i], depth, columns, scale_b ? &*scale_b : nullptr},
                            Slice{c ? *c : d, batches[i], rows, columns}, test_.alpha, test_.beta);
    references.back().arithmetic = arithmetic_of(test_.input, test_.precision);
  }
  d.download();

  const auto failure = [&](const auto& fault) {
    return testing::AssertionFailure() << fault << '\n' << test_ << '\n' << plan().description;
  };
  for (int64_t i = 0; i < batches.count; ++i) {
    if (const auto result = matches({d, batches[i], rows, columns}, references[i]); !result)
      return failure(result.message());
  }
  if (d.count_nan() > 0) return failure("D holds NaN, read from outside an operand or never overwritten");
  if (!d.guards_intact()) return failure("memory outside D was written");
  if (!a.device_matches_host() || !b.device_matches_host() || (c && !c->device_matches_host())) {
    return failure("an input was written");
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult computes(const Case& test) try {
  Problem problem(test);
  problem.launch();
  return problem.verify();
} catch (const Error& error) {
  return testing::AssertionFailure() << error.what() << '\n' << test;
}

testing::AssertionResult every_family_computes(const Case& test) {
  testing::AssertionResult result = computes(test);
  Case forced = test;
  for (const char* kernel : kernels_for({test.input, test.output, test.precision, test.input_b})) {
    forced.kernel = kernel;
    if (result) result = computes(forced) << "\nforcing " << kernel;
  }
  return result;
}

}  // namespace weft::test
