// Where the user was in each entry of the history. Back and a reload restore that; a link does not carry it.

import { putInStorage, stored } from "./storage.mjs";

/**
 * @typedef {object} Place
 * @property {[left: number, top: number][]} scrolls those of the page, and then of each part that scrolls
 * @property {Record<string, any>} notes what the view has to add
 */

const PLACES_STORED = 50;

/** @type {Map<string, Place>} */
const places = new Map(stored("sessionStorage", "places"));
/** The entry whose view is on the screen. */
let shownEntry = "";
/** @type {Place["notes"]} */
let notes = {};
/** @type {(() => void)[]} */
const waiting = [];

const scrollers = () => [document.documentElement, ...document.querySelectorAll("main .scrolls")];

/** @returns {string} */
function currentEntry() {
  if (!history.state?.entry) history.replaceState({ ...history.state, entry: Math.random().toString(36) }, "");
  return history.state.entry;
}

function savePlace() {
  if (!shownEntry) return;
  places.delete(shownEntry);
  places.set(shownEntry, { scrolls: scrollers().map((each) => [each.scrollLeft, each.scrollTop]), notes: structuredClone(notes) });
}

function runWaiting() {
  for (const action of waiting.splice(0)) action();
}

/**
 * Runs `action` once what is being drawn is on the page. A restored place overrides any scrolling that it does.
 * @param {() => void} action
 */
export function whenShown(action) {
  waiting.push(action);
  requestAnimationFrame(runWaiting);
}

/** Returns the notes of this entry, for a view to read and to change. */
export const placeNotes = () => notes;

/**
 * Adds an entry for the view that is on the screen.
 * @param {object} state
 * @param {string} address
 */
export function pushPlace(state, address) {
  savePlace();
  history.pushState(state, "", address);
  shownEntry = currentEntry();
}

/** Call it before drawing another entry's view. It returns a function to call when that is on the page. */
export function changePlace() {
  savePlace();
  const entry = currentEntry();
  const place = places.get(entry);
  [shownEntry, notes] = ["", structuredClone(place?.notes ?? {})];
  return () => {
    shownEntry = entry;
    runWaiting();
    const all = scrollers();
    place?.scrolls.forEach(([left, top], position) => all[position]?.scrollTo(left, top));
  };
}

// The browser would restore the scrolling before the view is drawn.
history.scrollRestoration = "manual";
addEventListener("pagehide", () => {
  savePlace();
  putInStorage("sessionStorage", "places", [...places].slice(-PLACES_STORED));
});
