// Draws the rows: their intervals, labels, losses and clock errors, and the messages between them.

import { drawChart } from "./charts.js";
import { boundsAt } from "./clocks.js";
import { lossTitle, spanLabel } from "./describe.js";
import { colourOf, Raster } from "./raster.js";
import { ticksOf } from "./ruler.js";
import { State } from "./states.js";
import { inkOn } from "./theme.js";

/** With more on the screen, arrows fade and lose their heads. */
const FEW_ARROWS = 60;

const LEAST_LABEL_WIDTH = 26;

/** States that are labelled only with a system call's name, and faintly. */
const QUIET = [State.unknown, State.idle, State.new, State.blocked];

/** @type {Raster | undefined} */
let raster;

/**
 * @param {App} app
 * @param {Row[]} rows
 */
function paintBands(app, rows) {
  const { lanesSurface: surface, theme, view } = app;
  const { width, height } = surface.canvas;
  if (raster?.width !== width || raster.height !== height) {
    raster = new Raster(surface, width, height);
  }
  const yOf = (/** @type {number} */ y) => Math.round((y - view.scroll) * surface.scale);
  raster.fillRows(theme.page, 0, height);
  for (const row of rows) {
    const rowEnd = yOf(row.top + row.height);
    if (row.isPinned) raster.fillRows(theme.page, yOf(row.top), rowEnd);
    if (["host", "heading"].includes(row.kind)) raster.fillRows(theme.raised, yOf(row.top), rowEnd);
    if (row.kind !== "thread" || row.isPinned) raster.fillRows(theme.line, rowEnd - 1, rowEnd);
    for (const { lane, top, height } of row.bands) {
      const spans = app.loader.spans(lane);
      if (lane.kind === "events") raster.paintEvents(theme, spans, yOf(top), yOf(top + height));
      else raster.paintStates(theme, lane.kind, spans, yOf(top), yOf(top + height));
    }
  }
  surface.context.putImageData(raster.image, 0, 0);
}

/**
 * @param {App} app
 * @param {Band} band
 */
function labelBand({ lanesSurface: surface, theme, view, loader }, { lane, top, height }) {
  const middle = top + height / 2 + 0.5;
  const spans = loader.spans(lane);
  const shortest = surface.timeAt(LEAST_LABEL_WIDTH) - view.window.begin;
  for (const i of spans.findLong(view.window, shortest)) {
    const span = spans.at(i);
    const isQuiet = QUIET.includes(span.state);
    if (isQuiet && !span.name) continue;
    const text = spanLabel(lane, span);
    if (lane.kind === "events") {
      const [left, , room] = surface.box(span, 0, 0);
      // Among close marks, a name would seem to be that of them all.
      const isAlone =
        i === 0 || (spans.counts[i - 1] === 1 && surface.xOf(spans.times[i - 1]) < left - 2);
      const fits = left >= 0 && isAlone && surface.context.measureText(text).width < room - 8;
      if (fits) surface.write(text, theme.faint, left + 4, middle);
    } else {
      surface.label(
        text,
        isQuiet ? theme.faint : inkOn(colourOf(theme, lane.kind, span)),
        span,
        middle,
      );
    }
  }
}

/**
 * The losses that leave a hole in a row. A thread's hole shows as its unknown state.
 * @param {Row} row
 */
export function lossesOf({ kind, host, bands }) {
  if (kind === "host") return host.losses;
  return kind === "cpu"
    ? host.losses.filter(({ cpu }) => cpu < 0 || cpu === bands[0].lane.cpu)
    : [];
}

/** @param {App} app */
function makeHatching({ lanesSurface, theme }) {
  const tile = new OffscreenCanvas(8, 8);
  const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.strokeStyle = theme.danger;
  pen.stroke(new Path2D("M-4 4L4 -4M0 8L8 0M4 12L12 4"));
  return lanesSurface.context.createPattern(tile, "repeat") ?? theme.danger;
}

/**
 * @param {App} app
 * @param {Row[]} rows
 */
