// All the answers that stand, each to change or to withdraw.

import { button, byId, isAimedAt, make, menu, modelLabelled, pager, update } from "./dom.js";
import { pointing } from "./highlight.js";
import { openCorrection } from "./move_dialog.js";
import { openSegment } from "./segment_dialog.js";
import { act, oneAtATime, read, state } from "./server.js";
import { keptCurrent, showView } from "./views.js";
import { grouped } from "./wording.js";

const wanted = { segment: null, person: null, start: 0 };

function verdict({ placed, name, reason }) {
  const changed = reason === "changed" ? `${placed.length > 1 ? "A row" : "The row"} has changed since. ` : "";
  const known = placed.filter((each) => each.segment != null);
  if (!known.length || (placed.length === 1 && !reason && known[0].segment === name)) return changed;
  if (placed.length === 1) return reason ? `${changed}The model would put it in ${known[0].segment}.` : "";
  return `${changed}The model has ${known.map(({ id, segment }) => `${id} in ${segment}`).join(", ")}.`;
}

function item(line) {
  const { answer, step, kind, question, rows, name, sentence, person, reason, together, own, model_labelled: isModels } = line;
  const control = (words, onclick) => button(words, onclick, { "data-id": `${words} ${answer}` });
  const isMine = !state.overview.team || person === state.by;
  const isSteering = ["rename", "merge", "split"].includes(kind); // it goes with its whole step
  const isSegment = kind !== "matters" && kind !== "ignore" && state.overview.taxonomy.some((each) => each.name === name);
  const change = question ? () => openCorrection(line) : isSegment && !rows.length && (() => openSegment(name));
  return make(
    `li.answer.${reason ? "doubted" : ""}`,
    pointing({ row: rows[0] ?? null }),
    make("div", {}, make("p", {}, reason && make("b.badge", {}, "second look"), isModels && modelLabelled(), sentence), make("p.caption", {}, [person, verdict(line)].filter(Boolean).join(" · "))),
    reason && question === "name" && control(isMine ? "Keep my answer" : "Keep it", () => act("move", { rows, segment: name })),
    change && control("Change…", change),
    (!isSteering || (own && together === 1)) && control("Withdraw", () => act("withdraw", { answer })),
    (isSteering || kind === "move") && own && together > 1 && control(`Withdraw all ${grouped(together)}`, () => act("withdraw", { step })),
  );
}

function narrow(changes) {
  Object.assign(wanted, { start: 0 }, changes);
  byId("answers-list").scrollTop = 0;
  load();
}

function filter(field, all, counts) {
  const options = counts.map(([name, number]) => [name, `${name} (${grouped(number)})`]);
  if (wanted[field] != null && !counts.some(([name]) => name === wanted[field])) options.push([wanted[field], `${wanted[field]} (0)`]);
  return menu([["", all], ...options], wanted[field], (value) => narrow({ [field]: value || null }), { "aria-label": all, "data-id": field });
}

const load = oneAtATime(async () => {
  const { lines, count, start, size, segments, people } = await read("answers", { ...wanted, doubted: byId("doubted").checked });
  update(byId("answers-filters"), [segments, people, wanted], () => [filter("segment", "Any segment", segments), filter("person", "Anyone", people)]);
  update(byId("answers-list"), lines, () => (lines.length ? lines.map(item) : make("li.muted", {}, "There is no such answer.")));
  update(byId("answers-pages"), [start, count], () => pager(start, size, count, (first) => narrow({ start: first })));
});

export const drawAnswers = keptCurrent("answers", load, () => isAimedAt(byId("answers-list")));

export function showDoubts() {
  byId("doubted").checked = true;
  narrow({ segment: null, person: null });
  showView("answers");
}

byId("doubted").addEventListener("change", () => narrow());
