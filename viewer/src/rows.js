// Which lanes there are, and the rows that show them.

import { describeClock } from "./clocks.js";
import {
  counted,
  cpuTitle,
  formatCount,
  formatDuration,
  formatTid,
  threadTitle,
} from "./format.js";

const BAND_HEIGHTS = { runs: 17, modes: 17, events: 11, thread: 18, spans: 17 };
const PADDING = 2;
const LEAST_HEIGHTS = {
  host: 26,
  heading: 22,
  cpu: 22,
  thread: 22,
  group: 22,
  more: 22,
  chart: 44,
};
const MOST_GATHERED = 12;

/** Shared among the hosts, so that several fit on a screen. */
const THREADS_AT_FIRST = 24;
const LEAST_THREADS_AT_FIRST = 3;

/**
 * Gives each thread its lanes of spans. Spans of a thread that has no lane get a thread of their own.
 * @param {Host} host
 */
function joinSpans(host) {
  host.byTid = new Map();
  function add(/** @type {Thread} */ thread) {
    host.byTid.set(thread.tid, [...(host.byTid.get(thread.tid) ?? []), thread]);
    return thread;
  }
  for (const thread of host.threads) add(Object.assign(thread, { spans: [], row: thread.lane }));
  for (const { lanes, ...owner } of host.spanOwners) {
    const thread = findThread(host, owner);
    const unknown = { pid: -1, process: null, cgroup: null, lane: 0, cpuTime: 0 };
    if (thread) thread.spans.push(...lanes);
    else host.threads.push(add({ ...owner, ...unknown, spans: lanes, row: lanes[0] ?? 0 }));
  }
}

/**
 * @param {Overview} overview
 * @returns {Map<number, Lane>} by number
 */
export function listLanes({ hosts }) {
  const lanes = new Map();
  for (const host of hosts) {
    joinSpans(host);
    for (const { cpu, runs, modes } of host.cpus) {
      lanes.set(runs, { number: runs, kind: "runs", host, cpu });
      lanes.set(modes, { number: modes, kind: "modes", host, cpu });
    }
    for (const { cpu, lane } of host.events) {
      lanes.set(lane, { number: lane, kind: "events", host, cpu });
    }
    for (const thread of host.threads) {
      lanes.set(thread.lane, { number: thread.lane, kind: "thread", host, cpu: -1, thread });
      for (const number of thread.spans) {
        lanes.set(number, { number, kind: "spans", host, cpu: -1, thread });
      }
    }
  }
  lanes.delete(0);
  return lanes;
}

/**
 * @param {Host | undefined} host
 * @param {Stretch & { tid: number }} subject
 */
function findThread(host, { tid, begin, end }) {
  return host?.byTid.get(tid)?.find((one) => one.begin < end && one.end > begin);
}

/**
 * The first lane of the thread that has a tid during a stretch; or 0.
 * @param {Overview} overview
 * @param {Stretch & { host: string, tid: number }} subject
 */
export function findThreadLane({ hosts }, subject) {
  return (
    findThread(
      hosts.find(({ name }) => name === subject.host),
      subject,
    )?.row ?? 0
  );
}

/**
 * @param {Host} host
 * @param {Thread} thread
 * @param {string} query
 */
