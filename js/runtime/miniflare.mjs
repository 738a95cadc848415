// Has a recording reach workerd under Miniflare, and so under Wrangler and their Vitest pool.
//
// workerd takes its modules from its configuration, so they are swapped there, and `workerd.mjs` is added to each Worker.

/** @import { ChildProcess } from "node:child_process" */
/** @import { NodeRecorder, Settings } from "./node-recorder.mjs" */
import { patch } from "./engine.mjs";
import { hookBinaries } from "./hooks.mjs";
import { isChosen } from "./origins.mjs";
import { survey } from "./survey.mjs";
import { WORKER_SETTINGS } from "./workerd-link.mjs";
import { WorkerdOutput } from "./workerd-output.mjs";

const KEY = "wasm-tally miniflare";
const SELF = `process[Symbol.for("${KEY}")]`;
const BUNDLE = /[/\\]miniflare[/\\]dist[/\\]src[/\\]index\.js$/;
/** Miniflare's own services have other names. */
const USER_SERVICE = "core:user:";
/** As for `serve`, a route keeps no numbers or long words, nor any that the program lacks. */
const WORD = /(?<=[/"'`])[A-Za-z][\w.-]{0,23}(?=[/"'`?])/g;

/**
 * Miniflare offers no hook, so two calls are added to its text. If it lacks their places, `record` finds workerd unreached.
 * @param {string} text
 */
const withCalls = (text) =>
  text
    .replace(/^function serializeConfig\((\w+)\) \{/m, `$& ${SELF}?.prepare($1);`)
    .replace(
      /(?<=await )this\.#sharedOpts(\.core)?\.unsafeModuleFallbackService(?=\()/g,
      `(${SELF}?.watchFallback($&) ?? $&)`,
    );

export class Miniflares {
  /** Copied, since tests replace its functions by mocks. */
  #fs = { ...process.getBuiltinModule("node:fs") };
  #settings;
  #recorder;
  /** The configurations that have yet to get a workerd. */
  #prepared = 0;

  /**
   * @param {Settings} settings
   * @param {NodeRecorder} recorder
   */
  constructor(settings, recorder) {
    this.#settings = settings;
    this.#recorder = recorder;
    patch(process.getBuiltinModule("node:fs"), "readFileSync", (read, self, args) => {
      const contents = read.apply(self, args);
      if (!BUNDLE.test(args[0] instanceof URL ? args[0].href : typeof args[0] === "string" ? args[0] : ""))
        return contents;
      Object.defineProperty(process, Symbol.for(KEY), { value: this });
      return typeof contents === "string" ? withCalls(contents) : Buffer.from(withCalls(String(contents)));
    });
  }

  /** @param {any} config What `workerd.capnp` calls a `Config`. */
  prepare(config) {
    this.#prepared++;
    for (const service of config.services ?? []) {
      if (service.worker && service.name?.startsWith(USER_SERVICE))
        service.worker = this.#prepareWorker(service.worker);
    }
  }

  /**
   * Swaps the modules that workerd asks for later, as it does under Vitest.
   * @param {(...args: unknown[]) => Response | Promise<Response>} serve
   */
  watchFallback(serve) {
    return async (/** @type {unknown[]} */ ...args) => {
      const response = await serve(...args);
      const text = response?.status === 200 ? await response.clone().text() : "";
      const module = text.includes('"wasm"') && JSON.parse(text);
      if (!Array.isArray(module.wasm)) return response;
      const path = process.getBuiltinModule("node:path").resolve("/", module.name.split("?")[0]);
      const wasm = [...this.#swap(Uint8Array.from(module.wasm), path)];
      return Reflect.construct(response.constructor, [JSON.stringify({ ...module, wasm })]);
    };
  }

  /** @param {ChildProcess} child Any that has been started. */
  notice(child) {
    const isWorkerd = child.spawnargs[1] === "serve" && child.spawnargs.includes("--control-fd=3");
    if (this.#prepared === 0 || !isWorkerd || !child.stdout) return;
    this.#prepared--;
    new WorkerdOutput(this.#settings.folder, this.#recorder).filter(child.stdout);
    this.#recorder.noteReached(Number(child.pid), "workerd");
  }

  /**
   * @param {Uint8Array<ArrayBuffer>} bytes
   * @param {string} origin
   */
  #swap(bytes, origin) {
    const found = { bytes, origin, isInlined: false, storage: "memory" };
    return (survey(bytes).isCountable && isChosen(origin) && this.#recorder.swapNow(found)) || bytes;
  }

  /**
   * Returns a copy with counters, since Miniflare may use parts of the `given` one again.
   * @param {any} given
   */
  #prepareWorker(given) {
    const { bindings = [], modules: own = [] } = given;
    if (bindings.some((/** @type {any} */ each) => each.workerLoader))
      this.#recorder.miss("a Worker can load others, whose wasm cannot be recorded");
    // Only the syntax of service workers has these, and its console does not reach the output.
    if (bindings.some((/** @type {any} */ each) => each.wasmModule && isChosen(each.name)))
      this.#recorder.miss("a Worker has a module as a binding, and only imported ones can be recorded");
    const isPython = own.some((/** @type {any} */ each) => each.pythonModule !== undefined);
    if (isPython) this.#recorder.miss("a Worker in Python ran, whose wasm cannot be recorded");
    if (isPython || own.length === 0) return given;

    /** @type {any[]} */
    const modules = own.map((/** @type {any} */ each) =>
      each.wasm ? { ...each, wasm: this.#swap(each.wasm, each.name) } : each,
    );
    const [, folder, main] = /^(.*\/|)(.*)$/s.exec(modules[0].name) ?? [];
    const from = JSON.stringify(`./${main}`);
    const entry = `import "./wasm-tally.js"; import * as main from ${from}; export * from ${from};
      export default wasmTally[Symbol.for("wasm-tally")](main);`;
    const hooks = hookBinaries.map((wasm, index) => ({ name: `${folder}wasm-tally-${index}.wasm`, wasm }));
    const imports = hooks.map(
      (_, index) => `import wasmTallyHook${index} from "./wasm-tally-${index}.wasm";`,
    );
    const texts = modules.map((each) => each.esModule ?? each.commonJsModule ?? "");
    const ours = [
      { name: `${folder}wasm-tally.mjs`, esModule: entry },
      { name: `${folder}wasm-tally.js`, esModule: imports.join("") + this.#runtimeFor(texts) },
    ];
    return { ...given, modules: [...ours, ...modules, ...hooks] };
  }

  /** @param {string[]} texts The Worker's own. */
  #runtimeFor(texts) {
    const words = new Set(
      texts.flatMap((text) => text.match(WORD) ?? []).filter((word) => !/(\d.*){3}/.test(word)),
    );
    const name = crypto.randomUUID();
    const settings = JSON.stringify({ name, filter: this.#settings.filter, words: [...words] });
    const hooks = hookBinaries.map((bytes, index) => `["${bytes}", wasmTallyHook${index}]`);
    const runtime = this.#fs.readFileSync(this.#settings.workerdScript, "utf8");
    return `globalThis.${WORKER_SETTINGS} = { ...${settings}, hooks: [${hooks}] };\n${runtime}`;
  }
}
