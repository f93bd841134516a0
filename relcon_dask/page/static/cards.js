// Rows: a few side by side with a column to a line, or many with a line each.

import { grid, link, make } from "./dom.js";
import { state } from "./server.js";
import { count, percent } from "./wording.js";

const EXTREME = 0.2; // the share of rows at either end that count as low or high
let expanded = false;

/** A name such as NumWebVisits or num_web_visits may break between its words. */
export const breakable = (name) =>
  name.split(/(?<=[_.])|(?<=\p{Ll})(?=\p{Lu})/u).flatMap((word) => [word, make("wbr")]);

export const isProse = (name) => state.columns.prose.includes(name);
export const text = (cell) => (cell.trim() ? cell : make("span.blank", {}, "missing"));

/** The model may overrule a name that a row was given, but that is not known before the refit. */
export const placedIn = ({ given, segment }) => (state.updating && given) || segment;

export function picture(row) {
  if (!row.picture) return make("span.blank", {}, "no picture");
  return make("img", { src: `picture/${row.row}`, alt: `The picture of ${row.id}` });
}

function levelOf(rank) {
  if (rank >= 1 - EXTREME) return "high";
  return rank <= EXTREME ? "low" : "";
}

function measured(cell, rank) {
  const level = levelOf(rank);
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

/** A column's name, marked if it is one of the few that tell the segments apart. */
export function heading(name) {
  const title = "One of the columns that decide the segments";
  const decides = state.overview.deciding.includes(name);
  return [breakable(name), decides && make("span.decides", { title, role: "img", "aria-label": title }, "◆")];
}

function line(rows, name, place) {
  if (isProse(name) && rows.length === 1) {
    const label = make("span.caption", {}, name);
    return make("tr.prose", {}, make("td", { colspan: 2 }, label, text(rows[0].cells[place])));
  }
  const cell = ({ cells, ranks }) => (ranks[place] == null ? text(cells[place]) : measured(cells[place], ranks[place]));
  const cells = rows.map((row) => make("td", {}, cell(row)));
  return make(isProse(name) ? "tr.prose" : "tr", {}, make("th", { scope: "row" }, heading(name)), cells);
}

/** One to three rows with these columns, of which the folded ones are a click away. */
export function sideBySide(rows, columns) {
  const single = rows.length === 1;
  const corner = () => !single && make("td");
  const span = single && 2;
  const first = state.columns.shown.length;
  const lines = columns.map((name, place) => line(rows, name, place));
  const longest = Math.max(0, ...columns.map((name) => name.length));
  const heads = rows.map((row) => make("th", { scope: "col", colspan: span }, row.id));
  const pictures = rows.map((row) => make("td", { colspan: span }, picture(row)));
  const more = link("", () => {
    unfold(!expanded);
    if (expanded) lines[first].scrollIntoView({ block: "nearest" });
  });
  function unfold(all) {
    expanded = all;
    lines.forEach((each, i) => (each.hidden = !all && i >= first));
    more.textContent = all ? "Fewer columns" : count(columns.length - first, "more column");
    more.setAttribute("aria-expanded", all);
  }
  unfold(expanded);
  const table = make(
    `table.cards.${single ? "single" : ""}`,
    {},
    make("colgroup", {}, make("col", { style: { "--letters": `${longest + 2}` } }), rows.map(() => make("col"))),
    make("thead", {}, make("tr", {}, corner(), heads)),
    make("tbody", {}, rows[0].picture != null && make("tr", {}, corner(), pictures), lines),
  );
  return make("div.rows", {}, make("div.scroll", {}, table), columns.length > first && more);
}

/** A line for each row. `action` gives a control for its end. */
export function lineByLine({ rows, columns }, action) {
  const pictures = rows[0]?.picture != null;
  const lines = rows.map((row) =>
    make(
      "tr",
      {},
      make("td", { title: row.id }, row.id),
      pictures && make("td", {}, picture(row)),
      columns.map((name, place) => make(isProse(name) ? "td.prose" : "td", {}, text(row.cells[place]))),
      make("td", {}, action?.(row)),
    ),
  );
  return grid("lines", ["Row", pictures && "Picture", ...columns, " "].filter(Boolean), lines);
}
