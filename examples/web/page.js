// The page: its controls, the worker that learns, and the stage that plays the latest policy.
import { drawCurve } from "./curve.js";
import { Engine, Policy } from "./qflint.js";
import { Stage } from "./stage.js";
import { LESSONS, TASKS } from "./tasks.js";

/** @typedef {import("./worker.js").Point} Point */

const LARGEST_FILE = 50e6;

const element = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));
const input = (/** @type {string} */ id) => /** @type {HTMLInputElement} */ (element(id));
const canvas = (/** @type {string} */ id) => /** @type {HTMLCanvasElement} */ (element(id));

/**
 * @param {string} id
 * @param {string} text
 */
function say(id, text) {
  element(id).textContent = text;
}

class Page {
  /** @param {Engine} engine */
  constructor(engine) {
    this.engine = engine;
    this.stage = new Stage(canvas("stage"), TASKS.cartpole);
    /** @type {Worker | null} */
    this.worker = null;
  }

  /** Starts a new agent, in place of any that is learning. */
  learn() {
    if (!input("seed").reportValidity()) return;
    const preset = input("lesson").value;
    const lesson = LESSONS[preset];
    const episodes = /** @type {Point[]} */ ([]);
    const scores = /** @type {Point[]} */ ([]);
    let solved = "";
    this.stop();
    this.stage.show(lesson.task, null);
    drawCurve(canvas("curve"), lesson, episodes, scores);
    say("status", "Starting.");

    this.worker = new Worker("worker.js", { type: "module" });
    this.worker.onerror = () => say("problem", "The worker could not be started.");
    this.worker.onmessage = (event) => {
      if (event.data.error) return say("problem", `Learning failed: ${event.data.error}.`);
      const report = /** @type {import("./worker.js").Report} */ (event.data);
      episodes.push(...report.episodes);
      scores.push([report.steps, report.score]);
      drawCurve(canvas("curve"), lesson, episodes, scores);
      this.stage.show(lesson.task, Policy.fromBytes(this.engine, report.policy));
      const time = `${report.seconds.toFixed(1)} s`;
      if (!solved && report.score >= lesson.task.goal) solved = ` Solved after ${time}.`;
      const progress = `${report.steps.toLocaleString("en")} steps in ${time}`;
      const score = `The score is ${report.score.toFixed(0)}.`;
      say("status", `${report.done ? "Finished" : "Learning"}: ${progress}. ${score}${solved}`);
    };
    this.worker.postMessage({ preset, seed: input("seed").valueAsNumber, paced: input("paced").checked });
  }

  stop() {
    if (this.worker) this.worker.terminate();
    say("problem", "");
  }

  save() {
    if (!this.stage.policy) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([this.stage.policy.toBytes()]));
    link.download = `${this.stage.task.name.toLowerCase()}.safetensors`;
    link.click();
    URL.revokeObjectURL(link.href);
  }

  /**
   * A file that is refused leaves everything as it was.
   * @param {File} file
   */
  async load(file) {
    if (file.size > LARGEST_FILE) throw new Error(`it is larger than ${LARGEST_FILE / 1e6} MB`);
    const policy = Policy.fromBytes(this.engine, new Uint8Array(await file.arrayBuffer()));
    const spaces = JSON.stringify(policy.spaces);
    const task = Object.values(TASKS).find((one) => JSON.stringify(one.spaces) === spaces);
    if (!task) {
      policy.free();
      throw new Error("its observations and actions are not those of CartPole or Pendulum");
    }
    this.stop();
    this.stage.show(task, policy);
    const curve = canvas("curve");
    /** @type {CanvasRenderingContext2D} */ (curve.getContext("2d")).clearRect(0, 0, curve.width, curve.height);
    say("status", `Playing ${task.name} with ${file.name}.`);
  }

  /** @param {number} now */
  animate(now) {
    requestAnimationFrame((later) => this.animate(later));
    try {
      this.stage.advance(now);
    } catch (error) {
      this.stage.show(this.stage.task, null);
      say("problem", `The policy cannot act: ${/** @type {Error} */ (error).message}.`);
    }
    this.stage.draw(now);
  }
}

/** @param {Page} page */
function connect(page) {
  element("learn").onclick = element("lesson").onchange = () => page.learn();
  element("save").onclick = () => page.save();
  element("load").onclick = () => element("file").click();
  element("file").onchange = () => {
    const [file] = Array.from(input("file").files || []);
    input("file").value = "";
    if (!file) return;
    page.load(file).catch((error) => say("problem", `${file.name} was not loaded: ${error.message}.`));
  };
  element("left").onclick = () => page.stage.push(-1);
  element("right").onclick = () => page.stage.push(1);
  element("stage").onpointerdown = (event) =>
    page.stage.push(2 * event.offsetX < element("stage").clientWidth ? 1 : -1);
  document.onkeydown = (event) => {
    if (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement) return;
    if (event.key === "ArrowLeft") page.stage.push(-1);
    if (event.key === "ArrowRight") page.stage.push(1);
  };
}

/** It is exported so that a console, or a test, can look at it. */
export const started = Engine.load().then((engine) => {
  const page = new Page(engine);
  connect(page);
  page.learn();
  page.animate(performance.now());
  return page;
});
started.catch((error) => say("problem", `qflint could not start in this browser: ${error.message}`));
