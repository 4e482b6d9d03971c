// The interface that every kind of layer implements. docs/contributing.md walks through an example.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/require.h"
#include "core/setting.h"
#include "kernels/device.h"
#include "kernels/ops/quantised.h"
#include "nn/tensor_spec.h"
#include "nn/value_shape.h"
#include "nn/views.h"

namespace qflint::layers {

inline constexpr int max_width = 1 << 16;
inline constexpr double max_values = 1 << 24;  ///< The most values per example in one layer.

/// The form in which a layer takes its inputs. Lowering converts an observation to that form.
enum class Reads {
  floats,  ///< Vectors, and images with their channels last.
  rows,    ///< Floats, flattened in whatever order they are stored.
  images,  ///< Bytes or floats, as they are stored.
  text,
  sequences,
  steps  ///< A sequence, or else a vector as one step of an episode.
};

struct Traits {
  int inputs = 1;  ///< The number of inputs, or 0 for any number.
  Reads reads = Reads::floats;
  bool has_tensors = false;
  bool listed = false;       ///< Whether the setting `layers` may name it.
  bool needs_image = false;  ///< Whether its input must be an image.
  bool strided = false;      ///< Whether its operands may be column slices of wider matrices.
  bool fuses = false;        ///< Whether it can apply the activation that follows it.
  bool fuses_input_grad =
      false;          ///< Whether it can backpropagate through the activation before it.
  bool int8 = false;  ///< Whether an int8 policy quantises its weights.
};

/// A layer's input or output in device memory, with its grad.
struct Operand {
  ValueShape shape;
  void* data = nullptr;
  int stride = 0;
  /// The activation fused into the layer that made this value. `grad` is the pre-activation dL/dz.
  Activation activation = Activation::identity;
  /// The grad of `grad_count` columns from `grad_begin` on. It is null if no grad is needed.
  kernels::Matrix grad = {};
  int grad_begin = 0;
  int grad_count = 0;

  [[nodiscard]] float* floats() const { return static_cast<float*>(data); }
  [[nodiscard]] kernels::Matrix matrix() const { return {floats(), stride}; }
};

/// All that a layer needs to queue its operations. Its backward pass overwrites the `grad` of each
/// input that has one. If several layers read a value, the Pass sums their grads.
struct Call {
  kernels::Device* device;
  int capacity = 0;  ///< The rows that memory is allocated for. A call may use fewer.
  int rows = 0;
  std::vector<Operand> inputs = {};
  Operand output = {};
  std::vector<const float*> tensors = {};
  std::vector<float*> gradients = {};  ///< Null if the pass computes no parameter grads.
  float* tape = nullptr;
  bool has_backward = false;
  const std::int32_t* tokens = nullptr;  ///< For text or a sequence, the text's tokens.
  Unrolling unrolling = {};              ///< For a recurrent layer, its slice of the hidden state.

  /// Consecutive dense layers are one call. kernels/ops/dense.h explains `only_column`.
  std::vector<kernels::DenseLayer> stack = {};
  const std::int32_t* only_column = nullptr;

  const kernels::QuantisedWeights* int8 = nullptr;  ///< If set, it replaces `tensors`.
  std::byte* int8_scratch = nullptr;

  [[nodiscard]] const Operand& input() const { return inputs[0]; }
  [[nodiscard]] kernels::Sentences sentences() const { return {tokens, rows, input().shape.width}; }
  void run(const kernels::Operation& operation) const { device->run(operation); }
};

/// Declares `atoms`, for a head that can be distributional, with several values for each action.
inline void declare_atoms(Settings& list, int& atoms) {
  list.add("atoms", atoms, {1, kernels::max_atoms}, "Values for each action.");
  list.only_if({"atoms"}, {"atoms", "is above 1", [&atoms] { return atoms > 1; }});
}

using Shapes = std::span<const ValueShape>;

/// Each kind of layer derives from this, redefines the members that it needs to, and adds:
///
///   const char* kind() const            its name, in settings and in files
///   ValueShape fit(Shapes inputs)       its output's shape; it throws if the inputs do not suit it
///   void forward(const Call&) const
///   void backward(const Call&) const
struct Kind {
  static constexpr Traits traits = {};

  /// Declares the layer's settings.
  void declare(Settings& /*list*/) {}

  /// These are called after `fit`. `tape` is the number of floats saved per example for the
  /// backward pass, and `state` is the size of the hidden state carried to the episode's next step.
  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const { return {}; }
  [[nodiscard]] std::size_t tape(Shapes /*inputs*/) const { return 0; }
  [[nodiscard]] int state(Shapes /*inputs*/) const { return 0; }
  [[nodiscard]] double multiply_adds(Shapes /*inputs*/) const { return 0; }
};

}  // namespace qflint::layers
