#pragma once

#include <cstdint>
#include <memory>

#include "qflint/agent.hpp"
#include "qflint/policy.hpp"

namespace qflint {

struct BackgroundSettings {
  int queue = 1024;                 ///< The queue's capacity, in transitions.
  std::int64_t publish_every = 10;  ///< Updates between publications of the policy.
  int text_bytes = 4096;            ///< The maximum size of a text observation.
  /// The standard deviation of exploration noise on continuous actions, scaled to [-1, 1].
  double noise = 0.1;
  std::int64_t seed = 0;  ///< The seed for exploration.
};

struct BackgroundStatus {
  std::int64_t accepted = 0;   ///< Transitions that the queue accepted.
  std::int64_t dropped = 0;    ///< Transitions dropped because the queue was full.
  std::int64_t stored = 0;     ///< Accepted transitions that have been passed to the agent.
  std::int64_t published = 0;  ///< Policies published so far.
  bool failed = false;         ///< Learning stopped early, and `stop` throws the error.
};

/// Trains an agent on a background thread, while another thread acts with the latest published
/// policy. Call `act` and `step` only from that acting thread. They never wait, allocate or make a
/// system call, unless they throw.
class QFLINT_API BackgroundLearner {
 public:
  /// The agent must have one environment. Keep it alive and unused until `stop` or the destructor.
  explicit BackgroundLearner(Agent& agent, const BackgroundSettings& settings = {});
  BackgroundLearner(BackgroundLearner&& other) noexcept;
  BackgroundLearner& operator=(BackgroundLearner&& other) noexcept;
  /// Abandons whatever is still queued.
  ~BackgroundLearner();

  /// Explores with the agent's epsilon, or with Gaussian noise. With frame stacking, each call is
  /// one time step. A continuous action's values are valid until the next call.
  Action act(const Observation& observation, Exploration exploration = {});

  /// Copies a transition into the queue, or drops it and returns false if the queue is full. The
  /// replay buffer truncates an episode at any such gap. An episode's end clears the frame stack.
  bool step(const Transition& transition);

  /// Any thread may call these two. The policy is greedy, and receives all newly published weights.
  [[nodiscard]] Policy policy() const;
  [[nodiscard]] BackgroundStatus status() const;

  /// Waits until the queue has been processed, publishes the policy, and releases the agent. If
  /// learning failed, this throws the error. Either way `act` keeps using the last good policy.
  void stop();

 private:
  struct QFLINT_HIDDEN State;
  std::unique_ptr<State> state_;
};

}  // namespace qflint
