#pragma once

#include <cstdint>
#include <functional>

#include "nn/normaliser.h"
#include "qflint/on_policy.hpp"
#include "replay/batch.h"
#include "replay/recorder.h"
#include "replay/unpacker.h"

namespace qflint {

/// The agent's settings that affect its rollout buffer.
struct RolloutShape : RolloutSettings {
  std::int64_t seed;
  int environments;
  double gamma;
  int state_size = 0;  ///< The hidden state's size, if the network is recurrent.
  int length = 1;      ///< The steps in a sequence. A minibatch holds whole sequences.

  /// Copies from any settings struct that has these fields. Refuses incompatible sizes.
  template <class AgentSettings>
  static RolloutShape of(const AgentSettings& settings, int state_size = 0) {
    const RolloutShape shape = {
        settings.rollout, settings.seed, settings.environments,
        settings.gamma,   state_size,    state_size > 0 ? settings.sequence.length : 1};
    shape.check();
    return shape;
  }
  void check() const;

  [[nodiscard]] int size() const { return steps * environments; }
  [[nodiscard]] int most_rows() const { return ((size() / length - 1) / minibatches + 1) * length; }

  /// Minibatch sizes differ by at most one sequence, so that no sample is left over.
  struct Minibatch {
    int first;
    int rows;
  };
  [[nodiscard]] Minibatch minibatch(int index) const;
};

/// Device arrays with one value for each of some consecutive samples.
struct Estimates {
  float* log_probabilities;  ///< An algorithm writes whichever of the first three it uses.
  float* values;
  float* next_values;
  float* advantages;
  float* targets;
};

/// A rollout buffer on a device. Its steps are in a Store, so each frame is stored once. Its
/// methods are called in this order:
///
///   store(), once a round
///   estimate()   [which has the algorithm write the estimates of each batch in turn]
///   find_returns()
///   for each epoch:  shuffle()   and for each minibatch:  gather()   [the algorithm updates]
///
/// All of those only queue work, and so can be recorded.
class RolloutBuffer {
 public:
  using Minibatch = RolloutShape::Minibatch;

  /// Refuses a rollout that would not fit in memory.
  RolloutBuffer(kernels::Device& device, const ObservationSpace& observations,
                const ActionSpace& actions, const Frames& frames, const RolloutShape& shape);

  [[nodiscard]] const RolloutShape& shape() const { return shape_; }
  [[nodiscard]] const StoreShape& store_shape() const { return store_.shape(); }

  void store(const kernels::StepBatch& steps, const kernels::ClippedSamples& latest);
  /// With a recurrent network, `write` must run a pass on s that outputs its hidden states.
  void estimate(const std::function<void(int rows, const Estimates&)>& write);
  void find_returns();
  void shuffle() { device_.run(kernels::Tick{epochs_.data()}); }
  void gather(Minibatch some) { gather(some, epochs_.data()); }

  /// These three describe the latest minibatch that was gathered. `rows` is its size.
  [[nodiscard]] DeviceBatch& batch() { return batch_; }
  [[nodiscard]] Estimates batch_estimates(int rows) const;
  [[nodiscard]] kernels::TakenActions taken() const;
  /// Null unless some of the batch's rows may be steps that were skipped.
  [[nodiscard]] const std::uint8_t* batch_flags() const { return batch_flags_.data(); }

  /// 1 - Var(target - V) / Var(target) in the latest rollout, or NaN. It waits for the device.
  [[nodiscard]] double explained_variance() const;

  /// Returns the number of rounds held, or nothing if the archive lacks the buffer's contents.
  std::optional<int> visit(const Archive& archive, bool with_contents, Recorder& recorder);

 private:
  [[nodiscard]] kernels::Rollout view() const {
    return {shape_.steps, shape_.environments, slots_.data(), flags_.data()};
  }
  [[nodiscard]] Estimates estimates_from(int first) const;
  void estimate_in_time(const std::function<void(int rows, const Estimates&)>& write);
  [[nodiscard]] kernels::Matrix first_states(int sequence) const {
    return {kernels::Matrix{first_states_.data(), shape_.state_size}.row(sequence),
            shape_.state_size};
  }
  void select(Minibatch some, const std::uint64_t* epoch);
  void gather(Minibatch some, const std::uint64_t* epoch);
  void visit_samples(const Archive& archive, const SavedBooks& books, int rounds);

  kernels::Device& device_;
  const Frames& frames_;
  RolloutShape shape_;
  int action_count_;
  Store store_;
  std::size_t size_ = shape_.size();
  kernels::Buffer<std::int32_t> slots_{device_, size_};
  kernels::Buffer<std::uint8_t> flags_{device_, size_};
  kernels::Buffer<float> estimates_;
  kernels::Buffer<float> batch_estimates_;
  /// The moments of the advantages and of the targets.
  kernels::Buffer<kernels::Moments> spreads_{device_, 2};
  kernels::Buffer<std::uint64_t> rounds_{device_, 1};
  kernels::Buffer<std::uint64_t> epochs_{device_, 1};
  kernels::Buffer<float> latest_returns_{device_, static_cast<std::size_t>(shape_.environments)};
  kernels::Buffer<float> returns_{device_, size_};
  Normaliser return_scale_{device_, 1};

  /// The remaining buffers are empty unless the network is recurrent. `first_states_` has each
  /// sequence's initial hidden state, followed by those that start the next rollout.
  std::size_t sequence_rows_ = shape_.state_size > 0 ? shape_.most_rows() : 0;
  kernels::Buffer<float> first_states_{
      device_, (size_ / shape_.length + shape_.environments) * shape_.state_size};
  kernels::Buffer<float> batch_first_states_{device_,
                                             sequence_rows_ / shape_.length* shape_.state_size};
  kernels::Buffer<float> batch_states_{device_, sequence_rows_* shape_.state_size};
  kernels::Buffer<std::uint8_t> batch_flags_{device_, sequence_rows_};
  kernels::Buffer<float> estimates_by_sequence_{device_, sequence_rows_ > 0 ? 3 * size_ : 0};

  DeviceBatch batch_;
  Unpacker unpacker_;
  Unpacker next_unpacker_;
  /// Applies random shifts in the epochs. The estimates use the unshifted images that the actor
  /// saw.
  std::optional<Unpacker> shifter_;
};

}  // namespace qflint
