// Usage: node measure.js CHROMIUM WEFT TRACE STARTS. Prints, as JSON, the seconds that
// bench/cases/view.py reports.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launch, serve, settle } from "./browser.js";

const ZOOM_STEPS = 30;

const [chromium, weft, trace, starts] = process.argv.slice(2);

/** From a turn of the wheel until its data has been fetched and its pixels are there. */
function timeZoomStep(deltaY) {
  const [timeline, overlay, lanes] = ["timeline", "overlay", "lanes"].map((id) =>
    document.getElementById(id),
  );
  return new Promise((resolve) => {
    const began = performance.now();
    overlay.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: innerWidth / 2 }));
    const observer = new MutationObserver(() => {
      if (timeline.ariaBusy === "true") return;
      observer.disconnect();
      createImageBitmap(lanes).then(() => resolve((performance.now() - began) / 1000));
    });
    observer.observe(timeline, { attributeFilter: ["aria-busy"] });
  });
}

const browser = await launch(chromium);
const seconds = { firstPictures: [], indexedPictures: [], zoomSteps: [] };

/** Starts weft, and lets the page finish what it does after its first picture. */
async function visit(pictures, zoomSteps) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const began = performance.now();
  const server = await serve(weft, trace);
  try {
    await page.goto(server.address);
    await settle(page, "#timeline");
    pictures.push((performance.now() - began) / 1000);
    await settle(page);
    // Each step halves or doubles the window, so that each needs new summaries.
    for (let step = 0; step < zoomSteps; step++) {
      seconds.zoomSteps.push(await page.evaluate(timeZoomStep, step < zoomSteps / 2 ? -231 : 231));
    }
  } finally {
    await server.stop();
  }
  await page.close();
}

try {
  for (let run = 1; run <= starts; run++) {
    const cache = mkdtempSync(join(tmpdir(), "weft-"));
    process.env.XDG_CACHE_HOME = cache;
    try {
      await visit(seconds.firstPictures, run === Number(starts) ? ZOOM_STEPS : 0);
      await visit(seconds.indexedPictures, 0);
    } finally {
      rmSync(cache, { recursive: true });
    }
  }
} finally {
  await browser.close();
}
console.log(JSON.stringify(seconds));
