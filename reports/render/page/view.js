// What the reader has chosen. All of it lives in the address's fragment, so every view is a link.

/**
 * @typedef {object} View
 * @property {Metric} metric
 * @property {string} caseName empty for all
 * @property {string} from the host of the rows; empty for all
 * @property {string} to the host of the columns
 * @property {boolean} directed which sort of pairs the map shows
 * @property {PairName | undefined} pair the one that is open
 * @property {string} device the one that is open, unless a pair is; empty for none
 * @property {Record<string, string>} choices the rest of the address, which sections may use
 */

/** @type {Record<Metric, string>} */
const METRICS = {
  status: "Status", failures: "Failure rate", bandwidth: "Bandwidth", latency: "Latency",
};

const VIEW_NAMES = ["initiator", "target", "device", "pairs", "metric", "case", "from", "to", "all"];

const directedAtFirst = sorts.directed.worst <= sorts.undirected.worst;

/**
 * Values that this report does not have fall back to the default.
 * @returns {View}
 */
function currentView() {
  const given = new URLSearchParams(location.hash.slice(1));
  /** @type {(name: string, valid: string[]) => string} */
  const oneOf = (name, valid) => valid.find((value) => value === given.get(name)) ?? "";
  const sort = oneOf("pairs", ["directed", "undirected"]);
  const directed = sort ? sort === "directed" : directedAtFirst;
  const [initiator, target] = [given.get("initiator"), given.get("target")];
  return {
    metric: /** @type {Metric} */ (oneOf("metric", Object.keys(METRICS)) || "status"),
    caseName: oneOf("case", report.cases),
    from: oneOf("from", hosts),
    to: oneOf("to", hosts),
    directed,
    pair: initiator && target ? { initiator, target, directed } : undefined,
    device: initiator && target ? "" : given.get("device") ?? "",
    choices: Object.fromEntries([...given].filter(([name]) => !VIEW_NAMES.includes(name))),
  };
}

/** @param {View} view */
function linkTo(view) {
  const directed = view.pair?.directed ?? view.directed;
  const values = {
    initiator: view.pair?.initiator,
    target: view.pair?.target,
    device: view.pair ? "" : view.device,
    pairs: directed && directedAtFirst ? "" : directed ? "directed" : "undirected",
    metric: view.metric === "status" ? "" : view.metric,
    case: view.caseName,
    from: view.from,
    to: view.to,
    ...view.choices,
  };
  const fragment = new URLSearchParams();
  for (const [name, value] of Object.entries(values)) if (value) fragment.set(name, value);
  // An empty fragment would scroll to the top of the page.
  return `#${fragment.toString() || "all"}`;
}

/**
 * @param {PairName} pair
 * @param {string} text
 */
function pairLink({ initiator, target, directed }, text) {
  const pair = { initiator, target, directed };
  return make("a", { href: linkTo({ ...currentView(), pair }) }, text);
}

/**
 * @param {string} device
 * @param {string} text
 */
function deviceLink(device, text = device) {
  return make("a", { href: linkTo({ ...currentView(), pair: undefined, device }) }, text);
}

/**
 * @param {string} label
 * @param {string} name
 * @param {string[][]} options each a value and its text
 * @param {(value: string) => Partial<View>} change
 */
function choice(label, name, options, change) {
  const select = make("select", { name }, ...options.map(([value, text]) =>
    make("option", { value }, text)));
  select.addEventListener("change", () => {
    location.hash = linkTo({ ...currentView(), pair: undefined, ...change(select.value) });
  });
  return make("label", {}, label, select);
}

/**
 * A case that ran on only one sort of pair would look untested on the other.
 * @param {string} caseName
 * @returns {Partial<View>}
 */
function caseView(caseName) {
  const directed = sorts.directed.cases.has(caseName);
  return directed === sorts.undirected.cases.has(caseName) ? { caseName } : { caseName, directed };
}

function buildControls() {
  /** @type {(names: string[]) => string[][]} */
  const allOr = (names) => [["", "all"], ...names.filter(Boolean).map((name) => [name, name])];
  const bothSorts = Math.max(sorts.directed.worst, sorts.undirected.worst) < Infinity;
  fill(byId("controls"),
    choice("Show", "metric", Object.entries(METRICS),
      (value) => ({ metric: /** @type {Metric} */ (value) })),
    choice("Case", "case", allOr(report.cases), caseView),
    hosts.length > 1 && choice("Row host", "from", allOr(hosts), (from) => ({ from })),
    hosts.length > 1 && choice("Column host", "to", allOr(hosts), (to) => ({ to })),
    bothSorts && choice("Pairs", "pairs", [
      ["directed", `directed (worst: ${BY_CONCERN[sorts.directed.worst]})`],
      ["undirected", `undirected (worst: ${BY_CONCERN[sorts.undirected.worst]})`],
    ], (value) => ({ directed: value === "directed" })));
}

/** @param {View} view */
function showControls(view) {
  /** @type {Record<string, string>} */
  const values = {
    metric: view.metric, case: view.caseName, from: view.from, to: view.to,
    pairs: view.directed ? "directed" : "undirected",
  };
  for (const select of byId("controls").querySelectorAll("select")) {
    select.value = values[select.name];
  }
}
