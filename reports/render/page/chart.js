// A line chart in SVG. lineChart() is the only function that other files need; axes are described
// in chart_axes.js.

/**
 * @typedef {object} ChartPoint
 * @property {number} x
 * @property {number} [y] without it, the line has a gap here
 * @property {Status} [status] any but "pass" is drawn as its mark: at `y`, or on the x axis
 * @property {string} [note] added to what the pointer shows
 */

/**
 * @typedef {object} ChartSeries
 * @property {string} name for the legend. Series with the same name share one entry
 * @property {ChartPoint[]} points in the order of x
 * @property {number | "fail" | "degraded" | "quiet"} [colour] a number picks one of six colours
 *   that carry no judgement. By default, the series' position
 * @property {"solid" | "dashed" | "dotted" | "none"} [line] solid by default
 * @property {{ x: number, low?: number, high?: number }[]} [band] a range, shaded behind the line
 * @property {string} [link] where its name leads, within the page
 */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {ChartAxis} x
 * @property {ChartAxis} y
 * @property {ChartSeries[]} series later ones are drawn on top
 * @property {{ x: number, label: string, strong?: boolean }[]} [marks] vertical lines. Where labels
 *   have no room, the strong ones win, and the pointer shows the others
 * @property {number} [height] of the drawing in pixels: 220 by default
 * @property {boolean} [legend] false where several charts share one chartLegend()
 */

/**
 * @typedef {object} ChartFrame
 * @property {(value: number) => number} x in pixels
 * @property {(value: number) => number} y
 * @property {number} left
 * @property {number} right
 * @property {number} top
 * @property {number} bottom
 */

const CHART_LETTER_WIDTH = 6.4;
const CHART_MARK_ROWS = 3;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
function makeSvg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(typeof value === "number" ? Number(value.toFixed(1)) : value));
  }
  for (const child of children) if (child) element.append(child);
  return element;
}

/**
 * @param {string} text
 * @param {number} width in pixels
 */
function textToFit(text, width) {
  const letters = [...text];
  const room = Math.max(Math.floor(width / CHART_LETTER_WIDTH), 3);
  return letters.length <= room ? text : `${letters.slice(0, room - 1).join("")}…`;
}

/**
 * The stretches of neighbours that are all `present`.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => boolean} present
 */
function unbrokenStretches(items, present) {
  /** @type {Item[][]} */
  const stretches = [[]];
  for (const item of items) {
    if (present(item)) stretches[stretches.length - 1].push(item);
    else stretches.push([]);
  }
  return stretches.filter((stretch) => stretch.length > 0);
}

/**
 * @param {ChartSeries} series
 * @param {number} index
 */
function seriesClass({ colour, line = "solid" }, index) {
  const chosen = colour ?? index;
  return `series ink-${typeof chosen === "number" ? chosen % 6 : chosen} ${line}`;
}

/**
 * @param {Chart} chart
 * @param {ChartPoint} point
 */
function chartPointText(chart, { x, y, status, note }) {
  const parts = [y !== undefined && axisValueText(chart.y, y), status !== "pass" && status, note];
  return `${axisValueText(chart.x, x)}: ${parts.filter(Boolean).join(", ")}`;
}

/**
 * What a reader who cannot see the chart is told: each series' ends, peak and marked points.
 * @param {Chart} chart
 */
function chartInWords(chart) {
  const told = chart.series.slice(0, 12).map(({ name, points }) => {
    const measured = points.filter((point) => point.y !== undefined);
    const peak = measured.reduce((a, b) => (Number(b.y) > Number(a.y) ? b : a), measured[0]);
    const marked = points.filter(({ status }) => status && status !== "pass").slice(0, 5);
    const chosen = new Set([measured[0], peak, measured[measured.length - 1], ...marked]);
    const texts = points.filter((point) => chosen.has(point)).map((point) => chartPointText(chart, point));
    return `${name}. ${texts.join("; ")}.`;
  });
  const marks = (chart.marks ?? []).slice(-10)
    .map(({ x, label }) => `${axisValueText(chart.x, x)}: ${label}.`);
  return [`${chart.title}, by ${chart.x.label}.`, ...told, ...marks].join(" ");
}

/**
 * @param {Chart} chart
 * @param {ChartSeries} series
 * @param {ChartFrame} frame
 */
