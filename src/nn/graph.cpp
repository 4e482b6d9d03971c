#include "nn/graph.h"

#include <algorithm>

#include "core/parts.h"
#include "core/text.h"

namespace qflint {
namespace {

constexpr std::size_t max_inputs_of_a_node = 2 * max_parts;
constexpr std::size_t max_name_length = 100;

/// A node as a file stores it, in the types that Settings can bind to.
struct StoredNode {
  [[nodiscard]] Settings declared() {
    Settings list;
    list.add("name", name, "");
    list.add("kind", kind, "");
    list.add("inputs", inputs, max_inputs_of_a_node, "");
    list.nest("", declare_layer(layer));
    return list;
  }

  Layer layer;
  std::string kind = kind_of(layer);
  std::string name = {};
  std::vector<std::string> inputs = {};
};

/// Names are restricted because the exports use them for C arrays and ONNX values.
bool is_plain_name(const std::string& name) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_plain = [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= max_name_length && is_letter(name[0]) &&
         std::ranges::all_of(name, is_plain) && !name.starts_with("observation");
}

ValueId value_named(const Network& network, const std::string& name, const std::string& reader) {
  const std::optional<ValueId> value = network.find(name);
  if (!value) refuse("{} reads '{:.80}', which does not come before it", reader, printable(name));
  return *value;
}

void read_node(Network& network, const Value& table, std::span<const Port> ports) {
  const std::string place = fmt::format("graph.nodes[{}]", network.nodes().size());
  const Value* given = table.find("kind");
  const std::string* kind = given != nullptr ? given->as<std::string>() : nullptr;
  if (kind == nullptr) refuse("{} has no kind", place);
  const std::optional<Layer> layer = find_kind(*kind);
  if (!layer)
    refuse("{} is of the kind '{:.40}', which this qflint lacks", place, printable(*kind));

  StoredNode node = {*layer};
  node.declared().read(table, place);
  if (std::holds_alternative<layers::Input>(*layer) && node.inputs.empty()) {
    const auto port = std::ranges::find(ports, node.name, &Port::name);
    if (port == ports.end()) {
      refuse("{} is the input '{:.80}', which its spaces do not give", place, printable(node.name));
    }
    network.add_input(port->name, port->shape);
    return;
  }
  require(is_plain_name(node.name), "{} needs a name of up to {} letters, digits, dots and _",
          place, max_name_length);
  std::vector<ValueId> inputs;
  inputs.reserve(node.inputs.size());
  for (const std::string& name : node.inputs) inputs.push_back(value_named(network, name, place));
  network.add(node.name, node.layer, inputs, place);
}

/// "dense {units = 4}", or an input's name.
std::string summary_of(const Node& node) {
  if (node.is_input()) return fmt::format("the input {}", printable(node.name));
  Layer layer = node.layer;
  const Value used = declare_layer(layer).write_used();
  return leaves(used).empty() ? kind_of(layer)
                              : fmt::format("{} {}", kind_of(layer), to_string(used));
}

}  // namespace

Value write_graph(const Network& network) {
  Value::List nodes;
  for (const Node& node : network.nodes()) {
    StoredNode stored = {.layer = node.layer, .name = node.name};
    for (const ValueId input : node.inputs) stored.inputs.push_back(network[input].name);
    nodes.push_back(stored.declared().write_used());
  }
  Value::List outputs;
  for (const ValueId output : network.outputs()) outputs.push_back({network[output].name});
  return {Value::Table{{"nodes", {nodes}}, {"outputs", {outputs}}}};
}

Network read_graph(const Value& graph, std::span<const Port> ports) {
  Network network;
  std::vector<std::string> outputs;
  Settings list;
  list.add_tables("nodes", max_nodes, "", {}, [&](const Value::List& nodes) {
    for (const Value& node : nodes) read_node(network, node, ports);
  });
  list.add("outputs", outputs, max_agents, "");
  list.read(graph, "graph");

  for (const std::string& name : outputs) {
    const ValueId value = value_named(network, name, "the graph's output");
    const Node& node = network[value];
    require(!node.is_input() && !node.shape.image && !node.shape.is_sequence() &&
                std::ranges::count(network.outputs(), value) == 0,
            "each of the graph's outputs must be a vector that a layer makes for it alone");
    network.add_output(value);
  }
  const std::vector<int> readers = network.readers();
  const auto unread = std::ranges::find(readers, 0);
  require(unread == readers.end(), "graph.nodes[{}] leads to no output", unread - readers.begin());
  return network;
}

std::optional<std::string> first_difference(const Network& given, const Network& expected) {
  for (std::size_t i = 0; i < std::min(given.nodes().size(), expected.nodes().size()); ++i) {
    const Node& a = given.nodes()[i];
    const Node& b = expected.nodes()[i];
    if (summary_of(a) != summary_of(b)) {
      return fmt::format("it has {} in place of {}, at {}", summary_of(a), summary_of(b),
                         printable(b.name));
    }
    if (a.inputs != b.inputs) return fmt::format("its {} reads other layers", a.name);
    if (a.shape.size() != b.shape.size() || (!a.is_input() && a.shape != b.shape)) {
      return fmt::format("its {} gives {} in place of {}", printable(a.name), to_string(a.shape),
                         to_string(b.shape));
    }
  }
  if (given.nodes().size() == expected.nodes().size() && given.outputs() == expected.outputs()) {
    return {};
  }
  return fmt::format("it ends in {} in place of {}", summary_of(given.nodes().back()),
                     summary_of(expected.nodes().back()));
}

}  // namespace qflint
