#include "agents/group_learner.h"

#include <algorithm>
#include <utility>

#include "agents/group_policy.h"
#include "core/require.h"
#include "core/space.h"

namespace qflint {
namespace {

void add_new_kinds(const std::vector<Warning>& found, std::vector<Warning>& all) {
  for (const Warning& warning : found) {
    if (std::ranges::count(all, warning.kind, &Warning::kind) == 0) all.push_back(warning);
  }
}

}  // namespace

GroupLearner::GroupLearner(AgentConfig config, const Make& make)
    : config_(std::move(config)),
      plan_(config_),
      vdn_(team_of(config_.settings).vdn),
      environments_(std::visit([](const auto& all) { return all.environments; }, config_.settings)),
      values_(environments_ * config_.actions.low.size()) {
  for (const AgentConfig& own : plan_.configs) {
    const std::size_t rows = static_cast<std::size_t>(environments_) * own.members;
    groups_.push_back({make(own),
                       plan_.groups.members[groups_.size()],
                       std::vector<Observation>(rows),
                       std::vector<Action>(rows),
                       std::vector<Transition>(rows),
                       std::vector<float>(plan_.state > 0 ? 2 * rows * own.observations.size() : 0),
                       {environments_, own.members},
                       std::vector<float>(own.members)});
  }
}

Observation GroupLearner::view(Group& group, const Observation& team, int agent,
                               std::size_t place) const {
  const Share& share = plan_.groups.team.shares[agent];
  std::span values = team.floats().subspan(share.observation_start, share.observation_size);
  if (plan_.state > 0) {
    const std::size_t size = values.size() + plan_.state;
    const std::span joined = std::span(group.joined).subspan(place * size, size);
    std::ranges::copy(team.floats().last(plan_.state),
                      std::ranges::copy(values, joined.begin()).out);
    values = joined;
  }
  if (!share.chooses || team.mask().empty()) return values;
  const std::span mask = team.mask().subspan(share.mask_start, share.action_size);
  return std::ranges::any_of(mask, std::identity()) ? Observation(values).with_mask(mask) : values;
}

void GroupLearner::act(std::span<const Observation> observations, std::span<Action> actions,
                       Exploration exploration) {
  expect_one_each(observations.size(), "observations");
  expect_one_each(actions.size(), "actions");
  for (const Observation& observation : observations) {
    check(observation, config_.observations);
    check_mask(observation, config_.actions);
  }
  const std::size_t width = config_.actions.low.size();
  for (Group& group : groups_) {
    const std::size_t members = group.members.size();
    for (std::size_t row = 0; row < group.actions.size(); ++row) {
      group.observations[row] =
          view(group, observations[row / members], group.members[row % members], row);
    }
    group.learner->act(group.observations, group.actions, exploration);
    for (std::size_t row = 0; row < group.actions.size(); ++row) {
      const Share& share = plan_.groups.team.shares[group.members[row % members]];
      float* own = &values_[row / members * width + share.value_start];
      *own = static_cast<float>(group.actions[row].index);
      std::ranges::copy(group.actions[row].values, own);
    }
  }
  for (std::size_t i = 0; i < actions.size(); ++i)
    actions[i] = std::span(values_).subspan(i * width, width);
}

/// Splits a team's transition into one per member. Each agent has its own episodes, and skips the
/// steps that it is absent from. But VDN samples all of its agents together, so there they keep the
/// team's episodes, and only record which agents had terminated.
void GroupLearner::divide(Group& group, int environment, const Transition& team) const {
  const std::size_t members = group.members.size();
  const bool together = vdn_ && members > 1;
  const std::span own = std::span(group.transitions).subspan(environment * members, members);
  bool starts = team.starts_episode;
  for (std::size_t member = 0; member < members; ++member) {
    own[member].skipped = true;
    if (team.skipped) continue;
    const int agent = group.members[member];
    const std::size_t row = environment * members + member;
    const Share& share = plan_.groups.team.shares[agent];
    const std::span ending =
        team.terminations.empty() ? team.terminations : team.terminations.subspan(agent, 1);
    const std::span values = team.action.values.subspan(share.value_start, share.values());
    if (!together && !ending.empty() && ending[0] == Transition::absent) continue;
    own[member] = {
        .observation = view(group, team.observation, agent, 2 * row),
        .action = share.chooses ? Action(static_cast<int>(values[0])) : Action(values),
        .reward = team.rewards.empty() ? team.reward : team.rewards[agent],
        .next_observation = view(group, team.next_observation, agent, 2 * row + 1),
        .terminated = team.terminated || (!together && !ending.empty() && ending[0] != 0),
        .truncated = team.truncated,
        .terminations = ending};
    starts = starts || (together && !group.learner->recorder().continues(static_cast<int>(row),
                                                                         own[member].observation));
  }
  for (Transition& transition : own) transition.starts_episode = starts;
}

void GroupLearner::step(std::span<const Transition> transitions, const Lap& lap) {
  expect_one_each(transitions.size(), "transitions");
  Counts added;
  for (int i = 0; i < environments_; ++i) {
    const Transition& team = transitions[i];
    if (!team.skipped) check(team, config_.observations, config_.actions);
    for (Group& group : groups_) divide(group, i, team);
    added.steps += team.skipped ? 0 : 1;
    added.episodes += !team.skipped && (team.terminated || team.truncated) ? 1 : 0;
  }
  for (const Group& group : groups_) group.learner->check(group.transitions);
  for (Group& group : groups_) {
    group.learner->take(group.transitions, lap, &added);
    for (std::size_t row = 0; row < group.transitions.size(); ++row) {
      if (group.transitions[row].skipped && !transitions[row / group.members.size()].skipped)
        group.learner->recorder().interrupt(static_cast<int>(row));
    }
    for (int i = 0; vdn_ && i < environments_; ++i) {
      if (transitions[i].skipped || !all_took_part(transitions[i])) continue;
      const auto own =
          std::span(group.transitions).subspan(i * group.rewards.size(), group.rewards.size());
      std::ranges::transform(own, group.rewards.begin(), &Transition::reward);
      group.rivalry.add(i, group.rewards);
    }
  }
}

void GroupLearner::learn(std::int64_t updates) {
  for (const Group& group : groups_) group.learner->learn(updates);
}

void GroupLearner::add_demonstrations(std::span<const Transition> /*transitions*/) {
  refuse("a team that has team.networks takes no demonstrations");
}

void GroupLearner::update_target(float tau) {
  for (const Group& group : groups_) group.learner->update_target(tau);
}

Policy GroupLearner::policy() {
  Models models;
  for (const Group& group : groups_) models.push_back(model_of(group.learner->policy()));
  return policy_of(join_groups(config_, plan_.numbers, models));
}

void GroupLearner::set_weights(const Policy& policy) {
  const std::shared_ptr<const PolicyModel> own = model_of(this->policy());
  const std::shared_ptr<const PolicyModel> given = model_of(policy);
  (void)given->block_for(own->settings, own->network);
  for (const Group& group : groups_) {
    const std::shared_ptr<const PolicyModel> actor = given->actor(group.members[0]);
    const std::shared_ptr<const PolicyModel> form = model_of(group.learner->policy());
    group.learner->set_weights(policy_of(std::make_shared<PolicyModel>(
        form->settings, form->network, actor->block(), actor->normalisation,
        actor->log_std.empty() ? form->log_std : actor->log_std)));
  }
}

Statistics GroupLearner::stats() {
  const auto count = static_cast<float>(groups_.size());
  Statistics mean = {};
  for (const Group& group : groups_) {
    const Statistics own = group.learner->stats();
    mean.loss += own.loss / count;
    mean.q += own.q / count;
    mean.td_error += own.td_error / count;
    mean.loss_sum += own.loss_sum / count;
    mean.rejected_priorities += own.rejected_priorities;
  }
  return mean;
}

std::map<std::string, double> GroupLearner::diagnostics() const {
  std::map<std::string, double> means;
  for (const Group& group : groups_) {
    for (const auto& [name, value] : group.learner->diagnostics())
      means[name] += value / static_cast<double>(groups_.size());
  }
  return means;
}

void GroupLearner::compare_with_ranks(bool now) {
  for (const Group& group : groups_) group.learner->compare_with_ranks(now);
}

double GroupLearner::bytes_for(std::int64_t steps) const {
  double bytes = 0;
  for (const Group& group : groups_)
    bytes += group.learner->bytes_for(steps * std::ssize(group.members));
  return bytes;
}

/// Each group saves its own counts. A copy goes at the top level, where every checkpoint has them.
bool GroupLearner::visit(const Archive& archive, bool with_replay) {
  Counts counts = first().counts();
  visit_counts(archive.in("counts"), counts);
  bool has_replay = true;
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    has_replay &= groups_[i].learner->visit(archive.in(fmt::format("groups.{}", i)), with_replay);
  }
  return has_replay;
}

std::vector<Warning> GroupLearner::noticed() const {
  std::vector<Warning> all;
  for (const Group& group : groups_) {
    add_new_kinds(group.learner->noticed(), all);
    if (const std::optional<int> rival = group.rivalry.rival()) {
      add_new_kinds(
          {warning_of_rival(group.members[*rival],
                            "Set team.vdn to false, or give each side a group of its own")},
          all);
    }
  }
  return all;
}

std::vector<Warning> GroupLearner::examine(const Counts& start) {
  std::vector<Warning> all = noticed();
  for (const Group& group : groups_) add_new_kinds(group.learner->examine(start), all);
  return all;
}

}  // namespace qflint
