import { card, heading, hint, html, terms, whenChanged } from "./dom.js";
import { count, duration, shorten, size } from "./format.js";
import { stageGraph } from "./graph.js";
import { streamLink } from "./list.js";
import { logPanel } from "./logs.js";
import { fetchJSON, poll } from "./poll.js";
import { scatterPlot } from "./scatter.js";
import { timeline } from "./timeline.js";

// History holds the attempts that have ended, and marks those whose work was done again.
class History {
  watch = "";
  ended = [];
  #succeeded = new Map();

  take(update) {
    if (update.from === 0) [this.ended, this.#succeeded] = [[], new Map()];
    this.watch = update.watch;
    for (const attempt of update.ended ?? []) {
      this.ended.push(attempt);
      if (attempt.kind !== "Run" || attempt.outcome !== "Succeeded") continue;
      const task = `${attempt.stage}/${attempt.index}`;
      const earlier = this.#succeeded.get(task);
      if (earlier) earlier.redone = true;
      this.#succeeded.set(task, attempt);
    }
  }
}

const mostGaps = 10;

// omissions lists the tasks of a stage that failed for good, were not run, or were reused.
function omissions({ pipeline, tasks, gaps = [], failed = 0, notRun, reused, notReused }) {
  const named = gaps.filter((gap) => gap.message).slice(0, mostGaps);
  return [
    ...named.map(({ indexes, input, message }) => ["Gap", `task ${indexes}${input ? `, input ${input}` : ""}: ${shorten(message, 500)}`]),
    failed > named.length && ["Gap", `${count(failed - named.length, "more task")} failed for good`],
    notRun && ["Not run", `${count(notRun, "task")}, whose parent task failed or whose files were removed`],
    reused && ["Reused", `${reused} of ${count(tasks, "task")}`],
    notReused && ["Not reused", notReused],
  ].filter(Boolean).map(([term, text]) => [term, `${pipeline}: ${text}`]);
}

function findings(report) {
  const name = (id) => report.stages[id].pipeline;
  const path = (report.criticalPath ?? []).map((leg) => `${name(leg.stage)} ${duration(leg.ranMillis)}`);
  const rows = [
    ...report.stages.flatMap(omissions),
    ...(path.length ? [["Critical path", path.join(" → ")]] : []),
    ...(report.skews ?? []).map(({ stage, largest, medianBytes, message }) => ["Skew", `${name(stage)}: ${
      largest ? `${largest.input ?? `task ${largest.index}`} read ${size(largest.inputBytes)}, against a median of ${size(medianBytes)}` : message}`]),
    ...(report.slowNodes ?? []).map((slow) => ["Slow node", slow.message ?? `${slow.node}: tasks took ${slow.factor.toFixed(1)} times as long as expected`]),
    ...(report.retries ?? []).map(({ stage, outcome, attempts, millis, last }) => [outcome,
      `${name(stage)}: ${count(attempts, "attempt")}, ${duration(millis)}${last.input ? `; input ${last.input}` : ""}${last.message ? `; ${shorten(last.message, 500)}` : ""}`]),
    ...(report.gaps ?? []).map((gap) => ["Not counted", gap]),
  ];
  return rows.length ? rows : [["Nothing yet", "no task has run"]];
}

const keys = { failed: "failed", retry: "retry", copy: "copy", lost: "output lost", incident: "loss noticed", idle: "built-in or stopped" };

export function jobPage(path, signal) {
  const history = new History();
  let latest, chosen;

  const owner = html("span", { class: "muted" });
  const [title, diagnosis] = [heading(owner), terms("diagnosis")];
  const total = html("span", { class: "muted", id: "attempts" });
  const logs = logPanel(path, signal);
  const showLogs = (attempt) => logs.choose(latest.report.stages[attempt.stage].steps, attempt.index);
  const [lanes, plot] = [timeline(signal, showLogs), scatterPlot(signal, showLogs)];
  const graph = stageGraph((stage) => {
    chosen = chosen === stage ? undefined : stage;
    render();
  });

  const showOwner = whenChanged((namespace, name) => name && owner.replaceChildren("a batch of ", streamLink({ namespace, name })));
  const showCharts = whenChanged(() => {
    const { report, running = [], incidents = [] } = latest;
    const now = Date.parse(report.created) + report.millis;
    const attempts = history.ended.concat(running.map((attempt) => ({ ...attempt, millis: Math.max(now - attempt.start, 0) })));
    lanes.show({ attempts, incidents, stages: report.stages, chosen });
    plot.show({ attempts: history.ended.filter((attempt) => chosen === undefined || attempt.stage === chosen), stages: report.stages });
    total.textContent = count(attempts.length, "attempt");
  });

  function render() {
    const { report, running, incidents } = latest;
    showOwner(report.namespace, report.stream);
    title.show(report.name, report.phase, `${report.tasks ?? "no"} tasks${report.failedTasks ? `, ${report.failedTasks} failed` : ""} · ${duration(report.millis)} · ${duration(report.taskMillis)} in tasks`, report.message);
    graph.show(report.stages, (report.criticalPath ?? []).map((leg) => leg.stage), chosen);
    diagnosis.show(findings(report));
    showCharts(history.watch, history.ended.length, incidents?.length, running && report.millis, chosen);
    logs.offer(report.stages.flatMap((stage) => stage.steps));
  }

  poll(signal, async () => {
    latest = await fetchJSON(`${path}?watch=${history.watch}&from=${history.ended.length}`, signal);
    history.take(latest);
    render();
  });

  return [
    ...title.elements,
    card("Stages", hint("The bold line is the critical path. Click a stage to pick it out."), graph.element),
    card("Tasks by node", [...Object.entries(keys).map(([key, text]) => html("span", { class: `key ${key}` }, text)), total, hint("Drag to zoom")], lanes.element),
    html("div", { class: "pair" }, card("Duration by input size", hint("Click a task for its log"), plot.element), card("Diagnosis", [], diagnosis.element)),
    logs.element,
  ];
}
