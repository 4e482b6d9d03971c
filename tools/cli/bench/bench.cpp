// Times the paths that training and acting really use, through the public interface.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "agents/learner.h"
#include "cli/bench/floor.h"
#include "cli/bench/timing.h"
#include "cli/bench/workloads.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/streams.h"
#include "core/require.h"
#include "kernels/devices.h"
#include "kernels/math/philox.h"
#include "kernels/simd/instruction_set.h"
#include "qflint/replay.hpp"

namespace qflint::cli {
namespace {

/// Calls `add` with random transitions.
template <class Add>
void play_randomly(Env& env, std::int64_t steps, Add add) {
  kernels::Random random;
  const ActionSpace space = env.action_space();
  std::vector<float> values(space.low.size());
  Observation observation = env.reset(0);  // This environment's observations stay valid.
  for (std::int64_t i = 0; i < steps; ++i) {
    for (std::size_t j = 0; j < values.size(); ++j)
      values[j] = static_cast<float>(random.uniform(space.low[j], space.high[j]));
    const Action action = space.continuous() ? Action(values) : Action(random.index(space.count));
    const Step step = env.step(action);
    add(Transition{observation, action, step.reward, step.observation, step.terminated,
                   step.truncated});
    observation = step.terminated ? env.reset({}) : step.observation;
  }
}

/// Returns visit(settings), for an agent that has a replay buffer.
template <class Visit>
auto with_replay(AgentSettings& agent, const Visit& visit) {
  if (auto* settings = std::get_if<DqnSettings>(&agent)) return visit(*settings);
  auto* settings = std::get_if<ActorCriticVariant>(&agent);
  require(settings != nullptr, "{} has no replay, so time it with `bench train`",
          agent_name(agent));
  return visit(*settings);
}

Measurement time_learning(Workload workload, double seconds) {
  const std::int64_t capacity = with_replay(workload.config.agent, [&](auto& settings) {
    settings.environments = workload.ranks ? workload.ranks->size() : 1;
    settings.learning_starts = settings.replay.capacity + 1;
    return settings.replay.capacity / settings.environments;
  });
  const std::unique_ptr<Env> env = workload.make_noise();
  const std::unique_ptr<Agent> agent = make_agent(workload.config.agent, *env, workload.ranks);
  play_randomly(*env, capacity, [&](const Transition& transition) {
    agent->step({&transition, 1});
  });

  // GPU updates are asynchronous, so several are timed together, up to one synchronisation.
  const int calls = agent->device().starts_with("cuda") ? 32 : 1;
  const auto work = [&] {
    for (int i = 0; i < calls; ++i) agent->learn();
    (void)agent->stats();
  };
  return {agent->device(), time_calls(seconds, work, calls),
          multiply_adds_to_learn(workload.config.agent, *env),
          Learner::of(*agent).device().precision()};
}

/// Times sampling a batch into host memory, and updating its priorities.
Measurement time_replay(Workload workload, double seconds) {
  const ReplayOptions options = with_replay(workload.config.agent, [](const auto& settings) {
    return ReplayOptions{
        settings.seed,   1, settings.gamma, settings.batch_size, settings.frames, settings.replay,
        settings.compute};
  });
  const std::unique_ptr<Env> env = workload.make_noise();
  Replay replay(env->observation_space(), env->action_space(), options);
  play_randomly(*env, options.replay.capacity,
                [&](const Transition& transition) { replay.add(transition); });

  kernels::Random random;
  std::vector<float> td_errors(options.batch_size + 4096);
  for (float& td_error : td_errors) td_error = static_cast<float>(random.uniform(-1, 1));
  const auto work = [&] {
    replay.update_priorities(replay.sample(),
                             std::span(td_errors).subspan(random.index(4096), options.batch_size));
  };
  return {kernels::open_device(options.compute, 0).device->name(), time_calls(seconds, work), 0};
}

double read_seconds(const Arguments& arguments) {
  double seconds = 2;
  Settings list;
  list.add("seconds", seconds, {.low = 0, .high = 3600, .low_excluded = true}, "");
  Value flags;
  if (arguments.seconds) override_setting(flags, "seconds=" + *arguments.seconds, "--seconds");
  list.read(flags);
  return seconds;
}

Measurement measure(const Arguments& arguments) {
  const double seconds = read_seconds(arguments);
  if (arguments.instructions) kernels::simd::choose_instruction_set(*arguments.instructions);
  require(!arguments.seconds || arguments.scenario != "swaps",
          "--seconds does not apply to swaps, of which there are always 1,000");
  if (arguments.mode == "act") return time_acting(arguments, seconds);
  require(arguments.precision != "int8", "--precision int8 is only for bench act");
  require(arguments.scenario.empty() && !arguments.out,
          "--scenario and --out are only for bench act");
  const std::shared_ptr<Ranks> ranks = arguments.mode == "replay" ? nullptr : join_ranks(arguments);
  Workload workload = load_workload(arguments);
  workload.ranks = ranks;
  return arguments.mode == "learn"   ? time_learning(workload, seconds)
         : arguments.mode == "train" ? time_training(workload, seconds)
                                     : time_replay(workload, seconds);
}

}  // namespace

int bench(const Arguments& arguments) {
  Measurement result = measure(arguments);
  if (is_silent) return 0;
  if (const Ranks* ranks = mpi::joined_world()) result.multiply_adds /= ranks->size();
  std::ranges::sort(result.microseconds);
  const auto quantile = [&](double share) {
    const std::vector<double>& sorted = result.microseconds;
    return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
  };
  const double peak = kernels::measure_peak_flops(result.precision);
  const double floor = 2 * result.multiply_adds / peak * 1e6;

  if (arguments.json) {
    Value object;
    object.put("median_us", {quantile(0.5)});
    object.put("p99_us", {quantile(0.99)});
    object.put("p999_us", {quantile(0.999)});
    object.put("max_us", {quantile(1)});
    object.put("floor_us", {floor});
    object.put("peak_gflops", {peak / 1e9});
    object.put("calls", {static_cast<std::int64_t>(result.microseconds.size())});
    object.put("device", {result.device});
    object.put("precision", {std::string(kernels::name(result.precision))});
    if (result.run) {
      object.put("steps_per_second", {result.run->steps_per_second});
      object.put("floor_steps_per_second", {result.run->steps / floor * 1e6});
      for (std::size_t i = 0; i < phase_names.size(); ++i) {
        object.put(fmt::format("shares.{}", phase_names[i]), {result.run->shares[i]});
      }
    }
    print_json(object);
    return 0;
  }
  fmt::print("{} on {}, {} calls\n", arguments.mode, result.device,
             with_commas(std::ssize(result.microseconds)));
  fmt::print("  median {:10.2f} us\n  p99    {:10.2f} us\n  p99.9  {:10.2f} us\n", quantile(0.5),
             quantile(0.99), quantile(0.999));
  fmt::print("  max    {:10.2f} us\n", quantile(1));
  if (floor > 0) {
    fmt::print(
        "  floor  {:10.2f} us, {:.0f}% of the median, at one core's peak of {:.0f} GFLOP/s\n",
        floor, 100 * floor / quantile(0.5), peak / 1e9);
  }
  if (!result.run) return 0;
  fmt::print("{} steps a second\n", with_commas(std::llround(result.run->steps_per_second)));
  for (std::size_t i = 0; i < phase_names.size(); ++i) {
    fmt::print("  {:<12}{:5.1f}%\n", phase_names[i], 100 * result.run->shares[i]);
  }
  return 0;
}

}  // namespace qflint::cli
