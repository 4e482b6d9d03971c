#include "qflint/replay.hpp"

#include <algorithm>

#include "core/require.h"
#include "core/space.h"
#include "kernels/devices.h"
#include "replay/declare.h"
#include "replay/replay_buffer.h"

namespace qflint {
namespace {

/// Copies the first `rows` of a buffer that has `capacity` rows.
template <class From, class To>
void download(const kernels::Buffer<From>& buffer, int rows, int capacity,
              std::vector<To>& values) {
  const std::size_t count = buffer.size() * rows / capacity;
  values.resize(count * sizeof(From) / sizeof(To));
  buffer.download({reinterpret_cast<From*>(values.data()), count});
}

/// Drops named slices of a single array, since the caller's own network has no use for them.
ObservationSpace without_names(ObservationSpace space) {
  check(space);
  if (space.type != ElementType::parts) space.parts.clear();
  return space;
}

ReplayOptions checked_options(ReplayOptions options) {
  declare_experience(options).check();
  require(options.replay.first_priority != FirstPriority::td_error || options.td_errors,
          "first priorities from TD errors need the function `td_errors`");
  return options;
}

}  // namespace

struct Replay::State {
  State(const ObservationSpace& observations, const ActionSpace& actions,
        const ReplayOptions& given)
      : options(checked_options(given)),
        continuous(actions.continuous()),
        device(kernels::open_device(options.compute, 0).device),  // It has no network.
        space(without_names(observations)),
        frames(space, options.frames),
        counters(*device),
        buffer(*device, space, actions, frames, BufferSettings::of(options), counters),
        recorder(*device, buffer.shape(), space, actions, frames, 1),
        first_td_errors(options.batch_size) {}

  template <class T>
  void download_part(const kernels::Buffer<std::byte>& source, const Port& port, std::size_t rows,
                     std::vector<T>& values) {
    const std::byte* first = source.data() + Frames::start_of(port, buffer.batch().rows);
    const std::size_t stride = frames.stride_of(port);
    const std::size_t rows_at_once = stride == port.shape.bytes() ? rows : 1;
    values.resize(rows * port.shape.size());
    for (std::size_t row = 0; row < rows; row += rows_at_once) {
      device->download(&values[row * port.shape.size()], first + row * stride,
                       rows_at_once * port.shape.bytes());
    }
  }

  /// `Arrays` is a Batch or a PartBatch.
  template <class Arrays>
  void download_part(const Port& port, int rows, Arrays& to) {
    const auto both = [&](auto& now, auto& next) {
      download_part(buffer.batch().observations, port, rows, now);
      download_part(buffer.batch().next_observations, port, rows, next);
    };
    if (port.shape.type == ElementType::float32) both(to.observations, to.next_observations);
    if (port.shape.type == ElementType::uint8) both(to.pixels, to.next_pixels);
    if (port.shape.type == ElementType::text) both(to.tokens, to.next_tokens);
  }

  void download_batch(int rows, Batch& batch) {
    const DeviceBatch& source = buffer.batch();
    batch.rows = rows;
    batch.parts.resize(frames.has_parts() ? frames.parts().size() : 0);
    if (!frames.has_parts()) download_part(frames.parts()[0].port, rows, batch);
    for (std::size_t i = 0; i < batch.parts.size(); ++i) {
      download_part(frames.parts()[i].port, rows, batch.parts[i]);
    }
    if (continuous) {
      download(source.actions, rows, source.rows, batch.action_values);
    } else {
      download(source.actions, rows, source.rows, batch.actions);
    }
    download(source.returns, rows, source.rows, batch.returns);
    download(source.discounts, rows, source.rows, batch.discounts);
    download(source.next_masks, rows, source.rows, batch.next_masks);
    download(source.slots, rows, source.rows, batch.slots);
    download(source.tickets, rows, source.rows, batch.tickets);
    batch.weights.resize(rows, 1);
  }

  void commit() {
    counters.publish();
    buffer.prepare();
    buffer.prioritise_new_transitions([this](int rows) {
      const std::span<float> td_errors = std::span(first_td_errors).first(rows);
      download_batch(rows, newcomers);
      options.td_errors(newcomers, td_errors);
      upload_td_errors(td_errors);
    });
  }

  void upload_td_errors(std::span<const float> td_errors) {
    require(all_finite(td_errors), "a TD error is not finite, so no priority was changed");
    buffer.batch().td_errors.upload(td_errors);
  }

  ReplayOptions options;
  bool continuous;
  std::unique_ptr<kernels::Device> device;
  ObservationSpace space;
  Frames frames;
  Counters counters;
  ReplayBuffer buffer;
  Recorder recorder;
  Batch sampled;
  Batch newcomers;
  std::vector<float> first_td_errors;
};

Replay::Replay(const ObservationSpace& observations, const ActionSpace& actions,
               const ReplayOptions& options)
    : state_(std::make_unique<State>(observations, actions, options)) {}
Replay::Replay(Replay&& other) noexcept = default;
Replay& Replay::operator=(Replay&& other) noexcept = default;
Replay::~Replay() = default;

void Replay::add(const Transition& transition, int environment) {
  require(environment >= 0 && environment < state_->options.environments,
          "environment {} is not among 0 to {}", environment, state_->options.environments - 1);
  if (transition.skipped) return;
  state_->recorder.check(transition);
  state_->buffer.audit(transition);
  state_->recorder.add(environment, transition, 0);
  state_->recorder.upload();
  kernels::StepBatch step = state_->recorder.steps();
  step.first_environment = environment;
  state_->buffer.store(step);
  Counts& counts = state_->counters.on_host;
  ++counts.steps;
  if (transition.terminated || transition.truncated) ++counts.episodes;
}

int Replay::size() const { return state_->buffer.size(); }

std::vector<Warning> Replay::warnings() const {
  if (state_->buffer.shape().whole_episodes) (void)size();
  return state_->buffer.warnings();
}

const Batch& Replay::sample() {
  require(size() > 0, "the replay has no complete transition to sample yet");
  ReplayBuffer& buffer = state_->buffer;
  state_->commit();
  buffer.select();
  buffer.judge_goals();
  buffer.gather();

  Batch& batch = state_->sampled;
  state_->download_batch(buffer.batch().rows, batch);
  buffer.batch().weights.download(std::span(batch.weights).first(buffer.batch().weights.size()));
  return batch;
}

void Replay::update_priorities(const Batch& batch, std::span<const float> td_errors) {
  DeviceBatch& target = state_->buffer.batch();
  const std::size_t rows = batch.slots.size();
  const std::int64_t slots =
      state_->options.replay.capacity / state_->options.environments * state_->options.environments;
  require(rows > 0 && rows <= target.slots.size() && batch.tickets.size() == rows &&
              std::ranges::all_of(batch.slots, [&](int slot) { return slot >= 0 && slot < slots; }),
          "the batch did not come from this replay");
  require(td_errors.size() == rows, "expected {} TD errors, but got {}", rows, td_errors.size());
  state_->commit();
  state_->upload_td_errors(td_errors);
  target.slots.upload(batch.slots);
  target.tickets.upload(batch.tickets);
  state_->buffer.sampler().update_priorities(target.drawn(static_cast<int>(rows)));
}

}  // namespace qflint
