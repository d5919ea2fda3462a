// How a file adds its part to the page. The build finds every .js and .css file of this folder, and
// main.js calls the parts once all of them are loaded.

/**
 * @typedef {object} Section
 * @property {string} id of its element
 * @property {number} order 0 to 9 stand above the heat map, on the first screen. Below it, 20 is
 *   the pairs with problems, 80 the versions and 90 the run itself.
 * @property {(view: View) => Child[]} build the section is hidden while this gives nothing
 * @property {(view: View) => string} [key] it is built again whenever this changes
 */

/** @type {Section[]} */
const pageSections = [];
/** @type {((pair: PairName, view: View) => Child)[]} */
const pairParts = [];
/** @type {((device: string, view: View) => Child)[]} */
const deviceParts = [];

/** @param {Section} section */
function addSection(section) {
  pageSections.push(section);
}

/**
 * For the view of one pair.
 * @param {(typeof pairParts)[number]} build
 */
function addPairPart(build) {
  pairParts.push(build);
}

/**
 * For the view of one device, which deviceLink() opens.
 * @param {(typeof deviceParts)[number]} build
 */
function addDevicePart(build) {
  deviceParts.push(build);
}

/**
 * The key that each section was last built for.
 * @type {Map<string, string>}
 */
const builtSections = new Map();

/** @param {View} view */
function showSections(view) {
  pageSections.sort((left, right) => left.order - right.order);
  for (const { id, order, build, key } of pageSections) {
    if (!builtSections.has(id)) {
      byId(order < 10 ? "above-map" : "below-map").append(make("section", { id }));
    }
    const wanted = key?.(view) ?? "";
    if (builtSections.get(id) === wanted) continue;
    builtSections.set(id, wanted);
    // Shown first, so that a chart can measure its room.
    byId(id).hidden = false;
    byId(id).hidden = !fill(byId(id), ...build(view)).hasChildNodes();
  }
}
