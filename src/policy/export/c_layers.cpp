// Each kind of layer in C: a template of its routine, and then the `write` that emits a call to it.
// Weights are inputs x outputs, and other tensors have PyTorch's layouts.
#include "policy/export/c_layers.h"

#include "policy/export/c_writer.h"

namespace qflint {
namespace {

void write(CWriter& /*c*/, const layers::Input& /*layer*/, const Node& /*node*/) {}

constexpr std::string_view dense_routine = R"(
// y = x weight<scale> + bias
static void $_dense<suffix>(<weights>, const float* bias,
    long inputs, long outputs, const <type>* x, float* y) {
  <matmul>(weight, inputs, outputs, x, y);
  for (long output = 0; output < outputs; ++output) {
    y[output] = y[output]<scale><times_scale> + bias[output];
  }
}
)";

void write(CWriter& c, const layers::Dense& layer, const Node& node) {
  const std::string weight = c.weights(node);
  const std::string bias = c.tensor(node, "bias");
  c.define_matmul(c.int8, c.raw(node).bytes);
  c.source.statement(
      "$_dense{}({}, {}, {}, {},\n      {}, {});", c.define_for(c.raw(node), dense_routine), weight,
      bias, c.network[node.inputs[0]].shape.size(), layer.units, c.raw(node).name, c.output(node));
}

constexpr std::string_view convolution_routine = R"(
// For each pixel of the output: copies the patch that it sees, and multiplies that by the weights.
static void $_convolve<suffix>(<weights>, const float* bias,
    const $_window* shape, const <type>* x, <type>* patch, float* sums, float* y) {
  const long depth = shape->planes * shape->channels;
  const long pixels = shape->output_height * shape->output_width;
  for (long pixel = 0; pixel < pixels; ++pixel) {
    const long top = pixel / shape->output_width * shape->stride_y - shape->pad_top;
    const long left = pixel % shape->output_width * shape->stride_x - shape->pad_left;
    long taps = 0;
    for (long d = 0; d < depth; ++d) {
      const long plane = d / shape->channels, channel = d % shape->channels;
      for (long row = top; row < top + shape->kernel_height; ++row) {
        for (long column = left; column < left + shape->kernel_width; ++column, ++taps) {
          const long at = (plane * shape->height + row) * shape->width + column;
          patch[taps] = 0;
          if (row < 0 || row >= shape->height || column < 0 || column >= shape->width) continue;
          patch[taps] = x[at * shape->channels + channel];
        }
      }
    }
    <matmul>(weight, taps, shape->filters, patch, sums);
    for (long output = 0; output < shape->filters; ++output) {
      y[output * pixels + pixel] = sums[output]<scale><times_scale> + bias[output];
    }
  }
}
)";

constexpr std::string_view round_bytes_routine = R"(
// An int8 convolution sees 7 bits of each byte.
static void $_round_bytes(long size, const uint8_t* x, uint8_t* y) {
  for (long i = 0; i < size; ++i) y[i] = (uint8_t)(x[i] < 254 ? (x[i] + 1) / 2 * 2 : 254);
}
)";

constexpr std::string_view round_routine = R"(
// An int8 convolution sees 128 levels, which span its input and include 0.
static void $_round(long size, const float* x, float* y) {
  float low = 0, high = 0;
  for (long i = 0; i < size; ++i) {
    low = x[i] < low ? x[i] : low;
    high = x[i] > high ? x[i] : high;
  }
  const float step = (high - low) / 127 > 1e-30f ? (high - low) / 127 : 1e-30f;
  const float per_unit = 1 / step, least = rintf(low / step), most = least + 127;
  for (long i = 0; i < size; ++i) {
    const float rounded = rintf(x[i] * per_unit);
    y[i] = (rounded < least ? least : rounded > most ? most : rounded) * step;
  }
}
)";

