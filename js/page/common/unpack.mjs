// Reads what `report/src/views/page/document.rs` wrote.

/**
 * @param {string} id that of the element which holds it
 * @returns {Promise<any>}
 */
export function unpack(id) {
  const text = atob(document.getElementById(id)?.textContent ?? "");
  const bytes = new Uint8Array(text.length).map((_, position) => text.charCodeAt(position));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
