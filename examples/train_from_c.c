/* Trains an agent from C on the servo of servo.h, saves its policy, and scores that.
 *
 *   cc train_from_c.c $(pkg-config --cflags --libs qflint)
 */
#include <qflint/agent.h>
#include <stdio.h>
#include <stdlib.h>

#include "servo.h"

static const char settings[] =
    "agent = 'dqn'\n"
    "gamma = 0.9\n"
    "optimizer.learning_rate = 2e-3\n"
    "target.every = 100\n"
    "epsilon.duration = 3_000\n";

static qflint_error error;

static void check(qflint_status status) {
  if (status == QFLINT_OK) return;
  fprintf(stderr, "train_from_c: %s\n", error.message);
  exit(1);
}

/* The starts of 41 episodes in a row cover the rail evenly. */
static struct Servo start_of(int episode) {
  const struct Servo servo = {{(float)(episode * 17 % 41) / 10 - 2, 0}};
  return servo;
}

static qflint_observation sensors_of(const struct Servo* servo) {
  const qflint_observation observation = {.floats = servo->sensors, .size = servo_sensors};
  return observation;
}

static void learn_from_episode(qflint_agent* agent, struct Servo servo) {
  for (int tick = 1; tick <= servo_ticks_to_settle; ++tick) {
    const struct Servo before = servo;
    qflint_transition step = {.observation = sensors_of(&before)};
    check(qflint_agent_act_discrete(agent, &step.observation, 1, 1, &step.choice, &error));
    servo_drive(&servo, step.choice);
    step.next_observation = sensors_of(&servo);
    step.reward = -servo_error(&servo);
    step.truncated = tick == servo_ticks_to_settle; /* The task itself never ends. */
    check(qflint_agent_step(agent, &step, 1, &error));
  }
}

static float play_episode(qflint_context* context, struct Servo servo) {
  float total = 0;
  for (int tick = 1; tick <= servo_ticks_to_settle; ++tick) {
    const qflint_observation observation = sensors_of(&servo);
    int32_t push;
    check(qflint_act_discrete(context, &observation, 1, &push, &error));
    servo_drive(&servo, push);
    total -= servo_error(&servo);
  }
  return total;
}

int main(void) {
  qflint_agent* agent;
  check(qflint_agent_create(settings, "shape = [2]", "count = 3", &agent, &error));
  for (int episode = 0; episode < 120; ++episode) learn_from_episode(agent, start_of(episode));

  const qflint_warning* warnings;
  size_t count;
  check(qflint_agent_warnings(agent, &warnings, &count, &error));
  for (size_t i = 0; i < count; ++i) fprintf(stderr, "Warning: %s.\n", warnings[i].message);

  qflint_policy* policy;
  check(qflint_agent_policy(agent, &policy, &error));
  qflint_agent_free(agent);
  check(qflint_policy_save(policy, "servo-from-c.safetensors", &error));

  qflint_context* context;
  check(qflint_context_create(policy, 1, &context, &error));
  float mean = 0;
  for (int episode = 0; episode < 41; ++episode)
    mean += play_episode(context, start_of(episode)) / 41;
  qflint_context_free(context);
  qflint_policy_free(policy);

  printf("A mean return of %.1f, where doing nothing gets -51.\n", mean);
  return mean > -15 ? 0 : 1;
}
