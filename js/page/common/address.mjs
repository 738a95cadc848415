// All that a user has chosen is in the address: `#view/part/part?key=value`.

import { pushPlace } from "./place.mjs";

/** @typedef {Record<string, string | number | null | undefined>} Choices An empty one is taken out. */

/** The choices that hold for every view. */
const LASTING = ["metric", "fold", "from", "to"];

const halves = () => /** @type {string[]} */ (location.hash.match(/^#?([^?]*)\??(.*)/s)).slice(1);

/** Returns the view's name, and what follows it. */
export const viewPath = () => halves()[0].split("/");

/** @param {string} key */
export const chosen = (key) => new URLSearchParams(halves()[1]).get(key) ?? "";

/**
 * @param {string} key
 * @returns {number[]}
 */
export const chosenList = (key) => (chosen(key).match(/\d+/g) ?? []).map(Number);

/**
 * @param {(string | number)[]} path
 * @param {Choices} choices
 */
function spell(path, choices) {
  const given = Object.entries(choices).map(([key, value]) => [key, String(value ?? "")]);
  const query = String(new URLSearchParams(given.filter(([, value]) => value !== "")));
  return `#${path.join("/")}${query && "?"}${query}`;
}

/**
 * Returns the address of another view.
 * @param {(string | number)[]} path
 * @param {Choices} [choices]
 */
export const addressTo = (path, choices) => spell(path, { ...Object.fromEntries(LASTING.map((key) => [key, chosen(key)])), ...choices });

/**
 * Returns the address of this view with other choices.
 * @param {Choices} changes
 */
export const addressWith = (changes) => spell(viewPath(), { ...Object.fromEntries(new URLSearchParams(halves()[1])), ...changes });

/**
 * Records a choice that the view has already acted on.
 * @param {Choices} changes
 * @param {string} [gesture] changes in a row with the same one, such as typing, are one step for Back
 */
export function remember(changes, gesture) {
  const address = addressWith(changes);
  if (address === location.hash) return;
  if (gesture && history.state?.gesture === gesture) history.replaceState(history.state, "", address);
  else pushPlace({ gesture }, address);
}
