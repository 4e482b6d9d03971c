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

/// A trained network that acts greedily on the CPU, from observations as the environment gives
/// them. `act`, `values` and `reset` make no allocation, take no lock and make no system call,
/// unless they throw.
///
/// One thread at a time acts with a Policy. A copy shares the weights, now and after any `publish`,
/// and starts a new episode: so give each thread its own.
class QFLINT_API Policy {
 public:
  [[nodiscard]] static Policy load(const std::filesystem::path& path);
  /// From the contents of a file, which are not needed afterwards.
  [[nodiscard]] static Policy from_bytes(std::span<const std::byte> bytes);

  Policy(const Policy& other);
  Policy(Policy&& other) noexcept;
  Policy& operator=(Policy other) noexcept;
  ~Policy();

  /// Writes a safetensors file, whole or not at all.
  void save(const std::filesystem::path& path) const;

  /// The best legal action, or real values within the environment's bounds that are valid until the
  /// next call. With stacked frames or a recurrent network, each call is one step of time.
  Action act(const Observation& observation);

  /// The value of each discrete action, or -infinity where a mask forbids it. They are valid until
  /// the next call. This too is one step of time.
  std::span<const float> values(const Observation& observation);

  /// A copy whose `act` draws from a Ppo's distribution, as do that one's copies, from where it
  /// stands. Files and exports act greedily. Other policies refuse.
  [[nodiscard]] Policy sampling(std::uint64_t seed) const;

  /// Starts an episode: forgets the stacked frames and the recurrent state.
  void reset();

  /// A copy that takes up to `rows` observations at once. Each row has its own frames and state.
  [[nodiscard]] Policy batched(int rows) const;
  [[nodiscard]] int rows() const;
  void act(std::span<const Observation> observations, std::span<Action> actions);
  /// [observations][actions]
  std::span<const float> values(std::span<const Observation> observations);
  void reset(int row);

  /// Gives this policy and its copies the weights of another of the same shape, from the next call
  /// of each. Any thread may publish at any time, and those that act never wait for it. Each keeps
  /// its recurrent state.
  void publish(const Policy& weights);
  /// How many publications came before this copy's latest action.
  [[nodiscard]] std::int64_t version() const;

  /// One agent's actor as it is now: a policy that takes just that agent's observation.
  [[nodiscard]] Policy actor(int agent) const;
  [[nodiscard]] int agents() const;

  /// The policy as it is now, with weights of 8 bits. Not for text.
  [[nodiscard]] Policy quantised() const;

  [[nodiscard]] const ObservationSpace& observation_space() const;
  [[nodiscard]] const ActionSpace& action_space() const;

 private:
  friend struct PolicyAccess;

  QFLINT_HIDDEN explicit Policy(std::unique_ptr<PolicyContext> context);

  std::unique_ptr<PolicyContext> context_;
};

}  // namespace qflint
