// A lane's intervals and summaries, in columns: an object for each would cost more than drawing it.

import { STATE_NAMES, State } from "./states.js";

const TAGS = 16;
const SUMMARY_TAG = 15;

/** @param {number} bits */
export function lowestBit(bits) {
  return 31 - Math.clz32(bits & -bits);
}

/** Span `i` lasts from `times[i]` to `times[i + 1]`, and is an interval if it counts 1. */
export class Spans {
  length = 0;
  partCount = 0;

  /**
   * @param {number} begin
   * @param {number} most spans that will be added
   * @param {number} mostParts
   */
  constructor(begin, most, mostParts) {
    this.times = new Float64Array(most + 1);
    this.times[0] = begin;
    this.counts = new Uint32Array(most);
    this.names = new Uint32Array(most);
    this.others = new Uint32Array(most);
    /** A part is a span's time in one state. Span `i` has those up to `firstParts[i + 1]`. */
    this.firstParts = new Uint32Array(most + 1);
    this.partStates = new Uint8Array(mostParts);
    this.partTimes = new Float64Array(mostParts);
  }

  /**
   * @param {number} state
   * @param {number} time
   */
  addPart(state, time) {
    this.partStates[this.partCount] = state;
    this.partTimes[this.partCount++] = time;
    this.times[this.length + 1] += time;
  }

  /**
   * Makes a span of the parts that were added since the last.
   * @param {number} count
   * @param {number} name
   * @param {number} other
   */
  add(count, name, other) {
    const index = this.length++;
    this.times[index + 1] += this.times[index];
    this.counts[index] = count;
    this.names[index] = name;
    this.others[index] = other;
    this.firstParts[index + 1] = this.partCount;
  }

  /**
   * @param {number} index
   * @returns {Span}
   */
  at(index) {
    const [first, last] = this.firstParts.subarray(index);
    const count = this.counts[index];
    const states = [...this.partStates.subarray(first, last)];
    return {
      begin: this.times[index],
      end: this.times[index + 1],
      state: count === 1 ? states[0] : State.unknown,
      name: this.names[index],
      other: this.others[index],
      count,
      parts: count === 1 ? null : states.map((state, i) => [state, this.partTimes[first + i]]),
    };
  }

  /**
   * The index of the last span that begins at or before `time`, or else 0.
   * @param {number} time
   */
  indexAt(time) {
    let low = 0;
    let high = this.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.times[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }

  /**
   * The indexes, as a half-open range, of the spans that may touch a stretch.
   * @param {Stretch} stretch
   */
  within({ begin, end }) {
    return [this.indexAt(begin - 1), Math.min(this.indexAt(end) + 1, this.length)];
  }

  /**
   * The indexes of the intervals that touch a stretch, and last at least `shortest`.
   * @param {Stretch} stretch
   * @param {number} shortest
   */
  findLong(stretch, shortest) {
    const { times, counts } = this;
    const [first, last] = this.within(stretch);
    const found = [];
    for (let i = first; i < last; i++) {
      if (times[i + 1] - times[i] >= shortest && counts[i] === 1) found.push(i);
    }
    return found;
  }

  /**
   * As Source.totals has them. A summary that the stretch cuts counts in proportion.
   * @param {Stretch} stretch
   */
  total(stretch) {
    const totals = [0, ...STATE_NAMES.map(() => 0)];
    const [first, last] = this.within(stretch);
    for (let i = first; i < last; i++) {
      const [begin, end] = [this.times[i], this.times[i + 1]];
      const overlap = Math.min(end, stretch.end) - Math.max(begin, stretch.begin);
      const share = overlap > 0 ? overlap / (end - begin) : 0;
      for (let part = this.firstParts[i]; part < this.firstParts[i + 1]; part++) {
        totals[1 + this.partStates[part]] += this.partTimes[part] * share;
      }
      if (this.counts[i] > 1 && end > begin) totals[0] += this.counts[i] * share;
      else if (begin >= stretch.begin && begin < stretch.end) totals[0] += this.counts[i];
    }
    return totals.map(Math.round);
  }

  /**
   * Joins the neighbours that are shorter than `resolution` and begin in the same multiple of it.
   * @param {number} resolution
   */
  coarsen(resolution) {
    const { length, times, counts, firstParts, partStates, partTimes } = this;
    const coarse = new Spans(times[0], length, this.partCount);
    const sums = new Float64Array(STATE_NAMES.length);
    for (let first = 0, next = 1; first < length; first = next++) {
      const cellEnd = (Math.floor(times[first] / resolution) + 1) * resolution;
      let count = counts[first];
      while (next < length && times[next] < cellEnd && times[next + 1] - times[next] < resolution) {
        count += counts[next++];
      }
      if (count === 1) {
        coarse.addPart(partStates[firstParts[first]], partTimes[firstParts[first]]);
        coarse.add(1, this.names[first], this.others[first]);
        continue;
      }
      for (let part = firstParts[first]; part < firstParts[next]; part++) {
        sums[partStates[part]] += partTimes[part];
      }
      for (let state = 0; state < sums.length; state++) {
        if (sums[state] > 0) coarse.addPart(state, sums[state]);
        sums[state] = 0;
      }
      coarse.add(count, 0, 0);
    }
    return coarse;
  }
}

/**
 * The packed lanes that follow one another in `bytes`, each after its length.
 * @param {Uint8Array} bytes
 */
export function splitLanes(bytes) {
  const lengths = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const lanes = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + 4 + lengths.getUint32(at, true);
    lanes.push(bytes.subarray(at + 4, end));
    at = end;
  }
  return lanes;
}

/** Seven bits a byte, the lowest first. */
class NumberReader {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    const padded = new Uint8Array((bytes.length + 7) & ~3);
    padded.set(bytes);
    this.words = new DataView(padded.buffer);
    let continued = 0;
    for (let at = 0; at < padded.length; at += 4) {
      continued += Math.imul((this.words.getInt32(at) >> 7) & 0x01010101, 0x01010101) >> 24;
    }
    this.count = bytes.length - continued;
  }

  /** Takes up to four bytes at once, since a number's length cannot be foreseen. */
  next() {
    let number = 0;
    for (let scale = 1; ; scale *= 2 ** 28) {
      const word = this.words.getInt32(this.at, true);
      const ends = ~word & 0x80808080;
      const own = word & (ends ^ ((ends - 1) | 0));
      const bits =
        (own & 0x7f) | ((own >> 1) & 0x3f80) | ((own >> 2) & 0x1fc000) | ((own >> 3) & 0xfe00000);
      number += bits * scale;
      this.at += ends ? (lowestBit(ends) + 1) >> 3 : 4;
      if (ends) return number;
    }
  }
}

/**
 * Reads what weft_lane_summarise wrote.
 * @param {Uint8Array} bytes
 */
export function unpackLane(bytes) {
  const numbers = new NumberReader(bytes);
  const { count } = numbers;
  const spans = new Spans(numbers.next(), count >> 1, count);
  while (numbers.at < bytes.length) unpackSpan(numbers, spans);
  return spans;
}

/**
 * @param {NumberReader} numbers
 * @param {Spans} spans
 */
function unpackSpan(numbers, spans) {
  const head = numbers.next();
  const tag = head & (TAGS - 1);
  const number = (head - tag) / TAGS;
  const isSummary = tag === SUMMARY_TAG;
  for (let states = isSummary ? numbers.next() | 0 : 1 << tag; states; states &= states - 1) {
    spans.addPart(lowestBit(states), numbers.next());
  }
  if (isSummary) spans.add(number, 0, 0);
  else spans.add(1, number, numbers.next());
}
