// Shows the page, and keeps it in step with the address.

/** The link of the view that the map was last drawn for. */
let drawnMap = "";
let pairWasOpen = false;

function showView() {
  const view = currentView();
  const heat = byId("heat");
  const map = linkTo({ ...view, pair: undefined });
  // Redrawing the map or closing the pair would otherwise drop the keyboard's place.
  const returnsToMap = heat.contains(document.activeElement) ||
    (pairWasOpen && !byId("controls").contains(document.activeElement));
  showControls(view);
  if (map !== drawnMap) showHeatMap(view);
  drawnMap = map;
  showSections(view);
  showPair(view);
  pairWasOpen = Boolean(view.pair);
  if (view.pair) {
    revealPair();
  } else if (returnsToMap) {
    /** @type {HTMLElement | null} */ (heat.querySelector("[tabindex='0']"))?.focus();
  }
}

function revealPair() {
  byId("pair").focus({ preventScroll: true });
  byId("pair").scrollIntoView();
}

showVerdict();
showFindings();
buildControls();
byId("page").hidden = false;
showView();
byId("plain").remove();

addEventListener("hashchange", showView);
addEventListener("keydown", (event) => {
  const view = currentView();
  if (event.key === "Escape" && view.pair) location.hash = linkTo({ ...view, pair: undefined });
});
// A link to the pair that is already open changes no address, and should still lead there.
addEventListener("click", (event) => {
  const link = event.target instanceof Element && event.target.closest("a");
  if (link && link.hash === location.hash && pairWasOpen) revealPair();
});
// The scale's colours are computed, so they need drawing again for another theme or for paper.
for (const query of ["(prefers-color-scheme: dark)", "print"]) {
  matchMedia(query).addEventListener("change", () => showHeatMap(currentView()));
}
addEventListener("beforeprint", () => {
  for (const card of document.querySelectorAll("details")) card.open = true;
});
