// The page as a user meets it. tests/view/test_browser.py sets the variables that are read here.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { dirname } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { formatDuration, stepTitle, threadTitle } from "../src/format.js";
import { launch, serve, settle } from "./browser.js";

export const MS = 1e6;

const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);

/** By name: the trace, the options of `weft view`, and the file that it has written. */
const SETS = JSON.parse(process.env.SETS);

const browser = await launch(process.env.CHROMIUM);
const servers = new Map();
const pages = new Map();
let page;
let complaints = [];
let requests = [];

async function usePage(form, deviceScaleFactor) {
  page = pages.get(form + deviceScaleFactor);
  if (page) return;
  page = await browser.newPage({ viewport: { width: 1260, height: 900 }, deviceScaleFactor });
  page.on("pageerror", (error) => complaints.push(error.stack));
  page.on("console", (message) => complaints.push(message.text()));
  page.on("request", (request) => requests.push(request.url()));
  page.setDefaultTimeout(PATIENCE_MS);
  pages.set(form + deviceScaleFactor, page);
}

async function addressOf(name, form) {
  const { trace, options, file } = SETS[name];
  if (form === "file") return pathToFileURL(file).href;
  if (!servers.has(name)) servers.set(name, await serve(process.env.WEFT, trace, ...options));
  return servers.get(name).address;
}

after(async () => {
  await browser.close();
  for (const server of servers.values()) await server.stop();
});

const known = (time) => (time === null ? "unknown" : formatDuration(time));

/** By command: the cells that the page must show for a row of its JSON, and their columns. */
const TABLES = {
  why: {
    columns: [0, 3, 4, 5],
    cells: (row) => [
      known(row.total_ns),
      row.host,
      threadTitle(row.thread, row.tid),
      stepTitle(row),
    ],
  },
  top: {
    columns: [0, 1, 2, 3, 4, 5, 6],
    cells: (row) => [
      row.host,
      threadTitle(row.thread, row.tid),
      ...[row.cpu_ns, row.user_ns, row.system_ns, row.wait_cpu_ns, row.blocked_ns].map(known),
    ],
  },
  cpus: {
    columns: [0, 1, 2, 5, 6],
    cells: (row) => [
      row.host,
      `CPU ${row.cpu}`,
      ...[row.busy_ns, row.idle_ns, row.unknown_ns].map(known),
    ],
  },
};

class Viewer {
  page = page;

  constructor(trace) {
    this.trace = trace;
  }

  /** Runs the command of that name which the panel offers, as a user would paste it. */
  async run(name, more = "--format json") {
    await settle(page);
    const line = await page.locator(".command code", { hasText: `weft ${name} ` }).textContent();
    const env = { ...process.env, PATH: `${dirname(process.env.WEFT)}:${process.env.PATH}` };
    const options = {
      cwd: dirname(this.trace),
      env,
      encoding: "utf8",
      stdio: "pipe",
      maxBuffer: 2 ** 28,
    };
    return execFileSync("sh", ["-c", `${line} ${more}`], options);
  }

  async rows(name, more = "") {
    return JSON.parse(await this.run(name, `${more} --format json`)).rows;
  }

  /** The texts of the cells of the tables in an element. */
  async cells(holder) {
    await settle(page);
    const more = holder.locator("text=Show more");
    while (await more.count()) await more.click();
    return holder
      .locator("tbody tr")
      .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  }

  /** Each table must be that of the command under it. */
  async agreesWith(...names) {
    for (const name of names) {
      const { columns, cells } = TABLES[name];
      const shown = await this.cells(page.locator("section", { hasText: `weft ${name} ` }));
      const told = (await this.rows(name)).map(cells).slice(0, name === "why" ? 30 : Infinity);
      // A file lists no thread that did nothing known.
      const telling = (rows) =>
        rows
          .map((row) => row.join("|"))
          .filter((row) => !/(\|(0 ns|unknown)){5}$/.test(row))
          .sort();
      assert.ok(told.length > 0, name);
      assert.deepEqual(telling(shown.map((row) => columns.map((i) => row[i]))), telling(told));
    }
  }

