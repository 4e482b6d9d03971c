#include "cli/floor.h"

#include "agents/actor_critic_learner.h"

namespace qflint::cli {
namespace {

double forward(const Layouts& layouts) { return layouts.sum(&Layout::multiply_adds); }

/// Carrying a grad down through every layer but the first. An embedding needs even that one's.
double carry_back(const Layouts& layouts) {
  double count = forward(layouts);
  for (const Layout& layout : layouts.networks()) {
    if (layout.text()) continue;
    count -= 1.0 * layout.layers().front().inputs * layout.layers().front().output_size();
  }
  return count;
}

/// A forward pass, the weights' gradients, and the grads that they need.
double train(const Layouts& layouts) { return 2 * forward(layouts) + carry_back(layouts); }

double count(const DqnSettings& settings, const Env& env) {
  const Layouts q =
      lay_out({env.observation_space(), env.action_space(), settings.frames, settings.network});
  return settings.batch_size * (train(q) + (settings.double_q ? 2 : 1) * forward(q));
}

double count(const ActorCriticChoice& settings, const Env& env) {
  const ActorCriticPlan plan(settings.algorithm, env.observation_space(), env.action_space(),
                             settings);
  const Layouts critics = Critics::lay_out(plan.team, plan.critic_shape, settings.critic);
  const double to_actions =
      1.0 * plan.team.action_size * critics[0].layers().front().outputs * plan.critic_shape.twins;
  const double share_that_steers = settings.algorithm == ActorCritic::Algorithm::td3 ? 0.5 : 1;
  const double steering = share_that_steers * (forward(critics) + carry_back(critics) + to_actions);
  return settings.batch_size * (forward(plan.actors) + forward(critics) + train(critics) +
                                (steering + train(plan.actors)) / plan.delay);
}

}  // namespace

double multiply_adds_to_learn(const AgentSettings& settings, const Env& env) {
  return std::visit([&](const auto& chosen) { return count(chosen, env); }, settings);
}

}  // namespace qflint::cli
