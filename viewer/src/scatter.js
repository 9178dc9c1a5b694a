// Durations against time, on a logarithmic scale. A click on a dot goes there.

import { formatDuration, formatTime } from "./format.js";
import { ticksOf } from "./ruler.js";

const [WIDTH, HEIGHT] = [520, 220];
const [LEFT, BOTTOM, MARGIN] = [52, 18, 8];

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.append(...children);
  return made;
}

/**
 * @param {App} app
 * @param {Dot[]} dots
 * @param {Compared | null} kind whose median and threshold are drawn
 */
export function drawScatter({ overview, theme }, dots, kind) {
  const lengths = [...dots.map(({ length }) => length), ...(kind ? [kind.p50_ns] : [])];
  const logOf = (/** @type {number} */ length) => Math.log10(Math.max(length, 1));
  const least = Math.floor(logOf(lengths.reduce((a, b) => Math.min(a, b), overview.length)));
  const most = Math.max(logOf(lengths.reduce((a, b) => Math.max(a, b), 1)), least + 1);
  const width = WIDTH - LEFT - MARGIN;
  const xOf = (/** @type {number} */ time) => LEFT + (time / overview.length) * width;
  const yOf = (/** @type {number} */ length) =>
    HEIGHT - BOTTOM - ((logOf(length) - least) / (most - least)) * (HEIGHT - BOTTOM - MARGIN);
  const across = (/** @type {number} */ y) => ({ x1: LEFT, x2: WIDTH, y1: y, y2: y });

  const picture = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, fill: theme.faint });
  picture.ariaLabel = "Duration against time";
  for (let power = least; power <= most; power++) {
    const y = yOf(10 ** power);
    picture.append(
      shape("line", { ...across(y), stroke: theme.line }),
      shape("text", { x: LEFT - 6, y: y + 4, "text-anchor": "end" }, formatDuration(10 ** power)),
    );
  }
  const { times, step } = ticksOf({ window: { begin: 0, end: overview.length }, width: 2 * width });
  for (const time of times) {
    const place = { x: xOf(time), y: HEIGHT - 3, "text-anchor": "middle" };
    picture.append(shape("text", place, formatTime(time, step)));
  }
  for (const length of kind ? [kind.p50_ns, kind.above_ns] : []) {
    if (length === null || logOf(length) > most) continue;
    const line = { ...across(yOf(length)), stroke: theme.faint, "stroke-dasharray": 3 };
    const place = { x: WIDTH, y: yOf(length) - 4, "text-anchor": "end" };
    const title = length === kind?.p50_ns ? "median" : "slow";
    picture.append(shape("line", line), shape("text", place, title));
  }
  for (const { time, length, title, colour, visit } of dots) {
    const look = colour ? { r: 4, fill: colour } : { r: 2, fill: theme.marks };
    const tip = shape("title", {}, `${formatDuration(length)} · ${title}`);
    const dot = shape("circle", { cx: xOf(time), cy: yOf(length), ...look }, tip);
    dot.addEventListener("click", visit);
    picture.append(dot);
  }
  return picture;
}
