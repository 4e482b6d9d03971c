#include "core/space.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/parts.h"
#include "core/require.h"
#include "core/status.h"
#include "core/text.h"
#include "core/tokeniser.h"

namespace qflint {
namespace {

void check_shares(const std::vector<int>& agents, std::size_t size, const char* what) {
  require(agents.size() <= max_agents, "there are at most {} agents, not {}", max_agents,
          agents.size());
  require(std::ranges::all_of(agents, [](int share) { return share > 0; }),
          "each agent needs at least one {} value", what);
  const auto total = std::accumulate(agents.begin(), agents.end(), std::size_t{0});
  require(agents.empty() || total == size, "the agents' {} values add up to {}, not {}", what,
          total, size);
}

void check_bounds(const ActionSpace& space) {
  require(space.count == 0 && (!space.masked || !space.choices.empty()),
          "actions with bounds have no count and no mask");
  require(space.low.size() == space.high.size(), "there are {} low bounds but {} high ones",
          space.low.size(), space.high.size());
  require(space.low.size() <= max_action_size, "an action has at most {} values", max_action_size);
  for (std::size_t i = 0; i < space.low.size(); ++i) {
    require(std::isfinite(space.low[i]) && std::isfinite(space.high[i]) &&
                space.low[i] <= space.high[i],
            "action value {} needs finite bounds in order, not {} to {}", i, space.low[i],
            space.high[i]);
  }
}

void check_choices(const ActionSpace& space) {
  require(space.agents.size() > 1 && space.choices.size() == space.agents.size(),
          "`choices` has a count for each of several agents");
  require(space.low.size() == space.high.size(), "there are {} low bounds but {} high ones",
          space.low.size(), space.high.size());
  for (std::size_t agent = 0, value = 0; agent < space.agents.size();
       value += space.agents[agent++]) {
    const int count = space.choices[agent];
    require(
        count == 0 || (count > 0 && count <= max_action_count && space.agents[agent] == 1 &&
                       space.low[value] == 0 && space.high[value] == static_cast<float>(count - 1)),
        "agent {} has {} choices, so its action is one value from 0 to {}", agent, count,
        count - 1.0);
  }
}

/// Every agent that took part in the step must have had a legal action.
void check_team_masks(const Transition& transition, const ActionSpace& space) {
  std::span<const std::uint8_t> mask = transition.observation.mask();
  for (std::size_t agent = 0; agent < space.choices.size() && !mask.empty(); ++agent) {
    const std::size_t size = std::max(space.choices[agent], 1);
    require(std::ranges::any_of(mask.first(size), std::identity()) ||
                (!transition.terminations.empty() &&
                 transition.terminations[agent] == Transition::absent),
            "the mask leaves agent {} no legal action", agent);
    mask = mask.subspan(size);
  }
}

void check_factors(const ActionSpace& space) {
  require(space.factors.size() <= max_action_factors, "an action has at most {} factors, not {}",
          max_action_factors, space.factors.size());
  double product = 1;
  for (const int factor : space.factors) product *= std::max(factor, 0);
  require(product > 0 && product == space.count, "factors of {} do not make {} actions",
          format_shape(space.factors), space.count);
}

void check_shape(const ObservationSpace& space) {
  require(!space.shape.empty() && space.shape.size() <= Observation::max_dimensions,
          "an observation has 1 to {} dimensions, not {}", Observation::max_dimensions,
          space.shape.size());
  std::size_t size = 1;
  for (const int extent : space.shape) {
    require(extent > 0 && size * extent <= max_observation_size,
            "an observation has 1 to {} values, so its shape cannot be {}", max_observation_size,
            format_shape(space.shape));
    size *= extent;
  }
  require(space.type != ElementType::text || (space.shape.size() == 1 && size <= max_text_words),
          "the shape of text is the most words that are read, from 1 to {}, so it cannot be {}",
          max_text_words, format_shape(space.shape));
}

void check(const Goal& goal, const ObservationSpace& space) {
  require(space.agents.size() < 2, "a task with a goal has one agent");
  require(space.type == ElementType::float32, "a goal needs float32 observations");
  const auto size = static_cast<std::int64_t>(space.size());
  for (const std::int64_t start : {goal.achieved, goal.desired}) {
    require(goal.size > 0 && start >= 0 && start + goal.size <= size,
            "a goal of {} values from position {} does not fit an observation of {}", goal.size,
            start, size);
  }
  require(std::abs(goal.achieved - goal.desired) >= goal.size,
          "the achieved goal and the desired goal overlap");
  require(goal.threshold >= 0, "a goal's threshold cannot be {}", goal.threshold);
  require(std::isfinite(goal.success_reward) && std::isfinite(goal.failure_reward),
          "a goal's rewards must be finite");
  require((goal.match == Goal::Match::custom) == static_cast<bool>(goal.judge),
          "a goal has a judge if, and only if, its match is custom");
}

}  // namespace

const char* name(ElementType type) {
  if (type == ElementType::text) return "text";
  if (type == ElementType::parts) return "parts";
  return type == ElementType::float32 ? "float32" : "uint8";
}

/// There is no early exit, so that the loop vectorises.
bool all_finite(std::span<const float> values) {
  int finite = 1;
  for (const float value : values) {
    finite &= static_cast<int>(std::abs(value) <= std::numeric_limits<float>::max());
  }
  return finite != 0;
}

bool has_text(const ObservationSpace& space) {
  const auto is_text = [](const auto& some) { return some.type == ElementType::text; };
  return is_text(space) || std::ranges::any_of(space.parts, is_text);
}

std::string known_words(const ObservationSpace& space) {
  return has_text(space) ? Tokeniser(space.vocabulary).vocabulary() : "";
}

std::size_t ObservationSpace::size() const {
  if (type != ElementType::parts) return size_of(shape);
  std::size_t size = 0;
  for (const PartSpace& part : parts) size += size_of(part.shape);
  return size;
}

void check(const ObservationSpace& space) {
  if (space.type != ElementType::parts) check_shape(space);
  if (space.type == ElementType::parts || !space.parts.empty()) check_parts(space);
  require(space.state == 0 || (space.agents.size() > 1 && space.state > 0 &&
                               std::cmp_less(space.state, space.size())),
          "a state is the last values that several agents' environment shows");
  check_shares(space.agents, space.size() - space.state, "observation");
  require(space.names.empty() || space.names.size() == space.agents.size(),
          "there are {} names for {} agents", space.names.size(), space.agents.size());
  require(!space.compact || space.type == ElementType::float32,
          "only floats can be compact, but observations are {}", name(space.type));
  if (space.goal) check(*space.goal, space);
  require(space.vocabulary.empty() || has_text(space),
          "only text has a vocabulary, but observations are {}", name(space.type));
}

void check(const ObservationSpace& observations, const ActionSpace& actions) {
  check(observations);
  check(actions);
  require(observations.agents.size() == actions.agents.size(),
          "the observations are of {} agents, but the actions are of {}",
          observations.agents.size(), actions.agents.size());
}

void check(const ActionSpace& space) {
  if (!space.factors.empty()) check_factors(space);
  check_shares(space.agents, space.low.size(), "continuous action");
  if (!space.choices.empty()) check_choices(space);
  if (!space.low.empty() || !space.high.empty()) return check_bounds(space);
  require(space.count > 0 && space.count <= max_action_count, "there are 1 to {} actions, not {}",
          max_action_count, space.count);
}

int mask_size(const ActionSpace& space) {
  int size = space.count;
  for (const int count : space.choices) size += std::max(count, 1);
  return size;
}

void check(const Observation& observation, const ObservationSpace& space) {
  // Fast path: a step checks each environment three times, and most give a plain array of floats.
  const std::span<const std::byte> bytes = observation.bytes();
  if (space.type == ElementType::float32 && observation.type() == space.type &&
      observation.shape().empty() && bytes.size() == size_of(space.shape) * sizeof(float) &&
      all_finite({reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)})) {
    return;
  }
  if (Status status; !accepts(space, observation, status)) status.raise();
}

