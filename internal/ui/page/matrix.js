// The table of releases by environments.

import { address, badge, byId, count, el, fill, hash } from "./dom.js";

const tones = { deployed: "good", failed: "bad", syncing: "busy", progressing: "busy", uninstalling: "busy", waiting: "warn", held: "warn", suspended: "warn" };

// health gives the word and colour for a cell's state.
export function health({ status, broken }) {
  if (!status) return broken ? { word: "invalid", tone: "bad" } : { word: "in Git", tone: "none" };
  if (status.state === "deployed") return status.healthy ? { word: "healthy", tone: "good" } : { word: "unhealthy", tone: "bad" };
  return { word: status.state, tone: tones[status.state] ?? "none" };
}

export const needsAttention = (cell) => cell && (["bad", "warn"].includes(health(cell).tone) || cell.broken || cell.suspension || cell.status?.drift);

export const stateOf = (cell) => el(`span.state.${health(cell).tone}`, health(cell).word);

function heading(column, cells) {
  const tally = Map.groupBy(cells.filter((cell) => cell?.status), (cell) => health(cell).word);
  const problems = Object.entries(column.problems ?? {});
  return el("th", { scope: "col" },
    el("div.title", column.environment, column.cluster && el("span.quiet", column.cluster), column.suspension && badge("warn", "suspended")),
    el("div.tally", [...tally].map(([word, group]) => el(`span.state.${health(group[0]).tone}`, `${group.length} ${word}`))),
    el("div.quiet", !column.recorded ? "no record in this cluster" : [column.agent ? "agent running" : "no agent", column.commit && [" · ", hash(column.commit)]]),
    problems.map(([kind, cause]) => el("div.cause", { title: cause }, `${kind}: ${cause}`)));
}

function cellOf(column, name, cell) {
  if (!cell) return el("td.absent", "–");
  const { status, promotion } = cell;
  const cause = cell.broken ?? (health(cell).tone !== "good" && status?.message);
  return el("td", el("a", { href: address("releases", column.key, name) },
    el("div.line", stateOf(cell),
      status?.drift > 0 && badge("warn", `drift ${status.drift}`),
      cell.suspension && status?.state !== "suspended" && badge("warn", "suspended"),
      promotion && badge("busy", `← ${promotion.from}`)),
    el("div.version", cell.version && el("b", cell.version), el("span.quiet", cell.chart), cell.pin && el("span.quiet", "pinned")),
    cause && el("div.cause", cause)));
}

const rows = new Map();

export function showMatrix({ columns, rows: releases }, matches, attentionOnly) {
  const section = byId("releases");
  const headings = columns.map((column, i) => [column, releases.map((row) => row.cells[i])]);
  fill(section.querySelector("thead"), headings, () =>
    el("tr", el("th", { scope: "col" }, el("div.title", "Release")), headings.map(([column, cells]) => heading(column, cells))));

  const visible = releases.filter((row) => matches(row.name) && (!attentionOnly || row.cells.some(needsAttention)));
  const keys = columns.map((column) => column.key);
  for (const { name, cells } of visible) {
    if (!rows.has(name)) rows.set(name, el("tr"));
    fill(rows.get(name), [keys, cells], () => [el("th", { scope: "row" }, name), cells.map((cell, i) => cellOf(columns[i], name, cell))]);
  }
  const names = visible.map((row) => row.name);
  fill(section.querySelector("tbody"), names, () => names.map((name) => rows.get(name)));

  const none = section.querySelector(".empty");
  none.hidden = visible.length > 0;
  none.textContent = releases.length ? `None of ${count(releases.length, "release")} matches.` : "There is no release in the repository or the cluster.";
}
