// Teams whose agents choose for themselves, share weights, and come and go.
#include "io/toml.h"
#include "support/allocations.h"
#include "support/devices.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

/// Two scouts have three choices each, and a pilot has a real value or else two choices. A state
/// follows their observations. The second scout leaves after two steps of four, and what is said of
/// it from then on is `junk`.
class Crew {
 public:
  explicit Crew(bool pilot_chooses, float junk = 0) : pilot_chooses_(pilot_chooses), junk_(junk) {}

  static ObservationSpace observations() {
    return {
        .shape = {8}, .agents = {2, 3, 2}, .state = 1, .names = {"scout_0", "pilot", "scout_1"}};
  }
  [[nodiscard]] ActionSpace actions() const {
    return {0, true, {0, 0, 0}, {2, 1, 2}, {1, 1, 1}, {}, {3, pilot_chooses_ ? 2 : 0, 3}};
  }

  void play(Agent& agent, int steps) {
    for (int i = 0; i < steps; ++i, ++time_) {
      const std::array seen = seen_at(time_), next = seen_at(time_ + 1);
      const std::array mask = mask_at(time_), next_mask = mask_at(time_ + 1);
      const std::size_t size = pilot_chooses_ ? 8 : 7;
      const Observation observation = Observation(seen).with_mask(std::span(mask).first(size));
      const Action action = agent.act(observation);
      EXPECT_NE(action.values[0], time_ % 3);
      const int age = time_ % 4;
      const std::array rewards = {action.values[0], -action.values[1],
                                  age < 2 ? action.values[2] : junk_};
      const std::array<std::uint8_t, 3> endings = {
          0, 0, age < 2 ? static_cast<std::uint8_t>(age) : Transition::absent};
      agent.step({observation, action, 0,
                  Observation(next).with_mask(std::span(next_mask).first(size)), false, age == 3,
                  rewards, endings});
    }
  }

 private:
  static std::array<float, 8> seen_at(int time) {
    std::array<float, 8> values = {};
    for (int i = 0; i < 8; ++i) values[i] = std::sin(static_cast<float>(8 * time + i));
    return values;
  }
  [[nodiscard]] std::array<std::uint8_t, 8> mask_at(int time) const {
    std::array<std::uint8_t, 8> mask = {1, 1, 1, 1, 1, 1, 1, 1};
    mask[time % 3] = 0;
    if (time % 4 >= 2) std::fill_n(&mask[pilot_chooses_ ? 5 : 4], 3, 0);
    return mask;
  }

  bool pilot_chooses_;
  float junk_;
  int time_ = 0;
};

struct CrewRun {
  CrewRun(const std::string& toml, const std::string& device, float junk = 0)
      : crew(toml.find("dqn") != std::string::npos, junk) {
    AgentSettings settings = read_config(parse_toml(toml, "settings")).agent;
    compute_of(settings).device = device;
    agent = make_agent({settings, Crew::observations(), crew.actions()});
  }

  Crew crew;
  std::unique_ptr<Agent> agent;
};

const std::string small_replay =
    "batch_size = 3\nlearn_every = 4\nreplay = { capacity = 20, n_step = 2 }\n";
const std::vector<std::string> crew_settings = {
    small_replay + "agent = 'maddpg'\nactor.hidden = [4]\ncritic.hidden = [5]\nnormalise = true",
    small_replay +
        "agent = 'maddpg'\nactor.hidden = []\ncritic.hidden = [5]\nmaddpg.shared_critic = false",
    small_replay +
        "agent = 'dqn'\nteam = { networks = 'per_group', vdn = true }\nsequence = { length = 2, "
        "burn_in = 1 }\n"
        "network = { hidden = [], recurrent = 'gru', recurrent_size = 3 }",
    "agent = 'ppo'\nteam.networks = 'per_group'\nnetwork.hidden = [4]\nrollout = { steps = 6, "
    "minibatches = 2, epochs = 1 }"};

QFLINT_ON_MAIN_DEVICES(TeamsOn);

TEST_P(TeamsOn, LearnNothingFromTheAbsentAndGoOnBitForBitFromACheckpoint) {
  const TemporaryFolder folder;
  for (const std::string& toml : crew_settings) {
    SCOPED_TRACE(toml);
    CrewRun unbroken(toml, compute().device);
    const std::string first = bits_of(unbroken.agent->policy());
    unbroken.crew.play(*unbroken.agent, 19);

    CrewRun broken(toml, compute().device, 1000);
    broken.crew.play(*broken.agent, 9);
    broken.agent->save(folder / "agent");
    broken.agent = Agent::load(folder / "agent", {compute()});
    broken.crew.play(*broken.agent, 10);
    EXPECT_EQ(broken.agent->counts().steps, 19);
    EXPECT_EQ(broken.agent->counts().episodes, 4);
    EXPECT_EQ(broken.agent->stats().loss_sum, unbroken.agent->stats().loss_sum);
    EXPECT_TRUE(bits_of(broken.agent->policy()) == bits_of(unbroken.agent->policy()));
    EXPECT_FALSE(bits_of(broken.agent->policy()) == first);
  }
}

TEST(Teams, TakeNoMemoryAsTheyLearnOrAct) {
  if (!counts_allocations()) GTEST_SKIP() << "this build cannot count allocations";
  for (const std::string& toml : crew_settings) {
    CrewRun run(toml, "cpu");
    Policy policy = run.agent->policy();
    EXPECT_EQ(allocations_in([&] {
                run.crew.play(*run.agent, 30);
                policy.act(std::array<float, 8>{});
              }),
              0)
        << toml;
  }
}

TEST(Teams, RefuseAChoiceThatIsNoneAndAPresentAgentWithNoLegalAction) {
  const CrewRun run(crew_settings[0], "cpu");
  const std::array<float, 8> seen = {};
  const std::array<std::uint8_t, 7> mask = {1, 1, 1, 1, 0, 0, 0};
  EXPECT_THROW(run.agent->step({seen, std::array{0.5F, 0.0F, 0.0F}, 0, seen}), InputError);
  EXPECT_THROW(run.agent->step({seen, std::array{3.0F, 0.0F, 0.0F}, 0, seen}), InputError);
  EXPECT_THROW(
      run.agent->step({Observation(seen).with_mask(mask), std::array<float, 3>{}, 0, seen}),
      InputError);
  EXPECT_EQ(run.agent->counts().steps, 0);
}

}  // namespace
}  // namespace qflint::test
