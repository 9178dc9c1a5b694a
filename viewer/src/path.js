// Critical paths, as src/view/explain.c writes them.

const MOST_CAUSES = 30;

/**
 * @param {PackedPath} packed
 * @returns {CriticalPath}
 */
export function unpackPath({ begin, segments, segmentCount, steps, causes }) {
  let end = begin;
  return {
    segments: segments.map(([length, step, uncertainty = null]) => {
      end += length;
      return { begin: end - length, end, step: steps[step], uncertainty };
    }),
    segmentCount,
    causes: causes.rows,
    warnings: causes.warnings,
  };
}

/**
 * The part of a path that lies in a stretch, with its causes summed as `weft why` sums them.
 * @param {CriticalPath} path that lists all its segments
 * @param {Stretch} stretch
 * @returns {CriticalPath}
 */
export function cutPath(path, { begin, end }) {
  const segments = path.segments
    .filter((one) => one.begin < end && one.end > begin)
    .map((one) => ({ ...one, begin: Math.max(one.begin, begin), end: Math.min(one.end, end) }));
  /** @type {Map<PathStep, Cause>} */
  const sums = new Map();
  for (const { step, begin, end, uncertainty } of segments) {
    const cause = sums.get(step) ?? { ...step, total_ns: 0, uncertainty_ns: 0 };
    const error = cause.uncertainty_ns;
    cause.total_ns += end - begin;
    cause.uncertainty_ns = error === null || uncertainty === null ? null : error + uncertainty;
    sums.set(step, cause);
  }
  const causes = [...sums.values()].sort((a, b) => b.total_ns - a.total_ns).slice(0, MOST_CAUSES);
  return { segments, segmentCount: segments.length, causes, warnings: path.warnings };
}

/**
 * For each column of pixels that the path touches, the segment that fills most of it. Neighbours
 * that have the same one are joined.
 * @param {CriticalPath} path
 * @param {Pick<Surface, "xOf" | "width">} surface
 * @returns {{ index: number, left: number, right: number }[]}
 */
export function fitPath({ segments }, surface) {
  const width = Math.ceil(surface.width);
  const shares = new Float32Array(width);
  const winners = new Int32Array(width).fill(-1);
  segments.forEach(({ begin, end }, index) => {
    const [left, right] = [surface.xOf(begin), surface.xOf(end)];
    for (let x = Math.max(Math.floor(left), 0); x < right && x < width; x++) {
      const share = Math.min(right, x + 1) - Math.max(left, x);
      if (share > shares[x]) [shares[x], winners[x]] = [share, index];
    }
  });
  /** @type {ReturnType<typeof fitPath>} */
  const pieces = [];
  winners.forEach((index, x) => {
    const last = pieces.at(-1);
    if (last?.index === index) last.right = x + 1;
    else if (index >= 0) pieces.push({ index, left: x, right: x + 1 });
  });
  return pieces;
}
