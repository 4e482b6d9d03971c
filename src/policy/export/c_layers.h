#pragma once

#include "policy/export/c_input.h"

namespace qflint {

/// Adds the statements that run the network, with the routines and constants that they need. They
/// leave the Q-values, or else each actor's output in [-1, 1], in `state->output`.
void add_layers(CSource& source, const PolicyModel& model, const CInputs& inputs);

}  // namespace qflint
