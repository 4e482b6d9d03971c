#include "envs/space_text.h"

#include "core/declarations.h"
#include "core/goal_settings.h"
#include "core/require.h"
#include "io/toml.h"

namespace qflint {

SpacePair parse_spaces(std::string_view observations, std::string_view actions,
                       const Goal::Judge& judge) {
  SpacePair spaces;
  GoalSettings goal;
  Settings list = declare(spaces.observations);
  list.add("compact", spaces.observations.compact, "");
  list.nest("goal", goal.declared());
  const Value table = parse_toml(observations, "the observation space");
  list.read(table);
  spaces.observations.goal = goal.goal();
  require(spaces.observations.goal || table.find("goal") == nullptr,
          "the observation space has a goal, so it needs goal.size");
  if (spaces.observations.goal && spaces.observations.goal->match == Goal::Match::custom) {
    require(judge != nullptr,
            "a goal's match must be exact or distance here, since there is no judge");
    spaces.observations.goal->judge = judge;
  }
  declare(spaces.actions).read(parse_toml(actions, "the action space"));
  check(spaces.observations, spaces.actions);
  return spaces;
}

}  // namespace qflint
