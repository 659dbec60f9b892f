import { chart, margin, prepare, rules, ticks, timeStep } from "./canvas.js";

const height = 150;
const day = 86_400_000;
const number = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
}

// linePlot shows values by the time of day. It says empty while it has none.
export function linePlot(label, empty, signal) {
  let points = [];
  let x;
  const element = chart(label, signal, draw, find);

  function draw() {
    const { pen, width, theme } = prepare(element, height);
    Object.assign(pen, { fillStyle: theme.muted, textAlign: "center" });
    if (!points.length) return pen.fillText(empty, width / 2, height / 2);
    const [from, to] = [points[0].time, Math.max(points.at(-1).time, points[0].time + 10_000)];
    const most = points.reduce((largest, point) => Math.max(largest, point.value), 0) || 4;
    x = (time) => margin.left + ((time - from) / (to - from)) * (width - margin.left - margin.right);
    const y = (value) => Math.round(height - margin.bottom - (value / most) * (height - margin.top - margin.bottom));
    for (const tick of ticks(from, to, timeStep(to - from, 5))) {
      pen.fillText(to - from > 4 * day ? new Date(tick).toLocaleDateString() : new Date(tick).toLocaleTimeString("en-GB"), x(tick), height - 8);
    }
    const whole = points.every((point) => Number.isInteger(point.value));
    rules(pen, theme, width, ticks(0, most, Math.max(roundStep(most / 4), whole ? 1 : 0)), y, number);

    Object.assign(pen, { strokeStyle: theme.accent, lineWidth: 2, lineJoin: "round", lineCap: "round" });
    pen.beginPath();
    for (const point of points) {
      if (point === points[0] || point.afterPause) pen.moveTo(x(point.time), y(point.value));
      pen.lineTo(x(point.time), y(point.value));
    }
    pen.stroke();
  }

  function find(at) {
    const distance = (point) => Math.abs(x(point.time) - at);
    const point = points.reduce((nearest, next) => (distance(next) < distance(nearest) ? next : nearest), points[0]);
    return point && { text: `${number(point.value)} at ${new Date(point.time).toLocaleString()}` };
  }

  return {
    element,
    show(all) {
      points = all;
      draw();
    },
  };
}
