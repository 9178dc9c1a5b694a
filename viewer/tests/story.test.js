// On the trace that `story` builds in tests/view/conftest.py.

import assert from "node:assert/strict";
import { BOTH, check, MS } from "./viewer.js";

const HOSTILE = "</script><img src=x onerror=document.title='owned'>";
const [USER, SYSCALL, BLOCKED, PAGE] = ["#009e73", "#0067a8", "#e9ecf0", "#ffffff"];

check("lanes are coloured by state", { forms: BOTH }, async (viewer) => {
  const names = await viewer.names();
  assert.deepEqual(names.slice(0, 6), [
    "box",
    "CPU 0",
    "CPU 1",
    "CPU 2",
    `${HOSTILE} 8`,
    "reader 7",
  ]);
  const colourAt = async (ms) =>
    (await viewer.colours(await viewer.pointAt("reader", ms * MS, 5)))[0];
  assert.equal(await colourAt(0.1), USER);
  assert.equal(await colourAt(1.1), SYSCALL);
  assert.equal(await colourAt(3.1), BLOCKED);
});

check("hovering tells of an interval or an event", { forms: BOTH }, async (viewer) => {
  assert.match(
    await viewer.hover("reader", 3 * MS),
    /^Blocked in read .*Duration 6 ms .*Woken by <\/s/,
  );
  assert.match(await viewer.hover("CPU 0", 9.5 * MS), /^reader 7 .*Duration 1.5 ms/);
  assert.match(await viewer.hover("CPU 0", 9 * MS, 42), /^syscall_exit_read Time 0.009 000 000 s/);
});

check("lost data is hatched, and listed", { forms: BOTH }, async (viewer) => {
  const isRed = (colour) =>
    parseInt(colour.slice(1, 3), 16) > parseInt(colour.slice(3, 5), 16) + 30;
  const stripes = (await viewer.colours(await viewer.pointAt("CPU 2", 15.2 * MS, 44), 16)).map(
    isRed,
  );
  assert.ok(stripes.includes(true) && stripes.includes(false));
  const beside = await viewer.colours(await viewer.pointAt("CPU 1", 15.2 * MS, 44), 16);
  assert.deepEqual(new Set(beside), new Set([PAGE]));
  assert.match(await viewer.hover("CPU 2", 16 * MS), /^5 events lost/);
  await viewer.page.click("#tab-notes");
  assert.match(await viewer.text("#panel"), /0.015 000 000 s 2 ms box CPU 2 5 events lost/);
});

check("a click on a wait gives its critical path", { forms: BOTH }, async (viewer) => {
  await viewer.click("reader", 3 * MS);
  const text = await viewer.text("#panel");
  assert.match(
    text,
    /4 ms 66.7% box .* 8 timer in nanosleep.* 1.5 ms 25.0% .* running .*500 µs 8.3% /,
  );
  assert.ok(await viewer.page.isVisible("#path"));
  await viewer.press("f");
  assert.deepEqual(await viewer.window(), [1.25 * MS, 8.75 * MS]);
  await viewer.press("Escape");
  assert.ok(await viewer.page.isHidden("#path"));
});

check(
  "a range has statistics and events",
  { forms: BOTH, view: "range=500000-8750000&tab=selection" },
  async (viewer) => {
    const text = await viewer.text("#panel");
    assert.match(text, /Duration 8.25 ms Events 11 /);
    assert.match(text, /reader 7 1.75 ms 500 µs 1.25 ms 500 µs 6 ms/);
    await viewer.agreesWith("why", "top", "cpus");
    await viewer.page.click("#tab-events");
    assert.match(
      await viewer.text("#panel"),
      /^Events 1 to 11 .* timer_hrtimer_expire_exit hrtimer = 0xabc/,
    );
    await viewer.page.click("text=0.005 900 000 s");
    assert.match(await viewer.text("#panel"), /^timer_hrtimer_expire_entry .* Events 1 to 1 from/);
  },
);

check(
  "dragging selects a range, or with Shift pans",
  { view: "window=0-10000000" },
  async (viewer) => {
    const [from, to] = [
      await viewer.pointAt("reader", 6 * MS),
      await viewer.pointAt("reader", 2 * MS),
    ];
    await viewer.drag(from, to);
    const [begin, end] = (await viewer.address()).range.split("-").map(Number);
    assert.ok(Math.abs(begin - 2 * MS) < 20_000 && Math.abs(end - 6 * MS) < 20_000);
    await viewer.page.keyboard.down("Shift");
    await viewer.drag(from, to);
    await viewer.page.keyboard.up("Shift");
    assert.ok(Math.abs((await viewer.window())[0] - 4 * MS) < 20_000);
  },
);

