#include "agents/epsilon_greedy.h"

#include <algorithm>

#include "kernels/math/philox.h"
#include "kernels/math/td_loss.h"

namespace qflint {
namespace {

constexpr int undecided = -1;

}  // namespace

int random_legal_action(kernels::RandomBits bits, std::span<const std::uint8_t> mask,
                        int action_count) {
  if (mask.empty()) return uniform_index(bits, action_count);
  int skip = uniform_index(bits, action_count - static_cast<int>(std::ranges::count(mask, 0)));
  int action = 0;
  while (mask[action] == 0 || skip-- > 0) ++action;
  return action;
}

EpsilonGreedy::EpsilonGreedy(kernels::Device& device, const Network& network,
                             const float* parameters, Recorder& recorder, int environments,
                             std::uint64_t seed, int longest_hold)
    : longest_hold_(longest_hold),
      holds_(environments),
      action_count_(network[network.outputs()[0]].shape.size()),
      seed_(seed),
      q_(static_cast<std::size_t>(environments) * action_count_),
      device_(device),
      batch_(device, recorder, environments),
      pass_(device, network, environments, {batch_.views()}, parameters),
      forward_(device.record([&] { pass_.forward(environments); })) {}

void EpsilonGreedy::visit(const Archive& archive) {
  archive.number("draws", draws_);
  archive.column("held_actions", holds_, &Hold::action, {0, action_count_ - 1.0});
  archive.column("held_steps_left", holds_, &Hold::steps_left, {0, longest_hold_ - 1.0});
}

std::optional<int> EpsilonGreedy::explore(int environment, std::span<const std::uint8_t> mask,
                                          double epsilon) {
  if (epsilon == 0) return {};
  Hold& hold = holds_[environment];
  if (!mask.empty() && mask[hold.action] == 0) hold = {};
  if (hold.steps_left == 0) {
    const kernels::RandomBits bits =
        random_bits(seed_, kernels::Stream::exploration, draws_, environment);
    if (kernels::uniform_unit(bits.z) >= epsilon) return {};
    hold = {random_legal_action(bits, mask, action_count_),
            1 + static_cast<int>(bits.w % longest_hold_)};
  }
  --hold.steps_left;
  return hold.action;
}

void EpsilonGreedy::act(std::span<const Observation> observations, double epsilon,
                        std::span<Action> actions) {
  bool needs_values = false;
  for (int i = 0; i < std::ssize(observations); ++i) {
    if (const std::optional<int> action = explore(i, observations[i].mask(), epsilon)) {
      actions[i] = *action;
    } else {
      batch_.set(i, observations[i]);
      actions[i] = undecided;
      needs_values = true;
    }
  }
  if (epsilon > 0) ++draws_;  // Acting greedily leaves the exploration to come as it was.
  if (!needs_values) return;

  batch_.upload();
  forward_->launch();
  device_.download(q_.data(), pass_.output().data, q_.size() * sizeof(float));
  for (std::size_t i = 0; i < observations.size(); ++i) {
    if (actions[i].index != undecided) continue;
    const std::span<const std::uint8_t> mask = observations[i].mask();
    actions[i] = kernels::best_action(&q_[i * action_count_], mask.empty() ? nullptr : mask.data(),
                                      action_count_);
  }
}

}  // namespace qflint
