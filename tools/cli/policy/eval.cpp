#include <fmt/core.h>

#include "cli/policy/eval.h"

#include <algorithm>

#include "cli/commands.h"
#include "cli/policy/screen.h"
#include "cli/program.h"
#include "cli/report.h"
#include "cli/streams.h"
#include "core/declarations.h"
#include "core/require.h"
#include "io/file.h"
#include "io/gif.h"
#include "io/json.h"
#include "os/path.h"
#include "policy/model.h"
#include "train/config.h"
#include "train/evaluate.h"

namespace qflint::cli {

namespace {

/// Whether the name loads a library or imports a module. That happens only if the user gives the
/// name again, so doing so must not lose the environment's arguments.
bool is_code(const std::string& name) {
  return is_library({name}) || name.starts_with("pettingzoo:") ||
         (name.starts_with("gym:") && std::ranges::count(name, ':') > 1);
}

/// A library may have moved, and "gym:ID" is what a script records for "gym:MODULE:ID".
bool is_same_env(const std::string& given, const std::string& own) {
  if (is_library({given})) return is_library({own});
  const auto id = [](const std::string& name) { return name.substr(name.rfind(':')); };
  return given == own ||
         (given.starts_with("gym:") && own.starts_with("gym:") && id(given) == id(own));
}

}  // namespace

EvalSettings read_eval_settings(const Arguments& arguments, const Policy& policy) {
  Value flags;
  apply_flags(arguments, flags);
  Value document;
  const std::shared_ptr<const PolicyModel> model = model_of(policy);
  const auto note = model->notes.find("env");
  const Value* name = flags.find("env.name");
  require(name != nullptr || note != model->notes.end(),
          "the policy does not say what it was trained on; add --set env.name=NAME");
  const std::string* given = name != nullptr ? name->as<std::string>() : nullptr;
  if (note != model->notes.end() && (name == nullptr || (given != nullptr && is_code(*given)))) {
    const Value env = parse_json(note->second);
    const std::string* own =
        env.find("name") != nullptr ? env.find("name")->as<std::string>() : nullptr;
    if (name == nullptr || (own != nullptr && is_same_env(*given, *own))) document.put("env", env);
  }
  override_settings(document, flags);

  EvalSettings settings = {read_env(document)};
  refuse_unasked_library(settings.env, arguments, "the policy");
  settings.env.per_agent = !policy.action_space().choices.empty();
  if (arguments.render || arguments.record) settings.episodes = 1;
  std::string device = "cpu";
  int threads = 1;
  Settings list = declare_env(settings.env);
  list.add("episodes", settings.episodes, {1, 1e9}, "");
  list.add("seed", settings.seed, {.low = 0}, "");
  list.add("evaluation.max_steps", settings.max_steps, {0, max_count}, "");
  list.add("device", device, "");
  list.add("threads", threads, {0, 256}, "");
  list.read(document);
  if ((device != "cpu" && device != "auto") || threads > 1) {
    tell("A policy acts on one core of the CPU, so --device and --threads do not apply.\n");
  }
  return settings;
}

int eval(const Arguments& arguments) {
  Policy policy = Policy::load(policy_path(arguments.subject));
  const EvalSettings settings = read_eval_settings(arguments, policy);
  if (arguments.sample) policy = policy.sampling(settings.seed);
  const std::unique_ptr<Env> env = open_env(settings.env, arguments.render || arguments.record);

  const bool recording = arguments.record.has_value();
  const std::filesystem::path animation =
      from_first_directory(os::path_of(arguments.record.value_or("")));
  if (recording) (void)AtomicFile(animation);  // A bad path fails before any episode is played.
  GifWriter gif;
  Screen screen;
  const auto watch = [&](const Env& playing) {
    const std::optional<std::string> story = arguments.render ? playing.narrate() : std::nullopt;
    if (story) tell("{}\n\n", *story);
    const bool show = arguments.render && !story;
    if (!show && !recording) return;
    const std::optional<Picture> picture = playing.render();
    require(picture.has_value(), "the environment {} has no picture", settings.env.name);
    if (show) screen.show(*picture);
    if (recording) gif.add(*picture);
  };
  const bool watched = arguments.render || recording;
  const Score score = evaluate(policy, *env, settings.episodes, settings.seed,
                               watched ? std::function(watch) : nullptr, settings.max_steps);
  const std::vector<Warning> warnings = warnings_on(score, settings.max_steps, host_of(*env));
  for (const Warning& warning : warnings) print_warning(warning);
  if (recording) {
    const std::vector<std::uint8_t> bytes = gif.finish();
    write_file(animation, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }

  if (arguments.json) {
    Value object;
    put_score(object, score);
    put_warnings(object, warnings);
    print_json(object);
  } else {
    fmt::print("{}: {}\n", settings.env.name, describe(score));
  }
  return 0;
}

}  // namespace qflint::cli
