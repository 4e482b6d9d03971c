// Agents and policies in JavaScript, over qflint/agent.h and qflint/policy.h. An observation is an
// array of numbers. An action is one too: a choice alone, or real values.
import createEngine from "./engine.js";

/**
 * @typedef {ArrayLike<number>} Values
 * @typedef {{observation: Values, action: Values, reward: number, next: Values,
 *            terminated: boolean, truncated: boolean}} Transition
 * @typedef {{observationSize: number, choices: number, actionSize: number}} Spaces
 */

const OBSERVATION_BYTES = 24;
const TRANSITION_BYTES = 72;

/** The WebAssembly module, and its memory. */
export class Engine {
  static async load() {
    return new Engine(await createEngine());
  }

  /** @param {import("./engine.js").Module} module */
  constructor(module) {
    this.module = module;
    this.error = this.allocate(512);
    this.result = this.allocate(4);
    this.latestView = new DataView(module.HEAPU8.buffer);
  }

  /** A view lasts only until the memory next grows. */
  get view() {
    const buffer = this.module.HEAPU8.buffer;
    if (this.latestView.buffer !== buffer) this.latestView = new DataView(buffer);
    return this.latestView;
  }

  /** @param {number} bytes */
  allocate(bytes) {
    const address = this.module._malloc(bytes);
    if (address === 0) throw new Error("out of memory");
    this.module.HEAPU8.fill(0, address, address + bytes);
    return address;
  }

  /**
   * Calls a function of the C interface, and throws its message if it fails.
   * @param {string} name
   * @param {(number | string)[]} values
   */
  call(name, ...values) {
    const inC = values.map((one) => (typeof one === "string" ? this.module.stringToNewUTF8(one) : one));
    const status = this.module[name](...inC, this.error);
    inC.forEach((address, i) => typeof values[i] === "string" && this.module._free(address));
    if (status !== 0) throw new Error(this.module.UTF8ToString(this.error));
  }

  /**
   * The same for one that makes something, which this gives.
   * @param {string} name
   * @param {(number | string)[]} values
   */
  create(name, ...values) {
    this.call(name, ...values, this.result);
    return this.view.getUint32(this.result, true);
  }

  /**
   * @param {number} info The address of a qflint_info.
   * @returns {Spaces}
   */
  spaces(info) {
    const [type, observationSize, choices, actionSize, parts] = [0, 4, 16, 20, 36].map((offset) =>
      this.view.getUint32(info + offset, true),
    );
    if (type !== 0 || parts !== 0) throw new Error("qflint.js takes only arrays of numbers");
    return { observationSize, choices, actionSize };
  }
}

/** Rows of floats in the engine's memory. */
class Rows {
  /**
   * @param {Engine} engine
   * @param {number} count
   * @param {number} width
   */
  constructor(engine, count, width) {
    this.engine = engine;
    this.width = width;
    this.address = engine.allocate(4 * count * width);
  }

  /**
   * Gives the row's address.
   * @param {number} row
   * @param {Values} values
   */
  write(row, values) {
    if (values.length !== this.width) {
      throw new Error(`expected ${this.width} values, but got ${values.length}`);
    }
    const view = this.engine.view;
    const start = this.address + 4 * row * this.width;
    for (let i = 0; i < this.width; ++i) view.setFloat32(start + 4 * i, values[i], true);
    return start;
  }

  /**
   * @param {number} row
   * @param {Values} values
   * @param {number} observation Its struct's address.
   */
  observe(row, values, observation) {
    this.engine.view.setUint32(observation, this.write(row, values), true);
    this.engine.view.setUint32(observation + 12, this.width, true);
  }

  /**
   * @param {number} row
   * @param {boolean} isChoice
   */
  read(row, isChoice) {
    const view = this.engine.view;
    const start = this.address + 4 * row * this.width;
    if (isChoice) return [view.getInt32(start, true)];
    const values = [];
    for (let i = 0; i < this.width; ++i) values.push(view.getFloat32(start + 4 * i, true));
    return values;
  }
}

/** An agent that learns in `environments` environments at once. */
export class Agent {
  /**
   * The last three are TOML, as qflint_agent_create takes them.
   * @param {Engine} engine
   * @param {string} settings
   * @param {string} observations
   * @param {string} actions
   */
  constructor(engine, settings, observations, actions) {
    this.engine = engine;
    this.handle = engine.create("_qflint_agent_create", settings, observations, actions);
    this.spaces = engine.spaces(engine.module._qflint_agent_info(this.handle));
    /** @type {number} */
    this.environments = engine.module._qflint_agent_environments(this.handle);
    this.observations = new Rows(engine, 2 * this.environments, this.spaces.observationSize);
    this.actions = new Rows(engine, this.environments, this.spaces.actionSize || 1);
    this.observationStructs = engine.allocate(OBSERVATION_BYTES * this.environments);
    this.transitionStructs = engine.allocate(TRANSITION_BYTES * this.environments);
  }

