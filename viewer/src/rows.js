// Which lanes there are, and the rows that show them.

import { describeClock } from "./clocks.js";
import { counted, cpuTitle, formatDuration, formatTid, threadTitle } from "./format.js";

const BAND_HEIGHTS = { runs: 17, modes: 17, events: 11, thread: 18 };
const PADDING = 2;
const LEAST_HEIGHT = 22;
const HOST_HEIGHT = 26;

/** Shared among the hosts, so that several fit on a screen. */
const THREADS_AT_FIRST = 24;
const LEAST_THREADS_AT_FIRST = 3;

/**
 * @param {Overview} overview
 * @returns {Map<number, Lane>} by number
 */
export function listLanes({ hosts }) {
  const lanes = new Map();
  for (const host of hosts) {
    for (const { cpu, runs, modes } of host.cpus) {
      lanes.set(runs, { number: runs, kind: "runs", host, cpu });
      lanes.set(modes, { number: modes, kind: "modes", host, cpu });
    }
    for (const { cpu, lane } of host.events) {
      lanes.set(lane, { number: lane, kind: "events", host, cpu });
    }
    for (const thread of host.threads) {
      lanes.set(thread.lane, { number: thread.lane, kind: "thread", host, cpu: -1, thread });
    }
  }
  lanes.delete(0);
  return lanes;
}

/**
 * The lane of the thread that has a tid during a stretch; or 0.
 * @param {Overview} overview
 * @param {Stretch & { host: string, tid: number }} subject
 */
export function findThreadLane({ hosts }, { host, tid, begin, end }) {
  const threads = hosts.find(({ name }) => name === host)?.threads ?? [];
  return threads.find((one) => one.tid === tid && one.begin < end && one.end > begin)?.lane ?? 0;
}

/**
 * @param {Host} host
 * @param {Thread} thread
 * @param {string} query
 */
function matches(host, { name, process, tid, pid }, query) {
  const texts = [host.name, name, process].map((text) => text?.toLowerCase());
  const isFound = (/** @type {string} */ word) =>
    [`${tid}`, formatTid(tid), `${pid}`].includes(word) ||
    texts.some((text) => text?.includes(word));
  return query.toLowerCase().split(/\s+/).every(isFound);
}

/**
 * @param {Host} host
 * @param {Map<number, Lane>} lanes
 * @returns {[cpu: number, lanes: Lane[]][]}
 */
function groupByCpu(host, lanes) {
  const numbers = host.cpus.flatMap(({ runs, modes }) => [runs, modes]);
  const groups = new Map();
  for (const number of [...numbers, ...host.events.map(({ lane }) => lane)]) {
    const lane = lanes.get(number);
    if (lane) groups.set(lane.cpu, [...(groups.get(lane.cpu) ?? []), lane]);
  }
  return [...groups].sort(([a], [b]) => a - b);
}

/**
 * @param {Overview} overview
 * @param {Map<number, Lane>} lanes
 * @param {View} view
 * @param {Set<number>} wanted lanes of threads that show however little they ran
 */
export function layOut(overview, lanes, view, wanted) {
  /** @type {Row[]} */
  const rows = [];
  let top = 0;
  /**
   * @param {Pick<Row, "key" | "kind" | "host" | "title" | "note">} row
   * @param {Lane[]} shown
   */
  function add(row, shown) {
    let bottom = top + PADDING;
    const bands = shown.map((lane) => {
      const isAlone = shown.length === 1 && lane.kind === "events";
      const height = isAlone ? 2 * BAND_HEIGHTS.events : BAND_HEIGHTS[lane.kind];
      bottom += height;
      return { lane, top: bottom - height, height: height - 1 };
    });
    const least = row.kind === "host" ? HOST_HEIGHT : LEAST_HEIGHT;
    const height = Math.max(least, bottom + PADDING - top);
    rows.push({ ...row, top, height, bands });
    top += height;
  }

  const query = view.query.trim();
  const share = Math.floor(THREADS_AT_FIRST / overview.hosts.length ** 2);
  const atFirst = Math.max(LEAST_THREADS_AT_FIRST, share);
  overview.hosts.forEach((host, index) => {
    const clock = describeClock(overview, host);
    add({ key: `host ${index}`, kind: "host", host, title: host.name, note: clock }, []);
    if (view.collapsed.has(index) && !query) return;

    for (const [cpu, group] of query ? [] : groupByCpu(host, lanes)) {
      const note = counted(host.events.find((events) => events.cpu === cpu)?.count ?? 0, "event");
      add({ key: `cpu ${index} ${cpu}`, kind: "cpu", host, title: cpuTitle(cpu), note }, group);
    }

    const threads = host.threads.filter(({ lane }) => lane).sort((a, b) => b.cpuTime - a.cpuTime);
    const showsAll = view.expanded.has(index);
    const shown = threads.filter((thread, rank) =>
      query ? matches(host, thread, query) : showsAll || rank < atFirst || wanted.has(thread.lane),
    );
    for (const { lane, name, tid, cpuTime } of shown) {
      const [title, note] = [threadTitle(name, tid), formatDuration(cpuTime)];
      const own = /** @type {Lane} */ (lanes.get(lane));
      add({ key: `thread ${lane}`, kind: "thread", host, title, note }, [own]);
    }
    if (!query && (showsAll || shown.length < threads.length)) {
      const title = showsAll
        ? "Fewer threads"
        : counted(threads.length - shown.length, "more thread");
      add({ key: `more ${index}`, kind: "more", host, title, note: "" }, []);
    }
  });
  return rows;
}
