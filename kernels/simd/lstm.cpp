// Sentences are ranked from the longest down, so those that reach step t are always the first few.
// The tape holds step 0 of each, then step 1 of those that have one, and so on. A step is then one
// product with no padding in it, and so is the whole gradient of the weights.
//
// Sentences never meet, so each thread takes some ranks through all of time without waiting.
#include <algorithm>
#include <functional>
#include <numeric>
#include <span>

#include "kernels/simd/kernels.h"
#include "kernels/simd/lstm_gates.h"
#include "kernels/simd/product.h"
#include "kernels/simd/single_row.h"

namespace qflint::kernels::simd {
namespace {

/// Hands out the workspace in turn. With none, it only adds up what would be needed.
struct Arena {
  std::byte* workspace = nullptr;
  std::size_t bytes = 0;

  template <class T>
  T* take(std::size_t count) {
    T* data = workspace != nullptr ? reinterpret_cast<T*>(workspace + bytes) : nullptr;
    bytes += Cores::whole_lines(count * sizeof(T));
    return data;
  }
};

/// What all the threads share.
class Plan {
 public:
  Plan(Arena& arena, const Sentences& sentences, const LstmLayer& layer)
      : sentences_(sentences),
        layer_(layer),
        lengths_(arena.take<int>(sentences.rows)),
        rows_(arena.take<int>(sentences.rows)),
        starts_(arena.take<int>(sentences.steps + 1)),
        zeros_(arena.take<float>(layer.shape.units)) {}

  void rank_sentences() {
    const std::span rows(rows_, sentences_.rows);
    std::iota(rows.begin(), rows.end(), 0);
    for (const int row : rows) lengths_[row] = sentences_.length(row);
    std::ranges::sort(rows, {}, [&](int row) { return std::pair(-lengths_[row], row); });
    starts_[0] = 0;
    for (int t = 0, reached = sentences_.rows; t < sentences_.steps; ++t) {
      while (reached > 0 && lengths_[rows[reached - 1]] <= t) --reached;
      starts_[t + 1] = starts_[t] + reached;
    }
    std::fill_n(zeros_, layer_.shape.units, 0.0F);
  }

  [[nodiscard]] int tokens() const { return starts_[sentences_.steps]; }
  [[nodiscard]] const float* zeros() const { return zeros_; }
  [[nodiscard]] std::ptrdiff_t slot(int rank, int t) const { return starts_[t] + rank; }
  [[nodiscard]] std::ptrdiff_t position(int rank, int t) const {
    return sentences_.position(rows_[rank], t);
  }

  /// The units at step t of a sentence, given its slot and that of the step before.
  [[nodiscard]] LstmUnits units(int t, std::ptrdiff_t now, std::ptrdiff_t before) const {
    const int count = layer_.shape.units;
    return {count, layer_.tape.gates + now * layer_.shape.gates(),
            t > 0 ? layer_.tape.cells + before * count : zeros_, layer_.tape.cells + now * count};
  }

  /// Calls step(t, first rank, ranks) for each step of each thread's sentences. Threads get about
  /// equal numbers of tokens.
  template <class Step>
  void for_each_step(const Cores& cores, bool backwards, const Step& step) const {
    const int tasks =
        cores.tasks_for(1.0 * tokens() * layer_.shape.joined() * layer_.shape.gates());
    cores.pool.run(tasks, [&](int task, int /*thread*/) {
      const int first = ranks_that_hold(std::int64_t{tokens()} * task / tasks);
      const int end = ranks_that_hold(std::int64_t{tokens()} * (task + 1) / tasks);
      const int steps = first < end ? lengths_[rows_[first]] : 0;
      for (int i = 0; i < steps; ++i) {
        const int t = backwards ? steps - 1 - i : i;
        step(t, first, std::min(end, starts_[t + 1] - starts_[t]) - first);
      }
    });
  }

 private:
  [[nodiscard]] int ranks_that_hold(std::int64_t count) const {
    int ranks = 0;
    while (count > 0) count -= lengths_[rows_[ranks++]];
    return ranks;
  }

