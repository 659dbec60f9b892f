import { showTip } from "./dom.js";
import { jobPage } from "./job.js";
import { listPage } from "./list.js";
import { streamPage } from "./stream.js";

let leave = new AbortController();

function page(namespace, isStream, name) {
  if (!name) return listPage(leave.signal);
  return isStream ? streamPage(`api/streams/${namespace}/${name}`, leave.signal) : jobPage(`api/jobs/${namespace}/${name}`, leave.signal);
}

function route() {
  leave.abort();
  leave = new AbortController();
  const [, namespace, isStream, name] = location.hash.match(/^#([a-z0-9-]+)\/(mstream\/)?([a-z0-9][a-z0-9.-]*)$/) ?? [];
  document.title = name ? `${name} · Millrace` : "Millrace";
  document.getElementById("crumb").textContent = name ? `${namespace} / ${name}` : "";
  document.getElementById("trouble").textContent = "";
  showTip();
  document.querySelector("main").replaceChildren(...page(namespace, isStream, name));
}

addEventListener("hashchange", route);
route();
