// The question panel: what is asked, the replies, and the last step.

import { sideBySide } from "./cards.js";
import { byId, key, make } from "./dom.js";
import { picker } from "./picker.js";
import { act, segmentNamed, setKind, state } from "./server.js";

const KINDS = {
  name: { title: "Name", prompt: "Which segment is this?" },
  odd_one_out: {
    title: "Odd one out",
    prompt: "Which is the odd one out?",
    replies: [
      ["a", "A", "is odd"],
      ["b", "B", "is odd"],
      ["c", "C", "is odd"],
      ["all alike", "L", "All alike"],
      ["all different", "D", "All different"],
    ],
  },
  same: {
    title: "Pair",
    prompt: "Are these in one segment?",
    replies: [
      [true, "Y", "Yes, the same"],
      [false, "N", "No, different"],
    ],
  },
};
let drawn; // what the panel shows, so that a poll doesn't wipe what is being typed
let coloured;

function tell(reply) {
  const { kind, rows } = state.question;
  return act("tell", { kind, rows: rows.map((each) => each.row), reply });
}

function body({ kind, rows, names, guess }) {
  const offered = segmentNamed(rows[0].segment)?.offered;
  if (kind === "name") return make("div.naming", {}, sideBySide(rows), picker(names, guess, tell, offered));
  const buttons = KINDS[kind].replies.map(([reply, letter, words]) => {
    const label = words === "is odd" ? `${letter} is the odd one out` : words;
    const how = { "aria-label": label, "data-key": letter.toLowerCase(), onclick: () => tell(reply) };
    return make("button", how, key(letter), words);
  });
  return make("div.comparing", {}, sideBySide(rows, "ABC"), make("div.replies", {}, buttons));
}

function drawKinds(current) {
  const { kinds } = state;
  const next = kinds[(kinds.indexOf(current) + 1) % kinds.length];
  const button = (kind) => {
    const how = { "aria-pressed": `${kind === current}`, "data-key": kind === next && "m" };
    return make("button", { ...how, onclick: () => setKind(kind) }, KINDS[kind].title);
  };
  byId("kinds").hidden = kinds.length < 2;
  byId("kinds").replaceChildren(...kinds.map(button), key("M"));
}

function lastStep({ kind, ids, reply }) {
  const names = ids.map((id) => (typeof id === "number" ? `row ${id}` : id));
  const all = names.join(", ");
  if (!ids.length) return reply;
  if (reply === null) return `Skipped ${all}`;
  if (kind === "name") return `${all} → ${reply}`;
  if (kind === "same") return `${all}: ${reply ? "the same" : "different"}`;
  return reply.length > 1 ? `${all}: ${reply}` : `${names["abc".indexOf(reply)]} is the odd one out`;
}

export function drawQuestion() {
  const { question, revision, last, overview } = state;
  const kind = question?.kind ?? (state.kind || state.kinds[0]);
  if (drawn !== `${revision} ${kind}`) {
    drawn = `${revision} ${kind}`;
    drawKinds(kind);
    byId("prompt").textContent = question ? KINDS[kind].prompt : "Nothing is left to ask";
    const done = make("p.muted", {}, "Every sampled row has been shown. Finish to take the results.");
    const columns = () => byId("question").querySelector(".scroll") ?? {};
    const { scrollTop } = columns(); // whoever judges by a column far down needs it each time
    byId("question").replaceChildren(question ? body(question) : done);
    if (!state.columns.prose.length) columns().scrollTop = scrollTop;
    byId("question").dataset.revision = revision;
    byId("last").textContent = last ? `Saved: ${lastStep(last)}` : "";
    byId("undo").disabled = !last;
    byId("skip").disabled = !question;
  } else if (coloured !== overview.number) byId("question").querySelector(".picker")?.recolour();
  coloured = overview.number;
}

Object.assign(byId("undo"), { onclick: () => act("undo") }).dataset.key = "u";
Object.assign(byId("skip"), { onclick: () => tell(null) }).dataset.key = "s";
