// The page against the commands, on recordings of real systems.

import assert from "node:assert/strict";
import { BOTH, check } from "./viewer.js";

check("a listed wait is whole", { set: "ust", forms: BOTH, view: "tab=waits" }, async (viewer) => {
  const [[longest]] = await viewer.cells(viewer.page.locator("#panel"));
  await viewer.choose("#panel .link");
  assert.match(await viewer.text("#panel"), new RegExp(`Duration ${longest} `));
  await viewer.agreesWith("why", "top", "cpus");
});

check(
  "a slow call's path crosses to the server",
  { set: "pair", forms: BOTH, view: "tab=slow" },
  async (viewer) => {
    await viewer.choose(".groups .link");
    await viewer.agreesWith("why");
    const hosts = await viewer.page.locator(".name.thread > small").allTextContents();
    assert.deepEqual(hosts.slice(0, 2), ["client", "server"]);
    await viewer.press("Escape", "0", "m");
    await viewer.agreesWith("why", "top");
    await viewer.press("Escape", "0", "d", "w", "w", "d", "d", "d");
    await viewer.choose("#tab-events");
    assert.match(await viewer.text("#panel"), /^Events 1 to 200 /);
  },
);

check("an RTOS's threads are found and timed", { set: "rtems", forms: BOTH }, async (viewer) => {
  await viewer.page.fill("#search", "thread 0x0a010026");
  assert.deepEqual(await viewer.names(), ["RTEMS", "thread 0x0a010026"]);
  await viewer.press("Enter", "m");
  assert.match(
    await viewer.text("#panel"),
    /thread 0x0a010026 73.39 ms unknown unknown unknown unknown/,
  );
  await viewer.press("Escape", "w", "m");
  await viewer.agreesWith("top");
});
