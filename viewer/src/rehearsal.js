// A browser compiles code only after running it slowly for a while. So while the server reads the
// traces, made-up lanes are unpacked and painted out of sight, and the real ones are quick at once.

import { Raster } from "./raster.js";
import { unpackLane } from "./spans.js";
import { STATE_NAMES, State } from "./states.js";
import { Surface } from "./surface.js";

const ROUNDS = 80;
const COLUMNS = 600;
const ROWS = 17;
const CELL = 2 ** 27;

/** Summaries, and an interval of each state, packed as the server packs them. */
function makeLane() {
  const states = (1 << State.user) | (1 << State.woken) | (1 << State.blocked);
  const numbers = [0];
  for (let i = 0; i < COLUMNS / 2; i++) {
    if (i % 5 === 0) numbers.push(i % STATE_NAMES.length, (i % 3) ** 4 * CELL + 1, 0);
    else numbers.push(0xff, states, i, CELL / 8, CELL);
  }
  const bytes = [];
  for (let number of numbers) {
    for (; number > 127; number = Math.floor(number / 128)) bytes.push(128 | (number % 128));
    bytes.push(number);
  }
  return Uint8Array.from(bytes);
}

/**
 * @param {Theme} theme
 * @param {Promise<unknown>} opening ends the rehearsal
 */
export async function rehearse(theme, opening) {
  let isOver = false;
  Promise.allSettled([opening]).then(() => {
    isOver = true;
  });
  const surface = new Surface("lanes");
  surface.begin({ begin: 1.5 * CELL, end: (COLUMNS + 0.5) * CELL });
  surface.context.measureText("Loads the font");
  const raster = new Raster(surface, COLUMNS, ROWS);
  const bytes = makeLane();
  for (let round = 0; round < ROUNDS && !isOver; round++) {
    const spans = unpackLane(bytes);
    raster.paintStates(theme, "runs", spans, 0, ROWS);
    raster.paintStates(theme, "thread", spans, 0, ROWS);
    raster.paintEvents(theme, spans, 0, ROWS);
    spans.findLong(surface.window, 10 * CELL);
    await new Promise((resolve) => setTimeout(resolve));
  }
}
