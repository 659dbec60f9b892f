// The graph of stages. The browser lays out the boxes, so that names of any length fit, and the edges follow them.
import { stageColour } from "./canvas.js";
import { duration } from "./format.js";
import { Card, hint } from "./parts.js";
import { html, useLayoutEffect, useRef, useState } from "./view.js";

const zooms = { least: 0.05, most: 2, step: 1.25 };

// arrange puts each stage one column after its last parent. Parents have lower ids.
function arrange(stages) {
  const [depths, columns] = [[], []];
  for (const stage of stages) {
    depths[stage.id] = Math.max(-1, ...(stage.parents ?? []).map((parent) => depths[parent])) + 1;
    (columns[depths[stage.id]] ??= []).push(stage);
  }
  return columns;
}

function edge(from, to) {
  const [x1, y1, x2, y2] = [from.offsetLeft + from.offsetWidth, from.offsetTop + from.offsetHeight / 2, to.offsetLeft, to.offsetTop + to.offsetHeight / 2];
  return `M${x1} ${y1}C${x1 + 24} ${y1} ${x2 - 24} ${y2} ${x2} ${y2}m-6 -4l6 4l-6 4`;
}

function Stage({ stage, failedStep, chosen, choose }) {
  const finished = stage.phase === "Succeeded" || (stage.phase === "Skipped" && !["JobFailed", "ParentFailed"].includes(stage.reason));
  const share = finished ? 1 : Math.min(stage.succeeded / Math.max(stage.tasks, 1), 1);
  const facts = [stage.tasks > 0 && `${stage.succeeded}/${stage.tasks}`, stage.failed && `${stage.failed} failed`,
    stage.succeeded > (stage.reused ?? 0) && stage.longestMillis && `median ${duration(stage.medianMillis)}`, stage.attempts > 1 && `run ${stage.attempts}×`];
  return html`<button class=${chosen ? "stage chosen" : "stage"} data-id=${stage.id} data-phase=${stage.phase} aria-pressed=${chosen}
      title=${[stage.name, stage.message].filter(Boolean).join("\n")} onClick=${() => choose(stage.id)}>
    ${stage.pipeline.split(",").map((step) => html`<span class=${step === failedStep ? "step blamed" : "step"}>
      <i style=${{ background: stageColour(stage.id) }} /><span class="name">${step}</span>${step === failedStep && stage.steps.length > 1 && html`<small>failed</small>`}</span>`)}
    <span class="track"><span style=${{ width: `${100 * share}%` }} /></span>
    <span class="facts"><span class="state">${stage.phase}</span>${facts.filter(Boolean).join(" · ")}</span>
  </button>`;
}

export function StageGraph({ report: { stages, criticalPath = [], failures = [] }, chosen, choose }) {
  const [frame, sheet, middle] = [useRef(), useRef(), useRef()];
  const [zoom, setZoom] = useState(1);
  const [drawn, setDrawn] = useState({ width: 0, height: 0, edges: [] });
  const box = (id) => sheet.current.querySelector(`[data-id="${id}"]`);
  const centre = ([x, y]) => frame.current.scrollTo(x * zoom - frame.current.clientWidth / 2, y * zoom - frame.current.clientHeight / 2);

  useLayoutEffect(() => {
    const path = criticalPath.map((leg) => leg.stage);
    const edges = stages.flatMap(({ id, parents = [] }) => parents.map((parent) => ({ d: edge(box(parent), box(id)), critical: path[path.indexOf(id) - 1] === parent })));
    setDrawn({ width: sheet.current.offsetWidth, height: sheet.current.offsetHeight, edges });
  }, [stages]);

  // The graph moves by itself only when it first has a size, and when a stage fails.
  const failed = failures.find((failure) => failure.stage !== undefined)?.stage;
  useLayoutEffect(() => {
    const wanted = box(failed ?? stages.find((stage) => stage.phase === "Running")?.id);
    if (wanted) centre([wanted.offsetLeft + wanted.offsetWidth / 2, wanted.offsetTop + wanted.offsetHeight / 2]);
  }, [failed, drawn.width > 0]);
  useLayoutEffect(() => void (middle.current && centre(middle.current)), [zoom]);

  function zoomTo(next) {
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = frame.current;
    middle.current = [(scrollLeft + clientWidth / 2) / zoom, (scrollTop + clientHeight / 2) / zoom];
    setZoom(Math.min(Math.max(next, zooms.least), zooms.most));
  }
  function wheel(event) {
    if (!event.ctrlKey) return;
    event.preventDefault();
    zoomTo(zoom * zooms.step ** Math.max(Math.min(-event.deltaY / 50, 1), -1));
  }
  function pan(event) {
    if (event.buttons !== 1 || event.pointerType !== "mouse") return;
    frame.current.scrollBy(-event.movementX, -event.movementY);
    if (Math.abs(event.movementX) + Math.abs(event.movementY) > 3) frame.current.setPointerCapture(event.pointerId); // A drag then clicks no stage.
  }

  const extras = html`${hint("The bold line is the critical path. Click a stage to pick out its tasks.")}<span class="buttons">
    <button aria-label="Zoom out" onClick=${() => zoomTo(zoom / zooms.step)}>−</button>
    <button id="graph-zoom" title="Back to the full size" onClick=${() => zoomTo(1)}>${Math.round(100 * zoom)}%</button>
    <button aria-label="Zoom in" onClick=${() => zoomTo(zoom * zooms.step)}>+</button>
    <button id="graph-fit" onClick=${() => zoomTo(Math.min(frame.current.clientWidth / drawn.width, frame.current.clientHeight / drawn.height, 1))}>Fit</button></span>`;
  return html`<${Card} title="Stages" extras=${extras}>
    <div class="graph" ref=${frame} onWheel=${wheel} onPointerMove=${pan}>
      <div class="extent" style=${{ width: `${drawn.width * zoom}px`, height: `${drawn.height * zoom}px` }}>
        <div class="sheet" ref=${sheet} style=${{ transform: `scale(${zoom})` }}>
          <svg aria-hidden="true">${drawn.edges.map(({ d, critical }) => html`<path class=${critical ? "edge critical" : "edge"} d=${d} />`)}</svg>
          ${arrange(stages).map((column) => html`<div class="column">${column.map((stage) => html`<${Stage} key=${stage.id} stage=${stage}
            failedStep=${failures.find((failure) => failure.stage === stage.id)?.step} chosen=${stage.id === chosen} choose=${choose} />`)}</div>`)}
        </div>
      </div>
    </div>
  <//>`;
}
