// The page of a comparison.
// Generated from js/page/diff/main.mjs by `npm run build`.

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
const CARD_EDGES = 60;
function contentWidth() {
	const main = document.querySelector("main") ?? document.body;
	return main.clientWidth - 2 * parseFloat(getComputedStyle(main).paddingLeft) - CARD_EDGES;
}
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
const fitted = (name, pixels) => shortened(name, lettersIn(pixels));
// page/common/numbers.mjs
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });
new Intl.NumberFormat("en-US", {
	notation: "compact",
	maximumSignificantDigits: 3
});
const grouped = (count) => count === null ? "–" : GROUPED.format(count);
const duration = (nanoseconds) => nanoseconds < 9995e5 ? `${Math.round(nanoseconds / 1e6)} ms` : `${(nanoseconds / 1e9).toFixed(2)} s`;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
function percent(part, whole) {
	const share = 100 * part / whole;
	if (whole === 0) return "–";
	if (part > 0 && share < .05) return "<0.1%";
	return part < whole && share >= 99.95 ? ">99.9%" : `${share.toFixed(1)}%`;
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
// page/common/widgets.mjs
const LONG_FIGURE = 9;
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
const tabs = (label, links) => html("nav", {
	class: "tabs",
	"aria-label": label
}, links.map(([href, text, isCurrent]) => html("a", {
	href,
	"aria-current": isCurrent && "page"
}, text)));
const remark = (...content) => html("p", { class: "remark" }, content);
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
// page/common/metric.mjs
const chosenMetric = (metrics) => metrics.find(({ name }) => name === chosen("metric")) ?? metrics[0];
const inFull = ({ unit }, amount) => unit === "nanoseconds" ? duration(amount) : grouped(amount);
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
// page/common/unpack.mjs
function unpack(id) {
	const text = atob(document.getElementById(id)?.textContent ?? "");
	const bytes = new Uint8Array(text.length).map((_, position) => text.charCodeAt(position));
	return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
// page/diff/data.mjs
const comparison = await unpack("index");
for (const names of comparison.names) names[0] = withoutImportPaths(names[0]);
async function chosenChanges() {
	const metric = chosenMetric(comparison.metrics);
	return metric && {
		metric,
		...await unpack(`metric${comparison.metrics.indexOf(metric)}`)
	};
}
// page/diff/tables.mjs
const signed = (show, step) => step === 0 ? "0" : (step > 0 ? "+" : "−") + show(Math.abs(step));
function relative(before, after) {
	if (before === after) return "";
	if (before === 0 || after === 0) return before === 0 ? "new" : "gone";
	return after > before ? `+${grouped(Math.max(.1, 100 * (after - before) / before))}%` : `−${percent(before - after, before)}`;
}
const stacksLink = (name) => codeName(comparison.names[name][0], {
	href: addressTo(["flame"], { q: comparison.names[name][0] }),
	title: comparison.names[name][1]
});
const changedName = ([, , name, position, text]) => [
	position,
	comparison.names[name][1],
	text
].filter(Boolean).join(" ");
function changeColumns(metric, all) {
	const show = (amount) => metric ? inFull(metric, amount) : grouped(amount);
	const step = ([before, after]) => after - before;
	const most = largest(all.map((each) => Math.abs(step(each))));
	const stepCell = (each) => html("td", {
		class: `share ${step(each) > 0 ? "more" : "less"}`,
		"--share": Math.abs(step(each)) / most
	}, signed(show, step(each)));
	const place = ([, , name, position, text]) => position ? sourceCell(codeName(position, { note: comparison.names[name][0] }), text) : nameCell(stacksLink(name));
	return [
		{
			title: "change",
			key: (each) => Math.abs(step(each)),
			cell: stepCell
		},
		{
			title: "relative",
			key: ([before, after]) => after / (before || Number.MIN_VALUE),
			cell: ([before, after]) => figureCell(relative(before, after))
		},
		{
			title: "old",
			key: ([before]) => before,
			cell: ([before]) => figureCell(show(before))
		},
		{
			title: "new",
			key: ([, after]) => after,
			cell: ([, after]) => figureCell(show(after))
		},
		{
			title: metric ? "function" : "line",
			cell: place
		}
	];
}
// page/diff/main.mjs
const MOVERS = 8;
const LINES_NOTE = "exact instructions; a line has its number in the new build, unless it is gone";
function differentialFlame({ metric, nodes, whole }) {
	const tree = treeOf(nodes.map(([parent, name, before, after]) => [
		parent,
		name,
		before + after,
		0
	]));
	const changeAt = (position) => position < 0 ? whole : nodes[position].slice(2);
	const show = (amount) => inFull(metric, amount);
	const graph = flameGraph(tree, {
		name: (name) => comparison.names[name][0],
		searched: (name) => comparison.names[name].join(" "),
		link: stacksLink,
		amount: ({ position }) => {
			const [before, after] = changeAt(position);
			return `${show(before)} → ${show(after)} · ${signed(show, after - before)} ${relative(before, after)}`;
		},
		look: ({ position }) => {
			const [before, after] = changeAt(position);
			return {
				class: after > before ? "more" : "less",
				"--shade": Math.sqrt(Math.abs(after - before) / (Math.max(before, after) || 1))
			};
		}
	});
	return card(`Differential flame graph of ${metric.label}`, `${stackNote(metric)}; red costs more and blue less, and a width is old and new together`, graph);
}
function moversCard(title, note, metric, all, count = all.length) {
	const columns = changeColumns(metric, all);
	return all.length > 0 && card(title, noteOfCut(note, MOVERS, count), grid(columns.map((column) => column.title), all.slice(0, MOVERS).map((each) => columns.map(({ cell }) => cell(each)))));
}
function summary(changes) {
	const { gates, totals, spans, lines } = comparison;
	const verdicts = gates.map(([demand, failure]) => html("p", { class: failure ? "inexact" : "exact" }, failure ? `Failed: ${failure}` : `Passed: ${demand}`));
	const movers = (title, sign) => !!changes && moversCard(title, `self ${changes.metric.label}, ${selfNote(changes.metric)}`, changes.metric, changes.functions.filter(([before, after]) => Math.sign(after - before) === sign));
	return [
		gates.length > 0 && card("Gates", "", verdicts),
		spans.length > 0 && card("Spans", "exact instructions of the mean span", grid([
			"count",
			"old",
			"new",
			"change",
			"relative",
			"span"
		], spans.map(([name, cells]) => [...cells.map(figureCell), nameCell(name)]))),
		card("Totals", "counts are exact, and time is sampled", grid([
			"old",
			"new",
			"change",
			"relative",
			"total"
		], totals.map(([name, cells]) => [...cells.map(figureCell), nameCell(name)]))),
		changes?.functions.length === 0 && remark(`No function differs in ${changes.metric.label}.`),
		movers("More costly", 1),
		movers("Less costly", -1),
		moversCard("Lines that changed", LINES_NOTE, null, lines, comparison.all_lines),
		changes && html("div", { class: "preview" }, differentialFlame(changes))
	];
}
async function drawComparison(view) {
	const [changes, { lines }] = [await chosenChanges(), comparison];
	if (view === "lines") return [card("Lines that changed", noteOfCut(LINES_NOTE, lines.length, comparison.all_lines), sortedTable("lines", lines, changedName, changeColumns(null, lines)))];
	if (!changes || view === "overview") return summary(changes);
	if (view === "flame") return [differentialFlame(changes)];
	const { metric, functions } = changes;
	return [card(`Functions whose self ${metric.label} changed`, selfNote(metric), sortedTable("functions", functions, changedName, changeColumns(metric, functions)))];
}
const sections = [
	["overview", "Overview"],
	["functions", "Functions"],
	["flame", "Flame graph"],
	comparison.lines.length > 0 && ["lines", "Lines"]
];
await showPage({
	title: [...new Set(comparison.modules)].join(" → "),
	badges: [
		html("span", { class: "badge" }, `old: ${comparison.profiles[0]}`),
		html("span", { class: "badge" }, `new: ${comparison.profiles[1]}`),
		html("span", { class: comparison.exact ? "badge exact" : "badge inexact" }, comparison.exact ? "exact counts" : "NOT EXACT")
	],
	warnings: comparison.warnings,
	sections: sections.filter((section) => !!section),
	controls: (view) => [view !== "lines" && metricSwitch(comparison.metrics, view === "functions")],
	draw: drawComparison
});
