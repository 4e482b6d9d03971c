#pragma once

#include <memory>
#include <vector>

#include "agents/learner.h"
#include "agents/single_learner.h"
#include "envs/device_envs.h"
#include "train/collector.h"

namespace qflint {

/// The collector for a task that runs on the agent's device. Resetting, acting, stepping, storing
/// and learning are one recording, and the host copies nothing until it is asked for results.
class DeviceCollector final : public Collector {
 public:
  /// Returns the environments if they all run one such task and the agent needs no preprocessing of
  /// their observations. Otherwise it returns an empty list.
  static std::vector<envs::DynamicsEnv*> batch_of(VectorEnv& envs, const SingleLearner& learner);

  /// `hosts` are host copies of the environments, which give initial states and save checkpoints.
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

  /// Queues the part of a round that comes before storing.
  void collect(const Lap& lap);
  [[nodiscard]] kernels::StepBatch steps() const;
  /// Calls SingleLearner::lend. Returns how many of the agent's episodes that cuts short.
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
  envs::DeviceEnvs::Places places_;  ///< Only its flags and observations are kept current.
  kernels::Buffer<double> returns_;
  kernels::Buffer<double> finished_returns_;
  kernels::Buffer<std::int64_t> lengths_;
  kernels::Buffer<kernels::EpisodeSums> finished_;
  Tally restored_;                           ///< Episodes that the host had summed before a resume.
  kernels::Buffer<std::uint8_t> all_flags_;  ///< Every rank's flags, if there are several ranks.
  std::unique_ptr<Round> round_;
  std::unique_ptr<Round> storing_;  ///< `round_` without `collect`, for a round run in two parts.
  bool lent_ = false;
};

}  // namespace qflint
