#include "policy/export/c_writer.h"

namespace qflint {
namespace {

constexpr std::string_view window_type = R"(
// An input is planes x height x width x channels, and an output is filters x height x width.
typedef struct {
  int32_t planes, height, width, channels;
  int32_t filters, output_height, output_width;
  int32_t kernel_height, kernel_width, stride_y, stride_x, pad_top, pad_left;
} $_window;
)";

constexpr std::string_view to_planes = R"(
// From planes x pixels x channels, to floats with all the channels first.
static void $_to_planes<suffix>(long planes, long pixels, long channels, const <type>* x, float* y) {
  for (long i = 0; i < planes * channels * pixels; ++i) {
    const long plane = i / pixels / channels, channel = i / pixels % channels;
    y[i] = <cast>x[(plane * pixels + i % pixels) * channels + channel]<scale>;
  }
}
)";

/// An input that is 0, as half are after a ReLU, costs nothing. The rest are taken four at a time,
/// so y is loaded and stored a quarter as often. A block's sums are all computed before any is
/// stored, which lets a compiler vectorise without proving that y and the weights do not alias.
constexpr std::string_view matmul_routine = R"(
// y = x weight. It adds four rows of the weights at a time, and skips those whose input is 0.
static void <matmul>(const <weight>* weight, long inputs, long outputs, const <type>* x, float* y) {
  memset(y, 0, (size_t)outputs * sizeof *y);
  for (long input = 0; input < inputs;) {
    const <weight>* rows[4] = {weight, weight, weight, weight};
    float factors[4] = {0, 0, 0, 0};
    for (int n = 0; n < 4 && input < inputs; ++input) {
      rows[n] = weight + input * outputs;
      factors[n] = <cast>x[input];
      n += x[input] != 0;
    }
    const <weight> *p = rows[0], *q = rows[1], *r = rows[2], *s = rows[3];
    const float a = factors[0], b = factors[1], c = factors[2], d = factors[3];
    long i = 0;
    for (; i + 16 <= outputs; i += 16) {
      float block[16];
      for (long k = 0; k < 16; ++k) {
        block[k] = y[i + k] + ((a * <widen>p[i + k] + b * <widen>q[i + k]) +
                               (c * <widen>r[i + k] + d * <widen>s[i + k]));
      }
      for (long k = 0; k < 16; ++k) y[i + k] = block[k];
    }
    for (; i < outputs; ++i) y[i] += (a * <widen>p[i] + b * <widen>q[i]) + (c * <widen>r[i] + d * <widen>s[i]);
  }
}
)";

std::string matmul_name(bool int8, bool bytes) {
  return fmt::format("$_matmul{}{}", int8 ? "_int8" : "", bytes ? "_bytes" : "");
}

template <class T>
std::vector<T> transposed(const std::vector<T>& values, std::size_t rows) {
  const std::size_t columns = values.size() / rows;
  std::vector<T> result(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    result[i % columns * rows + i / columns] = values[i];
  return result;
}

}  // namespace

CWriter::CWriter(CSource& file, const PolicyModel& model, const CInputs& inputs)
    : source(file),
      network(model.network),
      int8(model.settings.int8),
      inputs_(inputs),
      tensors_(model),
      arrays_(network.nodes().size()),
      last_reader_(arrays_.size()) {
  for (const Node& node : network.nodes()) {
    if (node.is_input()) arrays_[id_of(node)] = inputs.arrays.at(node.name);
    for (const ValueId input : node.inputs) last_reader_[input] = id_of(node);
  }
  const std::vector<int> readers = network.readers();
  int size = 0;
  for (const ValueId value : network.outputs()) {
    const Node& node = network[value];
    arrays_[value] = CArray{source.floats("output", size + node.shape.size())}.from(size);
    size += node.shape.size();
    const ValueId input = node.inputs[0];
    const bool in_place =
        std::holds_alternative<layers::Activate>(node.layer) && readers[input] == 1;
    if (in_place && !network[input].is_input()) arrays_[input] = arrays_[value];
  }
}

std::string CWriter::floats(const Node& node, std::size_t index) {
  const ValueId value = node.inputs[index];
  const ValueShape& shape = network[value].shape;
  if (!arrays_[value].bytes && (!shape.observed || shape.channels == 1)) return arrays_[value].name;
  const CArray y = {source.floats(fmt::format("planes_{}", index), shape.size())};
  copy(value, y, true);
  return y.name;
}

