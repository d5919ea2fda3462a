// The findings and the history, as cards.

const NARROW_SCREEN = matchMedia("screen and (max-width: 900px)");

/**
 * Where to look next: its pairs, its devices, its hosts and its cases.
 * @param {Finding} finding
 */
function findingLinks(finding) {
  const MAX_LINKS = 4;
  const { devices, cases } = finding;
  const index = report.findings.indexOf(finding);
  const pairs = detailsByFinding.get(index) ?? [];
  const few = pairs.length > 0 && pairs.length <= 2;
  const onHosts = [...new Set(devices.map(hostOf))].filter((host) => host && hosts.includes(host));
  const manyOnOneHost = devices.length > 2 && onHosts.length === 1 && hosts.length > 1;
  const links = [
    ...(few ? pairs.map((pair) => pairLink(pair, `Open ${pairLabel(pair)}`)) : []),
    manyOnOneHost &&
      viewLink({ ...CLOSED, from: onHosts[0], to: "" }, `Map of ${hostLabel(onHosts[0])}`),
    ...devices.slice(0, finding.one_pair && few ? 0 : MAX_LINKS)
      .map((device) => deviceLink(device, `Device ${deviceLabel(device)}`)),
    pairs.length > 2 && pairLink(pairs[0], `Example: ${pairLabel(pairs[0])}`),
    ...(devices.length === 0 && cases.length < report.cases.length ?
      cases.slice(0, MAX_LINKS).map((name) => caseLink(name, `Map of ${name}`)) : []),
  ].filter(Boolean);
  return links.length > 0 && make("p", { class: "links" }, ...links);
}

/**
 * Its links are in view while it is closed.
 * @param {Finding} finding
 * @param {boolean} open
 */
function findingCard(finding, open) {
  const lines = finding.lines.map((line) => ({ ...line, text: proseOf(line.text) }));
  const card = make("details", { class: `card finding edge-${finding.tone}` },
    make("summary", {}, make("span", { class: `badge ${finding.tone}` }, finding.heading), " ",
      proseOf(finding.summary), findingLinks(finding)),
    factsOf(lines));
  card.open = open;
  return card;
}

/**
 * @param {PageHistoryPair} entry
 * @param {boolean} open
 */
function historyCard({ pair, alike }, open) {
  const detail = detailOf(pair);
  const card = make("details", { class: `card history edge-${pair.standing}` },
    make("summary", {}, badge(pair.standing), " ", proseOf(pair.headline),
      alike && make("span", { class: "quiet" }, " ", proseOf(alike))),
    detail && timelineOf(detail.timeline),
    bulletsOf((pair.story ?? []).map(withArrows)),
    make("p", { class: "links" }, pairLink(pair, `Open ${pairLabel(pair)}`)));
  card.open = open;
  return card;
}

function showFindings() {
  const { findings, history, remarks } = report;
  /** @param {string} text */
  const sentence = (text) => make("p", {}, proseOf(text));
  // Those that no longer count come last, and are grey.
  const standing = findings.filter(({ tone }) => tone !== "untested").length;
  // Where there are many, all their headlines matter more than the first one's details. On a phone
  // the details would push the map off the screen.
  const opened = NARROW_SCREEN.matches || standing > 4 ? 0 :
    Math.min(standing, findings.length > 2 ? 1 : 2);
  const nothingFound = report.verdict === "pass" ? "No findings." :
    report.verdict === "incomplete" ? "Nothing failed, but this is not a pass: not all tests ran." :
      "No single cause was found; see the pairs with problems.";
  fill(byId("findings"), make("h2", {}, "Findings"),
    findings.length === 0 && make("p", { class: `card edge-${report.verdict}` }, nothingFound),
    ...findings.map((finding, index) => findingCard(finding, index < opened)),
    report.findings_left_out > 0 &&
      sentence(`The JSON report has ${countOf(report.findings_left_out, "more finding")}.`));
  fill(byId("context"),
    history && make("section", { id: "history" }, make("h2", {}, "History"),
      ...history.opening.map(sentence),
      ...history.pairs.map((entry, index) =>
        historyCard(entry, index === 0 && (standing === 0 || history.pairs.length === 1))),
      ...history.closing.map(sentence)),
    remarks.length > 0 &&
      make("section", { id: "notes" }, make("h2", {}, "Notes"), factsOf(remarks)),
    testedCases());
}

/** Closes the first finding if its details push the next one's headline off the first screen. */
function fitFindings() {
  const [first, second] = byId("findings").querySelectorAll("details");
  const headline = second?.matches(":not(.edge-untested)") && second.querySelector("summary");
  if (headline && headline.getBoundingClientRect().bottom + scrollY > innerHeight) {
    first.open = second.open = false;
  }
}
