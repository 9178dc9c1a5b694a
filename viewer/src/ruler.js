// Above the lanes: the whole timeline in small, the times of the window, and the critical path.

import { formatDuration, formatTime, stepTitle } from "./format.js";
import { resolutionFor } from "./loader.js";
import { fitPath } from "./path.js";
import { countEvents } from "./raster.js";
import { stateOfStep } from "./states.js";
import { inkOn } from "./theme.js";

const LEAST_TICK_SPACING = 120;
const LEAST_PARTED_STEP = 12;
const MAP_COLUMNS = 600;

/**
 * Round times across a surface.
 * @param {Pick<Surface, "window" | "width">} surface
 */
export function ticksOf({ window, width }) {
  const least = Math.max(((window.end - window.begin) * LEAST_TICK_SPACING) / width, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const times = [];
  for (let time = Math.ceil(window.begin / step) * step; time < window.end; time += step) {
    times.push(time);
  }
  return { step, times };
}

/**
 * The number of events in each column of the map.
 * @param {Source} source
 */
export async function loadDensity(source) {
  const { hosts, length } = source.overview;
  const whole = { begin: 0, end: length };
  const lanes = hosts.flatMap(({ events }) => events.map(({ lane }) => lane));
  const counts = new Float32Array(MAP_COLUMNS);
  for (const spans of await source.lanes(lanes, whole, resolutionFor(whole, MAP_COLUMNS))) {
    countEvents(counts, spans, whole);
  }
  return counts;
}

/** @param {App} app */
export function drawMap({ mapSurface: surface, overview, density, theme, view }) {
  surface.begin({ begin: 0, end: overview.length });
  const { context, width, height } = surface;
  const most = Math.max(...density, 1);
  context.beginPath();
  context.moveTo(0, height);
  density.forEach((count, i) => {
    context.lineTo(((i + 0.5) * width) / density.length, height - (count / most) * (height - 4));
  });
  context.lineTo(width, height);
  context.fillStyle = `${theme.faint}70`;
  context.fill();

  for (const loss of overview.hosts.flatMap(({ losses }) => losses)) {
    surface.fill(theme.danger, surface.box(loss, 0, 3));
  }
  const box = surface.box(view.window, 0, height);
  surface.fill(theme.accent, box, 0.12);
  surface.fill(theme.accent, [box[0], 0, 2, height]);
  surface.fill(theme.accent, [box[0] + box[2] - 2, 0, 2, height]);
}

/** @param {App} app */
export function drawRuler({ rulerSurface: surface, theme, view }) {
  surface.begin(view.window);
  const { step, times } = ticksOf(surface);
  for (const time of times) {
    const x = Math.floor(surface.xOf(time));
    surface.fill(theme.faint, [x, 5, 1, surface.height], 0.6);
    surface.write(formatTime(time, step), theme.faint, x + 5, 12);
  }
  if (view.range) {
    const box = surface.box(view.range, 2, surface.height - 2);
    surface.fill(theme.accent, box);
    const text = formatDuration(view.range.end - view.range.begin);
    surface.label(text, inkOn(theme.accent), view.range, 12.5);
  }
}

/** @param {App} app */
export function drawPathStrip({ pathSurface: surface, theme, view, path }) {
  surface.begin(view.window);
  if (!path) return;
  for (const { index, left, right } of fitPath(path, surface)) {
    const segment = path.segments[index];
    const { step } = segment;
    const colour = theme.states[stateOfStep(step)];
    const gap = right - left > LEAST_PARTED_STEP ? 1 : 0;
    surface.fill(colour, [left + gap, 3, right - left - gap, surface.height - 6]);
    const text = `${step.thread ?? step.tid} · ${stepTitle(step)}`;
    surface.label(text, inkOn(colour), segment, surface.height / 2 + 0.5);
  }
}
