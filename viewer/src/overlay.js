// Draws over the lanes what is selected or pointed at, so that the lanes need no redrawing for it.

import { boundsAt } from "./clocks.js";
import { fitPath } from "./path.js";

/** In pixels. Where the path changes threads more often, the lines between them would hide the lanes. */
const LEAST_HOP_SPACING = 8;

/**
 * A line that runs along each thread for as long as the wait was up to it.
 * @param {App} app
 */
function tracePath({ overlaySurface: surface, theme, subject, path, pathLanes, rowsByKey }) {
  if (!subject || !path) return;
  function yOf(/** @type {number} */ lane) {
    const band = rowsByKey.get(`thread ${lane}`)?.bands[0];
    return band ? band.top + band.height : null;
  }
  const line = new Path2D();
  let last = { y: yOf(subject.number), x: -Infinity };
  for (const { index, left, right } of fitPath(path, surface)) {
    const y = yOf(pathLanes[index]);
    if (y === null) continue;
    if (last.y !== null && y !== last.y && left - last.x >= LEAST_HOP_SPACING && left > 0) {
      line.moveTo(left, last.y);
      line.lineTo(left, y);
    }
    line.moveTo(left, y);
    line.lineTo(right, y);
    if (y !== last.y) last = { y, x: left };
  }
  const { context } = surface;
  context.lineWidth = 3.5;
  context.strokeStyle = theme.page;
  context.stroke(line);
  context.lineWidth = 2;
  context.strokeStyle = theme.accent;
  context.stroke(line);
}

/** @param {App} app */
function outlinePicked({ overlaySurface: surface, theme, picked, rows }) {
  const band = rows.flatMap(({ bands }) => bands).find(({ lane }) => lane === picked?.lane);
  if (!picked || !band) return;
  const { begin, end } = picked.span;
  const stretch = { begin, end: band.lane.kind === "events" ? begin : end };
  surface.context.lineWidth = 2;
  surface.context.strokeStyle = theme.text;
  surface.context.strokeRect(...surface.box(stretch, band.top, band.height));
}

/**
 * A line at the pointer, as wide on each host as the error of its clock.
 * @param {App} app
 * @param {number} time
 */
function markInstant(app, time) {
  const { overlaySurface: surface, theme, view } = app;
  surface.fill(theme.text, [Math.floor(surface.xOf(time)), view.scroll, 1, surface.height], 0.35);
  for (const { host, top, height } of app.visibleRows()) {
    const bounds = !host.clock?.isReference && boundsAt(host, time);
    if (!bounds) continue;
    const stretch = { begin: time + bounds.early, end: time + bounds.late };
    surface.fill(theme.accent, surface.box(stretch, top, height), 0.15);
  }
}

/** @param {App} app */
export function drawOverlay(app) {
  const { overlaySurface: surface, theme, view } = app;
  surface.begin(view.window, view.scroll);
  if (view.range) {
    const box = surface.box(view.range, view.scroll, surface.height);
    surface.fill(theme.accent, box, 0.07);
    for (const x of [box[0], box[0] + box[2] - 1])
      surface.fill(theme.accent, [x, box[1], 1, box[3]]);
  }
  outlinePicked(app);
  tracePath(app);
  if (app.pointerX !== null) markInstant(app, surface.timeAt(app.pointerX));
}
