#pragma once

#include "core/value.h"
#include "nn/network.h"

namespace qflint::cli {

/// Prints a row for each layer: its name, kind, output shape and parameter count, and its inputs if
/// they are not the row above.
void print_layers(const Network& network);

/// The same, for --json.
Value list_layers(const Network& network);

}  // namespace qflint::cli
