// The heat map as a table of links, where there is room for text in its cells.

/**
 * @param {HeatCells} cells
 * @param {number} cell
 * @param {Status} status
 * @param {boolean} roomy
 */
function heatLink(cells, cell, status, roomy) {
  const description = cells.description(cell);
  const link = make("a", {
    href: cells.link(cell), title: description, "aria-label": description, tabindex: "-1",
    "data-cell": String(cell), class: status,
  });
  const judged = cells.passed[cell] + cells.failed[cell];
  if (cells.view.metric === "status") {
    const counts = cells.ofPairs ? `${cells.passed[cell]} of ${judged}` :
      `${cells.passingPairs[cell]} of ${cells.pairs[cell]}`;
    return fill(link, make("b", {}, MARKS[status]),
      roomy && judged > 0 && make("small", {}, counts));
  }
  const mark = status !== "pass" && make("b", {}, MARKS[status]);
  if (Number.isNaN(cells.figures[cell])) {
    if (status === "pass") link.className = "unmeasured";
    return fill(link, mark || "–");
  }
  const badness = cells.badness(cell);
  link.className = badness > 0.55 ? "scaled strong" : "scaled";
  link.style.backgroundColor = `rgb(${scaleColour(badness).join(",")})`;
  return fill(link, mark, (roomy || !mark) && make("small", {}, cells.figureText(cell)));
}

/** @param {HeatCells} cells */
function heatTable(cells) {
  const roomy = cells.width <= 12;
  const longest = Math.max(...cells.columns.labels.map((label) => label.length));
  const upright = longest * cells.width > 64;
  const head = make("tr", {}, make("td"), ...cells.columns.labels.map((label) =>
    make("th", { scope: "col" }, make("span", {}, label))));
  const body = make("tbody");
  cells.rows.labels.forEach((label, row) => {
    const line = body.appendChild(make("tr", {}, make("th", { scope: "row" }, label)));
    for (let cell = row * cells.width; cell < (row + 1) * cells.width; cell++) {
      const status = cells.status(cell);
      line.append(make("td", {}, status ? heatLink(cells, cell, status, roomy) :
        make("span", { class: "unplanned", title: cells.description(cell) }, "·")));
    }
  });
  const looks = ["heat", roomy && cells.height <= 12 ? "" : "compact", upright ? "upright" : ""];
  const table = make("table", { class: looks.join(" "), "aria-labelledby": "map-title" },
    make("thead", {}, head), body);

  // The map is one stop for the Tab key, and the arrow keys move within it.
  /** @type {(cell: number) => HTMLElement | null} */
  const linkAt = (cell) => table.querySelector(`[data-cell="${cell}"]`);
  linkAt(cells.firstCell())?.setAttribute("tabindex", "0");
  table.addEventListener("focusin", (event) => {
    table.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
    if (event.target instanceof HTMLElement) event.target.tabIndex = 0;
  });
  table.addEventListener("keydown", (event) => {
    if (!(event.target instanceof HTMLElement) || event.altKey) return;
    const next = cells.neighbour(Number(event.target.dataset.cell), event.key);
    if (next === undefined) return;
    event.preventDefault();
    linkAt(next)?.focus();
  });
  return make("div", { class: "scrolls" }, table);
}
