// Implements include/qflint/agent.h on Agent and BackgroundLearner. No exception leaves this file.
#include <cmath>

#include "agents/checkpoint.h"
#include "agents/declare.h"
#include "c_api/handle.h"
#include "core/declarations.h"
#include "core/require.h"
#include "core/space.h"
#include "envs/space_text.h"
#include "io/toml.h"
#include "kernels/devices.h"
#include "os/path.h"
#include "train/config.h"

using qflint::require;
using qflint::c::any_null;
using qflint::c::attempt;
using qflint::c::create;
using qflint::c::report;
using qflint::os::path_of;

namespace {

constexpr std::size_t max_demonstrations = 1'000'000'000;

constexpr qflint::c::Statuses bad_argument = {QFLINT_BAD_ARGUMENT, QFLINT_FAILED};
constexpr qflint::c::Statuses bad_settings = {QFLINT_BAD_SETTINGS, QFLINT_FAILED};
constexpr qflint::c::Statuses bad_file = {QFLINT_BAD_FILE, QFLINT_FAILED};

qflint::Value table_of(const char* settings) {
  return qflint::parse_toml(settings != nullptr ? settings : "", "settings");
}

template <class Settings>
Settings read(const char* text) {
  Settings settings;
  declare(settings).read(table_of(text));
  return settings;
}

/// Runs work that needs the agent itself, and refuses while a background learner is using it.
template <class Work>
qflint_status with_agent(qflint_agent* handle, qflint_error* error, qflint::c::Statuses statuses,
                         const Work& work) {
  if (any_null(error, {{"agent", handle}})) return QFLINT_NULL_POINTER;
  if (handle->background) {
    return report(
        error, QFLINT_BAD_ARGUMENT,
        "the agent is learning in the background: call qflint_agent_stop_background first");
  }
  return attempt(error, statuses, [&] { work(*handle->agent); });
}

bool needs_a_judge(const qflint::ObservationSpace& space) {
  return space.goal && space.goal->match == qflint::Goal::Match::custom;
}

void expect_a_judge(const qflint_agent& handle) {
  require(!needs_a_judge(handle.observation_space) || handle.judge->function != nullptr,
          "the goal's match is custom: call qflint_agent_set_judge first");
}

void expect_no_divergence(qflint::Agent& agent) {
  if (std::isfinite(agent.stats().loss_sum)) return;
  qflint::fail("learning diverged by step {}: the loss is not finite. Try a lower learning rate",
               agent.counts().steps);
}

qflint_status expect_one_each(const qflint_agent& handle, std::size_t count, qflint_error* error) {
  if (count == handle.environments) return QFLINT_OK;
  return report(error, QFLINT_BAD_ARGUMENT, "`count` is {}, but the agent has environments = {}",
                count, handle.environments);
}

/// Returns the specific status for an invalid observation, or else `otherwise`. The agent has made
/// these checks already, but its exceptions do not distinguish them from other bad input.
qflint_status blame(const qflint_agent& handle, const qflint::Observation& observation, bool last,
                    qflint_status otherwise) {
  qflint::Status status;
  const bool sound = accepts(handle.observation_space, observation, status) &&
                     accepts_mask(handle.action_space, observation, status, last);
  return sound || otherwise != QFLINT_BAD_ARGUMENT ? otherwise : report(nullptr, status);
}

qflint_status blame(const qflint_agent& handle, const qflint::c::Transitions& transitions,
                    qflint_status status) {
  for (const qflint::Transition& row : transitions.rows()) {
    if (status != QFLINT_BAD_ARGUMENT) break;
    if (row.skipped) continue;
    status =
        blame(handle, row.next_observation, true, blame(handle, row.observation, false, status));
  }
  return status;
}

/// Selects actions, and leaves them in `handle.actions`.
qflint_status act(qflint_agent& handle, const qflint_observation* given, std::size_t count,
                  bool explore, bool continuous, qflint_error* error) {
  if (handle.action_space.continuous() != continuous) {
    return report(error, QFLINT_BAD_ARGUMENT,
                  "this agent's actions are {0}: use qflint_agent_act_{0}",
                  continuous ? "discrete" : "continuous");
  }
  qflint_status status = expect_one_each(handle, count, error);
  if (status == QFLINT_OK) status = handle.observations.read({given, count}, error);
  if (status != QFLINT_OK) return status;
  status = attempt(error, bad_argument, [&] {
    if (handle.background) {
      handle.actions[0] = handle.background->act(handle.observations[0], {explore});
      return;
    }
    handle.agent->act(handle.observations.first(count), handle.actions, {explore});
    const auto finite = [](qflint::Action action) { return qflint::all_finite(action.values); };
    if (!std::ranges::all_of(handle.actions, finite))
      qflint::fail("an action is not finite: learning has diverged, or the observation is huge");
  });
  for (std::size_t row = 0; status == QFLINT_BAD_ARGUMENT && row < count; ++row) {
    status = blame(handle, handle.observations[row], false, status);
  }
  return status;
}

}  // namespace

