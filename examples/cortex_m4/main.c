/* Runs an exported CartPole policy, "policy.c", on a pole that leans each way. */
#include <stdio.h>

#include "policy.c"

static policy_state state;

int main(void) {
  for (int degrees = -6; degrees <= 6; degrees += 12) {
    const float sensors[POLICY_OBSERVATION_SIZE] = {0, 0, (float)degrees * 0.01745F, 0};
    int32_t push;
    const policy_status status = policy_act(&state, sensors, POLICY_OBSERVATION_SIZE, NULL, &push);
    if (status != POLICY_OK) return puts(policy_message(status)), 1;
    printf("At %d degrees, push %s.\n", degrees, push == 0 ? "left" : "right");
  }
  return 0;
}
