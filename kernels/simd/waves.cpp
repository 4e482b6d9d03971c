#include "kernels/simd/waves.h"

#include <algorithm>
#include <functional>

#include "kernels/footprint.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {
namespace {

struct MultiplyAdds {
  template <class Op>
  double operator()(const Op& /*op*/) const {
    return 0;
  }
  double operator()(const DenseForward& op) const { return op.rows * weights_in(op.layers); }
  double operator()(const DenseBackward& op) const {
    return op.rows * weights_in(op.layers) * (op.parameter_gradients ? 2 : 1);
  }
  double operator()(const ConvolutionForward& op) const {
    const ConvolutionShape& shape = op.layer.shape;
    return 1.0 * op.images * shape.output_pixels() * shape.taps() * shape.filters;
  }
  double operator()(const ConvolutionBackward& op) const {
    return (*this)(ConvolutionForward{op.layer, op.images}) * (op.input_grad != nullptr ? 2 : 1);
  }
  double operator()(const RecurrentForward& op) const {
    return 1.0 * op.sentences.positions() * op.layer.shape.joined() * op.layer.shape.gates();
  }
};

struct Branch {
  std::vector<Operation> operations;
  double work = 0;
  double largest = 0;  ///< The most multiply-adds in any one operation.
};

/// Operations whose footprints collide, directly or through others, go to one branch in their
/// original order.
std::vector<Branch> branches_of(std::span<const Operation> operations) {
  std::vector<Footprint> footprints;
  std::vector<std::size_t> labels(operations.size());
  for (std::size_t i = 0; i < operations.size(); ++i) {
    footprints.emplace_back(operations.subspan(i, 1));
    labels[i] = i;
    for (std::size_t j = 0; j < i; ++j) {
      if (labels[j] == labels[i] || !footprints[i].collides(footprints[j])) continue;
      const auto [kept, dropped] = std::minmax({labels[i], labels[j]});
      std::ranges::replace(labels, dropped, kept);
    }
  }
  std::vector<Branch> branches(operations.size());
  for (std::size_t i = 0; i < operations.size(); ++i) {
    Branch& branch = branches[labels[i]];
    const double work = std::visit(MultiplyAdds(), operations[i]);
    branch.operations.push_back(operations[i]);
    branch.work += work;
    branch.largest = std::max(branch.largest, work);
  }
  std::erase_if(branches, [](const Branch& branch) { return branch.operations.empty(); });
  std::ranges::stable_sort(branches, std::greater(), &Branch::work);
  return branches;
}

/// How many of the first branches should share a wave. Each needs some microseconds of work, and
/// together they must use as many threads as the first could use by itself.
std::size_t wave_size(std::span<const Branch> branches, int threads) {
  const double least = std::max(0.6 * branches[0].work, Cores::least_for_a_task);
  int count = 0;
  while (count < std::min<int>(threads, std::ssize(branches)) && branches[count].work >= least)
    ++count;
  return count >= Cores::tasks_for(branches[0].largest, threads) ? count : 1;
}

void add_alone(std::span<const Operation> operations, std::vector<Wave>& waves) {
  if (waves.empty() || waves.back().size() > 1) waves.emplace_back(1);
  waves.back()[0].insert(waves.back()[0].end(), operations.begin(), operations.end());
}

}  // namespace

std::vector<Wave> plan_waves(std::span<const Operation> operations, int threads) {
  std::vector<Wave> waves;
  while (!operations.empty()) {
    std::size_t count = 0;
    while (count < operations.size() && !Footprint(operations.subspan(count, 1)).is_everything())
      ++count;
    const std::vector<Branch> branches = branches_of(operations.first(count));
    for (std::span left(branches); !left.empty();) {
      const std::size_t size = wave_size(left, threads);
      if (size == 1) {
        add_alone(left[0].operations, waves);
      } else {
        waves.emplace_back();
        for (const Branch& branch : left.first(size)) waves.back().push_back(branch.operations);
      }
      left = left.subspan(size);
    }
    if (count == 0) add_alone(operations.first(++count), waves);
    operations = operations.subspan(count);
  }
  return waves;
}

}  // namespace qflint::kernels::simd
