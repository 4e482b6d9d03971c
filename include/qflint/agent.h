/* Training an agent, from C99 or any language that can call it. See docs/training-from-c.md.
 *
 * Use an agent from one thread at a time. A call that is refused has changed nothing, and no C++
 * exception escapes from any call. Strings are UTF-8, paths included.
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
  /* If the episode ended, its final observation, not the first of the next episode. */
  qflint_observation next_observation;
  const float* action; /* A continuous action: qflint_info's action_size floats. */
  int32_t choice;      /* A discrete action, in place of `action`. */
  float reward;
  const float* agent_rewards; /* Multi-agent, optional: a reward per agent, in place of `reward`. */
  /* Multi-agent, optional: per agent, 1 if it has terminated and 128 if it is absent. */
  const uint8_t* agent_terminations;
  uint8_t terminated; /* A terminal state was reached, so nothing is bootstrapped. */
  uint8_t truncated;  /* The episode was cut short, as by a time limit. */
  uint8_t skipped;    /* This environment took no step, and the other fields are ignored. */
  /* Starts a new episode, even if `observation` equals the last transition's `next_observation`. */
  uint8_t starts_episode;
} qflint_transition;

typedef struct qflint_progress {
  int64_t steps; /* Over all environments. */
  int64_t updates;
  int64_t episodes;
  double loss;        /* The loss of the latest batch. */
  double q;           /* The mean of Q(s, a) in that batch. */
  double exploration; /* Epsilon, the scale of the noise, SAC's temperature or PPO's entropy. */
} qflint_progress;

typedef struct qflint_warning {
  const char* kind;    /* A name that programs can rely on: see docs/warnings.md. */
  const char* message; /* What is wrong, and how to fix it. */
} qflint_warning;

typedef struct qflint_queue_status {
  int64_t accepted;  /* Transitions that the background learner's queue accepted. */
  int64_t dropped;   /* Transitions dropped because the queue was full. */
  int64_t stored;    /* Accepted transitions that have been passed to the agent. */
  int64_t published; /* Policies published so far. */
  int32_t failed;    /* Learning stopped early; qflint_agent_stop_background reports why. */
} qflint_queue_status;

/* Computes the reward and success of `count` pairs of goals. `successes` starts as zeros. */
typedef void (*qflint_judge)(void* data, const float* achieved, const float* desired, size_t count,
                             float* rewards, uint8_t* successes);

/* Creates an agent from three TOML strings. The settings are those that `qflint settings` lists,
 * and may start from a preset:
 *
 *   qflint_agent_create("preset = 'cartpole'\n seed = 1", "shape = [4]", "count = 2",
 *                       &agent, NULL);
 *
 * This and qflint_agent_load set *agent to null on failure. */
QFLINT_API qflint_status qflint_agent_create(const char* settings, const char* observation_space,
                                             const char* action_space, qflint_agent** agent,
                                             qflint_error* error);
/* Loads a checkpoint. `settings` may be null, or set device, threads, precision and vendor. */
QFLINT_API qflint_status qflint_agent_load(const char* path, const char* settings,
                                           qflint_agent** agent, qflint_error* error);
/* Writes a checkpoint atomically. If it includes the replay buffer, an agent that is loaded with
 * the same device, precision and vendor continues bit for bit. */
QFLINT_API qflint_status qflint_agent_save(qflint_agent* agent, const char* path, int with_replay,
                                           qflint_error* error);
/* Accepts null. It stops any background learning. Policies taken from the agent stay valid. */
QFLINT_API void qflint_agent_free(qflint_agent* agent);

/* The agent's spaces, which are valid until it is freed. Null for a null agent. */
QFLINT_API const qflint_info* qflint_agent_info(const qflint_agent* agent);
/* The setting `environments`, which is the `count` to act and step with. 0 for a null agent. */
QFLINT_API size_t qflint_agent_environments(const qflint_agent* agent);

/* Sets the reward function of a goal whose `match` is custom. Call it before any step or update. */
QFLINT_API qflint_status qflint_agent_set_judge(qflint_agent* agent, qflint_judge judge, void* data,
                                                qflint_error* error);

/* Writes an action for each environment: following the agent's exploration schedule, or greedy if
 * `explore` is 0. For continuous actions, `size` is count * action_size. */
QFLINT_API qflint_status qflint_agent_act_discrete(qflint_agent* agent,
                                                   const qflint_observation* observations,
                                                   size_t count, int explore, int32_t* choices,
                                                   qflint_error* error);
QFLINT_API qflint_status qflint_agent_act_continuous(qflint_agent* agent,
                                                     const qflint_observation* observations,
                                                     size_t count, int explore, float* actions,
                                                     size_t size, qflint_error* error);

/* Stores one transition per environment, and runs any updates that are due. */
QFLINT_API qflint_status qflint_agent_step(qflint_agent* agent,
                                           const qflint_transition* transitions, size_t count,
                                           qflint_error* error);

/* Stores any number of logged transitions, in time order, to fill a share of each batch. */
QFLINT_API qflint_status qflint_agent_add_demonstrations(qflint_agent* agent,
                                                         const qflint_transition* transitions,
                                                         size_t count, qflint_error* error);
/* Runs one update. PPO and PQN refuse this and demonstrations: they learn as each rollout ends. */
QFLINT_API qflint_status qflint_agent_learn(qflint_agent* agent, qflint_error* error);

/* Fills *progress. If learning has diverged, it still does, but returns QFLINT_FAILED. */
QFLINT_API qflint_status qflint_agent_progress(qflint_agent* agent, qflint_progress* progress,
                                               qflint_error* error);
/* Lists the current warnings. The list is valid until the next such call or qflint_agent_free. */
QFLINT_API qflint_status qflint_agent_warnings(qflint_agent* agent, const qflint_warning** warnings,
                                               size_t* count, qflint_error* error);

/* Copies the current greedy policy. The caller frees it. */
QFLINT_API qflint_status qflint_agent_policy(qflint_agent* agent, qflint_policy** policy,
                                             qflint_error* error);
/* Loads the weights of a policy that has the same layers, as a warm start. */
QFLINT_API qflint_status qflint_agent_set_weights(qflint_agent* agent, const qflint_policy* policy,
                                                  qflint_error* error);

/* Moves learning to a background thread, for an agent with one environment. From then on acting
 * uses the latest published policy, and qflint_agent_step only queues: neither waits, allocates or
 * makes a system call, unless it fails. A policy taken with qflint_agent_policy meanwhile receives
 * all newly published weights. Other calls are refused until qflint_agent_stop_background.
 * `settings` may be null, or set queue, publish_every, text_bytes, noise and seed. */
QFLINT_API qflint_status qflint_agent_start_background(qflint_agent* agent, const char* settings,
                                                       qflint_error* error);
QFLINT_API qflint_status qflint_agent_queue_status(const qflint_agent* agent,
                                                   qflint_queue_status* status,
                                                   qflint_error* error);
/* Waits until every queued transition has been processed. The agent then accepts all calls again,
 * even if this one reports that learning failed. */
QFLINT_API qflint_status qflint_agent_stop_background(qflint_agent* agent, qflint_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
