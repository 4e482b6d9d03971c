#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "agents/learner.h"
#include "agents/rivalry.h"

namespace qflint {

/// One loop with its algorithm and buffer. It validates observations and transitions that come from
/// the host, and copies them to the device.
class SingleLearner final : public Learner {
 public:
  SingleLearner(std::unique_ptr<AgentCore> core, std::unique_ptr<Loop> loop);

  static SingleLearner& of(const Agent& agent) { return Learner::of(agent).first(); }

  [[nodiscard]] SingleLearner& first() override { return *this; }
  [[nodiscard]] AgentCore& core() const { return *core_; }
  [[nodiscard]] const AgentConfig& config() const override { return core_->config; }
  [[nodiscard]] kernels::Device& device() const override { return core_->device; }
  [[nodiscard]] Loop& loop() const { return *loop_; }
  [[nodiscard]] Algorithm& algorithm() const { return loop_->algorithm(); }
  [[nodiscard]] int environments() const override { return actor_.batch().rows(); }

  void act(std::span<const Observation> observations, std::span<Action> actions,
           Exploration exploration) override;
  void step(std::span<const Transition> transitions, const Lap& lap) override;
  void learn(std::int64_t updates) override;
  void add_demonstrations(std::span<const Transition> transitions) override;
  void update_target(float tau) override;
  [[nodiscard]] Policy policy() override;
  void set_weights(const Policy& policy) override;
  [[nodiscard]] Statistics stats() override;
  [[nodiscard]] std::map<std::string, double> diagnostics() const override {
    return algorithm().diagnostics();
  }
  void compare_with_ranks(bool now) override;
  [[nodiscard]] double bytes_for(std::int64_t steps) const override {
    return loop_->bytes_for(steps);
  }
  bool visit(const Archive& archive, bool with_replay) override;
  [[nodiscard]] std::vector<Warning> noticed() const override;
  [[nodiscard]] std::vector<Warning> examine(const Counts& start) override;

  [[nodiscard]] const Counts& counts();
  [[nodiscard]] double exploration();
  [[nodiscard]] std::string describe_device() const;
  [[nodiscard]] Recorder& recorder();

  /// The two halves of `step`. For a group's learner, `of_team` is what the whole team's step adds
  /// to the counts, since each of its environments is only one agent.
  void check(std::span<const Transition> transitions) const;
  void take(std::span<const Transition> transitions, const Lap& lap,
            const Counts* of_team = nullptr);

  /// Inspects a validated transition for anything to warn about, as `step` does.
  void watch(int environment, const Transition& transition);

  /// Inspects each agent's own reward, for a team that learns one joint action from one reward.
  void watch_rewards(int environment, std::span<const float> rewards) {
    rivalry_.add(environment, rewards);
  }

  /// Lets environments on the device step without telling the host. `latest` has each one's
  /// observation, and `flags` says whether its episode has ended. An environment that is not where
  /// this agent left off is flagged as unrelated. Returns how many open episodes that cuts short.
  /// When the host next needs their state, it calls `recall`, which must call `take_back`.
  int lend(std::span<const float> latest, std::span<std::uint8_t> flags,
           std::function<void()> recall);
  void take_back(std::span<const float> latest, std::span<const std::uint8_t> flags);
  void recall();

 private:
  /// Called before exploring with correlated noise. If an observation starts a new episode though
  /// the last was never reported as ended, it must not inherit that episode's noise.
  void notice_restarts(std::span<const Observation> observations);

  void require_fully_loaded() const;
  [[nodiscard]] std::optional<Warning> warning_of_rivals() const;

  std::unique_ptr<AgentCore> core_;
  std::unique_ptr<Loop> loop_;
  Actor& actor_;
  Counts& counts_;
  Recorder recorder_;
  Rivalry rivalry_;
  /// For each environment, whether `notice_restarts` has ended its episode since its last step.
  std::vector<std::uint8_t> restarted_;
  /// For each environment, whether an on-policy actor sampled its latest action under a mask.
  std::vector<std::uint8_t> drew_masked_;
  std::unique_ptr<kernels::Recording> choice_;
  std::unique_ptr<kernels::Recording> random_choice_;  ///< For epsilon = 1: no forward pass.
  std::unique_ptr<Round> round_;
  std::function<void()> recall_;
  /// The update count at the latest comparison with other ranks.
  std::int64_t compared_updates_ = 0;
  bool half_loaded_ = false;
};

}  // namespace qflint
