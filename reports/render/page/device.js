// One device in full: its findings, and its result with each peer.

/**
 * @typedef {object} PeerResult
 * @property {PairName} pair
 * @property {number} position
 */

/**
 * By peer: its pairs as initiator, as target, and with no direction.
 * @param {string} device
 */
function pairsByPeer(device) {
  const own = report.devices.indexOf(device);
  /** @type {Map<number, (PeerResult | undefined)[]>} */
  const peers = new Map();
  for (const directed of [true, false]) {
    forEachPair(directed, (from, to, position) => {
      if (from !== own && to !== own) return;
      const peer = from === own ? to : from;
      const ways = peers.get(peer) ?? [];
      const pair = { initiator: report.devices[from], target: report.devices[to], directed };
      ways[directed ? Number(from !== own) : 2] = { pair, position };
      peers.set(peer, ways);
    });
  }
  return [...peers].sort((left, right) => left[0] - right[0])
    .map(([peer, ways]) => ({ peer: report.devices[peer], ways }));
}

/**
 * @param {ReturnType<typeof pairsByPeer>} peers
 * @param {string} caseName empty for all
 */
function peersOf(peers, caseName) {
  const results = resultsFor(caseName);
  const columns = measuresFor("bandwidth", caseName);
  /** @type {(one: PeerResult | undefined) => number} */
  const rank = (one) => one ? results[profileNumberAt(one.position)].rank : BY_CONCERN.length;
  const ways = ["As initiator", "As target", "Undirected"].map((title, way) => {
    const ranks = peers.map((one) => rank(one.ways[way]));
    const counts = BY_CONCERN.map((_, wanted) => ranks.filter((one) => one === wanted).length);
    return { title, way, counts };
  }).filter(({ counts }) => counts.some(Boolean));
  /** @param {PeerResult | undefined} one */
  const cell = (one) => {
    if (!one) return "";
    const figures = columns.map((column) => figureAt(column, one.position)).filter(Boolean);
    return make("span", {}, pairLink(one.pair, badge(BY_CONCERN[rank(one)])),
      figures.length > 0 && ` ${figureText(Math.min(...figures))} Gb/s`);
  };
  /** @type {(one: (typeof peers)[number]) => number} */
  const worst = (one) => Math.min(...ways.map(({ way }) => rank(one.ways[way])));
  const rows = [...peers].sort((left, right) => worst(left) - worst(right)).map((one) =>
    [deviceLink(one.peer, deviceLabel(one.peer)), ...ways.map(({ way }) => cell(one.ways[way]))]);
  const headings = ["Peer", ...ways.map(({ way }) => ["To it", "From it", "Undirected"][way])];
  return make("div", { id: "peers" },
    make("h3", {}, `With its ${countOf(peers.length, "peer")}`, caseName && `, in ${caseName}`),
    ...ways.map(({ title, counts }) => make("p", { class: "tally" }, `${title}:`,
      ...counts.map((count, at) =>
        count > 0 && badge(BY_CONCERN[at], `${count.toLocaleString("en")} ${BY_CONCERN[at]}`)))),
    folded(tableOf(headings, rows), "peers", () => false));
}

/** @param {View} view */
function showDevice(view) {
  const { device } = view;
  const panel = byId("device");
  panel.hidden = !device;
  if (!device) {
    fill(panel);
    return;
  }
  const heading = make("div", { class: "heading" }, make("h2", { id: "device-title" }, device),
    report.synthetic_notice && make("span", { class: "badge synthetic" }, "SYNTHETIC"),
    closeLink());
  if (!report.devices.includes(device)) {
    const meant = devicesCalled(device).slice(0, 50);
    fill(panel, heading, make("p", {}, meant.length > 0 ? "Several devices have that name." :
      "This report has no result of that device."),
    make("p", { class: "links" }, ...meant.map((name) => deviceLink(name))));
    return;
  }
  const peers = pairsByPeer(device);
  fill(panel, heading,
    ...report.findings.filter((finding) => finding.devices.includes(device)).slice(0, 10)
      .map((finding) => findingCard(finding, false)),
    ...deviceParts.map((build) => build(device, view)),
    peers.length > 0 ? peersOf(peers, view.caseName) : make("p", {}, "It is in no pair."));
}
