#include "qflint/vector_env.hpp"

#include <algorithm>
#include <numeric>

#include "core/observation_copy.h"
#include "core/require.h"
#include "core/space.h"

namespace qflint {

/// Array observations are stored end to end. Text and parts vary in size, so each such row has its
/// own ObservationCopy.
struct ObservationBatch::State {
  ObservationSpace space;
  ActionSpace actions;
  int rows;
  std::size_t size = space.size();
  std::size_t mask_size = qflint::mask_size(actions);
  std::vector<float> floats = {};
  std::vector<std::uint8_t> pixels = {};
  std::vector<ObservationCopy> copies = {};
  std::vector<Observation> views = {};
  std::vector<std::uint8_t> masks = {};

  void expect_row(int row) const {
    require(row >= 0 && row < rows, "row {} is not among 0 to {}", row, rows - 1);
  }
  void make_masks() { masks.resize(static_cast<std::size_t>(rows) * mask_size, 1); }
};

ObservationBatch::ObservationBatch(const ObservationSpace& observations, const ActionSpace& actions,
                                   int rows) {
  check(observations);
  check(actions);
  require(rows > 0, "a batch has at least one row, not {}", rows);
  state_ = std::make_unique<State>(State{observations, actions, rows});
  if (actions.masked) state_->make_masks();
  if (observations.type == ElementType::float32) {
    state_->floats.resize(rows * state_->size);
  } else if (observations.type == ElementType::uint8) {
    state_->pixels.resize(rows * state_->size);
  } else {
    constexpr std::size_t text_bytes = 4096;  // Few texts will outgrow this, and have to allocate.
    state_->copies.assign(rows, {observations, text_bytes, 0});
    state_->views.resize(rows);
  }
}

ObservationBatch::ObservationBatch(ObservationBatch&& other) noexcept = default;
ObservationBatch& ObservationBatch::operator=(ObservationBatch&& other) noexcept = default;
ObservationBatch::~ObservationBatch() = default;

int ObservationBatch::rows() const { return state_->rows; }

std::span<float> ObservationBatch::floats() {
  require(!state_->floats.empty(), "these observations are {}, not floats",
          name(state_->space.type));
  return state_->floats;
}

std::span<std::uint8_t> ObservationBatch::pixels() {
  require(!state_->pixels.empty(), "these observations are {}, not bytes",
          name(state_->space.type));
  return state_->pixels;
}

std::span<std::uint8_t> ObservationBatch::masks() {
  require(state_->actions.masked, "the action space is not declared as masked");
  return state_->masks;
}

void ObservationBatch::set(int row, const Observation& observation) {
  State& state = *state_;
  state.expect_row(row);
  // An array's reader checks its values, so one of the right type and size needs no check here.
  const std::size_t bytes = state.size * element_bytes(state.space.type);
  if (!state.views.empty() || observation.type() != state.space.type ||
      observation.bytes().size() != bytes || !observation.shape().empty()) {
    check(observation, state.space);
    check_form(observation, state.space);
  }
  if (!state.floats.empty()) {
    std::ranges::copy(observation.floats(), &state.floats[row * state.size]);
  } else if (!state.pixels.empty()) {
    std::ranges::copy(observation.pixels(), &state.pixels[row * state.size]);
  } else {
    state.views[row] = state.copies[row].keep(observation.with_mask({}), state.space);
  }

  const std::size_t count = state.mask_size;
  if (!observation.mask().empty()) {
    check_mask(observation, state.actions, /*last=*/true);
    state.make_masks();  // A policy accepts masks even if its space is not `masked`.
    std::ranges::copy(observation.mask(), &state.masks[row * count]);
  } else if (!state.masks.empty()) {
    std::fill_n(&state.masks[row * count], count, 1);
  }
}

Observation ObservationBatch::operator[](int row) const {
  const State& state = *state_;
  state.expect_row(row);
  const auto row_of = [row](const auto& all, std::size_t width) {
    return std::span(all).subspan(row * width, width);
  };
  if (!state.floats.empty() && state.masks.empty()) return row_of(state.floats, state.size);
  const Observation values = !state.floats.empty()   ? Observation(row_of(state.floats, state.size))
                             : !state.pixels.empty() ? Observation(row_of(state.pixels, state.size))
                                                     : state.views[row];
  return state.masks.empty() ? values : values.with_mask(row_of(state.masks, state.mask_size));
}

VectorStep::VectorStep(const ObservationSpace& seen, const ActionSpace& actions, int size)
    : observations(seen, actions, size),
      final_observations(seen, actions, size),
      rewards(size),
      terminated(size),
      truncated(size),
      skipped(size),
      successes(size),
      invalid(size) {
  agent_rewards.reserve(size * actions.agents.size());
  agent_terminations.reserve(size * actions.agents.size());
}

double VectorEnv::score(int /*index*/, std::span<const double> returns) const {
  return std::accumulate(returns.begin(), returns.end(), 0.0) / static_cast<double>(returns.size());
}

std::optional<std::string> VectorEnv::save_state(int /*index*/) const { return {}; }

void VectorEnv::restore_state(int /*index*/, std::string_view /*state*/) {
  refuse("these environments cannot restore a state");
}

}  // namespace qflint
