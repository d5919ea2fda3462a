// Building elements. Text enters the page only as text nodes and attribute values, never as markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...Child} children false and undefined are left out
 */
function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

/**
 * @template {HTMLElement} Parent
 * @param {Parent} parent
 * @param {...Child} children
 */
function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children) if (child) parent.append(child);
  return parent;
}

/** @param {string} id */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * The first cell of each row is its heading.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function tableOf(headings, rows) {
  const head = make("tr", {}, ...headings.map((text) => make("th", { scope: "col" }, text)));
  const body = make("tbody");
  for (const [first, ...rest] of rows) {
    const cells = rest.map((cell) => make("td", {}, cell));
    body.append(make("tr", {}, make("th", { scope: "row" }, first), ...cells));
  }
  return make("div", { class: "scrolls" },
    make("table", { class: "list" }, make("thead", {}, head), body));
}

/** @param {string[]} lines */
function bulletsOf(lines) {
  return lines.length > 0 && make("ul", {}, ...lines.map((line) => make("li", {}, line)));
}

/** @param {string} command */
function commandOf(command) {
  return make("code", { class: "command" }, command);
}

/** @param {Observation[]} lines */
function factsOf(lines) {
  const list = make("dl");
  for (const { label, text, command } of lines) {
    list.append(make("dt", {}, label), make("dd", {}, text, command && commandOf(command)));
  }
  return list;
}

/**
 * A status always shows as a shape as well as a colour.
 * @type {Record<Status, string>}
 */
const MARKS = { fail: "✕", flaky: "◐", incomplete: "!", degraded: "▼", pass: "✓", untested: "?" };

/**
 * @param {Status} status
 * @param {string} text
 */
function badge(status, text = status) {
  const mark = make("span", { "aria-hidden": "true" }, MARKS[status], " ");
  return make("span", { class: `badge ${status}` }, mark, text);
}

/** @param {boolean} directed */
function pairNoun(directed) {
  return directed ? "pair" : "undirected pair";
}

/** @param {string} text */
function withArrows(text) {
  return text.replaceAll(" <-> ", " ↔ ").replaceAll(" -> ", " → ");
}

/**
 * @param {number} count
 * @param {string} noun
 */
function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
