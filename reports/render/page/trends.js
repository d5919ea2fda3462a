// Speed over time: a chart of one trend, and a table that chooses among them.

/** Runs that came in bursts would have no room on an axis of time. */
const UNEVEN_TIMES = 0.6;

/** @param {Trend} trend */
function trendAxis(trend) {
  return trend.figure === "gbps" ? { label: "Bandwidth", unit: "Gb/s" } : { label: "Latency", unit: "µs" };
}

/**
 * The axis along which the runs lie, and the place of a time on it.
 * @param {Trend} trend
 * @returns {{ axis: ChartAxis, place: (time: string) => number }}
 */
function trendTimes({ points }) {
  const times = points.map(({ time }) => Date.parse(time));
  const span = times[times.length - 1] - times[0];
  const longest = Math.max(...times.slice(1).map((time, index) => time - times[index]));
  if (span > 3600e3 && (times.length < 4 || longest < UNEVEN_TIMES * span)) {
    return { axis: { label: "Run", scale: "time" }, place: (time) => Date.parse(time) };
  }
  const names = points.map(({ time }) => span > DAY_MS ? time.slice(5, 10) : time.slice(11, 19));
  return {
    axis: { label: "Runs in their order (UTC)", scale: "category", names },
    place: (time) => Math.max(times.filter((own) => own <= Date.parse(time)).length - 1, 0),
  };
}

/**
 * @param {Trend} trend
 * @param {(time: string) => number} place
 */
function trendMarks({ marks, slowdown }, place) {
  const isCause = (/** @type {Trend["marks"][number]} */ mark) => Boolean(slowdown &&
    slowdown.follows.includes(mark.label) && mark.time <= slowdown.since &&
    slowdown.since <= (mark.until ?? mark.time));
  const all = marks.flatMap((mark) => [
    { x: place(mark.time), label: mark.label + (mark.until ? " begins" : ""), strong: isCause(mark) },
    ...(mark.until && isCause(mark) ? [{ x: place(mark.until), label: "last device", strong: true }] : []),
  ]);
  if (slowdown && !marks.some(isCause)) {
    all.push({ x: place(slowdown.since), label: slowdown.since.slice(0, 10), strong: true });
  }
  // What came together shares one line, and the cause is named first.
  /** @type {Map<number, (typeof all)[number]>} */
  const byPlace = new Map();
  for (const mark of all.sort((a, b) => Number(b.strong) - Number(a.strong))) {
    const known = byPlace.get(mark.x);
    byPlace.set(mark.x, known ? { ...known, label: `${known.label}, ${mark.label}` } : mark);
  }
  return [...byPlace.values()];
}

/** @param {Trend} trend */
function trendChart(trend) {
  const { points, slowdown } = trend;
  const { axis, place } = trendTimes(trend);
  const y = trendAxis(trend);
  const several = trend.pairs > 1;
  /** @type {ChartSeries[]} */
  const series = [];
  const others = points.filter((point) => point.others !== undefined);
  if (others.length > 0) {
    series.push({ name: "the other pairs", colour: 0,
      points: others.map((point) => ({ x: place(point.time), y: point.others })) });
  } else if (slowdown) {
    series.push({ name: `before: ${axisValueText(y, slowdown.before)}`, colour: "quiet", line: "dashed",
      points: [points[0], points[points.length - 1]].map(({ time }) => ({ x: place(time), y: slowdown.before })) });
  }
  series.push({
    name: withArrows(trend.subject) + (several ? ": the median pair, shaded to the worst" : ""),
    colour: slowdown ? "degraded" : 0,
    points: points.map(({ time, median, runs }) =>
      ({ x: place(time), y: median, note: runs > 1 ? countOf(runs, "run") : undefined })),
    band: several ? points.map(({ time, median, worst }) =>
      ({ x: place(time), low: Math.min(median, worst), high: Math.max(median, worst) })) : undefined,
  });
  return lineChart({ title: trend.title, x: axis, y, series, marks: trendMarks(trend, place), height: 240 });
}

/**
 * @param {number} before
 * @param {number} now
 */
function trendChange(before, now) {
  const percent = before > 0 ? Math.round(100 * (now / before - 1)) : 0;
  return `${percent > 0 ? "+" : percent < 0 ? "−" : ""}${Math.abs(percent)}%`;
}

/** @param {string} change */
function slowdownBadge(change) {
  return make("span", { class: "badge degraded" }, change);
}

/** @param {Trend} trend */
function trendHeadline(trend) {
  const { slowdown } = trend;
  const figure = (/** @type {number} */ value) => axisValueText(trendAxis(trend), value);
  if (!slowdown) {
    return make("p", {}, `${figure(trend.latest)} now, and ${figure(trend.first)} at first. ` +
      `${countOf(trend.runs, "run")} on ${countOf(trend.pairs, "pair")}.`);
  }
  const since = slowdown.follows.slice(0, 3).join(", ") || slowdown.since.slice(0, 10);
  return make("p", { class: "trend-headline" }, slowdownBadge(trendChange(slowdown.before, slowdown.now)), " ",
    make("strong", {}, `${figure(slowdown.before)} → ${figure(slowdown.now)}`),
    `${slowdown.gradual ? " gradually" : ""} since ${since}, on ${withArrows(trend.subject)}`);
}

/** @param {View} view */
function chosenTrend(view) {
  return report.trends[Number(view.choices.trend)] ?? report.trends[0];
}

/** @param {Trend} chosen */
function trendTable(chosen) {
  const rows = report.trends.map((trend, index) => {
    const name = withArrows(`${trend.title}, ${trend.subject}`);
    const change = trendChange(trend.first, trend.latest);
    const link = viewLink({ ...CLOSED, choices: { ...currentView().choices, trend: String(index) } }, name);
    return [trend === chosen ? make("strong", { "aria-current": "true" }, name) : link,
      axisValueText(trendAxis(trend), trend.latest), trend.slowdown ? slowdownBadge(change) : change];
  });
  return rows.length > 1 && tableOf(["Choose a chart", "Latest", "Since the first"], rows);
}

/** @param {View} view */
function trendSection(view) {
  const trend = chosenTrend(view);
  if (!trend) return [];
  return [make("h2", {}, "Speed over time"), trendHeadline(trend), trendChart(trend), trendTable(trend),
    report.trends_left_out > 0 && make("p", { class: "quiet" },
      `And ${countOf(report.trends_left_out, "more trend")}; report --case chooses among them.`)];
}

addSection({
  id: "trends",
  // A failure's map matters more than a slowdown's chart.
  order: report.trends[0]?.slowdown && report.findings[0]?.kind === "slowdown" ? 1 : 30,
  build: trendSection,
  key: (view) => view.choices.trend ?? "",
});
