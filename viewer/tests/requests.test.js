// Spans, slow requests, stacks and charts, on the traces of tests/view/conftest.py.

import assert from "node:assert/strict";
import { formatDuration } from "../src/format.js";
import { BOTH, check, MS } from "./viewer.js";

/** The request that waits for a futex. */
const LOCKED = "window=7990000000-8060000000";

check(
  "the page opens on the causes of weft slow, in its words",
  { forms: BOTH },
  async (viewer) => {
    const groups = await viewer.cells(viewer.page.locator(".groups"));
    const rows = await viewer.rows("slow");
    const lines = (await viewer.run("slow", "")).split("\n");
    assert.equal(groups.length, 5);
    for (const [i, [count, excess, , why]] of groups.entries()) {
      assert.deepEqual([count, excess], [`${rows[i].count}`, formatDuration(rows[i].excess_ns)]);
      assert.ok(
        lines.some((line) => line.endsWith(`  ${why}`)),
        why,
      );
    }
    assert.equal(await viewer.page.locator("circle[r='4']").count(), 5);
    assert.equal(await viewer.page.locator("circle[r='2']").count(), 45);
  },
);

check(
  "one click goes to a slow request and its path",
  { forms: BOTH, view: "tab=slow" },
  async (viewer) => {
    await viewer.choose(".groups >> text=futex");
    assert.match(
      await viewer.text(".verdict"),
      /^request 41 took 51.04 ms, .*held by janitor in rebuild/,
    );
    assert.deepEqual((await viewer.names()).slice(0, 3), [
      "On the path",
      "worker 11",
      "janitor 12",
    ]);
    await viewer.agreesWith("why", "top", "cpus");
    const [drawn] = await viewer.colours(
      await viewer.pointAt("janitor", 8030 * MS, 19),
      1,
      "overlay",
    );
    assert.equal(drawn, "#5b3fd6");

    await viewer.choose("#tab-flame");
    const titles = await viewer.page
      .locator(".flame button")
      .evaluateAll((all) => all.map((one) => one.title));
    const [{ stack, total_ns }] = await viewer.rows("flame");
    const leaf = `${stack.split(";").at(-1)}: ${formatDuration(total_ns)}`;
    assert.ok(
      titles.some((title) => title.startsWith(leaf)),
      `${leaf} in ${titles}`,
    );
  },
);

check(
  "a dot of the scatter goes to its request",
  { forms: BOTH, view: "tab=slow" },
  async (viewer) => {
    await viewer.page.locator("circle[r='2']").nth(3).dispatchEvent("click");
    assert.match(await viewer.text("#panel"), /^request 4 Start .* Critical path of worker 11/);
  },
);

check("spans nest under their thread", { forms: BOTH, view: LOCKED }, async (viewer) => {
  assert.match(await viewer.hover("worker", 8030 * MS, 28), /^request 41 .*Duration 51.04 ms/);
  assert.match(await viewer.hover("worker", 8030 * MS, 45), /^step /);
  await viewer.click("worker", 8030 * MS, 28);
  assert.match(await viewer.text(".verdict"), /waiting for a lock/);
  await viewer.agreesWith("why");
});

check("the search finds spans and events, and takes a filter", { forms: BOTH }, async (viewer) => {
  const { page } = viewer;
  await page.fill("#search", "rebui");
  await viewer.choose("#panel >> text=rebuild");
  assert.match(await viewer.text("#panel"), /^rebuild .* Thread janitor 12/);
  await viewer.press("0");
  await page.fill("#search", "mark");
  await viewer.choose("#panel >> text=tracing_mark_write");
  assert.match(await viewer.text("#panel"), /^Events 1 to 200 /);
  await viewer.choose("text=Next");
  const count = (await viewer.run("print", "")).trim().split("\n").length;
  assert.match(await viewer.text("#panel"), new RegExp(`^Events 201 to ${count} `));

  await page.fill("#search", 'next_comm == "hog"');
  await viewer.press("Enter");
  const isFile = page.url().startsWith("file:");
  assert.match(await viewer.text("#panel"), isFile ? /filters only by name/ : /^Events 1 to 1 /);
});

