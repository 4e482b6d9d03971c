/* An environment in a shared library, which `env.name = "lib:./libmygame.so"` loads. Your library
 * defines these functions, in any language that has a C ABI, and links nothing of qflint's. See
 * docs/library-environments.md.
 *
 * A function that returns an int returns 0 on success. Otherwise it writes a message into `error`.
 * Each batch is used by one thread at a time, but several batches may run at once.
 */
#ifndef QFLINT_ENV_H
#define QFLINT_ENV_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C. */
#include "qflint/policy.h"

#define QFLINT_ENV_VERSION 1

#ifdef _WIN32
#define QFLINT_ENV_EXPORT __declspec(dllexport)
#else
#define QFLINT_ENV_EXPORT __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Each is TOML, such as "shape = [4]" and "count = 2". qflint copies them before its next call. */
typedef struct qflint_env_spaces {
  const char* observation;
  const char* action;
} qflint_env_spaces;

/* Arrays owned by qflint, with one row per environment. Their addresses are fixed for the batch's
 * lifetime. The observations and masks keep what you last wrote; rewards, terminated, truncated and
 * succeeded are zeroed before each step. */
typedef struct qflint_env_batch {
  size_t size;            /* The number of environments. */
  const int32_t* choices; /* Discrete actions, or null if actions are continuous. */
  const float* actions;   /* Continuous actions, or null if actions are discrete. */
  void* observations;     /* Floats, or bytes if the space's type is uint8. */
  uint8_t* masks;         /* Null unless the action space is masked. Initially all 1 (legal). */
  float* rewards;         /* One per environment, or one per agent if it is multi-agent. */
  uint8_t* terminated;    /* A terminal state was reached, so nothing is bootstrapped. */
  uint8_t* truncated;     /* The episode was cut short, as by a time limit. */
  uint8_t* succeeded;     /* It is read only if the observation space has a goal. */
} qflint_env_batch;

/* An RGB image of height x width x 3 bytes, which qflint copies before its next call. */
typedef struct qflint_env_picture {
  const uint8_t* pixels;
  int32_t height;
  int32_t width;
} qflint_env_picture;

/* Returns QFLINT_ENV_VERSION. */
QFLINT_ENV_EXPORT int qflint_env_version(void);

/* `options` is the text of the setting env.options, and may be empty. */
QFLINT_ENV_EXPORT int qflint_env_describe(const char* options, qflint_env_spaces* spaces,
                                          qflint_error* error);

/* Sets *envs to whatever the other functions need for `size` environments. */
QFLINT_ENV_EXPORT int qflint_env_create(const char* options, size_t size, void** envs,
                                        qflint_error* error);
QFLINT_ENV_EXPORT void qflint_env_destroy(void* envs);

/* Starts an episode in one environment, and writes its observation and any mask. Each episode has
 * its own seed. qflint calls this at the start, and after each step that ends an episode. */
QFLINT_ENV_EXPORT int qflint_env_reset(void* envs, const qflint_env_batch* batch, size_t index,
                                       uint64_t seed, qflint_error* error);

/* Applies every environment's action, and writes the observations, rewards and flags. */
QFLINT_ENV_EXPORT int qflint_env_step(void* envs, const qflint_env_batch* batch,
                                      qflint_error* error);

/* Optional; define both or neither. With them a run resumes exactly. qflint_env_save returns the
 * size of one environment's state, and writes the state if it fits in `room` bytes.
 * qflint_env_restore takes bytes that came from a file, so it must validate them. */
QFLINT_ENV_EXPORT size_t qflint_env_save(void* envs, size_t index, void* state, size_t room);
QFLINT_ENV_EXPORT int qflint_env_restore(void* envs, size_t index, const void* state, size_t size,
                                         qflint_error* error);

/* Optional: for `qflint eval --render` and `--record`. */
QFLINT_ENV_EXPORT int qflint_env_render(void* envs, size_t index, qflint_env_picture* picture,
                                        qflint_error* error);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif
