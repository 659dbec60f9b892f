// The log panel: its controls, and what it asks the server for. loglines.js draws and scrolls the lines.
import { count } from "./format.js";
import { LogLines } from "./loglines.js";
import { fetchJSON, usePoll } from "./poll.js";
import { html, useLayoutEffect, useMemo, useState } from "./view.js";

// LogPanel shows the log of a job or, if selection is {stage, index, attempt, step}, of one task.
export function LogPanel(props) {
  const { job, selection } = props;
  return [html`<${Panel} key=${JSON.stringify([job, selection?.stage, selection?.index, selection?.attempt, selection?.step])} ...${props} />`];
}

function Panel({ base, job, selection, steps = [], onClose }) {
  const names = [...new Set(steps)];
  const fused = selection && names.length > 1;
  // The step of a fused task is undefined until it is known which printed last. That is where a failure is.
  const [step, setStep] = useState(selection?.step ?? (fused ? undefined : ""));
  const [attempt, setAttempt] = useState(selection?.attempt ?? 0);
  const [failed, setFailed] = useState(false);
  const [find, setFind] = useState("");
  const [only, setOnly] = useState(false);
  const [match, setMatch] = useState();
  // The place is where the reader is going: a {line}, a {row}, a {seek} from a line, or {} for the end.
  const [place, setPlace] = useState({});

  const source = { job, stage: selection?.stage, task: selection?.index, step, attempt, failed };
  const { answer, trouble } = useLogWindow(`${base}/logs?${query({ ...source, find, only })}`, place);
  const { parts = [], matches = 0, gaps = [], dropped = 0 } = answer ?? {};
  const printed = parts.filter((part) => !attempt || part.attempt === attempt);
  const attempts = [...new Set([...parts.map((part) => part.attempt), attempt])].filter(Boolean).sort((a, b) => a - b);

  useLayoutEffect(() => {
    if (step === undefined && printed.length) setStep(printed.at(-1).step);
    if (!answer?.place.seek || answer.place !== place || (answer.loading && !answer.found)) return;
    setMatch(answer.found);
    setPlace(answer.found ? { line: answer.found.line } : { line: place.line });
  }, [answer]);

  const narrow = (set, value) => {
    set(value);
    setMatch();
    setPlace({});
  };
  const seek = (direction) => setPlace({ seek: direction, line: match?.line });
  const search = (text) => {
    setFind(text);
    setMatch();
    setPlace(text ? { seek: "next" } : { line: match?.line, reveal: true });
  };
  const showOnly = (checked) => {
    setOnly(checked);
    setPlace({ line: match?.line, reveal: true });
  };
  const linesOf = (name) => printed.reduce((sum, part) => sum + (!name || part.step === name ? part.lines : 0), 0).toLocaleString("en");
  // The notes stand below the lines, which would otherwise move whenever one comes or goes.
  const notes = [trouble, dropped > 0 && `The first ${count(dropped, "line")} do not fit here. Download the log, or choose a task, to see them.`, ...gaps];

  return html`<section class="card logs" aria-label="Log">
    <div class="log-controls">
      <h2>${selection ? `Log of task ${selection.index}` : "Log"}</h2>
      <span class="log-total">${!answer || answer.loading ? "reading…" : count(answer.before + answer.lines.length + answer.after, "line")}</span>
      ${!selection && html`<label>Step <select id="log-step" value=${step} onChange=${(e) => narrow(setStep, e.target.value)}>
        <option value="">all</option>${names.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
      </select></label>`}
      ${selection && html`<label>Attempt <select id="log-attempt" value=${attempt} onChange=${(e) => narrow(setAttempt, +e.target.value)}>
        <option value="0">all</option>${attempts.map((number) => html`<option key=${number} value=${number}>${number}</option>`)}
      </select></label>`}
      <label><input id="log-failed" type="checkbox" checked=${failed} onChange=${(e) => narrow(setFailed, e.target.checked)} />Failures only</label>
      <a id="log-download" href="${base}/logs/download?${query(source)}" download>Download</a>
      ${selection && onClose && html`<button id="log-close" onClick=${onClose}>Whole job</button>`}
    </div>
    ${fused && html`<div class="log-controls log-steps" role="group" aria-label="Step">
      ${[...names, ""].map((name) => html`<button key=${name} value=${name} aria-pressed=${name === (step ?? "")} onClick=${() => narrow(setStep, name)}>
        ${name || "All steps"} <span>${linesOf(name)}</span>
      </button>`)}
    </div>`}
    <div class="log-controls">
      <input id="log-find" type="search" placeholder="Search the log" aria-label="Search the log" maxlength="1000" value=${find}
        onInput=${(e) => search(e.target.value)} onKeyDown=${(e) => e.key === "Enter" && find && seek(e.shiftKey ? "previous" : "next")} />
      <button id="log-previous" disabled=${!matches} onClick=${() => seek("previous")}>Previous</button>
      <button id="log-next" disabled=${!matches} onClick=${() => seek("next")}>Next</button>
      <label><input id="log-only" type="checkbox" checked=${only} onChange=${(e) => showOnly(e.target.checked)} />Matching lines only</label>
      <span class="log-matches" role="status">${find && `${match ? `${match.position.toLocaleString("en")} of ` : ""}${count(matches, "matching line")}`}</span>
      <button id="log-end" disabled=${isEnd(place)} onClick=${() => setPlace({})}>${isEnd(place) ? "Following the end" : "Go to the end"}</button>
    </div>
    <${LogLines} answer=${step === undefined && printed.length ? undefined : answer} following=${isEnd(place)} place=${place}
      find=${find} current=${match?.line} onMove=${setPlace} />
    <div role="status">${notes.filter(Boolean).map((note) => html`<p class="log-note">${note}</p>`)}</div>
  </section>`;
}

const isEnd = ({ line, row, seek }) => line === undefined && row === undefined && !seek;

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value !== undefined && value !== null));

// useLogWindow keeps fetching the lines around a place. Each answer replaces the last, so a request that fails can
// leave neither a hole nor a repeat.
function useLogWindow(url, place) {
  const { value, error } = usePoll(async (signal, previous) => {
    const fetched = await fetchJSON(`${url}&${query({ line: place.line, row: place.row, seek: place.seek })}`, signal, previous?.fetched);
    return fetched === previous?.fetched ? previous : { fetched, answer: { ...fetched, place } };
  }, useMemo(() => ({}), [url, place]));
  return { answer: value?.answer, trouble: error && `The log is not being updated: ${error.message}` };
}
