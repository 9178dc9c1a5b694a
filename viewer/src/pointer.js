// The mouse: hovering, clicking, dragging and the wheel.

import { tipOfChart } from "./charts.js";
import { lossTitle, spanFacts, spanTitle } from "./describe.js";
import { byId, factList, make } from "./dom.js";
import { formatDuration, formatTime, stepTitle, threadTitle } from "./format.js";
import { lossesOf, placeArrows } from "./lanes.js";
import { drawOverlay } from "./overlay.js";

/** In pixels: how near counts as on an event or an arrow, and how far a click may slip. */
const REACH = 4;
const ZOOM_PER_WHEEL_PIXEL = 0.003;
const PIXELS_PER_WHEEL_LINE = 30;

/**
 * @param {App} app
 * @param {MouseEvent} event
 */
function locate(app, event) {
  const { left, top } = app.lanesSurface.canvas.getBoundingClientRect();
  const [x, y] = [event.clientX - left, event.clientY - top + app.view.scroll];
  const time = Math.floor(Math.min(Math.max(app.lanesSurface.timeAt(x), 0), app.overview.length));
  const row = app
    .visibleRows()
    .findLast((one) => y >= app.view.scroll && y >= one.top && y < one.top + one.height);
  return { x, y, time, row };
}

/**
 * @param {App} app
 * @param {MouseEvent} event
 * @returns {Picked | null}
 */
function spanUnder(app, event) {
  const { x, y, time, row } = locate(app, event);
  const lane = (row?.bands.findLast((band) => band.top <= y) ?? row?.bands[0])?.lane;
  if (!lane) return null;
  const spans = app.loader.spans(lane);
  const index = spans.indexAt(time);
  const holds = (/** @type {Span} */ span) => span.begin <= time && time < span.end;
  const distance = (/** @type {Span} */ span) =>
    span.parts && holds(span) ? 0 : Math.abs(app.lanesSurface.xOf(span.begin) - x);
  const [span] = [index, index + 1]
    .filter((one) => one < spans.length)
    .map((one) => spans.at(one))
    .filter((one) => (lane.kind === "events" ? distance(one) <= REACH : holds(one)))
    .sort((a, b) => distance(a) - distance(b));
  return span && (lane.kind !== "spans" || span.name || span.parts) ? { lane, span } : null;
}

/**
 * @param {App} app
 * @param {MouseEvent} event
 * @returns {Tip | null}
 */
function tipOfLanes(app, event) {
  const { x, y, time, row } = locate(app, event);
  const near = placeArrows(app).filter(({ x0, y0, x1, y1 }) => {
    const across = Math.abs((x - x0) * (y1 - y0) - (y - y0) * (x1 - x0));
    return (y - y0) * (y - y1) < 0 && across < REACH * Math.hypot(x1 - x0, y1 - y0);
  });
  if (near.length === 1 && app.loader.arrows.stride === 1) {
    const [sent, sender, , received, receiver] = near[0].arrow;
    const { hosts } = app.overview;
    return {
      title: `Message from ${hosts[sender].name} to ${hosts[receiver].name}`,
      facts: [
        ["Sent", formatTime(sent)],
        ["In flight", formatDuration(received - sent)],
      ],
    };
  }
  if (row?.series) return tipOfChart(app, row.series, time);
  const loss = row && lossesOf(row).find(({ begin, end }) => begin <= time && time < end);
  if (loss) {
    return { title: lossTitle(loss), facts: [["Duration", formatDuration(loss.end - loss.begin)]] };
  }
  const under = spanUnder(app, event);
  return (
    under && { title: spanTitle(under.lane, under.span), facts: spanFacts(under.lane, under.span) }
  );
}

/**
 * @param {App} app
 * @param {MouseEvent} event
 * @returns {Tip | null}
 */
function tipOfPath(app, event) {
  const { time } = locate(app, event);
  const segment = app.path?.segments.find(({ begin, end }) => begin <= time && time < end);
  if (!segment) return null;
  const error = segment.uncertainty === null ? "" : ` ±${formatDuration(segment.uncertainty)}`;
  return {
    title: stepTitle(segment.step),
    facts: [
      ["Duration", formatDuration(segment.end - segment.begin) + error],
      ["Host", segment.step.host],
      ["Thread", threadTitle(segment.step.thread, segment.step.tid)],
    ],
  };
}

/**
 * @param {Tip | null} tip
 * @param {MouseEvent} event
 */
function showTip(tip, { clientX, clientY }) {
  const box = byId("tip");
  box.hidden = !tip;
  if (!tip) return;
  box.replaceChildren(make("h2", "", tip.title), factList(tip.facts));
  const beside = (
    /** @type {number} */ at,
    /** @type {number} */ size,
    /** @type {number} */ room,
  ) => `${at + 16 + size < room ? at + 16 : Math.max(at - 12 - size, 0)}px`;
  box.style.left = beside(clientX, box.offsetWidth, innerWidth);
  box.style.top = beside(clientY, box.offsetHeight, innerHeight);
}

