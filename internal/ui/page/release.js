// The panel of one release: where it stands, its revisions with their diffs, and its drift.

import { address, badge, byId, count, el, fill, getJSON, hash, since } from "./dom.js";
import { promotionDetails, timeline } from "./lists.js";
import { health, stateOf } from "./matrix.js";

const fact = (name, ...value) => value[0] && [el("dt", name), el("dd", value)];
const failed = (error) => el("p.notice.bad", error.message);

function standing(tab, column, name, cell) {
  const { status, suspension, promotion } = cell;
  return [
    el("div.line", el("h2", `${column.environment}/${name}`), stateOf(cell), el("a.close.end", { href: address(tab), "aria-label": "Close" }, "×")),
    cell.broken && el("p.notice.bad", cell.broken),
    status?.message && status.message !== cell.broken &&
      el(`p.notice.${health(cell).tone}`, status.stage && `${status.stage}: `, status.message, status.hint && `\nhint: ${status.hint}`),
    suspension && el("p.notice.warn", `Suspended by ${suspension.by}: ${suspension.reason}`, suspension.until && ` (until ${new Date(suspension.until).toLocaleString()})`),
    el("dl",
      fact("Version in Git", cell.version),
      fact("Helm release", status?.name && `${status.namespace}/${status.name}`),
      fact("Chart", cell.chart),
      fact("Commit", hash(status?.commit), status?.since && [" · ", since(status.since)]),
      fact("Pin", hash(cell.pin)),
      fact("Kept", status?.kept?.join(", "))),
    promotion && [el("h3", `Waiting in ${promotion.from}`), promotionDetails(promotion, column.environment, name)],
  ];
}

const signs = { "+": "added", "-": "removed" };

function changes({ note, objects }) {
  return [
    note && el("p.quiet", note),
    objects.map(({ title, lines }) =>
      el("div.diff", el("div", title), lines.length > 0 && el("pre", lines.map((line) => el(`span.${signs[line[0]] ?? "same"}`, line))))),
  ];
}

const revisionTones = { deployed: "good", failed: "bad", superseded: "none" };

function revisionOf(query, revision, open) {
  const body = el("div.body");
  const details = el("details",
    el("summary",
      el("div.line", el("b", `#${revision.revision}`), el("span.subject", revision.subject ?? (revision.commit ? "" : "Made by Helm")),
        badge(revisionTones[revision.status] ?? "busy", revision.status)),
      el("div.quiet", [hash(revision.commit), revision.author, revision.chart, revision.restores && `restores #${revision.restores}`, since(revision.created)]
        .filter(Boolean).map((part, i) => [i > 0 && " · ", part])),
      revision.cause && el("div.cause.whole", revision.cause)),
    body);
  details.addEventListener("toggle", async () => {
    fill(body, "loading", () => el("p.quiet", "Loading…"));
    const content = await getJSON("api/diff", { ...query, revision: revision.revision }).then(changes, failed);
    fill(body, "loaded", () => content);
  }, { once: true });
  details.open = open;
  return details;
}

let wanted;

async function showHistory(status) {
  const query = status?.name && { namespace: status.namespace, name: status.name };
  const version = JSON.stringify([query, status?.revision, status?.state, status?.since]);
  if (wanted === version) return;
  const history = byId("history");
  if (history.dataset.of !== JSON.stringify(query)) fill(history, null, () => null);
  history.dataset.of = JSON.stringify(query);
  wanted = version;
  if (!query) return;
  try {
    const revisions = await getJSON("api/history", query);
    if (wanted !== version) return;
    fill(history, [query, revisions], () => [
      el("h3", "History ", el("span.quiet", count(revisions.length, "revision"))),
      revisions.map((revision, i) => revisionOf(query, revision, i === 0)),
    ]);
  } catch (error) {
    if (wanted !== version) return;
    wanted = undefined; // the next refresh tries again
    fill(history, error.message, () => [el("h3", "History"), failed(error)]);
  }
}

export function showRelease({ columns, rows, drift }, { tab, column: key, release: name }) {
  const index = columns.findIndex((column) => column.key === key);
  const cell = rows.find((row) => row.name === name)?.cells[index];
  byId("release").hidden = !cell;
  document.querySelector("td a.open")?.classList.remove("open");
  if (!cell) return;
  document.querySelector(`td a[href="${address("releases", key, name)}"]`)?.classList.add("open");
  fill(byId("standing"), [tab, key, name, cell], () => standing(tab, columns[index], name, cell));
  showHistory(cell.status);
  const events = drift.filter((event) => event.column === key && event.release === name);
  fill(byId("release-drift"), events, () => events.length > 0 && [el("h3", "Drift"), timeline(events, false)]);
}
