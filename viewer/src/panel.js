// The panel under the timeline.

import { chartsTab } from "./charts.js";
import { describeClock } from "./clocks.js";
import { hasFailed, tableRequest } from "./commands.js";
import { lossTitle } from "./describe.js";
import { byId, factList, link, longTable, make, pending, remark, section, table } from "./dom.js";
import { eventsTab } from "./events.js";
import { flameTab } from "./flame.js";
import { counted, cpuTitle, formatDuration, formatTime } from "./format.js";
import { foundTab } from "./search.js";
import { selectionTab } from "./selection.js";
import { slowTab, waitsTab } from "./slow.js";

/** @param {App} app */
async function clocksTab({ overview, source }) {
  if (overview.hosts.length === 1) return [remark("There is one host, and so one clock.")];
  const hosts = overview.hosts.map((host) => [host.name, describeClock(overview, host)]);
  /** @type {Graphs | Failure} */
  const answer = await source.ask("graphs");
  const { graphs, linkCount } = hasFailed(answer) ? { graphs: [], linkCount: Infinity } : answer;
  const pictures = graphs.map(({ first, second, svg }) => {
    // As an image, SVG can neither run a script nor load anything.
    const image = make("img", "");
    image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
    image.alt = `The messages between ${first} and ${second}, and the clock line that fits them`;
    return section(`${first} and ${second}`, image);
  });
  return [
    section("Clocks", table(["Host", "At worst"], hosts)),
    ...pictures,
    ...(graphs.length < linkCount ? [remark("For every graph, run weft sync --graphs.")] : []),
  ];
}

/**
 * Those of the traces and their clocks, and those of `weft top`.
 * @param {App} app
 */
async function listWarnings(app) {
  const { overview, source } = app;
  /** @type {Table<unknown> | Failure} */
  const top = await source.ask(tableRequest(app.whole(), ["top"]));
  const hidden = overview.hosts
    .filter(({ hiddenSpanCount }) => hiddenSpanCount > 0)
    .map(
      (host) =>
        `${host.name}: ${counted(host.hiddenSpanCount, "span")} nested or overlapping too deeply to be drawn`,
    );
  return [
    ...new Set([
      ...overview.warnings,
      ...(hasFailed(top) ? [top.failure] : top.warnings),
      ...hidden,
    ]),
  ];
}

/**
 * After the first picture, since it reads the traces.
 * @param {App} app
 */
export async function countWarnings(app) {
  const count = byId("note-count");
  if (!app.source.isFile) await app.source.ask("ready");
  count.textContent = `${(await listWarnings(app)).length || ""}`;
  count.ariaBusy = "false";
}

/** @param {App} app */
function notesTab(app) {
  const { origin, hosts } = app.overview;
  const losses = hosts.flatMap((host) => host.losses.map((loss) => ({ host, loss })));
  const lost = longTable(
    [">Start", ">Duration", "Host", "On", "What"],
    losses,
    ({ host, loss }) => [
      link(formatTime(loss.begin), () => app.zoomTo(loss)),
      formatDuration(loss.end - loss.begin),
      host.name,
      cpuTitle(loss.cpu),
      lossTitle(loss),
    ],
  );
  const warnings = pending(async () => {
    const all = await listWarnings(app);
    return (all.length ? all : ["None."]).map((warning) => make("p", "", warning));
  });
  return [
    section("Time", factList([["0 s is", `${origin} ns`]])),
    section("Warnings", warnings),
    section("Lost data", losses.length ? lost : make("p", "", "None.")),
  ];
}

function keysTab() {
  return [/** @type {HTMLTemplateElement} */ (byId("keys")).content.cloneNode(true)];
}

/** @type {Map<string, (app: App) => Node[] | Promise<Node[]>>} */
const TABS = new Map(
  Object.entries({
    slow: slowTab,
    waits: waitsTab,
    selection: selectionTab,
    flame: flameTab,
    events: eventsTab,
    found: foundTab,
    charts: chartsTab,
    clocks: clocksTab,
    notes: notesTab,
    keys: keysTab,
  }),
);

/** @param {App} app */
export function showPanel(app) {
  const panel = byId("panel");
  const content = TABS.get(app.view.tab);
  for (const name of TABS.keys()) byId(`tab-${name}`).ariaPressed = `${name === app.view.tab}`;
  byId("tab-found").hidden = !app.view.query && app.view.tab !== "found";
  panel.hidden = !content;
  const hasGraphs = app.view.tab === "clocks" && app.overview.hosts.length > 1;
  panel.classList.toggle("tall", hasGraphs || app.view.tab === "flame");
  panel.replaceChildren(...(content ? [pending(async () => content(app))] : []));
  panel.scrollTop = 0;
}

/** @param {App} app */
export function listenToTabs(app) {
  for (const name of TABS.keys()) {
    byId(`tab-${name}`).addEventListener("click", () => {
      app.openTab(app.view.tab === name ? "" : name);
    });
  }
}
