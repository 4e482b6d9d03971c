// All of qflint/qflint.hpp. Frozen: see tests/frozen/README.md.
//
// Structs are filled by position as well as by name, so a field that moves or changes its type is
// noticed. It writes into the working directory, which must be empty.
#include <algorithm>
#include <cmath>
#include <fstream>
#include <iostream>
#include <iterator>
#include <qflint/qflint.hpp>

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __LINE__)

namespace {

using namespace qflint;

void check(bool holds, const char* what, int line) {
  if (holds) return;
  std::cerr << "library.cpp:" << line << ": " << what << '\n';
  std::exit(1);
}

bool is_refused(const std::function<void()>& call) {
  try {
    call();
  } catch (const InputError& error) {
    const Error& general = error;
    return static_cast<const std::runtime_error&>(general).what()[0] != '\0';
  }
  return false;
}

void judge(std::span<const float> achieved, std::span<const float> desired,
           std::span<float> rewards, std::span<std::uint8_t> successes) {
  for (std::size_t i = 0; i < rewards.size(); ++i) {
    successes[i] = achieved[i] == desired[i] ? 1 : 0;
    rewards[i] = achieved[i] == desired[i] ? 0 : -1;
  }
}

/// A walk to 3 on a line, which overrides all that an Env can.
class Walk final : public Env {
 public:
  [[nodiscard]] ObservationSpace observation_space() const override {
    const Goal goal = {1, 0, 1, Goal::Match::custom, 0, 0, -1, true, Goal::Judge(judge)};
    return {{2}, ElementType::float32, Channels::last, goal, {}, ""};
  }
  [[nodiscard]] ActionSpace action_space() const override { return {2, true, {}, {}, {}, {}}; }

  Observation reset(std::optional<std::uint64_t> /*seed*/) override {
    place_[0] = 0;
    steps_ = 0;
    return observe();
  }
  Step step(Action action) override {
    place_[0] += action.index == 1 ? 1 : -1;
    const bool won = place_[0] == place_[1];
    return {observe(), won ? 0.0F : -1.0F, won, ++steps_ == 8, won, {}, {}, false};
  }

  [[nodiscard]] double score(std::span<const double> returns) const override {
    return 10 + Env::score(returns);
  }
  [[nodiscard]] std::optional<Picture> render() const override { return Picture{1, 1, {1, 2, 3}}; }
  [[nodiscard]] std::optional<std::string> narrate() const override { return "on the line"; }
  [[nodiscard]] std::optional<std::string> save_state() const override {
    return std::string{static_cast<char>(place_[0]), static_cast<char>(steps_)};
  }
  void restore_state(std::string_view state) override {
    place_[0] = state[0];
    steps_ = static_cast<unsigned char>(state[1]);
  }

 private:
  Observation observe() {
    legal_ = {place_[0] > 0, true};
    return Observation(place_).with_mask(legal_).with_shape({2});
  }

