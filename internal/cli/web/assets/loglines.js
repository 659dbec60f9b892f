// The lines of a log. Only a window of them is in the page. Empty space above and below stands for the others, so the
// scroll bar covers the whole log. Lines wrap, so that space is an estimate, and each redraw keeps the top line still.
import { html, useLayoutEffect, useRef } from "./view.js";

// lineHeight is that of .log-line in logs.css.
const lineHeight = 18;
// maxHeight is well below the tallest element that browsers can lay out.
const maxHeight = 8_000_000;
// A reader who is this near to the window goes on from its edge, and skips no line. The server's next window reaches further.
const nearPixels = 100 * lineHeight;
const maxMarksInLine = 50;
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

// LogLines shows an answer of the server. It calls onMove with the place that the reader has scrolled to.
export function LogLines({ answer, place, following, find, current, onMove }) {
  const box = useRef();
  const memory = useRef({}).current;
  const { lines = [], before = 0, after = 0 } = answer ?? {};
  const rows = before + lines.length + after;
  const rowHeight = Math.min(lineHeight, maxHeight / rows);
  // Browsers scroll by whole pixels, so a fraction here would make the lines tremble as the log grows.
  const spaceFor = (count) => ({ height: `${Math.round(count * rowHeight)}px` });

  const elements = () => [...box.current.querySelectorAll(".log-line")];
  const top = (element) => element.getBoundingClientRect().top - box.current.getBoundingClientRect().top;
  const numbered = (number) => box.current.querySelector(`[data-line="${number}"]`);
  const atEnd = () => box.current.scrollHeight - box.current.scrollTop - box.current.clientHeight < 2;
  const selecting = () => !getSelection().isCollapsed && box.current.contains(getSelection().anchorNode);

  // topLine returns the first line that is in view or, if the reader has scrolled out of the window, the nearest.
  function topLine() {
    const element = elements().find((line) => top(line) + line.offsetHeight > 0) ?? elements().at(-1);
    return element && { line: +element.dataset.line, offset: top(element), height: element.offsetHeight };
  }

  function align(element, offset) {
    if (element) box.current.scrollTop += Math.round(top(element) - offset);
  }

  // This is read before the page changes. memory.scrollTop is the last position that has been dealt with.
  const was = box.current && { shown: topLine(), atEnd: atEnd(), scrolled: box.current.scrollTop !== memory.scrollTop };
  useLayoutEffect(() => {
    if (!answer) return;
    const asked = answer.place;
    const arrived = memory.place !== asked;
    // A button or a search decides where to go. Otherwise, a reader who has scrolled since the request does.
    const scrolled = was?.scrolled && (!arrived || asked.byScrolling);
    const wanted = answer.found?.line ?? (arrived && asked.reveal ? asked.line : undefined);
    const toEnd = following && asked === place && (!scrolled || was.atEnd);
    const toRow = arrived && asked.row !== undefined && !scrolled;
    if (toEnd) box.current.scrollTop = box.current.scrollHeight;
    else if (wanted !== undefined) align(numbered(wanted)?.querySelector("mark") ?? numbered(wanted), box.current.clientHeight / 3);
    else if (toRow) align(elements()[Math.max(asked.row - before, 0)], 0);
    else if (was?.shown) align(numbered(was.shown.line), was.shown.offset);
    Object.assign(memory, { place: asked, scrollTop: box.current.scrollTop });
    // A row shifts when the oldest lines are dropped, and a line's number does not.
    if (toRow && asked === place) onMove({ line: topLine()?.line, byScrolling: true });
    else if (scrolled && !toEnd) askForWhatIsNear();
  }, [answer]);

  // askForWhatIsNear waits for the last request's answer. Steady scrolling would otherwise cancel one after another.
  function askForWhatIsNear() {
    if (!lines.length || answer.place !== place || place.seek) return;
    const { scrollTop, clientHeight } = box.current;
    const move = (to) => onMove({ ...to, byScrolling: true });
    const shown = topLine();
    memory.scrollTop = scrollTop;
    if (atEnd() && !selecting()) return following || move({});
    if (shown.offset > nearPixels || (scrollTop === 0 && before > 0)) return move({ row: Math.floor(scrollTop / rowHeight) });
    const pastWindow = -(shown.offset + shown.height);
    if (pastWindow > nearPixels) return move({ row: before + lines.length + Math.floor(pastWindow / rowHeight) });
    const nearEdge = (before > 0 && top(elements()[0]) > -2 * clientHeight) || (after > 0 && top(elements().at(-1)) < 3 * clientHeight);
    if (place.line === undefined || (nearEdge && place.line !== shown.line)) move({ line: shown.line });
  }

  const onScroll = () => box.current.scrollTop !== memory.scrollTop && askForWhatIsNear();

  // A browser would scroll to either end by way of all that lies between.
  function onKeyDown(event) {
    if (event.shiftKey || (event.key !== "Home" && event.key !== "End")) return;
    event.preventDefault();
    onMove(event.key === "Home" ? { row: 0 } : {});
  }

  // Text that is being selected must not scroll away.
  useLayoutEffect(() => {
    const hold = () => following && selecting() && onMove({ line: topLine()?.line });
    document.addEventListener("selectionchange", hold);
    return () => document.removeEventListener("selectionchange", hold);
  });

  const pattern = find && new RegExp(`(${find.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "iu");
  return html`<div class="log" ref=${box} tabindex="0" role="region" aria-label="Lines of the log" onScroll=${onScroll} onKeyDown=${onKeyDown}>
    <div style=${spaceFor(before)} />
    <div>${lines.map((line) => html`<div key=${line.number} data-line=${line.number} class="log-line ${line.number === current ? "current" : ""}">
      <span class="log-origin">${clock.format(new Date(line.time))} ${line.step}/${line.index}${line.attempt > 1 && `#${line.attempt}`}</span>
      <span class="log-text">${pattern ? highlight(line.text, pattern) : line.text}</span>
    </div>`)}</div>
    <div style=${spaceFor(after)} />
    ${answer && !answer.loading && !rows && html`<p class="log-empty">No lines.</p>`}
  </div>`;
}

// highlight marks only a line's first matches, since a long line can have thousands.
function highlight(text, pattern) {
  const pieces = text.split(pattern, 2 * maxMarksInLine);
  return [...pieces.map((piece, i) => (i % 2 ? html`<mark>${piece}</mark>` : piece)), text.slice(pieces.join("").length)];
}
