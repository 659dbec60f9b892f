// The small components that several pages use.
import { html } from "./view.js";

export const Card = ({ title, extras, id, kind = "", tone, children }) => html`
  <section class="card ${tone ? "answer" : ""} ${kind}" id=${id} data-phase=${tone}>
    <div class="bar"><h2>${title}</h2>${extras}</div>
    ${children}
  </section>`;

export const Phase = ({ name }) => html`<span class="phase" data-phase=${name}>${name}</span>`;

// JobPhase adds what the phase alone does not tell.
export const JobPhase = ({ job }) => html`<${Phase} name=${job.deleting ? "Deleting" : job.phase} />${job.waiting && html` <${Phase} name="Waiting" />`}`;

export const hint = (text) => html`<span class="muted">${text}</span>`;

// Terms shows rows of a term and its text, and leaves out those with no text.
export const Terms = ({ id, rows }) => html`
  <dl class="findings" id=${id}>${rows.filter(([, text]) => text).map(([term, text]) => html`<dt>${term}</dt><dd>${text}</dd>`)}</dl>`;

export const JobLink = ({ namespace, name }) => html`<a href="#${namespace}/${name}">${name}</a>`;

export const StreamLink = ({ namespace, name }) => html`<a href="#${namespace}/mstream/${name}">${name}</a>`;
