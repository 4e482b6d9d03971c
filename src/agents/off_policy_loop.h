#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "agents/loop.h"
#include "replay/replay_buffer.h"

namespace qflint {

/// Stores every step in a replay buffer, and makes `updates` updates every `learn_every` steps.
class OffPolicyLoop final : public Loop {
 public:
  using MakeAlgorithm = std::function<std::unique_ptr<OffPolicyAlgorithm>(DeviceBatch&)>;

  OffPolicyLoop(AgentCore& core, WindowShape window, const MakeAlgorithm& make_algorithm);

  [[nodiscard]] Algorithm& algorithm() override { return *algorithm_; }
  [[nodiscard]] const StoreShape& shape() const override { return buffer_.shape(); }
  [[nodiscard]] std::unique_ptr<Round> record(const std::function<void()>& collect,
                                              const kernels::StepBatch& steps,
                                              int time_limit) override;
  [[nodiscard]] std::unique_ptr<Round> record_for_host(const std::function<void()>& collect,
                                                       const kernels::StepBatch& steps) override;
  void catch_up() override;
  void watch(const Transition& transition) override { buffer_.audit(transition); }
  void learn(std::int64_t updates) override;
  void add_demonstrations(std::span<const Transition> transitions) override;
  [[nodiscard]] std::int64_t demonstrations() override { return buffer_.demonstrations().size(); }
  void update_target(float tau) override;
  [[nodiscard]] std::int64_t rejected_priorities() override {
    return buffer_.sampler().rejected_priorities();
  }
  [[nodiscard]] double bytes_for(std::int64_t steps) const override {
    return buffer_.bytes_for(steps);
  }
  bool visit(const Archive& archive, bool with_contents, Recorder& recorder) override;
  [[nodiscard]] std::vector<Warning> noticed() const override { return buffer_.warnings(); }
  void examine(const Counts& start, std::vector<Warning>& found) override;

  /// The TD error of one validated transition with a discrete action. The transition is not stored.
  float td_error(const Transition& transition, Recorder& recorder);

 private:
  class Recorded;

  struct Cadence {
    BufferSettings buffer;
    std::int64_t learning_starts;
    int learn_every;
    int updates;
    TargetSettings target;
    bool overlap;
    DemonstrationSettings demonstrations;
  };

  /// One recording for each phase of the algorithm's period at which the updates can start.
  using Phased = std::vector<std::unique_ptr<kernels::Recording>>;

  static Cadence cadence_of(const AgentSettings& agent, WindowShape window);

  /// These three queue work.
  void prepare();
  void update(std::int64_t first, std::int64_t count);
  void follow_target_clock();

  /// Splits the batch between the replay buffer and the demonstrations. It records the updates
  /// again if the split changes, or if the demonstrations have `moved` in memory.
  void compose_batch(bool with_replay, bool moved = false);
  void record_updates();
  void learn_offline(std::int64_t updates);

  Phased record_phases(const std::function<void(int first)>& work);
  void launch(const Phased& recordings, std::int64_t updates);
  void launch_updates(std::int64_t updates);
  void finish_round(std::int64_t updates);

  /// The two numbers of updates that a step of every environment can make due.
  [[nodiscard]] std::array<std::int64_t, 2> usual_updates() const;
  [[nodiscard]] std::int64_t updates_due(int steps) const;
  /// The replay buffer's size. With several ranks it is the smallest, since they update together.
  [[nodiscard]] int least_size();
  [[nodiscard]] bool surely_holds_more_than(int size, int time_limit) const;
  [[nodiscard]] std::string why_no_update();

  AgentCore& core_;
  Counts& counts_;
  Cadence cadence_;
  ReplayBuffer buffer_;
  std::unique_ptr<OffPolicyAlgorithm> algorithm_;
  std::vector<Learnt> learnt_;
  /// The count that the target networks have caught up with. It lags if a goal's judge threw.
  kernels::Buffer<std::int64_t> target_clock_;
  kernels::Buffer<float> due_tau_;
  /// The step at which the buffer was last empty: nonzero if it was loaded without its contents.
  std::int64_t replay_start_ = 0;
  /// A lower bound on the number of steps that every ring has been given.
  std::int64_t least_steps_ = 0;
  bool has_batch_ = false;      ///< Whether an update has run since construction or loading.
  std::int64_t postponed_ = 0;  ///< The latest round's updates, if they are not yet queued.
  int recordings_ = 0;          ///< How many times the updates have been recorded.
  std::map<std::int64_t, Phased, std::greater<>> bursts_;  ///< Keyed by their number of updates.
  std::unique_ptr<kernels::Recording> preparation_;        ///< Null if it would be empty.
  std::unique_ptr<kernels::Recording> targets_;
  /// With a custom goal judge, the sampling that must run before the host calls the judge.
  std::unique_ptr<kernels::Recording> selection_;
};

}  // namespace qflint
