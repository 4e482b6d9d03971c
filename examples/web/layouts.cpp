// qflint.js reads and writes C's structs by their offsets, and this holds those to the headers.
#include <cstddef>

#include "qflint/agent.h"

static_assert(sizeof(qflint_error) == 512);
static_assert(sizeof(qflint_observation) == 24 && offsetof(qflint_observation, size) == 12);
static_assert(offsetof(qflint_info, observation_size) == 4 &&
              offsetof(qflint_info, choices) == 16 && offsetof(qflint_info, action_size) == 20 &&
              offsetof(qflint_info, part_count) == 36);
static_assert(sizeof(qflint_transition) == 72 && offsetof(qflint_transition, action) == 48 &&
              offsetof(qflint_transition, choice) == 52 &&
              offsetof(qflint_transition, reward) == 56 &&
              offsetof(qflint_transition, terminated) == 68 &&
              offsetof(qflint_transition, truncated) == 69);
