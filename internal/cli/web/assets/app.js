import { JobPage } from "./job.js";
import { ListPage } from "./list.js";
import { StreamPage } from "./stream.js";
import { html, render } from "./view.js";

function route() {
  const [key, namespace, isStream, name] = location.hash.match(/^#([a-z0-9-]+)\/(mstream\/)?([a-z0-9][a-z0-9.-]*)$/) ?? [];
  const Page = !name ? ListPage : isStream ? StreamPage : JobPage;
  document.title = name ? `${name} · Millrace` : "Millrace";
  document.getElementById("crumb").textContent = name ? `${namespace} / ${name}` : "";
  render(html`<${Page} key=${key} namespace=${namespace} name=${name} />`, document.querySelector("main"));
}

addEventListener("hashchange", route);
route();
