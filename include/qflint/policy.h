/* Acting with a trained policy, from C99 or any language that can call it. See docs/embedding.md.
 *
 * A qflint_policy holds weights, and any number of threads may use it at once. A qflint_context
 * holds the state that changes as a policy acts, and is for one thread at a time. Calls that take a
 * context make no allocation, take no lock and make no system call, even when they fail.
 */
#ifndef QFLINT_POLICY_H
#define QFLINT_POLICY_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#include "qflint/api.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum qflint_status {
  QFLINT_OK = 0,
  QFLINT_NULL_POINTER = 1,
  QFLINT_BAD_ARGUMENT = 2,    /* A wrong length or count, or a call this policy does not support. */
  QFLINT_BAD_OBSERVATION = 3, /* The wrong type or length, not finite, or not UTF-8. */
  QFLINT_BAD_MASK = 4,        /* The wrong length, or no legal action. */
  QFLINT_BAD_FILE = 5,
  QFLINT_OVERFLOW = 6, /* The observation was finite, but the network's output is not. */
  QFLINT_OUT_OF_MEMORY = 7,
  QFLINT_BAD_SETTINGS = 8, /* An agent's settings or spaces are invalid. */
  QFLINT_FAILED = 9        /* Not caused by the arguments: learning diverged, or a disk is full. */
} qflint_status;

/* A call that fails writes its error message here. The pointer to it may always be null. */
typedef struct qflint_error {
  char message[512];
} qflint_error;

typedef struct qflint_policy qflint_policy;
typedef struct qflint_context qflint_context;

typedef enum qflint_type {
  QFLINT_FLOATS = 0,
  QFLINT_BYTES = 1,
  QFLINT_TEXT = 2,
  QFLINT_PARTS = 3
} qflint_type;

/* One named part of an observation. Its fields mean the same as qflint_info's. */
typedef struct qflint_part_info {
  const char* name;
  qflint_type type;
  size_t size;
  size_t dimensions;
  const int* shape;
} qflint_part_info;

/* A policy's observation and action spaces. Later versions may add members at the end. */
typedef struct qflint_info {
  qflint_type observation_type;
  size_t observation_size; /* Values in an observation. For text, the maximum number of tokens. */
  size_t dimensions;
  const int* shape;
  size_t choices;     /* The number of discrete actions, or 0. */
  size_t action_size; /* The size of a continuous action, or 0. */
  const float* low;   /* The bounds of a continuous action. */
  const float* high;
  size_t agents;
  size_t part_count; /* If not 0, observations must be built with qflint_join_parts. */
  const qflint_part_info* parts;
} qflint_info;

/* One raw observation. Set one of the first three members, and leave the others null:
 *
 *   qflint_observation observation = {.floats = sensors, .size = 4};
 */
typedef struct qflint_observation {
  const float* floats;
  const uint8_t* bytes;
  const char* text;    /* UTF-8. It needs no terminator. */
  size_t size;         /* The number of floats or bytes. */
  const uint8_t* mask; /* Optional: a byte per discrete action, nonzero if it is legal. */
  size_t mask_size;
} qflint_observation;

typedef struct qflint_part {
  const char* name;
  qflint_observation value;
} qflint_part;

/* Makes one observation from named parts, in any order. Parts that a policy does not use are
 * ignored. The result points into `parts`, and can be given a mask like any other observation. */
QFLINT_API qflint_observation qflint_join_parts(const qflint_part* parts, size_t count);

/* The next three functions set *policy, to null on failure. Paths are UTF-8. */
QFLINT_API qflint_status qflint_policy_load(const char* path, qflint_policy** policy,
                                            qflint_error* error);
/* Loads from the contents of a policy file, which may be freed afterwards. */
QFLINT_API qflint_status qflint_policy_from_bytes(const void* bytes, size_t size,
                                                  qflint_policy** policy, qflint_error* error);
/* Copies one agent's actor from a multi-agent policy. It takes only that agent's observation. */
QFLINT_API qflint_status qflint_policy_actor(const qflint_policy* team, size_t agent,
                                             qflint_policy** policy, qflint_error* error);
/* Atomically writes a file that qflint_policy_load reads. */
QFLINT_API qflint_status qflint_policy_save(const qflint_policy* policy, const char* path,
                                            qflint_error* error);
/* Accepts null. The policy's contexts stay valid. */
QFLINT_API void qflint_policy_free(qflint_policy* policy);

/* Valid until the policy is freed. Null for a null policy. */
QFLINT_API const qflint_info* qflint_policy_info(const qflint_policy* policy);

/* Gives `policy` the weights of another of the same shape, which may then be freed. Each context
 * switches to them at its next action, and never waits for this call. */
QFLINT_API qflint_status qflint_policy_publish(qflint_policy* policy, const qflint_policy* weights,
                                               qflint_error* error);

/* Creates a context for up to `rows` observations at once. Each row has its own frame stack and
 * hidden state. */
QFLINT_API qflint_status qflint_context_create(const qflint_policy* policy, size_t rows,
                                               qflint_context** context, qflint_error* error);
/* Accepts null. Unlike the other calls on a context, this one locks and frees memory. */
QFLINT_API void qflint_context_free(qflint_context* context);

/* How many times weights were published before the context's latest action. -1 if it is null. */
QFLINT_API int64_t qflint_context_version(const qflint_context* context);

/* Starts an episode in a row: clears its frame stack and its hidden state. */
QFLINT_API qflint_status qflint_reset(qflint_context* context, size_t row, qflint_error* error);

/* Makes the context sample its actions from a PPO policy's distribution, with this seed. */
QFLINT_API qflint_status qflint_context_sample(qflint_context* context, uint64_t seed,
                                               qflint_error* error);

/* Each of the next three functions is one time step for the first `count` rows. One that fails
 * writes no result, and adds no frame to the stack unless its status is QFLINT_OVERFLOW. */

/* The best legal discrete action for each observation. */
QFLINT_API qflint_status qflint_act_discrete(qflint_context* context,
                                             const qflint_observation* observations, size_t count,
                                             int32_t* choices, qflint_error* error);
/* Continuous actions within the environment's bounds. `size` is count * action_size. */
QFLINT_API qflint_status qflint_act_continuous(qflint_context* context,
                                               const qflint_observation* observations, size_t count,
                                               float* actions, size_t size, qflint_error* error);
/* Q-values, or -infinity where a mask forbids the action. `size` is count * choices. */
QFLINT_API qflint_status qflint_values(qflint_context* context,
                                       const qflint_observation* observations, size_t count,
                                       float* values, size_t size, qflint_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
