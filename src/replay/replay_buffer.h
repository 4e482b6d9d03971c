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

/// The agent's settings that affect its replay buffer.
struct BufferSettings {
  std::int64_t seed;
  int environments;
  int batch_size;
  double gamma;
  FrameSettings frames;
  ReplaySettings replay;
  WindowShape window = {};

  [[nodiscard]] int rows() const { return batch_size * window.rows(); }

  /// Copies from any settings struct that has these fields.
  template <class AgentSettings>
  static BufferSettings of(const AgentSettings& settings) {
    return {settings.seed,  settings.environments, settings.batch_size,
            settings.gamma, settings.frames,       settings.replay};
  }
};

/// A replay buffer on a device: the store, its sampler, any demonstrations, and the batch that they
/// fill. Its methods are called in this order:
///
///   store() ...   prepare()   prioritise_new_transitions()   and then for each update:
///   select()   judge_goals()   gather()   [the algorithm writes td_errors]   update_priorities()
///
/// `prioritise_new_transitions` and `judge_goals` run on the host, and do nothing unless a setting
/// needs them. The rest only queue work, and so can be recorded.
class ReplayBuffer {
 public:
  /// Refuses settings that do not suit the spaces, and a buffer that would not fit in memory.
  ReplayBuffer(kernels::Device& device, const ObservationSpace& observations,
               const ActionSpace& actions, const Frames& frames, const BufferSettings& settings,
               Counters& counters);

  [[nodiscard]] const StoreShape& shape() const { return store_.shape(); }
  [[nodiscard]] DeviceBatch& batch() { return batch_; }
  [[nodiscard]] SlotSampler& sampler() { return sampler_; }

  [[nodiscard]] Demonstrations& demonstrations() { return demonstrations_; }
  [[nodiscard]] bool has_windows() const { return windows_.has_value(); }

  /// Reserves this many rows of each batch for demonstrations. Updates must then be recorded again.
  void reserve_rows(int demonstrations);
  /// Queues gathering consecutive demonstrations into the batch's first rows.
  void gather_demonstrations(int first, int rows);

  void store(const kernels::StepBatch& steps) { store_.add(steps); }

  /// Compares a validated transition's reward with the one that hindsight would compute for it.
  void audit(const Transition& transition);
  [[nodiscard]] float learnt_reward(float reward) const;

  /// The number of transitions that can be sampled. It waits for the device.
  [[nodiscard]] int size();
  /// The warnings as of the latest call of `size`.
  [[nodiscard]] std::vector<Warning> warnings() const;

  /// The approximate size of the contents after this many steps, in bytes.
  [[nodiscard]] double bytes_for(std::int64_t steps) const;

  void prepare() { sampler_.prepare(); }

  /// If first priorities are TD errors, this gathers new transitions into the batch, has
  /// `td_errors(rows)` write their errors, and sets their priorities from those.
  void prioritise_new_transitions(const std::function<void(int rows)>& td_errors);
  [[nodiscard]] bool prioritises_new_transitions() const { return first_priority_is_td_error_; }

  void select();
  void gather();
  void update_priorities();

  void judge_goals();
  [[nodiscard]] bool has_judge() const { return judge_.has_value(); }

  /// Returns the rings if the archive has the contents. Loading without them empties the buffer.
  std::optional<std::vector<kernels::Ring>> visit(const Archive& archive, bool with_contents,
                                                  Recorder& recorder);

 private:
  /// `gather` fills the batch from row `first` on. `unpack` converts it to the networks' layout.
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
