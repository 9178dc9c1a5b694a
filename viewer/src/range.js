// What the panel says of a range: who ran and waited in it.

import { command, hasFailed } from "./commands.js";
import { bar, factList, link, longTable, pending, remark, section } from "./dom.js";
import {
  cpuTitle,
  formatCount,
  formatDuration,
  formatShare,
  formatTime,
  threadTitle,
} from "./format.js";
import { findThreadLane, matches } from "./rows.js";
import { State } from "./states.js";
import { tallyCpus, tallyThreads } from "./tally.js";

const MOST_WARNINGS = 6;

/** @param {number | null} time */
function durationOrUnknown(time) {
  return time === null ? "unknown" : formatDuration(time);
}

/** @param {string[]} warnings */
export function listWarnings(warnings) {
  const more = warnings.length - MOST_WARNINGS;
  const rest = more > 0 ? [`${formatCount(more)} more; the command prints them all.`] : [];
  return [...warnings.slice(0, MOST_WARNINGS), ...rest].map(remark);
}

/**
 * The selected thread comes first, and then those that the search finds.
 * @param {App} app
 * @param {Stretch} range
 */
async function listThreads(app, range) {
  const { overview, view } = app;
  const answer = await tallyThreads(app, range);
  if (hasFailed(answer)) return [remark(answer.failure)];
  const ranked = answer.rows.map((row) => {
    const lane = app.lanes.get(findThreadLane(overview, { ...row, ...range }));
    const isFound =
      view.query.trim() && lane?.thread && matches(lane.host, lane.thread, view.query);
    return { row, lane, rank: lane?.number === view.subject ? 0 : isFound ? 1 : 2 };
  });
  const headings = ["Host", "Thread", ">On CPU", ">User", ">System", ">CPU wait", ">Blocked"];
  const rows = ranked.sort((a, b) => a.rank - b.rank);
  const list = longTable(headings, rows, ({ row, lane }) => {
    const title = threadTitle(row.thread, row.tid);
    const times = [row.cpu_ns, row.user_ns, row.system_ns, row.wait_cpu_ns, row.blocked_ns];
    const follow = lane && link(title, () => app.select({ range, subject: lane.number }));
    return [row.host, follow ?? title, ...times.map(durationOrUnknown)];
  });
  return [list, ...listWarnings(answer.warnings)];
}

/**
 * @param {App} app
 * @param {Stretch} range
 */
async function listCpus(app, range) {
  const answer = await tallyCpus(app, range);
  if (hasFailed(answer)) return [remark(answer.failure)];
  const headings = ["Host", "CPU", ">Busy", ">Share", "", ">Idle", ">Unknown"];
  const list = longTable(headings, answer.rows, ({ host, cpu, busy_ns, idle_ns, unknown_ns }) => {
    const share = busy_ns / (busy_ns + idle_ns + unknown_ns || 1);
    return [
      host,
      cpuTitle(cpu),
      formatDuration(busy_ns),
      formatShare(share),
      bar([[app.theme.states[State.running], share]]),
      ...[idle_ns, unknown_ns].map(formatDuration),
    ];
  });
  return [list];
}

/**
 * @param {App} app
 * @param {Stretch} range
 */
export function describeRange({ source, lanes }, range) {
  return pending(async () => {
    const totals = await source.totals(range);
    const events = [...lanes.values()]
      .filter(({ kind }) => kind === "events")
      .reduce((sum, lane) => sum + totals[lane.number - 1][0], 0);
    const facts = factList([
      ["Start", formatTime(range.begin)],
      ["Duration", formatDuration(range.end - range.begin)],
      ["Events", `${source.resolution > 0 ? "about " : ""}${formatCount(events)}`],
    ]);
    return [facts];
  });
}

/**
 * @param {App} app
 * @param {Stretch} range
 */
export function tabulateRange(app, range) {
  const [threads, cpus] = [listThreads, listCpus].map((list) => pending(() => list(app, range)));
  return [
    section("Threads", threads, command(app.overview, range, ["top"])),
    section("CPUs", cpus, command(app.overview, range, ["cpus"])),
  ];
}
