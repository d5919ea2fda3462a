// The table of devices, every device by host, and the inventory.

const deviceRows = report.sign_off.devices;

/** @type {Record<DeviceStanding, Present>} */
const DEVICE_TONES = {
  failing: "fail", degraded: "degraded", suspect: "suspect", "known-issue": "known-issue",
  affected: "incomplete", slow: "degraded", untested: "untested", incomplete: "incomplete",
  replaced: "replaced", cleared: "cleared", pass: "pass",
};

/**
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function gatheredBy(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(keyOf(item)) ?? [];
    group.push(item);
    groups.set(keyOf(item), group);
  }
  return groups;
}

/** "1 slow", "511 pass": worst first, as the rows are. */
function deviceCounts() {
  return [...gatheredBy(deviceRows, (row) => row.standing).values()].map((rows) => {
    const { standing } = rows[0];
    const count = badge(DEVICE_TONES[standing], `${rows.length.toLocaleString("en")} ${standing}`);
    const named = standing !== "pass" && rows.length <= 4 ? rows : [];
    return make("span", { class: "device-count" }, count,
      ...named.flatMap((row, index) =>
        [index > 0 ? ", " : " ", deviceName(row), lowestShare(row)]));
  });
}

/**
 * " at 75%", if it is slow.
 * @param {DeviceHealth} row
 */
function lowestShare(row) {
  const shares = [row.in, row.out].flatMap((one) => one?.slow ? one.of_like ?? [] : []);
  return shares.length > 0 && ` at ${wholePercent(Math.min(...shares))}`;
}

/** @param {DeviceHealth} row */
function deviceName({ device }) {
  return device.endsWith("/*") ? device : deviceLink(device);
}

/** @param {number} share */
function wholePercent(share) {
  return `${Math.round(100 * share)}%`;
}

/**
 * @param {DeviceBandwidth | undefined} figure
 * @param {boolean} withCase
 */
function bandwidthCell(figure, withCase) {
  if (!figure) return "";
  const share = figure.of_like;
  const bar = make("i");
  bar.style.width = `${Math.min(100, 100 * (share ?? 0))}%`;
  return make("span", { class: `bandwidth${figure.slow ? " low" : ""}` }, figureText(figure.gbps),
    share !== undefined && make("span", { class: "bar", "aria-hidden": "true" }, bar),
    share !== undefined && ` ${wholePercent(share)}`,
    withCase && make("small", { class: "quiet" }, ` ${figure.case}`));
}

/** @param {DeviceHealth} row */
function rateCell({ rate_gbps: rate, usual_rate_gbps: usual }) {
  if (rate === undefined) return "";
  return usual ? make("mark", {}, `${rate} of ${usual} Gb/s`) : `${rate} Gb/s`;
}

/**
 * Leaves out the columns that would be empty.
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
function filledTable(headings, rows) {
  const filled = headings.map((_, column) => rows.some((row) => row[column]));
  return tableOf(headings.filter((_, column) => filled[column]),
    rows.map((row) => row.filter((_, column) => filled[column])));
}

/** @param {DeviceHealth[]} rows */
function shownCases(rows) {
  return [...new Set(rows.flatMap((row) => [row.in?.case ?? [], row.out?.case ?? []].flat()))];
}

/** @param {DeviceHealth[]} rows */
function deviceTable(rows) {
  const withCase = shownCases(rows).length > 1;
  const headings = ["Device", "Standing", "In, Gb/s", "Out, Gb/s", "Firmware", "Rate", "Why"];
  return stacked(filledTable(headings,
    rows.map((row) => [deviceName(row), badge(DEVICE_TONES[row.standing], row.standing),
      bandwidthCell(row.in, withCase), bandwidthCell(row.out, withCase), row.firmware,
      rateCell(row), withArrows(row.reason ?? "")])));
}

function devicesSection() {
  if (deviceRows.length === 0) return [];
  const shown = report.sign_off.telling.map((index) => deviceRows[index]);
  const cases = shownCases(shown);
  const others = deviceRows.length - shown.length;
  const rest = others > 0 && make("details", { class: "not-printed" },
    make("summary", {}, `All ${countOf(deviceRows.length, "device")}`));
  if (rest) {
    rest.addEventListener("toggle", () => rest.append(deviceTable(deviceRows)), { once: true });
  }
  return [make("h2", {}, "Devices"),
    make("p", { class: "quiet" }, "Worst first.",
      cases.length > 0 && ` Each figure is the median ${cases.length === 1 ? `of ${cases[0]} ` : ""}` +
        "with the device's peers, and its share of what the devices like it reach.",
      others > 0 && ` The other ${others.toLocaleString("en")} are under “Every device”.`),
    deviceTable(shown), rest];
}

/** @param {DeviceHealth} row */
function nameOnHost({ device, host }) {
  return host ? device.slice(host.length + 1) : device;
}

/**
 * @param {DeviceHealth} row
 * @param {boolean} withName
 */
