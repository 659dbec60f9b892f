import { count, duration } from "./format.js";

const omissions = ({ pipeline, tasks, notRun, reused, notReused }) => [
  notRun && ["Not run", `${pipeline}: ${count(notRun, "task")}, whose parent task failed or whose files were removed`],
  reused && ["Reused", `${pipeline}: ${reused} of ${count(tasks, "task")}`],
  notReused && ["Not reused", `${pipeline}: ${notReused}`],
].filter(Boolean);

// findings returns the rows of a job's diagnosis.
export function findings({ stages, criticalPath = [], bottlenecks = [], slowNodes = [], retries = [], gaps = [] }) {
  const name = (id) => stages[id].pipeline;
  const describeLeg = ({ stage, waitedMillis, ranMillis }) => `${name(stage)}: waited ${duration(waitedMillis)}, ran ${duration(ranMillis)}`;
  const rows = [
    ...bottlenecks.map(({ stage, summary, remedy }) => ["Too little at once", `${name(stage)}: ${summary}\n${remedy}`]),
    ...slowNodes.map(({ node, avoided, factor, message }) =>
      [avoided ? "Avoided node" : "Slow node", message ?? `${node}: tasks took ${factor.toFixed(1)} times as long as expected`]),
    ...retries.toSorted((a, b) => (b.outcome === "Failed") - (a.outcome === "Failed")).map(({ stage, outcome, attempts, millis, last }) => [outcome,
      [`${last.step ?? name(stage)}: ${count(attempts, "attempt")}, ${duration(millis)}`, last.input && `input ${last.input}`, last.message].filter(Boolean).join("\n")]),
    ...stages.flatMap(omissions),
    ...(criticalPath.length ? [["Critical path", criticalPath.map(describeLeg).join("\n")]] : []),
    ...gaps.map((gap) => ["Not counted", gap]),
  ];
  return rows.length ? rows : [["Nothing yet", "no task has run"]];
}
