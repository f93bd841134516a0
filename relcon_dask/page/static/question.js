// The question: what is asked, and the ways to reply.

import { sideBySide } from "./cards.js";
import { button, byId, key, make, update } from "./dom.js";
import { picker } from "./picker.js";
import { act, isStepping, on, setKind, state } from "./server.js";
import { view } from "./views.js";

const GLANCE = 250; // milliseconds. No reply that comes sooner can be about the question shown.
const KINDS = {
  name: { title: "Name", prompt: "Which segment is this?" },
  odd_one_out: {
    title: "Odd one out",
    prompt: "Which is the odd one out?",
    replies: [
      ["a", "The first"],
      ["b", "The second"],
      ["c", "The third"],
      ["all alike", "All alike"],
      ["all different", "All different"],
    ],
  },
  same: {
    title: "Pair",
    prompt: "Are these in one segment?",
    replies: [
      [true, "Yes, the same"],
      [false, "No, different"],
    ],
  },
};
const holder = byId("question");
const isReady = () => holder.dataset.ready === "true" && !isStepping();
const names = picker((name) => tell(name), isReady);
const [cards, replies] = [make("div.cards-holder"), make("div.replies")];
let drawn, timer, ownRevision;

async function tell(reply) {
  if (!isReady()) return false;
  const { kind, rows } = state.question;
  return act("tell", { kind, rows: rows.map((each) => each.row), reply });
}

export const promptOf = (kind) => KINDS[kind].prompt;
export const repliesOf = (kind) => KINDS[kind].replies;

/** The buttons for a comparison, each with its number for a key. */
export const replyButtons = (kind, choose) =>
  KINDS[kind].replies.map(([reply, words], i) => button([key(i + 1), words], () => choose(reply), { "data-key": i + 1 }));

function drawKinds(current) {
  const choice = (kind) => button(KINDS[kind].title, () => setKind(kind), { "aria-pressed": `${kind === current}`, "data-id": kind });
  byId("kinds").hidden = state.kinds.length < 2;
  update(byId("kinds"), current, () => state.kinds.map(choice));
}

function drawRows({ kind, rows }) {
  const { shown, folded, prose } = state.columns;
  const columns = () => cards.querySelector(".scroll") ?? {};
  const { scrollTop } = columns(); // whoever judges by a column far down needs it each time
  cards.replaceChildren(sideBySide(rows, [...shown, ...folded]));
  if (!prose.length) columns().scrollTop = scrollTop;
  if (kind !== "name") update(replies, kind, () => replyButtons(kind, tell));
}

/** The row that is being read stays as it is, whatever a refit brings. */
export function drawQuestion() {
  const { question, revision, overview, displays } = state;
  const kind = question?.kind ?? (state.kind || state.kinds[0]);
  const facts = JSON.stringify([revision, kind, question?.rows.map((each) => each.row), displays, view]);
  if (drawn !== facts) {
    drawn = facts;
    drawKinds(kind);
    byId("prompt").textContent = question ? promptOf(kind) : "Nothing is left to ask";
    holder.className = question && kind === "name" ? "naming" : "comparing";
    names.hidden = !question || kind !== "name";
    replies.hidden = !question || kind === "name";
    byId("skip").disabled = !question;
    if (question) drawRows(question);
    else cards.replaceChildren(make("p.muted", {}, "Every sampled row has been shown. Finish to take the results."));
    if (revision !== ownRevision) names.interrupt();
    Object.assign(holder.dataset, { revision, ready: false });
    clearTimeout(timer);
    timer = setTimeout(() => (holder.dataset.ready = true), GLANCE);
    const isFront = window === top || document.hasFocus(); // a notebook keeps its focus
    if (isFront && !names.hidden && !question.names.length) names.input.focus({ preventScroll: true });
  }
  if (names.hidden) return;
  const { rows, segments } = overview.dots;
  const segment = question.blind ? null : overview.segments[segments[rows.indexOf(question.rows[0].row)]];
  names.offer(question.names, question.guess, segment?.offered);
}

on("step", ({ revision }) => (ownRevision = revision));
holder.append(cards, names, replies);
names.hidden = replies.hidden = true;
byId("skip").addEventListener("click", () => {
  if (isReady()) names.clear();
  tell(null);
});
