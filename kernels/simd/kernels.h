// The hot operations, tuned. Each is compiled once per instruction set, and Highway picks the best
// at run time. However the work is split among threads, each sum runs in the same order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

#include "kernels/math/round.h"
#include "kernels/operation.h"
#include "kernels/simd/thread_pool.h"

namespace qflint::kernels::simd {

class RoundedMatmul;

/// The threads and memory that a kernel may use. Each thread has its own slice of the workspace.
struct Cores {
  ThreadPool& pool;
  std::byte* workspace;
  const std::unique_ptr<RoundedMatmul>* rounders = nullptr;  ///< [threads], or null for fp32.

  [[nodiscard]] RoundedMatmul* rounded(int thread = 0) const {
    return rounders != nullptr ? rounders[thread].get() : nullptr;
  }

  /// `bytes` is what `scratch_bytes` gives for the operation.
  [[nodiscard]] std::byte* scratch(int thread, std::size_t bytes) const {
    return workspace + thread * whole_lines(bytes);
  }

  /// A `Cores` of just one of the threads, for work that must not be split further.
  [[nodiscard]] Cores only(int thread, std::size_t bytes) const {
    return {pool.alone(), scratch(thread, bytes),
            rounders != nullptr ? rounders + thread : nullptr};
  }

  static std::size_t whole_lines(std::size_t bytes) { return round_up(bytes, 64); }

  /// The fewest multiply-adds in a task: about 5 microseconds' worth. With fewer, sharing the work
  /// among threads costs more than it saves.
  static constexpr double least_for_a_task = 5e5;

  /// How many tasks to split this many multiply-adds into.
  static int tasks_for(double multiply_adds, int threads) {
    return static_cast<int>(std::clamp<double>(multiply_adds / least_for_a_task, 1, threads));
  }
  [[nodiscard]] int tasks_for(double multiply_adds) const {
    return tasks_for(multiply_adds, pool.threads());
  }

  /// Calls work(begin, end) on whole cache lines of an array of floats, which costs about
  /// `multiply_adds` an element.
  template <class Work>
  void split(std::size_t size, double multiply_adds, const Work& work) const {
    const int tasks = tasks_for(static_cast<double>(size) * multiply_adds);
    const std::size_t share = (size / tasks + 16) / 16 * 16;
    pool.run(tasks, [&](int task, int /*thread*/) {
      work(std::min(task * share, size), std::min((task + 1) * share, size));
    });
  }

  /// Calls work(begin, end) on some rows, each of which costs about `multiply_adds`.
  template <class Work>
  void split_rows(std::ptrdiff_t rows, double multiply_adds, const Work& work) const {
    const int tasks = tasks_for(static_cast<double>(rows) * multiply_adds);
    pool.run(tasks, [&](int task, int /*thread*/) {
      work(rows * task / tasks, rows * (task + 1) / tasks);
    });
  }
};

inline double weights_in(std::span<const DenseLayer> layers) {
  double weights = 0;
  for (const DenseLayer& layer : layers) weights += 1.0 * layer.inputs * layer.outputs;
  return weights;
}

void run(const Cores& cores, const ConvolutionForward& op);
void run(const Cores& cores, const ConvolutionBackward& op);
void run(const Cores& cores, const DenseForward& op);
void run(const Cores& cores, const DenseBackward& op);
void run(const Cores& cores, const RecurrentForward& op);
void run(const Cores& cores, const RecurrentBackward& op);
void run(const Cores& cores, const ActivationForward& op);
void run(const Cores& cores, const ActivationBackward& op);
void run(const Cores& cores, const LayerNormForward& op);
void run(const Cores& cores, const LayerNormBackward& op);
void run(const Cores& cores, const MaxPoolForward& op);
void run(const Cores& cores, const MaxPoolBackward& op);
void run(const Cores& cores, const Add& op);
void run(const Cores& cores, const Rearrange& op);
void run(const Cores& cores, const ExpectedValues& op);
void run(const Cores& cores, const DrawNoise& op);
void run(const Cores& cores, const ApplyNoise& op);

void run(const Cores& cores, const DistributionTargets& op);
void run(const Cores& cores, const CategoricalLoss& op);
void run(const Cores& cores, const QuantileLoss& op);
void run(const Cores& cores, const TruncatedTargets& op);

void run(const Cores& cores, const ClipGradient& op);
void run(const Cores& cores, const Adam& op);
void run(const Cores& cores, const UpdateTarget& op);

void run(const Cores& cores, const EpsilonGreedy& op);
void run(const Cores& cores, const StepEnvironments& op);

void run(const Cores& cores, const SelectMinibatch& op);
void run(const Cores& cores, const SamplePolicy& op);
void run(const Cores& cores, const LogProbabilities& op);
void run(const Cores& cores, const PpoLoss& op);

void run(const Cores& cores, const SquashedSample& op);

void run(const Cores& cores, const StoreSteps& op);
void run(const Cores& cores, const SampleUniform& op);
void run(const Cores& cores, const SampleProportional& op);
void run(const Cores& cores, const SampleTop& op);
void run(const Cores& cores, const UpdatePriorities& op);
void run(const Cores& cores, const Gather& op);

/// Scratch memory that each thread needs.
std::size_t scratch_bytes(const ConvolutionForward& op);
std::size_t scratch_bytes(const ConvolutionBackward& op);
std::size_t scratch_bytes(const DenseForward& op);
std::size_t scratch_bytes(const DenseBackward& op);
std::size_t scratch_bytes(const RecurrentForward& op);
std::size_t scratch_bytes(const RecurrentBackward& op);
std::size_t scratch_bytes(const LayerNormBackward& op);
std::size_t scratch_bytes(const PpoLoss& op);
std::size_t scratch_bytes(const SampleTop& op);
std::size_t scratch_bytes(const TruncatedTargets& op);
template <class Op>
std::size_t scratch_bytes(const Op& /*op*/) {
  return 0;
}

}  // namespace qflint::kernels::simd
