// Gymnasium's CartPole-v1 and Pendulum-v1, as any game in JavaScript might be written.

/**
 * @typedef {() => number} Random A number from 0 to 1.
 * @typedef {{reward: number, terminated: boolean}} Outcome
 * @typedef {CartPole | Pendulum} Task
 */

/**
 * A linear congruential sequence, so that a seed gives one run.
 * @param {number} seed
 * @returns {Random}
 */
export function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => ((state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 0) / 2 ** 32;
}

/**
 * @param {number} value
 * @param {number} limit
 */
const clip = (value, limit) => Math.max(-limit, Math.min(limit, value));

export class CartPole {
  /** @param {Random} random */
  constructor(random) {
    const small = () => (random() - 0.5) / 10;
    this.x = small();
    this.speed = small();
    this.angle = small(); // Clockwise from upright.
    this.spin = small();
    this.steps = 0;
  }

  observe() {
    return [this.x, this.speed, this.angle, this.spin];
  }

  /**
   * @param {ArrayLike<number>} action
   * @returns {Outcome}
   */
  step(action) {
    const sine = Math.sin(this.angle);
    const cosine = Math.cos(this.angle);
    const push = (20 * action[0] - 10 + 0.05 * this.spin ** 2 * sine) / 1.1;
    const turn = (9.8 * sine - cosine * push) / (0.5 * (4 / 3 - (0.1 * cosine ** 2) / 1.1));
    this.x += 0.02 * this.speed;
    this.speed += 0.02 * (push - (0.05 * turn * cosine) / 1.1);
    this.angle += 0.02 * this.spin;
    this.spin += 0.02 * turn;
    ++this.steps;
    return { reward: 1, terminated: Math.abs(this.x) > 2.4 || Math.abs(this.angle) > Math.PI / 15 };
  }

  /** @param {number} direction -1 moves the pole's tip to the left, and 1 to the right. */
  push(direction) {
    this.spin += 0.6 * direction;
  }
}

export class Pendulum {
  /** @param {Random} random */
  constructor(random) {
    this.x = 0;
    this.angle = (2 * random() - 1) * Math.PI;
    this.spin = 2 * random() - 1;
    this.steps = 0;
  }

  observe() {
    return [Math.cos(this.angle), Math.sin(this.angle), this.spin];
  }

  /**
   * @param {ArrayLike<number>} action
   * @returns {Outcome}
   */
  step(action) {
    const torque = clip(action[0], 2);
    const fromUpright = Math.atan2(Math.sin(this.angle), Math.cos(this.angle));
    const cost = fromUpright ** 2 + 0.1 * this.spin ** 2 + 0.001 * torque ** 2;
    this.spin = clip(this.spin + 0.05 * (15 * Math.sin(this.angle) + 3 * torque), 8);
    this.angle += 0.05 * this.spin;
    ++this.steps;
    return { reward: -cost, terminated: false };
  }

  /** @param {number} direction */
  push(direction) {
    this.spin += 3 * direction * Math.sign(Math.cos(this.angle));
  }
}

/** What an agent and the page need to know of each. A mean return of `goal` counts as solved. */
export const TASKS = {
  cartpole: {
    Kind: CartPole,
    name: "CartPole",
    observationSpace: "shape = [4]",
    actionSpace: "count = 2",
    spaces: { observationSize: 4, choices: 2, actionSize: 0 },
    timeLimit: 500,
    stepsPerSecond: 50,
    returns: [0, 500],
    goal: 475,
  },
  pendulum: {
    Kind: Pendulum,
    name: "Pendulum",
    observationSpace: "shape = [3]",
    actionSpace: "low = [-2]\nhigh = [2]",
    spaces: { observationSize: 3, choices: 0, actionSize: 1 },
    timeLimit: 200,
    stepsPerSecond: 20,
    returns: [-1600, 0],
    goal: -200,
  },
};

/** @typedef {typeof TASKS.cartpole | typeof TASKS.pendulum} TaskInfo */

/**
 * Each is a preset, by its name.
 * @type {Record<string, {task: TaskInfo, steps: number}>}
 */
export const LESSONS = {
  "cartpole-ppo": { task: TASKS.cartpole, steps: 65536 },
  "pendulum-ppo": { task: TASKS.pendulum, steps: 204800 },
  cartpole: { task: TASKS.cartpole, steps: 60000 },
  pendulum: { task: TASKS.pendulum, steps: 20000 },
};
