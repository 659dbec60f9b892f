import { chart, margin, prepare, rules, ticks, timeStep } from "./canvas.js";
import { count, duration, exactly, size } from "./format.js";

const height = 200;
const widestSlot = 28;
const markHeight = 7;

// parts name a batch's times, from the bottom of its bar, and their colours in the theme.
export const parts = ["listing", "waiting", "running", "publishing"];

const describe = (batch) => [
  `batch ${batch.batch}: ${duration(batch.millis)}, from ${new Date(batch.time).toLocaleString()}`,
  `${count(batch.records, "record")}, ${size(batch.bytes)}`,
  parts.map((part) => `${part} ${duration(batch[`${part}Millis`])}`).join(", "),
  ...(batch.slow?.causes ?? []).map((cause) => cause.message),
].join("\n");

// batchBars shows each batch's time, divided, and marks those that were slow.
export function batchBars(signal) {
  let batches = [];
  let slot;
  const element = chart("The time of each batch, divided", signal, draw, find);

  function draw() {
    const { pen, width, theme } = prepare(element, height);
    const most = batches.reduce((longest, batch) => Math.max(longest, batch.millis), 10);
    const y = (millis) => Math.round(height - margin.bottom - (millis / most) * (height - margin.top - margin.bottom - markHeight));
    rules(pen, theme, width, ticks(0, most, timeStep(most, 5)), y, exactly);

    slot = Math.min((width - margin.left) / batches.length, widestSlot);
    const [bar, labelEvery] = [slot > 4 ? slot * 0.8 : slot, Math.ceil(56 / slot)];
    pen.textAlign = "center";
    batches.forEach((batch, i) => {
      const x = margin.left + i * slot;
      let below = 0;
      for (const part of parts) {
        const top = below + batch[`${part}Millis`];
        pen.fillStyle = theme[part];
        pen.fillRect(x, y(top), bar, y(below) - y(top));
        below = top;
      }
      pen.fillStyle = theme.bad;
      if (batch.slow) pen.fillRect(x, y(below) - markHeight, Math.max(bar, 2), markHeight - 3);
      pen.fillStyle = theme.muted;
      if (batch.batch % labelEvery === 0 && x < width - margin.right) pen.fillText(batch.batch, x + bar / 2, height - 8);
    });
  }

  function find(x) {
    const batch = batches[Math.floor((x - margin.left) / slot)];
    return batch && { text: describe(batch) };
  }

  return {
    element,
    show(all) {
      batches = all;
      draw();
    },
  };
}
