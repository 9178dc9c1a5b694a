// Numbers and names as people read them.

/** @type {[number, string][]} */
const UNITS = [
  [1e9, "s"],
  [1e6, "ms"],
  [1e3, "µs"],
];

/** @param {number} time */
export function formatDuration(time) {
  const rounded = Number(time.toPrecision(4));
  const unit = UNITS.find(([scale]) => Math.abs(rounded) >= scale);
  return unit
    ? `${Number((rounded / unit[0]).toPrecision(4))} ${unit[1]}`
    : `${Math.round(time)} ns`;
}

/**
 * Seconds since the origin, with the digits that tell multiples of `step` apart.
 * @param {number} time
 */
export function formatTime(time, step = 1) {
  const digits = String(Math.round(time)).padStart(10, "0");
  const kept = Math.max(0, 10 - String(step).length);
  const groups = digits
    .slice(-9)
    .slice(0, kept)
    .match(/.{1,3}/g);
  return `${digits.slice(0, -9)}${groups ? `.${groups.join("\u202f")}` : ""} s`;
}

/**
 * Loading a locale for this would hold up the first picture.
 * @param {number} count a whole number
 */
export function formatCount(count) {
  return `${count}`.replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A number without a unit is exact.
 * @param {number} value
 * @param {string} unit
 */
export function formatFigure(value, unit) {
  if (!unit) return Number.isSafeInteger(value) ? formatCount(value) : `${value}`;
  const power = Math.min(Math.max(Math.floor(Math.log10(value) / 3), 0), 4);
  return `${Number((value / 1000 ** power).toPrecision(3))} ${["", "k", "M", "G", "T"][power]}${unit}`;
}

/** @param {number} share */
export function formatShare(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * One that is too great for Linux is an RTOS's id, and in hexadecimal.
 * @param {number} tid
 */
export function formatTid(tid) {
  return tid > 2 ** 22 ? `0x${tid.toString(16).padStart(8, "0")}` : `${tid}`;
}

/**
 * @param {string | null} name
 * @param {number} tid
 */
export function threadTitle(name, tid) {
  if (tid < 0) return "Spans of no thread";
  return `${name ?? "thread"} ${formatTid(tid)}`;
}

/** @param {number} cpu */
export function cpuTitle(cpu) {
  return cpu < 0 ? "No CPU" : `CPU ${cpu}`;
}

/** @param {PathStep} step */
export function stepTitle({ state, syscall, detail }) {
  return `${state}${syscall ? ` in ${syscall}` : ""}${detail ? `: ${detail}` : ""}`;
}
