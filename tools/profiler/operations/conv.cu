// --operation=conv2d and conv3d. n counts the images and k the filters. The variant is words such as h=56 or
// conv_kind=dgrad, which the flags of those names make too, and kernel=NAME or kernel=all.
#include <gemm/conv.hpp>
#include <map>

#include "../device.hpp"
#include "../operation.hpp"
#include "../text.hpp"
#include "../verifier.hpp"

namespace weft::profiler {
namespace {

struct Form {
  Convolution conv;
  ConvKind kind = ConvKind::forward;
  std::string kernel;

  Form(const Problem& problem, int rank) {
    std::map<std::string, std::string> words;
    for (const std::string& word : split(problem.variant, ' ')) {
      const size_t equals = word.find('=');
      if (!word.empty()) words[word.substr(0, equals)] = equals == std::string::npos ? "" : word.substr(equals + 1);
    }
    const auto take = [&](const std::string& name, const std::string& usual) {
      const auto node = words.extract(name);
      return node.empty() ? usual : node.mapped();
    };
    // Left out, w and d are as h is.
    const auto spatial = [&](const char* d, const char* h, const char* w, const char* usual, int least) {
      const std::string height = take(h, usual);
      const auto side = [&](const char* name) { return parse_size(take(name, height), least); };
      return rank == 3 ? Spatial(side(d), parse_size(height, least), side(w))
                       : Spatial(parse_size(height, least), side(w));
    };
    conv = {problem.n,
            spatial("d", "h", "w", "16", 1),
            parse_size(take("c", "64")),
            problem.k,
            spatial("t", "r", "s", "1", 1),
            spatial("stride_d", "stride_h", "stride_w", "1", 1),
            spatial("pad_d", "pad_h", "pad_w", "0", 0),
            spatial("dilation_d", "dilation_h", "dilation_w", "1", 1)};
    conv.check();
    const std::string name = lower_case(take("conv_kind", "fprop"));
    if (name != "fprop" && name != "dgrad" && name != "wgrad")
      throw Error("conv_kind: %s is not fprop, dgrad or wgrad", quote(name).c_str());
    kind = name == "fprop" ? ConvKind::forward : name == "dgrad" ? ConvKind::backward_data : ConvKind::backward_weights;
    kernel = take("kernel", "");
    if (!words.empty()) throw Error("variant: conv%dd has no %s", rank, quote(words.begin()->first).c_str());
    if (problem.m != 1 || problem.batch_count != 1 || problem.beta != 0)
      throw Error("a convolution is timed with m = 1, batch_count = 1 and beta = 0");
  }

  // With no memory yet.
  [[nodiscard]] Matrices shapes(const Problem& problem) const {
    const float* const none = nullptr;
    const AnyMatrix x = conv.x(none).batched(1), w = conv.w(none).batched(1), y = conv.y(none).batched(1);
    Matrices all = kind == ConvKind::forward         ? Matrices{x, w, {}, y}
                   : kind == ConvKind::backward_data ? Matrices{y, w, {}, x}
                                                     : Matrices{x, y, {}, w};
    all.a.type = problem.a.type;
    all.b.type = problem.b.type;
    all.d.type = problem.c.type;
    all.d.read_only = false;
    return all;
  }
};

// Spells out a sample of the rows of the product that the convolution is, and of its result, for the GEMM's verifier.
// For the weight gradient, those are columns of dw.
struct SampleRows {
  ConvKind kind;
  ConvAxis axes[3];
  int64_t outputs[3], taps, rows;
  AnyMatrix images, result, a, d;

  WEFT_DEVICE void operator()(int64_t i) const {
    const int64_t width = a.columns + d.columns, sample = i / width, column = i % width - d.columns;
    const int64_t row = d.rows == 1 ? 0 : sample * (rows - 1) / (d.rows - 1), channels = images.columns;
    const bool weights = kind == ConvKind::backward_weights;
    if (column < 0) {
      const Position at = weights ? Position{0, i % width, row} : Position{0, row, i % width};
      return store_element(d.type, const_cast<void*>(d.data), offset_of(d, {0, sample, i % width}),
                           element(result, at));
    }
    const cf64 value = weights                     ? gathered(column, row / channels, row % channels)
                       : kind == ConvKind::forward ? gathered(row, column / channels, column % channels)
                                                   : gathered(row, column % taps, column / taps);
    store_element(a.type, const_cast<void*>(a.data), offset_of(a, {0, sample, column}), value);
  }

