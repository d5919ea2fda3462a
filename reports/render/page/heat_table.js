// The heat map as a table of links, where there is room for text in its cells.

/**
 * Black or white, whichever has more contrast. One of them always has 4.5:1.
 * @param {number[]} colour
 */
function inkOn(colour) {
  const [red, green, blue] = colour.map((value) => ((value / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
}

/**
 * @param {HeatCells} cells
 * @param {number} cell
 * @param {Present} status
 */
function heatLink(cells, cell, status) {
  const description = cells.description(cell);
  const link = make("a", {
    href: cells.link(cell), title: description, "aria-label": description, tabindex: "-1",
    "data-cell": String(cell),
  });
  const mark = make("b", {}, MARKS[status]);
  const measured = !Number.isNaN(cells.figures[cell]);
  if (cells.showsStatus(cell)) {
    link.className = status;
  } else if (measured) {
    const colour = scaleColour(cells.badness(cell));
    link.style.backgroundColor = `rgb(${colour.join(",")})`;
    link.style.color = inkOn(colour);
    link.classList.toggle("slow", status === "degraded");
  } else {
    link.className = "unmeasured";
  }
  link.classList.toggle("named", cells.holdsNamedPair(cell));
  if (cells.view.metric === "status") {
    const judged = cells.passed[cell] + cells.failed[cell];
    const counts = cells.ofPairs ? `${cells.passed[cell]} of ${judged}` :
      `${cells.passingPairs[cell]} of ${cells.pairs[cell]}`;
    return fill(link, mark, judged > 0 && make("small", { class: "counts" }, counts));
  }
  const marked = status === "untested" || hasProblem(status);
  return fill(link, marked && mark,
    measured ? make("small", {}, cells.figureText(cell)) : !marked && "–");
}

/**
 * Takes less room, step by step, until the table fits. If it still does not, its worst cell is
 * scrolled into view, under headings that stay.
 * @param {HTMLElement} box from heatTable(), once it is in the page
 * @param {boolean} urgent whether the worst cell should also be on the first screen
 */
function fitHeatTable(box, urgent) {
  const table = box.querySelector("table");
  const worst = box.querySelector("[tabindex='0']");
  const corner = box.querySelector("thead td");
  if (!table || !worst || !corner) return;
  const room = innerHeight - (box.getBoundingClientRect().top + scrollY) - 8;
  const isTooLow = () => urgent && room > 160 &&
    worst.getBoundingClientRect().bottom - box.getBoundingClientRect().top > room;
  if (box.scrollWidth > box.clientWidth) table.classList.add("upright");
  if (box.scrollWidth > box.clientWidth || isTooLow()) table.classList.add("compact");
  if (isTooLow()) table.classList.add("tight");
  if (isTooLow()) box.style.maxHeight = `${room}px`;
  const [frame, cell, headings] = [box, worst, corner].map((one) => one.getBoundingClientRect());
  const [right, bottom] = [frame.left + box.clientWidth, frame.top + box.clientHeight];
  if (cell.right > right) box.scrollLeft = (cell.left + cell.right - headings.right - right) / 2;
  if (cell.bottom > bottom) box.scrollTop = (cell.top + cell.bottom - headings.bottom - bottom) / 2;
  box.style.scrollPadding = `${headings.height}px 0 0 ${headings.width}px`;
}

/**
 * @param {Axis} axis
 * @param {number} place
 */
function axisHeading(axis, place) {
  return make("span", { title: axis.names[place] }, axis.labels[place]);
}

/** @param {HeatCells} cells */
function heatTable(cells) {
  const head = make("tr", {}, make("td"), ...cells.columns.names.map((_, column) =>
    make("th", { scope: "col" }, axisHeading(cells.columns, column))));
  const body = make("tbody");
  for (let row = 0; row < cells.height; row++) {
    const line = body.appendChild(
      make("tr", {}, make("th", { scope: "row" }, axisHeading(cells.rows, row))));
    for (let cell = row * cells.width; cell < (row + 1) * cells.width; cell++) {
      const status = cells.status(cell);
      line.append(make("td", {}, status ? heatLink(cells, cell, status) :
        make("span", { class: "unplanned", title: cells.description(cell) }, "·")));
    }
  }
  const looks = Math.max(cells.width, cells.height) > 12 ? "heat compact" : "heat";
  const table = make("table", { class: looks, "aria-labelledby": "map-title" },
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
