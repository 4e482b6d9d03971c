/* The machine that four of the examples control, in place of real sensors and a real motor: a mass
 * on a rail from -2 to 2, which is to be brought to rest at 0. This is both C and C++. */
#ifndef SERVO_H
#define SERVO_H

enum { servo_sensors = 2, servo_pushes = 3, servo_ticks_to_settle = 50 };

struct Servo {
  float sensors[servo_sensors]; /* Position and velocity. */
};

static inline float servo_error(const struct Servo* servo) {
  return servo->sensors[0] < 0 ? -servo->sensors[0] : servo->sensors[0];
}

/* One tick, with a push to the left (0), none (1) or one to the right (2). */
static inline void servo_drive(struct Servo* servo, int push) {
  float* position = &servo->sensors[0];
  float* velocity = &servo->sensors[1];
  *velocity = 0.9F * *velocity + 0.2F * (float)(push - 1);
  *position += 0.1F * *velocity;
  if (servo_error(servo) > 2) {
    *position = *position < 0 ? -2.0F : 2.0F;
    *velocity = 0;
  }
}

#endif
