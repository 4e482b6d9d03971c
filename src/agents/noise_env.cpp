#include "agents/noise_env.h"

#include <iterator>
#include <sstream>
#include <vector>

#include "core/space.h"
#include "kernels/math/philox.h"

namespace qflint {
namespace {

class Noise final : public Env {
 public:
  Noise(ObservationSpace observations, ActionSpace actions)
      : observations_(std::move(observations)), actions_(std::move(actions)) {
    // An observation is a slice of one random pool, at a random offset, so it is free to make.
    const std::size_t pool = observations_.size() + places;
    for (std::size_t i = 0; i < pool; ++i) {
      floats_.push_back(static_cast<float>(random_.uniform(-1, 1)));
      pixels_.push_back(static_cast<std::uint8_t>(random_.index(256)));
      if (observations_.compact) floats_.back() = floats_.back() > 0 ? 1 : 0;
    }
    if (has_text(observations_)) write_text(pool);
    for (int i = 0; observations_.type == ElementType::parts && i < joined_observations; ++i) {
      for (const PartSpace& part : observations_.parts) parts_.push_back({part.name, window(part)});
    }
  }

  [[nodiscard]] ObservationSpace observation_space() const override { return observations_; }
  [[nodiscard]] ActionSpace action_space() const override { return actions_; }

  Observation reset(std::optional<std::uint64_t> seed) override {
    if (seed) random_ = {.seed = *seed};
    return observe();
  }

  Step step(Action /*action*/) override {
    return {observe(), static_cast<float>(random_.uniform(-1, 1)), ++steps_ % 100 == 0};
  }

 private:
  static constexpr int places = 1 << 16;
  static constexpr int joined_observations = 1 << 10;

  void write_text(std::size_t length) {
    std::istringstream vocabulary(known_words(observations_));
    const std::vector<std::string> words(std::istream_iterator<std::string>(vocabulary), {});
    for (std::size_t i = 0; i < length; ++i) {
      word_starts_.push_back(text_.size());
      text_.append(words[random_.index(static_cast<int>(words.size()))]).append(" ");
    }
  }

  Observation observe() {
    if (observations_.type != ElementType::parts) return window(observations_);
    const std::size_t count = observations_.parts.size();
    return Observation::of_parts(
        std::span(parts_).subspan(random_.index(joined_observations) * count, count));
  }

  template <class Space>
  Observation window(const Space& space) {
    const std::size_t start = random_.index(places);
    const std::size_t size = size_of(space.shape);
    if (space.type == ElementType::text) {
      const std::size_t end = word_starts_[start + size];
      return std::string_view(text_).substr(word_starts_[start], end - word_starts_[start]);
    }
    if (space.type == ElementType::uint8) return std::span(pixels_).subspan(start, size);
    return std::span(floats_).subspan(start, size);
  }

  ObservationSpace observations_;
  ActionSpace actions_;
  kernels::Random random_;
  std::vector<float> floats_;
  std::vector<std::uint8_t> pixels_;
  std::string text_;
  std::vector<std::size_t> word_starts_;
  std::vector<Part> parts_;
  std::int64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Env> make_noise(const ObservationSpace& observations, const ActionSpace& actions) {
  return std::make_unique<Noise>(observations, actions);
}

}  // namespace qflint
