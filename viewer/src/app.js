// The page's state, and the changes that can be made to it.

import { fitWindow, readAddress, writeAddress } from "./address.js";
import { byId } from "./dom.js";
import { showFailure, showFrame, showNames } from "./frame.js";
import { drawLanes } from "./lanes.js";
import { Loader } from "./loader.js";
import { drawOverlay } from "./overlay.js";
import { showPanel } from "./panel.js";
import { findThreadLane, layOut, listLanes } from "./rows.js";
import { drawMap, drawPathStrip, drawRuler, loadDensity } from "./ruler.js";
import { isWait } from "./states.js";
import { Surface } from "./surface.js";
import { applyTheme } from "./theme.js";

/** Browsers limit how often the address may change. */
const ADDRESS_DELAY_MS = 150;

/** How long a change waits for its data before it is drawn with the old. */
const PATIENCE_MS = 60;

export class App {
  lanesSurface = new Surface("lanes");
  overlaySurface = new Surface("overlay");
  rulerSurface = new Surface("ruler");
  mapSurface = new Surface("map");
  pathSurface = new Surface("path");
  scroller = byId("timeline");

  /** @type {Row[]} */
  rows = [];
  /** @type {Map<string, Row>} */
  rowsByKey = new Map();
  /** The key of the row that the keyboard is on. */
  currentRow = "";
  /** @type {Picked | null} */
  picked = null;
  /** @type {CriticalPath | null | undefined} of the picked wait; undefined while it is sought */
  path = null;
  /** @type {number[]} by segment of the path */
  pathLanes = [];
  /** @type {number | null} */
  pointerX = null;
  density = new Float32Array();

  #isLoading = false;
  #frame = 0;
  #patience = 0;
  #addressTimer = 0;

  /** @param {Source} source */
  constructor(source) {
    this.source = source;
    this.overview = source.overview;
    this.lanes = listLanes(source.overview);
    this.loader = new Loader(source);
    this.view = readAddress(source.overview.length);
    this.theme = applyTheme(this.view.theme);
  }

  async start() {
    this.restore();
    this.density = await loadDensity(this.source);
    drawMap(this);
  }

  /** Takes the view from the address. */
  restore() {
    const view = readAddress(this.overview.length);
    this.view = view;
    this.theme = applyTheme(view.theme);
    this.#resolvePick();
    this.scroller.scrollTop = view.scroll;
  }

  visibleRows() {
    const { scroll } = this.view;
    const bottom = scroll + this.scroller.clientHeight;
    return this.rows.filter(({ top, height }) => top + height > scroll && top < bottom);
  }

