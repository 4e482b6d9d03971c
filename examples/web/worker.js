// Trains one agent, away from the page's thread, and sends its returns and its policy as it goes.
import { Agent, Engine } from "./qflint.js";
import { LESSONS, seeded } from "./tasks.js";

/**
 * @typedef {{preset: string, seed: number, paced: boolean}} Order
 * @typedef {[steps: number, value: number]} Point
 * @typedef {{steps: number, seconds: number, episodes: Point[], score: number, policy: Uint8Array,
 *            done: boolean}} Report
 */

const REPORTS = 32;
const PACED_SECONDS = 16;
const EVALUATION_EPISODES = 20;

/**
 * The mean return of greedy episodes, which start alike each time.
 * @param {import("./qflint.js").Policy} policy
 * @param {import("./tasks.js").TaskInfo} task
 */
function evaluate(policy, task) {
  const random = seeded(-1);
  let total = 0;
  for (let episode = 0; episode < EVALUATION_EPISODES; ++episode) {
    const game = new task.Kind(random);
    policy.reset();
    for (let over = false; !over; ) {
      const { reward, terminated } = game.step(policy.act(game.observe()));
      total += reward;
      over = terminated || game.steps === task.timeLimit;
    }
  }
  return total / EVALUATION_EPISODES;
}

/** @param {Order} order */
async function train({ preset, seed, paced }) {
  const start = performance.now();
  const { task, steps: lastStep } = LESSONS[preset];
  const settings = `preset = "${preset}"\nseed = ${seed}`;
  const agent = new Agent(await Engine.load(), settings, task.observationSpace, task.actionSpace);
  const random = seeded(seed);
  const games = Array.from({ length: agent.environments }, () => new task.Kind(random));
  const returns = games.map(() => 0);

  let steps = 0;
  for (let report = 0; report <= REPORTS; ++report) {
    /** @type {Point[]} */
    const episodes = [];
    for (; steps < (lastStep * report) / REPORTS; steps += games.length) {
      const observations = games.map((game) => game.observe());
      const transitions = agent.act(observations).map((action, i) => {
        const game = games[i];
        const { reward, terminated } = game.step(action);
        const truncated = game.steps === task.timeLimit;
        returns[i] += reward;
        if (terminated || truncated) {
          episodes.push([steps, returns[i]]);
          games[i] = new task.Kind(random);
          returns[i] = 0;
        }
        return { observation: observations[i], action, reward, next: game.observe(), terminated, truncated };
      });
      agent.step(transitions);
    }

    const policy = agent.policy();
    const score = evaluate(policy, task);
    const early = start + (1000 * PACED_SECONDS * report) / REPORTS - performance.now();
    if (paced && early > 0) await new Promise((wake) => setTimeout(wake, early));
    const seconds = (performance.now() - start) / 1000;
    postMessage({ steps, seconds, episodes, score, policy: policy.toBytes(), done: report === REPORTS });
    policy.free();
  }
  agent.free();
}

onmessage = (event) => train(event.data).catch((error) => postMessage({ error: error.message }));
