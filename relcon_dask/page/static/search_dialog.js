// Finding any row of the table, to offer it as an example.

import { lineByLine } from "./cards.js";
import { fillWith, openDialog } from "./dialog.js";
import { field, form, make } from "./dom.js";
import { openRow } from "./row_dialog.js";
import { read } from "./server.js";

const PAUSE = 300; // milliseconds without typing, since a search may read the whole table

export function openSearch() {
  const results = make("div.stack", { "aria-live": "polite" });
  let timer;
  function search() {
    clearTimeout(timer);
    const text = input.value.trim();
    results.replaceChildren(text && make("p.muted.working", {}, "Searching"));
    fillWith(results, async () => {
      if (!text) return [];
      const { rows, more } = await read("search", { text });
      if (!rows.length) return make("p.muted", {}, `No row has "${text}".`);
      const has = (cell) => cell.toLowerCase().includes(text.toLowerCase());
      const wanted = rows.map((row) => row.cells.findIndex(has)).filter((place) => place >= 0);
      return [
        more && make("p.caption", {}, `These are the first ${rows.length}. Type more to narrow them down.`),
        lineByLine(rows, openRow, { segments: true, most: 4, wanted }),
      ];
    });
  }
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE);
  };
  const input = make("input", { autofocus: true, autocomplete: "off", oninput });
  openDialog("Find a row", form("inline", search, field("An id, or text in a column that questions show", input)), results);
}
