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
    const cells = rest.map((cell, index) =>
      make("td", { "data-heading": headings[index + 1] }, cell));
    body.append(make("tr", {}, make("th", { scope: "row" }, first), ...cells));
  }
  return make("div", { class: "scrolls" },
    make("table", { class: "list" }, make("thead", {}, head), body));
}

/**
 * On a phone, each row of this table becomes a few lines, so that no column is off the screen.
 * @param {HTMLElement} table from tableOf()
 */
function stacked(table) {
  table.classList.add("stacks");
  return table;
}

/**
 * A long table shows a few rows, the important ones first in line, and a button for all.
 * @param {HTMLElement} table from tableOf()
 * @param {string} plural what its rows are
 * @param {(row: number) => boolean} isImportant
 * @param {number} fewest rows to show
 */
function folded(table, plural, isImportant, fewest = 10) {
  const MOST = 24;
  const rows = [...table.querySelectorAll("tbody tr")];
  const shown = new Set(rows.filter((_, row) => isImportant(row)).slice(0, MOST));
  for (const row of rows) if (shown.size < fewest) shown.add(row);
  if (rows.length - shown.size < 3) return table;
  for (const row of rows) row.classList.toggle("folded", !shown.has(row));
  const button = make("button", { type: "button", class: "unfold" },
    `Show all ${rows.length.toLocaleString("en")} ${plural}`);
  button.addEventListener("click", () => {
    for (const row of rows) row.classList.remove("folded");
    table.dataset.unfolded = "true";
    button.remove();
  });
  return make("div", {}, table, button);
}

/** @param {string[]} lines */
function bulletsOf(lines) {
  return lines.length > 0 && make("ul", {}, ...lines.map((line) => make("li", {}, line)));
}

/** @param {string} command */
function commandOf(command) {
  return make("code", { class: "command" }, command);
}

/** @param {{ label: string, text: Child, command?: string }[]} lines */
function factsOf(lines) {
  const list = make("dl");
  for (const { label, text, command } of lines) {
    list.append(make("dt", {}, label), make("dd", {}, text, command && commandOf(command)));
  }
  return list;
}

/**
 * A status always shows as a shape as well as a colour.
 * @type {Record<Present, string>}
 */
const MARKS = {
  fail: "✕", flaky: "◐", incomplete: "!", degraded: "▼", pass: "✓", untested: "?",
  failing: "✕", suspect: "◐", "known-issue": "≈", replaced: "⇄", cleared: "↺",
};

/**
 * @param {Present} status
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
