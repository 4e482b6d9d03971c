#include "cli/policy/layer_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/report.h"
#include "core/text.h"

namespace qflint::cli {

void print_layers(const Network& network) {
  std::size_t width = 0;
  for (const Node& node : network.nodes()) width = std::max(width, printable(node.name).size());
  const auto print_row = [&](const std::string& name, const std::string& kind,
                             const std::string& shape, const std::string& parameters,
                             const std::string& from) {
    fmt::print("{}\n", trim(fmt::format("{:<{}}  {:<12}{:<16}{:>12}  {}", name, width, kind, shape,
                                        parameters, from)));
  };
  print_row("layer", "kind", "output", "parameters", "reads");
  ValueId above = -1;
  for (const Node& node : network.nodes()) {
    std::vector<std::string> from;
    for (const ValueId input : node.inputs) {
      if (node.inputs != std::vector{above}) from.push_back(printable(network[input].name));
    }
    const auto parameters = static_cast<std::int64_t>(node.parameter_count());
    print_row(printable(node.name), kind_of(node.layer), to_string(node.shape),
              parameters > 0 ? with_commas(parameters) : "", fmt::to_string(fmt::join(from, ", ")));
    ++above;
  }
  fmt::print("\n");
}

Value list_layers(const Network& network) {
  Value::List rows;
  for (const Node& node : network.nodes()) {
    const ValueShape& shape = node.shape;
    std::vector<std::int64_t> extents = {shape.size()};
    if (shape.image) extents = {shape.height, shape.width, shape.depth()};
    if (shape.is_sequence()) extents = {shape.width, shape.channels};
    Value::List inputs;
    for (const ValueId input : node.inputs) inputs.push_back({network[input].name});
    rows.push_back(
        {Value::Table{{"name", {node.name}},
                      {"kind", {kind_of(node.layer)}},
                      {"inputs", {inputs}},
                      {"shape", list_of(extents)},
                      {"parameters", {static_cast<std::int64_t>(node.parameter_count())}}}});
  }
  return {rows};
}

}  // namespace qflint::cli
