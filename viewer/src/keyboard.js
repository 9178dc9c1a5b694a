// The keys. index.html lists them for the user.

import { byId } from "./dom.js";

/** A press moves as far as holding the key for so long. */
const PRESS_SECONDS = 0.12;
const ZOOM_PER_SECOND = 20;
const WINDOWS_PER_SECOND = 1;

/**
 * @param {App} app
 * @param {number} seconds negative to zoom in
 */
function zoom(app, seconds) {
  const place = app.pointerX === null ? 0.5 : app.pointerX / app.lanesSurface.width;
  app.zoom(ZOOM_PER_SECOND ** seconds, place);
}

/**
 * By the key's place, so that they form a cross in any layout.
 * @type {Record<string, (app: App, seconds: number) => void>}
 */
const MOTIONS = {
  KeyW: (app, seconds) => zoom(app, -seconds),
  KeyS: (app, seconds) => zoom(app, seconds),
  KeyA: (app, seconds) => app.pan(-seconds * WINDOWS_PER_SECOND),
  KeyD: (app, seconds) => app.pan(seconds * WINDOWS_PER_SECOND),
};

/**
 * @param {App} app
 * @param {number} step
 */
function moveRow(app, step) {
  const index = app.rows.findIndex(({ key }) => key === app.view.row);
  app.moveTo(app.rows[Math.min(Math.max(index + step, 0), app.rows.length - 1)]);
}

/**
 * Selects the next or previous interval of the current row, or at first the one in the middle.
 * @param {App} app
 * @param {number} direction
 */
async function moveAlong(app, direction) {
  const lanes = app.rowsByKey.get(app.view.row)?.bands.map(({ lane }) => lane) ?? [];
  if (lanes.length === 0) return;
  const { begin, end } = app.view.window;
  await app.selectionWork;
  const from = app.picked && lanes.includes(app.picked.lane) ? app.picked : null;
  const last = from?.span ?? app.view.range;
  const beside = last && (direction > 0 ? last.end : last.begin - 1);
  const lane = from?.lane ?? lanes[0];
  const life = lane.thread ?? { begin: 0, end: app.overview.length };
  const time = Math.min(
    Math.max(beside ?? Math.floor((begin + end) / 2), life.begin),
    life.end - 1,
  );
  if (time < begin || time >= end) app.pan((time - begin) / (end - begin) - 0.5);
  await app.select({ pick: { lane: lane.number, time, name: 0 } }, false);
}

/** @param {App} app */
function enterRow(app) {
  const row = app.rowsByKey.get(app.view.row);
  if (row?.switches) app.toggle(row);
  else moveAlong(app, 1);
}

/** @param {App} app */
function markRange(app) {
  app.select({ range: app.scope(), subject: app.rowsByKey.get(app.view.row)?.thread?.lane ?? 0 });
}

/** @type {Record<string, (app: App) => unknown>} */
const ANYWHERE = {
  f: (app) => app.zoomTo(app.selection() ?? app.view.window),
  0: (app) => app.show({ begin: 0, end: app.overview.length }),
  m: markRange,
  p: (app) => app.pin(app.rowsByKey.get(app.view.row)),
  ",": (app) => moveAlong(app, -1),
  ".": (app) => moveAlong(app, 1),
  "/": () => byId("search").focus(),
  "?": (app) => app.openTab(app.view.tab === "keys" ? "" : "keys"),
  escape: (app) => (app.selection() ? app.select(null) : app.openTab("")),
};

/**
 * Elsewhere these scroll, or press a button.
 * @type {Record<string, (app: App) => unknown>}
 */
const ON_TIMELINE = {
  arrowup: (app) => moveRow(app, -1),
  arrowdown: (app) => moveRow(app, 1),
  arrowleft: (app) => moveAlong(app, -1),
  arrowright: (app) => moveAlong(app, 1),
  enter: enterRow,
};

/** @param {App} app */
export function listenToKeyboard(app) {
  /** @type {Map<string, number>} the time up to which each held key has been acted on */
  const held = new Map();
  let frame = 0;
  function glide() {
    const now = performance.now();
    for (const [code, since] of held) {
      if (now <= since) continue;
      MOTIONS[code](app, Math.min((now - since) / 1000, PRESS_SECONDS));
      held.set(code, now);
    }
    frame = held.size > 0 ? requestAnimationFrame(glide) : 0;
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (
      event.target instanceof Element &&
      event.target.matches("select, input:not([type=checkbox])")
    )
      return;
    const key = event.key.toLowerCase();
    const act = ANYWHERE[key] ?? (event.target === app.scroller ? ON_TIMELINE[key] : undefined);
    if (!MOTIONS[event.code] && !act) return;
    event.preventDefault();
    byId("tip").hidden = true;
    if (!MOTIONS[event.code]) {
      act(app);
    } else if (!held.has(event.code)) {
      MOTIONS[event.code](app, PRESS_SECONDS);
      held.set(event.code, performance.now() + 1000 * PRESS_SECONDS);
      if (!frame) frame = requestAnimationFrame(glide);
    }
  });
  addEventListener("keyup", (event) => held.delete(event.code), { capture: true });
  addEventListener("blur", () => held.clear());
}
