// The start of an ONNX graph: from its inputs to what the first layers read.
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

/// Adds an input for a part, and gives its stack of frames as floats, in the order that they are
/// stored in. Of text it gives the ids of the words, as [words][batch].
Shaped see_part(OnnxGraph& graph, const FramePart& part, const PartStatistics& statistics);

}  // namespace qflint