function hatchLosses(app, rows) {
  const { lanesSurface: surface, theme, view } = app;
  let hatching;
  for (const row of rows) {
    for (const loss of lossesOf(row)) {
      if (loss.end < view.window.begin || loss.begin > view.window.end) continue;
      hatching ??= makeHatching(app);
      const box = surface.box(loss, row.top, row.height - 1);
      surface.fill(theme.danger, box, box[2] < 4 ? 0.6 : 0.08);
      surface.fill(hatching, box, 0.6);
      if (row.kind === "cpu") surface.label(lossTitle(loss), theme.text, loss, row.top + 11);
    }
  }
}

/**
 * At each tick of the ruler, how far the host's events may truly lie from it.
 * @param {App} app
 * @param {Row} row
 */
function drawClockError({ lanesSurface: surface, theme }, { host, top, height }) {
  if (host.clock?.isReference) return;
  const middle = top + height / 2;
  for (const time of ticksOf(surface).times) {
    const bounds = boundsAt(host, time);
    if (!bounds) continue;
    const stretch = { begin: time + bounds.early, end: time + bounds.late };
    const [left, , width] = surface.box(stretch, 0, 0);
    surface.fill(theme.accent, [left, middle - 1, width, 1]);
    surface.fill(theme.accent, [left, middle - 5, 1, 9]);
    surface.fill(theme.accent, [left + width - 1, middle - 5, 1, 9]);
  }
}

/**
 * Where the arrows begin and end: at a CPU's events, or else at its host.
 * @param {App} app
 */
export function placeArrows({ lanesSurface: surface, loader, rowsByKey, view }) {
  /**
   * @param {number} host
   * @param {number} cpu
   */
  function yOf(host, cpu) {
    const row = rowsByKey.get(`cpu ${host} ${cpu}`) ?? rowsByKey.get(`host ${host}`);
    return row ? row.top + row.height - 7 : 0;
  }
  return (view.showsArrows ? loader.arrows.arrows : []).map((arrow) => {
    const [sent, sender, sendCpu, received, receiver, receiveCpu] = arrow;
    const [x0, x1] = [surface.xOf(sent), surface.xOf(received)];
    return { arrow, x0, y0: yOf(sender, sendCpu), x1, y1: yOf(receiver, receiveCpu) };
  });
}

/** @param {App} app */
function drawArrows(app) {
  const { context } = app.lanesSurface;
  const placed = placeArrows(app);
  context.globalAlpha = 0.7 * Math.min(FEW_ARROWS / placed.length, 1);
  for (const { arrow, x0, y0, x1, y1 } of placed) {
    const isInverted = arrow[3] < arrow[0];
    context.strokeStyle = context.fillStyle = isInverted ? app.theme.danger : app.theme.text;
    context.beginPath();
    context.moveTo(x0, y0);
    context.lineTo(x1, y1);
    context.stroke();
    if (placed.length > FEW_ARROWS) continue;
    const angle = Math.atan2(y1 - y0, x1 - x0);
    context.beginPath();
    context.moveTo(x1, y1);
    for (const side of [angle - 0.4, angle + 0.4]) {
      context.lineTo(x1 - 9 * Math.cos(side), y1 - 9 * Math.sin(side));
    }
    context.fill();
  }
  context.globalAlpha = 1;
}

/** @param {App} app */
export function drawLanes(app) {
  const { lanesSurface: surface, view, theme } = app;
  const rows = app.visibleRows();
  surface.begin(view.window, view.scroll);
  paintBands(app, rows);
  for (const time of ticksOf(surface).times) {
    surface.fill(
      theme.faint,
      [Math.floor(surface.xOf(time)), view.scroll, 1, surface.height],
      0.14,
    );
  }
  const pinned = rows.filter(({ isPinned }) => isPinned);
  for (const band of pinned.flatMap(({ bands }) => bands)) labelBand(app, band);
  // The rest must not be drawn over those.
  const top = Math.max(view.scroll, ...pinned.map((row) => row.top + row.height));
  const below = new Path2D();
  below.rect(0, top, surface.width, surface.height);
  surface.context.save();
  if (pinned.length > 0) surface.context.clip(below);
  hatchLosses(app, rows);
  for (const row of rows.filter(({ isPinned }) => !isPinned)) {
    if (row.kind === "host") drawClockError(app, row);
    if (row.series) drawChart(app, row, row.series);
    for (const band of row.bands) labelBand(app, band);
  }
  drawArrows(app);
  surface.context.restore();
}
