// What each kind of layer is given, and what it must say. docs/contributing.md walks through one.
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
inline constexpr double max_values = 1 << 24;  ///< That a layer holds for each example.

/// The form in which a layer is given its inputs. The pass converts an observation to it.
enum class Reads {
  floats,  ///< Vectors, and images with their channels last.
  rows,    ///< Floats, in whatever order they have.
  images,  ///< Bytes or floats, as they are stored.
  text,
  sequences,
  steps  ///< A sequence, or else a vector as one step of an episode.
};

struct Traits {
  int inputs = 1;  ///< 0 is any number.
  Reads reads = Reads::floats;
  bool has_tensors = false;
  bool listed = false;       ///< Whether the setting `layers` may name it.
  bool needs_image = false;  ///< Whether it takes nothing else.
  bool strided = false;      ///< Whether its rows may be columns of wider matrices.
  bool fuses = false;        ///< Whether it can apply the activation that follows it...
  bool unfuses = false;      ///< ...and take its input's gradient back through the one before it.
  bool int8 = false;         ///< Whether an int8 policy rounds its weights.
};

/// A value, as a layer sees it in device memory.
struct Operand {
  ValueShape shape;
  void* data = nullptr;
  int stride = 0;
  /// That is fused into the layer that made it. `grad` is from before it: dL/dz.
  Activation activation = Activation::identity;
  /// Of `grad_count` columns from `grad_begin` on. It is null where no gradient is wanted.
  kernels::Matrix grad = {};
  int grad_begin = 0;
  int grad_count = 0;

  [[nodiscard]] float* floats() const { return static_cast<float*>(data); }
  [[nodiscard]] kernels::Matrix matrix() const { return {floats(), stride}; }
};

/// All that a layer needs to queue its operations. Going backward, it overwrites the `grad` of each
/// input that has one: the pass adds up those that meet.
struct Call {
  kernels::Device* device;
  int capacity = 0;  ///< The rows that its memory is laid out for. A call may take fewer.
  int rows = 0;
  std::vector<Operand> inputs = {};
  Operand output = {};
  std::vector<const float*> tensors = {};
  std::vector<float*> gradients = {};  ///< Null in a pass that learns nothing.
  float* tape = nullptr;
  bool has_backward = false;
  const std::int32_t* tokens = nullptr;  ///< Of the text that a sequence is for.
  Unrolling unrolling = {};              ///< For a layer that has a state, with its own columns.

  /// A run of dense layers is one call. kernels/ops/dense.h explains `only_column`.
  std::vector<kernels::DenseLayer> stack = {};
  const std::int32_t* only_column = nullptr;

  const kernels::QuantisedWeights* int8 = nullptr;  ///< In place of the tensors.
  std::byte* int8_scratch = nullptr;

  [[nodiscard]] const Operand& input() const { return inputs[0]; }
  [[nodiscard]] kernels::Sentences sentences() const { return {tokens, rows, input().shape.width}; }
  void run(const kernels::Operation& operation) const { device->run(operation); }
};

/// For a head that can have a run of values in place of each one.
inline void declare_atoms(Settings& list, int& atoms) {
  list.add("atoms", atoms, {1, kernels::max_atoms}, "Values for each action.");
  list.only_if({"atoms"}, {"atoms", "is above 1", [&atoms] { return atoms > 1; }});
}

using Shapes = std::span<const ValueShape>;

/// A kind derives from this, hides what it needs to, and adds:
///
///   const char* kind() const            its name, in settings and in files
///   ValueShape fit(Shapes inputs)       its output's shape, or else it refuses the inputs
///   void forward(const Call&) const
///   void backward(const Call&) const
struct Kind {
  static constexpr Traits traits = {};

  /// Its settings.
  void declare(Settings& /*list*/) {}

  /// These are asked after `fit`. The tape is the floats that an example leaves for going backward,
  /// and the state is those that it leaves for its episode's next step.
  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes /*inputs*/) const { return {}; }
  [[nodiscard]] std::size_t tape(Shapes /*inputs*/) const { return 0; }
  [[nodiscard]] int state(Shapes /*inputs*/) const { return 0; }
  [[nodiscard]] double multiply_adds(Shapes /*inputs*/) const { return 0; }
};

}  // namespace qflint::layers
