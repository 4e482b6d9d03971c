#include "nn/pass.h"

#include "kernels/flush_denormals.h"

namespace qflint {

Pass::Pass(kernels::Device& device, const Network& network, int rows, const Ends& ends,
           const float* parameters, float* gradients)
    : lowered_(lower(device, network, ends.inputs, ends.outputs, {rows, gradients})),
      outputs_(network.outputs()) {
  use(parameters);
  unroll(ends.unrolling);
}

Pass::Pass(kernels::Device& device, const Network& network, int rows, const Ends& ends,
           const QuantisedNetwork& weights)
    : lowered_(lower(device, network, ends.inputs, ends.outputs, {.rows = rows, .int8 = true})),
      outputs_(network.outputs()),
      int8_(true) {
  use(weights);
  unroll(ends.unrolling);
}

void Pass::use(const float* parameters, const float* dense) {
  for (Stage& stage : lowered_.stages) {
    layers::Call& call = stage.call;
    const float* block = dense != nullptr && !call.stack.empty() ? dense : parameters;
    for (std::size_t i = 0; i < call.tensors.size(); ++i) {
      call.tensors[i] = block + stage.offsets[i];
    }
    for (std::size_t i = 0; i < call.stack.size(); ++i) {
      call.stack[i].weights = call.tensors[2 * i];
      call.stack[i].bias = call.tensors[2 * i + 1];
    }
  }
}

void Pass::use(const QuantisedNetwork& weights) {
  for (Stage& stage : lowered_.stages) {
    stage.call.int8 = weights.rounded(stage.first);
    for (std::size_t i = 0; i < stage.offsets.size() && stage.call.int8 == nullptr; ++i) {
      stage.call.tensors[i] = weights.floats(stage.first) + (stage.offsets[i] - stage.offsets[0]);
    }
  }
}

void Pass::unroll(const Unrolling& unrolling) {
  for (Stage& stage : lowered_.stages) {
    if (stage.state_start < 0) continue;
    kernels::Memory& own = (stage.call.unrolling = unrolling).memory;
    for (kernels::Matrix* states : {&own.first, &own.after}) {
      if (states->data != nullptr) *states = states->from(stage.state_start);
    }
  }
}

void Pass::forward(int rows, const std::int32_t* only_column) {
  if (!int8_) return run_stages(rows, only_column);
  const kernels::FlushDenormals flush;  // The int8 kernels are called without a device.
  run_stages(rows, nullptr);
}

void Pass::run_stages(int rows, const std::int32_t* only_column) {
  lowered_.stages.back().call.only_column = only_column;
  for (Stage& stage : lowered_.stages) {
    layers::Call& call = stage.call;
    call.rows = rows;
    for (kernels::ScaleBytes scaling : stage.scalings) {
      scaling.size *= rows;
      call.run(scaling);
    }
    for (kernels::Rearrange rearrangement : stage.rearrangements) {
      rearrangement.rows = rows;
      call.run(rearrangement);
    }
    if (stage.runs_forward) std::visit([&](const auto& own) { own.forward(call); }, stage.layer);
  }
}

void Pass::backward(int rows, const std::int32_t* only_column) {
  lowered_.stages.back().call.only_column = only_column;
  for (std::size_t i = lowered_.stages.size(); i-- > 0;) {
    Stage& stage = lowered_.stages[i];
    if (!stage.runs_backward) continue;
    layers::Call& call = stage.call;
    call.rows = rows;
    std::visit([&](const auto& own) { own.backward(call); }, stage.layer);
    for (kernels::ActivationBackward sum : stage.sums) {
      sum.rows = rows;
      call.run(sum);
    }
  }
}

}  // namespace qflint
