// Serialises a network's graph for files. docs/files.md gives the format.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/value.h"
#include "nn/frames.h"
#include "nn/network.h"

namespace qflint {

/// The metadata key of a file's graph. It has a prefix because a user's note may be called "graph".
inline constexpr const char* graph_key = "qflint.graph";

/// Writes the nodes in order, each with its name, kind, inputs' names and settings, and then the
/// names of the outputs. Shapes follow from those of the inputs, and are left out.
Value write_graph(const Network& network);

/// Reads an untrusted graph, and validates all of it. `ports` are the inputs that it may have.
Network read_graph(const Value& graph, std::span<const Port> ports);

/// Describes the first difference that would make two networks compute different results from the
/// same tensors, taken in order. Nullopt if there is none. Layer names do not matter.
std::optional<std::string> first_difference(const Network& given, const Network& expected);

}  // namespace qflint
