// What was last saved or undone, what the others last did, and the query about a name that the model finds unlikely.

import { button, byId, make, update } from "./dom.js";
import { act, on, state } from "./server.js";
import { showView } from "./views.js";

let undone, query, displayed;

function inWords({ kind, ids, reply }) {
  const all = ids.join(", ");
  if (!ids.length) return reply;
  if (reply === null) return `Skipped ${all}`;
  if (kind === "name") return `${all} → ${reply}`;
  if (kind === "same") return `${all}: ${reply ? "the same" : "different"}`;
  return reply.length > 1 ? `${all}: ${reply}` : `${ids["abc".indexOf(reply)]} is the odd one out`;
}

/** Either step ends the query. */
function queried({ id, rows, reply, guess, answer }) {
  return [
    make("p", {}, `You said ${reply} for ${id}. The model expected ${guess}.`),
    button(make("span.clip", {}, `Change to ${guess}`), () => act("correct", { answer, segment: guess })),
    button("Keep my answer", () => act("move", { rows, segment: reply })),
  ];
}

export function drawLastStep() {
  const { last, revision, news } = state;
  if (displayed) byId("last").textContent = `Saved: how ${displayed.column} is shown`;
  else if (undone?.revision === revision) byId("last").textContent = `Undone: ${inWords(undone)}`;
  else byId("last").textContent = last ? `Saved: ${inWords(last)}` : "";
  update(byId("news"), news, () => news.map((line) => make("li.clip", { title: line }, line)));
  byId("undo").disabled = !last && !displayed;
  byId("query").hidden = !query;
  update(byId("query"), query ?? null, () => query && queried(query));
}

// A query stays while the questions go on. Any other step may have settled it.
on("step", (reply, action, { column, isUndo }) => {
  // To pin or hide is no step of the interview, but an undo right after it is meant for that.
  const before = state.displays.find(([name]) => name === column)?.[1];
  displayed = action === "display" && !isUndo ? { column, display: before, isUndo: true } : null;
  if (reply.undone) undone = { ...reply.undone, revision: reply.revision };
  if (reply.query) query = reply.query;
  else if (reply.undone || !reply.last?.ids.length) query = null;
});
byId("undo").addEventListener("click", async () => {
  if (displayed) return act("display", displayed);
  const wasQuestion = state.last.ids.length > 0;
  if ((await act("undo")) && wasQuestion) showView("ask");
});
