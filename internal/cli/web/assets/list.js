import { count, duration, moment } from "./format.js";
import { Staleness } from "./notices.js";
import { Card, hint, JobLink, JobPhase, Phase, StreamLink } from "./parts.js";
import { fetchJSON, usePoll } from "./poll.js";
import { html, useRef, useState } from "./view.js";

const mostRows = 200;
const steadyMillis = 2000;

// Table keeps each row's elements from poll to poll. While the pointer moves over it no row comes or goes, since that
// would shift the one that is about to be clicked.
function Table({ columns, rows }) {
  const steady = useRef({ until: 0 }).current;
  const fresh = new Map(rows.map((row) => [row.uid, row]));
  steady.rows = Date.now() < steady.until ? steady.rows.map((row) => fresh.get(row.uid) ?? row) : rows;
  return html`<div class="scroller"><table onPointerMove=${() => (steady.until = Date.now() + steadyMillis)}>
    <thead><tr>${columns.map(([title, , kind]) => html`<th class=${kind}>${title}</th>`)}</tr></thead>
    <tbody>${steady.rows.map((row) => html`<tr key=${row.uid}>${columns.map(([, cell, kind]) => html`<td class=${kind}>${cell(row)}</td>`)}</tr>`)}</tbody>
  </table></div>`;
}

const namespace = ["Namespace", (row) => row.namespace, "wraps"];
const message = ["Message", (row) => html`<div class="brief">${row.message}</div>`, "rest"];
const elapsed = (job) => (["Succeeded", "Failed"].includes(job.phase) ? job.millis : Math.max(Math.round((Date.now() - Date.parse(job.created)) / 1000), 0) * 1000);

const jobColumns = [
  ["Name", (job) => html`<${JobLink} ...${job} />`, "wraps"], namespace, ["Phase", (job) => html`<${JobPhase} job=${job} />`],
  ["Tasks", (job) => job.tasks], ["Created", (job) => moment(job.created), "minor"], ["Time", (job) => duration(elapsed(job))], message,
];

const streamColumns = [
  ["Name", (stream) => html`<${StreamLink} ...${stream} />`, "wraps"], namespace, ["Phase", (stream) => html`<${Phase} name=${stream.phase} />`],
  ["Runs", (stream) => stream.schedule, "wraps minor"], ["Batches", (stream) => stream.batches.toLocaleString("en")],
  ["Lag", (stream) => stream.lag?.toLocaleString("en")], ["Last batch", (stream) => stream.lastBatch, "wraps minor"], message,
];

export const BatchTable = ({ jobs }) => html`<${Table} columns=${jobColumns.filter((column) => column !== namespace)} rows=${jobs} />`;

// ListPage shows a stream as one row. The jobs of its batches are on its own page.
export function ListPage() {
  const polled = usePoll((signal, previous) => Promise.all(["api/jobs", "api/streams"].map((path, i) => fetchJSON(path, signal, previous?.[i]))));
  const [search, setSearch] = useState("");
  const [jobs, streams] = polled.value ?? [];
  const found = (jobs ?? []).filter((job) => `${job.namespace}/${job.name} ${job.phase}`.toLowerCase().includes(search.toLowerCase()));
  const extras = html`${hint(`${found.length > mostRows ? `the newest ${mostRows} of ` : ""}${count(found.length, "job")}`)}
    <input type="search" aria-label="Search jobs" placeholder="Name or phase" value=${search} onInput=${(event) => setSearch(event.target.value)} />`;
  return html`<${Staleness} ...${polled} />
    ${streams?.length > 0 && html`<${Card} title="Streams" id="streams"><${Table} columns=${streamColumns} rows=${streams} /><//>`}
    ${polled.value && html`<${Card} title="Jobs" id="jobs" extras=${extras}><${Table} columns=${jobColumns} rows=${found.slice(0, mostRows)} /><//>`}`;
}
