#include "qflint/policy.hpp"

#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "policy/context.h"

namespace qflint {

struct PolicyAccess {
  static Policy reading(std::shared_ptr<Channel> channel) {
    return Policy(std::make_unique<PolicyContext>(std::move(channel), 1));
  }
  static PolicyContext& context(const Policy& policy) { return *policy.context_; }
};

Policy policy_of(std::shared_ptr<const PolicyModel> model) {
  return PolicyAccess::reading(std::make_shared<Channel>(std::move(model)));
}

std::shared_ptr<Channel> channel_of(const Policy& policy) {
  return PolicyAccess::context(policy).reader().channel();
}

std::shared_ptr<const PolicyModel> model_of(const Policy& policy) {
  return channel_of(policy)->latest();
}

std::span<std::byte> frames_of(Policy& policy, int row) {
  return PolicyAccess::context(policy).frames(row);
}

std::span<float> state_of(Policy& policy, int row) {
  return PolicyAccess::context(policy).state(row);
}

std::span<const float> distributions_of(const Policy& policy) {
  return PolicyAccess::context(policy).distributions();
}

std::optional<kernels::Random>& random_of(const Policy& policy) {
  return PolicyAccess::context(policy).random();
}

namespace {

Policy acting_like(const Policy& other, std::shared_ptr<const PolicyModel> model) {
  Policy policy = policy_of(std::move(model));
  random_of(policy) = random_of(other);
  return policy;
}

}  // namespace

Policy Policy::load(const std::filesystem::path& path) { return policy_of(read_policy(path)); }

Policy Policy::from_bytes(std::span<const std::byte> bytes) {
  return policy_of(read_policy(bytes));
}

Policy::Policy(std::unique_ptr<PolicyContext> context) : context_(std::move(context)) {}
Policy::Policy(const Policy& other) : Policy(other.batched(other.rows())) {}
Policy::Policy(Policy&& other) noexcept = default;
Policy::~Policy() = default;

Policy& Policy::operator=(Policy other) noexcept {
  std::swap(context_, other.context_);
  return *this;
}

void Policy::save(const std::filesystem::path& path) const { write_policy(*model_of(*this), path); }

Action Policy::act(const Observation& observation) {
  if (Status status; !context_->see({&observation, 1}, status)) status.raise();
  return context_->action(0);
}

void Policy::act(std::span<const Observation> observations, std::span<Action> actions) {
  require(actions.size() == observations.size(), "there are {} observations, but {} actions",
          observations.size(), actions.size());
  if (Status status; !context_->see(observations, status)) status.raise();
  for (std::size_t row = 0; row < actions.size(); ++row) actions[row] = context_->action(row);
}

std::span<const float> Policy::values(const Observation& observation) {
  return values(std::span(&observation, 1));
}

std::span<const float> Policy::values(std::span<const Observation> observations) {
  require(!action_space().continuous(), "a policy of continuous actions has no Q-values");
  if (Status status; !context_->see(observations, status)) status.raise();
  return context_->outputs();
}

void Policy::reset() {
  for (int row = 0; row < rows(); ++row) reset(row);
}

void Policy::reset(int row) {
  if (Status status; !context_->reset(row, status)) status.raise();
}

Policy Policy::batched(int rows) const {
  Policy copy(std::make_unique<PolicyContext>(context_->reader().channel(), rows));
  random_of(copy) = context_->random();
  return copy;
}

Policy Policy::sampling(std::uint64_t seed) const {
  Policy copy = *this;
  if (Status status; !copy.context_->sample_from(seed, status)) status.raise();
  return copy;
}

void Policy::publish(const Policy& weights) {
  context_->reader().channel()->publish(model_of(weights));
}

Policy Policy::actor(int agent) const { return acting_like(*this, model_of(*this)->actor(agent)); }
Policy Policy::quantised() const { return acting_like(*this, model_of(*this)->in_int8()); }

int Policy::rows() const { return context_->rows(); }
int Policy::agents() const { return agent_count(action_space()); }
std::int64_t Policy::version() const { return context_->reader().current().version; }

const ObservationSpace& Policy::observation_space() const {
  return context_->settings().observation;
}
const ActionSpace& Policy::action_space() const { return context_->settings().action; }

}  // namespace qflint
