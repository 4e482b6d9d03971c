// Runs the real program, in a folder of its own.
#include <chrono>
#include <csignal>
#include <thread>

#include "io/json.h"
#include "support/child.h"
#include "support/messages.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

using Words = std::vector<std::string>;

struct Outcome {
  int code;  ///< Negative if a signal killed it.
  std::string out, err;
};

class Program : public testing::Test {
 protected:
  Child start(Words words) {
    if (std::ranges::count(words, "--device") == 0)
      words.insert(words.begin(), {"--device", "cpu"});
    words.insert(words.begin(), QFLINT_PROGRAM);
    return {words, folder.path()};
  }

  Outcome finish(const Child& child) { return {child.wait(), read("stdout"), read("stderr")}; }

  Outcome run(const Words& words) { return finish(start(words)); }

  /// Its output, which must be one JSON object with these keys among others.
  Value json(Words words, const Words& keys = {}) {
    words.emplace_back("--json");
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.code, 0) << outcome.err;
    Value object = parse_json(outcome.out);
    for (const std::string& key : keys) {
      if (object.find(key) == nullptr) fail("'{}' is not in {}", key, outcome.out);
    }
    return object;
  }

  /// Waits until a run is under way.
  void await_training() {
    for (int i = 0; i < 6000 && read("stderr").find("Training") == std::string::npos; ++i) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  [[nodiscard]] std::string read(const std::string& name) const { return contents(folder / name); }

  TemporaryFolder folder;
};

TEST_F(Program, ReportsInJson) {
  const Value trained = json({"train", "recipe-her", "--steps", "1e2", "--out", "mes essais/été 1"},
                             {"steps", "learn_steps", "seconds", "policy", "return_mean"});
  EXPECT_EQ(to_string(*trained.find("steps")), "100");
  EXPECT_EQ(os::path_of(*trained.find("policy")->as<std::string>()),
            os::path_of("mes essais/été 1/policy.safetensors"));
  const Value score = json({"eval", "mes essais/été 1", "--episodes", "7"},
                           {"episodes", "return_mean", "return_std", "success_rate"});
  EXPECT_EQ(to_string(*score.find("episodes")), "7");
  const Value policy = json({"inspect", "mes essais/été 1/policy.safetensors"}, {"parameters"});
  EXPECT_EQ(to_string(*policy.find("parameters")), std::to_string(25 * 256 + 257 * 12));
  json({"bench", "act", "cartpole", "--seconds", "0.05"},
       {"median_us", "p99_us", "p999_us", "floor_us"});
#ifdef __x86_64__
  const Value narrow =
      json({"bench", "learn", "mlp", "--seconds", "0.01", "--instructions", "SCALAR"});
  EXPECT_TRUE(mentions(to_string(*narrow.find("device")), "SCALAR"));
#endif
  json({"presets"}, {"cartpole", "recipe-per"});
  EXPECT_TRUE(mentions(run({"settings", "--json"}).out, R"("replay":{"capacity":100000,)"));
}

TEST_F(Program, RepeatsARunFromItsSeedOrItsConfigAndNeverOverwritesIt) {
  for (const char* seed : {"3", "3", "4"}) {
    json({"train", "recipe-per", "--steps", "200", "--seed", seed, "--set", "gamma=.9123456789"});
  }
  const std::string policy = read("runs/recipe-per-1/policy.safetensors");
  EXPECT_TRUE(read("runs/recipe-per-2/policy.safetensors") == policy);
  EXPECT_FALSE(read("runs/recipe-per-3/policy.safetensors") == policy);
  json({"train", "runs/recipe-per-1/config.toml", "--out", "again"});
  EXPECT_TRUE(read("again/policy.safetensors") == policy);
  EXPECT_EQ(read("again/config.toml"), read("runs/recipe-per-1/config.toml"));

  const Outcome refused = run({"train", "cartpole", "--out", "again"});
  EXPECT_EQ(refused.code, 2);
  EXPECT_TRUE(mentions(refused.err, "never overwrites"));
  EXPECT_TRUE(read("again/policy.safetensors") == policy);
}

TEST_F(Program, SaysWhenADeviceHasNoUseForThreads) {
  const auto remarks = [&](Words words, const char* device, const char* threads) {
    words.insert(words.end(), {"--device", device, "--threads", threads});
    return run(words).err.find("only the cpu device has threads") != std::string::npos;
  };
  for (const Words& command : {Words{"train", "cartpole", "--steps", "10"},
                               Words{"bench", "replay", "cartpole", "--seconds", "0.01"}}) {
    EXPECT_TRUE(remarks(command, "eigen", "2"));
    EXPECT_TRUE(remarks(command, "cuda:99", "0"));
    EXPECT_FALSE(remarks(command, "eigen", "1"));
    EXPECT_FALSE(remarks(command, "cpu", "2"));
  }
}

