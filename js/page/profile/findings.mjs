// The sentences at the top of the overview.

import { addressTo } from "../common/address.mjs";
import { html } from "../common/dom.mjs";
import { hex } from "../common/numbers.mjs";
import { card } from "../common/widgets.mjs";
import { profile } from "./data.mjs";
import { bareLink } from "./links.mjs";
import { SPANS_TITLE } from "./spans.mjs";

/** @param {import("./data.mjs").Finding["evidence"]} evidence */
function evidenceLink({ view, row, at, metric }) {
  const [id, choices] = [row === null ? "" : profile.functions[row].id, { metric, fold: profile.folded === null ? null : Number(profile.functions.some((each) => each.script)) }];
  const [text, href] = {
    callers: ["See the callers", addressTo(["tree"], { ...choices, up: 1, at: row })],
    code: ["See the code", addressTo(["function", id, "wasm", ...(at === null ? [] : [hex(at)])], choices)],
    memory: ["See the memory", addressTo(["memory"])],
    spans: [`See the ${SPANS_TITLE.toLowerCase()}`, addressTo([SPANS_TITLE.toLowerCase()])],
    unused: ["See what never ran", addressTo(["size"])],
    functions: ["See the functions", addressTo(["functions"], choices)],
  }[view];
  return html("a", { href, class: "evidence" }, text);
}

export function findingsCard() {
  const items = profile.findings.map(({ share, of, text, advice, evidence }) =>
    html("li", {},
      html("p", { class: "cost" }, html("b", {}, share), " ", html("small", {}, of)),
      html("p", {}, text.map((part) => (typeof part === "number" ? bareLink(part) : part)), " ", html("span", { class: "advice" }, advice), " ", evidenceLink(evidence))));
  return items.length > 0 && card("Findings", "", html("ul", { class: "findings" }, items));
}
