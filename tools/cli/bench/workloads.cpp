#include "cli/bench/workloads.h"

#include <algorithm>
#include <vector>

#include "cli/program.h"
#include "core/require.h"
#include "core/text.h"
#include "io/toml.h"
#include "train/declare.h"
#include "train/presets.h"

namespace qflint::cli {
namespace {

struct Standard {
  std::string name;
  ObservationSpace observations;
  ActionSpace actions;
  std::string toml;
  bool on_its_task = false;  ///< Whether it runs its `env`, in place of random data.
  bool learns = true;
};

std::vector<Standard> standard_workloads() {
  const auto convolutions = [](const std::string& padding) {
    const std::string end = ", padding = '" + padding + "' }, ";
    return "network.convolutions = [{ filters = 32, kernel = 8, stride = 4" + end +
           "{ filters = 64, kernel = 4, stride = 2" + end +
           "{ filters = 64, kernel = 3, stride = 1" + end + "]\n";
  };
  const std::string upkeep = "target = { every = 1000, unit = 'updates' }\n";
  const std::string pixels =
      upkeep + "double_q = true \n batch_size = 32 \n replay.capacity = 5000 \n";
  const std::string rollout =
      "environments = 64 \n"
      "rollout = { steps = 64, minibatches = 16, epochs = 4, normalise_rewards = false } \n";
  std::string hundred_words;
  for (int i = 0; i < 100; ++i) hundred_words.append("w").append(std::to_string(i)).append(" ");
  return {
      {"mlp", {{8}}, {4}, upkeep + "network.hidden = [64, 64]"},
      {"her", {{100}}, {50}, upkeep + "network.hidden = [256]"},
      {"nature",
       {{84, 84}, ElementType::uint8},
       {6},
       pixels + convolutions("valid") + "network.hidden = [512] \n frames.stack = 4"},
      {"dueling",
       {{88, 80}, ElementType::uint8},
       {9},
       pixels + convolutions("same") +
           "network.hidden = [] \n network.dueling = true \n loss = 'squared'"},
      {"maddpg",
       {.shape = {48}, .agents = {24, 24}},
       {.low = std::vector(4, -1.0F), .high = std::vector(4, 1.0F), .agents = {2, 2}},
       "agent = 'maddpg' \n actor.hidden = [256, 128] \n critic.hidden = [256, 128] \n target.tau "
       "= 1e-3"},
      {"text",
       {.shape = {30}, .type = ElementType::text, .vocabulary = hundred_words},
       {.count = 40, .factors = {5, 8}},
       upkeep + "network = { embedding = 20, lstm = 100, hidden = [100], factored = true } \n "
                "env.name = 'home'"},
      {"sac",
       {{3}},
       {.low = {-2}, .high = {2}},
       "agent = 'sac' \n batch_size = 100 \n replay.capacity = 10_000"},
      {"sac256",
       {{3}},
       {.low = {-2}, .high = {2}},
       "agent = 'sac' \n batch_size = 256 \n replay.capacity = 10_000 \n"
       "actor.hidden = [256, 256] \n critic.hidden = [256, 256]"},
      {"tqc",
       {{17}},
       {.low = std::vector(6, -1.0F), .high = std::vector(6, 1.0F)},
       "agent = 'tqc' \n batch_size = 256 \n actor.hidden = [256, 256] \n critic.hidden = [256, "
       "256]"},
      {"priorities", {{8}}, {4}, "replay = { sampler = 'proportional', capacity = 1e6 }"},
      {"collect", {{4}}, {2}, "environments = 1024 \n learning_starts = 1e15", true, false},
      {"dqn-run", {{4}}, {2}, "environments = 256 \n batch_size = 256 \n learn_every = 256", true},
      {"ppo-run",
       {},
       {},
       rollout + "agent = 'ppo' \n normalise = false \n ppo.entropy = 0.01",
       true},
      {"pqn-run", {}, {}, rollout + "agent = 'pqn'", true},
      {"ppo-pendulum",
       {},
       {},
       "agent = 'ppo' \n env.name = 'pendulum' \n environments = 4 \n gamma = 0.9 \n"
       "rollout = { steps = 1024, minibatches = 16, epochs = 2 } \n"
       "network.activation = 'relu' \n optimizer.learning_rate = 1e-3",
       true},
  };
}

/// Loads a preset or a file. An unknown name may be a misspelt workload, so the error lists those.
Value load_other(const std::string& subject) {
  if (!names_a_file(subject) && !find_preset(subject)) {
    std::vector<std::string> names = workload_names();
    const std::string workloads = format_choices(names);
    for (const Preset& preset : presets()) names.emplace_back(preset.name);
    refuse("there is no workload or preset '{:.80}'{}; choose {}, or one of `qflint presets`",
           subject, suggestion(subject, names), workloads);
  }
  return load_document(subject);
}

}  // namespace

std::vector<std::string> workload_names() {
  std::vector<std::string> names;
  std::ranges::transform(standard_workloads(), std::back_inserter(names), &Standard::name);
  return names;
}

Workload load_workload(const Arguments& arguments) {
  const std::vector<Standard> all = standard_workloads();
  const auto standard = std::ranges::find(all, fold(arguments.subject),
                                          [](const Standard& one) { return fold(one.name); });
  Value document = standard != all.end() ? parse_toml(standard->toml, standard->name)
                                         : load_other(arguments.subject);
  const bool on_noise = standard != all.end() && !standard->on_its_task;
  Value flags;
  apply_flags(arguments, flags);
  TrainSettings loop;
  for (const auto& [key, value] : leaves(flags)) {
    const bool unused =
        declare(loop).find(key) != nullptr || (on_noise && fold(key).starts_with("env."));
    require(!unused, "{}{} has no effect on this benchmark", place(value), key);
  }
  override_settings(document, flags);
  const RunConfig config = read_config_aloud(document);

  const auto noise = [](const ObservationSpace& observations,
                        const ActionSpace& actions) -> EnvFactory {
    return [=] { return make_noise(observations, actions); };
  };
  if (on_noise) {
    const EnvFactory make = noise(standard->observations, standard->actions);
    return {config, make, make};
  }
  const std::unique_ptr<Env> env = open_env(config.env);
  return {config, [settings = config.env] { return open_env(settings); },
          noise(env->observation_space(), env->action_space()),
          standard == all.end() || standard->learns};
}

}  // namespace qflint::cli
