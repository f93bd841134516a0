// What was last saved or undone, and the query about a name that the model finds unlikely.

import { button, byId, make, update } from "./dom.js";
import { act, on, state } from "./server.js";
import { showView } from "./views.js";

let undone, query;

function inWords({ kind, ids, reply }) {
  const all = ids.join(", ");
  if (!ids.length) return reply;
  if (reply === null) return `Skipped ${all}`;
  if (kind === "name") return `${all} → ${reply}`;
  if (kind === "same") return `${all}: ${reply ? "the same" : "different"}`;
  return reply.length > 1 ? `${all}: ${reply}` : `${ids["abc".indexOf(reply)]} is the odd one out`;
}

function queried({ id, said, guess, answer }) {
  const dismiss = () => {
    query = null;
    drawLastStep();
  };
  const change = async () => (await act("correct", { answer, segment: guess })) && dismiss();
  return [
    make("p", {}, `You said ${said} for ${id}. The model expected ${guess}.`),
    button(make("span.clip", {}, `Change to ${guess}`), change),
    button("Keep", dismiss),
  ];
}

export function drawLastStep() {
  const { last, revision } = state;
  if (undone?.revision === revision) byId("last").textContent = `Undone: ${inWords(undone)}`;
  else byId("last").textContent = last ? `Saved: ${inWords(last)}` : "";
  byId("undo").disabled = !last;
  byId("query").hidden = !query;
  update(byId("query"), query ?? null, () => query && queried(query));
}

// A query stays while the questions go on. Any other step may have settled it.
on("step", (reply) => {
  if (reply.undone) undone = { ...reply.undone, revision: reply.revision };
  query = reply.query ?? (reply.undone || !reply.last?.ids.length ? null : query);
});
byId("undo").addEventListener("click", async () => {
  const wasQuestion = state.last.ids.length > 0;
  if ((await act("undo")) && wasQuestion) showView("ask");
});