export function matches(host, { name, process, cgroup, tid, pid }, query) {
  const label = threadTitle(name, tid).replace(/ \w+$/, "");
  const texts = [host.name, label, process, cgroup].map((text) => text?.toLowerCase());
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

/** @type {Map<string, (thread: Thread) => string>} */
const GROUPINGS = new Map([
  [
    "process",
    ({ process, pid }) => (pid < 0 ? "Unknown process" : `${process ?? "process"} ${pid}`),
  ],
  ["cgroup", ({ cgroup }) => cgroup ?? "Unknown cgroup"],
]);

class Layout {
  /** @type {Row[]} */
  rows = [];
  /** @type {Set<number>} threads that have their row */
  placed = new Set();
  #top = 0;

  /** @param {App} app */
  constructor({ overview, lanes, view, pathLanes, subject }) {
    this.overview = overview;
    this.lanes = lanes;
    this.view = view;
    const picked = lanes.get(view.pick?.lane ?? 0)?.thread?.row;
    /** Threads that show whatever the search, and however little they ran. */
    this.wanted = new Set([picked, view.subject, subject?.number, ...pathLanes]);
  }

  /**
   * @param {Omit<Row, "top" | "height" | "bands">} row
   * @param {Lane[]} shown
   */
  add(row, shown = []) {
    const top = this.#top;
    let bottom = top + PADDING;
    const bands = shown.map((lane) => {
      const isAlone = shown.length === 1 && lane.kind === "events";
      const height = isAlone ? 2 * BAND_HEIGHTS.events : BAND_HEIGHTS[lane.kind];
      bottom += height;
      return { lane, top: bottom - height, height: height - 1 };
    });
    const height = Math.max(LEAST_HEIGHTS[row.kind], bottom + PADDING - top);
    this.rows.push({ ...row, top, height, bands });
    this.#top += height;
  }

  /**
   * @param {number} number its first lane
   * @param {Partial<Row>} traits
   */
  addThread(number, traits = {}) {
    const { host, thread } = this.lanes.get(number) ?? {};
    if (!host || !thread || this.placed.has(thread.row)) return;
    this.placed.add(thread.row);
    const isAway = traits.isPinned || traits.isGathered;
    const time = thread.lane ? formatDuration(thread.cpuTime) : "";
    const note = isAway && this.overview.hosts.length > 1 ? host.name : time;
    const title = threadTitle(thread.name, thread.tid);
    const lanes = [thread.lane, ...thread.spans].flatMap((one) => this.lanes.get(one) ?? []);
    this.add(
      { key: `thread ${thread.row}`, kind: "thread", host, thread, title, note, ...traits },
      lanes,
    );
  }

  /**
   * @param {Host} host
   * @param {Thread[]} threads
   * @param {(thread: Thread) => string} titleOf
   * @param {boolean} isOpen
   */
  addGroups(host, threads, titleOf, isOpen) {
    /** @type {Map<string, Thread[]>} */
    const groups = new Map(threads.map((thread) => [titleOf(thread), []]));
    for (const thread of threads) groups.get(titleOf(thread))?.push(thread);
    for (const [title, members] of groups) {
      const member = members[0].row;
      const isShown = isOpen || this.view.opened.has(member);
      const time = members.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
      const note = `${formatCount(members.length)} · ${formatDuration(time)}`;
      const switches = { set: this.view.opened, member, isOpen: isShown };
      this.add({ key: `group ${member}`, kind: "group", host, title, note, switches });
      for (const { row } of members) if (isShown || this.wanted.has(row)) this.addThread(row);
    }
  }

  /**
   * Those with spans come first, and then those that ran longest.
   * @param {Host} host
   * @param {number} index
   * @param {string} query
   */
  addThreads(host, index, query) {
    const { view, wanted } = this;
    const threads = host.threads
      .filter((one) => one.row && (!query || wanted.has(one.row) || matches(host, one, query)))
      .sort(
        (a, b) => Math.sign(b.spans.length) - Math.sign(a.spans.length) || b.cpuTime - a.cpuTime,
      );
    const titleOf = GROUPINGS.get(view.grouping);
    if (titleOf) return this.addGroups(host, threads, titleOf, query !== "");
    const share = Math.floor(THREADS_AT_FIRST / this.overview.hosts.length ** 2);
    const isOpen = view.expanded.has(index);
    const count = query || isOpen ? Infinity : Math.max(LEAST_THREADS_AT_FIRST, share);
    threads.forEach(({ row }, rank) => {
      if (rank < count || wanted.has(row)) this.addThread(row);
    });
    const left = threads.filter(({ row }) => !this.placed.has(row)).length;
    if (query || (!isOpen && left === 0)) return;
    const title = isOpen ? "Fewer threads" : counted(left, "more thread");
    const switches = { set: view.expanded, member: index, isOpen };
    this.add({ key: `more ${index}`, kind: "more", host, title, note: "", switches });
  }
}

/**
 * The threads that had most of the path, in the order in which it reaches them.
 * @param {App} app
 */
function gather({ path, pathLanes, view }) {
  /** @type {Map<number, number>} */
  const times = new Map([[view.subject, Infinity]]);
  path?.segments.forEach(({ begin, end }, i) => {
    times.set(pathLanes[i], (times.get(pathLanes[i]) ?? 0) + end - begin);
  });
  const least = [...times.values()].sort((a, b) => b - a)[MOST_GATHERED] ?? 0;
  return [...times].filter(([, time]) => time > least).map(([lane]) => lane);
}

/** @param {App} app */
export function layOut(app) {
  const { overview, view, lanes } = app;
  const { hosts } = overview;
  const layout = new Layout(app);
  for (const lane of view.pinned) layout.addThread(lane, { isPinned: true });
  if (view.listed && view.subject) {
    layout.add({ key: "path", kind: "heading", host: hosts[0], title: "On the path", note: "" });
    for (const lane of gather(app)) layout.addThread(lane, { isGathered: true });
  }
  const sought = view.query.trim();
  const findsThreads =
    sought &&
    hosts.some((host) => host.threads.some((one) => one.row && matches(host, one, sought)));
  const query = findsThreads ? sought : "";
  hosts.forEach((host, index) => {
    const isOpen = query !== "" || !view.collapsed.has(index);
    const switches = { set: view.collapsed, member: index, isOpen };
    const clock = describeClock(overview, host);
    layout.add({
      key: `host ${index}`,
      kind: "host",
      host,
      title: host.name,
      note: clock,
      switches,
    });
    if (!isOpen) return;
    app.charts.seriesOf(view.charts, host).forEach((series, i) => {
      layout.add({
        key: `chart ${index} ${i}`,
        kind: "chart",
        host,
        title: series.title,
        note: "",
        series,
      });
    });
    for (const [cpu, group] of query ? [] : groupByCpu(host, lanes)) {
      const note = counted(host.events.find((events) => events.cpu === cpu)?.count ?? 0, "event");
      layout.add(
        { key: `cpu ${index} ${cpu}`, kind: "cpu", host, title: cpuTitle(cpu), note },
        group,
      );
    }
    layout.addThreads(host, index, query);
  });
  return layout.rows;
}

/**
 * Moves the pinned rows to the top of the screen, unless they would cover more than half of it.
 * @param {Row[]} rows
 * @param {number} scroll
 * @param {number} room
 */
export function stickRows(rows, scroll, room) {
  const pinned = rows.slice(
    0,
    rows.findIndex(({ isPinned }) => !isPinned),
  );
  const covered = pinned.reduce((sum, { height }) => sum + height, 0);
  const fits = covered <= room / 2;
  const shift = (fits ? scroll : 0) - (pinned[0]?.top ?? 0);
  for (const row of pinned) for (const part of [row, ...row.bands]) part.top += shift;
  return fits ? { stuck: pinned, covered } : { stuck: [], covered: 0 };
}
