// Makes a span of each test of `node --test`, Vitest and Jest, with no change to the tests.

/** @import { Fn, Span } from "./types.mjs" */
import { thread } from "./dump.mjs";
import { isObject, patch } from "./engine.mjs";
import { recentContexts } from "./realms.mjs";
import { beginSpan, endSpan, forgetSpan, inSpan, suspendSpan } from "./spans.mjs";
import { labelOf } from "./timeline.mjs";

/** The runners' states that are watched. */
const watched = new WeakSet();

/**
 * @param {string | undefined} file
 * @param {any} test
 * @param {(test: any) => any} outerOf
 */
function labelOfTest(file, test, outerOf) {
  const path = process.getBuiltinModule("node:path");
  const names = [];
  // The outermost stands for the file.
  for (let each = test; outerOf(each); each = outerOf(each)) names.unshift(each.name);
  if (file) names.unshift(path.relative(".", file).replaceAll(path.sep, "/"));
  return labelOf(names.join(" > "), "test");
}

/** Node's runner calls each test's function through this method. */
function watchNodeTests() {
  const { AsyncResource } = process.getBuiltinModule("node:async_hooks");
  patch(AsyncResource.prototype, "runInAsyncScope", (run, test, args) => {
    if (test?.constructor?.name !== "Test" || args[0] !== test.fn || !test.parent || test.skipped)
      return run.apply(test, args);
    const label = labelOfTest(test.loc?.file ?? process.argv[1], test, (each) => each.parent);
    /** @type {Fn} */
    const done = args[3];
    if (typeof done !== "function") return inSpan(label, "test", () => run.apply(test, args));
    const span = beginSpan(label);
    args[3] = (/** @type {unknown} */ error) => (endSpan(span, Boolean(error)), done(error));
    try {
      return run.apply(test, args);
    } catch (error) {
      endSpan(span, true);
      throw error;
    } finally {
      suspendSpan(span, "test");
    }
  });
}

/** Jest announces these like any other test. @param {any} test */
const isSkipped = (test) => [test.mode, test.status].some((word) => word === "skip" || word === "todo");

/**
 * Follows the property in which a runner's `state` has the test that runs.
 * @param {any} state
 * @param {string} key
 * @param {(test: any) => string | false} labelIfTest
 * @param {(test: any) => boolean} hasFailed
 */
function follow(state, key, labelIfTest, hasFailed) {
  if (!isObject(state) || watched.has(state)) return;
  watched.add(state);
  /** @type {any} */
  let current;
  /** @type {Span | undefined} */
  let span;
  const set = (/** @type {any} */ test) => {
    if (test === current) return;
    if (span && isSkipped(current)) forgetSpan(span);
    else if (span) endSpan(span, hasFailed(current));
    const label = test && !isSkipped(test) && labelIfTest(test);
    [current, span] = [test, label ? beginSpan(label) : undefined];
    // The runner says which test began last, and not which goes on.
    if (span) span.isShared = Boolean(test.concurrent);
    thread.seekTest = span ? undefined : seekVitest;
    thread.epoch++;
  };
  set(Reflect.get(state, key));
  Object.defineProperty(state, key, { get: () => current, set, enumerable: true, configurable: true });
}

/** @param {any} global */
function seekVitest(global = globalThis) {
  const outerOf = (/** @type {any} */ task) => task.suite ?? (task === task.file ? undefined : task.file);
  const label = (/** @type {any} */ task) =>
    task.type === "test" && labelOfTest(task.file?.filepath, task, outerOf);
  follow(global.__vitest_worker__, "current", label, (task) => task.result?.state === "fail");
}

/** @param {any} global */
function seekJest(global) {
  const key = Object.getOwnPropertySymbols(global).find(
    ({ description }) => description === "JEST_STATE_SYMBOL",
  );
  const file = () => global[Symbol.for("$$jest-matchers-object")]?.state?.testPath;
  const label = (/** @type {any} */ test) => labelOfTest(file(), test, (each) => each.parent);
  follow(key && global[key], "currentlyRunningTest", label, (test) => test.errors?.length > 0);
}

export function watchTests() {
  watchNodeTests();
  // Vitest may replace its state while an instance lives on.
  thread.seekTest = seekVitest;
  thread.seekRunner = () => {
    for (const global of [globalThis, ...recentContexts.map((context) => context.deref())]) {
      if (global) [seekVitest, seekJest].forEach((seek) => seek(global));
    }
  };
}
