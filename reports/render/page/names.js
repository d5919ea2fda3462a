// Names: short ones for the map's headings, and the full ones for what a reader has typed.

/**
 * Each word keeps the separator before it. A long word is cut where its digits begin and end.
 * @param {string} name
 */
function wordsOfName(name) {
  return (name.match(/[-._:]*[^-._:]+|[-._:]+$/g) ?? []).flatMap((word) =>
    word.length > 12 ? word.match(/\d+|\D+/g) ?? [] : [word]);
}

/**
 * @param {string[]} words
 * @param {(word: string, index: number, words: string[]) => boolean} isAlike
 */
function withoutAlikeWords(words, isAlike) {
  const kept = words.map((word, index) => !isAlike(word, index, words));
  const first = Math.max(0, kept.indexOf(true));
  if (!kept.includes(true)) return words.join("");
  // "gpu-07" reads better than "07".
  if (first > 0 && /^[-._:]*\d/.test(words[first]) && words[first - 1].length <= 6) {
    kept[first - 1] = true;
  }
  return words.map((word, index) => kept[index] ? word : "\0").join("")
    .replace(/^\0+[-._:]*|\0+$/g, "").replace(/\0+[-._:]*/g, "…");
}

/**
 * Leaves out what long names have in common, and never what tells them apart.
 * @param {string[]} names all different
 * @returns {Map<string, string>}
 */
function shortLabels(names) {
  const all = names.map(wordsOfName);
  /** @type {(word: string) => string} */
  const bare = (word) => word.replace(/^[-._:]+/, "");
  /** @type {Map<string, number>} */
  const uses = new Map();
  for (const words of all) {
    for (const word of new Set(words.map(bare))) uses.set(word, (uses.get(word) ?? 0) + 1);
  }
  /** @type {(word: string, index: number, words: string[]) => boolean} */
  const inAll = (word, index, words) => all.every((other) => other[index] === word) ||
    all.every((other) => other[other.length - words.length + index] === word);
  // A few names of another pattern, such as a login host's, must not keep the rest long.
  /** @type {typeof inAll} */
  const inMost = (word, index, words) => inAll(word, index, words) ||
    (/[a-z]{2}/i.test(word) && (uses.get(bare(word)) ?? 0) > Math.max(1, names.length / 2));
  let labels = names;
  /** @type {(longerThan: number, shorten: () => string[]) => void} */
  const attempt = (longerThan, shorten) => {
    if (names.length < 2 || labels.every((label) => label.length <= longerThan)) return;
    const shorter = shorten();
    if (new Set(shorter).size === names.length) labels = shorter;
  };
  attempt(12, () => all.map((words) => withoutAlikeWords(words, inAll)));
  attempt(18, () => all.map((words) => withoutAlikeWords(words, inMost)));
  attempt(18, () => {
    let same = 0;
    while (labels.every((label) => same < label.length && label[same] === labels[0][same])) same++;
    return same > 6 ? labels.map((label) => `…${label.slice(same - 3)}`) : labels;
  });
  return new Map(names.map((name, index) => [name, labels[index]]));
}

const hostLabels = shortLabels(hosts.filter(Boolean));
const portLabels = shortLabels([...new Set(report.devices.map((name) => shortName(name, true)))]);

/** @param {string} host */
function hostLabel(host) {
  return hostLabels.get(host) ?? (host || "(no host)");
}

/**
 * @param {string} device
 * @param {boolean} hostKnown
 */
function deviceLabel(device, hostKnown = hosts.length === 1) {
  const port = portLabels.get(shortName(device, true)) ?? device;
  return hostKnown || !hostOf(device) ? port : `${hostLabel(hostOf(device))}/${port}`;
}

/** Finds the hosts whose names would drown a sentence. */
const LONG_HOSTS = (() => {
  const long = hosts.filter((host) => host.length > 24 && hostLabel(host) !== host)
    .sort((left, right) => right.length - left.length)
    .map((host) => host.replace(/[^\w]/g, (sign) => `\\${sign}`));
  return long.length > 0 ? new RegExp(`(?<![\\w.-])(${long.join("|")})(?![\\w-])`) : undefined;
})();

/**
 * A sentence with arrows, and with the map's short names. On paper the names are whole.
 * @param {string} text
 */
function proseOf(text) {
  const parts = LONG_HOSTS ? text.split(LONG_HOSTS) : [text];
  return make("span", {}, ...parts.map((part, index) => index % 2 === 0 ? withArrows(part) :
    make("abbr", { title: part }, make("span", {}, hostLabel(part)))));
}

/**
 * By its name, or without its domain, or as the map labels it.
 * @param {string} typed
 */
function hostsCalled(typed) {
  if (hosts.includes(typed)) return [typed];
  return hosts.filter((host) => host.startsWith(`${typed}.`) || hostLabel(host) === typed);
}

/**
 * As on the command line: HOST/mlx5_5, mlx5_5, HOST/5 or 5.
 * @param {string} typed
 */
function devicesCalled(typed) {
  if (report.devices.includes(typed)) return [typed];
  const port = shortName(typed, true);
  const onHosts = hostOf(typed) ? hostsCalled(hostOf(typed)) : hosts;
  const among = report.devices.filter((device) => onHosts.includes(hostOf(device)));
  const named = among.filter((device) =>
    shortName(device, true) === port || deviceLabel(device, true) === port);
  return named.length > 0 ? named :
    among.filter((device) => /(\d+)(:\d+)?$/.exec(shortName(device, true))?.[1] === port);
}

/**
 * The report's pairs that two typed names can mean, the sort that was asked for first. At most 50.
 * @param {PairName} typed
 */
function pairsCalled({ initiator, target, directed }) {
  const targets = devicesCalled(target);
  for (const sort of [directed, !directed]) {
    /** @type {PairName[]} */
    const found = [];
    for (const from of devicesCalled(initiator)) {
      for (const to of found.length < 50 ? targets : []) {
        const pair = [[from, to], sort ? [from, to] : [to, from]]
          .map((ends) => ({ initiator: ends[0], target: ends[1], directed: sort }))
          .find((one) => positionOf(one) >= 0);
        if (pair) found.push(pair);
      }
    }
    if (found.length > 0) return found.slice(0, 50);
  }
  return [];
}
