// The search box, and what it finds beside threads: spans, events and functions.

import { hasFailed, literal, tableRequest } from "./commands.js";
import { byId, link, longTable, pending, remark, section } from "./dom.js";
import { isExpression } from "./events.js";
import { counted, formatCount, formatDuration } from "./format.js";
import { matches } from "./rows.js";

/** @param {App} app */
function findByName({ overview: { hosts }, view }) {
  const sought = view.query.trim().toLowerCase();
  const isFound = (/** @type {string} */ name) => name.toLowerCase().includes(sought);
  const kinds = hosts.flatMap((host) => host.spanKinds.map((kind) => ({ host, ...kind })));
  const threads = hosts.flatMap((host) =>
    host.threads.filter((one) => one.row && matches(host, one, sought)),
  );
  return {
    isFound,
    threadCount: threads.length,
    spans: kinds.filter(({ name }) => isFound(name)),
    events: [...new Set(hosts.flatMap(({ eventNames }) => eventNames))].filter(isFound).sort(),
  };
}

/**
 * @param {App} app
 * @param {(name: string) => boolean} isFound
 */
async function listFunctions(app, isFound) {
  const found = [];
  for (const [kind, where] of Object.entries({ cpu: "on a CPU", off: "off the CPUs" })) {
    /** @type {Table<FlameRow> | Failure} */
    const answer = await app.source.ask(tableRequest(app.whole(), ["flame", `time=${kind}`]));
    /** @type {Map<string, number>} */
    const totals = new Map();
    for (const { stack, total_ns } of hasFailed(answer) ? [] : answer.rows) {
      for (const name of new Set(
        stack.split(";").filter((one) => one[0] !== "[" && isFound(one)),
      )) {
        totals.set(name, (totals.get(name) ?? 0) + (total_ns ?? 0));
      }
    }
    found.push(...[...totals].map(([name, time]) => ({ name, time, kind, where })));
  }
  found.sort((a, b) => b.time - a.time);
  const list = longTable(["Function", ">Time", ""], found, ({ name, time, kind, where }) => {
    const go = link(name, () => {
      app.select(null);
      app.show(app.whole());
      Object.assign(app.view, { query: name, flame: kind });
      app.openTab("flame");
    });
    return [go, formatDuration(time), where];
  });
  return [found.length ? list : remark("None.")];
}

/** @param {App} app */
export function foundTab(app) {
  const query = app.view.query.trim();
  if (!query) return [remark("Press / to find threads, spans, events and functions.")];
  if (isExpression(query)) {
    return [link("List the events that match this filter (Enter)", () => listMatches(app, query))];
  }
  const { isFound, threadCount, spans, events } = findByName(app);
  const spanList = longTable(["Host", "Span", ">Count", ">Longest"], spans, (kind) => {
    const { host, name, count, lane, begin, end } = kind;
    const go = () => app.visit({ lane, time: begin, name: 0 }, { begin, end });
    return [host.name, link(name, go), formatCount(count), formatDuration(end - begin)];
  });
  const eventList = longTable(["Event"], events, (name) => [
    link(name, () => listMatches(app, `event == ${literal(name)}`)),
  ]);
  const hasStacks = app.overview.hosts.some(({ stackKinds }) => stackKinds);
  return [
    section("Threads", remark(threadCount ? `${counted(threadCount, "row")} above.` : "None.")),
    section("Spans", spans.length ? spanList : remark("None.")),
    section("Events", events.length ? eventList : remark("None.")),
    section(
      "Functions",
      hasStacks ? pending(() => listFunctions(app, isFound)) : remark("The traces have no stacks."),
    ),
  ];
}

/**
 * @param {App} app
 * @param {string} filter
 */
function listMatches(app, filter) {
  app.view.query = "";
  app.select(null);
  app.filterEvents(filter);
}

/** @param {App} app */
export function listenToSearch(app) {
  const search = /** @type {HTMLInputElement} */ (byId("search"));
  function find(/** @type {string} */ query) {
    if (!app.view.query) app.history.beginStep();
    app.view.query = query;
    app.scroller.scrollTop = 0;
    app.layOut();
    const { threadCount, spans, events } = findByName(app);
    const isTelling = query.trim() && (threadCount === 0 || spans.length + events.length > 0);
    if (isTelling || app.view.tab === "found") app.showTab(query.trim() ? "found" : "");
  }
  search.addEventListener("input", () => find(search.value));
  search.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.stopPropagation();
    if (event.key === "Escape") find("");
    else if (isExpression(search.value)) listMatches(app, search.value.trim());
    else if (findByName(app).threadCount === 0) byId("panel").querySelector("button")?.click();
    else app.moveTo(app.rows.find(({ kind }) => kind === "thread") ?? app.rows[0]);
    app.scroller.focus();
  });
}
