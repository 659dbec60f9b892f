// Elements are never built from HTML strings, so text that users wrote cannot become markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat());
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const card = (title, extras, ...children) =>
  html("section", { class: "card" }, html("div", { class: "bar" }, html("h2", {}, title), extras), children);

export const phase = (name) => html("span", { class: "phase", "data-phase": name }, name);

export const hint = (text) => html("span", { class: "muted" }, text);

// heading is a page's title, with any message below it.
export function heading(...extras) {
  const [title, message] = [html("div", { class: "title" }), html("p", { class: "message", hidden: "" })];
  const show = whenChanged((name, state, facts, text) => {
    title.replaceChildren(html("h1", {}, name), phase(state), hint(facts), ...extras);
    Object.assign(message, { textContent: text ?? "", hidden: !text }).dataset.phase = state;
  });
  return { elements: [title, message], show };
}

// terms shows rows of a term and its text.
export function terms(id) {
  const element = html("dl", { class: "findings", id });
  const show = whenChanged((rows) => element.replaceChildren(...rows.flatMap(([term, text]) => [html("dt", {}, term), html("dd", { title: text }, text)])));
  return { element, show };
}

export function table(...headings) {
  const body = html("tbody");
  return {
    element: html("table", {}, html("thead", {}, html("tr", {}, headings.map((text) => html("th", {}, text)))), body),
    show: (rows) => body.replaceChildren(...rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))))),
  };
}

// whenChanged skips a render that would change nothing, since rendering clears the user's selection.
export function whenChanged(render) {
  let shown;
  return (...values) => {
    const next = JSON.stringify(values);
    if (next !== shown) render(...values);
    shown = next;
  };
}

// showTip shows text beside the pointer, or given none, hides it.
export function showTip(event, text) {
  const tip = document.getElementById("tip");
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24), 0)}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
}
