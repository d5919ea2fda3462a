// The heat map's heading, body and legend.

/** @type {Partial<Record<Present, string>>} */
const MEANINGS = {
  failing: "failing now",
  suspect: "suspect: passes, but not yet often enough",
  "known-issue": "known issue",
  replaced: "card replaced",
  cleared: "cleared: passes again",
};

/**
 * @param {HeatCells} cells
 * @param {boolean} dense
 */
function heatLegend(cells, dense) {
  const { metric, caseName } = cells.view;
  const present = new Set(cells.ranks);
  /** @type {Child[]} */
  const keys = BY_CONCERN
    .filter((status, rank) =>
      present.has(rank) && (metric === "status" || status === "untested" || hasProblem(status)))
    .map((status) => {
      const text = MEANINGS[status] ?? status;
      if (!dense || hasProblem(status)) return badge(status, text);
      const swatch = make("i", { class: "swatch" });
      swatch.style.background = `var(--dense-${status})`;
      return make("span", {}, swatch, text);
    });
  if (byId("heat").querySelector(".named")) {
    keys.push(make("span", {}, make("i", { class: "swatch fail named" }),
      "a finding names a pair here"));
  }
  if (metric === "status") {
    const when = report.history ? ", in all runs" : "";
    keys.push(!dense && !byId("heat").querySelector(".compact") && make("span", {},
      cells.ofPairs ? `counts are ${attemptsNoun(caseName)} that passed${when}` :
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
    const shown = cells.measures.map((column) => report.cases[column.case_index]);
    if (!caseName && shown.some((name) => familyOf(name) !== name)) {
      keys.push(make("span", {},
        `of a case with variants, only the fastest: ${shown.join(", ")}`));
    }
  }
  const leftOut = report.matrix.measures_left_out;
  if (leftOut.length > 0 && (metric === "bandwidth" || metric === "latency")) {
    keys.push(make("span", {}, `no room in this page for the figures of ${leftOut.join(", ")}`));
  }
  const shortened = hosts.find((host) => host && hostLabel(host) !== host);
  return [...keys, make("span", {}, dense ? "blank: not planned" : "· not planned"),
    shortened && make("span", {}, `names are shortened: ${hostLabel(shortened)} is ${shortened}`)];
}

/** @param {View} view */
function showHeatMap(view) {
  const cells = new HeatCells(view);
  const noun = cells.ofPairs ? pairNoun(view.directed) : "host";
  const oneHost = hosts.length === 1 && hosts[0];
  /** @type {(host: string) => string} */
  const side = (host) => host ? hostLabel(host) : "all hosts";
  fill(byId("map-title"), `${METRICS[view.metric]} by ${noun}`, oneHost && ` on ${oneHost}`,
    (view.from || view.to) && `: ${side(view.from)} ${view.directed ? "→" : "↔"} ${side(view.to)}`);
  fill(byId("map-direction"),
    view.directed ? "Row → column: the initiator (row) posts to the target (column). " :
      "Undirected pairs, each shown once: both ends send, or the direction is unknown. ",
    report.topology.length > 0 && "In the order of rails and switches. ",
    cells.ofPairs ? "Click a cell to open its pair. " :
      "A cell shows its worst pair; click it to see the devices. ",
    (view.from || view.to) && viewLink({ ...CLOSED, from: "", to: "" }, "All hosts"));
  if (!cells.pairs.some(Boolean)) {
    fill(byId("heat"), make("p", {}, badge("untested"), " No pair was planned or tested here."));
    fill(byId("legend"));
    return;
  }
  const dense = Math.max(cells.width, cells.height) > MAX_LABELLED;
  byId("first-screen").classList.toggle("wide-map", !dense && cells.width > 9);
  const map = dense ? heatCanvas(cells) : heatTable(cells);
  fill(byId("heat"), map);
  if (!dense) fitHeatTable(map, hasProblem(cells.status(cells.firstCell()) ?? "pass"));
  fill(byId("legend"), ...heatLegend(cells, dense));
}
