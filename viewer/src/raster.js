// Paints lanes straight into pixels, which is far quicker than a canvas call for each interval.
// Where a column of pixels holds several intervals, their states are stacked by share of time.

import { lowestBit } from "./spans.js";
import { isWait, STATE_NAMES, State } from "./states.js";
import { channelsOf } from "./theme.js";

/** From the bottom up. The others are the background of a column. */
const STACKED = [
  State.user,
  State.running,
  State.syscall,
  State.kernel,
  State.trap,
  State.softirq,
  State.irq,
  State.preempted,
  State.woken,
  State.uninterruptible,
  State.unknown,
];

/** A column has a slot for each stacked state, then one for blocked time and one for the rest. */
const SLOTS = 16;
const BLOCKED_SLOT = STACKED.length;
const SLOT_OF = Uint8Array.from(STATE_NAMES, (_, state) => {
  const slot = [...STACKED, State.blocked].indexOf(state);
  return slot < 0 ? BLOCKED_SLOT + 1 : slot;
});

/** In CSS pixels. */
const WAIT_INSET = 2;
const LEAST_STACK = 4;
const LEAST_PARTED_RUN = 6;

/** The events in one column that fill its height. */
const MOST_EVENTS = 10000;

/** @type {Map<string, number>} */
const pixelValues = new Map();

/** @param {string} colour */
function pixelOf(colour) {
  let value = pixelValues.get(colour);
  if (value === undefined) {
    value = new Int32Array(Uint8Array.of(...channelsOf(colour), 255).buffer)[0];
    pixelValues.set(colour, value);
  }
  return value;
}

/**
 * @param {Theme} theme
 * @param {Lane["kind"]} kind
 * @param {Pick<Span, "state" | "name" | "other">} span
 */
export function colourOf(theme, kind, { state, name, other }) {
  return isTinted(kind) && state === State.running
    ? theme.threads[(kind === "runs" ? other : name) % theme.threads.length]
    : theme.states[state];
}

/**
 * Whether a lane's colours part threads or spans, rather than tell states.
 * @param {Lane["kind"]} kind
 */
function isTinted(kind) {
  return kind === "runs" || kind === "spans";
}

/**
 * Adds `amount` to the columns from `left` to `right`, in proportion to what each holds of them.
 * @param {Float32Array} columns
 * @param {number} left
 * @param {number} right
 * @param {number} amount
 */
function spread(columns, left, right, amount) {
  const first = Math.floor(left);
  if (right <= first + 1) {
    if (first >= 0 && first < columns.length) columns[first] += amount;
    return;
  }
  const density = amount / (right - left);
  for (let x = Math.max(first, 0); x < right && x < columns.length; x++) {
    columns[x] += density * (Math.min(right, x + 1) - Math.max(left, x));
  }
}

/**
 * Adds the events of a lane to the columns that tile `window`.
 * @param {Float32Array} columns
 * @param {Spans} spans
 * @param {Stretch} window
 */
export function countEvents(columns, spans, window) {
  const { times, counts } = spans;
  const perTime = columns.length / (window.end - window.begin);
  const [first, last] = spans.within(window);
  for (let i = first; i < last; i++) {
    const left = (times[i] - window.begin) * perTime;
    spread(
      columns,
      left,
      counts[i] > 1 ? (times[i + 1] - window.begin) * perTime : left,
      counts[i],
    );
  }
}

export class Raster {
  /**
   * @param {Surface} surface
   * @param {number} width in device pixels, as are all sizes here
   * @param {number} height
   */
  constructor(surface, width, height) {
    this.surface = surface;
    this.width = width;
    this.height = height;
    this.image = new ImageData(width, height);
    this.pixels = new Int32Array(this.image.data.buffer);
    /** By column and slot: the share of its time. It holds only where `filledSlots` has a bit. */
    this.shares = new Float32Array(width * SLOTS);
    this.filledSlots = new Int32Array(width);
    this.slotPixels = new Int32Array(STACKED.length);
    this.eventCounts = new Float32Array(width);
  }

  /**
   * @param {string} colour
   * @param {number} top
   * @param {number} bottom
   */
  fillRows(colour, top, bottom) {
    const [first, last] = [top, bottom].map((y) => Math.max(y, 0) * this.width);
    this.pixels.fill(pixelOf(colour), first, last);
  }

