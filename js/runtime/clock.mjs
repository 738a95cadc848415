// The clock of spans. It is copied, since tests replace it by a fake one.

/** A worklet has no `performance`. */
const source = globalThis.performance ?? Date;
const read = source.now.bind(source);

/** Returns microseconds. */
export const now = () => read() * 1000;

/** When that was zero, in microseconds since 1970. */
export const origin = (globalThis.performance?.timeOrigin ?? 0) * 1000;

const ticks = globalThis.process?.hrtime?.bigint;

/** Returns a time that the threads of a process agree on: in Node exactly, and in a browser to some microseconds. */
export const commonTime = ticks ? () => Number(ticks()) : () => origin + now();
