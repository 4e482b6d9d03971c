#include "bindings/agent.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "agents/checkpoint.h"
#include "agents/sharing.h"
#include "agents/single_learner.h"
#include "bindings/steps.h"
#include "core/declarations.h"
#include "core/require.h"
#include "mpi/world.h"
#include "train/config.h"

namespace qflint::python {
namespace {

/// The preset's agent settings, with `given` applied over them as by --set.
AgentSettings with_preset(const std::string& preset, const AgentSettings& chosen,
                          const Value& given) {
  Value document = load_document(preset);
  const AgentSettings meant = read_config(document).agent;
  require(meant.index() == chosen.index(), "the preset {:.80} is for {}, not {}", preset,
          agent_name(meant), agent_name(chosen));
  Value changes;
  changes.put("agent", {agent_name(chosen)});
  changes.put("env.name", {std::string("python:")});  // The spaces need not be its environment's.
  for (const auto& [key, value] : leaves(given)) {
    if (value.as<Value::Table>() == nullptr) changes.put(key, value);
  }
  override_settings(document, changes);
  return read_config(document).agent;
}

AgentSettings settings_of(const std::string& kind, nb::handle given,
                          const std::optional<std::string>& preset) {
  AgentSettings settings;
  declare_kind(settings).read({Value::Table{{"agent", {kind}}}});
  if (preset) {
    declare_agent(settings).read(to_value(given));  // Refuses keys that are not agent settings.
    settings = with_preset(*preset, settings, to_value(given));
  } else {
    read_settings(given, declare_agent(settings));
  }
  return settings;
}

bool has_team_networks(const std::string& kind, nb::handle given,
                       const std::optional<std::string>& preset) {
  return team_of(settings_of(kind, given, preset)).networks != TeamSettings::Networks::joint;
}

void construct_agent(BoundAgent* place, const std::string& kind, nb::handle tables,
                     nb::handle judge, nb::handle given, const std::optional<std::string>& preset,
                     bool distributed) {
  const AgentSettings settings = settings_of(kind, given, preset);
  const Spaces spaces = read_spaces(tables, judge);
  const WithoutGil released;
  new (place) BoundAgent(make_shared_agent({settings, spaces.observations, spaces.actions},
                                           distributed ? mpi::join_world() : nullptr));
}

std::unique_ptr<BoundAgent> load_agent(const Checkpoint& checkpoint, const std::string& kind,
                                       nb::handle judge, nb::handle compute) {
  LoadOptions options;
  read_settings(compute, declare(options.compute));
  const std::optional<Goal>& goal = checkpoint.config().observations.goal;
  if (goal && goal->match == Goal::Match::custom) options.judge = make_judge(judge);
  const WithoutGil released;
  return std::make_unique<BoundAgent>(checkpoint.load(options, {kind}));
}

nb::object agent_act(BoundAgent& bound, nb::handle values, nb::handle mask, bool explore,
                     std::optional<double> epsilon) {
  const Observations observations(values, mask, bound.spaces.observations);
  std::vector<Action> actions(observations.all().size());
  const Turn until_copied = take_turn(bound.mutex, "agent");
  bound.run([&](Agent& agent) { agent.act(observations.all(), actions, {explore, epsilon}); });
  return observations.is_batch() ? to_python(actions, bound.spaces.actions) : to_python(actions[0]);
}

/// Returns the agent's warnings so far. `own_rewards` has each agent's reward, for a team with one
/// joint discrete action.
nb::list agent_step(BoundAgent& bound, const nb::tuple& parts, nb::handle skip,
                    nb::handle own_rewards) {
  const Transitions transitions(parts, skip, bound.spaces);
  const Array<float> rewards =
      own_rewards.is_none() ? Array<float>() : read_floats(own_rewards, "the rewards");
  return to_python(bound.run([&](Agent& agent) {
    agent.step(transitions.all());
    SingleLearner::of(agent).watch_rewards(0, rewards.values);
    return Learner::of(agent).noticed();
  }));
}

nb::object agent_td_error(BoundAgent& bound, const nb::tuple& parts) {
  const Transitions transitions(parts, nb::none(), bound.spaces);
  std::vector<float> errors;
  bound.run([&](Agent& agent) {
    require(!Learner::of(agent).config().sharing, "a distributed agent has no td_error");
    for (const Transition& transition : transitions.all()) {
      errors.push_back(dynamic_cast<Dqn&>(agent).td_error(transition));
    }
  });
  return transitions.is_batch() ? make_row<float>(errors) : nb::float_(errors[0]);
}

void agent_learn(BoundAgent& bound, std::int64_t updates) {
  require(updates >= 0, "there cannot be {} updates", updates);
  for (std::int64_t i = 0; i < updates; ++i) {
    bound.run([](Agent& agent) { agent.learn(); });
    check_signals();
  }
}

nb::tuple agent_stats(BoundAgent& bound) {
  const Statistics now = bound.run([](Agent& agent) { return agent.stats(); });
  return nb::make_tuple(now.loss, now.q, now.td_error, now.loss_sum, now.rejected_priorities);
}

nb::tuple agent_counts(BoundAgent& bound) {
  const Counts now = bound.run([](Agent& agent) { return agent.counts(); });
  return nb::make_tuple(now.steps, now.updates, now.episodes);
}

nb::object agent_settings(const BoundAgent& bound) {
  AgentSettings settings = Learner::of(*bound.agent).config().whole_settings();
  return to_python(declare_agent(settings).write_used());
}

void save_agent(BoundAgent& bound, const std::filesystem::path& path, bool replay,
                const std::string& note) {
  bound.run([&](Agent& agent) { agent.save(path, {replay, with_spaces_note({}, note)}); });
}

}  // namespace

void bind_agent(nb::module_& module) {
  using namespace nb::literals;
  module.def("has_team_networks", has_team_networks, "kind"_a, "settings"_a, "preset"_a.none());
  module.def("leave_ranks", mpi::leave_world);
  nb::class_<BoundAgent>(module, "Agent")
      .def("__init__", construct_agent, "kind"_a, "spaces"_a, "judge"_a, "settings"_a,
           "preset"_a = nb::none(), "distributed"_a = false)
      .def("save", save_agent)
      .def("act", agent_act, "observation"_a.none(), "mask"_a.none(), "explore"_a,
           "epsilon"_a.none())
      .def("step", agent_step, "transitions"_a, "skip"_a.none(), "own_rewards"_a.none())
      .def("add_demonstrations",
           [](BoundAgent& bound, const nb::tuple& parts) {
             const Transitions transitions(parts, nb::none(), bound.spaces);
             bound.run([&](Agent& agent) { agent.add_demonstrations(transitions.all()); });
           })
      .def("demonstrations",
           [](BoundAgent& bound) {
             return bound.run([](Agent& agent) { return agent.demonstrations(); });
           })
      .def("td_error", agent_td_error)
      .def("learn", agent_learn)
      .def("update_target",
           [](BoundAgent& bound, double tau) {
             bound.run([&](Agent& agent) { agent.update_target(tau); });
           })
      .def("stats", agent_stats)
      .def("warnings",
           [](BoundAgent& bound) {
             return to_python(bound.run([](Agent& agent) { return agent.warnings(); }));
           })
      .def("counts", agent_counts)
      .def("diagnostics",
           [](BoundAgent& bound) {
             return bound.run([](Agent& agent) { return agent.diagnostics(); });
           })
      .def("exploration",
           [](BoundAgent& bound) {
             return bound.run([](Agent& agent) { return agent.exploration(); });
           })
      .def("policy",
           [](BoundAgent& bound) { return bound.run([](Agent& agent) { return agent.policy(); }); })
      .def("set_weights",
           [](BoundAgent& bound, Policy own) {
             bound.run([&](Agent& agent) { agent.set_weights(own); });
           })
      .def("settings", agent_settings)
      .def("environments", [](const BoundAgent& bound) { return bound.agent->environments(); })
      .def("rank",
           [](const BoundAgent& bound) {
             const AgentConfig& config = Learner::of(*bound.agent).config();
             return nb::make_tuple(config.sharing ? config.ranks()->rank() : 0,
                                   config.rank_count());
           })
      .def("device", [](const BoundAgent& bound) { return bound.agent->device(); });

  nb::class_<Checkpoint>(module, "Checkpoint")
      .def(
          "__init__",
          [](Checkpoint* place, const std::filesystem::path& path, bool distributed) {
            new (place) Checkpoint(path, distributed ? mpi::join_world() : nullptr);
          },
          "path"_a, "distributed"_a = false)
      .def("kind", [](const Checkpoint& file) { return agent_name(file.config().settings); })
      .def("spaces", [](const Checkpoint& file) { return to_python(describe(file.config())); })
      .def("note", [](const Checkpoint& file) { return spaces_note_in(file.header().metadata); })
      .def("load", load_agent);
}

}  // namespace qflint::python
