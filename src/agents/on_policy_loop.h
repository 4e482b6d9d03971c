#pragma once

#include <functional>
#include <memory>

#include "agents/loop.h"

namespace qflint {

/// Collects a rollout, and then trains on it for several epochs, with one update per minibatch.
class OnPolicyLoop final : public Loop {
 public:
  using MakeAlgorithm = std::function<std::unique_ptr<OnPolicyAlgorithm>(RolloutBuffer&)>;

  OnPolicyLoop(AgentCore& core, const RolloutShape& rollout, const MakeAlgorithm& make_algorithm);

  [[nodiscard]] Algorithm& algorithm() override { return *algorithm_; }
  [[nodiscard]] const StoreShape& shape() const override { return buffer_.store_shape(); }
  [[nodiscard]] std::unique_ptr<Round> record(const std::function<void()>& collect,
                                              const kernels::StepBatch& steps,
                                              int time_limit) override;
  void watch(const Transition& /*transition*/) override {}
  void learn(std::int64_t updates) override;
  void add_demonstrations(std::span<const Transition> transitions) override;
  void update_target(float tau) override;
  [[nodiscard]] std::int64_t rejected_priorities() override { return 0; }
  [[nodiscard]] double bytes_for(std::int64_t steps) const override;
  bool visit(const Archive& archive, bool with_contents, Recorder& recorder) override;
  [[nodiscard]] std::vector<Warning> noticed() const override { return {}; }
  void examine(const Counts& start, std::vector<Warning>& found) override;

 private:
  class Recorded;

  /// These two queue work.
  void estimate();
  void epoch();

  /// The samples in a rollout, over all ranks.
  [[nodiscard]] std::int64_t whole_size() const {
    return std::int64_t{rollout_.size()} * core_.config.rank_count();
  }

  void learn_rollout();

  AgentCore& core_;
  RolloutBuffer buffer_;
  const RolloutShape& rollout_ = buffer_.shape();
  std::unique_ptr<OnPolicyAlgorithm> algorithm_;
  std::unique_ptr<kernels::Recording> estimate_;
  std::unique_ptr<kernels::Recording> epoch_;
  int rounds_ = 0;  ///< The number of rounds in the rollout so far.
};

}  // namespace qflint
