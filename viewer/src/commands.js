// Questions, as the page puts them to its source and as a user would put them to the command.

import { link, make } from "./dom.js";

/**
 * @param {Stretch} stretch
 * @param {string[]} words an analysis, then its options as NAME=VALUE
 * @param {number} [host] its index + 1
 */
export function tableRequest({ begin, end }, words, host = 0) {
  return `table/${begin}/${end}/${host}/:${words.join("\n")}`;
}

/** @param {string} word */
function quote(word) {
  return /^[\w+=.,:/@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/**
 * A text in a filter that matches only itself.
 * @param {string} text
 */
export function literal(text) {
  return `"${text.replace(/["\\*?]/g, "\\$&")}"`;
}

/**
 * @param {Overview} overview
 * @param {Stretch} stretch
 * @param {string[]} words
 */
export function commandLine({ origin, operands }, { begin, end }, [name, ...options]) {
  // --end is the last nanosecond that counts.
  const [first, last] = [begin, end - 1].map((time) => BigInt(origin) + BigInt(time));
  const given = options.map((option) =>
    option.replace(/^([\w-]+)(?:=(.*))?$/s, (_, key, value) =>
      value === undefined ? `--${key}` : `--${key} ${quote(value)}`,
    ),
  );
  return ["weft", name, ...given, `--begin ${first}ns --end ${last}ns`, operands].join(" ");
}

/**
 * The command that gives the same answer, to copy.
 * @param {Overview} overview
 * @param {Stretch} stretch
 * @param {string[]} words
 */
export function command(overview, stretch, words) {
  const code = make("code", "", commandLine(overview, stretch, words));
  const copy = link("Copy", async () => {
    getSelection()?.selectAllChildren(code);
    copy.textContent = await navigator.clipboard.writeText(code.textContent ?? "").then(
      () => "Copied",
      () => "Press Ctrl-C",
    );
  });
  return make("p", "command", copy, code);
}

/**
 * @param {object} answer
 * @returns {answer is Failure}
 */
export function hasFailed(answer) {
  return "failure" in answer;
}
