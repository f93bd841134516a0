// Choosing a segment for some rows, or another reply for an answer. It opens above any other dialog.

import { lineByLine, placedIn, sideBySide } from "./cards.js";
import { actAndClose, closeDialogs, fillWith, follow, openAbove, waiting } from "./dialog.js";
import { link, make } from "./dom.js";
import { picker } from "./picker.js";
import { promptOf, replyButtons } from "./question.js";
import { listRows } from "./rows_view.js";
import { hold, read, state } from "./server.js";
import { count } from "./wording.js";

const FEW = 8; // of many rows, as a reminder
const allColumns = () => [...state.columns.shown, ...state.columns.folded];

async function single(row) {
  const { rows, columns } = await read("cards", { rows: [row], columns: allColumns() });
  const like = () => {
    closeDialogs();
    listRows({ like: row, title: `Rows like ${rows[0].id}` });
  };
  const now = make("p.muted", {}, `It is in ${placedIn(rows[0])} now. `, link("More like this", like));
  return [now, sideBySide(rows, columns)];
}

async function several(rows) {
  const cards = await read("cards", { rows: rows.slice(0, FEW), columns: state.columns.shown.slice(0, 3) });
  return [lineByLine(cards), rows.length > FEW && make("p.caption", {}, `And ${count(rows.length - FEW, "more row")}.`)];
}

/** `step` gets the details that name the segment, and says if it was stored. */
function choose(title, rows, step) {
  let seen;
  const names = picker((segment, typed) => step({ segment, typed, seen }));
  const shown = Object.assign(waiting(), { className: "stack" });
  const options = make("div.stack", {}, names);
  const body = openAbove(title, make("div.pair", {}, shown, options));
  hold(body, () => seen);
  follow(body, () => {
    fillWith(shown, () => (rows.length > 1 ? several(rows) : single(rows[0])));
    // Once they are shown, the options keep their places and keys. The server knows of any rename.
    if (seen) return;
    fillWith(options, async () => {
      const { number } = state.overview;
      names.offer((await read("choices", { rows, overview: number })).names);
      seen = number;
      return names;
    });
  });
}

/** `done` is called once the rows have been moved. */
export function openMove(rows, done) {
  const title = rows.length > 1 ? `Name ${count(rows.length, "row")}` : "Move a row";
  choose(title, rows, async (details) => {
    const isStored = await actAndClose("move", { rows, ...details });
    if (isStored) done?.();
    return isStored;
  });
}

export const openSettlement = (rows) => choose("Settle a dispute", rows, (details) => actAndClose("settle", { rows, ...details }));

export function openCorrection({ answer, question, rows }) {
  if (question === "name") {
    return choose("Change an answer", rows, (details) => actAndClose("correct", { answer, ...details }));
  }
  const shown = waiting();
  const replies = replyButtons(question, (reply) => actAndClose("correct", { answer, reply }));
  openAbove(promptOf(question), shown, make("div.replies", {}, replies));
  fillWith(shown, async () => {
    const cards = await read("cards", { rows, columns: allColumns() });
    return sideBySide(cards.rows, cards.columns);
  });
}
