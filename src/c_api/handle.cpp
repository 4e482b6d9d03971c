#include "c_api/handle.h"

#include <utility>

#include "core/space.h"

namespace qflint::c {

Goal::Judge Judge::forwarding_to(std::shared_ptr<const Judge> judge) {
  return [judge = std::move(judge)](std::span<const float> achieved, std::span<const float> desired,
                                    std::span<float> rewards, std::span<std::uint8_t> successes) {
    judge->function(judge->data, achieved.data(), desired.data(), rewards.size(), rewards.data(),
                    successes.data());
  };
}

qflint_status Transitions::read(const qflint_transition* given, qflint_error* error) {
  const std::size_t agents = agent_count(actions_);
  for (std::size_t row = 0; row < rows_.size(); ++row) {
    const qflint_transition& own = given[row];
    if (own.skipped != 0) {
      rows_[row] = {.observation = {}, .action = {}, .next_observation = {}, .skipped = true};
      continue;
    }
    qflint_status status = views_.read(2 * row, own.observation, error);
    if (status == QFLINT_OK) status = views_.read(2 * row + 1, own.next_observation, error);
    if (status != QFLINT_OK) return status;
    if (actions_.continuous() && any_null(error, {{"action", own.action}}))
      return QFLINT_NULL_POINTER;
    if (!actions_.continuous() && own.action != nullptr) {
      return report(error, QFLINT_BAD_ARGUMENT, "this agent's actions are discrete: set `choice`");
    }
    rows_[row] = {
        .observation = views_[2 * row],
        .action = actions_.continuous() ? Action(std::span(own.action, actions_.low.size()))
                                        : Action(own.choice),
        .reward = own.reward,
        .next_observation = views_[2 * row + 1],
        .terminated = own.terminated != 0,
        .truncated = own.truncated != 0,
        .rewards = {own.agent_rewards, own.agent_rewards != nullptr ? agents : 0},
        .terminations = {own.agent_terminations, own.agent_terminations != nullptr ? agents : 0},
        .starts_episode = own.starts_episode != 0};
  }
  return QFLINT_OK;
}

}  // namespace qflint::c
