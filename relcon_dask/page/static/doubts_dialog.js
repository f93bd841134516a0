// The answers that the model overrules, for a second look.

import { actAndClose, openDialog } from "./dialog.js";
import { make } from "./dom.js";
import { openRows } from "./row_dialog.js";
import { state } from "./server.js";

function doubt({ said, rows, name, segments, reason }) {
  const keep = () => actAndClose("move", { row: rows[0], segment: name });
  const changed = reason === "changed" ? `${rows.length > 1 ? "A row" : "The row"} has changed since. ` : "";
  const placed = `The model would put ${rows.length > 1 ? "them" : "it"} in ${segments.join(", ")}.`;
  const verdict = changed + (segments.length ? placed : "");
  return make(
    "li.doubt",
    {},
    make("div", {}, make("p", {}, `You said: ${said}.`), make("p.muted", {}, verdict)),
    name != null && make("button", { onclick: keep }, "Keep my answer"),
    make("button", { onclick: () => openRows(rows) }, "Look again"),
  );
}

export function openDoubts() {
  const { overruled, overruledCount } = state.overview;
  const more = overruledCount > overruled.length;
  openDialog(
    "Worth a second look",
    make("p.muted", {}, "These answers go against the rest, or are about rows that have changed. Each may be a slip, out of date, or something that the model has yet to learn."),
    make("ul", {}, overruled.map(doubt)),
    more && make("p.caption", {}, `These are ${overruled.length} of ${overruledCount}. After you finish, answers.csv has all.`),
  );
}
