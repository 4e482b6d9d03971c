#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "qflint/space.hpp"
#include "qflint/transition.hpp"

namespace qflint {

class PolicyContext;

/// A trained network that acts greedily on the CPU, from the environment's raw observations. `act`,
/// `values` and `reset` make no allocation, take no lock and make no system call, unless they
/// throw.
///
/// One thread at a time acts with a Policy. A copy shares the weights, now and after any `publish`,
/// and starts a new episode: so give each thread its own.
class QFLINT_API Policy {
 public:
  [[nodiscard]] static Policy load(const std::filesystem::path& path);
  /// Loads from the contents of a policy file, which may be freed afterwards.
  [[nodiscard]] static Policy from_bytes(std::span<const std::byte> bytes);

  Policy(const Policy& other);
  Policy(Policy&& other) noexcept;
  Policy& operator=(Policy other) noexcept;
  ~Policy();

  /// Writes a safetensors file, atomically.
  void save(const std::filesystem::path& path) const;

  /// The best legal discrete action, or a continuous one within the environment's bounds, whose
  /// values are valid until the next call. With frame stacking or a recurrent network, each call is
  /// one time step.
  Action act(const Observation& observation);

  /// The Q-value of each discrete action, or -infinity where a mask forbids it. They are valid
  /// until the next call. Like `act`, this is one time step.
  std::span<const float> values(const Observation& observation);

  /// A copy whose `act` samples from a Ppo policy's distribution; other policies throw. Its own
  /// copies sample too, continuing from its generator's state. Saved files and exports act
  /// greedily.
  [[nodiscard]] Policy sampling(std::uint64_t seed) const;

  /// Starts an episode: clears the frame stack and the hidden state.
  void reset();

  /// A copy for up to `rows` observations at once, each with its own frame stack and hidden state.
  [[nodiscard]] Policy batched(int rows) const;
  [[nodiscard]] int rows() const;
  void act(std::span<const Observation> observations, std::span<Action> actions);
  /// [observations][actions]
  std::span<const float> values(std::span<const Observation> observations);
  void reset(int row);

  /// Gives this policy and its copies the weights of another of the same shape, from each one's
  /// next call. Any thread may publish at any time, and acting threads never wait for it. Each copy
  /// keeps its hidden state.
  void publish(const Policy& weights);
  /// How many times weights were published before this copy's latest action.
  [[nodiscard]] std::int64_t version() const;

  /// A copy of one agent's actor from a multi-agent policy. It takes only that agent's observation.
  [[nodiscard]] Policy actor(int agent) const;
  [[nodiscard]] int agents() const;

  /// A copy of the current policy with its weights quantised to int8. Text is not supported.
  [[nodiscard]] Policy quantised() const;

  [[nodiscard]] const ObservationSpace& observation_space() const;
  [[nodiscard]] const ActionSpace& action_space() const;

 private:
  friend struct PolicyAccess;

  QFLINT_HIDDEN explicit Policy(std::unique_ptr<PolicyContext> context);

  std::unique_ptr<PolicyContext> context_;
};

}  // namespace qflint