  std::array<float, 2> place_ = {0, 3};
  std::array<std::uint8_t, 2> legal_ = {};
  int steps_ = 0;
};

const ComputeSettings on_the_cpu = {"cpu", 1, false, Precision::fp32};

DqnSettings settings_for_the_walk() {
  const Schedule falling = {Schedule::Kind::linear, 1, 0.1, 200, 0.995, Unit::steps};
  const NetworkSettings network = {{}, {16}, Activation::tanh, true, 20, 100, false};
  const OptimizerSettings adam = {1e-2, 0.9, 0.999, 1e-8, 10, 1000, 1e-3};
  const ReplaySettings replay = {500,
                                 2,
                                 false,
                                 Sampler::proportional,
                                 0.6,
                                 falling,
                                 0.6,
                                 FirstPriority::largest,
                                 Hindsight::future,
                                 0.5};
  return {7,       1,      0.9,       true,    Loss::squared,  16,   20,
          1,       1,      2,         network, {false, {}, 1}, adam, {1, 20, Unit::updates, -10, 0},
          falling, replay, on_the_cpu};
}

void check_defaults() {
  const Goal goal;
  CHECK(goal.size == 0 && goal.achieved == 0 && goal.desired == 0 && goal.threshold == 0);
  CHECK(goal.match == Goal::Match::exact && goal.match != Goal::Match::distance && !goal.judge);
  CHECK(goal.success_reward == 0 && goal.failure_reward == -1 && goal.success_terminates);
  const BackgroundSettings background;
  CHECK(background.queue == 1024 && background.publish_every == 10 && background.seed == 0);
  CHECK(background.text_bytes == 4096 && background.noise == 0.1);
  const ReplayOptions replay;
  CHECK(replay.seed == 0 && replay.environments == 1 && replay.gamma == 0.99 && !replay.td_errors);
  CHECK(replay.batch_size == 64 && replay.compute.device == "cpu" && replay.frames.stack == 1);
  CHECK(replay.replay.capacity == 100'000 && replay.replay.beta.start == 0.4);
  const EnvSettings env;
  CHECK(env.name == "cartpole" && env.bits == 12 && env.height == 84 && env.width == 84);
  CHECK(!env.colour && Exploration{}.explore && !Exploration{}.epsilon);
  CHECK(SaveOptions{}.replay && SaveOptions{}.notes.empty() && !LoadOptions{}.judge);
  CHECK(LoadOptions{}.compute.device == "auto" && ExportSettings{}.prefix == "policy");
  CHECK(ExportSettings{}.format == ExportFormat::onnx);
  const TrainSettings run;
  CHECK(run.steps == 100'000 && run.seed == 0 && run.log_every == 1'000 && !run.resume);
  CHECK(run.evaluation.stop_at == INFINITY && run.folder.empty() && run.notes.empty());
}

/// The fields that nothing else here names.
void check_names() {
  const DqnSettings dqn = {
      .seed = 1,
      .environments = 2,
      .gamma = 0.5,
      .double_q = true,
      .loss = Loss::huber,
      .batch_size = 4,
      .learning_starts = 5,
      .learn_every = 2,
      .updates = 3,
      .hold_random = 1,
      .network = {.convolutions = {{.filters = 2, .kernel = {3}, .padding = Padding::same},
                                   {2, {2, 1}, {1, 2}, Padding::valid, {1}},
                                   {.stride = {2}, .pad = {1, 1}}},
                  .hidden = {3},
                  .activation = Activation::relu,
                  .dueling = false,
                  .embedding = 20,
                  .lstm = 100,
                  .factored = false},
      .frames = {.grey = true, .resize = {8, 8}, .stack = 2},
      .optimizer = {.learning_rate = 1e-3,
                    .beta1 = 0.8,
                    .beta2 = 0.9,
                    .epsilon = 1e-6,
                    .max_gradient_norm = 1,
                    .decay_steps = 9,
                    .final_learning_rate = 1e-4},
      .target = {.tau = 0.5, .every = 2, .unit = Unit::episodes, .min = -1, .max = 1},
      .epsilon = {.kind = Schedule::Kind::multiplicative,
                  .start = 0.5,
                  .end = 0.1,
                  .duration = 9,
                  .factor = 0.9,
                  .unit = Unit::updates},
      .replay = {.capacity = 64,
                 .n_step = 1,
                 .clip_rewards = true,
                 .sampler = Sampler::semi_stochastic,
                 .alpha = 0.6,
                 .beta = {},
                 .top_share = 0.5,
                 .first_priority = FirstPriority::td_error,
                 .hindsight = Hindsight::none,
                 .hindsight_share = 0.8},
      .compute = {.device = "eigen", .threads = 1, .vendor = false, .precision = Precision::bf16}};
  const auto make = [] { return make_env({"paddle", 12, 12, 10, true}); };
  const ObservationSpace space = make()->observation_space();
  CHECK(space.shape == std::vector{12, 10, 3} && space.size() == 360 && !space.goal);
  CHECK(space.type == ElementType::uint8 && space.channels != Channels::first);
  Dqn agent(space, make()->action_space(), dqn);
  train(agent, make, {.steps = 20, .evaluation = {.episodes = 1}});
  CHECK(agent.counts().updates > 0 && agent.device().starts_with("eigen"));
  CHECK(make()->reset(0).pixels().size() == 360);
  CHECK(Hindsight::final != Hindsight::episode && Precision::tf32 != Precision::fp32);
}

Policy check_training() {
  const EnvFactory make = [] { return std::make_unique<Walk>(); };
  Walk env;
  Dqn agent(env.observation_space(), env.action_space(), settings_for_the_walk());
  TrainSettings settings = {
      300, 1, 50, {100, 2, 1e9}, {100, 2}, {100, 300, true}, "run", true, {{"who", "me"}}};
  train(agent, make, settings, [](const Progress& now) { return now.counts.steps <= 300; });
  settings.steps = 600;
  CHECK(settings.evaluation.every == 100 && settings.snapshots.every == 100);
  CHECK(settings.snapshots.keep == 2 && settings.checkpoint.every == 100);
  CHECK(settings.checkpoint.seconds == 300 && settings.checkpoint.replay);
  Dqn again(env.observation_space(), env.action_space(), agent.settings());
  auto [progress, policy] = train(again, make, settings);
  CHECK(progress.counts.steps == 600 && progress.counts.episodes > 70 && progress.seconds > 0);
  CHECK(progress.inexact.empty() && progress.training.has_value());
  CHECK(progress.best.value_or(Score{}).return_mean == 8);
  for (const char* name : {"metrics.csv", "events.out.tfevents.qflint", "policy.safetensors",
                           "checkpoint.safetensors", "snapshots/policy-000000600.safetensors"}) {
    CHECK(exists(std::filesystem::path("run") / name));
  }

  int watched = 0;
  const Score score = evaluate(policy, env, 3, 0, [&](const Env& playing) {
    const Picture picture = playing.render().value_or(Picture{});
    watched += picture.height == picture.width && picture.pixels.size() == 3 && playing.narrate();
  });
  CHECK(score.episodes == 3 && score.return_std == 0 && score.length_mean == 3 && watched == 12);
  CHECK(score.success_rate == 1 && score.invalid_mean == 0);
  const TrainResult result = {progress, policy};
  CHECK(result.progress.counts.updates > 0);
  return result.policy;
}

void check_a_loop_of_ones_own(const Policy& trained) {
  Walk env;
  Dqn agent(env.observation_space(), env.action_space(), settings_for_the_walk());
  const std::array<float, 2> before = {2, 3};
  const std::vector<float> after = {3, 3};
  Transition step = {before, agent.act(before), 0, after, true, false, {}, {}, false, true};
  CHECK(step.observation.floats()[0] == 2 && step.next_observation.bytes().size() == 8);
  CHECK(step.reward == 0 && step.terminated && !step.truncated && step.starts_episode);
  CHECK(step.rewards.empty() && step.terminations.empty() && step.action.values.empty());
  agent.step(step);
  step.skipped = true;
  agent.step(std::span(&step, 1));
  step.skipped = false;
  agent.learn();
  agent.update_target();
  agent.update_target(0.5);
  const Statistics now = agent.stats();
  CHECK(now.loss == now.loss_sum && now.td_error >= 0 && std::isfinite(now.q));
  CHECK(now.rejected_priorities == 0 && std::isfinite(agent.td_error(step)));
  const Counts counts = agent.counts();
  CHECK(counts.steps == 1 && counts.updates == 1 && counts.episodes == 1);
  CHECK(agent.exploration() > 0.99 && agent.environments() == 1);

  agent.set_weights(trained);
  const Observation seen = before;
  Action action;
  agent.act(std::span(&seen, 1), std::span(&action, 1), {true, 0.0});
  CHECK(action.index == 1 && agent.act(seen, {.explore = false}).index == 1);
  CHECK(seen.type() == ElementType::float32 && seen.mask().empty() && seen.shape().empty());
  CHECK(seen.with_shape(std::vector{1, 2}).shape().size() <= Observation::max_dimensions);

  agent.save("agent", {true, {{"who", "me"}}});
  const LoadOptions options = {on_the_cpu, judge};
  const std::unique_ptr<Agent> any = Agent::load("agent", options);
  CHECK(any->observation_space().goal && any->action_space().masked);
  CHECK(Dqn::load("agent", options).settings().seed == 7);
  CHECK(is_refused([&] { (void)Sac::load("agent", options); }));
  CHECK(is_refused([&] { agent.act(std::array<float, 3>{}); }));
}

void check_policy(const Policy& trained) {
  trained.save("policy");
  std::ifstream file("policy", std::ios::binary);
  const std::string bytes(std::istreambuf_iterator<char>(file), {});
  Policy policy = Policy::from_bytes(std::as_bytes(std::span(bytes)));
  const std::array<float, 2> place = {1, 3};
  CHECK(policy.act(place).index == 1 && policy.values(place).size() == 2);
  policy.reset();

  Policy two = policy.batched(2);
  const std::array<Observation, 2> seen = {place, place};
  std::array<Action, 2> actions;
  policy.publish(Policy::load("policy"));
  two.act(seen, actions);
  two.reset(1);
  CHECK(two.rows() == 2 && two.version() == 1 && actions[1].index == 1 && two.agents() == 1);
  CHECK(two.values(std::span<const Observation>(seen)).size() == 4);
  policy = policy.quantised();
  CHECK(policy.act(place).index == 1 && policy.observation_space().size() == 2);
  CHECK(!policy.action_space().continuous() && policy.action_space().count == 2);

  export_policy(trained, "policy.onnx");
  export_policy(trained, "policy.c", {ExportFormat::c, "walker"});
  export_policy(trained, "int8", {.format = ExportFormat::int8});
  CHECK(std::filesystem::file_size("policy.c") > 0 && Policy::load("int8").act(place).index == 1);
}

template <class Kind>
void check_actor_critic(const char* task, ActorCritic::Algorithm algorithm) {
  const RoleSettings role = {{8}, Activation::relu, {.learning_rate = 1e-3}};
  const NoiseSettings noise = {NoiseSettings::Kind::ornstein_uhlenbeck, 0.2, 0.1, {}};
  const ActorCriticSettings settings = {1,
                                        1,
                                        0.9,
                                        8,
                                        10,
                                        1,
                                        1,
                                        10,
                                        true,
                                        role,
                                        role,
                                        {},
                                        {},
                                        noise,
                                        {},
                                        {false},
                                        {3, 0.1, 0.4},
                                        {0.5, 0, -2},
                                        on_the_cpu};
  CHECK(settings.seed == 1 && settings.environments == 1 && settings.gamma == 0.9);
  CHECK(settings.batch_size == 8 && settings.learning_starts == 10 && settings.learn_every == 1);
  CHECK(settings.updates == 1 && settings.random_steps == 10 && settings.normalise);
  CHECK(settings.actor.hidden == settings.critic.hidden && settings.actor.optimizer.beta1 == 0.9);
  CHECK(settings.critic.activation != Activation::identity && settings.frames.stack == 1);
  CHECK(settings.target.tau == 1 && settings.replay.sampler == Sampler::uniform);
  CHECK(settings.noise.kind != NoiseSettings::Kind::gaussian && settings.noise.sigma == 0.2);
  CHECK(settings.noise.theta == 0.1 && settings.noise.scale.start == 1);
  CHECK(!settings.maddpg.shared_critic && settings.td3.delay == 3 && settings.compute.threads == 1);
  CHECK(settings.td3.target_noise == 0.1 && settings.td3.target_noise_limit == 0.4);
  CHECK(settings.sac.temperature == 0.5 && settings.sac.temperature_learning_rate == 0);
  CHECK(settings.sac.target_entropy == -2);

  const auto make = [&] { return make_env({.name = task}); };
  const std::unique_ptr<Env> env = make();
  const ActionSpace space = env->action_space();
  Kind agent(env->observation_space(), space, settings);
  Policy policy = train(agent, make, {.steps = 40, .evaluation = {.episodes = 1}}).policy;
  const Action action = policy.act(env->reset({}));
  CHECK(action.values.size() == space.low.size() && action.values[0] <= space.high[0]);
  const Step step = env->step(action);
  CHECK(std::isfinite(step.reward) && !step.terminated && !step.truncated && !step.success);
  CHECK(step.rewards.size() == space.agents.size() && step.terminations.empty() && !step.invalid);
  if (policy.agents() > 1) {
    CHECK(policy.actor(1).observation_space().shape[0] == env->observation_space().agents[1]);
  }

  agent.save("actor-critic", {.replay = false});
  CHECK(Kind::load("actor-critic").algorithm() == algorithm);
  CHECK(ActorCritic::load("actor-critic", {}, algorithm).settings().batch_size == 8);
  CHECK(ActorCritic(algorithm, env->observation_space(), space, {}).counts().steps == 0);
}

void check_text() {
  const std::unique_ptr<Env> env = make_env({.name = "home"});
  const ObservationSpace space = env->observation_space();
  CHECK(space.type == ElementType::text && !space.vocabulary.empty());
  CHECK(env->action_space().factors == std::vector{5, 8});
  Dqn agent(space, env->action_space(), {.network = {.embedding = 2, .lstm = 2, .factored = true}});
  const std::string text(env->reset(0).text());
  CHECK(agent.policy().act(text).index == agent.act(text, {.explore = false}).index);
  CHECK(env->step(0).observation.type() == ElementType::text);
}

void check_replay() {
  ReplayOptions options = {0, 2, 0.5, 4, {}, {.capacity = 20, .n_step = 2}, on_the_cpu};
  options.replay.sampler = Sampler::proportional;
  options.replay.first_priority = FirstPriority::td_error;
  options.td_errors = [](const Batch& /*batch*/, std::span<float> errors) {
    std::ranges::fill(errors, 1.0F);
  };
  Replay first({.shape = {1}}, {.count = 2}, options);
  Replay replay = std::move(first);
  const std::array<std::array<float, 1>, 3> places = {{{0}, {1}, {2}}};
  replay.add({places[0], 1, 4, places[1]}, 1);
  replay.add({places[1], 1, 2, places[2], true}, 1);
  CHECK(replay.size() == 2);
  const Batch& batch = replay.sample();
  CHECK(batch.rows == 4 && batch.next_observations[0] == 2 && batch.actions[0] == 1);
  CHECK(batch.returns[0] == (batch.observations[0] == 0 ? 5 : 2) && batch.discounts[0] == 0);
  CHECK(batch.weights[0] == 1 && batch.slots.size() == 4 && batch.tickets.size() == 4);
  CHECK(batch.pixels.empty() && batch.next_pixels.empty() && batch.tokens.empty());
  CHECK(batch.next_tokens.empty() && batch.action_values.empty() && batch.next_masks.empty());
  replay.update_priorities(batch, std::array{1.0F, 2.0F, 3.0F, 4.0F});
}

void check_background() {
  Dqn agent({.shape = {1}}, {.count = 2}, {.batch_size = 2, .compute = on_the_cpu});
  BackgroundLearner learner(agent, {64, 1, 16, 0.1, 5});
  const std::array<float, 1> seen = {1};
  for (int i = 0; i < 10; ++i) CHECK(learner.step({seen, learner.act(seen, {}), 1, seen, true}));
  learner.stop();
  const BackgroundStatus status = learner.status();
  CHECK(status.accepted == 10 && status.dropped == 0 && status.stored == 10);
  CHECK(status.published > 0 && !status.failed && agent.counts().steps == 10);
  CHECK(learner.policy().values(seen)[0] == agent.policy().values(seen)[0]);
}

}  // namespace

int main() {
  try {
    check_defaults();
    check_names();
    const Policy trained = check_training();
    check_a_loop_of_ones_own(trained);
    check_policy(trained);
    check_actor_critic<Maddpg>("tennis", ActorCritic::Algorithm::maddpg);
    check_actor_critic<Ddpg>("pendulum", ActorCritic::Algorithm::ddpg);
    check_actor_critic<Td3>("pendulum", ActorCritic::Algorithm::td3);
    check_actor_critic<ActorCriticOf<ActorCritic::Algorithm::sac>>("pendulum",
                                                                   ActorCritic::Algorithm::sac);
    check_text();
    check_replay();
    check_background();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