/**
 * Follows the pointer from a press to its release.
 * @param {HTMLElement} element
 * @param {(press: PointerEvent) => {
 *   move: (event: PointerEvent) => void, end?: () => void, click?: () => void }} begin
 */
function onDrag(element, begin) {
  element.addEventListener("pointerdown", (press) => {
    if (press.button !== 0) return;
    const drag = begin(press);
    const listening = new AbortController();
    const { signal } = listening;
    let hasMoved = false;
    const move = (/** @type {PointerEvent} */ event) => {
      hasMoved ||= Math.abs(event.clientX - press.clientX) > REACH;
      if (hasMoved) drag.move(event);
    };
    element.setPointerCapture(press.pointerId);
    element.addEventListener("pointermove", move, { signal });
    element.addEventListener("pointerup", () => (hasMoved ? drag.end : drag.click)?.(), { signal });
    element.addEventListener("lostpointercapture", () => listening.abort(), { signal });
  });
}

/**
 * @param {App} app
 * @param {PointerEvent} press
 */
function clickLanes(app, press) {
  const { row, time } = locate(app, press);
  if (row) app.view.row = row.key;
  if (row?.switches) return app.toggle(row);
  const under = spanUnder(app, press);
  if (!under) return app.select(null);
  const { lane, span } = under;
  const pick = lane.kind === "events" ? { time: span.begin, name: span.name } : { time, name: 0 };
  // The threads that a listed path has gathered stay where they are.
  const { listed, subject } = row?.isGathered ? app.view : { listed: "", subject: 0 };
  app.select({ pick: { lane: lane.number, ...pick }, listed, subject });
}

/**
 * Selects a range, or with Shift pans.
 * @param {App} app
 * @param {PointerEvent} press
 */
function dragAcross(app, press) {
  const { time: first, row } = locate(app, press);
  let hasMoved = false;
  let lastX = press.clientX;
  const pan = (/** @type {PointerEvent} */ event) => {
    app.pan((lastX - event.clientX) / app.lanesSurface.width);
    lastX = event.clientX;
  };
  const stretch = (/** @type {PointerEvent} */ event) => {
    const { time } = locate(app, event);
    const range = { begin: Math.min(first, time), end: Math.max(first, time) };
    if (!hasMoved) app.history.beginStep();
    hasMoved = true;
    app.view.range = range.begin < range.end ? range : null;
    app.refresh();
  };
  if (press.shiftKey) return { move: pan };
  function end() {
    if (row) app.view.row = row.key;
    app.select({ range: app.view.range, subject: row?.thread?.lane ?? 0 }, false);
  }
  return { move: stretch, end };
}

/**
 * Dragging chooses the window, and a click moves it.
 * @param {App} app
 * @param {PointerEvent} press
 */
function dragMap(app, press) {
  const timeOf = (/** @type {PointerEvent} */ event) => app.mapSurface.timeAt(event.offsetX);
  const first = timeOf(press);
  const half = (app.view.window.end - app.view.window.begin) / 2;
  return {
    move(/** @type {PointerEvent} */ event) {
      app.show({ begin: Math.min(first, timeOf(event)), end: Math.max(first, timeOf(event)) });
    },
    click: () => app.show({ begin: first - half, end: first + half }),
  };
}

/**
 * @param {App} app
 * @param {WheelEvent} event
 */
function turnWheel(app, event) {
  event.preventDefault();
  showTip(null, event);
  const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_PER_WHEEL_LINE;
  const [across, down] = [event.deltaX * unit, event.deltaY * unit];
  const { width } = app.lanesSurface;
  if (event.shiftKey || Math.abs(across) > Math.abs(down)) app.pan((across || down) / width);
  else app.zoom(Math.exp(down * ZOOM_PER_WHEEL_PIXEL), locate(app, event).x / width);
}

/** @param {App} app */
export function listenToPointer(app) {
  const [lanes, ruler, path] = ["overlay", "ruler", "path"].map(byId);
  onDrag(lanes, (press) => ({ ...dragAcross(app, press), click: () => clickLanes(app, press) }));
  onDrag(ruler, (press) => dragAcross(app, press));
  onDrag(byId("map"), (press) => dragMap(app, press));
  for (const element of [lanes, ruler, path]) {
    const tipOf = element === lanes ? tipOfLanes : element === path ? tipOfPath : null;
    element.addEventListener("wheel", (event) => turnWheel(app, event), { passive: false });
    element.addEventListener("pointermove", (event) => {
      app.pointerX = locate(app, event).x;
      showTip(tipOf && !event.buttons ? tipOf(app, event) : null, event);
      drawOverlay(app);
    });
    element.addEventListener("pointerleave", (event) => {
      app.pointerX = null;
      showTip(null, event);
      drawOverlay(app);
    });
  }
  byId("names").addEventListener("click", (event) => {
    const { row } = locate(app, event);
    if (row) app.moveTo(row);
    if (row?.switches) app.toggle(row);
    if (event.target instanceof Element && event.target.matches(".pin")) app.pin(row);
  });
}