  Sentences sentences_;
  LstmLayer layer_;
  int* lengths_;  ///< By row.
  int* rows_;     ///< By rank.
  int* starts_;   ///< Each step's first slot.
  float* zeros_;  ///< h and c before the first step.
};

/// z = v W, for some slots.
Product gate_sums(const LstmLayer& layer, std::ptrdiff_t slot, int slots) {
  const LstmShape shape = layer.shape;
  return {.rows = slots,
          .columns = shape.gates(),
          .depth = shape.joined(),
          .a = layer.tape.joined + slot * shape.joined(),
          .a_rows = {shape.joined()},
          .a_depth = {1},
          .b = layer.weights,
          .b_stride = shape.gates(),
          .c = layer.tape.gates + slot * shape.gates(),
          .c_rows = {shape.gates()}};
}

/// The same for a lone sentence, whose time goes on reading W at every step. Its words' part of z
/// does not wait for h, so that is one product for many steps, and only h's rows are read again.
class LoneSums {
 public:
  LoneSums(Arena& arena, const LstmForward& op)
      : op_(op),
        bias_(arena.take<float>(op.sentences.rows == 1 ? gates_ : 0)),
        words_(arena.take<float>(op.sentences.rows == 1 ? steps_at_once * gates_ : 0)),
        packed_(arena.take<float>(op.sentences.rows == 1 ? packed_bytes / sizeof(float) : 0)) {}

  /// For each t in turn.
  void find(int t, int length, const float* h, float* z) const {
    const LstmShape shape = op_.layer.shape;
    if (t % steps_at_once == 0) take_words(t, std::min(steps_at_once, length - t));
    const DenseLayer recurrent = {shape.units,
                                  shape.gates(),
                                  Activation::identity,
                                  op_.layer.weights + shape.inputs * gates_,
                                  words_ + t % steps_at_once * gates_,
                                  {z, 0}};
    forward_single_row({{&recurrent, 1}, {const_cast<float*>(h), 0}, 1});
  }

 private:
  static constexpr int steps_at_once = 32;

  void take_words(std::ptrdiff_t first, int count) const {
    const LstmShape shape = op_.layer.shape;
    const float* biases = op_.layer.weights + (shape.inputs + shape.units) * gates_;
    std::transform(biases, biases + gates_, biases + gates_, bias_, std::plus());
    multiply({.rows = count,
              .columns = shape.gates(),
              .depth = shape.inputs,
              .a = op_.input + first * shape.inputs,
              .a_rows = {shape.inputs},
              .a_depth = {1},
              .b = op_.layer.weights,
              .b_stride = gates_,
              .c = words_,
              .c_rows = {gates_},
              .start = Product::Start::bias,
              .bias = bias_},
             packed_);
  }