  /**
   * @param {number} pixel
   * @param {number} x
   * @param {number} top
   * @param {number} bottom
   */
  #column(pixel, x, top, bottom) {
    const { pixels, width } = this;
    const last = Math.min(bottom, this.height) * width;
    for (let at = Math.max(top, 0) * width + x; at < last; at += width) pixels[at] = pixel;
  }

  /**
   * @param {number} pixel
   * @param {number} left within the raster, as is `right`
   * @param {number} right
   * @param {number} top
   * @param {number} bottom
   * @param {boolean} isDotted
   */
  #block(pixel, left, right, top, bottom, isDotted) {
    const { pixels, width } = this;
    const dot = Math.ceil(this.surface.scale);
    for (let y = Math.max(top, 0); y < bottom && y < this.height; y++) {
      const row = y * width;
      if (!isDotted) {
        for (let x = left; x < right; x++) pixels[row + x] = pixel;
      } else if (((y / dot) & 1) === 0) {
        const phase = (y / dot) & 3;
        for (let x = left; x < right; x++) {
          if (((x / dot) & 3) === phase) pixels[row + x] = pixel;
        }
      }
    }
  }

  /**
   * @param {Theme} theme
   * @param {Lane["kind"]} kind
   * @param {Spans} spans
   * @param {number} top
   * @param {number} bottom
   */
  paintStates(theme, kind, spans, top, bottom) {
    const { window, scale } = this.surface;
    const { times, counts, firstParts, partStates } = spans;
    const origin = window.begin;
    const perTime = this.width / (window.end - origin);
    const inset = Math.round(WAIT_INSET * scale);
    const [first, last] = spans.within(window);
    for (let i = first; i < last; i++) {
      const left = (times[i] - origin) * perTime;
      const right = (times[i + 1] - origin) * perTime;
      if (right < 0 || left >= this.width) continue;
      if (counts[i] > 1 || right - left < 1) {
        this.#share(spans, i, left, right);
        continue;
      }
      const state = partStates[firstParts[i]];
      if (state === State.idle) continue;
      const isParted = isTinted(kind) && right - left > LEAST_PARTED_RUN * scale;
      const end = isParted ? Math.floor(right) - 1 : Math.ceil(right);
      const trim = isWait(state) ? inset : 0;
      const pixel = pixelOf(
        colourOf(theme, kind, { state, name: spans.names[i], other: spans.others[i] }),
      );
      const [from, to] = [Math.max(left, 0) | 0, Math.min(end, this.width) | 0];
      this.#block(pixel, from, to, top + trim, bottom - trim, state === State.unknown);
    }

    this.slotPixels.set(
      STACKED.map((state) => pixelOf(colourOf(theme, kind, { state, name: 0, other: 0 }))),
    );
    const blockedPixel = pixelOf(theme.states[State.blocked]);
    for (let x = 0; x < this.width; x++) {
      const slots = this.filledSlots[x];
      if (slots & (1 << BLOCKED_SLOT)) this.#column(blockedPixel, x, top + inset, bottom - inset);
      this.#stack(x, slots & ((1 << BLOCKED_SLOT) - 1), top, bottom);
    }
    this.filledSlots.fill(0);
  }

  /**
   * Shares out the parts of a span among the columns from `left` to `right`.
   * @param {Spans} spans
   * @param {number} index
   * @param {number} left
   * @param {number} right
   */
  #share({ times, firstParts, partStates, partTimes }, index, left, right) {
    if (right <= left) return;
    const { shares, filledSlots } = this;
    const length = times[index + 1] - times[index];
    for (let x = Math.max(left, 0) | 0; x < right && x < this.width; x++) {
      const perTime = (Math.min(right, x + 1) - Math.max(left, x)) / length;
      let filled = filledSlots[x];
      for (let part = firstParts[index]; part < firstParts[index + 1]; part++) {
        const slot = SLOT_OF[partStates[part]];
        const before = shares[x * SLOTS + slot] * ((filled >> slot) & 1);
        shares[x * SLOTS + slot] = before + partTimes[part] * perTime;
        filled |= 1 << slot;
      }
      filledSlots[x] = filled;
    }
  }

  /**
   * Piles up the states of a column. However brief its activity, it shows.
   * @param {number} x
   * @param {number} slots a bit for each
   * @param {number} top
   * @param {number} bottom
   */
  #stack(x, slots, top, bottom) {
    const { shares, slotPixels } = this;
    let sum = 0;
    for (let rest = slots; rest; rest &= rest - 1) sum += shares[x * SLOTS + lowestBit(rest)];
    if (sum === 0) return;
    const least = LEAST_STACK * this.surface.scale;
    const perShare = Math.max((bottom - top) * Math.min(sum, 1), least) / sum;
    let level = bottom + 0.5;
    for (let rest = slots; rest; rest &= rest - 1) {
      const slot = lowestBit(rest);
      const base = level | 0;
      level -= shares[x * SLOTS + slot] * perShare;
      this.#column(slotPixels[slot], x, level | 0, base);
    }
  }

  /**
   * A mark for each event, the taller the more of them share a column.
   * @param {Theme} theme
   * @param {Spans} spans
   * @param {number} top
   * @param {number} bottom
   */
  paintEvents(theme, spans, top, bottom) {
    const counts = this.eventCounts.fill(0);
    countEvents(counts, spans, this.surface.window);
    const pixel = pixelOf(theme.marks);
    for (let x = 0; x < this.width; x++) {
      if (counts[x] === 0) continue;
      const fullness = Math.min(Math.log1p(counts[x]) / Math.log(MOST_EVENTS), 1);
      this.#column(pixel, x, Math.round(bottom - (bottom - top) * (0.5 + 0.5 * fullness)), bottom);
    }
  }
}