check("the wheel zooms about the pointer", {}, async (viewer) => {
  await viewer.hover("reader", 5 * MS);
  await viewer.page.mouse.wheel(0, -300);
  await viewer.page.waitForURL((url) => !url.hash.includes("window=0-"));
  const [begin, end] = await viewer.window();
  assert.ok(end - begin < 10 * MS);
  assert.ok(Math.abs((5 * MS - begin) / (end - begin) - 0.25) < 0.01);
});

check("WASD zooms and pans", { view: "window=9000000-9100000" }, async (viewer) => {
  async function change(key) {
    const before = await viewer.window();
    await viewer.press(key);
    return (await viewer.window()).map((time, i) => Math.sign(time - before[i]));
  }
  assert.deepEqual(await change("w"), [1, -1]);
  assert.deepEqual(await change("d"), [1, 1]);
  assert.deepEqual(await change("a"), [-1, -1]);
  assert.deepEqual(await change("s"), [-1, 1]);
  await viewer.press("0");
  assert.deepEqual(await viewer.window(), [0, 20 * MS]);
});

check("the keyboard alone reaches a critical path", {}, async (viewer) => {
  await viewer.press("/");
  await viewer.page.keyboard.type("READ");
  assert.deepEqual(await viewer.names(), ["box", "reader 7"]);
  await viewer.press("Enter", "ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft");
  assert.match(await viewer.text("#panel"), /^Blocked in read .* timer in nanosleep/);
  await viewer.press("/", "Escape", ...Array(5).fill("ArrowUp"), "Enter");
  assert.deepEqual(await viewer.names(), ["box"]);
});

check("threads that ran little are found, or listed on request", {}, async (viewer) => {
  await viewer.page.fill("#search", "129");
  assert.deepEqual(await viewer.names(), ["box", "extra 129"]);
  await viewer.page.fill("#search", "nobody");
  assert.match(await viewer.text("#panel"), /^Threads None. Spans None. Events None./);
  await viewer.page.fill("#search", "");
  await viewer.page.click("text=8 more threads");
  await viewer.page.locator("#timeline").evaluate((timeline) => timeline.scrollTo(0, 9999));
  assert.deepEqual((await viewer.names()).slice(-2), ["extra 129", "Fewer threads"]);
});

check("the address brings the view back", { forms: BOTH }, async (viewer) => {
  await viewer.page.click("#theme");
  await viewer.page.fill("#search", "reader");
  await viewer.click("reader", 3 * MS);
  await viewer.text("#panel");
  await viewer.press("f");
  const state = async () => [await viewer.address(), await viewer.text("body")];
  const before = await state();
  await viewer.open(viewer.page.url());
  assert.deepEqual(await state(), before);
  assert.deepEqual(await viewer.colours(await viewer.pointAt("reader", 3.1 * MS, 5)), ["#272c34"]);
});

check(
  "a senseless address gives the whole timeline",
  { view: "window=9-x&pick=999-1&tab=toString" },
  async (viewer) => assert.deepEqual(await viewer.window(), [0, 20 * MS]),
);

check("the theme follows the system", {}, async ({ page }) => {
  await page.emulateMedia({ colorScheme: "dark" });
  await page.waitForSelector("[data-theme=dark]");
  await page.emulateMedia({ colorScheme: "light" });
  await page.waitForSelector("[data-theme=light]");
});

check("a hostile name stays text everywhere", { forms: BOTH }, async (viewer) => {
  const { page } = viewer;
  async function holdsAsText(selector) {
    assert.ok((await viewer.text(selector)).includes(HOSTILE), selector);
    assert.equal(await page.locator("img").count(), 0);
  }
  await viewer.hover("CPU 1", 7 * MS);
  await holdsAsText("#tip");
  await viewer.click("reader", 3 * MS);
  await holdsAsText("#panel");
  await viewer.press("m");
  await holdsAsText("#panel");
  await page.click("#tab-events");
  await holdsAsText("#panel");
  await page.fill("#search", "</script>");
  await holdsAsText("#names");
  assert.equal(await page.title(), "story · Weft");
});

check(
  "a slow wait is one click from its critical path",
  { forms: BOTH, view: "tab=waits" },
  async (viewer) => {
    assert.match(await viewer.text("#panel"), /6.5 ms 6.5 ms 1 box reader 7 read/);
    await viewer.page.click("#panel .link");
    assert.match(
      await viewer.text("#panel"),
      /^Wait .* 6.5 ms .* timer in nanosleep.* woken in read/,
    );
    await viewer.agreesWith("why", "top");
    assert.deepEqual((await viewer.names()).slice(0, 3), [
      "On the path",
      "reader 7",
      `${HOSTILE} 8`,
    ]);
  },
);

