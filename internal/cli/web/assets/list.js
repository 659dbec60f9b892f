import { card, html, phase, table, whenChanged } from "./dom.js";
import { count, duration } from "./format.js";
import { fetchJSON, poll } from "./poll.js";

export const jobLink = ({ namespace, name }) => html("a", { href: `#${namespace}/${name}` }, name);

export const streamLink = ({ namespace, name }) => html("a", { href: `#${namespace}/mstream/${name}` }, name);

// listPage shows a stream as one row. The jobs of its batches are on its own page.
export function listPage(signal) {
  const jobs = table("Name", "Namespace", "Phase", "Tasks", "Created", "Time", "Message");
  const total = html("span", { class: "muted" });
  const showJobs = whenChanged((all) => {
    total.textContent = count(all.length, "job");
    jobs.show(all.map((job) => [
      jobLink(job), job.namespace, phase(job.phase), job.tasks ?? "", new Date(job.created).toLocaleString(), duration(job.millis), job.message ?? "",
    ]));
  });

  const streams = table("Name", "Namespace", "Phase", "Runs", "Batches", "Lag", "Last batch", "Message");
  const streamsCard = Object.assign(card("Streams", [], streams.element), { id: "streams", hidden: true });
  const showStreams = whenChanged((all) => {
    streamsCard.hidden = !all.length;
    streams.show(all.map((stream) => [
      streamLink(stream), stream.namespace, phase(stream.phase), stream.schedule, stream.batches.toLocaleString("en"),
      stream.lag?.toLocaleString("en") ?? "", stream.lastBatch ?? "", stream.message ?? "",
    ]));
  });

  poll(signal, async () => showJobs(await fetchJSON("api/jobs", signal)));
  poll(signal, async () => showStreams(await fetchJSON("api/streams", signal)));
  return [streamsCard, card("Jobs", total, jobs.element)];
}
