#include "envs/bitflip.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "envs/canvas.h"

namespace qflint::envs {
namespace {

constexpr float success_reward = 0;
constexpr float failure_reward = -1;

}  // namespace

BitFlip::BitFlip(int size)
    : BuiltinEnv({.count = size}, /*time_limit=*/size),
      size_(size),
      state_{.bits = std::vector<float>(std::size_t{2} * size)} {}

ObservationSpace BitFlip::observation_space() const {
  return {.shape = {2 * size_},
          .goal = Goal{.size = size_,
                       .achieved = 0,
                       .desired = size_,
                       .success_reward = success_reward,
                       .failure_reward = failure_reward}};
}

bool BitFlip::solved() const {
  const auto goal = state_.bits.begin() + size_;
  return std::equal(state_.bits.begin(), goal, goal);
}

void BitFlip::start(Random& random) {
  do {
    for (float& bit : state_.bits) bit = random.index(2) == 1 ? 1 : -1;
  } while (solved());
}

BitFlip::Outcome BitFlip::advance(Action action, Random& /*random*/) {
  state_.bits[action.index] *= -1;
  const bool success = solved();
  return {.reward = success ? success_reward : failure_reward,
          .terminated = success,
          .success = success};
}

/// A tile for each bit, with its lamp above the goal's. A tile turns green when they agree.
std::optional<Picture> BitFlip::render() const {
  const int columns = std::min(size_, static_cast<int>(std::ceil(std::sqrt(12.0 * size_))));
  const int rows = (size_ + columns - 1) / columns;
  const int cell = std::clamp(640 / columns, 8, 40);
  Picture picture = backdrop((2 * rows + 1) * cell, (columns + 1) * cell);
  Canvas canvas(picture);

  const auto lamp = [&](Point centre, float bit, Colour lit) {
    canvas.disc(centre, 0.27 * cell, bit > 0 ? lit : palette::night);
  };
  for (int i = 0; i < size_; ++i) {
    const int row = i / columns;
    const Point centre{(i % columns + 1.0) * cell, (2 * row + 1.5) * cell};
    const float bit = state_.bits[i];
    const float goal = state_.bits[size_ + i];
    canvas.box(centre, {0.43 * cell, 0.9 * cell}, 0.25 * cell,
               (bit == goal ? palette::leaf : palette::ember).faded(0.5));
    lamp({centre.x, centre.y - 0.42 * cell}, bit, palette::spark);
    lamp({centre.x, centre.y + 0.42 * cell}, goal, palette::chalk);
  }
  return picture;
}

}  // namespace qflint::envs
