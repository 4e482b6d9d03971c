#pragma once

#include <memory>
#include <typeinfo>
#include <vector>

#include "envs/hosted_env.h"
#include "qflint/vector_env.hpp"

namespace qflint {

/// The adapter from Env to VectorEnv.
class EnvList final : public VectorEnv {
 public:
  explicit EnvList(std::vector<std::unique_ptr<Env>> envs);

  [[nodiscard]] int size() const override { return static_cast<int>(envs_.size()); }
  [[nodiscard]] Env& operator[](int index) const { return *envs_[index]; }

  [[nodiscard]] ObservationSpace observation_space() const override {
    return envs_[0]->observation_space();
  }
  [[nodiscard]] ActionSpace action_space() const override { return envs_[0]->action_space(); }

  void reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) override;
  void step(std::span<const Action> actions, VectorStep& step) override;

  /// The two halves of `step`. Between them, an environment whose episode has ended is still in its
  /// final state.
  void advance(std::span<const Action> actions, VectorStep& step);
  void reset_ended(VectorStep& step);

  [[nodiscard]] double score(int index, std::span<const double> returns) const override {
    return envs_.at(index)->score(returns);
  }
  [[nodiscard]] std::optional<std::string> save_state(int index) const override {
    return envs_.at(index)->save_state();
  }
  void restore_state(int index, std::string_view state) override {
    envs_.at(index)->restore_state(state);
  }

 private:
  std::vector<std::unique_ptr<Env>> envs_;
  std::vector<const HostedEnv*> hosted_;  ///< Null for each environment that is not hosted.
};

/// Refuses a step whose arrays do not match `size` environments.
void check(const VectorStep& step, int size);

/// Steps the environments, checks the step, and calls `read`. An EnvList resets only after `read`,
/// since an Env's score can depend on its final state. So `read` must not look at the observation
/// that follows an episode's end.
template <class Read>
void step_and_read(VectorEnv& envs, std::span<const Action> actions, VectorStep& step,
                   const Read& read) {
  auto* list = typeid(envs) == typeid(EnvList) ? static_cast<EnvList*>(&envs) : nullptr;
  list != nullptr ? list->advance(actions, step) : envs.step(actions, step);
  check(step, static_cast<int>(actions.size()));
  read();
  if (list != nullptr) list->reset_ended(step);
}

/// One environment's row of a checked step. If its episode ended, the observation is the final one.
Step step_of(const VectorStep& step, int row);

}  // namespace qflint
