#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "nn/frame_stack.h"
#include "qflint/transition.hpp"
#include "replay/store.h"

namespace qflint {

/// Turns transitions, as environments give them, into the store's episodes. It follows each
/// environment's latest frames, so that each observation is prepared and stored only once.
class Recorder {
 public:
  Recorder(Store& store, const ObservationSpace& observations, const ActionSpace& actions,
           const Frames& frames, bool clip_rewards);

  /// Refuses a transition that does not fit the spaces, or that holds a number that is not finite.
  void check(const Transition& transition) const;
  void check(const Observation& observation) const;

  /// Stores a checked transition. If it does not start where the environment's last one ended, that
  /// episode is cut there and a new one begins: two unrelated steps are never joined. Gives whether
  /// one was cut.
  bool add(int environment, const Transition& transition);

  /// Whether an episode is open, and this observation is not where it stands.
  bool abandons(int environment, const Observation& observation);

  /// Comes after the store's.
  void visit(const Archive& archive);

  /// For a store that has been cleared.
  void forget_episodes();

  [[nodiscard]] const Frames& frames() const { return frames_; }
  [[nodiscard]] const ActionSpace& actions() const { return actions_; }

  /// The stack for an observation: it, on top of the frames that led to it if those were
  /// added. Valid until the next call.
  std::span<const std::byte> stack_at(int environment, const Observation& observation);
  /// The same for a transition's next observation.
  std::span<const std::byte> stack_after(int environment, const Transition& transition);

  /// A reward or a mask as it is learnt from.
  [[nodiscard]] float learnt_reward(float reward) const;
  [[nodiscard]] std::span<const std::uint8_t> learnt_mask(const Observation& observation) const;

 private:
  struct Episode {
    FrameStack stack;
    std::vector<std::byte> latest;  ///< The identity of the observation on top of the stack.
    bool open = false;
  };

  /// What tells observations apart: their bytes, or for text and parts, a frame that is made with
  /// no resizing.
  std::span<const std::byte> identity(const Observation& observation);
  bool is_at(const Episode& episode, const Observation& observation);

  Frame newest_frame(const Episode& episode, const Observation& observation);
  Outcome outcome_of(const Transition& transition);
  const FrameStack& stack_for(int environment, const Observation& observation);

  Store& store_;
  ObservationSpace observations_;
  ActionSpace actions_;
  const Frames& frames_;
  bool clip_rewards_;
  FrameMaker maker_;
  FrameStack scratch_;
  std::optional<FrameMaker> identity_maker_;
  std::vector<std::byte> identity_;
  std::vector<Episode> episodes_;
  std::vector<std::byte> compact_frame_;
  std::vector<std::uint8_t> all_legal_;
  std::vector<std::uint32_t> action_;
  std::vector<float> rewards_;
  std::vector<std::uint8_t> terminated_;
};

}  // namespace qflint
