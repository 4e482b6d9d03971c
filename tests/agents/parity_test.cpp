// Whole agents against PyTorch in double precision. tests/oracles/torch_parity.py and torch_text.py
// make the fixtures, and say what they hold.
#include <fmt/core.h>

#include <cmath>

#include "agents/declare.h"
#include "kernels/math/philox.h"
#include "nn/weights.h"
#include "policy/model.h"
#include "qflint/dqn.hpp"
#include "support/devices.h"
#include "support/parity.h"

namespace qflint {
namespace {

using kernels::Stream;

class Fixture : public test::TorchFixture {
 public:
  Fixture(const std::string& name, DqnSettings& settings) : TorchFixture(name, declare(settings)) {
    if (settings.replay.hindsight != Hindsight::none) {
      observations.goal = {.size = actions.count, .achieved = 0, .desired = actions.count};
    }

    const std::size_t size = observations.size();
    if (observations.type == ElementType::float32) {
      floats_ = (*this)["frames"];
    } else if (observations.type == ElementType::text) {
      const std::vector<float> tokens = (*this)["frames"];
      texts_.resize(tokens.size() / size);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i] != 0) texts_[i / size] += fmt::format("w{} ", tokens[i]);
      }
    } else {
      const std::vector<float> steps = (*this)["steps"];
      pixels_.resize((static_cast<std::size_t>(steps[steps.size() - 5]) + 2) * size);
      for (std::size_t i = 0; i < pixels_.size(); ++i) {
        pixels_[i] = kernels::random_bits(0, Stream::environment, i / size, i % size).x & 0xFF;
      }
    }
    if (!actions.masked) return;
    for (const float legal : (*this)["masks"]) masks_.push_back(legal != 0 ? 1 : 0);
  }

  [[nodiscard]] Observation frame(std::size_t index) const {
    const std::size_t size = observations.size();
    const Observation view = !texts_.empty() ? Observation(texts_[index])
                             : pixels_.empty()
                                 ? Observation(std::span(floats_).subspan(index * size, size))
                                 : Observation(std::span(pixels_).subspan(index * size, size));
    if (!actions.masked) return view;
    return view.with_mask(std::span(masks_).subspan(index * actions.count, actions.count));
  }

  [[nodiscard]] std::vector<Transition> transitions() const {
    const std::vector<float> steps = (*this)["steps"];
    std::vector<Transition> result;
    for (std::size_t i = 0; i < steps.size(); i += 5) {
      const auto index = static_cast<std::size_t>(steps[i]);
      result.push_back({frame(index), static_cast<int>(steps[i + 1]), steps[i + 2],
                        frame(index + 1), steps[i + 3] != 0, steps[i + 4] != 0});
    }
    return result;
  }

  [[nodiscard]] Policy first_policy(const DqnSettings& settings) const {
    const PolicySettings description = {observations, actions, settings.frames, settings.network};
    const Network network = network_of(description);
    std::vector<Tensor> tensors = export_weights(network, std::vector<float>(network.size()));
    for (std::size_t t = 0; t < tensors.size(); ++t) {
      if (!texts_.empty()) {
        tensors[t].values = (*this)["first." + tensors[t].name];
        continue;
      }
      const auto bound = static_cast<float>(1 / std::sqrt(network.tensors()[t].fan_in));
      std::uint32_t index = 0;
      for (float& value : tensors[t].values) {
        const std::uint32_t word = kernels::random_bits(0, Stream::weights, t, index++).x;
        value = bound * (2 * kernels::uniform_unit(word) - 1);
      }
    }
    return policy_of(std::make_shared<PolicyModel>(description, import_weights(network, tensors)));
  }

 private:
  std::vector<float> floats_;
  std::vector<std::string> texts_;
  std::vector<std::uint8_t> pixels_, masks_;
};

void expect_parity(const std::string& name, const ComputeSettings& compute) {
  SCOPED_TRACE(name);
  DqnSettings settings;
  const Fixture fixture(name, settings);
  settings.compute = compute;
  Policy first = fixture.first_policy(settings);
  test::expect_values(first.values(fixture.frame(0).with_mask({})), fixture["first_values"]);

  Dqn agent(fixture.observations, fixture.actions, settings);
  agent.set_weights(first);
  expect_updates(agent, fixture.transitions(), fixture);
}

void expect_parity_of_images(const std::string& name, const ComputeSettings& compute) {
  expect_parity(name + "_gradient", compute);
  expect_parity(name, compute);
}

QFLINT_ON_MAIN_DEVICES(Parity);

TEST_P(Parity, HuberLossWithHardTargets) { expect_parity("huber_hard", compute()); }
TEST_P(Parity, SquaredLossWithSoftTargetsAndClipping) {
  expect_parity("squared_soft_clipped", compute());
}
TEST_P(Parity, DoubleDuelingWithMasks) { expect_parity("double_dueling_masked", compute()); }
TEST_P(Parity, RecipePer) { expect_parity("recipe_per", compute()); }
TEST_P(Parity, RecipeHer) { expect_parity("recipe_her", compute()); }
TEST_P(Parity, FutureGoalsWithPriorities) { expect_parity("hindsight_future", compute()); }
TEST_P(Parity, EpisodeGoals) { expect_parity("hindsight_episode", compute()); }
TEST_P(Parity, ChannelsLast) { expect_parity_of_images("channels_last", compute()); }
TEST_P(Parity, ChannelsFirst) { expect_parity_of_images("channels_first", compute()); }
TEST_P(Parity, UnevenSamePadding) { expect_parity_of_images("uneven_same", compute()); }
TEST_P(Parity, TextGradients) { expect_parity("text_gradient", compute()); }
TEST_P(Parity, Text) { expect_parity("text", compute()); }
TEST_P(Parity, TextWithDoubleTargetsMasksAndPriorities) {
  expect_parity("text_double_masked", compute());
}
TEST_P(Parity, TextWithThreeFactorsAndDueling) { expect_parity("text_dueling", compute()); }
TEST_P(Parity, TextWithOneHead) { expect_parity("text_unfactored", compute()); }

QFLINT_ON_REAL_DEVICES(FullSizeParity);

TEST_P(FullSizeParity, RecipePixels) { expect_parity_of_images("recipe_pixels", compute()); }
TEST_P(FullSizeParity, RecipePixelsInColour) {
  expect_parity_of_images("recipe_pixels_rgb", compute());
}
TEST_P(FullSizeParity, RecipeDueling) { expect_parity_of_images("recipe_dueling", compute()); }
TEST_P(FullSizeParity, SmallFrames) { expect_parity_of_images("small_frames", compute()); }

}  // namespace
}  // namespace qflint
