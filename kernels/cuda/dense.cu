// Dense layers as matmuls: one launch for each layer in each direction, which all the networks
// share. For narrow layers the launches cost more than the arithmetic, so dense_stack.cu runs
// several layers in one.
#include <algorithm>

#include "kernels/cuda/dense.h"
#include "kernels/cuda/dense_stack.h"
#include "kernels/cuda/dense_step.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/tensor_matmul.h"

namespace qflint::kernels::cuda {
namespace {

using Outputs = MatmulList<Matmul<Rows, Columns, StoreOutput>, most_networks>;
using GradsBelow = MatmulList<Matmul<Rows, Rows, StoreGrad>, most_networks>;
using Gradients = MatmulList<Matmul<WithOnes<Columns>, Columns, StoreGradients>, max_dense_layers>;

/// Takes the first `count` layers off an operation.
DenseForward take_layers(DenseForward& rest, std::size_t count) {
  const DenseForward taken = {rest.layers.first(count), rest.input, rest.rows};
  rest = {rest.layers.subspan(count), taken.layers.back().output, rest.rows};
  return taken;
}

/// f(x W + b)
void add_output(Outputs& list, const DenseForward& op) {
  const DenseLayer& layer = op.layers.front();
  list.add({{op.rows, layer.outputs, layer.inputs},
            {op.input.data, op.input.stride},
            {layer.weights, layer.outputs},
            {layer.output, layer.bias, layer.activation}});
}

/// grad W^T
void add_grad_below(GradsBelow& list, const DenseBackward& op, std::size_t index) {
  const DenseLayer& layer = op.layers[index];
  const BackwardStep step = backward_step(op, index);
  list.add({{step.count > 0 ? op.rows : 0, step.count, layer.outputs},
            {layer.grad.data, layer.grad.stride},
            {step.weights, layer.outputs},
            step.store});
}

/// (x, 1)^T grad
void add_gradients(Gradients& list, const DenseBackward& op, std::size_t index) {
  const DenseLayer& layer = op.layers[index];
  const Matrix x = backward_step(op, index).input;
  list.add({{op.parameter_gradients ? layer.inputs + 1 : 0, layer.outputs, op.rows},
            {{x.data, x.stride}, layer.inputs},
            {layer.grad.data, layer.grad.stride},
            {{layer.weight_gradient, layer.outputs}, layer.bias_gradient, layer.inputs}});
}

}  // namespace

/// Alternates between two launches: the narrow layers that come next in each network, and then the
/// wide layer after them in each.
void run_together(Queue& queue, std::span<const DenseForward> ops) {
  DenseForward all[most_networks];
  const std::span<DenseForward> rests(all, std::ranges::copy(ops, all).out);
  while (std::ranges::any_of(rests, [](const DenseForward& op) { return !op.layers.empty(); })) {
    DenseForward stacks[most_networks];
    std::size_t count = 0;
    Outputs wide = {};
    for (DenseForward& rest : rests) {
      const std::size_t narrow = count_narrow(rest.layers, rest.rows);
      if (narrow > 0) stacks[count++] = take_layers(rest, narrow);
      if (!rest.layers.empty()) add_output(wide, take_layers(rest, 1));
    }
    if (count > 0) run_stacks(queue, std::span<const DenseForward>(stacks, count));
    multiply_in_precision(queue, wide);
  }
}

void run_together(Queue& queue, std::span<const DenseBackward> ops, const TdLoss& loss) {
  if (std::ranges::all_of(ops, is_stack)) {
    run_stacks(queue, ops, loss);
    Gradients gradients = {};
    for (const DenseBackward& op : ops) {
      for (std::size_t i = 0; i < op.layers.size(); ++i) add_gradients(gradients, op, i);
    }
    return multiply(queue, GradsBelow{}, gradients);
  }
  std::size_t deepest = 0;
  for (const DenseBackward& op : ops) deepest = std::max(deepest, op.layers.size());
  for (std::size_t depth = 1; depth <= deepest; ++depth) {
    GradsBelow grads = {};
    Gradients gradients = {};
    for (const DenseBackward& op : ops) {
      if (depth > op.layers.size()) continue;
      add_grad_below(grads, op, op.layers.size() - depth);
      add_gradients(gradients, op, op.layers.size() - depth);
    }
    multiply_in_precision(queue, grads, gradients);
  }
}

void run(Queue& queue, const DenseForward& op) { run_together(queue, std::span(&op, 1)); }
void run(Queue& queue, const DenseBackward& op) { run_together(queue, std::span(&op, 1)); }

}  // namespace qflint::kernels::cuda
