// A list of rows: to page through, to select and name, or to confirm a screenful at a time.
// It keeps its order through a refit, so that no row moves under the mouse.

import { afterPause, button, byId, isAimedAt, link, make, menu, pager, swatch, update } from "./dom.js";
import { highlight, setHighlight } from "./highlight.js";
import { openMove } from "./move_dialog.js";
import { drawBody, drawHead, rowsThatFit } from "./rows_table.js";
import { openSegment } from "./segment_dialog.js";
import { act, oneAtATime, read, segmentNamed, segmentNumbered, state } from "./server.js";
import { keptCurrent, showView, view } from "./views.js";
import { count, grouped } from "./wording.js";

const READING = 800; // milliseconds. No screenful is confirmed sooner.
const list = { source: {}, sort: null, descending: false, filters: new Map(), serial: 0 };
const added = []; // columns, beside those that questions show
let found = null; // the server's reply, or null while the list is out of date
let screen = { rows: [], columns: [] };
let [start, size] = [0, 0];
let isConfirming = false;
let unticked = new Set(); // while confirming
let readFrom = 0; // when the rows of this screen came
let deciding = []; // the columns that did when the rows were first listed
let lastTicked;

/** Few fit side by side, so those that the analyst asked for come first, and then the deciding ones. */
function columns() {
  const { shown, prose } = state.columns;
  const pinned = state.displays.map(([name]) => name);
  return [...new Set([...added, ...[...pinned, ...prose, ...deciding].filter((name) => shown.includes(name)), ...shown])];
}

const typedFilters = () => [...list.filters].filter(([, text]) => text.trim());
const segment = () => segmentNumbered(list.source.number) ?? state.overview.taxonomy.find((each) => each.name === list.source.segment);
const canTick = (card) => !isConfirming || (!card.given && card.segment === segment()?.name);
const tickable = () => screen.rows.filter(canTick).map((card) => card.row);
const setTicks = (rows) => {
  setHighlight({ ticked: new Set(rows) });
  drawActions();
};

/** A source has a `title`, and at most one of `segment`, `search`, `like` and `rows`. */
export function listRows(source, ticked = []) {
  Object.assign(list, { source, filters: new Map(), serial: list.serial + 1 });
  if (source.like != null || source.search) list.sort = null; // the nearest, or the very id, comes first
  if (!source.search) byId("search").value = "";
  isConfirming = false;
  setHighlight({ ticked: new Set(ticked) });
  showView("rows");
  relist();
}

export const listSegment = (name) => listRows({ segment: name, number: segmentNamed(name)?.number });

export function startSearch() {
  showView("rows");
  byId("search").select();
}

/** Nothing can be selected or named until the list is as its filters say. */
function outdate() {
  [found, start] = [null, 0];
  drawActions();
}

function relist() {
  outdate();
  load();
}

function turn(first) {
  start = first;
  load();
}

const load = oneAtATime(async (isOvertaken) => {
  if (view !== "rows") return;
  byId("rows").setAttribute("aria-busy", "true");
  try {
    drawActions();
    if (!found) {
      const { source, sort, descending } = list;
      const filters = typedFilters();
      const { number } = state.overview;
      const reply = await read("rows", { ...source, segment: segment()?.name ?? source.segment, sort, descending, filters });
      if (isOvertaken() || `${filters}` !== `${typedFilters()}`) return;
      found = { ...reply, number };
      if (!filters.length && !sort) deciding = state.overview.deciding;
      added.unshift(...reply.columns.filter((name) => !columns().slice(0, 3).includes(name)));
      const listed = new Set(reply.rows);
      // A row that a filter has hidden must not be named with the others.
      setHighlight({ listed: source.title || source.segment || filters.length ? listed : null, ticked: highlight.ticked.intersection(listed) });
    }
    size = rowsThatFit(columns());
    const cards = await read("cards", { rows: found.rows.slice(start, start + size), columns: columns() });
    if (isOvertaken()) return;
    if (`${cards.rows.map(({ row }) => row)}` !== `${screen.rows.map(({ row }) => row)}`) allowReading();
    screen = cards;
    if (isConfirming) setTicks(tickable().filter((row) => !unticked.has(row)));
    drawHead(columns(), list, { outdate, relist, tickAll: (isOn) => tickable().forEach((row) => tick(row, isOn)) });
    drawBody(screen, canTick, { tick, move: ({ row }) => openMove([row]), like: ({ row, id }) => listRows({ like: row, title: `Rows like ${id}` }) });
  } finally {
    byId("rows").toggleAttribute("aria-busy", isOvertaken());
    drawActions();
  }
});

