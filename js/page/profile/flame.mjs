// The flame graph of a profile.

import { flameGraph } from "../common/flame-graph.mjs";
import { inFull, stackNote, toneOf } from "../common/metric.mjs";
import { percent } from "../common/numbers.mjs";
import { card } from "../common/widgets.mjs";
import { profile } from "./data.mjs";
import { functionLink, searchedName } from "./links.mjs";

/** @param {string} name */
const shadeOf = (name) => [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) % 997, 0) / 997;

/** @param {import("./data.mjs").Measure} measure */
export function flameView({ metric, tree, whole }) {
  const graph = flameGraph(tree, {
    name: (row) => profile.functions[row].name,
    searched: searchedName,
    link: functionLink,
    amount: ({ total, own }) => `${percent(total, whole)} · ${inFull(metric, total)} · self ${percent(own, whole)}`,
    look: ({ key }) => {
      if (key === null) return { class: "outside" };
      const { defined, inlined, library, name } = profile.functions[key];
      return { class: [defined ? toneOf(metric) : "outside", inlined && "inlined", library && "library"].filter(Boolean).join(" "), "--shade": shadeOf(name) };
    },
  });
  return [card(`Flame graph of ${metric.label}`, `${stackNote(metric)}; italics are inlined, pale frames are library code, and grey ones the host or JavaScript`, graph)];
}
