// The heat map's cells for one view: which pairs each holds, and what they add up to.

/** More rows or columns than this are shown by host, or else drawn without text. */
const MAX_LABELLED = 24;

/**
 * @typedef {object} Axis
 * @property {boolean} byHost
 * @property {string[]} names of hosts or devices
 * @property {string[]} labels
 * @property {number[]} places for each device of the report; -1 where it is filtered out
 */

/**
 * @param {string} host empty for all
 * @returns {Axis}
 */
function axisFor(host) {
  const count = report.devices.length;
  const byHost = !host && count > MAX_LABELLED && hosts.length > 1;
  const names = byHost ? hosts : mapOrder.filter((name) => !host || hostOf(name) === host);
  const placeOf = new Map(names.map((name, place) => [name, place]));
  return {
    byHost,
    names,
    labels: names.map((name) =>
      byHost ? hostLabel(name) : deviceLabel(name, Boolean(host) || hosts.length === 1)),
    places: report.devices.map((name) => placeOf.get(byHost ? hostOf(name) : name) ?? -1),
  };
}

/**
 * Whose a problem is: a device's, which fills a row or a column; that of no device; or that of the
 * pair itself, which a finding names.
 */
const OWNERS = { device: 0, nobody: 1, pair: 2 };

/** @param {Finding | undefined} finding */
function ownerOf(finding) {
  if (finding?.one_pair) return OWNERS.pair;
  return finding?.devices.length ? OWNERS.device : OWNERS.nobody;
}

