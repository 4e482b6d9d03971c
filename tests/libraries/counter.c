/* Counts to 3 in the second value of its observation, and has the size of its batch in the first.
 * Its option names a kind of space, or a fault. */
#include <math.h>
#include <qflint/env.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef VERSION
#define VERSION QFLINT_ENV_VERSION
#endif

static int is(const void* options, const char* name) { return strcmp(options, name) == 0; }

int qflint_env_version(void) { return VERSION; }

int qflint_env_describe(const char* options, qflint_env_spaces* spaces, qflint_error* error) {
  (void)error;
  if (is(options, "no_spaces")) return 0;
  spaces->observation = is(options, "bytes")  ? "shape = [3]\ntype = 'uint8'"
                        : is(options, "team") ? "shape = [2]\nagents = [1, 1]"
                        : is(options, "goal") ? "shape = [2]\ngoal = {size = 1, desired = 1}"
                        : is(options, "text") ? "shape = [2]\ntype = 'text'\nvocabulary = 'a'"
                        : is(options, "typo") ? "shpe = [2]"
                                              : "shape = [2]";
  spaces->action = is(options, "team")    ? "low = [0, 0]\nhigh = [1, 9]\nagents = [1, 1]"
                   : is(options, "bytes") ? "count = 2\nmasked = true"
                                          : "count = 2";
  return 0;
}

int qflint_env_create(const char* options, size_t size, void** envs, qflint_error* error) {
  (void)size, (void)error;
  if (is(options, "silent_failure")) return 7;
  *envs = malloc(32);
  snprintf(*envs, 32, "%s", options);
  return 0;
}

void qflint_env_destroy(void* envs) { free(envs); }

int qflint_env_reset(void* envs, const qflint_env_batch* batch, size_t index, uint64_t seed,
                     qflint_error* error) {
  (void)seed, (void)error;
  if (is(envs, "bytes")) {
    memset((uint8_t*)batch->observations + 3 * index, 0, 3);
    return 0;
  }
  float* row = (float*)batch->observations + 2 * index;
  row[0] = is(envs, "bad_reset") ? INFINITY : (float)batch->size;
  row[1] = 0;
  return 0;
}

#ifndef NO_STEP
int qflint_env_step(void* envs, const qflint_env_batch* batch, qflint_error* error) {
  if (is(envs, "failure")) {
    memset(error->message, 'x', sizeof error->message);
    memcpy(error->message, "the \x1b game crashed", sizeof "the \x1b game crashed" - 1);
    return 1;
  }
  for (size_t i = 0; i < batch->size; ++i) {
    if (is(envs, "bytes")) {
      if (++((uint8_t*)batch->observations)[3 * i + 2] == 3) batch->truncated[i] = 1;
      batch->masks[2 * i + batch->choices[i]] = 0;
      batch->masks[2 * i + 1 - batch->choices[i]] = 1;
      continue;
    }
    float* row = (float*)batch->observations + 2 * i;
    if (++row[1] == 3) batch->terminated[i] = batch->succeeded[i] = 1;
    if (is(envs, "team")) memcpy(&batch->rewards[2 * i], &batch->actions[2 * i], 2 * sizeof(float));
    if (i + 1 == batch->size && is(envs, "bad_observation")) row[1] = NAN;
    if (i + 1 == batch->size && is(envs, "bad_reward")) batch->rewards[i] = -INFINITY;
  }
  return 0;
}
#endif

#ifdef ONLY_SAVE
size_t qflint_env_save(void* envs, size_t index, void* state, size_t room) {
  (void)envs, (void)index, (void)state, (void)room;
  return 0;
}
#endif
