// weft::fused_gemm, from plain C++.
#include <bit>
#include <cmath>
#include <support/device.hpp>
#include <support/errors.hpp>

#include "product.hpp"

namespace weft::test {
namespace {

struct Form {
  Activation activation = Activation::none;
  std::optional<Per> bias = {};
  bool float_bias = false;
  bool gated = false;
  bool residual = false;  // the Case's C, or D itself
};

const Form forms[] = {{.activation = Activation::gelu, .bias = Per::column},
                      {.activation = Activation::silu, .bias = Per::column, .float_bias = true, .residual = true},
                      {.activation = Activation::silu, .gated = true},
                      {.activation = Activation::gelu_tanh, .bias = Per::column, .gated = true, .residual = true},
                      {.activation = Activation::relu, .bias = Per::row},
                      {.residual = true},
                      {.activation = Activation::gelu_tanh, .bias = Per::column},
                      {.activation = Activation::relu, .bias = Per::column}};

class Call {
 public:
  Call(const Case& test, const Form& form) : test_(test), form_(form) {
    fusion = {.activation = form.activation, .gated = form.gated};
    const AnyMatrix& view = bias.view();
    if (form.bias) fusion.bias = {view.data, view.type, *form.bias, view.ld, view.batch_stride};
    if (form.residual) fusion.residual = test.c ? residual.view() : d.view();
  }

  void launch() const { fused_gemm(x.a.view(), x.b.view(), d.view(), fusion, x.options); }

  testing::AssertionResult verify() {
    const auto biased = [&](int64_t i, int64_t j, int64_t l) {
      return x(i, j, l) + (form_.bias ? bias.get(form_.bias == Per::row ? i : j, 0, l) : 0);
    };
    // The activation's own error is multiplied by `up`.
    const double slack = (form_.activation == Activation::gelu_tanh ? 2e-5 : 4e-6) * (form_.gated ? 25 : 1);
    return holds(
               d,
               [&](int64_t i, int64_t j, int64_t l) {
                 const double result = form_.gated
                                           ? activated(form_.activation, biased(i, 2 * j, l)) * biased(i, 2 * j + 1, l)
                                           : activated(form_.activation, biased(i, j, l));
                 return result + (form_.residual ? residual.get(i, j, l) : 0);
               },
               slack)
           << "\n"
           << test_ << ", form " << name_of(form_.activation) << (form_.gated ? " gated" : "");
  }

 private:
  Case test_;
  Form form_;