class HeatCells {
  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.rows = axisFor(view.from);
    this.columns = axisFor(view.to);
    this.width = this.columns.names.length;
    this.height = this.rows.names.length;
    this.ofPairs = !this.rows.byHost && !this.columns.byHost;
    this.unit = view.metric === "bandwidth" ? "Gb/s" : view.metric === "latency" ? "µs" : "%";
    const size = this.width * this.height;
    this.pairs = new Uint32Array(size);
    this.passingPairs = new Uint32Array(size);
    this.ranks = new Uint8Array(size).fill(BY_CONCERN.length);
    this.passed = new Float64Array(size);
    this.failed = new Float64Array(size);
    /** The highest of OWNERS among a cell's problems. */
    this.owners = new Uint8Array(size);
    this.measures = measuresFor(view.metric, view.caseName);
    /** The worst figure among a cell's pairs; NaN where none has one. */
    this.figures = new Float64Array(size).fill(NaN);
    this.addPairs();
    this.lowest = this.figures.reduce((low, one) => (one < low ? one : low), Infinity);
    this.highest = this.figures.reduce((high, one) => (one > high ? one : high), -Infinity);
  }

  addPairs() {
    const { metric, caseName, directed } = this.view;
    const results = resultsFor(caseName);
    const owners = results.map(({ rank, finding }) =>
      hasProblem(BY_CONCERN[rank]) ? ownerOf(finding) : 0);
    /** @type {(cell: number, figure: number) => void} */
    const keepWorst = (cell, figure) => {
      const kept = this.figures[cell];
      if (Number.isNaN(kept) || (metric === "bandwidth" ? figure < kept : figure > kept)) {
        this.figures[cell] = figure;
      }
    };
    const passRank = BY_CONCERN.indexOf("cleared");
    forEachPair(directed, (initiator, target, position) => {
      let cell = this.cellOf(initiator, target);
      if (cell < 0 && !directed) cell = this.cellOf(target, initiator);
      if (cell < 0) return;
      const number = profileNumberAt(position);
      const { rank, passed, failed } = results[number];
      if (owners[number] > this.owners[cell]) this.owners[cell] = owners[number];
      this.pairs[cell]++;
      if (rank >= passRank) this.passingPairs[cell]++;
      this.ranks[cell] = Math.min(this.ranks[cell], rank);
      this.passed[cell] += passed;
      this.failed[cell] += failed;
      if (metric === "failures") keepWorst(cell, (100 * failed) / (passed + failed));
      for (const column of this.measures) keepWorst(cell, figureAt(column, position));
    });
  }

  /**
   * -1 if either device is filtered out.
   * @param {number} rowDevice
   * @param {number} columnDevice
   */
  cellOf(rowDevice, columnDevice) {
    const row = this.rows.places[rowDevice];
    const column = this.columns.places[columnDevice];
    return row >= 0 && column >= 0 ? row * this.width + column : -1;
  }

  /**
   * That of its worst pair; undefined if it holds none.
   * @param {number} cell
   * @returns {Present | undefined}
   */
  status(cell) {
    return BY_CONCERN[this.ranks[cell]];
  }

  /**
   * Whether it takes the colour of its status, and not that of its figure. A good speed in other
   * cases or pairs must not hide what fails, or gave no result.
   * @param {number} cell
   */
  showsStatus(cell) {
    const { metric } = this.view;
    if (metric === "status") return true;
    const status = this.status(cell) ?? "pass";
    if (Number.isNaN(this.figures[cell])) return status === "untested" || hasProblem(status);
    return hasFailures(status) || status === "incomplete";
  }

  /**
   * Whether it holds many pairs, and a finding names one of them.
   * @param {number} cell
   */
  holdsNamedPair(cell) {
    return !this.ofPairs && this.owners[cell] === OWNERS.pair;
  }

  /**
   * From 0, as good as the best, to 1. The scale starts at zero, so that noise stays pale.
   * @param {number} cell
   */
  badness(cell) {
    const figure = this.figures[cell];
    if (this.view.metric === "failures") return figure > 0 ? 0.25 + (0.75 * figure) / 100 : 0;
    return 1 - (this.view.metric === "bandwidth" ? figure / this.highest : this.lowest / figure);
  }

  /** @param {number} cell */
  figureText(cell) {
    const figure = this.figures[cell];
    if (this.view.metric !== "failures") return figureText(figure);
    return String(Number(figure.toPrecision(figure > 99 && figure < 100 ? 4 : 2)));
  }

  /**
   * @param {number} cell
   * @returns {PairName}
   */
  ends(cell) {
    const { directed } = this.view;
    const ends = [this.rows.names[Math.floor(cell / this.width)],
      this.columns.names[cell % this.width]];
    if (this.ofPairs && !directed) {
      ends.sort((left, right) => report.devices.indexOf(left) - report.devices.indexOf(right));
    }
    return { initiator: ends[0], target: ends[1], directed };
  }

  /** @param {number} cell */
  description(cell) {
    const title = pairTitle(this.ends(cell));
    const status = this.status(cell);
    if (!status) return `${title}: not planned`;
    const pairs = countOf(this.pairs[cell], pairNoun(this.view.directed));
    const parts = [this.ofPairs ? status :
      `${this.passingPairs[cell].toLocaleString("en")} of ${pairs} pass, worst: ${status}`,
    `${attemptsText(this.passed[cell], this.view.caseName)} passed, ` +
      `${this.failed[cell].toLocaleString("en")} failed`];
    if (this.holdsNamedPair(cell)) parts.push("a finding names one of these pairs");
    if (this.view.metric !== "status") {
      parts.push(Number.isNaN(this.figures[cell]) ? "not measured" :
        `${this.figureText(cell)} ${this.unit}`);
    }
    return `${title}: ${parts.join("; ")}`;
  }

  /**
   * Opens the pair, or the hosts into their devices.
   * @param {number} cell
   */
  link(cell) {
    const ends = this.ends(cell);
    if (this.ofPairs) return linkTo({ ...this.view, pair: ends });
    return linkTo({
      ...this.view,
      ...CLOSED,
      from: this.rows.byHost ? ends.initiator : this.view.from,
      to: this.columns.byHost ? ends.target : this.view.to,
    });
  }

  /** The worst cell, which the map brings into view and where the keyboard starts. */
  firstCell() {
    /** @type {(cell: number) => number} */
    const weight = (cell) => 2 * this.owners[cell] + (this.badness(cell) || 0);
    let worst = 0;
    for (let cell = 1; cell < this.ranks.length; cell++) {
      const better = this.ranks[cell] - this.ranks[worst];
      if (better < 0 || (better === 0 && weight(cell) > weight(worst))) worst = cell;
    }
    return worst;
  }

  /**
   * The next cell that holds a pair in the direction of an arrow key, or else the same one.
   * Undefined for any other key.
   * @param {number} cell
   * @param {string} key
   */
  neighbour(cell, key) {
    /** @type {Record<string, number[] | undefined>} */
    const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    const step = steps[key];
    if (!step) return undefined;
    let [row, column] = [Math.floor(cell / this.width), cell % this.width];
    for (;;) {
      row += step[0];
      column += step[1];
      if (row < 0 || row >= this.height || column < 0 || column >= this.width) return cell;
      if (this.pairs[row * this.width + column] > 0) return row * this.width + column;
    }
  }
}
