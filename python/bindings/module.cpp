#include "bindings/module.h"

#include "core/require.h"
#include "core/text.h"
#include "envs/hosted_env.h"

namespace qflint::python {
namespace {

void raise_as(const char* type, const Error& error) {
  const nb::object kind = nb::module_::import_("qflint._errors").attr(type);
  PyErr_SetString(kind.ptr(), printable(error.what()).c_str());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace

Turn take_turn(std::recursive_mutex& mutex, const char* what) {
  Turn turn(mutex, std::try_to_lock);
  if (!turn) fail("another thread is using this {}, which serves one at a time", what);
  return turn;
}

void check_signals() {
  const WithGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

std::string spaces_note_in(const Notes& notes) {
  const auto note = notes.find(spaces_note_key);
  return note != notes.end() ? note->second : "";
}

Notes with_spaces_note(Notes notes, const std::string& note) {
  if (!note.empty()) notes[spaces_note_key] = note;
  return notes;
}

}  // namespace qflint::python

NB_MODULE(_core, module) {
  using namespace qflint::python;
  import_numpy();
  nb::set_leak_warnings(false);  // It would print for any agent that outlives the interpreter.
  nb::register_exception_translator(translate);
  module.attr("__version__") = QFLINT_VERSION;
  bind_policy(module);
  bind_weights(module);
  bind_agent(module);
  bind_replay(module);
  bind_env(module);
  bind_train(module);
}
