// The report's data, and the pairs within its packed matrix (see page_parts.hpp).

/** @type {PageReport} */
const report = JSON.parse(byId("report-data").textContent ?? "");
/** @type {PairDetail[]} */
const pairDetails = JSON.parse(byId("pair-data").textContent ?? "");

/**
 * As the C++ enum numbers them. What was not tested never hides behind a pass.
 * @type {Present[]}
 */
const BY_CONCERN = ["fail", "failing", "flaky", "suspect", "incomplete", "untested", "degraded",
  "known-issue", "replaced", "cleared", "pass"];

/**
 * Whether failures count against the verdict.
 * @param {Present} status
 */
function hasFailures(status) {
  return BY_CONCERN.indexOf(status) <= BY_CONCERN.indexOf("suspect");
}

/**
 * Whether something is wrong today with what ran.
 * @param {Present} status
 */
function hasProblem(status) {
  return BY_CONCERN.indexOf(status) <= BY_CONCERN.indexOf("known-issue") && status !== "untested";
}

/** @param {string} device */
function hostOf(device) {
  return device.includes("/") ? device.slice(0, device.indexOf("/")) : "";
}

/** As the heat map shows them: by rail and switch, where those are known. */
const mapOrder =
  report.topology.length > 0 ? report.topology.map(({ device }) => device) : report.devices;
const hosts = [...new Set(mapOrder.map(hostOf))];

/**
 * Without its host, where that goes without saying.
 * @param {string} device
 * @param {boolean} hostKnown
 */
function shortName(device, hostKnown = hosts.length === 1) {
  return hostKnown ? device.slice(device.indexOf("/") + 1) : device;
}

/** @param {PairName} pair */
function pairTitle({ initiator, target, directed }) {
  return `${initiator} ${directed ? "→" : "↔"} ${target}`;
}

/**
 * The same with short names.
 * @param {PairName} pair
 */
function pairLabel({ initiator, target, directed }) {
  return pairTitle({ initiator: deviceLabel(initiator), target: deviceLabel(target), directed });
}

/**
 * @param {string} digits
 * @param {number} position
 * @param {number} width
 */
function numberAt(digits, position, width) {
  let number = 0;
  for (let place = width - 1; place >= 0; place--) {
    const code = digits.charCodeAt(position * width + place);
    number = number * 90 + code - 35 - (code > 60 ? 1 : 0) - (code > 92 ? 1 : 0);
  }
  return number;
}

const FIGURES = Float64Array.from({ length: 90 * 90 }, (_, code) =>
  code === 0 ? NaN : (((code - 1) % 900) + 100) * 10 ** (Math.floor((code - 1) / 900) - 5));

/**
 * NaN where it was not measured.
 * @param {{digits: string}} column
 * @param {number} position
 */
function figureAt(column, position) {
  return FIGURES[numberAt(column.digits, position, 2)];
}

/** @param {number} figure */
function figureText(figure) {
  return figure >= 1000 ? figure.toFixed(0) : figure.toPrecision(3);
}

const profiles = report.matrix.profiles.map(({ status, finding, missing, cases }) => ({
  status,
  finding,
  missing: missing === undefined ? "" : report.matrix.missing[missing],
  cases: Array.from({ length: cases.length / 7 }, (_, row) => {
    const [index, code, passed, failed, skipped, errors, inapplicable] =
      cases.slice(row * 7, row * 7 + 7);
    return { index, status: BY_CONCERN[code], passed, failed, skipped, errors, inapplicable };
  }),
}));

/** @param {number} position */
function profileNumberAt(position) {
  return numberAt(report.matrix.profile_digits, position, report.matrix.profile_width);
}

/** @param {PairName} pair */
function profileOf(pair) {
  const position = positionOf(pair);
  return position < 0 ? undefined : profiles[profileNumberAt(position)];
}

/**
 * Each profile's result over one case, or over all. A program's launch counts once, without its
 * tests, as in the verdict.
 * @param {string} caseName empty for all
 */
function resultsFor(caseName) {
  const tests = new Set(report.program_tests);
  /** @type {(name: string) => boolean} */
  const counts = (name) => caseName ? name === caseName : !tests.has(name);
  return profiles.map((profile) => {
    const cases = profile.cases.filter((one) => counts(report.cases[one.index]));
    const status = caseName ? cases[0]?.status ?? "untested" : profile.status;
    return {
      rank: BY_CONCERN.indexOf(status),
      finding: hasProblem(status) ? report.findings[profile.finding ?? -1] : undefined,
      passed: cases.reduce((sum, one) => sum + one.passed, 0),
      failed: cases.reduce((sum, one) => sum + one.failed, 0),
    };
  });
}

/**
 * What resultsFor() counts.
 * @param {string} caseName empty for all
 */
function attemptsNoun(caseName) {
  return !caseName && report.program_tests.length > 0 ? "launches" : "attempts";
}

/**
 * @param {number} count
 * @param {string} caseName
 */
