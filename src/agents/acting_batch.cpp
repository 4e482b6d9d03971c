#include "agents/acting_batch.h"

#include <algorithm>
#include <utility>

#include "core/space.h"

namespace qflint {

using kernels::StepFlag;

ActingBatch::ActingBatch(kernels::Device& device, const Frames& frames, const ActionSpace& actions,
                         int rows)
    : frames_(frames),
      rows_(rows),
      rates_(message_.add<kernels::ExplorationRates>(1)),
      flags_(message_.add<std::uint8_t>(rows)),
      starts_(message_.add<std::uint8_t>(rows)),
      observations_(message_.add<std::byte>(frames.batch_bytes(rows))),
      masks_(message_.add<std::uint8_t>(flags_.size * mask_size(actions))),
      choices_on_host_(actions.continuous() ? 0 : rows),
      values_on_host_(rows * actions.low.size()),
      choices_(device, choices_on_host_.size()),
      values_(device, values_on_host_.size()),
      unit_values_(device, values_.size()),
      bounds_(device, 2 * actions.low.size()) {
  message_.allocate(device);
  std::vector<float> bounds = actions.low;
  bounds.insert(bounds.end(), actions.high.begin(), actions.high.end());
  bounds_.upload(bounds);
}

const void* ActingBatch::actions() const {
  return choices() != nullptr ? static_cast<const void*>(choices()) : values();
}

const std::uint32_t* ActingBatch::stored_actions() const {
  return static_cast<const std::uint32_t*>(choices() != nullptr ? actions() : unit_values());
}

void ActingBatch::set_stack(int row, std::span<const std::byte> stack) {
  frames_.place(stack, row, rows_, message_.on_host(observations_).data());
}

void ActingBatch::set_mask(int row, std::span<const std::uint8_t> mask) {
  if (mask.empty()) return;
  std::ranges::copy(mask, &message_.on_host(masks_)[row * mask.size()]);
  message_.on_host(flags_)[row] |= StepFlag::masked;
  any_masks_ = true;
}

void ActingBatch::set_restart(int row, bool restarts) {
  message_.on_host(flags_)[row] = restarts ? StepFlag::starts : 0;
}

bool ActingBatch::restarts(int row) {
  return (message_.on_host(flags_)[row] & StepFlag::starts) != 0;
}

void ActingBatch::upload(kernels::ExplorationRates rates) {
  message_.on_host(rates_)[0] = rates;
  if (std::exchange(any_masks_, false)) {
    message_.upload_through(masks_);
  } else {
    upload_stacks();
  }
  std::ranges::fill(message_.on_host(flags_), 0);
}

void ActingBatch::download(std::span<Action> actions) {
  choices_.download(choices_on_host_);
  values_.download(values_on_host_);
  const std::size_t size = values_on_host_.size() / rows_;
  for (std::size_t i = 0; i < actions.size(); ++i) {
    actions[i] = size == 0 ? Action(choices_on_host_[i])
                           : Action(std::span(values_on_host_).subspan(i * size, size));
  }
}

}  // namespace qflint
