// The types that the other modules share.

/** @typedef {(...args: any[]) => any} Fn */

/**
 * What one instrumented module has counted in this thread.
 * @typedef {object} Tally
 * @property {string} id
 * @property {Set<Counters>} instances
 * @property {ArrayBuffer} [weights] The section that spans need, unless an earlier release instrumented it.
 * @property {ArrayBuffer} [heap] The one that their peaks need.
 * @property {import("./meter.mjs").Layout} [layout] What those say, once a span has needed it.
 * @property {boolean} missedTrap
 */

/**
 * One instance's counts. They outlive it, and cells are kept as JSON.
 * @typedef {object} Counters
 * @property {() => string} [read] It keeps the cells alive, so it is there only while they may change.
 * @property {Storage} [storage] The same holds for this.
 * @property {import("./meter.mjs").Meter} [meter] Where spans last read it, if they have since it woke.
 * @property {number} id
 * @property {Tally} [tally]
 * @property {string} cells The last reading, while there is no `read`.
 * @property {string} baseline
 * @property {Map<string, number>} traps How often each trap happened, by its JSON fields.
 * @property {Crossing[]} crossings
 * @property {number} [link] The number by which call paths in other instances know it.
 * @property {boolean} [callsOthers] Whether it can call another instance, or has done so through JS.
 * @property {boolean} [callsUncounted] Whether it can call one that has no counters, with no JS in between.
 * @property {boolean} [hasLostTarget] Whether a function that it remembers in a table was replaced there.
 */

/**
 * An instance's cells: their memory or what reads one, their number and, with call paths, the cell that says how many
 * after it are in use. With live blocks, also the cell that says which further ones to save, and what begins a new search for a peak.
 * @typedef {{ source: WebAssembly.Memory | Fn, count: number, extent?: number, blocks?: number, clearHigh?: Fn }} Storage
 */

/**
 * How an instance's cells have changed.
 * @typedef {object} Change
 * @property {number[]} cells Each cell, rising, and then its change.
 * @property {Map<string, number>} rows The calls of each target, by its count's cell, a comma and its key.
 * @property {number} instructions NaN if edges are not counted.
 * @property {Map<number, number>} [live] The changes of those cells that are live bytes.
 * @property {Peak} [peak] Unless those were never more than at first.
 */

/** @typedef {{ bytes: number, cells: Map<number, number> }} Peak The same when their sum was highest, with that sum. */

/** @typedef {Map<Counters, Change>} Changes */

/**
 * A span that has begun.
 * @typedef {object} Span
 * @property {string} label The JSON fields that say what it is called.
 * @property {number} started
 * @property {Changes} changes
 * @property {Map<Counters, Map<string, number>>} traps
 * @property {boolean} isUnread Whether an instance could not be read for it.
 * @property {boolean} isShared Whether it overlaps another that is asynchronous.
 * @property {string} [suspendedAs] Its family, once it goes on while other code runs.
 */

/**
 * How often JS called a function of an instance, or the instance called an import that is JS.
 * @typedef {object} Crossing
 * @property {number} function
 * @property {number} calls
 * @property {number} due After so many calls, the next reads the memory for the timeline.
 * @property {number} stride The calls between two readings.
 * @property {number} readAt
 * @property {import("./callers.mjs").Sampler} [sampler]
 */

/**
 * What `wasm-tally record` adds: it swaps each module for an instrumented one, and samples time.
 * @typedef {object} Recorder
 * @property {(module: Found) => Uint8Array | undefined} swapNow Returns nothing if it cannot be instrumented.
 * @property {(module: Found) => Promise<Uint8Array | undefined>} swapLater
 * @property {(why: string, module?: Found) => void} miss Says why wasm, or that module, runs uncounted.
 * @property {() => void} begin Called before instrumented code may run.
 * @property {(isRoutine?: boolean) => void} save Called after the counts have been saved. That `isRoutine` if it is done at each turn.
 * @property {(wasStopped: boolean) => void} restart Called by `start`.
 * @property {() => void} stop Called by `stop`.
 * @property {(module: WebAssembly.Module) => void} [noteUncounted] Called before a module without counters is instantiated.
 * @property {{ include: string[], exclude: string[] }} filter
 * @property {string} [folder] Where dumps go.
 */