check("threads group by process or cgroup", {}, async (viewer) => {
  const groups = () => viewer.page.locator(".name.group > span").allTextContents();
  await viewer.page.selectOption("#grouping", "cgroup");
  await viewer.names();
  assert.deepEqual((await groups()).sort(), ["/batch", "/shop", "Unknown cgroup"]);
  await viewer.choose(".name >> text=/batch");
  assert.ok((await viewer.shows("hog 20")) && !(await viewer.shows("worker 11")));
  await viewer.page.selectOption("#grouping", "process");
  await viewer.choose(".name.group >> text=/ 10$/");
  assert.ok((await viewer.shows("janitor 12")) && (await viewer.shows("worker 11")));
});

check("a counter is charted", { forms: BOTH, view: "chart=counters" }, async (viewer) => {
  assert.match(await viewer.hover("request_id", 1100 * MS), /^request_id Value 6 /);
});

check("a wait shows its stack and its waker's", { set: "stacks", forms: BOTH }, async (viewer) => {
  await viewer.click("t7 7", 3 * MS);
  assert.match(await viewer.text("#panel"), /Stack lock entry The waker's stack unlock entry/);
  await viewer.page.fill("#search", "loc");
  assert.match(await viewer.text("#panel"), /Functions Function Time lock 5 ms off the CPUs/);
  await viewer.choose("#panel .link");
  assert.equal(await viewer.text(".flame .found"), "lock");
});

check(
  "each chart has the trace's figures",
  { set: "gauges", forms: BOTH, view: "tab=charts" },
  async (viewer) => {
    for (const box of await viewer.page.locator("#panel label").all()) await box.click();
    assert.match(await viewer.hover("CPU use", 3 * MS), /Mean 1 CPUs/);
    assert.match(await viewer.hover("Run queue", 3 * MS), /Mean 0 threads/);
    assert.match(await viewer.hover("Run queue", 5 * MS), /Mean 1 threads/);
    assert.match(await viewer.hover("CPU 0 frequency", 3 * MS), /Mean 800 MHz/);
    assert.match(await viewer.hover("CPU 0 frequency", 5 * MS), /Mean 1.6 GHz/);
    await viewer.open(viewer.page.url().replace(/window=[\d-]+/, "window=4000000-6000000"));
    for (const [title, bytes] of Object.entries({ written: 4096, "eth0 sent": 1000 })) {
      const tip = await viewer.hover(title, 4_999_000);
      const [, rate, unit, length] = /Mean ([\d.]+) ([MG])B\/s .* Duration ([\d.]+) µs/.exec(tip);
      assert.ok(Math.abs((rate * (unit === "G" ? 1000 : 1) * length) / bytes - 1) < 0.01, tip);
    }
  },
);

check(
  "any numeric field is charted, finer as one zooms",
  { set: "gauges", view: "tab=charts" },
  async (viewer) => {
    await viewer.page.fill("#chart-field", "level.depth");
    await viewer.press("Enter");
    assert.match(await viewer.hover("level.depth", 2 * MS), /Value -3 /);
    await viewer.open(viewer.page.url().replace(/window=[\d-]+/, "window=3999900-4000100"));
    assert.match(await viewer.hover("level.depth", 4_000_050), /Value 12 Start 0.004 000 001 s/);
  },
);

check(
  "a range has every thread, with the unknowns and warnings of weft top",
  { set: "claimed", forms: BOTH },
  async (viewer) => {
    for (const keys of [["m"], ["Escape", "w", "m"]]) {
      await viewer.press(...keys);
      await viewer.agreesWith("top", "cpus");
      assert.match(
        await viewer.text("#panel"),
        /t 7 [\d.]+ ms unknown unknown .*system time are unknown/,
      );
    }
    await viewer.choose("#tab-notes");
    assert.match(await viewer.text("#panel"), /Warnings .*system time are unknown/);
  },
);
