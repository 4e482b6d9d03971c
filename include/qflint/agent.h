/* Training an agent, from C99 or any language that can call it. See docs/training-from-c.md.
 *
 * An agent serves one thread at a time. A call that is refused has changed nothing, and no
 * exception leaves any of them. Text is UTF-8, paths included.
 */
#ifndef QFLINT_AGENT_H
#define QFLINT_AGENT_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include "qflint/policy.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct qflint_agent qflint_agent;

/* One step of one environment. Leave at zero whatever does not apply. */
typedef struct qflint_transition {
  qflint_observation observation;
  qflint_observation next_observation; /* At an episode's end its last, not the next one's first. */
  const float* action;                 /* qflint_info's action_size real values... */
  int32_t choice;                      /* ...or else a discrete action. */
  float reward;
  const float* agent_rewards; /* For a team, and optional: one each, in place of `reward`. */
  const uint8_t*
      agent_terminations; /* Likewise: 1 if its own task has ended, 128 if it is absent. */
  uint8_t terminated;     /* The task ended, so nothing is bootstrapped. */
  uint8_t truncated;      /* The episode was cut short, as by a time limit. */
  uint8_t skipped;        /* This environment took no step, and nothing else is read. */
  uint8_t starts_episode; /* It does not follow the last one, even if it starts where that ended. */
} qflint_transition;

typedef struct qflint_progress {
  int64_t steps; /* Over all environments. */
  int64_t updates;
  int64_t episodes;
  double loss;        /* Of the latest batch. */
  double q;           /* The mean of Q(s, a) in that batch. */
  double exploration; /* Epsilon, the scale of the noise, SAC's temperature or PPO's entropy. */
} qflint_progress;

typedef struct qflint_warning {
  const char* kind;    /* A name that programs can rely on: see docs/warnings.md. */
  const char* message; /* The cause and the cure. */
} qflint_warning;

typedef struct qflint_queue_status {
  int64_t accepted;  /* Transitions that the background learner's queue took... */
  int64_t dropped;   /* ...and that it had no room for. */
  int64_t stored;    /* Of those accepted, how many the agent has been given. */
  int64_t published; /* Policies. */
  int32_t failed; /* Learning has ended early, and qflint_agent_stop_background names the cause. */
} qflint_queue_status;

/* Pays for `count` pairs of goals. `successes` starts as zeros. */
typedef void (*qflint_judge)(void* data, const float* achieved, const float* desired, size_t count,
                             float* rewards, uint8_t* successes);

/* All three are TOML. The settings are those of `qflint settings`, and may start from a preset:
 *
 *   qflint_agent_create("preset = 'cartpole'\n seed = 1", "shape = [4]", "count = 2", &agent,
 * NULL);
 *
 * This and the next set *agent, to null if they fail. */
QFLINT_API qflint_status qflint_agent_create(const char* settings, const char* observation_space,
                                             const char* action_space, qflint_agent** agent,
                                             qflint_error* error);
/* From a checkpoint. `settings` may be null, or set device, threads, precision and vendor. */
QFLINT_API qflint_status qflint_agent_load(const char* path, const char* settings,
                                           qflint_agent** agent, qflint_error* error);
/* Writes a checkpoint, whole or not at all. With its replay, an agent that is loaded with the same
 * device, precision and vendor goes on bit for bit. */
QFLINT_API qflint_status qflint_agent_save(qflint_agent* agent, const char* path, int with_replay,
                                           qflint_error* error);
/* Takes null too. It ends any background learning. Its policies go on working. */
QFLINT_API void qflint_agent_free(qflint_agent* agent);

/* Its spaces, which are valid until it is freed. Null for a null agent. */
QFLINT_API const qflint_info* qflint_agent_info(const qflint_agent* agent);
/* The `count` that it acts and steps with: the setting `environments`. 0 for a null agent. */
QFLINT_API size_t qflint_agent_environments(const qflint_agent* agent);

/* A goal whose `match` is custom needs this before the agent steps or learns. */
QFLINT_API qflint_status qflint_agent_set_judge(qflint_agent* agent, qflint_judge judge, void* data,
                                                qflint_error* error);

/* An action for each environment: on the agent's schedule of exploration, or greedy if `explore` is
 * 0. For real values, `size` is count * action_size. */
QFLINT_API qflint_status qflint_agent_act_discrete(qflint_agent* agent,
                                                   const qflint_observation* observations,
                                                   size_t count, int explore, int32_t* choices,
                                                   qflint_error* error);
QFLINT_API qflint_status qflint_agent_act_continuous(qflint_agent* agent,
                                                     const qflint_observation* observations,
                                                     size_t count, int explore, float* actions,
                                                     size_t size, qflint_error* error);

/* Stores a transition of each environment, and learns if that is due. */
QFLINT_API qflint_status qflint_agent_step(qflint_agent* agent,
                                           const qflint_transition* transitions, size_t count,
                                           qflint_error* error);

/* Keeps any number of logged transitions, in order of time, to fill a share of each batch. */
QFLINT_API qflint_status qflint_agent_add_demonstrations(qflint_agent* agent,
                                                         const qflint_transition* transitions,
                                                         size_t count, qflint_error* error);
/* One update now. PPO and PQN refuse this and demonstrations: they learn as each rollout ends. */
QFLINT_API qflint_status qflint_agent_learn(qflint_agent* agent, qflint_error* error);

/* Fills *progress. If learning has diverged, it does that and then gives QFLINT_FAILED. */
QFLINT_API qflint_status qflint_agent_progress(qflint_agent* agent, qflint_progress* progress,
                                               qflint_error* error);
/* What is amiss as things stand. The list is valid until the next such call, or the agent's end. */
QFLINT_API qflint_status qflint_agent_warnings(qflint_agent* agent, const qflint_warning** warnings,
                                               size_t* count, qflint_error* error);

/* A copy of the greedy policy as it is now, which the caller frees. */
QFLINT_API qflint_status qflint_agent_policy(qflint_agent* agent, qflint_policy** policy,
                                             qflint_error* error);
/* Starts from the weights of a policy that has the same layers. */
QFLINT_API qflint_status qflint_agent_set_weights(qflint_agent* agent, const qflint_policy* policy,
                                                  qflint_error* error);

/* Moves learning to a thread of its own, for an agent with one environment. From then on acting
 * uses the latest published policy, and qflint_agent_step only queues: neither waits, allocates or
 * makes a system call, unless it fails. A policy that is taken meanwhile follows every publication.
 * Other calls are refused until the stop. `settings` may be null, or set queue, publish_every,
 * text_bytes, noise and seed. */
QFLINT_API qflint_status qflint_agent_start_background(qflint_agent* agent, const char* settings,
                                                       qflint_error* error);
QFLINT_API qflint_status qflint_agent_queue_status(const qflint_agent* agent,
                                                   qflint_queue_status* status,
                                                   qflint_error* error);
/* Waits until all that is queued has been learnt from. The agent then serves every call again,
 * even if this gives the cause of a failure. */
QFLINT_API qflint_status qflint_agent_stop_background(qflint_agent* agent, qflint_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
