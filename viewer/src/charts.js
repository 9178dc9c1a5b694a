// Rows that chart a figure over time. Each has all the timeline in coarse periods, and a server
// adds finer ones for the window. They load beside the lanes, which never wait for them.

import { hasFailed, tableRequest } from "./commands.js";
import { byId, field, make, remark, section } from "./dom.js";
import { cpuTitle, formatDuration, formatFigure, formatTime } from "./format.js";
import { resolutionFor } from "./loader.js";

const WINDOW_PERIODS = 512;

/** @typedef {[name: string, value: number | null, weight?: number]} Reading */
/**
 * @typedef {object} Kind
 * @property {string} title
 * @property {string} unit
 * @property {string[]} [words] of the command; without them, events carry the numbers
 * @property {(row: any, length: number) => Reading[]} [read]
 */

/**
 * @param {string} name
 * @param {number | null} amount
 * @param {number} length
 * @returns {Reading}
 */
function rate(name, amount, length) {
  return [name, amount === null ? null : amount / length];
}

/** @type {Record<string, Kind>} */
const KINDS = {
  cpu: {
    title: "CPU use",
    unit: "CPUs",
    words: ["top", "by=host"],
    read: (row, length) => [rate("CPU use", row.cpu_ns, length)],
  },
  queue: {
    title: "Run queue",
    unit: "threads",
    words: ["top", "by=host"],
    read: (row, length) => [rate("Run queue", row.wait_cpu_ns, length)],
  },
  disk: {
    title: "Disks",
    unit: "B/s",
    words: ["io", "by=disk"],
    read: (row, length) => [
      rate(`Disk ${row.disk} read`, row.read_bytes, length / 1e9),
      rate(`Disk ${row.disk} written`, row.written_bytes, length / 1e9),
    ],
  },
  network: {
    title: "Network",
    unit: "B/s",
    words: ["io", "by=interface"],
    read: (row, length) => [
      rate(`${row.interface} received`, row.read_bytes, length / 1e9),
      rate(`${row.interface} sent`, row.written_bytes, length / 1e9),
    ],
  },
  frequency: {
    title: "CPU frequency",
    unit: "Hz",
    words: ["cpus", "by=frequency"],
    read: ({ cpu, frequency, time_ns }) => [
      [`${cpuTitle(cpu)} frequency`, frequency === null ? null : 1000 * frequency, time_ns],
    ],
  },
  counters: { title: "Counters", unit: "" },
};

/**
 * @param {string} chart a key of KINDS, or EVENT.FIELD
 * @returns {Kind}
 */
function kindOf(chart) {
  return Object.hasOwn(KINDS, chart) ? KINDS[chart] : { title: chart, unit: "" };
}

/**
 * @param {Source} source
 * @param {string} chart
 * @param {Stretch} stretch
 * @param {number} period
 * @returns {Promise<Plot>}
 */
async function loadPlot(source, chart, stretch, period) {
  const { words, read } = kindOf(chart);
  const levels = `levels/${stretch.begin}/${stretch.end}/${period}/:${chart === "counters" ? "" : chart}`;
  const request = words ? tableRequest(stretch, [...words, `every=${period}ns`]) : levels;
  /** @type {Table<any> | Failure} */
  const answer = await source.ask(request);
  /** @type {Plot} */
  const plot = { ...stretch, period, series: new Map(), warnings: [] };
  if (hasFailed(answer)) return { ...plot, warnings: [answer.failure] };
  for (const row of answer.rows) {
    const { begin_ns: begin, end_ns: end } = row;
    for (const [name, value, weight = 1] of read?.(row, end - begin) ?? [[row.name, row.last]]) {
      if (value === null) continue;
      const key = JSON.stringify([row.host, name]);
      const points = plot.series.get(key) ?? new Map();
      const { last = 0, weight: before = 0 } = points.get(begin) ?? {};
      const mean = before ? (last * before + value * weight) / (before + weight) : value;
      const [least, greatest] = read ? [mean, mean] : [row.least, row.greatest];
      points.set(begin, { begin, end, least, greatest, last: mean, weight: before + weight });
      plot.series.set(key, points);
    }
  }
  return { ...plot, warnings: answer.warnings };
}

export class Charts {
  /** @type {Map<string, Plot>} */
  #whole = new Map();
  /** @type {Map<string, Plot>} */
  #near = new Map();
  #isLoading = false;