function tick(row, isOn, isRange) {
  const shown = tickable();
  const ends = [shown.indexOf(lastTicked), shown.indexOf(row)].sort((a, b) => a - b);
  const rows = new Set(isRange && ends[0] >= 0 ? shown.slice(ends[0], ends[1] + 1) : [row]);
  lastTicked = row;
  unticked = isOn ? unticked.difference(rows) : unticked.union(rows);
  setTicks(isOn ? highlight.ticked.union(rows) : highlight.ticked.difference(rows));
}

function allowReading() {
  readFrom = performance.now();
  setTimeout(drawActions, READING + 10);
}

const isRead = () => Boolean(found) && !byId("rows").hasAttribute("aria-busy") && performance.now() - readFrom > READING;

function setConfirming(isOn) {
  [isConfirming, unticked] = [isOn, new Set()];
  allowReading();
  setTicks(isOn ? tickable() : []);
  load();
}

function confirming() {
  const rows = tickable().filter((row) => highlight.ticked.has(row));
  const rejected = tickable().filter((row) => !highlight.ticked.has(row));
  const confirm = async () => {
    if (!isRead() || (tickable().length && !(await act("move", { rows, rejected, segment: segment().name })))) return;
    if (start + size < found?.rows.length) turn(start + size);
    else setConfirming(false);
  };
  const words = `Confirm ${rows.length}${rejected.length ? `, reject ${rejected.length}` : ""}`;
  return [
    make("button.primary", { onclick: confirm, "aria-disabled": !isRead() && "true", "data-id": "confirm" }, tickable().length ? words : "Go on"),
    make("span.caption.clip", {}, "Untick those that don't belong. You will be asked where they do."),
    button("Stop", () => setConfirming(false), { "data-id": "stop" }),
  ];
}

function selecting() {
  const [ticked, own] = [[...highlight.ticked], segment()];
  const name = () => openMove(ticked, () => setTicks([]));
  const others = state.columns.folded.filter((each) => !added.includes(each));
  const add = (column) => {
    added.unshift(column);
    load();
  };
  return [
    make("button.primary", { onclick: name, disabled: !ticked.length || !found, "data-id": "name" }, ticked.length ? `Name ${count(ticked.length, "row")}…` : "Name rows…"),
    found?.rows.length > ticked.length && link(`Select all ${grouped(found.rows.length)}`, () => setTicks(found.rows), { "data-id": "select" }),
    ticked.length > 0 && link("Clear", () => setTicks([]), { "data-id": "select" }),
    make("span.gap"),
    own?.named && button("Confirm a screenful", () => setConfirming(true), { "data-id": "confirm" }),
    own && button(own.named === false ? "Name it…" : "Open…", () => openSegment(own.name), { "data-id": "open" }),
    others.length > 0 && menu([["", "Add a column"], ...others.map((each) => [each, each])], "", add, { "aria-label": "Add a column", "data-id": "add" }),
  ];
}

function note() {
  const { problem, matches, unfiltered, number } = found;
  if (problem) return make("span.caption.problem", { role: "alert" }, problem);
  const followsModel = list.source.segment || ["segment", "strength"].some((each) => list.sort === each || list.filters.get(each));
  if (followsModel && number !== state.overview.number) return link("The segments have changed. List again", relist, { "data-id": "again" });
  if (matches > unfiltered) return make("span.caption", {}, `${count(matches, "row")} match. These are the sampled ones, and the first others.`);
  const isSample = !list.source.search && state.overview.dots.rows.length < state.table.rows;
  return isSample && make("span.caption", {}, "Sampled rows. A search finds any other.");
}

function drawActions() {
  const own = segment();
  const title = own?.name ?? list.source.segment ?? list.source.title;
  const everything = link("All rows", () => listRows({}), { "data-id": "all" });
  update(byId("rows-title"), [title, own?.colour], () => [own?.colour && swatch(own.colour), make("span.clip", { title }, title ?? "All rows"), title && everything]);
  const facts = [isConfirming, isConfirming && isRead(), [...highlight.ticked], tickable(), found?.rows.length, own?.name, own?.named, added, state.columns.folded];
  update(byId("rows-actions"), facts, isConfirming ? confirming : selecting);
  const pages = () => (found ? [note(), pager(start, size, found.rows.length, turn)] : make("span.caption.working", {}, "Listing"));
  update(byId("rows-pages"), [found, start, size, state.overview.number], pages);
}

/** What is being confirmed stays as it is, whatever the others do. */
export const drawRows = keptCurrent("rows", load, () => isConfirming || isAimedAt(byId("rows")));

function search() {
  const text = byId("search").value.trim();
  if (text !== (list.source.search ?? "") && view === "rows") listRows(text ? { search: text, title: `Rows with “${text}”` } : {});
}

// A search may read the whole table, so it waits for a pause.
byId("search").addEventListener("input", afterPause(search, 350));
byId("searching").addEventListener("submit", (event) => {
  event.preventDefault();
  search();
});
new ResizeObserver(() => found && view === "rows" && size !== rowsThatFit(columns()) && load()).observe(byId("rows-table"));
