// Keeps the overview fresh and shows the part of it that the address and the filters ask for.

import { address, byId, el, fill, getJSON, hash, route, updateTimes } from "./dom.js";
import { promotionsOf, showDrift, showPromotions } from "./lists.js";
import { showMatrix } from "./matrix.js";
import { showRelease } from "./release.js";

const refreshMilliseconds = 2000;
let overview;

function show() {
  if (!overview) return;
  const view = route();
  const wanted = byId("filter").value.trim().toLowerCase();
  const matches = (name) => name.toLowerCase().includes(wanted);
  const attentionOnly = byId("attention").checked;
  const promotions = promotionsOf(overview);

  const { repository, head, problems } = overview;
  fill(byId("source"), [repository, head], () => [repository, head && [" · ", hash(head.hash), " ", head.subject]]);
  fill(byId("problems"), problems, () => problems.map((problem) => el("p.notice.bad", problem)));
  for (const [tab, items] of Object.entries({ releases: overview.rows, promotions, drift: overview.drift })) {
    byId(tab).hidden = tab !== view.tab;
    byId(`tab-${tab}`).ariaCurrent = tab === view.tab ? "page" : null;
    byId(`tab-${tab}`).lastChild.textContent = items.length.toLocaleString("en");
  }
  byId("attention").disabled = view.tab === "promotions";
  if (view.tab === "releases") showMatrix(overview, matches, attentionOnly);
  if (view.tab === "promotions") showPromotions(promotions.filter(({ name }) => matches(name)));
  if (view.tab === "drift") showDrift(overview.drift.filter((event) => matches(event.release) && !(attentionOnly && event.action === "reverted")));
  showRelease(overview, view);
}

async function refresh() {
  if (!overview || !document.hidden) {
    const live = byId("live");
    try {
      overview = await getJSON("api/overview");
      live.className = "state good";
      live.textContent = "Live";
    } catch {
      live.className = "state bad";
      live.textContent = "Disconnected: is kedge ui still running?";
    }
    show();
    updateTimes();
  }
  setTimeout(refresh, refreshMilliseconds);
}

addEventListener("hashchange", show);
addEventListener("input", show);
addEventListener("keydown", (event) => {
  if (event.key === "Escape") location.hash = address(route().tab);
  if (event.key === "/" && event.target !== byId("filter")) {
    event.preventDefault();
    byId("filter").focus();
  }
});
refresh();