  /** @param {App} app */
  async load(app) {
    if (this.#isLoading) return;
    const { view, source } = app;
    const { begin, end } = view.window;
    const coarse = app.overview.chartPeriod;
    const period = Math.max(resolutionFor(view.window, WINDOW_PERIODS), 1);
    const first = view.charts.find((chart) => !this.#whole.has(chart));
    const isStale = (/** @type {string} */ chart) => {
      const near = this.#near.get(chart);
      return near?.period !== period || near.begin > begin || near.end < end;
    };
    const shown = app.visibleRows().flatMap(({ series }) => (series?.key ? [series.chart] : []));
    const chart = first ?? (period < coarse && !source.isFile ? shown.find(isStale) : undefined);
    byId("screen").ariaBusy = `${chart !== undefined}`;
    if (chart === undefined) return;
    const margin = (period * WINDOW_PERIODS) / 2;
    const around = {
      begin: Math.max(Math.floor(begin / period) * period - margin, 0),
      end: Math.min(Math.ceil(end / period) * period + margin, app.overview.length),
    };
    this.#isLoading = true;
    if (first) this.#whole.set(chart, await loadPlot(source, chart, app.whole(), coarse));
    else this.#near.set(chart, await loadPlot(source, chart, around, period));
    this.#isLoading = false;
    app.layOut();
  }

  /**
   * A host's rows. A chart with nothing for it has one that says why.
   * @param {string[]} charts
   * @param {Host} host
   * @returns {Series[]}
   */
  seriesOf(charts, host) {
    return charts.flatMap((chart) => {
      const plot = this.#whole.get(chart);
      const own = [...(plot?.series.keys() ?? [])].flatMap((key) => {
        const [name, title] = JSON.parse(key);
        return name === host.name ? [{ chart, key, title, lack: "" }] : [];
      });
      const warnings = plot?.warnings ?? ["Reading the traces…"];
      const warning = warnings.find((one) => one.startsWith(`${host.name}: `)) ?? warnings[0];
      const none = {
        chart,
        key: "",
        title: kindOf(chart).title,
        lack: warning ?? "The traces have none.",
      };
      return own.length ? own : [none];
    });
  }

  /**
   * Those that touch the window. A number that events carry holds until the next.
   * @param {Series} series
   * @param {Stretch} window
   * @returns {Point[]}
   */
  pointsOf({ chart, key }, { begin, end }) {
    const [whole, near] = [this.#whole.get(chart), this.#near.get(chart)];
    const plot = near && near.begin <= begin && near.end >= end ? near : whole;
    let points = [...(plot?.series.get(key)?.values() ?? [])];
    if (plot && !kindOf(chart).words) {
      const before = [...(whole?.series.get(key)?.values() ?? [])].findLast(
        (one) => one.begin < plot.begin,
      );
      const all = before && before.end <= plot.begin ? [before, ...points] : points;
      points = all.flatMap((one, i) => {
        const held = { ...one, begin: one.end, end: all[i + 1]?.begin ?? plot.end };
        return [one, { ...held, least: one.last, greatest: one.last }];
      });
    }
    return points.filter((one) => one.begin < Math.min(end, one.end) && one.end > begin);
  }
}

/**
 * From zero, or from the least value in the window if that is below.
 * @param {App} app
 * @param {Row} row
 * @param {Series} series
 */
export function drawChart({ lanesSurface: surface, charts, theme, view }, { top, height }, series) {
  if (series.lack) return surface.write(series.lack, theme.faint, 6, top + height / 2);
  const points = charts.pointsOf(series, view.window);
  const most = points.reduce((sum, { greatest }) => Math.max(sum, greatest), 0);
  const least = points.reduce((sum, point) => Math.min(sum, point.least), 0);
  const yOf = (/** @type {number} */ value) =>
    top + height - 2 - ((value - least) / (most - least || 1)) * (height - 6);
  const [area, edge] = [new Path2D(), new Path2D()];
  for (const point of points) {
    const [left, , width] = surface.box(point, 0, 0);
    const [high, low] = [yOf(point.greatest), yOf(point.least)];
    area.rect(left, Math.min(high, yOf(0)), width, Math.max(low, yOf(0)) - Math.min(high, yOf(0)));
    edge.rect(left, high, width, Math.max(low - high, 1));
  }
  surface.context.fillStyle = `${theme.accent}50`;
  surface.context.fill(area);
  surface.context.fillStyle = theme.accent;
  surface.context.fill(edge);
  const scale = formatFigure(most, kindOf(series.chart).unit);
  surface.fill(theme.page, [0, top + 1, surface.context.measureText(scale).width + 8, 13], 0.8);
  surface.write(scale, theme.text, 4, top + 8);
}

/**
 * @param {App} app
 * @param {Series} series
 * @param {number} time
 * @returns {Tip | null}
 */
export function tipOfChart({ charts, view }, series, time) {
  const point = charts
    .pointsOf(series, view.window)
    .find((one) => one.begin <= time && time < one.end);
  if (!point) return null;
  const { unit, words } = kindOf(series.chart);
  const values = new Set([point.least, point.greatest].map((value) => formatFigure(value, unit)));
  return {
    title: series.title,
    facts: [
      [words ? "Mean" : "Value", [...values].join(" to ")],
      ["Start", formatTime(point.begin)],
      ["Duration", formatDuration(point.end - point.begin)],
    ],
  };
}

/** @param {App} app */
export function chartsTab(app) {
  const { view } = app;
  /**
   * @param {string} chart
   * @param {boolean} isShown
   */
  function change(chart, isShown) {
    view.charts = [...view.charts.filter((one) => one !== chart), ...(isShown ? [chart] : [])];
    app.scroller.scrollTop = 0;
    app.layOut();
  }
  const boxes = [...new Set([...Object.keys(KINDS), ...view.charts])].map((chart) => {
    const box = Object.assign(make("input", ""), { type: "checkbox" });
    box.checked = view.charts.includes(chart);
    box.addEventListener("change", () => change(chart, box.checked));
    return make("label", "", box, kindOf(chart).title);
  });
  const input = field("chart-field", "EVENT.FIELD, such as block_rq_issue.bytes", "", (text) => {
    if (text) change(text, true);
    app.showTab("charts");
  });
  const note = remark(
    "Counters are atrace's. Each row is scaled to its greatest value in the window.",
  );
  return [section("Rows under each host", ...boxes), section("Any numeric field", input, note)];
}
