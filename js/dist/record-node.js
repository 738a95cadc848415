// What `wasm-tally record -- COMMAND` has every process and worker of Node, Deno and Bun load first.
// Generated from js/runtime/record-node.mjs by `npm run build`.

if (typeof WebAssembly === "object") (() => {
"use strict";
(function() {
	// runtime/bun.mjs
	const withPreload = (options) => ({
		...options,
		preload: [...new Set([__filename, options?.preload ?? []].flat())]
	});
	function reachBun(finish) {
		globalThis.Worker = new Proxy(Worker, { construct: (original, [file, options], newTarget) => Reflect.construct(original, [file, withPreload(options)], newTarget) });
		try {
			Reflect.get(Object(process.getBuiltinModule("bun:test")), "afterAll")(finish);
		} catch {}
	}
	// runtime/clock.mjs
	const source = globalThis.performance ?? Date;
	const read$1 = source.now.bind(source);
	const now = () => read$1() * 1e3;
	const origin = (globalThis.performance?.timeOrigin ?? 0) * 1e3;
	const ticks = globalThis.process?.hrtime?.bigint;
	const commonTime = ticks ? () => Number(ticks()) : () => origin + now();
	// runtime/engine.mjs
	const PREFIX = "wasm-tally:";
	function realmOf({ WebAssembly, Promise, Object }) {
		return {
			api: WebAssembly,
			Promise,
			Object,
			Module: WebAssembly.Module,
			Instance: WebAssembly.Instance,
			Table: WebAssembly.Table,
			Global: WebAssembly.Global,
			compile: WebAssembly.compile,
			compileStreaming: WebAssembly.compileStreaming,
			instantiate: WebAssembly.instantiate,
			moduleExports: WebAssembly.Module.exports,
			tableGet: WebAssembly.Table.prototype.get,
			tableSet: WebAssembly.Table.prototype.set,
			globalValue: WebAssembly.Global.prototype.valueOf
		};
	}
	const native = realmOf(globalThis);
	function isA(name, value) {
		return typeof value === "object" && Object.prototype.toString.call(value) === `[object WebAssembly.${name}]`;
	}
	function isObject(value) {
		return typeof value === "object" && value !== null || typeof value === "function";
	}
	function patch(owner, name, apply, part = "value") {
		const original = owner && Object.getOwnPropertyDescriptor(owner, name)?.[part];
		if (original) Object.defineProperty(owner, name, { [part]: new Proxy(original, { apply }) });
	}
	function patchConstructor({ api }, name, construct) {
		const original = Reflect.get(api, name);
		if (!original) return;
		const proxy = new Proxy(original, { construct });
		Object.defineProperty(api, name, { value: proxy });
		Object.defineProperty(original.prototype, "constructor", { value: proxy });
	}
	function patchAsync(realm, name, call) {
		patch(realm.api, name, (_, __, args) => realm.Promise.resolve(call(...args)));
	}
	function hasMultiMemory() {
		return WebAssembly.validate(Uint8Array.of(0, 97, 115, 109, 1, 0, 0, 0, 5, 5, 2, 0, 0, 0, 0));
	}
	const [OWNER, CHANGED, LIVE, AT_HIGH] = [
		1,
		2,
		3,
		5
	];
	const HEAP_RECORD = 2 ** 30;
	function findPeak(change, [highAt, firstRecord, size], read) {
		const touched = new Map();
		let hasHigh = false;
		for (let at = 0; at < change.cells.length; at += 2) {
			const [cell, field] = [change.cells[at], (change.cells[at] - firstRecord) % size];
			hasHigh ||= cell === highAt;
			if ((field === CHANGED || field === LIVE) && Math.floor(read(cell - field + OWNER) / 2 ** 32) === HEAP_RECORD) touched.set(cell - field, field === LIVE ? change.cells[at + 1] : 0);
		}
		const [live, added] = [new Map(), new Map()];
		for (const [record, difference] of touched) {
			const hasChangedSince = read(record + CHANGED) > read(highAt);
			live.set(record + LIVE, difference);
			added.set(record + LIVE, difference + (hasChangedSince ? read(record + AT_HIGH) - read(record + LIVE) : 0));
		}
		change.live = live;
		change.peak = hasHigh ? higher(void 0, added) : void 0;
	}
	function addPeaks(first, second, isAfter) {
		if (!isAfter) return { peak: second.peak ? higher(first.peak, second.peak.cells) : first.peak };
		const peak = second.peak ? higher(first.peak, addCells(first.live, second.peak.cells)) : first.peak;
		return {
			live: second.live ? addCells(first.live, second.live) : first.live,
			peak
		};
	}
	function higher(peak, cells) {
		const bytes = [...cells.values()].reduce((sum, each) => sum + each, 0);
		return bytes > (peak?.bytes ?? 0) ? {
			bytes,
			cells
		} : peak;
	}
	function addCells(first, second) {
		const sums = new Map(first);
		for (const [cell, change] of second) sums.set(cell, (sums.get(cell) ?? 0) + change);
		return sums;
	}
	function readLayout(weights, heap) {
		const numbers = readNumbers(weights);
		const [rows, unread, firstCounter] = [
			numbers.slice(0, 2),
			numbers.slice(2, 4),
			numbers[4]
		];
		return {
			rows,
			unread,
			firstCounter,
			weights: Float64Array.from(numbers.slice(5)),
			heap: heap && readNumbers(heap)
		};
	}
	function readNumbers(section) {
		const numbers = [];
		let [value, scale] = [0, 1];
		for (const byte of new Uint8Array(section)) {
			const isLast = byte < 128;
			value += scale * (isLast && byte >= 64 ? byte - 128 : byte & 127);
			scale *= 128;
			if (!isLast) continue;
			numbers.push(value);
			[value, scale] = [0, 1];
		}
		return numbers;
	}
	const textOf = (halves, cell) => String(BigInt(halves[2 * cell + 1] >>> 0) << 32n | BigInt(halves[2 * cell] >>> 0));
	const valueOf = (halves, cell) => halves[2 * cell + 1] * 2 ** 32 + (halves[2 * cell] >>> 0);
	var Meter = class {
		#layout;
		#halves;
		#fetched = new BigInt64Array(0);
		constructor(layout, cells, { count, extent }) {
			const end = extent === void 0 ? count : extent + 1 + Number(cells.match(`\\[${extent},(\\d+)`)?.[1] ?? 0);
			const pairs = [...cells.matchAll(/(\d+),(\d+)/g)].filter(([, cell]) => Number(cell) < end);
			const copy = new BigUint64Array(Number(pairs.at(-1)?.[1] ?? -1) + 1);
			for (const [, cell, value] of pairs) copy[Number(cell)] = BigInt(value);
			this.#layout = layout;
			this.#halves = new Int32Array(copy.buffer);
		}
		advance(storage) {
			const [now, { rows, unread, firstCounter, weights, heap }] = [this.#read(storage), this.#layout];
			if (this.#halves.length < now.length) {
				const larger = new Int32Array(Math.max(now.length, 2 * this.#halves.length));
				larger.set(this.#halves);
				this.#halves = larger;
			}
			const change = {
				cells: [],
				rows: new Map(),
				instructions: firstCounter ? 0 : NaN
			};
			this.#compare(now, 0, rows[0], change.cells);
			this.#compareRows(now, change.rows);
			this.#compare(now, rows[1], unread[0], change.cells);
			this.#compare(now, Math.max(rows[1], unread[1]), now.length / 2, change.cells);
			for (let at = 0; at < change.cells.length; at += 2) {
				const counter = change.cells[at] - firstCounter;
				if (counter >= 0 && counter < weights.length) change.instructions += weights[counter] * change.cells[at + 1];
			}
			if (heap) findPeak(change, heap, (cell) => valueOf(now, cell));
			storage.clearHigh?.();
			return change.cells.length > 0 || change.rows.size > 0 ? change : void 0;
		}
		#read({ source, count, extent }) {
			const countUsed = (read) => extent === void 0 ? count : extent + 1 + Number(read(extent));
			if (typeof source !== "function") {
				const whole = new BigInt64Array(source.buffer);
				return new Int32Array(whole.buffer, 0, 2 * countUsed((cell) => whole[cell]));
			}
			const [used, [skipFrom, skipTo]] = [countUsed(source), this.#layout.unread];
			if (this.#fetched.length < used) this.#fetched = new BigInt64Array(Math.min(2 * used, count));
			const cells = this.#fetched;
			for (let cell = 0; cell < skipFrom; cell++) cells[cell] = source(cell);
			for (let cell = skipTo; cell < used; cell++) cells[cell] = source(cell);
			return new Int32Array(cells.buffer, 0, 2 * used);
		}
		#compare(now, start, end, changes) {
			const before = this.#halves;
			for (let low = 2 * start; low < 2 * end; low += 2) {
				if (now[low] === before[low] && now[low + 1] === before[low + 1]) continue;
				const high = now[low + 1] - before[low + 1] | 0;
				if (Math.abs(high) < 2 ** 20) changes.push(low / 2, high * 2 ** 32 + (now[low] >>> 0) - (before[low] >>> 0));
				before[low] = now[low];
				before[low + 1] = now[low + 1];
			}
		}
		#compareRows(now, changes) {
			const [before, [start, end]] = [this.#halves, this.#layout.rows];
			for (let at = 2 * start; at < 2 * end; at += 4) {
				if (!(now[at] ^ before[at] | now[at + 1] ^ before[at + 1] | now[at + 2] ^ before[at + 2] | now[at + 3] ^ before[at + 3])) continue;
				const [key, count] = [at / 2, at / 2 + 1];
				const [oldRow, row] = [before, now].map((halves) => `${count},${textOf(halves, key)}`);
				changes.set(oldRow, -valueOf(before, count));
				changes.set(row, (changes.get(row) ?? 0) + valueOf(now, count));
				before.set(now.subarray(at, at + 4), at);
			}
		}
	};
	function addChange(sum, more, isAfter) {
		if (!sum) return more;
		const [a, b, cells, rows] = [
			sum.cells,
			more.cells,
			[],
			new Map(sum.rows)
		];
		for (let [left, right] = [0, 0]; left < a.length || right < b.length;) {
			const cell = Math.min(left < a.length ? a[left] : 1e400, right < b.length ? b[right] : 1e400);
			const first = left < a.length && a[left] === cell ? a[(left += 2) - 1] : 0;
			cells.push(cell, first + (right < b.length && b[right] === cell ? b[(right += 2) - 1] : 0));
		}
		for (const [row, count] of more.rows) rows.set(row, (rows.get(row) ?? 0) + count);
		return {
			cells,
			rows,
			instructions: sum.instructions + more.instructions,
			...addPeaks(sum, more, isAfter)
		};
	}
	// runtime/timeline.mjs
	const [MAX_MARKS, MAX_LEVELS, MAX_NAME_LENGTH] = [
		2e4,
		4096,
		1e3
	];
	const BUCKETS = MAX_LEVELS / 8;
	const [FIRST_STEP, READING_GAP] = [125, 2e3];
	const MAX_STRIDE = 4096;
	const LIVE_BEFORE_EXTENT = 6;
	const timeline = { isOn: false };
	let marks = [];
	let markStep = 0;
	const levels = new Map();
	const lastRead = new Map();
	const owners = new WeakMap();
	const labelText = (name) => String(name).slice(0, MAX_NAME_LENGTH).replace(/\p{Surrogate}/gu, "�");
	const labelOf = (name, kind = "marked") => `"name":${JSON.stringify(labelText(name))},"kind":"${kind}"`;
	function addMark(kind, label, start, end = now()) {
		if (!timeline.isOn) return;
		marks.push({
			start,
			end,
			kind,
			label
		});
		if (marks.length <= MAX_MARKS) return;
		do {
			markStep = Math.max(FIRST_STEP, 2 * markStep);
			const byLength = marks.sort((a, b) => a.end - a.start - (b.end - b.start));
			marks = [...new Map(byLength.map((mark) => [Math.floor(mark.start / markStep) + mark.kind, mark])).values()];
		} while (marks.length > MAX_MARKS * .75);
	}
	function beginStep(kind, place) {
		const start = now();
		return () => void (place !== void 0 && addMark(kind, labelOf(place), start));
	}
	function offerMemory(scope, memory) {
		if (!timeline.isOn || !scope.source.isInstrumented) return;
		if (!owners.has(memory)) owners.set(memory, scope.source);
		if (owners.get(memory) === scope.source) scope.memory ??= memory;
	}
	const newCrossing = (index) => ({
		function: index,
		calls: 0,
		due: timeline.isOn ? 0 : 1e400,
		stride: 1,
		readAt: 0
	});
	function readLevels(scope) {
		const { memory, storage } = scope;
		const { tally } = scope.source;
		if (!timeline.isOn || !tally || !storage) return;
		lastRead.set(tally.id, scope);
		const { source, extent = 0, clearHigh } = storage;
		const cell = extent - LIVE_BEFORE_EXTENT;
		const live = clearHigh && (typeof source === "function" ? source(cell) : new DataView(source.buffer).getBigInt64(cell * 8, true));
		const level = [
			Math.round(origin + now()),
			memory?.buffer.byteLength ?? null,
			clearHigh ? Math.max(0, Number(live)) : null
		];
		let all = levels.get(tally.id) ?? [];
		const isSame = (other) => other[1] === level[1] && other[2] === level[2];
		if (all.length > 1 && all.slice(-2).every(isSame)) all.pop();
		all.push(level);
		if (all.length > MAX_LEVELS) all = thinned(all);
		levels.set(tally.id, all);
	}
	function releaseLevels() {
		lastRead.forEach(readLevels);
		lastRead.clear();
	}
	function thinned(all) {
		const [first, last] = [all[0], all[all.length - 1]];
		const width = (Number(last[0]) - Number(first[0]) + 1) / BUCKETS;
		const kept = new Set([first, last]);
		for (const gauge of [1, 2].filter((gauge) => last[gauge] !== null)) for (const sign of [1, -1]) {
			const sorted = [...all].sort((a, b) => sign * (Number(a[gauge]) - Number(b[gauge])));
			new Map(sorted.map((level) => [Math.floor(Number(level[0]) / width), level])).forEach((level) => kept.add(level));
		}
		return all.filter((level) => kept.has(level));
	}
	function readAtCrossing(scope, crossing) {
		const time = now();
		crossing.stride = time - crossing.readAt < READING_GAP ? Math.min(2 * crossing.stride, MAX_STRIDE) : Math.max(1, crossing.stride >> 2);
		crossing.readAt = time;
		crossing.due = crossing.calls + crossing.stride - 1;
		readLevels(scope);
	}
	function forgetTimeline() {
		[marks, markStep] = [[], 0];
		levels.clear();
	}
	function describeTimeline() {
		if (!timeline.isOn) return "";
		lastRead.forEach(readLevels);
		return `,"marks":[${marks.map(({ start, end, kind, label }) => `[${[start, end].map((time) => Math.round(origin + time))},"${kind}",{${label}}]`)}],"mark_step":${markStep},"levels":${JSON.stringify(Object.fromEntries(levels))}`;
	}
	// runtime/sleep.mjs
	const INSTANCES_IN_A_ROUND = 8;
	const awake = new Set();
	let round = 0;
	let instances$1 = 0;
	const called = [];
	const restless = [];
	function wake(scope) {
		if (scope.wokenIn !== round) wakeGroup(scope);
	}
	function wakeGroup({ group }) {
		for (const member of group) {
			member.wokenIn = round;
			if (!member.read) continue;
			Object.assign(member.counters, {
				read: member.read,
				storage: member.storage,
				crossings: member.crossings
			});
			awake.add(member.counters);
		}
	}
	function makeRoom(beforeSleep) {
		if (++instances$1 % INSTANCES_IN_A_ROUND !== 0) return;
		beforeSleep();
		releaseLevels();
		const groups = new Set([...called, ...restless].map(({ group }) => group));
		const running = new Set([...groups].flatMap((group) => [...group].map(({ counters }) => counters)));
		for (const counters of awake) {
			if (running.has(counters)) continue;
			counters.cells = cellsOf(counters);
			counters.read = counters.storage = counters.meter = void 0;
			counters.crossings = counters.crossings.filter(({ calls }) => calls > 0);
			awake.delete(counters);
		}
		round++;
	}
	const cellsOf = ({ read, cells }) => read?.() ?? cells;
	// runtime/distribution.mjs
	const MAX_VALUES = 2048;
	var Distribution = class {
		#bits = 64;
		#values = new Map();
		#total = 0;
		#worst = -1e400;
		add(value) {
			this.#total += value;
			this.#worst = Math.max(this.#worst, value);
			this.#insert(value, 1);
			while (this.#values.size > MAX_VALUES) {
				const values = this.#values;
				this.#bits--;
				this.#values = new Map();
				for (const [value, count] of values) this.#insert(value, count);
			}
		}
		#insert(value, count) {
			const size = Math.abs(value);
			const length = size < 2 ** 32 ? 32 - Math.clz32(size) : 64 - Math.clz32(size / 2 ** 32);
			const step = 2 ** Math.max(length - this.#bits, 0);
			const rounded = Math.floor(value / step) * step;
			this.#values.set(rounded, (this.#values.get(rounded) ?? 0) + count);
		}
		toJSON() {
			if (this.#values.size === 0) return null;
			return {
				bits: this.#bits,
				values: [...this.#values],
				total: this.#total,
				worst: this.#worst
			};
		}
	};
	// runtime/span-sums.mjs
	const MAX_NAMES = 1e4;
	const OTHER = "\"name\":\"(other spans)\",\"kind\":\"marked\"";
	const MAX_TIMES = 1e5;
	const [COSTLIEST, LONGEST] = [3, 2];
	var Sum = class {
		count = 0;
		failed = 0;
		shared = 0;
		isUnread = false;
		instructions = new Distribution();
		duration = new Distribution();
		changes = new Map();
		times = [];
		kept = [];
		constructor({ label, traps }) {
			this.label = label;
			this.traps = traps;
		}
		offer(single) {
			const all = [...this.kept, single];
			const rank = (span, amount) => all.filter((other) => other[amount] > span[amount] || other[amount] === span[amount] && other.number < span.number).length;
			const isWorst = (span) => rank(span, "duration") < LONGEST || !Number.isNaN(span.instructions) && rank(span, "instructions") < COSTLIEST;
			if (isWorst(single)) this.kept = all.filter(isWorst);
		}
	};
	const openSpans = [];
	const sums = new Map();
	const numbers$1 = new Map();
	let times = 0;
	function addSpan(span, ended, failed) {
		const traps = [...span.traps].flatMap(([{ id }, own]) => [...own].map((trap) => `${id} ${trap}`));
		let [key, label] = [span.label + traps, span.label];
		if (sums.size >= MAX_NAMES && !sums.has(key)) [key, label] = [OTHER + traps, OTHER];
		const sum = sums.get(key) ?? new Sum({
			...span,
			label
		});
		sums.set(key, sum);
		const number = (numbers$1.get(label) ?? 0) + 1;
		numbers$1.set(label, number);
		let instructions = span.isUnread ? NaN : 0;
		for (const [counters, change] of span.changes) {
			sum.changes.set(counters, addChange(sum.changes.get(counters), change, false));
			instructions += change.instructions;
		}
		const [duration, time] = [Math.round((ended - span.started) * 1e3), [span.started, ended]];
		sum.count++;
		sum.failed += Number(failed);
		sum.shared += Number(span.isShared);
		sum.isUnread ||= span.isUnread;
		sum.duration.add(duration);
		if (!Number.isNaN(instructions)) sum.instructions.add(instructions);
		sum.times?.push(time);
		if (sum.times && ++times > MAX_TIMES) [times, sum.times] = [times - sum.times.length, null];
		sum.offer({
			number,
			duration,
			instructions,
			failed,
			time,
			changes: span.changes
		});
	}
	function forgetSums() {
		sums.clear();
		numbers$1.clear();
		times = 0;
	}
	function describeSpans(positions, origin) {
		const describe = (changes) => [...changes].map(([counters, { cells, rows, peak }]) => {
			const pairs = Array.from({ length: cells.length / 2 }, (_, at) => `[${cells[2 * at]},${cells[2 * at + 1]}]`);
			const targets = [...rows].filter(([, count]) => count !== 0).map(([row, count]) => `[${row},${count}]`);
			const atPeak = peak ? `,"peak":${JSON.stringify([...peak.cells])}` : "";
			return `{"instance":${positions.get(counters)},"cells":[${pairs}],"rows":[${targets}]${atPeak}}`;
		});
		const withChanges = (fields, changes) => `${JSON.stringify(fields).slice(1, -1)},"changes":[${describe(changes)}]`;
		const entry = ({ label, count, failed, shared, isUnread, instructions, duration, times, ...sum }, unfinished) => {
			return `{${label},"traps":[${[...sum.traps].flatMap(([counters, own]) => [...own].map(([trap, count]) => `[${positions.get(counters)},{${trap},"count":${count}}]`))}],"kept":[${sum.kept.map(({ changes, ...single }) => `{${withChanges({
				...single,
				started: Math.round(origin + single.time[0])
			}, changes)}}`)}],${withChanges({
				count,
				failed,
				shared,
				unfinished,
				unread: isUnread,
				instructions,
				duration,
				times
			}, sum.changes)}}`;
		};
		const unfinished = openSpans.map(({ label }) => entry(new Sum({
			label,
			traps: new Map()
		}), 1));
		const entries = [...[...sums.values()].map((sum) => entry(sum, 0)), ...unfinished];
		return entries.length > 0 ? `,"spans":[\n${entries.join(",\n")}\n]` : "";
	}
	// runtime/dump.mjs
	const tallies = new Map();
	const thread = {
		name: "",
		calls: 0,
		epoch: 0,
		hiddenStarts: 0,
		missedTraps: 0,
		isExposed: false,
		inexact: void 0,
		process: void 0,
		wantsCallers: false,
		callers: [],
		hasStarted: false,
		stopped: void 0,
		uncaught: new Map(),
		host: void 0,
		recorder: void 0,
		seekRunner: void 0,
		seekTest: void 0
	};
	function formatCells({ count, extent, blocks }, cell) {
		const pairs = [];
		const add = (first, length) => {
			for (let index = first; index < first + length; index++) {
				const value = cell(index);
				if (value !== 0n) pairs.push(`[${index},${BigInt.asUintN(64, value)}]`);
			}
		};
		add(0, extent === void 0 ? count : extent + 1 + Number(cell(extent)));
		if (blocks !== void 0 && cell(blocks) !== 0n) add(Number(cell(blocks)), Number(cell(blocks + 1)));
		return `[${pairs.join(",")}]`;
	}
	function cellReader(storage) {
		const { source } = storage;
		if (typeof source === "function") return () => formatCells(storage, source);
		return () => {
			const view = new DataView(source.buffer);
			return formatCells(storage, (index) => view.getBigUint64(index * 8, true));
		};
	}
	function enroll(scope, exports, module) {
		const id = exports[`wasm-tally:id`]?.value ?? exports[`wasm-tally:identify`]();
		const count = exports[`wasm-tally:cells`]?.value ?? exports[`wasm-tally:length`]();
		const key = BigInt.asUintN(64, id).toString(16).padStart(16, "0");
		const source = exports[`wasm-tally:memory`] ?? exports[`wasm-tally:read`];
		const [extent, blocks] = [exports[`${PREFIX}extent`]?.(), exports[`${PREFIX}blocks`]?.()];
		scope.storage = {
			source,
			count,
			extent,
			blocks,
			clearHigh: exports[`${PREFIX}clear-high`]
		};
		scope.read = cellReader(scope.storage);
		wakeGroup(scope);
		const known = tallies.get(key);
		const section = (name) => native.Module.customSections(module, name)[0];
		const tally = known ?? {
			id: key,
			instances: new Set(),
			missedTrap: false,
			weights: section("wasm-tally.weights"),
			heap: section("wasm-tally.heap")
		};
		tally.instances.add(scope.counters);
		scope.source.tally = scope.counters.tally = tally;
		tallies.set(key, tally);
		if (!known) thread.host?.saveProvisional();
	}
	function firstInstance(tally) {
		const [first] = tally.instances;
		return first;
	}
	const pathField = (path) => path ? `,"path":${path}` : "";
	const hasNews = () => tallies.size > 0 || Boolean(thread.inexact) || thread.hiddenStarts > 0 || thread.uncaught.size > 0;
	function makeDump(circumstances = {}) {
		const [message] = thread.uncaught.values();
		const trap = message === void 0 ? void 0 : { ending: {
			kind: "trap",
			message
		} };
		const run = (circumstances.run || trap) && {
			started: 0,
			duration: 0,
			...circumstances.run,
			...trap
		};
		const marks = {
			started: thread.hasStarted,
			stopped: Boolean(thread.stopped)
		};
		const phase = marks.started || marks.stopped ? marks : void 0;
		return `${JSON.stringify({
			format: "wasm-tally dump",
			version: 1,
			run,
			phase,
			process: thread.process
		}).slice(0, -1)}${thread.stopped?.counts ?? describeCounts(circumstances)}}\n`;
	}
	function describeCounts({ doubt, interruption } = {}) {
		const running = thread.hiddenStarts > 0 ? "a start function was still running" : void 0;
		const reason = doubt ?? thread.inexact ?? running;
		const inexact = reason ? `,"inexact":${JSON.stringify(reason)}` : "";
		const entries = [];
		const positions = new Map();
		for (const [id, tally] of tallies) {
			const isUnknown = tally.missedTrap || thread.missedTraps > 0 || thread.isExposed;
			const isInterrupted = interruption && (interruption.tally ?? tally) === tally;
			const frame = interruption?.tally ? interruption.frame : {
				function: 0,
				offset: null
			};
			const carrier = isInterrupted && (interruption.counters ?? firstInstance(tally));
			for (const counters of tally.instances) {
				const traps = [...counters.traps].map(([trap, count]) => `{${trap},"count":${count}}`);
				const list = isUnknown ? "null" : `[${traps.join(",")}]`;
				const place = `,"interrupted":${JSON.stringify(frame, ["function", "offset"])}${pathField(interruption?.path)}`;
				const interrupted = counters === carrier ? place : "";
				const crossed = counters.crossings.filter(({ calls }) => calls > 0);
				const crossings = JSON.stringify(crossed.map((each) => [each.function, each.calls]));
				const others = counters.callsOthers ? `,"calls_other_modules":true` : "";
				const uncounted = counters.callsUncounted ? `,"calls_uncounted":true` : "";
				const link = counters.link === void 0 ? "" : `,"link":${counters.link}`;
				const replaced = counters.hasLostTarget ? `,"replaced":true` : "";
				positions.set(counters, entries.length);
				entries.push(`{"id":"${id}","cells":${cellsOf(counters)},"baseline":${counters.baseline},"crossings":${crossings},"traps":${list}${interrupted}${others}${uncounted}${link}${replaced}${inexact}}`);
			}
		}
		const timed = describeSpans(positions, origin) + describeTimeline();
		return `${inexact}${thread.callers.length > 0 ? `,"callers":${JSON.stringify(thread.callers)}` : ""},"instances":[\n${entries.join(",\n")}\n]${timed && `,"thread":"${thread.name}"${timed}`}`;
	}
	function dumpName() {
		const [random] = crypto.getRandomValues(new BigUint64Array(1));
		return `wasm-tally-${Date.now().toString(36)}-${random.toString(36)}.dump.json`;
	}
	// runtime/platform.mjs
	const versions = globalThis.process?.versions;
	const agent = globalThis.navigator?.userAgent ?? "";
	Boolean(versions?.node);
	const isBun = Boolean(versions?.bun);
	const deno = versions?.deno && Reflect.get(globalThis, "Deno");
	const engineName = isBun ? "bun" : deno ? "deno" : "node";
	const isWebWorker = "WorkerGlobalScope" in globalThis;
	const hasBuiltinModules = typeof globalThis.process?.getBuiltinModule === "function";
	const hasNodeInspector = !isBun && !deno && Boolean(globalThis.process?.features?.inspector);
	const hasDocument = typeof document === "object";
	const isBeforeV8_14 = parseInt(versions?.v8) < 14 || Number(/Chrome\/(\d+)/.exec(agent)?.[1]) < 140;
	const processId = globalThis.process?.pid;
	// runtime/survey.mjs
	const PLAN_SECTION = "wasm-tally.plan";
	const FUNCTION_TYPES = [
		112,
		99,
		100
	];
	const toAscii = (name) => name.replace(/[\x80-\uffff]+/g, "?");
	function skipImportType(kind, next) {
		const [TABLE, MEMORY, GLOBAL, TAG] = [
			1,
			2,
			3,
			4
		];
		const skipNumber = () => {
			while (next() & 128);
		};
		if ((kind === TABLE || kind === GLOBAL) && [99, 100].includes(next())) skipNumber();
		if (kind === TAG) next();
		const flags = kind === TABLE || kind === MEMORY ? next() : 0;
		skipNumber();
		if (flags & 1) skipNumber();
		if (flags & 8) skipNumber();
	}
	function bytesOf(input, magic = "\0asm") {
		const view = ArrayBuffer.isView(input) ? input : void 0;
		const buffer = view?.buffer ?? input;
		if (!/ArrayBuffer\]$/.test(Object.prototype.toString.call(buffer)) || buffer.byteLength === 0) return void 0;
		const bytes = new Uint8Array(buffer, view?.byteOffset, view?.byteLength);
		return String.fromCharCode(...bytes.subarray(0, 4)) === magic ? bytes : void 0;
	}
	function survey(input) {
		const [CUSTOM, TYPE, IMPORT, EXPORT, START, CODE, HEADER_SIZE] = [
			0,
			1,
			2,
			7,
			8,
			10,
			8
		];
		const bytes = bytesOf(input);
		if (!bytes) return {};
		let at = HEADER_SIZE;
		const number = () => {
			let value = 0;
			for (let shift = 0; shift < 35; shift += 7) {
				const byte = bytes[at++];
				value |= (byte & 127) << shift;
				if (!(byte & 128)) break;
			}
			return value >>> 0;
		};
		const text = (length) => toAscii(Array.from(bytes.subarray(at, at += length), (byte) => String.fromCharCode(byte)).join(""));
		let start, code, imports, exports;
		const custom = new Map();
		let passesFunctions = false;
		while (at < bytes.length) {
			const header = at++;
			const size = number();
			const contents = at;
			if (bytes[header] === TYPE) passesFunctions = FUNCTION_TYPES.some((code) => bytes.subarray(at + 1, at + size).includes(code));
			if (bytes[header] === START) start = [header, contents];
			if (bytes[header] === CODE) code = contents;
			if (bytes[header] === IMPORT) imports = contents;
			if (bytes[header] === EXPORT) exports = [contents, size];
			if (bytes[header] === CUSTOM) custom.set(text(Math.min(number(), size)), at);
			at = contents + size;
		}
		if (code === void 0) return { isInert: imports === void 0 };
		if (!custom.has(PLAN_SECTION)) {
			let sideNames;
			if (custom.has("dylink.0") && exports) {
				passesFunctions = true;
				at = exports[0];
				sideNames = text(exports[1]);
				at = custom.get("name") ?? bytes.length;
				if (bytes[at++] === 0) sideNames += text(number());
			}
			return {
				isCountable: true,
				passesFunctions,
				hasNames: custom.has("name"),
				sideNames
			};
		}
		const functionImports = [];
		at = imports ?? bytes.length;
		for (let left = number(); left > 0 && at < bytes.length; left--) {
			const [name, kind] = [`${text(number())}\0${text(number())}`, bytes[at++]];
			if (kind === 0) functionImports.push(name);
			skipImportType(kind, () => bytes[at++]);
		}
		at = code;
		const bodies = new Uint32Array(Math.min(number(), bytes.length));
		for (let index = 0; index < bodies.length; index++) {
			const size = number();
			bodies[index] = at;
			at += size;
		}
		if (!start) return {
			bodies,
			functionImports
		};
		const startless = bytes.slice();
		for (const offset of start) startless[offset] = 0;
		return {
			bodies,
			functionImports,
			startless
		};
	}
	// runtime/hooks.mjs
	const HOOK_NAME = "wasm-tally hook";
	const [I32, F64, FUNCREF] = [
		127,
		124,
		112
	];
	const hookBinaries = [];
	const compiledHooks = new Map();
	function functionMaker(params, results, imported, body) {
		const section = (id, item) => [
			id,
			item.length + 1,
			1,
			...item
		];
		const bytes = [
			...[
				0,
				97,
				115,
				109,
				1,
				0,
				0,
				0
			],
			...section(1, [
				96,
				params.length,
				...params,
				results.length,
				...results
			]),
			...section(2, [
				1,
				104,
				1,
				102,
				...imported
			]),
			...body ? section(3, [0]) : [],
			...section(7, [
				1,
				102,
				0,
				0
			]),
			...body ? section(10, [body.length, ...body]) : []
		];
		hookBinaries.push(Uint8Array.from(bytes));
		let module;
		return (f) => {
			try {
				module ??= compiledHooks.get(String(bytes)) ?? new native.Module(Uint8Array.from(bytes));
				return new native.Instance(module, { h: { f } }).exports.f;
			} catch {
				return null;
			}
		};
	}
	function hookMaker(params, results) {
		const make = functionMaker(params, results, [0, 0]);
		return (f) => make(Object.defineProperty(f, "name", { value: HOOK_NAME }));
	}
	const makeSwap = functionMaker([I32], [I32], [
		3,
		I32,
		1
	], [
		0,
		35,
		0,
		32,
		0,
		36,
		0,
		11
	]);
	function swapperOf(global) {
		return makeSwap(global) ?? ((value) => [global.value, global.value = value][0]);
	}
	// runtime/spans.mjs
	function advance() {
		for (const counters of awake) {
			const { tally, storage } = counters;
			if (!tally?.weights || !storage) {
				for (const span of openSpans) span.isUnread = true;
				continue;
			}
			counters.meter ??= new Meter(tally.layout ??= readLayout(tally.weights, tally.heap), counters.cells, storage);
			const change = counters.meter.advance(storage);
			if (change) for (const { changes } of openSpans) changes.set(counters, addChange(changes.get(counters), change, true));
		}
	}
	function settleSpans() {
		if (openSpans.length > 0) advance();
	}
	function beginSpan(label) {
		const isOutermost = openSpans.every((open) => open.label !== label || open.suspendedAs);
		if (isOutermost) advance();
		const span = {
			label,
			changes: new Map(),
			traps: new Map(),
			isUnread: false,
			isShared: false,
			started: now()
		};
		if (isOutermost) openSpans.push(span);
		return span;
	}
	function forgetSpan(span) {
		if (openSpans.includes(span)) openSpans.splice(openSpans.indexOf(span), 1);
	}
	function endSpan(span, hasFailed) {
		if (!openSpans.includes(span)) return;
		const ended = now();
		advance();
		forgetSpan(span);
		addSpan(span, ended, hasFailed);
		addMark(hasFailed ? "failed_span" : "span", span.label, span.started, ended);
		if (thread.calls === 0 && tallies.size > 0) {
			thread.host?.enter();
			thread.host?.leave();
		}
	}
	function suspendSpan(span, family) {
		if (!openSpans.includes(span)) return;
		span.suspendedAs = family;
		const others = openSpans.slice(0, openSpans.lastIndexOf(span)).filter((other) => other.suspendedAs === family);
		for (const other of others) other.isShared = span.isShared = true;
	}
	function inSpan(label, family, work) {
		const span = beginSpan(label);
		const fail = (error) => {
			endSpan(span, true);
			throw error;
		};
		const succeed = (value) => (endSpan(span, false), value);
		let result;
		try {
			result = work();
		} catch (error) {
			fail(error);
		}
		if (typeof result?.then !== "function") return succeed(result);
		suspendSpan(span, family);
		return result.then(succeed, fail);
	}
	function addTrapToSpans(counters, trap) {
		for (const { traps } of openSpans) {
			const own = traps.get(counters) ?? new Map();
			traps.set(counters, own.set(trap, (own.get(trap) ?? 0) + 1));
		}
	}
	function restartSpans() {
		settleSpans();
		forgetSums();
		for (const span of openSpans) Object.assign(span, {
			changes: new Map(),
			traps: new Map(),
			started: now()
		});
	}
	// runtime/call-spans.mjs
	const SLOT = 1;
	const [BEGINS, ENDS, UNWOUND] = [
		4,
		5,
		6
	];
	const [IS_OUTERMOST, DEPTH_SHIFT] = [16384, 15];
	const makeHook$1 = hookMaker([I32, I32], []);
	const busy = new Set();
	function tell(reporter) {
		const { calls, setSpan } = reporter;
		const innermost = calls.at(-1);
		setSpan(innermost ? calls.length << DEPTH_SHIFT | (innermost.span ? IS_OUTERMOST : 0) | innermost.mark + 1 : 0);
		if (innermost) busy.add(reporter);
		else busy.delete(reporter);
	}
	function endCalls(calls, hasFailed) {
		for (const { span } of calls.reverse()) if (span) endSpan(span, hasFailed);
	}
	function report(reporter, what, event) {
		const { calls, id } = reporter;
		const isSame = (call) => call.mark === what;
		if (event === BEGINS) {
			const isNested = [...busy].some((other) => other.id === id && other.calls.some(isSame));
			calls.push({
				mark: what,
				level: thread.calls,
				span: isNested ? void 0 : beginSpan(`"id":"${id}","mark":${what}`)
			});
		} else if (event === ENDS) {
			const position = calls.map(isSame).lastIndexOf(true);
			if (position >= 0) endCalls(calls.splice(position, 1), false);
		} else if (event === UNWOUND) endCalls(calls.splice(what), true);
		tell(reporter);
	}
	function installSpanHook({ source }, exports) {
		const [global, table] = [exports[`${PREFIX}span`], exports[`${PREFIX}hooks`]];
		const setSpan = global ? swapperOf(global) : exports[`${PREFIX}set-span`];
		if (!setSpan || !source.tally) return;
		const reporter = {
			calls: [],
			id: source.tally.id,
			setSpan
		};
		const hook = makeHook$1((what, event) => report(reporter, what, event));
		if (table) native.tableSet.call(table, SLOT, hook);
		else exports[`${PREFIX}set-hook`](SLOT, hook);
	}
	function unwindSpans(error) {
		const hasFailed = isObject(error) && Reflect.get(error, "name") !== "ExitStatus";
		for (const reporter of [...busy]) {
			const position = reporter.calls.findIndex(({ level }) => level >= thread.calls);
			if (position >= 0) endCalls(reporter.calls.splice(position), hasFailed);
			tell(reporter);
		}
	}
	// runtime/links.mjs
	const MAX_INSTANCES = 2 ** 21;
	const [makeJoin, makeLeave] = [hookMaker([], [F64]), hookMaker([I32, I32], [])];
	let instances = 0;
	let running;
	const callers = new Map();
	function pathOf({ swapPath }) {
		const path = swapPath?.(0) ?? 0;
		if (path !== 0) swapPath?.(path);
		return path;
	}
	function takeInvitation(scope) {
		const { swapPath, counters } = scope;
		if (!swapPath || counters.link === void 0) return 0;
		const path = swapPath(0);
		if (path & 1) {
			callers.set(counters.link, scope);
			return counters.link * 2 ** 32 + (path >>> 0);
		}
		if (path !== 0) swapPath(path);
		return 0;
	}
	function join(scope) {
		const last = running;
		running = scope;
		let link = last && last !== scope ? takeInvitation(last) : 0;
		for (const { group } of restless) for (const other of group) link ||= takeInvitation(other);
		return link;
	}
	function leave$1(number, path) {
		running = callers.get(number);
		running?.swapPath?.(path);
	}
	function forgetCallers() {
		if (callers.size > 0) callers.clear();
	}
	function installLinks(scope, exports) {
		const [table, setLink] = [exports[`${PREFIX}links`], exports[`${PREFIX}set-link`]];
		if (!(table || setLink) || instances === MAX_INSTANCES) return;
		const hooks = [makeJoin(() => join(scope)), makeLeave((number, path) => leave$1(number, path))];
		if (hooks.includes(null)) return;
		hooks.forEach((hook, slot) => table ? native.tableSet.call(table, slot, hook) : setLink(slot, hook));
		scope.counters.link = instances++;
	}
	function savePaths(scope) {
		const [outer, own] = [running, pathOf(scope)];
		const path = outer && outer !== scope ? pathOf(outer) : own;
		if (own === 0 && path === 0) return void 0;
		return () => {
			if (running !== outer) running?.swapPath?.(0);
			running = outer;
			scope.swapPath?.(own);
			outer?.swapPath?.(path);
		};
	}
	function onNewStack(scope, start) {
		const outer = running;
		const paths = [scope, outer].map((each) => ({
			each,
			path: each?.swapPath?.(0) ?? 0
		}));
		try {
			return start();
		} finally {
			running = outer;
			for (const { each, path } of paths) if (path & 1) each?.swapPath?.(path);
		}
	}
	// runtime/scopes.mjs
	let scopes = 0;
	function newScope(source) {
		const crossings = [];
		const scope = {
			source,
			crossings,
			counters: {
				id: scopes++,
				cells: "[]",
				baseline: "[]",
				traps: new Map(),
				crossings
			},
			group: new Set(),
			settledIn: -1
		};
		scope.group.add(scope);
		return scope;
	}
	const STRANGER = newScope({ isInstrumented: false });
	const isLinked = (scope) => scope.group.size > 1;
	function link(caller, callee) {
		if (caller === callee) return;
		caller.counters.callsOthers = true;
		if (!callee.source.isInstrumented) caller.counters.callsUncounted = true;
		if (callee === STRANGER) caller.group.add(STRANGER);
		else if (caller === STRANGER) {
			thread.isExposed = true;
			if (!callee.isExposed) restless.push(callee);
			callee.isExposed = true;
			callee.group.add(STRANGER);
			wakeGroup(callee);
		} else if (caller.group !== callee.group) {
			const [smaller, larger] = [caller.group, callee.group].sort((a, b) => a.size - b.size);
			for (const member of smaller) {
				larger.add(member);
				if (member !== STRANGER) member.group = larger;
			}
			wakeGroup(caller);
		}
	}
	// runtime/traps.mjs
	const MAX_FRAMES = 8;
	const CALLERS_READ = 16;
	const definers = new WeakMap();
	const seenErrors = new WeakSet();
	const trapErrors = new WeakSet();
	function errorClassOf(error) {
		const parent = Object.getPrototypeOf(error);
		if (!parent) return Error;
		return Object.getPrototypeOf(parent) ? errorClassOf(parent) : error.constructor;
	}
	function stackLines(error) {
		const own = errorClassOf(error);
		const owner = typeof own?.prepareStackTrace === "function" ? own : Error;
		const format = owner.prepareStackTrace;
		if (typeof format !== "function") return String(error.stack).split("\n").slice(1).map((line) => line.replace(/^ +at /, ""));
		let lines = [];
		owner.prepareStackTrace = (subject, sites) => {
			if (subject === error) lines = sites.map(String);
			return format.call(owner, subject, sites);
		};
		try {
			error.stack;
		} finally {
			owner.prepareStackTrace = format;
		}
		return lines;
	}
	function callerLines() {
		const { stackTraceLimit } = Error;
		Reflect.set(Error, "stackTraceLimit", CALLERS_READ);
		const lines = stackLines(new Error());
		Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
		return lines.filter((line) => !/(^|[/\\(])wasm-tally\.\w+:\d+:\d+\)?$/.test(line));
	}
	function topFrames(lines) {
		const frames = [];
		const isInHook = lines.length > 0 && lines[0].startsWith("wasm-tally hook");
		for (const line of lines.slice(isInHook ? 1 : 0)) {
			const match = /^(?:.* \()?(.*):wasm-function\[(\d+)\]:(0x[0-9a-f]+)\)?$/.exec(line);
			if (!match) return {
				frames,
				isWhole: true,
				isInHook
			};
			frames.push({
				url: match[1],
				function: Number(match[2]),
				offset: Number(match[3])
			});
		}
		return {
			frames,
			isWhole: false,
			isInHook
		};
	}
	function trapCause(error) {
		if (error.name === "RuntimeError") {
			if (/^unreachable/i.test(error.message)) return void 0;
			if (/^memory access out of bounds/.test(error.message)) return "memory";
			return /^table index is out of bounds/.test(error.message) ? "table" : "other";
		}
		return /^(Range|Internal)Error$/.test(error.name) && /^(Maximum call stack|too much recursion)/.test(error.message) ? "stack_overflow" : void 0;
	}
	function mayBeMisplaced(error) {
		return isBeforeV8_14 && /^(memory access|table index|Atomics\.wait)/.test(error.message);
	}
	function findLinkedSource({ group }, url) {
		const sources = [...group].map((member) => member.source);
		const tagged = tallies.get(/^wasm:\/\/wasm\/tally-([0-9a-f]{16})/.exec(url)?.[1] ?? "");
		const named = sources.filter((source) => tagged ? source.tally === tagged : source.url === url);
		const [first, ...rest] = named.length > 0 ? named : sources.filter((source) => !source.url);
		const isSame = (other) => other.tally === first.tally && other.isInstrumented === first.isInstrumented;
		return rest.every(isSame) ? first : void 0;
	}
	function findRunningPath(scope, source) {
		const running = [...scope.group].filter((each) => each.source.tally === source?.tally && pathOf(each));
		const counters = running.length === 1 && running[0].counters;
		return counters ? {
			counters,
			path: pathOf(running[0])
		} : void 0;
	}
	function examine(error, scope, callee) {
		listTrap(error, scope, callee);
		for (const { clearPending, swapPath } of scope.group) {
			clearPending?.();
			swapPath?.(0);
		}
		unwindSpans(error);
	}
	function listTrap(error, scope, callee) {
		if (!isObject(error) || seenErrors.has(error)) return;
		seenErrors.add(error);
		const cause = trapCause(error);
		const isRuntimeError = Reflect.get(error, "name") === "RuntimeError";
		if (cause || isRuntimeError || isA("Exception", error)) trapErrors.add(error);
		if (cause || isRuntimeError) addMark("trap", labelOf(Reflect.get(error, "message")), now());
		if (!cause) return;
		const { frames, isWhole, isInHook } = topFrames(stackLines(error));
		const [top, bottom] = [frames.at(0), frames.at(-1)];
		if (bottom && isWhole && definers.get(callee) === scope && callee.name === String(bottom.function)) scope.source.url ??= bottom.url;
		const isMixed = frames.some(({ url }) => url !== top?.url);
		const source = isLinked(scope) ? top && findLinkedSource(scope, top.url) : isMixed ? void 0 : scope.source;
		if (source && !source.isInstrumented) return;
		const tally = source?.tally;
		if (!tally) {
			thread.missedTraps++;
			return;
		}
		if (!(top && (cause !== "stack_overflow" || (isWhole || frames.length >= MAX_FRAMES) && (isInHook || source.bodies?.includes(top.offset)))) || mayBeMisplaced(error)) {
			tally.missedTrap = true;
			return;
		}
		const foreign = frames.findIndex((frame) => frame.url !== top.url);
		const own = frames.slice(0, foreign < 0 ? MAX_FRAMES : Math.min(foreign, MAX_FRAMES));
		const { bodies, functionImports = [] } = source;
		if (deno && bodies) for (const frame of own) frame.function = functionImports.length + bodies.filter((body) => body <= frame.offset).length - 1;
		const running = findRunningPath(scope, source);
		const counters = running?.counters ?? firstInstance(tally);
		const trap = `"cause":"${cause}","frames":${JSON.stringify(own, ["function", "offset"])}${pathField(running?.path)}`;
		counters.traps.set(trap, (counters.traps.get(trap) ?? 0) + 1);
		addTrapToSpans(counters, trap);
	}
	function findInterruption(entry, willRunOn) {
		const { stackTraceLimit } = Error;
		const trace = new Error();
		Error.stackTraceLimit = MAX_FRAMES;
		Error.captureStackTrace(trace, entry);
		Error.stackTraceLimit = stackTraceLimit;
		const lines = stackLines(trace).slice(1);
		const [frame] = topFrames(lines).frames;
		const isAtRest = thread.calls === 0 || lines.length === 0 || lines[0].startsWith("Atomics.wait ");
		if (!frame) return willRunOn && !isAtRest ? {} : void 0;
		const scope = called.at(-1);
		const source = scope && (isLinked(scope) ? findLinkedSource(scope, frame.url) : scope.source);
		if (source && !source.isInstrumented) return void 0;
		return {
			tally: source?.tally,
			frame,
			...scope && findRunningPath(scope, source)
		};
	}
	// runtime/origins.mjs
	const TOOL = /^node:internal\/deps\/.*|(?<=node_modules[/\\])(vite|vitest|@vitest|undici|miniflare|wrangler|@cloudflare[/\\]vite[\w-]+|playwright(-core)?|(es|cjs)-module-lexer|blake3-wasm|webpack)[/\\](?!.*node_modules).*/;
	const originOfObject = new WeakMap();
	const originOfSize = new Map();
	function noteOrigin(contents, origin, started) {
		if (typeof origin !== "string" || !/^(?!data:|blob:)./.test(origin)) return contents;
		const bytes = bytesOf(contents);
		if (bytes) {
			originOfObject.set(bytes.length === bytes.buffer.byteLength ? bytes.buffer : Object(contents), origin);
			noteSize(bytes.length, origin);
			if (started !== void 0) markFetching(origin, started);
		}
		const archive = bytesOf(contents, "PK");
		if (archive) noteMembers(archive, origin.replace(/(?<=:\/\/.*)[?#].*/s, ""));
		return contents;
	}
	function watchResponses() {
		for (const name of ["arrayBuffer", "bytes"]) patch(globalThis.Response?.prototype, name, async (read, self) => {
			const started = now();
			return noteOrigin(await read.call(self), self.url, started);
		});
	}
	function markFetching(origin, started) {
		const entry = origin.startsWith("http") ? globalThis.performance?.getEntriesByName?.(origin).at(-1) : void 0;
		if (entry) addMark("fetching", labelOf(origin), entry.startTime * 1e3, (entry.startTime + entry.duration) * 1e3);
		else addMark("fetching", labelOf(origin), started);
	}
	function noteSize(size, origin) {
		const known = originOfSize.get(size);
		originOfSize.set(size, known === void 0 || known === origin ? origin : null);
	}
	function noteMembers(zip, origin) {
		const [END, ENTRY, END_SIZE, ENTRY_SIZE] = [
			0x6054b50,
			33639248,
			22,
			46
		];
		const view = new DataView(zip.buffer, zip.byteOffset, zip.length);
		const begins = (at, size, signature) => at >= 0 && at + size <= zip.length && view.getUint32(at, true) === signature;
		const end = zip.length - END_SIZE;
		let at = begins(end, END_SIZE, END) ? view.getUint32(end + 16, true) : -1;
		while (begins(at, ENTRY_SIZE, ENTRY)) {
			const [name, extra, comment] = [
				28,
				30,
				32
			].map((field) => view.getUint16(at + field, true));
			const path = new TextDecoder().decode(zip.slice(at + ENTRY_SIZE, at + ENTRY_SIZE + name));
			if (/\.(so|wasm)$/.test(path)) noteSize(view.getUint32(at + 24, true), `${origin}/${path}`);
			at += ENTRY_SIZE + name + extra + comment;
		}
	}
	function callingScript() {
		return callerLines().map((line) => /^(?:async )?(?:.*? \()?(.+):\d+:\d+\)?$/.exec(line)?.[1]).find(Boolean) ?? "";
	}
	function isChosen(origin, otherNames = "") {
		const { include = [], exclude = [] } = thread.recorder?.filter ?? {};
		const [names, inTool] = [`${origin}\n${otherNames}`, TOOL.exec(origin)?.[0]];
		const isIn = (whole) => (text) => whole.toLowerCase().includes(text.toLowerCase());
		if (exclude.some(isIn(names))) return false;
		if (inTool) return include.some(isIn(`node_modules/${inTool}`));
		return include.length === 0 || include.some(isIn(names));
	}
	function findModule(input, url) {
		const { isCountable, hasNames, sideNames } = thread.recorder ? survey(input) : {};
		const bytes = isCountable && bytesOf(input);
		if (!thread.recorder || !bytes) return void 0;
		noteOrigin(input, url);
		const file = originOfObject.get(Object(input)) ?? originOfObject.get(bytes.buffer) ?? originOfSize.get(bytes.length);
		const script = callingScript();
		const origin = file ?? script;
		if (!isChosen(origin, file ? "" : sideNames)) return void 0;
		const storage = hasMultiMemory() ? "memory" : "globals";
		return {
			bytes: bytes.slice(),
			origin,
			isInlined: !file,
			script: hasNames ? void 0 : script,
			storage
		};
	}
	// runtime/compile.mjs
	const sources = new WeakMap();
	function sourceOf(module) {
		const source = sources.get(module) ?? { isInstrumented: native.moduleExports(module).some(({ name }) => name === `wasm-tally:id` || name === `wasm-tally:identify`) };
		sources.set(module, source);
		return source;
	}
	function remember(module, findings, options) {
		Object.assign(sourceOf(module), findings, { options });
		return module;
	}
	const isCompileError = (error) => Object(error).name === "CompileError";
	function explain(error, { bodies }) {
		const isAboutMemory = isCompileError(error) && /memor/i.test(error.message);
		if (bodies && isAboutMemory && !hasMultiMemory()) {
			const cure = "this engine lacks multi-memory; instrument the module with --storage globals";
			console.error(`wasm-tally: ${cure}`);
			error.message += ` (wasm-tally: ${cure})`;
		}
		return error;
	}
	function swappedFor(module, found) {
		if (found?.storage === "memory") sourceOf(module).found = found;
		sourceOf(module).place = found?.origin;
		return module;
	}
	function makeRoomless(module) {
		const source = sourceOf(module);
		const counted = source.found && thread.recorder?.swapNow({
			...source.found,
			storage: "globals"
		});
		source.found = void 0;
		if (counted) source.roomless = compileNow(native.Module, [counted, source.options], native.Module);
		return Boolean(counted);
	}
	async function compileAsIs(realm, bytes, options) {
		const findings = survey(bytes);
		try {
			return remember(await realm.compile(bytes, options), findings, options);
		} catch (error) {
			throw explain(error, findings);
		}
	}
	async function compile(realm, bytes, options, url) {
		const found = findModule(bytes, url);
		const endInstrumenting = beginStep("instrumenting", found?.origin);
		const counted = found && await thread.recorder?.swapLater(found);
		endInstrumenting();
		const endCompiling = beginStep("compiling", counted && found.origin);
		let refusal;
		try {
			if (counted) return swappedFor(await compileAsIs(realm, counted, options), found);
		} catch (error) {
			refusal = `the engine refuses it with counters: ${error}`;
		} finally {
			endCompiling();
		}
		const module = await compileAsIs(realm, found?.bytes ?? bytes, options);
		if (refusal) thread.recorder?.miss(refusal, found);
		return module;
	}
	function compileNow(original, args, newTarget) {
		const findings = survey(args[0]);
		try {
			return remember(Reflect.construct(original, args, newTarget), findings, args[1]);
		} catch (error) {
			throw explain(error, findings);
		}
	}
	async function compileStreaming(realm, promise, options) {
		const started = now();
		const response = await promise;
		const canCopy = response instanceof Response && !response.bodyUsed && !response.body?.locked;
		if (thread.recorder && canCopy && response.ok && response.headers.get("content-type")?.toLowerCase() === "application/wasm") return compile(realm, noteOrigin(await response.arrayBuffer(), response.url, started), options, response.url);
		const copy = canCopy ? response.clone() : void 0;
		try {
			return remember(await realm.compileStreaming(response, options), survey(await copy?.arrayBuffer()), options);
		} catch (error) {
			if (!isCompileError(error) || !copy || copy.bodyUsed) throw error;
			throw explain(error, survey(await copy.arrayBuffer()));
		} finally {
			if (copy && !copy.bodyUsed) copy.body?.cancel().catch(() => {});
		}
	}
	function patchCompilation(realm) {
		patchAsync(realm, "compile", (bytes, options) => compile(realm, bytes, options));
		patchAsync(realm, "compileStreaming", (response, options) => compileStreaming(realm, response, options));
		patchConstructor(realm, "Module", (original, args, newTarget) => {
			const found = findModule(args[0]);
			const endInstrumenting = beginStep("instrumenting", found?.origin);
			const counted = found && thread.recorder?.swapNow(found);
			endInstrumenting();
			const endCompiling = beginStep("compiling", counted && found.origin);
			let refusal;
			try {
				if (counted) return swappedFor(compileNow(original, [counted, ...args.slice(1)], newTarget), found);
			} catch (error) {
				refusal = `the engine refuses it with counters: ${error}`;
			} finally {
				endCompiling();
			}
			const module = compileNow(original, args, newTarget);
			if (refusal) thread.recorder?.miss(refusal, found);
			return module;
		});
		patch(realm.Module, "exports", (original, self, args) => original.apply(self, args).filter(({ name }) => !name.startsWith(PREFIX)));
	}
	// runtime/heap.mjs
	const makeClock = hookMaker([], [F64]);
	function installHeapHooks(scope, exports) {
		const [table, setClock] = [exports[`${PREFIX}clock`], exports[`${PREFIX}set-clock`]];
		if (table || setClock) {
			thread.process = processId;
			const clock = makeClock(() => commonTime());
			if (table) native.tableSet.call(table, 0, clock);
			else setClock(0, clock);
		}
		scope.setCaller = thread.recorder && exports[`wasm-tally:set-caller`];
		if (scope.setCaller) thread.wantsCallers = true;
	}
	// runtime/callers.mjs
	const [MAX_CALLERS, SHIFT] = [4095, 12];
	const FRAMES = 6;
	const ALL_TRACED = 512;
	const numbers = new Map();
	function weigh(sampler) {
		const call = sampler.calls++;
		if (call >= ALL_TRACED * sampler.stride) sampler.stride *= 2;
		if (call % sampler.stride === 0) sampler.next = call + Math.floor(call / sampler.stride * .6180339887 % 1 * sampler.stride);
		return call === sampler.next ? sampler.stride : 0;
	}
	function describe(line) {
		const [, name, path, number] = /^(?:async )?(?:(.*?) \()?(.+):(\d+):\d+\)?$/.exec(line) ?? [];
		if (!path || path.startsWith("node:") || path.startsWith("data:")) return [];
		const file = path.replace(/[?#].*/s, "").split(/[/\\]/).at(-1);
		return [labelText(`${name ?? "(anonymous)"} (${/\.[cm]?[jt]sx?$/.test(file ?? "") ? file : "script"}:${number})`)];
	}
	function findCaller({ source }, crossing) {
		const weight = weigh(crossing.sampler ??= {
			calls: 0,
			stride: 1,
			next: 0
		});
		if (weight === 0) return 0;
		const caller = {
			frames: callerLines().flatMap(describe).slice(0, FRAMES).reverse(),
			id: source.tally?.id ?? "",
			function: crossing.function,
			sampled: false
		};
		const key = JSON.stringify(caller);
		if (!numbers.has(key) && numbers.size < MAX_CALLERS) numbers.set(key, thread.callers.push(caller));
		const number = numbers.get(key);
		if (!number) return 0;
		thread.callers[number - 1].sampled ||= weight > 1;
		return number | Math.log2(weight) << SHIFT;
	}
	function tellCaller(scope, crossing) {
		let caller;
		for (const { setCaller } of scope.group) setCaller?.(caller ??= findCaller(scope, crossing));
		return caller !== void 0;
	}
	function forgetCaller({ group }) {
		for (const { setCaller } of group) setCaller?.(0);
	}
	// runtime/wrappers.mjs
	const wrappers = new WeakMap();
	const wrapped = new WeakMap();
	const holders = new WeakMap();
	const suspenders = new WeakMap();
	const USUAL_ARGUMENTS = 6;
	const testTable = new native.Table({
		element: "anyfunc",
		initial: 1
	});
	function isWasmFunction(fn) {
		if (!/\[native code\]\s*\}$/.test(Function.prototype.toString.call(fn).slice(-32))) return false;
		try {
			native.tableSet.call(testTable, 0, fn);
			native.tableSet.call(testTable, 0, null);
			return true;
		} catch (error) {
			if (error instanceof TypeError) return false;
			throw error;
		}
	}
	function share(holder, scope) {
		const first = holders.get(holder) ?? scope;
		holders.set(holder, first === STRANGER ? scope : first);
		link(first, scope);
		link(scope, first);
	}
	function toJs(value, scope) {
		return typeof value === "function" ? functionToJs(value, scope) : value;
	}
	function functionToJs(value, scope) {
		const known = wrappers.get(value);
		if (known) return known;
		if (!scope || scope === STRANGER || !isWasmFunction(value)) return value;
		const wrapper = resemble(watchCalls(value, scope), value);
		wrappers.set(value, wrapper);
		wrapped.set(wrapper, {
			raw: value,
			scope
		});
		return wrapper;
	}
	function toWasm(value, scope) {
		return typeof value === "function" ? functionToWasm(value, scope) : value;
	}
	function functionToWasm(value, scope) {
		const origin = wrapped.get(value);
		if (origin) {
			link(scope, origin.scope);
			return origin.raw;
		}
		if (isWasmFunction(value)) {
			if (!wrappers.has(value)) wrappers.set(value, value);
			link(scope, STRANGER);
		}
		return value;
	}
	function resultToJs(result, scope) {
		return typeof result === "object" ? resultsToJs(result, scope) : toJs(result, scope);
	}
	function resultsToJs(result, scope) {
		if (Array.isArray(result) && result.length <= 1e3) for (let index = 0; index < result.length; index++) {
			const value = result[index];
			if (typeof value === "function" && toJs(value, scope) !== value) result[index] = toJs(value, scope);
		}
		return result;
	}
	function resemble(wrapper, original) {
		const prototype = Object.getPrototypeOf(original);
		if (prototype !== Function.prototype) Object.setPrototypeOf(wrapper, prototype);
		return Object.defineProperties(wrapper, {
			name: { value: original.name },
			length: { value: original.length }
		});
	}
	function crossingInto(raw, scope) {
		const crossing = newCrossing(Number(raw.name));
		const definer = definers.get(raw) ?? (isLinked(scope) ? void 0 : scope);
		if (definer && crossing.function > (definer.lastImport ?? -1)) definer.crossings.push(crossing);
		return crossing;
	}
	function enter(scope) {
		wake(scope);
		if (thread.calls === 0) {
			forgetCallers();
			thread.seekTest?.();
			return thread.host?.enter();
		}
		scope.clearPending?.();
		const outer = called.at(-1);
		if (outer && outer !== scope) outer.counters.callsOthers = true;
	}
	function leave(scope, hasCaller) {
		const { epoch } = thread;
		const isSettled = thread.host?.leave() ?? true;
		if (hasCaller) forgetCaller(scope);
		else if (isSettled && !thread.seekTest) scope.settledIn = epoch;
	}
	function watchCalls(raw, scope) {
		const crossing = crossingInto(raw, scope);
		const watchedCall = (...args) => {
			const isDue = crossing.calls++ >= crossing.due;
			if (isDue) readAtCrossing(scope, crossing);
			for (let index = 0; index < args.length; index++) args[index] = toWasm(args[index], scope);
			const restorePaths = thread.calls > 0 ? savePaths(scope) : void 0;
			const hasCaller = thread.calls === 0 && thread.wantsCallers && tellCaller(scope, crossing);
			enter(scope);
			called.push(scope);
			thread.calls++;
			try {
				return resultToJs(raw(...args), scope);
			} catch (error) {
				thread.missedTraps++;
				try {
					examine(error, scope, raw);
					restorePaths?.();
					thread.missedTraps--;
				} catch {}
				throw error;
			} finally {
				called.pop();
				if (--thread.calls === 0) {
					if (isDue) readLevels(scope);
					leave(scope, hasCaller);
				}
			}
		};
		return raw.length > USUAL_ARGUMENTS ? watchedCall : withShortcut(watchedCall, raw, scope, crossing);
	}
	function withShortcut(general, raw, scope, crossing) {
		const watchedCall = (a, b, c, d, e, f) => {
			if (!(typeof a !== "function" && typeof b !== "function" && typeof c !== "function" && typeof d !== "function" && typeof e !== "function" && typeof f !== "function") || thread.calls > 0 || scope.settledIn !== thread.epoch || crossing.calls >= crossing.due) return general(a, b, c, d, e, f);
			crossing.calls++;
			thread.calls = 1;
			called.push(scope);
			try {
				return resultToJs(raw(a, b, c, d, e, f), scope);
			} catch (error) {
				thread.missedTraps++;
				try {
					examine(error, scope, raw);
					thread.missedTraps--;
				} catch {}
				throw error;
			} finally {
				called.pop();
				if (--thread.calls === 0 && scope.settledIn !== thread.epoch) leave(scope);
			}
		};
		return watchedCall;
	}
	function watchPromises(realm, promising, raw, scope) {
		const crossing = crossingInto(raw, scope);
		const call = async (args) => {
			crossing.calls++;
			enter(scope);
			restless.push(scope);
			thread.calls++;
			try {
				return resultToJs(await onNewStack(scope, () => promising(...args.map((arg) => toWasm(arg, scope)))), scope);
			} catch (error) {
				try {
					examine(error, scope, raw);
				} catch {
					thread.missedTraps++;
				}
				throw error;
			} finally {
				restless.splice(restless.lastIndexOf(scope), 1);
				readLevels(scope);
				if (--thread.calls === 0) thread.host?.leave();
			}
		};
		return (...args) => realm.Promise.resolve(call(args));
	}
	// runtime/imports.mjs
	function excuse(error) {
		if (isObject(error)) seenErrors.add(error);
	}
	function watchImport(fn, scope, crossing) {
		const watchedLongImport = (...args) => {
			for (let index = 0; index < args.length; index++) args[index] = toJs(args[index], scope);
			return fn(...args);
		};
		const { watchedImport } = { watchedImport(a, b, c, d) {
			try {
				if (crossing.calls++ >= crossing.due) readAtCrossing(scope, crossing);
				switch (arguments.length) {
					case 0: return toWasm(fn(), scope);
					case 1: return toWasm(fn(toJs(a, scope)), scope);
					case 2: return toWasm(fn(toJs(a, scope), toJs(b, scope)), scope);
					case 3: return toWasm(fn(toJs(a, scope), toJs(b, scope), toJs(c, scope)), scope);
					case 4: return toWasm(fn(toJs(a, scope), toJs(b, scope), toJs(c, scope), toJs(d, scope)), scope);
					default: return toWasm(watchedLongImport(...arguments), scope);
				}
			} catch (error) {
				try {
					excuse(error);
				} catch {}
				throw error;
			}
		} };
		return watchedImport;
	}
	function watchSuspendingImport(suspending, fn, scope, crossing) {
		const call = watchImport(fn, scope, crossing);
		const watched = (...args) => {
			const result = call(...args);
			if (result instanceof Promise) result.catch(excuse);
			for (const { swapPath } of scope.group) swapPath?.(0);
			return result;
		};
		return Reflect.construct(suspending.constructor, [watched]);
	}
	// runtime/stack-traces.mjs
	const CALLS_SECTION = "wasm-tally.calls";
	const STACK_READERS = /^emscripten_(stack_snapshot|stack_unwind_buffer|return_address|get_callstack)$/;
	const OWN_FRAME = /[/\\(]wasm-tally\.\w+:\d+:\d+\)?$/;
	const originals = new WeakMap();
	function originalsOf(module) {
		let calls = originals.get(module);
		if (!calls) {
			originals.set(module, calls = new Map());
			const words = new DataView(native.Module.customSections(module, CALLS_SECTION)[0] ?? new ArrayBuffer(0));
			for (let at = 0; at + 8 <= words.byteLength; at += 8) calls.set(words.getUint32(at, true), words.getUint32(at + 4, true));
		}
		return calls;
	}
	function withOriginalStacks(module, name, fn) {
		const calls = STACK_READERS.test(name) && originalsOf(module);
		if (!calls || calls.size === 0) return fn;
		const restore = (frame) => frame.replace(/(?<=:wasm-function\[\d+\]:)0x[0-9a-f]+/, (offset) => `0x${(calls.get(Number(offset)) ?? Number(offset)).toString(16)}`);
		return (...args) => {
			const { prepareStackTrace, stackTraceLimit } = Error;
			Error.stackTraceLimit = 2 * stackTraceLimit;
			Error.prepareStackTrace = (error, sites) => {
				const frames = sites.map(String).filter((frame) => !OWN_FRAME.test(frame));
				return [String(error), ...frames.slice(0, stackTraceLimit).map(restore)].join("\n    at ");
			};
			try {
				return fn(...args);
			} finally {
				Object.assign(Error, {
					prepareStackTrace,
					stackTraceLimit
				});
			}
		};
	}
	// runtime/targets.mjs
	const SAME_FOR_GOOD = 2;
	const makeHook = hookMaker([FUNCREF, FUNCREF], [I32]);
	const CONFIRMED = Symbol("confirmed");
	let sameFunctionHook;
	function getSameFunctionHook() {
		if (sameFunctionHook !== void 0) return sameFunctionHook;
		return sameFunctionHook = makeHook((a, b) => a === b ? (a[CONFIRMED] = true, SAME_FOR_GOOD) : 0);
	}
	function watchSlots(table, slots, scope) {
		const read = (slot) => native.tableGet.call(table, slot);
		const before = slots.map(read);
		return () => {
			if (slots.some((slot, at) => before[at]?.[CONFIRMED] && read(slot) !== before[at]) && isLinked(scope)) for (const { counters } of scope.group) counters.hasLostTarget = true;
		};
	}
	// runtime/instantiate.mjs
	const watchedExports = new WeakMap();
	const exportsOf = Object.getOwnPropertyDescriptor(native.Instance.prototype, "exports")?.get;
	function isHolder(value) {
		if (!isA("Global", value)) return isA("Table", value);
		try {
			return !["number", "bigint"].includes(typeof native.globalValue.call(value));
		} catch {
			return false;
		}
	}
	function noteEntity(value, kind, scope) {
		if (isHolder(value)) share(value, scope);
		else if (kind === "tag" && scope !== STRANGER && isObject(value)) holders.set(value, scope);
	}
	function withNoticeOfBlocking(name, fn) {
		if (name !== "fd_read" && name !== "poll_oneoff") return fn;
		return (...args) => {
			if (name === "poll_oneoff" || args[0] === 0) thread.host?.beforeBlocking();
			return fn(...args);
		};
	}
	function isComponentShim(module) {
		return native.moduleExports(module).some(({ name, kind }) => name === "$imports" && kind === "table");
	}
	function numberFunctions(listed, { functionImports }) {
		let next = 0;
		return listed.map(({ module, name, kind }) => {
			if (kind !== "function") return -1;
			const index = functionImports?.indexOf(toAscii(`${module}\0${name}`), next) ?? next;
			next = Math.max(next, index + 1);
			return index;
		});
	}
	function prepareImports(module, given) {
		const source = sourceOf(module);
		const isWatched = source.isInstrumented || source.passesFunctions || isComponentShim(module);
		if (thread.hiddenStarts === 0) makeRoom(settleSpans);
		thread.epoch++;
		if (source.isInstrumented) {
			thread.recorder?.begin();
			thread.seekRunner?.();
		} else thread.recorder?.noteUncounted?.(module);
		if (!isObject(given)) return {
			scope: isWatched ? newScope(source) : STRANGER,
			imports: given,
			tables: []
		};
		const imports = Object.create(null);
		const entries = [];
		const listed = native.Module.imports(module);
		const indices = numberFunctions(listed, source);
		for (const [position, { module: from, name, kind }] of listed.entries()) {
			const namespace = Reflect.get(given, from);
			if (isObject(namespace)) {
				const copy = imports[from] ??= Object.create(null);
				entries.push({
					copy,
					name,
					kind,
					index: indices[position],
					value: Reflect.get(namespace, name)
				});
			}
		}
		const reachesWatched = entries.some(({ value }) => wrapped.has(value) || isHolder(value) && (holders.get(value) ?? STRANGER) !== STRANGER);
		const scope = isWatched || reachesWatched ? newScope(source) : STRANGER;
		if (scope !== STRANGER) scope.lastImport = indices.reduce((last, index) => Math.max(last, index), -1);
		const tables = entries.map(({ value }) => value).filter((value) => isA("Table", value) && holders.has(value));
		for (const { copy, name, kind, index, value } of entries) {
			noteEntity(value, kind, scope);
			if (isA("Memory", value)) offerMemory(scope, value);
			copy[name] = toWasm(value, scope);
			if (scope === STRANGER || kind !== "function") continue;
			const [suspended, crossing] = [suspenders.get(value), newCrossing(index)];
			if (index >= 0) scope.crossings.push(crossing);
			if (suspended) copy[name] = watchSuspendingImport(value, suspended, scope, crossing);
			else if (typeof value === "function" && !isWasmFunction(copy[name])) copy[name] = watchImport(withNoticeOfBlocking(name, withOriginalStacks(module, name, value)), scope, crossing);
		}
		return {
			scope,
			imports,
			tables
		};
	}
	function adopt(instance, module, scope) {
		const exports = exportsOf.call(instance);
		const visible = Object.create(null);
		for (const { name, kind } of native.moduleExports(module)) {
			const value = exports[name];
			if (kind === "function" && !wrappers.has(value)) {
				if (scope === STRANGER) wrappers.set(value, value);
				else definers.set(value, scope);
			}
			if (!sourceOf(module).isInert) noteEntity(value, kind, scope);
			if (kind === "memory" && !name.startsWith("wasm-tally:")) offerMemory(scope, value);
			Object.defineProperty(visible, name, {
				value: toJs(value, scope),
				enumerable: !name.startsWith(PREFIX)
			});
		}
		if (scope === STRANGER) return instance;
		watchedExports.set(instance, Object.freeze(visible));
		if (scope.source.isInstrumented) {
			const pending = exports[`${PREFIX}pending`];
			scope.clearPending = pending ? () => pending.value = 0n : exports[`${PREFIX}clear-pending`];
			const path = exports[`${PREFIX}path`];
			scope.swapPath = path ? swapperOf(path) : exports[`${PREFIX}swap-path`];
			const endEnrolling = beginStep("instrumenting", scope.source.tally ? void 0 : scope.source.place);
			enroll(scope, exports, module);
			endEnrolling();
			installSpanHook(scope, exports);
			installLinks(scope, exports);
			installHeapHooks(scope, exports);
			const hooks = exports[`${PREFIX}hooks`];
			if (hooks) native.tableSet.call(hooks, 0, getSameFunctionHook());
			else exports[`${PREFIX}set-hook`]?.(0, getSameFunctionHook());
			readLevels(scope);
			if (scope.source.startless) {
				const endStarting = beginStep("starting", scope.source.place ?? "");
				try {
					visible[`${PREFIX}start`]();
				} finally {
					endStarting();
				}
				const own = scope.crossings.find((each) => String(each.function) === exports[`${PREFIX}start`].name);
				if (own) own.calls--;
			}
		}
		return instance;
	}
	function beginInstantiation(module, { scope, tables }) {
		const checks = tables.map((table) => watchSlots(table, [...Array(Number(table.length)).keys()], scope));
		const hasHiddenStart = scope !== STRANGER && !scope.source.startless && (!scope.source.isInstrumented || native.moduleExports(module).some(({ name }) => name === `wasm-tally:start`));
		if (hasHiddenStart) {
			wakeGroup(scope);
			thread.hiddenStarts++;
			thread.host?.saveProvisional();
		}
		const { isInstrumented, place = "" } = scope.source;
		const endInstantiating = beginStep("instantiating", isInstrumented ? place : void 0);
		return {
			fail(error) {
				const isOurs = isObject(error) && !seenErrors.has(error);
				const { name, message } = Object(error);
				const hasNoRoom = isOurs && name === "RangeError" && /out of memory/i.test(message);
				if (hasNoRoom && makeRoomless(module)) return;
				if (scope !== STRANGER && !(isOurs && (name === "LinkError" || name === "TypeError")) && !(hasNoRoom && !hasHiddenStart)) {
					thread.inexact ??= "an instance failed to start, and its counts were lost";
					thread.host?.saveProvisional();
				}
				throw error;
			},
			end() {
				endInstantiating();
				for (const check of checks) check();
				if (hasHiddenStart) thread.hiddenStarts--;
			}
		};
	}
	function instantiateNow(realm, module, given, newTarget) {
		const source = sourceOf(module);
		if (source.roomless) return instantiateNow(realm, source.roomless, given, newTarget);
		if (source.startless instanceof Uint8Array) source.startless = Reflect.construct(native.Module, [source.startless, source.options]);
		const prepared = prepareImports(module, given);
		const attempt = beginInstantiation(module, prepared);
		let instance;
		try {
			instance = Reflect.construct(realm.Instance, [source.startless ?? module, prepared.imports], newTarget);
		} catch (error) {
			attempt.fail(error);
		} finally {
			attempt.end();
		}
		return instance ? adopt(instance, module, prepared.scope) : instantiateNow(realm, module, given, newTarget);
	}
	async function instantiateLater(realm, module, given) {
		const source = sourceOf(module);
		if (source.roomless) return instantiateLater(realm, source.roomless, given);
		const prepared = prepareImports(module, given);
		if (source.startless instanceof Uint8Array) source.startless = await native.compile(source.startless, source.options);
		const attempt = beginInstantiation(module, prepared);
		let instance;
		try {
			instance = await realm.instantiate(source.startless ?? module, prepared.imports);
		} catch (error) {
			attempt.fail(error);
		} finally {
			attempt.end();
		}
		return instance ? adopt(instance, module, prepared.scope) : instantiateLater(realm, module, given);
	}
	async function instantiateCompiled(realm, compiling, imports) {
		const module = await compiling;
		const instance = await instantiateLater(realm, module, imports);
		return Object.assign(new realm.Object(), {
			module,
			instance
		});
	}
	function patchInstantiation(realm) {
		patchAsync(realm, "instantiate", (input, imports, options) => isA("Module", input) ? instantiateLater(realm, input, imports) : instantiateCompiled(realm, compile(realm, input, options), imports));
		patchAsync(realm, "instantiateStreaming", (response, imports, options) => instantiateCompiled(realm, compileStreaming(realm, response, options), imports));
		patchConstructor(realm, "Instance", (original, args, newTarget) => isA("Module", args[0]) ? instantiateNow(realm, args[0], args[1], newTarget) : Reflect.construct(original, args, newTarget));
		patch(realm.Instance.prototype, "exports", (get, self) => watchedExports.get(self) ?? get.call(self), "get");
	}
	// runtime/references.mjs
	function toHolder(value, holder) {
		if (typeof value !== "function" || !isObject(holder)) return value;
		const scope = holders.get(holder) ?? wrapped.get(value)?.scope ?? (isWasmFunction(value) && STRANGER);
		if (!scope) return value;
		holders.set(holder, scope);
		return toWasm(value, scope);
	}
	function patchReferences(realm) {
		const unwrap = (value) => wrapped.get(value)?.raw ?? value;
		const read = (original, self, args) => toJs(original.apply(self, args), holders.get(self));
		const write = (original, self, args) => original.apply(self, args.map((arg) => toHolder(arg, self)));
		patch(realm.Table.prototype, "get", read);
		patch(realm.Table.prototype, "set", (original, self, args) => {
			const scope = holders.get(self);
			if (!scope || !(args[0] >= 0 && args[0] < self.length)) return write(original, self, args);
			const values = args.map((arg) => toHolder(arg, self));
			const check = isLinked(scope) ? watchSlots(self, [args[0]], scope) : void 0;
			original.apply(self, values);
			check?.();
		});
		patch(realm.Table.prototype, "grow", write);
		patch(realm.Global.prototype, "valueOf", read);
		patch(realm.Global.prototype, "value", read, "get");
		patch(realm.Global.prototype, "value", write, "set");
		for (const name of ["Table", "Global"]) patchConstructor(realm, name, (original, args, newTarget) => {
			const holder = Reflect.construct(original, args.map(unwrap), newTarget);
			toHolder(args[1], holder);
			return holder;
		});
		patch(Reflect.get(realm.api, "Exception")?.prototype, "getArg", (original, self, args) => toJs(original.apply(self, args), holders.get(args[0])));
		patchConstructor(realm, "Exception", (original, args, newTarget) => {
			const [tag, payload] = args;
			if (Array.isArray(payload)) args[1] = payload.map((value) => toHolder(value, tag));
			return Reflect.construct(original, args, newTarget);
		});
		patch(realm.api, "promising", (original, self, args) => {
			const origin = wrapped.get(args[0]);
			const promising = original.apply(self, args.map(unwrap));
			return origin ? resemble(watchPromises(realm, promising, origin.raw, origin.scope), promising) : promising;
		});
		patchConstructor(realm, "Suspending", (original, args, newTarget) => {
			const suspending = Reflect.construct(original, args, newTarget);
			suspenders.set(suspending, args[0]);
			return suspending;
		});
	}
	// runtime/realms.mjs
	const patched = new WeakSet();
	const recentContexts = [];
	const RECENT = 8;
	function patchRealm(globals) {
		const { prototype } = globals.WebAssembly.Instance;
		if (patched.has(prototype)) return;
		patched.add(prototype);
		const realm = realmOf(globals);
		patchCompilation(realm);
		patchInstantiation(realm);
		patchReferences(realm);
	}
	function reachContexts() {
		const vm = process.getBuiltinModule("node:vm");
		const { runInContext } = vm.Script.prototype;
		let script;
		const reach = (context) => {
			if (!isObject(context) || patched.has(context) || !vm.isContext(context)) return context;
			patched.add(context);
			script ??= new vm.Script(`({
      WebAssembly: typeof WebAssembly === "object" && WebAssembly,
      Promise: (async () => {})().constructor,
      Object: {}.constructor,
      global: this,
    })`);
			let globals;
			try {
				globals = runInContext.call(script, context);
			} catch {
				return context;
			}
			if (thread.seekRunner && recentContexts.push(new WeakRef(globals.global)) > RECENT) recentContexts.shift();
			if (globals.WebAssembly?.Instance?.prototype?.[Symbol.toStringTag] === "WebAssembly.Instance") patchRealm(globals);
			return context;
		};
		patch(vm, "createContext", (create, self, args) => reach(create.apply(self, args)));
		patch(vm.Script.prototype, "runInContext", (run, self, args) => (reach(args[0]), run.apply(self, args)));
		process.getBuiltinModule("node:module").syncBuiltinESMExports();
	}
	// runtime/controls.mjs
	function endStretch(circumstances) {
		if (thread.stopped === void 0) {
			thread.stopped = {
				counts: describeCounts(circumstances),
				dump: ""
			};
			thread.stopped.dump = makeDump();
			thread.recorder?.stop();
		}
		return thread.stopped.dump;
	}
	const started = [];
	const controls = {
		start(name) {
			if (typeof name === "string") return void started.push(beginSpan(labelOf(name, "marked")));
			const wasStopped = Boolean(thread.stopped);
			if (wasStopped) thread.host?.keepStretch();
			for (const tally of tallies.values()) {
				for (const counters of tally.instances) {
					counters.baseline = cellsOf(counters);
					counters.traps.clear();
					for (const crossing of counters.crossings) Object.assign(crossing, newCrossing(crossing.function));
				}
				tally.missedTrap = false;
			}
			restartSpans();
			forgetTimeline();
			thread.missedTraps = 0;
			thread.hasStarted = true;
			thread.stopped = void 0;
			thread.inexact = thread.calls > 0 ? "counting was started in the middle of a call" : void 0;
			thread.recorder?.restart(wasStopped);
			thread.host?.saveProvisional();
		},
		stop() {
			const span = started.pop();
			if (!span) return endStretch({});
			endSpan(span, false);
			return "";
		},
		span(name, work) {
			if (typeof name !== "string" || typeof work !== "function") throw new TypeError("wasmTally.span takes a name and a function");
			return inSpan(labelOf(name, "marked"), "marked", work);
		},
		download(name = dumpName()) {
			const url = URL.createObjectURL(new Blob([endStretch({})], { type: "application/octet-stream" }));
			if (!hasDocument) console.log(`wasm-tally: open ${url} and save it as ${name}`);
			else Object.assign(document.createElement("a"), {
				href: url,
				download: name
			}).click();
			return url;
		}
	};
	function install(installHost) {
		const installed = Reflect.get(globalThis, "wasmTally");
		if (typeof installed?.stop === "function") return installed;
		patchRealm(globalThis);
		installHost(controls);
		Reflect.set(globalThis, "wasmTally", controls);
		return controls;
	}
	// runtime/deno.mjs
	const HELPERS = "wasm-tally deno";
	const HELPERS_CODE = `wasmTally[Symbol.for("${HELPERS}")]`;
	const SOURCE_IMPORT = /\bimport(?:\s+source\s+\S+\s+from|\.source\s*\()\s*["'`]([^"'`]+)/g;
	const COMPILE_OPTIONS = { builtins: ["js-string"] };
	const importedAsSource = new Set();
	const exportsOfNamespace = new WeakMap();
	let mainUrl;
	const isPermitted = () => [
		"env",
		"read",
		"write",
		"run",
		"sys"
	].every((name) => deno.permissions.querySync({ name }).state === "granted");
	const read = (url) => process.getBuiltinModule("node:fs").readFileSync(new URL(url));
	const fileName = (specifier) => specifier.replace(/[?#].*/, "").replace(/.*\//, "");
	function scriptFor(url) {
		const module = Reflect.construct(native.Module, [read(url), COMPILE_OPTIONS]);
		const specifiers = new Set(native.Module.imports(module).map((each) => JSON.stringify(each.module)));
		const imports = [...specifiers].map((specifier, index) => `[${specifier}, import${index}]`);
		return [
			...[...specifiers].map((specifier, index) => `import * as import${index} from ${specifier};`),
			`import * as own from ${JSON.stringify(url)};`,
			`const values = ${HELPERS_CODE}.instantiate(${JSON.stringify(url)}, own, [${imports}]);`,
			...WebAssembly.Module.exports(module).map(({ name }, index) => {
				const quoted = JSON.stringify(name);
				return `const export${index} = values(${quoted}); export { export${index} as ${quoted} };`;
			})
		].join("\n");
	}
	function instantiate(url, own, namespaces) {
		const imports = namespaces.map(([name, each]) => [name, exportsOfNamespace.get(each) ?? each]);
		const module = Reflect.construct(WebAssembly.Module, [read(url), COMPILE_OPTIONS]);
		const { exports } = new WebAssembly.Instance(module, Object.fromEntries(imports));
		exportsOfNamespace.set(own, exports);
		return (name) => {
			const value = exports[name];
			try {
				return value instanceof WebAssembly.Global ? value.value : value;
			} catch {
				return value;
			}
		};
	}
	function load(url, context, next) {
		if (!fileName(url).endsWith(".wasm") || context.importAttributes?.type) {
			const loaded = next(url, context);
			if (typeof loaded.source !== "string") return loaded;
			for (const [, specifier] of loaded.source.matchAll(SOURCE_IMPORT)) importedAsSource.add(fileName(specifier));
			return url === mainUrl ? {
				...loaded,
				source: loaded.source.replaceAll("import.meta.main", "true".padEnd(16))
			} : loaded;
		}
		const isLocal = url.startsWith("file:");
		if (isLocal && !importedAsSource.has(fileName(url))) try {
			return {
				format: "module",
				source: scriptFor(url),
				shortCircuit: true
			};
		} catch {}
		else if (isChosen(url)) {
			const why = `Deno imports it ${isLocal ? "with `import source`" : "from the network"}`;
			thread.recorder?.miss(why, {
				origin: url,
				isInlined: false
			});
		}
		return {
			source: null,
			shortCircuit: true
		};
	}
	function wrapperFor(url, isOfWeb) {
		const [recorder, own] = [process.getBuiltinModule("node:url").pathToFileURL(__filename), url].map((each) => JSON.stringify(each));
		const code = `import ${recorder}; const release = ${HELPERS_CODE}.become(${own}, ${isOfWeb}); await import(${own}); release?.();`;
		return new URL(`data:text/javascript,${encodeURIComponent(code)}`);
	}
	function become(url, isOfWeb) {
		mainUrl = url;
		if (!isOfWeb) return void 0;
		const location = new URL(url);
		Object.defineProperty(globalThis, "location", { get: () => location });
		patch(globalThis, "fetch", (fetch, self, [input, ...rest]) => {
			const resolved = typeof input === "string" ? URL.parse(input, url) : null;
			return fetch.call(self, resolved ?? input, ...rest);
		});
		return holdMessages();
	}
	function holdMessages() {
		const held = [];
		const hold = (event) => (event.stopImmediatePropagation(), held.push(event));
		const release = () => {
			removeEventListener("message", hold);
			for (const { data, ports } of held.splice(0)) dispatchEvent(new MessageEvent("message", {
				data,
				ports: [...ports]
			}));
		};
		addEventListener("message", hold);
		const add = addEventListener.bind(globalThis);
		globalThis.addEventListener = (...args) => {
			if (args[0] === "message") setTimeout(release);
			Reflect.apply(add, void 0, args);
		};
		patch(globalThis, "onmessage", (set, self, args) => (setTimeout(release), set.apply(self, args)), "set");
		return release;
	}
	function wrapNodeWorker(file, options) {
		if (options?.eval) return [`require(${JSON.stringify(__filename)}); ${file}`, options];
		return [wrapperFor(file instanceof URL ? file : process.getBuiltinModule("node:url").pathToFileURL(file), false), options];
	}
	function reachImports() {
		const { Module, registerHooks } = process.getBuiltinModule("node:module");
		if (!registerHooks) return thread.recorder?.miss("a Deno older than 2.9 ran, whose imports of wasm cannot be recorded");
		let hooks = registerHooks({ load });
		patch(Module.prototype, "load", (loadFile, self, args) => {
			if (!/\.(json|node)$/.test(args[0])) return loadFile.apply(self, args);
			hooks.deregister();
			try {
				return loadFile.apply(self, args);
			} finally {
				hooks = registerHooks({ load });
			}
		});
	}
	function reachWebWorkers() {
		const inUse = new Set();
		patch(URL, "revokeObjectURL", (revoke, self, [url]) => inUse.has(url) ? void 0 : revoke.call(self, url));
		globalThis.Worker = new Proxy(Worker, { construct(original, [file, options], newTarget) {
			const url = URL.parse(file, isWebWorker ? location.href : void 0);
			const permissions = options?.deno?.permissions;
			const isReachable = url && options?.type === "module" && !isObject(permissions) && permissions !== "none";
			if (isReachable) inUse.add(url.href);
			const worker = Reflect.construct(original, [isReachable ? wrapperFor(url, true) : file, options], newTarget);
			if (!isReachable) thread.recorder?.miss("a worker of Deno's could not load the recorder");
			return worker;
		} });
	}
	function reachDeno(controls) {
		Object.defineProperty(controls, Symbol.for(HELPERS), { value: {
			instantiate,
			become
		} });
		reachImports();
		reachWebWorkers();
	}
	// runtime/workerd-link.mjs
	const WORKER_SETTINGS = "wasmTallySettings";
	// runtime/workerd-output.mjs
	const NEWLINE = 10;
	const UNSAVED = JSON.stringify({ why: "a Worker was ended before it could save its counts" });
	const drains = new Set();
	const drainAll = () => drains.forEach((drain) => drain());
	var WorkerdOutput = class {
		#fs = { ...process.getBuiltinModule("node:fs") };
		#folder;
		#recorder;
		#pieces = [];
		#stretches = {};
		constructor(folder, recorder) {
			this.#folder = folder;
			this.#recorder = recorder;
		}
		filter(stream) {
			const { push, destroy } = stream;
			stream.push = (chunk) => {
				const rest = chunk ? this.#sift(chunk) : Buffer.concat(this.#pieces.splice(0));
				const wantsMore = rest.length === 0 || push.call(stream, rest);
				return chunk ? wantsMore : push.call(stream, null);
			};
			const drain = () => {
				const descriptor = Reflect.get(stream, "_handle")?.fd;
				try {
					for (;;) {
						const chunk = Buffer.allocUnsafe(65536);
						const length = this.#fs.readSync(descriptor, chunk);
						if (length === 0) return;
						this.#sift(chunk.subarray(0, length));
					}
				} catch {}
			};
			stream.destroy = (error) => {
				if (drains.delete(drain)) drain();
				if (drains.size === 0) process.off("exit", drainAll);
				return destroy.call(stream, error);
			};
			if (drains.size === 0) process.on("exit", drainAll);
			drains.add(drain);
		}
		#sift(chunk) {
			const kept = [];
			for (let end; (end = chunk.indexOf(NEWLINE) + 1) > 0; chunk = chunk.subarray(end)) {
				const line = Buffer.concat([...this.#pieces.splice(0), chunk.subarray(0, end)]);
				if (!(line.includes("wasm-tally message: ") && this.#take(line.toString()))) kept.push(line);
			}
			this.#pieces.push(Buffer.from(chunk));
			return Buffer.concat(kept);
		}
		#take(line) {
			try {
				const text = line.startsWith("{") ? JSON.parse(line).message : line;
				const [, kind, worker, body] = new RegExp(`^wasm-tally message: (\\w+) ([\\w-]+) (.*)`, "s").exec(text) ?? [];
				if (!kind) return false;
				const marker = `${this.#folder}/${worker}.missed.json`;
				if (kind === "missed") this.#recorder.miss(body.trim());
				if (kind === "running") this.#fs.writeFileSync(marker, UNSAVED);
				if (kind === "stretch") this.#stretches[worker] = (this.#stretches[worker] ?? 0) + 1;
				if (kind === "dump") {
					this.#fs.writeFileSync(`${this.#folder}/${worker}-${this.#stretches[worker] ?? 0}.dump.json`, body);
					this.#fs.rmSync(marker, { force: true });
				}
			} catch (error) {
				this.#recorder.miss(`a Worker could not save its counts: ${Object(error).code ?? error}`);
			}
			return true;
		}
	};
	// runtime/miniflare.mjs
	const KEY = "wasm-tally miniflare";
	const SELF = `process[Symbol.for("${KEY}")]`;
	const BUNDLE = /[/\\]miniflare[/\\]dist[/\\]src[/\\]index\.js$/;
	const USER_SERVICE = "core:user:";
	const WORD = /(?<=[/"'`])[A-Za-z][\w.-]{0,23}(?=[/"'`?])/g;
	const withCalls = (text) => text.replace(/^function serializeConfig\((\w+)\) \{/m, `$& ${SELF}?.prepare($1);`).replace(/(?<=await )this\.#sharedOpts(\.core)?\.unsafeModuleFallbackService(?=\()/g, `(${SELF}?.watchFallback($&) ?? $&)`);
	var Miniflares = class {
		#fs = { ...process.getBuiltinModule("node:fs") };
		#settings;
		#recorder;
		#prepared = 0;
		constructor(settings, recorder) {
			this.#settings = settings;
			this.#recorder = recorder;
			patch(process.getBuiltinModule("node:fs"), "readFileSync", (read, self, args) => {
				const contents = read.apply(self, args);
				if (!BUNDLE.test(args[0] instanceof URL ? args[0].href : typeof args[0] === "string" ? args[0] : "")) return contents;
				Object.defineProperty(process, Symbol.for(KEY), { value: this });
				return typeof contents === "string" ? withCalls(contents) : Buffer.from(withCalls(String(contents)));
			});
		}
		prepare(config) {
			this.#prepared++;
			for (const service of config.services ?? []) if (service.worker && service.name?.startsWith(USER_SERVICE)) service.worker = this.#prepareWorker(service.worker);
		}
		watchFallback(serve) {
			return async (...args) => {
				const response = await serve(...args);
				const text = response?.status === 200 ? await response.clone().text() : "";
				const module = text.includes("\"wasm\"") && JSON.parse(text);
				if (!Array.isArray(module.wasm)) return response;
				const path = process.getBuiltinModule("node:path").resolve("/", module.name.split("?")[0]);
				const wasm = [...this.#swap(Uint8Array.from(module.wasm), path)];
				return Reflect.construct(response.constructor, [JSON.stringify({
					...module,
					wasm
				})]);
			};
		}
		notice(child) {
			const isWorkerd = child.spawnargs[1] === "serve" && child.spawnargs.includes("--control-fd=3");
			if (this.#prepared === 0 || !isWorkerd || !child.stdout) return;
			this.#prepared--;
			new WorkerdOutput(this.#settings.folder, this.#recorder).filter(child.stdout);
			this.#recorder.noteReached(Number(child.pid), "workerd");
		}
		#swap(bytes, origin) {
			const found = {
				bytes,
				origin,
				isInlined: false,
				storage: "memory"
			};
			return survey(bytes).isCountable && isChosen(origin) && this.#recorder.swapNow(found) || bytes;
		}
		#prepareWorker(given) {
			const { bindings = [], modules: own = [] } = given;
			if (bindings.some((each) => each.workerLoader)) this.#recorder.miss("a Worker can load others, whose wasm cannot be recorded");
			if (bindings.some((each) => each.wasmModule && isChosen(each.name))) this.#recorder.miss("a Worker has a module as a binding, and only imported ones can be recorded");
			const isPython = own.some((each) => each.pythonModule !== void 0);
			if (isPython) this.#recorder.miss("a Worker in Python ran, whose wasm cannot be recorded");
			if (isPython || own.length === 0) return given;
			const modules = own.map((each) => each.wasm ? {
				...each,
				wasm: this.#swap(each.wasm, each.name)
			} : each);
			const [, folder, main] = /^(.*\/|)(.*)$/s.exec(modules[0].name) ?? [];
			const from = JSON.stringify(`./${main}`);
			const entry = `import "./wasm-tally.js"; import * as main from ${from}; export * from ${from};
      export default wasmTally[Symbol.for("wasm-tally")](main);`;
			const hooks = hookBinaries.map((wasm, index) => ({
				name: `${folder}wasm-tally-${index}.wasm`,
				wasm
			}));
			const imports = hooks.map((_, index) => `import wasmTallyHook${index} from "./wasm-tally-${index}.wasm";`);
			const texts = modules.map((each) => each.esModule ?? each.commonJsModule ?? "");
			const ours = [{
				name: `${folder}wasm-tally.mjs`,
				esModule: entry
			}, {
				name: `${folder}wasm-tally.js`,
				esModule: imports.join("") + this.#runtimeFor(texts)
			}];
			return {
				...given,
				modules: [
					...ours,
					...modules,
					...hooks
				]
			};
		}
		#runtimeFor(texts) {
			const words = new Set(texts.flatMap((text) => text.match(WORD) ?? []).filter((word) => !/(\d.*){3}/.test(word)));
			const name = crypto.randomUUID();
			const settings = JSON.stringify({
				name,
				filter: this.#settings.filter,
				words: [...words]
			});
			const hooks = hookBinaries.map((bytes, index) => `["${bytes}", wasmTallyHook${index}]`);
			const runtime = this.#fs.readFileSync(this.#settings.workerdScript, "utf8");
			return `globalThis.${WORKER_SETTINGS} = { ...${settings}, hooks: [${hooks}] };\n${runtime}`;
		}
	};
	// runtime/address-space.mjs
	function addressesLeft() {
		if (deno) return 1e400;
		try {
			const { readFileSync } = process.getBuiltinModule("node:fs");
			const cap = /Max address space +(\d+)/.exec(readFileSync("/proc/self/limits", "utf8"));
			const used = cap && /VmSize:\s+(\d+) kB/.exec(readFileSync("/proc/self/status", "utf8"));
			return cap && used ? Number(cap[1]) - 1024 * Number(used[1]) : 1e400;
		} catch {
			return 1e400;
		}
	}
	// runtime/node-recorder.mjs
	const SETTINGS = "WASM_TALLY_RECORD";
	const ROOM_FOR_MEMORIES = 2 ** 40;
	const SAVING_SHARE = .05;
	const sha256 = (bytes) => process.getBuiltinModule("node:crypto").createHash("sha256").update(bytes).digest("hex");
	var NodeRecorder = class {
		#fs = { ...process.getBuiltinModule("node:fs") };
		#spawnSync = process.getBuiltinModule("node:child_process").spawnSync;
		#settings;
		#session;
		#started = [0, 0];
		#saveDue = 0;
		#clockLead = Number(process.hrtime.bigint()) / 1e3 - now();
		#refused = new Set();
		constructor(settings) {
			this.#settings = settings;
			this.folder = settings.folder;
			this.filter = settings.filter;
			const { threadId } = process.getBuiltinModule("node:worker_threads");
			thread.name = `${threadId ? `worker ${threadId} of ` : isWebWorker ? "worker of " : ""}${engineName} ${process.pid}:${Math.random()}`;
			timeline.isOn = settings.interval > 0;
		}
		swapNow(module) {
			const { bytes, origin, isInlined } = module;
			const storage = addressesLeft() < ROOM_FOR_MEMORIES ? "globals" : module.storage;
			const hash = sha256(bytes);
			const [original, counted] = [`${this.folder}/${hash}.wasm`, `${this.folder}/${hash}.${storage}.wasm`];
			try {
				const isMade = this.#fs.existsSync(counted);
				if (this.#refused.has(hash) || !(isMade || WebAssembly.validate(bytes))) return void 0;
				this.#writeOnce(original, bytes);
				if (!isMade) this.#instrument(hash, storage, this.#findGlue(module.script));
				this.#writeOnce(`${this.folder}/${hash}.${storage}.module.json`, JSON.stringify({
					origin,
					isInlined
				}));
				keepFunctionsApart(this.#settings.interval);
				return this.#fs.readFileSync(counted);
			} catch (error) {
				this.#refused.add(hash);
				this.miss(Object(error).code ?? Object(error).message, module);
				return;
			}
		}
		async swapLater(module) {
			return this.swapNow(module);
		}
		miss(why, found) {
			const module = found && {
				origin: found.origin,
				isInlined: found.isInlined
			};
			try {
				this.#fs.writeFileSync(`${this.folder}/${dumpName()}.missed.json`, JSON.stringify({
					why,
					module
				}));
			} catch {}
		}
		announce(child) {
			this.#tryToWrite(`${dumpName()}.process.json`, JSON.stringify(child));
		}
		noteReached(id, engine) {
			this.#tryToWrite(`${id}.reached`, engine);
		}
		begin() {
			if (this.#session || thread.stopped || !this.#settings.interval || !process.features.inspector) return;
			this.#session = new (process.getBuiltinModule("node:inspector")).Session();
			this.#session.connect();
			this.#post("Profiler.enable");
			this.#post("Profiler.setSamplingInterval", { interval: this.#settings.interval });
			const before = now();
			this.#post("Profiler.start");
			this.#started = [before, now()];
		}
		save(isRoutine) {
			const before = now();
			if (isRoutine && before < this.#saveDue) return;
			this.stop();
			this.#saveDue = now() + (now() - before + this.#started[1] - this.#started[0]) / SAVING_SHARE;
		}
		restart() {
			this.#session?.disconnect();
			this.#session = void 0;
			this.begin();
		}
		stop() {
			this.#post("Profiler.stop", {}, (error, result) => {
				if (error) return;
				const [[before, after], exact] = [this.#started, result.profile.startTime - this.#clockLead];
				const started = exact > before && exact < after ? exact : before;
				const wasmTally = {
					thread: thread.name,
					started,
					origin
				};
				this.#tryToWrite(`${dumpName()}.cpuprofile`, JSON.stringify({
					...result.profile,
					wasmTally
				}));
			});
			this.#session?.disconnect();
			this.#session = void 0;
		}
		#post(method, parameters = {}, take = () => {}) {
			const [{ nextTick }, { queueMicrotask }] = [process, globalThis];
			const deferred = [];
			const defer = (work, ...args) => void deferred.push(() => work(...args));
			if (deno || isBun) process.nextTick = globalThis.queueMicrotask = defer;
			try {
				this.#session?.post(method, parameters, take);
			} finally {
				if (deno || isBun) [process.nextTick, globalThis.queueMicrotask] = [nextTick, queueMicrotask];
			}
			for (const work of deferred) work();
		}
		#instrument(hash, storage, glue) {
			const [{ cache, instrumenter }, name] = [this.#settings, `${hash}.${storage}.wasm`];
			const [[program, ...flags], original] = [instrumenter, `${this.folder}/${hash}.wasm`];
			const args = [
				...flags,
				original,
				"-o",
				`${this.folder}/${name}`,
				"--storage",
				storage
			];
			if (glue) args.push("--symbols", glue.path);
			if (cache) args.push("--cached-as", `${cache}/${glue ? `${glue.hash}.` : ""}${name}`);
			const { error, status, signal, stdout } = this.#spawnSync(program, args, {
				encoding: "utf8",
				stdio: [
					"ignore",
					"pipe",
					"ignore"
				]
			});
			if (status !== 0) throw error ?? new Error(stdout || `the rewriter ended with ${signal ?? status}`);
		}
		#findGlue(script = "") {
			if (!/\.[cm]?js$/i.test(script)) return void 0;
			try {
				const path = script.startsWith("file:") ? process.getBuiltinModule("node:url").fileURLToPath(script) : script;
				const text = this.#fs.readFileSync(path);
				return [
					"instantiateWasm",
					"onRuntimeInitialized",
					"wasmBinary"
				].some((word) => text.includes(word)) ? {
					path,
					hash: sha256(text)
				} : void 0;
			} catch {
				return;
			}
		}
		#writeOnce(path, contents) {
			if (this.#fs.existsSync(path)) return;
			const draft = `${this.folder}/${dumpName()}.part`;
			this.#fs.writeFileSync(draft, contents, { flag: "wx" });
			this.#fs.renameSync(draft, path);
		}
		#tryToWrite(name, contents) {
			try {
				this.#writeOnce(`${this.folder}/${name}`, contents);
			} catch {}
		}
	};
	function keepFunctionsApart(interval) {
		if (interval > 0 && !deno && !isBun) process.getBuiltinModule("node:v8").setFlagsFromString("--wasm-inlining-max-size=0");
	}
	// runtime/thread-table.mjs
	var ThreadTable = class {
		constructor(hasInspector, buffer) {
			this.hasInspector = hasInspector;
			this.Status = {
				ABSENT: 0,
				SAVED: 1,
				UNSAVED: 2,
				SAVING: 3
			};
			this.Request = {
				NONE: 0,
				ASKED: 1,
				ANSWERED: 2
			};
			this.MAX_THREADS = 65536;
			const MAX_SIGNALS = 64;
			const size = 3 * this.MAX_THREADS + 128 + 3;
			this.buffer = buffer ?? new SharedArrayBuffer(size * Int32Array.BYTES_PER_ELEMENT);
			let words = new Int32Array(this.buffer);
			const take = (count) => {
				const taken = words.subarray(0, count);
				words = words.subarray(count);
				return taken;
			};
			this.statuses = take(this.MAX_THREADS);
			this.parents = take(this.MAX_THREADS);
			this.requests = take(this.MAX_THREADS);
			this.listeners = take(MAX_SIGNALS);
			this.deliveries = take(MAX_SIGNALS);
			this.signal = take(1);
			this.signalThread = take(1);
			this.exiting = take(1);
		}
		isUnsaved(slot) {
			return Atomics.load(this.statuses, slot) > this.Status.SAVED && this.requests[slot] !== this.Request.ANSWERED;
		}
		findUnsaved(root) {
			const found = [];
			for (let slot = 0; slot < this.MAX_THREADS; slot++) {
				if (this.statuses[slot] === this.Status.ABSENT || !this.isUnsaved(slot)) continue;
				let ancestor = slot;
				for (let steps = 0; ancestor >= 0 && ancestor !== root && steps < 100; steps++) ancestor = this.parents[ancestor] - 1;
				if (ancestor === root) found.push(slot);
			}
			return found;
		}
		ask(slots) {
			const answer = `{
      const request = globalThis.wasmTally?.[Symbol.for("wasm-tally")]?.();
      if (request) Atomics.store(request, 0, ${this.Request.ANSWERED}), Atomics.notify(request, 0);
    }`;
			const message = JSON.stringify({
				id: 1,
				method: "Runtime.evaluate",
				params: { expression: answer }
			});
			const relay = `{
      const session = new (process.getBuiltinModule("node:inspector").Session)();
      const workers = [];
      session.connect();
      session.on("NodeWorker.attachedToWorker", ({ params }) => workers.push(params));
      session.post("NodeWorker.enable", { waitForDebuggerOnStart: false });
      for (const { sessionId, workerInfo } of workers) {
        if (![${slots}].includes(/\\d+/.exec(workerInfo.title) % ${this.MAX_THREADS})) continue;
        session.post("NodeWorker.sendMessageToWorker", { sessionId, message: ${JSON.stringify(message)} });
      }
      session.disconnect();
    }`;
			for (const slot of slots) Atomics.store(this.requests, slot, this.Request.ASKED);
			if (!this.hasInspector) return false;
			try {
				if (process.getBuiltinModule("node:worker_threads").isMainThread) process.getBuiltinModule("node:vm").runInThisContext(relay);
				else {
					const session = new (process.getBuiltinModule("node:inspector")).Session();
					session.connectToMainThread();
					session.post("Runtime.evaluate", { expression: `${relay} ${answer}` });
					session.disconnect();
				}
				return true;
			} catch {
				return false;
			}
		}
		waitFor(slots, patience) {
			const SAVE_TIMEOUT_MS = 3e4;
			const POLL_MS = 10;
			const start = process.uptime() * 1e3;
			for (const slot of slots) while (this.isUnsaved(slot)) {
				const status = Atomics.load(this.statuses, slot);
				if (process.uptime() * 1e3 - start > (status === this.Status.SAVING ? SAVE_TIMEOUT_MS : patience)) break;
				Atomics.wait(this.requests, slot, this.Request.ASKED, POLL_MS);
			}
		}
	};
	// runtime/signals.mjs
	const ENDING_SIGNALS = [
		"SIGINT",
		"SIGTERM",
		"SIGHUP",
		"SIGQUIT",
		"SIGUSR2",
		"SIGALRM"
	];
	const START_TIMEOUT_MS = 1e4;
	const THREAD_ADDRESSES = 2 ** 31;
	const LISTENER_POLL_MS = 100;
	const SIGNAL_PATIENCE_MS = 2e3;
	const SIGNAL_THREAD = "wasm-tally signals";
	function listenOnThread(threadTable, numbers, patience, load) {
		let state = -1;
		try {
			const { Signal } = load("internal/test/binding").internalBinding("signal_wrap");
			for (const number of numbers) {
				const watcher = new Signal();
				let received = 0;
				watcher.onsignal = () => {
					received++;
					if (Atomics.load(threadTable.listeners, number) > 0 || Atomics.load(threadTable.deliveries, number) >= received) {
						Atomics.add(threadTable.signalThread, 0, 1);
						Atomics.notify(threadTable.signalThread, 0);
						return;
					}
					Atomics.store(threadTable.signal, 0, number);
					Atomics.compareExchange(threadTable.statuses, 0, threadTable.Status.SAVED, threadTable.Status.UNSAVED);
					const unsaved = threadTable.findUnsaved(0);
					if (unsaved.length > 0 && threadTable.ask(unsaved)) threadTable.waitFor(unsaved, patience);
					watcher.stop();
					process.kill(process.pid, number);
				};
				watcher.start(number);
			}
			state = 1;
		} finally {
			Atomics.store(threadTable.signalThread, 0, state);
			Atomics.notify(threadTable.signalThread, 0);
		}
	}
	function restoreTerminal() {
		if (process.getBuiltinModule("node:tty").isatty(0) && process.stdin.isRaw) process.stdin.setRawMode(false);
	}
	var SignalWatch = class {
		#threadTable;
		#saveAll;
		#numbers;
		#isStarted = false;
		worker;
		constructor(threadTable, saveAll) {
			this.#threadTable = threadTable;
			this.#saveAll = saveAll;
			const known = Object.entries(process.getBuiltinModule("node:os").constants.signals);
			this.#numbers = Object.fromEntries(known.filter(([name]) => ENDING_SIGNALS.includes(name)));
		}
		notice([name, , number]) {
			if (typeof name === "string" && typeof number === "number" && this.#numbers[name] === number) Atomics.add(this.#threadTable.deliveries, number, 1);
		}
		start() {
			if (this.#isStarted) return;
			this.#isStarted = true;
			if (addressesLeft() < THREAD_ADDRESSES) return;
			this.#threadTable.deliveries.fill(0);
			if (this.#startThread()) this.#leaveToThread();
			else this.#listenHere();
		}
		#startThread() {
			if (!hasNodeInspector) return false;
			const { Worker } = process.getBuiltinModule("node:worker_threads");
			const code = `(${listenOnThread})(${`new (${ThreadTable})(true, require("node:worker_threads").workerData)`}, [${Object.values(this.#numbers)}], ${SIGNAL_PATIENCE_MS}, require)`;
			this.#countListeners();
			try {
				const execArgv = ["--expose-internals", "--no-warnings"];
				this.worker = new Worker(code, {
					name: SIGNAL_THREAD,
					eval: true,
					execArgv,
					env: {},
					resourceLimits: { codeRangeSizeMb: 16 },
					workerData: this.#threadTable.buffer
				});
			} catch {
				return false;
			}
			this.worker.on("error", () => {}).unref();
			Atomics.wait(this.#threadTable.signalThread, 0, 0, START_TIMEOUT_MS);
			return this.#threadTable.signalThread[0] > 0;
		}
		#countListeners(added) {
			for (const [name, number] of Object.entries(this.#numbers)) Atomics.store(this.#threadTable.listeners, number, process.listenerCount(name) + Number(name === added));
		}
		#leaveToThread() {
			process.on("newListener", (name) => this.#countListeners(name));
			process.on("removeListener", () => this.#countListeners());
			patch(process, "kill", (kill, self, args) => {
				const judged = Atomics.load(this.#threadTable.signalThread, 0);
				const result = kill.apply(self, args);
				const [pid, signal = "SIGTERM"] = args;
				const number = Object.values(this.#numbers).find((each) => each === (this.#numbers[signal] ?? signal));
				if (number && [0, process.pid].includes(Math.abs(pid))) {
					if (this.#threadTable.listeners[number] === 0) Atomics.wait(this.#threadTable.listeners, number, 0, START_TIMEOUT_MS);
					else Atomics.wait(this.#threadTable.signalThread, 0, judged, START_TIMEOUT_MS);
				}
				return result;
			});
		}
		#listenHere() {
			for (const [name, number] of Object.entries(this.#numbers).filter(([name]) => name !== "SIGQUIT")) {
				let isEnding = false;
				const end = () => {
					isEnding = true;
					Atomics.store(this.#threadTable.signal, 0, number);
					this.#saveAll();
					process.off(name, end);
					process.kill(process.pid, name);
				};
				let isGivingWay = false;
				process.prependListener("newListener", (event, listener) => {
					if (event !== name || listener === end) return;
					isGivingWay = true;
					process.off(name, end);
					isGivingWay = false;
				});
				const standIn = () => {
					if (!isEnding && !isGivingWay && process.listenerCount(name) === 0) process.on(name, end);
				};
				process.on("removeListener", standIn);
				if (isBun) {
					setInterval(standIn, LISTENER_POLL_MS).unref();
					patch(process, "kill", (kill, self, args) => (standIn(), kill.apply(self, args)));
				}
				standIn();
			}
		}
	};
	// runtime/node-children.mjs
	const TEXT_OR_ASSIGNMENT = new RegExp(`${/'[^']*'|"(?:\\.|[^"\\])*"|\\.|(?<=^|\s)#[^\n]*|<<.*/s.source}|(${/(?:^|&&|\|\||[;\n])\s*(?:(?:export|env)\s+)?(?:\w+=[^\s'"`\\;&|]*\s+)*NODE_OPTIONS=/.source})`, "gs");
	const optionFor = (script) => `--require "${script.replace(/["\\]/g, "\\$&")}"`;
	const isDrivenChromium = (file, args) => process.platform !== "win32" && /(chrom|headless_shell|edge|brave)[^/]*$/i.test(file) && args.some((arg) => /^--remote-debugging-(pipe$|port=)/.test(String(arg)));
	function isConfined$1(line) {
		let [isOption, isValue] = [false, false];
		return line.split(/[\s'"]+|(?<=NODE_OPTIONS=)/).some((word) => {
			const takesValue = /^(-r|-C|--require|--import|--loader|--conditions)$/.test(word);
			isOption = /^NODE_OPTIONS=$|(^|[/\\])node(js)?[-.\d]*(\.exe)?$/.test(word) || isOption && (isValue || word.startsWith("-"));
			isValue = takesValue;
			return isOption && /^--(experimental-)?permission$/.test(word);
		});
	}
	var Children = class {
		#fs = { ...process.getBuiltinModule("node:fs") };
		#seteuid = process.seteuid;
		#text;
		#settings;
		#recorder;
		#miniflares;
		constructor(text, recorder) {
			this.#text = text;
			this.#settings = JSON.parse(text);
			this.#recorder = recorder;
			this.#miniflares = new Miniflares(this.#settings, recorder);
		}
		reach() {
			this.#reachProcesses();
			if (isBun) this.#reachBunProcesses();
			this.#reachWorkers();
			for (const name of ["setuid", "seteuid"]) patch(process, name, (drop, self, args) => (this.#handOver(args[0]), drop.apply(self, args)));
			process.getBuiltinModule("node:module").syncBuiltinESMExports();
		}
		#reachProcesses() {
			const children = process.getBuiltinModule("node:child_process");
			patch(children.ChildProcess.prototype, "spawn", (spawn, self, [options]) => {
				if (!Array.isArray(options?.envPairs) || !Array.isArray(options.args)) return spawn.call(self, options);
				const pairs = options.envPairs.map((pair) => pair.split(/(?<=.)=(.*)/s, 2));
				const { file, args: given } = options;
				if (isDrivenChromium(file, given) && (!file.includes("/") || this.#canRead(file))) {
					const [program, , ...flags] = this.#settings.instrumenter;
					options.file = program;
					options.args = [
						program,
						"relay",
						...flags,
						"--",
						file,
						...given.slice(1)
					];
				}
				const [name, ...args] = options.args;
				const child = this.#prepare(options.file, args, {
					env: Object.fromEntries(pairs),
					uid: options.uid
				});
				options.envPairs = Object.entries(child.env).map((pair) => pair.join("="));
				options.args = [name, ...child.args];
				const result = spawn.call(self, options);
				if (options.file !== file) Object.assign(self, {
					spawnfile: file,
					spawnargs: given
				});
				if (self.pid) child.announce(self.pid);
				if (self.pid) this.#miniflares.notice(self);
				return result;
			});
			for (const name of [
				"spawnSync",
				"execSync",
				"execFileSync"
			]) patch(children, name, (run, self, [file, ...rest]) => {
				const [given, options] = [rest.find(Array.isArray), rest.find((each) => isObject(each) && !Array.isArray(each))];
				if (typeof file !== "string") return run.call(self, file, ...rest);
				const isLine = name === "execSync" || Boolean(options?.shell);
				const { file: first, args, env, announce } = this.#prepare(file, given ?? [], {
					...options,
					isLine
				});
				let [failure, id] = [void 0, 0];
				try {
					const result = run.call(self, first, ...name === "execSync" ? [] : [args], {
						...options,
						env
					});
					[failure, id] = [result?.error, result?.pid ?? 0];
					return result;
				} catch (error) {
					throw failure = error;
				} finally {
					if (Object(failure).code !== "ENOENT") announce(id);
				}
			});
			patch(process, "execve", (execve, self, [file, words, env]) => {
				const [name, ...args] = words ?? [];
				const child = this.#prepare(file, args, { env });
				child.announce(process.pid);
				return execve.call(self, file, name === void 0 ? [] : [name, ...child.args], child.env);
			});
		}
		#reachBunProcesses() {
			const prepare = (options) => isObject(options?.env) ? {
				...options,
				env: this.#withRecorder(options.env, this.#findScript())
			} : options;
			for (const name of ["spawn", "spawnSync"]) patch(Reflect.get(globalThis, "Bun"), name, (spawn, self, args) => spawn.apply(self, args.map(prepare)));
		}
		#reachWorkers() {
			const threads = process.getBuiltinModule("node:worker_threads");
			threads.setEnvironmentData(SETTINGS, this.#text);
			threads.Worker = new Proxy(threads.Worker, { construct: (original, [file, options], newTarget) => Reflect.construct(original, deno ? wrapNodeWorker(file, options) : [file, isBun ? withPreload(options) : this.#prepareWorker(options)], newTarget) });
		}
		#prepareWorker(options) {
			if (options?.name === "wasm-tally signals") return options;
			const script = this.#findScript();
			if (!script) this.#recorder.miss("a worker could not load the recorder");
			if (isObject(options?.env) || options?.env === void 0 && !this.#canRead(__filename)) return {
				...options,
				env: this.#withRecorder(options?.env ?? process.env, script)
			};
			if (script && Array.isArray(options?.execArgv) && !process.env.NODE_OPTIONS?.includes(optionFor(script))) return {
				...options,
				execArgv: [
					"--require",
					script,
					...options.execArgv
				]
			};
			return options;
		}
		#prepare(file, args, { env, uid, isLine }) {
			env ??= process.env;
			const words = [file, ...args].map(String);
			const hasOtherUser = Number.isInteger(uid) && uid !== process.geteuid?.();
			if (hasOtherUser) this.#handOver(uid);
			const scripts = hasOtherUser ? this.#settings.scripts.slice(-1) : this.#settings.scripts;
			const isShell = !isLine && /(^|\/)(ba|da|z)?sh$/.test(file) && args[0] === "-c";
			const script = isConfined$1([...isShell ? words.slice(2) : words, `NODE_OPTIONS=${env.NODE_OPTIONS ?? ""}`].join(" ")) ? void 0 : this.#findScript(scripts);
			const quoted = script && process.platform !== "win32" && `'${optionFor(script).replaceAll("'", `'\\''`)} '`;
			const keep = (text) => quoted ? text.replace(TEXT_OR_ASSIGNMENT, (found, set) => set ? set + quoted : found) : text;
			const program = isLine ? "sh" : file;
			return {
				file: isLine ? keep(file) : file,
				args: isShell && args.length > 1 ? [
					"-c",
					keep(String(args[1])),
					...args.slice(2)
				] : args,
				env: this.#withRecorder(env, script),
				announce: (id) => this.#recorder.announce({
					id,
					program,
					firstArgument: words[1],
					hasRecorder: Boolean(/(^|[/\\])bun(\.exe)?$/.test(program) ? this.#findBunScript() : script)
				})
			};
		}
		#withRecorder(given, script) {
			const env = { [SETTINGS]: this.#text };
			for (const name in given) if (given[name] !== void 0) env[name] = given[name];
			if (env["WASM_TALLY_RECORD"] !== this.#text) return env;
			const remove = (options, each) => options.replaceAll(optionFor(each), "");
			const own = this.#settings.scripts.reduce(remove, String(env.NODE_OPTIONS ?? "")).trim();
			env.NODE_OPTIONS = `${script ? optionFor(script) : ""} ${own}`.trim();
			const preload = this.#findBunScript();
			if (preload && !env.BUN_OPTIONS?.includes(preload)) env.BUN_OPTIONS = `--preload=${preload} ${env.BUN_OPTIONS ?? ""}`.trim();
			return env;
		}
		#findBunScript() {
			return this.#findScript(this.#settings.scripts.filter((script) => !/\s/.test(script)));
		}
		#findScript(scripts = this.#settings.scripts) {
			return scripts.find((script) => this.#canRead(script));
		}
		#canRead(path) {
			try {
				this.#fs.closeSync(this.#fs.openSync(path, "r"));
				return true;
			} catch {
				return false;
			}
		}
		#handOver(user) {
			if (process.geteuid?.() !== 0) return;
			try {
				this.#seteuid?.(user);
				const id = process.geteuid();
				this.#seteuid?.(0);
				if (id === 0) return;
				this.#fs.chownSync(this.#settings.folder, id, -1);
				this.#fs.chmodSync(`${this.#settings.folder}/..`, 457);
			} catch {}
		}
	};
	// runtime/node-files.mjs
	function pathOfFile(file) {
		if (typeof file === "string") return process.getBuiltinModule("node:path").resolve(file);
		return file instanceof URL ? file.href : void 0;
	}
	function watchFiles() {
		const fs = process.getBuiltinModule("node:fs");
		const noter = (file, started = now()) => (contents) => isObject(contents) ? noteOrigin(contents, pathOfFile(file), started) : contents;
		for (const owner of [fs, deno]) patch(owner, "readFileSync", (read, self, args) => noter(args[0])(read.apply(self, args)));
		for (const owner of [fs.promises, deno]) patch(owner, "readFile", async (read, self, args) => noter(args[0])(await read.apply(self, args)));
		if (deno || isBun) watchResponses();
		for (const name of isBun ? ["arrayBuffer", "bytes"] : []) patch(Blob.prototype, name, async (read, self) => noter(self.name)(await read.call(self)));
		patch(fs, "readFile", (read, self, args) => {
			const [done, note] = [args.at(-1), noter(args[0])];
			const noting = (...results) => (note(results[1]), done(...results));
			return read.apply(self, typeof done === "function" ? [...args.slice(0, -1), noting] : args);
		});
	}
	// runtime/dump-file.mjs
	var DumpFile = class {
		#fs = process.getBuiltinModule("node:fs");
		#folder = thread.recorder?.folder ?? process.getBuiltinModule("node:path").resolve(process.env.WASM_TALLY_DIR || ".");
		#path = `${this.#folder}/${dumpName()}`;
		#exists = false;
		#hasWarned = false;
		write(circumstances) {
			if (!this.#exists && !hasNews()) return;
			try {
				if (!thread.recorder) this.#fs.mkdirSync(this.#folder, { recursive: true });
				const draft = `${this.#folder}/${dumpName()}.part`;
				this.#fs.writeFileSync(draft, makeDump(circumstances), { flag: "wx" });
				this.#fs.renameSync(draft, this.#path);
				this.#exists = true;
			} catch (error) {
				if (this.#hasWarned) return;
				this.#hasWarned = true;
				if (thread.recorder) thread.recorder.miss(`a thread could not save its counts: ${Object(error).code ?? error}`);
				else this.#fs.writeSync(2, `wasm-tally: cannot save ${this.#path}: ${error}\n`);
			}
		}
		moveOn() {
			this.#path = `${this.#folder}/${dumpName()}`;
			this.#exists = false;
		}
	};
	// runtime/uncaught.mjs
	const MAX_CAUSES = 8;
	function noteUncaught(error, promise) {
		for (let cause = error, depth = 0; isObject(cause) && depth < MAX_CAUSES; depth++) {
			if (trapErrors.has(cause) || cause instanceof WebAssembly.RuntimeError) {
				const message = trapErrors.has(cause) ? Reflect.get(cause, "message") : "aborted";
				thread.uncaught.set(promise ?? error, String(message ?? "uncaught exception"));
				return;
			}
			cause = Object.getOwnPropertyDescriptor(cause, "cause")?.value;
		}
	}
	function listenForUncaught(onChange) {
		const listen = (name, note) => globalThis.addEventListener?.(name, (event) => {
			const before = thread.uncaught.size;
			note(event);
			if (thread.uncaught.size !== before) onChange?.();
		});
		listen("error", ({ error }) => noteUncaught(error));
		listen("unhandledrejection", ({ reason, promise }) => noteUncaught(reason, promise));
		listen("rejectionhandled", ({ promise }) => thread.uncaught.delete(promise));
	}
	// runtime/node.mjs
	const ANSWER_TIMEOUT_MS = 1e3;
	const BLOCKED_TIMEOUT_MS = 3e4;
	const ANSWER_POLL_MS = 20;
	const STANDSTILL_MS = 35e3;
	const EXIT_STANDSTILL_MS = 5e3;
	const CHECKPOINTS = {
		freeMs: 200,
		share: .05
	};
	var NodeHost = class {
		#threads = process.getBuiltinModule("node:worker_threads");
		#isMain = this.#threads.isMainThread && !isWebWorker;
		#timers = { ...process.getBuiltinModule("node:timers") };
		#inherited = this.#threads.getEnvironmentData("wasm-tally");
		#threadTable = new ThreadTable(hasNodeInspector, this.#inherited?.buffer);
		#slot = this.#threads.threadId % this.#threadTable.MAX_THREADS;
		#file = new DumpFile();
		#channel = new this.#threads.BroadcastChannel("wasm-tally");
		#children = new Set();
		#signals = this.#isMain ? new SignalWatch(this.#threadTable, () => this.#saveForSignal()) : void 0;
		#savesEagerly = !this.#isMain && (!this.#inherited || isBun);
		#isSaveScheduled = false;
		#isWriting = false;
		#hasAnswered = false;
		#lastTermination = Promise.resolve();
		#timeOrigin = performance.timeOrigin;
		#checkpointMs = 0;
		#exitCode;
		constructor() {
			this.#threads.setEnvironmentData("wasm-tally", {
				buffer: this.#threadTable.buffer,
				slot: this.#slot
			});
			this.#threadTable.parents[this.#slot] = (this.#inherited?.slot ?? -1) + 1;
			this.#threadTable.requests[this.#slot] = this.#threadTable.Request.NONE;
			this.#announce("SAVED");
			this.#channel.onmessage = () => this.#isAsked() && this.#save();
			this.#channel.unref();
			process.on("worker", (worker) => this.#watchChild(worker));
			process.on("uncaughtExceptionMonitor", (error) => noteUncaught(error));
			patch(this.#threads.Worker.prototype, "terminate", (terminate, worker, args) => this.#inTurn(() => this.#saveBeforeTermination(worker, () => terminate.apply(worker, args))));
			this.#watchEvents();
			if (this.#savesEagerly) this.#saveBeforeMessages();
		}
		#saveBeforeMessages() {
			const saveFirst = (original, self, args) => {
				if (this.#isSaveScheduled && thread.calls === 0 && this.#threadTable.isUnsaved(this.#slot)) this.#save();
				return original.apply(self, args);
			};
			patch(this.#threads.MessagePort.prototype, "postMessage", saveFirst);
			if (deno || isBun) for (const name of ["postMessage", "close"]) patch(globalThis, name, saveFirst);
		}
		enter() {
			if (this.#threadTable.statuses[this.#slot] === this.#threadTable.Status.SAVED) this.saveProvisional();
			this.#threadTable.statuses[this.#slot] = this.#threadTable.Status.UNSAVED;
			if (this.#hasAnswered) this.#awaitEnd();
		}
		#holdIfEnding() {
			const { exiting, requests, Request } = this.#threadTable;
			this.#announce("UNSAVED");
			const isExiting = Atomics.load(exiting, 0) === 1;
			if (this.#isMain || this.#hasAnswered || !(isExiting || this.#isAsked())) return;
			this.#announce("SAVED");
			if (isExiting) Atomics.wait(exiting, 0, 1, EXIT_STANDSTILL_MS);
			else Atomics.wait(requests, this.#slot, Request.ASKED, EXIT_STANDSTILL_MS);
			Atomics.store(exiting, 0, 0);
			Atomics.compareExchange(requests, this.#slot, Request.ASKED, Request.NONE);
		}
		leave() {
			if (this.#exitCode !== void 0) this.#save();
			if (this.#savesEagerly) this.#saveSoon();
			const { statuses, Status } = this.#threadTable;
			return statuses[this.#slot] === Status.UNSAVED && !this.#savesEagerly && !this.#hasAnswered;
		}
		#saveSoon() {
			if (this.#isSaveScheduled) return;
			this.#isSaveScheduled = true;
			this.#timers.setImmediate(() => {
				this.#isSaveScheduled = false;
				if (thread.calls === 0) this.#save();
			});
		}
		saveProvisional() {
			this.#signals?.start();
			if (this.#threadTable.statuses[this.#slot] === this.#threadTable.Status.SAVED) this.#holdIfEnding();
			this.#announce("UNSAVED");
			this.#isWriting = true;
			try {
				if (!this.#hasAnswered) {
					this.#file.write({ doubt: "a thread was ended before it could save its counts" });
					thread.recorder?.begin();
				}
			} finally {
				this.#isWriting = false;
			}
			if (this.#hasAnswered || !this.#isAsked()) return;
			this.#hasAnswered = true;
			this.#save();
			this.#awaitEnd();
		}
		keepStretch() {
			this.#isWriting = true;
			try {
				this.#file.write({});
				this.#file.moveOn();
			} finally {
				this.#isWriting = false;
			}
		}
		beforeBlocking() {
			const start = process.uptime() * 1e3;
			if (this.#checkpointMs > CHECKPOINTS.freeMs + CHECKPOINTS.share * start) return;
			this.saveProvisional();
			this.#checkpointMs += process.uptime() * 1e3 - start;
		}
		answer(entry) {
			if (this.#isWriting || this.#hasAnswered || !this.#isAsked()) return void 0;
			this.#hasAnswered = true;
			const isSignalled = this.#threadTable.signal[0] !== 0;
			this.#writeFinal(findInterruption(entry, !isSignalled));
			if (isSignalled) {
				this.#announce("SAVED");
				for (const start = process.uptime(); process.uptime() - start < STANDSTILL_MS / 1e3;);
			}
			return this.#threadTable.requests.subarray(this.#slot);
		}
		#isAsked() {
			return Atomics.load(this.#threadTable.requests, this.#slot) === this.#threadTable.Request.ASKED;
		}
		#awaitEnd() {
			const { requests, Request } = this.#threadTable;
			Atomics.wait(requests, this.#slot, requests[this.#slot], STANDSTILL_MS);
			requests[this.#slot] = Request.NONE;
			this.#hasAnswered = false;
			this.saveProvisional();
		}
		#watchChild(worker) {
			const slot = worker.threadId % this.#threadTable.MAX_THREADS;
			if (slot < 0) return;
			this.#signals?.start();
			this.#children.add(slot);
			if (isBun) {
				this.#savesEagerly = true;
				thread.epoch++;
				this.#saveSoon();
			}
			const forget = () => {
				if (this.#savesEagerly) this.#saveSoon();
				if (this.#isAbsent(slot)) return;
				this.#children.delete(slot);
				for (const gone of this.#threadTable.findUnsaved(slot)) this.#threadTable.statuses[gone] = this.#threadTable.Status.SAVED;
			};
			if (worker instanceof EventTarget) worker.addEventListener("close", forget);
			else worker.once("exit", forget);
		}
		#isAbsent(slot) {
			return Atomics.load(this.#threadTable.statuses, slot) === this.#threadTable.Status.ABSENT;
		}
		#watchEvents() {
			const host = this;
			const emit = process.emit;
			process.emit = (function(...args) {
				if (args[0] === "worker" && args[1] === host.#signals?.worker) return false;
				host.#signals?.notice(args);
				if (args[0] === "unhandledRejection") noteUncaught(args[1], args[2]);
				if (args[0] === "rejectionHandled") thread.uncaught.delete(args[1]);
				try {
					return emit.apply(this, args);
				} finally {
					if (args[0] === "exit") host.#saveAtExit(process.exitCode ?? args[1]);
				}
			});
			patch(process, "reallyExit", (exit, self, args) => {
				this.#saveAtExit(args[0]);
				return exit.apply(self, args);
			});
			patch(process, "execve", (execve, self, args) => {
				this.#askDescendants(BLOCKED_TIMEOUT_MS);
				this.#save();
				return execve.apply(self, args);
			});
			if (isBun) process.on("exit", (code) => this.#saveAtExit(code));
			if (deno) this.#watchDeno();
		}
		#watchDeno() {
			addEventListener("unload", () => this.#saveAtExit(deno.exitCode));
			listenForUncaught();
			for (const name of ["error", "unhandledrejection"]) addEventListener(name, () => thread.calls === 0 && this.#save());
		}
		finish() {
			this.#askDescendants(BLOCKED_TIMEOUT_MS);
			this.#savesEagerly = false;
			this.#save();
		}
		#saveAtExit(code) {
			const exitCode = Number(code ?? 0);
			if (this.#exitCode === exitCode && !this.#threadTable.isUnsaved(this.#slot)) return;
			this.#exitCode = exitCode;
			if (this.#isMain) Atomics.store(this.#threadTable.exiting, 0, 1);
			this.#askDescendants(BLOCKED_TIMEOUT_MS);
			this.#save();
		}
		#saveForSignal() {
			this.#askDescendants(SIGNAL_PATIENCE_MS);
			this.#save();
		}
		#askDescendants(patience) {
			const slots = this.#threadTable.findUnsaved(this.#slot).filter((slot) => slot !== this.#slot);
			this.#ask(slots, patience);
		}
		#ask(slots, patience) {
			if (slots.length === 0) return false;
			const areInterrupted = this.#threadTable.ask(slots);
			if (!areInterrupted) this.#channel.postMessage(null);
			this.#threadTable.waitFor(slots, areInterrupted ? patience : ANSWER_TIMEOUT_MS);
			return areInterrupted;
		}
		#inTurn(end) {
			const ended = this.#lastTermination.then(end);
			const patience = () => new Promise((resolve) => this.#timers.setTimeout(resolve, ANSWER_TIMEOUT_MS).unref());
			this.#lastTermination = this.#lastTermination.then(() => Promise.race([ended.catch(() => {}), patience()]));
			return ended;
		}
		#saveBeforeTermination(worker, terminate) {
			const slot = worker.threadId % this.#threadTable.MAX_THREADS;
			const { requests, Request } = this.#threadTable;
			if (worker.threadId > 0) Atomics.compareExchange(requests, slot, Request.NONE, Request.ASKED);
			const slots = worker.threadId > 0 ? this.#threadTable.findUnsaved(slot) : [];
			const willAnswer = this.#ask(slots, ANSWER_TIMEOUT_MS);
			const endOnceSaved = (leftMs) => {
				if (leftMs > 0 && slots.some((slot) => this.#threadTable.isUnsaved(slot))) return new Promise((resolve) => this.#timers.setTimeout(resolve, ANSWER_POLL_MS)).then(() => endOnceSaved(leftMs - ANSWER_POLL_MS));
				return terminate();
			};
			return endOnceSaved(willAnswer ? BLOCKED_TIMEOUT_MS : 0);
		}
		#save() {
			this.#writeFinal(void 0);
			this.#announce("SAVED");
		}
		#writeFinal(interruption) {
			this.#announce("SAVING");
			if (this.#isMain && this.#threadTable.signal[0] !== 0) restoreTerminal();
			const doubt = [...this.#children].some((slot) => this.#isAbsent(slot)) ? "a worker did not load wasm-tally.mjs" : void 0;
			this.#isWriting = true;
			try {
				this.#file.write({
					doubt,
					interruption,
					run: this.#describeRun()
				});
				thread.recorder?.save(this.#savesEagerly && this.#exitCode === void 0);
			} finally {
				this.#isWriting = false;
			}
		}
		#describeRun() {
			const ending = this.#isMain ? this.#describeEnding() : void 0;
			const [started, duration] = [this.#timeOrigin * 1e3, process.uptime() * 1e6].map(Math.round);
			return ending && {
				started,
				duration,
				ending
			};
		}
		#describeEnding() {
			const [number] = this.#threadTable.signal;
			if (number !== 0) return process.send && thread.calls === 0 ? void 0 : {
				kind: "signal",
				number
			};
			const code = this.#exitCode;
			return code === void 0 ? void 0 : {
				kind: "exit",
				code: code | 0
			};
		}
		#announce(status) {
			thread.epoch++;
			Atomics.store(this.#threadTable.statuses, this.#slot, this.#threadTable.Status[status]);
		}
	};
	function installNodeHost(controls) {
		const host = thread.host = new NodeHost();
		reachContexts();
		const answer = () => host.answer(answer);
		Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: answer });
		return host;
	}
	// runtime/test-spans.mjs
	const watched = new WeakSet();
	function labelOfTest(file, test, outerOf) {
		const path = process.getBuiltinModule("node:path");
		const names = [];
		for (let each = test; outerOf(each); each = outerOf(each)) names.unshift(each.name);
		if (file) names.unshift(path.relative(".", file).replaceAll(path.sep, "/"));
		return labelOf(names.join(" > "), "test");
	}
	function watchNodeTests() {
		const { AsyncResource } = process.getBuiltinModule("node:async_hooks");
		patch(AsyncResource.prototype, "runInAsyncScope", (run, test, args) => {
			if (test?.constructor?.name !== "Test" || args[0] !== test.fn || !test.parent || test.skipped) return run.apply(test, args);
			const label = labelOfTest(test.loc?.file ?? process.argv[1], test, (each) => each.parent);
			const done = args[3];
			if (typeof done !== "function") return inSpan(label, "test", () => run.apply(test, args));
			const span = beginSpan(label);
			args[3] = (error) => (endSpan(span, Boolean(error)), done(error));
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
	const isSkipped = (test) => [test.mode, test.status].some((word) => word === "skip" || word === "todo");
	function follow(state, key, labelIfTest, hasFailed) {
		if (!isObject(state) || watched.has(state)) return;
		watched.add(state);
		let current;
		let span;
		const set = (test) => {
			if (test === current) return;
			if (span && isSkipped(current)) forgetSpan(span);
			else if (span) endSpan(span, hasFailed(current));
			const label = test && !isSkipped(test) && labelIfTest(test);
			[current, span] = [test, label ? beginSpan(label) : void 0];
			if (span) span.isShared = Boolean(test.concurrent);
			thread.seekTest = span ? void 0 : seekVitest;
			thread.epoch++;
		};
		set(Reflect.get(state, key));
		Object.defineProperty(state, key, {
			get: () => current,
			set,
			enumerable: true,
			configurable: true
		});
	}
	function seekVitest(global = globalThis) {
		const outerOf = (task) => task.suite ?? (task === task.file ? void 0 : task.file);
		const label = (task) => task.type === "test" && labelOfTest(task.file?.filepath, task, outerOf);
		follow(global.__vitest_worker__, "current", label, (task) => task.result?.state === "fail");
	}
	function seekJest(global) {
		const key = Object.getOwnPropertySymbols(global).find(({ description }) => description === "JEST_STATE_SYMBOL");
		const file = () => global[Symbol.for("$$jest-matchers-object")]?.state?.testPath;
		const label = (test) => labelOfTest(file(), test, (each) => each.parent);
		follow(key && global[key], "currentlyRunningTest", label, (test) => test.errors?.length > 0);
	}
	function watchTests() {
		watchNodeTests();
		thread.seekTest = seekVitest;
		thread.seekRunner = () => {
			for (const global of [globalThis, ...recentContexts.map((context) => context.deref())]) if (global) [seekVitest, seekJest].forEach((seek) => seek(global));
		};
	}
	// runtime/record-node.mjs
	const isConfined = deno ? !isPermitted() : process.permission;
	const text = !isConfined && (process.env["WASM_TALLY_RECORD"] ?? require("worker_threads").getEnvironmentData?.("WASM_TALLY_RECORD"));
	const settings = typeof text === "string" && JSON.parse(text);
	if (isConfined) {
		if (!deno) console.warn("warning: wasm-tally does not record a process under Node's permission model");
	} else if (!settings || !require("fs").existsSync(settings.folder)) {} else if (!hasBuiltinModules) {
		const why = `Node ${process.versions.node} ran, and only 20.16 and later can be recorded`;
		require("fs").writeFileSync(`${settings.folder}/${process.pid}.missed.json`, JSON.stringify({ why }));
	} else install((controls) => {
		const recorder = thread.recorder = new NodeRecorder(settings);
		recorder.noteReached(process.pid, engineName);
		const host = installNodeHost(controls);
		watchFiles();
		if (settings.hasTestSpans) watchTests();
		new Children(String(text), recorder).reach();
		if (deno) reachDeno(controls);
		if (isBun) reachBun(() => host.finish());
	});
})();
})();