  async choose(selector) {
    await settle(page);
    await page.locator(selector).first().click();
    await settle(page);
  }

  /** Whether all of the row with that title is on the screen. */
  async shows(title) {
    await settle(page);
    const name = page.locator(".name", { hasText: title }).first();
    const [row, room] = [
      (await name.count()) && (await name.boundingBox()),
      await page.locator("#timeline").boundingBox(),
    ];
    return !!row && row.y >= room.y - 1 && row.y + row.height <= room.y + room.height + 1;
  }

  async open(address) {
    await page.goto("about:blank");
    await page.mouse.move(0, 0);
    await page.goto(address);
    await settle(page);
  }

  /** Edits the address of the open page, which costs far less than loading it. */
  async change(view) {
    await page.mouse.move(0, 0);
    await page.evaluate((view) => {
      document.getElementById("timeline").focus();
      location.hash = `${view}&changed`;
    }, view);
    await page.waitForURL((url) => !url.hash.endsWith("&changed"));
    await settle(page);
  }

  /** The view in the address, once that has caught up. */
  async address() {
    await settle(page);
    await page.waitForSelector("[data-address=current]");
    return Object.fromEntries(
      new URLSearchParams(await page.evaluate(() => location.hash.slice(1))),
    );
  }

  async window() {
    return (await this.address()).window.split("-").map(Number);
  }

  /** The point at `time` in the row whose name begins with `title`, `down` pixels from its top. */
  async pointAt(title, time, down = 10) {
    const [begin, end] = await this.window();
    const row = await page.locator(".name", { hasText: title }).first().boundingBox();
    const lanes = await page.locator("#lanes").boundingBox();
    return [lanes.x + (lanes.width * (time - begin)) / (end - begin), row.y + down];
  }

  async hover(...place) {
    await page.mouse.move(...(await this.pointAt(...place)));
    return this.text("#tip");
  }

  async click(...place) {
    await page.mouse.click(...(await this.pointAt(...place)));
  }

  async drag(from, to) {
    await page.mouse.move(...from);
    await page.mouse.down();
    await page.mouse.move(...to, { steps: 2 });
    await page.mouse.up();
  }

  async press(...keys) {
    for (const key of keys) {
      await page.keyboard.press(key);
      await settle(page);
    }
  }

  async text(selector) {
    await settle(page);
    return (await page.innerText(selector)).replace(/\s+/g, " ");
  }

  async names() {
    await settle(page);
    return page.locator(".name > span").allTextContents();
  }

  /** The colours of a line of pixels that runs to the right from a point. */
  async colours([x, y], count = 1, id = "lanes") {
    await settle(page);
    return page.evaluate(
      ([x, y, count, id]) => {
        const lanes = document.getElementById(id);
        const { left, top } = lanes.getBoundingClientRect();
        const pen = new OffscreenCanvas(count, 1).getContext("2d");
        pen.drawImage(lanes, ...[left - x, top - y].map((at) => Math.round(at * devicePixelRatio)));
        const digits = [...pen.getImageData(0, 0, count, 1).data].map((byte) =>
          byte.toString(16).padStart(2, "0"),
        );
        return digits
          .join("")
          .match(/.{8}/g)
          .map((pixel) => `#${pixel.slice(0, 6)}`);
      },
      [x, y, count, id],
    );
  }
}

/** A test in each of `forms` of the page, which must report no error and ask nobody else. */
export function check(name, { set, forms = ["served"], view = "", density = 1 }, body) {
  for (const form of forms) {
    test(`${name} (${form})`, { timeout: 2 * PATIENCE_MS }, async () => {
      [complaints, requests] = [[], []];
      await usePage(form, density);
      const chosen = set ?? Object.keys(SETS)[0];
      const address = await addressOf(chosen, form);
      const viewer = new Viewer(SETS[chosen].trace);
      await (page.url().startsWith(address)
        ? viewer.change(view)
        : viewer.open(`${address}#${view}`));
      await body(viewer);
      assert.deepEqual(complaints, []);
      const isOwn = (url) => url.startsWith(address) || url.startsWith("data:");
      assert.ok(requests.every(isOwn), requests.join(" "));
    });
  }
}

export const BOTH = ["served", "file"];
