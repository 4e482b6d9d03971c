#include "replay/windows.h"

namespace qflint {

Windows::Windows(kernels::Device& device, WindowShape shape, DeviceBatch& batch, bool weighted)
    : device_(device), shape_(shape), batch_(batch), weights_(device, weighted ? count_ : 0) {
  batch.unrolling = {shape.steps(), {.flags = flags_.data(), .burn_in = shape.burn_in}};
  batch.next_unrolling = {shape.steps(), {.flags = next_flags_.data()}};
}

Drawn Windows::drawn() const {
  return {static_cast<int>(count_), slots_.data(), weights_.data(), tickets_.data(),
          errors_.data()};
}

void Windows::select(const kernels::Selection& selection) {
  device_.run(kernels::SelectWindows{.replay = selection.replay,
                                     .count = drawn().count,
                                     .members = shape_.members,
                                     .burn_in = shape_.burn_in,
                                     .length = shape_.length,
                                     .n_step = selection.n_step,
                                     .drawn = slots_.data(),
                                     .drawn_weights = weights_.data(),
                                     .drawn_tickets = tickets_.data(),
                                     .slots = batch_.slots.data(),
                                     .spans = spans_.data(),
                                     .weights = batch_.weights.data(),
                                     .flags = flags_.data(),
                                     .next_flags = next_flags_.data()});
}

void Windows::find_errors() {
  device_.run(kernels::WindowErrors{drawn().count, shape_.rows(), batch_.weights.data(),
                                    batch_.td_errors.data(), errors_.data()});
}

}  // namespace qflint
