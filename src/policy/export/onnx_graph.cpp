#include "policy/export/onnx_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <protozero/pbf_writer.hpp>

namespace qflint {
namespace {

using protozero::pbf_writer;

// The versions of ONNX 1.12, which every runtime since 2022 reads.
constexpr std::int64_t ir_version = 8;
constexpr std::int64_t opset_version = 17;

// The numbers of the fields of onnx.proto's messages.
// clang-format off
namespace model_proto { enum { ir_version = 1, producer_name = 2, producer_version = 3, graph = 7, opset_import = 8, metadata_props = 14 }; }
namespace operator_set_proto { enum { domain = 1, version = 2 }; }
namespace entry_proto { enum { key = 1, value = 2 }; }
namespace graph_proto { enum { node = 1, name = 2, initializer = 5, input = 11, output = 12 }; }
namespace node_proto { enum { input = 1, output = 2, name = 3, op_type = 4, attribute = 5 }; }
namespace attribute_proto { enum { name = 1, i = 3, ints = 8, type = 20 }; }
namespace attribute_type { enum { integer = 2, integers = 7 }; }
namespace tensor_proto { enum { dims = 1, data_type = 2, name = 8, raw_data = 9 }; }
namespace value_info_proto { enum { name = 1, type = 2 }; }
namespace type_proto { enum { tensor_type = 1, elem_type = 1, shape = 2 }; }
namespace shape_proto { enum { dim = 1, dim_value = 1, dim_param = 2 }; }
// clang-format on

template <class T>
std::string_view raw_data(const std::vector<T>& values) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

void add_value_info(std::string& fields, protozero::pbf_tag_type field, const std::string& name,
                    OnnxGraph::Type element, const OnnxGraph::Integers& extents) {
  pbf_writer graph(fields);
  pbf_writer info(graph, field);
  info.add_string(value_info_proto::name, name);
  pbf_writer type(info, value_info_proto::type);
  pbf_writer tensor(type, type_proto::tensor_type);
  tensor.add_enum(type_proto::elem_type, static_cast<int>(element));
  pbf_writer shape(tensor, type_proto::shape);
  pbf_writer(shape, shape_proto::dim).add_string(shape_proto::dim_param, "batch");
  for (const std::int64_t extent : extents) {
    pbf_writer(shape, shape_proto::dim).add_int64(shape_proto::dim_value, extent);
  }
}

void add_attributes(pbf_writer& node, const OnnxGraph::Attributes& attributes) {
  for (const auto& [name, value] : attributes) {
    pbf_writer attribute(node, node_proto::attribute);
    attribute.add_string(attribute_proto::name, name);
    if (const auto* list = std::get_if<OnnxGraph::Integers>(&value)) {
      for (const std::int64_t item : *list) attribute.add_int64(attribute_proto::ints, item);
      attribute.add_enum(attribute_proto::type, attribute_type::integers);
    } else {
      attribute.add_int64(attribute_proto::i, std::get<std::int64_t>(value));
      attribute.add_enum(attribute_proto::type, attribute_type::integer);
    }
  }
}

}  // namespace

std::string OnnxGraph::fresh_name(std::string_view stem) {
  return fmt::format("{}_{}", stem, names_++);
}

std::string OnnxGraph::input(const std::string& name, Type type, const Integers& shape) {
  add_value_info(fields_, graph_proto::input, name, type, shape);
  return name;
}

void OnnxGraph::output(const std::string& value, const std::string& name, Type type,
                       const Integers& shape) {
  for (Node& node : nodes_) {
    std::ranges::replace(node.inputs, value, name);
    std::ranges::replace(node.outputs, value, name);
  }
  add_value_info(fields_, graph_proto::output, name, type, shape);
}

std::string OnnxGraph::initializer(std::string name, Type type, const Integers& shape,
                                   std::string_view bytes) {
  if (name.empty()) name = fresh_name("Constant");
  pbf_writer graph(fields_);
  pbf_writer tensor(graph, graph_proto::initializer);
  for (const std::int64_t extent : shape) tensor.add_int64(tensor_proto::dims, extent);
  tensor.add_enum(tensor_proto::data_type, static_cast<int>(type));
  tensor.add_string(tensor_proto::name, name);
  tensor.add_bytes(tensor_proto::raw_data, bytes.data(), bytes.size());
  return name;
}

std::string OnnxGraph::constant(const Tensor& tensor) {
  return initializer(tensor.name, Type::float32, tensor.shape, raw_data(tensor.values));
}

std::string OnnxGraph::integers(const Integers& values) {
  return initializer("", Type::int64, {std::ssize(values)}, raw_data(values));
}

std::string OnnxGraph::node(const std::string& operation, const Names& inputs,
                            const Attributes& attributes) {
  return node(operation, inputs, attributes, 1)[0];
}

OnnxGraph::Names OnnxGraph::node(const std::string& operation, const Names& inputs,
                                 const Attributes& attributes, std::size_t outputs) {
  Names names;
  while (names.size() < outputs) names.push_back(fresh_name(operation));
  nodes_.push_back({operation, inputs, names, attributes});
  return names;
}

std::string OnnxGraph::cast(const std::string& value, Type type) {
  return node("Cast", {value}, {{"to", static_cast<std::int64_t>(type)}});
}

std::string OnnxGraph::reshape(const std::string& value, const Integers& shape) {
  Integers whole(1 + shape.size());  // To Reshape, a 0 keeps the batch dimension.
  std::ranges::copy(shape, whole.begin() + 1);
  return node("Reshape", {value, integers(whole)});
}

OnnxGraph::Names OnnxGraph::split(const std::string& value, const Integers& widths) {
  if (widths.size() == 1) return {value};
  return node("Split", {value, integers(widths)}, {{"axis", 1}}, widths.size());
}

std::string OnnxGraph::model(const std::map<std::string, std::string>& metadata) const {
  std::string graph_bytes;
  pbf_writer graph(graph_bytes);
  for (const Node& step : nodes_) {
    pbf_writer node(graph, graph_proto::node);
    for (const std::string& name : step.inputs) node.add_string(node_proto::input, name);
    for (const std::string& name : step.outputs) node.add_string(node_proto::output, name);
    node.add_string(node_proto::name, step.outputs[0]);
    node.add_string(node_proto::op_type, step.operation);
    add_attributes(node, step.attributes);
  }
  graph.add_string(graph_proto::name, "policy");

  std::string bytes;
  pbf_writer file(bytes);
  file.add_int64(model_proto::ir_version, ir_version);
  file.add_string(model_proto::producer_name, "qflint");
  file.add_string(model_proto::producer_version, QFLINT_VERSION);
  file.add_bytes_vectored(model_proto::graph, graph_bytes, fields_);
  {
    pbf_writer opset(file, model_proto::opset_import);
    opset.add_string(operator_set_proto::domain, "");
    opset.add_int64(operator_set_proto::version, opset_version);
  }
  for (const auto& [key, text] : metadata) {
    pbf_writer entry(file, model_proto::metadata_props);
    entry.add_string(entry_proto::key, key);
    entry.add_string(entry_proto::value, text);
  }
  return bytes;
}

}  // namespace qflint
