// What the map is coloured by: the segments, or the classes of any column.

import { byId, make, swatch, update } from "./dom.js";
import { listRows } from "./rows_view.js";
import { emit, oneAtATime, read, state } from "./server.js";

export const colouring = { classOf: null, isOrdered: false, pointed: null }; // of each row, unless it is the segment
const choice = byId("colouring");
let [column, drawn, recolour] = ["", null, null];

function item(own, rows) {
  const point = (pointed) => () => {
    colouring.pointed = pointed;
    emit("highlight");
  };
  const onclick = () => listRows({ rows, title: `${column}: ${own.name}` });
  const how = { onclick, onmouseenter: point(own), onfocus: point(own), onmouseleave: point(null), onblur: point(null) };
  return make("li", {}, make("button", { ...how, style: { "--size": `${own.size ?? 1}` } }, swatch(own.colour), own.name));
}

/** A higher amount has a larger dot, as well as another colour. */
const load = oneAtATime(async () => {
  const { rows, codes, classes, ordered } = column ? await read("legend", { column }) : { classes: [] };
  const ranges = ordered ? classes.filter(({ name }) => name !== "missing") : [];
  ranges.forEach((own, i) => (own.size = 0.65 + (0.8 * i) / Math.max(ranges.length - 1, 1)));
  Object.assign(colouring, { classOf: rows && new Map(rows.map((row, i) => [row, classes[codes[i]]])), isOrdered: ordered, pointed: null });
  byId("legend").hidden = !rows;
  byId("legend").replaceChildren(...classes.map((own, code) => item(own, rows.filter((_, i) => codes[i] === code))));
  recolour();
});

export function drawLegend(changed) {
  const { shown, folded, prose } = state.columns;
  const names = [...new Set([...shown, ...folded, column])].filter((name) => name && !prose.includes(name));
  const option = (value, words) => make("option", { value, selected: value === column }, `Colour: ${words}`);
  update(choice, names, () => [option("", "segment"), names.map((name) => option(name, name))]);
  recolour = changed;
  const size = state.overview.dots.rows.length;
  if (size !== drawn && column) load();
  drawn = size;
}

choice.addEventListener("change", () => {
  column = choice.value;
  load();
});