void check_form(const Observation& observation, const ObservationSpace& space) {
  require(observation.type() == space.type,
          "an agent takes an observation of float32 whole: only a policy takes its parts");
}

void check(Action action, const ActionSpace& space) {
  require(action.values.size() == space.low.size(),
          "expected an action of {} real values, but got {}", space.low.size(),
          action.values.size());
  require(all_finite(action.values), "the action is not finite");
  for (std::size_t agent = 0, at = 0; agent < space.choices.size(); at += space.agents[agent++]) {
    const float value = action.values[at];
    require(space.choices[agent] == 0 ||
                (value >= 0 && value <= space.high[at] && value == std::trunc(value)),
            "the choice of agent {}, {}, is not among 0 to {}", agent, value, space.high[at]);
  }
  if (space.continuous()) return;
  require(action.index >= 0 && action.index < space.count, "action {} is not among 0 to {}",
          action.index, space.count - 1);
}

void check_mask(const Observation& observation, const ActionSpace& space, bool last) {
  if (observation.mask().empty()) return;
  if (Status status; !accepts_mask(space, observation, status, last)) status.raise();
}

void check(const Transition& transition, const ObservationSpace& observations,
           const ActionSpace& actions) {
  check(transition.observation, observations);
  check(transition.next_observation, observations);
  check_form(transition.observation, observations);
  check_form(transition.next_observation, observations);
  check(transition.action, actions);
  require(std::isfinite(transition.reward), "the reward is {}", transition.reward);
  require(all_finite(transition.rewards), "an agent's reward is not finite");
  const std::size_t agents = agent_count(actions);
  for (const std::size_t count : {transition.rewards.size(), transition.terminations.size()}) {
    require(count == 0 || count == agents,
            "expected rewards and terminations for {} agents, but got {}", agents, count);
  }
  for (const Observation* observation : {&transition.observation, &transition.next_observation}) {
    require(actions.masked || observation->mask().empty(),
            "an observation has a mask, but the action space is not declared as masked");
  }
  check_mask(transition.observation, actions);
  check_mask(transition.next_observation, actions, transition.terminated || transition.truncated);
  check_team_masks(transition, actions);
}

}  // namespace qflint
