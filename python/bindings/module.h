// The module qflint._core. Its types are in python/qflint/_core.pyi, and its documentation is in
// the Python package.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "bindings/arrays.h"

namespace qflint::python {

void bind_policy(nb::module_& module);
void bind_weights(nb::module_& module);
void bind_agent(nb::module_& module);
void bind_replay(nb::module_& module);
void bind_env(nb::module_& module);
void bind_train(nb::module_& module);

/// A lock on an object while it works without the GIL. Another thread that asks for the lock gets
/// an error, and does not wait.
using Turn = std::unique_lock<std::recursive_mutex>;
Turn take_turn(std::recursive_mutex& mutex, const char* what);

/// Raises KeyboardInterrupt, or whatever a signal's handler does. It takes the GIL.
void check_signals();

using Notes = std::map<std::string, std::string>;

/// The description of the Gymnasium spaces in a file's metadata, or "" if there is none.
std::string spaces_note_in(const Notes& notes);
Notes with_spaces_note(Notes notes, const std::string& note);

}  // namespace qflint::python
