// Marking the columns that matter, and those to ignore. The server searches, as there may be thousands.

import { fillWith, openDialog, waiting } from "./dialog.js";
import { field, make, present, section } from "./dom.js";
import { act, on, read, state } from "./server.js";
import { grouped } from "./wording.js";

const MARKS = { matters: "Matters", ignore: "Ignore" };
let marked; // the list of the marks that stand

const markOf = (column) => state.marks.find(([name]) => name === column)?.[1];

/** Pressing a column's mark again takes it off. */
function line(column) {
  const button = ([mark, label]) => {
    const onclick = () => act("mark", { column, mark: markOf(column) === mark ? null : mark });
    const how = { "aria-pressed": `${markOf(column) === mark}`, "data-column": column, value: mark };
    return make("button", { ...how, onclick }, label);
  };
  const buttons = make("div.switch", { role: "group", "aria-label": column }, Object.entries(MARKS).map(button));
  return make("li.column", {}, make("span", {}, column), buttons);
}

function drawMarks() {
  if (!marked?.isConnected || marked.facts === JSON.stringify(state.marks)) return;
  marked.facts = JSON.stringify(state.marks);
  const none = !state.marks.length && make("li.muted", {}, "None yet. Press a mark again to take it off.");
  marked.replaceChildren(...present([none, state.marks.map(([column]) => line(column))]));
  for (const button of document.querySelectorAll("dialog [data-column]")) {
    button.setAttribute("aria-pressed", markOf(button.dataset.column) === button.value);
  }
}

export function openColumns() {
  const results = waiting();
  const search = () =>
    fillWith(results, async () => {
      const text = input.value.trim();
      const { columns, count } = await read("columns", { text });
      if (!count) return make("p.muted", {}, `No clustered column has "${text}" in its name.`);
      const more = `The ${columns.length} most telling of ${grouped(count)}. Type to narrow them down.`;
      return [make("ul.columns", {}, columns.map(line)), count > columns.length && make("p.caption", {}, more)];
    });
  const input = make("input", { autofocus: true, autocomplete: "off", oninput: search });
  marked = make("ul.columns.marked");
  const finding = make("section.found", {}, field("Find a column", input), results);
  openDialog("Which columns matter?", make("div.pair", {}, finding, section("Marked", marked)));
  drawMarks();
  search();
}

on("change", drawMarks);
