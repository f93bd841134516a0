// A screenful of rows, under headings that sort and fields that filter.

import { heading, isProse, picture, placedIn, text } from "./cards.js";
import { afterPause, byId, link, make, swatch, update } from "./dom.js";
import { highlight, pointing } from "./highlight.js";
import { on, segmentNamed, state } from "./server.js";
import { leaf, percent } from "./wording.js";

const holder = byId("rows-table");
const [head, body] = holder.querySelector("table").children;
const HEIGHTS = { plain: 29, tall: 47, others: 82 }; // as lists.css has them
const FILTERS = "Part of a text, or =text. For numbers and dates: >5, <=5, 2..5. Or: missing";

const hasPictures = () => state.question?.rows[0].picture != null;
const isTall = (columns) => hasPictures() || columns.some(isProse);

/** So that nobody confirms a row that they could not see. */
export const rowsThatFit = (columns) =>
  Math.max(3, Math.floor((holder.offsetHeight - HEIGHTS.others) / HEIGHTS[isTall(columns) ? "tall" : "plain"]));

/** `list` has the `sort`, whether it is `descending`, and a map of `filters`. They are changed in place. */
export function drawHead(columns, list, { outdate, relist, tickAll }) {
  const fields = [["id", "Row"], ["segment", "Segment"], ["strength", "Strength"], ...columns.map((name) => [`column:${name}`, name])];
  const typed = afterPause(relist);
  const title = ([field, words], i) => {
    const sort = () => {
      Object.assign(list, { sort: field, descending: list.sort === field && !list.descending });
      relist();
    };
    const order = list.sort === field && (list.descending ? "descending" : "ascending");
    const label = [make("span", {}, i < 3 ? words : heading(words)), order && (list.descending ? "▼" : "▲")];
    const oninput = ({ target }) => {
      list.filters.set(field, target.value);
      outdate();
      typed();
    };
    const how = { value: list.filters.get(field), "aria-label": `Filter by ${words}`, title: FILTERS, placeholder: "filter", size: 5 };
    const sorter = make("button.sorter.repeats", { onclick: sort, title: `Sort by ${words}`, "data-id": `sort ${field}` }, label);
    return make("th", { scope: "col", "aria-sort": order }, sorter, make("input", { ...how, oninput, "data-id": field }));
  };
  const all = make("input", { type: "checkbox", "aria-label": "Tick the rows of this screen", "data-id": "all", onchange: () => tickAll(all.checked) });
  update(head, [columns, list.sort, list.descending, list.serial], () => {
    const titles = fields.map(title);
    return make("tr", {}, make("th", {}, all), titles.slice(0, 3), hasPictures() && make("th", {}, "Picture"), titles.slice(3), make("td"));
  });
}

function givenName(given, segment) {
  if (given === segment) return make("span.given", {}, "✓ named");
  return make("span.problem", { title: given }, `${state.overview.team ? "named" : "you said"} ${leaf(given)}`);
}

/** `actions` has `tick`, `move` and `like`. Only the rows that `canTick` have a box. */
export function drawBody({ rows, columns }, canTick, actions) {
  const line = (card) => {
    const { row, id, segment, strength, given, cells } = card;
    const onclick = (event) => actions.tick(row, event.target.checked, event.shiftKey);
    const box = make("input", { type: "checkbox", "aria-label": `Tick ${id}`, "data-id": `tick ${row}`, disabled: !canTick(card), onclick });
    const name = placedIn(card);
    return make(
      "tr",
      { "data-row": row, ...pointing({ row }) },
      make("td", {}, box),
      make("td", {}, link(id, () => actions.move(card), { title: "See the whole row, or move it", "data-id": `move ${row}` })),
      make("td", { title: name }, make("span.named", {}, swatch(segmentNamed(name)?.colour), make("span.clip", {}, leaf(name)))),
      make("td", {}, given ? givenName(given, name) : percent(strength)),
      hasPictures() && make("td", {}, card.picture != null && picture(card)),
      columns.map((column, j) => make(isProse(column) ? "td.prose" : "td", { title: cells[j] }, make("span", {}, text(cells[j])))),
      make("td", {}, link("More like this", () => actions.like(card), { "data-id": `like ${row}` })),
    );
  };
  body.classList.toggle("tall", isTall(columns));
  update(body, [rows, columns, rows.map(canTick), state.overview.number, state.updating], () => rows.map(line));
  drawTicks();
}

function drawTicks() {
  const lines = [...body.children];
  for (const line of lines) {
    const row = Number(line.dataset.row);
    line.querySelector("input").checked = highlight.ticked.has(row);
    line.classList.toggle("pointed", row === highlight.row);
  }
  const boxes = [...body.querySelectorAll("input:enabled")];
  const all = head.querySelector("[type=checkbox]");
  if (all) all.checked = boxes.length > 0 && boxes.every((each) => each.checked);
}

on("highlight", drawTicks);
body.addEventListener("keydown", (event) => {
  const line = event.target.closest("tr");
  const next = { ArrowDown: line?.nextSibling, ArrowUp: line?.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  (next.children[event.target.closest("td").cellIndex].querySelector(":enabled") ?? next.querySelector(":enabled")).focus();
});
