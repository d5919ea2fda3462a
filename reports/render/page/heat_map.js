// The heat map's heading, body and legend.

/**
 * @param {HeatCells} cells
 * @param {boolean} dense
 */
function heatLegend(cells, dense) {
  const { metric } = cells.view;
  const present = new Set(cells.ranks);
  /** @type {Child[]} */
  const keys = BY_CONCERN
    .filter((status, rank) => present.has(rank) && (metric === "status" || status !== "pass"))
    .map((status) => dense && (status === "pass" || status === "untested") ?
      make("span", {}, make("i", { class: `swatch dense-${status}` }), status) : badge(status));
  if (metric === "status") {
    keys.push(!dense && cells.width <= 12 && make("span", {},
      cells.ofPairs ? "counts are attempts that passed" :
        `counts are ${pairNoun(cells.view.directed)}s that pass`));
  } else if (cells.lowest > cells.highest) {
    keys.push(make("strong", {}, "Not measured in this selection."));
  } else {
    const [best, worst] = metric === "failures" ? ["0", "100"] :
      metric === "bandwidth" ? [figureText(cells.highest), "0"] :
        [figureText(cells.lowest), "more"];
    keys.push(make("span", {}, `${best} `, make("i", { class: "swatch scale" }),
      `${worst} ${cells.unit}, the worst in each cell`),
    make("span", {}, dense ? make("i", { class: "swatch dense-untested" }) : "– ", "not measured"));
  }
  const leftOut = report.matrix.measures_left_out;
  if (leftOut.length > 0 && (metric === "bandwidth" || metric === "latency")) {
    keys.push(make("span", {}, `no room in this page for the figures of ${leftOut.join(", ")}`));
  }
  return [...keys, make("span", {}, dense ? "blank: not planned" : "· not planned")];
}

/** @param {View} view */
function showHeatMap(view) {
  const cells = new HeatCells(view);
  const noun = cells.ofPairs ? pairNoun(view.directed) : "host";
  const oneHost = hosts.length === 1 && hosts[0];
  fill(byId("map-title"), `${METRICS[view.metric]} by ${noun}`, oneHost && ` on ${oneHost}`,
    (view.from || view.to) && `: ${view.from || "all hosts"} ${view.directed ? "→" : "↔"} ` +
      (view.to || "all hosts"));
  fill(byId("map-direction"),
    view.directed ? "Row → column: the initiator (row) posts to the target (column). " :
      "Undirected pairs, each shown once: both ends send, or the direction is unknown. ",
    report.topology.length > 0 && "In the order of rails and switches. ",
    cells.ofPairs ? "Click a cell to open its pair. " :
      "A cell shows its worst pair; click it to see the devices. ",
    (view.from || view.to) &&
      make("a", { href: linkTo({ ...view, from: "", to: "", pair: undefined }) }, "All hosts"));
  if (!cells.pairs.some(Boolean)) {
    fill(byId("heat"), make("p", {}, badge("untested"), " No pair was planned or tested here."));
    fill(byId("legend"));
    return;
  }
  const dense = Math.max(cells.width, cells.height) > MAX_LABELLED;
  fill(byId("heat"), dense ? heatCanvas(cells) : heatTable(cells));
  fill(byId("legend"), ...heatLegend(cells, dense));
}
