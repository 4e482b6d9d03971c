#include "cli/train/run.h"

#include <utility>

#include "cli/program.h"
#include "cli/report.h"
#include "core/require.h"
#include "os/path.h"

namespace qflint::cli {
namespace {

std::unique_ptr<Agent> make_agent_on(int cores, RunConfig config,
                                     const std::shared_ptr<Ranks>& ranks) {
  int& threads = compute_of(config.agent).threads;
  if (threads == 0) threads = cores;
  return make_agent(config.agent, *open_env(config.env), ranks);
}

}  // namespace

Run::Run(RunConfig config, const std::optional<std::string>& name, int cores,
         const std::shared_ptr<Ranks>& ranks)
    : config_(std::move(config)),
      agent_(make_agent_on(cores, config_, ranks)),
      trainer_(
          *agent_, [this] { return open_env(config_.env); },
          settings_with_folder(name, ranks.get()), first_directory()) {
  require(progress().counts.steps < config_.train.steps + std::int64_t{agent_->environments()} *
                                                              (ranks ? ranks->size() : 1),
          "the run is at step {} already, and --steps is its total", progress().counts.steps);
}

Progress Run::train(const Trainer::Listeners& listeners) {
  try {
    return trainer_.run(listeners).progress;
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {  // An exception from a hosted (Python) environment.
    try {
      if (is_hosted(config_.env) && !Learner::of(*agent_).config().sharing)
        trainer_.save_checkpoint();
    } catch (const Error& error) {
      remark(fmt::format("no checkpoint was saved: {}", error.what()));
    }
    throw;
  }
}

const TrainSettings& Run::settings_with_folder(const std::optional<std::string>& name,
                                               Ranks* ranks) {
  const bool claims = folder().empty() && name && (ranks == nullptr || ranks->is_first());
  if (claims) config_.train.folder = RunFolder::claim(*name, first_directory());
  if (ranks != nullptr)
    config_.train.folder = os::path_of(ranks->from_first("folder", folder().string()));
  return config_.train;
}

Value Run::result() const {
  Value object;
  object.put("steps", {progress().counts.steps});
  object.put("learn_steps", {progress().counts.updates});
  object.put("seconds", {progress().seconds});
  object.put("device", {device()});
  object.put("folder", {folder().string()});
  object.put("policy", {(folder() / RunFolder::policy_file).string()});
  object.put("checkpoint", {(folder() / RunFolder::checkpoint_file).string()});
  object.put("exact", {progress().inexact.empty()});
  if (const std::optional<Score>& best = progress().best) put_score(object, *best);
  for (const auto& [key, score] :
       {std::pair{"best", progress().best}, {"final", progress().final}}) {
    if (!score) continue;
    Value inner;
    put_score(inner, *score);
    object.put(key, inner);
  }
  put_warnings(object, progress().warnings);
  return object;
}

}  // namespace qflint::cli
