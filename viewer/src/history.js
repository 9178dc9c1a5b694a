// Keeps the view in the address, with an entry in the browser's history for each step.

import { formatAddress } from "./address.js";

/** Browsers limit how often the address may change. */
const DELAY_MS = 60;

/** Zooming or panning after such a pause is a new step. */
const PAUSE_MS = 1000;

export class ViewHistory {
  #timer = 0;
  #isNewStep = false;
  #movedAt = 0;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** Before a change that Back should undo. */
  beginStep() {
    if (this.#isNewStep) return;
    this.#write();
    this.#isNewStep = true;
    this.#movedAt = performance.now();
    setTimeout(() => this.#write());
  }

  /** Before the window changes. */
  noteMove() {
    if (performance.now() - this.#movedAt > PAUSE_MS || !this.#movedAt) this.beginStep();
    this.#movedAt = performance.now();
  }

  /** After any change. */
  update() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#write(), DELAY_MS);
    document.body.dataset.address = "stale";
  }

  #write() {
    clearTimeout(this.#timer);
    const address = formatAddress(this.app.view);
    if (address !== location.hash) {
      history[this.#isNewStep ? "pushState" : "replaceState"](null, "", address);
    }
    this.#isNewStep = false;
    document.body.dataset.address = "current";
  }
}
