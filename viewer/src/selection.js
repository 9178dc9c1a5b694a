// What the panel says of the selection: its details, verdict, critical path and stacks.

import { command, hasFailed } from "./commands.js";
import { spanFacts, spanTitle, wakerOf } from "./describe.js";
import {
  bar,
  factList,
  link,
  make,
  pending,
  remark,
  section,
  stackList,
  swatch,
  table,
} from "./dom.js";
import { listEvents } from "./events.js";
import {
  counted,
  formatCount,
  formatDuration,
  formatShare,
  stepTitle,
  threadTitle,
} from "./format.js";
import { describeRange, listWarnings, tabulateRange } from "./range.js";
import { judge } from "./slow.js";
import { isWait, State, stateOfStep } from "./states.js";

/** The bits of enum weft_capture_kind for switches and wake-ups. */
const STACKS_OF_WAITS = 6;

/**
 * @param {App} app
 * @param {Stretch} stretch
 */
async function listCauses({ pathWork, theme }, stretch) {
  const path = await pathWork;
  if (!path) return [];
  if (hasFailed(path)) return [remark(path.failure)];
  const hasErrors = path.causes.some(({ uncertainty_ns }) => uncertainty_ns !== null);
  const rows = path.causes.map((cause) => {
    const colour = theme.states[stateOfStep(cause)];
    const share = cause.total_ns / (stretch.end - stretch.begin);
    const error = cause.uncertainty_ns;
    return [
      formatDuration(cause.total_ns),
      formatShare(share),
      bar([[colour, share]]),
      cause.host,
      threadTitle(cause.thread, cause.tid),
      swatch(colour, stepTitle(cause)),
      error === null ? "" : `±${formatDuration(error)}`,
    ];
  });
  const { segments, segmentCount, warnings } = path;
  const cut = `The first ${formatCount(segments.length)} of ${counted(segmentCount, "segment")} are drawn.`;
  const headings = [">Time", ">Share", "", "Host", "Thread", "Cause"];
  return [
    table([...headings, hasErrors ? ">Clock error" : ""], rows),
    ...listWarnings([...(segments.length < segmentCount ? [cut] : []), ...warnings]),
  ];
}

/**
 * @param {App} app
 * @param {Stretch} stretch
 */
function explain(app, stretch) {
  const { host, thread } = app.subject ?? {};
  if (!host || !thread) return [];
  const why = ["why", "summary", `thread=${host.name}:${thread.tid}`];
  const path = section(
    `Critical path of ${threadTitle(thread.name, thread.tid)}`,
    pending(() => listCauses(app, stretch), "Following the wake-ups…"),
    command(app.overview, stretch, why),
  );
  path.id = "causes";
  return [path];
}

/**
 * Where the thread was when it began to wait, and where its waker was.
 * @param {App} app
 * @param {Lane} lane
 * @param {Stretch} wait
 */
async function listStacks({ source, overview }, { host, thread }, wait) {
  const sections = [];
  const index = overview.hosts.indexOf(host);
  for (const [isWaking, time] of [wait.begin, wait.end].entries()) {
    const answer = time < overview.length ? await source.stacks(time) : null;
    if (!answer) continue;
    if (hasFailed(answer)) return [section("Stack", remark(answer.failure))];
    const capture = answer.captures.find(
      (one) => one[0] === index && one[1] === thread?.tid && one[2] === time && one[3] === isWaking,
    );
    const text = answer.texts.find(([number]) => number === capture?.[4])?.[1];
    const none = answer.isCut
      ? `A file holds only the first ${counted(answer.captures.length, "stack")}.`
      : "None was recorded here.";
    if (text) sections.push(section(isWaking ? "The waker's stack" : "Stack", stackList(text)));
    else if (!isWaking) sections.push(section("Stack", remark(none)));
  }
  return sections;
}

/**
 * @param {App} app
 * @param {Picked} picked
 */
async function describeWait(app, { lane, span }) {
  const isWoken = span.state === State.woken && span.begin > 0;
  const before = isWoken ? await app.spanAt(lane, { time: span.begin - 1, name: 0 }) : null;
  const blocked = before && before.state >= State.blocked ? before : span;
  const waker = wakerOf(lane, blocked);
  const facts = spanFacts(lane, span).filter(([label]) => label !== "Woken by");
  const number = waker?.thread?.lane;
  const go = () => app.visit({ lane: number ?? 0, time: blocked.end - 1, name: 0 });
  if (waker) facts.push(["Woken by", number ? link(waker.title, go) : waker.title]);
  const hasStacks = lane.host.stackKinds & STACKS_OF_WAITS;
  return {
    facts,
    stacks: hasStacks ? [pending(() => listStacks(app, lane, blocked), "")] : [],
  };
}

/**
 * @param {App} app
 * @param {Picked} picked
 */
async function describePicked(app, picked) {
  const { lane, span } = picked;
  const stretch = app.selection() ?? span;
  const { facts, stacks } = isWait(span.state)
    ? await describeWait(app, picked)
    : { facts: spanFacts(lane, span), stacks: [] };
  const verdict = lane.kind === "spans" ? judge(app, lane.host, span) : null;
  return [
    ...(verdict ? [verdict.headline] : []),
    section(spanTitle(lane, span), factList(facts)),
    ...(lane.kind === "events" ? [pending(() => listEvents(app, stretch, lane))] : []),
    ...explain(app, stretch),
    ...(verdict ? [verdict.stacks] : stacks),
  ];
}

/** @param {App} app */
export async function selectionTab(app) {
  await app.selectionWork;
  const { picked, view } = app;
  if (picked) return describePicked(app, picked);
  if (!view.range) {
    const hint = "Click a span or a wait for its critical path, or drag across a row for a range.";
    return [remark(hint)];
  }
  const verdict = view.listed === "slow" ? judge(app, null, view.range) : null;
  const flame = make(
    "p",
    "",
    link("Flame graph", () => app.openTab("flame")),
  );
  return [
    ...(verdict ? [verdict.headline] : []),
    section(view.listed === "wait" ? "Wait" : "Range", describeRange(app, view.range), flame),
    ...explain(app, view.range),
    ...(verdict ? [verdict.stacks] : []),
    ...tabulateRange(app, view.range),
  ];
}
