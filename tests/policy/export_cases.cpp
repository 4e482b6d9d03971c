// qflint_export_cases FOLDER: writes a policy of every kind, and what the library makes of some
// observations, for tests/python/export to hold the exported files to.
//
// FOLDER/NAME/policy.safetensors is the policy. FOLDER/NAME/steps.safetensors has a row for each
// step of two episodes in `observations`, `actions` and, where they apply, `masks` and `values`.
// Each part of an observation is in `observations.NAME`.
#include <fmt/core.h>

#include <cmath>
#include <random>

#include "core/parts.h"
#include "core/tokeniser.h"
#include "io/json.h"
#include "nn/architecture.h"
#include "nn/weights.h"
#include "support/policies.h"

namespace qflint::test {
namespace {

constexpr int episodes = 2;
constexpr int episode_length = 8;

const std::string long_word(64, 'z');
const std::string vocabulary =
    "Go north, don't take the 2nd café key. */ \"?\?/ $ @ <count> 猫 🗝 " + long_word;

std::vector<std::string> sentences() {
  std::string every_character;
  for (char c = 1; c < 127; ++c) every_character += c;
  return {"",
          "take the key",
          "GO 'north' -- DON'T take the 2nd key, go north, go north, take the key and go",
          "an unknown word",
          "?!",
          fmt::format("{}zzz {}", long_word, long_word.substr(1)),
          "the Café 猫🗝",
          every_character};
}

std::map<std::string, PolicySettings> distributional_kinds() {
  const NetworkSettings categorical = {.dueling = true,
                                       .dueling_hidden = 5,
                                       .distribution = Distribution::categorical,
                                       .atoms = 19,
                                       .value_min = -1,
                                       .value_max = 2.5};
  const NetworkSettings quantile = {
      .dueling = true, .factored = true, .distribution = Distribution::quantile, .atoms = 3};
  return {
      {"categorical_masked", {{{5}}, {4, true}, {}, categorical}},
      {"int8_categorical", {{{5}}, {4}, {}, categorical, false, true}},
      {"quantile_factored", {{{5}}, {.count = 6, .factors = {2, 3}}, {}, quantile}},
  };
}

std::map<std::string, PolicySettings> recurrent_kinds() {
  const NetworkSettings gru = {.hidden = {8}, .recurrent = RecurrentCell::gru, .recurrent_size = 7};
  const NetworkSettings lstm = {.convolutions = {{3, {3}}},
                                .hidden = {},
                                .recurrent = RecurrentCell::lstm,
                                .recurrent_size = 5};
  const NetworkSettings both = {
      .layers = {{"dense", 6}, {"lstm", 4}, {.kind = "residual", .layers = {{"gru", 4}}}}};
  const ActionSpace bounds = {.low = {-2, 0}, .high = {2, 1}};
  ActionSpace team_bounds = bounds;
  team_bounds.agents = {1, 1};
  return {{"gru_masked", {{{3}}, {4, true}, {}, gru}},
          {"int8_gru", {{{3}}, bounds, {}, gru, true, true}},
          {"lstm_pixels", {{{6, 5, 2}, ElementType::uint8}, {3}, {.stack = 2}, lstm}},
          {"two_memories", {{{3}}, bounds, {}, both}},
          {"team_memories", {{.shape = {5}, .agents = {2, 3}}, team_bounds, {}, gru}}};
}

std::map<std::string, PolicySettings> plain_kinds() {
  constexpr auto bytes = ElementType::uint8;
  const ObservationSpace last = {{21, 16, 3}, bytes, Channels::last};
  const ObservationSpace first = {{3, 21, 16}, bytes, Channels::first};
  const ObservationSpace text = {
      .shape = {12}, .type = ElementType::text, .vocabulary = vocabulary};
  const NetworkSettings dense = {.hidden = {16}};
  const NetworkSettings convolved = {{{4, {3}, {2}}, {5, {2}}}, {16}};
  const NetworkSettings uneven = {{{3, {2, 3}, {1, 2}, Padding::valid, {1, 0, 2, 1}},
                                   {1, {4, 3}, {2, 1}, Padding::same},
                                   {4, {2}, {3}, Padding::valid, {3}},
                                   {2, {1}, {2}, Padding::same},
                                   {3, {3}, {1}, Padding::valid, {2, 1}}},
                                  {},
                                  Activation::tanh};
  const ActionSpace bounds = {.low = {-2, 0.1F, 10, 3}, .high = {2, 0.7F, 10.3F, 3}};
  ActionSpace team_bounds = bounds;
  team_bounds.agents = {1, 3};
  const ObservationSpace team = {.shape = {14}, .agents = {3, 11}};
  ObservationSpace parts = space_of_parts(true);
  parts.parts.push_back({"Arm joints", {12}, ElementType::text});
  parts.parts.push_back({"*/ $ @ <ram>\n", {5, 4, 2}});
  parts.vocabulary = vocabulary;
  ObservationSpace named = {{7}};
  named.parts = {{.name = "a", .shape = {2}, .start = 1}, {.name = "b", .shape = {3}, .start = 4}};
  const NetworkSettings normed = {.convolutions = {{3, {2}}},
                                  .hidden = {9},
                                  .activation = Activation::elu,
                                  .embedding = 3,
                                  .lstm = 4,
                                  .layer_norm = true};
  const NetworkSettings unconvolved = {
      .layers = {{.kind = "residual", .layers = {{"tanh"}}}, {"max_pool"}, {"layer_norm"}}};
  const NetworkSettings streams = {.dueling = true, .factored = true, .dueling_hidden = 5};
  const NetworkSettings rescaled = {
      .layers = {
          {"rescale"}, {.kind = "conv", .filters = 3}, {"rescale"}, {"dense", 9}, {"rescale"}}};
  return {
      {"rescaled", {last, {4}, {.stack = 2}, rescaled}},
      {"int8_dense", {{{3}}, bounds, {}, dense, true, true}},
      {"int8_dense_bytes", {{{7}, bytes}, {4}, {}, dense, false, true}},
      {"int8_pixels", {last, {4}, {.stack = 2}, convolved, false, true}},
      {"int8_float_images", {{{11, 10, 2}}, {4}, {}, uneven, false, true}},
      {"wide_limit", {{{3}}, bounds, {}, dense, true, false, false, 10}},
      {"no_limit", {{{3}}, bounds, {}, dense, true, false, false, INFINITY}},
      {"residual", {last, {4}, {.stack = 2}, residual_network()}},
      {"pooled_pixels", {last, {4}, {.stack = 2}, unconvolved}},
      {"dueling_streams", {{{5}}, {.count = 6, .factors = {2, 3}}, {}, streams}},
      {"stack_of_images", {{{2, 9, 8, 3}, bytes}, {4}, {}, convolved}},
      {"stack_of_images_grey",
       {{{2, 3, 9, 8}, bytes, Channels::first}, {4}, {true, {8}, 2}, convolved}},
      {"continuous_pixels", {first, bounds, {}, normed}},
      {"parts", {parts, {5, true}, {true, {6, 7}, 2}, normed}},
      {"parts_unconvolved", {space_of_parts(false), bounds, {}, dense, true}},
      {"parts_of_one_array", {named, bounds, {.stack = 2}, dense, true}},
      {"dense", {{{4}}, {3}}},
      {"linear", {{{1}}, {1}, {}, {.hidden = {}}}},
      {"stacked_values", {{{2, 1, 3, 2}}, {4}, {.stack = 3}, {{}, {9, 8}, Activation::identity}}},
      {"dense_bytes", {{{7}, bytes}, {4}, {}, dense}},
      {"dueling_masked", {{{5}}, {6, true}, {}, {{}, {16}, Activation::tanh, true}}},
      {"factored", {{{5}}, {.count = 24, .factors = {2, 3, 4}}, {}, {.factored = true}}},
      {"one_factor", {{{5}}, {.count = 3, .factors = {3}}, {}, {.factored = true}}},
      {"channels_last", {last, {4}, {.stack = 2}, convolved}},
      {"channels_first", {first, {4}, {}, convolved}},
      {"float_images", {{{9, 8, 2}}, {4}, {}, convolved}},
      {"paddings", {{{11, 10}, bytes}, {4}, {.stack = 4}, uneven}},
      {"grey_last", {last, {4}, {.grey = true}, convolved}},
      {"grey_first_resized", {first, {4}, {true, {9, 8}, 3}, convolved}},
      {"grey_last_resized", {last, {4}, {true, {14, 16}, 2}, convolved}},
      {"resized_last", {last, {4}, {false, {8, 20}, 2}, convolved}},
      {"resized_first", {first, {4}, {.resize = {7}}, convolved}},
      {"resized_dense", {last, {4}, {false, {6, 4}, 2}, dense}},
      {"text", {text, {5}, {}, {.hidden = {}, .embedding = 6, .lstm = 7}}},
      {"text_factored_dueling_masked",
       {text,
        {.count = 12, .masked = true, .factors = {3, 4}},
        {},
        {.hidden = {16}, .dueling = true, .embedding = 4, .lstm = 9, .factored = true}}},
      {"continuous", {{{3}}, bounds, {}, dense}},
      {"continuous_normalised_stacked", {{{2, 2}}, bounds, {.stack = 2}, dense, true}},
      {"logits_normalised",
       {{{5}},
        {.count = 32, .factors = {2, 2, 2, 2, 2}},
        {},
        {.factored = true},
        true,
        false,
        true}},
      {"team", {team, team_bounds, {}, dense}},
      {"team_normalised", {team, team_bounds, {}, dense, true}}};
}

class Cases {
 public:
  explicit Cases(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// Its weights are larger than a new agent's, so that an error does not fade from layer to layer.
  Policy random_policy(const PolicySettings& settings) {
    const Network network = network_of(settings);
    std::vector<float> weights = initial_weights(network, random_());
    for (float& weight : weights) weight *= 2;
    for (const Node& node : network.nodes()) {
      if (!std::holds_alternative<layers::Rescale>(node.layer)) continue;
      const std::array<float, 4> centres = {0, 0, -1, 1};  // Of mean, scale, low and high.
      for (std::size_t k = 0; k < centres.size(); ++k) {
        std::generate_n(&weights[node.tensors[k].offset], node.tensors[k].size(),
                        [&] { return centres[k] + draw() / (k == 1 ? 1 : 4); });
      }
    }
    std::vector<float> statistics;
    if (settings.normalise) {
      const int size = Frames(settings.observation, settings.frames).vector_size();
      for (int i = 0; i < 2 * size; ++i) statistics.push_back(i < size ? draw() : 3 + draw());
    }
    const auto model = std::make_shared<PolicyModel>(settings, weights, statistics);
    model->notes["a */ note\n#error"] =
        "\"\\\n#error ?\?/\r#error $ @ <ram> \u202E é" + std::string(5000, '\\');
    return policy_of(model);
  }

  void write(const std::string& name, Policy policy) {
    create_directories(folder_ / name);
    policy.save(folder_ / name / "policy.safetensors");
    columns_.clear();
    Policy twin = policy;  // Asking for values is a step of time too.
    Value::List texts;
    for (int episode = 0; episode < episodes; ++episode) {
      policy.reset();
      twin.reset();
      for (const std::string& sentence : sentences()) {
        step(policy, twin, sentence);
        texts.push_back({sentence});
      }
    }
    Safetensors file = {.metadata = {{"sentences", to_json({texts})}}, .tensors = {}};
    for (auto& [column, tensor] : columns_) {
      tensor.name = column;
      tensor.shape = {episodes, episode_length,
                      std::ssize(tensor.values) / (episodes * episode_length)};
      file.add(tensor);
    }
    file.write(folder_ / name / "steps.safetensors");
  }

 private:
  float draw() { return std::uniform_real_distribution<float>(-2, 2)(random_); }

  template <class Range>
  void record(const std::string& column, const Range& values) {
    for (const auto value : values) columns_[column].values.push_back(static_cast<float>(value));
  }

  Observation observe(const ObservationSpace& space, const std::string& sentence,
                      const std::string& column) {
    if (space.type == ElementType::text) {
      std::vector<std::int32_t> words(space.size());
      Tokeniser(space.vocabulary).encode(sentence, words);
      record(column, words);
      return sentence;
    }
    if (space.type == ElementType::uint8) {
      for (std::uint8_t& pixel : pixels_.emplace_back(space.size())) pixel = random_() % 256;
      record(column, pixels_.back());
      return pixels_.back();
    }
    for (float& value : floats_.emplace_back(space.size())) value = draw();
    record(column, floats_.back());
    return floats_.back();
  }

  void step(Policy& policy, Policy& twin, const std::string& sentence) {
    const ObservationSpace& space = policy.observation_space();
    std::vector<Part> parts;
    parts.reserve(space.parts.size());
    for (const PartSpace& part : space.parts) {
      parts.push_back(
          {part.name, observe(space_of(part, space), sentence, "observations." + part.name)});
    }
    Observation observation =
        parts.empty() ? observe(space, sentence, "observations") : Observation::of_parts(parts);
    if (policy.action_space().continuous())
      return record("actions", policy.act(observation).values);

    std::vector<std::uint8_t> mask(policy.action_space().count);
    for (std::uint8_t& legal : mask) legal = random_() % 2;
    mask[random_() % mask.size()] = 1;
    if (policy.action_space().masked) {
      record("masks", mask);
      observation = observation.with_mask(mask);
    }
    record("actions", std::array{policy.act(observation).index});
    record("values", twin.values(observation));
  }

  std::filesystem::path folder_;
  std::mt19937 random_{0};
  std::map<std::string, Tensor> columns_;
  std::deque<std::vector<float>> floats_;
  std::deque<std::vector<std::uint8_t>> pixels_;
};

/// The means of Gaussians, many of which lie past their bounds.
Policy unsquashed_means() {
  const PolicySettings settings = {
      {{3}}, {.low = {-2, 0.1F}, .high = {2, 0.7F}}, {}, {}, false, false, true};
  const Network network =
      policy_and_value(settings.observation, {settings.observation, {}}, {}, {}, settings.action)
          .policy;
  std::vector<float> weights = initial_weights(network, 0);
  for (float& weight : weights) weight *= 2;
  return policy_of(std::make_shared<PolicyModel>(settings, network, weights, std::vector<float>(),
                                                 std::vector<float>(2)));
}

/// One unit, whose biases are i = 1, f = 2, g = -1 and o = 0. The word "set" makes c 1 and h 0, and
/// "step" meets only the biases. "show" keeps c, and makes h tanh(c). The only value is the mean h.
Policy lstm_gates() {
  const PolicySettings settings = {
      {.shape = {3}, .type = ElementType::text, .vocabulary = "set step show"},
      {1},
      {},
      {.hidden = {}, .embedding = 2, .lstm = 1}};
  const std::vector<Tensor> tensors = {
      {"layers.0.weight", {5, 2}, {0, 0, 0, 0, 1, 0, 0, 0, 0, 1}},
      {"layers.1.weight_ih_l0", {4, 2}, {30, -30, 0, 30, 30, 0, -30, 30}},
      {"layers.1.weight_hh_l0", {4, 1}, {0, 0, 0, 0}},
      {"layers.1.bias_ih_l0", {4}, {0.25, 1.5, -2, 3}},
      {"layers.1.bias_hh_l0", {4}, {0.75, 0.5, 1, -3}},
      {"layers.2.weight", {1, 1}, {1}},
      {"layers.2.bias", {1}, {0}}};
  return policy_of(
      std::make_shared<PolicyModel>(settings, import_weights(network_of(settings), tensors)));
}

}  // namespace
}  // namespace qflint::test

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: qflint_export_cases FOLDER");
  qflint::test::Cases cases(argv[1]);
  auto kinds = qflint::test::plain_kinds();
  kinds.merge(qflint::test::distributional_kinds());
  kinds.merge(qflint::test::recurrent_kinds());
  for (const auto& [name, settings] : kinds) {
    cases.write(name, cases.random_policy(settings));
  }
  cases.write("lstm_gates", qflint::test::lstm_gates());
  cases.write("unsquashed_means", qflint::test::unsquashed_means());
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
