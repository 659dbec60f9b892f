// The cards at the top of a job's page, which answer why it has failed, waits or is slow, and what it has made.
import { count } from "./format.js";
import { Card, hint, Terms } from "./parts.js";
import { useFetched } from "./poll.js";
import { Cause, Input, useTask } from "./tasks.js";
import { html } from "./view.js";

const Advice = ({ text }) => html`<div class="advice">${text.split("\n").map((line) =>
  (line.startsWith("  ") ? html`<code>${line.trim()}</code>` : html`<div>${line}</div>`))}</div>`;

function FailedInput({ base, input, attempt, version }) {
  return html`<${Input} input=${input} parts=${useTask(base, attempt, version)?.parts} />`;
}

function Failure({ failure: { step, input, attempt, reason, cause }, advice, base, version, select }) {
  const extras = html`${hint(reason)}${attempt && html`<button onClick=${() => select(attempt)}>Show its log</button>`}`;
  return html`<${Card} title=${step ? `${step.includes(",") ? "Steps" : "Step"} ${step} failed` : "The job failed"} tone="Failed" extras=${extras}>
    <${Terms} rows=${[
      ["Input", input && html`<${attempt ? FailedInput : Input} base=${base} input=${input} attempt=${attempt} version=${version} />`],
      ["Cause", html`<${Cause} text=${cause || reason} />`],
      ["Task", attempt && `${attempt.index}, attempt ${attempt.attempt}, on node ${attempt.node}`],
      ["Next", advice && html`<${Advice} text=${advice} />`],
    ]} />
  <//>`;
}

function Gaps({ report, advice, select }) {
  const named = report.stages.flatMap(({ id, gaps = [] }) => gaps.filter((gap) => gap.message).map((gap) => ({ ...gap, stage: id })));
  const more = (report.failedTasks ?? 0) - named.length;
  const rows = named.map(({ stage, step, indexes, input, message }) => [
    html`<button class="link" onClick=${() => select({ stage, index: Number(indexes), step })}>${step}, task ${indexes}</button>`,
    html`${input && html`<${Input} input=${input} />`}<div>${message}</div>`,
  ]);
  return html`<${Card} id="gaps" tone="Waiting" title=${report.failedTasks ? `Gaps: ${count(report.failedTasks, "task")} failed for good` : "Gaps"}>
    <div class="bounded"><${Terms} rows=${rows} /></div>
    ${!report.failedTasks && html`<p>${report.message}</p>`}
    ${more > 0 && html`<p>The table of tasks has ${more.toLocaleString("en")} more.</p>`}
    ${advice && html`<${Advice} text=${advice} />`}
  <//>`;
}

function Outputs({ base, report }) {
  const { answer } = useFetched(`${base}/outputs`, report.uid);
  if (!answer) return null;
  if (!answer.length) {
    return html`<${Card} id="outputs" title="Results" tone="Succeeded">
      <p>No step has <code>write</code>, <code>collect</code> or <code>keepOutput</code>. What the last steps printed is in the log below.</p><//>`;
  }
  return html`<${Card} id="outputs" title="Results" tone="Succeeded"><${Terms} rows=${answer.map(({ step, path, result, command }) => [step, html`
    ${path && html`<div>Written to <code><bdi>${path}</bdi></code></div>`}
    ${command && html`<div class="advice">Kept until the job is deleted. To print it:<code>${command}</code></div>`}
    ${result === "" ? hint("The result is empty.") : result && html`<pre tabindex="0">${result}</pre>`}`])} /><//>`;
}

export function Answers({ update: { report, advice, events }, base, select }) {
  const { failures = [], skews = [] } = report;
  // A single gap that has failed the job needs no second card.
  const hasGaps = report.failedTasks > Math.min(failures.filter((failure) => failure.input && report.stages[failure.stage].failed).length, 1) || report.reason === "SucceededWithGaps";
  const explained = failures.length > 0 || report.reason === "SucceededWithGaps";
  return html`
    ${failures.map((failure, i) => html`<${Failure} key=${failure.stage} failure=${failure} advice=${i === 0 && advice} base=${base} version=${events} select=${select} />`)}
    ${report.message && (report.waiting || !explained) && html`<${Card} id="waiting" tone="Waiting" title=${report.waiting ? "This job is waiting" : report.phase} extras=${hint(report.reason)}>
      <p>${report.message}</p><//>`}
    ${hasGaps && html`<${Gaps} report=${report} advice=${!failures.length && advice} select=${select} />`}
    ${report.phase === "Succeeded" && html`<${Outputs} base=${base} report=${report} />`}
    ${skews.map(({ stage, summary, remedy, largest }) => html`
      <${Card} key=${stage} kind="skew" tone="Waiting" title="Skew in ${report.stages[stage].pipeline}" extras=${largest && html`<button onClick=${() => select(largest)}>Show the task</button>`}>
        <${Terms} rows=${[["Input", summary], ["Remedy", remedy]]} />
      <//>`)}`;
}
