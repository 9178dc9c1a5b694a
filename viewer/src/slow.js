// The slow requests of `weft slow`, and the slow waits of `weft why`.

import { command, hasFailed } from "./commands.js";
import { link, longTable, make, pending, remark, section, stackList, swatch } from "./dom.js";
import { formatCount, formatDuration, formatTime, threadTitle } from "./format.js";
import { listWarnings } from "./range.js";
import { drawScatter } from "./scatter.js";
import { stateOfStep } from "./states.js";

const MOST_KINDS = 4;

/** @type {Record<string, string>} */
const WORDS = {
  running: "running",
  preempted: "waiting for a CPU",
  throttled: "throttled",
  lock: "waiting for a lock",
  disk: "waiting for a disk",
  network: "waiting for the network",
  timer: "waiting for a timer",
  interrupt: "held up by interrupts",
};

/**
 * The words of cli/report/slow.c.
 * @param {SlowSpan} row
 */
export function tellWhy(row) {
  const { cause, span, syscall, behind } = row;
  const part = (/** @type {string} */ before, /** @type {string | null} */ text, after = "") =>
    text ? before + text + after : "";
  const isForCpu = cause === "preempted" || cause === "throttled";
  const name = row.by_tid === null ? "" : (row.by_thread ?? threadTitle(null, row.by_tid));
  const culprit = name && name + part(" on ", row.by_host === row.host ? null : row.by_host);
  const isHeld = culprit !== "" && (cause === "preempted" || cause === "lock");
  return [
    row.function !== span && part("in ", row.function, ": "),
    !isHeld &&
      (cause === "unknown"
        ? part("waiting for ", culprit, ", cause ")
        : part("", culprit, " was ")),
    WORDS[cause] ?? "unknown",
    part(" (", row.detail, ")"),
    !isForCpu &&
      !isHeld &&
      !row.detail?.includes(syscall ?? "") &&
      (culprit || syscall !== span) &&
      part(" in ", syscall),
    isHeld && `, held by ${culprit}`,
    cause === "throttled" && part(" by the CPU quota of ", row.by_cgroup),
    cause === "preempted" && row.by_cgroup !== "/" && part(" of ", row.by_cgroup),
    part(isHeld ? " in " : ", in ", row.by_function),
    isHeld && behind && behind !== "running" && part(", itself ", WORDS[behind] ?? null),
  ]
    .filter(Boolean)
    .join("");
}

/** @param {Pick<SlowSpan, "span" | "command">} row */
function kindTitle({ span, command }) {
  return command ? `${span} by ${command}` : span;
}

/**
 * @param {App} app
 * @param {SlowSpan} row
 */
function colourOfCause({ theme }, { cause }) {
  return theme.states[stateOfStep({ state: cause })];
}

/**
 * @param {App} app
 * @param {SlowSpan} row
 */
function visitSlow(app, { end_host: host, end_tid, begin_ns: begin, end_ns: end }) {
  return app.explain("slow", { host, tid: end_tid ?? -1, begin, end });
}

/**
 * What `weft slow` says of the span that fills a stretch. Both parts stay empty unless it is slow.
 * @param {App} app
 * @param {Host | null} host
 * @param {Stretch} stretch
 */
export function judge(app, host, { begin, end }) {
  /** @type {Promise<Slow | Failure>} */
  const asked = app.source.ask("slow");
  const found = asked.then((slow) =>
    (hasFailed(slow) ? [] : [...slow.each.rows, ...slow.causes.rows]).find(
      (row) => row.begin_ns === begin && row.end_ns === end && (!host || row.host === host.name),
    ),
  );
  const headline = pending(async () => {
    const row = await found;
    if (!row) return [];
    const name = `${kindTitle(row)}${row.key === null ? "" : ` ${row.key}`}`;
    const took = `${name} took ${formatDuration(row.duration_ns)}, against a median of ${formatDuration(row.p50_ns)}.`;
    const why = make("b", "", swatch(colourOfCause(app, row), tellWhy(row)));
    return [make("p", "verdict", took, why)];
  }, "");
  const stacks = pending(async () => {
    const { stack, by_stack, by_thread } = (await found) ?? {};
    return [
      ...(stack ? [section("Stack", stackList(stack))] : []),
      ...(by_stack ? [section(`Stack of ${by_thread ?? "the culprit"}`, stackList(by_stack))] : []),
    ];
  }, "");
  return { headline, stacks };
}