function drawBand(chart, { band = [] }, frame) {
  const stretches = unbrokenStretches(band, ({ x, low = NaN, high = NaN }) =>
    hasPlaceOn(chart.x, x) && hasPlaceOn(chart.y, low) && hasPlaceOn(chart.y, high));
  return stretches.map((stretch) => {
    const upper = stretch.map(({ x, high }) => [frame.x(x), frame.y(Number(high))]);
    const lower = stretch.map(({ x, low }) => [frame.x(x), frame.y(Number(low))]).reverse();
    return makeSvg("polygon", { class: "band", points: pixelList([...upper, ...lower]) });
  });
}

/** @param {number[][]} places */
function pixelList(places) {
  return places.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");
}

/**
 * @param {Chart} chart
 * @param {ChartSeries} series
 * @param {number} index
 * @param {ChartFrame} frame
 */
function drawSeries(chart, series, index, frame) {
  const points = series.points.filter(({ x }) => hasPlaceOn(chart.x, x));
  const measured = (/** @type {ChartPoint} */ { y = NaN }) => hasPlaceOn(chart.y, y);
  const group = makeSvg("g", { class: seriesClass(series, index), "data-series": series.name },
    ...drawBand(chart, series, frame));
  for (const stretch of series.line === "none" ? [] : unbrokenStretches(points, measured)) {
    const places = stretch.map(({ x, y }) => [frame.x(x), frame.y(Number(y))]);
    group.append(makeSvg("polyline", { points: pixelList(places) }));
  }
  const radius = (frame.right - frame.left) / points.length < 6 ? 1.3 : 2.4;
  for (const point of points) {
    const [x, y] = [frame.x(point.x), measured(point) ? frame.y(Number(point.y)) : frame.bottom];
    const tip = makeSvg("title", {}, `${series.name}\n${chartPointText(chart, point)}`);
    if (point.status && point.status !== "pass") {
      group.append(makeSvg("g", { class: `flag flag-${point.status}` }, tip,
        makeSvg("circle", { cx: x, cy: y, r: 7 }), makeSvg("text", { x, y }, MARKS[point.status])));
    } else if (measured(point)) {
      group.append(makeSvg("circle", { class: "dot", cx: x, cy: y, r: radius }, tip));
    }
  }
  return group;
}

/**
 * Gives each label the first row above the plot in which it touches no other, or row -1.
 * @param {NonNullable<Chart["marks"]>} marks
 * @param {(value: number) => number} pixelOf
 * @param {number} width
 */
function placeChartMarks(marks, pixelOf, width) {
  /** @type {number[][][]} */
  const rows = Array.from({ length: CHART_MARK_ROWS }, () => []);
  return [...marks].sort((a, b) => Number(b.strong ?? false) - Number(a.strong ?? false)).map((mark) => {
    const text = textToFit(mark.label, Math.min(width - 8, 260));
    const length = text.length * CHART_LETTER_WIDTH;
    const start = Math.max(Math.min(pixelOf(mark.x) - length / 2, width - length), 0);
    const row = rows.findIndex((taken) =>
      taken.every(([from, to]) => start > to + 8 || start + length < from - 8));
    rows[row]?.push([start, start + length]);
    return { ...mark, text, row, middle: start + length / 2 };
  });
}

/**
 * @param {Chart} chart
 * @param {number} width
 */
