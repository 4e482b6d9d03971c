/* For exported_c.py: prints the median microseconds of an action by the library, and then by
 * policy.c. That has real actions if its observations are floats, and choices if they are bytes. */
#include <qflint/policy.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define POLICY_DECLARATIONS_ONLY
#include "policy.c"

enum { observations = 64, rounds = 51 };

static policy_state state;
static qflint_context* context;

#ifdef POLICY_ACTION_SIZE
static float seen[observations][POLICY_OBSERVATION_SIZE];
#define RANDOM_VALUE() ((float)rand() / (float)RAND_MAX * 2 - 1)

static int act(int exported, int row) {
  float action[POLICY_ACTION_SIZE];
  const qflint_observation one = {.floats = seen[row], .size = POLICY_OBSERVATION_SIZE};
  return exported ? (int)policy_act(&state, one.floats, one.size, action)
                  : (int)qflint_act_continuous(context, &one, 1, action, POLICY_ACTION_SIZE, NULL);
}
#else
static uint8_t seen[observations][POLICY_OBSERVATION_SIZE];
#define RANDOM_VALUE() ((uint8_t)rand())

static int act(int exported, int row) {
  int32_t choice;
  const qflint_observation one = {.bytes = seen[row], .size = POLICY_OBSERVATION_SIZE};
  return exported ? (int)policy_act(&state, one.bytes, one.size, NULL, &choice)
                  : (int)qflint_act_discrete(context, &one, 1, &choice, NULL);
}
#endif

static double microseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static int compare(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(void) {
  qflint_policy* policy;
  if (qflint_policy_load("run/policy.safetensors", &policy, NULL) != QFLINT_OK) return 1;
  if (qflint_context_create(policy, 1, &context, NULL) != QFLINT_OK) return 1;
  for (int row = 0; row < observations; ++row) {
    for (int i = 0; i < POLICY_OBSERVATION_SIZE; ++i) seen[row][i] = RANDOM_VALUE();
  }
  double times[2][rounds];
  for (int turn = 0; turn < 2 * rounds; ++turn) {
    const double start = microseconds();
    for (int row = 0; row < observations; ++row) {
      if (act(turn % 2, row) != 0) return 1;
    }
    times[turn % 2][turn / 2] = (microseconds() - start) / observations;
  }
  for (int exported = 0; exported < 2; ++exported) {
    qsort(times[exported], rounds, sizeof(double), compare);
    printf("%f\n", times[exported][rounds / 2]);
  }
  return 0;
}
