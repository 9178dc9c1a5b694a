// The source of a page that holds its own data: see src/view/html.c.

import { byId } from "./dom.js";
import { splitLanes, unpackLane } from "./spans.js";

/** As many as a server gives. */
const MOST_ARROWS = 600;
export const MOST_EVENTS = 500;

/**
 * @typedef {object} Facts
 * @property {Overview} overview
 * @property {Arrows} arrows
 * @property {Graphs} [graphs]
 * @property {Wait[]} [waits]
 * @property {Record<string, CriticalPath>} [paths]
 * @property {TraceEvent[]} [events]
 */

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

/** @returns {Promise<Source>} */
export async function openPacked() {
  const deflated = new Blob([readBytes("packed-facts")]).stream();
  /** @type {Facts} */
  const facts = await new Response(deflated.pipeThrough(new DecompressionStream("deflate"))).json();
  const packed = splitLanes(readBytes("packed-lanes"));
  const finest = Number(byId("resolution").getAttribute("value"));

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

  return {
    overview: facts.overview,
    resolution: finest,
    lanes: async (numbers, _, resolution) => numbers.map((lane) => level(lane, resolution)),
    arrows: async (stretch) => chooseArrows(facts.arrows, stretch),
    totals: async (stretch) => packed.map((_, i) => level(i + 1, 0).total(stretch)),
    events: async ({ begin, end }, lane) =>
      facts.events
        ?.filter(({ time }) => time >= begin && time < end)
        .filter(({ host, cpu }) => !lane || (host === lane.host.name && cpu === lane.cpu))
        .slice(0, MOST_EVENTS) ?? null,
    path: async ({ begin, end }, lane) => facts.paths?.[`${begin}/${end}/${lane}`] ?? null,
    waits: async () => facts.waits ?? null,
    graphs: async () => facts.graphs ?? null,
  };
}
