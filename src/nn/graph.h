// A network as data, which is how files hold it. docs/files.md gives the form.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "core/value.h"
#include "nn/frames.h"
#include "nn/network.h"

namespace qflint {

/// Where a file's metadata holds its graph. A user's note may be called "graph".
inline constexpr const char* graph_key = "qflint.graph";

/// Its nodes in order, each with its name, its kind, its inputs' names and its settings; and the
/// names of its outputs. The shapes follow from those of the inputs, and are left out.
Value write_graph(const Network& network);

/// Trusts nothing in it. `ports` are the inputs that it may have.
Network read_graph(const Value& graph, std::span<const Port> ports);

/// The first thing that would make one compute something else than the other from the same tensors,
/// taken in order; or nothing. What the layers are named does not matter.
std::optional<std::string> first_difference(const Network& given, const Network& expected);

}  // namespace qflint
