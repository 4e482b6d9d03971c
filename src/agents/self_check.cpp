#include "agents/self_check.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "agents/group_learner.h"
#include "agents/noise_env.h"
#include "agents/plans.h"
#include "agents/registry.h"
#include "core/require.h"
#include "nn/bounds.h"
#include "nn/weights.h"
#include "policy/model.h"

namespace qflint {
namespace {

constexpr int episode_steps = 8;

/// Each environment plays one episode, or several if there are few environments.
int rounds_for(int environments) { return episode_steps * std::max(1, 4 / environments); }

struct Unchecked final : Agent {
  explicit Unchecked(const AgentConfig& config) : Agent(make_learner(config)) {}
};

template <class Settings>
std::vector<OptimizerSettings*> optimizers_of(Settings& settings) {
  if constexpr (requires { settings.actor; }) {
    return {&settings.actor.optimizer, &settings.critic.optimizer};
  } else {
    return {&settings.optimizer};
  }
}

/// Shrinks the replay buffer, but keeps the networks, batch and sampler. Returns the rounds to run.
template <HasReplay Settings>
int shrink_buffer(Settings& settings) {
  const int environments = settings.environments;
  const int ring = 2 * rounds_for(environments) + settings.batch_size / environments +
                   settings.replay.n_step + settings.frames.stack;
  settings.replay.capacity = std::int64_t{ring} * environments;
  settings.learning_starts = settings.replay.capacity;
  settings.replay.first_priority = FirstPriority::largest;  // Rounding must not change the batch.
  return rounds_for(environments);
}

/// Shrinks the rollout to about the size of one of the agent's minibatches.
template <class Settings>
int shrink_buffer(Settings& settings) {
  RolloutSettings& rollout = settings.rollout;
  rollout.steps = std::max(rollout.steps / rollout.minibatches, 1);
  rollout.minibatches = rollout.epochs = 1;
  settings.sequence.length = std::gcd(settings.sequence.length, rollout.steps);
  return rollout.steps;
}

template <class Settings>
int shrink(Settings& settings, bool clip) {
  // With so large an epsilon, Adam's step is proportional to the gradient, not just to its sign.
  for (OptimizerSettings* optimizer : optimizers_of(settings)) {
    *optimizer = {.learning_rate = 100, .epsilon = 100, .max_gradient_norm = clip ? 0.01 : 0};
  }
  // The critics step before the actors' gradients are computed, so their gradients are tested too.
  if constexpr (requires { settings.actor; }) {
    if (!clip) settings.critic.optimizer.learning_rate /= 100;
    settings.td3.delay = settings.sac.delay = 1;
  }
  if constexpr (requires { settings.policy_average; }) settings.policy_average = 0;
  return shrink_buffer(settings);
}

std::vector<Tensor> weights_of(const Policy& policy) { return model_of(policy)->tensors(); }

Actor& actor_of(const Agent& agent) { return SingleLearner::of(agent).algorithm().actor(); }

/// The trainable weights of an agent with one network. PPO's include V, which its policy lacks.
std::vector<Tensor> learnt_by(const Agent& agent) {
  const SingleLearner& learner = SingleLearner::of(agent);
  return export_weights(networks_of(learner.config()).begin()->second,
                        learner.algorithm().learnt()[0].parameters->download());
}

bool is_choice(const ActionSpace& space, std::size_t value) {
  std::size_t agent = 0;
  for (std::size_t end = 0; agent < space.choices.size() && (end += space.agents[agent]) <= value;)
    ++agent;
  return agent < space.choices.size() && space.choices[agent] > 0;
}

/// Tolerances, as relative errors.
struct Bounds {
  double loss;
  double gradient;
};

/// Rounding can put a ReLU's input on the other side of zero, which moves a gradient by a percent
/// or two. Operands with a relative error of up to u flip a fraction of about u of each layer's
/// ReLUs, and so move the gradient by a few times sqrt(u).
Bounds bounds_for(Precision precision) {
  if (precision == Precision::fp32) return {1e-3, 0.05};
  const double u = precision == Precision::tf32 ? 0x1p-11 : 0x1p-8;
  return {16 * u, 0.05 + 4 * std::sqrt(u)};
}

[[noreturn]] void disagree(const Agent& candidate, const char* on, const std::string& what) {
  fail("{} disagrees with the CPU on {}: {}. Train with --device cpu, and see `qflint doctor`",
       candidate.device(), on, what);
}

void compare_moves(const std::vector<Tensor>& start, const std::vector<Tensor>& expected,
                   const std::vector<Tensor>& got, const Agent& candidate, Bounds bounds) {
  for (std::size_t t = 0; t < start.size(); ++t) {
    double error = 0;
    double change = 0;
    double size = 0;
    for (std::size_t i = 0; i < start[t].values.size(); ++i) {
      error += std::pow(got[t].values[i] - expected[t].values[i], 2);
      change += std::pow(expected[t].values[i] - start[t].values[i], 2);
      size += std::pow(start[t].values[i], 2);
    }
    if (!(std::sqrt(error) <=
          bounds.gradient * std::sqrt(change) + FLT_EPSILON * std::sqrt(size))) {
      disagree(candidate, "one update",
               fmt::format("the gradient of {} is off by {:.0f}%", start[t].name,
                           100 * std::sqrt(error / change)));
    }
  }
}

/// Has the candidate sample actions as the reference just has, and returns how many differ. The
/// candidate then takes the reference's samples, so that both learn from the same ones.
int compare_draws(const Agent& reference, Agent& candidate, std::span<const Observation> seen,
                  std::span<const Action> expected, double bound) {
  std::vector<Action> actions(seen.size());
  candidate.act(seen, actions);
  const ActionSpace& space = Learner::of(candidate).config().actions;
  int differing = 0;
  for (std::size_t i = 0; i < actions.size(); ++i) {
    bool same = actions[i].index == expected[i].index;
    for (std::size_t j = 0; j < space.low.size(); ++j) {
      same &= std::abs(to_unit(space, j, actions[i].values[j]) -
                       to_unit(space, j, expected[i].values[j])) <= bound;
    }
    differing += same ? 0 : 1;
  }
  const kernels::ClippedSamples from = actor_of(reference).latest_samples();
  const kernels::ClippedSamples to = actor_of(candidate).latest_samples();
  if (const std::size_t bytes = sizeof(float) * from.size * actions.size(); bytes > 0) {
    Learner::of(candidate).device().upload(to.clipped, from.clipped, bytes);
    Learner::of(candidate).device().upload(to.samples, from.samples, bytes);
  }
  return differing;
}

/// Gives both agents the same random steps. Each episode's last step is terminal or truncated.
void fill(Agent& reference, Agent& candidate, int rounds, Bounds bounds) {
  const std::unique_ptr<Env> noise =
      make_noise(reference.observation_space(), reference.action_space());
  std::vector<Observation> seen(reference.environments());
  for (Observation& observation : seen) observation = noise->reset({});
  std::vector<Action> actions(seen.size());
  std::vector<Transition> transitions(seen.size());
  const bool draws = actor_of(reference).is_on_policy();
  int differing = 0;
  for (int round = 1; round <= rounds; ++round) {
    reference.act(seen, actions, {.epsilon = draws ? 0 : 1});
    if (draws) differing += compare_draws(reference, candidate, seen, actions, bounds.loss);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      const Step step = noise->step(actions[i]);
      const bool last = round % episode_steps == 0;
      const bool terminal = last && (round / episode_steps + i) % 2 == 0;
      transitions[i] = {seen[i], actions[i], step.reward, step.observation, terminal, last};
      seen[i] = step.observation;
    }
    reference.step(transitions);
    candidate.step(transitions);
  }
  // Rounding moves the sampling thresholds between discrete actions, and there may be thousands.
  const int total = rounds * reference.environments();
  if (differing > 2 + total / 4) {
    disagree(candidate, "its samples", fmt::format("{} of {} differ", differing, total));
  }
}

void check_in(Precision precision, bool clip, AgentConfig config) {
  // Replace the user's own goal judge, so that it is never called on random data.
  if (std::optional<Goal>& goal = config.observations.goal; goal && goal->judge) {
    goal->judge = [](auto achieved, auto desired, auto rewards, auto /*successes*/) {
      const std::size_t size = achieved.size() / rewards.size();
      for (std::size_t i = 0; i < rewards.size(); ++i)
        rewards[i] = achieved[i * size] - desired[i * size];
    };
  }
  const int rounds =
      std::visit([&](auto& settings) { return shrink(settings, clip); }, config.settings);
  compute_of(config.settings).precision = precision;
  Unchecked candidate(config);
  compute_of(config.settings) = {.device = "cpu"};
  Unchecked reference(config);

  if (!clip) compare_actions(reference, candidate, precision);
  const Policy before = reference.policy();
  const bool has_value = actor_of(reference).is_on_policy();
  const std::vector<Tensor> start = has_value ? learnt_by(reference) : std::vector<Tensor>();
  fill(reference, candidate, rounds, bounds_for(precision));
  if (reference.counts().updates == 0) {
    reference.learn();
    candidate.learn();
  }
  compare_updates(before, reference, candidate, precision);
  if (has_value)
    compare_moves(start, learnt_by(reference), learnt_by(candidate), candidate,
                  bounds_for(precision));
}

}  // namespace

