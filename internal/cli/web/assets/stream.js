import { batchBars, parts } from "./bars.js";
import { Chart } from "./canvas.js";
import { count, duration } from "./format.js";
import { linePlot } from "./line.js";
import { BatchTable } from "./list.js";
import { Existence } from "./notices.js";
import { Card, hint, JobLink, Phase, Terms } from "./parts.js";
import { fetchJSON, usePoll } from "./poll.js";
import { html, useState } from "./view.js";

const mostBatches = 1000;
const mostLags = 3600;
const mostRows = 20;
// The lag is not polled while the tab is hidden, and its line must not pretend to know that time.
const longestPause = 10_000;

// BatchHistory holds what the polls have brought, since a Stream's status has only its last batches.
class BatchHistory {
  batches = [];
  lags = [];
  #uid;

  take({ uid, recent, lag }, now) {
    if (uid !== this.#uid) [this.#uid, this.batches, this.lags] = [uid, [], []];
    // A batch keeps its verdict once those before it, which it was compared with, are no longer sent.
    const byJob = new Map(this.batches.map((batch) => [batch.job, batch]));
    recent.forEach((batch, i) => (i >= recent.length / 2 || !byJob.has(batch.job)) && byJob.set(batch.job, { ...batch, time: Date.parse(batch.started) }));
    this.batches = [...byJob.values()].sort((a, b) => a.time - b.time).slice(-mostBatches);
    if (lag !== undefined) this.lags = [...this.lags.slice(1 - mostLags), { time: now, value: lag, afterPause: now - this.lags.at(-1)?.time > longestPause }];
  }

  // A batch has read what came since the one before it began.
  get rates() {
    return this.batches.flatMap((batch, i) => {
      const before = this.batches[i - 1];
      return before?.batch === batch.batch - 1 ? [{ time: batch.time, value: (1000 * batch.records) / Math.max(batch.time - before.time, 1) }] : [];
    });
  }
}

const stateRows = ({ schedule, nextTime, checkpoint, failedTimes, ignored }) => [
  ["Runs", schedule], ["Next time", nextTime], ["Checkpoint", checkpoint], ["Failed times", failedTimes?.toReversed().join(", ")], ["Ignored files", ignored?.replaceAll("\n", ". ")],
];

const slowRow = ({ batch, millis, slow }) =>
  [`Batch ${batch}`, `${duration(millis)}, against ${duration(slow.usualMillis)}: ${slow.causes.map((cause) => cause.message).join("; ")}`];

function Stream({ update: { report, jobs }, history }) {
  const facts = [`${count(report.batches, "batch", "batches")} published`, report.lag !== undefined && `lag ${report.lag.toLocaleString("en")}`, report.lastBatch && `last batch ${report.lastBatch}`];
  const slowest = history.batches.filter((batch) => batch.slow).slice(-mostRows).reverse();
  const failed = jobs.find((job) => job.name === report.latestJob && job.phase === "Failed");
  const keys = html`${[...parts, "slow"].map((part) => html`<span class="key ${part}">${part}</span>`)}
    <span class="muted" id="batches">${count(history.batches.length, "batch", "batches")}</span>`;
  return html`
    <div class="title"><h1>${report.name}</h1><${Phase} name=${report.phase} />${hint(facts.filter(Boolean).join(" · "))}</div>
    ${report.message && html`<p class="notice message" data-phase=${report.phase}>${[report.reason, report.message].filter(Boolean).join(": ")}
      ${failed && html`<br />Open <${JobLink} ...${failed} /> for its step, input and log.`}</p>`}
    <${Card} title="Batch times" extras=${keys}><${Chart} create=${batchBars} data=${history.batches} /><//>
    <div class="pair">
      <${Card} title="Rate" extras=${hint("Records a second")}><${Chart} create=${(signal) => linePlot("Records a second", "no two batches yet", signal)} data=${history.rates} /><//>
      <${Card} title="Lag" extras=${hint("Files or records that wait")}><${Chart} create=${(signal) => linePlot("Lag", "no lag is known", signal)} data=${history.lags} /><//>
    </div>
    <div class="pair">
      <${Card} title="Slow batches"><${Terms} id="slow" rows=${slowest.length ? slowest.map(slowRow) : [["None", "no batch has been slow beside the others"]]} /><//>
      <${Card} title="State"><${Terms} id="state" rows=${stateRows(report)} /><//>
    </div>
    <${Card} title="Latest jobs" id="jobs"><${BatchTable} jobs=${jobs} /><//>`;
}

export function StreamPage({ namespace, name }) {
  const [history] = useState(() => new BatchHistory());
  const polled = usePoll(async (signal, previous) => {
    const update = await fetchJSON(`api/streams/${namespace}/${name}`, signal, previous);
    if (update) history.take(update.report, Date.now());
    return update;
  });
  return html`<${Existence} kind="stream" name=${name} polled=${polled}><${Stream} update=${polled.value} history=${history} /><//>`;
}
