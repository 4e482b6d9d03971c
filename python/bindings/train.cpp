// The training loop, evaluation and the command line.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <climits>

#include "agents/learner.h"
#include "bindings/agent.h"
#include "bindings/environment.h"
#include "cli/program.h"
#include "core/declarations.h"
#include "core/require.h"
#include "core/text.h"
#include "train/config.h"
#include "train/declare.h"
#include "train/trainer.h"

namespace qflint::python {
namespace {

nb::object score_fields(const std::optional<Score>& score) {
  if (!score) return nb::none();
  nb::dict fields;
  fields["episodes"] = score->episodes;
  fields["return_mean"] = score->return_mean;
  fields["return_std"] = score->return_std;
  fields["length_mean"] = score->length_mean;
  fields["success_rate"] = score->success_rate;
  fields["invalid_mean"] = score->invalid_mean;
  fields["agent_returns"] = nb::tuple(nb::cast(score->agent_returns));
  fields["cut_episodes"] = score->cut_episodes;
  return fields;
}

nb::dict row_fields(const Metrics& row, const std::optional<Score>& best) {
  nb::dict fields;
  fields["steps"] = row.counts.steps;
  fields["updates"] = row.counts.updates;
  fields["episodes"] = row.counts.episodes;
  fields["seconds"] = row.seconds;
  fields["training"] = score_fields(row.training);
  fields["evaluation"] = score_fields(row.evaluation);
  fields["best"] = score_fields(best);
  fields["loss"] = row.loss;
  fields["q"] = row.q;
  fields["exploration"] = row.exploration;
  fields["diagnostics"] = row.diagnostics;
  return fields;
}

/// A Python exception is rethrown unchanged, after a checkpoint is saved. Several ranks cannot save
/// then, since they are at different points, but they can agree to stop for a signal.
TrainResult run_trainer(Trainer& trainer, nb::handle on_row, nb::handle on_warning, bool alone) {
  std::exception_ptr interruption;
  const auto report = [&](const Progress& /*progress*/) {
    try {
      check_signals();
    } catch (const nb::python_error&) {
      if (alone) throw;
      interruption = std::current_exception();
    }
    return !interruption;
  };
  // Python handles a waiting signal as soon as it runs any code, and one may come while it does.
  const auto in_python = [&](const auto& work) {
    if (!alone) report({});
    const WithGil gil;
    try {
      work();
    } catch (const nb::python_error& error) {
      if (alone || !error.matches(PyExc_KeyboardInterrupt)) throw;
      interruption = std::current_exception();
    }
  };
  const auto tell = [&](const Metrics& row) {
    bool goes_on = true;
    in_python(
        [&] { goes_on = nb::cast<bool>(call(on_row, row_fields(row, trainer.progress().best))); });
    return goes_on;
  };
  const auto warn = [&](const Warning& warning) {
    in_python([&] { call(on_warning, to_python(std::span(&warning, 1))); });
  };
  try {
    TrainResult result = trainer.run({report, tell, warn});
    if (interruption) std::rethrow_exception(interruption);
    return result;
  } catch (const nb::python_error& raised) {
    try {
      if (alone) trainer.save_checkpoint();
    } catch (const Error& error) {
      const WithGil gil;
      raised.value().attr("add_note")(
          fmt::format("qflint saved no checkpoint: {}", printable(error.what())));
    }
    throw;
  }
}

nb::object train_settings_of(const std::string& preset) {
  RunConfig config = read_config(load_document(preset));
  return to_python(declare(config.train).write());
}

/// What `qflint train PRESET --set ...` would use: as tables, and as TOML.
nb::tuple run_settings_of(const std::string& preset, const std::vector<std::string>& changes,
                          const std::string& flag) {
  Value document = load_document(preset);
  for (const std::string& change : changes) override_setting(document, change, flag);
  RunConfig config = read_config(document);
  return nb::make_tuple(to_python(declare(config).write_used()), to_toml(config));
}

TrainSettings read_train_settings(nb::handle defaults, nb::handle settings) {
  TrainSettings train;
  declare(train).read(to_value(defaults));
  read_settings(settings, declare(train));
  return train;
}

nb::tuple train_agent(BoundAgent& bound, const nb::list& tasks, const nb::list& evaluation_tasks,
                      nb::handle defaults, nb::handle settings, nb::handle env_table,
                      const std::optional<std::filesystem::path>& folder, bool resume,
                      nb::handle on_row, nb::handle on_warning) {
  RunConfig config = {
      Learner::of(*bound.agent).config().whole_settings(), read_env_table(env_table), {}};
  config.train = read_train_settings(defaults, settings);
  complete_train_settings(config);
  require(!folder || !folder->empty(), "the folder needs a name");
  config.train.folder = folder.value_or("");
  config.train.resume = resume;

  const Trainer::Environments envs = {envs_of(tasks), envs_of(evaluation_tasks)};
  double exploration = 0;
  TrainResult result = bound.run([&](Agent& agent) {
    Ranks* ranks = Learner::of(agent).config().ranks();
    try {
      Trainer trainer(agent, envs, config.train);
      trainer.write_config(to_toml(config));
      TrainResult ended = run_trainer(trainer, on_row, on_warning, ranks == nullptr);
      exploration = agent.exploration();
      return ended;
    } catch (const std::exception& error) {
      const std::string_view text = trim(error.what());  // A Python error starts with a traceback.
      if (ranks != nullptr) ranks->fail_with(text.substr(text.rfind('\n') + 1));
      throw;
    }
  });
  const Progress& end = result.progress;
  const Metrics row = {end.counts, end.seconds, end.training, {}, {}, exploration, {}};
  return nb::make_tuple(row_fields(row, end.best), score_fields(end.final),
                        std::move(result.policy), end.inexact);
}

/// It plays a copy, so the policy's own episode state is unchanged.
nb::tuple evaluate_policy(Policy policy, const nb::list& tasks, std::uint64_t seed,
                          nb::handle settings) {
  Episodes episodes = {.seed = seed};
  Settings list;
  list.add("episodes", episodes.count, {1, INT_MAX}, "");
  list.add("max_steps", episodes.max_steps, {0, max_count}, "");
  read_settings(settings, list);

  const std::unique_ptr<VectorEnv> envs = envs_of(tasks);
  std::int64_t steps = 0;
  const auto wanted = [&] {
    if (++steps % 16 == 0) check_signals();
    return true;
  };
  const Score score = [&] {
    const WithoutGil released;
    return play_batched(policy, *envs, episodes, wanted);
  }();
  return nb::make_tuple(score_fields(score),
                        to_python(warnings_on(score, episodes.max_steps, host_of(*envs))));
}

int run_command_line(const nb::list& arguments, nb::handle make_task) {
  std::vector<char*> argv;
  for (const nb::handle argument : arguments) argv.push_back(PyBytes_AsString(argument.ptr()));
  const cli::Host host = [&](const EnvChoice& env, bool images) {
    const WithGil gil;
    return env_of(call(make_task, env.name, to_python(env.kwargs), env.per_agent, images));
  };
  const nb::object input_error = nb::module_::import_("qflint._errors").attr("InputError");
  const WithoutGil released;
  return cli::exit_code_of([&] {
    try {
      return cli::run_command(static_cast<int>(argv.size()), argv.data(), host);
    } catch (const nb::python_error& error) {
      const WithGil gil;
      if (error.matches(input_error)) refuse("{}", nb::str(error.value()).c_str());
      PyErr_Display(nullptr, error.value().ptr(), nullptr);
      return 1;
    }
  });
}

}  // namespace

void bind_train(nb::module_& module) {
  using namespace nb::literals;
  module.def("train", train_agent, "agent"_a, "tasks"_a, "evaluation_tasks"_a, "defaults"_a,
             "settings"_a, "env"_a, "folder"_a.none(), "resume"_a, "on_row"_a, "on_warning"_a);
  module.def("total_steps", [](nb::handle defaults, nb::handle settings) {
    return read_train_settings(defaults, settings).steps;
  });
  module.def("train_settings_of", train_settings_of);
  module.def("run_settings_of", run_settings_of);
  module.def("evaluate", evaluate_policy);
  module.def("run_command", run_command_line);
}

}  // namespace qflint::python
