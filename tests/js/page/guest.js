/** Instantiates a module, with as much of WASI as the interpreter sample needs. */
export async function load(url) {
  const fd_write = (_, vectors, count, written) => {
    const words = new Uint32Array(instance.exports.memory.buffer);
    words[written / 4] = 0;
    for (let index = 0; index < count; index++) words[written / 4] += words[vectors / 4 + 2 * index + 1];
    return 0;
  };
  const { instance, module } = await WebAssembly.instantiateStreaming(fetch(url), {
    wasi_snapshot_preview1: { fd_write },
  });
  return { exports: instance.exports, module };
}