function attemptsText(count, caseName) {
  const plural = attemptsNoun(caseName);
  return `${count.toLocaleString("en")} ${count === 1 ? plural.replace(/e?s$/, "") : plural}`;
}

/**
 * "bw.put" of "bw.put[size=4096]".
 * @param {string} caseName
 */
function familyOf(caseName) {
  return caseName.replace(/\[[^\]]*=.*\]$/, "");
}

/**
 * The figures of one case, or of all. Of a case with variants, that is only the fastest variant:
 * the worst figure would always be that of the smallest size.
 * @param {Metric} metric
 * @param {string} caseName empty for all
 */
function measuresFor(metric, caseName) {
  const columns = report.matrix.measures.filter((column) =>
    column.metric === metric && (!caseName || report.cases[column.case_index] === caseName));
  /** @param {(typeof columns)[number]} column */
  const speed = (column) => {
    let [sum, count] = [0, 0];
    for (let position = 0; position < column.digits.length / 2; position++) {
      const figure = figureAt(column, position);
      if (figure > 0) [sum, count] = [sum + figure, count + 1];
    }
    return metric === "bandwidth" ? sum / count : count / sum;
  };
  /** @type {Map<string, (typeof columns)[number]>} */
  const fastest = new Map();
  for (const column of columns) {
    const family = familyOf(report.cases[column.case_index]);
    const known = fastest.get(family);
    if (!known || speed(column) > speed(known)) fastest.set(family, column);
  }
  return [...fastest.values()];
}

/**
 * Calls `visit` with device indexes for every pair that has, or lacks, a direction.
 * @param {boolean} directed
 * @param {(initiator: number, target: number, position: number) => void} visit
 */
function forEachPair(directed, visit) {
  const runs = report.matrix.key_runs;
  const count = report.devices.length;
  const firstRow = directed ? 0 : count;
  for (let run = 0, key = 0, position = 0; run < runs.length; run += 2) {
    key += runs[run];
    for (const end = key + runs[run + 1]; key < end; key++, position++) {
      const row = Math.floor(key / count) - firstRow;
      if (row >= 0 && row < count) visit(row, key % count, position);
    }
  }
}

const deviceIndexes = new Map(report.devices.map((device, index) => [device, index]));

/** Where each stretch of keys that have a pair begins: its key and its position. */
const keyStretches = (() => {
  const runs = report.matrix.key_runs;
  const [keys, positions] = [new Float64Array(runs.length / 2), new Float64Array(runs.length / 2)];
  for (let run = 0, key = 0, position = 0; run < runs.length; run += 2) {
    keys[run / 2] = key + runs[run];
    positions[run / 2] = position;
    key += runs[run] + runs[run + 1];
    position += runs[run + 1];
  }
  return { keys, positions };
})();

/**
 * -1 if the report has no such pair.
 * @param {PairName} pair
 */
function positionOf({ initiator, target, directed }) {
  const count = report.devices.length;
  const [row, column] = [deviceIndexes.get(initiator), deviceIndexes.get(target)];
  if (row === undefined || column === undefined) return -1;
  const wanted = (row + (directed ? 0 : count)) * count + column;
  const { keys, positions } = keyStretches;
  let [low, high] = [0, keys.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (keys[middle] <= wanted) low = middle;
    else high = middle;
  }
  const offset = wanted - keys[low];
  return offset >= 0 && offset < report.matrix.key_runs[2 * low + 1] ? positions[low] + offset : -1;
}

/**
 * The pairs that have details, by the index of their finding.
 * @type {Map<number | undefined, PairDetail[]>}
 */
const detailsByFinding = new Map();
for (const detail of pairDetails) {
  const finding = profileOf(detail)?.finding;
  if (!detailsByFinding.get(finding)?.push(detail)) detailsByFinding.set(finding, [detail]);
}

/** @param {PairName} pair */
function detailOf({ initiator, target, directed }) {
  return pairDetails.find((detail) =>
    detail.initiator === initiator && detail.target === target && detail.directed === directed);
}

/**
 * Over the pairs of one sort: how many have each profile, the cases that they ran, and the rank in
 * BY_CONCERN of the worst, which is Infinity if there is none.
 * @param {boolean} directed
 */
function survey(directed) {
  const counts = new Uint32Array(profiles.length);
  forEachPair(directed, (_initiator, _target, position) => counts[profileNumberAt(position)]++);
  const used = profiles.filter((_, number) => counts[number] > 0);
  return {
    counts,
    cases: new Set(used.flatMap(({ cases }) => cases.map((one) => report.cases[one.index]))),
    casesWithProblems: new Set(used.flatMap(({ cases }) =>
      cases.filter((one) => hasProblem(one.status)).map((one) => report.cases[one.index]))),
    worst: used.reduce((worst, { status }) =>
      Math.min(worst, BY_CONCERN.indexOf(status)), Infinity),
  };
}

const sorts = { directed: survey(true), undirected: survey(false) };
