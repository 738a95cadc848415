// Which engine and which kind of thread this is. No other module asks.

const versions = globalThis.process?.versions;
const agent = globalThis.navigator?.userAgent ?? "";

/** Node, or an engine with its API. workerd can look like one, but has no files, threads or exit. */
export const isNodeLike = Boolean(versions?.node) && agent !== "Cloudflare-Workers";

export const isBun = Boolean(versions?.bun);

/** Deno's own API, if this is Deno. @type {any} */
export const deno = versions?.deno && Reflect.get(globalThis, "Deno");

export const engineName = isBun ? "bun" : deno ? "deno" : "node";

/** Deno's `worker_threads` may take one of these for the main thread. */
export const isWebWorker = "WorkerGlobalScope" in globalThis;

/** From Node 20.16 on. */
export const hasBuiltinModules = typeof globalThis.process?.getBuiltinModule === "function";

/** Bun and Deno claim an inspector, which cannot reach other threads. */
export const hasNodeInspector = !isBun && !deno && Boolean(globalThis.process?.features?.inspector);

/** A page or a frame, and not a worker. */
export const hasDocument = typeof document === "object";

/** Whether this is V8 before version 14, which Chrome has from 140 on. */
export const isBeforeV8_14 = parseInt(versions?.v8) < 14 || Number(/Chrome\/(\d+)/.exec(agent)?.[1]) < 140;

/** A browser has none. */
export const processId = globalThis.process?.pid;