/**
 * A module that the program compiles.
 * @typedef {object} Found
 * @property {Uint8Array<ArrayBuffer>} bytes A copy.
 * @property {string} origin The path or URL of its file or, if it `isInlined`, of the script that compiled it.
 * @property {boolean} isInlined
 * @property {string} [script] The path or URL of the script that compiled it, if its functions have no names.
 * @property {string} storage The one that this engine needs.
 */

/**
 * A compiled module.
 * @typedef {object} Source
 * @property {boolean} isInstrumented
 * @property {Tally} [tally] Known once it has an instance.
 * @property {string} [url] Its name in stack traces, once a trap has shown it.
 * @property {Uint32Array} [bodies] Where each function's body begins, if the bytes were seen.
 * @property {Uint8Array<ArrayBuffer> | WebAssembly.Module} [startless] A twin that does not run its start function.
 * @property {boolean} [isInert] Whether it has no code and no imports, so that it can call nothing.
 * @property {boolean} [passesFunctions] Whether its types can hold a function, or it is linked dynamically.
 * @property {string[]} [functionImports] Each as its module, a NUL and its name, if the bytes were seen.
 * @property {Found} [found] What it was swapped for.
 * @property {string} [place] The origin of that.
 * @property {WebAssembly.Module} [roomless] A twin with counters in globals, once memories have run out.
 * @property {unknown} [options] What it was compiled with.
 */

/**
 * An instance whose calls are watched: an instrumented one, or one that imports from such.
 * @typedef {object} Scope
 * @property {Source} source
 * @property {Crossing[]} crossings
 * @property {number} [lastImport] The highest index of a function that it was given.
 * @property {() => void} [clearPending] Forgets the indirect call that a trap cut short.
 * @property {(path: number) => number} [swapPath] Sets the call path that is running, and returns what it was.
 * @property {(caller: number) => void} [setCaller] Says where the blocks that it allocates next come from.
 * @property {Counters} counters
 * @property {() => string} [read] Reads its cells, if it has any.
 * @property {Storage} [storage] Where those are.
 * @property {WebAssembly.Memory} [memory] Its own, if a timeline shows that.
 * @property {Set<Scope>} group Those that can call each other with no JS in between, this one included.
 * @property {boolean} [isExposed] Whether code that is not watched can call it.
 * @property {number} settledIn The `thread.epoch` in which its outermost calls need no preparing.
 * @property {number} [wokenIn] The round of `sleep.mjs` in which its group last woke.
 */

/** @typedef {{ url: string, function: number, offset: number }} Frame */

/**
 * What saves this thread's counts, where that is not left to the program.
 * @typedef {object} Host
 * @property {() => void} enter Called before the outermost call into wasm.
 * @property {() => boolean} leave Called after it. Tells whether it can do without both until `thread.epoch` changes.
 * @property {() => void} saveProvisional Saves the counts so far, marked as incomplete.
 * @property {() => void} keepStretch Called by `start` after `stop`, whose counts are to stay.
 * @property {() => void} beforeBlocking Called before an import that may block the thread.
 */

/**
 * Where a thread was stopped in wasm. Without a tally, that is not known.
 * @typedef {{ tally?: Tally, frame?: Frame } & Partial<RunningPath>} Interruption
 */

/**
 * The call path that an instance is on.
 * @typedef {{ counters: Counters, path: number }} RunningPath
 */

/**
 * What a dump says beside the counts.
 * @typedef {object} Circumstances
 * @property {string} [doubt] Why the counts are not exact, if the caller knows a reason.
 * @property {Interruption} [interruption]
 * @property {object} [run] When the process began, and how it ended.
 */

export {};
