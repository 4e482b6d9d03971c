#include "qflint/background.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>
#include <tuple>
#include <utility>

#include "agents/declare.h"
#include "agents/group_configs.h"
#include "agents/single_learner.h"
#include "agents/transition_queue.h"
#include "core/declarations.h"
#include "core/require.h"
#include "core/space.h"
#include "kernels/math/explore.h"
#include "kernels/math/philox.h"
#include "nn/bounds.h"
#include "os/machine.h"

namespace qflint {
namespace {

/// The learning thread polls, since waking it would cost the acting thread a system call.
constexpr std::chrono::microseconds idle_nap{200};

BackgroundSettings suited_to(const Agent& agent, BackgroundSettings settings) {
  require(agent.environments() == 1, "a background learner's agent has one environment, not {}",
          agent.environments());
  require(!SingleLearner::of(agent).algorithm().actor().is_on_policy(),
          "a background learner acts with weights that lag, and Ppo must learn from its own "
          "latest policy's samples: use Pqn, or an agent that has a replay");
  require(agent.action_space().choices.empty() && !is_in_groups(Learner::of(agent).config()),
          "a background learner cannot act for a team whose agents have choices or share weights");
  return checked(settings);
}

}  // namespace

Settings declare(BackgroundSettings& settings) {
  Settings list;
  list.add("queue", settings.queue, {1, 1 << 20}, "");
  list.add("publish_every", settings.publish_every, {1, max_count}, "");
  list.add("text_bytes", settings.text_bytes, {1, 1 << 24}, "");
  list.add("noise", settings.noise, {0, 100}, "");
  list.add("seed", settings.seed, {}, "");
  return list;
}

struct BackgroundLearner::State {
  enum class Order { learn, finish, abandon };

  State(Agent& learning_agent, const BackgroundSettings& given)
      : agent(learning_agent), settings(suited_to(agent, given)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { end(Order::abandon); }

  void end(Order how) {
    order = how;
    if (thread.joinable()) thread.join();
  }

  /// The learning thread's main loop.
  void learn() {
    try {
      while (true) {
        // Read before the queue, so that `finish` sees every earlier push.
        const Order now = order;
        const Transition* transition = queue.front();
        if (now == Order::abandon) return;
        if (transition != nullptr) {
          store(*transition);
          queue.pop();
        } else if (now == Order::finish) {
          return publish_after(1);
        } else {
          std::this_thread::sleep_for(idle_nap);
        }
      }
    } catch (...) {
      failure = std::current_exception();
      failed = true;
    }
  }

  void store(const Transition& transition) {
    agent.step({&transition, 1});
    if (!actions.continuous()) epsilon = agent.exploration();
    publish_after(settings.publish_every);
  }

  void publish_after(std::int64_t updates) {
    const Counts counts = agent.counts();
    if (counts.updates - published_at < updates) return;
    if (!std::isfinite(agent.stats().loss_sum)) {
      fail("learning diverged by step {}: the loss is not finite", counts.steps);
    }
    policy.publish(agent.policy());
    published_at = counts.updates;
    ++published;
  }

  Action explore(Action greedy, const Observation& observation, std::optional<double> chance) {
    const bool at_random = random.uniform() < chance.value_or(epsilon);
    if (!actions.continuous()) {
      const std::uint8_t* mask = observation.mask().empty() ? nullptr : observation.mask().data();
      return at_random ? kernels::random_legal_action(random.next(), mask, actions.count) : greedy;
    }
    for (std::size_t i = 0; i < explored.size(); ++i) {
      const double noise = chance ? 0 : settings.noise * kernels::standard_normal(random.next());
      explored[i] = from_unit(
          actions, i,
          at_random ? random.uniform(-1, 1) : to_unit(actions, i, greedy.values[i]) + noise);
    }
    return explored;
  }

  Agent& agent;
  const BackgroundSettings settings;
  const os::Process process;
  Policy policy = agent.policy();
  const ObservationSpace observations = agent.observation_space();
  const ActionSpace& actions = policy.action_space();

  // Used only by the acting thread.
  kernels::Random random = {static_cast<std::uint64_t>(settings.seed),
                            kernels::Stream::exploration};
  std::vector<float> explored = actions.low;
  bool after_a_gap = true;  ///< The agent may have been given other steps before these.

  // Written only by the learning thread.
  std::int64_t published_at = agent.counts().updates;
  std::exception_ptr failure;

  TransitionQueue queue{static_cast<std::size_t>(settings.queue), observations,
                        static_cast<std::size_t>(settings.text_bytes), actions};
  std::atomic<double> epsilon = actions.continuous() ? 0 : agent.exploration();
  std::atomic<std::int64_t> dropped = 0;
  std::atomic<std::int64_t> published = 0;
  std::atomic<bool> failed = false;
  std::atomic<Order> order = Order::learn;
  std::thread thread{[this] { learn(); }};
};

BackgroundLearner::BackgroundLearner(Agent& agent, const BackgroundSettings& settings)
    : state_(std::make_unique<State>(agent, settings)) {}
BackgroundLearner::BackgroundLearner(BackgroundLearner&& other) noexcept = default;

BackgroundLearner& BackgroundLearner::operator=(BackgroundLearner&& other) noexcept {
  BackgroundLearner replaced(std::move(other));
  std::swap(state_, replaced.state_);
  return *this;
}

BackgroundLearner::~BackgroundLearner() {
  if (state_ && state_->process.is_forked()) std::ignore = state_.release();
}

Action BackgroundLearner::act(const Observation& observation, Exploration exploration) {
  const double epsilon = exploration.epsilon.value_or(0);
  require(epsilon >= 0 && epsilon <= 1, "epsilon must be from 0 to 1, not {}", epsilon);
  const Action greedy = state_->policy.act(observation);
  return exploration.explore ? state_->explore(greedy, observation, exploration.epsilon) : greedy;
}

bool BackgroundLearner::step(const Transition& transition) {
  if (transition.skipped) return true;
  State& state = *state_;
  Transition marked = transition;
  marked.starts_episode |= std::exchange(state.after_a_gap, true);  // A refused step is a gap too.
  check(transition, state.observations, state.actions);
  const std::size_t bytes = std::max(longest_text(transition.observation, state.observations),
                                     longest_text(transition.next_observation, state.observations));
  require(std::cmp_less_equal(bytes, state.settings.text_bytes),
          "an observation has {} bytes, but text_bytes is {}", bytes, state.settings.text_bytes);

  if (transition.terminated || transition.truncated) state.policy.reset();
  state.after_a_gap = state.order != State::Order::learn || !state.queue.push(marked);
  if (state.after_a_gap) ++state.dropped;
  return !state.after_a_gap;
}

Policy BackgroundLearner::policy() const { return state_->policy; }

BackgroundStatus BackgroundLearner::status() const {
  const std::int64_t stored = state_->queue.popped();  // First, so it never exceeds `accepted`.
  return {state_->queue.pushed(), state_->dropped, stored, state_->published, state_->failed};
}

void BackgroundLearner::stop() {
  if (state_->process.is_forked()) fail("the learner's thread was left behind by a fork");
  state_->end(State::Order::finish);
  if (state_->failure) std::rethrow_exception(state_->failure);
}

}  // namespace qflint