CArray rounded_input(CWriter& c, const Node& node) {
  const CArray& x = c.raw(node);
  const int size = c.network[node.inputs[0]].shape.size();
  CArray y = {x.bytes ? c.source.bytes("rounded_bytes", size) : c.source.floats("rounded", size),
              x.bytes};
  c.source.statement("$_round{}({}, {}, {});",
                     c.define_for(x, x.bytes ? round_bytes_routine : round_routine), size, x.name,
                     y.name);
  return y;
}

void write(CWriter& c, const layers::Conv2d& layer, const Node& node) {
  const CArray x = c.int8 ? rounded_input(c, node) : c.raw(node);
  const std::string weight = c.weights(node);
  const std::string bias = c.tensor(node, "bias");
  const std::string window = c.define_window(node, layer.shape);
  const kernels::ConvolutionShape& shape = layer.shape;
  const int taps = shape.depth() * shape.kernel_height * shape.kernel_width;
  const std::string patch =
      x.bytes ? c.source.bytes("patch_bytes", taps) : c.source.floats("patch", taps);
  const std::string sums = c.source.floats("sums", shape.filters);
  c.define_matmul(c.int8, x.bytes);
  c.source.statement("$_convolve{}({}, {}, &{},\n      {}, {}, {}, {});",
                     c.define_for(x, convolution_routine), weight, bias, window, x.name, patch,
                     sums, c.output(node));
}

constexpr std::string_view max_pool_routine = R"(
static void $_max_pool(const $_window* shape, const float* x, float* y) {
  const long pixels = shape->output_height * shape->output_width;
  for (long i = 0; i < shape->filters * pixels; ++i) {
    const float* plane = x + i / pixels * shape->height * shape->width;
    const long top = i % pixels / shape->output_width * shape->stride_y - shape->pad_top;
    const long left = i % shape->output_width * shape->stride_x - shape->pad_left;
    int any = 0;
    for (long row = top; row < top + shape->kernel_height; ++row) {
      for (long column = left; column < left + shape->kernel_width; ++column) {
        if (row < 0 || row >= shape->height || column < 0 || column >= shape->width) continue;
        const float value = plane[row * shape->width + column];
        if (!any || value > y[i] || value != value) y[i] = value;
        any = 1;
      }
    }
  }
}
)";

void write(CWriter& c, const layers::MaxPool& layer, const Node& node) {
  const std::string window = c.define_window(node, layer.shape);
  c.source.define(max_pool_routine);
  c.source.statement("$_max_pool(&{}, {}, {});", window, c.floats(node), c.output(node));
}

constexpr std::string_view activation_routine = R"(
static void $_<name>(long size, const float* x, float* y) {
  for (long i = 0; i < size; ++i) {
    const float z = x[i];
    y[i] = <formula>;
  }
}
)";

const char* formula_of(Activation f) {
  switch (f) {
    case Activation::identity: break;
    case Activation::relu: return "z < 0 ? 0 : z";
    case Activation::tanh: return "tanhf(z)";
    case Activation::elu: return "z > 0 ? z : expm1f(z)";
    case Activation::leaky_relu: return "z > 0 ? z : 0.01f * z";
    case Activation::gelu: return "z * 0.5f * erfcf(-0.70710678f * z)";
    case Activation::silu: return "z / (1 + expf(-z))";
  }
  return "z";
}

void write(CWriter& c, const layers::Activate& layer, const Node& node) {
  c.source.define(activation_routine,
                  {{"name", layer.kind()}, {"formula", formula_of(layer.function)}});
  c.source.statement("$_{}({}, {}, {});", layer.kind(), node.shape.size(), c.floats(node),
                     c.output(node, true));
}

