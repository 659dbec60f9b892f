import { useEffect, useRef, useState } from "./view.js";

const tags = new WeakMap();

// fetchJSON returns previous, an earlier answer, if the server has nothing new.
export async function fetchJSON(path, signal, previous) {
  const tag = tags.get(previous);
  const response = await fetch(path, { signal, headers: tag ? { "If-None-Match": tag } : {} });
  if (response.status === 304) return previous;
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  const value = await response.json();
  if (value) tags.set(value, response.headers.get("ETag"));
  return value;
}

const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

// whenVisible waits for as long as the tab is hidden.
async function whenVisible() {
  while (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}

// usePoll calls load(signal, previous) about once a second, one call at a time and never while the tab is hidden.
// It returns the last value and when that came, and the error since then. A change of key starts a new call at once.
export function usePoll(load, key) {
  const [state, setState] = useState({});
  const latest = useRef();
  latest.current = load;
  useEffect(() => {
    const leave = new AbortController();
    (async () => {
      for (let value; !leave.signal.aborted; await whenVisible()) {
        const began = Date.now();
        try {
          value = await latest.current(leave.signal, value);
          if (!leave.signal.aborted) setState({ value, freshAt: Date.now() });
          if (value?.more) continue;
        } catch (error) {
          if (!leave.signal.aborted) setState((before) => ({ ...before, error }));
        }
        // Answers that take long, as those of a very large job do, are asked for less often.
        await sleep(Math.min(Math.max(2 * (Date.now() - began), 1000), 2000));
      }
    })();
    return () => leave.abort();
  }, [key]);
  return state;
}

// useFetched fetches path again only when version has changed, or the last try has failed.
export function useFetched(path, version) {
  const { value, error } = usePoll(async (signal, previous) =>
    (previous && previous.version === version ? previous : { version, path, answer: await fetchJSON(path, signal, previous?.answer) }), path);
  return { answer: value?.answer, current: value?.path === path, error };
}