void compare_actions(Agent& reference, Agent& candidate, Precision precision) {
  const double bound = bounds_for(precision).loss;
  const ActionSpace space = reference.action_space();
  const std::unique_ptr<Env> noise = make_noise(reference.observation_space(), space);
  Policy policy = reference.policy();
  std::vector<Observation> seen(candidate.environments());
  std::vector<Action> actions(seen.size());
  for (int round = 0; round < rounds_for(candidate.environments()) / episode_steps; ++round) {
    for (Observation& observation : seen) observation = noise->reset({});
    candidate.act(seen, actions, {.explore = false});
    for (std::size_t i = 0; i < seen.size(); ++i) {
      policy.reset();
      double error = 0;
      if (space.continuous()) {
        const std::span<const float> expected = policy.act(seen[i]).values;
        for (std::size_t j = 0; j < expected.size(); ++j) {
          if (is_choice(space, j)) continue;  // Rounding may break a near tie the other way.
          const double gap =
              to_unit(space, j, actions[i].values[j]) - to_unit(space, j, expected[j]);
          if (!(std::abs(gap) <= error)) error = std::abs(gap);
          if (std::isnan(error)) break;
        }
      } else {  // Rounding may break a near tie the other way.
        const std::span<const float> q = policy.values(seen[i]);
        const auto [least, best] = std::ranges::minmax(q);
        error = (best - q[actions[i].index]) / (std::max(best, -least) + FLT_MIN);
      }
      if (!(error <= bound))
        disagree(candidate, "an action", fmt::format("it is off by {:.2g}", error));
    }
  }
}