constexpr std::string_view layer_norm_routine = R"(
// Over the channels of each pixel. A vector is one pixel.
static void $_layer_norm(const float* weight, const float* bias, long channels, long pixels,
    const float* x, float* y) {
  for (long pixel = 0; pixel < pixels; ++pixel, ++x, ++y) {
    const float first = x[0];
    float mean = 0, variance = 0;
    for (long k = 0; k < channels; ++k) mean += x[k * pixels] - first;
    mean /= (float)channels;
    for (long k = 0; k < channels; ++k) {
      y[k * pixels] = x[k * pixels] - first - mean;
      variance += y[k * pixels] * y[k * pixels];
    }
    const float scale = 1 / sqrtf(variance / (float)channels + 1e-5f) + 0 * variance;
    for (long k = 0; k < channels; ++k) y[k * pixels] = y[k * pixels] * scale * weight[k] + bias[k];
  }
}
)";

void write(CWriter& c, const layers::LayerNorm& layer, const Node& node) {
  const std::string weight = c.tensor(node, "weight");
  const std::string bias = c.tensor(node, "bias");
  c.source.define(layer_norm_routine);
  c.source.statement("$_layer_norm({}, {}, {}, {},\n      {}, {});", weight, bias, layer.width,
                     layer.groups, c.floats(node), c.output(node, true));
}

constexpr std::string_view rescale_routine = R"(
// For each channel of an image. A vector is one pixel.
static void $_rescale(const float* mean, const float* scale, const float* low, const float* high,
    long channels, long pixels, const float* x, float* y) {
  for (long k = 0; k < channels; ++k) {
    for (long pixel = 0; pixel < pixels; ++pixel) {
      const float z = (*x++ - mean[k]) * scale[k];
      *y++ = z < low[k] ? low[k] : z > high[k] ? high[k] : z;
    }
  }
}
)";

void write(CWriter& c, const layers::Rescale& layer, const Node& node) {
  std::vector<std::string> tensors;
  for (const char* name : {"mean", "scale", "low", "high"}) tensors.push_back(c.tensor(node, name));
  c.source.define(rescale_routine);
  c.source.statement("$_rescale({},\n      {}, {}, {}, {});", fmt::join(tensors, ", "), layer.width,
                     layer.groups, c.floats(node), c.output(node, true));
}

constexpr std::string_view add_routine = R"(
static void $_add(long size, const float* a, const float* b, float* y) {
  for (long i = 0; i < size; ++i) y[i] = a[i] + b[i];
}
)";

void write(CWriter& c, const layers::Add& /*layer*/, const Node& node) {
  const std::string a = c.floats(node, 0);
  const std::string b = c.floats(node, 1);
  c.source.define(add_routine);
  c.source.statement("$_add({}, {}, {}, {});", node.shape.size(), a, b, c.output(node, true));
}

void write(CWriter& c, const layers::Concat& /*layer*/, const Node& node) {
  const CArray y = {c.output(node)};
  int start = 0;
  for (const ValueId part : node.inputs) {
    c.copy(part, y.from(start), false);
    start += c.network[part].shape.size();
  }
}

void write(CWriter& c, const layers::Embedding& layer, const Node& node) {
  c.sequence(c.id_of(node)).features =
      fmt::format("{} + {}[t] * {}", c.tensor(node, "weight"), c.words(node).first, layer.width);
}

/// A recurrent layer's weights stay floats, even where a dense layer's are int8.
constexpr std::string_view affine_routine = R"(
static void $_affine(const float* weight, const float* bias, long inputs, long outputs,
    const float* x, float* y) {
  $_matmul(weight, inputs, outputs, x, y);
  for (long output = 0; output < outputs; ++output) y[output] += bias[output];
}
)";

constexpr std::string_view sigmoid_routine = R"(
static float $_sigmoid(float z) { return 0.5f + 0.5f * tanhf(0.5f * z); }
)";

constexpr std::string_view lstm_routine = R"(
// One step. `memory` is h and then c. The gates are i, f, g and o, from the input and from h:
//   c = sigmoid(f) c + sigmoid(i) tanh(g)        h = sigmoid(o) tanh(c)
static void $_lstm(long units, float* z, const float* recurrent, float* memory) {
  float *h = memory, *c = memory + units;
  for (long k = 0; k < 4 * units; ++k) z[k] += recurrent[k];
  for (long k = 0; k < units; ++k) {
    c[k] = $_sigmoid(z[units + k]) * c[k] + $_sigmoid(z[k]) * tanhf(z[2 * units + k]);
    h[k] = $_sigmoid(z[3 * units + k]) * tanhf(c[k]);
  }
}
)";

