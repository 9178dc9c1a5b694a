// On a trace that the file can hold only in summaries.

import assert from "node:assert/strict";
import { BOTH, check, MS } from "./viewer.js";

const NARROW = "window=5000000000-5020000000";

check("at a distance, a pixel sums up its intervals", { forms: BOTH }, async (viewer) => {
  assert.match(
    await viewer.hover("CPU 0", 40_000 * MS, 25),
    /^\d+ short intervals .* Idle [\d.]+%/,
  );
  const bottom = await viewer.colours(await viewer.pointAt("CPU 0", 1000 * MS, 34), 900);
  assert.ok(!bottom.includes("#ffffff"));
});

check("a server goes down to single events", { view: `${NARROW}&tab=events` }, async (viewer) => {
  await viewer.page.locator("#panel .link").first().click();
  await viewer.text("#panel");
  await viewer.press("f");
  const [begin, end] = await viewer.window();
  assert.equal(end - begin, 20);
  assert.match(await viewer.text("#panel"), / Events 1 to 1 from 5\./);
});

check(
  "a file says what it leaves out",
  { forms: ["file"], view: "window=70000000000-70020000000&tab=events" },
  async (viewer) => {
    assert.match(await viewer.text("#summary"), /summarised below [\d.]+ ms/);
    assert.match(
      await viewer.text("#panel"),
      /fields of events until .* did not fit in the file's 1 MB/,
    );
  },
);

check(
  "a file of summaries has its worst request in full, and estimates no table",
  { set: "shop", forms: ["file"] },
  async (viewer) => {
    assert.match(await viewer.text("#summary"), /summarised below/);
    await viewer.choose(".groups .link");
    await viewer.agreesWith("why", "top", "cpus");
    assert.match(await viewer.hover("worker", 4001.3 * MS, 45), /^render .*Duration 999 µs/);
    await viewer.press("Escape", "w", "m");
    assert.match(await viewer.text("#panel"), /Threads This takes the traces/);
  },
);
