// What outlasts a reload. A browser may refuse storage to a file, and then nothing does.

/** @typedef {"localStorage" | "sessionStorage"} Store */

/**
 * @param {Store} store
 * @param {string} key
 * @returns {any} null if there is none
 */
export function stored(store, key) {
  try {
    return JSON.parse(window[store].getItem(`wasm-tally:${key}`) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {Store} store
 * @param {string} key
 * @param {unknown} value
 */
export function putInStorage(store, key, value) {
  try {
    window[store].setItem(`wasm-tally:${key}`, JSON.stringify(value));
  } catch {
    // The page works without it.
  }
}
