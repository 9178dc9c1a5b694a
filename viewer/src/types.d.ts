// Times are nanoseconds since the timeline's origin. src/view writes the answers.

/** Half-open. */
interface Stretch {
  begin: number;
  end: number;
}

interface Overview {
  title: string;
  /** That is in force; "" if its text is unknown. */
  filter: string | null;
  /** That end a command. */
  operands: string;
  /** In nanoseconds, and too great for a number. */
  origin: string;
  length: number;
  chartPeriod: number;
  undatedCount: number;
  arrowCount: number;
  hosts: Host[];
  warnings: string[];
}

interface Host {
  name: string;
  names: string[];
  eventNames: string[];
  cpus: { cpu: number; runs: number; modes: number }[];
  events: { cpu: number; lane: number; count: number }[];
  threads: Thread[];
  /** rows.js adds this. */
  byTid: Map<number, Thread[]>;
  spanOwners: (Stretch & { tid: number; name: string | null; lanes: number[] })[];
  /** With the longest of each. */
  spanKinds: (Stretch & { name: string; count: number; lane: number })[];
  hiddenSpanCount: number;
  /** Of enum weft_capture_kind. */
  stackKinds: number;
  losses: Loss[];
  clock?: Clock;
}

interface Thread extends Stretch {
  tid: number;
  pid: number;
  name: string | null;
  process: string | null;
  cgroup: string | null;
  /** 0 if it did nothing in the timeline. */
  lane: number;
  cpuTime: number;
  /** rows.js adds these: its lanes of spans, and the first lane of its row. */
  spans: number[];
  row: number;
}

interface Loss extends Stretch {
  cpu: number;
  count: number;
  unit: string;
}

/** How far the true time may lie from the time shown, at even steps across a host's events. */
interface Clock extends Stretch {
  island: number;
  isReference: boolean;
  early: (number | null)[];
  late: (number | null)[];
}

type Arrow = [
  sent: number,
  sender: number,
  sendCpu: number,
  received: number,
  receiver: number,
  receiveCpu: number,
];

/** One message in `stride`. */
interface Arrows {
  stride: number;
  arrows: Arrow[];
}

interface TraceEvent {
  time: number;
  host: string;
  cpu: number;
  name: string;
  fields: string | null;
}

interface EventPage {
  events: TraceEvent[];
  hasMore: boolean;
  /** Why a file's list ends early. */
  lack?: string;
}

/** Why there is no answer. */
interface Failure {
  failure: string;
}

/** Its rows have the keys of the command's JSON. */
interface Table<Row> {
  rows: Row[];
  /** May be more than are listed. */
  rowCount: number;
  warnings: string[];
}

interface ThreadTimes
  extends Record<"cpu_ns" | "user_ns" | "system_ns" | "wait_cpu_ns" | "blocked_ns", number | null> {
  host: string;
  tid: number;
  thread: string | null;
}

interface CpuTimes extends Record<"cpu" | "busy_ns" | "idle_ns" | "unknown_ns", number> {
  host: string;
}

interface FlameRow {
  stack: string;
  total_ns: number | null;
  period?: number;
}

type SlowText = "command" | "function" | "syscall" | "detail" | "behind" | "stack";
type CulpritText = "by_host" | "by_thread" | "by_cgroup" | "by_function" | "by_stack";

/** Or the worst of a group, with its count. */
interface SlowSpan
  extends Record<SlowText | CulpritText, string | null>,
    Record<"host" | "end_host" | "span" | "cause", string>,
    Record<"begin_ns" | "end_ns" | "duration_ns" | "excess_ns" | "p50_ns" | "count", number> {
  key: string | number | null;
  by_tid: number | null;
  end_tid: number | null;
}

interface Compared extends Record<"count" | "slow" | "p50_ns", number> {
  span: string;
  kind: string;
  command: string | null;
  above_ns: number | null;
}

interface Slow {
  causes: Table<SlowSpan>;
  each: Table<SlowSpan>;
  compared: Table<Compared>;
}

interface Dot {
  time: number;
  length: number;
  title: string;
  /** "" unless it is slow. */
  colour: string;
  visit(): void;
}

interface Stacks {
  /** The tid is of who waits, also where the stack is its waker's. */
  captures: [host: number, tid: number, time: number, isWaking: number, stack: number][];
  texts: [stack: number, text: string][];
  isCut: boolean;
}

interface Point extends Stretch, Record<"least" | "greatest" | "last" | "weight", number> {}

interface Plot extends Stretch {
  period: number;
  /** By host and name, then by beginning. */
  series: Map<string, Map<number, Point>>;
  warnings: string[];
}

/** One row of a chart. Without a key, `lack` says why there is nothing to draw. */
interface Series extends Record<"chart" | "key" | "title" | "lack", string> {}

