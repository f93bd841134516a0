// Rows in full, to look at again or to put in a segment.

import { lineByLine, sideBySide } from "./cards.js";
import { actAndClose, fillWith, openDialog, waiting } from "./dialog.js";
import { make } from "./dom.js";
import { picker } from "./picker.js";
import { read, state } from "./server.js";

function placing(row) {
  const listed = state.overview.segments.filter((each) => each.named).map((each) => each.name);
  const keyed = state.question?.names.toSorted((a, b) => (a.key ?? "a").localeCompare(b.key ?? "a"));
  const options = keyed ?? listed.map((name) => ({ name }));
  const move = (segment) => actAndClose("move", { row: row.row, segment });
  const now = row.segment ? `It is in ${row.segment} now. ` : "";
  const advice = make("p.muted", {}, `${now}A row that you move stays where you put it.`);
  return make("div.pair", {}, sideBySide([row]), make("div.stack", {}, advice, picker(options, null, move)));
}

export const openRow = (row) => openDialog("Move a row", placing(row));

/** By their positions in the table. */
export function openRows(positions) {
  const holder = waiting();
  openDialog(positions.length > 1 ? "The rows of this answer" : "Move a row", holder);
  fillWith(holder, async () => {
    const { rows } = await read("rows", { rows: positions });
    return rows.length > 1 ? lineByLine(rows, openRow, { segments: true }) : placing(rows[0]);
  });
}
