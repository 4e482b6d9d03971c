// Several environments that step together, and write what they see in place.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qflint/env.hpp"

namespace qflint {

/// An observation of each environment, with its mask.
class QFLINT_API ObservationBatch {
 public:
  ObservationBatch(const ObservationSpace& observations, const ActionSpace& actions, int rows);
  ObservationBatch(ObservationBatch&& other) noexcept;
  ObservationBatch& operator=(ObservationBatch&& other) noexcept;
  ~ObservationBatch();

  [[nodiscard]] int rows() const;

  /// Every row, end to end, to be written in place. Each throws for a space of another type.
  [[nodiscard]] std::span<float> floats();
  [[nodiscard]] std::span<std::uint8_t> pixels();
  /// [rows][actions], if the action space is masked. At first they allow every action.
  [[nodiscard]] std::span<std::uint8_t> masks();

  /// Copies an observation of any type, text and parts too, and refuses one that does not fit.
  void set(int row, const Observation& observation);

  /// A view, which lasts until that row is next written.
  [[nodiscard]] Observation operator[](int row) const;

 private:
  struct QFLINT_HIDDEN State;
  std::unique_ptr<State> state_;
};

/// What a step of every environment led to. Each member has an entry for each environment.
struct QFLINT_API VectorStep {
  VectorStep(const ObservationSpace& seen, const ActionSpace& actions, int size);

  /// What each acts on next. Where an episode has ended, that is the next one's first observation.
  /// Every row must be written at each step, since this is not the same memory each time.
  ObservationBatch observations;
  /// The last observation of an episode. It is read only where one has ended.
  ObservationBatch final_observations;
  std::vector<float> rewards;
  std::vector<std::uint8_t> terminated;  ///< These two are as in a Transition.
  std::vector<std::uint8_t> truncated;

  /// The rest may be left as they are. This says that an environment ignored its action and only
  /// started an episode, as Gymnasium's vectors do after an ending. Just its observation is read.
  std::vector<std::uint8_t> skipped;
  std::vector<std::optional<bool>> successes;  ///< These two are as in a Step.
  std::vector<std::optional<bool>> invalid;
  /// These are empty unless a team's environment resizes them to [environments][agents].
  std::vector<float> agent_rewards;
  std::vector<std::uint8_t> agent_terminations;
};

/// Environments of one task. Each starts a new episode by itself when its last has ended.
class QFLINT_API VectorEnv {
 public:
  virtual ~VectorEnv() = default;

  [[nodiscard]] virtual int size() const = 0;
  /// These are the spaces of one environment.
  [[nodiscard]] virtual ObservationSpace observation_space() const = 0;
  [[nodiscard]] virtual ActionSpace action_space() const = 0;

  /// Starts an episode in each. There is a seed for each, or else none, to carry their random
  /// sequences on.
  virtual void reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) = 0;
  virtual void step(std::span<const Action> actions, VectorStep& step) = 0;

  /// These three are as in Env, for one of the environments.
  [[nodiscard]] virtual double score(int index, std::span<const double> returns) const;
  [[nodiscard]] virtual std::optional<std::string> save_state(int index) const;
  virtual void restore_state(int index, std::string_view state);
};

/// Steps each of some environments in turn. New ones from one library become a single batch.
[[nodiscard]] QFLINT_API std::unique_ptr<VectorEnv> make_vector_env(
    std::vector<std::unique_ptr<Env>> envs);

}  // namespace qflint
