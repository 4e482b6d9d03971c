// Plays a policy in real time, and draws it.
import { CartPole } from "./tasks.js";

export class Stage {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./tasks.js").TaskInfo} task
   */
  constructor(canvas, task) {
    this.canvas = canvas;
    this.task = task;
    this.game = new task.Kind(Math.random);
    /** @type {import("./qflint.js").Policy | null} */
    this.policy = null;
    this.playedUntil = performance.now();
    this.latestPush = { direction: 0, time: 0 };
  }

  /**
   * @param {import("./tasks.js").TaskInfo} task
   * @param {import("./qflint.js").Policy | null} policy
   */
  show(task, policy) {
    if (this.policy) this.policy.free();
    if (task !== this.task || !this.policy) this.game = new task.Kind(Math.random);
    this.task = task;
    this.policy = policy;
  }

  /** @param {number} direction */
  push(direction) {
    this.game.push(direction);
    this.latestPush = { direction, time: performance.now() };
  }

  /**
   * Takes the steps that are due. There is no time limit here.
   * @param {number} now
   */
  advance(now) {
    const period = 1000 / this.task.stepsPerSecond;
    this.playedUntil = Math.max(this.playedUntil, now - 200); // A hidden tab has nothing to catch up.
    for (; this.playedUntil + period <= now; this.playedUntil += period) {
      if (!this.policy || !this.game.step(this.policy.act(this.game.observe())).terminated) continue;
      this.game = new this.task.Kind(Math.random);
      this.policy.reset();
    }
  }

  /** @param {number} now */
  draw(now) {
    const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const { width, height } = this.canvas;
    const onCart = this.game instanceof CartPole;
    const metre = width / 5.6;
    const x = width / 2 + this.game.x * metre;
    const y = onCart ? 0.74 * height : height / 2;
    const length = (onCart ? 0.5 : 0.4) * height;
    const tipX = x + length * Math.sin(this.game.angle);
    const tipY = y - length * Math.cos(this.game.angle);

    pen.clearRect(0, 0, width, height);
    pen.fillStyle = "#39424e";
    if (onCart) {
      pen.fillRect(width / 2 - 2.75 * metre, y + 44, 5.5 * metre, 4);
      pen.fillRect(x - 0.35 * metre, y - 8, 0.7 * metre, 52);
    }
    pen.strokeStyle = "#d9772b";
    pen.lineWidth = 18;
    pen.lineCap = "round";
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(tipX, tipY);
    pen.stroke();
    pen.beginPath();
    pen.arc(x, y, 6, 0, 2 * Math.PI);
    pen.fill();

    const { direction, time } = this.latestPush;
    if (now - time > 400 || direction === 0) return;
    pen.font = "56px sans-serif";
    pen.textAlign = "center";
    pen.fillText(direction > 0 ? "→" : "←", tipX - 56 * direction, tipY + 24);
  }
}
