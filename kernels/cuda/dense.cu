// Dense layers as products: a launch for each layer, each way. Narrow layers cost their launches
// and not their arithmetic, so dense_stack.cu takes those several at a time.
#include "kernels/cuda/dense_stack.h"
#include "kernels/cuda/dense_step.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/tensor_product.h"

namespace qflint::kernels::cuda {

void run(Queue& queue, const DenseForward& op) {
  Matrix x = op.input;
  for (std::span<const DenseLayer> rest = op.layers; !rest.empty();) {
    std::size_t taken = count_narrow(rest, op.rows);
    if (taken > 0) {
      const DenseForward narrow = {rest.first(taken), x, op.rows};
      run_stacks(queue, std::span(&narrow, 1));
    } else {
      const DenseLayer& layer = rest[taken++];
      multiply_in_precision(
          queue, Product{ProductSize{op.rows, layer.outputs, layer.inputs}, Rows{x.data, x.stride},
                         Columns{layer.weights, layer.outputs},
                         StoreOutput{layer.output, layer.bias, layer.activation}});
    }
    x = rest[taken - 1].output;
    rest = rest.subspan(taken);
  }
}

void run(Queue& queue, const DenseBackward& op) {
  if (is_stack(op)) return run_stacks(queue, std::span(&op, 1));
  for (std::size_t index = op.layers.size(); index-- > 0;) {
    const DenseLayer& layer = op.layers[index];
    const BackwardStep step = backward_step(op, index);
    // grad W^T
    const Product grad_below{ProductSize{step.count > 0 ? op.rows : 0, step.count, layer.outputs},
                             Rows{layer.grad.data, layer.grad.stride},
                             Rows{step.weights, layer.outputs}, step.store};
    multiply_in_precision(queue, grad_below, gradients_of(op, index));
  }
}

}  // namespace qflint::kernels::cuda
