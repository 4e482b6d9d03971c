#include "kernels/cuda/fusion.h"

#include <algorithm>
#include <vector>

#include "kernels/cuda/dense.h"
#include "kernels/cuda/dense_stack.h"
#include "kernels/cuda/kernels.h"
#include "kernels/footprint.h"

namespace qflint::kernels::cuda {
namespace {

template <class Op>
std::size_t count_independent(std::span<const Operation> operations) {
  std::size_t count = 0;
  for (std::size_t layers = 0; count < operations.size() && count < most_networks; ++count) {
    const Op* op = std::get_if<Op>(&operations[count]);
    if (op == nullptr) break;
    layers += op->layers.size();
    const Footprint next(operations.subspan(count, 1));
    if (layers > max_dense_layers || next.collides(Footprint(operations.first(count)))) break;
  }
  return count;
}

template <class Op>
void run_side_by_side(Queue& queue, std::span<const Operation> operations) {
  std::vector<Op> ops;
  for (const Operation& operation : operations) ops.push_back(std::get<Op>(operation));
  run_together(queue, std::span<const Op>(ops));
}

bool draws_after_tick(const Operation& first, const Operation& second) {
  const auto* uniform = std::get_if<SampleUniform>(&second);
  return std::holds_alternative<Tick>(first) &&
         (uniform != nullptr ? uniform->count <= 4 * block_size
                             : std::holds_alternative<SampleProportional>(second));
}

bool starts_from_loss(const Operation& first, const Operation& second) {
  const auto* loss = std::get_if<TdLoss>(&first);
  const auto* op = std::get_if<DenseBackward>(&second);
  if (loss == nullptr || op == nullptr || !is_stack(*op)) return false;
  const DenseLayer& last = op->layers.back();
  return op->rows == loss->rows && last.grad.data == loss->grad &&
         last.outputs == loss->action_count && last.grad.stride == loss->action_count;
}

}  // namespace

std::size_t count_fused(std::span<const Operation> operations) {
  if (operations.size() < 2) return 1;
  if (draws_after_tick(operations[0], operations[1])) return 2;
  if (starts_from_loss(operations[0], operations[1])) return 2;
  return std::max({std::size_t{1}, count_independent<DenseForward>(operations),
                   count_independent<DenseBackward>(operations)});
}

void run_fused(Queue& queue, std::span<const Operation> operations) {
  const Operation& first = operations[0];
  const Operation& second = operations[1];
  if (const auto* uniform = std::get_if<SampleUniform>(&second)) {
    run(queue, std::get<Tick>(first), *uniform);
  } else if (const auto* proportional = std::get_if<SampleProportional>(&second)) {
    run(queue, std::get<Tick>(first), *proportional);
  } else if (const auto* loss = std::get_if<TdLoss>(&first)) {
    run_together(queue, std::span(&std::get<DenseBackward>(second), 1), *loss);
  } else if (std::holds_alternative<DenseForward>(first)) {
    run_side_by_side<DenseForward>(queue, operations);
  } else {
    run_side_by_side<DenseBackward>(queue, operations);
  }
}

}  // namespace qflint::kernels::cuda
