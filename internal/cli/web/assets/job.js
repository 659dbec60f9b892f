import { Answers } from "./answers.js";
import { Chart } from "./canvas.js";
import { findings } from "./findings.js";
import { count, duration } from "./format.js";
import { StageGraph } from "./graph.js";
import { History } from "./history.js";
import { LogPanel } from "./logs.js";
import { Existence } from "./notices.js";
import { Card, hint, JobPhase, StreamLink, Terms } from "./parts.js";
import { fetchJSON, usePoll } from "./poll.js";
import { scatterPlot } from "./scatter.js";
import { TaskDetails, TaskTable } from "./tasks.js";
import { timeline } from "./timeline.js";
import { html, useEffect, useMemo, useState } from "./view.js";

const keys = { failed: "failed", retry: "retry", copy: "copy", lost: "output lost", incident: "loss noticed", idle: "built-in or stopped" };

function Charts({ update: { report, running = [] }, history, version, chosen, select }) {
  const [zoom, setZoom] = useState();
  const { stages } = report;
  const all = useMemo(() => {
    const now = Date.parse(report.created) + report.millis;
    const attempts = history.ended.concat(running.map((attempt) => ({ ...attempt, millis: Math.max(now - attempt.start, 0) })));
    return { attempts, incidents: history.incidents, stages, chosen, zoom };
  }, [version, history.ended.length, stages.length, chosen, zoom]);
  const ended = useMemo(() => ({ stages, attempts: history.ended.filter((attempt) => chosen === undefined || attempt.stage === chosen) }),
    [history.watch, history.ended.length, stages.length, chosen]);
  const extras = html`${Object.entries(keys).map(([key, text]) => html`<span class="key ${key}">${text}</span>`)}
    <span class="muted" id="attempts">${count(all.attempts.length, "attempt")}</span>
    ${zoom ? html`<button id="unzoom" onClick=${() => setZoom()}>Zoom out</button>` : hint("Drag to zoom")}`;
  return html`
    <${Card} title="Tasks by node" extras=${extras}><${Chart} create=${(signal) => timeline(signal, select, setZoom)} data=${all} /><//>
    <div class="pair">
      <${Card} title="Duration by input size" extras=${hint("Click a task for its log")}><${Chart} create=${(signal) => scatterPlot(signal, select)} data=${ended} /><//>
      <${Card} title="Diagnosis"><${Terms} id="diagnosis" rows=${findings(report)} /><//>
    </div>`;
}

function Job({ base, update, history }) {
  const { report, unread } = update;
  const [chosen, setChosen] = useState();
  const [picked, setPicked] = useState(null);
  const selection = useMemo(() => picked && { stage: picked.stage, index: picked.index, attempt: picked.attempt, step: picked.step }, [picked]);
  useEffect(() => void (picked && document.getElementById("task-details").scrollIntoView({ block: "center" })), [picked]);
  // version changes whenever a task may have: with each event, and with the time while any runs.
  const version = [update.watch, update.events, report.phase, update.running && report.millis].join();
  const stage = picked && report.stages[picked.stage];
  const steps = stage?.steps ?? [...new Set(report.stages.flatMap((each) => each.steps))];
  const facts = `${report.tasks ?? "no"} tasks${report.failedTasks ? `, ${report.failedTasks} failed` : ""} · ${duration(report.millis)} · ${duration(report.taskMillis)} in tasks`;
  return html`
    <div class="title">
      <h1>${report.name}</h1><${JobPhase} job=${report} />${hint(facts)}
      ${report.stream && hint(html`a batch of <${StreamLink} namespace=${report.namespace} name=${report.stream} />`)}
    </div>
    <${Answers} update=${update} base=${base} select=${setPicked} />
    ${unread && html`<p class="notice" id="unread" data-phase="Waiting">The tasks below may be out of date: ${unread.join("; ")}</p>`}
    <${StageGraph} report=${report} chosen=${chosen} choose=${(id) => setChosen(id === chosen ? undefined : id)} />
    <${Charts} update=${update} history=${history} version=${version} chosen=${chosen} select=${setPicked} />
    <${TaskTable} base=${base} stages=${report.stages} chosen=${chosen} version=${version} picked=${picked} select=${setPicked} />
    ${picked && html`<${TaskDetails} base=${base} picked=${picked} stage=${stage} version=${version} />`}
    <${LogPanel} base=${base} job=${report.uid} selection=${selection} steps=${steps} onClose=${() => setPicked(null)} />`;
}

export function JobPage({ namespace, name }) {
  const base = `api/jobs/${namespace}/${name}`;
  const [history] = useState(() => new History());
  const polled = usePoll(async (signal, previous) => {
    const update = await fetchJSON(`${base}?${history.query}`, signal, previous);
    if (update && update !== previous) history.take(update);
    return update;
  });
  return html`<${Existence} kind="job" name=${name} polled=${polled}><${Job} base=${base} update=${polled.value} history=${history} /><//>`;
}
