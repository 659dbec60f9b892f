// exactly formats a duration without rounding, so that an axis's labels all differ.
export function exactly(millis) {
  if (millis < 1000) return millis ? `${millis}ms` : "0s";
  const parts = { h: Math.floor(millis / 3_600_000), m: Math.floor(millis / 60_000) % 60, s: (millis % 60_000) / 1000 };
  return Object.entries(parts).map(([unit, n]) => (n ? n + unit : "")).join("");
}

export function duration(millis) {
  const grain = millis < 1000 ? 1 : millis < 60_000 ? 100 : millis < 3_600_000 ? 1000 : 60_000;
  return exactly(Math.round(millis / grain) * grain);
}

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  for (; bytes >= 1000 && units.length > 1; units.shift()) bytes /= 1024;
  return `${+bytes.toFixed(1)} ${units[0]}`;
}

export const count = (n, noun, plural = `${noun}s`) => `${n.toLocaleString("en")} ${n === 1 ? noun : plural}`;

export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

// shorten keeps both ends, since the names of nodes often differ only in their last letters.
export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length / 2)}…${text.slice(1 - length / 2)}` : text);

export function describe(attempt, stages) {
  const what = attempt.kind === "Run" ? `task ${attempt.index}, attempt ${attempt.attempt}` : attempt.kind;
  return [
    `${attempt.step ?? stages[attempt.stage]?.pipeline}: ${what}${attempt.copy ? ", a copy" : ""}`,
    attempt.input,
    `${attempt.outcome ?? "Running"} on ${attempt.node}, ${duration(attempt.millis)}`,
    attempt.outcome && `read ${size(attempt.inputBytes)}, wrote ${size(attempt.outputBytes)}`,
    attempt.redone && "its output was lost or void, and was made again",
    attempt.message,
  ].filter(Boolean).join("\n");
}
