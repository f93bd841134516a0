// The tree of segments, with their sizes.

import { byId, link, make, modelLabelled, swatch, update } from "./dom.js";
import { highlight, isWithin, pointing, setHighlight } from "./highlight.js";
import { listSegment } from "./rows_view.js";
import { openSegment } from "./segment_dialog.js";
import { act, on, segmentNamed, state } from "./server.js";
import { count, grouped, hasWords, percent } from "./wording.js";

const [tree, filter] = [byId("segments"), byId("segment-filter")];
const closed = new Set(); // parents whose children are folded away
let current; // the name of the one line that Tab stops at

function fold(name, isClosed) {
  if (isClosed) closed.add(name);
  else closed.delete(name);
  drawSegments();
}

function proposed({ name, description, by }) {
  return make("span.caption", {}, `${by} proposes `, make("b", {}, name), description && `: ${description}`);
}

/** A segment, or a parent with the rows of all that lie under it. */
function item({ name, level, rows, share, description, own, isParent, colour, named = true, offered, proposal, new: isNew, model_labelled: isModels }) {
  const words = named ? description : offered;
  const about = proposal ? proposed(proposal) : words && make("span.caption", {}, words);
  const accept = () => act("accept", { segment: name, name: proposal.name, text: proposal.description });
  const tabindex = name === current ? 0 : -1;
  const main = make(
    "button.segment",
    { title: name, "data-id": name, tabindex, onclick: () => (rows ? listSegment(name) : openSegment(name)) },
    !isParent && swatch(colour),
    make("span", {}, make("span.name", {}, own), isNew && make("b.badge", {}, "new"), isModels && modelLabelled(), about),
    make("span.figure", {}, grouped(rows)),
    make("span.figure.muted", {}, percent(share)),
  );
  const folding = { tabindex: -1, "aria-label": `Fold ${name}`, "aria-expanded": `${!closed.has(name)}`, onclick: () => fold(name, !closed.has(name)) };
  const verb = named ? "Open" : "Name";
  const opening = link(proposal ? "Edit" : verb, () => openSegment(name), { tabindex, "aria-label": `Open ${name}`, "data-id": `open ${name}` });
  const accepting = proposal && link("Accept", accept, { tabindex, "aria-label": `Accept ${proposal.name} for ${name}`, "data-id": `accept ${name}` });
  return make(
    `li.${named ? "" : "unnamed"}.${isParent ? "parent" : ""}.${proposal ? "proposed" : ""}`,
    { style: { "--level": `${level - 1}` }, "data-name": name, ...pointing({ segment: name }) },
    isParent && make("button.fold.repeats", folding, closed.has(name) ? "▸" : "▾"),
    main,
    proposal ? make("div.choices", {}, accepting, opening) : opening,
  );
}

/** A filter keeps the parents of what it finds. */
function lines() {
  const { taxonomy } = state.overview;
  const path = [];
  const all = taxonomy.map((line, i) => {
    path[line.level] = line.name;
    const above = path[line.level - 1];
    const own = above && isWithin(line.name, above) ? line.name.slice(above.length + 2) : line.name;
    return { ...segmentNamed(line.name), ...line, own, isParent: taxonomy[i + 1]?.level > line.level };
  });
  if (!filter.value.trim()) return all.filter(({ name }) => ![...closed].some((each) => name !== each && isWithin(name, each)));
  const found = all.filter((line) => hasWords(`${line.name} ${line.description} ${line.offered ?? ""} ${line.proposal?.name ?? ""}`, filter.value));
  return all.filter((line) => found.some(({ name }) => isWithin(name, line.name)));
}

function drawNewSegments() {
  const found = state.overview.segments.filter((each) => each.new);
  const open = ({ name }) => link(name, () => openSegment(name), { "data-id": name });
  byId("new-segments").hidden = !found.length;
  update(byId("new-segments"), found.map((each) => each.name), () => [`${count(found.length, "new segment")} to name:`, found.slice(0, 3).map(open)]);
}

export function drawSegments() {
  const { segments, taxonomy, number } = state.overview;
  // A line that is taken away from under the mouse is never left.
  if (!taxonomy.some(({ name }) => name === highlight.segment)) setHighlight({ segment: null });
  byId("updating").hidden = !state.updating || Boolean(state.failure);
  byId("parents").hidden = segments.length < 3;
  filter.placeholder = `Filter ${count(segments.length, "segment")}`;
  drawNewSegments();
  update(tree, [number, filter.value, [...closed]], () => {
    const shown = lines();
    if (!shown.some(({ name }) => name === current)) current = shown[0]?.name;
    return shown.length ? shown.map(item) : make("li.muted", {}, "No segment has those words.");
  });
}

filter.addEventListener("input", drawSegments);
tree.addEventListener("focusin", ({ target }) => {
  current = target.closest("li")?.dataset.name ?? current;
  for (const each of tree.querySelectorAll("[data-id]")) each.tabIndex = each.closest("li").dataset.name === current ? 0 : -1;
});
tree.addEventListener("keydown", (event) => {
  const line = event.target.closest("li");
  const next = { ArrowDown: line?.nextSibling, ArrowUp: line?.previousSibling, Home: tree.firstChild, End: tree.lastChild }[event.key];
  const closes = { ArrowLeft: true, ArrowRight: false }[event.key];
  if (next) next.querySelector(".segment")?.focus();
  else if (closes != null && line?.matches(".parent")) fold(line.dataset.name, closes);
  else return;
  event.preventDefault();
});
on("highlight", () => {
  for (const line of tree.children) {
    line.classList.toggle("pointed", line.dataset.name === highlight.segment);
    if (line.matches(".pointed") && byId("map").matches(":hover")) tree.scrollTop = line.offsetTop - tree.clientHeight / 2;
  }
});