/**
 * The slow ones in the colours of their causes, among all the spans of their names.
 * @param {App} app
 * @param {Slow} slow
 * @param {Compared[]} kinds
 */
async function scatterSlow(app, slow, kinds) {
  /** @type {Dot[]} */
  const dots = [];
  const remarks = new Set();
  for (const { span, kind } of kinds) {
    /** @type {[number, number, number][] | Failure} */
    const all = kind === "span" ? await app.source.ask(`spans/:${span}`) : [];
    if (hasFailed(all)) remarks.add(all.failure);
    if (kind !== "span") remarks.add("Of system calls, only the slow ones are drawn.");
    for (const [time, length, lane] of hasFailed(all) ? [] : all) {
      const visit = () => app.visit({ lane, time, name: 0 }, { begin: time, end: time + length });
      dots.push({ time, length, title: span, colour: "", visit });
    }
  }
  for (const row of slow.each.rows) {
    const [title, colour] = [`${kindTitle(row)}: ${tellWhy(row)}`, colourOfCause(app, row)];
    const visit = () => visitSlow(app, row);
    dots.push({ time: row.begin_ns, length: row.duration_ns, title, colour, visit });
  }
  const { rows, rowCount } = slow.each;
  if (rows.length < rowCount) remarks.add(`The ${formatCount(rows.length)} slowest are coloured.`);
  return [
    drawScatter(app, dots, kinds.length === 1 ? kinds[0] : null),
    ...[...remarks].map(remark),
  ];
}

/** @param {Compared} kind */
function tellCounts(kind) {
  const { slow, count, above_ns, p50_ns } = kind;
  const what = `${formatCount(count)} '${kindTitle(kind)}' ${kind.kind === "span" ? "spans" : "calls"}`;
  const over = above_ns === null ? "stand out" : `took over ${formatDuration(above_ns)}`;
  return `${slow ? formatCount(slow) : "None"} of ${what} ${over}; the median is ${formatDuration(p50_ns)}.`;
}

/** @param {App} app */
export async function slowTab(app) {
  /** @type {Slow | Failure} */
  const slow = await app.source.ask("slow");
  const line = command(app.overview, app.whole(), ["slow"]);
  if (hasFailed(slow)) return [section("No requests to compare", remark(slow.failure), line)];
  const kinds = slow.compared.rows.filter((kind, i) => i === 0 || kind.slow).slice(0, MOST_KINDS);
  const hasOneKind = kinds.length === 1;
  const groups = longTable([">Slow", ">Excess", ">Worst", "Why"], slow.causes.rows, (row) => {
    const why = link("", () => visitSlow(app, row));
    why.append(
      swatch(colourOfCause(app, row), (hasOneKind ? "" : `${kindTitle(row)}, `) + tellWhy(row)),
    );
    return [formatCount(row.count), ...[row.excess_ns, row.duration_ns].map(formatDuration), why];
  });
  const counts = kinds.map((kind) => make("h2", "", tellCounts(kind)));
  if (kinds[0]?.kind === "syscall") {
    counts.unshift(remark("There are no spans, so this is the system call whose waits stand out."));
  }
  const list = slow.causes.rowCount > 0 ? [groups] : [];
  return [
    make("section", "groups", ...counts, ...list, ...listWarnings(slow.causes.warnings), line),
    make(
      "section",
      "scatter",
      pending(() => scatterSlow(app, slow, kinds)),
    ),
  ];
}

/** @param {App} app */
export async function waitsTab(app) {
  /** @type {Table<Wait> | Failure} */
  const waits = await app.source.ask("waits");
  if (hasFailed(waits)) return [remark(waits.failure)];
  if (waits.rowCount === 0) return [remark("No thread is seen to wait for a disk or an answer.")];
  const headings = [">Longest", ">Median", ">Count", "Host", "Thread", "In", ">Start"];
  const list = longTable(
    headings,
    waits.rows,
    ({ host, tid, begin_ns: begin, end_ns: end, ...wait }) => [
      link(formatDuration(wait.duration_ns), () => app.explain("wait", { host, tid, begin, end })),
      formatDuration(wait.p50_ns),
      formatCount(wait.count),
      host,
      threadTitle(wait.thread, tid),
      wait.syscall ?? "",
      formatTime(begin),
    ],
  );
  return [section("Waits for a disk or an answer, the most telling first", list)];
}
