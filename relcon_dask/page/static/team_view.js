// Who has answered, the names that seem to mean one segment, and the rows in dispute.

import { sideBySide } from "./cards.js";
import { button, byId, grid, isAimedAt, link, make, modelLabelled, section, swatch, update } from "./dom.js";
import { pointing } from "./highlight.js";
import { openSettlement } from "./move_dialog.js";
import { promptOf, repliesOf } from "./question.js";
import { act, oneAtATime, read, segmentNamed, state } from "./server.js";
import { keptCurrent, view } from "./views.js";
import { count, grouped, percent } from "./wording.js";

const [holder, tab] = [byId("team-list"), byId("team-tab")];
const [authorsPart, synonymsPart, disputesPart] = holder.children;
const EXPLANATION =
  "A person's reliability is the share of their answers that are no slips. An assistant's is the share that" +
  " people would give too. Agreed is out of the questions that another person has answered as well.";

function author({ by, answers, reliability, shared, agreed, model_labelled: isAssistant }) {
  const how = { "data-id": `withdraw ${by}`, "aria-label": `Withdraw all answers by ${by}` };
  const marks = isAssistant && [modelLabelled(), button("Withdraw all", () => act("dismiss", { assistant: by }), how)];
  const cells = [
    make("div", {}, make("b", {}, by), by === state.by && make("span.muted", {}, "(you)"), marks),
    grouped(answers),
    reliability == null ? "–" : percent(reliability),
    shared ? `${grouped(agreed)} of ${grouped(shared)}` : "–",
  ];
  return make("tr", {}, cells.map((cell) => make("td", {}, cell)));
}

function authorTable(authors) {
  const headings = ["Who", "Answers", "Reliability", "Agreed"];
  return [grid("authors", headings, authors.map(author)), make("p.caption", {}, EXPLANATION)];
}

function synonym(pair) {
  const segments = pair.map(({ name }) => name);
  const used = ({ name, by }) => make("p", pointing({ segment: name }), swatch(segmentNamed(name)?.colour), make("b", {}, name), make("span.caption", {}, by));
  const merge = (name) => button(`Merge as ${name}`, () => act("merge", { segments, name }), { "data-id": `merge ${segments} ${name}` });
  return make("li.synonym", {}, make("div", {}, pair.map(used)), segments.map(merge));
}

function dispute({ kind, rows: cards, replies }, columns) {
  const rows = cards.map(({ row }) => row);
  const isNaming = kind === "name";
  const choice = ([reply, words]) => {
    const by = replies.find((each) => each.reply === reply)?.by.join(", ");
    const label = [isNaming && swatch(segmentNamed(reply)?.colour), make("span.path", {}, words), by && make("span.caption", {}, `said by ${by}`)];
    return button(label, () => act("settle", { rows, [isNaming ? "segment" : "reply"]: reply }), { "data-id": `settle ${rows} ${reply}` });
  };
  const offered = isNaming ? replies.map(({ reply }) => [reply, reply]) : repliesOf(kind);
  const another = isNaming && link("Another segment…", () => openSettlement(rows), { "data-id": `another ${rows}` });
  const choices = make("div.options", {}, make("p.caption", {}, promptOf(kind)), offered.map(choice), another);
  return make(`li.dispute.${isNaming ? "" : "compared"}`, pointing({ row: rows[0] }), sideBySide(cards, columns), choices);
}

function disputeList({ disputes, count: total, columns }) {
  if (!total) return section("In dispute", make("p.muted", {}, "No rows are in dispute."));
  const more = total > disputes.length && make("p.caption", {}, `${grouped(total - disputes.length)} more will follow.`);
  return section(`In dispute: ${grouped(total)}`, make("ul", {}, disputes.map((each) => dispute(each, columns))), more);
}

const load = oneAtATime(async () => {
  const { authors, synonyms, ...disputed } = await read("team");
  const colours = state.overview.segments.map(({ name, colour }) => `${name} ${colour}`).sort();
  update(authorsPart, authors, () => authorTable(authors));
  update(synonymsPart, [synonyms, colours], () => synonyms.length > 0 && section("Names that seem to mean one segment", make("ul", {}, synonyms.map(synonym))));
  update(disputesPart, [disputed, colours], () => disputeList(disputed));
});

/** Someone who works alone sees no sign of it. */
function drawSignals() {
  const { team } = state.overview;
  const { disputes = 0, synonyms = 0 } = team ?? {};
  const waiting = [disputes && count(disputes, "dispute"), synonyms && `${count(synonyms, "pair")} of names`].filter(Boolean);
  tab.hidden = !team && view !== "team";
  update(tab, disputes + synonyms, () => ["Team", waiting.length > 0 && make("b.badge", {}, disputes + synonyms)]);
  byId("unsettled").hidden = !waiting.length;
  byId("unsettled").textContent = `${waiting.join(" and ")} to settle`;
}

const drawLists = keptCurrent("team", load, () => isAimedAt(holder));

export function drawTeam() {
  drawSignals();
  drawLists();
}