constexpr std::string_view gru_routine = R"(
// One step. The gates are the reset r, the update u and the candidate n, from the input and from h.
static void $_gru(long units, const float* z, const float* recurrent, float* h) {
  for (long k = 0; k < units; ++k) {
    const float r = $_sigmoid(z[k] + recurrent[k]);
    const float u = $_sigmoid(z[units + k] + recurrent[units + k]);
    const float n = tanhf(z[2 * units + k] + r * recurrent[2 * units + k]);
    h[k] = n + u * (h[k] - n);
  }
}
)";

void write(CWriter& c, const layers::Recurrent& layer, const Node& node) {
  const kernels::RecurrentShape shape = layer.shape;
  const std::string z = c.source.floats("gates", shape.gates());
  const std::string recurrent = c.source.floats("recurrent", shape.gates());
  const std::string memory =
      c.source.floats(fmt::format("memory_{}", c.id_of(node)), shape.state());
  c.define_matmul(false, false);
  c.source.define(affine_routine);
  c.source.define(sigmoid_routine);
  c.source.define(shape.is_gru() ? gru_routine : lstm_routine);

  const bool reads_words = node.shape.is_sequence();
  CWriter::Sequence own =
      reads_words ? c.sequence(node.inputs[0]) : CWriter::Sequence{{}, {}, c.floats(node)};
  const auto add_product = [&](const char* weight, const char* bias, int inputs,
                               const std::string& x, const std::string& y) {
    const std::string weights = c.matrix(node, weight);
    own.each_word.push_back(fmt::format("$_affine({}, {}, {}, {},\n        {}, {});", weights,
                                        c.tensor(node, bias), inputs, shape.gates(), x, y));
  };
  add_product("weight_ih_l0", "bias_ih_l0", shape.inputs, own.features, z);
  add_product("weight_hh_l0", "bias_hh_l0", shape.units, memory, recurrent);
  own.each_word.push_back(
      fmt::format("$_{}({}, {}, {}, {});", layer.kind(), shape.units, z, recurrent, memory));
  if (!reads_words) {
    for (const std::string& statement : own.each_word) c.source.statement("{}", statement);
    c.source.statement("memcpy({}, {}, {} * sizeof(float));", c.output(node), memory, shape.units);
    return;
  }
  own.before.push_back(fmt::format("memset({0}, 0, sizeof {0});", memory));
  own.features = memory;
  c.sequence(c.id_of(node)) = std::move(own);
}

void write(CWriter& c, const layers::MeanPool& /*layer*/, const Node& node) {
  const CWriter::Sequence& x = c.sequence(node.inputs[0]);
  const auto [words, length] = c.words(node);
  const std::string y = c.output(node);
  const int size = node.shape.size();
  c.source.define(add_routine);
  c.source.statement("{{  // The mean over the words before any padding.");
  c.source.statement("  size_t t = 0;");
  c.source.statement("  float* mean = {};", y);
  c.source.statement("  memset(mean, 0, {} * sizeof *mean);", size);
  for (const std::string& statement : x.before) c.source.statement("  {}", statement);
  c.source.statement("  for (; t < {} && {}[t] != @_PADDING; ++t) {{", length, words);
  for (const std::string& statement : x.each_word) c.source.statement("    {}", statement);
  c.source.statement("    $_add({}, mean, {}, mean);", size, x.features);
  c.source.statement("  }}");
  c.source.statement("  for (long k = 0; k < {} && t > 0; ++k) mean[k] /= (float)t;", size);
  c.source.statement("}}");
}

