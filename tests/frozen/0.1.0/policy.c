/* All of qflint/policy.h, on the release's own files. Frozen: see tests/frozen/README.md.
 *
 *   policy FOLDER_OF_THE_FILES
 */
#include <math.h>
#include <qflint/policy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __LINE__)

static const char* folder;
static qflint_error error;

static void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "policy.c:%d: %s (%s)\n", line, what, error.message);
  exit(1);
}

static const char* path_of(const char* name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

static qflint_policy* load(const char* name) {
  qflint_policy* policy = NULL;
  CHECK(qflint_policy_load(path_of(name), &policy, &error) == QFLINT_OK);
  return policy;
}

static qflint_context* context_of(const qflint_policy* policy, size_t rows) {
  qflint_context* context = NULL;
  CHECK(qflint_context_create(policy, rows, &context, &error) == QFLINT_OK);
  return context;
}

static void check_constants(void) {
  const qflint_status statuses[] = {
      QFLINT_OK,       QFLINT_NULL_POINTER, QFLINT_BAD_ARGUMENT, QFLINT_BAD_OBSERVATION,
      QFLINT_BAD_MASK, QFLINT_BAD_FILE,     QFLINT_OVERFLOW,     QFLINT_OUT_OF_MEMORY};
  const qflint_type types[] = {QFLINT_FLOATS, QFLINT_BYTES, QFLINT_TEXT};
  for (int i = 0; i < 8; ++i) CHECK((int)statuses[i] == i);
  for (int i = 0; i < 3; ++i) CHECK((int)types[i] == i);
  CHECK(sizeof error.message == 512);
}

static void check_choices(void) {
  qflint_policy* policy = load("dqn/policy.safetensors");
  const qflint_info* info = qflint_policy_info(policy);
  CHECK(info->observation_type == QFLINT_FLOATS && info->observation_size == 4);
  CHECK(info->dimensions == 1 && info->shape[0] == 4);
  CHECK(info->choices == 2 && info->action_size == 0 && info->agents == 1);

  qflint_context* context = context_of(policy, 2);
  const float seen[4] = {0.1F, -0.2F, 0.3F, -0.4F};
  const uint8_t legal[2] = {0, 1};
  const qflint_observation two[2] = {{.floats = seen, .size = 4}, {seen, NULL, NULL, 4, legal, 2}};
  float values[4];
  int32_t choices[2];
  CHECK(qflint_values(context, two, 2, values, 4, &error) == QFLINT_OK);
  CHECK(isinf(values[2]) && values[2] < 0 && values[3] == values[1]);
  CHECK(qflint_act_discrete(context, two, 2, choices, &error) == QFLINT_OK);
  CHECK(choices[0] == (values[1] > values[0]) && choices[1] == 1);
  CHECK(qflint_reset(context, 1, &error) == QFLINT_OK);

  static char bytes[1 << 16];
  FILE* file = fopen(path_of("dqn/policy.safetensors"), "rb");
  const size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  qflint_policy* copy = NULL;
  CHECK(qflint_policy_from_bytes(bytes, size, &copy, &error) == QFLINT_OK);
  CHECK(qflint_context_version(context) == 0 && qflint_context_version(NULL) == -1);
  CHECK(qflint_policy_publish(policy, copy, &error) == QFLINT_OK);
  qflint_policy_free(copy);
  qflint_policy_free(policy);
  CHECK(qflint_act_discrete(context, two, 1, choices, NULL) == QFLINT_OK);
  CHECK(qflint_context_version(context) == 1);

  const uint8_t none[2] = {0, 0};
  const qflint_observation too_short = {.floats = seen, .size = 3};
  const qflint_observation stuck = {.floats = seen, .size = 4, .mask = none, .mask_size = 2};
  CHECK(qflint_act_discrete(context, &too_short, 1, choices, &error) == QFLINT_BAD_OBSERVATION);
  CHECK(strlen(error.message) > 0);
  CHECK(qflint_act_discrete(context, &stuck, 1, choices, &error) == QFLINT_BAD_MASK);
  CHECK(qflint_act_discrete(NULL, two, 1, choices, &error) == QFLINT_NULL_POINTER);
  CHECK(qflint_act_continuous(context, two, 1, values, 1, &error) == QFLINT_BAD_ARGUMENT);
  CHECK(qflint_policy_from_bytes(bytes, size - 1, &copy, &error) == QFLINT_BAD_FILE && !copy);
  qflint_context_free(context);
  qflint_context_free(NULL);
  qflint_policy_free(NULL);
  CHECK(qflint_policy_info(NULL) == NULL);
}

static void check_one(const char* name, qflint_type type, qflint_observation observation) {
  qflint_policy* policy = load(name);
  qflint_context* context = context_of(policy, 1);
  int32_t choice = -1;
  CHECK(qflint_policy_info(policy)->observation_type == type);
  CHECK(qflint_act_discrete(context, &observation, 1, &choice, &error) == QFLINT_OK);
  CHECK(choice >= 0 && (size_t)choice < qflint_policy_info(policy)->choices);
  qflint_context_free(context);
  qflint_policy_free(policy);
}

static void check_team(void) {
  qflint_policy* team = load("maddpg-own/policy.safetensors");
  qflint_policy* second = NULL;
  CHECK(qflint_policy_actor(team, 1, &second, &error) == QFLINT_OK);
  const qflint_info* info = qflint_policy_info(team);
  CHECK(info->agents == 2 && info->action_size == 4 && info->low[3] == -1 && info->high[3] == 1);

  const float seen[48] = {[25] = 0.5F, [40] = -0.25F};
  const qflint_observation all = {.floats = seen, .size = 48};
  const qflint_observation own = {.floats = seen + 24, .size = 24};
  qflint_context* contexts[2] = {context_of(team, 1), context_of(second, 1)};
  float together[4];
  float alone[2];
  CHECK(qflint_act_continuous(contexts[0], &all, 1, together, 4, &error) == QFLINT_OK);
  CHECK(qflint_act_continuous(contexts[1], &own, 1, alone, 2, &error) == QFLINT_OK);
  CHECK(alone[0] == together[2] && alone[1] == together[3]);
  for (int i = 0; i < 2; ++i) qflint_context_free(contexts[i]);
  qflint_policy_free(second);
  qflint_policy_free(team);
}

int main(int argc, char** argv) {
  static const uint8_t frame[8 * 10 * 3] = {255, 128};
  const qflint_observation picture = {.bytes = frame, .size = sizeof frame};
  const qflint_observation words = {.text = "You are hungry.", .size = 15};
  CHECK(argc == 2);
  folder = argv[1];
  check_constants();
  check_choices();
  check_one("dqn-frames/policy.safetensors", QFLINT_BYTES, picture);
  check_one("dqn-frames/int8.safetensors", QFLINT_BYTES, picture);
  check_one("dqn-lstm/policy.safetensors", QFLINT_TEXT, words);
  check_team();
  return 0;
}
