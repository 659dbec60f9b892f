// The table of tasks, and one task in full. The server searches and sorts, and sends one page.
import { count, duration } from "./format.js";
import { Card, hint, Phase, Terms } from "./parts.js";
import { useFetched } from "./poll.js";
import { html, useEffect, useState } from "./view.js";

const mostParts = 200;

export const Cause = ({ text }) => html`<pre class="cause" tabindex="0">${text}</pre>`;

export const Input = ({ input, parts }) => html`<code><bdi>${input}</bdi></code>${parts && html`
  <pre tabindex="0">${parts.slice(0, mostParts).join("\n")}${parts.length > mostParts && `\nand ${count(parts.length - mostParts, "more file")}`}</pre>`}`;

const inputOf = ({ input, hotKey }) => (hotKey ? `${input} (key ${JSON.stringify(hotKey.key)} is about ${hotKey.percent}% of it)` : input);

export function useTask(base, { stage, index }, version) {
  const { answer, current } = useFetched(`${base}/task?stage=${stage}&index=${index}`, version);
  return current ? answer : undefined;
}

// TaskDetails shows the attempt that was clicked if that has ended, and otherwise the task's last.
export function TaskDetails({ base, picked, stage, version }) {
  const task = useTask(base, picked, version);
  const shown = picked.attempt && picked.outcome ? picked : task;
  return html`<${Card} id="task-details" title="Task ${picked.index} of ${stage?.pipeline}" extras=${shown && html`<${Phase} name=${shown.outcome} />`}>
    ${shown && html`<${Terms} rows=${[
      ["Input", task?.input && html`<${Input} input=${inputOf(task)} parts=${task.parts} />`],
      ["Attempt", `${shown.attempt ?? shown.attempts}, on node ${shown.node}, ${duration(shown.millis)}`],
      ["Failed in", shown.step], ["Cause", shown.message && html`<${Cause} text=${shown.message} />`],
    ]} />`}
  <//>`;
}

const columns = { stage: "Step", index: "Task", outcome: "Outcome", attempts: "Attempts", node: "Node", millis: "Time", input: "Input" };
const largestFirst = ["attempts", "millis"];

export function TaskTable({ base, stages, chosen, version, picked, select }) {
  const [query, setQuery] = useState({ search: "", sort: "outcome", descending: false, page: 0 });
  const change = (changes) => setQuery({ ...query, page: 0, ...changes });
  useEffect(() => setQuery((before) => ({ ...before, page: 0 })), [chosen]);
  const { answer, error } = useFetched(`${base}/tasks?${new URLSearchParams({ ...query, stage: chosen ?? "" })}`, version);
  const { tasks = [], total = 0, page = 0, pages = 1 } = answer ?? {};
  const sortBy = (sort) => change({ sort, descending: sort === query.sort ? !query.descending : largestFirst.includes(sort) });
  // A disabled button would drop the keyboard's focus.
  const turn = (label, to) => html`<button aria-disabled=${to < 0 || to >= pages} onClick=${() => change({ page: Math.max(Math.min(to, pages - 1), 0) })}>${label}</button>`;
  const extras = html`<span class="muted" id="task-count" role="status">${count(total, "task")}${chosen !== undefined && ` of ${stages[chosen]?.pipeline}`}</span>
    <input type="search" aria-label="Search tasks by input" placeholder="Search by input" value=${query.search} onInput=${(event) => change({ search: event.target.value })} />`;
  return html`<${Card} id="tasks" title="Tasks" extras=${extras}>
    <div class="scroller"><table>
      <thead><tr>${Object.entries(columns).map(([field, title]) => html`
        <th aria-sort=${field === query.sort ? (query.descending ? "descending" : "ascending") : undefined}>
          <button class="link" data-sort=${field} onClick=${() => sortBy(field)}>${title}</button>
        </th>`)}</tr></thead>
      <tbody>${tasks.map((task) => html`
        <tr key="${task.stage}/${task.index}" class=${picked?.stage === task.stage && picked.index === task.index ? "picked" : ""} onClick=${() => getSelection().isCollapsed && select(task)}>
          <td class="wraps">${task.step ?? stages[task.stage]?.pipeline}</td>
          <td><button class="link" aria-label="Show task ${task.index}" onClick=${() => select(task)}>${task.index}</button></td>
          <td><${Phase} name=${task.outcome} /></td><td>${task.attempts}</td><td class="wraps">${task.node}</td><td>${duration(task.millis)}</td>
          <td class="rest"><bdi class="input">${inputOf(task)}</bdi>${task.message && html`<div class="brief">${task.message}</div>`}</td>
        </tr>`)}</tbody>
    </table></div>
    ${error && html`<p>The table is out of date.</p>`}
    ${answer && !total && hint(query.search ? "No task that has started has such an input." : "No task has started.")}
    ${pages > 1 && html`<div class="pager">${turn("Previous", page - 1)}${hint(`Page ${page + 1} of ${pages.toLocaleString("en")}`)}${turn("Next", page + 1)}</div>`}
  <//>`;
}