qflint_status qflint_agent_create(const char* settings, const char* observation_space,
                                  const char* action_space, qflint_agent** agent,
                                  qflint_error* error) {
  if (agent != nullptr) *agent = nullptr;
  if (any_null(error, {{"observation_space", observation_space}, {"action_space", action_space}}))
    return QFLINT_NULL_POINTER;
  return create({"settings", settings}, "agent", agent, error, bad_settings, [&] {
    const auto judge = std::make_shared<qflint::c::Judge>();
    const auto [observations, actions] = qflint::parse_spaces(
        observation_space, action_space, qflint::c::Judge::forwarding_to(judge));
    return new qflint_agent{judge, qflint::make_agent({read_agent_settings(table_of(settings)),
                                                       observations, actions})};
  });
}

qflint_status qflint_agent_load(const char* path, const char* settings, qflint_agent** agent,
                                qflint_error* error) {
  if (agent != nullptr) *agent = nullptr;
  qflint::ComputeSettings compute;
  const qflint_status status = attempt(error, bad_settings, [&] {
    compute = read<qflint::ComputeSettings>(settings);
    qflint::kernels::open_device(compute, 0);  // So the file is not blamed for a missing device.
  });
  if (status != QFLINT_OK) return status;
  return create({"path", path}, "agent", agent, error, bad_file, [&] {
    const auto judge = std::make_shared<qflint::c::Judge>();
    const qflint::Checkpoint checkpoint(path_of(path));
    qflint::LoadOptions options = {compute};
    if (needs_a_judge(checkpoint.config().observations))
      options.judge = qflint::c::Judge::forwarding_to(judge);
    return new qflint_agent{judge, checkpoint.load(options)};
  });
}

qflint_status qflint_agent_save(qflint_agent* agent, const char* path, int with_replay,
                                qflint_error* error) {
  if (any_null(error, {{"path", path}})) return QFLINT_NULL_POINTER;
  return with_agent(agent, error, bad_file,
                    [&](qflint::Agent& own) { own.save(path_of(path), {with_replay != 0}); });
}

void qflint_agent_free(qflint_agent* agent) { delete agent; }

const qflint_info* qflint_agent_info(const qflint_agent* agent) {
  return agent != nullptr ? &agent->spaces.info : nullptr;
}

size_t qflint_agent_environments(const qflint_agent* agent) {
  return agent != nullptr ? agent->environments : 0;
}

qflint_status qflint_agent_set_judge(qflint_agent* agent, qflint_judge judge, void* data,
                                     qflint_error* error) {
  if (judge == nullptr) return report(error, QFLINT_NULL_POINTER, "`judge` is null");
  return with_agent(agent, error, bad_argument, [&](qflint::Agent& /*own*/) {
    require(needs_a_judge(agent->observation_space),
            "only a goal whose match is custom has a judge");
    *agent->judge = {judge, data};
  });
}

qflint_status qflint_agent_act_discrete(qflint_agent* agent, const qflint_observation* observations,
                                        size_t count, int explore, int32_t* choices,
                                        qflint_error* error) {
  if (any_null(error, {{"agent", agent}, {"observations", observations}, {"choices", choices}}))
    return QFLINT_NULL_POINTER;
  const qflint_status status = act(*agent, observations, count, explore != 0, false, error);
  if (status == QFLINT_OK) std::ranges::transform(agent->actions, choices, &qflint::Action::index);
  return status;
}

qflint_status qflint_agent_act_continuous(qflint_agent* agent,
                                          const qflint_observation* observations, size_t count,
                                          int explore, float* actions, size_t size,
                                          qflint_error* error) {
  if (any_null(error, {{"agent", agent}, {"observations", observations}, {"actions", actions}}))
    return QFLINT_NULL_POINTER;
  const std::size_t needed = count * agent->action_space.low.size();
  if (agent->action_space.continuous() && count == agent->environments && size != needed) {
    return report(error, QFLINT_BAD_ARGUMENT, "`actions` needs {} floats, but `size` is {}", needed,
                  size);
  }
  const qflint_status status = act(*agent, observations, count, explore != 0, true, error);
  if (status != QFLINT_OK) return status;
  for (const qflint::Action& action : agent->actions)
    actions = std::ranges::copy(action.values, actions).out;
  return status;
}

qflint_status qflint_agent_step(qflint_agent* agent, const qflint_transition* transitions,
                                size_t count, qflint_error* error) {
  if (any_null(error, {{"agent", agent}, {"transitions", transitions}})) return QFLINT_NULL_POINTER;
  qflint_status status = expect_one_each(*agent, count, error);
  if (status == QFLINT_OK) status = agent->transitions.read(transitions, error);
  if (status != QFLINT_OK) return status;
  status = attempt(error, bad_argument, [&] {
    expect_a_judge(*agent);
    if (agent->background) {
      agent->background->step(agent->transitions.rows()[0]);
    } else {
      agent->agent->step(agent->transitions.rows());
    }
  });
  return blame(*agent, agent->transitions, status);
}