  /**
   * An action for each environment, with exploration.
   * @param {Values[]} observations
   */
  act(observations) {
    const { handle, observationStructs: structs, actions, spaces } = this;
    const count = this.expectOneEach(observations);
    observations.forEach((one, i) => this.observations.observe(i, one, structs + OBSERVATION_BYTES * i));
    if (spaces.choices > 0) {
      this.engine.call("_qflint_agent_act_discrete", handle, structs, count, 1, actions.address);
    } else {
      const size = count * spaces.actionSize;
      this.engine.call("_qflint_agent_act_continuous", handle, structs, count, 1, actions.address, size);
    }
    return observations.map((_, i) => actions.read(i, spaces.choices > 0));
  }

  /**
   * Stores a transition of each environment, and learns if that is due.
   * @param {Transition[]} steps
   */
  step(steps) {
    const count = this.expectOneEach(steps);
    const view = this.engine.view;
    steps.forEach((step, i) => {
      const struct = this.transitionStructs + TRANSITION_BYTES * i;
      this.observations.observe(2 * i, step.observation, struct);
      this.observations.observe(2 * i + 1, step.next, struct + OBSERVATION_BYTES);
      if (this.spaces.choices > 0) view.setInt32(struct + 52, step.action[0], true);
      else view.setUint32(struct + 48, this.actions.write(i, step.action), true);
      view.setFloat32(struct + 56, step.reward, true);
      view.setUint8(struct + 68, Number(step.terminated));
      view.setUint8(struct + 69, Number(step.truncated));
    });
    this.engine.call("_qflint_agent_step", this.handle, this.transitionStructs, count);
  }

  /** A copy of the greedy policy as it is now. */
  policy() {
    return new Policy(this.engine, this.engine.create("_qflint_agent_policy", this.handle));
  }

  free() {
    const { observations, actions, observationStructs, transitionStructs } = this;
    this.engine.module._qflint_agent_free(this.handle);
    for (const address of [observations.address, actions.address, observationStructs, transitionStructs]) {
      this.engine.module._free(address);
    }
  }

  /** @param {unknown[]} things */
  expectOneEach(things) {
    if (things.length === this.environments) return things.length;
    throw new Error(`expected ${this.environments} environments, but got ${things.length}`);
  }
}

/** A trained network that acts greedily in one environment. */
export class Policy {
  /**
   * From a policy file.
   * @param {Engine} engine
   * @param {Uint8Array} bytes
   */
  static fromBytes(engine, bytes) {
    const copy = engine.allocate(bytes.length);
    try {
      engine.module.HEAPU8.set(bytes, copy);
      return new Policy(engine, engine.create("_qflint_policy_from_bytes", copy, bytes.length));
    } finally {
      engine.module._free(copy);
    }
  }

  /**
   * @param {Engine} engine
   * @param {number} handle
   */
  constructor(engine, handle) {
    this.engine = engine;
    this.handle = handle;
    try {
      this.spaces = engine.spaces(engine.module._qflint_policy_info(handle));
      this.context = engine.create("_qflint_context_create", handle, 1);
    } catch (error) {
      engine.module._qflint_policy_free(handle);
      throw error;
    }
    this.observation = new Rows(engine, 1, this.spaces.observationSize);
    this.action = new Rows(engine, 1, this.spaces.actionSize || 1);
    this.struct = engine.allocate(OBSERVATION_BYTES);
  }

  /** @param {Values} observation */
  act(observation) {
    const { context, struct, action, spaces } = this;
    this.observation.observe(0, observation, struct);
    if (spaces.choices > 0) this.engine.call("_qflint_act_discrete", context, struct, 1, action.address);
    else this.engine.call("_qflint_act_continuous", context, struct, 1, action.address, action.width);
    return action.read(0, spaces.choices > 0);
  }

  /** Starts an episode. */
  reset() {
    this.engine.call("_qflint_reset", this.context, 0);
  }

  /**
   * A policy file, which every other build of qflint reads.
   * @returns {Uint8Array}
   */
  toBytes() {
    this.engine.call("_qflint_policy_save", this.handle, "/policy");
    return this.engine.module.FS.readFile("/policy");
  }

  free() {
    const module = this.engine.module;
    module._qflint_context_free(this.context);
    module._qflint_policy_free(this.handle);
    for (const address of [this.observation.address, this.action.address, this.struct]) module._free(address);
  }
}
