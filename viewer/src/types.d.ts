// Times are nanoseconds since the timeline's origin. src/view writes the answers.

/** Half-open. */
interface Stretch {
  begin: number;
  end: number;
}

interface Overview {
  title: string;
  /** In nanoseconds, and too great for a number. */
  origin: string;
  length: number;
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
  losses: Loss[];
  clock?: Clock;
}

interface Thread extends Stretch {
  tid: number;
  pid: number;
  name: string | null;
  process: string | null;
  /** 0 if it did nothing in the timeline. */
  lane: number;
  cpuTime: number;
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

interface PathStep {
  host: string;
  tid: number;
  thread: string | null;
  state: string;
  syscall: string | null;
  detail: string | null;
}

interface Segment extends PathStep, Stretch {
  uncertainty: number | null;
}

interface Cause extends PathStep {
  total_ns: number;
  segments: number;
  uncertainty_ns: number | null;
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

/** A server, or the data in the page. Null is an answer that the page does not hold. */
interface Source {
  overview: Overview;
  /** Shorter intervals are only ever given in summaries. */
  resolution: number;
  lanes(numbers: number[], stretch: Stretch, resolution: number): Promise<Spans[]>;
  arrows(stretch: Stretch): Promise<Arrows>;
  /** By lane number - 1: how many intervals begin in the stretch, then the time in each state. */
  totals(stretch: Stretch): Promise<number[][]>;
  events(stretch: Stretch, lane: Lane | null): Promise<TraceEvent[] | null>;
  path(stretch: Stretch, lane: number): Promise<CriticalPath | null>;
  waits(): Promise<Wait[] | null>;
  graphs(): Promise<Graphs | null>;
}

interface Lane {
  number: number;
  kind: "runs" | "modes" | "events" | "thread";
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
  kind: "host" | "cpu" | "thread" | "more";
  host: Host;
  title: string;
  note: string;
  top: number;
  height: number;
  bands: Band[];
}

interface Picked {
  lane: Lane;
  span: Span;
}

/** All that the address keeps. */
interface View {
  window: Stretch;
  scroll: number;
  query: string;
  /** Indexes of hosts. */
  collapsed: Set<number>;
  expanded: Set<number>;
  pick: { lane: number; time: number } | null;
  range: Stretch | null;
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

type Fact = [label: string, value: string];

type App = import("./app.js").App;
type Spans = import("./spans.js").Spans;
type Surface = import("./surface.js").Surface;
