#pragma once

namespace qflint::cli {

/// From now on Ctrl-C, SIGTERM and the loss of the terminal ask for an orderly stop.
void catch_signals();

/// The signal that asked for a stop, or 0.
int caught_signal();

}  // namespace qflint::cli
