// Sweeps: the curves above the heat map, the tables of variants by pair below it, and a pair's own
// curves in its view.

/** @type {[SweepFigure, string, string][]} */
const SWEEP_FIGURES = [
  ["gbps", "Bandwidth", "Gb/s"],
  ["mpps", "Message rate", "million/s"],
  ["latency_p50_us", "Median latency", "µs"],
  ["latency_p99_us", "p99 latency", "µs"],
  ["latency_max_us", "Maximum latency", "µs"],
];
const SWEEPS_ON_TOP = 4;
const MAX_SWEEP_GROUPS = 18;
const MAX_ODD_CURVES = 3;
/** @type {ChartSeries["line"][]} */
const SWEEP_LINES = ["solid", "dashed", "dotted"];

/**
 * The variants that differ only along the axis: one curve. Variants of two groups are never joined.
 * @typedef {object} SweepGroup
 * @property {string} name "qps=4"; empty where only one thing varies
 * @property {{ x: number, variant: number }[]} places one for each value of the axis. The variant
 *   is -1 where the group lacks that value
 */

/**
 * @param {Sweep} sweep
 * @returns {{ axis: ChartAxis, groups: SweepGroup[] }}
 */
function sweepLayout({ names, variants }) {
  const label = names[names.length - 1];
  const values = [...new Set(variants.map((one) => one.values[names.length - 1]))];
  const numeric = values.every((value) => /^-?\d+(\.\d+)?$/.test(value));
  if (numeric) values.sort((left, right) => Number(left) - Number(right));
  const [least, most] = [Number(values[0]), Number(values[values.length - 1])];
  // A few values, or ones that only name a thing, read best with a tick each.
  const scale = !numeric || values.length <= 6 || /^(tclass|sl|gid|pkey)/.test(label) ? "category" :
    least > 0 && most / least >= 32 ? "log2" : "linear";
  /** @type {(name: string, value: string) => string} */
  const valueText = (name, value) =>
    (name === "size" && /^\d+$/.test(value) ? byteSizeText(Number(value)) : value);

  const positions = new Map(values.map((value, position) => [value, position]));
  /** @type {Map<string, SweepGroup>} */
  const groups = new Map();
  variants.forEach((one, variant) => {
    const others = one.values.slice(0, -1);
    const group = groups.get(JSON.stringify(others)) ?? {
      name: others.map((value, index) => `${names[index]}=${valueText(names[index], value)}`).join(", "),
      places: values.map((value, position) =>
        ({ x: scale === "category" ? position : Number(value), variant: -1 })),
    };
    groups.set(JSON.stringify(others), group);
    group.places[positions.get(one.values[names.length - 1]) ?? 0].variant = variant;
  });
  const axis = { label, unit: label === "size" ? "bytes" : "", names: values.map((value) => valueText(label, value)) };
  return { axis: { ...axis, scale }, groups: [...groups.values()] };
}

/**
 * @param {SweepCurve} curve
 * @param {SweepGroup} group
 * @param {SweepFigure} figure
 * @returns {ChartSeries}
 */
function pairSeries(curve, group, figure) {
  const title = pairLabel(curve);
  return {
    name: group.name ? `${title}, ${group.name}` : title,
    link: pairLink(curve, "").getAttribute("href") ?? "",
    points: group.places.map(({ x, variant }) => {
      const y = curve.figures[figure]?.[variant] ?? -1;
      return { x, y: y < 0 ? undefined : y, status: curve.statuses[variant] };
    }),
  };
}

/**
 * @param {Sweep} sweep
 * @param {SweepGroup} group
 * @param {SweepFigure} figure
 * @returns {ChartSeries}
 */
