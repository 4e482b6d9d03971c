#pragma once

#include "policy/export/c_input.h"

namespace qflint {

/// Adds the statements that take the inputs to `state->output`, with all that they need. That holds
/// the Q-values, or else each actor's output in [-1, 1].
void add_layers(CSource& source, const PolicyModel& model, const CInputs& inputs);

}  // namespace qflint
