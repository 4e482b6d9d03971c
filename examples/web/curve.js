// The learning curve: a dot for each episode of training, and a line for the greedy policy's score.

/** @typedef {import("./worker.js").Point} Point */

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{task: import("./tasks.js").TaskInfo, steps: number}} lesson
 * @param {Point[]} episodes
 * @param {Point[]} scores
 */
export function drawCurve(canvas, { task, steps }, episodes, scores) {
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const [left, top, right, bottom] = [100, 24, canvas.width - 24, canvas.height - 56];
  const [low, high] = task.returns;
  const xOf = (/** @type {number} */ step) => left + ((right - left) * step) / steps;
  const yOf = (/** @type {number} */ value) =>
    bottom - ((bottom - top) * (Math.max(value, low) - low)) / (high - low);

  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.font = "24px system-ui, sans-serif";
  pen.textAlign = "right";
  for (let line = 0; line <= 4; ++line) {
    const value = low + ((high - low) * line) / 4;
    pen.fillStyle = "#e3e6ea";
    pen.fillRect(left, yOf(value), right - left, 2);
    pen.fillStyle = "#59636e";
    pen.fillText(value.toLocaleString("en"), left - 14, yOf(value) + 9);
  }
  pen.fillText("0", left + 8, bottom + 40);
  pen.fillText(`${steps.toLocaleString("en")} steps`, right, bottom + 40);

  pen.fillStyle = "#d9772b66";
  for (const [step, value] of episodes) pen.fillRect(xOf(step) - 2, yOf(value) - 2, 5, 5);
  pen.strokeStyle = "#1f66c1";
  pen.lineWidth = 5;
  pen.lineJoin = "round";
  pen.beginPath();
  for (const [step, value] of scores) pen.lineTo(xOf(step), yOf(value));
  pen.stroke();
}
