#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "agents/group_configs.h"
#include "agents/single_learner.h"

namespace qflint {

/// Multi-agent training with weights shared within each group. Each group has an ordinary learner,
/// which treats each member as one more environment. With PPO and a global state, this is MAPPO (Yu
/// et al., 2022).
class GroupLearner final : public Learner {
 public:
  using Make = std::function<std::unique_ptr<SingleLearner>(const AgentConfig&)>;

  GroupLearner(AgentConfig config, const Make& make);

  [[nodiscard]] SingleLearner& first() override { return *groups_[0].learner; }
  [[nodiscard]] const AgentConfig& config() const override { return config_; }
  [[nodiscard]] kernels::Device& device() const override { return groups_[0].learner->device(); }
  [[nodiscard]] int environments() const override { return environments_; }

  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration exploration) override;
  void step(std::span<const Transition> transitions, const Lap& lap) override;
  void learn(std::int64_t updates) override;
  void add_demonstrations(std::span<const Transition> transitions) override;
  void update_target(float tau) override;
  [[nodiscard]] Policy policy() override;
  void set_weights(const Policy& policy) override;
  [[nodiscard]] Statistics stats() override;
  [[nodiscard]] std::map<std::string, double> diagnostics() const override;
  void compare_with_ranks(bool now) override;
  [[nodiscard]] double bytes_for(std::int64_t steps) const override;
  bool visit(const Archive& archive, bool with_replay) override;
  [[nodiscard]] std::vector<Warning> noticed() const override;
  [[nodiscard]] std::vector<Warning> examine(const Counts& start) override;

 private:
  /// `observations`, `actions` and `transitions` are [environments][members].
  struct Group {
    std::unique_ptr<SingleLearner> learner;
    std::vector<int> members;
    std::vector<Observation> observations;
    std::vector<Action> actions;
    std::vector<Transition> transitions;
    std::vector<float> joined;  ///< Two observations per row, each with the global state appended.
    Rivalry rivalry;
    std::vector<float> rewards;  ///< The members' rewards for one step.
  };

  /// One agent's observation. If it includes the global state, it is built at `place` in `joined`.
  Observation view(Group& group, const Observation& team, int agent, std::size_t place) const;
  void divide(Group& group, int environment, const Transition& team) const;

  AgentConfig config_;
  GroupConfigs plan_;
  bool vdn_;
  std::vector<Group> groups_;
  int environments_;
  std::vector<float> values_;  ///< The latest actions.
};

}  // namespace qflint
