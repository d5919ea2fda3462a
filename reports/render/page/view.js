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

const VIEW_NAMES =
  ["initiator", "target", "device", "pairs", "metric", "case", "from", "to", "all"];

const directedAtFirst = sorts.directed.worst <= sorts.undirected.worst;

/** The change that closes whatever is open. */
const CLOSED = { pair: undefined, device: "" };

/** @type {{ hash: string, view: View } | undefined} */
let lastView;

/** @returns {View} */
function currentView() {
  if (lastView?.hash !== location.hash) {
    lastView = { hash: location.hash, view: viewAt(location.hash) };
  }
  return lastView.view;
}

/**
 * Choices that this report does not have fall back to the default. A pair or a device that cannot
 * be found stays as it was typed.
 * @param {string} hash
 * @returns {View}
 */
function viewAt(hash) {
  const given = new URLSearchParams(hash.slice(1));
  /** @type {(name: string, valid: string[]) => string} */
  const oneOf = (name, valid) => valid.find((value) => value === given.get(name)) ?? "";
  /** @type {<T>(found: T[], otherwise: T) => T} */
  const onlyOne = (found, otherwise) => found.length === 1 ? found[0] : otherwise;
  const sort = oneOf("pairs", ["directed", "undirected"]);
  const caseName = oneOf("case", report.cases);
  const directed = sort ? sort === "directed" : caseView(caseName).directed ?? directedAtFirst;
  const [initiator, target, device, from, to] =
    ["initiator", "target", "device", "from", "to"].map((name) => given.get(name) ?? "");
  const typed = { initiator, target, directed };
  const pair = initiator && target ? onlyOne(pairsCalled(typed), typed) : undefined;
  const lone = pair ? "" : device || initiator || target;
  return {
    metric: /** @type {Metric} */ (oneOf("metric", Object.keys(METRICS)) || "status"),
    caseName,
    from: from && onlyOne(hostsCalled(from), ""),
    to: to && onlyOne(hostsCalled(to), ""),
    directed: pair?.directed ?? directed,
    pair,
    device: lone && onlyOne(devicesCalled(lone), lone),
    choices: Object.fromEntries([...given].filter(([name]) => !VIEW_NAMES.includes(name))),
  };
}

/** @param {View} view */
function linkTo(view) {
  const directed = view.pair?.directed ?? view.directed;
  const goesUnsaid = directed && (caseView(view.caseName).directed ?? directedAtFirst);
  const values = {
    initiator: view.pair?.initiator,
    target: view.pair?.target,
    device: view.pair ? "" : view.device,
    pairs: goesUnsaid ? "" : directed ? "directed" : "undirected",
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
 * What each link that viewLink() made changes.
 * @type {WeakMap<Element, Partial<View>>}
 */
const linkChanges = new WeakMap();

/**
 * A link that changes a part of the view, and keeps all else that is chosen when it is used.
 * @param {Partial<View>} change
 * @param {...Child} children
 */
function viewLink(change, ...children) {
  const link = make("a", { href: linkTo({ ...currentView(), ...change }) }, ...children);
  linkChanges.set(link, change);
  return link;
}

/** @param {View} view */
function updateLinks(view) {
  for (const link of document.querySelectorAll("a")) {
    // A chart gets only the address of a pair or a device.
    if (!linkChanges.has(link) && !byId("heat").contains(link)) {
      const { pair, device } = viewAt(link.getAttribute("href") ?? "");
      if (pair || device) linkChanges.set(link, { pair, device });
    }
    const change = linkChanges.get(link);
    if (change) link.setAttribute("href", linkTo({ ...view, ...change }));
  }
}

/**
 * @param {PairName} pair
 * @param {Child} text
 */
function pairLink({ initiator, target, directed }, text) {
  return viewLink({ pair: { initiator, target, directed } }, text);
}

/**
 * @param {string} device
 * @param {string} text
 */
function deviceLink(device, text = device) {
  const link = viewLink({ pair: undefined, device }, text);
  link.title = device;
  return link;
}

/**
 * To the map of that case.
 * @param {string} caseName
 * @param {string} text
 */
function caseLink(caseName, text = caseName) {
  return viewLink({ ...CLOSED, ...caseView(caseName) }, text);
}

function closeLink() {
  const link = viewLink(CLOSED, "Close (Esc)");
  link.className = "close";
  return link;
}

/** @param {string[][]} options each a value and its text */
function optionsOf(options) {
  return options.map(([value, text]) => make("option", { value }, text));
}

/**
 * @param {string} label
 * @param {string} name
 * @param {HTMLElement[]} options
 * @param {(value: string) => Partial<View>} change
 */
function choice(label, name, options, change) {
  const select = make("select", { name }, ...options);
  select.addEventListener("change", () => {
    location.hash = linkTo({ ...currentView(), ...CLOSED, ...change(select.value) });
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

/** Of many cases, those with problems come first, and variants stand under their case. */
function caseOptions() {
  /** @type {Map<string, string[][]>} */
  const groups = new Map([["with problems", []], ["", []]]);
  const many = report.cases.length > 12;
  for (const name of report.cases) {
    const troubled = sorts.directed.casesWithProblems.has(name) ||
      sorts.undirected.casesWithProblems.has(name);
    const family = familyOf(name) === name ? "" : familyOf(name);
    const group = many && troubled ? "with problems" : family;
    if (!groups.get(group)?.push([name, name])) groups.set(group, [[name, name]]);
  }
  return [...optionsOf([["", "all"]]), ...[...groups].flatMap(([label, options]) =>
    /** @type {HTMLElement[]} */ (label && options.length > 0 ?
      [make("optgroup", { label }, ...optionsOf(options))] : optionsOf(options)))];
}

function buildControls() {
  const hostOptions = () =>
    optionsOf([["", "all"], ...hosts.filter(Boolean).map((host) => [host, hostLabel(host)])]);
  const bothSorts = Math.max(sorts.directed.worst, sorts.undirected.worst) < Infinity;
  fill(byId("controls"),
    choice("Show", "metric", optionsOf(Object.entries(METRICS)),
      (value) => ({ metric: /** @type {Metric} */ (value) })),
    choice("Case", "case", caseOptions(), caseView),
    hosts.length > 1 && choice("Row host", "from", hostOptions(), (from) => ({ from })),
    hosts.length > 1 && choice("Column host", "to", hostOptions(), (to) => ({ to })),
    bothSorts && choice("Pairs", "pairs", optionsOf([
      ["directed", `directed (worst: ${BY_CONCERN[sorts.directed.worst]})`],
      ["undirected", `undirected (worst: ${BY_CONCERN[sorts.undirected.worst]})`],
    ]), (value) => ({ directed: value === "directed" })));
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
