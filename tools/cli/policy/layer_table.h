#pragma once

#include "core/value.h"
#include "nn/network.h"

namespace qflint::cli {

/// A row for each layer: its name, its kind, its output's shape, its parameters, and what it reads
/// if that is not the row above.
void print_layers(const Network& network);

/// The same, for --json.
Value list_layers(const Network& network);

}  // namespace qflint::cli
