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
  const headings = ["", `initiator ${shortName(story.initiator)}`,
    `target ${shortName(story.target)}`, "source"];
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
    make("h3", {}, `First fault: ${story.case}, ${story.kind} `,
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

/** @param {number} position */
function casesOf(position) {
  const rows = profiles[profileNumberAt(position)].cases.map((one) => {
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
    return [report.cases[one.index], badge(one.status, word),
      ...[one.passed, one.failed, one.skipped, one.errors].map(String),
      figure("bandwidth"), figure("latency")];
  });
  return rows.length === 0 ? make("p", {}, "It was planned, but nothing ran.") :
    tableOf(["Case", "Status", "Passed", "Failed", "Skipped", "Errors", "Gb/s", "µs"], rows);
}

/** @param {PairDetail} detail */
function attemptsOf(detail) {
  /** @type {Record<string, Status | undefined>} */
  const looks = { pass: "pass", fail: "fail", error: "incomplete" };
  const rows = detail.attempts.map(([time, name, purpose, outcome, ...rest]) =>
    [time, name, purpose, badge(looks[outcome] ?? "untested", outcome), ...rest]);
  return make("div", { id: "attempts" }, make("h3", {}, "Attempts"),
    tableOf(["Started", "Case", "Purpose", "Outcome", "Took", "Remarks", "Id"], rows),
    detail.attempts_left_out > 0 && make("p", { class: "quiet" },
      `These are its first failures and its latest attempts; ${detail.attempts_left_out} more ` +
      "are in attempts.jsonl."));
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
  const profile = position < 0 ? undefined : profiles[profileNumberAt(position)];
  const reverse = { initiator: pair.target, target: pair.initiator, directed: true };
  const reverseAt = pair.directed && pair.initiator !== pair.target ? positionOf(reverse) : -1;
  const detail = detailOf(pair);
  const timeline = detail && timelineOf(detail.timeline);
  const lacksFault = profile?.cases.some((one) => one.failed > 0) && !detail?.fault;
  fill(panel,
    make("div", { class: "heading" },
      make("h2", { id: "pair-title" }, badge(profile?.status ?? "untested"), " ", pairTitle(pair)),
      report.synthetic_notice && make("span", { class: "badge synthetic" }, "SYNTHETIC"),
      reverseAt >= 0 &&
        pairLink(reverse, `Reverse: ${profiles[profileNumberAt(reverseAt)].status}`),
      make("a", { href: linkTo({ ...view, pair: undefined }), class: "close" }, "Close (Esc)")),
    !profile && make("p", {}, "This report has nothing about that pair."),
    detail && bulletsOf(detail.remarks.map(withArrows)),
    detail?.fault && faultOf(detail.fault),
    lacksFault && make("p", {}, "This page has no room for every pair's evidence. ",
      "The explain command shows it: name this pair with --from and --to there."),
    timeline && make("div", {}, make("h3", {}, "Timeline"), timeline),
    ...(profile ? pairParts.map((build) => build(pair, view)) : []),
    profile && make("div", {}, make("h3", {}, "Cases"), casesOf(position)),
    detail ? attemptsOf(detail) : Boolean(profile?.cases.length) && make("p", { class: "quiet" },
      "This page has no room for every pair's attempts. They are in attempts.jsonl."));
}