function drawChart(chart, width) {
  const points = chart.series.flatMap((series) => series.points);
  const bands = chart.series.flatMap((series) => series.band ?? []);
  const marks = (chart.marks ?? []).filter(({ x }) => hasPlaceOn(chart.x, x));
  const plotHeight = (chart.height ?? 220) - 46;
  const heights = [...points.map(({ y }) => y), ...bands.flatMap(({ low, high }) => [low, high])];
  const upright = layOutAxis(chart.y, heights.map(Number), Math.max(plotHeight / 34, 2), true);
  const left = 12 + CHART_LETTER_WIDTH * Math.max(4, ...upright.ticks.map(({ text }) => text.length));
  const right = width - 6;
  const room = Math.max(Math.floor((right - left) / (chart.x.scale === "time" ? 84 : 56)), 2);
  const along = layOutAxis(chart.x, [...points, ...bands, ...marks].map(({ x }) => x), room, false);
  const x = (/** @type {number} */ value) => left + 10 + along.share(value) * (right - left - 26);
  const labels = placeChartMarks(marks, x, width);
  const top = 8 + 13 * labels.reduce((rows, { row }) => Math.max(rows, row + 1), 0);
  const bottom = top + plotHeight;
  const y = (/** @type {number} */ value) => bottom - upright.share(value) * plotHeight;

  const drawing = makeSvg("svg",
    { viewBox: `0 0 ${width} ${bottom + 38}`, role: "img", "aria-label": chartInWords(chart) });
  for (const { value, text } of upright.ticks) {
    drawing.append(makeSvg("line", { class: "rule", x1: left, x2: right, y1: y(value), y2: y(value) }),
      makeSvg("text", { class: "y-tick", x: left - 6, y: y(value) }, text));
  }
  for (const { value, text } of along.ticks) {
    const shown = chart.x.scale === "category" ? textToFit(text, (right - left) / along.ticks.length) : text;
    const middle = Math.min(x(value), width - shown.length * CHART_LETTER_WIDTH / 2);
    drawing.append(makeSvg("line", { class: "axis", x1: x(value), x2: x(value), y1: bottom, y2: bottom + 4 }),
      makeSvg("text", { class: "x-tick", x: middle, y: bottom + 19 }, shown));
  }
  drawing.append(makeSvg("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    makeSvg("text", { class: "x-title", x: (left + right) / 2, y: bottom + 34 },
      textToFit(axisTitle(chart.x), right - left)));
  for (const { x: value, label, strong, text, row, middle } of labels) {
    const line = top - 13 * Math.max(row, 0) - 5;
    drawing.append(makeSvg("g", { class: strong ? "event strong" : "event" },
      makeSvg("title", {}, `${axisValueText(chart.x, value)}: ${label}`),
      makeSvg("line", { x1: x(value), x2: x(value), y1: line + 3, y2: bottom }),
      row >= 0 && makeSvg("text", { x: middle, y: line }, text)));
  }
  const frame = { x, y, left, right, top, bottom };
  drawing.append(...chart.series.map((series, index) => drawSeries(chart, series, index, frame)));
  return drawing;
}

/**
 * The name of each series beside a piece of its line, and what the marks on points mean.
 * @param {ChartSeries[]} all
 */
function chartLegend(all) {
  const entries = all.map((series, index) => {
    const sample = makeSvg("svg", { class: seriesClass(series, index), viewBox: "0 0 24 12", "aria-hidden": "true" },
      series.band && makeSvg("polygon", { class: "band", points: "0,1 24,1 24,11 0,11" }),
      series.line === "none" ? makeSvg("circle", { class: "dot", cx: 12, cy: 6, r: 2.4 }) :
        makeSvg("polyline", { points: "0,6 24,6" }));
    return all.findIndex(({ name }) => name === series.name) === index &&
      make("li", {}, sample, series.link ? make("a", { href: series.link }, series.name) : series.name);
  });
  const statuses = new Set(all.flatMap(({ points }) => points.map(({ status }) => status)));
  const meanings = [...statuses].map((status) => status && status !== "pass" && make("li", {}, badge(status)));
  return make("ul", { class: "chart-legend" }, ...entries, ...meanings);
}

/**
 * A figure that fills its parent's width. It is drawn again when that changes, so that its text
 * keeps its size on a phone.
 * @param {Chart} chart
 */
function lineChart(chart) {
  let width = 560;
  const holder = make("div", {}, drawChart(chart, width));
  const fit = () => {
    if (holder.clientWidth < 200 || holder.clientWidth === width) return;
    width = holder.clientWidth;
    fill(holder, drawChart(chart, width));
  };
  // By then the caller has put it into the page, so the first picture already has its width.
  queueMicrotask(fit);
  new ResizeObserver(() => requestAnimationFrame(fit)).observe(holder);
  const units = axisTitle(chart.y.label === chart.title ? { ...chart.y, label: "" } : chart.y);
  return make("figure", { class: "chart" },
    make("figcaption", {}, chart.title, " ", make("span", { class: "quiet" }, units)),
    holder, chart.legend !== false && chartLegend(chart.series));
}
