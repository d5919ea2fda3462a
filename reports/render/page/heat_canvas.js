// The heat map as a picture, for more rows or columns than a table can label.

const CANVAS_SIDE = 1024;

/**
 * A colour of the style sheet, as red, green and blue.
 * @param {string} name
 */
function themeColour(name) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

/**
 * One hue from faint to strong, so that it reads in grey too.
 * @param {number} badness
 */
function scaleColour(
  badness, best = themeColour("scale-best"), worst = themeColour("scale-worst")) {
  return best.map((value, channel) => Math.round(value + (worst[channel] - value) * badness));
}

/**
 * One pixel for each cell.
 * @param {HeatCells} cells
 */
function cellPixels(cells) {
  const byRank = [...BY_CONCERN.map((status) => `dense-${status}`), "card"].map(themeColour);
  const [best, worst] = [themeColour("scale-best"), themeColour("scale-worst")];
  const scale = Array.from({ length: 101 }, (_, step) => scaleColour(step / 100, best, worst));
  const unmeasured = themeColour("dense-untested");
  const image = new ImageData(cells.width, cells.height);
  for (let cell = 0; cell < cells.pairs.length; cell++) {
    let colour = byRank[cells.ranks[cell]];
    if (cells.pairs[cell] > 0 && !cells.showsStatus(cell)) {
      colour = scale[Math.round(cells.badness(cell) * 100)] ?? unmeasured;
    }
    image.data.set(colour, cell * 4);
    image.data[cell * 4 + 3] = 255;
  }
  const canvas = make("canvas", { width: String(cells.width), height: String(cells.height) });
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

/**
 * The cells with problems, worst first.
 * @param {HeatCells} cells
 */
function problemCells(cells) {
  const unhealthy = [];
  for (let cell = 0; cell < cells.pairs.length; cell++) {
    const status = cells.status(cell);
    if (status && hasProblem(status)) unhealthy.push(cell);
  }
  return unhealthy.sort((left, right) =>
    cells.ranks[left] - cells.ranks[right] || cells.owners[right] - cells.owners[left]);
}

/**
 * A problem would be a tiny dot, so a cell that stands alone gets a mark big enough to see, and
 * a row or column that is full of it gets its name.
 * @param {HeatCells} cells
 */
function problemMarks(cells) {
  const MAX_MARKS = 24;
  const MAX_NAMES = 4;
  const unhealthy = problemCells(cells);
  /** @param {number[]} some */
  const countLines = (some) => {
    const [rows, columns] = [new Uint32Array(cells.height), new Uint32Array(cells.width)];
    for (const cell of some) {
      rows[Math.floor(cell / cells.width)]++;
      columns[cell % cells.width]++;
    }
    return [rows, columns];
  };
  const [inRow, inColumn] = countLines(unhealthy);
  const [ownInRow, ownInColumn] =
    countLines(unhealthy.filter((cell) => cells.owners[cell] !== OWNERS.device));
  /** @type {(count: number, length: number) => boolean} */
  const isFull = (count, length) => count > length / 4;
  /** @type {(counts: Uint32Array, length: number) => number[]} */
  const fullest = (counts, length) => [...counts.keys()]
    .filter((place) => isFull(counts[place], length))
    .sort((left, right) => counts[right] - counts[left]).slice(0, MAX_NAMES);
  /** @type {(text: string, row: number, column: number) => HTMLElement} */
  const nameAt = (text, row, column) =>
    placed(make("span", { class: "name" }, text), cells, row, column);
  const names = [
    ...fullest(inRow, cells.width).map((row, nth) =>
      nameAt(`row ${cells.rows.labels[row]}`, row, cells.width * (0.14 + nth * 0.22) - 0.5)),
    ...fullest(inColumn, cells.height).map((column, nth) =>
      nameAt(`column ${cells.columns.labels[column]}`,
        cells.height * (0.94 - nth * 0.06) - 0.5, column)),
  ];
  // A dead device's row does not hide another problem that lies in it.
  const alone = unhealthy.filter((cell) => {
    const owner = cells.owners[cell];
    const [rows, columns] = owner === OWNERS.device ? [inRow, inColumn] : [ownInRow, ownInColumn];
    return owner === OWNERS.pair || (!isFull(rows[Math.floor(cell / cells.width)], cells.width) &&
      !isFull(columns[cell % cells.width], cells.height));
  }).sort((left, right) => cells.owners[right] - cells.owners[left]);
  return names.concat(alone.slice(0, MAX_MARKS).reverse().map((cell) => {
    const status = cells.status(cell) ?? "fail";
    const description = cells.description(cell);
    const mark = make("a", {
      class: `mark ${status}`, href: cells.link(cell), title: description,
      "aria-label": description, tabindex: "-1",
    }, MARKS[status]);
    return placed(mark, cells, Math.floor(cell / cells.width), cell % cells.width);
  }));
}

/**
 * @param {HTMLElement} element
 * @param {HeatCells} cells
 * @param {number} row
 * @param {number} column
 */
function placed(element, cells, row, column) {
  element.style.top = `${(100 * (row + 0.5)) / cells.height}%`;
  element.style.left = `${(100 * (column + 0.5)) / cells.width}%`;
  return element;
}

/**
 * A few evenly spaced names.
 * @param {Axis} axis
 * @param {"top" | "left"} along
 */
function axisTicks(axis, along) {
  const count = axis.labels.length;
  const step = Math.ceil(count / (along === "top" ? 8 : axis.labels[0].length > 12 ? 2 : 4));
  const ticks = make("div", { class: `ticks along-${along}`, "aria-hidden": "true" });
  for (let place = 0; place < count; place += step) {
    const tick = ticks.appendChild(make("span", {}, axis.labels[place]));
    tick.style[along] = `${(100 * place) / count}%`;
    if (along === "left") tick.style.maxWidth = `${(100 * Math.min(step, count - place)) / count}%`;
  }
  return ticks;
}

/** @param {HeatCells} cells */
function heatCanvas(cells) {
  const canvas = make("canvas", {
    width: String(Math.max(CANVAS_SIDE, cells.width)),
    height: String(Math.max(CANVAS_SIDE, cells.height)),
    tabindex: "0", role: "application",
    "aria-label": "Heat map. The arrow keys move from cell to cell, and Enter opens one.",
  });
  const context = canvas.getContext("2d");
  if (context) {
    context.imageSmoothingEnabled = false;
    context.drawImage(cellPixels(cells), 0, 0, canvas.width, canvas.height);
  }
  const cursor = make("span", { class: "cursor" });
  const readout = make("p", { class: "readout", "aria-live": "polite" });
  let chosen = 0;
  /** @param {number} cell */
  const choose = (cell) => {
    chosen = cell;
    placed(cursor, cells, Math.floor(cell / cells.width), cell % cells.width);
    fill(readout, proseOf(cells.description(cell)));
  };
  const open = () => {
    if (cells.pairs[chosen] > 0) location.hash = cells.link(chosen);
  };
  /** @param {MouseEvent} event */
  const point = (event) => {
    /** @type {(offset: number, length: number, count: number) => number} */
    const place = (offset, length, count) =>
      Math.max(0, Math.min(count - 1, Math.floor((offset / length) * count)));
    choose(place(event.offsetY, canvas.clientHeight, cells.height) * cells.width +
      place(event.offsetX, canvas.clientWidth, cells.width));
  };
  canvas.addEventListener("mousemove", point);
  canvas.addEventListener("click", (event) => {
    point(event);
    open();
  });
  canvas.addEventListener("keydown", (event) => {
    if (event.key === "Enter") open();
    const next = event.altKey ? undefined : cells.neighbour(chosen, event.key);
    if (next === undefined) return;
    event.preventDefault();
    choose(next);
  });
  choose(cells.firstCell());
  const picture = make("div", { class: "dense" }, make("span"), axisTicks(cells.columns, "left"),
    axisTicks(cells.rows, "top"),
    make("div", { class: "plot" }, canvas, cursor, ...problemMarks(cells)));
  const longest = cells.rows.labels.reduce((most, label) => Math.max(most, label.length), 0);
  picture.style.setProperty("--labels", `${Math.min(longest, 22) * 7 + 8}px`);
  return make("div", {}, picture, readout);
}
