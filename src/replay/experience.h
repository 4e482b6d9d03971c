#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "replay/batch.h"
#include "replay/goal_judge.h"
#include "replay/recorder.h"
#include "replay/sampler.h"
#include "replay/store.h"
#include "replay/unpacker.h"

namespace qflint {

/// The settings of an agent that bear on its replay.
struct ExperienceSettings {
  std::int64_t seed;
  int environments;
  int batch_size;
  double gamma;
  FrameSettings frames;
  ReplaySettings replay;

  /// From any settings that have these fields.
  template <class AgentSettings>
  static ExperienceSettings of(const AgentSettings& settings) {
    return {settings.seed,  settings.environments, settings.batch_size,
            settings.gamma, settings.frames,       settings.replay};
  }
};

/// A replay on a device: the store, its sampler and the batch that they fill. One draw is
///
///   select()   judge_goals()   gather()   [the learner writes td_errors]   update_priorities()
///
/// All but `judge_goals` only queue work, and so can be recorded.
class Experience {
 public:
  /// Refuses settings that do not suit the spaces, and a replay that would not fit in memory.
  Experience(kernels::Device& device, const ObservationSpace& observations,
             const ActionSpace& actions, const ExperienceSettings& settings);

  [[nodiscard]] Recorder& recorder() { return recorder_; }
  [[nodiscard]] const Frames& frames() const { return frames_; }
  [[nodiscard]] DeviceBatch& batch() { return batch_; }
  [[nodiscard]] SlotSampler& sampler() { return sampler_; }
  [[nodiscard]] int size() const { return store_.size(); }

  /// As Recorder::add.
  bool add(int environment, const Transition& transition);

  [[nodiscard]] std::vector<Warning> warnings() const;

  /// About how much the store holds after this many steps.
  [[nodiscard]] double bytes_for(std::int64_t steps) const;

  /// The device's count of batches drawn.
  [[nodiscard]] const std::uint64_t* draws() const { return draws_.data(); }

  /// Brings the device up to date with what has been added, before a draw. If first priorities are
  /// TD errors, new transitions go through the batch, and `evaluate(rows)` writes their td_errors.
  void commit(const std::function<void(int rows)>& evaluate);

  void select();
  void gather();
  void update_priorities() { sampler_.update_priorities(batch_, batch_.rows); }

  /// Whether the host has a part in each draw, between `select` and `gather`.
  [[nodiscard]] bool has_judge() const { return judge_.has_value(); }
  void judge_goals();

  /// Gives whether the archive has the contents. If it loads none, the replay is left empty.
  bool visit(const Archive& archive, bool with_contents);

 private:
  void gather(const kernels::Selection& selection);
  void evaluate_newcomers(const std::function<void(int rows)>& evaluate);

  kernels::Device& device_;
  float gamma_;
  bool first_priority_is_td_error_;
  kernels::Buffer<std::uint64_t> draws_;
  Frames frames_;
  Store store_;
  Recorder recorder_;
  SlotSampler sampler_;
  DeviceBatch batch_;
  Unpacker unpacker_;
  Unpacker next_unpacker_;
  std::optional<GoalJudge> judge_;
  RewardAudit audit_;
  kernels::Selection selection_;
  std::vector<std::int32_t> newcomers_;
};

}  // namespace qflint