function deviceTile(row, withName) {
  const tone = DEVICE_TONES[row.standing];
  const figures = [row.in, row.out].map((one) => one ? figureText(one.gbps) : "–").join("/");
  const label = `${row.device}: ${row.standing}`;
  const link = deviceLink(row.device, "");
  link.className = `tile ${tone}`;
  link.title = label;
  link.setAttribute("aria-label", label);
  // The table above reaches each of them by keyboard.
  link.tabIndex = -1;
  return fill(link, withName && make("small", {}, nameOnHost(row)),
    `${MARKS[tone]} ${row.in || row.out ? figures : row.standing}`,
    row.guid && make("small", { class: "guid" }, row.guid));
}

/** A row for each host. Where the hosts name their devices alike, those names head the columns. */
function everyDeviceSection() {
  const [MAX_COLUMNS, HOSTS_IN_A_BLOCK] = [10, 16];
  const cut = report.sign_off.telling.length < deviceRows.length;
  if (!cut && !deviceRows.some((row) => row.guid)) return [];
  const { compare } = new Intl.Collator("en", { numeric: true });
  const rows = [...deviceRows].sort((left, right) => compare(left.device, right.device));
  const names = [...new Set(rows.map(nameOnHost))].sort(compare);
  const alike = names.length <= MAX_COLUMNS;
  const width = alike ? names.length : 8;
  const lines = [];
  for (const [host, own] of gatheredBy(rows, (row) => row.host)) {
    const places = alike ? names.map((name) => own.find((row) => nameOnHost(row) === name)) : own;
    for (let first = 0; first < places.length; first += width) {
      lines.push(make("tr", {}, make("th", { scope: "row" }, host), ...places
        .slice(first, first + width).map((row) => make("td", {}, row && deviceTile(row, !alike)))));
    }
  }
  const blocks = make("div", { class: "host-blocks" });
  for (let first = 0; first < lines.length; first += HOSTS_IN_A_BLOCK) {
    blocks.append(make("div", { class: "scrolls" }, make("table", { class: "hosts" },
      alike && make("thead", {}, make("tr", {}, make("td"),
        ...names.map((name) => make("th", { scope: "col" }, name)))),
      make("tbody", {}, ...lines.slice(first, first + HOSTS_IN_A_BLOCK)))));
  }
  byId("every-device").classList.toggle("only-printed", !cut);
  return [make("h2", {}, "Every device"),
    shownCases(rows).length > 0 && make("p", { class: "quiet" }, "Gb/s in/out."), blocks];
}

/** Devices that are the same in all that is known of them share a row. */
function inventorySection() {
  const MAX_NAMES = 6;
  /** @param {DeviceHealth} row */
  const facts = (row) => [row.model, row.firmware, row.driver, row.link_layer, row.pcie];
  const present = deviceRows.filter((row) => row.standing !== "replaced" && !row.device.endsWith("/*"));
  if (!present.some((row) => facts(row).some(Boolean))) return [];
  /** @param {DeviceHealth[]} rows */
  const onHosts = (rows) => {
    const count = new Set(rows.map((row) => row.host).filter(Boolean)).size;
    return count > 0 ? `on ${countOf(count, "host")}` : "";
  };
  const groups = [...gatheredBy(present,
    (row) => JSON.stringify([facts(row), row.rate_gbps, row.usual_rate_gbps])).values()]
    .sort((left, right) => right.length - left.length);
  return [make("h2", {}, "Inventory"),
    make("p", {}, `${countOf(present.length, "device")} ${onHosts(present)}`),
    filledTable(["Devices", "Model", "Firmware", "Driver", "Link", "PCIe", "Rate", "Which"],
      groups.map((rows) => [rows.length.toLocaleString("en"), ...facts(rows[0]), rateCell(rows[0]),
        rows.length > MAX_NAMES ? onHosts(rows) : rows.map((row) => row.device).join(", ")]))];
}

/** @param {string} device */
function deviceFacts(device) {
  const row = deviceRows.find((one) => one.device === device);
  if (!row) return undefined;
  const figures = row.bandwidth ?? [row.in ?? [], row.out ?? []].flat();
  return make("div", { id: "device-facts" }, make("h3", {}, "The device"),
    make("p", {}, badge(DEVICE_TONES[row.standing], row.standing), " ", withArrows(row.reason ?? "")),
    Boolean(row.model ?? row.firmware) && filledTable(["Model", "Firmware", "Rate", "PCIe", "GUID"],
      [[row.model, row.firmware, rateCell(row), row.pcie, row.guid]]),
    figures.length > 0 && filledTable(["Case", "Data", "Gb/s", "Its like", "Peers"],
      figures.map((one) => [one.case, one.direction, bandwidthCell(one, false),
        one.like_gbps !== undefined && figureText(one.like_gbps), String(one.peers)])));
}

addSection({ id: "devices", order: 15, build: devicesSection });
addSection({ id: "inventory", order: 75, build: inventorySection });
addSection({ id: "every-device", order: 95, build: everyDeviceSection });
addDevicePart(deviceFacts);
