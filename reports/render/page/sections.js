// The parts of the page that no choice changes: the verdict and the lists.

function showVerdict() {
  fill(byId("verdict"),
    make("div", { class: `banner ${report.verdict}` },
      make("h1", {}, make("span", { "aria-hidden": "true" }, `${MARKS[report.verdict]} `),
        report.verdict.toUpperCase()),
      make("div", {}, make("p", {}, report.verdict_detail),
        make("p", { class: "runs" }, `pairqual ${report.runs}`))),
    report.synthetic_notice && make("p", { class: "synthetic" }, report.synthetic_notice));
}

/**
 * "371 to 390 Gb/s".
 * @param {PackedMatrix["measures"][number]} column
 */
function rangeOf(column) {
  let [lowest, highest] = [Infinity, -Infinity];
  for (let position = 0; position < column.digits.length / 2; position++) {
    const figure = figureAt(column, position);
    if (figure < lowest) lowest = figure;
    if (figure > highest) highest = figure;
  }
  const unit = column.metric === "bandwidth" ? "Gb/s" : "µs";
  return `${[...new Set([lowest, highest].map(figureText))].join(" to ")} ${unit}`;
}

/** Each case with its attempts over all pairs, so that a pass says what it is a pass of. */
function testedCases() {
  const totals = report.cases.map(() => ({ passed: 0, failed: 0, others: 0 }));
  profiles.forEach(({ cases }, number) => {
    const pairs = sorts.directed.counts[number] + sorts.undirected.counts[number];
    for (const one of cases) {
      totals[one.index].passed += pairs * one.passed;
      totals[one.index].failed += pairs * one.failed;
      totals[one.index].others += pairs * (one.skipped + one.errors + one.inapplicable);
    }
  });
  const measured = report.matrix.measures.length > 0;
  const rows = totals.map(({ passed, failed, others }, index) => [
    caseLink(report.cases[index]),
    ...[passed, failed, others].map((count) => count.toLocaleString("en")),
    ...(measured ? [report.matrix.measures.filter((column) => column.case_index === index)
      .map(rangeOf).join("; ")] : []),
  ]);
  const headings = ["Case", "Passed", "Failed", "Skip, error or n/a", "Speed"];
  return rows.length > 0 && make("section", { id: "tested" }, make("h2", {}, "What was tested"),
    folded(stacked(tableOf(headings.slice(0, rows[0].length), rows)), "cases",
      (row) => totals[row].failed > 0));
}

/** The pairs that have a problem today. A finding's first few stand for the rest. */
function attentionSection() {
  const MAX_ROWS = 200;
  const results = resultsFor("");
  const listed = pairDetails.map((detail) => {
    const number = profileNumberAt(positionOf(detail));
    return { detail, ...profiles[number], ...results[number] };
  }).filter(({ status }) => hasProblem(status)).slice(0, MAX_ROWS)
    .sort((left, right) => left.rank - right.rank);
  if (listed.length === 0) return [];
  const rows = listed.map(({ detail, status, passed, failed }) => {
    const fault = detail.fault && `${detail.fault.case}: ${detail.fault.observed}`;
    const what = status === "incomplete" ? `missing: ${detail.missing}` :
      status === "degraded" ? detail.remarks[0] : fault ?? detail.remarks[0];
    return [pairLink(detail, pairLabel(detail)), badge(status), what && withArrows(what),
      passed.toLocaleString("en"), failed.toLocaleString("en")];
  });
  const total = profiles.reduce((sum, { status }, number) => sum +
    (hasProblem(status) ? sorts.directed.counts[number] + sorts.undirected.counts[number] : 0), 0);
  /** @type {(row: number) => boolean} */
  const isAmongFirst = (row) => listed.slice(0, row).filter(({ finding, status }) =>
    finding === listed[row].finding && status === listed[row].status).length < 3;
  const table = stacked(tableOf(["Pair", "Status", "Problem", "Passed", "Failed"], rows));
  return [make("h2", {}, "Pairs with problems ",
    make("span", { class: "quiet" }, total.toLocaleString("en"))),
    folded(table, total > rows.length ? "that fit this page" : "pairs", isAmongFirst, 5),
    total > rows.length &&
      make("p", { class: "quiet" }, "The heat map and the CSV report show every pair.")];
}

function versionsSection() {
  const rows = report.versions.map(({ component, value, where, odd }) =>
    [component,
      odd ? make("span", {}, make("mark", {}, "≠ differs from others"), " ", value) : value,
      where]);
  return rows.length === 0 ? [] :
    [make("h2", {}, "Versions"), stacked(tableOf(["Component", "Version", "Where"], rows))];
}

function aboutSection() {
  return report.about.length === 0 ? [] : [make("h2", {}, "This run"), factsOf(report.about)];
}

addSection({ id: "attention", order: 20, build: attentionSection });
addSection({ id: "versions", order: 80, build: versionsSection });
addSection({ id: "about", order: 90, build: aboutSection });
