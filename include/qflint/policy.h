/* Acting with a trained policy, from C99 or any language that can call it. See docs/embedding.md.
 *
 * A qflint_policy holds weights, and any number of threads may use it at once. A qflint_context
 * holds what changes as a policy acts, and serves one thread at a time. Calls that take a context
 * make no allocation, take no lock and make no system call, even when they fail.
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
  QFLINT_BAD_ARGUMENT = 2, /* A wrong length or count, or a call that this policy cannot serve. */
  QFLINT_BAD_OBSERVATION = 3, /* Of the wrong type or length, not finite, or not UTF-8. */
  QFLINT_BAD_MASK = 4,        /* Of the wrong length, or with no legal action. */
  QFLINT_BAD_FILE = 5,
  QFLINT_OVERFLOW = 6, /* The observation was finite, but the network's output is not. */
  QFLINT_OUT_OF_MEMORY = 7,
  QFLINT_BAD_SETTINGS = 8, /* An agent's settings, or its spaces. */
  QFLINT_FAILED = 9 /* Through no fault of this call: learning diverged, or a disk is full. */
} qflint_status;

/* A call that fails names the cause here. The pointer to it may always be null. */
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

/* One part of an observation, in the terms of qflint_info. */
typedef struct qflint_part_info {
  const char* name;
  qflint_type type;
  size_t size;
  size_t dimensions;
  const int* shape;
} qflint_part_info;

/* What a policy takes and gives. Later versions may add members at the end. */
typedef struct qflint_info {
  qflint_type observation_type;
  size_t observation_size; /* Values in an observation. For text, the most words that are read. */
  size_t dimensions;
  const int* shape;
  size_t choices;     /* Discrete actions, or 0. */
  size_t action_size; /* Real values in an action, or 0. */
  const float* low;   /* Their bounds. */
  const float* high;
  size_t agents;
  size_t part_count; /* If it is not 0, the policy takes these through qflint_join_parts. */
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
  size_t size;         /* Of floats, or of bytes. */
  const uint8_t* mask; /* Optional: a byte for each choice, which is not 0 if that is legal. */
  size_t mask_size;
} qflint_observation;

typedef struct qflint_part {
  const char* name;
  qflint_observation value;
} qflint_part;

/* One observation of several parts. They may be in any order, and those that a policy does not ask
 * for are ignored. It points to `parts`, and takes a mask like any other. */
QFLINT_API qflint_observation qflint_join_parts(const qflint_part* parts, size_t count);

/* Each of these three sets *policy, to null if it fails. Paths are UTF-8. */
QFLINT_API qflint_status qflint_policy_load(const char* path, qflint_policy** policy,
                                            qflint_error* error);
/* From the contents of a file, which are not needed afterwards. */
QFLINT_API qflint_status qflint_policy_from_bytes(const void* bytes, size_t size,
                                                  qflint_policy** policy, qflint_error* error);
/* One agent's actor as it is now: a policy that takes just that agent's observation. */
QFLINT_API qflint_status qflint_policy_actor(const qflint_policy* team, size_t agent,
                                             qflint_policy** policy, qflint_error* error);
/* Writes a file that qflint_policy_load reads, whole or not at all. */
QFLINT_API qflint_status qflint_policy_save(const qflint_policy* policy, const char* path,
                                            qflint_error* error);
/* Takes null too. The policy's contexts go on working. */
QFLINT_API void qflint_policy_free(qflint_policy* policy);

/* Valid until the policy is freed. Null for a null policy. */
QFLINT_API const qflint_info* qflint_policy_info(const qflint_policy* policy);

/* Gives `policy` the weights of another of the same shape, which may then be freed. Each context
 * takes them at its next action, and none ever waits for this call. */
QFLINT_API qflint_status qflint_policy_publish(qflint_policy* policy, const qflint_policy* weights,
                                               qflint_error* error);

/* A context for up to `rows` observations at once. Each row has its own frames and state. */
QFLINT_API qflint_status qflint_context_create(const qflint_policy* policy, size_t rows,
                                               qflint_context** context, qflint_error* error);
/* Takes null too. This one does lock and free. */
QFLINT_API void qflint_context_free(qflint_context* context);

/* How many publications came before the context's latest action. -1 for a null context. */
QFLINT_API int64_t qflint_context_version(const qflint_context* context);

/* Starts an episode in a row: forgets its stacked frames and its recurrent state. */
QFLINT_API qflint_status qflint_reset(qflint_context* context, size_t row, qflint_error* error);

/* From now on the context draws its actions from a PPO policy's distribution, with this seed. */
QFLINT_API qflint_status qflint_context_sample(qflint_context* context, uint64_t seed,
                                               qflint_error* error);

/* Each of these three is one step of time for the first `count` rows. One that fails writes no
 * result, and stacks no frame unless its status is QFLINT_OVERFLOW. */

/* The best legal choice for each observation. */
QFLINT_API qflint_status qflint_act_discrete(qflint_context* context,
                                             const qflint_observation* observations, size_t count,
                                             int32_t* choices, qflint_error* error);
/* Real values within the environment's bounds. `size` is count * action_size. */
QFLINT_API qflint_status qflint_act_continuous(qflint_context* context,
                                               const qflint_observation* observations, size_t count,
                                               float* actions, size_t size, qflint_error* error);
/* Q-values, or -infinity where a mask forbids the choice. `size` is count * choices. */
QFLINT_API qflint_status qflint_values(qflint_context* context,
                                       const qflint_observation* observations, size_t count,
                                       float* values, size_t size, qflint_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
