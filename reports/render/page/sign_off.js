// What someone who signs the printed page must see: coverage, limits, and each finding's queues.

/** @param {boolean} withLimits */
function scopeFacts(withLimits) {
  const { coverage, covers_the_plan: whole, has_plan: hasPlan, limits } = report.sign_off;
  const [share, ...rest] = coverage.split(": ");
  const list = make("dl", {},
    make("dt", {}, "devices"), make("dd", { class: "device-counts" }, ...deviceCounts()),
    make("dt", {}, "coverage"),
    hasPlan && rest.length > 0 ?
      make("dd", {}, badge(whole ? "pass" : "incomplete", share), ` ${rest.join(": ")}`) :
      make("dd", {}, coverage));
  if (withLimits) list.append(...Array.from(factsOf(limits).children));
  return list;
}

/** The heat map of a small run says as much, unless a device is slow and nothing has failed. */
function overviewSection() {
  const large = report.sign_off.telling.length < deviceRows.length;
  return large || deviceRows.some((row) => row.standing === "slow") ? [scopeFacts(false)] : [];
}

/** @param {FindingQueues} one */
function findingQueues({ finding, attempt, initiator, target, observed, queues, missing }) {
  const COLUMNS_ON_PAPER = 8;
  const rows = queues?.rows ?? [];
  const tables = [];
  for (let first = 0; first < rows.length; first += COLUMNS_ON_PAPER) {
    const some = rows.slice(first, first + COLUMNS_ON_PAPER);
    tables.push(tableOf([first === 0 ? queues?.title ?? "" : "", ...some.map((row) => row.what)], [
      [`initiator ${initiator}`, ...some.map((row) => row.initiator)],
      [`target ${target}`, ...some.map((row) => row.target)]]));
  }
  return make("div", { class: "finding-queues" }, make("h4", {}, withArrows(finding)),
    make("p", {}, `${withArrows(attempt)}: ${observed}`), ...tables,
    missing && make("p", { class: "quiet" }, missing));
}

function queuesSection() {
  const { queues, queues_left_out: leftOut } = report.sign_off;
  return queues.length === 0 ? [] : [make("h2", {}, "The queues of each finding"),
    ...queues.map(findingQueues),
    leftOut > 0 && make("p", {}, `For ${countOf(leftOut, "more finding")}, use the explain command.`)];
}

function limitsSection() {
  // On paper it is the first thing after the verdict.
  byId("verdict").after(make("section", { id: "sign-off", class: "only-printed" },
    make("h2", {}, "Coverage and limits"), scopeFacts(true)));
  return [make("h2", {}, "Coverage and limits"), scopeFacts(true)];
}

addSection({ id: "overview", order: 0, build: overviewSection });
addSection({ id: "finding-queues", order: 16, build: queuesSection });
addSection({ id: "limits", order: 45, build: limitsSection });
