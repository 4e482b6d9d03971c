#include "envs/library_batch.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "envs/mean_reward.h"
#include "kernels/math/philox.h"
#include "kernels/math/round.h"

namespace qflint::envs {
namespace {

constexpr std::size_t max_state_bytes = std::size_t{1} << 30;
constexpr int max_picture_side = 8192;

template <class T>
T* data_or_null(std::vector<T>& values) {
  return values.empty() ? nullptr : values.data();
}

}  // namespace

LibraryBatch::LibraryBatch(EnvLibrary library, int size)
    : library_(std::move(library)),
      row_bytes_(spaces().observations.size() * element_bytes(spaces().observations.type)),
      mask_size_(spaces().actions.masked ? mask_size(spaces().actions) : 0),
      agents_(agent_count(spaces().actions)),
      seeds_(size),
      choices_(spaces().actions.continuous() ? 0 : size),
      actions_(size * spaces().actions.low.size()),
      observations_(kernels::divide_up(size * row_bytes_, sizeof(float))),
      masks_(size * mask_size_, 1),
      rewards_(size * agents_),
      flags_(3 * seeds_.size()),
      batch_{.size = seeds_.size(),
             .choices = data_or_null(choices_),
             .actions = data_or_null(actions_),
             .observations = observations_.data(),
             .masks = data_or_null(masks_),
             .rewards = rewards_.data(),
             .terminated = flags_.data(),
             .truncated = &flags_[seeds_.size()],
             .succeeded = &flags_[2 * seeds_.size()]} {
  library_.call(library_.create, "qflint_env_create", library_.options.c_str(), batch_.size,
                &envs_);
}

void LibraryBatch::reset(int index, std::optional<std::uint64_t> seed) {
  Seeds& seeds = seeds_.at(index);
  if (seed) seeds = {*seed};
  const kernels::RandomBits bits =
      random_bits(seeds.key, kernels::Stream::seeds, seeds.episodes++, 0);
  library_.call(library_.reset, "qflint_env_reset", envs_, &batch_, static_cast<std::size_t>(index),
                std::uint64_t{bits.x} << 32 | bits.y);
  if (spaces().observations.type != ElementType::float32) return;
  const std::span<const float> row = observation(index).floats();
  expect_finite(row, row.size(), index, "qflint_env_reset", "observation");
}

void LibraryBatch::step(std::span<const Action> actions) {
  const ActionSpace& space = spaces().actions;
  require(actions.size() == seeds_.size(), "expected {} actions, but got {}", size(),
          actions.size());
  for (std::size_t i = 0; i < actions.size(); ++i) {
    require(seeds_[i].episodes > 0, "{} is stepped before its first reset", library_.name);
    const Action action = actions[i];
    // The library may use a discrete action as an index, so actions are validated first.
    if (space.continuous() || action.index < 0 || action.index >= space.count ||
        !action.values.empty())
      check(action, space);
    if (!space.continuous()) choices_[i] = action.index;
    for (std::size_t k = 0; k < action.values.size(); ++k)
      actions_[i * space.low.size() + k] =
          std::clamp(action.values[k], space.low[k], space.high[k]);
  }
  std::ranges::fill(rewards_, 0);
  std::ranges::fill(flags_, 0);
  library_.call(library_.step, "qflint_env_step", envs_, &batch_);
  expect_finite(rewards_, agents_, 0, "qflint_env_step", "reward");
  if (spaces().observations.type != ElementType::float32) return;
  expect_finite(observations_, row_bytes_ / sizeof(float), 0, "qflint_env_step", "observation");
}

void LibraryBatch::expect_finite(std::span<const float> values, std::size_t width,
                                 std::size_t first, const char* function, const char* thing) const {
  if (all_finite(values)) return;
  const std::size_t at =
      std::ranges::find_if(values, [](float x) { return !std::isfinite(x); }) - values.begin();
  refuse("{}: {} wrote {} for {}the {} of environment {}", library_.name, function, values[at],
         width > 1 ? fmt::format("value {} of ", at % width) : "", thing, first + at / width);
}

Observation LibraryBatch::observation(int index) const {
  const std::byte* row = &observations()[index * row_bytes_];
  const Observation values =
      spaces().observations.type == ElementType::float32
          ? Observation(std::span(reinterpret_cast<const float*>(row), row_bytes_ / sizeof(float)))
          : Observation(std::span(reinterpret_cast<const std::uint8_t*>(row), row_bytes_));
  return mask_size_ == 0 ? values
                         : values.with_mask(masks().subspan(index * mask_size_, mask_size_));
}

float LibraryBatch::mean_reward(int index) const {
  return envs::mean_reward(rewards().subspan(index * agents_, agents_));
}

Step LibraryBatch::outcome(int index) const {
  const std::span<const float> own = rewards().subspan(index * agents_, agents_);
  Step step = {.observation = observation(index),
               .reward = mean_reward(index),
               .terminated = terminated()[index] != 0,
               .truncated = truncated()[index] != 0};
  if (agents_ > 1) step.rewards = own;
  if (spaces().observations.goal) step.success = succeeded()[index] != 0;
  return step;
}

std::optional<Picture> LibraryBatch::render(int index) const {
  if (library_.render == nullptr) return {};
  qflint_env_picture picture = {};
  library_.call(library_.render, "qflint_env_render", envs_, static_cast<std::size_t>(index),
                &picture);
  const auto [pixels, height, width] = picture;
  require(pixels != nullptr && std::min(height, width) > 0 &&
              std::max(height, width) <= max_picture_side,
          "{}: qflint_env_render must give pixels, and sides from 1 to {}, not {}x{}",
          library_.name, max_picture_side, height, width);
  return Picture{height, width, {pixels, pixels + std::ptrdiff_t{3} * height * width}};
}

// A state is the seeds, the row of observations and of masks, and then the library's own bytes.
std::optional<std::string> LibraryBatch::save_state(int index) const {
  if (library_.save == nullptr) return {};
  std::string state(reinterpret_cast<const char*>(&seeds_.at(index)), sizeof(Seeds));
  state.append(reinterpret_cast<const char*>(&observations()[index * row_bytes_]), row_bytes_);
  state.append(masks_.begin() + static_cast<std::ptrdiff_t>(index * mask_size_),
               masks_.begin() + static_cast<std::ptrdiff_t>((index + 1) * mask_size_));
  const std::size_t size = library_.save(envs_, index, nullptr, 0);
  require(size <= max_state_bytes, "{}: qflint_env_save asks for {} bytes, and the limit is {}",
          library_.name, size, max_state_bytes);
  std::string own(size, '\0');
  require(library_.save(envs_, index, own.data(), size) == size,
          "{}: qflint_env_save gave two sizes for one state", library_.name);
  return state + own;
}

void LibraryBatch::restore_state(int index, std::string_view state) {
  require(library_.restore != nullptr, "{} has no function qflint_env_restore", library_.name);
  const std::size_t head = sizeof(Seeds) + row_bytes_ + mask_size_;
  require(state.size() >= head, "the state of {} is cut short", library_.name);
  const std::vector<char> own(state.begin() + static_cast<std::ptrdiff_t>(head),
                              state.end());  // Copied for alignment.
  library_.call(library_.restore, "qflint_env_restore", envs_, static_cast<std::size_t>(index),
                static_cast<const void*>(own.data()), own.size());
  std::memcpy(&seeds_.at(index), state.data(), sizeof(Seeds));
  std::memcpy(static_cast<std::byte*>(batch_.observations) + index * row_bytes_,
              &state[sizeof(Seeds)], row_bytes_);
  std::ranges::copy(state.substr(head - mask_size_, mask_size_),
                    masks_.data() + index * mask_size_);
}

}  // namespace qflint::envs
