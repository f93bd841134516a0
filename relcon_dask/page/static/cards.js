// Rows: a few side by side with a column to a line, or many with a line each.

import { grid, key, make } from "./dom.js";
import { state } from "./server.js";
import { count, percent } from "./wording.js";

const FIRST = 10; // columns that are shown unasked
const IN_A_LINE = 5;
const EXTREME = 0.2; // the share of rows at either end that count as low or high
let expanded = false;

/** The places of the columns: those that were asked for, the `wanted`, and then the telling ones. */
function columnOrder(wanted = []) {
  const { names, shown } = state.columns;
  return [...new Set([...shown.keys(), ...wanted, ...state.overview.telling, ...names.keys()])];
}

/** A name such as NumWebVisits or num_web_visits may break between its words. */
export const breakable = (name) =>
  name.split(/(?<=[_.])|(?<=\p{Ll})(?=\p{Lu})/u).flatMap((word) => [word, make("wbr")]);

const isProse = (column) => state.columns.prose.includes(state.columns.names[column]);
const text = (cell) => (cell.trim() ? cell : make("span.blank", {}, "missing"));

function picture(row) {
  if (!row.picture) return make("span.blank", {}, "no picture");
  return make("img", { src: `picture/${row.row}`, alt: `The picture of ${row.id}` });
}

function measured(cell, rank) {
  const level = rank >= 1 - EXTREME ? "high" : rank <= EXTREME ? "low" : "";
  const title = `Higher than ${percent(rank)} of rows`;
  const bar = make("i", { style: { width: `${100 * rank}%` } });
  return make(
    "div.measured",
    { title },
    make("span", {}, cell),
    make(`span.cue.${level}`, {}, level && `${level === "high" ? "▲" : "▼"} ${level}`),
    make(`span.gauge.${level}`, { role: "img", "aria-label": title }, bar),
  );
}

function line(rows, column) {
  const name = state.columns.names[column];
  if (isProse(column) && rows.length === 1) {
    const label = make("span.caption", {}, name);
    return make("tr.prose", {}, make("td", { colspan: 2 }, label, text(rows[0].cells[column])));
  }
  const cell = ({ cells, ranks }) =>
    ranks[column] == null ? text(cells[column]) : measured(cells[column], ranks[column]);
  const cells = rows.map((row) => make("td", {}, cell(row)));
  return make(isProse(column) ? "tr.prose" : "tr", {}, make("th", { scope: "row" }, breakable(name)), cells);
}

/** One to three rows, with the telling columns first and the rest a click away. */
export function sideBySide(rows, letters = "") {
  const single = rows.length === 1;
  const corner = () => !single && make("td");
  const span = single && 2;
  const order = columnOrder();
  const first = state.columns.shown.length + FIRST;
  const lines = order.map((column) => line(rows, column));
  const longest = Math.max(0, ...state.columns.names.map((name) => name.length));
  const heads = rows.map((row, i) =>
    make("th", { scope: "col", colspan: span }, letters[i] && key(letters[i]), row.id),
  );
  const pictures = rows.map((row) => make("td", { colspan: span }, picture(row)));
  const onclick = () => {
    unfold(!expanded);
    if (expanded) lines[first].scrollIntoView({ block: "nearest" });
  };
  const more = make("button.link", { "data-key": "e", onclick });
  function unfold(all) {
    expanded = all;
    lines.forEach((each, i) => (each.hidden = !all && i >= first));
    const words = all ? "Fewer columns" : `${count(order.length - first, "more column")}`;
    more.replaceChildren(words, key("E"));
    more.setAttribute("aria-expanded", all);
  }
  unfold(expanded);
  const table = make(
    `table.cards.${single ? "single" : ""}`,
    {},
    make("colgroup", {}, make("col", { style: { "--letters": `${longest}` } }), rows.map(() => make("col"))),
    make("thead", {}, make("tr", {}, corner(), heads)),
    make("tbody", {}, rows[0].picture != null && make("tr", {}, corner(), pictures), lines),
  );
  return make("div.rows", {}, make("div.scroll", {}, table), order.length > first && more);
}

/** A line for each row. `open` is called with a row's card when the analyst wants to place it. */
export function lineByLine(rows, open, { segments = false, most = IN_A_LINE, wanted } = {}) {
  const columns = columnOrder(wanted).slice(0, most);
  const pictures = rows[0]?.picture != null;
  const lines = rows.map((row) =>
    make(
      "tr",
      {},
      make("td", { title: row.id }, row.id),
      pictures && make("td", {}, picture(row)),
      columns.map((j) => make(isProse(j) ? "td.prose" : "td", {}, text(row.cells[j]))),
      segments && make("td.muted", {}, row.segment ?? "not sampled"),
      make(
        "td",
        {},
        open &&
          make("button.link", { "aria-label": `Move ${row.id}`, onclick: () => open(row) }, "Move…"),
      ),
    ),
  );
  const names = columns.map((column) => state.columns.names[column]);
  const headings = ["Row", pictures && "Picture", ...names, segments && "Segment", " "];
  return grid("lines", headings.filter(Boolean), lines);
}
