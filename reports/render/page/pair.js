// One pair in full: its first fault, timeline, cases and attempts.

/** @param {Moment[]} moments */
function momentsOf(moments) {
  return make("ol", { class: "moments" }, ...moments.map((moment) =>
    make("li", moment.first_fault ? { class: "first" } : {},
      make("span", {}, `${moment.after_start_seconds.toFixed(3)} s`),
      make("span", {}, moment.first_fault && make("b", {}, "First fault: "), moment.text))));
}

/**
 * @param {string} title
 * @param {Child} body
 */
function titled(title, body) {
  return body && make("div", { class: "titled" }, make("h4", {}, title), body);
}

/** @param {FaultStory} story */
function faultOf(story) {
  const headings = ["", `initiator ${deviceLabel(story.initiator)}`,
    `target ${deviceLabel(story.target)}`, "source"];
  const words = make("div", {},
    make("p", { class: "observed" }, story.observed),
    story.data_landed && make("p", {}, make("b", {}, "Data landed: "), story.data_landed),
    story.missing_evidence && make("p", { class: "quiet" }, story.missing_evidence),
    story.timeline.length > 0 && momentsOf(story.timeline),
    titled("Consequences, not causes",
      story.consequences.length > 0 && momentsOf(story.consequences)),
    titled("What it means", bulletsOf(story.meaning)),
    titled("What that rules out", bulletsOf(story.ruled_out)),
    titled("What to do next", bulletsOf(story.next_steps)), ...story.commands.map(commandOf));
  const queues = make("div", { class: "queues" }, ...story.queues.map(({ title, rows }) =>
    titled(title, tableOf(headings,
      rows.map((row) => [row.what, row.initiator, row.target, row.source])))));
  const details = story.details.map(({ title, lines, verbatim }) =>
    titled(title, verbatim ? make("pre", {}, lines.join("\n")) : bulletsOf(lines)));
  return make("div", { id: "fault" },
    make("h3", {}, report.history ? "Latest failure" : "First fault",
      `: ${story.case}, ${story.kind} `,
      make("span", { class: "quiet" }, `attempt ${story.attempt}`)),
    make("div", { class: "halves" }, words, queues),
    make("div", { class: "captured" }, ...details));
}

/** @param {PairDetail["timeline"]} timeline */
function timelineOf({ periods, periods_left_out: leftOut }) {
  if (periods.length === 0) return undefined;
  const list = make("ol", { class: "periods" },
    leftOut > 0 &&
      make("li", { class: "quiet" }, `${countOf(leftOut, "earlier period")} left out`));
  const totals = periods.map((period) => period.stretches.reduce((sum, one) => sum + one.count, 0));
  periods.forEach((period, index) => {
    const stretches = period.stretches.map(({ outcome, count }) => {
      const stretch = badge(outcome, `${count} ${outcome}ed`);
      stretch.style.flexGrow = String(count);
      return stretch;
    });
    const bar = make("div", { class: "stretches" }, ...stretches);
    bar.style.width = `${(100 * totals[index]) / Math.max(...totals)}%`;
    const changes = period.began_with.length > 0 &&
      make("b", {}, `${withArrows(period.began_with.join("; "))} `);
    list.append(make("li", {},
      make("p", {}, changes, make("small", { class: "quiet" }, period.span,
        period.merged && "; the first two counts are totals of its earlier attempts")),
      bar));
  });
  return list;
}

/**
 * @param {number} position
 * @param {string} chosen the name of a case, or empty
 */
function casesOf(position, chosen) {
  const { cases } = profiles[profileNumberAt(position)];
  if (cases.length === 0) return make("p", {}, "It was planned, but nothing ran.");
  const rows = cases.map((one) => {
    /** @param {Metric} metric */
    const figure = (metric) => {
      const column = report.matrix.measures.find((measure) =>
        measure.metric === metric && measure.case_index === one.index);
      const value = column ? figureAt(column, position) : NaN;
      return Number.isNaN(value) ? "" : figureText(value);
    };
    const ran = one.passed + one.failed > 0;
    const word = ran ? one.status :
      one.errors ? "error" : one.skipped ? "skipped" : "not applicable";
    const name = report.cases[one.index];
    return [name === chosen ? make("b", {}, name) : name, badge(one.status, word),
      ...[one.passed, one.failed, one.skipped, one.errors].map((n) => n.toLocaleString("en")),
      figure("bandwidth"), figure("latency")];
  });
  const headings = ["Case", "Status", "Passed", "Failed", "Skipped", "Errors", "Gb/s", "µs"];
  return folded(stacked(tableOf(headings, rows)), "cases", (row) =>
    hasProblem(cases[row].status) || report.cases[cases[row].index] === chosen);
}

