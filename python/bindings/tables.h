// Settings and spaces, as Python's dictionaries.
#pragma once

#include <memory>

#include "bindings/arrays.h"
#include "core/setting.h"
#include "qflint/space.hpp"
#include "qflint/warning.hpp"

namespace qflint::python {

/// Keys may be dotted. NumPy's numbers and arrays count as Python's numbers and lists.
Value to_value(nb::handle object, const std::string& key = "");
nb::object to_python(const Value& value);

/// A list of (kind, message) pairs.
nb::list to_python(std::span<const Warning> warnings);

/// Refuses keys that are unknown, and those that would have no effect.
void read_settings(nb::handle table, const Settings& settings);

struct Spaces {
  ObservationSpace observations;
  ActionSpace actions;
};

/// Reads the tables `observation`, `action` and `goal`. `judge` gives a custom goal's rewards.
Spaces read_spaces(nb::handle tables, nb::handle judge = nb::none());
nb::object to_python(const ObservationSpace& observations, const ActionSpace& actions);

/// Wraps a Python reward function so that any thread can call it.
Goal::Judge make_judge(nb::handle function);

/// A reference that can be copied and dropped without the GIL.
std::shared_ptr<nb::object> share(nb::handle object);

}  // namespace qflint::python