void CWriter::copy(ValueId value, const CArray& y, bool as_layer) {
  const ValueShape& shape = network[value].shape;
  const int channels = as_layer && shape.observed ? shape.channels : 1;
  source.statement("$_to_planes{}({}, {}, {}, {}, {});", define_for(arrays_[value], to_planes),
                   shape.depth() / channels, shape.pixels(), channels, arrays_[value].name, y.name);
}

std::string CWriter::output(const Node& node, bool in_place) {
  const ValueId id = id_of(node);
  if (!arrays_[id].name.empty()) return arrays_[id].name;
  auto holder = holders_.end();
  if (in_place && last_reader_[node.inputs[0]] == id)
    holder = std::ranges::find(holders_, node.inputs[0]);
  if (holder == holders_.end()) {
    holder = std::ranges::find_if(holders_, [&](ValueId held) { return last_reader_[held] < id; });
  }
  if (holder == holders_.end()) holder = holders_.insert(holder, id);
  *holder = id;
  arrays_[id] = {
      source.floats(fmt::format("work_{}", holder - holders_.begin()), node.shape.size())};
  return arrays_[id].name;
}

std::string CWriter::matrix(const Node& node, const char* name) {
  const Tensor& tensor = tensors_.of(node, name);
  const std::int64_t outputs = tensor.shape[0];
  return source.constant({tensor.name,
                          {std::ssize(tensor.values) / outputs, outputs},
                          transposed(tensor.values, outputs)});
}

std::string CWriter::weights(const Node& node) {
  const std::optional<QuantisedTensor> rounded = tensors_.quantised(node);
  if (!rounded) return matrix(node, "weight");
  const std::string quantised = source.constant(
      node.name + ".weight", transposed(rounded->values, rounded->scales.values.size()));
  return fmt::format("{}, {}", quantised, source.constant(rounded->scales));
}

void CWriter::define_matmul(bool of_int8, bool of_bytes) {
  source.define(matmul_routine, {{"matmul", matmul_name(of_int8, of_bytes)},
                                 {"weight", of_int8 ? "int8_t" : "float"},
                                 {"widen", of_int8 ? "(float)" : ""},
                                 {"type", of_bytes ? "uint8_t" : "float"},
                                 {"cast", of_bytes ? "(float)" : ""}});
}

const char* CWriter::define_for(const CArray& x, std::string_view routine) {
  const char* suffix = x.bytes ? "_bytes" : "";
  source.define(routine, {{"suffix", suffix},
                          {"type", x.bytes ? "uint8_t" : "float"},
                          {"cast", x.bytes ? "(float)" : ""},
                          {"scale", x.bytes ? " / 255" : ""},
                          {"weights", int8 ? "const int8_t* weight, const float* scales"
                                           : "const float* weight"},
                          {"matmul", matmul_name(int8, x.bytes)},
                          {"times_scale", int8 ? " * scales[output]" : ""}});
  return suffix;
}

std::string CWriter::define_window(const Node& node, const kernels::ConvolutionShape& shape) {
  // Only an observation that is read as it is can have its channels last.
  const bool as_stored = network[node.inputs[0]].shape.observed &&
                         traits_of(node.layer).reads == layers::Reads::images;
  const int channels = as_stored ? shape.channels : 1;
  std::string name = fmt::format("$_window_{}", id_of(node));
  source.define(window_type);
  source.constant_bytes += 13 * sizeof(std::int32_t);
  source.define(fmt::format(
      "\nstatic const $_window {} = {{{}, {}, {}, {},  {}, {}, {},  {}, {}, {}, {}, {}, {}}};\n",
      name, shape.depth() / channels, shape.height, shape.width, channels, shape.filters,
      shape.output_height, shape.output_width, shape.kernel_height, shape.kernel_width,
      shape.stride_y, shape.stride_x, shape.pad_top, shape.pad_left));
  return name;
}

std::pair<std::string, std::string> CWriter::words(const Node& node) const {
  const std::string& port = network[network[node.inputs[0]].shape.text].name;
  return {inputs_.arrays.at(port).name, inputs_.lengths.at(port)};
}

}  // namespace qflint
