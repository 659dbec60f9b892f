import { card, html, whenChanged } from "./dom.js";
import { count } from "./format.js";
import { fetchJSON, poll } from "./poll.js";

export function logPanel(path, signal) {
  const step = html("select", { id: "step", change: follow });
  const task = html("input", { id: "task", type: "number", min: 0, placeholder: "all", change: follow });
  const failed = html("input", { id: "failed", type: "checkbox", change: follow });
  const summary = html("span", { class: "muted" });
  const log = html("div", { class: "log", tabindex: 0 });
  const element = card("Logs", [summary, html("label", {}, "Step", step), html("label", {}, "Task", task), html("label", {}, failed, "Failures only")], log);

  const show = whenChanged(({ lines = [], total, gaps = [] }) => {
    const atEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 4;
    summary.textContent = [lines.length < total ? `the last ${lines.length} of ${count(total, "line")}` : count(total, "line"), ...gaps].join("; ");
    log.replaceChildren(...lines.map((line) => html("div", {},
      html("span", { class: "origin" }, `${new Date(line.time).toLocaleTimeString("en-GB")} ${line.step}/${line.index}${line.attempt > 1 ? `#${line.attempt}` : ""}  `),
      line.text)));
    if (atEnd) log.scrollTop = log.scrollHeight;
  });

  let following;
  function follow() {
    following?.abort();
    following = new AbortController();
    const until = AbortSignal.any([signal, following.signal]);
    const query = new URLSearchParams({ step: step.value, task: task.value, failed: failed.checked });
    poll(until, async () => show(await fetchJSON(`${path}/logs?${query}`, until)));
  }
  follow();

  return {
    element,
    offer: whenChanged((steps) => step.replaceChildren(new Option("all", ""), ...[...new Set(steps)].map((name) => new Option(name)))),
    // choose shows one task's log. It picks no step of a fused stage, since all those steps share the task.
    choose(steps, index) {
      [step.value, task.value, failed.checked] = [steps.length === 1 ? steps[0] : "", index, false];
      follow();
      element.scrollIntoView({ behavior: "smooth", block: "nearest" });
    },
  };
}
