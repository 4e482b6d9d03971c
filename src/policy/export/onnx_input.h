// Builds the start of an ONNX graph, which turns its inputs into what the first layers read.
#pragma once

#include <string>

#include "policy/export/formats.h"
#include "policy/export/onnx_graph.h"

namespace qflint {

/// A value whose shape is known, so that a reshape that would change nothing is left out.
struct Shaped {
  void reshape(OnnxGraph& graph, const OnnxGraph::Integers& to) {
    if (to != shape) name = graph.reshape(name, to);
    shape = to;
  }

  std::string name;
  OnnxGraph::Integers shape = {};
};

/// Adds an input for a part, and returns its stack of frames as floats, in their stored order. For
/// text it returns the tokens, as [tokens][batch].
Shaped see_part(OnnxGraph& graph, const FramePart& part, const PartStatistics& statistics);

}  // namespace qflint
