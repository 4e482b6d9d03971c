// The files that release 0.1.0 wrote, with its own answers: see tests/oracles/release_files.py.
// tests/python/package/test_release.py resumes the runs whose environments are Python's.
#include "io/json.h"
#include "io/toml.h"
#include "support/devices.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> released_runs() {
  std::vector<fs::path> runs;
  for (const auto& entry : fs::directory_iterator(QFLINT_FIXTURES "/formats/0.1.0")) {
    if (entry.is_directory()) runs.push_back(entry.path());
  }
  EXPECT_EQ(runs.size(), 27U);
  return runs;
}

class Answers {
 public:
  explicit Answers(const fs::path& run) : known_(parse_json(contents(run / "answers.json"))) {}

  [[nodiscard]] bool has(const char* key) const { return known_.find(key) != nullptr; }
  [[nodiscard]] double number(const std::string& key) const { return real(*known_.find(key)); }

  /// The inputs are the steps of one episode.
  void expect_of(Policy policy, const char* key, double tolerance) const {
    const Value::List& inputs = *known_.find("inputs")->as<Value::List>();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::vector<float> floats = numbers(inputs[i]);
      std::vector<std::uint8_t> bytes;
      if (is_of_bytes(policy)) bytes.assign(floats.begin(), floats.end());
      const auto* text = inputs[i].as<std::string>();
      const Observation seen = text != nullptr       ? Observation(*text)
                               : is_of_bytes(policy) ? Observation(bytes)
                                                     : Observation(floats);
      const std::span<const float> got =
          policy.action_space().continuous() ? policy.act(seen).values : policy.values(seen);
      const std::vector<float> expected = numbers(known_.find(key)->as<Value::List>()->at(i));
      ASSERT_EQ(got.size(), expected.size()) << key;
      for (std::size_t j = 0; j < got.size(); ++j)
        EXPECT_NEAR(got[j], expected[j], tolerance) << key;
    }
  }

  void expect_of(Agent& agent, const std::string& table) const {
    EXPECT_EQ(agent.counts().steps, number(table + "counts.steps"));
    EXPECT_EQ(agent.counts().updates, number(table + "counts.updates"));
    EXPECT_EQ(agent.counts().episodes, number(table + "counts.episodes"));
    // Another processor rounds differently.
    const double since = number(table + "loss_sum") - number("loss_sum");
    EXPECT_NEAR(agent.stats().loss_sum, number(table + "loss_sum"), 1e-4 * since);
  }

 private:
  static bool is_of_bytes(const Policy& policy) {
    return policy.observation_space().type == ElementType::uint8;
  }
  static double real(const Value& value) {
    return value.as<double>() != nullptr ? *value.as<double>()
                                         : static_cast<double>(*value.as<std::int64_t>());
  }
  static std::vector<float> numbers(const Value& list) {
    std::vector<float> values;
    if (list.as<Value::List>() == nullptr) return values;
    for (const Value& item : *list.as<Value::List>())
      values.push_back(static_cast<float>(real(item)));
    return values;
  }

  Value known_;
};

TEST(ReleaseFiles, PoliciesGiveTheSameAnswersAlsoWhenSavedAgain) {
  const TemporaryFolder folder;
  for (const fs::path& run : released_runs()) {
    SCOPED_TRACE(run.filename());
    const Answers answers(run);
    for (const char* name : {"policy", "int8"}) {
      if (!answers.has(name)) continue;
      const Policy policy = Policy::load(run / fmt::format("{}.safetensors", name));
      answers.expect_of(policy, name, 1e-5);
      policy.save(folder / name);
      answers.expect_of(Policy::load(folder / name), name, 1e-5);
    }
  }
}

QFLINT_ON_MAIN_DEVICES(ReleaseFilesOn);

TEST_P(ReleaseFilesOn, CheckpointsOpenWhole) {
  for (const fs::path& run : released_runs()) {
    SCOPED_TRACE(run.filename());
    LoadOptions options = {compute()};
    if (run.filename() == "gym-goals") options.judge = [](auto&&...) {};
    const std::unique_ptr<Agent> agent = Agent::load(run / "checkpoint.safetensors", options);
    const Answers answers(run);
    answers.expect_of(agent->policy(), "checkpoint", 1e-5);
    answers.expect_of(*agent, "");
  }
}

QFLINT_ON_REAL_DEVICES(ReleaseRunsOn);

TEST_P(ReleaseRunsOn, ResumeFromTheirSettingsAndLearnWhatTheReleaseDid) {
  for (const fs::path& run : released_runs()) {
    SCOPED_TRACE(run.filename());
    const Answers answers(run);
    Value document = read_toml(run / "config.toml");
    override_setting(document, "device=" + compute().device);
    override_setting(document, fmt::format("steps={}", answers.number("resumed.counts.steps")));
    RunConfig config = read_config(document);
    if (answers.has("world")) continue;

    const TemporaryFolder folder;
    fs::copy(run, folder.path());
    config.train.folder = folder.path();
    config.train.resume = true;
    const std::unique_ptr<Agent> agent = make_agent(config.agent, *make_env(config.env));
    train(*agent, built_in(config.env), config.train);
    answers.expect_of(*agent, "resumed.");
    answers.expect_of(agent->policy(), "resumed.policy", 1e-4);
  }
}

}  // namespace
}  // namespace qflint::test
