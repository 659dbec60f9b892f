import { chart, prepare, stageColour, ticks, timeStep } from "./canvas.js";
import { count, describe, exactly, shorten } from "./format.js";

const margin = { top: 22, right: 14, node: 5 };
const tallestLane = 20;
const roomForLanes = 460;

// arrange packs each node's attempts into as few lanes as possible, each lane in order of time.
function arrange(attempts) {
  const byNode = Map.groupBy(attempts.toSorted((a, b) => a.start - b.start), (attempt) => attempt.node);
  const nodes = [...byNode.keys()].sort((a, b) => a.localeCompare(b, "en", { numeric: true })).map((name) => {
    const lanes = [];
    for (const attempt of byNode.get(name)) {
      const free = lanes.find((lane) => lane.at(-1).start + lane.at(-1).millis <= attempt.start + 1);
      if (free) free.push(attempt);
      else lanes.push([attempt]);
    }
    return { name, lanes };
  });
  const laneHeight = Math.min(tallestLane, roomForLanes / nodes.reduce((sum, node) => sum + node.lanes.length, 0));
  const padding = Math.min(margin.node, laneHeight);
  let bottom = margin.top;
  for (const node of nodes) {
    node.top = bottom;
    node.bottom = bottom += node.lanes.length * laneHeight + 2 * padding;
  }
  const first = attempts.reduce((time, attempt) => Math.min(time, attempt.start), Infinity);
  const last = attempts.reduce((time, attempt) => Math.max(time, attempt.start + attempt.millis), first + 1);
  return { nodes, laneHeight, padding, first, last, height: Math.ceil(Math.max(bottom, 60)) };
}

const markedWidth = 4;
const isMarked = (attempt) => attempt.outcome === "Failed" || attempt.redone || attempt.copy || attempt.attempt > 1;

function colour(attempt, theme) {
  if (attempt.outcome === "Failed") return theme.bad;
  const stopped = attempt.outcome && attempt.outcome !== "Succeeded";
  return stopped || attempt.kind !== "Run" ? theme.idle : stageColour(attempt.stage);
}

// hatch stripes an area. It uses no pattern, which needs a second canvas that the browser may refuse.
function hatch(pen, theme, area, width, height) {
  pen.save();
  pen.clip(area);
  Object.assign(pen, { strokeStyle: theme.warn, lineWidth: 2.2, globalAlpha: 1 }).beginPath();
  for (let x = 0; x < width + height; x += 6) {
    pen.moveTo(x, 0);
    pen.lineTo(x - height, height);
  }
  pen.stroke();
  pen.restore();
}

const incidentNames = { PodLost: "A pod was lost", NodeAvoided: "The node is avoided", NodeSlow: "The node is slow", Missed: "Events are missing" };

function describeIncident(incident) {
  const what = incident.type === "OutputLost" ? `The output of ${count(incident.count, "task")} was lost` : incidentNames[incident.type] ?? incident.type;
  return `${what}${incident.node ? ` (${incident.node})` : ""}\n${incident.message ?? ""}`;
}