 public:
  ExactProduct x{test_, form_.gated};
  GuardedMatrix bias =
      x.vector(form_.float_bias ? Type::f32 : test_.input, form_.bias == Per::row ? test_.m : x.b.view().columns);
  GuardedMatrix residual = x.input(test_.input, test_.c.value_or(test_.d));
  GuardedMatrix d = form_.residual && !test_.c ? x.input(test_.input, test_.d) : x.output(test_.input, test_.d);
  Fusion fusion;
};

void expect_each_form(const Case& test) {
  for (const Form& form : forms) {
    Call call(test, form);
    call.launch();
    EXPECT_TRUE(call.verify());
  }
}

// Those that write D themselves. Any other is refused unless K is split.
std::vector<const char*> fused_kernels() {
  std::vector<const char*> names;
  for (int i = 0; i < gemm_kernel_count(); ++i) {
    const KernelInfo& kernel = gemm_kernel(i);
    if (!suits(kernel, {Type::f16, Type::f16}) || capability() < kernel.min_sm || capability() > kernel.max_sm)
      continue;
    try {
      Call({.m = 8, .n = 8, .k = 8, .input = Type::f16, .kernel = kernel.name, .split_k = 1}, {}).launch();
      names.push_back(kernel.name);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(kernel.name));
    }
  }
  return names;
}

TEST(Precompiled, EachKernelComputesEachForm) {
  const std::vector<const char*> kernels = fused_kernels();
  ASSERT_GE(kernels.size(), 2);
  // Forms and types are shared out among a kernel's variants.
  size_t turn = 0;
  for (const char* kernel : kernels) {
    const bool persistent = std::string_view(kernel).find("persistent") != std::string_view::npos;
    const int size = (persistent ? 136 : 72) * (emulated ? 1 : 2);
    const Case test = {.m = size,
                       .n = 2 * size - 8,
                       .k = 72,
                       .c = Storage{},
                       .max_sms = persistent ? 2 : 0,
                       .kernel = kernel,
                       .split_k = 1};
    for (size_t i = 0; i < (persistent ? 6 : 2); ++i, ++turn) {
      const Type type = turn / std::size(forms) % 2 == 0 ? Type::f16 : Type::bf16;
      Call call(test.in({type, type}), forms[turn % std::size(forms)]);
      call.launch();
      EXPECT_TRUE(call.verify());
    }
  }
}

TEST(Precompiled, TakesAnyOrderAndAlignment) {
  for (const char* kernel : {static_cast<const char*>(nullptr), fused_kernels().front()}) {
    for (const Order d : orders) {
      expect_each_form({.m = 67,
                        .n = 45,
                        .k = 35,
                        .batch_count = 2,
                        .a = {.order = d, .offset = 1},
                        .b = {.padding = 1},
                        .c = Storage{.order = flipped(d), .batching = Batching::broadcast},
                        .d = {.order = d, .padding = 3, .offset = 1},
                        .alpha = -2,
                        .kernel = kernel});
      expect_each_form({.m = 40,
                        .n = 72,
                        .k = 64,
                        .batch_count = 2,
                        .input = Type::f16,
                        .d = {.order = d, .batching = Batching::pointers},
                        .kernel = kernel});
    }
  }
}

TEST(Precompiled, AppliesOnceAfterASplitK) {
  for (const int pieces : {3, 17}) expect_each_form({.m = 19, .n = 21, .k = 1100, .alpha = 0.25, .split_k = pieces});
}

TEST(Precompiled, NeedsNoWorkspace) {
  expect_each_form({.m = 9, .n = 33, .k = 1001, .a = {.offset = 1}, .alpha = 0.25, .workspace = false});
}

TEST(Precompiled, KeepsToACapOnSms) { expect_each_form({.m = 140, .n = 200, .k = 64, .max_sms = 1}); }

TEST(Precompiled, NeedsNoProduct) {
  expect_each_form({.m = 0, .n = 40, .k = 8});
  expect_each_form({.m = 40, .n = 0, .k = 8});
  expect_each_form({.m = 21, .n = 70, .k = 0});
  expect_each_form({.m = 21, .n = 72, .k = 64, .alpha = 0});
  expect_each_form({.m = 21, .n = 72, .k = 64, .alpha = 0, .scalars_on_device = true});
}

TEST(Precompiled, ActivationsHoldOverTheirRangeAndPassOnNan) {
  for (const Activation activation : {Activation::relu, Activation::gelu, Activation::gelu_tanh, Activation::silu}) {
    Call call({.m = 1, .n = 4096, .k = 0, .input = Type::f16},
              {.activation = activation, .bias = Per::column, .float_bias = true});
    for (int j = 0; j < 4096; ++j) call.bias.set(j, 0, (j - 2048) / 128.0);
    int place = 0;
    for (const double x : {double{NAN}, double{INFINITY}, 6e4, -6e4, -1e30, 1e-30}) call.bias.set(place++, 0, x);
    call.bias.upload();
    call.launch();
    EXPECT_TRUE(call.verify());
  }
}

template <class Change, class... Parts>
void expect_refused(Change change, Parts... parts) {
  Call call({.m = 16, .n = 16, .k = 16, .c = Storage{}}, forms[1]);
  change(call);
  EXPECT_THAT([&] { call.launch(); }, refused_with("precompiled_test.cpp", parts...));
  EXPECT_TRUE(call.d.device_matches_host());
}

TEST(Precompiled, RefusesWhatItCannotDo) {
  static const float on_host[16] = {};
  expect_refused([](Call& c) { c.x.options.beta = 1; }, "beta", "input");
  expect_refused([](Call& c) { c.fusion.gated = true; }, "B has 16 columns and D has 16", "pair");
  expect_refused([](Call& c) { c.fusion.activation = std::bit_cast<Activation>(std::uint8_t{9}); },
                 "9 is not an Activation");
  expect_refused([](Call& c) { c.fusion.bias.type = Type::f16; }, "the bias is f16");
  expect_refused([](Call& c) { c.fusion.bias.per = Per::matrix; }, "per_row() or per_column()");
  expect_refused([](Call& c) { c.fusion.bias.stride = -1; }, "the bias's stride -1 is negative");
  expect_refused([](Call& c) { c.fusion.bias.data = on_host; }, "the bias", "host memory");
  expect_refused([](Call& c) { c.fusion.bias.data = pointer_to<char>(c.bias) + 2; }, "the bias", "not aligned");
  expect_refused([](Call& c) { c.fusion.bias.data = c.d.view().data; }, "D overlaps the bias");
  expect_refused([](Call& c) { c.fusion.residual.rows = 15; }, "the residual is 15 x 16 and D is 16 x 16");
  expect_refused([](Call& c) { c.fusion.residual.type = Type::f32; }, "the residual is f32");
  expect_refused([](Call& c) { c.fusion.residual.data = nullptr; }, "the residual is a null pointer");
  expect_refused([](Call& c) { c.fusion.residual = c.d.view().transposed(); }, "D overlaps the residual");
  expect_refused([](Call& c) { c.x.a = GuardedMatrix(Type::f32, 16, 16); }, "all f16 or all bf16, not f32");
}

}  // namespace
}  // namespace weft::test