interface PathStep {
  host: string;
  tid: number;
  thread: string | null;
  state: string;
  syscall: string | null;
  detail: string | null;
}

interface Segment extends Stretch {
  step: PathStep;
  uncertainty: number | null;
}

interface Cause extends PathStep {
  total_ns: number;
  uncertainty_ns: number | null;
}

interface PackedPath {
  begin: number;
  segmentCount: number;
  segments: [length: number, step: number, uncertainty?: number][];
  steps: PathStep[];
  causes: Table<Cause>;
}

interface CriticalPath {
  /** May be more than are listed. */
  segmentCount: number;
  segments: Segment[];
  causes: Cause[];
  warnings: string[];
}

interface Wait {
  host: string;
  tid: number;
  thread: string | null;
  syscall: string | null;
  begin_ns: number;
  end_ns: number;
  duration_ns: number;
  count: number;
  p50_ns: number;
}

interface Graphs {
  /** May be more than have a graph. */
  linkCount: number;
  graphs: { first: string; second: string; svg: string }[];
}

/** One interval, or a summary of `count` short ones. */
interface Span extends Stretch {
  state: number;
  name: number;
  other: number;
  count: number;
  /** Of a summary. */
  parts: [state: number, time: number][] | null;
}

/** A server, or the data in the page. */
interface Source {
  overview: Overview;
  /** Shorter intervals are only ever given in summaries. */
  resolution: number;
  isFile: boolean;
  /** The answer to a request of src/view/answer.c, or a Failure. */
  ask<Answer extends object>(request: string): Promise<Answer | Failure>;
  lanes(numbers: number[], stretch: Stretch, resolution: number): Promise<Spans[]>;
  arrows(stretch: Stretch): Promise<Arrows>;
  /** By lane number - 1: how many intervals begin in the stretch, then the time in each state. */
  totals(stretch: Stretch): Promise<number[][]>;
  events(
    stretch: Stretch,
    lane: Lane | null,
    skipped: number,
    filter: string,
  ): Promise<EventPage | Failure>;
  path(stretch: Stretch, lane: number): Promise<CriticalPath | Failure>;
  /** At least those of that time. */
  stacks(time: number): Promise<Stacks | Failure>;
}

interface Lane {
  number: number;
  kind: "runs" | "modes" | "events" | "thread" | "spans";
  host: Host;
  /** -1 for a thread, and for events of no CPU. */
  cpu: number;
  thread?: Thread;
}

/** A lane's place on the screen. */
interface Band {
  lane: Lane;
  top: number;
  height: number;
}

interface Row {
  key: string;
  kind: "host" | "cpu" | "thread" | "more" | "group" | "chart" | "heading";
  host: Host;
  title: string;
  note: string;
  top: number;
  height: number;
  bands: Band[];
  thread?: Thread;
  series?: Series;
  /** A click puts the member into a set of the view, or takes it out. */
  switches?: { set: Set<number>; member: number; isOpen: boolean };
  isPinned?: boolean;
  /** At the top, with the other threads of a path. */
  isGathered?: boolean;
}

interface Picked {
  lane: Lane;
  span: Span;
}

/** The interval of a lane that holds a time. `name` tells apart events at one time; or is 0. */
interface Choice {
  lane: number;
  time: number;
  name: number;
}

/** All that the address keeps. */
interface View {
  window: Stretch;
  scroll: number;
  /** The key of the row that the keyboard is on. */
  row: string;
  query: string;
  /** Indexes of hosts. */
  collapsed: Set<number>;
  expanded: Set<number>;
  /** "process", "cgroup" or "". */
  grouping: string;
  /** First lanes of groups, and of threads. */
  opened: Set<number>;
  pinned: Set<number>;
  charts: string[];
  pick: Choice | null;
  range: Stretch | null;
  /** The first lane of the thread that the range is about; or 0. */
  subject: number;
  /** "slow" or "wait" if the selection came from that list; else "". */
  listed: string;
  /** Of the list of events. */
  filter: string;
  /** The kind of time in the flame graph. */
  flame: string;
  /** "" when the panel is shut. */
  tab: string;
  /** "" follows the system. */
  theme: string;
  showsArrows: boolean;
}

type Colours = Record<
  "page" | "raised" | "line" | "text" | "faint" | "marks" | "accent" | "danger",
  string
>;

interface Theme extends Colours {
  isDark: boolean;
  states: string[];
  threads: string[];
}

type Fact = [label: string, value: string | Node];

interface Tip {
  title: string;
  facts: Fact[];
}

type App = import("./app.js").App;
type Spans = import("./spans.js").Spans;
type Surface = import("./surface.js").Surface;
