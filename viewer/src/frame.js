// The parts of the page around the canvases.

import { byId, make, swatch } from "./dom.js";
import { counted, formatDuration } from "./format.js";
import { STATE_NAMES, State } from "./states.js";

const IN_LEGEND = STATE_NAMES.map((_, state) => state).filter(
  (state) => ![State.unknown, State.idle, State.new].includes(state),
);

/** What each element was last filled for. */
const filled = new Map();

/**
 * Fills an element afresh only when something that it depends on has changed.
 * @param {string} id
 * @param {unknown[]} inputs
 * @param {() => (Node | string)[]} content
 */
function fill(id, inputs, content) {
  const before = filled.get(id);
  if (inputs.every((input, i) => input === before?.[i])) return;
  filled.set(id, inputs);
  byId(id).replaceChildren(...content());
}

/** @param {unknown} error */
export function showFailure(error) {
  byId("failure").textContent = error instanceof Error ? error.message : `${error}`;
}

/** @param {App} app */
function summarise({ overview, source }) {
  const { hosts, length, undatedCount, arrowCount } = overview;
  const events = hosts.flatMap((host) => host.events).reduce((sum, { count }) => sum + count, 0);
  const facts = [
    counted(hosts.length, "host"),
    formatDuration(length),
    counted(events + undatedCount, "event"),
    arrowCount > 0 && counted(arrowCount, "message"),
    source.resolution > 0 && `summarised below ${formatDuration(source.resolution)}`,
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {App} app */
export function showFrame(app) {
  const { overview, theme, view } = app;
  fill("title", [overview], () => [overview.title]);
  fill("summary", [overview], () => [summarise(app)]);
  const filter =
    overview.filter === null ? "" : `Only the events that match: ${overview.filter || "a filter"}`;
  fill("filter", [filter], () => [filter]);
  fill("legend", [theme], () => [
    ...IN_LEGEND.map((state) => swatch(theme.states[state], STATE_NAMES[state])),
    make("span", "", make("i", "swatch unknown"), "Unknown"),
    make("span", "", make("i", "swatch lost"), "Lost"),
  ]);
  const length = formatDuration(view.window.end - view.window.begin);
  fill("shown", [length], () => [`${length} shown`]);

  const { stride } = app.loader.arrows;
  const arrows = stride > 1 && view.showsArrows ? `Messages: 1 in ${stride}` : "Messages";
  fill("messages", [arrows], () => [arrows]);
  byId("messages").hidden = overview.arrowCount === 0;
  byId("messages").ariaPressed = `${view.showsArrows}`;
  byId("theme").ariaPressed = `${theme.isDark}`;
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  if (search.value !== view.query) search.value = view.query;
  /** @type {HTMLSelectElement} */ (byId("grouping")).value = view.grouping;
  fill("notice", [overview], () => []);
}

/**
 * @param {App} app
 * @param {Row} row
 */
function makeName(app, row) {
  const name = make("div", `name ${row.kind}`, make("span", "", row.title));
  name.append(make("small", "", row.note));
  name.id = row.key.replaceAll(" ", "-");
  name.role = "treeitem";
  name.title = row.thread?.lane
    ? `${row.title}: ${formatDuration(row.thread.cpuTime)} on a CPU`
    : row.title;
  name.ariaLevel = ["host", "heading"].includes(row.kind) ? "1" : "2";
  name.ariaSelected = `${row.key === app.view.row}`;
  if (row.switches) name.ariaExpanded = `${row.switches.isOpen}`;
  if (row.thread)
    name.append(
      Object.assign(make("button", "pin", row.isPinned ? "unpin" : "pin"), { tabIndex: -1 }),
    );
  name.classList.toggle("pinned", row.isPinned === true);
  name.style.top = `${row.top - app.view.scroll}px`;
  name.style.height = `${row.height}px`;
  return name;
}

/** @param {App} app */
export function showNames(app) {
  const { rows, view, scroller } = app;
  fill("names", [rows, view.scroll, view.row, scroller.clientHeight], () =>
    app.visibleRows().map((row) => makeName(app, row)),
  );
  scroller.setAttribute("aria-activedescendant", view.row.replaceAll(" ", "-"));
}
