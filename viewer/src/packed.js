// The source of a page that holds its own data: see src/view/html.c.

import { literal } from "./commands.js";
import { byId } from "./dom.js";
import { PAGE_EVENTS } from "./events.js";
import { formatTime } from "./format.js";
import { cutPath, unpackPath } from "./path.js";
import { splitLanes, unpackLane } from "./spans.js";

/** As many as a server gives. */
const MOST_ARROWS = 600;

/** @param {string} id */
function readBytes(id) {
  const text = atob(byId(id).textContent ?? "");
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

/**
 * @param {Arrows} all
 * @param {Stretch} stretch
 * @returns {Arrows}
 */
function chooseArrows(all, { begin, end }) {
  const crossing = all.arrows.filter(
    ([sent, , , received]) => Math.max(sent, received) >= begin && Math.min(sent, received) < end,
  );
  const stride = Math.ceil(crossing.length / MOST_ARROWS) | 1;
  return { stride: stride * all.stride, arrows: crossing.filter((_, i) => i % stride === 0) };
}

/** @param {string} id */
function readValue(id) {
  return byId(id).getAttribute("value") ?? "";
}

/** The answers of src/view/contents.h, each inflated when it is first wanted. */
class Answers {
  /** @type {Map<string, Uint8Array>} */
  #deflated = new Map();
  /** @type {Map<string, Promise<any>>} */
  #inflated = new Map();

  constructor() {
    const parts = splitLanes(readBytes("packed-answers"));
    for (let i = 0; i < parts.length; i += 2) {
      this.#deflated.set(new TextDecoder().decode(parts[i]), parts[i + 1]);
    }
  }

  /**
   * @param {string} request
   * @param {(response: Response) => Promise<any>} read
   * @returns {Promise<any>}
   */
  get(request, read = (response) => response.json()) {
    if (!this.#deflated.has(request)) {
      return Promise.resolve({ failure: this.lack(request.split("/")[0]) });
    }
    const deflated = () => new Blob([this.#deflated.get(request)?.slice() ?? ""]).stream();
    const inflate = () => new Response(deflated().pipeThrough(new DecompressionStream("deflate")));
    const answer = this.#inflated.get(request) ?? read(inflate());
    this.#inflated.set(request, answer);
    return answer;
  }

  /** @param {string} resource */
  list(resource) {
    const requests = [...this.#deflated.keys()].filter((one) => one.startsWith(`${resource}/`));
    return requests.map((request) => {
      const [begin, end, lane] = request.split("/").slice(1).map(Number);
      return { request, begin, end, lane };
    });
  }

  /** @param {string} resource */
  lack(resource) {
    const megabytes = Number(readValue("most-bytes")) / 1e6;
    return readValue("crowded-out").split(" ").includes(resource)
      ? `This did not fit in the file's ${megabytes} MB. Raise --max-size, or run weft on the traces.`
      : "This takes the traces, which a file does not hold. Run weft on them.";
  }
}

/**
 * @param {Answers} answers
 * @param {Stretch} stretch
 * @param {number} lane
 * @returns {Promise<CriticalPath | Failure>}
 */
async function findPath(answers, { begin, end }, lane) {
  const around = answers
    .list("path")
    .filter((one) => one.lane === lane && one.begin <= begin && one.end >= end)
    .sort((a, b) => a.end - a.begin - (b.end - b.begin));
  for (const held of around) {
    const path = unpackPath(await answers.get(held.request));
    if (held.begin === begin && held.end === end) return path;
    if (path.segments.length === path.segmentCount) return cutPath(path, { begin, end });
  }
  return { failure: answers.lack("path") };
}

/**
 * The language of filters is the library's. A file knows only those that name events.
 * @param {string} filter
 * @returns {((name: string) => boolean) | null}
 */
function readNameFilter(filter) {
  const pattern = filter ? /^\s*event\s*==\s*"((?:[^"\\]|\\.)*)"\s*$/.exec(filter)?.[1] : "*";
  if (pattern === undefined) return null;
  const parts = (pattern.match(/\\.|./gs) ?? []).map((part) => {
    const code = part.codePointAt(part[0] === "\\" ? 1 : 0)?.toString(16);
    return part === "*" ? ".*" : part === "?" ? "." : `\\u{${code}}`;
  });
  // As in the library, the name may be given without its subsystem.
  const expression = new RegExp(`^(.*:)?${parts.join("")}$`, "su");
  return (name) => expression.test(name);
}

/**
 * @param {Answers} answers
 * @returns {Source["events"]}
 */
function pageEvents(answers) {
  const chunks = answers.list("events");
  const held = chunks.at(-1)?.end ?? 0;
  const lack = `The file has the fields of events until ${formatTime(held)}. ${answers.lack("events")}`;
  return async ({ begin, end }, lane, skipped, filter) => {
    const isNamed = readNameFilter(filter);
    const example = `event == ${literal("sched_switch")}`;
    if (!isNamed)
      return {
        failure: `A file filters only by name, as in ${example}. For more, run weft on the traces.`,
      };
    if (begin >= held) return { failure: lack };
    /** @type {TraceEvent[]} */
    let found = [];
    for (const chunk of chunks) {
      if (chunk.end <= begin || chunk.begin >= end || found.length > skipped + PAGE_EVENTS)
        continue;
      /** @type {TraceEvent[]} */
      const events = await answers.get(chunk.request);
      found = found.concat(
        events
          .filter(({ time, name }) => time >= begin && time < end && isNamed(name))
          .filter(({ host, cpu }) => !lane || (host === lane.host.name && cpu === lane.cpu)),
      );
    }
    const hasMore = found.length > skipped + PAGE_EVENTS;
    const events = found.slice(skipped, skipped + PAGE_EVENTS);
    return { events, hasMore, lack: end > held && !hasMore ? lack : "" };
  };
}

/** @returns {Promise<Source>} */
export async function openPacked() {
  const answers = new Answers();
  /** @type {Overview} */
  const overview = await answers.get("overview");
  const packed = splitLanes(readBytes("packed-lanes"));
  const finest = Number(readValue("resolution"));

  /** @type {Map<number, Spans>[]} */
  const levels = packed.map(() => new Map());
  /**
   * Each level is made on first use, from the one of half its resolution.
   * @param {number} lane
   * @param {number} resolution 0 or a power of two
   * @returns {Spans}
   */
  function level(lane, resolution) {
    const key = resolution > finest ? resolution : 0;
    let spans = levels[lane - 1].get(key);
    if (!spans) {
      const finer = key ? level(lane, Math.floor(key / 2)) : unpackLane(packed[lane - 1]);
      const coarse = key ? finer.coarsen(key) : finer;
      spans = coarse.length < 0.8 * finer.length ? coarse : finer;
      levels[lane - 1].set(key, spans);
    }
    return spans;
  }

  const closeUps = answers.list("lanes");
  /** @type {Source["lanes"]} */
  async function lanes(numbers, { begin, end }, resolution) {
    const near = closeUps.find((one) => one.begin <= begin && one.end >= end);
    if (!near || resolution >= finest) return numbers.map((lane) => level(lane, resolution));
    /** @type {Uint8Array[]} */
    const all = await answers.get(near.request, async (response) =>
      splitLanes(new Uint8Array(await response.arrayBuffer())),
    );
    return numbers.map((lane) => unpackLane(all[lane - 1]));
  }

  return {
    overview,
    resolution: finest,
    isFile: true,
    ask: (request) => answers.get(request),
    lanes,
    arrows: async (stretch) => chooseArrows(await answers.get("arrows"), stretch),
    totals: async (stretch) => packed.map((_, i) => level(i + 1, 0).total(stretch)),
    events: pageEvents(answers),
    path: (stretch, lane) => findPath(answers, stretch, lane),
    stacks: () => answers.get(`stacks/0/${overview.length}`),
  };
}
