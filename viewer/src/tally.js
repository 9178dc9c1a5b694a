// The tables of `weft top` and `weft cpus` for any range. A file holds them only for all its time,
// so for the others it sums its lanes, if they hold every interval.

import { hasFailed, tableRequest } from "./commands.js";
import { State } from "./states.js";

const IN_KERNEL = [State.syscall, State.trap, State.irq, State.softirq, State.kernel];
const ON_CPU = [State.user, State.running, ...IN_KERNEL];

/**
 * @param {number[]} totals as Source.totals has them for a lane
 * @param {number[]} states
 */
function timeIn(totals, states) {
  return states.reduce((sum, state) => sum + totals[state + 1], 0);
}

/**
 * Two CPUs may claim a thread at once. Its own lane holds that time once, and `weft top` for each.
 * @param {App} app
 * @param {Stretch} range
 * @param {number[][]} totals
 */
async function takeRunsFromCpus({ source, lanes }, range, totals) {
  for (const lane of lanes.values()) {
    if (lane.kind === "thread") for (const state of ON_CPU) totals[lane.number - 1][state + 1] = 0;
  }
  for (const { kind, number, host } of lanes.values()) {
    if (kind !== "modes") continue;
    const [spans] = await source.lanes([number], range, 0);
    const [first, last] = spans.within(range);
    for (let i = first; i < last; i++) {
      const time = Math.min(spans.times[i + 1], range.end) - Math.max(spans.times[i], range.begin);
      const own = totals[(host.threads[spans.others[i] - 1]?.lane ?? 0) - 1];
      if (own && time > 0) own[spans.partStates[spans.firstParts[i]] + 1] += time;
    }
  }
}

/**
 * @param {App} app
 * @param {Stretch} range
 * @param {ThreadTimes[]} whole shows which figures a host's trace tells
 * @returns {Promise<ThreadTimes[]>}
 */
async function sumThreads(app, range, whole) {
  const totals = await app.source.totals(range);
  await takeRunsFromCpus(app, range, totals);
  const examples = new Map(whole.map((row) => [row.host, row]));
  const rows = [...app.lanes.values()].flatMap(({ kind, number, host, thread }) => {
    if (kind !== "thread" || !thread || thread.begin >= range.end || thread.end <= range.begin) {
      return [];
    }
    const sum = (/** @type {keyof ThreadTimes} */ key, /** @type {number[]} */ states) =>
      examples.get(host.name)?.[key] === null ? null : timeIn(totals[number - 1], states);
    return {
      host: host.name,
      tid: thread.tid,
      thread: thread.name,
      cpu_ns: sum("cpu_ns", ON_CPU),
      user_ns: sum("user_ns", [State.user]),
      system_ns: sum("system_ns", IN_KERNEL),
      wait_cpu_ns: sum("wait_cpu_ns", [State.preempted, State.woken]),
      blocked_ns: sum("blocked_ns", [State.blocked, State.uninterruptible]),
    };
  });
  return rows
    .filter((row) => row.cpu_ns || row.wait_cpu_ns || row.blocked_ns)
    .sort((a, b) => (b.cpu_ns ?? 0) - (a.cpu_ns ?? 0));
}

/**
 * @param {App} app
 * @param {Stretch} range
 * @returns {Promise<CpuTimes[]>}
 */
async function sumCpus({ source, overview }, range) {
  const totals = await source.totals(range);
  return overview.hosts.flatMap((host) =>
    host.cpus
      .filter(({ runs }) => runs)
      .sort((a, b) => a.cpu - b.cpu)
      .map(({ cpu, runs }) => {
        const [busy_ns, idle_ns, unknown_ns] = [State.running, State.idle, State.unknown].map(
          (state) => timeIn(totals[runs - 1], [state]),
        );
        return { host: host.name, cpu, busy_ns, idle_ns, unknown_ns };
      }),
  );
}

/**
 * @template Row
 * @param {App} app
 * @param {Stretch} range
 * @param {string} name
 * @param {(app: App, range: Stretch, whole: Row[]) => Promise<Row[]>} sum
 * @returns {Promise<Table<Row> | Failure>}
 */
async function tally(app, range, name, sum) {
  const { source, overview } = app;
  /** @type {Table<Row> | Failure} */
  const exact = await source.ask(tableRequest(range, [name]));
  if (!source.isFile || source.resolution > 0 || !hasFailed(exact)) return exact;
  /** @type {Table<Row> | Failure} */
  const whole = await source.ask(tableRequest({ begin: 0, end: overview.length }, [name]));
  if (hasFailed(whole)) return whole;
  const rows = await sum(app, range, whole.rows);
  return rows.length > 0 ? { rows, rowCount: rows.length, warnings: whole.warnings } : exact;
}

/**
 * @param {App} app
 * @param {Stretch} range
 */
export function tallyThreads(app, range) {
  return tally(app, range, "top", sumThreads);
}

/**
 * @param {App} app
 * @param {Stretch} range
 */
export function tallyCpus(app, range) {
  return tally(app, range, "cpus", sumCpus);
}
