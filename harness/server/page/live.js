// Keeps a served page current with no reload, and says when it is not. The server adds this to the
// stored page. All addresses are relative, so that a proxy may put the page under any folder.
"use strict";
(() => {
  const PAUSE_MS = 1000;
  const STATUS_MS = 5000;
  const PAGE_MS = 60000;
  const OLD_TITLE = "NOT CURRENT: ";

  const live = /** @type {HTMLElement} */ (document.getElementById("live"));
  const line = /** @type {HTMLElement} */ (live.querySelector("p"));
  let shownPage = live.dataset.page;
  let title = document.title;
  let lastAnswer = new Date();
  document.body.prepend(live);

  /**
   * @param {"ready" | "not-ready" | "old"} state
   * @param {string} text
   */
  function say(state, text) {
    document.documentElement.dataset.live = state;
    if (line.textContent !== text) line.textContent = text;
    document.title = state === "old" ? OLD_TITLE + title : title;
  }

  /**
   * @param {string} address
   * @param {number} limit in milliseconds
   */
  async function ask(address, limit) {
    const patience = new AbortController();
    setTimeout(() => patience.abort(), limit);
    const answer = await fetch(address, { cache: "no-cache", signal: patience.signal });
    if (!answer.ok) throw new Error(answer.statusText);
    return answer;
  }

  /**
   * The elements of a sort, each under a name that it keeps from one report to the next.
   * @param {string} selector
   */
  function named(selector) {
    /** @type {Map<string, HTMLElement>} */
    const found = new Map();
    for (const element of document.querySelectorAll(selector)) {
      const label = element.id || element.getAttribute("name") || element.getAttribute("href") ||
        element.querySelector("summary")?.textContent?.replace(/\d+/g, "") || element.tagName;
      let name = `${element.closest("section")?.id} ${label}`;
      while (found.has(name)) name += "+";
      found.set(name, /** @type {HTMLElement} */ (element));
    }
    return found;
  }

  /** The address holds the reader's pair and filters. This gives a way to restore the rest. */
  function readersPlace() {
    const FOCUSED = "a, select, summary, section, canvas";
    const { scrollX, scrollY } = window;
    const cards = named("details");
    const tables = named(".scrolls");
    const shifts = new Map([...tables].map(([name, table]) => [name, table.scrollLeft]));
    const focused = [...named(FOCUSED)].find(([, one]) => one === document.activeElement)?.[0];
    return () => {
      for (const [name, card] of named("details")) {
        card.toggleAttribute("open", (cards.get(name) ?? card).hasAttribute("open"));
      }
      for (const [name, table] of named(".scrolls")) {
        table.scrollLeft = shifts.get(name) ?? 0;
        const button = table.nextElementSibling;
        if (button instanceof HTMLButtonElement && tables.get(name)?.dataset.unfolded) button.click();
      }
      named(FOCUSED).get(focused ?? "")?.focus({ preventScroll: true });
      scrollTo(scrollX, scrollY);
    };
  }

  /** @param {Document} next */
  function show(next) {
    const restore = readersPlace();
    const nextLive = /** @type {HTMLElement} */ (next.getElementById("live"));
    nextLive.remove();
    // In a block, its names do not meet those of the script that ran before.
    const script = document.createElement("script");
    const source = next.querySelector("script:not([type])");
    script.textContent = `"use strict"; {\n${source?.textContent ?? ""}}`;
    source?.remove();
    document.dispatchEvent(new Event("replaced"));
    for (const node of [...document.body.childNodes]) if (node !== live) node.remove();
    document.head.querySelector("style")?.replaceWith(...next.head.querySelectorAll("style"));
    document.body.append(...next.body.childNodes, script);
    shownPage = nextLive.dataset.page;
    title = next.title;
    restore();
  }

  // A new page would take away what the reader is copying or choosing from.
  function isReaderBusy() {
    const choosing = CSS.supports("selector(:open)") && document.querySelector("select:open");
    return Boolean(choosing) || getSelection()?.type === "Range";
  }

  /** @param {{ old: string, problem: string }} status */
  function tell({ old, problem }) {
    // A pass must not stand beside a problem that the report does not know of.
    const outdated = old || (document.querySelector("#verdict .banner.pass") && problem);
    if (outdated) {
      say("old", `This page is not current: ${outdated}`);
    } else if (problem) {
      say("not-ready", `Not ready: ${problem}`);
    } else {
      say("ready", "Ready. This page keeps itself current.");
    }
  }

  async function update() {
    /** @type {{ page: string, old: string, problem: string }} */
    const status = await (await ask("live.json", STATUS_MS)).json();
    lastAnswer = new Date();
    tell(status);
    if (status.page === shownPage) return;
    if (isReaderBusy()) {
      line.append(" (A newer report waits while you select.)");
      return;
    }
    const text = await (await ask(".", PAGE_MS)).text();
    show(new DOMParser().parseFromString(text, "text/html"));
    tell(status);
  }

  async function keepCurrent() {
    for (;;) {
      try {
        await update();
      } catch {
        say("old", "This page is not current: the watcher cannot be reached. " +
          `Its last answer came at ${lastAnswer.toLocaleString()}.`);
      }
      // A browser slows the timers of a page that is out of sight.
      await new Promise((resume) => {
        setTimeout(resume, PAUSE_MS);
        document.onvisibilitychange = resume;
      });
    }
  }

  keepCurrent();
})();
