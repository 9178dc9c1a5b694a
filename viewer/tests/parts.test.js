// The parts of the page that need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fitWindow } from "../src/address.js";
import { boundsAt, describeClock } from "../src/clocks.js";
import { formatDuration, formatTime } from "../src/format.js";
import { fitPath } from "../src/path.js";
import { unpackLane } from "../src/spans.js";
import { STATE_NAMES, State } from "../src/states.js";
import { channelsOf, STATE_COLOURS } from "../src/theme.js";

/** From time 0, in states 1 and 2 by turns. */
function spansOf(...lengths) {
  return unpackLane(Uint8Array.of(0, ...lengths.flatMap((length, i) => [1 + (i % 2), length, 0])));
}

test("numbers of every length are unpacked, up to the last byte", () => {
  for (let bits = 1; bits <= 53; bits++) {
    const ones = [...Array(Math.floor((bits - 1) / 7)).fill(0xff), 2 ** (((bits - 1) % 7) + 1) - 1];
    const spans = unpackLane(Uint8Array.of(0, 0x2f, 2, ...ones));
    assert.deepEqual([spans.length, spans.at(0).end], [1, 2 ** bits - 1]);
  }
});

test("times beyond 32 bits are unpacked exactly", () => {
  const span = unpackLane(Uint8Array.of(...Array(7).fill(0x80), 0x08, 0x32, 3, 9)).at(0);
  assert.deepEqual([span.begin, span.end, span.state, span.name], [2 ** 52, 2 ** 52 + 3, 2, 3]);
});

test("coarsening joins short neighbours and keeps long intervals", () => {
  const coarse = spansOf(1, 2, 3, 20, 1, 6, 1).coarsen(8);
  const spans = Array.from({ length: coarse.length }, (_, i) => coarse.at(i));
  assert.deepEqual(
    spans.map(({ begin, count, parts }) => `${begin}: ${count} ${parts?.join(" ") ?? "whole"}`),
    ["0: 3 1,4 2,2", "6: 1 whole", "26: 2 1,1 2,6", "33: 1 whole"],
  );
});

test("a total cuts intervals exactly, and summaries in proportion", () => {
  const spans = spansOf(10, 30, 10, 30);
  assert.deepEqual(spans.total({ begin: 5, end: 45 }).slice(0, 4), [2, 0, 10, 30]);
  assert.deepEqual(spans.coarsen(100).total({ begin: 0, end: 40 }).slice(0, 4), [2, 0, 10, 30]);
});

test("a path of many steps gives each pixel to its longest", () => {
  const ends = [1, 8, 10, 11, 40, 41];
  const segments = ends.map((end, i) => ({ begin: ends[i - 1] ?? 0, end }));
  assert.deepEqual(fitPath({ segments }, { width: 4, xOf: (time) => time / 10 }), [
    { index: 1, left: 0, right: 1 },
    { index: 4, left: 1, right: 4 },
  ]);
});

test("a window stays inside the timeline", () => {
  assert.deepEqual(fitWindow({ begin: -50, end: 50 }, 1000), { begin: 0, end: 100 });
  assert.deepEqual(fitWindow({ begin: 500, end: 5000 }, 1000), { begin: 0, end: 1000 });
  assert.deepEqual(fitWindow({ begin: 0, end: 1 }, 1), { begin: 0, end: 1 });
});

test("times read well", () => {
  const durations = [0, 999, 1500, 999_999, -2e6, 136.44e9].map(formatDuration);
  assert.deepEqual(durations, ["0 ns", "999 ns", "1.5 µs", "1 ms", "-2 ms", "136.4 s"]);
  assert.equal(formatTime(12_345_600_000, 200_000), "12.345\u202f6 s");
  assert.equal(formatTime(20e9, 20e9), "20 s");
});

test("a clock without bounds or peers is not given an error", () => {
  const clock = (island, late) => ({
    clock: { begin: 10, end: 90, island, isReference: false, early: [-2, -4], late },
  });
  const hosts = [clock(0, [2, 6]), clock(0, [2, null]), clock(1, [0, 0])];
  const overview = { hosts };
  assert.deepEqual(
    hosts.map((host) => describeClock(overview, host)),
    ["island 0, clock ±6 ns", "island 0, clock error unbounded", "clock not synchronised"],
  );
  assert.deepEqual(boundsAt(hosts[0], 50), { early: -3, late: 4 });
  assert.equal(boundsAt(hosts[0], 5), null);
  assert.equal(boundsAt(hosts[1], 50), null);
});

/** On linear RGB, from Machado, Oliveira and Fernandes (2009), at full severity. */
const VISIONS = {
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};
const TO_XYZ = [0.4339, 0.3762, 0.1899, 0.2126, 0.7152, 0.0722, 0.0177, 0.1095, 0.8728];

function labOf(colour, vision) {
  const apply = (matrix, [a, b, c]) =>
    [0, 3, 6].map((at) => Math.max(matrix[at] * a + matrix[at + 1] * b + matrix[at + 2] * c, 0));
  const linear = channelsOf(colour).map((value) => (value / 255) ** 2.2);
  const [x, y, z] = apply(TO_XYZ, apply(vision, linear)).map(Math.cbrt);
  return [116 * y, 500 * (x - y), 200 * (y - z)];
}

test("states differ to the colour-blind by at least 10 in CIELAB", () => {
  const unfilled = [State.unknown, State.idle, State.new];
  const states = Object.values(State).filter((state) => !unfilled.includes(state));
  const pairs = states.flatMap((a) => states.filter((b) => b > a).map((b) => [a, b]));
  const confused = [];
  for (const [name, vision] of Object.entries(VISIONS)) {
    for (const theme of [0, 1]) {
      for (const pair of pairs) {
        const [a, b] = pair.map((state) => labOf(STATE_COLOURS[state][theme], vision));
        const distance = Math.hypot(...a.map((value, i) => value - b[i]));
        if (distance < 10) confused.push(`${name} ${theme}: ${pair.map((x) => STATE_NAMES[x])}`);
      }
    }
  }
  assert.deepEqual(confused, []);
});
