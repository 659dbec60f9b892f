import { card, html, phase, showTip, whenChanged } from "./dom.js";
import { count, duration } from "./format.js";
import { jobPage } from "./job.js";
import { fetchJSON, poll } from "./poll.js";

function jobsPage(signal) {
  const rows = html("tbody");
  const total = html("span", { class: "muted" });
  const show = whenChanged((jobs) => {
    total.textContent = count(jobs.length, "job");
    rows.replaceChildren(...jobs.map((job) => html("tr", {}, [
      html("a", { href: `#${job.namespace}/${job.name}` }, job.name), job.namespace, phase(job.phase), job.tasks ?? "",
      new Date(job.created).toLocaleString(), duration(job.millis), job.message ?? "",
    ].map((cell) => html("td", {}, cell)))));
  });
  poll(signal, async () => show(await fetchJSON("api/jobs", signal)));
  const headings = ["Name", "Namespace", "Phase", "Tasks", "Created", "Time", "Message"];
  return [card("Jobs", total, html("table", {}, html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))), rows))];
}

let leave = new AbortController();

function route() {
  leave.abort();
  leave = new AbortController();
  const [, namespace, name] = location.hash.match(/^#([a-z0-9-]+)\/([a-z0-9][a-z0-9.-]*)$/) ?? [];
  document.title = name ? `${name} · Millrace` : "Millrace";
  document.getElementById("crumb").textContent = name ? `${namespace} / ${name}` : "";
  document.getElementById("trouble").textContent = "";
  showTip();
  document.querySelector("main").replaceChildren(...(name ? jobPage(`api/jobs/${namespace}/${name}`, leave.signal) : jobsPage(leave.signal)));
}

addEventListener("hashchange", route);
route();
