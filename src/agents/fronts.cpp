// The public classes, each of which chooses an algorithm for its Agent.
#include "agents/off_policy_loop.h"
#include "agents/self_check.h"
#include "core/require.h"
#include "qflint/actor_critic.hpp"
#include "qflint/dqn.hpp"

namespace qflint {

Dqn::Dqn(const ObservationSpace& observations, const ActionSpace& actions,
         const DqnSettings& settings)
    : Agent(make_checked_learner({settings, observations, actions})) {}

float Dqn::td_error(const Transition& transition) {
  require(settings().team.networks == TeamSettings::Networks::joint,
          "a team with several networks has no one TD error");
  SingleLearner& learner = SingleLearner::of(*this);
  learner.recorder().check(transition);
  return dynamic_cast<OffPolicyLoop&>(learner.loop()).td_error(transition, learner.recorder());
}

const DqnSettings& Dqn::settings() const {
  return std::get<DqnSettings>(Learner::of(*this).config().settings);
}

ActorCritic::ActorCritic(Algorithm algorithm, const ObservationSpace& observations,
                         const ActionSpace& actions, const ActorCriticSettings& settings)
    : Agent(
          make_checked_learner({ActorCriticVariant{settings, algorithm}, observations, actions})) {}

ActorCritic::Algorithm ActorCritic::algorithm() const {
  return std::get<ActorCriticVariant>(Learner::of(*this).config().settings).algorithm;
}

const ActorCriticSettings& ActorCritic::settings() const {
  return std::get<ActorCriticVariant>(Learner::of(*this).config().settings);
}

Ppo::Ppo(const ObservationSpace& observations, const ActionSpace& actions,
         const PpoSettings& settings)
    : Agent(make_checked_learner({settings, observations, actions})) {}

const PpoSettings& Ppo::settings() const {
  return std::get<PpoSettings>(Learner::of(*this).config().settings);
}

Pqn::Pqn(const ObservationSpace& observations, const ActionSpace& actions,
         const PqnSettings& settings)
    : Agent(make_checked_learner({settings, observations, actions})) {}

const PqnSettings& Pqn::settings() const {
  return std::get<PqnSettings>(Learner::of(*this).config().settings);
}

}  // namespace qflint