void compare_updates(const Policy& before, Agent& reference, Agent& candidate,
                     Precision precision) {
  const Bounds bounds = bounds_for(precision);
  const float expected_loss = reference.stats().loss;
  const float loss = candidate.stats().loss;
  // The terms of PPO's loss are about 1 in size, and can cancel.
  const double scale = std::abs(expected_loss) + (actor_of(reference).is_on_policy() ? 1.0 : 0.0);
  if (!(std::abs(loss - expected_loss) <= bounds.loss * scale + 1e-7)) {
    disagree(candidate, "one update", fmt::format("the loss is {}, not {}", loss, expected_loss));
  }

  compare_moves(weights_of(before), weights_of(reference.policy()), weights_of(candidate.policy()),
                candidate, bounds);
}

void check_against_cpu(const AgentConfig& config) {
  AgentSettings settings = config.settings;
  const auto clips = [](const OptimizerSettings* optimizer) {
    return optimizer->max_gradient_norm > 0;
  };
  check_in(Precision::fp32, false, config);
  if (std::visit([&](auto& chosen) { return std::ranges::any_of(optimizers_of(chosen), clips); },
                 settings)) {
    check_in(Precision::fp32, true, config);
  }
  const Precision precision = compute_of(settings).precision;
  if (precision != Precision::fp32) check_in(precision, false, config);
}

std::unique_ptr<Learner> make_checked_learner(const AgentConfig& config) {
  if (is_in_groups(config)) return std::make_unique<GroupLearner>(config, make_checked_single);
  return make_checked_single(config);
}

std::unique_ptr<SingleLearner> make_checked_single(const AgentConfig& config) {
  std::unique_ptr<SingleLearner> learner = make_learner(config);
  if (!learner->device().needs_self_check()) return learner;
  AgentConfig same = config;
  same.sharing = nullptr;
  compute_of(same.settings).device = learner->device().name();
  compute_of(same.settings).precision = learner->device().precision();
  check_against_cpu(same);
  return learner;
}

}  // namespace qflint
