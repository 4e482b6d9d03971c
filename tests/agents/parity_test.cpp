// Whole agents against PyTorch in double precision. tests/oracles/torch_parity.py and torch_text.py
// make the fixtures, and say what they hold.
#include <fmt/core.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <filesystem>

#include "agents/declare.h"
#include "core/declarations.h"
#include "io/file.h"
#include "io/json.h"
#include "io/safetensors.h"
#include "kernels/math/philox.h"
#include "nn/weights.h"
#include "policy/model.h"
#include "qflint/dqn.hpp"
#include "support/devices.h"

namespace qflint {
namespace {

using kernels::Stream;

/// Of the size of a loss or a value: about a hundred roundings.
constexpr double value_tolerance = 1e-5;
/// Of the furthest that a tensor's weights have moved. Adam divides by the gradient's size, which
/// magnifies the rounding of a gradient that is nearly 0.
constexpr double movement_tolerance = 1e-3;
constexpr std::size_t sample_stride = 1'000'003;

class Fixture {
 public:
  explicit Fixture(const std::string& name)
      : bytes_(read_file(std::filesystem::path(QFLINT_FIXTURES) / "torch" / (name + ".safetensors"),
                         1 << 20)),
        file_(Safetensors::parse(bytes_)) {
    Settings list;
    list.nest("agent", declare(settings));
    list.nest("observation", declare(observations));
    list.nest("action", declare(actions));
    list.read(parse_json(file_.metadata.at("settings")));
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

  std::vector<float> operator[](const std::string& name) const { return file_.floats(name).values; }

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

  [[nodiscard]] Policy first_policy() const {
    const PolicySettings description = {observations, actions, settings.frames, settings.network};
    const Layouts layout = lay_out(description);
    std::vector<Tensor> tensors = export_weights(layout, std::vector<float>(layout.size()));
    for (std::size_t t = 0; t < tensors.size(); ++t) {
      if (!texts_.empty()) {
        tensors[t].values = (*this)["first." + tensors[t].name];
        continue;
      }
      const auto bound =
          static_cast<float>(1 / std::sqrt(layout.networks()[0].layers()[t / 2].inputs));
      std::uint32_t index = 0;
      for (float& value : tensors[t].values) {
        const std::uint32_t word = kernels::random_bits(0, Stream::weights, t, index++).x;
        value = bound * (2 * kernels::uniform_unit(word) - 1);
      }
    }
    return Policy(std::make_shared<Policy::Model>(description, import_weights(layout, tensors)));
  }

  DqnSettings settings;
  ObservationSpace observations;
  ActionSpace actions;

 private:
  std::string bytes_;
  Safetensors file_;
  std::vector<float> floats_;
  std::vector<std::string> texts_;
  std::vector<std::uint8_t> pixels_, masks_;
};

void expect_values(std::span<const float> got, std::span<const float> expected) {
  ASSERT_EQ(got.size(), expected.size());
  const double size = std::abs(std::ranges::max(expected, {}, [](float x) { return std::abs(x); }));
  for (std::size_t i = 0; i < got.size(); ++i) {
    EXPECT_NEAR(got[i], expected[i], value_tolerance * size) << "value " << i;
  }
}

std::vector<Tensor> weights_of(const Policy& policy) { return policy.model().tensors(); }

void expect_weights(const Tensor& first, const Tensor& got, const std::vector<float>& sample,
                    double updates) {
  const auto index = [&](std::size_t i) { return i * sample_stride % got.values.size(); };
  double movement = 0;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    movement = std::max<double>(movement, std::abs(sample[i] - first.values[index(i)]));
  }
  ASSERT_GT(movement, 0) << got.name;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    const double roundings = updates * FLT_EPSILON * std::abs(sample[i]);
    ASSERT_NEAR(got.values[index(i)], sample[i], movement_tolerance * movement + roundings)
        << got.name << "[" << index(i) << "]";
  }
}

void expect_parity(const std::string& name, const ComputeSettings& compute) {
  SCOPED_TRACE(name);
  Fixture fixture(name);
  fixture.settings.compute = compute;
  Policy first = fixture.first_policy();
  expect_values(first.values(fixture.frame(0)), fixture["first_values"]);

  Dqn agent(fixture.observations, fixture.actions, fixture.settings);
  agent.set_weights(first);
  const std::vector<float> statistics = fixture["statistics"];
  std::size_t updates = 0;
  for (const Transition& transition : fixture.transitions()) {
    agent.step(transition);
    if (std::cmp_equal(agent.counts().updates, updates)) continue;
    ++updates;
    SCOPED_TRACE(testing::Message() << "the loss, Q and |td_error| of update " << updates);
    ASSERT_LE(3 * updates, statistics.size());
    const Statistics got = agent.stats();
    expect_values(std::array{got.loss, got.q, got.td_error},
                  std::span(statistics).subspan(3 * updates - 3, 3));
  }
  ASSERT_EQ(3 * agent.counts().updates, statistics.size());

  const std::vector<Tensor> before = weights_of(first);
  const std::vector<Tensor> after = weights_of(agent.policy());
  for (std::size_t t = 0; t < after.size(); ++t) {
    expect_weights(before[t], after[t], fixture[after[t].name], static_cast<double>(updates));
  }
}

void expect_parity_of_pictures(const std::string& name, const ComputeSettings& compute) {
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
TEST_P(Parity, ChannelsLast) { expect_parity_of_pictures("channels_last", compute()); }
TEST_P(Parity, ChannelsFirst) { expect_parity_of_pictures("channels_first", compute()); }
TEST_P(Parity, UnevenSamePadding) { expect_parity_of_pictures("uneven_same", compute()); }
TEST_P(Parity, TextGradients) { expect_parity("text_gradient", compute()); }
TEST_P(Parity, Text) { expect_parity("text", compute()); }
TEST_P(Parity, TextWithDoubleTargetsMasksAndPriorities) {
  expect_parity("text_double_masked", compute());
}
TEST_P(Parity, TextWithThreeFactorsAndDueling) { expect_parity("text_dueling", compute()); }
TEST_P(Parity, TextWithOneHead) { expect_parity("text_unfactored", compute()); }

QFLINT_ON_REAL_DEVICES(FullSizeParity);

TEST_P(FullSizeParity, RecipePixels) { expect_parity_of_pictures("recipe_pixels", compute()); }
TEST_P(FullSizeParity, RecipePixelsInColour) {
  expect_parity_of_pictures("recipe_pixels_rgb", compute());
}
TEST_P(FullSizeParity, RecipeDueling) { expect_parity_of_pictures("recipe_dueling", compute()); }

}  // namespace
}  // namespace qflint
