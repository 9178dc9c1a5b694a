// The page's state, and the changes that can be made to it.

import { fitWindow, readAddress } from "./address.js";
import { Charts } from "./charts.js";
import { hasFailed } from "./commands.js";
import { byId } from "./dom.js";
import { showFailure, showFrame, showNames } from "./frame.js";
import { ViewHistory } from "./history.js";
import { drawLanes } from "./lanes.js";
import { Loader } from "./loader.js";
import { drawOverlay } from "./overlay.js";
import { countWarnings, showPanel } from "./panel.js";
import { findThreadLane, layOut, listLanes, stickRows } from "./rows.js";
import { drawMap, drawPathStrip, drawRuler, loadDensity } from "./ruler.js";
import { isWait, State } from "./states.js";
import { Surface } from "./surface.js";
import { tallyThreads } from "./tally.js";
import { applyTheme } from "./theme.js";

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
  /** @type {Picked | null} */
  picked = null;
  /** @type {Lane | null} of the thread whose path is followed */
  subject = null;
  /** @type {CriticalPath | null} */
  path = null;
  /** @type {number[]} by segment of the path */
  pathLanes = [];
  /** @type {Promise<unknown>} until `picked`, `subject` and `pathWork` are those of the view */
  selectionWork = Promise.resolve();
  /** @type {Promise<CriticalPath | Failure | null>} */
  pathWork = Promise.resolve(null);
  charts = new Charts();
  history = new ViewHistory(this);
  /** @type {number | null} */
  pointerX = null;
  density = new Float32Array();

  #isLoading = false;
  #frame = 0;
  #patience = 0;
  #selectionCount = 0;
  #onPicture = () => {};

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
    const hasSpans = this.overview.hosts.some(({ spanKinds }) => spanKinds.length > 0);
    const picture = new Promise((resolve) => {
      this.#onPicture = () => resolve(null);
    });
    this.restore(hasSpans && !location.hash ? "slow" : "");
    this.density = await loadDensity(this.source);
    drawMap(this);
    await picture;
    await countWarnings(this);
  }

  /** Takes the view from the address. Its scroll counts from the rows that its path adds. */
  async restore(firstTab = "") {
    const view = readAddress(this.overview.length);
    const { scroll } = view;
    view.tab ||= firstTab;
    this.view = view;
    this.theme = applyTheme(view.theme);
    const work = this.#resolveSelection();
    this.#scrollTo(scroll);
    if (await work) this.#scrollTo(scroll);
  }

  /** @param {number} scroll */
  #scrollTo(scroll) {
    this.scroller.scrollTop = scroll;
    this.view.scroll = this.scroller.scrollTop;
    this.refresh();
  }

  /** The pinned ones come last, as they lie over the others. */
  visibleRows() {
    const { scroll } = this.view;
    const bottom = scroll + this.scroller.clientHeight;
    const { stuck, covered } = stickRows(this.rows, scroll, this.scroller.clientHeight);
    const others = this.rows.slice(stuck.length);
    const top = scroll + covered;
    return [...others.filter((row) => row.top + row.height > top && row.top < bottom), ...stuck];
  }

  /** To be called after any change of the view. */
  refresh() {
    this.scroller.ariaBusy = "true";
    this.history.update();
    this.charts.load(this);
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
    if (!this.#isLoading) this.#onPicture();
  }

  layOut() {
    this.rows = layOut(this);
    this.rowsByKey = new Map(this.rows.map((row) => [row.key, row]));
    const last = this.rows[this.rows.length - 1];
    byId("extent").style.height = `${last.top + last.height}px`;
    byId("path-strip").hidden = !this.path;
    this.refresh();
  }

  /** @param {Stretch} window */
  show(window) {
    this.history.noteMove();
    this.view.window = fitWindow(window, this.overview.length);
    this.refresh();
  }

  /** @param {Stretch} stretch */
  zoomTo({ begin, end }) {
    this.history.beginStep();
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
   * Opens or shuts a host, a group or a list of threads.
   * @param {Row} row
   */
  toggle({ switches }) {
    if (switches && !switches.set.delete(switches.member)) switches.set.add(switches.member);
    this.layOut();
  }

  /** @param {Row | undefined} row */
  pin(row) {
    const { pinned } = this.view;
    if (row?.thread && !pinned.delete(row.thread.row)) pinned.add(row.thread.row);
    this.layOut();
  }

  /** @param {Row} row */
  moveTo(row) {
    const { scroller } = this;
    const { stuck, covered } = stickRows(this.rows, scroller.scrollTop, scroller.clientHeight);
    const least = row.top + row.height - scroller.clientHeight;
    const scroll = Math.min(Math.max(scroller.scrollTop, least), row.top - covered);
    this.view.row = row.key;
    this.#scrollTo(stuck.includes(row) ? scroller.scrollTop : scroll);
  }

  /** @param {string} name */
  setTheme(name) {
    this.view.theme = name;
    this.theme = applyTheme(name);
    this.showTab(this.view.tab);
  }

  /** @param {string} tab */
  showTab(tab) {
    this.view.tab = tab;
    showPanel(this);
    this.refresh();
  }

  /**
   * The same, as a step that Back undoes.
   * @param {string} tab
   */
  openTab(tab) {
    this.history.beginStep();
    this.showTab(tab);
  }

  /** @param {string} filter */
  filterEvents(filter) {
    this.history.beginStep();
    this.view.filter = filter;
    this.showTab("events");
  }

  whole() {
    return { begin: 0, end: this.overview.length };
  }

  /** The stretch of whatever is selected; or null. */
  selection() {
    if (!this.picked) return this.view.range;
    const { begin, end, parts } = this.picked.span;
    const isInstant = this.picked.lane.kind === "events" && !parts;
    return { begin, end: isInstant ? begin + 1 : Math.max(end, begin + 1) };
  }

  /** The selection, or else the window. */
  scope() {
    const { begin, end } = this.selection() ?? this.view.window;
    return { begin: Math.floor(begin), end: Math.floor(end) };
  }

  /**
   * Selects an interval or a range, or nothing. The current row stays where it is on the screen,
   * or comes back onto it.
   * @param {Partial<Pick<View, "pick" | "range" | "subject" | "listed">> | null} chosen
   */
  async select(chosen, isStep = true) {
    const { view } = this;
    if (isStep) this.history.beginStep();
    Object.assign(view, { pick: null, range: null, subject: 0, listed: "" }, chosen);
    if (chosen && !["events", "flame"].includes(view.tab)) view.tab = "selection";
    const place = (this.rowsByKey.get(view.row)?.top ?? 0) - view.scroll;
    const keepInSight = () => {
      const row = this.rowsByKey.get(view.row);
      if (!row || !chosen) return;
      if (!row.isPinned) this.#scrollTo(view.listed ? 0 : row.top - place);
      this.moveTo(row);
    };
    const work = this.#resolveSelection();
    keepInSight();
    if (await work) keepInSight();
  }

  /**
   * Goes to an interval that was chosen elsewhere than on its lane.
   * @param {Choice} pick
   * @param {Stretch} [stretch] to zoom to
   */
  visit(pick, stretch) {
    const { begin, end } = this.view.window;
    const { host, cpu, thread } = this.lanes.get(pick.lane) ?? {};
    const index = host ? this.overview.hosts.indexOf(host) : -1;
    this.history.beginStep();
    if (stretch) this.zoomTo(stretch);
    else if (pick.time < begin || pick.time >= end)
      this.pan((pick.time - begin) / (end - begin) - 0.5);
    this.view.collapsed.delete(index);
    this.view.query = thread ? this.view.query : "";
    this.view.row = thread ? `thread ${thread.row}` : `cpu ${index} ${cpu}`;
    this.view.tab = "selection";
    this.scroller.focus();
    return this.select({ pick });
  }

  /**
   * Goes to a row of a list, and gathers the threads of its path at the top.
   * @param {string} listed "slow" or "wait"
   * @param {Stretch & { host: string, tid: number }} entry
   */
  explain(listed, entry) {
    const subject = findThreadLane(this.overview, entry);
    const range = { begin: entry.begin, end: Math.max(entry.end, entry.begin + 1) };
    this.zoomTo(range);
    Object.assign(this.view, { query: "", row: `thread ${subject}`, tab: "selection" });
    this.scroller.focus();
    return this.select({ range, subject, listed });
  }

  /**
   * Of several events at one time, the one that has the name.
   * @param {Lane} lane
   * @param {Omit<Choice, "lane">} choice
   * @returns {Promise<Span | null>}
   */
  async spanAt(lane, { time, name }) {
    const [spans] = await this.source.lanes([lane.number], { begin: time, end: time + 1 }, 0);
    if (spans.length === 0) return null;
    const span = spans.at(spans.indexAt(time));
    const isOther = name && (span.name !== name || span.begin !== time);
    const state = State.unknown;
    return isOther
      ? { begin: time, end: time + 1, state, name, other: 0, count: 1, parts: null }
      : span;
  }

  /**
   * A range that was not dragged across a thread follows the busiest in it.
   * @param {Picked | null} picked
   */
  async #chooseSubject(picked) {
    const { range, subject, listed } = this.view;
    if (picked) {
      const { lane, span } = picked;
      const hasPath = lane.kind === "spans" ? span.name > 0 : isWait(span.state);
      return (hasPath && lane.thread?.lane) || 0;
    }
    if (!range || subject || listed) return range ? subject : 0;
    const threads = await tallyThreads(this, range);
    const busiest = hasFailed(threads) ? null : threads.rows[0];
    return busiest ? findThreadLane(this.overview, { ...busiest, ...range }) : 0;
  }

  /** Finds what the view selects, and then its path. False if another selection came meanwhile. */
  async #resolveSelection() {
    const count = ++this.#selectionCount;
    const isCurrent = () => count === this.#selectionCount;
    const { pick } = this.view;
    const lane = pick && this.lanes.get(pick.lane);
    Object.assign(this, { picked: null, subject: null, path: null, pathLanes: [] });
    this.selectionWork = (async () => {
      const span = pick && lane && (await this.spanAt(lane, pick));
      const picked = lane && span ? { lane, span } : null;
      const subject = this.lanes.get(await this.#chooseSubject(picked));
      if (!isCurrent()) return;
      this.picked = picked;
      this.subject = subject?.kind === "thread" ? subject : null;
      this.pathWork = this.subject
        ? this.source.path(this.scope(), this.subject.number)
        : Promise.resolve(null);
    })();
    byId("path-strip").ariaBusy = "true";
    showPanel(this);
    this.layOut();
    await this.selectionWork;
    const path = await this.pathWork;
    if (!isCurrent()) return false;
    this.path = path && !hasFailed(path) ? path : null;
    this.pathLanes = (this.path?.segments ?? []).map(({ step: { host, tid }, begin, end }) =>
      findThreadLane(this.overview, { host, tid, begin, end }),
    );
    byId("path-strip").ariaBusy = "false";
    this.layOut();
    return true;
  }
}
