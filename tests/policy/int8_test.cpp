#include <cmath>

#include "support/messages.h"
#include "support/policies.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

QFLINT_FOR_EVERY_POLICY(Int8);

TEST_P(Int8, StaysCloseToTheOriginal) {
  PolicySettings settings = GetParam().settings;
  if (has_text(settings.observation)) {
    EXPECT_REFUSED(std::ignore = random_policy(settings).quantised(), "this one reads text");
    return;
  }
  Policy original = random_policy(settings);
  Policy rounded = original.quantised();
  if (settings.int8) {
    EXPECT_TRUE(bits_of(rounded) == bits_of(original)) << "rounding again changed it";
    return;
  }
  // Rounding adds noise of step / sqrt(12): 0.4% of uniform weights, and about 1% of a
  // convolution's input. Four layers of that stay below 3% of the outputs.
  RandomObservations observations(original.observation_space());
  double error = 0;
  double size = 0;
  for (int step = 0; step < 20; ++step) {
    const Observation observation = observations.next();
    const std::vector<float> expected = outputs_of(original, observation);
    const std::vector<float> got = outputs_of(rounded, observation);
    for (std::size_t i = 0; i < got.size(); ++i) {
      error += std::pow(got[i] - expected[i], 2);
      size += std::pow(expected[i], 2);
    }
  }
  EXPECT_GT(error, 0);
  EXPECT_LT(std::sqrt(error / size), 0.03);
}

TEST(Int8File, HoldsLevelsAndAScaleForEachOutput) {
  const PolicySettings settings = {{{3}}, {2}, {}, {.hidden = {}}};
  const std::vector<Tensor> tensors = {{"layers.0.weight", {2, 3}, {-63.5F, 10.2F, 1, 0, 0, 0}},
                                       {"layers.0.bias", {2}, {0.1F, 0.2F}}};
  const Policy policy = policy_of(
      std::make_shared<PolicyModel>(settings, import_weights(network_of(settings), tensors)));
  const std::string bytes = bits_of(policy.quantised());
  const Safetensors file = Safetensors::parse(bytes);
  EXPECT_EQ(file.tensors.at("layers.0.weight").type, "I8");
  EXPECT_EQ(file.tensors.at("layers.0.weight").bytes, std::string_view("\x81\x14\x02\0\0\0", 6));
  EXPECT_EQ(file.floats("layers.0.weight_scale").values, (std::vector<float>{0.5F, 1}));
  Policy loaded = Policy::from_bytes(std::as_bytes(std::span(bytes)));
  EXPECT_EQ(outputs_of(loaded, std::vector<float>{0, 1, 2}), (std::vector<float>{12.1F, 0.2F}));
}

TEST(Int8File, IsRefusedByNameWhenItsTensorsAreWrong) {
  const std::string whole = bits_of(random_policy({{{3}}, {2}, {}, {.hidden = {}}}).quantised());
  const std::pair<Tensor, const char*> cases[] = {
      {{"layers.0.weight", {2, 3}, std::vector<float>(6)}, "holds F32, not I8"},
      {{"layers.0.weight_scale", {1}, {1}}, "one value for each output"},
      {{"layers.0.weight_scale", {2}, {1, 3e38F}}, "not finite"},
      {{"layers.1.weight_scale", {2}, {1, 1}}, "3 tensors"}};
  const TemporaryFolder folder;
  for (const auto& test : cases) {
    Safetensors file = Safetensors::parse(whole);
    file.add(test.first);
    file.metadata["checksum"] = file.checksum();
    file.write(folder / "edited");
    EXPECT_REFUSED(std::ignore = Policy::load(folder / "edited"), test.second);
  }
}

TEST(Int8Team, GivesEachActorItsOwnPart) {
  Policy team = random_policy(policy_kinds()[4].settings).quantised();
  const std::vector<float> all = {1, -1, 0.5F, 2, 0, -2, 1};
  Policy actor = team.actor(1);
  EXPECT_TRUE(model_of(actor)->settings.int8);
  EXPECT_TRUE(
      std::ranges::equal(actor.act(std::span(all).last(4)).values, team.act(all).values.last(2)));
}

}  // namespace
}  // namespace qflint::test
