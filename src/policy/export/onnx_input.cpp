#include "policy/export/onnx_input.h"

#include <algorithm>

#include "kernels/math/activation.h"

namespace qflint {
namespace {

using Integers = OnnxGraph::Integers;
using Type = OnnxGraph::Type;

Integers extents_of(const ValueShape& shape) {
  return {shape.planes, shape.height, shape.width, shape.channels};
}

/// Every product and sum here is a multiple of 2^-14 below 256, so a float holds it exactly.
void turn_grey(OnnxGraph& graph, Shaped& x, const ValueShape& raw, int images) {
  std::vector<float> weights(grey_weights.size());
  std::ranges::transform(grey_weights, weights.begin(),
                         [](int weight) { return static_cast<float>(weight) / (1 << grey_bits); });
  const int pixels = raw.height * raw.width;
  if (raw.channels == 3) {
    x.reshape(graph, {images, pixels, 3});
    x = {graph.node("MatMul", {x.name, graph.constant({"", {3, 1}, weights})}),
         {images, pixels, 1}};
  } else {
    x.reshape(graph, {images, 3, pixels});
    x = {graph.node("MatMul", {graph.constant({"", {1, 3}, weights}), x.name}),
         {images, 1, pixels}};
  }
  x.name = graph.node("Floor", {graph.node("Add", {x.name, graph.scalar(0.5F)})});
}

/// Resizes a batch of frames along `axis` by area averaging, and adds that to `sum`, which may be
/// empty. The result is rounded to a byte, and many means fall on a half, so the terms are added
/// one at a time in the Preprocessor's order: a matmul would round some the other way.
std::string add_areas(OnnxGraph& graph, std::string sum, const std::string& x, int axis,
                      const Preprocessor::Areas& areas) {
  constexpr int dimensions = 5;
  for (int k = 0; k < areas.width; ++k) {
    Integers sources;
    Tensor weights = {"", Integers(dimensions - axis, 1), {}};
    for (std::size_t i = 0; i < areas.first.size(); ++i) {
      sources.push_back(areas.first[i] + k);
      weights.values.push_back(areas.weights[i * areas.width + k]);
    }
    if (std::ranges::max(weights.values) == 0) continue;
    weights.shape[0] = std::ssize(sources);
    const std::string taken = graph.node("Gather", {x, graph.integers(sources)}, {{"axis", axis}});
    const std::string term = graph.node("Mul", {taken, graph.constant(weights)});
    sum = sum.empty() ? term : graph.node("Add", {sum, term});
  }
  return sum;
}

void resize(OnnxGraph& graph, Shaped& x, const ValueShape& raw, const ValueShape& stack) {
  x.reshape(graph, {stack.planes, raw.height, raw.width, stack.channels});
  const std::string rows = add_areas(graph, "", x.name, 2, {raw.height, stack.height});
  const std::string means = add_areas(graph, graph.scalar(0.5F), rows, 3, {raw.width, stack.width});
  x = {graph.node("Floor", {graph.node("Min", {means, graph.scalar(255)})}), extents_of(stack)};
}

std::string normalised(OnnxGraph& graph, std::string x, const PartStatistics& part) {
  const auto& [statistics, limit] = part;
  const auto size = std::ssize(statistics) / 2;
  const auto middle = statistics.begin() + size;
  x = graph.node("Sub", {x, graph.constant({"", {size}, {statistics.begin(), middle}})});
  x = graph.node("Mul", {x, graph.constant({"", {size}, {middle, statistics.end()}})});
  return graph.node("Clip", {x, graph.scalar(-limit), graph.scalar(limit)});
}

}  // namespace

Shaped see_part(OnnxGraph& graph, const FramePart& part, const PartStatistics& statistics) {
  const ObservationSpace& space = part.space;
  if (space.type == ElementType::text) {
    return {graph.node("Transpose", {graph.input(part.port.name, Type::int64, {space.shape[0]})})};
  }
  const ValueShape raw = frame_shape(space, {});
  const ValueShape frame = frame_shape(space, part.settings);
  const ValueShape stack = stack_shape(space, part.settings);
  const bool bytes = space.type == ElementType::uint8;

  Shaped x;
  if (part.settings.stack > 1) x.shape.push_back(part.settings.stack);
  std::ranges::copy(space.shape, std::back_inserter(x.shape));
  x.name = graph.input(part.port.name, bytes ? Type::uint8 : Type::float32, x.shape);
  if (bytes) x.name = graph.cast(x.name, Type::float32);
  if (raw.depth() != frame.depth()) turn_grey(graph, x, raw, stack.planes);
  if (raw.height != frame.height || raw.width != frame.width) resize(graph, x, raw, stack);
  if (bytes) x.name = graph.node("Mul", {x.name, graph.scalar(kernels::byte_scale)});
  if (statistics.values.empty()) return x;
  x.reshape(graph, {stack.size()});
  return {normalised(graph, x.name, statistics), x.shape};
}

}  // namespace qflint
