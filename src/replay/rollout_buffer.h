#pragma once

#include <cstdint>

#include "nn/normaliser.h"
#include "qflint/on_policy.hpp"
#include "replay/batch.h"
#include "replay/recorder.h"
#include "replay/unpacker.h"

namespace qflint {

/// The settings of an agent that bear on its rollout.
struct RolloutShape : RolloutSettings {
  std::int64_t seed;
  int environments;
  double gamma;

  /// From any settings that have these fields. Refuses sizes that do not go together.
  template <class AgentSettings>
  static RolloutShape of(const AgentSettings& settings) {
    const RolloutShape shape = {settings.rollout, settings.seed, settings.environments,
                                settings.gamma};
    shape.check();
    return shape;
  }
  void check() const;

  [[nodiscard]] int size() const { return steps * environments; }
  [[nodiscard]] int most_rows() const { return (size() - 1) / minibatches + 1; }

  /// Their sizes differ by at most one, so that no sample is left over.
  struct Minibatch {
    int first;
    int rows;
  };
  [[nodiscard]] Minibatch minibatch(int index) const;
};

/// Some numbers for each of a run of samples, on the device.
struct Estimates {
  float* log_probabilities;  ///< An algorithm writes those of the first three that it has.
  float* values;
  float* next_values;
  float* advantages;
  float* targets;
};

/// A rollout on a device. Its steps are in a Store, so each frame is kept once. Its work comes as
///
///   store(), once a round
///   for each minibatch:  gather_in_order()   [the algorithm writes estimates_from()]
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
  void gather_in_order(Minibatch some) { gather(some, nullptr); }
  [[nodiscard]] Estimates estimates_from(int first) const;
  void find_returns();
  void shuffle() { device_.run(kernels::Tick{epochs_.data()}); }
  void gather(Minibatch some) { gather(some, epochs_.data()); }

  /// These three are of the latest that was gathered, which has so many rows.
  [[nodiscard]] DeviceBatch& batch() { return batch_; }
  [[nodiscard]] Estimates batch_estimates(int rows) const;
  [[nodiscard]] kernels::TakenActions taken() const;

  /// 1 - Var(target - V) / Var(target) in the latest rollout, or NaN. It waits for the device.
  [[nodiscard]] double explained_variance() const;

  /// Gives the rounds that it then holds, or nothing if the archive is without its contents.
  std::optional<int> visit(const Archive& archive, bool with_contents, Recorder& recorder);

 private:
  [[nodiscard]] kernels::Rollout view() const {
    return {shape_.steps, shape_.environments, slots_.data(), flags_.data()};
  }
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
  kernels::Buffer<kernels::Moments> spreads_{device_, 2};  ///< Of the advantages and the targets.
  kernels::Buffer<std::uint64_t> rounds_{device_, 1};
  kernels::Buffer<std::uint64_t> epochs_{device_, 1};
  kernels::Buffer<float> latest_returns_{device_, static_cast<std::size_t>(shape_.environments)};
  kernels::Buffer<float> returns_{device_, size_};
  Normaliser return_scale_{device_, 1};
  DeviceBatch batch_;
  Unpacker unpacker_;
  Unpacker next_unpacker_;
  std::optional<Unpacker> shifter_;  ///< For the epochs. The estimates are of what the actor saw.
};

}  // namespace qflint
