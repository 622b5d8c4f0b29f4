// What waits for promotion, and the drift timeline.

import { address, badge, byId, el, empty, fill, since } from "./dom.js";

export const promotionsOf = ({ columns, rows }) =>
  rows.flatMap(({ name, cells }) => cells.flatMap((cell, i) => (cell?.promotion ? [{ name, column: columns[i], ...cell.promotion }] : [])));

const shellWord = (text) => (/^[\w.-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

export function promotionDetails({ from, changes }, environment, name) {
  return [
    el("ul.changes", changes.map((change) => el("li", change))),
    el("code.command", `kedge promote ${[from, environment, name].map(shellWord).join(" ")}`),
  ];
}

export function showPromotions(promotions) {
  fill(byId("promotions"), promotions, () => !promotions.length ? empty("Nothing waits for promotion.") :
    el("ol.list", promotions.map((promotion) => el("li.promotion",
      el("div", el("a.name", { href: address("promotions", promotion.column.key, promotion.name) }, promotion.name),
        el("div.quiet", `${promotion.from} → ${promotion.column.environment}`)),
      promotionDetails(promotion, promotion.column.environment, promotion.name)))));
}

const actionTones = { reverted: "good", conflict: "bad", failed: "bad" };

export function timeline(events, linked) {
  return el("ol.timeline", events.map((event) => {
    const { kind, namespace, name } = event.object;
    const tone = actionTones[event.action] ?? "warn";
    return el(`li.${tone}`,
      el("div.line", badge(tone, event.action),
        linked && el("a.name", { href: address("drift", event.column, event.release) }, `${event.environment}/${event.release}`),
        el("span", `${kind} ${namespace ? `${namespace}/` : ""}${name}`),
        el("span.quiet.end", since(event.seen))),
      el("div", event.field && [el("code", event.field), " "], event.change, el("span.quiet", " by "), event.writer),
      (event.stored || event.live) && el("div.values",
        el("span.quiet", "stored "), el("code.added", event.stored || "absent"), el("span.quiet", " found "), el("code.removed", event.live || "absent")),
      event.detail && el("div.quiet", event.detail));
  }));
}

export function showDrift(events) {
  fill(byId("drift"), events, () => (events.length ? timeline(events, true) : empty("No drift is on record.")));
}
