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
      const { rows } = await read("search", { text });
      if (!rows.length) return make("p.muted", {}, `No row has "${text}".`);
      return lineByLine(rows, openRow, { segments: true, most: 4 });
    });
  }
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, PAUSE);
  };
  const input = make("input", { autofocus: true, autocomplete: "off", oninput });
  openDialog("Find a row", form("inline", search, field("An id, or text in any cell", input)), results);
}
