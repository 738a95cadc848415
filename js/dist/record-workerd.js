// What `wasm-tally record` has each Worker in workerd run first. `miniflare.mjs` puts it there.
// Generated from js/runtime/record-workerd.mjs by `npm run build`.

if (typeof WebAssembly === "object") (() => {
"use strict";
(function() {
	// runtime/clock.mjs
	const source = globalThis.performance ?? Date;
	const read = source.now.bind(source);
	const now = () => read() * 1e3;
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
	"WorkerGlobalScope" in globalThis;
	globalThis.process?.getBuiltinModule;
	!isBun && !deno && Boolean(globalThis.process?.features?.inspector);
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
	function patchRealm(globals) {
		const { prototype } = globals.WebAssembly.Instance;
		if (patched.has(prototype)) return;
		patched.add(prototype);
		const realm = realmOf(globals);
		patchCompilation(realm);
		patchInstantiation(realm);
		patchReferences(realm);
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
	// runtime/workerd-link.mjs
	const WORKER_SETTINGS = "wasmTallySettings";
	const MESSAGE_START = "wasm-tally message: ";
	// runtime/workerd.mjs
	const METHOD = /^(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)$/;
	var WorkerdHost = class {
		#settings = Reflect.get(globalThis, WORKER_SETTINGS);
		filter = this.#settings.filter;
		#words = new Set(this.#settings.words);
		#log = console.debug.bind(console);
		#isUnsaved = false;
		#isSaveScheduled = false;
		#requests = 0;
		constructor(controls) {
			Reflect.deleteProperty(globalThis, WORKER_SETTINGS);
			thread.name = `workerd:${this.#settings.name}`;
			for (const [bytes, module] of this.#settings.hooks) compiledHooks.set(bytes, module);
			Object.defineProperty(controls, Symbol.for("wasm-tally"), { value: this.#watchRequests.bind(this) });
		}
		swapNow() {}
		async swapLater() {}
		noteUncounted() {
			if (this.filter.include.length + this.filter.exclude.length === 0) this.miss("a Worker ran a module that is not in its configuration");
		}
		miss(why) {
			this.#tell("missed", why);
		}
		begin() {}
		save() {
			thread.epoch++;
			if (!hasNews() || thread.calls > 0) return;
			this.#isUnsaved = false;
			this.#tell("dump", makeDump());
		}
		restart() {}
		stop() {
			this.save();
		}
		enter() {
			if (this.#isUnsaved || thread.stopped) return;
			this.#isUnsaved = true;
			this.#tell("running", "");
		}
		leave() {
			if (this.#requests === 0 && !this.#isSaveScheduled) {
				this.#isSaveScheduled = true;
				Promise.resolve().then(() => {
					this.#isSaveScheduled = false;
					if (this.#isUnsaved) this.save();
				});
			}
			return this.#isUnsaved;
		}
		saveProvisional() {
			this.enter();
			this.leave();
		}
		keepStretch() {
			this.#tell("stretch", "");
		}
		beforeBlocking() {}
		#tell(kind, body) {
			this.#log(`${MESSAGE_START}${kind} ${this.#settings.name} ${body.replaceAll("\n", "")}`);
		}
		#watchRequests({ default: handler = {} }) {
			const owner = typeof handler === "function" ? handler.prototype : handler;
			const fetch = isObject(owner) && Reflect.get(owner, "fetch");
			if (typeof fetch === "function") {
				const apply = (original, self, args) => args[0] instanceof Request ? this.#inRequest(args[0], () => original.apply(self, args)) : original.apply(self, args);
				Reflect.set(owner, "fetch", new Proxy(fetch, { apply }));
			}
			return handler;
		}
		async #inRequest(request, respond) {
			const route = new URL(request.url).pathname.split("/").map((each) => each === "" || this.#words.has(each) ? each : "*").join("/");
			const span = beginSpan(labelOf(`${METHOD.test(request.method) ? request.method : "*"} ${route}`, "request"));
			let hasFailed = true;
			this.#requests++;
			try {
				const pending = respond();
				if (pending instanceof Promise) suspendSpan(span, "request");
				const response = await pending;
				hasFailed = response?.status >= 500;
				return response;
			} catch (error) {
				noteUncaught(error);
				throw error;
			} finally {
				endSpan(span, hasFailed);
				this.#requests--;
				this.save();
			}
		}
	};
	// runtime/record-workerd.mjs
	install((controls) => {
		thread.host = thread.recorder = new WorkerdHost(controls);
	});
})();
})();
