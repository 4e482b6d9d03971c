#include "kernels/cuda/fusion.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/cuda/dense_stack.h"
#include "kernels/cuda/kernels.h"

namespace qflint::kernels::cuda {
namespace {

/// Part of a matrix that an operation touches.
struct Use {
  Matrix matrix;
  int rows;
  int columns;
  bool writes;
};

/// Networks may work on different columns of one matrix, so their addresses can interleave.
bool collide(const Use& a, const Use& b) {
  if (!a.writes && !b.writes) return false;
  const auto address = [](const float* at) { return reinterpret_cast<std::uintptr_t>(at); };
  const auto end = [&](const Use& use) {
    return address(use.matrix.row(use.rows - 1) + use.columns);
  };
  if (address(b.matrix.data) < address(a.matrix.data)) return collide(b, a);
  if (end(a) <= address(b.matrix.data)) return false;
  const std::ptrdiff_t stride = a.matrix.stride;
  if (stride != b.matrix.stride || stride == 0) return true;
  const std::ptrdiff_t shift = (b.matrix.data - a.matrix.data) % stride;
  return shift < a.columns || shift + b.columns > stride;
}

// Weights and biases are left out: no dense operation writes them.

std::vector<Use> uses_of(const DenseForward& op) {
  std::vector<Use> uses = {{op.input, op.rows, op.layers.front().inputs, false}};
  for (const DenseLayer& layer : op.layers) {
    uses.push_back({layer.output, op.rows, layer.outputs, true});
  }
  return uses;
}

std::vector<Use> uses_of(const DenseBackward& op) {
  std::vector<Use> uses = {{op.input, op.rows, op.layers.front().inputs, false}};
  if (op.input_grad.data != nullptr) {
    uses.push_back({op.input_grad, op.rows, op.input_count, true});
  }
  for (const DenseLayer& layer : op.layers) {
    const bool last = &layer == &op.layers.back();
    uses.push_back({layer.grad, op.rows, layer.outputs, !last});
    if (!last) uses.push_back({layer.output, op.rows, layer.outputs, false});
    if (!op.parameter_gradients) continue;
    uses.push_back({{layer.weight_gradient, layer.outputs}, layer.inputs, layer.outputs, true});
    uses.push_back({{layer.bias_gradient, layer.outputs}, 1, layer.outputs, true});
  }
  return uses;
}

template <class Op>
std::size_t run_side_by_side(Queue& queue, std::span<const Operation> operations) {
  std::vector<Op> ops;
  std::vector<Use> taken;
  std::size_t layers = 0;
  for (const Operation& operation : operations) {
    const Op* op = std::get_if<Op>(&operation);
    if (op == nullptr || !is_stack(*op) || (!ops.empty() && op->rows != ops[0].rows)) break;
    const std::vector<Use> uses = uses_of(*op);
    layers += op->layers.size();
    if (layers > max_dense_layers || std::find_first_of(uses.begin(), uses.end(), taken.begin(),
                                                        taken.end(), collide) != uses.end()) {
      break;
    }
    ops.push_back(*op);
    taken.insert(taken.end(), uses.begin(), uses.end());
  }
  if (ops.size() < 2) return 0;
  run_stacks(queue, std::span<const Op>(ops));
  return ops.size();
}

bool starts_from(const DenseBackward& op, const TdLoss& loss) {
  const DenseLayer& last = op.layers.back();
  return op.rows == loss.rows && last.grad.data == loss.grad && last.outputs == loss.action_count &&
         last.grad.stride == loss.action_count;
}

}  // namespace

std::size_t run_fused(Queue& queue, std::span<const Operation> operations) {
  if (operations.size() < 2) return 0;
  const Operation* first = operations.data();
  const Operation* second = first + 1;

  if (const auto* tick = std::get_if<Tick>(first)) {
    const auto* uniform = std::get_if<SampleUniform>(second);
    if (uniform != nullptr && uniform->count <= 4 * block_size) {
      run(queue, *tick, *uniform);
      return 2;
    }
    if (const auto* proportional = std::get_if<SampleProportional>(second)) {
      run(queue, *tick, *proportional);
      return 2;
    }
  }

  const auto* loss = std::get_if<TdLoss>(first);
  const auto* backward = std::get_if<DenseBackward>(second);
  if (loss != nullptr && backward != nullptr && is_stack(*backward) &&
      starts_from(*backward, *loss)) {
    run_stacks(queue, std::span(backward, 1), *loss);
    return 2;
  }

  return std::holds_alternative<DenseForward>(*first)
             ? run_side_by_side<DenseForward>(queue, operations)
             : run_side_by_side<DenseBackward>(queue, operations);
}

}  // namespace qflint::kernels::cuda
