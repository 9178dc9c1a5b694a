// The flame graph of the selection, or else of the window, with its root at the top.

import { command, hasFailed, literal, tableRequest } from "./commands.js";
import { choices, make, pending, remark } from "./dom.js";
import { formatDuration, formatShare, threadTitle } from "./format.js";
import { listWarnings } from "./range.js";

/** A narrower frame appears when one above it is clicked. */
const LEAST_SHARE = 0.002;

/** @typedef {{ name: string, weight: number, parent: Frame | null, children: Map<string, Frame> }} Frame */

/** @param {FlameRow[]} rows */
function growFrames(rows) {
  /** @type {Frame} */
  const root = { name: "all", weight: 0, parent: null, children: new Map() };
  for (const { stack, total_ns, period } of rows) {
    const weight = period ?? total_ns ?? 0;
    let frame = root;
    root.weight += weight;
    for (const name of stack.split(";")) {
      const child = frame.children.get(name) ?? {
        name,
        weight: 0,
        parent: frame,
        children: new Map(),
      };
      frame.children.set(name, child);
      child.weight += weight;
      frame = child;
    }
  }
  return root;
}

/**
 * @param {App} app
 * @param {Frame} root
 * @param {(weight: number) => string} format
 */
function drawFrames({ theme, view }, root, format) {
  const graph = make("div", "flame");
  const sought = view.query.trim().toLowerCase();
  /**
   * @param {Frame} frame
   * @param {Frame} top that fills the width
   * @returns {HTMLElement}
   */
  function draw(frame, top) {
    const { name, weight, parent } = frame;
    const isFound = sought && name.toLowerCase().includes(sought);
    const box = make("button", isFound ? "found" : "", name);
    const tint = [...name].reduce((sum, letter) => sum + letter.charCodeAt(0), 0);
    box.style.backgroundColor = name.startsWith("[")
      ? theme.line
      : theme.threads[tint % theme.threads.length];
    box.title = `${name}: ${format(weight)}, ${formatShare(weight / root.weight)}`;
    box.addEventListener("click", () => zoom(frame === top ? (parent ?? root) : frame));
    const children = [...frame.children.values()]
      .filter((child) => child.weight >= LEAST_SHARE * top.weight)
      .sort((a, b) => b.weight - a.weight)
      .map((child) => {
        const drawn = draw(child, top);
        drawn.style.width = `${(100 * child.weight) / weight}%`;
        return drawn;
      });
    return make("div", "", box, make("div", "callees", ...children));
  }
  const zoom = (/** @type {Frame} */ top) => graph.replaceChildren(draw(top, top));
  zoom(root);
  return graph;
}

/**
 * @param {App} app
 * @param {string} request
 */
async function loadFlame(app, request) {
  /** @type {Table<FlameRow> | Failure} */
  const answer = await app.source.ask(request);
  if (hasFailed(answer)) return [remark(answer.failure)];
  const root = growFrames(answer.rows);
  const format = answer.rows[0]?.period === undefined ? formatDuration : String;
  const cut = answer.rows.length < answer.rowCount ? ["The smallest stacks are left out."] : [];
  root.name = `all, ${format(root.weight)}`;
  const graph = root.weight > 0 ? drawFrames(app, root, format) : remark("No such time is here.");
  return [graph, ...listWarnings([...cut, ...answer.warnings])];
}

/** @param {App} app */
export async function flameTab(app) {
  await app.selectionWork;
  const { overview, view, subject } = app;
  const stretch = app.scope();
  const thread = subject?.thread;
  const kinds = {
    ...(thread && { path: `Critical path of ${threadTitle(thread.name, thread.tid)}` }),
    cpu: "On a CPU",
    off: "Off the CPUs",
  };
  const kind = Object.hasOwn(kinds, view.flame) ? view.flame : Object.keys(kinds)[0];
  const host = kind === "path" ? subject?.host : undefined;
  const words = ["flame", `time=${kind}`, ...(host ? [`tid=${thread?.tid}`] : [])];
  const request = tableRequest(stretch, words, host ? overview.hosts.indexOf(host) + 1 : 0);
  const only = host && overview.hosts.length > 1 ? [`filter=host == ${literal(host.name)}`] : [];
  const bar = choices(kinds, kind, (chosen) => {
    view.flame = chosen;
    app.openTab("flame");
  });
  const graph = pending(() => loadFlame(app, request));
  return [make("div", "wide", bar, graph, command(overview, stretch, [...words, ...only]))];
}
