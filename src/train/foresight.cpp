#include "train/foresight.h"

#include "agents/learner.h"
#include "core/require.h"
#include "core/text.h"
#include "io/file.h"
#include "io/toml.h"
#include "policy/model.h"

namespace qflint {

std::optional<Warning> foresee_policy_file(const Policy& policy, const TrainSettings& settings) {
  PolicyModel noted = *model_of(policy);
  noted.notes = settings.notes;
  try {
    if (noted.finite()) check_savable(noted);
    return {};
  } catch (const InputError& error) {
    const std::string message = fmt::format(
        "this run's policy cannot be saved: {}. Make its notes, its spaces or its network smaller",
        error.what());
    require(settings.folder.empty(), "{}", message);
    return Warning{"cannot_save", message};
  }
}

std::optional<Warning> foresee_last_checkpoint(const Agent& agent, const TrainSettings& settings,
                                               const std::filesystem::path& path) {
  std::error_code unknown;
  const auto now = static_cast<double>(std::filesystem::file_size(path, unknown));
  if (unknown || !settings.checkpoint.replay) return {};
  const Learner& learner = Learner::of(agent);
  const double last =
      now + learner.bytes_for(settings.steps) - learner.bytes_for(agent.counts().steps);
  // The previous checkpoint stays on disk until the new one is complete.
  const bool many = settings.checkpoint.every > 0 || settings.checkpoint.seconds > 0;
  const auto free = static_cast<double>(std::filesystem::space(path, unknown).available);
  const double room =
      std::min(many ? (free + now) / 2 : free, static_cast<double>(os::largest_file_allowed()));
  if (unknown || last <= std::max(room, now)) return {};
  return Warning{
      "no_room",
      fmt::format("the checkpoint will grow to about {}, and there is room for one of {}. "
                  "Make room, lower replay.capacity, or set checkpoint.replay to false",
                  format_bytes(last), format_bytes(room))};
}

std::optional<Warning> foresee_config_file(const std::string& toml) {
  try {
    require(toml.size() <= max_toml_bytes, "it is larger than {}", format_bytes(max_toml_bytes));
    (void)parse_toml(toml, "config.toml");
    return {};
  } catch (const InputError& error) {
    return Warning{"unreadable_config",
                   fmt::format("the command will not be able to repeat or resume this run from its "
                               "config.toml ({}). Make env.kwargs smaller, or resume from Python",
                               error.what())};
  }
}

}  // namespace qflint
