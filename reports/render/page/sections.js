// The parts of the page that no choice changes: verdict, findings, history, notes and versions.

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
 * Links to the pairs with problems between a finding's two devices.
 * @param {Finding} finding
 */
function findingLinks({ devices }) {
  const pairs = pairDetails.filter((detail) => detail.initiator !== detail.target &&
    devices.includes(detail.initiator) && devices.includes(detail.target) &&
    profiles[profileNumberAt(positionOf(detail))].status !== "pass");
  return pairs.length > 0 && make("p", { class: "links" },
    ...pairs.map((pair) => pairLink(pair, `Open ${pairTitle(pair)}`)));
}

/**
 * @param {Finding} finding
 * @param {boolean} open
 */
function findingCard(finding, open) {
  const lines = finding.lines.map((line) => ({ ...line, text: withArrows(line.text) }));
  const card = make("details", { class: `card finding edge-${finding.tone}` },
    make("summary", {}, make("span", { class: `badge ${finding.tone}` }, finding.heading), " ",
      withArrows(finding.summary)),
    factsOf(lines), findingLinks(finding));
  card.open = open;
  return card;
}

/**
 * @param {PairHistory} pair
 * @param {number} index
 */
function historyCard(pair, index) {
  const detail = detailOf(pair);
  const counts = pair.standing === "failing" || pair.standing === "suspect";
  const card = make("details", { class: `card history edge-${counts ? "fail" : "untested"}` },
    make("summary", {}, withArrows(pair.headline)),
    detail && timelineOf(detail.timeline),
    bulletsOf((pair.story ?? []).map(withArrows)),
    make("p", { class: "links" }, pairLink(pair, `Open ${pairTitle(pair)}`)));
  card.open = index === 0;
  return card;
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
  return `${figureText(lowest)} to ${figureText(highest)} ${unit}`;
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
    report.cases[index], ...[passed, failed, others].map((count) => count.toLocaleString("en")),
    ...(measured ? [report.matrix.measures.filter((column) => column.case_index === index)
      .map(rangeOf).join("; ")] : []),
  ]);
  return rows.length > 0 && make("section", { id: "tested" }, make("h2", {}, "What was tested"),
    tableOf(["Case", "Passed", "Failed", "Skip, error or n/a", ...(measured ? ["Speed"] : [])],
      rows));
}

function showFindings() {
  const { findings, history, remarks } = report;
  /** @param {string} text */
  const sentence = (text) => make("p", {}, withArrows(text));
  // Where there are many, all their headlines matter more than the first one's details.
  const opened = history?.pairs.length || findings.length > 4 ? 0 : findings.length > 2 ? 1 : 2;
  const nothingFound = report.verdict === "pass" ? "No findings." :
    report.verdict === "incomplete" ? "Nothing failed, but this is not a pass: not all tests ran." :
      "No single cause was found; see the pairs with problems.";
  fill(byId("findings"),
    make("section", {}, make("h2", {}, "Findings"),
      findings.length === 0 && make("p", { class: `card edge-${report.verdict}` }, nothingFound),
      ...findings.map((finding, index) => findingCard(finding, index < opened)),
      report.findings_left_out > 0 &&
        sentence(`${countOf(report.findings_left_out, "more finding")} are in the JSON report.`)),
    history && make("section", { id: "history" }, make("h2", {}, "History"),
      ...history.opening.map(sentence), ...history.pairs.map(historyCard),
      ...history.closing.map(sentence)),
    remarks.length > 0 &&
      make("section", { id: "notes" }, make("h2", {}, "Notes"), factsOf(remarks)),
    testedCases());
}

function attentionSection() {
  const MAX_ROWS = 50;
  const unhealthy = pairDetails.slice(0, MAX_ROWS + 1)
    .map((detail) => ({ detail, profile: profiles[profileNumberAt(positionOf(detail))] }))
    .filter(({ profile }) => profile.status !== "pass" && profile.status !== "untested");
  const rows = unhealthy.slice(0, MAX_ROWS).map(({ detail, profile }) => [
    pairLink(detail, pairTitle(detail)), badge(profile.status),
    String(profile.cases.reduce((sum, one) => sum + one.passed, 0)),
    String(profile.cases.reduce((sum, one) => sum + one.failed, 0)),
    detail.fault ? `${detail.fault.case}: ${detail.fault.observed}` : detail.remarks[0],
  ]);
  return rows.length === 0 ? [] : [make("h2", {}, "Pairs with problems"),
    tableOf(["Pair", "Status", "Passed", "Failed", "First fault"], rows),
    unhealthy.length > MAX_ROWS &&
      make("p", { class: "quiet" }, "There are more: the heat map and the CSV report show all.")];
}

function versionsSection() {
  const rows = report.versions.map(({ component, value, where, odd }) =>
    [component,
      odd ? make("span", {}, make("mark", {}, "≠ differs from others"), " ", value) : value,
      where]);
  return rows.length === 0 ? [] :
    [make("h2", {}, "Versions"), tableOf(["Component", "Version", "Where"], rows)];
}

function aboutSection() {
  return report.about.length === 0 ? [] : [make("h2", {}, "This run"), factsOf(report.about)];
}

addSection({ id: "attention", order: 20, build: attentionSection });
addSection({ id: "versions", order: 80, build: versionsSection });
addSection({ id: "about", order: 90, build: aboutSection });
