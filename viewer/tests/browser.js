// Starts Chromium and `weft view`, for the tests and the benchmark.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export function launch(executablePath) {
  const args = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
  return chromium.launch({ executablePath, args });
}

/** Resolves as soon as weft prints its address, which is before it has read the traces. */
export async function serve(weft, ...options) {
  const server = spawn(weft, ["view", "--no-open", ...options], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  let errors = "";
  server.stderr.on("data", (text) => {
    errors += text;
  });
  const closed = once(server, "close");
  async function stop() {
    server.kill("SIGINT");
    const [status] = await closed;
    if (status !== 0) throw new Error(`weft view ended with status ${status}: ${errors}`);
  }
  for await (const address of createInterface(server.stdout)) return { address, stop };
  await closed;
  throw new Error(`weft view printed no address: ${errors}`);
}

/**
 * Resolves when all that the view needs is loaded and drawn. It asks for no frame while the page is
 * busy, since each would take time from the server.
 */
export function settle(page, part = "") {
  return page.evaluate(async (part) => {
    const failure = document.getElementById("failure");
    const isBusy = () =>
      !failure.textContent && document.querySelector(`${part}[aria-busy="true"]`);
    const changes = { subtree: true, childList: true, attributeFilter: ["aria-busy"] };
    do {
      while (isBusy()) {
        let observer;
        await new Promise((resolve) => {
          observer = new MutationObserver(resolve);
          observer.observe(document.body, changes);
        });
        observer.disconnect();
      }
      await new Promise(requestAnimationFrame);
    } while (isBusy());
    if (failure.textContent) throw new Error(failure.textContent);
  }, part);
}
