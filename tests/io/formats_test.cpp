// Files that earlier versions wrote must open for good. Never replace one: add one for each
// version. They came from tests/fixtures/runs, by `qflint train NAME.toml --steps 100 --device
// cpu`.
#include "agents/checkpoint.h"
#include "policy/model.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

const std::filesystem::path formats = QFLINT_FIXTURES "/formats";

TEST(Formats, HaveFilesOfEveryVersion) {
  for (int version = 1; version <= policy_format_version; ++version) {
    EXPECT_TRUE(exists(formats / fmt::format("policy-{}.safetensors", version)));
  }
  for (int version = 1; version <= checkpoint_format_version; ++version) {
    EXPECT_TRUE(exists(formats / fmt::format("checkpoint-{}-dqn.safetensors", version)));
  }
}

/// The values are NumPy's, from the float file's tensors.
TEST(Formats, OldPoliciesAct) {
  for (const auto& [name, tolerance] :
       {std::pair{"policy-1.safetensors", 1e-6}, {"policy-1-int8.safetensors", 0.01}}) {
    Policy policy = Policy::load(formats / name);
    (void)policy.values(std::array{0.1F, -0.2F, 0.3F, -0.4F});
    const std::span<const float> values = policy.values(std::array{0.5F, 0.6F, -0.7F, 0.8F});
    EXPECT_NEAR(values[0], 0.17328870, tolerance) << name;
    EXPECT_NEAR(values[1], 0.69862513, tolerance) << name;
  }
}

/// The values are PyTorch's, in double precision.
TEST(Formats, APolicyWithAGraphActs) {
  Policy policy = Policy::load(formats / "policy-2.safetensors");
  std::array<std::uint8_t, 80> frame = {};
  for (std::size_t i = 0; i < frame.size(); ++i) frame[i] = i * 37 % 256;
  const std::span<const float> values = policy.values(frame);
  EXPECT_NEAR(values[0], 0.16736760, 1e-6);
  EXPECT_NEAR(values[1], 0.29329931, 1e-6);
  EXPECT_NEAR(values[2], 0.36952361, 1e-6);
}

/// The action is NumPy's.
TEST(Formats, AStochasticPolicyActs) {
  Policy policy = Policy::load(formats / "policy-2-stochastic.safetensors");
  EXPECT_NEAR(policy.act(std::array{0.6F, 0.8F, -1.0F}).values[0], 0.14288432, 1e-6);
  EXPECT_EQ(model_of(policy)->log_std, std::vector{0.47813421F});
}

/// The losses and the episodes are those of the unbroken run, in the version that wrote the file.
TEST(Formats, OldCheckpointsGoOn) {
  struct Known {
    const char* file;
    EnvSettings env;
    double loss_sum;
    int episodes;
  };
  const std::vector<Known> files = {
      {"checkpoint-1-dqn.safetensors", {"cartpole"}, 187.6247087, 7},
      {"checkpoint-1-sac.safetensors", {"pendulum"}, 29066.51878, 0},
      {"checkpoint-1-td3.safetensors", {"reach"}, 70.93462032, 3},
      {"checkpoint-1-maddpg.safetensors", {"tennis"}, 1.831994235, 9},
      {"checkpoint-2-batch.safetensors", {"cartpole"}, 48.97935104, 2},
      {"checkpoint-2-ppo.safetensors", {"pendulum"}, 6.854323721, 0},
      {"checkpoint-2-pqn.safetensors", {"cartpole"}, 139.3111486, 4},
      {"checkpoint-2-dqn.safetensors",
       {.name = "paddle", .height = 8, .width = 10},
       2.017519842,
       0}};
  for (const Known& known : files) {
    const TemporaryFolder folder;
    copy_file(formats / known.file, folder / "checkpoint.safetensors");
    const std::unique_ptr<Agent> agent = Agent::load(formats / known.file, {{.device = "cpu"}});
    const double before = agent->stats().loss_sum;
    const TrainResult result = train(
        *agent, built_in(known.env),
        {.steps = 120, .evaluation = {.episodes = 1}, .folder = folder.path(), .resume = true});
    // From version 2 on, a file tells which processor and compiler wrote it.
    const std::string& inexact = result.progress.inexact;
    EXPECT_TRUE(inexact.empty() ||
                (inexact.starts_with("its precision and kernels were") && inexact.ends_with(")")))
        << known.file << ": " << inexact;
    EXPECT_EQ(result.progress.counts.episodes, known.episodes) << known.file;
    // Another processor rounds differently.
    EXPECT_NEAR(agent->stats().loss_sum, known.loss_sum, 1e-4 * (known.loss_sum - before))
        << known.file;
  }
}

}  // namespace
}  // namespace qflint::test