function medianSeries(sweep, group, figure) {
  const spreadAt = (/** @type {number} */ variant) => sweep.variants[variant]?.spreads[figure] ?? [];
  return {
    name: group.name || `median and range of ${countOf(sweep.pair_count, "pair")}`,
    points: group.places.map(({ x, variant }) => {
      const { worst, result } = sweep.variants[variant] ?? {};
      const [y] = spreadAt(variant);
      // The figure is that of the pairs that have one. Only a result that all share marks it.
      const isShared = y === undefined || !/^\d/.test(result);
      return { x, y, status: isShared ? worst : undefined, note: result === worst ? "" : result };
    }),
    band: sweep.pair_count > 1 ?
      group.places.map(({ x, variant }) => ({ x, low: spreadAt(variant)[1], high: spreadAt(variant)[2] })) :
      undefined,
  };
}

/**
 * The pairs that stand out, each in the group where it does so most often.
 * @param {Sweep} sweep
 * @param {SweepGroup[]} groups
 * @param {SweepFigure} figure
 * @returns {ChartSeries[]}
 */
function oddSeries(sweep, groups, figure) {
  const odd = sweep.curves.slice(0, MAX_ODD_CURVES).filter((curve) => curve.stands_out.length > 0);
  return odd.map((curve, index) => {
    const counts = groups.map(({ places }) =>
      places.filter(({ variant }) => curve.stands_out.includes(variant)).length);
    const fails = curve.stands_out.some((variant) => ["fail", "flaky"].includes(curve.statuses[variant]));
    return {
      ...pairSeries(curve, groups[counts.lastIndexOf(Math.max(...counts))], figure),
      colour: fails ? "fail" : "degraded",
      line: SWEEP_LINES[index],
    };
  });
}

/**
 * A line for each pair of a small run, and otherwise a median for each group. The odd pairs lie
 * underneath, so that their colours show only where they differ.
 * @param {Sweep} sweep
 * @param {SweepGroup[]} groups
 * @param {SweepFigure} figure
 * @returns {ChartSeries[]}
 */
function overviewSeries(sweep, groups, figure) {
  const odd = oddSeries(sweep, groups, figure);
  if (groups.length === 1 && sweep.pair_count <= 6) {
    const others = sweep.curves.slice(odd.length);
    return [...odd, ...others.map((curve, colour) => ({ ...pairSeries(curve, groups[0], figure), colour }))];
  }
  const medians = groups.map((group, colour) =>
    ({ ...medianSeries(sweep, group, figure), colour, line: SWEEP_LINES[Math.floor(colour / 6)] }));
  return [...odd, ...medians];
}

/**
 * Where pairs fail or lack a result, and the knee.
 * @param {Sweep} sweep
 * @param {ChartAxis} axis
 * @param {SweepGroup[]} groups
 */
function sweepMarks(sweep, axis, groups) {
  const troubles = groups.flatMap(({ name, places }) => places.flatMap(({ x, variant }, index) => {
    const one = sweep.variants[variant];
    if (!one || one.worst === "pass" || one.worst === "degraded") return [];
    // A stretch of variants with one result gets one mark.
    const sameAt = (/** @type {number} */ at) => sweep.variants[places[at]?.variant]?.result === one.result;
    if (sameAt(index - 1)) return [];
    const text = /^\d/.test(one.result) || sweep.pair_count === 1 ? one.result : `all pairs: ${one.result}`;
    return [{ x, label: `${name && `${name}: `}${text}${sameAt(index + 1) ? " →" : ""}`, strong: true }];
  }));
  const knee = groups[0].places.filter(({ variant }) => variant === sweep.knee)
    .map(({ x }) => ({ x, label: `${axisValueText(axis, x)}: 90% of peak` }));
  return [...troubles.slice(0, 24), ...knee];
}

/**
 * A chart for each figure that the sweep has, above one legend.
 * @param {Sweep} sweep
 * @param {SweepCurve} [own] a pair to show against the others
 */
