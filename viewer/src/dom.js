// Builds elements. Strings only ever become text nodes, so nothing from a trace is parsed as HTML.

const FIRST_ROWS = 100;

/** @param {string} id */
export function byId(id) {
  const found = document.getElementById(id);
  if (!found) throw new Error(`The page is incomplete: it lacks its ${id}.`);
  return found;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/**
 * @param {string} text
 * @param {() => void} act
 */
export function link(text, act) {
  const button = make("button", "link", text);
  button.addEventListener("click", act);
  return button;
}

/**
 * @param {string} colour
 * @param {string} text
 */
export function swatch(colour, text) {
  const chip = make("i", "swatch");
  chip.style.backgroundColor = colour;
  return make("span", "", chip, text);
}

/**
 * A bar of parts side by side.
 * @param {[colour: string, share: number][]} parts
 */
export function bar(parts) {
  const pieces = parts.map(([colour, share]) => {
    const piece = make("i", "");
    piece.style.backgroundColor = colour;
    piece.style.width = `${100 * share}%`;
    return piece;
  });
  return make("span", "bar", ...pieces);
}

/** @param {Fact[]} facts */
export function factList(facts) {
  const pairs = facts.flatMap(([label, value]) => [make("dt", "", label), make("dd", "", value)]);
  return make("dl", "", ...pairs);
}

/**
 * @param {string[]} headings one that begins with ">" is of a column of figures
 * @param {(Node | string)[][]} rows
 */
export function table(headings, rows) {
  const classes = headings.map((heading) => (heading.startsWith(">") ? "figure" : ""));
  const head = headings.map((heading, i) => make("th", classes[i], heading.replace(/^>/, "")));
  const body = rows.map((row) => make("tr", "", ...row.map((x, i) => make("td", classes[i], x))));
  return make("table", "", make("thead", "", make("tr", "", ...head)), make("tbody", "", ...body));
}

/**
 * A table that shows its rows a hundred at a time.
 * @template Item
 * @param {string[]} headings
 * @param {Item[]} items
 * @param {(item: Item) => (Node | string)[]} rowOf
 */
export function longTable(headings, items, rowOf) {
  const list = make("div", "");
  function show(/** @type {number} */ count) {
    const more = link(`Show more of the ${items.length}`, () => show(4 * count));
    const rows = items.slice(0, count).map(rowOf);
    list.replaceChildren(table(headings, rows), count < items.length ? more : "");
  }
  show(FIRST_ROWS);
  return list;
}

/**
 * Stands in for what is still being worked out, and is busy until then.
 * @param {() => Promise<Node[]>} work
 */
export function pending(work, text = "Working…") {
  const place = make("div", "pending", text ? remark(text) : "");
  place.ariaBusy = "true";
  work().then((nodes) => {
    place.replaceChildren(...nodes);
    place.ariaBusy = "false";
  });
  return place;
}

/**
 * A line of text that Enter submits.
 * @param {string} id
 * @param {string} hint
 * @param {string} value
 * @param {(text: string) => void} submit
 */
export function field(id, hint, value, submit) {
  const input = Object.assign(make("input", "field"), { id, value, placeholder: hint });
  Object.assign(input, { ariaLabel: hint, spellcheck: false });
  input.addEventListener("keydown", ({ key }) => key === "Enter" && submit(input.value.trim()));
  return input;
}

/**
 * Buttons of which one is pressed.
 * @param {Record<string, string>} titles by key
 * @param {string} chosen
 * @param {(key: string) => void} choose
 */
export function choices(titles, chosen, choose) {
  const buttons = Object.entries(titles).map(([key, title]) =>
    Object.assign(
      link(title, () => choose(key)),
      { ariaPressed: `${key === chosen}` },
    ),
  );
  return make("p", "choices", ...buttons);
}

/**
 * The innermost function comes first.
 * @param {string} stack
 */
export function stackList(stack) {
  return make("code", "stack", stack.split(";").reverse().join("\n"));
}

/**
 * @param {string} heading
 * @param {(Node | string)[]} children
 */
export function section(heading, ...children) {
  return make("section", "", make("h2", "", heading), ...children);
}

/** @param {string} text */
export function remark(text) {
  return make("p", "remark", text);
}
