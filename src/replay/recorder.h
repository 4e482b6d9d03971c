#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "nn/frame_stack.h"
#include "nn/message.h"
#include "qflint/transition.hpp"
#include "replay/store.h"

namespace qflint {

/// Converts transitions from the host into a batch of steps on a device. It tracks each
/// environment's latest frames, so that each observation is preprocessed and stored only once.
class Recorder {
 public:
  /// The batch has `rows` rows.
  Recorder(kernels::Device& device, const StoreShape& shape, const ObservationSpace& observations,
           const ActionSpace& actions, const Frames& frames, int rows);

  /// Refuses a transition that does not fit the spaces, or that holds a number that is not finite.
  void check(const Transition& transition) const;
  void check(const Observation& observation) const;

  /// Writes a validated transition into a row. If it does not start where the environment's last
  /// one ended, that episode is cut there and a new one begins, so unrelated steps are never
  /// joined. Returns whether an episode was cut.
  bool add(int environment, const Transition& transition, int row);

  /// Queues the copy of every row to the device, where `steps` finds them.
  void upload();
  [[nodiscard]] kernels::StepBatch steps() const;

  /// Sets an environment's latest observation, as when its steps were stored by another route. That
  /// route must not use frame stacking.
  void stand_at(int environment, const Observation& observation, bool open);
  [[nodiscard]] bool is_open(int environment) const { return episodes_[environment].open; }

  /// Whether an episode is open, and this is its latest observation.
  bool continues(int environment, const Observation& observation) {
    return is_at(episodes_[environment], observation);
  }
  /// Whether an episode is open, and this is not its latest observation.
  bool abandons(int environment, const Observation& observation);

  /// Ensures that the next observation, if it is of floats, does not continue the episode.
  void interrupt(int environment);

  void visit(const Archive& archive, const SavedBooks& books);

  /// Call this after the store has been cleared.
  void forget_episodes();

  /// The frame stack for an observation, including the preceding frames if those were added. It is
  /// valid until the next call.
  std::span<const std::byte> stack_at(int environment, const Observation& observation);
  /// The same for a transition's next observation.
  std::span<const std::byte> stack_after(int environment, const Transition& transition);

  /// The observation's action mask, or an all-legal mask if it has none.
  [[nodiscard]] std::span<const std::uint8_t> learnt_mask(const Observation& observation) const;

 private:
  struct Episode {
    FrameStack stack;
    std::vector<std::byte> latest;  ///< The `identity` of the newest observation in the stack.
    bool open = false;
  };

  /// The bytes by which observations are compared: their own, or for text and multi-part
  /// observations, those of a frame made without resizing.
  std::span<const std::byte> identity(const Observation& observation);
  bool is_at(const Episode& episode, const Observation& observation);

  /// The message fields that hold one observation per row.
  struct FrameFields {
    Message::Field<std::uint8_t> masks;
    Message::Field<std::byte> frames;
  };

  FrameFields add_frame_fields();
  void write_newest(const Episode& episode, const Observation& observation, FrameFields to,
                    std::size_t row);
  void write_outcome(const Transition& transition, std::size_t row);
  const FrameStack& stack_for(int environment, const Observation& observation);

  StoreShape shape_;
  std::size_t rows_;
  ObservationSpace observations_;
  ActionSpace actions_;
  const Frames& frames_;
  FrameMaker maker_;
  FrameStack scratch_;
  std::optional<FrameMaker> identity_maker_;
  std::vector<std::byte> identity_;
  std::vector<Episode> episodes_;
  std::vector<std::uint8_t> all_legal_;

  Message message_;
  Message::Field<std::uint8_t> flags_ = message_.add<std::uint8_t>(rows_);
  Message::Field<std::uint32_t> actions_field_ =
      message_.add<std::uint32_t>(rows_ * shape_.action_size);
  Message::Field<float> rewards_ = message_.add<float>(rows_ * shape_.agents);
  Message::Field<std::uint8_t> terminated_ = message_.add<std::uint8_t>(rewards_.size);
  FrameFields next_ = add_frame_fields();
  FrameFields first_ = add_frame_fields();  ///< Last, since most uploads can leave it out.
  bool any_starts_ = false;
};

}  // namespace qflint