qflint_status qflint_agent_add_demonstrations(qflint_agent* agent,
                                              const qflint_transition* transitions, size_t count,
                                              qflint_error* error) {
  if (any_null(error, {{"transitions", transitions}})) return QFLINT_NULL_POINTER;
  std::optional<qflint::c::Transitions> logged;
  qflint_status status = with_agent(agent, error, bad_argument, [&](qflint::Agent& /*own*/) {
    expect_a_judge(*agent);
    require(count <= max_demonstrations, "`count` is {}, and the limit is {}", count,
            max_demonstrations);
    logged.emplace(agent->observation_space, agent->action_space, count);
  });
  if (status == QFLINT_OK) status = logged->read(transitions, error);
  if (status != QFLINT_OK) return status;
  status = attempt(error, bad_argument, [&] { agent->agent->add_demonstrations(logged->rows()); });
  return blame(*agent, *logged, status);
}

qflint_status qflint_agent_learn(qflint_agent* agent, qflint_error* error) {
  return with_agent(agent, error, bad_argument, [&](qflint::Agent& own) {
    expect_a_judge(*agent);
    own.learn();
  });
}

qflint_status qflint_agent_progress(qflint_agent* agent, qflint_progress* progress,
                                    qflint_error* error) {
  if (any_null(error, {{"progress", progress}})) return QFLINT_NULL_POINTER;
  return with_agent(agent, error, bad_argument, [&](qflint::Agent& own) {
    const auto [steps, updates, episodes] = own.counts();
    const qflint::Statistics latest = own.stats();
    *progress = {steps, updates, episodes, latest.loss, latest.q, own.exploration()};
    expect_no_divergence(own);
  });
}

qflint_status qflint_agent_warnings(qflint_agent* agent, const qflint_warning** warnings,
                                    size_t* count, qflint_error* error) {
  if (any_null(error, {{"warnings", warnings}, {"count", count}})) return QFLINT_NULL_POINTER;
  *warnings = nullptr;
  *count = 0;
  return with_agent(agent, error, bad_argument, [&](qflint::Agent& own) {
    agent->warnings_in_c.clear();
    agent->warnings = own.warnings();
    for (const auto& [kind, message] : agent->warnings)
      agent->warnings_in_c.push_back({kind.c_str(), message.c_str()});
    *warnings = agent->warnings_in_c.data();
    *count = agent->warnings_in_c.size();
  });
}

qflint_status qflint_agent_policy(qflint_agent* agent, qflint_policy** policy,
                                  qflint_error* error) {
  return create({"agent", agent}, "policy", policy, error, bad_argument, [&] {
    if (agent->background) return new qflint_policy(channel_of(agent->background->policy()));
    expect_no_divergence(*agent->agent);
    return new qflint_policy(model_of(agent->agent->policy()));
  });
}

qflint_status qflint_agent_set_weights(qflint_agent* agent, const qflint_policy* policy,
                                       qflint_error* error) {
  if (any_null(error, {{"policy", policy}})) return QFLINT_NULL_POINTER;
  return with_agent(agent, error, bad_argument, [&](qflint::Agent& own) {
    own.set_weights(policy_of(policy->channel->latest()));
  });
}

qflint_status qflint_agent_start_background(qflint_agent* agent, const char* settings,
                                            qflint_error* error) {
  return with_agent(agent, error, bad_settings, [&](qflint::Agent& own) {
    expect_a_judge(*agent);
    expect_no_divergence(own);
    agent->background.emplace(own, read<qflint::BackgroundSettings>(settings));
  });
}

qflint_status qflint_agent_queue_status(const qflint_agent* agent, qflint_queue_status* status,
                                        qflint_error* error) {
  if (any_null(error, {{"agent", agent}, {"status", status}})) return QFLINT_NULL_POINTER;
  if (!agent->background)
    return report(error, QFLINT_BAD_ARGUMENT, "the agent is not learning in the background");
  const auto [accepted, dropped, stored, published, failed] = agent->background->status();
  *status = {accepted, dropped, stored, published, failed ? 1 : 0};
  return QFLINT_OK;
}

qflint_status qflint_agent_stop_background(qflint_agent* agent, qflint_error* error) {
  if (any_null(error, {{"agent", agent}})) return QFLINT_NULL_POINTER;
  if (!agent->background)
    return report(error, QFLINT_BAD_ARGUMENT, "the agent is not learning in the background");
  const qflint_status status = attempt(error, QFLINT_FAILED, [&] { agent->background->stop(); });
  agent->background.reset();
  return status;
}
