#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "replay/batch.h"
#include "replay/demonstrations.h"
#include "replay/goal_judge.h"
#include "replay/recorder.h"
#include "replay/sampler.h"
#include "replay/store.h"
#include "replay/unpacker.h"
#include "replay/windows.h"

namespace qflint {

/// The settings of an agent that bear on its replay.
struct BufferSettings {
  std::int64_t seed;
  int environments;
  int batch_size;
  double gamma;
  FrameSettings frames;
  ReplaySettings replay;
  WindowShape window = {};

  [[nodiscard]] int rows() const { return batch_size * window.rows(); }

  /// From any settings that have these fields.
  template <class AgentSettings>
  static BufferSettings of(const AgentSettings& settings) {
    return {settings.seed,  settings.environments, settings.batch_size,
            settings.gamma, settings.frames,       settings.replay};
  }
};

/// A replay on a device: the store, its sampler, any demonstrations, and the batch that they fill.
/// Its work comes as
///
///   store() ...   prepare()   rank_newcomers()   and then for each update:
///   select()   judge_goals()   gather()   [the algorithm writes td_errors]   update_priorities()
///
/// `rank_newcomers` and `judge_goals` are the host's, and do nothing unless a setting asks for
/// them. The rest only queue work, and so can be recorded.
class ReplayBuffer {
 public:
  /// Refuses settings that do not suit the spaces, and a replay that would not fit in memory.
  ReplayBuffer(kernels::Device& device, const ObservationSpace& observations,
               const ActionSpace& actions, const Frames& frames, const BufferSettings& settings,
               Counters& counters);

  [[nodiscard]] const StoreShape& shape() const { return store_.shape(); }
  [[nodiscard]] DeviceBatch& batch() { return batch_; }
  [[nodiscard]] SlotSampler& sampler() { return sampler_; }

  [[nodiscard]] Demonstrations& demonstrations() { return demonstrations_; }
  [[nodiscard]] bool has_windows() const { return windows_.has_value(); }

  /// Has demonstrations fill so many rows of each batch. Updates must then be recorded again.
  void reserve_rows(int demonstrations);
  /// Queues the gathering of some that follow each other, into the batch's first rows.
  void gather_demonstrations(int first, int rows);

  void store(const kernels::StepBatch& steps) { store_.add(steps); }

  /// Compares a checked transition's reward with what hindsight would pay for it.
  void audit(const Transition& transition);
  [[nodiscard]] float learnt_reward(float reward) const;

  /// The transitions that can be sampled. It waits for the device.
  [[nodiscard]] int size();
  /// As of the latest `size`.
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// About how much the store holds after this many steps.
  [[nodiscard]] double bytes_for(std::int64_t steps) const;

  void prepare() { sampler_.prepare(); }

  /// If first priorities are TD errors, new transitions go through the batch, and `td_errors(rows)`
  /// writes theirs.
  void rank_newcomers(const std::function<void(int rows)>& td_errors);
  [[nodiscard]] bool ranks_newcomers() const { return first_priority_is_td_error_; }

  void select();
  void gather();
  void update_priorities();

  void judge_goals();
  [[nodiscard]] bool has_judge() const { return judge_.has_value(); }

  /// Gives the rings if the archive has the contents. If it loads none, the replay is left empty.
  std::optional<std::vector<kernels::Ring>> visit(const Archive& archive, bool with_contents,
                                                  Recorder& recorder);

 private:
  /// Into the batch from one of its rows on, and then into the form that networks read.
  void gather(const kernels::Selection& selection, std::size_t first);
  void unpack(int rows);
  void seat_judge();
  [[nodiscard]] Drawn drawn() const {
    return windows_ ? windows_->drawn() : batch_.drawn(batch_.replayed);
  }

  kernels::Device& device_;
  const Frames& frames_;
  kernels::Buffer<std::uint64_t>& draws_;
  std::uint64_t seed_;
  std::optional<Goal> goal_;
  int action_count_;
  float gamma_;
  bool first_priority_is_td_error_;
  bool outgrown_ = false;
  Store store_;
  SlotSampler sampler_;
  Demonstrations demonstrations_;
  DeviceBatch batch_;
  std::optional<Windows> windows_;
  Unpacker unpacker_;
  Unpacker next_unpacker_;
  std::optional<GoalJudge> judge_;
  RewardAudit audit_;
  kernels::Selection selection_;
  kernels::Selection demonstrated_ = {};
  std::vector<std::int32_t> newcomers_;
};

}  // namespace qflint
