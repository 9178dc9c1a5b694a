// The source of a page that `weft view` serves: see src/view/answer.c.

import { splitLanes, unpackLane } from "./spans.js";

const LANES_PER_REQUEST = 500;

/** @param {(string | number)[]} words */
async function ask(...words) {
  const response = await fetch(words.join("/")).catch(() => {
    throw new Error("weft view no longer answers. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {(string | number)[]} words */
async function askJson(...words) {
  return (await ask(...words)).json();
}

/** @returns {Promise<Source>} */
export async function openServed() {
  /** @type {Promise<Wait[]> | undefined} kept, since finding them reads the traces again */
  let waits;
  return {
    overview: await askJson("overview"),
    resolution: 0,
    async lanes(numbers, { begin, end }, resolution) {
      const lanes = [];
      for (let at = 0; at < numbers.length; at += LANES_PER_REQUEST) {
        const some = numbers.slice(at, at + LANES_PER_REQUEST);
        const response = await ask("lanes", begin, end, resolution, ...some);
        lanes.push(...splitLanes(new Uint8Array(await response.arrayBuffer())).map(unpackLane));
      }
      return lanes;
    },
    arrows: ({ begin, end }) => askJson("arrows", begin, end),
    totals: ({ begin, end }) => askJson("totals", begin, end),
    events: ({ begin, end }, lane) => askJson("events", begin, end, lane?.number ?? 0),
    path: ({ begin, end }, lane) => askJson("path", begin, end, lane),
    waits: () => (waits ??= askJson("waits")),
    graphs: () => askJson("graphs"),
  };
}