// timeline calls setZoom with the times that were dragged over, and shows those in its data's zoom.
export function timeline(signal, choose, setZoom) {
  let data, layout, drag, scale;
  const element = chart("Tasks by node, over time", signal, draw, find, (attempt) => !drag?.moved && choose(attempt));

  function draw() {
    if (!layout?.nodes.length) return void prepare(element, 60);
    const { pen, width, theme } = prepare(element, layout.height);
    const left = Math.min(20 + layout.nodes.reduce((widest, node) => Math.max(widest, pen.measureText(node.name).width), 0), 190);
    const [from, to] = data.zoom ?? [layout.first, layout.last];
    const perMilli = (width - left - margin.right) / (to - from);
    scale = { left, x: (time) => left + (time - from) * perMilli, time: (x) => from + (x - left) / perMilli };

    drawFrame(pen, theme, width, from, to);
    pen.beginPath();
    pen.rect(left, 0, width - left, layout.height);
    pen.clip();
    drawAttempts(pen, theme, width, from, to);
    drawIncidents(pen, theme);
    if (drag?.active && drag.moved) {
      Object.assign(pen, { fillStyle: theme.accent, globalAlpha: 0.2 });
      pen.fillRect(drag.from, 0, drag.to - drag.from, layout.height);
    }
  }

  function drawFrame(pen, theme, width, from, to) {
    layout.nodes.forEach((node, i) => {
      pen.fillStyle = theme.band;
      if (i % 2 === 0) pen.fillRect(0, node.top, width, node.bottom - node.top);
      pen.fillStyle = theme.text;
      if (node.bottom - node.top >= 11) pen.fillText(shorten(node.name, 28), 6, (node.top + node.bottom) / 2);
    });
    pen.textAlign = "center";
    for (const tick of ticks(from - layout.first, to - layout.first, timeStep(to - from, width / 110))) {
      const x = Math.round(scale.x(layout.first + tick));
      pen.fillStyle = theme.line;
      pen.fillRect(x, margin.top - 5, 1, layout.height);
      pen.fillStyle = theme.muted;
      pen.fillText(exactly(tick), x, 8);
    }
  }

  // Bars that touch are drawn as one. Marked attempts go on top, wide enough to be seen.
  function drawAttempts(pen, theme, canvasWidth, from, to) {
    const height = layout.laneHeight > 6 ? layout.laneHeight - 3 : Math.max(layout.laneHeight - 0.5, 1);
    const opacity = (attempt) => (data.chosen !== undefined && attempt.stage !== data.chosen ? 0.15 : attempt.outcome ? 1 : 0.55);
    const marked = [];
    for (const node of layout.nodes) {
      node.lanes.forEach((lane, i) => {
        const y = node.top + layout.padding + i * layout.laneHeight + (layout.laneHeight - height) / 2;
        let run;
        const paint = () => {
          if (!run) return;
          [pen.fillStyle, pen.globalAlpha] = [run.colour, run.opacity];
          pen.fillRect(run.x, y, run.end - run.x, height);
        };
        for (const attempt of lane) {
          if (attempt.start > to || attempt.start + attempt.millis < from) continue;
          const [x, last] = [Math.round(scale.x(attempt.start)), Math.round(scale.x(attempt.start + attempt.millis))];
          const bar = { x, end: last - x > 3 ? last - 1 : Math.max(last, x + 1), colour: colour(attempt, theme), opacity: opacity(attempt) };
          if (isMarked(attempt)) {
            marked.push([attempt, x, y, Math.max(bar.end - x, markedWidth)]);
          } else if (run && x <= run.end && bar.colour === run.colour && bar.opacity === run.opacity) {
            run.end = Math.max(run.end, bar.end);
          } else {
            paint();
            run = bar;
          }
        }
        paint();
      });
    }
    const redone = new Path2D();
    for (const [attempt, x, y, width] of marked) if (attempt.redone) redone.rect(x, y, width, height);
    hatch(pen, theme, redone, canvasWidth, layout.height);
    for (const [attempt, x, y, width] of marked) {
      [pen.fillStyle, pen.globalAlpha] = [colour(attempt, theme), opacity(attempt)];
      if (!attempt.redone) pen.fillRect(x, y, width, height);
      if (attempt.outcome === "Failed" || !(attempt.copy || attempt.attempt > 1)) continue;
      Object.assign(pen, { strokeStyle: theme.text, lineWidth: 1.5 }).setLineDash(attempt.copy ? [3, 2] : []);
      pen.strokeRect(x + 0.75, y + 0.75, width - 1.5, Math.max(height - 1.5, 0));
    }
    pen.globalAlpha = 1;
  }

  function placeIncident(incident) {
    const node = layout.nodes.find(({ name }) => name === incident.node);
    return { x: Math.round(scale.x(Date.parse(incident.time))), top: node?.top ?? margin.top, bottom: node?.bottom ?? layout.height };
  }

  function drawIncidents(pen, theme) {
    for (const incident of data.incidents) {
      const { x, top, bottom } = placeIncident(incident);
      pen.fillStyle = incident.type.endsWith("Lost") ? theme.warn : theme.muted;
      pen.fillRect(x - 1, top, 2, bottom - top);
      pen.fill(new Path2D(`M${x - 6} ${top - 3}h12l-6 9z`));
    }
  }

  function find(x, y) {
    if (!scale || x < scale.left) return undefined;
    const incident = data.incidents.find((candidate) => {
      const at = placeIncident(candidate);
      return Math.abs(at.x - x) <= 4 && y >= at.top - 3 && y <= at.bottom;
    });
    if (incident) return { text: describeIncident(incident) };
    const node = layout.nodes.find(({ top, bottom }) => y >= top && y < bottom);
    const lane = node?.lanes[Math.floor((y - node.top - layout.padding) / layout.laneHeight)];
    const near = lane?.filter(({ start, millis }) => start <= scale.time(x + 1) && start + millis >= scale.time(x - 3));
    // Marked bars are painted over the others, and each over the one before it.
    const covers = ({ start, millis }) => scale.x(start) <= x + 1 && x < Math.max(scale.x(start + millis), scale.x(start) + markedWidth);
    const attempt = near?.findLast((candidate) => isMarked(candidate) && covers(candidate)) ?? near?.at(-1);
    return attempt && { attempt, text: describe(attempt, data.stages) };
  }

  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    drag = { from: event.offsetX, to: event.offsetX, active: true };
  });
  element.addEventListener("pointermove", (event) => {
    if (!drag?.active) return;
    Object.assign(drag, { to: event.offsetX, moved: Math.abs(event.offsetX - drag.from) > 6 });
    draw();
  });
  element.addEventListener("pointerup", () => {
    if (!drag?.active) return;
    drag.active = false;
    if (drag.moved && scale) {
      const [from, to] = [Math.min(drag.from, drag.to), Math.max(drag.from, drag.to)].map(scale.time);
      setZoom([from, Math.max(to, from + 5)]);
    }
    draw();
  });
  element.addEventListener("dblclick", () => setZoom());

  return {
    element,
    show(next) {
      [data, layout] = [next, arrange(next.attempts)];
      draw();
    },
  };
}
