// The page of a profile: its views, and its switches.
// Generated from js/page/profile/main.mjs by `npm run build`.

// page/common/storage.mjs
function stored(store, key) {
	try {
		return JSON.parse(window[store].getItem(`wasm-tally:${key}`) ?? "null");
	} catch {
		return null;
	}
}
function putInStorage(store, key, value) {
	try {
		window[store].setItem(`wasm-tally:${key}`, JSON.stringify(value));
	} catch {}
}
// page/common/place.mjs
const places = new Map(stored("sessionStorage", "places"));
let shownEntry = "";
let notes = {};
const waiting = [];
const scrollers = () => [document.documentElement, ...document.querySelectorAll("main .scrolls")];
function currentEntry() {
	if (!history.state?.entry) history.replaceState({
		...history.state,
		entry: Math.random().toString(36)
	}, "");
	return history.state.entry;
}
function savePlace() {
	if (!shownEntry) return;
	places.delete(shownEntry);
	places.set(shownEntry, {
		scrolls: scrollers().map((each) => [each.scrollLeft, each.scrollTop]),
		notes: structuredClone(notes)
	});
}
function runWaiting() {
	for (const action of waiting.splice(0)) action();
}
function whenShown(action) {
	waiting.push(action);
	requestAnimationFrame(runWaiting);
}
const placeNotes = () => notes;
function pushPlace(state, address) {
	savePlace();
	history.pushState(state, "", address);
	shownEntry = currentEntry();
}
function changePlace() {
	savePlace();
	const entry = currentEntry();
	const place = places.get(entry);
	[shownEntry, notes] = ["", structuredClone(place?.notes ?? {})];
	return () => {
		shownEntry = entry;
		runWaiting();
		const all = scrollers();
		place?.scrolls.forEach(([left, top], position) => all[position]?.scrollTo(left, top));
	};
}
history.scrollRestoration = "manual";
addEventListener("pagehide", () => {
	savePlace();
	putInStorage("sessionStorage", "places", [...places].slice(-50));
});
// page/common/address.mjs
const LASTING = [
	"metric",
	"fold",
	"from",
	"to"
];
const halves = () => location.hash.match(/^#?([^?]*)\??(.*)/s).slice(1);
const viewPath = () => halves()[0].split("/");
const chosen = (key) => new URLSearchParams(halves()[1]).get(key) ?? "";
const chosenList = (key) => (chosen(key).match(/\d+/g) ?? []).map(Number);
function spell(path, choices) {
	const given = Object.entries(choices).map(([key, value]) => [key, String(value ?? "")]);
	const query = String(new URLSearchParams(given.filter(([, value]) => value !== "")));
	return `#${path.join("/")}${query && "?"}${query}`;
}
const addressTo = (path, choices) => spell(path, {
	...Object.fromEntries(LASTING.map((key) => [key, chosen(key)])),
	...choices
});
const addressWith = (changes) => spell(viewPath(), {
	...Object.fromEntries(new URLSearchParams(halves()[1])),
	...changes
});
function remember(changes, gesture) {
	const address = addressWith(changes);
	if (address === location.hash) return;
	if (gesture && history.state?.gesture === gesture) history.replaceState(history.state, "", address);
	else pushPlace({ gesture }, address);
}
// page/common/dom.mjs
function fill(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes)) if (typeof value === "function") element.addEventListener(name.slice(2), value);
	else if (name.startsWith("--")) element.style.setProperty(name, String(value));
	else if (value !== void 0 && value !== false) element.setAttribute(name, String(value));
	for (const child of children) if (child) element.append(child);
	return element;
}
function html(tag, attributes = {}, ...children) {
	return fill(document.createElement(tag), attributes, children.flat());
}
function svg(tag, attributes = {}, ...children) {
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children.flat());
}
const CARD_EDGES = 60;
function contentWidth() {
	const main = document.querySelector("main") ?? document.body;
	return main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft) - CARD_EDGES;
}
// page/common/numbers.mjs
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
const COMPACT = new Intl.NumberFormat("en-US", {
	notation: "compact",
	maximumSignificantDigits: 3
});
const grouped = (count) => count === null ? "–" : GROUPED.format(count);
const compact = (count) => count < 1e4 ? grouped(count) : COMPACT.format(count);
const duration = (nanoseconds) => nanoseconds < 9995e5 ? `${Math.round(nanoseconds / 1e6)} ms` : `${(nanoseconds / 1e9).toFixed(2)} s`;
function shortDuration(nanoseconds) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Number(nanoseconds.toPrecision(3)))) / 3));
	return `${GROUPED.format(Number((nanoseconds / 1e3 ** power).toPrecision(3)))} ${[
		"ns",
		"µs",
		"ms",
		"s"
	][power]}`;
}
function size(bytes) {
	const power = Math.min(3, Math.floor(Math.log10(Math.max(1, Number(bytes.toPrecision(3)))) / 3));
	return `${Number((bytes / 1e3 ** power).toPrecision(3))} ${[
		"B",
		"kB",
		"MB",
		"GB"
	][power]}`;
}
const hex = (offset) => `0x${offset.toString(16)}`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
function percent(part, whole) {
	const share = 100 * part / whole;
	if (whole === 0) return "–";
	if (part > 0 && share < .05) return "<0.1%";
	return part < whole && share >= 99.95 ? ">99.9%" : `${share.toFixed(1)}%`;
}
// page/common/metric.mjs
const chosenMetric = (metrics) => metrics.find(({ name }) => name === chosen("metric")) ?? metrics[0];
const inFull = ({ unit }, amount) => unit === "nanoseconds" ? duration(amount) : grouped(amount);
const inShort = ({ unit }, amount) => unit === "nanoseconds" ? duration(amount) : compact(amount);
const toneOf = ({ source }) => source === "sampled" ? "time" : "count";
const selfNote = ({ source }) => source === "sampled" ? "sampled" : "exact";
function stackNote({ source, divided }) {
	return {
		sampled: "sampled",
		exact: "exact, for each call path",
		estimated: "self is exact; totals and callers are estimated, and exact with --paths"
	}[source] + (divided && source === "exact" ? "; inlined code is shared among paths in proportion" : "");
}
function metricSwitch(metrics, isSelfOnly) {
	const current = chosenMetric(metrics);
	const select = html("select", {
		id: "metric",
		onchange: () => location.hash = addressWith({ metric: select.value })
	}, metrics.map((each) => html("option", {
		value: each.name,
		selected: each === current
	}, each.label)));
	const trust = current && (isSelfOnly ? selfNote(current) : current.source);
	return trust && html("div", { class: "control" }, html("label", { for: "metric" }, "Metric"), select, html("span", { class: `badge ${trust}` }, trust));
}
// page/common/names.mjs
const PIXELS_PER_LETTER = 7;
const LABEL_INDENT = 5;
const PLACE = /(?<=\S)(?: \[[^[\]]*\]| \((?:[^()]|\([^()]*\))*\))+$/;
const withoutImportPaths = (text) => text.replace(/(?<![\w./-])[\w-]+(?:\.[\w-]+)+\/(?:[\w.~-]+\/)*/g, "");
const partsOf = (name) => name.split(/(?<=::|[./])(?=[\p{L}_]|\(\*)(?!func\d|gowrap\d|c$)/u);
const wrappable = (name) => partsOf(name).flatMap((part, position) => position > 0 ? [html("wbr"), part] : [part]);
function tailsOf(name) {
	const tails = [];
	let [start, depth] = [0, 0];
	for (const part of partsOf(name)) {
		if (depth <= 0) tails.push(name.slice(start));
		start += part.length;
		depth += part.split(/[<([]/).length - part.split(/[>)\]]/).length;
	}
	return tails;
}
function shortened(name, letters) {
	if (name.length <= letters) return name;
	const tails = tailsOf(name.replace(PLACE, ""));
	const rest = [...tails.find((tail) => tail.length <= letters) ?? tails[tails.length - 1].replace(/(?<=\w)[<(].*[>)]$/, "")];
	return rest.length > letters ? `…${rest.slice(rest.length - letters + 1).join("")}` : rest.join("");
}
const lettersIn = (pixels) => Math.floor((pixels - LABEL_INDENT) / PIXELS_PER_LETTER);
const widthOf = (label) => LABEL_INDENT + label.length * PIXELS_PER_LETTER;
const fitted = (name, pixels) => shortened(name, lettersIn(pixels));
function clipped(text, pixels) {
	const [all, letters] = [[...text], lettersIn(pixels)];
	return all.length > letters ? `${all.slice(0, letters - 1).join("")}…` : text;
}
// page/common/widgets.mjs
const LONG_FIGURE = 9;
const shareCell = (part, whole, tone = "count") => html("td", {
	class: `share ${tone}`,
	"--share": part / (whole || 1)
}, (part > 0 || tone === "covered") && percent(part, whole));
const figureCell = (text) => html("td", { class: "figure" }, text);
const nameCell = (...content) => html("td", { class: "name" }, ...content.map((each) => typeof each === "string" ? wrappable(each) : each));
const codeName = (name, { href, title, note } = {}) => html(href ? "a" : "span", {
	href: href ?? void 0,
	title,
	class: "code"
}, wrappable(name), note && html("small", {}, note));
const sourceCell = (place, text) => nameCell(html("div", { class: "source" }, place, text && html("code", { title: text }, text)));
const noteOfCut = (note, most, all) => all > most ? `${note}; the first ${grouped(most)} of ${grouped(all)}` : note;
const card = (title, note, ...content) => html("section", { class: "card" }, html("h2", {}, title, " ", html("small", {}, note)), content.flat());
function grid(headings, rows) {
	const last = headings.length - 1;
	const head = headings.map((text, column) => html("th", { class: column === last ? "name" : "figure" }, text));
	const table = html("table", { class: last > 3 && "wide" }, html("thead", {}, html("tr", {}, head)), html("tbody"));
	fillGrid(table, rows);
	return table;
}
function fillGrid(table, rows) {
	table.tBodies[0].replaceChildren(...rows.map((cells) => html("tr", {}, cells)));
	const figures = rows.flatMap((cells) => cells.slice(0, -1)).filter((cell) => cell.childElementCount === 0);
	const [count, longest] = [Math.max(table.rows[0].cells.length - 1, 2), largest(figures.map((cell) => (cell.textContent ?? "").length))];
	const sizes = {
		"--longest": longest,
		"--figures": count,
		"--phone-columns": count > 4 ? 3 : longest > LONG_FIGURE ? 2 : count
	};
	for (const [name, value] of Object.entries(sizes)) table.style.setProperty(name, String(value));
}
const tiles = (figures) => html("dl", { class: "tiles" }, figures.map(([value, label]) => html("div", {}, html("dt", {}, label), html("dd", {}, value))));
const tabs = (label, links) => html("nav", {
	class: "tabs",
	"aria-label": label
}, links.map(([href, text, isCurrent]) => html("a", {
	href,
	"aria-current": isCurrent && "page"
}, text)));
const remark = (...content) => html("p", { class: "remark" }, content);
const sideBySide = (...cards) => cards.some(Boolean) && html("div", { class: "columns" }, cards);
function searchBox(label, onChange) {
	const oninput = () => {
		remember({ q: box.value }, "typing");
		onChange();
	};
	const box = html("input", {
		type: "search",
		id: "search",
		value: chosen("q"),
		placeholder: `${label}  ( / )`,
		"aria-label": label,
		oninput
	});
	return box;
}
function searchTest() {
	const words = chosen("q").toLowerCase().match(/\S+/g);
	return words && ((name) => words.every((word) => name.toLowerCase().includes(word)));
}
// page/common/shell.mjs
const SECTION_KEYS = [..."1234567890"];
function toggleTheme() {
	const { style } = document.documentElement;
	style.colorScheme = (style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches) ? "light" : "dark";
	putInStorage("localStorage", "scheme", style.colorScheme);
}
const partWithKey = (key) => document.querySelector(`main [data-keys~="${CSS.escape(key)}"]:not(.preview *)`);
function passToView(event) {
	const [part, target] = [partWithKey(event.key), event.target];
	if (event.defaultPrevented || target.closest(event.key === "Enter" ? "a, button, select" : "select, .scrolls, .tree") || !part || part.contains(target)) return;
	const item = part.querySelector("[tabindex=\"0\"]") ?? part;
	item.focus();
	if (!item.dispatchEvent(new KeyboardEvent("keydown", {
		key: event.key,
		bubbles: true,
		cancelable: true
	}))) event.preventDefault();
}
function useShortcut(event, { sections }) {
	if (event.target instanceof HTMLInputElement && event.target.type !== "checkbox" || event.ctrlKey || event.metaKey || event.altKey) return;
	const [section, search] = [sections[SECTION_KEYS.indexOf(event.key)], document.getElementById("search")];
	if (section && !partWithKey(event.key)) location.hash = addressTo([section[0]]);
	else if (event.key.toLowerCase() === "m") document.getElementById("metric")?.focus();
	else if (event.key.toLowerCase() === "f") document.getElementById("fold")?.click();
	else if (event.key !== "/") return passToView(event);
	else if (search) search.focus();
	else location.hash = addressTo(["functions"]);
	event.preventDefault();
}
async function showPage(page) {
	const { title, sections } = page;
	const [content, bar] = [html("main", { tabindex: -1 }), html("div", { class: "bar" })];
	let wantsSearch = false;
	async function route() {
		const [address, [name, ...parts]] = [location.hash, viewPath()];
		const view = name || sections[0][0];
		const restorePlace = changePlace();
		const children = await page.draw(view, parts);
		if (address !== location.hash) return;
		const isSameView = content.dataset.path === viewPath().join("/") && content.dataset.in === chosen("in");
		const focused = isSameView ? document.activeElement?.id : wantsSearch && "search";
		const section = page.subviews?.[view] ?? view;
		const links = tabs("Views", sections.map(([id, title]) => [
			addressTo([id]),
			title,
			id === section
		]));
		bar.replaceChildren(links, html("div", { class: "controls" }, page.controls(view)));
		content.replaceChildren(...html("div", {}, children).childNodes);
		Object.assign(content.dataset, {
			address,
			path: viewPath().join("/"),
			in: chosen("in")
		});
		if (!isSameView) scrollTo(0, 0);
		(document.getElementById(focused || "") ?? content).focus({ preventScroll: true });
		wantsSearch = false;
		restorePlace();
	}
	document.documentElement.style.colorScheme = stored("localStorage", "scheme") ?? "";
	document.title = `${title} · wasm-tally`;
	const keys = `Keys: 1 to ${sections.length < SECTION_KEYS.length ? sections.length : "9 and 0"} for the views, / to search, M for the metric.`;
	document.body.append(html("header", {}, html("div", { class: "heading" }, html("h1", {}, title), page.badges, html("button", {
		id: "theme",
		onclick: toggleTheme
	}, "Light / dark")), page.warnings.map((warning) => html("p", { class: "caveat" }, warning)), bar), content, html("footer", { class: "remark" }, keys));
	addEventListener("hashchange", route);
	addEventListener("keydown", (event) => {
		wantsSearch = event.key === "/" && !document.getElementById("search");
		useShortcut(event, page);
	});
	await route();
}
// page/common/unpack.mjs
function unpack(id) {
	const text = atob(document.getElementById(id)?.textContent ?? "");
	const bytes = new Uint8Array(text.length).map((_, position) => text.charCodeAt(position));
	return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
// page/common/stacks.mjs
function treeOf(nodes) {
	const { root, frames } = {
		root: {
			key: null,
			position: -1,
			total: 0,
			own: 0,
			parent: null,
			children: []
		},
		frames: []
	};
	for (const [above, key, total, own] of nodes) {
		const parent = above === null ? root : frames[above];
		const frame = {
			key,
			position: frames.length,
			total,
			own,
			parent,
			children: []
		};
		frames.push(frame);
		if (total > 0) parent.children.push(frame);
	}
	for (const frame of [root, ...frames]) frame.children.sort((a, b) => b.total - a.total);
	root.total = sum(root.children.map((frame) => frame.total));
	return {
		root,
		frames
	};
}
function stacksWith({ frames }, isWanted) {
	const isWithin = [];
	const nodes = frames.map(({ key, parent, total, own }, position) => {
		const above = parent?.parent ? parent.position : null;
		isWithin[position] = above !== null && isWithin[above] || isWanted(Number(key));
		return isWithin[position] ? [
			above,
			Number(key),
			total,
			own
		] : [
			above,
			Number(key),
			0,
			0
		];
	});
	for (const [above, , total] of [...nodes].reverse()) if (above !== null && !isWithin[above]) nodes[above][2] += total;
	return treeOf(nodes);
}
function lineTo(frame) {
	const line = [];
	for (let each = frame; each; each = each.parent) line.push(each);
	return line.reverse();
}
function frameAt(root, keys) {
	let frame = root;
	for (const key of keys) {
		const child = frame.children.find((each) => each.key === key);
		if (!child) break;
		frame = child;
	}
	return frame;
}
// page/profile/data.mjs
const profile = await unpack("index");
for (const row of profile.functions) {
	const name = withoutImportPaths(row.name);
	Object.assign(row, { about: row.about && withoutImportPaths(row.about) }, name !== row.name && {
		name,
		full_name: row.full_name ?? row.name
	});
}
const isFolded = () => profile.folded !== null && (chosen("fold") ? chosen("fold") === "1" : profile.folded);
const measures = new Map();
async function chosenMeasure() {
	const metric = chosenMetric(profile.metrics);
	if (!metric) return void 0;
	const id = `metric${profile.metrics.indexOf(metric)}${isFolded() ? "-folded" : ""}`;
	if (!measures.has(id)) {
		const { whole, costs, nodes, lines } = await unpack(id);
		measures.set(id, {
			metric,
			whole,
			costs: new Map(costs.map(([row, own, total]) => [row, {
				own,
				total
			}])),
			tree: treeOf(nodes),
			lines
		});
	}
	return measures.get(id);
}
async function detailsOf(row) {
	const chunk = profile.chunks.findIndex((end) => row < end);
	return (await unpack(`chunk${chunk}`))[row - (profile.chunks[chunk - 1] ?? 0)];
}
const sizesOfCode = () => unpack("sizes");
// page/timeline/data.mjs
const DOING = {
	computing: 0,
	waiting: 1,
	probes: 2,
	javaScript: 3,
	engine: 4
};
async function loadTracks() {
	const all = await unpack("timeline");
	for (const track of all.tracks) {
		let time = 0;
		track.starts = Float64Array.from(track.gaps, (gap) => time += gap);
	}
	return all;
}
function findOutermost(parents, rows) {
	const [firstChild, nextSibling] = [new Int32Array(rows.length + 1).fill(-1), new Int32Array(rows.length)];
	parents.forEach((parent, node) => {
		const above = parent < 0 ? rows.length : parent;
		nextSibling[node] = firstChild[above];
		firstChild[above] = node;
	});
	const onPath = [];
	const isOutermost = new Uint8Array(rows.length);
	for (let node = firstChild[rows.length]; node >= 0;) {
		isOutermost[node] = Number(!onPath[rows[node]]);
		onPath[rows[node]] = (onPath[rows[node]] ?? 0) + 1;
		let next = firstChild[node];
		for (; next < 0 && node >= 0; node = parents[node]) {
			onPath[rows[node]]--;
			next = nextSibling[node];
		}
		node = next;
	}
	return isOutermost;
}
async function loadStacks(id) {
	const stacks = await unpack(id);
	const parents = Int32Array.from(stacks.ups, (up, node) => up > 0 ? node - up : -1);
	const depths = new Int32Array(parents.length);
	parents.forEach((parent, node) => depths[node] = parent < 0 ? 0 : depths[parent] + 1);
	return {
		...stacks,
		parents,
		depths,
		isOutermost: findOutermost(parents, stacks.rows)
	};
}
let tracks;
const stacksById = {};
async function chosenTimeline() {
	const id = `timeline-stacks${isFolded() ? "-folded" : ""}`;
	const [own, stacks] = await Promise.all([tracks ??= loadTracks(), stacksById[id] ??= loadStacks(id)]);
	return {
		...own,
		...stacks
	};
}
function sampleFrom({ starts, lengths }, time) {
	let [low, high] = [0, starts.length];
	while (low < high) {
		const middle = low + high >> 1;
		if (starts[middle] + lengths[middle] / 2 < time) low = middle + 1;
		else high = middle;
	}
	return low;
}
// page/timeline/stretch.mjs
const [MAX_NODES, MAX_LINES] = [2e4, 500];
const DOING_OF_METRIC = {
	time: DOING.computing,
	waiting: DOING.waiting,
	probes: DOING.probes
};
const chosenEnds = () => ["from", "to"].map((key) => Number.parseFloat(chosen(key)) * 1e6);
const isStretchAsked = () => chosenEnds().some(Number.isFinite);
function chosenStretch({ start, end }) {
	const [from, to] = chosenEnds();
	const stretch = {
		from: Number.isFinite(from) ? Math.max(from, start) : start,
		to: Number.isFinite(to) ? Math.min(to, end) : end
	};
	return isStretchAsked() && stretch.from < stretch.to ? stretch : null;
}
const inSeconds = (time) => String(Math.round(time) / 1e6);
function choicesFor(timeline, stretch) {
	const byDoing = timeByDoing(timeline, stretch);
	const wanted = byDoing[DOING.waiting] > byDoing[DOING.computing] ? "waiting" : "time";
	const metric = profile.metrics.find(({ name }) => name === wanted)?.name ?? chosen("metric");
	return {
		from: inSeconds(stretch.from),
		to: inSeconds(stretch.to),
		metric,
		zoom: null
	};
}
function addUp({ tracks }, { from, to }, size, keyOf) {
	const sums = new Float64Array(size);
	for (const track of tracks) {
		const { places, lengths } = track;
		for (let sample = sampleFrom(track, from), end = sampleFrom(track, to); sample < end; sample++) sums[keyOf(places[sample])] += lengths[sample] * 1e3;
	}
	return sums;
}
const timeByDoing = (timeline, stretch) => addUp(timeline, stretch, Object.keys(DOING).length, (place) => timeline.doing[place]);
function largestStacks({ parents, rows }, owns, totals) {
	const positive = totals.filter((total) => total > 0);
	const least = positive.length > MAX_NODES ? positive.sort()[positive.length - MAX_NODES] : 0;
	const nodes = [];
	const positions = new Int32Array(totals.length);
	for (let node = 0; node < totals.length; node++) {
		if (totals[node] <= least) continue;
		positions[node] = nodes.push([
			parents[node] < 0 ? null : positions[parents[node]],
			rows[node],
			totals[node],
			owns[node]
		]) - 1;
	}
	return treeOf(nodes);
}
function measureOf(timeline, stretch, metric) {
	const { doing, nodes, parents, rows, isOutermost, place_lines: placeLines } = timeline;
	const byPlace = addUp(timeline, stretch, doing.length, (place) => place);
	const [owns, byLine] = [new Float64Array(rows.length), new Float64Array(timeline.lines.length)];
	const wanted = DOING_OF_METRIC[metric.name];
	for (let place = 0; place < byPlace.length; place++) {
		if (byPlace[place] === 0 || doing[place] !== wanted) continue;
		const [node, line] = [nodes[place], placeLines[place]];
		if (node !== null) owns[node] += byPlace[place];
		if (typeof line === "number") byLine[line] += byPlace[place];
	}
	const costs = new Map();
	const totals = owns.slice();
	for (let node = rows.length - 1; node >= 0; node--) {
		if (totals[node] === 0) continue;
		if (parents[node] >= 0) totals[parents[node]] += totals[node];
		const cost = costs.get(rows[node]) ?? {
			own: 0,
			total: 0
		};
		cost.own += owns[node];
		cost.total += isOutermost[node] * totals[node];
		costs.set(rows[node], cost);
	}
	const hottest = [...byLine.keys()].filter((line) => byLine[line] > 0).sort((a, b) => byLine[b] - byLine[a]).slice(0, MAX_LINES);
	return {
		metric: {
			...metric,
			label: `${metric.label} in the stretch`
		},
		isOfStretch: true,
		whole: sum([...costs.values()].map(({ own }) => own)),
		costs,
		tree: largestStacks(timeline, owns, totals),
		lines: hottest.map((line) => [byLine[line], ...timeline.lines[line].slice(1)])
	};
}
function withTimeOf(timeline, stretch, row, details) {
	const { doing, hosts, offsets } = timeline;
	const byOperator = new Map();
	addUp(timeline, stretch, doing.length, (place) => place).forEach((time, place) => {
		if (time === 0 || doing[place] !== DOING.computing) return;
		const key = `${hosts[place]} ${offsets[place]}`;
		byOperator.set(key, (byOperator.get(key) ?? 0) + time);
	});
	const bySource = new Float64Array(details.source.length);
	for (const [line, host, offset] of details.sampled) bySource[line] += byOperator.get(`${host} ${offset}`) ?? 0;
	const timed = ([label, text, runs, , ...rest], time) => [
		label,
		text,
		runs,
		time,
		...rest
	];
	return {
		...details,
		source: details.source.map((line, position) => timed(line, bySource[position])),
		wasm: details.wasm.map((line) => timed(line, byOperator.get(`${row} ${Number(line[0])}`) ?? 0))
	};
}
// page/profile/links.mjs
const addressOf = (row, ...more) => addressTo([
	"function",
	profile.functions[row].id,
	...more
]);
function bareLink(row, note) {
	const { name, full_name } = profile.functions[row];
	return codeName(name, {
		href: addressOf(row),
		title: full_name ?? name,
		note
	});
}
const functionLink = (row, ...more) => Object.assign(bareLink(row, profile.functions[row].about), { href: addressOf(row, ...more) });
const searchedName = (row) => `${profile.functions[row].name} ${profile.functions[row].full_name ?? ""}`;
// page/timeline/layout.mjs
const COMMON = .95;
const adjoin = (timeline, gap, length) => gap <= Math.max(timeline.bridged_gap, length);
const columnAt = ({ from, to, columns }, time) => columns * (time - from) / (to - from);
const timeAt = ({ from, to, columns }, column) => from + (to - from) * column / columns;
function columnsOf$1({ doing }, track, scale) {
	const { starts, lengths, places } = track;
	const width = (scale.to - scale.from) / scale.columns;
	const samples = new Int32Array(scale.columns).fill(-1);
	const shares = Object.values(DOING).map(() => new Float32Array(scale.columns));
	for (let column = 0, next = sampleFrom(track, scale.from); column < scale.columns; column++) {
		const [first, end, middle] = [
			next,
			timeAt(scale, column + 1),
			timeAt(scale, column + .5)
		];
		while (next < starts.length && starts[next] + lengths[next] / 2 < end) next++;
		const isNear = (sample) => Math.abs(starts[sample] + lengths[sample] / 2 - middle) <= lengths[sample] * .6;
		samples[column] = next > first ? first + next >> 1 : [next - 1, next].find(isNear) ?? -1;
		if (samples[column] < 0) continue;
		if (width < 4 * lengths[samples[column]]) shares[doing[places[samples[column]]]][column] = 1;
		else for (let sample = first; sample < next; sample++) shares[doing[places[sample]]][column] += lengths[sample] / width;
	}
	return {
		samples,
		shares
	};
}
function stackAt({ nodes, parents, doing }, place) {
	const stack = [];
	for (let node = nodes[place] ?? -1; node >= 0; node = parents[node]) stack.push(node);
	return stack.length > 0 ? stack.reverse() : [-1 - doing[place]];
}
function commonDepth(stacks) {
	const inWasm = stacks.filter((stack) => stack[0] >= 0);
	for (let depth = 0;; depth++) {
		const deeper = inWasm.filter((stack) => stack.length > depth + 1).map((stack) => stack[depth]).sort((a, b) => a - b);
		const usual = deeper[deeper.length >> 1];
		if (deeper.filter((node) => node === usual).length <= inWasm.length * COMMON) return depth;
	}
}
function boxesOf(timeline, { starts, lengths, places }, samples, room) {
	const stacks = Array.from(samples, (sample) => sample < 0 ? [] : stackAt(timeline, places[sample]));
	const deepest = stacks.reduce((most, stack) => Math.max(most, stack.length), 0);
	const skipped = Math.max(0, deepest > room ? Math.min(commonDepth(stacks), deepest - room) : 0);
	const rows = Array.from({ length: Math.min(room, deepest - skipped) }, () => []);
	let lastEnd = 0;
	stacks.forEach((stack, column) => {
		if (stack.length === 0) return;
		const shown = stack.length > skipped ? stack.slice(skipped) : stack.slice(-1);
		if (shown.length > room) shown.splice(room - 1, shown.length - room);
		const [from, length] = [starts[samples[column]], lengths[samples[column]]];
		shown.forEach((node, row) => {
			const last = rows[row].at(-1);
			if (last?.node === node && last.end === lastEnd && (lastEnd === column || adjoin(timeline, from - last.time.to, length))) [last.end, last.time.to] = [column + 1, from + length];
			else rows[row].push({
				node,
				first: column,
				end: column + 1,
				time: {
					from,
					to: from + length
				}
			});
		});
		lastEnd = column + 1;
	});
	return rows;
}
function exactTimeOf(timeline, track, { node, time }) {
	const { starts, lengths, places } = track;
	const goesOn = (sample, neighbour) => adjoin(timeline, Math.abs(starts[neighbour] - starts[sample]) - lengths[sample], lengths[sample]) && stackAt(timeline, places[neighbour]).includes(node);
	let [first, last] = [sampleFrom(track, time.from), sampleFrom(track, time.to) - 1];
	while (goesOn(first, first - 1)) first--;
	while (goesOn(last, last + 1)) last++;
	return {
		from: starts[first],
		to: starts[last] + lengths[last]
	};
}
// page/timeline/labels.mjs
const KINDS = {
	span: "span ",
	failed_span: "failed span ",
	host_call: "in the host: ",
	instrumenting: "wasm-tally "
};
function fittedLabel(label, look, pixels) {
	if (widthOf(label) <= pixels) return label;
	const name = label.slice(KINDS[look]?.length ?? 0);
	if (look === "start_up" || look === "instrumenting") return [name, name.split(" ")[0]].find((way) => widthOf(way) <= pixels) ?? "";
	return look === "trap" || look.endsWith("span") && /^[^:<(]+ [^[(]/.test(name) ? clipped(name, pixels) : fitted(name, pixels);
}
// page/timeline/track.mjs
const READABLE_COLUMNS = 30;
const [HUES$1, STAGE_LANES] = [12, 3];
const inspectors = new WeakMap();
function drawing(attributes, box, shapes, inspect, labels = []) {
	const paths = new Map();
	for (const [look, path] of shapes) paths.set(look, (paths.get(look) ?? "") + path);
	const element = html("div", attributes, svg("svg", {
		viewBox: `0 0 ${box.join(" ")}`,
		preserveAspectRatio: "none",
		"aria-hidden": "true"
	}, [...paths].map(([look, d]) => svg("path", {
		class: look,
		d
	}))), labels);
	inspectors.set(element, inspect);
	return element;
}
function drawBars(rows, { columns }, labelsOverflow) {
	const shapes = [];
	const labels = [];
	const labelEnds = new Map();
	for (const [row, bars] of rows.entries()) for (const [position, bar] of bars.entries()) {
		const { first, end, look, label } = bar;
		const [width, room] = [end - first, (labelsOverflow && !look.endsWith("span") ? bars[position + 1]?.first ?? columns : end) - first];
		shapes.push([look, `M${first},${row}v.94h${width > 3 ? width - 1 : width}v-.94z`]);
		const text = room >= READABLE_COLUMNS && fittedLabel(label, look, room);
		if (!text) continue;
		labels.push(html("span", {
			"--depth": row,
			"--left": first / columns,
			"--width": room / columns
		}, text));
		labelEnds.set(bar, first + Math.min(room, widthOf(text)));
	}
	const inspect = (column, height) => {
		const bars = rows[Math.floor(height * rows.length)] ?? [];
		const within = (margin) => bars.find((each) => each.first - margin <= column && column < Math.max(each.end, labelEnds.get(each) ?? 0) + margin);
		const bar = within(0) ?? within(2);
		const time = bar?.time();
		return time && {
			text: `${bar?.label}${time.to - time.from > 1 ? ` · ${shortDuration((time.to - time.from) * 1e3)}` : ""}`,
			time
		};
	};
	return rows.length > 0 && drawing({
		class: "bars",
		"--rows": rows.length
	}, [columns, rows.length], shapes, inspect, labels);
}
function eventBars(events, scale, lanes) {
	const rows = Array.from({ length: lanes }, () => []);
	for (const [from, to, kind, label, lane] of events) {
		if (to < scale.from || from > scale.to) continue;
		const [row, least] = [rows[Math.min(lane, lanes - 1)], kind === "trap" || kind === "stage" ? 3 : 1];
		const left = Math.min(scale.columns - least, Math.floor(columnAt(scale, from)));
		const first = Math.max(0, left, kind === "trap" ? 0 : row.at(-1)?.end ?? 0);
		const end = Math.min(scale.columns, Math.max(left + least, Math.round(columnAt(scale, to))));
		if (first < end) row.push({
			first,
			end,
			look: kind,
			label,
			time: () => ({
				from,
				to
			})
		});
	}
	return rows.filter((row) => row.length > 0);
}
function stackBars(timeline, track, samples, room) {
	function describe(node) {
		if (node < 0) return {
			look: "outside",
			label: -1 - node === DOING.engine ? "(engine)" : "(JavaScript)"
		};
		const { name, defined } = profile.functions[timeline.rows[node]];
		return {
			look: defined ? `hue${timeline.rows[node] * 5 % HUES$1}` : "outside",
			label: name
		};
	}
	return boxesOf(timeline, track, samples, room).map((boxes) => boxes.map((box) => ({
		first: box.first,
		end: box.end,
		...describe(box.node),
		time: () => exactTimeOf(timeline, track, box)
	})));
}
function drawActivity(shares) {
	const layers = [
		[
			"computing",
			"computing",
			[DOING.computing, DOING.probes]
		],
		[
			"waiting",
			"waiting",
			[DOING.waiting]
		],
		[
			"outside",
			"outside wasm",
			[DOING.javaScript, DOING.engine]
		]
	];
	const shareOf = (parts, column) => parts.reduce((all, part) => all + shares[part][column], 0);
	const shapes = layers.map(([look], layer) => {
		const parts = layers.slice(0, layer + 1).flatMap((each) => each[2]);
		const heights = Array.from(shares[0], (_, column) => Math.round(10 * Math.min(1, shareOf(parts, column))));
		return [look, `M0,10${heights.map((height, column) => height === heights[column - 1] ? "" : `H${column}V${10 - height}`).join("")}H${heights.length}V10z`];
	});
	const inspect = (column) => ({ text: layers.filter((layer) => shareOf(layer[2], Math.floor(column)) > 0).map((layer) => layer[1]).join(", ") || "no sample" });
	return drawing({ class: "activity" }, [shares[0].length, 10], shapes.reverse(), inspect);
}
function drawCurve({ name, is_live: isLive, points }, scale) {
	const [first, after] = [points.findIndex(([time]) => time >= scale.from), points.findIndex(([time]) => time > scale.to)];
	if (first < 0 || after === 0) return [];
	const shown = points.slice(Math.max(first - 1, 0), after < 0 ? void 0 : after + 1);
	function bytesAt(time) {
		const next = shown.findIndex((point) => point[0] > time);
		if (next < 1) return time === shown[shown.length - 1][0] ? shown[shown.length - 1][1] : void 0;
		const [[from, before], [to, then]] = shown.slice(next - 1);
		return before + (then - before) * (time - from) / (to - from);
	}
	const ends = [scale.from, scale.to].map((time) => [time, bytesAt(time) ?? NaN]);
	const inside = [
		ends[0],
		...shown.filter(([time]) => scale.from <= time && time <= scale.to),
		ends[1]
	].filter(([, bytes]) => bytes >= 0);
	if (inside.length === 0) return [];
	const most = largest(inside.map(([, bytes]) => bytes));
	const line = inside.map(([time, bytes]) => `${columnAt(scale, time).toFixed(1)},${(100 - 100 * bytes / (most || 1)).toFixed(1)}`);
	const inspect = (column) => {
		const bytes = bytesAt(timeAt(scale, column));
		return bytes === void 0 ? void 0 : { text: `${name}: ${size(Math.round(bytes))}` };
	};
	const path = `M${columnAt(scale, inside[0][0])},100L${line.join("L")}V100z`;
	return [html("p", {}, `${name}, at most ${size(Math.round(most))}`), drawing({ class: "curve" }, [scale.columns, 100], [[isLive ? "live" : "memory", path]], inspect)];
}
function drawTrack(timeline, track, scale, room) {
	const { samples, shares } = columnsOf$1(timeline, track, scale);
	const stages = timeline.moments.filter(([own, event]) => timeline.tracks[own] === track && event[2] === "stage").map(([, event]) => event);
	const parts = [
		drawBars([...eventBars(track.events, scale, room.lanes), ...eventBars(stages, scale, STAGE_LANES)], scale, true),
		samples.some((sample) => sample >= 0) && drawActivity(shares),
		drawBars(stackBars(timeline, track, samples, room.stacks), scale),
		...track.curves.flatMap((curve) => room.hasCurves ? drawCurve(curve, scale) : [])
	];
	return parts.some(Boolean) && html("div", { class: "track" }, html("h3", {}, track.name), parts);
}
// page/timeline/chart.mjs
const [PIXELS_PER_TICK, LEAST_TICKS, LEAST_DRAG] = [
	110,
	6,
	4
];
const AROUND = 5e3;
const moment = (time, step) => `${(time / 1e6).toFixed(Math.min(6, Math.max(0, 6 - Math.floor(Math.log10(step)))))} s`;
function addressOfStretch(timeline, { from, to }) {
	const margin = to - from > 1 ? 0 : AROUND;
	return addressWith(choicesFor(timeline, {
		from: Math.max(0, from - margin),
		to: to + margin
	}));
}
function drawAxis(scale) {
	const stepOf = (pixels) => Math.max(1, (scale.to - scale.from) * pixels / scale.columns);
	const wanted = Math.min(PIXELS_PER_TICK, scale.columns / LEAST_TICKS);
	const labelWidth = widthOf(moment(scale.to, stepOf(wanted)));
	const least = stepOf(Math.max(wanted, labelWidth));
	const power = 10 ** Math.floor(Math.log10(least));
	const step = Number([
		1,
		2,
		5,
		10
	].map((factor) => factor * power).find((each) => each >= least));
	const ticks = [];
	for (let time = Math.ceil(scale.from / step) * step; columnAt(scale, time) < scale.columns - labelWidth; time += step) ticks.push(html("span", { "--left": columnAt(scale, time) / scale.columns }, moment(time, step)));
	return html("div", { class: "axis" }, ticks);
}
function drawChart(timeline, tracks, { shown, picked, room }) {
	const scale = {
		...shown,
		columns: Math.max(100, Math.round(contentWidth()))
	};
	const [selection, tip] = [html("div", {
		class: "selection",
		hidden: true
	}), html("p", {
		class: "tip",
		hidden: true
	})];
	const chart = html("div", { class: "chart" }, drawAxis(scale), tracks.map((track) => drawTrack(timeline, track, scale, room)), selection, tip);
	const precisely = (time) => moment(time, (scale.to - scale.from) / 500);
	let press;
	function select(stretch) {
		selection.hidden = !stretch;
		if (!stretch) return;
		selection.style.setProperty("--left", String(columnAt(scale, stretch.from) / scale.columns));
		selection.style.setProperty("--width", String((stretch.to - stretch.from) / (scale.to - scale.from)));
	}
	function columnOf({ clientX }) {
		const { left, width } = chart.getBoundingClientRect();
		return Math.min(1, Math.max(0, (clientX - left) / width)) * scale.columns;
	}
	function inspect(event, target) {
		const drawing = target.closest(".track > div");
		if (!drawing) return void 0;
		const { top, height } = drawing.getBoundingClientRect();
		return inspectors.get(drawing)?.(columnOf(event), (event.clientY - top) / height);
	}
	function dragged(event) {
		if (!press || Math.abs(event.clientX - press.x) < LEAST_DRAG) return void 0;
		const time = timeAt(scale, columnOf(event));
		return {
			from: Math.min(press.time, time),
			to: Math.max(press.time, time)
		};
	}
	function follow(event) {
		const [stretch, column] = [dragged(event), columnOf(event)];
		const about = stretch ? void 0 : inspect(event, event.target);
		select(stretch ?? picked);
		tip.hidden = false;
		tip.textContent = stretch ? `${precisely(stretch.from)} to ${precisely(stretch.to)}` : [precisely(timeAt(scale, column)), about?.text].filter(Boolean).join(" · ");
		tip.style.setProperty("--left", String(column / scale.columns));
		tip.style.setProperty("--top", String(event.clientY - chart.getBoundingClientRect().top));
	}
	function cancelOnEscape(event) {
		if (event.key !== "Escape") return;
		event.stopPropagation();
		release();
	}
	function release() {
		removeEventListener("keydown", cancelOnEscape, true);
		[press, tip.hidden] = [void 0, true];
		select(picked);
	}
	chart.addEventListener("pointerdown", (event) => {
		if (event.button !== 0) return;
		press = {
			time: timeAt(scale, columnOf(event)),
			x: event.clientX,
			target: event.target
		};
		chart.setPointerCapture(event.pointerId);
		addEventListener("keydown", cancelOnEscape, true);
	});
	chart.addEventListener("pointerup", (event) => {
		const stretch = press && (dragged(event) ?? inspect(event, press.target)?.time);
		release();
		if (stretch) location.hash = addressOfStretch(timeline, stretch);
	});
	chart.addEventListener("pointermove", follow);
	chart.addEventListener("pointercancel", release);
	chart.addEventListener("pointerleave", () => tip.hidden = true);
	select(picked);
	return chart;
}
// page/timeline/view.mjs
const [STRIP_TRACKS, FUNCTIONS_SHOWN] = [4, 12];
const [STACK_ROWS, LEAST_ROWS, MOST_ROWS] = [
	48,
	6,
	24
];
const ALL = profile.is_stretch ? "this part of the run" : "the whole run";
const LEGEND = {
	computing: "computing",
	waiting: "waiting",
	outside: "outside wasm",
	start_up: "start-up",
	instrumenting: "instrumenting",
	stage: "stage",
	span: "span",
	failed_span: "failed span",
	host_call: "in the host",
	trap: "trap"
};
const wholeOf = ({ start, end }) => ({
	from: start,
	to: Math.max(end, start + 1)
});
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);
const spelled = ({ from, to }) => [from, to].map((time) => moment(time, Math.min(1e3, (to - from) / 10))).join(" to ");
const timedMeasures = (timeline, stretch) => ["time", "waiting"].flatMap((wanted) => profile.metrics.filter(({ name }) => name === wanted)).map((metric) => measureOf(timeline, stretch, metric));
function mainStack({ tree, whole, metric }) {
	const frames = [];
	for (let frame = tree.root.children[0]; frame?.total > whole / 2; frame = frame.children[0]) frames.push(frame);
	const links = frames.flatMap(({ key }, depth) => [depth > 0 && " > ", bareLink(Number(key))]);
	const share = percent(frames.at(-1)?.total ?? 0, whole);
	return frames.length > 0 && html("p", { class: "main-stack" }, `${share} of its ${metric.name === "waiting" ? "waiting" : "computing"} is in `, links);
}
function describePicked(timeline, stretch, isApplied) {
	const byDoing = timeByDoing(timeline, stretch);
	const spent = [
		[byDoing[DOING.computing], "computing"],
		[byDoing[DOING.probes], "in probes"],
		[byDoing[DOING.waiting], "waiting"],
		[byDoing[DOING.javaScript] + byDoing[DOING.engine], "outside wasm"]
	].filter(([time]) => time > 0).map(([time, what]) => `${duration(time)} ${what}`).join(", ");
	const scope = isApplied ? "Times are of this stretch." : "This view does not go by the stretch.";
	return html("p", {
		class: "picked",
		role: "status"
	}, html("b", {}, spelled(stretch)), `: ${spent || "no samples"}. ${scope} ${profile.is_stretch ? "" : "Exact counts are for the whole run, or for a span. "}`, html("a", { href: addressWith({
		from: null,
		to: null
	}) }, `Show ${profile.is_stretch ? "all of " : ""}${ALL}`));
}
const emptyStretchNote = (timeline) => html("p", {
	class: "caveat",
	role: "status"
}, `That stretch is empty or lies outside the timeline, which goes from ${spelled(wholeOf(timeline))}. All of it is shown.`);
function stripCard(timeline, picked, isApplied) {
	const busiest = [...timeline.tracks].sort((a, b) => b.places.length - a.places.length).slice(0, STRIP_TRACKS);
	const tracks = timeline.tracks.filter((track) => busiest.includes(track));
	const room = {
		stacks: busiest[1]?.places.length > 0 ? 2 : 3,
		lanes: 1,
		hasCurves: false
	};
	const cut = timeline.tracks.length > tracks.length ? `; the ${tracks.length} busiest of ${timeline.tracks.length} tracks` : "";
	return html("section", { class: "card strip" }, html("h2", {}, html("a", { href: addressTo(["timeline"], {
		from: null,
		to: null
	}) }, capitalized(ALL)), " ", html("small", {}, `sampled; drag to pick a stretch${cut}`)), drawChart(timeline, tracks, {
		shown: wholeOf(timeline),
		picked,
		room
	}), picked && describePicked(timeline, picked, isApplied));
}
function legend({ doing, tracks, moments }) {
	const looks = {
		[DOING.waiting]: "waiting",
		[DOING.javaScript]: "outside",
		[DOING.engine]: "outside"
	};
	const events = [...tracks.flatMap((track) => track.events), ...moments.map(([, event]) => event)];
	const used = new Set([...doing.map((each) => looks[each] ?? "computing"), ...events.map(([, , kind]) => kind)]);
	return html("ul", { class: "legend" }, Object.entries(LEGEND).map(([look, text]) => used.has(look) && html("li", {}, html("i", { class: look }), text)));
}
function stretchForm(timeline, shown) {
	const [from, to] = ["from", "to"].map((id) => html("input", {
		id,
		type: "number",
		step: "any",
		min: 0,
		required: true,
		value: inSeconds(shown[id])
	}));
	const pick = () => {
		const [first, last] = [from, to].map((input) => input.valueAsNumber * 1e6).sort((a, b) => a - b);
		location.hash = addressWith(choicesFor(timeline, {
			from: first,
			to: last
		}));
	};
	return html("form", {
		class: "toolbar",
		onsubmit: (event) => (event.preventDefault(), pick())
	}, html("label", {}, "From ", from), html("label", {}, "to ", to, " s"), html("button", {}, "Pick"), legend(timeline));
}
function momentsCard(timeline) {
	const hasThreads = timeline.tracks.filter(({ places }) => places.length > 0).length > 1;
	const rows = timeline.moments.map(([track, [from, to, , label]]) => [
		figureCell(moment(from, 1e3)),
		figureCell(to - from > 1 ? shortDuration((to - from) * 1e3) : ""),
		nameCell(html("a", {
			href: addressOfStretch(timeline, {
				from,
				to
			}),
			class: "code"
		}, label, hasThreads && html("small", {}, timeline.tracks[track].name)))
	]);
	const cut = rows.length < timeline.moment_count ? `${rows.length} of ${grouped(timeline.moment_count)} ` : "";
	return rows.length > 0 && card("What stands out", `${cut}in ${ALL}; each picks its stretch`, grid([
		"from",
		"length",
		"what"
	], rows));
}
function functionsCard(measures, title) {
	const amountOf = (row, kind) => measures.reduce((all, { costs }) => all + (costs.get(row)?.[kind] ?? 0), 0);
	const whole = measures.reduce((all, measure) => all + measure.whole, 0);
	const top = [...new Set(measures.flatMap(({ costs }) => [...costs.keys()]))].map((row) => ({
		row,
		own: amountOf(row, "own"),
		total: amountOf(row, "total")
	})).sort((a, b) => b.own - a.own || b.total - a.total).slice(0, FUNCTIONS_SHOWN);
	const cells = top.map(({ row, own, total }) => [
		shareCell(own, whole, "time"),
		shareCell(total, whole, "time"),
		nameCell(functionLink(row))
	]);
	const hasWaiting = measures.some(({ metric }) => metric.name === "waiting");
	return card(title, hasWaiting ? "sampled; computing and waiting" : "sampled", top.length > 0 ? grid([
		"self",
		"total",
		"function"
	], cells) : remark("No wasm was sampled then."));
}
function timelineView(timeline, picked) {
	const [shown, sampled] = [picked ?? wholeOf(timeline), timeline.tracks.filter(({ places }) => places.length > 0).length];
	const room = {
		stacks: Math.min(MOST_ROWS, Math.max(LEAST_ROWS, Math.floor(STACK_ROWS / sampled))),
		lanes: 4,
		hasCurves: true
	};
	const measures = timedMeasures(timeline, shown);
	const [largest] = [...measures].sort((a, b) => b.whole - a.whole);
	const remarks = timeline.remarks.map((text) => remark(`${capitalized(text)}.`));
	return [card(picked ? `Timeline from ${spelled(picked)}` : "Timeline", "stacks are sampled; drag to pick a stretch, or click a call or an event", stretchForm(timeline, shown), picked && largest && mainStack(largest), drawChart(timeline, timeline.tracks, {
		shown,
		room
	}), remarks, remark("Callers are above their callees. Where a stack is too deep, the callers that all share are left out, and the last row has the innermost function.")), sideBySide(functionsCard(measures, picked ? "Functions in the stretch" : "Functions"), momentsCard(timeline))];
}
// page/profile/branches.mjs
function calleesOf({ children, total, own }) {
	const rest = total - own - sum(children.map((child) => child.total));
	const branches = children.map((child) => ({
		row: child.key,
		own: child.own,
		total: child.total,
		children: child.total > child.own ? () => calleesOf(child) : null
	}));
	return rest > 0 ? [...branches, {
		row: null,
		own: 0,
		total: rest,
		children: null
	}] : branches;
}
function callersOf(reaches, order) {
	const groups = new Map();
	for (const { frame: { parent }, own, total } of reaches) {
		if (!parent || parent.key === null) continue;
		const group = groups.get(parent.key) ?? [];
		group.push({
			frame: parent,
			own,
			total
		});
		groups.set(parent.key, group);
	}
	return [...groups].map(([row, group]) => ({
		row,
		own: sum(group.map(({ own }) => own)),
		total: sum(group.map(({ total }) => total)),
		children: group.some(({ frame }) => frame.parent?.parent) ? () => callersOf(group, order) : null
	})).sort((a, b) => b[order] - a[order] || b.total - a.total);
}
function withCallers({ tree, costs }, row, order) {
	const { own, total } = costs.get(row) ?? {
		own: 0,
		total: 0
	};
	const children = () => {
		const isOutermost = (frame) => lineTo(frame).find(({ key }) => key === row) === frame;
		const reaches = tree.frames.filter(({ key }) => key === row).map((frame) => ({
			frame,
			own: frame.own,
			total: isOutermost(frame) ? frame.total : 0
		}));
		const rest = {
			row: null,
			own: own - sum(reaches.map((each) => each.own)),
			total: total - sum(reaches.map((each) => each.total)),
			children: null
		};
		return [...callersOf(reaches, order), ...rest.own > 0 || rest.total > 0 ? [rest] : []];
	};
	return {
		row,
		own,
		total,
		children
	};
}
// page/profile/tree-table.mjs
const SIBLINGS_AT_ONCE = 40;
const HEAVY = .15;
const MOST_OPENED = 48;
function treeTable({ metric, whole }, roots, order) {
	const table = grid([
		`total ${metric.label}`,
		"share",
		`self ${metric.label}`,
		"share",
		"function"
	], []);
	Object.assign(table, {
		className: "tree",
		role: "treegrid",
		ariaLabel: "Call tree"
	});
	const rowOf = new WeakMap();
	let selected;
	const [notes, noteKey] = [placeNotes(), `tree ${chosen("q")}`];
	const earlierToggles = notes[noteKey];
	const toggles = notes[noteKey] = [];
	function rowsFor(branches, parent) {
		const [depth, others] = [parent ? parent.depth + 1 : 0, branches.slice(SIBLINGS_AT_ONCE)];
		return [...branches.slice(0, SIBLINGS_AT_ONCE), ...others.length > 0 ? [null] : []].map((branch) => {
			const figures = [branch?.total ?? 0, branch?.own ?? 0].flatMap((amount) => [figureCell(amount > 0 ? inShort(metric, amount) : ""), shareCell(amount, whole, toneOf(metric))]);
			const row = branch?.row ?? null;
			const label = row === null ? html("small", {}, branch ? "(stacks too small to keep)" : `show ${grouped(others.length)} more`) : Object.assign(bareLink(row, profile.functions[row].inlined ? "inlined" : null), { tabIndex: -1 });
			const opens = !branch || !!branch.children;
			const element = html("tr", {
				tabindex: -1,
				"aria-level": depth + 1,
				"aria-expanded": opens && "false",
				"--depth": depth
			}, figures, nameCell(label));
			const made = {
				branch,
				others,
				parent,
				depth,
				children: null,
				element
			};
			rowOf.set(element, made);
			return made;
		});
	}
	function open(row) {
		if (row.children || row.branch && !row.branch.children) return;
		toggles.push(row.element.sectionRowIndex);
		const added = row.branch ? rowsFor(row.branch.children?.() ?? [], row) : rowsFor(row.others, row.parent);
		row.element.after(...added.map(({ element }) => element));
		row.children = added;
		row.element.ariaExpanded = "true";
		if (row.branch) return;
		if (row === selected) added[0].element.focus();
		row.element.remove();
	}
	function close(row) {
		toggles.push(row.element.sectionRowIndex);
		for (let next; (next = row.element.nextElementSibling) && (rowOf.get(next)?.depth ?? 0) > row.depth;) next.remove();
		row.children = null;
		row.element.ariaExpanded = "false";
	}
	const toggle = (row) => row && (row.children ? close : open)(row);
	function openHeaviest(first) {
		const least = (first.branch?.[order] ?? 0) * HEAVY;
		for (let row = first; row?.branch && row.branch[order] >= least && row.depth < first.depth + MOST_OPENED; row = (row.children ?? [])[0]) open(row);
	}
	function select(row) {
		selected?.element.setAttribute("tabindex", "-1");
		selected?.element.removeAttribute("aria-selected");
		Object.assign((selected = row).element, {
			tabIndex: 0,
			ariaSelected: "true"
		});
	}
	function reveal(rows, keys) {
		let found;
		for (const key of keys) {
			if (found) open(found);
			rows = found ? found.children ?? [] : rows;
			const has = (row) => (row.branch ? [row.branch] : row.others).some((branch) => branch.row === key);
			let next = rows.find(has);
			for (; next && !next.branch; next = next.children?.find(has)) open(next);
			if (!next) break;
			found = next;
		}
		return found;
	}
	const rowAt = ({ target }) => rowOf.get(target.closest("tr") ?? table);
	const focus = (element) => element && rowOf.get(element)?.element.focus();
	table.addEventListener("focusin", (event) => {
		const row = rowAt(event);
		const keys = [];
		for (let each = row ?? null; each; each = each.parent) keys.push(each.branch?.row);
		if (!row) return;
		select(row);
		remember({ at: keys.reverse().join(".") }, "selecting");
	});
	table.addEventListener("click", (event) => {
		const row = rowAt(event);
		if (!event.target.closest("a")) toggle(row);
	});
	table.addEventListener("keydown", (event) => {
		const row = rowAt(event);
		if (!row || event.altKey) return;
		const { element, parent, children } = row;
		const actions = {
			ArrowUp: () => focus(element.previousElementSibling),
			ArrowDown: () => focus(element.nextElementSibling),
			ArrowRight: () => children ? focus(children[0]?.element) : open(row),
			ArrowLeft: () => children ? close(row) : focus(parent?.element),
			Home: () => focus(table.tBodies[0].firstElementChild),
			End: () => focus(table.tBodies[0].lastElementChild),
			Enter: () => row.branch ? element.querySelector("a")?.click() : open(row),
			"*": () => openHeaviest(row)
		};
		if (!(event.key in actions)) return;
		event.preventDefault();
		actions[event.key]();
	});
	const rows = rowsFor(roots, null);
	table.tBodies[0].append(...rows.map(({ element }) => element));
	for (const position of earlierToggles ?? []) toggle(rowOf.get(table.tBodies[0].rows[position]));
	const wanted = reveal(rows, chosenList("at"));
	const first = wanted ?? rows[0];
	if (first) select(first);
	if (first && !earlierToggles) openHeaviest(first);
	if (wanted) whenShown(() => wanted.element.scrollIntoView({ block: "nearest" }));
	return table;
}
// page/profile/call-tree.mjs
const TREE_KEYS = "Arrow keys move, open and close. * opens the heaviest path, and Enter the function.";
function treeView(measure) {
	const { metric, tree, costs } = measure;
	const [isBottomUp, holder] = [chosen("up") === "1", html("div", { "data-keys": "ArrowUp ArrowDown ArrowLeft ArrowRight Enter *" })];
	const choice = html("div");
	function draw() {
		const matches = searchTest();
		const isWanted = (row) => !matches || matches(searchedName(row));
		const roots = isBottomUp ? [...costs.keys()].filter(isWanted).map((row) => withCallers(measure, row, "own")).sort((a, b) => b.own - a.own || b.total - a.total) : calleesOf((matches ? stacksWith(tree, isWanted) : tree).root);
		holder.replaceChildren(roots.length > 0 ? treeTable(measure, roots, isBottomUp ? "own" : "total") : remark("No stack has such a function."));
		choice.replaceChildren(tabs("Direction", [[
			addressWith({
				up: null,
				at: null
			}),
			"Top down",
			!isBottomUp
		], [
			addressWith({
				up: 1,
				at: null
			}),
			"Bottom up",
			isBottomUp
		]]));
	}
	draw();
	const reading = isBottomUp ? "Under a function are its callers, each with the part of its cost that came that way. " : "";
	return [card(`Call tree of ${metric.label}`, stackNote(metric), html("div", { class: "toolbar" }, choice, searchBox("Search stacks", draw)), holder, remark(reading + TREE_KEYS))];
}
// page/common/sorted-table.mjs
const FIRST_ROWS = 200;
function sortedTable(noun, items, nameOf, columns, { usual = 0, searched = items } = {}) {
	const { compare } = new Intl.Collator("en", { numeric: true });
	const sortedColumn = () => columns.find(({ title }) => title === chosen("sort")) ?? columns[usual];
	const headings = columns.map((column) => {
		const onclick = () => {
			remember({
				sort: column.title,
				reversed: column === sortedColumn() && !chosen("reversed") ? 1 : null,
				rows: null
			});
			showRows();
		};
		return html("button", { onclick }, column.title);
	});
	const table = Object.assign(grid(headings, []), { id: "sorted" });
	const [body, status] = [table.tBodies[0], html("p", {
		class: "status",
		role: "status"
	})];
	const more = html("button", {
		class: "more",
		onclick: () => (remember({ rows: body.rows.length * 3 }, "more"), showRows())
	}, "Show more");
	const search = searchBox(`Search ${noun}`, () => (remember({ rows: null }, "typing"), showRows()));
	search.addEventListener("keydown", (event) => event.key === "Enter" && body.querySelector("a")?.click());
	function showRows() {
		const [sorted, isReversed, matches] = [
			sortedColumn(),
			!!chosen("reversed"),
			searchTest()
		];
		const [among, limit] = [matches ? searched : items, Math.max(Number(chosen("rows")) || 0, FIRST_ROWS)];
		const [{ key }, found] = [sorted, among.filter((item) => !matches || matches(nameOf(item)))];
		found.sort(key ? (a, b) => (key(b) ?? -1e400) - (key(a) ?? -1e400) : (a, b) => compare(nameOf(a), nameOf(b)));
		if (isReversed) found.reverse();
		fillGrid(table, found.slice(0, limit).map((item) => columns.map(({ cell }) => cell(item))));
		const order = !key === isReversed ? "descending" : "ascending";
		table.querySelectorAll("th").forEach((heading, column) => heading.ariaSort = columns[column] === sorted ? order : null);
		status.textContent = `${grouped(found.length)} of ${grouped(among.length)} ${noun}`;
		more.hidden = found.length <= limit;
	}
	showRows();
	return [
		html("div", { class: "toolbar" }, search, status),
		table,
		more
	];
}
// page/profile/listing.mjs
const RUN_OF_LINES = 200;
const LONG = 4e3;
function drawListing({ lines, classOf, first, isAsked }) {
	const allTime = sum(lines.map((line) => line[3]));
	const [mostRuns, mostTime] = [largest(lines.map((line) => line[2] ?? 0)), largest(lines.map((line) => line[3]))];
	const figure = matchMedia("(width < 700px)").matches ? compact : grouped;
	function drawLine(position) {
		const [label, text, runs, time, notes] = lines[position];
		const indent = text.slice(0, text.length - text.trimStart().length);
		return html("div", { class: `line ${classOf?.(position) ?? (label === "" ? "heading" : runs === 0 ? "cold" : "")}` }, html("span", {
			class: "runs",
			"--heat": Math.sqrt((runs ?? 0) / (mostRuns || 1))
		}, runs !== null && figure(runs)), html("span", {
			class: "spent",
			"--heat": Math.sqrt(time / (mostTime || 1))
		}, time > 0 && percent(time, allTime)), html("span", { class: "label" }, label), html("span", {
			class: "text",
			"--indent": indent.length
		}, indent && html("span", { class: "indent" }, indent), text.trimStart(), notes && html("small", {}, notes)));
	}
	const sizeOf = (run) => Math.min(RUN_OF_LINES, lines.length - run * RUN_OF_LINES);
	const runs = Array.from({ length: Math.ceil(lines.length / RUN_OF_LINES) }, (_, run) => html("div", {
		class: "run",
		"--lines": sizeOf(run)
	}));
	function build(run) {
		if (runs[run]?.childElementCount === 0) runs[run].append(...Array.from({ length: sizeOf(run) }, (_, line) => drawLine(run * RUN_OF_LINES + line)));
	}
	const head = html("div", { class: "line head" }, [
		"runs",
		allTime > 0 ? "time" : "",
		"at",
		""
	].map((text) => html("span", {}, text)));
	const frame = html("div", {
		class: "listing scrolls",
		tabindex: 0,
		role: "region",
		"aria-label": "Listing",
		"--runs": Math.max(figure(mostRuns).length, 5),
		"--spent": allTime > 0 ? 7 : 0,
		"--label": Math.max(largest(lines.map(([label]) => label.length)), 2)
	}, head, runs);
	const watcher = new IntersectionObserver((seen) => seen.forEach((each) => each.isIntersecting && build(runs.findIndex((run) => run === each.target))), {
		root: frame,
		rootMargin: "1500px"
	});
	runs.forEach((element, run) => lines.length < LONG ? build(run) : watcher.observe(element));
	function goTo(position, isMarked = true) {
		const run = Math.floor(position / RUN_OF_LINES);
		[
			run - 1,
			run,
			run + 1
		].forEach(build);
		const line = runs[run]?.children[position % RUN_OF_LINES];
		if (!(line instanceof HTMLElement)) return;
		frame.scrollTop = line.offsetTop - frame.clientHeight / 2;
		if (!isMarked) return;
		frame.querySelector("[aria-current]")?.removeAttribute("aria-current");
		line.setAttribute("aria-current", "location");
		Object.assign(line, { tabIndex: -1 }).focus();
	}
	whenShown(() => goTo(first, isAsked));
	return {
		frame,
		goTo
	};
}
// page/profile/coverage.mjs
const COVERED = [
	"lines",
	"functions",
	"branches"
];
const addHits = (all) => COVERED.map((_, kind) => [sum(all.map(({ hits }) => hits[kind][0])), sum(all.map(({ hits }) => hits[kind][1]))]);
const hitTiles = (hits) => tiles(hits.map(([hit, found], kind) => [percent(hit, found), `of ${COVERED[kind]} ran: ${grouped(hit)} of ${grouped(found)}`]));
const segmentsOf = (path) => path.split(/(?<=.[/\\])/);
function commonFolder(paths) {
	const folders = segmentsOf(paths[0]).slice(0, -1);
	while (!paths.every((path) => path.startsWith(folders.join("")))) folders.pop();
	return folders.join("");
}
function breadcrumbs(path, top) {
	const segments = segmentsOf(path.slice(top.length)).filter(Boolean);
	const link = (text, depth) => depth === segments.length ? text : html("a", { href: addressTo(["coverage"], { in: depth > 0 ? top + segments.slice(0, depth).join("") : "" }) }, text);
	return html("h2", { class: "code title" }, [top || "all files/", ...segments].map(link));
}
function entriesIn(files, folder) {
	const groups = new Map();
	for (const file of files.filter(({ path }) => path.startsWith(folder))) {
		const [name] = segmentsOf(file.path.slice(folder.length));
		groups.set(name, [...groups.get(name) ?? [], file]);
	}
	return [...groups.values()].map((group) => {
		const path = group.length > 1 ? commonFolder(group.map(({ path }) => path)) : group[0].path;
		const address = group.length > 1 ? addressTo(["coverage"], { in: path }) : addressTo(["coverage", files.indexOf(group[0])]);
		return {
			name: path.slice(folder.length),
			address,
			hits: addHits(group)
		};
	});
}
function folderView({ files }, top) {
	const [folder, isFlat] = [chosen("in") || top, chosen("all") === "1"];
	const allFiles = files.map(({ path, hits }, position) => ({
		name: path.slice(top.length),
		address: addressTo(["coverage", position]),
		hits
	}));
	const entries = isFlat ? allFiles : entriesIn(files, folder);
	const columns = COVERED.flatMap((title, kind) => [{
		title,
		key: ({ hits }) => hits[kind][0] / (hits[kind][1] || 1),
		cell: ({ hits }) => shareCell(...hits[kind], "covered")
	}, {
		title: `${title} missed`,
		key: ({ hits }) => hits[kind][1] - hits[kind][0],
		cell: ({ hits }) => figureCell(`${grouped(hits[kind][1] - hits[kind][0])} of ${grouped(hits[kind][1])}`)
	}]);
	columns.push({
		title: isFlat ? "file" : "file or folder",
		cell: ({ name, address }) => nameCell(codeName(name, { href: address }))
	});
	const table = sortedTable(isFlat ? "files" : "files and folders", entries, ({ name }) => name, columns, {
		usual: isFlat ? 1 : columns.length - 1,
		searched: allFiles
	});
	const choice = tabs("List", [[
		addressTo(["coverage"]),
		"By folder",
		!isFlat
	], [
		addressTo(["coverage"], { all: 1 }),
		"All files",
		isFlat
	]]);
	return [
		breadcrumbs(folder, top),
		hitTiles(addHits(entries)),
		card("Coverage", "exact; a search looks at all files", choice, table)
	];
}
function fileView({ path, hits }, { text, why_no_text, lines: counted, branches, spans }, top) {
	const runs = new Map(counted);
	const arms = new Map();
	for (const [number, counts] of branches) arms.set(number, [...arms.get(number) ?? [], counts]);
	const numbers = [...new Set([
		...text.map((_, line) => line + 1),
		...runs.keys(),
		...arms.keys()
	])].sort((a, b) => a - b);
	const describe = (counts) => !counts.some(Boolean) ? "branch never reached" : counts.length > 4 ? `${counts.filter(Boolean).length} of ${counts.length} ways` : `branch ${counts.map((count) => count > 0 ? compact(count) : "never").join(" / ")}`;
	const ranIn = new Map(spans.map(([number, count, first]) => [number, `in ${first.join(", ")}${count > first.length ? ` and ${grouped(count - first.length)} more` : ""}`]));
	const note = (number) => [...(arms.get(number) ?? []).map(describe), ranIn.get(number)].filter(Boolean).join(" · ");
	const lines = numbers.map((number) => [
		String(number),
		text[number - 1] ?? "",
		runs.get(number) ?? null,
		0,
		note(number)
	]);
	const classOf = (line) => lines[line][2] === null ? "" : lines[line][2] === 0 ? "missed" : arms.get(numbers[line])?.flat().includes(0) ? "partial" : "ran";
	let current = chosen("line") ? Number(chosen("line")) : -1;
	const { frame, goTo } = drawListing({
		lines,
		classOf,
		first: current < 0 ? lines.findIndex((line) => line[2] !== null) : current,
		isAsked: current >= 0
	});
	const status = html("span", { role: "status" }, "Runs are exact.");
	const next = (title, kind) => {
		const code = [...lines.keys()].filter((line) => lines[line][2] !== null);
		const starts = code.filter((line, position) => classOf(line) === kind && (position === 0 || classOf(code[position - 1]) !== kind));
		const onclick = ({ currentTarget }) => {
			remember({ line: current = starts.find((line) => line > current) ?? starts[0] }, "stepping");
			goTo(current);
			status.textContent = `${grouped(starts.indexOf(current) + 1)} of ${grouped(starts.length)}, at line ${numbers[current]}. Runs are exact.`;
			currentTarget.focus({ preventScroll: true });
		};
		return html("button", {
			class: kind,
			disabled: starts.length === 0,
			onclick
		}, title);
	};
	const steps = html("div", { class: "toolbar chips" }, next("Next code that never ran", "missed"), next("Next branch with a way never taken", "partial"), status);
	return [
		breadcrumbs(path, top),
		hitTiles(hits),
		html("section", { class: "card" }, steps, why_no_text && remark(why_no_text), frame)
	];
}
async function coverageView(position) {
	const coverage = await unpack("coverage");
	const [file, notes] = [coverage.files[Number(position)], coverage.notes.map((note) => remark(note))];
	if (coverage.files.length === 0) return [remark("There is no source file of the program's own to show. That takes a build with debug information (-g, or debug = true)."), ...notes];
	const top = commonFolder(coverage.files.map(({ path }) => path));
	if (file) return fileView(file, await unpack(`file${Number(position)}`), top);
	return [...folderView(coverage, top), ...notes];
}
// page/common/flame-graph.mjs
const THINNEST = .001;
const READABLE_PIXELS = 33;
const CALLERS_HEIGHT = 60;
const FLAME_KEYS = "Click or Enter zooms in, Escape zooms out, and arrow keys move. Double-click or O opens the function.";
function visibleFrames(zoomed) {
	const placed = lineTo(zoomed).map((frame, depth) => ({
		frame,
		depth,
		left: 0,
		width: 1
	}));
	for (let next = placed.length - 1; next < placed.length; next++) {
		let { left } = placed[next];
		for (const frame of placed[next].frame.children) {
			const width = frame.total / zoomed.total;
			if (width >= THINNEST) placed.push({
				frame,
				depth: placed[next].depth + 1,
				left,
				width
			});
			left += width;
		}
	}
	return placed;
}
function flameGraph(tree, painter) {
	const { root } = tree;
	const nameOf = ({ key }) => key === null ? "all" : painter.name(key);
	const [status, matched] = [html("p", { class: "status" }), html("span", {
		class: "matched",
		role: "status"
	})];
	const canvas = html("div", {
		class: "frames scrolls",
		role: "group",
		"aria-label": "Flame graph",
		"data-keys": "ArrowUp ArrowDown ArrowLeft ArrowRight Enter Escape o O"
	});
	let buttons = new Map();
	let selected = root;
	function highlight() {
		const matches = searchTest();
		const isMatch = (key) => key !== null && !!matches?.(painter.searched(key));
		for (const [frame, button] of buttons) button.classList.toggle("faded", !!matches && !isMatch(frame?.key ?? null));
		matched.textContent = matches && `${percent(stacksWith(tree, isMatch).root.total, root.total)} matches`;
	}
	function select(frame) {
		buttons.get(selected)?.setAttribute("tabindex", "-1");
		buttons.get(selected = frame)?.setAttribute("tabindex", "0");
		status.replaceChildren(html("b", {}, painter.amount(frame)), frame.key === null ? "all" : painter.link(frame.key));
	}
	function zoom(frame) {
		remember({ zoom: lineTo(frame).slice(1).map(({ key }) => key).join(".") });
		draw(frame);
		buttons.get(frame)?.focus();
	}
	const openSelected = () => status.querySelector("a")?.click();
	function useKey(event) {
		const drawnUnder = (frame) => frame?.children.filter((child) => buttons.has(child)) ?? [];
		const siblings = drawnUnder(selected.parent);
		const place = siblings.indexOf(selected);
		const ways = {
			ArrowUp: selected.parent,
			ArrowDown: drawnUnder(selected)[0],
			ArrowLeft: siblings[place - 1],
			ArrowRight: siblings[place + 1]
		};
		if (event.altKey || event.ctrlKey || event.metaKey) return;
		if (event.key === "Escape") zoom(root);
		else if (event.key === "Enter") zoom(selected);
		else if (event.key.toLowerCase() === "o") openSelected();
		else if (event.key in ways) buttons.get(ways[event.key])?.focus();
		else return;
		event.preventDefault();
	}
	function draw(zoomed) {
		const [placed, pixels] = [visibleFrames(zoomed), contentWidth()];
		buttons = new Map(placed.map(({ frame, depth, left, width }) => [frame, html("button", {
			...painter.look(frame),
			tabindex: -1,
			title: `${nameOf(frame)}\n${painter.amount(frame)}`,
			"--depth": depth,
			"--left": left,
			"--width": width,
			onclick: (event) => event.detail < 2 && zoom(frame),
			onfocus: () => select(frame)
		}, width * pixels >= READABLE_PIXELS && fitted(nameOf(frame), width * pixels))]));
		canvas.replaceChildren(html("div", { "--rows": placed[placed.length - 1].depth + 1 }, [...buttons.values()]));
		select(zoomed);
		highlight();
	}
	canvas.addEventListener("keydown", useKey);
	canvas.addEventListener("mousedown", (event) => {
		if (event.target instanceof HTMLButtonElement) event.preventDefault();
		if (event.detail === 2 && event.target !== canvas) event.preventDefault(), openSelected();
	});
	draw(frameAt(root, chosenList("zoom")));
	whenShown(() => {
		const button = buttons.get(selected);
		if (!button || selected === root) return;
		canvas.scrollTop = button.offsetTop - CALLERS_HEIGHT;
		if (!canvas.closest(".preview")) button.scrollIntoView({ block: "nearest" });
	});
	return html("div", { class: "flame" }, html("div", { class: "toolbar" }, searchBox("Highlight", highlight), matched, status), canvas, remark(FLAME_KEYS));
}
// page/profile/flame.mjs
const shadeOf = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0) / 997;
function flameView({ metric, tree, whole }) {
	const graph = flameGraph(tree, {
		name: (row) => profile.functions[row].name,
		searched: searchedName,
		link: functionLink,
		amount: ({ total, own }) => `${percent(total, whole)} · ${inFull(metric, total)} · self ${percent(own, whole)}`,
		look: ({ key }) => {
			if (key === null) return { class: "outside" };
			const { defined, inlined, library, name } = profile.functions[key];
			return {
				class: [
					defined ? toneOf(metric) : "outside",
					inlined && "inlined",
					library && "library"
				].filter(Boolean).join(" "),
				"--shade": shadeOf(name)
			};
		}
	});
	return [card(`Flame graph of ${metric.label}`, `${stackNote(metric)}; italics are inlined, pale frames are library code, and grey ones the host or JavaScript`, graph)];
}
// page/flow/fold.mjs
const FEW_BLOCKS = 24;
const LEAST_WAY_OUT = .2;
const MOST_WAYS_IN = 3;
const workOf = ([, runs, length]) => runs * length;
const hottestBlocks = (blocks, among, count) => [...among].sort((a, b) => workOf(blocks[b]) - workOf(blocks[a]) || blocks[b][1] - blocks[a][1] || a - b).slice(0, count);
function ownersOf({ blocks, links }, shown) {
	const mainWayIn = new Map();
	for (const [from, to, count] of links) if (from !== null && to !== null && from < to && count > (mainWayIn.get(to)?.count ?? -1)) mainWayIn.set(to, {
		from,
		count
	});
	const owners = [];
	blocks.forEach((_, block) => owners.push(shown.has(block) ? block : owners[mainWayIn.get(block)?.from ?? -1] ?? -1));
	return owners;
}
function foldGraph(details, budget, opened) {
	const { blocks, links } = details;
	const [all, isSmall] = [[...blocks.keys()], blocks.length <= FEW_BLOCKS];
	const shown = new Set(isSmall ? all : [...hottestBlocks(blocks, all.filter((block) => !opened.includes(block)), budget), ...opened]);
	const [entry, exit] = [{
		kind: "entry",
		blocks: [],
		order: -1
	}, {
		kind: "exit",
		blocks: [],
		order: blocks.length
	}];
	const groups = new Map();
	const nodeOf = ownersOf(details, shown).map((owner, block) => {
		const kind = shown.has(block) ? "block" : "fold";
		const node = groups.get(kind + owner) ?? {
			kind,
			blocks: [],
			order: block
		};
		node.blocks.push(block);
		groups.set(kind + owner, node);
		return node;
	});
	const ways = new Map();
	for (const [source, target, count, label] of links) {
		const [from, to] = [source === null ? entry : nodeOf[source], target === null ? exit : nodeOf[target]];
		if (from === to && from.kind === "fold") continue;
		const out = ways.get(from) ?? new Map();
		const way = out.get(to) ?? {
			count: 0,
			labels: new Set(),
			isBack: source !== null && target !== null && target <= source
		};
		way.count += count;
		way.labels.add(label);
		ways.set(from, out.set(to, way));
	}
	const drawn = [...ways].flatMap(([from, out]) => {
		const runs = sum([...out.values()].map(({ count }) => count));
		return [...out].map(([to, { count, labels, isBack }]) => {
			const isChoice = from.kind === "block" && out.size > 1;
			const label = !isChoice ? "" : labels.size > 1 ? `to ${labels.size} places` : [...labels][0];
			return from.kind !== "fold" || count > 0 && count >= runs * LEAST_WAY_OUT ? [{
				from,
				to,
				count,
				share: isChoice && runs > 0 ? count / runs : null,
				label,
				isBack
			}] : [];
		}).flat();
	});
	const nodes = [
		entry,
		...groups.values(),
		exit
	];
	for (const hub of isSmall ? [] : [...nodes]) {
		const waysIn = drawn.filter(({ from, to }) => to === hub && from !== hub).sort((a, b) => Number(a.isBack) - Number(b.isBack) || b.count - a.count);
		for (const edge of waysIn.length > MOST_WAYS_IN ? waysIn.slice(1) : []) nodes.push(edge.to = {
			kind: "jump",
			blocks: hub.blocks.slice(0, 1),
			order: edge.from.order + .5
		});
	}
	const linked = nodes.filter((node) => node.kind !== "exit" || drawn.some(({ to }) => to === node)).sort((a, b) => a.order - b.order);
	return {
		nodes: linked,
		edges: drawn.map((edge) => ({
			...edge,
			from: linked.indexOf(edge.from),
			to: linked.indexOf(edge.to)
		}))
	};
}
// page/flow/layout.mjs
const GAP = {
	x: 14,
	y: 15
};
const SWEEPS = 12;
const boxOf = (size, layer) => ({
	...size,
	layer,
	x: 0,
	y: 0,
	above: [],
	below: []
});
function layOut(sizes, edges) {
	const nodes = [];
	sizes.forEach((size, node) => {
		const earlier = edges.filter(({ from, to }) => to === node && from < to).map(({ from }) => nodes[from].layer);
		nodes.push(boxOf(size, node === 0 ? 0 : 2 + (earlier.length > 0 ? largest(earlier) : nodes[node - 1].layer)));
	});
	const routes = edges.map(({ from, to, width }) => {
		const [top, bottom] = [nodes[from], nodes[to]].sort((a, b) => a.layer - b.layer);
		const between = Array.from({ length: Math.max(bottom.layer - top.layer - 1, 1) }, (_, step) => boxOf({
			width: 0,
			height: 0
		}, top.layer + 1 + step));
		const chain = [
			top,
			...between,
			...top.layer < bottom.layer ? [bottom] : []
		];
		chain.slice(1).forEach((box, step) => {
			box.above.push(chain[step]);
			chain[step].below.push(box);
		});
		if (top !== nodes[from]) between.reverse();
		Object.assign(between[0], {
			width,
			height: 16
		});
		return between;
	});
	const layers = [];
	for (const box of [...nodes, ...routes.flat()]) (layers[box.layer] ??= []).push(box);
	const filled = layers.filter(Boolean);
	filled.forEach((layer) => spread(layer, () => 0));
	for (let sweep = 0; sweep < SWEEPS; sweep++) {
		const isDown = sweep % 2 === 0;
		for (const layer of isDown ? filled : [...filled].reverse()) spread(layer, (box) => {
			const near = sweep >= 8 ? [...box.above, ...box.below] : isDown ? box.above : box.below;
			return near.length > 0 ? sum(near.map(({ x }) => x)) / near.length : box.x;
		});
	}
	const boxes = filled.flat();
	const left = largest(boxes.map(({ x, width }) => width / 2 - x)) + GAP.x;
	let height = GAP.y;
	for (const layer of filled) {
		const tallest = largest(layer.map((box) => box.height));
		for (const box of layer) Object.assign(box, {
			x: box.x + left,
			y: height + tallest / 2,
			height: box.width > 0 ? box.height : tallest
		});
		height += tallest + GAP.y;
	}
	return {
		nodes,
		routes,
		height,
		width: largest(boxes.map(({ x, width }) => x + width / 2)) + GAP.x
	};
}
function spread(layer, wish) {
	const wishes = layer.map((box) => ({
		box,
		x: wish(box)
	})).sort((a, b) => a.x - b.x || a.box.x - b.box.x);
	const groups = [];
	for (const { box, x } of wishes) {
		let group = {
			boxes: [box],
			left: x - box.width / 2,
			width: box.width + GAP.x
		};
		for (let last = groups.at(-1); last && last.left + last.width > group.left; last = groups.at(-1)) {
			const boxes = [...last.boxes, ...group.boxes];
			group = {
				boxes,
				left: (last.left * last.boxes.length + (group.left - last.width) * group.boxes.length) / boxes.length,
				width: last.width + group.width
			};
			groups.pop();
		}
		groups.push(group);
	}
	for (const { boxes, left: start } of groups) {
		let left = start;
		for (const box of boxes) {
			box.x = left + box.width / 2;
			left += box.width + GAP.x;
		}
	}
}
// page/flow/viewport.mjs
const SCALES = {
	least: .1,
	legible: .75,
	most: 2.5,
	step: 1.25
};
const CLICK_SLACK = 4;
function panByDragging(frame) {
	let [press, hasDragged] = [{
		x: 0,
		y: 0,
		left: 0,
		top: 0
	}, false];
	frame.addEventListener("pointerdown", (event) => {
		[press, hasDragged] = [{
			x: event.clientX,
			y: event.clientY,
			left: frame.scrollLeft,
			top: frame.scrollTop
		}, false];
		const { left, top } = frame.getBoundingClientRect();
		const isOnScrollBar = event.clientX - left >= frame.clientWidth || event.clientY - top >= frame.clientHeight;
		if (event.pointerType !== "mouse" || event.button !== 0 || isOnScrollBar) return;
		addEventListener("pointermove", drag);
		addEventListener("pointerup", () => removeEventListener("pointermove", drag), { once: true });
	});
	function drag(event) {
		const [across, down] = [event.clientX - press.x, event.clientY - press.y];
		hasDragged ||= Math.hypot(across, down) > CLICK_SLACK;
		if (hasDragged) frame.scrollTo(press.left - across, press.top - down);
	}
	frame.addEventListener("dragstart", (event) => event.preventDefault());
	frame.addEventListener("click", (event) => hasDragged && event.detail > 0 && event.preventDefault());
}
function viewport(drawing, { width, height }, start) {
	const frame = html("div", {
		class: "flow scrolls",
		tabindex: 0,
		role: "region",
		"aria-label": "Control-flow graph",
		"data-keys": "+ - 0 ArrowUp ArrowDown ArrowLeft ArrowRight"
	}, drawing);
	let scale = 1;
	function show(wanted, point, place) {
		scale = Math.min(SCALES.most, Math.max(SCALES.least, wanted));
		drawing.setAttribute("width", String(width * scale));
		drawing.setAttribute("height", String(height * scale));
		frame.scrollTo(point.x * scale - place.x, point.y * scale - place.y);
	}
	const middle = () => ({
		x: frame.clientWidth / 2,
		y: frame.clientHeight / 2
	});
	function zoomTo(wanted, place = middle()) {
		show(wanted, {
			x: (frame.scrollLeft + place.x) / scale,
			y: (frame.scrollTop + place.y) / scale
		}, place);
		remember({ scale: scale.toFixed(2) }, "scaling");
	}
	const zooms = [
		[
			"+",
			"Zoom in",
			() => zoomTo(scale * SCALES.step)
		],
		[
			"-",
			"Zoom out",
			() => zoomTo(scale / SCALES.step)
		],
		[
			"0",
			"Fit",
			() => zoomTo(Math.min(1, frame.clientWidth / width, frame.clientHeight / height))
		]
	];
	frame.addEventListener("keydown", (event) => !event.ctrlKey && !event.metaKey && zooms.find(([key]) => key === event.key)?.[2]());
	frame.addEventListener("wheel", (event) => {
		if (!event.ctrlKey && !event.metaKey) return;
		event.preventDefault();
		const { left, top } = frame.getBoundingClientRect();
		zoomTo(scale * Math.exp(-event.deltaY / 300), {
			x: event.clientX - left,
			y: event.clientY - top
		});
	}, { passive: false });
	panByDragging(frame);
	show(1, start, middle());
	whenShown(() => {
		const fitting = Math.min(1, Math.max(SCALES.legible, frame.clientWidth / width));
		show(Number(chosen("scale")) || fitting, start, {
			...middle(),
			y: frame.clientHeight / 5
		});
	});
	return {
		frame,
		buttons: zooms.map(([key, text, onclick]) => html("button", {
			onclick,
			title: `Key: ${key}`
		}, text))
	};
}
// page/flow/graph.mjs
const BLOCKS = {
	first: 16,
	most: 256,
	unfolded: 6
};
const LETTER = 6.7;
const TEXT_LINE = 15;
const MAX_LETTERS = 26;
const MOSTLY = .6;
function nodeText({ kind, blocks: members }, blocks) {
	if (members.length === 0) return [kind === "jump" ? "exit" : kind];
	const [at, runs, length, position, callees] = blocks[members[0]];
	const work = sum(members.map((block) => workOf(blocks[block])));
	const calls = callees.length > 0 ? [`calls ${shortened(callees[0], MAX_LETTERS)}${callees.length > 1 ? ` +${callees.length - 1}` : ""}`] : [];
	const name = shortened(position ?? hex(at), MAX_LETTERS);
	return {
		jump: () => [`see ${name}`],
		fold: () => [`+ ${grouped(members.length)} ${members.length > 1 ? "blocks" : "block"}`, work > 0 ? `${compact(work)} instr.` : runs > 0 ? "no instr." : "never ran"],
		block: () => [
			name,
			`${compact(runs)} × ${length} instr.`,
			...calls
		]
	}[kind === "jump" || kind === "fold" ? kind : "block"]();
}
const edgeLabel = ({ count, share, label }) => `${share === null ? compact(count) : percent(share, 1).replace(".0%", "%")} ${label}`.trim();
function pathOf(from, between, to) {
	const [first, last] = [between[0], between[between.length - 1]];
	const isTurn = from.layer === to.layer;
	const port = (node, toward, shift) => {
		const reach = node.width / 2 - 12;
		return [node.x + Math.max(-reach, Math.min(reach, (toward.x - node.x) / 3 + shift)), node.y + Math.sign(toward.y - node.y) * node.height / 2];
	};
	const way = Math.sign(first.y - from.y);
	const through = isTurn ? [[first.x - 12, first.y], [first.x + 12, first.y]] : between.flatMap(({ x, y, height }) => [[x, y - way * height / 2], [x, y + way * height / 2]]);
	const points = [
		port(from, first, isTurn ? -12 : 0),
		...through,
		port(to, last, isTurn ? 12 : 0)
	];
	const curves = points.slice(1).map(([x, y], step) => {
		const [startX, startY] = points[step];
		return `C${startX},${(startY + y) / 2} ${x},${(startY + y) / 2} ${x},${y}`;
	});
	return `M${points[0]}${curves.join("")}`;
}
function drawEdges(edges, places, routes) {
	const mostTaken = largest(edges.map(({ count }) => count)) || 1;
	const classOf = ({ count, share }) => count === 0 ? "cold" : (share ?? 0) >= MOSTLY ? "mostly" : "";
	const paths = edges.map((edge, position) => svg("path", {
		class: `${classOf(edge)} ${edge.isBack ? "back" : ""}`,
		d: pathOf(places[edge.from], routes[position], places[edge.to]),
		"stroke-width": 1 + 3 * Math.sqrt(edge.count / mostTaken),
		"marker-end": "url(#arrow)"
	}));
	const labels = edges.map((edge, position) => svg("text", {
		class: `count ${classOf(edge)}`,
		x: routes[position][0].x,
		y: routes[position][0].y
	}, edgeLabel(edge), svg("title", {}, grouped(edge.count))));
	return [...paths, ...labels];
}
function flowGraph(details, addressAt) {
	const { blocks } = details;
	const [usual, opened] = [Math.min(BLOCKS.first, blocks.filter(([, runs]) => runs > 0).length), chosenList("open")];
	const budget = Math.min(Number(chosen("blocks")) || usual, BLOCKS.most, blocks.length);
	const { nodes, edges } = foldGraph(details, budget, opened);
	const texts = nodes.map((node) => nodeText(node, blocks));
	const layout = layOut(texts.map((lines) => ({
		width: largest(lines.map((text) => text.length)) * LETTER + 18,
		height: lines.length * TEXT_LINE + 10
	})), edges.map((edge) => ({
		...edge,
		width: edgeLabel(edge).length * LETTER
	})));
	const mostWork = largest(blocks.map(workOf)) || 1;
	const boxes = nodes.map(({ kind, blocks: members }, node) => {
		const [{ x, y, width, height }, block] = [layout.nodes[node], blocks[members[0]]];
		const unfolded = () => addressWith({ open: [...hottestBlocks(blocks, members, BLOCKS.unfolded), ...opened].join(".") });
		const href = kind === "fold" ? unfolded() : kind === "block" && addressAt(hex(block[0]));
		const look = {
			href,
			onclick: kind === "fold" && (({ currentTarget }) => currentTarget.setAttribute("href", unfolded())),
			id: kind === "block" && `block${members[0]}`,
			class: `${kind} ${block?.[1] === 0 ? "cold" : ""}`,
			"--heat": kind === "block" ? Math.sqrt(workOf(block) / mostWork) : 0
		};
		return svg(href ? "a" : "g", look, svg("rect", {
			x: x - width / 2,
			y: y - height / 2,
			width,
			height,
			rx: kind === "block" ? 4 : 12
		}), texts[node].map((text, line) => svg("text", {
			x,
			y: y + (line - (texts[node].length - 1) / 2) * TEXT_LINE
		}, text)));
	});
	const arrow = svg("marker", {
		id: "arrow",
		refX: 8,
		refY: 5,
		markerWidth: 10,
		markerHeight: 10,
		markerUnits: "userSpaceOnUse",
		orient: "auto"
	}, svg("path", { d: "M0,0L9,5L0,10z" }));
	const drawing = svg("svg", { viewBox: `0 0 ${layout.width} ${layout.height}` }, arrow, drawEdges(edges, layout.nodes, layout.routes), boxes);
	const shown = nodes.flatMap((node) => node.kind === "block" ? node.blocks : []);
	const first = opened[0] ?? hottestBlocks(blocks, shown, 1)[0];
	const { frame, buttons } = viewport(drawing, layout, layout.nodes[Math.max(0, nodes.findIndex((node) => node.kind === "block" && node.blocks[0] === first))]);
	const share = percent(sum(shown.map((block) => workOf(blocks[block]))), sum(blocks.map(workOf)));
	const resize = (text, changes) => html("button", {
		id: text.toLowerCase().replace(" ", "-"),
		onclick: () => location.hash = addressWith(changes)
	}, text);
	const isFolded = shown.length < blocks.length;
	const summary = isFolded ? `${shown.length} of ${grouped(blocks.length)} blocks, with ${share} of the instructions; a fold opens on a click. ` : "";
	return [html("div", { class: "toolbar chips" }, buttons, isFolded && budget < BLOCKS.most && resize("More blocks", { blocks: Math.max(budget * 2, BLOCKS.first) }), (budget > usual || opened.length > 0) && resize("Fewer blocks", {
		blocks: Math.max(usual, Math.floor(budget / 2)),
		open: null
	}), html("span", {}, `${summary}Counts are exact, and include inlined code. A branch mostly goes the bold way, and orange edges repeat a loop.`)), frame];
}
// page/profile/code.mjs
const SHORTCUTS = 6;
function heatedListing(lines, instructions, wanted, prefersTime) {
	const isByTime = prefersTime && lines.some((line) => line[3] > 0);
	const weights = isByTime ? lines.map((line) => line[3]) : instructions;
	const hottest = [...lines.keys()].filter((line) => lines[line][0] && weights[line] > 0).sort((a, b) => weights[b] - weights[a]);
	const labelled = (fits) => lines.findIndex(([label]) => label && fits(Number(label)));
	const named = [labelled((label) => label === Number(wanted)), labelled((label) => label > Number(wanted))];
	const asked = chosen("line") ? Number(chosen("line")) : named.find((line) => line >= 0);
	const { frame, goTo } = drawListing({
		lines,
		first: asked ?? hottest[0] ?? 0,
		isAsked: asked !== void 0
	});
	const shortcuts = hottest.slice(0, SHORTCUTS).map((line) => html("button", { onclick: () => (remember({ line }), goTo(line)) }, lines[line][0], html("small", {}, percent(weights[line], sum(weights)))));
	const counted = lines.some((line) => line[3] > 0) ? "Runs are exact, and time is sampled." : "Runs are exact.";
	const note = profile.is_stretch ? "Time is sampled. A stretch has no counts of runs." : counted;
	return [html("div", { class: "toolbar chips" }, shortcuts.length > 0 && html("span", {}, `Most ${isByTime ? "time" : "instructions"} at`), shortcuts, html("span", {}, note)), frame];
}
function instructionsOfWasm({ wasm, blocks }) {
	const work = new Map(blocks.map((block) => [hex(block[0]), workOf(block)]));
	return wasm.map(([label]) => work.get(label) ?? 0);
}
function codeCard(row, details, { view, line, prefersTime }) {
	const views = [
		{
			id: "source",
			title: "Source",
			size: details.source.length,
			draw: () => heatedListing(details.source, details.source.map((each) => each[5] ?? 0), line, prefersTime)
		},
		{
			id: "wasm",
			title: "Wasm",
			size: details.wasm.length,
			draw: () => heatedListing(details.wasm, instructionsOfWasm(details), line, prefersTime)
		},
		{
			id: "flow",
			title: "Flow graph",
			size: details.blocks.length,
			draw: () => flowGraph(details, (at) => addressOf(row, "wasm", at))
		}
	].filter(({ size }) => size > 0);
	const shown = views.find(({ id }) => id === view) ?? views.find(({ id }) => id !== "source" || details.readable) ?? views[0];
	const choice = tabs("Code", views.map(({ id, title }) => [
		addressOf(row, id),
		title,
		id === shown?.id
	]));
	return html("section", { class: "card" }, shown && choice, details.unlisted && remark(details.unlisted), shown?.draw());
}
function leaders(amountOf) {
	return profile.functions.map((_, row) => ({
		row,
		value: amountOf(row) ?? 0
	})).filter(({ value }) => value > 0).sort((a, b) => b.value - a.value).slice(0, 8);
}
function selfOf({ metric, costs }, row) {
	return (profile.heap?.[metric.name] !== void 0 ? profile.functions[row].allocated?.[metric.name] : costs.get(row)?.own) ?? 0;
}
function costColumns(measure) {
	const { metric, costs, whole } = measure;
	const pair = (title, key) => [{
		title,
		key,
		cell: (row) => figureCell(inFull(metric, key(row)))
	}, {
		title: `${title} share`,
		key,
		cell: (row) => shareCell(key(row), whole, toneOf(metric))
	}];
	return [...pair("self", (row) => selfOf(measure, row)), ...pair("total", (row) => costs.get(row)?.total ?? 0)];
}
function functionsView(measure) {
	const { functions } = profile;
	const count = (title, field) => ({
		title,
		key: (row) => functions[row][field],
		cell: (row) => figureCell(grouped(functions[row][field]))
	});
	const columns = [
		...measure ? costColumns(measure) : [],
		...profile.is_stretch || measure?.isOfStretch ? [] : [count("calls", "entries"), count("loop repeats", "backedges")],
		{
			title: "function",
			cell: (row) => nameCell(functionLink(row))
		}
	];
	const rows = [...functions.keys()].filter((row) => !(isFolded() && functions[row].library) || measure?.costs.has(row));
	const [title, note] = measure ? [`Functions by ${measure.metric.label}`, stackNote(measure.metric)] : ["Functions", profile.is_stretch ? "" : "exact"];
	return [card(title, note, sortedTable("functions", rows, searchedName, columns))];
}
// page/profile/lines.mjs
const lineCell = ([, row, position, number, text]) => sourceCell(codeName(position, {
	href: addressOf(row, "source", number),
	note: profile.functions[row].name
}), text);
const linesNote = (metric) => isFolded() && metric.source !== "sampled" ? "library code is shared among the lines that called it by estimate" : `${selfNote(metric)}; with all inlined copies, without callees`;
const linesTellMuch = ({ lines, whole }) => sum(lines.map((line) => line[0])) > whole * .05;
function linesView(measure) {
	const { metric, lines, whole } = measure;
	if (lines.length === 0) return [remark(`No source line has any ${metric.label} of its own. Pick another metric.`)];
	const key = (line) => line[0];
	const table = sortedTable("lines", lines, ([, row, position, , text]) => `${position} ${searchedName(row)} ${text}`, [
		{
			title: metric.label,
			key,
			cell: (line) => figureCell(inFull(metric, key(line)))
		},
		{
			title: "share",
			key,
			cell: (line) => shareCell(key(line), whole, toneOf(metric))
		},
		{
			title: "line",
			cell: lineCell
		}
	]);
	const way = profile.functions.some((each) => each.script) ? "A script has them by time, with library code folded." : "Build it with debug information (-g, or debug = true).";
	const advice = !linesTellMuch(measure) && remark(`The code that does the work has no lines. ${way}`);
	const note = `${linesNote(metric)}; these ${grouped(lines.length)} make up ${percent(sum(lines.map(key)), whole)}`;
	return [advice, card(`Hottest lines by ${metric.label}`, note, table)];
}
// page/profile/function.mjs
function figuresOf(measure, row, details) {
	const { instructions, entries, backedges, allocated, inlined } = profile.functions[row];
	const hasInlined = !inlined && details.inlining.length > 0;
	const [without, including] = hasInlined ? [", without inlined code", ", with inlined code"] : ["", ""];
	const figures = [];
	if (measure) {
		const { metric, whole, costs } = measure;
		const [own, total] = [selfOf(measure, row), costs.get(row)?.total ?? 0];
		figures.push([percent(own, whole), `self ${metric.label}: ${inFull(metric, own)}, ${selfNote(metric)}${metric.name === "calls" ? "" : without}`]);
		figures.push([percent(total, whole), `with callees${hasInlined ? " and inlined code" : ""}: ${inFull(metric, total)}, ${metric.source}`]);
	}
	if (instructions !== null && measure?.metric.name !== "instructions") figures.push([grouped(instructions), `instructions, ${percent(instructions, profile.instructions ?? 0)}${without}`]);
	if (entries !== null) figures.push([grouped(entries), "calls"]);
	if (details.instructions && entries) figures.push([grouped(details.instructions / entries), `instructions per call${including}`]);
	if (backedges) figures.push([grouped(backedges), "loop repeats"]);
	if (allocated?.allocations) figures.push([grouped(allocated.allocations), "allocations"]);
	if (allocated?.allocated) figures.push([grouped(allocated.allocated), "bytes allocated"]);
	if (allocated?.live) figures.push([grouped(allocated.live), "bytes still live"]);
	if (allocated?.peak) figures.push([grouped(allocated.peak), "bytes at the peak"]);
	return tiles(figures);
}
function callTable(calls, unrecorded = 0) {
	const all = sum(calls.map(([, count]) => count)) + unrecorded;
	const cells = (count) => [shareCell(count, all), figureCell(grouped(count))];
	const rows = calls.map(([row, count]) => [...cells(count), nameCell(functionLink(row))]);
	if (unrecorded > 0) rows.push([...cells(unrecorded), nameCell("(not recorded)")]);
	return rows.length > 0 ? html("div", {
		class: "calls scrolls",
		tabindex: 0
	}, grid([
		"share",
		"calls",
		"function"
	], rows)) : remark("None was counted.");
}
function neighbourCard(title, calls) {
	if (!calls.some((each) => typeof each[2] === "number")) return card(title, "exact", callTable(calls));
	const weighed = calls.map(([row, count, inclusive]) => ({
		row,
		count,
		cost: inclusive ?? 0,
		isKnown: inclusive !== null
	})).sort((a, b) => b.cost - a.cost);
	const all = sum(weighed.map(({ cost }) => cost));
	const rows = weighed.map(({ row, count, cost, isKnown }) => [
		shareCell(cost, all),
		figureCell(isKnown ? compact(cost) : "-"),
		figureCell(compact(count)),
		nameCell(functionLink(row))
	]);
	return card(title, "exact; instructions include callees", html("div", { class: "calls scrolls" }, grid([
		"share",
		"instructions",
		"calls",
		"function"
	], rows)));
}
function inliningCard(title, parts) {
	const all = sum(parts.map(([, count]) => count));
	const rows = [...parts].sort((a, b) => b[1] - a[1]).map(([row, count]) => [
		shareCell(count, all),
		figureCell(compact(count)),
		nameCell(functionLink(row))
	]);
	return card(title, "exact", html("div", { class: "calls scrolls" }, grid([
		"share",
		"instructions",
		"function"
	], rows)));
}
function siteTables(row, sites) {
	return sites.map((site) => ({
		site,
		calls: sum(site.targets.map(([, count]) => count)) + site.unrecorded
	})).sort((a, b) => b.calls - a.calls).flatMap(({ site, calls }) => [html("h3", {}, html("a", {
		href: addressOf(row, "wasm", hex(site.at)),
		class: "code"
	}, site.position ?? hex(site.at)), html("small", {}, `${compact(calls)} calls, ${site.shape ?? "no target recorded"}`)), callTable(site.targets, site.unrecorded)]);
}
function causesCard(measure, row) {
	return measure?.costs.has(row) && card(`The stacks that lead here, by ${measure.metric.label}`, stackNote(measure.metric), treeTable(measure, [withCallers(measure, row, "total")], "total"), remark("Arrow keys move, open and close. * opens the heaviest path, and Enter the function."));
}
function scriptFunctionView(measure, row, details) {
	const { name, full_name, entries } = profile.functions[row];
	const lines = measure?.lines.filter((line) => line[1] === row).sort((a, b) => a[3] - b[3]) ?? [];
	const cells = lines.map((line) => [shareCell(line[0], measure?.whole ?? 0, "time"), lineCell(line)]);
	const byCalls = (calls) => [...calls].sort((a, b) => b[1] - a[1]);
	return [
		html("h2", { class: "code title" }, full_name ?? name, html("small", {}, "of the script")),
		figuresOf(measure, row, details),
		lines.length > 0 && card("Lines", "sampled; without the script's functions that they call", grid(["share", "line"], cells)),
		entries !== null && sideBySide(neighbourCard("Callers", byCalls(details.callers)), neighbourCard("Callees", byCalls(details.callees))),
		causesCard(measure, row)
	];
}
async function functionView(measure, detailsOf, id, view, line) {
	const row = profile.functions.findIndex((each) => each.id === id);
	if (row < 0) return [remark(`Function ${id} ${profile.is_stretch ? "was not sampled in this stretch" : "did not run in this profile"}.`)];
	const [{ name, full_name, about, defined, inlined, script }, details] = [profile.functions[row], await detailsOf(row)];
	if (script) return scriptFunctionView(measure, row, details);
	const neighbours = html("div", { class: "aside" }, profile.is_stretch ? card("Callers and callees", "", remark("A stretch has no counts of calls. The sampled stacks that lead here are below.")) : [
		!inlined && neighbourCard("Callers", details.callers),
		details.inlining.length > 0 && inliningCard(inlined ? "Inlined into" : "Inlined here", details.inlining),
		defined && !inlined && neighbourCard("Callees", details.callees),
		details.sites.length > 0 && card("Indirect calls", "targets of each site", siteTables(row, details.sites))
	]);
	return [
		html("h2", { class: "code title" }, full_name ?? name, html("small", {}, [
			defined && !inlined && `function ${id}`,
			details.home,
			about
		].filter(Boolean).join(" · "))),
		figuresOf(measure, row, details),
		html("div", { class: "split" }, defined && codeCard(row, details, {
			view,
			line,
			prefersTime: measure?.metric.name === "time"
		}), neighbours),
		causesCard(measure, row)
	];
}
// page/profile/heap-history.mjs
const BANDS = 5;
const HUES = [
	255,
	45,
	150,
	330,
	95
];
const heldBy = (point, row) => point.holders.find((holder) => holder[0] === row)?.[1] ?? 0;
function describe({ allocations, live, most, memory, holders }) {
	const held = holders.map(([row, bytes]) => `${size(bytes)} ${profile.functions[row].name}`);
	return [`after ${grouped(allocations)} allocations: ${size(live)} live, at most ${size(most)}, in ${size(memory)}`, ...held].join("\n");
}
function historyCard(points) {
	const [width, height] = [points.at(-1)?.allocations ?? 0, largest(points.map((point) => Math.max(point.memory, point.most)))];
	if (points.length < 3 || !height) return null;
	const rows = [...new Set(points.flatMap(({ holders }) => holders.map(([row]) => row)))];
	const highest = (row) => largest(points.map((point) => heldBy(point, row)));
	const bands = rows.sort((a, b) => highest(b) - highest(a)).slice(0, BANDS);
	const x = (allocations) => 1e3 * allocations / width;
	const steps = (amount) => `M0,1000${points.map((point) => `V${1e3 - 1e3 * amount(point) / height}H${x(point.allocations)}`).join("")}V1000`;
	const inBands = (count) => (point) => bands.slice(0, count).reduce((sum, row) => sum + heldBy(point, row), 0);
	const layers = [
		[
			(point) => point.memory,
			{ class: "memory" },
			"memory"
		],
		[
			(point) => point.most,
			{ class: "most" },
			"most in the stretch"
		],
		[
			(point) => point.live,
			{ class: "live" },
			"live, other paths"
		]
	];
	for (const [band, row] of [...bands.entries()].reverse()) layers.push([
		inBands(band + 1),
		{
			class: "band",
			"--hue": HUES[band]
		},
		bareLink(row)
	]);
	const drawn = layers.filter(([amount]) => points.some(amount));
	const stretches = points.map((point, position) => {
		const from = x(points[position - 1]?.allocations ?? 0);
		return svg("rect", {
			x: from,
			width: x(point.allocations) - from,
			height: 1e3
		}, svg("title", {}, describe(point)));
	});
	const label = `The memory grows to ${size(largest(points.map((point) => point.memory)))}, and at most ${size(largest(points.map((point) => point.most)))} is live`;
	return card("Over the run", "by the number of allocations; a band has a function's paths among the six heaviest", html("div", { class: "history" }, html("p", { class: "axis" }, size(height)), svg("svg", {
		viewBox: "0 0 1000 1000",
		preserveAspectRatio: "none",
		role: "img",
		"aria-label": label
	}, drawn.map(([amount, look]) => svg("path", {
		d: steps(amount),
		...look
	})), stretches), html("p", { class: "axis" }, html("span", {}, "0"), html("span", {}, `${grouped(width)} allocations`)), html("ul", {}, drawn.reverse().map(([, look, name]) => html("li", {}, html("i", look), name)))));
}
// page/profile/memory.mjs
function holders(title, metric, heading = "bytes") {
	const whole = sum(profile.functions.map(({ allocated }) => allocated?.[metric] ?? 0));
	if (!whole) return null;
	const rows = leaders((row) => profile.functions[row].allocated?.[metric]).map(({ row, value }) => [
		shareCell(value, whole),
		figureCell(heading === "bytes" ? size(value) : compact(value)),
		nameCell(functionLink(row))
	]);
	const note = `${profile.exact ? "exact; " : ""}by the nearest caller outside the standard library`;
	return card(title, note, grid([
		"share",
		heading,
		"function"
	], rows));
}
function stackCard(title, frames) {
	if (!frames?.length) return null;
	const whole = sum(frames.map(([bytes]) => bytes));
	const rows = frames.map(([bytes, count, row]) => [
		shareCell(bytes, whole),
		figureCell(grouped(bytes)),
		figureCell(grouped(count || null)),
		nameCell(row === null ? "(other frames)" : functionLink(row))
	]);
	return card(title, "outermost first; a function that needs no memory has no frame", grid([
		"share",
		"bytes",
		"frames",
		"function"
	], rows));
}
function partsCard({ parts }) {
	const whole = sum(parts.map(([bytes]) => bytes));
	const rows = parts.map(([bytes, name]) => [
		shareCell(bytes, whole),
		figureCell(size(bytes)),
		nameCell(name)
	]);
	return parts.length > 0 && card(`A memory of ${size(whole)}`, "when the heap reached furthest", grid([
		"share",
		"bytes",
		"part"
	], rows));
}
function callersCard({ callers }) {
	const rows = callers.map(([live, isEstimated, path]) => [figureCell(`${isEstimated ? "~" : ""}${grouped(live)}`), nameCell(path)]);
	return callers.length > 0 && card("Live, by JavaScript caller", "~ marks an estimate from a share of the calls", grid(["bytes", "path"], rows));
}
const memoryCards = (memory) => [
	stackCard("The stack at its first overflow", memory.stack?.overflow),
	sideBySide(holders("Who held the peak", "peak"), holders("What pins the holes", "pinned") ?? holders("What is still live", "live")),
	sideBySide(holders("Who allocates", "allocated"), holders("Who allocates most often", "allocations", "allocations")),
	memory.why_unknown && remark(memory.why_unknown)
];
function memoryView(memory) {
	const growths = memory.growths.map(([bytes, times, path]) => [
		figureCell(size(bytes)),
		figureCell(grouped(times)),
		nameCell(path)
	]);
	const sizes = memory.sizes.map(({ row, typical, reallocations, chains, moved }) => [...[
		...typical,
		grouped(reallocations),
		grouped(chains ? reallocations / chains : null),
		size(moved)
	].map(figureCell), nameCell(functionLink(row))]);
	return [
		stackCard("The stack at its first overflow", memory.stack?.overflow),
		historyCard(memory.points),
		memory.why_unknown && remark(memory.why_unknown),
		sideBySide(holders("Who held the peak", "peak"), partsCard(memory), holders("What pins the holes", "pinned"), holders("What is still live", "live"), holders("What kept rising", "rising"), holders("Who frees at once", "temporary", "blocks")),
		callersCard(memory),
		stackCard("The stack at its peak", memory.stack?.frames),
		memory.stack_note && remark(memory.stack_note),
		sizes.length > 0 && card("Sizes", "a chain is the times that one block was resized", grid([
			"median",
			"largest",
			"reallocations",
			"mean chain",
			"moved",
			"function"
		], sizes)),
		growths.length > 0 && card("Growth", "what the memory grew by", grid([
			"bytes",
			"times",
			"path"
		], growths))
	];
}
// page/profile/spans.mjs
const SPANS_TITLE = profile.spans.every(({ kind }) => kind === "request") ? "Routes" : "Spans";
const [COUNT, NAME] = SPANS_TITLE === "Routes" ? ["requests", "route"] : ["count", "span"];
const [BAR_WIDTH, BAR_HEIGHT] = [5, 22];
const column = (title, figure, show = grouped) => ({
	title,
	key: (row) => figure(row) ?? null,
	cell: (row) => figureCell(figure(row) === void 0 ? "–" : show(Number(figure(row))))
});
function histogramCell(bins, show) {
	if (!bins) return figureCell("");
	const most = Math.log1p(largest(bins.map(([, , count]) => count)));
	const describe = ([from, to, count]) => `${grouped(count)} from ${show(from)} to ${show(to)}`;
	const bars = bins.map((bin, position) => {
		const height = bin[2] > 0 ? Math.max(3, BAR_HEIGHT * Math.log1p(bin[2]) / most) : .5;
		return svg("rect", {
			x: position * BAR_WIDTH,
			y: BAR_HEIGHT - height,
			width: BAR_WIDTH - 1,
			height
		}, svg("title", {}, describe(bin)));
	});
	const width = bins.length * BAR_WIDTH;
	return html("td", { class: "figure" }, svg("svg", {
		class: "histogram",
		role: "img",
		"aria-label": bins.filter((bin) => bin[2] > 0).map(describe).join("; "),
		width,
		height: BAR_HEIGHT,
		viewBox: `0 0 ${width} ${BAR_HEIGHT}`
	}, bars));
}
function columnsOf(amount) {
	const [show, brief] = amount === "duration" ? [shortDuration, shortDuration] : [grouped, compact];
	const has = (test, optional) => profile.spans.some(test) ? [optional] : [];
	const total = column(amount === "duration" ? "total" : "share", (row) => row[amount]?.total, show);
	return [
		amount === "duration" ? total : {
			...total,
			cell: (row) => shareCell(row.instructions?.total ?? 0, profile.instructions ?? 0)
		},
		column(COUNT, (row) => row.count),
		...has((row) => row.counted < row.count, column("counted", (row) => row.counted)),
		...has((row) => row.failed > 0, column("failed", (row) => row.failed)),
		...amount === "duration" ? [] : [column("total", (row) => row.instructions?.total, brief)],
		column("median", (row) => row[amount]?.median, show),
		column("99th", (row) => row[amount]?.p99, show),
		column("worst", (row) => row[amount]?.worst, show),
		{
			title: "spread",
			cell: (row) => histogramCell(row.histograms[amount], brief)
		},
		{
			title: NAME,
			cell: ({ name }) => nameCell(name)
		}
	];
}
const noteOf = (amount) => `${amount === "duration" ? "duration, by the clock" : "exact instructions"}; the spread's scales are logarithmic`;
const AMOUNTS = ["instructions", "duration"].filter((amount) => profile.spans.some((row) => row[amount]));
function spansCards(most) {
	return AMOUNTS.map((amount) => {
		const [columns, rows] = [columnsOf(amount), [...profile.spans].sort((a, b) => (b[amount]?.total ?? 0) - (a[amount]?.total ?? 0))];
		const cells = rows.slice(0, most).map((row) => columns.map(({ cell }) => cell(row)));
		return card(amount === AMOUNTS[0] ? SPANS_TITLE : `${SPANS_TITLE} by duration`, noteOfCut(noteOf(amount), most, rows.length), grid(columns.map(({ title }) => title), cells));
	});
}
function spansView(chosen) {
	const amount = AMOUNTS.find((each) => each === chosen) ?? AMOUNTS[0] ?? "instructions";
	return [
		AMOUNTS.length > 1 && tabs("Amount", AMOUNTS.map((each) => [
			addressTo([SPANS_TITLE.toLowerCase(), each]),
			each,
			each === amount
		])),
		card(SPANS_TITLE, noteOf(amount), sortedTable(`${NAME}s`, profile.spans, ({ name }) => name, columnsOf(amount))),
		remark("For a page of one name alone, with its own flame graph, pass --span NAME; for its costliest span, add --worst.")
	];
}
// page/profile/findings.mjs
function evidenceLink({ view, row, at, metric }) {
	const [id, choices] = [row === null ? "" : profile.functions[row].id, {
		metric,
		fold: profile.folded === null ? null : Number(profile.functions.some((each) => each.script))
	}];
	const [text, href] = {
		callers: ["See the callers", addressTo(["tree"], {
			...choices,
			up: 1,
			at: row
		})],
		code: ["See the code", addressTo([
			"function",
			id,
			"wasm",
			...at === null ? [] : [hex(at)]
		], choices)],
		memory: ["See the memory", addressTo(["memory"])],
		spans: [`See the ${SPANS_TITLE.toLowerCase()}`, addressTo([SPANS_TITLE.toLowerCase()])],
		unused: ["See what never ran", addressTo(["size"])],
		functions: ["See the functions", addressTo(["functions"], choices)]
	}[view];
	return html("a", {
		href,
		class: "evidence"
	}, text);
}
function findingsCard() {
	const items = profile.findings.map(({ share, of, text, advice, evidence }) => html("li", {}, html("p", { class: "cost" }, html("b", {}, share), " ", html("small", {}, of)), html("p", {}, text.map((part) => typeof part === "number" ? bareLink(part) : part), " ", html("span", { class: "advice" }, advice), " ", evidenceLink(evidence))));
	return items.length > 0 && card("Findings", "", html("ul", { class: "findings" }, items));
}
// page/profile/overview.mjs
function totals() {
	const { time, instructions, entries, ran, defined, heap, memory } = profile;
	const figures = [];
	const [requests, counted] = profile.requests ?? [0, 0];
	if (requests > 0) figures.push([grouped(requests), "requests"]);
	if (counted < requests) figures.push([grouped(counted), "of them counted"]);
	if (time) figures.push([duration(time.computing), `computing, ${grouped(time.samples)} ${time.samples === 1 ? "sample" : "samples"}`]);
	if (time) figures.push([percent(time.host, time.computing), "of it in the host"]);
	if (time?.probes) figures.push([duration(time.probes), "more in probes"]);
	if (time?.waiting) figures.push([duration(time.waiting), "waiting"]);
	if (instructions !== null) figures.push([grouped(instructions), "instructions"]);
	if (entries !== null) figures.push([grouped(entries), "calls"]);
	if (heap?.allocations !== void 0) figures.push([grouped(heap.allocations), heap.allocated === void 0 ? "allocations" : `allocations of ${compact(heap.allocated)} bytes`]);
	if (heap?.live !== void 0) figures.push([grouped(heap.live), "bytes still live"]);
	if (heap?.peak !== void 0) figures.push([grouped(heap.peak), "bytes live at the peak"]);
	if (memory?.stack) figures.push([grouped(memory.stack.peak), memory.stack.overflow ? "bytes of stack, which OVERFLOWED" : "bytes of stack"]);
	if (ran !== null) figures.push([grouped(ran), `of ${grouped(defined)} functions ran`]);
	return tiles(figures);
}
function rankings(measure) {
	const { metric, whole, costs, lines } = measure;
	const cells = (value) => [shareCell(value, whole, toneOf(metric)), figureCell(inShort(metric, value))];
	const table = (heading, top) => grid([
		"share",
		heading,
		"function"
	], top.map(({ row, value }) => [...cells(value), nameCell(functionLink(row))]));
	const own = leaders((row) => selfOf(measure, row));
	const note = `${selfNote(metric)}; these make up ${percent(sum(own.map(({ value }) => value)), whole)}`;
	return sideBySide(card(`Functions by self ${metric.label}`, note, table("self", own)), linesTellMuch(measure) ? card("Hottest lines", linesNote(metric), grid([
		"share",
		metric.label,
		"line"
	], lines.slice(0, 8).map((line) => [...cells(line[0]), lineCell(line)]))) : card("With callees", stackNote(metric), table("total", leaders((row) => costs.get(row)?.total))));
}
function hotSpots(title, headings, spots) {
	const rows = spots.map((spot) => [
		figureCell(compact(spot.count)),
		figureCell(compact(spot.detail)),
		nameCell(functionLink(spot.function, "wasm", hex(spot.at)), html("small", {}, spot.position ?? hex(spot.at)))
	]);
	return spots.length > 0 && card(title, "exact", grid(headings, rows));
}
function boundary() {
	const { sides, crossings, callers, time } = profile;
	return sideBySide(sides.length > 0 && card("Wasm and JavaScript", "sampled by V8, which tells no lines, inlined functions or probes apart", grid(["share", "of its threads' time"], sides.map(([share, side]) => [figureCell(share), nameCell(side)]))), crossings.length > 0 && card("Crossings", "exact; the most frequent", grid([
		"calls",
		"direction",
		"function"
	], crossings.map(([calls, direction, name]) => [
		figureCell(compact(calls)),
		figureCell(direction),
		nameCell(name)
	]))), time && callers.length > 0 && card("Called from JavaScript", `sampled; these make up ${percent(sum(callers.map(([part]) => part)), time.computing)}`, grid(["share", "path"], callers.map(([part, path]) => [shareCell(part, time.computing, "time"), nameCell(path)]))));
}
function modulesCard() {
	const { modules } = profile;
	const [time, instructions] = [sum(modules.map((each) => each.time)), sum(modules.map((each) => each.instructions))];
	if (profile.is_stretch) {
		const shares = modules.map((each) => [shareCell(each.time, time, "time"), nameCell(each.file)]);
		return modules.length > 1 && card("Modules", "each without its callees in the others; sampled", grid(["time", "module"], shares));
	}
	const rows = modules.map((each) => [
		shareCell(each.time, time, "time"),
		shareCell(each.instructions, instructions),
		figureCell(grouped(each.instructions)),
		nameCell(each.file)
	]);
	return modules.length > 1 && card("Modules", "each without its callees in the others; time is sampled, and instructions are exact", grid([
		"time",
		"share",
		"instructions",
		"module"
	], rows));
}
const flamePreview = (measure) => html("div", { class: "preview" }, flameView(measure));
const stretchOverview = (measure) => [rankings(measure), flamePreview(measure)];
function overviewView(measure, strip) {
	const { time, memory } = profile;
	return [
		findingsCard(),
		totals(),
		time && !time.is_enough && remark(`This ${profile.is_stretch ? "stretch is" : "run was"} too short to sample well${profile.entries === null ? "" : ", so trust the counts over the times"}.`),
		...memory ? memoryCards(memory) : [],
		strip,
		modulesCard(),
		...spansCards(8),
		measure && rankings(measure),
		boundary(),
		measure && flamePreview(measure),
		sideBySide(hotSpots("Hottest loops", [
			"iterations",
			"mean trips",
			"loop"
		], profile.loops), hotSpots("Hottest indirect calls", [
			"calls",
			"targets",
			"site"
		], profile.sites))
	];
}
// page/profile/treemap.mjs
function squarify(weights, bounds) {
	const scale = bounds.width * bounds.height / weights.reduce((all, weight) => all + weight, 0);
	const [areas, free] = [weights.map((weight) => weight * scale), { ...bounds }];
	const placed = [];
	while (placed.length < areas.length) {
		const [first, side, isColumn] = [
			placed.length,
			Math.min(free.width, free.height),
			free.width >= free.height
		];
		const worstAspect = (area, last) => Math.max(side ** 2 * areas[first] / area ** 2, area ** 2 / (side ** 2 * areas[last]));
		let [end, area] = [first + 1, areas[first]];
		while (end < areas.length && worstAspect(area + areas[end], end) <= worstAspect(area, end - 1)) area += areas[end++];
		const thickness = area / side;
		let { x, y } = free;
		for (const length of areas.slice(first, end).map((each) => each / thickness)) {
			placed.push(isColumn ? {
				x,
				y,
				width: thickness,
				height: length
			} : {
				x,
				y,
				width: length,
				height: thickness
			});
			[x, y] = isColumn ? [x, y + length] : [x + length, y];
		}
		Object.assign(free, isColumn ? {
			x: free.x + thickness,
			width: free.width - thickness
		} : {
			y: free.y + thickness,
			height: free.height - thickness
		});
	}
	return placed;
}
// page/profile/size.mjs
const GROUP_HEADING = 17;
const SMALLEST_TILE = 3;
const shareOf = (name, address, tiles) => ({
	name,
	address,
	tiles: [...tiles].sort((a, b) => b[1] - a[1]),
	bytes: sum(tiles.map(([, bytes]) => bytes)),
	unused: sum(tiles.map(([, bytes, ran]) => ran ? 0 : bytes))
});
function treemap(groups, hottest) {
	const whole = {
		x: 0,
		y: 0,
		width: contentWidth(),
		height: Math.max(320, innerHeight * .55)
	};
	const box = ({ x, y, width, height }, attributes, text) => html("a", {
		...attributes,
		tabindex: -1,
		"--x": x / whole.width,
		"--y": y / whole.height,
		"--w": width / whole.width,
		"--h": height / whole.height
	}, width > 36 && height > 14 && fitted(text, width));
	const drawGroup = ({ name, address, bytes, unused, tiles }, area) => {
		const heading = groups.length > 1 && area.height > 51 && area.width > 48 ? GROUP_HEADING : 0;
		const title = `${name}\n${grouped(bytes)} bytes, of which ${percent(unused, bytes)} never ran`;
		const inner = squarify(tiles.map(([, bytes]) => bytes), {
			...area,
			y: area.y + heading,
			height: area.height - heading
		});
		const drawn = tiles.flatMap(([name, bytes, ran, instructions, row], position) => {
			if (inner[position].width * inner[position].height < SMALLEST_TILE ** 2) return [];
			const href = groups.length > 1 ? address : row === null ? null : addressOf(row);
			const title = `${name}\n${grouped(bytes)} bytes; ${ran ? `${compact(instructions)} instructions` : "never ran"}`;
			return box(inner[position], {
				class: ran ? "ran" : "idle",
				href: href ?? void 0,
				title,
				"--heat": (Math.log1p(instructions) / Math.log1p(hottest || 1)) ** 3
			}, name);
		});
		return [box(area, {
			class: "group",
			href: address ?? void 0,
			title
		}, heading > 0 ? name : ""), ...drawn];
	};
	const areas = squarify(groups.map(({ bytes }) => bytes), whole);
	return html("div", {
		class: "treemap",
		"aria-hidden": "true",
		"--height": whole.height
	}, groups.flatMap((group, position) => drawGroup(group, areas[position])));
}
function shareTable(shares, kind) {
	const columns = [
		{
			title: "bytes",
			key: ({ bytes }) => bytes,
			cell: ({ bytes }) => figureCell(grouped(bytes))
		},
		{
			title: "unused",
			key: ({ unused }) => unused,
			cell: ({ unused }) => figureCell(grouped(unused))
		},
		{
			title: "share",
			key: ({ unused, bytes }) => unused / bytes,
			cell: ({ unused, bytes }) => shareCell(unused, bytes)
		},
		{
			title: kind,
			cell: ({ name, address }) => nameCell(codeName(name, { href: address }))
		}
	];
	return sortedTable(`${kind}s`, shares, ({ name }) => name, columns, { usual: 1 });
}
function keepersCard(keepers, group) {
	const rows = keepers?.map(([bytes, functions, name, cause]) => [
		figureCell(grouped(bytes)),
		figureCell(grouped(functions)),
		nameCell(codeName(name), cause && html("p", { class: "cause" }, `kept by ${cause}`))
	]);
	const content = rows ? html("div", {
		class: "keepers scrolls",
		tabindex: 0
	}, grid([
		"bytes",
		"functions",
		"function"
	], rows)) : remark("This needs the module; pass it with --module.");
	const note = group ? `with the part of ${group} that only this function leads to` : "with all that only this function leads to";
	return rows?.length !== 0 && card(`What keeps unused code${group ? ` of ${group}` : ""}`, note, content);
}
async function sizeView() {
	const sizes = await sizesOfCode();
	if (!sizes?.groups.length) return [remark("This view needs entry counts, and this profile has none.")];
	const all = sizes.groups.map(({ name, tiles }) => shareOf(name, addressTo(["size"], { in: name }), tiles)).sort((a, b) => b.bytes - a.bytes);
	const opened = all.find(({ name }) => name === chosen("in") || all.length === 1);
	const shown = opened ? [opened] : all;
	const { bytes, unused } = shareOf("", null, shown.flatMap(({ tiles }) => tiles));
	const hottest = all.flatMap(({ tiles }) => tiles).reduce((most, tile) => Math.max(most, tile[3]), 0);
	const group = all.length > 1 ? sizes.groups.find(({ name }) => name === opened?.name) : void 0;
	const listed = opened?.tiles.map((tile) => shareOf(tile[0], tile[4] === null ? null : addressOf(tile[4]), [tile]));
	return [
		chosen("in") && opened && html("h2", { class: "code title" }, html("a", { href: addressTo(["size"]) }, "all code"), ` > ${opened.name}`),
		tiles([
			[grouped(bytes), "bytes of code"],
			[grouped(unused), "in functions that never ran"],
			[percent(unused, bytes), "unused"]
		]),
		card("Size", "exact; grey never ran, and the rest is redder the more instructions it ran", treemap(shown, hottest)),
		sideBySide(keepersCard((group ?? sizes).keepers, group?.name), card(listed ? "Functions" : "Crates, namespaces and sources", "", shareTable(listed ?? all, listed ? "function" : "group")))
	];
}
// page/profile/main.mjs
const UNWEIGHED_VIEWS = [
	"memory",
	"coverage",
	"size",
	SPANS_TITLE.toLowerCase()
];
function foldSwitch() {
	const onchange = () => location.hash = addressWith({ fold: Number(!isFolded()) });
	return profile.folded !== null && html("label", {
		class: "control",
		title: "Charge the functions of the standard library and of an interpreter to the code that called them ( F )"
	}, html("input", {
		type: "checkbox",
		id: "fold",
		checked: isFolded(),
		onchange
	}), "Fold library code");
}
async function drawBody(view, [first, ...rest], measure, findDetails) {
	if (profile.is_stretch && ["coverage", "size"].includes(view)) return [remark("This view needs counts, which have no time. Make the page without --from and --to.")];
	if (view === "coverage") return coverageView(first);
	if (view === SPANS_TITLE.toLowerCase()) return spansView(first);
	if (view === "memory" && profile.memory) return memoryView(profile.memory);
	if (view === "size") return sizeView();
	if (view === "function") return functionView(measure, findDetails, first, ...rest);
	if (view === "functions") return functionsView(measure);
	const stackView = new Map([
		["tree", treeView],
		["flame", flameView],
		["lines", linesView]
	]).get(view);
	if (!stackView) return void 0;
	return measure ? stackView(measure) : [remark("This view needs samples or counts, and this profile has neither.")];
}
async function drawView(view, parts) {
	const needsTimeline = ["overview", "timeline"].includes(view) || chosen("from") || chosen("to");
	const timeline = profile.has_timeline && needsTimeline ? await chosenTimeline() : null;
	const stretch = timeline && chosenStretch(timeline);
	const note = timeline && !stretch && isStretchAsked() && emptyStretchNote(timeline);
	if (timeline && view === "timeline") return [
		note,
		stretch && stripCard(timeline, stretch, true),
		...timelineView(timeline, stretch)
	];
	const whole = UNWEIGHED_VIEWS.includes(view) ? void 0 : await chosenMeasure();
	if (timeline && stretch && whole && whole.metric.name in DOING_OF_METRIC) {
		const measure = measureOf(timeline, stretch, whole.metric);
		const body = await drawBody(view, parts, measure, async (row) => withTimeOf(timeline, stretch, row, await detailsOf(row)));
		return [stripCard(timeline, stretch, true), ...body ?? stretchOverview(measure)];
	}
	const [strip, body] = [timeline && stripCard(timeline, stretch, false), await drawBody(view, parts, whole, detailsOf)];
	return stretch ? [strip, ...body ?? overviewView(whole, null)] : [note, ...body ?? overviewView(whole, strip)];
}
const sections = [
	["overview", "Overview"],
	profile.has_timeline && ["timeline", "Timeline"],
	["functions", "Functions"],
	["tree", "Call tree"],
	["flame", "Flame graph"],
	profile.has_lines && ["lines", "Lines"],
	!!profile.memory && ["memory", "Memory"],
	!profile.is_stretch && ["coverage", "Coverage"],
	!profile.is_stretch && ["size", "Size"],
	profile.spans.length > 0 && [SPANS_TITLE.toLowerCase(), SPANS_TITLE]
];
await showPage({
	title: profile.title,
	badges: [!profile.is_stretch && html("span", { class: profile.exact ? "badge exact" : "badge inexact" }, profile.exact ? "exact counts" : "NOT EXACT"), profile.ending && html("span", { class: "badge" }, profile.ending)],
	warnings: profile.warnings,
	sections: sections.filter((section) => !!section),
	subviews: { function: "functions" },
	controls: (view) => UNWEIGHED_VIEWS.includes(view) ? [] : [view !== "timeline" && metricSwitch(profile.metrics, view === "lines" && !isFolded()), foldSwitch()],
	draw: drawView
});
