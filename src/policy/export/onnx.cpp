// A policy as an ONNX graph: its network, and the action that it chooses.
#include <limits>

#include "core/tokeniser.h"
#include "io/json.h"
#include "nn/bounds.h"
#include "policy/export/formats.h"
#include "policy/export/onnx_graph.h"
#include "policy/export/onnx_layers.h"

namespace qflint {
namespace {

void add_choice(OnnxGraph& graph, std::string values, const ActionSpace& space) {
  const auto best_of = [&](const std::string& row) {
    return graph.node("ArgMax", {row}, {{"axis", 1}, {"keepdims", 0}});
  };
  std::string action;
  if (space.masked) {
    const std::string mask = graph.input("mask", OnnxGraph::Type::boolean, {space.count});
    const std::string lowest = graph.scalar(-std::numeric_limits<float>::infinity());
    const std::string any_legal =
        graph.node("ReduceMax", {graph.cast(mask, OnnxGraph::Type::float32)},
                   {{"axes", OnnxGraph::Integers{1}}, {"keepdims", 0}});
    values = graph.node("Where", {mask, values, lowest});
    action = graph.node("Where", {graph.cast(any_legal, OnnxGraph::Type::boolean), best_of(values),
                                  graph.integers({-1})});
  } else {
    action = best_of(values);
  }
  graph.output(action, "action", OnnxGraph::Type::int64, {});
  graph.output(values, "values", OnnxGraph::Type::float32, {space.count});
}

/// action = centre + radius * unit, clamped to the bounds in case of rounding error.
void add_bounds(OnnxGraph& graph, std::string x, const ActionSpace& space) {
  const std::int64_t size = std::ssize(space.low);
  Tensor centre = {"action_centre", {size}, {}};
  Tensor radius = {"action_radius", {size}, {}};
  for (std::int64_t i = 0; i < size; ++i) {
    centre.values.push_back(from_unit(space, i, 0));
    radius.values.push_back(space.high[i] / 2 - space.low[i] / 2);
  }
  x = graph.node("Mul", {x, graph.constant(radius)});
  x = graph.node("Add", {x, graph.constant(centre)});
  x = graph.node("Max", {x, graph.constant({"action_low", {size}, space.low})});
  x = graph.node("Min", {x, graph.constant({"action_high", {size}, space.high})});
  graph.output(x, "action", OnnxGraph::Type::float32, {size});
}

}  // namespace

std::string to_onnx(const PolicyModel& model) {
  OnnxGraph graph;
  OnnxGraph::Names outputs = add_network(graph, model);
  const std::string last = outputs.back();
  outputs.resize(model.network.outputs().size());
  PolicySettings settings = model.settings;
  if (!settings.action.continuous()) {
    add_choice(graph, outputs[0], settings.action);
  } else if (outputs.size() == 1) {
    add_bounds(graph, outputs[0], settings.action);
  } else {
    add_bounds(graph, graph.node("Concat", outputs, {{"axis", 1}}), settings.action);
  }
  if (const int size = model.network.state_size(); size > 0) {
    graph.output(last, "next_state", OnnxGraph::Type::float32, {size});
  }

  std::map<std::string, std::string> metadata = model.notes;
  for (const auto& [key, note] : metadata) {
    check_utf8(key, "a note's key");
    check_utf8(note, "a note");
  }
  metadata["policy"] = to_json(declare(settings).write());
  return graph.model(metadata);
}

}  // namespace qflint