function sweepCharts(sweep, own) {
  const figures = SWEEP_FIGURES.filter(([figure]) => sweep.variants.some(({ spreads }) => spreads[figure]));
  if (figures.length === 0) return false;
  const { axis, groups: allGroups } = sweepLayout(sweep);
  const groups = allGroups.slice(0, MAX_SWEEP_GROUPS);
  /** @type {(figure: SweepFigure) => ChartSeries[]} */
  const seriesOf = (figure) => (!own ? overviewSeries(sweep, groups, figure) : groups.flatMap((group, colour) => [
    ...(sweep.pair_count > 1 ? [{
      ...medianSeries(sweep, group, figure), name: "median and range of all pairs",
      colour: /** @type {const} */ ("quiet"), line: SWEEP_LINES[1],
    }] : []),
    { ...pairSeries(own, group, figure), link: "", colour },
  ]));
  const latencies = seriesOf("latency_p50_us").flatMap(({ points }) => points.flatMap(({ y }) => (y ? [y] : [])));
  const isWide = Math.max(...latencies) > 30 * Math.min(...latencies);
  const charts = figures.map(([figure, title, unit], index) => {
    const scale = isWide && unit === "µs" ? "log10" : "linear";
    return lineChart({
      title, x: axis, y: { label: title, unit, scale }, series: seriesOf(figure),
      marks: own || index > 0 ? [] : sweepMarks(sweep, axis, groups), height: index === 0 ? 230 : 160, legend: false,
    });
  });
  return make("div", { class: "sweep-charts" }, charts[0], chartLegend(seriesOf(figures[0][0])), ...charts.slice(1),
    allGroups.length > groups.length && make("p", { class: "quiet" },
      `${countOf(allGroups.length - groups.length, "more curve")} left out; --format curves lists all.`));
}

/** @param {Sweep} sweep */
function sweepTable({ table: [headings, ...rows], columns, notes }) {
  const head = headings.map(({ text }, column) => {
    const pair = columns[column - headings.length + columns.length];
    const words = column === 0 ? text : text.replace("\n<->", "\n↔").replace("\n->", "\n→");
    return make("th", { scope: "col" }, pair ? pairLink(pair, words) : words.replace(/ us$/, " µs"));
  });
  const body = rows.map(([label, ...cells]) => make("tr", {}, make("th", { scope: "row" }, label.text),
    ...cells.map(({ text, status }) => make("td", {}, status ? badge(status, text) : text))));
  return make("div", {},
    make("div", { class: "scrolls" }, make("table", { class: "list variants" },
      make("thead", {}, make("tr", {}, ...head)), make("tbody", {}, ...body))),
    notes.length > 0 && make("p", { class: "quiet" }, notes.join(" ")));
}

/**
 * @param {Sweep} sweep
 * @param {...Child} parts
 */
function sweepPart(sweep, ...parts) {
  return make("div", { class: "sweep" }, make("h2", {}, sweep.title),
    make("p", {}, withArrows(sweep.sentences.join(" "))), ...parts);
}

/** A sweep that measures nothing has only its table to show. */
function topSweeps() {
  return report.sweeps.slice(0, SWEEPS_ON_TOP)
    .map((sweep) => sweepPart(sweep, sweepCharts(sweep) || sweepTable(sweep)));
}

function sweepTables() {
  return report.sweeps.map((sweep, index) => {
    if (index >= SWEEPS_ON_TOP) return sweepPart(sweep, sweepCharts(sweep), sweepTable(sweep));
    return sweep.variants.some(({ spreads }) => Object.keys(spreads).length > 0) &&
      make("div", { class: "sweep" }, make("h2", {}, `Variants of ${sweep.title}`), sweepTable(sweep));
  });
}

/** @param {PairName} pair */
function pairSweeps(pair) {
  const parts = report.sweeps.flatMap((sweep) => {
    const own = sweep.curves.find(({ initiator, target, directed }) => directed === pair.directed &&
      ((initiator === pair.initiator && target === pair.target) ||
        (!directed && initiator === pair.target && target === pair.initiator)));
    const charts = own && sweepCharts(sweep, own);
    return charts ? [make("div", {}, make("h3", {}, sweep.title), charts)] : [];
  });
  return parts.length > 0 && make("div", { class: "pair-sweeps" }, ...parts);
}

addSection({ id: "curves", order: 5, build: topSweeps });
addSection({ id: "variants", order: 10, build: sweepTables });
addPairPart(pairSweeps);
