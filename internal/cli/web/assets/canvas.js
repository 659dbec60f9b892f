import { showTip } from "./tip.js";
import { html, useLayoutEffect, useRef } from "./view.js";

// Red and orange are left out here, because they mark what went wrong.
const stageColours = ["#4c94ec", "#2fb5a0", "#9b7fe8", "#7fb842", "#3fb4dc", "#d178c4", "#6674d8", "#4aa568"];

export const stageColour = (stage) => stageColours[stage % stageColours.length];

// Chart puts a plot in the page, and paints it again when data changes. create(signal) is called once, and returns
// {element, show(data)}.
export function Chart({ create, data }) {
  const [frame, plot] = [useRef(), useRef()];
  useLayoutEffect(() => {
    const leave = new AbortController();
    plot.current = create(leave.signal);
    frame.current.append(plot.current.element);
    return () => leave.abort();
  }, []);
  useLayoutEffect(() => void plot.current.show(data), [data]);
  return html`<div ref=${frame} />`;
}

// chart returns a canvas that is drawn again when its width or the theme changes.
// find(x, y) gives what is under the pointer, as {text, attempt}.
export function chart(label, signal, draw, find, choose) {
  const element = Object.assign(document.createElement("canvas"), {
    role: "img", ariaLabel: label,
    onpointermove: (event) => showTip(event, find(event.offsetX, event.offsetY)?.text),
    onpointerleave: () => showTip(),
    onclick: (event) => {
      const attempt = find(event.offsetX, event.offsetY)?.attempt;
      if (attempt?.kind === "Run") choose(attempt);
    },
  });
  // A canvas that has left the page has no width, and no theme to be drawn in.
  const resizing = new ResizeObserver(() => element.width !== pixels(element.clientWidth) && requestAnimationFrame(() => element.isConnected && draw()));
  resizing.observe(element);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw, { signal });
  signal.addEventListener("abort", () => {
    resizing.disconnect();
    showTip();
  });
  return element;
}

const pixels = (length) => Math.round(length * devicePixelRatio);

// prepare clears a canvas, and returns its context in CSS pixels and the theme's colours.
export function prepare(canvas, height) {
  canvas.style.height = `${height}px`;
  const width = canvas.clientWidth;
  [canvas.width, canvas.height] = [pixels(width), pixels(height)];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
  const style = getComputedStyle(canvas);
  const names = ["text", "muted", "line", "band", "card", "bad", "warn", "idle", "accent", "listing", "waiting", "running", "publishing"];
  return { pen, width, theme: Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()])) };
}

// margin is that of the plots with an axis on the left.
export const margin = { left: 52, right: 30, top: 10, bottom: 24 };

// rules draws a line across such a plot for each value, and labels it.
export function rules(pen, theme, width, values, y, label) {
  pen.textAlign = "right";
  for (const value of values) {
    pen.fillStyle = theme.line;
    pen.fillRect(margin.left, y(value), width - margin.left, 1);
    pen.fillStyle = theme.muted;
    pen.fillText(label(value), margin.left - 8, y(value));
  }
}

const timeSteps = [1, 2, 5, 10, 20, 50, 100, 200, 500, ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => seconds * 1000)];

export const timeStep = (span, most) => timeSteps.find((step) => span / step <= most) ?? Math.ceil(span / most / 3_600_000) * 3_600_000;

export function ticks(from, to, step) {
  const values = [];
  for (let value = Math.ceil(from / step) * step; value <= to; value += step) values.push(value);
  return values;
}
