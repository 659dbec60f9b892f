// What a page says about itself: that it is stale, or that its object is no longer the one that was opened.
import { duration, moment } from "./format.js";
import { Phase } from "./parts.js";
import { html, useEffect, useRef, useState } from "./view.js";

const staleAfter = 6000;

function explain(error) {
  if (!error) return "The cluster's API server is not answering.";
  if (error.status === 403) return "millrace ui has been started again, with a new secret. Open the address that it printed.";
  if (error.status) return `The cluster cannot be read: ${error.message}`;
  return "millrace ui is not answering. If it has ended, run it again and open the address that it prints.";
}

// Staleness has a clock of its own, since a poll that hangs never ends. Time in a hidden tab is not held against it.
export function Staleness({ freshAt, error }) {
  const [now, setNow] = useState(Date.now());
  const [visibleSince, setVisibleSince] = useState(now);
  useEffect(() => {
    const timer = setInterval(() => document.hidden || setNow(Date.now()), 1000);
    const note = () => setVisibleSince(Date.now());
    document.addEventListener("visibilitychange", note);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", note);
    };
  }, []);
  if (!error && now - Math.max(freshAt ?? 0, visibleSince) < staleAfter) return null;
  return html`<p id="trouble" class="notice" data-phase="Waiting">
    <strong role="alert">${freshAt ? "This page is stale." : "Nothing could be loaded."}</strong>
    ${freshAt && ` It was last updated ${duration(Math.max(Math.round((now - freshAt) / 1000), 1) * 1000)} ago.`} ${explain(error)}
  </p>`;
}

// Existence shows its children while the object that report describes exists. They start afresh for a new object of
// the same name.
export function Existence({ kind, name, polled, children }) {
  const report = polled.value?.report;
  const seen = useRef({}).current;
  if (report) [seen.first, seen.phase] = [seen.first ?? report.uid, report.phase];
  const body = () => {
    if (polled.value === undefined) return html`<p class="muted">Loading…</p>`;
    if (!report) {
      return html`<div class="title"><h1>${name}</h1><${Phase} name=${seen.first ? "Deleted" : "Not found"} /></div>
        <p class="notice" role="status" data-phase="Waiting">
          ${seen.first ? `This ${kind} has been deleted.` : `There is no ${kind} of this name.`} If one is created, this page will show it. <a href="#">Back to the list</a>
        </p>`;
    }
    return html`
      ${report.deleting && html`<p class="notice" role="status" data-phase="Waiting">This ${kind} is being deleted.</p>`}
      ${report.uid !== seen.first && html`<p class="notice" role="status" data-phase="Running">
        The ${kind} that you opened has been replaced. This is a new one of the same name${report.created && `, created ${moment(report.created)}`}.</p>`}
      <div class="page" key=${report.uid}>${children}</div>`;
  };
  return html`<${Staleness} ...${polled} />${body()}`;
}
