// The list of events, with its pages and its filter.

import { command, hasFailed, literal } from "./commands.js";
import { field, link, make, pending, remark, section, table } from "./dom.js";
import { formatCount, formatTime } from "./format.js";

/** As in src/view/answer.c. */
export const PAGE_EVENTS = 200;

/**
 * Whether a text is in the language of filters, and not merely a name.
 * @param {string} text
 */
export function isExpression(text) {
  return /[=!]=|=~|&&|\|\||\w\s*[<>]=?\s*[-\d"]/.test(text);
}

/**
 * A plain word finds the events whose names hold it.
 * @param {string} text
 */
function toFilter(text) {
  return !text || isExpression(text) ? text : `event == "*${literal(text).slice(1, -1)}*"`;
}

/**
 * @param {App} app
 * @param {TraceEvent} event
 */
function makeRow(app, { time, host, cpu, name, fields }) {
  const own = app.overview.hosts.find((one) => one.name === host);
  const lane = own?.events.find((one) => one.cpu === cpu)?.lane ?? 0;
  const pick = { lane, time, name: (own?.eventNames.indexOf(name) ?? -1) + 1 };
  const go = link(formatTime(time), () => app.visit(pick));
  return [go, host, cpu < 0 ? "" : `${cpu}`, name, make("code", "", fields ?? "")];
}

/**
 * @param {App} app
 * @param {Stretch} stretch
 * @param {Lane | null} lane
 */
export async function listEvents(app, stretch, lane, filter = "", skipped = 0) {
  const { overview, source } = app;
  const page = await source.events(stretch, lane, skipped, filter);
  const filters = [overview.filter, filter].filter(Boolean);
  const both = filters.length > 1 ? `(${filters.join(") && (")})` : filters[0];
  const print = command(overview, stretch, ["print", ...(both ? [`filter=${both}`] : [])]);
  if (hasFailed(page)) return [section("Events", make("pre", "remark", page.failure), print)];
  const rows = page.events.map((event) => makeRow(app, event));
  const list = make("div", "");
  /**
   * @param {string} title
   * @param {number} step
   */
  function turn(title, step) {
    const next = () => listEvents(app, stretch, lane, filter, skipped + step);
    return link(title, () => list.replaceWith(pending(next)));
  }
  const last = skipped + rows.length;
  const shown = rows.length
    ? `Events ${formatCount(skipped + 1)} to ${formatCount(last)}`
    : "No events";
  const heading = make("h2", "pages", `${shown} from ${formatTime(stretch.begin)}`);
  if (skipped > 0) heading.append(turn("Previous", -PAGE_EVENTS));
  if (page.hasMore) heading.append(turn("Next", PAGE_EVENTS));
  const lack = page.lack ? [remark(page.lack)] : [];
  list.append(heading, ...lack, table([">Time", "Host", ">CPU", "Event", "Fields"], rows), print);
  return [list];
}

/** @param {App} app */
export function eventsTab(app) {
  const { filter } = app.view;
  const hint = 'Part of a name, or a filter such as event == "sched_*" && prev_tid == 42';
  const input = field("event-filter", hint, filter, (text) => app.filterEvents(text));
  const list = pending(async () => {
    await app.selectionWork;
    return listEvents(app, app.scope(), null, toFilter(filter));
  });
  return [make("div", "wide", input), list];
}
