#pragma once

#include "policy/export/formats.h"
#include "policy/export/onnx_graph.h"

namespace qflint {

/// Adds a model's inputs and layers. Returns the network's outputs, and then any next hidden state.
OnnxGraph::Names add_network(OnnxGraph& graph, const PolicyModel& model);

}  // namespace qflint
