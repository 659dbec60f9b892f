import { batchBars, parts } from "./bars.js";
import { card, heading, hint, html, phase, table, terms, whenChanged } from "./dom.js";
import { count, duration } from "./format.js";
import { linePlot } from "./line.js";
import { jobLink } from "./list.js";
import { fetchJSON, poll } from "./poll.js";

const mostBatches = 1000;
const mostLags = 3600;
const mostRows = 20;

// History holds what the polls have brought, since a Stream's status has only its last batches.
export class History {
  batches = [];
  lags = [];
  #uid;

  take({ uid, recent, lag }, now) {
    if (uid !== this.#uid) [this.#uid, this.batches, this.lags] = [uid, [], []];
    // A batch keeps its verdict once those before it, which it was compared with, are no longer sent.
    const byJob = new Map(this.batches.map((batch) => [batch.job, batch]));
    recent.forEach((batch, i) => (i >= recent.length / 2 || !byJob.has(batch.job)) && byJob.set(batch.job, { ...batch, time: Date.parse(batch.started) }));
    this.batches = [...byJob.values()].sort((a, b) => a.time - b.time).slice(-mostBatches);
    if (lag !== undefined) this.lags = [...this.lags.slice(1 - mostLags), { time: now, value: lag }];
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
].filter(([, text]) => text);

const slowRow = ({ batch, millis, slow }) =>
  [`Batch ${batch}`, `${duration(millis)}, against ${duration(slow.usualMillis)}: ${slow.causes.map((cause) => cause.message).join("; ")}`];

export function streamPage(path, signal) {
  const history = new History();
  const [title, state, slow] = [heading(), terms("state"), terms("slow")];
  const bars = batchBars(signal);
  const [rate, lag] = [linePlot("Records a second", "no two batches yet", signal), linePlot("Lag", "no lag is known", signal)];
  const total = html("span", { class: "muted", id: "batches" });
  const jobs = table("Name", "Phase", "Tasks", "Started", "Time", "Message");
  const showJobs = whenChanged((all) => jobs.show(all.map((job) => [
    jobLink(job), phase(job.phase), job.tasks ?? "", new Date(job.created).toLocaleString(), duration(job.millis), job.message ?? "",
  ])));

  // The plots would have a hole for the time that the page is hidden.
  poll(signal, async () => {
    const update = await fetchJSON(path, signal);
    const { report } = update;
    history.take(report, Date.now());
    const facts = [`${count(report.batches, "batch", "batches")} published`, report.lag !== undefined && `lag ${report.lag.toLocaleString("en")}`, report.lastBatch && `last batch ${report.lastBatch}`];
    title.show(report.name, report.phase, facts.filter(Boolean).join(" · "), report.message && [report.reason, report.message].filter(Boolean).join(": "));
    state.show(stateRows(report));
    const slowest = history.batches.filter((batch) => batch.slow).slice(-mostRows).reverse();
    slow.show(slowest.length ? slowest.map(slowRow) : [["None", "no batch has been slow beside the others"]]);
    total.textContent = count(history.batches.length, "batch", "batches");
    bars.show(history.batches);
    rate.show(history.rates);
    lag.show(history.lags);
    if (!jobs.element.matches(":hover")) showJobs(update.jobs.slice(0, mostRows));
  }, { whileHidden: true });

  const keys = [...parts, "slow"].map((part) => html("span", { class: `key ${part}` }, part));
  return [
    ...title.elements,
    card("Batch times", [...keys, total], bars.element),
    html("div", { class: "pair" }, card("Rate", hint("Records a second"), rate.element), card("Lag", hint("Files or records that wait"), lag.element)),
    html("div", { class: "pair" }, card("Slow batches", [], slow.element), card("State", [], state.element)),
    Object.assign(card("Latest jobs", hint("The list holds still while you point at it"), jobs.element), { id: "jobs" }),
  ];
}
