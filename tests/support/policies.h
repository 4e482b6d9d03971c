// One small policy of every kind, and observations for it.
#pragma once

#include <deque>
#include <ostream>
#include <random>
#include <string>
#include <vector>

#include "core/space.h"
#include "nn/weights.h"
#include "policy/model.h"

namespace qflint::test {

struct PolicyKind {
  std::string name;
  PolicySettings settings;

  friend std::ostream& operator<<(std::ostream& out, const PolicyKind& kind) {
    return out << kind.name;
  }
};

/// Every kind that a list may have.
inline NetworkSettings residual_network() {
  const LayerSettings same = {.kind = "conv", .filters = 4, .padding = Padding::same};
  return {.layers = {same,
                     {.kind = "max_pool", .kernel = {3}, .stride = {2}, .padding = Padding::same},
                     {.kind = "residual", .layers = {{"relu"}, same, {"gelu"}, same}},
                     {"layer_norm"},
                     {"elu"},
                     {"rescale"},
                     {"dense", 12},
                     {.kind = "residual", .layers = {{"silu"}, {"dense", 12}}},
                     {"leaky_relu"}}};
}

inline ObservationSpace space_of_parts(bool text) {
  ObservationSpace space = {.type = ElementType::parts,
                            .parts = {{"speed", {3}},
                                      {"view", {9, 7, 3}, ElementType::uint8},
                                      {"keys", {5}, ElementType::uint8},
                                      {"map", {3, 8, 8}, ElementType::uint8, Channels::first},
                                      {"arm.joints", {2, 2}}}};
  if (!text) return space;
  space.parts.push_back({"order", {4}, ElementType::text});
  space.vocabulary = "w0 w1 w2 w3 é";
  return space;
}

inline std::vector<PolicyKind> policy_kinds() {
  const NetworkSettings convolutional = {
      {{20, {3}, {2}, Padding::same}, {7, {2, 3}}}, {24}, Activation::relu, true};
  const ActionSpace team = {.low = {-1, 0, 2}, .high = {1, 5, 3}, .agents = {1, 2}};
  std::vector<PolicyKind> kinds = {
      {"dense", {{{5}}, {7}, {.stack = 2}, {.hidden = {33, 17}}}},
      {"bytes",
       {{{6}, ElementType::uint8}, {.count = 6, .factors = {2, 3}}, {}, {.factored = true}}},
      {"pixel", {{{13, 15, 3}, ElementType::uint8}, {5}, {true, {11, 12}, 3}, convolutional}},
      {"continuous", {{{4}}, {.low = {-2, 0}, .high = {2, 9}}, {.stack = 2}, {}, true}},
      {"team", {{.shape = {7}, .agents = {3, 4}}, team, {}, {.hidden = {9}}, true}},
      {"residual", {{{9, 8, 2}, ElementType::uint8}, {5}, {.stack = 2}, residual_network()}},
      {"parts",
       {space_of_parts(false),
        {.low = {-2, 0}, .high = {2, 9}},
        {true, {6, 7}, 2},
        {{{3}}, {11}},
        true}}};
  for (std::size_t i = 0, count = kinds.size(); i < count; ++i) {
    PolicyKind rounded = kinds[i];
    rounded.name += "_int8";
    rounded.settings.int8 = true;
    kinds.push_back(rounded);
  }
  kinds.push_back({"text",
                   {{.shape = {6}, .type = ElementType::text, .vocabulary = "w0 w1 w2 w3 é"},
                    {.count = 6, .factors = {2, 3}},
                    {},
                    {.hidden = {8}, .embedding = 3, .lstm = 9, .factored = true}}});
  kinds.push_back(
      {"parts_with_text",
       {space_of_parts(true), {3}, {.stack = 2}, {.hidden = {8}, .embedding = 3, .lstm = 4}}});
  return kinds;
}

inline Policy random_policy(const PolicySettings& settings, std::uint64_t seed = 0) {
  std::vector<float> statistics(
      settings.normalise ? 2 * Frames(settings.observation, settings.frames).vector_size() : 0);
  for (std::size_t i = 0; i < statistics.size(); ++i)
    statistics[i] = 0.5F + 0.1F * ((i + seed) % 7);
  return policy_of(std::make_shared<PolicyModel>(
      settings, initial_weights(network_of(settings), seed), statistics));
}

/// Each observation stays valid as long as this does.
class RandomObservations {
 public:
  explicit RandomObservations(ObservationSpace space) : space_(std::move(space)) {}

  Observation next() {
    if (space_.type != ElementType::parts) return next(space_.type, space_.size());
    std::vector<Part>& parts = parts_.emplace_back();
    for (const PartSpace& part : space_.parts) {
      parts.push_back({part.name, next(part.type, size_of(part.shape))});
    }
    std::ranges::reverse(parts);
    return Observation::of_parts(parts);
  }

 private:
  Observation next(ElementType type, std::size_t size) {
    if (type == ElementType::text) {
      std::string& text = texts_.emplace_back("É, ");
      for (auto words = random_() % 8; words > 0; --words)
        text.append("w").append(std::to_string(random_() % 5)).append(" ");
      return text;
    }
    if (type == ElementType::uint8) {
      for (std::uint8_t& value : bytes_.emplace_back(size)) value = random_() % 256;
      return bytes_.back();
    }
    for (float& value : floats_.emplace_back(size)) value = random_() % 2001 / 500.0F - 2;
    return floats_.back();
  }

  ObservationSpace space_;
  std::deque<std::vector<Part>> parts_;
  std::mt19937 random_{0};
  std::deque<std::string> texts_;
  std::deque<std::vector<std::uint8_t>> bytes_;
  std::deque<std::vector<float>> floats_;
};

/// Q-values, or the real values of an action.
inline std::vector<float> outputs_of(Policy& policy, const Observation& observation) {
  const std::span<const float> values = policy.action_space().continuous()
                                            ? policy.act(observation).values
                                            : policy.values(observation);
  return {values.begin(), values.end()};
}

}  // namespace qflint::test

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the name of a type.
#define QFLINT_FOR_EVERY_POLICY(Suite)                                                 \
  using Suite = testing::TestWithParam<::qflint::test::PolicyKind>;                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::qflint::test::policy_kinds()), \
                           testing::PrintToStringParamName())
// NOLINTEND(bugprone-macro-parentheses)
