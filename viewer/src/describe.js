// What an interval is, in words.

import {
  counted,
  cpuTitle,
  formatCount,
  formatDuration,
  formatShare,
  formatTime,
  threadTitle,
} from "./format.js";
import { STATE_NAMES, State } from "./states.js";

/** By enum cause_kind. */
const WAKERS = ["", "a thread", "a timer", "a disk", "the network", "an interrupt"];
const WAKER_KINDS = 8;
const WAKER_THREAD = 1;

/**
 * @param {Host} host
 * @param {number} number the thread's index + 1
 */
function threadNumbered(host, number) {
  const thread = host.threads[number - 1];
  return thread ? threadTitle(thread.name, thread.tid) : "";
}

/**
 * The text on an interval.
 * @param {Lane} lane
 * @param {Span} span
 */
export function spanLabel({ kind, host }, { state, name, other }) {
  if (kind === "events") return host.eventNames[name - 1];
  if (kind === "spans" && name)
    return host.spanKinds[name - 1].name + (other ? ` ${other - 1}` : "");
  if (kind === "runs" && other) return threadNumbered(host, other);
  return host.names[name - 1] ?? STATE_NAMES[state].toLowerCase();
}

/**
 * @param {Lane} lane
 * @param {Span} span
 */
export function spanTitle(lane, span) {
  if (span.parts) return counted(span.count, lane.kind === "events" ? "event" : "short interval");
  if (lane.kind === "events" || lane.kind === "spans" || (lane.kind === "runs" && span.other))
    return spanLabel(lane, span);
  const name = lane.host.names[span.name - 1];
  const joint = span.state >= State.blocked ? " in " : " ";
  return STATE_NAMES[span.state] + (name ? joint + name : "");
}

/**
 * Who ended a thread's blocked interval; null if that is unknown.
 * @param {Lane} lane
 * @param {Span} span
 */
export function wakerOf({ kind, host }, { state, other }) {
  const cause = kind === "thread" && state >= State.blocked ? other % WAKER_KINDS : 0;
  const thread = cause === WAKER_THREAD ? host.threads[Math.floor(other / WAKER_KINDS) - 1] : null;
  return cause
    ? { thread, title: thread ? threadTitle(thread.name, thread.tid) : WAKERS[cause] }
    : null;
}

/**
 * @param {Lane} lane
 * @param {Span} span
 * @returns {Fact[]}
 */
function placeFacts(lane, span) {
  const { kind, host, cpu, thread } = lane;
  const { state, other } = span;
  const waker = wakerOf(lane, span);
  const subject = thread ?? (kind === "events" ? undefined : host.threads[other - 1]);
  /** @type {Fact[]} */
  const facts = [["Host", host.name]];
  if (subject) facts.push(["Thread", threadTitle(subject.name, subject.tid)]);
  if (subject && subject.pid >= 0) {
    facts.push(["Process", `${subject.process ?? ""} ${subject.pid}`.trim()]);
  }
  if (!thread) {
    facts.push(["On", cpuTitle(cpu)]);
  } else if (kind === "thread" && other && state < State.blocked) {
    facts.push([state < State.preempted ? "On" : "Next runs on", cpuTitle(other - 1)]);
  } else if (waker) {
    facts.push(["Woken by", waker.title]);
  }
  return facts;
}

/**
 * @param {Lane} lane
 * @param {Span} span
 * @returns {Fact[]}
 */
export function spanFacts(lane, span) {
  const { begin, end, parts } = span;
  if (lane.kind === "events") return [["Time", formatTime(begin)], ...placeFacts(lane, span)];
  /** @type {Fact[]} */
  const facts = [
    ["Start", formatTime(begin)],
    ["Duration", formatDuration(end - begin)],
    ...placeFacts(lane, span),
  ];
  for (const [state, time] of parts ?? []) {
    facts.push([STATE_NAMES[state], formatShare(time / (end - begin))]);
  }
  return facts;
}

/** @param {Loss} loss */
export function lossTitle({ count, unit }) {
  return `${count ? formatCount(count) : "Some"} ${unit} lost`;
}
