// Helpers that build the page. Data only ever becomes text nodes and attribute values, never markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

// el("a.quiet", {href}, "text", child) makes an element. The attributes are optional; empty children are left out.
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [key, value] of Object.entries(children.shift())) element.setAttribute(key, value);
  }
  element.append(...present(children));
  return element;
}

const shown = new WeakMap();

// fill rebuilds an element's content only if data changed, so that focus, selection and scrolling survive a refresh.
export function fill(element, data, build) {
  const version = JSON.stringify(data);
  if (shown.get(element) === version) return;
  shown.set(element, version);
  element.replaceChildren(...present([build()]));
}

export async function getJSON(path, query = {}) {
  const response = await fetch(`${path}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const empty = (text) => el("p.empty", text);
export const hash = (commit) => commit && el("code", { title: commit }, commit.slice(0, 7));
export const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
export const badge = (tone, text) => el(`span.badge.${tone}`, text);

const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

function sinceText(stamp) {
  const seconds = (Date.parse(stamp) - Date.now()) / 1000;
  for (const [unit, length] of [["day", 86400], ["hour", 3600], ["minute", 60]]) {
    if (Math.abs(seconds) >= length) return relative.format(Math.trunc(seconds / length), unit);
  }
  return "just now";
}

export const since = (stamp) => stamp && el("time", { datetime: stamp, title: new Date(stamp).toLocaleString() }, sinceText(stamp));

export function updateTimes() {
  for (const time of document.querySelectorAll("time")) {
    const text = sinceText(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}

// The address holds the view: #TAB, or #TAB/COLUMN/RELEASE with a release open.
export function route() {
  const [tab, column, release] = location.hash.slice(1).split("/").map((part) => new URLSearchParams(`p=${part}`).get("p"));
  return { tab: ["promotions", "drift"].includes(tab) ? tab : "releases", column, release };
}

export const address = (...parts) => `#${parts.map(encodeURIComponent).join("/")}`;
