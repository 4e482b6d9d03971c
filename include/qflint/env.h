/* An environment in a shared library, which `env.name = "lib:./libmygame.so"` loads. Your library
 * defines these functions, in any language that has a C ABI, and links nothing of qflint's. See
 * docs/library-environments.md.
 *
 * A function that gives an int gives 0 if it worked. Otherwise it writes the cause into `error`.
 * Each batch serves one thread at a time, but several batches may run at once.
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

/* qflint's arrays, with a row for each environment. They stay where they are for the batch's whole
 * life. The observations and masks keep what you last wrote, and the last four are 0 before each
 * step. */
typedef struct qflint_env_batch {
  size_t size;            /* Environments. */
  const int32_t* choices; /* The actions: one choice each... */
  const float* actions;   /* ...or else their real values. The other is null. */
  void* observations;     /* Floats, or bytes if the space's type is uint8. */
  uint8_t* masks;         /* Null unless the action space is masked. At first all are 1: legal. */
  float* rewards;         /* In a team, each environment has one for each agent. */
  uint8_t* terminated;    /* The task ended, so nothing is bootstrapped. */
  uint8_t* truncated;     /* The episode was cut short, as by a time limit. */
  uint8_t* succeeded;     /* It is read only if the observation space has a goal. */
} qflint_env_batch;

/* Height x width x 3 bytes of red, green and blue, which qflint copies before its next call. */
typedef struct qflint_env_picture {
  const uint8_t* pixels;
  int32_t height;
  int32_t width;
} qflint_env_picture;

/* Gives QFLINT_ENV_VERSION. */
QFLINT_ENV_EXPORT int qflint_env_version(void);

/* `options` is the text of the setting env.options, and may be empty. */
QFLINT_ENV_EXPORT int qflint_env_describe(const char* options, qflint_env_spaces* spaces,
                                          qflint_error* error);

/* Sets *envs to whatever the other functions need for `size` environments. */
QFLINT_ENV_EXPORT int qflint_env_create(const char* options, size_t size, void** envs,
                                        qflint_error* error);
QFLINT_ENV_EXPORT void qflint_env_destroy(void* envs);

/* Starts an episode in one environment, and writes its observation and any mask. Each episode has a
 * seed of its own. qflint calls this at first, and after each step that ends an episode. */
QFLINT_ENV_EXPORT int qflint_env_reset(void* envs, const qflint_env_batch* batch, size_t index,
                                       uint64_t seed, qflint_error* error);

/* Gives every environment its action, and writes what followed. */
QFLINT_ENV_EXPORT int qflint_env_step(void* envs, const qflint_env_batch* batch,
                                      qflint_error* error);

/* Optional, and both or neither: with them a run resumes exactly. The first gives the size of one
 * environment's state, and writes that state if it is no more than `room`. The second takes bytes
 * that came from a file, so it must check them. */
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
