// Sequences are ranked from the longest down, so those that reach step t are always the first few.
// The tape holds step 0 of each, then step 1 of those that have one, and so on. A step's matmuls
// then have no padding in them, and nor does the whole gradient of the weights.
//
// Sequences are independent, so each thread takes a range of ranks through every step, and never
// waits for another.
#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "kernels/simd/arena.h"
#include "kernels/simd/lone_sums.h"
#include "kernels/simd/methods.h"
#include "kernels/simd/recurrent_gates.h"

namespace qflint::kernels::simd {
namespace {

/// The order of the sequences and their slots in the tape, which all the threads share.
class Plan {
 public:
  Plan(Arena& arena, const Sentences& sentences, const RecurrentLayer& layer)
      : sentences_(sentences),
        layer_(layer),
        lengths_(arena.take<int>(sentences.rows)),
        rows_(arena.take<int>(sentences.rows)),
        starts_(arena.take<int>(sentences.steps + 1)) {}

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
  }

  [[nodiscard]] int tokens() const { return starts_[sentences_.steps]; }
  [[nodiscard]] int row(int rank) const { return rows_[rank]; }
  [[nodiscard]] std::ptrdiff_t slot(int rank, int t) const { return starts_[t] + rank; }
  [[nodiscard]] std::ptrdiff_t position(int rank, int t) const {
    return sentences_.position(rows_[rank], t);
  }