TEST_F(Program, AnswersBadInputWithOneLineAndCode2) {
  json({"train", "cartpole", "--steps", "1", "--out", "run"});
  std::string policy = read("run/policy.safetensors");
  write_file(folder / "short", policy.substr(0, policy.size() / 2));
  policy.back() ^= 1;
  write_file(folder / "damaged", policy);
  write_file(folder / "typo.toml", "seed = 1\ngama = 0.9\n");
  write_file(folder / "empty.toml", "");
  const std::pair<Words, const char*> cases[] = {
      {{"train", "typo.toml"}, "typo.toml:2: unknown setting 'gama'"},
      {{"train", "absent.toml"}, "absent.toml: No such file"},
      {{"train", "empty.toml"}, "empty.toml holds no settings"},
      {{"train", "./damaged"}, "damaged"},
      {{"train", "cartpol"}, "did you mean 'cartpole'"},
      {{"train", "cartpole", "--set", "replay.capacity=1e-5"}, "replay.capacity must be"},
      {{"train", "cartpole", "--set", "gamma"}, "key=value"},
      {{"train", "cartpole", "--set", "env.name=pong"}, "--set: unknown environment 'pong'"},
      {{"train", "cartpole", "--set", "a\nb=1"}, "unknown setting 'a\\x0ab'"},
      {{"train", "cartpole", "--set", "replay.hindsight=final"}, "goal"},
      {{"train", "cartpole", "--steps", "0"}, "--steps: steps must be"},
      {{"train", "cartpole", "--out", "short"}, "short"},
      {{"train", "cartpole", "--fast"}, "--fast"},
      {{"train", "recipe-pixels", "--set", "replay.capacity=1e9"}, "TB"},
      {{"eval", "absent"}, "absent: No such file"},
      {{"eval", "short"}, "cut short"},
      {{"eval", "run", "--episodes", "0"}, "episodes must be"},
      {{"eval", "run", "--set", "env.name=acrobot"}, "shape 4, but the environment gives 6"},
      {{"eval", "run", "--record", "run"}, "cannot write 'run'"},
      {{"eval"}, "DIR|POLICY is required (see qflint eval --help)"},
      {{"bench", "mlp"}, "(see qflint bench --help)"},
      {{"bench", "learn", "mlp", "--instructions", "mmx"}, "'mmx' is not one of this processor's"},
      {{"bench", "learn", "natur"}, "(did you mean 'nature'?); choose mlp, her"},
      {{"bench", "act", "cartpol"}, "did you mean 'cartpole'"},
      {{"inspect", "damaged"}, "checksum"},
      {{"inspect", "typo.toml"}, "not a safetensors file"}};
  for (const auto& [words, cause] : cases) {
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.code, 2) << cause;
    EXPECT_TRUE(mentions(outcome.err, cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_FALSE(exists(folder / "runs"));
}

TEST_F(Program, TrainsSeedsOnThreadsAsItDoesAlone) {
  json({"train", "recipe-per", "--steps", "150", "--seeds", "0-2", "--jobs", "3", "--out", "set"},
       {"return.interquartile_mean"});
  json({"train", "recipe-per", "--steps", "150", "--seed", "2", "--out", "alone"});
  EXPECT_TRUE(read("set/seed-2/policy.safetensors") == read("alone/policy.safetensors"));
}

TEST_F(Program, PrintsTheReferenceThatTheManualHolds) {
  const std::string page = contents(QFLINT_FIXTURES "/../../docs/settings.md");
  EXPECT_EQ(page.substr(page.find("\n### ")), run({"settings"}).out);
}

TEST_F(Program, FailsWithCode1WhenLearningDiverges) {
  const Outcome outcome = run({"train", "recipe-per", "--steps", "200", "--set",
                               "optimizer.learning_rate=1e6", "--set", "network.hidden=[9,9,9,9]"});
  EXPECT_EQ(outcome.code, 1);
  EXPECT_TRUE(mentions(outcome.err, "diverged"));
}

TEST_F(Program, SavesAPolicyWhenItIsInterrupted) {
#ifdef _WIN32
  GTEST_SKIP() << "Ctrl-C reaches only a program with a console, and this one prints to files";
#else
  for (const int signal : {SIGINT, SIGTERM}) {
    const std::string out = std::to_string(signal);
    const Child child =
        start({"train", "cartpole", "--steps", "1e7", "--out", out, "--set", "evaluation.every=0"});
    await_training();
    child.send(signal);
    EXPECT_EQ(finish(child).code, 128 + signal);
    json({"eval", out, "--episodes", "1"}, {"return_mean"});
  }
#endif
}

TEST_F(Program, ResumesAKilledRunToTheUnbrokenResultInAFolderOfAnyScript) {
  const auto train = [](const std::string& out) {
    return Words{"train",   "cartpole",
                 "--steps", "2500",
                 "--set",   "checkpoint.every=100",
                 "--set",   "batch_size=16",
                 "--set",   "evaluation.episodes=2",
                 "--out",   out};
  };
  json(train("unbroken"));
  const std::string out = "実験 прогон 🎮";
  const Child child = start(train(out));
  const auto is_learning = [&] {
    return exists(folder / out / "metrics.csv") &&
           read(out + "/metrics.csv").find("\n1000,") != std::string::npos;
  };
  for (int i = 0; i < 60'000 && !is_learning(); ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  child.kill();
  ASSERT_EQ(finish(child).code, -9);

  const Outcome resumed = run({"train", "--resume", out});
  EXPECT_EQ(resumed.code, 0) << resumed.err;
  EXPECT_TRUE(mentions(resumed.err, "Resuming at step"));
  EXPECT_EQ(differing_tensors(folder / out / "checkpoint.safetensors",
                              folder / "unbroken/checkpoint.safetensors"),
            "");
}

TEST_F(Program, TakesPathsInAnyScript) {
  write_file(folder / "настройки.toml", "steps = 20\nevaluation.episodes = 1");
  const std::string run = "runs/настройки-1";
  json({"train", "настройки.toml"});
  json({"inspect", run + "/checkpoint.safetensors"});
  json({"eval", run, "--record", "لعبة.gif"});
  json({"export", run, "--format", "c", "--out", "नीति.c"});
  json({"plot", run, "--column", "eval_return", "--out", "曲線.svg"});
  json({"bench", "act", run, "--seconds", "0.01", "--out", "정책"});
  for (const char* name : {"runs/настройки-1", "لعبة.gif", "नीति.c", "曲線.svg", "정책"}) {
    EXPECT_TRUE(exists(folder / name)) << name;
  }
}

TEST_F(Program, KeepsASecondRunOutOfAFolder) {
  const Child first = start({"train", "cartpole", "--steps", "1e7", "--out", "run"});
  await_training();
  const Outcome second = run({"train", "--resume", "run"});
  first.kill();
  first.wait();
  EXPECT_EQ(second.code, 2);
  EXPECT_TRUE(mentions(second.err, "in use by another run"));
}

TEST_F(Program, LoadsALibraryOnlyIfTheCommandNamesIt) {
  std::filesystem::copy_file(QFLINT_LIBRARIES "/cartpole.module", folder / "遊戯.so");
  const std::string named = "env.name=lib:遊戯.so";
  json({"train", "cartpole", "--steps", "50", "--out", "run", "--set", named, "--set",
        "env.options=limit=3"});
  for (Words words :
       {Words{"eval", "run"}, Words{"export", "run", "--format", "int8", "--out", "small"},
        Words{"train", "--resume", "run", "--steps", "60"}}) {
    words.insert(words.end(), {"--set", "env.options=limit=3"});
    const Outcome refused = run(words);
    EXPECT_EQ(refused.code, 2);
    EXPECT_TRUE(
        mentions(refused.err, "names the library lib:遊戯.so, and loading one runs its code"));
    words.back() = named;
    json(words);
  }

  // A library that has moved keeps its options.
  rename(folder / "遊戯.so", folder / "moved.so");
  const std::string moved = "env.name=lib:moved.so";
  EXPECT_EQ(
      to_string(*json({"eval", "run", "--set", moved, "--record", "a.gif"}).find("return_mean")),
      "3.0");
  EXPECT_TRUE(mentions(run({"train", "--resume", "run", "--steps", "70", "--set", moved}).err,
                       "If that changes the task"));
  json({"inspect", "run"});
}

TEST_F(Program, RecordsAndRendersWithoutChangingTheScore) {
  json({"train", "paddle", "--steps", "1", "--out", "run", "--set", "evaluation.episodes=1"});
  const std::string score = to_string(json({"eval", "run", "--episodes", "1"}));
  EXPECT_EQ(to_string(json({"eval", "run", "--record", "le jeu.gif"})), score);
  const std::string gif = read("le jeu.gif");
  EXPECT_TRUE(gif.starts_with("GIF89a") && gif.ends_with(';'));
  EXPECT_EQ(to_string(json({"eval", "run", "--render"})), score);
  EXPECT_TRUE(mentions(read("stderr"), "+++"));
  EXPECT_EQ(read("stderr").find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace qflint::test