constexpr std::string_view dueling_routine = R"(
// Q = V + A - mean A, where x is V and then A. Each is a run of `atoms` values.
static void $_duel(long actions, long atoms, const float* x, float* q) {
  for (long atom = 0; atom < atoms; ++atom, ++x, ++q) {
    float mean = 0;
    for (long a = 0; a < actions; ++a) mean += x[(1 + a) * atoms];
    mean /= (float)actions;
    for (long a = 0; a < actions; ++a) q[a * atoms] = x[0] + (x[(1 + a) * atoms] - mean);
  }
}
)";

void write(CWriter& c, const layers::Dueling& layer, const Node& node) {
  c.source.define(dueling_routine);
  c.source.statement("$_duel({}, {}, {}, {});", node.shape.size() / layer.atoms, layer.atoms,
                     c.floats(node), c.output(node));
}

constexpr std::string_view factored_routine = R"(
// An action is one choice from each factor, and the last varies fastest. Its value is the mean of
// its choices' values, which x holds for each factor in turn, after any that pass through.
static void $_mix_factors(const int32_t* sizes, long factors, long leading, long actions,
    long atoms, const float* x, float* y) {
  for (long i = 0; i < leading * atoms; ++i) *y++ = *x++;
  for (long i = 0; i < actions * atoms; ++i) {
    const float* head = x + i % atoms;
    long later = actions;
    float sum = 0;
    for (long k = 0; k < factors; head += sizes[k++] * atoms) {
      later /= sizes[k];
      sum += head[i / atoms / later % sizes[k] * atoms];
    }
    y[i] = sum / (float)factors;
  }
}
)";

void write(CWriter& c, const layers::Factored& layer, const Node& node) {
  c.source.define(factored_routine);
  c.source.statement("$_mix_factors({}, {}, {}, {}, {}, {}, {});",
                     c.source.constant(fmt::format("factors_{}", c.id_of(node)), layer.sizes),
                     layer.sizes.size(), layer.leading,
                     node.shape.size() / layer.atoms - layer.leading, layer.atoms, c.floats(node),
                     c.output(node));
}

constexpr std::string_view categorical_routine = R"(
// For each action, the mean of even atoms from `low` on, by the softmax of its logits.
static void $_expect_atoms(long actions, long atoms, float low, float spacing, const float* x,
    float* q) {
  for (long a = 0; a < actions; ++a, x += atoms) {
    float top = x[0], sum = 0, moment = 0;
    for (long i = 1; i < atoms; ++i) top = x[i] > top ? x[i] : top;
    for (long i = 0; i < atoms; ++i) {
      const float odds = expf(x[i] - top);
      sum += odds;
      moment += odds * (low + (float)i * spacing);
    }
    q[a] = moment / sum;
  }
}
)";

constexpr std::string_view quantile_routine = R"(
static void $_expect_quantiles(long actions, long quantiles, const float* x, float* q) {
  for (long a = 0; a < actions; ++a) {
    float sum = 0;
    for (long i = 0; i < quantiles; ++i) sum += *x++;
    q[a] = sum / (float)quantiles;
  }
}
)";

void write(CWriter& c, const layers::ExpectedValue& layer, const Node& node) {
  const kernels::Atoms atoms = layer.support();
  c.source.define(atoms.categorical ? categorical_routine : quantile_routine);
  const std::string range =
      atoms.categorical ? fmt::format("{:.8e}f, {:.8e}f, ", atoms.low, atoms.spacing()) : "";
  c.source.statement("$_expect_{}({}, {}, {}{}, {});", atoms.categorical ? "atoms" : "quantiles",
                     node.shape.size(), atoms.count, range, c.floats(node), c.output(node));
}

}  // namespace

void add_layers(CSource& source, const PolicyModel& model, const CInputs& inputs) {
  CWriter writer(source, model, inputs);
  for (const Node& node : model.network.nodes()) {
    std::visit([&](const auto& layer) { write(writer, layer, node); }, node.layer);
  }
}

}  // namespace qflint