  /// Calls step(t, first rank, ranks, thread) for each step of each thread's sentences. Threads get
  /// about equal numbers of tokens.
  template <class Step>
  void for_each_step(const Cores& cores, bool backwards, const Step& step) const {
    const int tasks =
        cores.tasks_for(1.0 * tokens() * layer_.shape.joined() * layer_.shape.gates());
    cores.pool.run(tasks, [&](int task, int thread) {
      const int first = ranks_that_hold(std::int64_t{tokens()} * task / tasks);
      const int end = ranks_that_hold(std::int64_t{tokens()} * (task + 1) / tasks);
      const int steps = first < end ? lengths_[rows_[first]] : 0;
      for (int i = 0; i < steps; ++i) {
        const int t = backwards ? steps - 1 - i : i;
        step(t, first, std::min(end, starts_[t + 1] - starts_[t]) - first, thread);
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
  RecurrentLayer layer_;
  int* lengths_;  ///< Each row's length.
  int* rows_;     ///< The row that has each rank.
  int* starts_;   ///< Each step's first slot.
};

/// One part of z = v W (see RecurrentShape::Part), for a range of slots.
Matmul gate_sums(const RecurrentLayer& layer, int part, std::ptrdiff_t slot, int slots) {
  const RecurrentShape shape = layer.shape;
  const auto [first, rows, sums] = shape.part(part);
  return {.rows = slots,
          .columns = shape.gates(),
          .depth = rows,
          .a = layer.tape.joined + slot * shape.joined() + first,
          .a_rows = {shape.joined()},
          .a_depth = {1},
          .b = layer.weights + std::ptrdiff_t{first} * shape.gates(),
          .b_stride = shape.gates(),
          .c = layer.tape.gates + slot * shape.sums() + sums,
          .c_rows = {shape.sums()}};
}

/// One part of dv = dz W^T, for a range of slots. It leaves out the biases, and dx if that is not
/// wanted.
Matmul passed_back(const RecurrentBackward& op, int part, std::ptrdiff_t slot, int slots,
                   float* dv = nullptr) {
  const RecurrentShape shape = op.layer.shape;
  const int first = part == 0 && op.input_grad != nullptr ? 0 : shape.hidden_at();
  const int end = part + 1 < shape.parts() ? shape.inputs : shape.hidden_at() + shape.units;
  return {.rows = slots,
          .columns = std::max(end - first, 0),
          .depth = shape.gates(),
          .a = op.layer.tape.gates + slot * shape.sums() + shape.part(part).sums,
          .a_rows = {shape.sums()},
          .a_depth = {1},
          .b = op.layer.weights + std::ptrdiff_t{first} * shape.gates(),
          .b_stride = shape.gates(),
          .b_transposed = true,
          .c = dv != nullptr ? dv + first : nullptr,
          .c_rows = {shape.joined()}};
}

/// One part of dW = v^T dz, summed over a range of slots.
Matmul weight_gradient(const RecurrentBackward& op, int part, std::ptrdiff_t slot, int slots) {
  const RecurrentShape shape = op.layer.shape;
  const auto [first, rows, sums] = shape.part(part);
  return {.rows = rows,
          .columns = shape.gates(),
          .depth = slots,
          .a = op.layer.tape.joined + slot * shape.joined() + first,
          .a_rows = {1},
          .a_depth = {shape.joined()},
          .b = op.layer.tape.gates + slot * shape.sums() + sums,
          .b_stride = shape.sums(),
          .c = op.weight_gradient + std::ptrdiff_t{first} * shape.gates(),
          .c_rows = {shape.gates()}};
}

/// Each part's weights, packed once for all the steps: in bf16, if the device has it and it is
/// faster.
class PackedWeights {
 public:
  /// matmul_of(part) is that part's matmul for one step of all the sequences.
  template <class MatmulOf>
  PackedWeights(Arena& arena, int parts, const MatmulOf& matmul_of) : parts_(parts) {
    for (int i = 0; i < parts; ++i) {
      matmuls_[i] = matmul_of(i);
      panels_[i] = arena.take<float>(panel_floats(matmuls_[i]));
    }
  }

  [[nodiscard]] int parts() const { return parts_; }

  void pack(const Cores& cores) {
    cores_ = &cores;
    for (int i = 0; i < parts_; ++i) {
      const Matmul& matmul = matmuls_[i];
      if (matmul.columns == 0) continue;
      rounds_[i] = cores.rounded() != nullptr && cores.rounded()->cost(matmul) < 1;
      rounds_[i] ? cores.rounded()->pack_panels(matmul, panels_[i])
                 : pack_panels(matmul, panels_[i]);
    }
  }

  void multiply(int part, const Matmul& matmul, int thread) const {
    if (matmul.columns == 0) return;
    if (rounds_[part]) return cores_->rounded(thread)->multiply_panels(matmul, panels_[part]);
    multiply_panels(matmul, panels_[part]);
  }

 private:
  int parts_;
  const Cores* cores_ = nullptr;
  std::array<Matmul, 2> matmuls_ = {};
  std::array<float*, 2> panels_ = {};
  std::array<bool, 2> rounds_ = {};
};

struct ForwardScratch {
  const RecurrentForward& op;
  Arena arena = {};
  Plan plan{arena, op.sentences, op.layer};
  PackedWeights weights{
      arena, op.sentences.rows > 1 ? op.layer.shape.parts() : 0,
      [this](int part) { return gate_sums(op.layer, part, 0, op.sentences.rows); }};
  LoneSums lone{arena, op};
  std::size_t rows = op.sentences.rows;
  Matrix states = {arena.take<float>(rows * op.layer.shape.state()), op.layer.shape.state()};
};

struct BackwardScratch {
  const RecurrentBackward& op;
  Arena arena = {};
  Plan plan{arena, op.sentences, op.layer};
  PackedWeights weights{arena, op.layer.shape.parts(),
                        [this](int part) { return passed_back(op, part, 0, op.sentences.rows); }};
  std::size_t rows = op.sentences.rows;
  Matrix dv = {arena.take<float>(rows * op.layer.shape.joined()), op.layer.shape.joined()};
  Matrix carry = {arena.take<float>(rows * op.layer.shape.units), op.layer.shape.units};
};

/// Sets a sequence's hidden state for the start of step t, and writes that step's v and m' to the
/// tape.
void begin_step(const ForwardScratch& scratch, int rank, int t, std::ptrdiff_t slot) {
  const RecurrentForward& op = scratch.op;
  const RecurrentShape shape = op.layer.shape;
  const std::ptrdiff_t at = scratch.plan.position(rank, t);
  float* state = scratch.states.row(rank);
  if (op.memory.starts(at) || (t == 0 && op.memory.first.data == nullptr)) {
    std::fill_n(state, shape.state(), 0.0F);
  } else if (t == 0) {
    std::copy_n(op.memory.first.row(scratch.plan.row(rank)), shape.state(), state);
  }
  if (op.sentences.rows == 1 && !op.for_backward) return;
  float* v = op.layer.tape.joined + slot * shape.joined();
  std::copy_n(op.input + at * shape.inputs, shape.inputs, v);
  std::copy_n(state, shape.units, v + shape.hidden_at());
  v[shape.bias_at()] = v[shape.joined() - 1] = 1;
  if (!op.for_backward) return;
  std::copy_n(state + shape.state() - shape.units, shape.units,
              op.layer.tape.previous + slot * shape.units);
}

void step_back(const BackwardScratch& scratch, int t, int first, int ranks, int thread) {
  const RecurrentBackward& op = scratch.op;
  const RecurrentShape shape = op.layer.shape;
  const Plan& plan = scratch.plan;
  for (int rank = first; rank < first + ranks; ++rank) {
    const std::ptrdiff_t slot = plan.slot(rank, t);
    float* z = op.layer.tape.gates + slot * shape.sums();
    if (op.memory.skips(plan.position(rank, t))) {
      std::fill_n(z, shape.sums(), 0.0F);
      continue;
    }
    backward_gates(shape, z, op.layer.tape.previous + slot * shape.units,
                   op.hidden_grad + plan.position(rank, t) * shape.units,
                   scratch.dv.row(rank) + shape.hidden_at(), scratch.carry.row(rank));
  }
  for (int part = 0; part < shape.parts(); ++part) {
    const Matmul dv = passed_back(op, part, plan.slot(first, t), ranks, scratch.dv.row(first));
    scratch.weights.multiply(part, dv, thread);
  }
  for (int rank = first; rank < first + ranks; ++rank) {
    const std::ptrdiff_t at = plan.position(rank, t);
    if (op.input_grad != nullptr) {
      std::copy_n(scratch.dv.row(rank), shape.inputs, op.input_grad + at * shape.inputs);
    }
    if (!op.memory.starts(at) && !op.memory.skips(at)) continue;
    std::fill_n(scratch.dv.row(rank) + shape.hidden_at(), shape.units, 0.0F);
    std::fill_n(scratch.carry.row(rank), shape.units, 0.0F);
  }
}

}  // namespace

/// A single sequence may need more scratch than several do.
std::size_t scratch_bytes(const RecurrentForward& op) {
  RecurrentForward lone = op;
  lone.sentences.rows = 1;
  return std::max(ForwardScratch{op}.arena.bytes, ForwardScratch{lone}.arena.bytes);
}
std::size_t scratch_bytes(const RecurrentBackward& op) {
  return std::max(BackwardScratch{op}.arena.bytes, method_bytes);
}

void run(const Cores& cores, const RecurrentForward& op) {
  const RecurrentShape shape = op.layer.shape;
  ForwardScratch scratch{op, {cores.workspace}};
  Plan& plan = scratch.plan;
  plan.rank_sentences();
  scratch.weights.pack(cores);

  plan.for_each_step(cores, /*backwards=*/false, [&](int t, int first, int ranks, int thread) {
    // With no backward pass to come, every step reuses the first one's slots, which stay in cache.
    const std::ptrdiff_t slot = plan.slot(first, op.for_backward ? t : 0);
    const Matrix z = {op.layer.tape.gates + slot * shape.sums(), shape.sums()};
    for (int i = 0; i < ranks; ++i) begin_step(scratch, first + i, t, slot + i);
    if (op.sentences.rows == 1) scratch.lone.find(t, plan.tokens(), scratch.states.data, z.data);
    for (int part = 0; part < scratch.weights.parts(); ++part) {
      scratch.weights.multiply(part, gate_sums(op.layer, part, slot, ranks), thread);
    }
    for (int i = 0; i < ranks; ++i) {
      const std::ptrdiff_t at = plan.position(first + i, t);
      float* state = scratch.states.row(first + i);
      if (!op.memory.skips(at)) forward_gates(shape, z.row(i), state);
      std::copy_n(state, shape.units, op.hidden + at * shape.units);
      if (op.memory.after.data == nullptr) continue;
      std::copy_n(state, shape.state(), op.memory.after.row(static_cast<int>(at)));
    }
  });
}

void run(const Cores& cores, const RecurrentBackward& op) {
  const RecurrentShape shape = op.layer.shape;
  BackwardScratch scratch{op, {cores.workspace}};
  Plan& plan = scratch.plan;
  plan.rank_sentences();
  scratch.weights.pack(cores);
  std::fill_n(scratch.dv.data, scratch.rows * shape.joined(), 0.0F);
  std::fill_n(scratch.carry.data, scratch.rows * shape.units, 0.0F);

  plan.for_each_step(cores, /*backwards=*/true, [&](int t, int first, int ranks, int thread) {
    if (t >= op.memory.burn_in) return step_back(scratch, t, first, ranks, thread);
    for (int rank = first; rank < first + ranks && op.input_grad != nullptr; ++rank) {
      std::fill_n(op.input_grad + plan.position(rank, t) * shape.inputs, shape.inputs, 0.0F);
    }
  });

  const std::ptrdiff_t first = plan.slot(0, op.memory.burn_in);
  const auto slots = static_cast<int>(plan.tokens() - first);
  if (slots == 0) {
    std::fill_n(op.weight_gradient, std::ptrdiff_t{shape.joined()} * shape.gates(), 0.0F);
    return;
  }
  for (int part = 0; part < shape.parts(); ++part) {
    multiply(cores, weight_gradient(op, part, first, slots));
  }
}

}  // namespace qflint::kernels::simd
