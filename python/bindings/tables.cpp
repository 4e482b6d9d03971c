#include "bindings/tables.h"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "agents/agent_config.h"
#include "core/require.h"
#include "core/text.h"

namespace qflint::python {
namespace {

constexpr std::size_t longest_key = 200;

Value to_table(nb::handle mapping, const std::string& key) {
  Value::Table members;
  for (const nb::handle item : mapping.attr("items")()) {
    const nb::object given = item[0];
    require(PyUnicode_Check(given.ptr()), "the keys of {} must be strings", key);
    const std::string name(view_utf8(given, "a key"));
    members.push_back(
        {name, to_value(item[1], fmt::format("{}{}{}", key, key.empty() ? "" : ".", name))});
  }
  return {members};
}

}  // namespace

Value to_value(nb::handle object, const std::string& key) {
  require(key.size() <= longest_key, "{:.40}... is nested too deep", key);
  if (PyBool_Check(object.ptr())) return {object.ptr() == Py_True};
  if (PyUnicode_Check(object.ptr())) return {std::string(view_utf8(object, key))};
  if (PyFloat_Check(object.ptr())) return {PyFloat_AsDouble(object.ptr())};
  if (PyLong_Check(object.ptr())) {
    std::int64_t whole = 0;
    require(nb::try_cast(object, whole), "{} is too large", key);
    return {whole};
  }
  if (nb::hasattr(object, "items")) return to_table(object, key);
  if (nb::hasattr(object, "tolist")) return to_value(object.attr("tolist")(), key + " ");
  require(PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()), "{} cannot be {}", key,
          object.is_none() ? "None" : Py_TYPE(object.ptr())->tp_name);
  Value::List items;
  for (const nb::handle item : object)
    items.push_back(to_value(item, fmt::format("{}[{}]", key, items.size())));
  return {items};
}

nb::object to_python(const Value& value) {
  if (const auto* table = value.as<Value::Table>()) {
    nb::dict members;
    for (const auto& [key, member] : *table) members[nb::cast(key)] = to_python(member);
    return members;
  }
  if (const auto* list = value.as<Value::List>()) {
    nb::list items;
    for (const Value& item : *list) items.append(to_python(item));
    return items;
  }
  if (const auto* flag = value.as<bool>()) return nb::bool_(*flag);
  if (const auto* whole = value.as<std::int64_t>()) return nb::int_(*whole);
  if (const auto* number = value.as<double>()) return nb::float_(*number);
  return nb::cast(*value.as<std::string>());
}

void read_settings(nb::handle table, const Settings& settings) {
  const Value given = to_value(table);
  settings.read(given);
  settings.refuse_unused(given);
}

Spaces read_spaces(nb::handle tables, nb::handle judge) {
  Value description = to_value(tables);
  description.put("agent", {agent_name({})});
  AgentConfig read = read_agent_config(description);
  std::optional<Goal>& goal = read.observations.goal;
  if (goal && goal->match == Goal::Match::custom) {
    if (judge.is_none()) {
      goal.reset();
    } else {
      goal->judge = make_judge(judge);
    }
  }
  return {read.observations, read.actions};
}

nb::list to_python(std::span<const Warning> warnings) {
  nb::list pairs;
  for (const auto& [kind, message] : warnings)
    pairs.append(nb::make_tuple(kind, printable(message)));
  return pairs;
}

nb::object to_python(const ObservationSpace& observations, const ActionSpace& actions) {
  return to_python(describe({{}, observations, actions}));
}

Goal::Judge make_judge(nb::handle function) {
  return [judge = share(function)](std::span<const float> achieved, std::span<const float> desired,
                                   std::span<float> rewards, std::span<std::uint8_t> successes) {
    const WithGil gil;
    const Shape shape = {std::ssize(rewards), std::ssize(achieved) / std::ssize(rewards)};
    const nb::object answers =
        call(*judge, make_array(achieved, shape), make_array(desired, shape));
    const Array<float> paid = read_floats(answers[0], "what compute_reward gave");
    const Array<std::uint8_t> ended = read_flags(answers[1], "what compute_terminated gave");
    require(paid.values.size() == rewards.size() && ended.values.size() == rewards.size(),
            "compute_reward and compute_terminated must give one value for each pair of goals");
    std::ranges::copy(paid.values, rewards.begin());
    std::ranges::copy(ended.values, successes.begin());
  };
}

std::shared_ptr<nb::object> share(nb::handle object) {
  return {new nb::object(nb::borrow(object)), [](nb::object* held) {
            const WithGil gil;
            delete held;
          }};
}

}  // namespace qflint::python
