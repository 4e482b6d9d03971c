#pragma once

#include <memory>
#include <vector>

#include "agents/learner.h"
#include "agents/single_learner.h"
#include "envs/device_envs.h"
#include "train/collector.h"

namespace qflint {

/// For a task that is written for the agent's device. Resetting, acting, stepping, storing and
/// learning are one recording, and the host copies nothing until it is asked for news.
class DeviceCollector final : public Collector {
 public:
  /// The environments, if they are all of one such task and the agent sees them as they are.
  /// Otherwise it gives none.
  static std::vector<envs::DynamicsEnv*> batch_of(VectorEnv& envs, const SingleLearner& learner);

  /// `hosts` give the batch its first states, and its form in a checkpoint.
  DeviceCollector(SingleLearner& learner, std::vector<envs::DynamicsEnv*> hosts, std::int64_t seed);
  DeviceCollector(const DeviceCollector&) = delete;
  DeviceCollector& operator=(const DeviceCollector&) = delete;
  ~DeviceCollector() override;

  void step(Learner& learner, const Lap& lap) override;
  [[nodiscard]] bool runs_ahead() const override { return true; }
  void check() override;
  std::optional<Score> take_score() override;
  [[nodiscard]] CollectorState save_state() override;

 private:
  void restore_sums(const CollectorState& state) override;
  void restore_environments(const CollectorState& state) override;
  void start(std::int64_t steps) override;

  /// Queues all that comes before storing.
  void collect(const Lap& lap);
  [[nodiscard]] kernels::StepBatch steps() const;
  /// Gives how many episodes of the agent's it cuts short.
  int lend();
  [[nodiscard]] int all_rows() const { return rows_ * learner_.config().rank_count(); }
  void watch_random_play(envs::DynamicsEnv& env);

  SingleLearner& learner_;
  Actor& actor_;
  std::vector<envs::DynamicsEnv*> hosts_;
  const detail::TaskDescription& task_;
  std::int64_t seed_;
  int rows_;
  envs::DeviceEnvs envs_;
  envs::DeviceEnvs::Places places_;  ///< Only its flags and observations are kept up.
  kernels::Buffer<double> returns_;
  kernels::Buffer<double> finished_returns_;
  kernels::Buffer<std::int64_t> lengths_;
  kernels::Buffer<kernels::EpisodeSums> finished_;
  Tally restored_;                           ///< Episodes that the host had summed before a resume.
  kernels::Buffer<std::uint8_t> all_flags_;  ///< Of every rank, if there are several.
  std::unique_ptr<Round> round_;
  std::unique_ptr<Round> storing_;  ///< The same without `collect`, for a round in two parts.
  bool lent_ = false;
};

}  // namespace qflint
