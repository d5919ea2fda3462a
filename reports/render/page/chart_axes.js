// The axes of a chart: where a value lies, which values get a tick, and how they are written.

/**
 * @typedef {object} ChartAxis
 * @property {string} label
 * @property {"linear" | "log2" | "log10" | "time" | "category"} [scale] linear by default. Times
 *   are milliseconds since 1970, shown in UTC. A category is an index into `names`. A logarithmic
 *   axis has no place for a value of zero or less.
 * @property {string} [unit] "bytes" writes 4096 as "4 KiB". Any other follows the label.
 * @property {string[]} [names]
 * @property {number[]} [include] values to make room for, so that two charts can share a range
 */

/**
 * @typedef {object} AxisLayout
 * @property {(value: number) => number} share 0 at the axis's start and 1 at its end
 * @property {{ value: number, text: string }[]} ticks
 */

const DAY_MS = 86400e3;

/** @param {number} bytes */
function byteSizeText(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  let power = 0;
  // 1500 stays as it is: "1.46 KiB" could not be typed back into a command.
  while (power + 1 < units.length && bytes > 0 && bytes % 1024 ** (power + 1) === 0) power++;
  return `${bytes / 1024 ** power} ${units[power]}`;
}

/**
 * A value with its unit, as a sentence would have it.
 * @param {ChartAxis} axis
 * @param {number} value
 */
function axisValueText(axis, value) {
  if (axis.scale === "category") return axis.names?.[value] ?? "";
  if (axis.scale === "time") return new Date(value).toISOString().slice(0, 16).replace("T", " ");
  if (axis.unit === "bytes") return byteSizeText(value);
  const number = value.toLocaleString("en", Math.abs(value) >= 100 ?
    { maximumFractionDigits: 0, useGrouping: false } : { maximumSignificantDigits: 3 });
  return axis.unit ? `${number} ${axis.unit}` : number;
}

/** @param {ChartAxis} axis */
function axisTitle({ label, unit, scale }) {
  const notes = [scale === "time" ? "UTC" : unit !== "bytes" && unit, scale === "log10" && "log scale"];
  const shown = notes.filter(Boolean).join(", ");
  return shown ? `${label} (${shown})` : label;
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} step
 */
function multiplesBetween(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: Math.max(count, 0) },
    (_, index) => Number(((first + index) * step).toPrecision(15)));
}

/**
 * The least of 1, 2, 5, 10, 20... that is at least `least`.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(least));
  return decade * ([1, 2, 5].find((factor) => decade * factor >= least) ?? 10);
}

/**
 * @param {number} low
 * @param {number} high
 * @param {number} room
 */
function timeTicks(low, high, room) {
  const least = (high - low) / room;
  const minutes = [1, 5, 15, 30, 60, 180, 360, 720, 1440, 2880, 10080, 20160];
  const step = minutes.map((count) => count * 60e3).find((one) => one >= least) ??
    roundStep(least / DAY_MS) * DAY_MS;
  const values = multiplesBetween(low, high, step);
  return (values.length > 0 ? values : [low]).map((value, index) => {
    const moment = new Date(value);
    const day = moment.toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });
    const clock = moment.toISOString().slice(11, 16);
    if (high - low > 300 * DAY_MS) return { value, text: moment.toISOString().slice(0, 10) };
    if (value % DAY_MS === 0) return { value, text: day };
    return { value, text: index === 0 ? `${day} ${clock}` : clock };
  });
}

/**
 * Where the ticks of a numeric axis are, and where it starts and ends.
 * @param {ChartAxis} axis
 * @param {number} low
 * @param {number} high
 * @param {number} room
 * @param {boolean} upright
 */
function numberTicks(axis, low, high, room, upright) {
  if (axis.scale === "log2") {
    const [first, last] = [Math.log2(low), Math.log2(high)];
    const every = [1, 2, 3, 4, 6, 8, 12, 20].find((step) => (last - first) / step <= room) ?? 40;
    const values = multiplesBetween(first, last, every).map((power) => 2 ** power);
    return { low, high, values: values.length > 1 ? values : [...new Set([low, high])] };
  }
  if (axis.scale === "log10") {
    const first = Math.floor(Math.log10(low));
    const last = Math.max(Math.ceil(Math.log10(high)), first + 1);
    const powers = multiplesBetween(first, last, Math.ceil((last - first) / (room + 2)));
    return { low: 10 ** first, high: 10 ** last, values: powers.map((power) => 10 ** power) };
  }
  // Heights start at zero, so that half the speed looks like half.
  const start = upright ? Math.min(low, 0) : low;
  const step = roundStep((high - start || 1) / room);
  const end = upright ? Math.max(Math.ceil(high / step - 1e-9), 1) * step : high;
  return { low: start, high: end, values: multiplesBetween(start, end, step) };
}

/**
 * @param {ChartAxis} axis
 * @param {number} value
 */
function hasPlaceOn(axis, value) {
  return Number.isFinite(value) && (value > 0 || !axis.scale?.startsWith("log"));
}

/**
 * @param {ChartAxis} axis
 * @param {number[]} values
 * @param {number} room about how many ticks fit
 * @param {boolean} upright
 * @returns {AxisLayout}
 */
function layOutAxis(axis, values, room, upright) {
  if (axis.scale === "category") {
    const names = axis.names ?? [];
    const every = Math.ceil(names.length / room);
    return {
      share: (index) => (index + 0.5) / names.length,
      ticks: names.map((text, value) => ({ value, text })).filter(({ value }) => value % every === 0),
    };
  }
  const placed = [...values, ...(axis.include ?? [])].filter((value) => hasPlaceOn(axis, value));
  const least = placed.reduce((a, b) => Math.min(a, b), placed[0] ?? 1);
  const most = placed.reduce((a, b) => Math.max(a, b), least);
  const warp = axis.scale?.startsWith("log") ? Math.log : Number;
  /** @type {(low: number, high: number) => AxisLayout["share"]} */
  const between = (low, high) => (value) =>
    low === high ? 0.5 : (warp(value) - warp(low)) / (warp(high) - warp(low));
  if (axis.scale === "time") return { share: between(least, most), ticks: timeTicks(least, most, room) };

  const { low, high, values: marked } = numberTicks(axis, least, most, room, upright);
  const text = axis.unit === "bytes" ? byteSizeText : (/** @type {number} */ value) =>
    value.toLocaleString("en", { maximumSignificantDigits: 7, useGrouping: value >= 1e4 });
  return { share: between(low, high), ticks: marked.map((value) => ({ value, text: text(value) })) };
}
