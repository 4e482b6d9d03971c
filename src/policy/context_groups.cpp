// Acting for a multi-agent team whose groups share actors. Member m of each group is in the
// network's row m.
#include <algorithm>
#include <limits>

#include "nn/normaliser.h"
#include "policy/context.h"

namespace qflint {

void PolicyContext::feed_groups(std::size_t row, const Observation& observation) {
  const std::span<const float> values = observation.floats();
  const std::size_t size = frames_.vector_size();
  for (std::size_t member = 0; member < members_; ++member) {
    float* const first = reinterpret_cast<float*>(batch_.data()) + (row * members_ + member) * size;
    float* to = first;
    for (const std::vector<int>& members : groups_->members) {
      // A smaller group's last member fills its spare rows.
      const Share& share = groups_->team.shares[members[std::min(member, members.size() - 1)]];
      to = std::copy_n(&values[share.observation_start], share.observation_size, to);
    }
    if (!settings_.normalise) continue;
    normalise(reader_.current().model->normalisation, settings_.normalise_limit, first);
  }
}

void PolicyContext::act_for_groups(std::size_t row, std::span<const std::uint8_t> mask) {
  float* action = &actions_[row * width_];
  for (std::size_t group = 0; group < results_.size(); ++group) {
    std::size_t network_row = row * members_;
    for (const int agent : groups_->members[group]) {
      const Share& share = groups_->team.shares[agent];
      const std::span outputs(results_[group].row(static_cast<int>(network_row)),
                              share.action_size);
      const std::span legal =
          mask.empty() ? mask : mask.subspan(share.mask_start, share.mask_size());
      const bool absent = !legal.empty() && std::ranges::none_of(legal, std::identity());
      for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!share.chooses) {
          action[share.value_start + i] =
              bound(outputs[i], share.value_start + i, groups_->real_starts[group] + i);
        } else if (!legal.empty() && !absent && legal[i] == 0) {
          outputs[i] = -std::numeric_limits<float>::infinity();
        }
      }
      if (share.chooses) action[share.value_start] = static_cast<float>(choose(outputs, 1));
      if (absent && settings_.own_episodes) {
        const auto [start, end] = group_states_[group];
        for (int i = start; i < end; ++i) states_[network_row * state_size() / members_ + i] = 0;
      }
      ++network_row;
    }
  }
}

}  // namespace qflint
