#include "envs/registry.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"
#include "envs/acrobot.h"
#include "envs/bitflip.h"
#include "envs/cartpole.h"
#include "envs/home.h"
#include "envs/library_env.h"
#include "envs/mountaincar.h"
#include "envs/paddle.h"
#include "envs/pendulum.h"
#include "envs/reach.h"
#include "envs/spread.h"
#include "envs/tennis.h"

namespace qflint {
namespace {

struct Entry {
  std::string_view name;
  std::unique_ptr<Env> (*make)(const EnvSettings&);
  void (*declare)(Settings&, EnvSettings&) = [](Settings&, EnvSettings&) {};
};

template <class Task>
std::unique_ptr<Env> make_plain(const EnvSettings& /*settings*/) {
  return std::make_unique<Task>();
}

/// The entry for an environment whose velocities can be hidden.
template <class Moving>
constexpr Entry moving(std::string_view name) {
  return {name,
          [](const EnvSettings& env) -> std::unique_ptr<Env> {
            return std::make_unique<Moving>(typename Moving::Rules{env.hide_velocities});
          },
          [](Settings& settings, EnvSettings& env) {
            settings.add("hide_velocities", env.hide_velocities,
                         "Show zeros in place of the velocities, so that an agent needs a "
                         "[memory](memory.md).");
          }};
}

constexpr std::array entries = {
    moving<envs::CartPole>("cartpole"),
    moving<envs::Acrobot>("acrobot"),
    moving<envs::MountainCar>("mountaincar"),
    moving<envs::Pendulum>("pendulum"),
    Entry{.name = "pendulum_pixels",
          .make = [](const EnvSettings& /*env*/) -> std::unique_ptr<Env> {
            return std::make_unique<envs::Pendulum>(kernels::tasks::Pendulum(), /*pixels=*/true);
          }},
    Entry{.name = "reach", .make = make_plain<envs::Reach>},
    Entry{.name = "spread", .make = make_plain<envs::Spread>},
    Entry{.name = "tennis", .make = make_plain<envs::Tennis>},
    Entry{.name = "home", .make = make_plain<envs::Home>},
    Entry{.name = "bitflip",
          .make = [](const EnvSettings& env) -> std::unique_ptr<Env> {
            return std::make_unique<envs::BitFlip>(env.bits);
          },
          .declare =
              [](Settings& settings, EnvSettings& env) {
                settings.add("bits", env.bits, {1, max_action_count},
                             "How many bits there are, which is also the time limit.");
              }},
    Entry{.name = "paddle",
          .make = [](const EnvSettings& env) -> std::unique_ptr<Env> {
            return std::make_unique<envs::Paddle>(env.height, env.width, env.colour);
          },
          .declare =
              [](Settings& settings, EnvSettings& env) {
                constexpr Range side{8, 2048};
                settings.add("height", env.height, side, "The height of a frame, in pixels.");
                settings.add("width", env.width, side, "The width of a frame, in pixels.");
                settings.add("colour", env.colour, "Whether frames are RGB rather than grey.");
              }},
};

bool is_atari(const EnvSettings& settings) { return settings.name.starts_with("atari:"); }

const Entry& find(const std::string& name) {
  const auto entry = std::ranges::find(entries, fold(name), &Entry::name);
  if (entry == entries.end()) {
    const std::vector<std::string> names = env_names();
    refuse("unknown environment '{}'{}: choose {}", printable(name), suggestion(name, names),
           format_choices(names));
  }
  return *entry;
}

}  // namespace

std::vector<std::string> env_names() {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const Entry& entry : entries) names.emplace_back(entry.name);
  return names;
}

bool is_hosted(const EnvSettings& settings) {
  return is_atari(settings) || settings.name.starts_with("gym:") ||
         settings.name.starts_with("pettingzoo:") || settings.name.starts_with("python:");
}

Settings declare(EnvSettings& settings) {
  Settings declared;
  declared.add(
      "name", settings.name,
      fmt::format(
          "The environment: {}; or `lib:PATH`, a [shared library](library-environments.md). With "
          "the Python package, also `gym:ID`, `pettingzoo:ID` and "
          "`atari:GAME`, which take the table `env.kwargs`.",
          format_choices(env_names())));
  if (is_library(settings)) {
    declared.add("options", settings.options, "Any text, passed to the library.");
  } else if (!is_hosted(settings)) {
    find(settings.name).declare(declared, settings);
  }
  return declared;
}

std::unique_ptr<Env> make_env(const EnvSettings& settings) {
  require(!is_hosted(settings),
          "{:.80} needs Python: use the qflint command that `pip install` gives{}",
          printable(settings.name), is_atari(settings) ? ", with the extra qflint[atari]" : "");
  EnvSettings checked = settings;
  declare(checked).check();
  return is_library(settings) ? envs::make_library_env(settings)
                              : find(settings.name).make(settings);
}

}  // namespace qflint
