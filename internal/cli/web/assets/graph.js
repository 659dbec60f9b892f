import { stageColour } from "./canvas.js";
import { html, svg, whenChanged } from "./dom.js";
import { duration, shorten } from "./format.js";

const box = { width: 232, height: 72, across: 56, down: 12, padding: 12 };

// place puts each stage one column after its last parent. Parents have lower ids.
function place(stages) {
  const places = [];
  const filled = [];
  for (const { parents = [] } of stages) {
    const column = Math.max(-1, ...parents.map((parent) => places[parent].column)) + 1;
    filled[column] = (filled[column] ?? 0) + 1;
    places.push({ column, row: filled[column] - 1 });
  }
  const rows = Math.max(1, ...filled);
  for (const at of places) {
    at.x = 1 + at.column * (box.width + box.across);
    at.y = 1 + (at.row + (rows - filled[at.column]) / 2) * (box.height + box.down);
  }
  return { places, width: Math.max(filled.length * (box.width + box.across) - box.across + 2, 0), height: rows * (box.height + box.down) - box.down + 2 };
}

function edge(from, to, critical) {
  const [x1, y1, x2, y2] = [from.x + box.width, from.y + box.height / 2, to.x, to.y + box.height / 2];
  const bend = box.across / 2;
  return svg("path", { class: critical ? "edge critical" : "edge", d: `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4` });
}

function node(stage, at, chosen, choose) {
  const [left, right] = [box.padding, box.width - box.padding];
  const finished = ["Succeeded", "Skipped"].includes(stage.phase);
  const share = finished ? 1 : stage.succeeded / Math.max(stage.tasks, 1);
  const bar = { x: left, y: 33, height: 5, rx: 2.5 };
  const facts = [`${stage.succeeded}/${stage.tasks}`, stage.failed && `${stage.failed} failed`, !stage.failed && stage.longestMillis && `median ${duration(stage.medianMillis)}`, stage.attempts > 1 && `run ${stage.attempts}×`];
  return svg("g", {
    class: chosen ? "stage chosen" : "stage", "data-phase": stage.phase, transform: `translate(${at.x} ${at.y})`, role: "button", tabindex: 0,
    click: () => choose(stage.id), keydown: (event) => event.key === "Enter" && choose(stage.id),
  },
  svg("title", {}, [stage.name, stage.pipeline, stage.message].filter(Boolean).join("\n")),
  svg("rect", { class: "box", width: box.width, height: box.height, rx: 8 }),
  svg("rect", { x: left, y: 13, width: 10, height: 10, rx: 2, fill: stageColour(stage.id) }),
  svg("text", { class: "name", x: left + 16, y: 22.5 }, shorten(stage.pipeline, 14)),
  svg("text", { class: "state", x: right, y: 22.5, "text-anchor": "end" }, stage.phase),
  svg("rect", { ...bar, class: "track", width: right - left }),
  svg("rect", { ...bar, class: "done", width: (right - left) * Math.min(share, 1) }),
  svg("text", { x: left, y: 58 }, facts.filter(Boolean).join(" · ")));
}

export function stageGraph(choose) {
  const element = html("div", { class: "graph" });
  const show = whenChanged((stages, critical, chosen) => {
    const { places, width, height } = place(stages);
    const isCritical = (parent, child) => critical.indexOf(child) > 0 && critical[critical.indexOf(child) - 1] === parent;
    element.replaceChildren(svg("svg", { width, height },
      stages.flatMap(({ id, parents = [] }) => parents.map((parent) => edge(places[parent], places[id], isCritical(parent, id)))),
      stages.map((stage) => node(stage, places[stage.id], stage.id === chosen, choose))));
  });
  return { element, show };
}
