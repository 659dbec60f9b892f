import { chart, margin, prepare, rules, stageColour, ticks, timeStep } from "./canvas.js";
import { describe, duration, size } from "./format.js";

const height = 200;

// scatterPlot shows skew as points far to the right, and slow nodes as points above their neighbours.
export function scatterPlot(signal, choose) {
  let tasks = [];
  let stages, points;
  const element = chart("Duration of tasks by the size of their input", signal, draw, find, choose);

  function draw() {
    const { pen, width, theme } = prepare(element, height);
    const mostBytes = tasks.reduce((most, task) => Math.max(most, task.inputBytes), 8);
    const mostMillis = tasks.reduce((most, task) => Math.max(most, task.millis), 10);
    const x = (bytes) => Math.round(margin.left + 8 + (bytes / mostBytes) * (width - margin.left - margin.right - 8));
    const y = (millis) => Math.round(height - margin.bottom - (millis / mostMillis) * (height - margin.top - margin.bottom));

    rules(pen, theme, width, ticks(0, mostMillis, timeStep(mostMillis, 5)), y, duration);
    pen.textAlign = "center";
    for (const tick of ticks(0, mostBytes, 2 ** Math.ceil(Math.log2(mostBytes / 6)))) pen.fillText(size(tick), x(tick), height - 8);

    // Only one task is drawn at each spot.
    points = new Map(tasks.map((task) => [(x(task.inputBytes) >> 1) * height + (y(task.millis) >> 1), task]));
    points = [...points.values()].map((attempt) => ({ attempt, x: x(attempt.inputBytes), y: y(attempt.millis) }));
    const radius = points.length > 2000 ? 1.5 : 3.5;
    pen.globalAlpha = 0.75;
    for (const point of points) {
      pen.fillStyle = stageColour(point.attempt.stage);
      pen.beginPath();
      pen.arc(point.x, point.y, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }

  function find(x, y) {
    const attempt = points?.findLast((point) => Math.hypot(point.x - x, point.y - y) <= 4)?.attempt;
    return attempt && { attempt, text: describe(attempt, stages) };
  }

  return {
    element,
    show(data) {
      stages = data.stages;
      tasks = data.attempts.filter((attempt) => attempt.kind === "Run" && attempt.outcome === "Succeeded");
      draw();
    },
  };
}