  [[nodiscard]] WEFT_DEVICE cf64 gathered(int64_t pixel, int64_t tap, int64_t channel) const {
    const bool backward = kind == ConvKind::backward_data;
    int64_t source = 0, scale = 1;
    for (int i = 0; i < 3; ++i) {
      const ConvAxis& axis = axes[i];
      const int64_t own = backward ? axis.input : outputs[i], other = backward ? outputs[i] : axis.input;
      const int64_t reach = tap % axis.filter * axis.dilation - axis.padding, back = pixel % own - reach;
      const int64_t place = !backward                 ? pixel % own * axis.stride + reach
                            : back % axis.stride == 0 ? back / axis.stride
                                                      : -1;
      if (place < 0 || place >= other) return 0;
      source += place * scale;
      scale *= other;
      pixel /= own;
      tap /= axis.filter;
    }
    return element(images, {0, source + pixel * scale, channel});
  }
};

std::string find_fault(const Problem& problem, const Form& form, const Matrices& x, cudaStream_t stream) {
  const Convolution& conv = form.conv;
  const auto dense = [](const void* data, Type type, int64_t rows, int64_t columns) {
    return AnyMatrix{data, type, Order::row, rows, columns, columns, 1, rows * columns};
  };
  const AnyMatrix b = form.kind == ConvKind::forward         ? x.b.transposed()
                      : form.kind == ConvKind::backward_data ? dense(x.b.data, x.b.type, conv.k * conv.taps(), conv.c)
                                                             : x.b;
  const int64_t rows = form.kind == ConvKind::backward_weights ? x.d.columns : x.d.rows;
  const int64_t samples = std::min(rows, std::clamp<int64_t>((1 << 22) / b.rows, 8, 1000));
  const DeviceMemory a(bytes_of(x.a.type, samples * b.rows)), d(bytes_of(x.d.type, samples * b.columns));
  const SampleRows sample = {form.kind,
                             {conv.axis(0), conv.axis(1), conv.axis(2)},
                             {conv.axis(0).output(), conv.axis(1).output(), conv.axis(2).output()},
                             conv.taps(),
                             rows,
                             x.a,
                             x.d,
                             dense(a.data(), x.a.type, samples, b.rows),
                             dense(d.data(), x.d.type, samples, b.columns)};
  for_each_index(samples * (b.rows + b.columns), stream, sample);
  Verifier verifier(stream);
  verifier.prepare(problem, {sample.a, b, {}, sample.d});
  return verifier.find_fault(false);
}

template <int Rank>
Outcome run(const Problem& problem, const Lab& lab) {
  const Form form(problem, Rank);
  Matrices first = form.shapes(problem);
  const auto stride_of = [](const AnyMatrix& x) { return round_up(dense_bytes(x), 256); };
  const size_t stride = stride_of(first.a) + stride_of(first.b) + stride_of(first.d);
  const Rotation rotation = Rotation::of(static_cast<double>(stride));
  const DeviceMemory memory(rotation.copies * stride);
  fill_random(first.a.type, memory.data(), static_cast<int64_t>(memory.bytes()) / bytes_of(first.a.type),
              lab.settings.seed, lab.stream);
  const auto operands = [&](int64_t turn) {
    Matrices x = first;
    const char* next = memory.data() + turn % rotation.copies * stride;
    for (AnyMatrix* matrix : {&x.a, &x.b, &x.d}) matrix->data = std::exchange(next, next + stride_of(*matrix));
    return x;
  };

  std::vector<const char*> kernels = {form.kernel.empty() || form.kernel == "all" ? nullptr : form.kernel.c_str()};
  if (form.kernel == "all") kernels.insert(kernels.end(), conv_kernels().begin(), conv_kernels().end());
  std::vector<Contender> contenders;
  for (const char* const kernel : kernels) {
    for (const int64_t split_k : lab.settings.split_k) {
      const GemmOptions options = {.alpha = problem.alpha,
                                   .stream = lab.stream,
                                   .max_sms = lab.settings.max_sms,
                                   .kernel = kernel,
                                   .split_k = static_cast<int>(split_k)};
      Contender& contender = contenders.emplace_back(Provider::weft, "", [&, options](int64_t turn) {
        const Matrices x = operands(turn);
        convolve(form.kind, form.conv, x.a, x.b, x.d, options);
      });
      const Matrices x = operands(0);
      check_cuda(cudaMemsetAsync(writable(x.d), 0xff, dense_bytes(x.d), lab.stream), "fill the result");
      const auto check = [&] { return find_fault(problem, form, x, lab.stream); };
      contender.try_out(lab.stream, lab.settings.verify ? check : std::function<std::string()>());
      Result& result = contender.result;
      if (result.disposition == Disposition::not_supported) continue;
      const ConvPlan plan = plan_conv(form.kind, form.conv, x.a, x.b, x.d, options);
      result.forced = kernel != nullptr;
      result.split_k = plan.split_k;
      result.operation = plan.kernel != nullptr ? plan.kernel : "no product";
      result.description = result.operation + (plan.split_k > 1 ? format(", K in %d", plan.split_k) : "");
    }
  }
  const Convolution& conv = form.conv;
  return lab.race(problem, std::move(contenders), rotation,
                  2 * static_cast<double>(conv.output_pixels()) * static_cast<double>(conv.k * conv.taps() * conv.c));
}

const Registration flat("conv2d", run<2>), deep("conv3d", run<3>);

}  // namespace
}  // namespace weft::profiler
