// An Agent is the public handle of a Learner. checkpoint.cpp has its `save` and `load`.
#include "qflint/agent.hpp"

#include <utility>

#include "agents/single_learner.h"
#include "core/require.h"

namespace qflint {

Agent::Agent(std::unique_ptr<Learner> learner) : learner_(std::move(learner)) {}
Agent::Agent(Agent&& other) noexcept = default;
Agent& Agent::operator=(Agent&& other) noexcept = default;
Agent::~Agent() = default;

Action Agent::act(const Observation& observation, Exploration exploration) {
  Action action;
  act({&observation, 1}, {&action, 1}, exploration);
  return action;
}

void Agent::act(std::span<const Observation> observations, std::span<Action> actions,
                Exploration exploration) {
  learner_->act(observations, actions, exploration);
}

void Agent::step(const Transition& transition) { learner_->step({&transition, 1}, {}); }
void Agent::step(std::span<const Transition> transitions) { learner_->step(transitions, {}); }
void Agent::learn() { learner_->learn(1); }

void Agent::add_demonstrations(std::span<const Transition> transitions) {
  learner_->add_demonstrations(transitions);
}
std::int64_t Agent::demonstrations() const { return learner_->first().loop().demonstrations(); }

void Agent::set_weights(const Policy& policy) { learner_->set_weights(policy); }

void Agent::update_target(double tau) {
  require(tau >= 0 && tau <= 1, "tau must be from 0 to 1, not {}", tau);
  learner_->update_target(static_cast<float>(tau));
}

Statistics Agent::stats() { return learner_->stats(); }
std::vector<Warning> Agent::warnings() { return learner_->examine({}); }
std::map<std::string, double> Agent::diagnostics() { return learner_->diagnostics(); }
Counts Agent::counts() const { return learner_->first().counts(); }
double Agent::exploration() const { return learner_->first().exploration(); }
Policy Agent::policy() { return learner_->policy(); }
ObservationSpace Agent::observation_space() const { return learner_->config().observations; }
ActionSpace Agent::action_space() const { return learner_->config().actions; }
int Agent::environments() const { return learner_->environments(); }
std::string Agent::device() const { return learner_->first().describe_device(); }

}  // namespace qflint