  const LstmForward& op_;
  std::ptrdiff_t gates_ = op_.layer.shape.gates();
  float* bias_;
  float* words_;  ///< [steps_at_once][gates]
  float* packed_;
};

/// (dx, dh) = dz W^T, for some slots.
Product passed_back(const LstmLayer& layer, std::ptrdiff_t slot, int slots, float* result) {
  const LstmShape shape = layer.shape;
  return {.rows = slots,
          .columns = shape.inputs + shape.units,
          .depth = shape.gates(),
          .a = layer.tape.gates + slot * shape.gates(),
          .a_rows = {shape.gates()},
          .a_depth = {1},
          .b = layer.weights,
          .b_stride = shape.gates(),
          .b_transposed = true,
          .c = result,
          .c_rows = {shape.inputs + shape.units}};
}

/// dW = v^T dz, over the first slots.
Product weight_gradient(const LstmBackward& op, int slots) {
  const LstmShape shape = op.layer.shape;
  return {.rows = shape.joined(),
          .columns = shape.gates(),
          .depth = slots,
          .a = op.layer.tape.joined,
          .a_rows = {1},
          .a_depth = {shape.joined()},
          .b = op.layer.tape.gates,
          .b_stride = shape.gates(),
          .c = op.weight_gradient,
          .c_rows = {shape.gates()}};
}

struct ForwardScratch {
  const LstmForward& op;
  Arena arena = {};
  Plan plan{arena, op.sentences, op.layer};
  float* weights =
      arena.take<float>(op.sentences.rows > 1 ? panel_floats(gate_sums(op.layer, 0, 1)) : 0);
  LoneSums lone{arena, op};
};

struct BackwardScratch {
  const LstmBackward& op;
  Arena arena = {};
  Plan plan{arena, op.sentences, op.layer};
  float* weights = arena.take<float>(panel_floats(passed_back(op.layer, 0, 1, nullptr)));
  std::size_t rows = op.sentences.rows;
  float* passed = arena.take<float>(rows * (op.layer.shape.inputs + op.layer.shape.units));
  float* carry = arena.take<float>(rows * op.layer.shape.units);
};

}  // namespace

std::size_t scratch_bytes(const LstmForward& op) { return ForwardScratch{op}.arena.bytes; }
std::size_t scratch_bytes(const LstmBackward& op) {
  return std::max(BackwardScratch{op}.arena.bytes, packed_bytes);
}

void run(const Cores& cores, const LstmForward& op) {
  const LstmShape shape = op.layer.shape;
  const bool alone = op.sentences.rows == 1;
  ForwardScratch scratch{op, {cores.workspace}};
  Plan& plan = scratch.plan;
  plan.rank_sentences();
  if (!alone) pack_panels(gate_sums(op.layer, 0, 1), scratch.weights);

  plan.for_each_step(cores, /*backwards=*/false, [&](int t, int first, int ranks) {
    // With no backward pass to come, every step reuses the first one's slots, which stay in cache.
    const int now = op.for_backward ? t : 0;
    const int before = std::max(now - 1, 0);
    for (int rank = first; rank < first + ranks; ++rank) {
      const std::ptrdiff_t at = plan.position(rank, t);
      float* v = op.layer.tape.joined + plan.slot(rank, now) * shape.joined();
      v = std::copy_n(op.input + at * shape.inputs, shape.inputs, v);
      v = std::copy_n(t > 0 ? op.hidden + (at - 1) * shape.units : plan.zeros(), shape.units, v);
      std::fill_n(v, LstmShape::biases, 1.0F);
    }
    const Product z = gate_sums(op.layer, plan.slot(first, now), ranks);
    if (alone) {
      scratch.lone.find(t, plan.tokens(), z.a + shape.inputs, z.c);
    } else {
      multiply_panels(z, scratch.weights);
    }
    for (int rank = first; rank < first + ranks; ++rank) {
      forward_gates(plan.units(t, plan.slot(rank, now), plan.slot(rank, before)),
                    op.hidden + plan.position(rank, t) * shape.units);
    }
  });
}

void run(const Cores& cores, const LstmBackward& op) {
  const LstmShape shape = op.layer.shape;
  const std::ptrdiff_t units = shape.units;
  const std::ptrdiff_t width = shape.inputs + units;
  BackwardScratch scratch{op, {cores.workspace}};
  Plan& plan = scratch.plan;
  plan.rank_sentences();
  pack_panels(passed_back(op.layer, 0, 1, nullptr), scratch.weights);
  std::fill_n(scratch.passed, scratch.rows * width, 0.0F);
  std::fill_n(scratch.carry, scratch.rows * units, 0.0F);

  plan.for_each_step(cores, /*backwards=*/true, [&](int t, int first, int ranks) {
    for (int rank = first; rank < first + ranks; ++rank) {
      backward_gates(plan.units(t, plan.slot(rank, t), plan.slot(rank, std::max(t - 1, 0))),
                     op.hidden_grad + plan.position(rank, t) * units,
                     scratch.passed + rank * width + shape.inputs, scratch.carry + rank * units);
    }
    multiply_panels(
        passed_back(op.layer, plan.slot(first, t), ranks, scratch.passed + first * width),
        scratch.weights);
    for (int rank = first; rank < first + ranks; ++rank) {
      std::copy_n(scratch.passed + rank * width, shape.inputs,
                  op.input_grad + plan.position(rank, t) * shape.inputs);
    }
  });

  if (plan.tokens() > 0) return multiply(cores, weight_gradient(op, plan.tokens()));
  std::fill_n(op.weight_gradient, std::ptrdiff_t{shape.joined()} * shape.gates(), 0.0F);
}

}  // namespace qflint::kernels::simd
