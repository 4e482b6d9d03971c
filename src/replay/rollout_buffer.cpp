#include "replay/rollout_buffer.h"

#include <cmath>

#include "core/declarations.h"
#include "core/require.h"
#include "core/text.h"
#include "nn/state.h"

namespace qflint {
namespace {

constexpr std::int64_t max_rollout_size = 1 << 26;
constexpr int columns = sizeof(Estimates) / sizeof(float*);

Estimates columns_of(float* first, std::ptrdiff_t length) {
  return {first, first + length, first + 2 * length, first + 3 * length, first + 4 * length};
}

StoreShape plan_rings(const kernels::Device& device, const ObservationSpace& observations,
                      const ActionSpace& actions, const Frames& frames,
                      const RolloutShape& rollout) {
  // A step that starts an episode takes two slots, and the first step's stack reaches further back.
  StoreShape shape = StoreShape::of(observations, actions, frames, rollout.environments,
                                    2 * rollout.steps + frames.stack() + 1);
  shape.clip_rewards = rollout.clip_rewards;
  shape.unclipped_actions = true;
  const double needed =
      1.0 * Store::slot_bytes(shape) * shape.slots() +
      (columns + 3.0 + 2.0 * rollout.state_size) * sizeof(float) * rollout.size() +
      4.0 * frames.batch_bytes(rollout.most_rows());
  const auto available = static_cast<double>(device.available_memory());
  require(
      needed <= available,
      "a rollout of {} samples needs {}, but {} has {} free: lower rollout.steps or environments",
      rollout.size(), format_bytes(needed), device.name(), format_bytes(available));
  return shape;
}

}  // namespace

void RolloutShape::check() const {
  const std::int64_t samples = std::int64_t{steps} * environments;
  require(samples <= max_rollout_size,
          "rollout.steps times environments is {} samples, and the limit is {}", samples,
          max_rollout_size);
  require(minibatches <= samples,
          "rollout.minibatches is {}, but rollout.steps times environments is only {} samples",
          minibatches, samples);
  require(steps % length == 0, "rollout.steps is {}, which is no multiple of sequence.length, {}",
          steps, length);
  require(minibatches <= samples / length,
          "rollout.minibatches is {}, but the rollout is only {} sequences of {} steps: lower that "
          "or sequence.length",
          minibatches, samples / length, length);
  require(most_rows() <= max_batch_size,
          "a minibatch would have {} samples, and the limit is {}: raise rollout.minibatches",
          most_rows(), max_batch_size);
}

RolloutShape::Minibatch RolloutShape::minibatch(int index) const {
  const auto start = [&](std::int64_t i) {
    return static_cast<int>(i * (size() / length) / minibatches) * length;
  };
  return {start(index), start(index + 1) - start(index)};
}

RolloutBuffer::RolloutBuffer(kernels::Device& device, const ObservationSpace& observations,
                             const ActionSpace& actions, const Frames& frames,
                             const RolloutShape& shape)
    : device_(device),
      frames_(frames),
      shape_(shape),
      action_count_(actions.count),
      store_(device, plan_rings(device, observations, actions, frames, shape)),
      estimates_(device, columns * size_),
      batch_estimates_(device, std::size_t{columns} * shape.most_rows()),
      batch_(device, store_.shape(), frames, shape.most_rows(), shape.state_size > 0),
      unpacker_(device, frames, batch_.observations.data(), {batch_.rows, store_shape().compact}),
      next_unpacker_(device, frames, batch_.next_observations.data(),
                     {batch_.rows, store_shape().compact}) {
  const kernels::Matrix states = {batch_states_.data(), shape.state_size};
  batch_.unrolling = {shape.length,
                      {batch_flags(), {batch_first_states_.data(), shape.state_size}, states}};
  batch_.next_unrolling = {1, {.first = states}};
  if (shape.random_shift == 0) return;
  const kernels::Draw draw = {static_cast<std::uint64_t>(shape.seed), epochs_.data()};
  shifter_.emplace(device, frames, batch_.observations.data(),
                   Unpacker::Options{batch_.rows, store_shape().compact, shape.random_shift, draw,
                                     0, "rollout"});
}

void RolloutBuffer::store(const kernels::StepBatch& steps, const kernels::ClippedSamples& latest) {
  store_.add(steps);
  device_.run(kernels::ExtendRollout{.rollout = view(),
                                     .rounds = rounds_.data(),
                                     .flags = steps.flags,
                                     .books = store_.books(),
                                     .rewards = store_.view().rewards,
                                     .actions = store_.real_actions(),
                                     .latest = latest,
                                     .gamma = static_cast<float>(shape_.gamma),
                                     .latest_returns = latest_returns_.data(),
                                     .returns = returns_.data()});
  device_.run(kernels::Tick{rounds_.data()});
}

void RolloutBuffer::estimate(const std::function<void(int rows, const Estimates&)>& write) {
  if (shape_.state_size > 0) return estimate_in_time(write);
  for (int i = 0; i < shape_.minibatches; ++i) {
    const Minibatch some = shape_.minibatch(i);
    gather(some, nullptr);
    write(some.rows, estimates_from(some.first));
  }
}

/// Runs the sequences in time order, so that each starts from the final hidden state of its
/// environment's previous one.
void RolloutBuffer::estimate_in_time(const std::function<void(int rows, const Estimates&)>& write) {
  const int width = shape_.environments;
  const int length = shape_.length;
  const int size = shape_.state_size;
  const int sequences = shape_.size() / length;
  const kernels::Matrix last_states = {batch_.next_unrolling.memory.first.row(length - 1),
                                       length * size};
  device_.run(kernels::Rearrange{first_states(sequences), first_states(0), width, 1, size});
  for (int first = 0; first < sequences;) {
    const int count = std::min(batch_.rows / length, width - first % width);
    const Minibatch some = {first * length, count * length};
    gather(some, nullptr);
    write(some.rows, columns_of(estimates_by_sequence_.data() + some.first, shape_.size()));
    device_.run(kernels::Rearrange{last_states, first_states(first + width), count, 1, size});
    first += count;
  }
  device_.run(kernels::Rearrange{{estimates_by_sequence_.data(), width * length},
                                 {estimates_.data(), width * length},
                                 3 * shape_.steps / length,
                                 width,
                                 length});
}

Estimates RolloutBuffer::estimates_from(int first) const {
  return columns_of(estimates_.data() + first, shape_.size());
}

Estimates RolloutBuffer::batch_estimates(int rows) const {
  return columns_of(batch_estimates_.data(), rows);
}

kernels::TakenActions RolloutBuffer::taken() const {
  return {batch_.actions.data(), batch_.slots.data(), store_.view().masks};
}

void RolloutBuffer::find_returns() {
  if (shape_.normalise_rewards)
    return_scale_.observe(returns_.data(), flags_.data(), shape_.size());
  const Estimates all = estimates_from(0);
  device_.run(kernels::LambdaReturns{
      .rollout = view(),
      .rewards = store_.view().rewards,
      .terminated = store_.view().terminated,
      .reward_scale = shape_.normalise_rewards ? return_scale_.view().inverse_std : nullptr,
      .gamma = static_cast<float>(shape_.gamma),
      .lambda = static_cast<float>(shape_.lambda),
      .values = all.values,
      .next_values = all.next_values,
      .targets = all.targets,
      .advantages = all.advantages});
  kernels::Moments* spread = spreads_.data();
  for (const float* column : {all.advantages, all.targets}) {
    device_.run(kernels::UpdateMoments{shape_.size(), 1, column, flags_.data(), spread++});
  }
}

void RolloutBuffer::select(Minibatch some, const std::uint64_t* epoch) {
  const kernels::SelectMinibatch samples = {view(),
                                            {static_cast<std::uint64_t>(shape_.seed), epoch},
                                            some.first / shape_.length,
                                            some.rows,
                                            epoch != nullptr ? columns : 0,
                                            estimates_.data(),
                                            batch_.slots.data(),
                                            batch_estimates_.data()};
  if (shape_.state_size == 0) return device_.run(samples);
  device_.run(kernels::SelectSequences{samples, shape_.length, shape_.state_size,
                                       first_states_.data(), batch_first_states_.data(),
                                       batch_flags_.data(), batch_.weights.data()});
}

/// The first pass over a rollout needs the next observations, and the epochs need the estimates.
void RolloutBuffer::gather(Minibatch some, const std::uint64_t* epoch) {
  const Unpacker& unpacker = epoch != nullptr && shifter_ ? *shifter_ : unpacker_;
  select(some, epoch);
  device_.run(
      kernels::Gather{.selection = {store_.view(), batch_.slots.data(), some.rows, 1},
                      .stack = frames_.stack(),
                      .gamma = static_cast<float>(shape_.gamma),
                      .observations = unpacker.input(),
                      .next_observations = epoch == nullptr ? next_unpacker_.input() : nullptr,
                      .actions = batch_.actions.data(),
                      .returns = batch_.returns.data(),
                      .discounts = batch_.discounts.data(),
                      .next_masks = batch_.next_masks.data(),
                      .tickets = batch_.tickets.data()});
  unpacker.run(some.rows, some.first);
  if (epoch == nullptr) next_unpacker_.run(some.rows);
}

double RolloutBuffer::explained_variance() const {
  const std::vector<kernels::Moments> spreads = spreads_.to_vector();
  const double total = spreads[1].squared_deviations;
  return total > 0 ? 1 - spreads[0].squared_deviations / total : NAN;
}

std::optional<int> RolloutBuffer::visit(const Archive& archive, bool with_contents,
                                        Recorder& recorder) {
  visit_counter(archive, "epochs", epochs_);
  std::vector<kernels::Moments> spreads = spreads_.to_vector();
  archive.column("spreads", spreads, &kernels::Moments::squared_deviations, {.low = 0});
  spreads_.upload(spreads);
  if (shape_.normalise_rewards) return_scale_.visit(archive.in("return_scale"));
  if (shape_.state_size > 0) {
    const std::size_t count = latest_returns_.size() * shape_.state_size;
    visit_floats(archive, "states", first_states_.part(first_states_.size() - count, count));
  }

  archive.flag("saved", with_contents);
  if (archive.loading()) {
    store_.clear();
    rounds_.set(0);
    recorder.forget_episodes();
  }
  if (!with_contents) return {};
  auto rounds = static_cast<int>(rounds_.get() % shape_.steps);
  archive.number("rounds", rounds, {0, shape_.steps - 1.0});
  rounds_.set(rounds);
  const SavedBooks books = store_.visit(archive, frames_, action_count_);
  visit_samples(archive, books, rounds);
  recorder.visit(archive.in("episodes"), books);
  return rounds;
}

/// Saves or loads only the samples of the rounds so far.
void RolloutBuffer::visit_samples(const Archive& archive, const SavedBooks& books, int rounds) {
  const auto visit_first = [&]<class T>(const char* name, kernels::Buffer<T>& buffer,
                                        std::size_t count, Archive::Bounds<T> bounds = {}) {
    std::vector<T> values(count);
    buffer.download(values);
    archive.array(name, values, bounds);
    buffer.upload(values);
    return values;
  };
  const std::size_t count = latest_returns_.size() * rounds;
  visit_first("latest_returns", latest_returns_, latest_returns_.size());
  visit_first("returns", returns_, count);
  const std::vector flags = visit_first("flags", flags_, count);
  const std::vector slots = visit_first("slots", slots_, count, {-1, store_shape().slots() - 1.0});
  for (std::size_t i = 0; i < count; ++i) {
    const bool skipped = (flags[i] & kernels::StepFlag::skipped) != 0;
    archive.expect(slots[i] < 0 ? skipped : !skipped && books.usable[slots[i]], "slots");
  }
}

}  // namespace qflint
