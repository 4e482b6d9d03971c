#include "qflint/actor_critic.hpp"

#include "agents/actor_critic_learner.h"
#include "agents/self_check.h"

namespace qflint {

ActorCritic::ActorCritic(Algorithm algorithm, const ObservationSpace& observations,
                         const ActionSpace& actions, const ActorCriticSettings& settings)
    : Agent(make_checked_learner({ActorCriticChoice{settings, algorithm}, observations, actions})) {
}

ActorCritic::Algorithm ActorCritic::algorithm() const {
  return Learner::of<ActorCriticLearner>(*this).plan().algorithm;
}

const ActorCriticSettings& ActorCritic::settings() const {
  return Learner::of<ActorCriticLearner>(*this).plan().settings;
}

}  // namespace qflint