/** @param {PairDetail} detail */
function attemptsOf({ attempts, attempts_left_out: leftOut }) {
  /** @type {Record<string, Status | undefined>} */
  const looks = { pass: "pass", fail: "fail", error: "incomplete" };
  const latestFirst = [...attempts].reverse();
  const rows = latestFirst.map(([time, name, purpose, outcome, took, remarks, id]) =>
    [badge(looks[outcome] ?? "untested", outcome), name, remarks, time, purpose, took, id]);
  const table = tableOf(["Outcome", "Case", "Remarks", "Started", "Purpose", "Took", "Id"], rows);
  return make("div", { id: "attempts" }, make("h3", {}, "Attempts, latest first"),
    folded(stacked(table), "attempts", (row) => latestFirst[row][3] !== "pass"),
    leftOut > 0 && make("p", { class: "quiet" },
      "These are its first failures and its latest attempts. " +
      `attempts.jsonl has ${leftOut.toLocaleString("en")} more.`));
}

/**
 * It has no status, since the reader may well mean a pair that fails.
 * @param {PairName} typed
 */
function unknownPair(typed) {
  const meant = pairsCalled(typed);
  const unknown = [typed.initiator, typed.target].filter((name) => !devicesCalled(name).length);
  return [
    make("div", { class: "heading" },
      make("h2", { id: "pair-title" }, pairTitle(typed)), closeLink()),
    make("p", {}, meant.length > 0 ? "These names fit several pairs:" :
      "This report has nothing about that pair: " +
      (unknown.length > 0 ? `it has no device ${unknown.join(" or ")}.` : "it was not planned.")),
    ...meant.sort((left, right) => BY_CONCERN.indexOf(profileOf(left)?.status ?? "pass") -
      BY_CONCERN.indexOf(profileOf(right)?.status ?? "pass")).map((pair) =>
      make("p", {}, badge(profileOf(pair)?.status ?? "untested"), " ",
        pairLink(pair, pairTitle(pair)))),
  ];
}

/** @param {View} view */
function showPair(view) {
  const panel = byId("pair");
  const { pair } = view;
  panel.hidden = !pair;
  if (!pair) {
    fill(panel);
    return;
  }
  const position = positionOf(pair);
  const profile = profileOf(pair);
  if (!profile) {
    fill(panel, ...unknownPair(pair));
    return;
  }
  const reverse = { initiator: pair.target, target: pair.initiator, directed: true };
  const back = pair.directed && pair.initiator !== pair.target && profileOf(reverse);
  const detail = detailOf(pair);
  const timeline = detail && timelineOf(detail.timeline);
  // Of a watcher's earlier rounds, only the counts are here.
  const onlyCounted = detail?.attempts.length && !detail.attempts.some((one) => one[3] === "fail");
  const lacksFault = profile.cases.some((one) => one.failed > 0) && !detail?.fault && !onlyCounted;
  const finding = report.findings[profile.finding ?? -1];
  const missing = detail?.missing || profile.missing ||
    (profile.status === "incomplete" && "see the JSON report; this page has no room for it");
  fill(panel,
    make("div", { class: "heading" },
      make("h2", { id: "pair-title" }, badge(profile.status), " ", pairTitle(pair)),
      report.synthetic_notice && make("span", { class: "badge synthetic" }, "SYNTHETIC"),
      back && pairLink(reverse, `Reverse: ${back.status}`),
      ...[...new Set([pair.initiator, pair.target])].map((device) =>
        deviceLink(device, `Device ${deviceLabel(device)}`)),
      closeLink()),
    finding && make("p", {}, make("b", {}, "Finding: "), proseOf(finding.summary)),
    missing && make("p", { id: "missing" }, make("b", {}, "Missing: "), withArrows(missing)),
    detail && bulletsOf(detail.remarks.map(withArrows)),
    detail?.fault && faultOf(detail.fault),
    lacksFault && make("p", {}, "This page has no room for every pair's evidence. ",
      "The explain command shows it: name this pair with --from and --to there."),
    timeline && make("div", {}, make("h3", {}, "Timeline"), timeline),
    ...pairParts.map((build) => build(pair, view)),
    make("div", { id: "cases" }, make("h3", {}, "Cases"), casesOf(position, view.caseName)),
    detail ? attemptsOf(detail) : profile.cases.length > 0 && make("p", { class: "quiet" },
      "This page has no room for every pair's attempts. They are in attempts.jsonl."));
}
