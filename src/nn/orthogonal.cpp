#include "nn/orthogonal.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/math/philox.h"
#include "nn/weights.h"

namespace qflint {
namespace {

/// A [rows][columns] matrix with orthonormal columns, where columns <= rows. It starts as the
/// identity, and pairs of rows are rotated through random angles until they are well mixed (Kac,
/// 1956). That takes log(rows) passes, where a QR factorisation would take one for each column.
std::vector<float> random_orthonormal(std::size_t rows, std::size_t columns,
                                      kernels::Random& random) {
  std::vector<float> matrix(rows * columns);
  for (std::size_t i = 0; i < columns; ++i) matrix[i * columns + i] = random.index(2) == 0 ? 1 : -1;
  std::vector<std::size_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  for (auto passes = 5 * std::bit_width(rows); passes > 0; --passes) {
    for (std::size_t i = rows; i > 1; --i) {
      std::swap(order[i - 1], order[random.index(static_cast<int>(i))]);
    }
    for (std::size_t pair = 0; pair + 1 < rows; pair += 2) {
      const double angle = random.uniform(0, 2 * std::numbers::pi);
      const auto cosine = static_cast<float>(std::cos(angle));
      const auto sine = static_cast<float>(std::sin(angle));
      float* a = &matrix[order[pair] * columns];
      float* b = &matrix[order[pair + 1] * columns];
      for (std::size_t i = 0; i < columns; ++i) {
        const float x = a[i];
        a[i] = cosine * x - sine * b[i];
        b[i] = sine * x + cosine * b[i];
      }
    }
  }
  return matrix;
}

}  // namespace

std::vector<float> orthogonal_weights(const Network& network, std::uint64_t seed,
                                      std::span<const float> gains) {
  std::vector<float> block = initial_weights(network, seed);
  kernels::Random random = {seed, kernels::Stream::weights, 1};
  for (ValueId id = 0; id < std::ssize(network.nodes()); ++id) {
    const Node& node = network[id];
    if (!std::holds_alternative<layers::Dense>(node.layer) &&
        !std::holds_alternative<layers::Conv2d>(node.layer)) {
      continue;
    }
    const std::size_t place = std::ranges::find(network.outputs(), id) - network.outputs().begin();
    const float gain = place < gains.size() ? gains[place] : std::numbers::sqrt2_v<float>;
    const TensorSpec& weights = node.tensors[0];
    const std::size_t outputs = weights.shape[0];
    const std::size_t inputs = weights.size() / outputs;
    const auto [fewer, more] = std::minmax(inputs, outputs);
    const std::vector<float> q = random_orthonormal(more, fewer, random);
    for (std::size_t i = 0; i < q.size(); ++i) {
      block[weights.offset + i] =
          gain * q[inputs >= outputs ? i : i % outputs * inputs + i / outputs];
    }
    std::fill_n(&block[node.tensors[1].offset], outputs, 0.0F);
  }
  return block;
}

}  // namespace qflint
