/* CartPole as a shared library, with every optional function of qflint/env.h:
 *
 *   cc -O2 -shared -fPIC cartpole_library.c $(pkg-config --cflags qflint) -lm -o libcartpole.so
 *   qflint train cartpole --set env.name=lib:./libcartpole.so
 *
 * Its option is the time limit, as in --set env.options=limit=200.
 */
#include <math.h>
#include <qflint/env.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { side = 64 };

typedef struct {
  float x, speed, angle, spin; /* These four are the observation. */
  int32_t steps;
} Cart;

typedef struct {
  int limit;
  uint8_t picture[side][side][3];
  Cart carts[];
} Carts;

static int fail(qflint_error* error, const char* cause) {
  snprintf(error->message, sizeof error->message, "%s", cause);
  return 1;
}

static void observe(const Cart* cart, const qflint_env_batch* batch, size_t index) {
  memcpy((float*)batch->observations + 4 * index, cart, 4 * sizeof(float));
}

/* The next of a linear congruential sequence, from -0.05 to 0.05. */
static float small_number(uint64_t* seed) {
  *seed = *seed * 6364136223846793005U + 1;
  return ((float)(*seed >> 40) / (1 << 24) - 0.5F) / 10;
}

int qflint_env_version(void) { return QFLINT_ENV_VERSION; }

int qflint_env_describe(const char* options, qflint_env_spaces* spaces, qflint_error* error) {
  (void)options, (void)error;
  spaces->observation = "shape = [4]";
  spaces->action = "count = 2";
  return 0;
}

int qflint_env_create(const char* options, size_t size, void** envs, qflint_error* error) {
  int limit = 500;
  char rest;
  if (options[0] != '\0' && (sscanf(options, "limit=%9d%c", &limit, &rest) != 1 || limit < 1))
    return fail(error, "the only option is limit=STEPS");
  Carts* all = calloc(1, sizeof(Carts) + size * sizeof(Cart));
  if (all == NULL) return fail(error, "out of memory");
  all->limit = limit;
  *envs = all;
  return 0;
}

void qflint_env_destroy(void* envs) { free(envs); }

int qflint_env_reset(void* envs, const qflint_env_batch* batch, size_t index, uint64_t seed,
                     qflint_error* error) {
  (void)error;
  Cart* cart = &((Carts*)envs)->carts[index];
  cart->x = small_number(&seed);
  cart->speed = small_number(&seed);
  cart->angle = small_number(&seed);
  cart->spin = small_number(&seed);
  cart->steps = 0;
  observe(cart, batch, index);
  return 0;
}

/* The equations of Barto, Sutton and Anderson (1983), with Gymnasium's constants. */
int qflint_env_step(void* envs, const qflint_env_batch* batch, qflint_error* error) {
  (void)error;
  const float gravity = 9.8F, mass = 1.1F, pole_mass = 0.1F, half_length = 0.5F, dt = 0.02F;
  Carts* all = envs;
  for (size_t i = 0; i < batch->size; ++i) {
    Cart* cart = &all->carts[i];
    const float force = 20.0F * (float)batch->choices[i] - 10;
    const float sine = sinf(cart->angle), cosine = cosf(cart->angle);
    const float push = (force + pole_mass * half_length * cart->spin * cart->spin * sine) / mass;
    const float turn = (gravity * sine - cosine * push) /
                       (half_length * (4.0F / 3 - pole_mass * cosine * cosine / mass));
    cart->x += dt * cart->speed;
    cart->speed += dt * (push - pole_mass * half_length * turn * cosine / mass);
    cart->angle += dt * cart->spin;
    cart->spin += dt * turn;

    observe(cart, batch, i);
    batch->rewards[i] = 1;
    batch->terminated[i] = fabsf(cart->x) > 2.4F || fabsf(cart->angle) > 0.20943951F;
    batch->truncated[i] = ++cart->steps >= all->limit;
  }
  return 0;
}

size_t qflint_env_save(void* envs, size_t index, void* state, size_t room) {
  if (room >= sizeof(Cart)) memcpy(state, &((Carts*)envs)->carts[index], sizeof(Cart));
  return sizeof(Cart);
}

int qflint_env_restore(void* envs, size_t index, const void* state, size_t size,
                       qflint_error* error) {
  Carts* all = envs;
  const Cart* saved = state;
  if (size != sizeof(Cart) || saved->steps < 0 || saved->steps > all->limit)
    return fail(error, "that is not a cart's state");
  all->carts[index] = *saved;
  return 0;
}

int qflint_env_render(void* envs, size_t index, qflint_env_picture* picture, qflint_error* error) {
  (void)error;
  Carts* all = envs;
  const Cart* cart = &all->carts[index];
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      const float x = ((float)column / side - 0.5F) * 5 - cart->x;
      const float y = (0.7F - (float)row / side) * 5;
      const int on_cart = fabsf(x) < 0.35F && y > -0.3F && y <= 0;
      const int on_pole = y > 0 && y < 1.6F && fabsf(x - y * tanf(cart->angle)) < 0.08F;
      memset(all->picture[row][column], on_cart ? 0 : on_pole ? 128 : 255, 3);
    }
  }
  *picture = (qflint_env_picture){&all->picture[0][0][0], side, side};
  return 0;
}
