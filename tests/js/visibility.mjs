// Functions that run inside a page, in any browser. Each must stand alone, since only its text is sent.

/** Describes each text that is cut off, has no size, or is a number that was broken. */
export function findUnreadable() {
  const faults = [];
  if (document.documentElement.scrollWidth > document.documentElement.clientWidth + 1) faults.push("the page scrolls sideways");
  const bounds = new Map([[document.body, { left: 0, right: document.documentElement.clientWidth }]]);
  /** Returns what the text in `element` must stay within, or nothing if the user can pan to it. */
  function boundsOf(element) {
    if (!bounds.has(element)) {
      const [outer, { overflowX }, box] = [boundsOf(element.parentElement), getComputedStyle(element), element.getBoundingClientRect()];
      const isPanned = element.matches(".flow") || (element.matches(".listing") && innerWidth >= 700);
      const confines = overflowX !== "visible" || element.matches("td, th, .card, .tiles > div");
      bounds.set(element, !outer || isPanned ? null : confines ? { left: Math.max(outer.left, box.left), right: Math.min(outer.right, box.right) } : outer);
    }
    return bounds.get(element);
  }

  const [texts, range] = [document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), document.createRange()];
  for (let node; (node = texts.nextNode()); ) {
    const [element, text] = [node.parentElement, node.data];
    if (!text.trim() || element.closest("script, noscript, title, option, [hidden]")) continue;
    range.setStart(node, text.length - text.trimStart().length);
    // Only a line of source in a table may lose its end.
    range.setEnd(node, element.matches("td code") ? Math.min(10, text.trimEnd().length) : text.trimEnd().length);
    const [rows, within] = [[...range.getClientRects()].filter(({ width }) => width > 0), boundsOf(element)];
    // Where a row wraps, the space there hangs over its end.
    const slack = rows.length > 1 ? 8 : 1;
    if (rows.length === 0 || getComputedStyle(element).visibility !== "visible") faults.push(`not shown: ${text}`);
    else if (within && rows.some(({ left, right }) => left < within.left - 1 || right > within.right + slack)) faults.push(`cut off: ${text}`);
    else if (element.matches("td.figure, td.share, dd") && rows.some(({ top }) => top > rows[0].top + 4)) faults.push(`broken: ${text}`);
    else if (element.matches(".line > .text") && rows[0].top > element.parentElement.getBoundingClientRect().top + 10) faults.push(`below its counts: ${text.trim()}`);
  }
  return faults;
}

/**
 * Visits each tab of the page, each tab within those, and the `further` addresses. Returns, by address,
 * the errors there and what `inspect` finds.
 */
export async function tour(inspect, further) {
  const [main, found, errors] = [document.querySelector("main"), {}, []];
  let onChange;
  addEventListener("error", ({ message }) => (errors.push(message), onChange()));
  addEventListener("unhandledrejection", ({ reason }) => (errors.push(String(reason)), onChange()));
  new MutationObserver(() => onChange()).observe(main, { attributeFilter: ["data-address"] });
  const tabs = () => [...document.querySelectorAll("nav.tabs a")].map((link) => link.getAttribute("href"));
  const addresses = new Set([...tabs(), ...further]);
  for (const address of addresses) {
    await new Promise((resolve) => ((onChange = resolve), (location.hash = address)));
    // A drawing may wait for the next frame.
    await new Promise(requestAnimationFrame);
    found[address] = [...errors.splice(0), ...(main.textContent.trim() ? inspect() : ["it is empty"])];
    tabs().forEach((each) => addresses.add(each));
  }
  return found;
}
