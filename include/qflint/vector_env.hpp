// Vector environments: several environments that step together, and write observations in place.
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

/// One observation per environment, with its action mask.
class QFLINT_API ObservationBatch {
 public:
  ObservationBatch(const ObservationSpace& observations, const ActionSpace& actions, int rows);
  ObservationBatch(ObservationBatch&& other) noexcept;
  ObservationBatch& operator=(ObservationBatch&& other) noexcept;
  ~ObservationBatch();

  [[nodiscard]] int rows() const;

  /// All rows, contiguous, to be written in place. Each throws if the space has another type.
  [[nodiscard]] std::span<float> floats();
  [[nodiscard]] std::span<std::uint8_t> pixels();
  /// [rows][actions], if the action space is masked. Initially every action is legal.
  [[nodiscard]] std::span<std::uint8_t> masks();

  /// Copies an observation of any type, text and parts too, and refuses one that does not fit.
  void set(int row, const Observation& observation);

  /// A view of a row, which is valid until that row is next written.
  [[nodiscard]] Observation operator[](int row) const;

 private:
  struct QFLINT_HIDDEN State;
  std::unique_ptr<State> state_;
};

/// The result of stepping every environment. Each member has one entry per environment.
struct QFLINT_API VectorStep {
  VectorStep(const ObservationSpace& seen, const ActionSpace& actions, int size);

  /// The observations to act on next. Where an episode has ended, the first of the new episode.
  /// Write every row at each step, since this is not the same memory each time.
  ObservationBatch observations;
  /// The last observation of an episode. It is read only where one has ended.
  ObservationBatch final_observations;
  std::vector<float> rewards;
  std::vector<std::uint8_t> terminated;  ///< This and `truncated` are as in Transition.
  std::vector<std::uint8_t> truncated;

  /// The members from here on are optional. `skipped` marks an environment that ignored its action
  /// and only reset, as Gymnasium's vector environments do after an episode ends. Only its
  /// observation is read.
  std::vector<std::uint8_t> skipped;
  std::vector<std::optional<bool>> successes;  ///< This and `invalid` are as in Step.
  std::vector<std::optional<bool>> invalid;
  /// These are empty unless a multi-agent environment resizes them to [environments][agents].
  std::vector<float> agent_rewards;
  std::vector<std::uint8_t> agent_terminations;
};

/// Environments of one task. Each resets automatically when its episode ends.
class QFLINT_API VectorEnv {
 public:
  virtual ~VectorEnv() = default;

  [[nodiscard]] virtual int size() const = 0;
  /// These are the spaces of one environment.
  [[nodiscard]] virtual ObservationSpace observation_space() const = 0;
  [[nodiscard]] virtual ActionSpace action_space() const = 0;

  /// Starts an episode in each environment. `seeds` has one per environment, or is empty to
  /// continue their random sequences.
  virtual void reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) = 0;
  virtual void step(std::span<const Action> actions, VectorStep& step) = 0;

  /// These three are as in Env, for one of the environments.
  [[nodiscard]] virtual double score(int index, std::span<const double> returns) const;
  [[nodiscard]] virtual std::optional<std::string> save_state(int index) const;
  virtual void restore_state(int index, std::string_view state);
};

/// A VectorEnv that steps `envs` in turn. Newly made ones from one shared library become one batch.
[[nodiscard]] QFLINT_API std::unique_ptr<VectorEnv> make_vector_env(
    std::vector<std::unique_ptr<Env>> envs);

}  // namespace qflint