check(
  "at twice the density, pixels and clicks fall in the same places",
  { density: 2 },
  async (viewer) => {
    assert.ok(
      await viewer.page.locator("#lanes").evaluate((one) => one.width === 2 * one.clientWidth),
    );
    const colours = await viewer.colours(await viewer.pointAt("reader", 1.9 * MS, 5), 20);
    assert.deepEqual([colours[0], colours[19]], [SYSCALL, BLOCKED]);
    await viewer.click("reader", 3 * MS);
    assert.match(await viewer.text("#panel"), /^Blocked in read .* timer in nanosleep/);
  },
);

check(
  "the address of a listed wait keeps its rows and its keys",
  { view: "tab=waits" },
  async (viewer) => {
    await viewer.choose("#panel .link");
    const state = async () => [
      await viewer.address(),
      await viewer.names(),
      await viewer.text("#panel"),
    ];
    const before = await state();
    await viewer.open(viewer.page.url());
    assert.deepEqual(await state(), before);
    await viewer.press("ArrowRight");
    assert.match(await viewer.text("#panel"), /^System call read Start 0.008 500 000 s/);
  },
);

check(
  "Back and Forward go through the steps",
  { forms: BOTH, view: "tab=waits" },
  async (viewer) => {
    const state = async () => [await viewer.address(), await viewer.text("#panel")];
    const states = [await state()];
    for (const step of ["#panel .link", "#tab-events"]) {
      await viewer.choose(step);
      states.push(await state());
    }
    for (const [go, index] of [
      ["goBack", 1],
      ["goBack", 0],
      ["goForward", 1],
    ]) {
      await viewer.page[go]();
      assert.deepEqual(await state(), states[index]);
    }
  },
);

check("a wait links to its waker, also from its woken part", { forms: BOTH }, async (viewer) => {
  await viewer.click("reader", 8.2 * MS);
  await viewer.choose("#panel dd .link");
  assert.match(await viewer.text("#panel"), /^User Start 0.006 500 000 s .* Thread <\/script>/);
});

check(
  "a thread that only waits in a range has its row",
  { forms: BOTH, view: "find=reader" },
  async (viewer) => {
    await viewer.drag(
      await viewer.pointAt("reader", 3 * MS),
      await viewer.pointAt("reader", 5 * MS),
    );
    assert.match(await viewer.text("#panel"), /Blocked box reader 7 0 ns 0 ns 0 ns 0 ns [\d.]+ ms/);
    assert.deepEqual(await viewer.names(), ["box", `${HOSTILE} 8`, "reader 7"]);
    await viewer.agreesWith("why", "top");
  },
);

check("the panel leaves a row near the bottom in sight", {}, async (viewer) => {
  await viewer.click("extra 121", 12.15 * MS);
  assert.match(await viewer.text("#panel"), /Thread extra 121/);
  assert.ok(await viewer.shows("extra 121"));
});

check(
  "each of two events at one time has its own title",
  { forms: BOTH, view: "range=6500000-6500001" },
  async (viewer) => {
    for (const [row, name] of ["sched_switch", "syscall_exit_nanosleep"].entries()) {
      await viewer.choose("#tab-events");
      await viewer.choose(`#panel tbody tr:nth-child(${row + 1}) .link`);
      assert.ok((await viewer.text("#panel")).startsWith(`${name} Time`));
    }
  },
);

check("a tab shows nothing old while it loads", { view: "tab=keys" }, async (viewer) => {
  const text = await viewer.page.evaluate(() => {
    document.getElementById("tab-waits").click();
    return document.getElementById("panel").textContent;
  });
  assert.equal(text, "Working…");
});

check("a pinned thread stays at the top", { view: "expanded=0&tab=keys" }, async (viewer) => {
  await viewer.choose(".name >> text=reader");
  await viewer.press("p");
  await viewer.page.locator("#timeline").evaluate((timeline) => timeline.scrollTo(0, 9999));
  assert.ok((await viewer.shows("Fewer threads")) && (await viewer.shows("reader")));
  assert.match(await viewer.hover("reader", 3 * MS), /^Blocked in read/);
  await viewer.choose("text=unpin");
  assert.ok(!(await viewer.shows("reader")));
});

check(
  "a filter in force is stated, and the list narrows it",
  { set: "filtered", forms: BOTH, view: "tab=events&filter=waking" },
  async (viewer) => {
    assert.equal(await viewer.text("#filter"), "Only the events that match: cpu == 1");
    assert.match(await viewer.text("#panel"), /^Events 1 to 2 /);
    assert.equal((await viewer.run("print", "")).trim().split("\n").length, 2);
  },
);
