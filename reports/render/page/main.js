// Shows the page, and keeps it in step with the address.

/** The link of the view that the map was last drawn for. */
let drawnMap = "";
let wasOpen = false;

function showView() {
  const view = currentView();
  const heat = byId("heat");
  const map = linkTo({ ...view, ...CLOSED, choices: {} });
  const mapChanges = map !== drawnMap;
  const chosenByHand = byId("controls").contains(document.activeElement);
  // Redrawing the map or closing the pair would otherwise drop the keyboard's place.
  const returnsToMap = heat.contains(document.activeElement) ||
    (!chosenByHand && (wasOpen || (mapChanges && drawnMap !== "")));
  showControls(view);
  // First, since what stands above the map decides how much room it has.
  showSections(view);
  if (mapChanges) showHeatMap(view);
  drawnMap = map;
  showPair(view);
  showDevice(view);
  updateLinks(view);
  wasOpen = Boolean(view.pair || view.device);
  if (wasOpen) {
    revealPanel();
  } else if (returnsToMap) {
    /** @type {HTMLElement | null} */ (heat.querySelector("[tabindex='0']"))?.focus();
  }
}

function revealPanel() {
  const panel = byId(currentView().pair ? "pair" : "device");
  panel.focus({ preventScroll: true });
  panel.scrollIntoView();
}

showVerdict();
showFindings();
buildControls();
byId("page").hidden = false;
byId("plain").hidden = true;
try {
  showView();
  fitFindings();
} catch (error) {
  byId("plain").hidden = false;
  throw error;
}
byId("plain").remove();

// On a watcher's page, a newer report and a new run of this script take this one's place.
const life = new AbortController();
const untilReplaced = { signal: life.signal };
document.addEventListener("replaced", () => life.abort(), untilReplaced);

addEventListener("hashchange", showView, untilReplaced);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && wasOpen) location.hash = linkTo({ ...currentView(), ...CLOSED });
}, untilReplaced);
// A link to the pair that is already open changes no address, and should still lead there.
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (link && link.hash === location.hash && wasOpen) revealPanel();
}, untilReplaced);
// The scale's colours are computed, so they need drawing again for another theme or for paper.
for (const query of ["(prefers-color-scheme: dark)", "print"]) {
  matchMedia(query).addEventListener("change", () => showHeatMap(currentView()), untilReplaced);
}
// A phone's height changes as it scrolls, which must not move the map.
let drawnWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidth) showHeatMap(currentView());
  drawnWidth = innerWidth;
}, untilReplaced);
addEventListener("beforeprint", () => {
  for (const card of document.querySelectorAll("details")) card.open = true;
}, untilReplaced);
