// The source of a page that `weft view` serves: see src/view/answer.c.

import { unpackPath } from "./path.js";
import { splitLanes, unpackLane } from "./spans.js";

const LANES_PER_REQUEST = 500;
const MOST_KEPT = 64;

/** @param {string} request */
async function send(request) {
  const address = request.replace(/(?<=\/:).*/s, (text) => encodeURIComponent(text));
  const response = await fetch(address).catch(() => {
    throw new Error("weft view no longer answers. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** @param {string} request */
async function sendForJson(request) {
  return (await send(request)).json();
}

/** @returns {Promise<Source>} */
export async function openServed() {
  /** @type {Map<string, Promise<any>>} the least lately used first */
  const kept = new Map();
  /** @type {Promise<unknown>} */
  let latest = Promise.resolve();
  /**
   * One at a time, as the server takes them, so that the lanes always find a free connection.
   * @param {string} request
   */
  function ask(request) {
    let answer = kept.get(request);
    if (!answer) {
      answer = latest.then(() => sendForJson(request));
      latest = answer.catch(() => kept.delete(request));
    }
    kept.delete(request);
    kept.set(request, answer);
    if (kept.size > MOST_KEPT) kept.delete([...kept.keys()][0]);
    return answer;
  }

  return {
    overview: await sendForJson("overview"),
    resolution: 0,
    isFile: false,
    ask,
    async lanes(numbers, { begin, end }, resolution) {
      const lanes = [];
      for (let at = 0; at < numbers.length; at += LANES_PER_REQUEST) {
        const some = numbers.slice(at, at + LANES_PER_REQUEST).join("/");
        const response = await send(`lanes/${begin}/${end}/${resolution}/${some}`);
        lanes.push(...splitLanes(new Uint8Array(await response.arrayBuffer())).map(unpackLane));
      }
      return lanes;
    },
    arrows: ({ begin, end }) => sendForJson(`arrows/${begin}/${end}`),
    totals: ({ begin, end }) => sendForJson(`totals/${begin}/${end}`),
    events: ({ begin, end }, lane, skipped, filter) =>
      ask(`events/${begin}/${end}/${lane?.number ?? 0}/${skipped}/:${filter}`),
    path: ({ begin, end }, lane) => ask(`path/${begin}/${end}/${lane}`).then(unpackPath),
    stacks: (time) => ask(`stacks/${time}/${time + 1}`),
  };
}
