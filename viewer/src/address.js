// The view, kept after the # of the page's address.

const NARROWEST_WINDOW = 20;

/**
 * The nearest window that the timeline can show.
 * @param {Stretch} window
 * @param {number} length
 * @returns {Stretch}
 */
export function fitWindow({ begin, end }, length) {
  const width = Math.min(Math.max(end - begin, NARROWEST_WINDOW), length);
  const first = Math.min(Math.max((begin + end - width) / 2, 0), length - width);
  return { begin: first, end: first + width };
}

/**
 * What makes no sense in the address is left at its default.
 * @param {number} length of the timeline
 * @returns {View}
 */
export function readAddress(length) {
  const given = new URLSearchParams(location.hash.slice(1));
  const numbers = (/** @type {string} */ key) => (given.get(key)?.match(/\d+/g) ?? []).map(Number);
  function stretch(/** @type {string} */ key) {
    const [begin, end] = numbers(key).map((time) => Math.min(time, length));
    return begin < end ? { begin, end } : null;
  }
  const [lane, time, name = 0] = numbers("pick");
  const text = (/** @type {string} */ key) => given.get(key) ?? "";
  return {
    window: fitWindow(stretch("window") ?? { begin: 0, end: length }, length),
    scroll: numbers("scroll")[0] ?? 0,
    row: text("row"),
    query: text("find"),
    collapsed: new Set(numbers("collapsed")),
    expanded: new Set(numbers("expanded")),
    grouping: text("group"),
    opened: new Set(numbers("opened")),
    pinned: new Set(numbers("pinned")),
    charts: given.getAll("chart").filter(Boolean),
    pick: time < length ? { lane, time, name } : null,
    range: stretch("range"),
    subject: numbers("thread")[0] ?? 0,
    listed: text("of"),
    tab: text("tab"),
    filter: text("filter"),
    flame: text("flame"),
    theme: text("theme"),
    showsArrows: given.get("messages") !== "off",
  };
}

/** @param {View} view */
export function formatAddress({ window, pick, range, ...view }) {
  const entries = Object.entries({
    window: `${Math.round(window.begin)}-${Math.round(window.end)}`,
    scroll: Math.round(view.scroll),
    row: view.row,
    find: view.query,
    collapsed: [...view.collapsed].join("-"),
    expanded: [...view.expanded].join("-"),
    group: view.grouping,
    opened: [...view.opened].join("-"),
    pinned: [...view.pinned].join("-"),
    pick: pick && `${pick.lane}-${pick.time}${pick.name ? `-${pick.name}` : ""}`,
    range: range && `${range.begin}-${range.end}`,
    thread: view.subject,
    of: view.listed,
    tab: view.tab,
    filter: view.filter,
    flame: view.flame,
    theme: view.theme,
    messages: !view.showsArrows && "off",
  });
  const kept = entries.filter(([, value]) => value).map(([key, value]) => [key, `${value}`]);
  return `#${new URLSearchParams([...kept, ...view.charts.map((chart) => ["chart", chart])])}`;
}