  /** To be called after any change of the view. */
  refresh() {
    this.scroller.ariaBusy = "true";
    clearTimeout(this.#addressTimer);
    this.#addressTimer = setTimeout(() => writeAddress(this.view), ADDRESS_DELAY_MS);
    this.#load();
    // Drawing what is about to be replaced would only delay its replacement.
    if (this.#isLoading) this.#patience ||= setTimeout(() => this.#draw(), PATIENCE_MS);
    else this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  #load() {
    if (this.#isLoading) return;
    const lanes = this.visibleRows().flatMap(({ bands }) => bands.map(({ lane }) => lane.number));
    const pixels = Math.max(this.lanesSurface.canvas.clientWidth, 1);
    const work = this.loader.load(lanes, this.view.window, pixels);
    this.#isLoading = work !== null;
    work?.then(
      () => {
        this.#isLoading = false;
        this.#load();
        this.#draw();
      },
      (error) => {
        this.#isLoading = false;
        showFailure(error);
      },
    );
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    clearTimeout(this.#patience);
    this.#frame = this.#patience = 0;
    showFrame(this);
    showNames(this);
    for (const draw of [drawMap, drawRuler, drawPathStrip, drawLanes, drawOverlay]) draw(this);
    this.scroller.ariaBusy = `${this.#isLoading}`;
  }

  layOut() {
    const wanted = new Set([this.view.pick?.lane ?? 0, ...this.pathLanes]);
    this.rows = layOut(this.overview, this.lanes, this.view, wanted);
    this.rowsByKey = new Map(this.rows.map((row) => [row.key, row]));
    const last = this.rows[this.rows.length - 1];
    byId("extent").style.height = `${last.top + last.height}px`;
    byId("path-strip").hidden = !this.path;
    this.refresh();
  }

  /** @param {Stretch} window */
  show(window) {
    this.view.window = fitWindow(window, this.overview.length);
    this.refresh();
  }

  /** @param {Stretch} stretch */
  zoomTo({ begin, end }) {
    const margin = (end - begin) / 8;
    this.show({ begin: begin - margin, end: end + margin });
  }

  /**
   * @param {number} factor of the window's length
   * @param {number} place that stays still, from 0 at the left to 1 at the right
   */
  zoom(factor, place) {
    const { begin, end } = this.view.window;
    const fitted = fitWindow({ begin: 0, end: (end - begin) * factor }, this.overview.length);
    const growth = fitted.end - fitted.begin - (end - begin);
    this.show({ begin: begin - growth * place, end: end + growth * (1 - place) });
  }

  /** @param {number} share of the window */
  pan(share) {
    const { begin, end } = this.view.window;
    this.show({ begin: begin + (end - begin) * share, end: end + (end - begin) * share });
  }

  /**
   * Opens or shuts a host, or its list of threads.
   * @param {Row} row
   */
  toggle({ kind, host }) {
    const hosts = kind === "host" ? this.view.collapsed : this.view.expanded;
    const index = this.overview.hosts.indexOf(host);
    if (!hosts.delete(index)) hosts.add(index);
    this.layOut();
  }

  /** @param {Row} row */
  moveTo({ key, top, height }) {
    const { scroller } = this;
    this.currentRow = key;
    const least = top + height - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), top);
    this.refresh();
  }

  /** @param {string} name */
  setTheme(name) {
    this.view.theme = name;
    this.theme = applyTheme(name);
    this.openTab(this.view.tab);
  }

  /** @param {string} tab */
  openTab(tab) {
    this.view.tab = tab;
    showPanel(this);
    this.refresh();
  }

  /** The stretch of whatever is selected; or null. */
  selection() {
    if (this.picked?.lane.kind !== "events") return this.picked?.span ?? this.view.range;
    const { begin, end, parts } = this.picked.span;
    return { begin, end: parts ? Math.max(end, begin + 1) : begin + 1 };
  }

  /**
   * Selects an interval or a range, or nothing.
   * @param {Pick<View, "pick"> | Pick<View, "range"> | null} chosen
   */
  select(chosen) {
    Object.assign(this.view, { pick: null, range: null }, chosen);
    if (chosen && this.view.tab !== "events") this.view.tab = "selection";
    return this.#resolvePick();
  }

  /** @param {Wait} wait */
  async explain({ host, tid, begin_ns: begin, end_ns: end }) {
    const lane = findThreadLane(this.overview, { host, tid, begin, end });
    this.view.query = "";
    this.view.collapsed.clear();
    this.zoomTo({ begin, end });
    await this.select({ pick: { lane, time: begin } });
    const row = this.rowsByKey.get(`thread ${lane}`);
    if (row) this.moveTo(row);
    this.scroller.focus();
  }

  /** Finds the interval that the view names, and then its critical path if it is a wait. */
  async #resolvePick() {
    const { pick } = this.view;
    const lane = pick && this.lanes.get(pick.lane);
    /**
     * @param {Picked | null} picked
     * @param {CriticalPath | null | undefined} path
     */
    const settle = (picked, path) => {
      if (pick !== this.view.pick) return;
      this.picked = picked;
      this.path = path;
      this.pathLanes = path?.segments.map((one) => findThreadLane(this.overview, one)) ?? [];
      showPanel(this);
      this.layOut();
    };
    if (!pick || !lane) return settle(null, null);

    this.layOut();
    byId("panel").ariaBusy = "true";
    const instant = { begin: pick.time, end: pick.time + 1 };
    const [spans] = await this.source.lanes([lane.number], instant, 0);
    const span = spans.length > 0 && spans.at(spans.indexAt(pick.time));
    if (!span || !isWait(span.state)) return settle(span ? { lane, span } : null, null);
    settle({ lane, span }, undefined);
    settle({ lane, span }, await this.source.path(span, lane.number));
  }
}
