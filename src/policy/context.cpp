#include "policy/context.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"
#include "kernels/devices.h"
#include "kernels/math/gaussian.h"
#include "kernels/math/softmax.h"
#include "kernels/math/td_loss.h"
#include "nn/bounds.h"
#include "nn/normaliser.h"

namespace qflint {
namespace {

constexpr std::int64_t max_rows = 1 << 16;
constexpr double max_context_bytes = 4e9;

std::size_t rows_that_fit(const Network& network, const Frames& frames, std::int64_t rows,
                          std::size_t members) {
  require(rows >= 1 && rows <= max_rows, "a batch has 1 to {} rows, not {}", max_rows, rows);
  const double bytes =
      static_cast<double>(members) *
      (sizeof(float) * (network.activation_count() + network.state_size()) +
       static_cast<double>(frames.batch_bytes(1) + frames.stack() * frames.frame().bytes()));
  require(rows * bytes <= max_context_bytes, "a batch of {} rows needs {}, and the limit is {}",
          rows, format_bytes(rows * bytes), format_bytes(max_context_bytes));
  return rows;
}

Pass pass_of(const PolicyModel& model, kernels::Device& device, int rows, const Pass::Ends& ends) {
  if (model.quantised) return {device, model.network, rows, ends, *model.quantised};
  return {device, model.network, rows, ends, model.parameters()};
}

}  // namespace

PolicyContext::PolicyContext(std::shared_ptr<Channel> channel, std::int64_t wanted_rows)
    : reader_(std::move(channel)),
      settings_(reader_.channel()->settings()),
      width_(settings_.action.count + settings_.action.low.size()),
      device_(kernels::open_inference_device()),
      groups_(settings_.grouped()),
      members_(groups_ ? groups_->most_members : 1),
      frames_(settings_.network_frames()),
      maker_(frames_),
      stacks_(rows_that_fit(reader_.current().model->network, frames_, wanted_rows, members_),
              FrameStack(frames_)),
      batch_(*device_, frames_.batch_bytes(network_rows())),
      states_(stacks_.size() * members_ * reader_.current().model->network.state_size()),
      pass_(pass_of(*reader_.current().model, *device_, network_rows(),
                    {frames_.views(batch_.data(), network_rows())})),
      actions_(rows() * settings_.action.low.size()) {
  const Network& network = reader_.current().model->network;
  for (const ValueId output : network.outputs()) {
    results_.push_back(pass_.output(results_.size()).matrix());
    if (!settings_.own_episodes) continue;
    const Network actor = network.part({&output, 1});
    auto& [start, end] = group_states_.emplace_back(network.state_size(), 0);
    for (const Node& node : actor.nodes()) {
      if (node.state_size == 0) continue;
      start = std::min(start, node.state_start);
      end = node.state_start + node.state_size;
    }
  }
  outputs_ = actions_.empty() ? results_[0].data : actions_.data();

  const kernels::Matrix states = {states_.data(), network.state_size()};
  pass_.unroll({.memory = {.first = states, .after = states}});

  std::memset(batch_.data(), 0, batch_.size());
  for (const FramePart& part : frames_.parts()) {
    if (part.frame.type != ElementType::text) continue;
    // Warm up on non-padding tokens, since padding would leave the LSTM's buffers untouched.
    std::fill_n(
        reinterpret_cast<std::int32_t*>(batch_.data() + Frames::start_of(part.port, rows())),
        rows() * part.frame.size(), Tokeniser::unknown);
  }
  forward(rows());
  if (rows() > 1) forward(1);  // A single row uses different kernels.
  std::ranges::fill(states_, 0.0F);
}

bool PolicyContext::see(std::span<const Observation> observations, Status& status) {
  if (observations.size() > stacks_.size()) {
    return status.fail(Status::Code::argument,
                       "there are {} observations, but room for a batch of only {}",
                       observations.size(), stacks_.size());
  }
  for (const Observation& observation : observations) {
    if (accepts(settings_.observation, observation, status) &&
        accepts_mask(settings_.action, observation, status)) {
      continue;
    }
    const Status cause = status;
    return observations.size() > 1 &&
           status.fail(cause.code(), "in row {}, {}", &observation - observations.data(),
                       cause.message());
  }

  if (reader_.refresh()) use_current_weights();
  seen_ = observations.size();
  for (std::size_t row = 0; row < seen_; ++row) feed(row, observations[row]);
  if (seen_ > 0 && !forward(seen_)) {
    return status.fail(
        Status::Code::overflow,
        "the network's output is not finite: the observation or the weights are too large");
  }
  if (actions_.empty()) {
    forbid_choices(observations);
  } else if (groups_) {
    for (std::size_t row = 0; row < seen_; ++row) act_for_groups(row, observations[row].mask());
  } else {
    bound_actions();
  }
  return true;
}

bool PolicyContext::reset(std::int64_t row, Status& status) {
  if (row < 0 || row >= rows()) {
    return status.fail(Status::Code::argument, "row {} is not among 0 to {}", row, rows() - 1);
  }
  stacks_[row].clear();
  std::ranges::fill(state(static_cast<int>(row)), 0.0F);
  return true;
}

Action PolicyContext::action(std::size_t row) {
  const std::span<const float> values(outputs_ + row * width_, width_);
  if (!actions_.empty()) return values;
  // A factored head gives the mean of an action's factor logits, but the policy needs their sum.
  return choose(values,
                static_cast<float>(std::max<std::size_t>(settings_.action.factors.size(), 1)));
}

/// The argmax, or if sampling, a draw from softmax(scale * values).
int PolicyContext::choose(std::span<const float> values, float scale) {
  const auto count = static_cast<int>(values.size());
  if (!random_) return kernels::best_action(values.data(), nullptr, count);
  const auto logit = [&](int action) { return scale * values[action]; };
  return kernels::Softmax(count, logit)
      .sample(count, logit, kernels::uniform_unit(random_->next().x));
}

std::span<const float> PolicyContext::distributions() const {
  const Network& network = reader_.current().model->network;
  const ValueId head = network[network.outputs()[0]].inputs[0];
  return {static_cast<const float*>(pass_.view_of(head).data), seen_ * network[head].shape.size()};
}

bool PolicyContext::sample_from(std::uint64_t seed, Status& status) {
  if (!settings_.stochastic) {
    return status.fail(Status::Code::argument,
                       "only a policy from PPO has a distribution to sample from");
  }
  random_ = {seed, kernels::Stream::actions};
  return true;
}

void PolicyContext::use_current_weights() {
  const PolicyModel& model = *reader_.current().model;
  if (model.quantised) {
    pass_.use(*model.quantised);
  } else {
    pass_.use(model.parameters());
  }
}

void PolicyContext::feed(std::size_t row, const Observation& observation) {
  if (groups_) return feed_groups(row, observation);
  if (frames_.stack() == 1 && !frames_.has_parts()) {
    maker_.apply(observation, batch_.data() + frames_.batch_bytes(row));
  } else {
    stacks_[row].push(observation, maker_);
    frames_.place(stacks_[row].frames(), row, stacks_.size(), batch_.data());
  }
  if (!settings_.normalise) return;
  normalise(reader_.current().model->normalisation, settings_.normalise_limit,
            reinterpret_cast<float*>(batch_.data()) + row * frames_.vector_size());
}

/// Runs the network, and returns whether every output is finite.
bool PolicyContext::forward(std::size_t observations) {
  const std::size_t rows = observations * members_;
  pass_.forward(static_cast<int>(rows));
  return std::ranges::all_of(results_, [rows](kernels::Matrix result) {
    return all_finite({result.data, rows * result.stride});
  });
}

float PolicyContext::bound(float unit, std::size_t value, std::size_t deviation) {
  const double noise = random_ ? std::exp(double{reader_.current().model->log_std[deviation]}) *
                                     kernels::standard_normal(random_->next())
                               : 0;
  return from_unit(settings_.action, value, unit + noise);
}

void PolicyContext::bound_actions() {
  for (std::size_t row = 0; row < seen_; ++row) {
    std::size_t column = 0;
    for (const kernels::Matrix actor : results_) {
      for (const float unit : std::span(actor.row(static_cast<int>(row)), actor.stride)) {
        actions_[row * width_ + column] = bound(unit, column, column);
        ++column;
      }
    }
  }
}

void PolicyContext::forbid_choices(std::span<const Observation> observations) {
  for (std::size_t row = 0; row < seen_; ++row) {
    const std::span<const std::uint8_t> mask = observations[row].mask();
    float* values = outputs_ + row * width_;
    for (std::size_t i = 0; i < mask.size(); ++i) {
      values[i] = mask[i] != 0 ? values[i] : -std::numeric_limits<float>::infinity();
    }
  }
}

}  // namespace qflint
