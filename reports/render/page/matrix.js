// The report's data, and the pairs within its packed matrix (see page_parts.hpp).

/** @type {PageReport} */
const report = JSON.parse(byId("report-data").textContent ?? "");
/** @type {PairDetail[]} */
const pairDetails = JSON.parse(byId("pair-data").textContent ?? "");

/**
 * As the C++ enum numbers them.
 * @type {Status[]}
 */
const STATUSES = ["fail", "flaky", "incomplete", "degraded", "pass", "untested"];
/**
 * What was not tested never hides behind a pass.
 * @type {Status[]}
 */
const BY_CONCERN = ["fail", "flaky", "incomplete", "untested", "degraded", "pass"];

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

const profiles = report.matrix.profiles.map(({ status, cases }) => ({
  status,
  cases: Array.from({ length: cases.length / 7 }, (_, row) => {
    const [index, code, passed, failed, skipped, errors, inapplicable] =
      cases.slice(row * 7, row * 7 + 7);
    return { index, status: STATUSES[code], passed, failed, skipped, errors, inapplicable };
  }),
}));

/** @param {number} position */
function profileNumberAt(position) {
  return numberAt(report.matrix.profile_digits, position, report.matrix.profile_width);
}

/**
 * Each profile's result over one case, or over all.
 * @param {string} caseName empty for all
 */
function resultsFor(caseName) {
  return profiles.map((profile) => {
    const cases = profile.cases.filter((one) => !caseName || report.cases[one.index] === caseName);
    const status = caseName ? cases[0]?.status ?? "untested" : profile.status;
    return {
      rank: BY_CONCERN.indexOf(status),
      passed: cases.reduce((sum, one) => sum + one.passed, 0),
      failed: cases.reduce((sum, one) => sum + one.failed, 0),
    };
  });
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

/**
 * -1 if the report has no such pair.
 * @param {PairName} pair
 */
function positionOf({ initiator, target, directed }) {
  const count = report.devices.length;
  const [row, column] = [report.devices.indexOf(initiator), report.devices.indexOf(target)];
  if (row < 0 || column < 0) return -1;
  const wanted = (row + (directed ? 0 : count)) * count + column;
  const runs = report.matrix.key_runs;
  for (let run = 0, key = 0, position = 0; run < runs.length; run += 2) {
    key += runs[run];
    if (wanted >= key && wanted < key + runs[run + 1]) return position + wanted - key;
    key += runs[run + 1];
    position += runs[run + 1];
  }
  return -1;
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
    worst: used.reduce((worst, { status }) =>
      Math.min(worst, BY_CONCERN.indexOf(status)), Infinity),
  };
}

const sorts = { directed: survey(true), undirected: survey(false) };
