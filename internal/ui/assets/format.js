export function duration(millis) {
  if (millis < 1000) return `${Math.round(millis)}ms`;
  if (millis < 60_000) return `${+(millis / 1000).toFixed(1)}s`;
  const seconds = Math.round(millis / 1000);
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return hours ? `${hours}h${minutes}m` : `${minutes}m${seconds % 60}s`;
}

export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  for (; bytes >= 1000 && units.length > 1; units.shift()) bytes /= 1024;
  return `${+bytes.toFixed(1)} ${units[0]}`;
}

export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

export const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export function describe(attempt, stages) {
  const what = attempt.kind === "Run" ? `task ${attempt.index}, attempt ${attempt.attempt}` : attempt.kind;
  return [
    `${stages[attempt.stage]?.pipeline}: ${what}${attempt.copy ? ", a copy" : ""}`,
    `${attempt.outcome ?? "Running"} on ${attempt.node}, ${duration(attempt.millis)}`,
    attempt.outcome && `read ${size(attempt.inputBytes)}, wrote ${size(attempt.outputBytes)}`,
    attempt.redone && "its output was lost or void, and was made again",
    attempt.message && shorten(attempt.message, 400),
  ].filter(Boolean).join("\n");
}
