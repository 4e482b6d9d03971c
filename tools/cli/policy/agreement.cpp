#include "cli/policy/agreement.h"

#include <fmt/core.h>

#include <cmath>

#include "agents/noise_env.h"
#include "cli/policy/eval.h"
#include "cli/program.h"
#include "cli/report.h"
#include "envs/dynamics_env.h"
#include "nn/bounds.h"
#include "policy/model.h"
#include "train/evaluate.h"

namespace qflint::cli {
namespace {

/// An environment wrapper that shows every observation to a second policy, and compares its action
/// with the one that is played.
class Shadowed final : public Env {
 public:
  Shadowed(Env& env, Policy& shadow, Agreement& agreement)
      : env_(env), shadow_(shadow), agreement_(agreement) {}

  [[nodiscard]] ObservationSpace observation_space() const override {
    return env_.observation_space();
  }
  [[nodiscard]] ActionSpace action_space() const override { return env_.action_space(); }
  [[nodiscard]] double score(std::span<const double> returns) const override {
    return env_.score(returns);
  }

  Observation reset(std::optional<std::uint64_t> seed) override {
    shadow_.reset();
    return latest_ = env_.reset(seed);
  }

  Step step(Action action) override {
    const Action other = shadow_.act(latest_);
    const ActionSpace& space = shadow_.action_space();
    bool same = other.index == action.index;
    for (std::size_t i = 0; i < action.values.size(); ++i) {
      const float gap = to_unit(space, i, other.values[i]) - to_unit(space, i, action.values[i]);
      same = same && std::abs(gap) / 2 <= Agreement::tolerance;
    }
    ++agreement_.actions;
    agreement_.same += same ? 1 : 0;
    const Step step = env_.step(action);
    latest_ = step.observation;
    return step;
  }

 private:
  Env& env_;
  Policy& shadow_;
  Agreement& agreement_;
  Observation latest_;
};

}  // namespace

Agreement compare(Policy original, Policy rounded, const Arguments& arguments) {
  const bool has_task = model_of(original)->notes.contains("env") || !arguments.assignments.empty();
  Arguments flags = arguments;
  if (!has_task) flags.assignments = {"env.name=cartpole"};  // Only so that the rest can be read.
  if (!flags.episodes) flags.episodes = "20";
  const EvalSettings settings = read_eval_settings(flags, original);
  const std::unique_ptr<Env> env =
      has_task ? open_env(settings.env)
               : make_noise(original.observation_space(), original.action_space());

  Agreement agreement;
  Shadowed shadowed(*env, rounded, agreement);
  const Score score =
      evaluate(original, shadowed, settings.episodes, settings.seed, {}, settings.max_steps);
  if (has_task) {
    const auto score_of = [&](Policy& policy) {
      return evaluate(policy, *env, settings.episodes, settings.seed, {}, settings.max_steps);
    };
    // If episodes are played in batches, both policies are scored so, to round alike.
    agreement.original = envs::as_dynamics(*env) != nullptr ? score_of(original) : score;
    agreement.rounded = score_of(rounded);
  }
  agreement.warnings = warnings_on(score, settings.max_steps, host_of(*env));
  for (const Warning& warning : agreement.warnings) print_warning(warning);
  return agreement;
}

std::string describe(const Agreement& agreement) {
  const std::string share = fmt::format("Its actions agree with the original's on {:.1f}% of {}",
                                        100 * agreement.share(), with_commas(agreement.actions));
  if (!agreement.original || !agreement.rounded) {
    return fmt::format("{} random observations. For real play, add --set env.name=NAME.", share);
  }
  return fmt::format("{} steps.\n  original  {}\n  int8      {}", share,
                     describe(*agreement.original), describe(*agreement.rounded));
}

void put_agreement(Value& object, const Agreement& agreement) {
  object.put("agreement", {agreement.share()});
  object.put("steps", {agreement.actions});
  put_warnings(object, agreement.warnings);
  if (!agreement.original || !agreement.rounded) return;
  object.put("original_return_mean", {agreement.original->return_mean});
  object.put("return_mean", {agreement.rounded->return_mean});
}

}  // namespace qflint::cli
