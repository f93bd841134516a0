// Pinning, hiding and marking columns. The server searches, as there may be thousands.

import { heading } from "./cards.js";
import { button, byId, make, section, update } from "./dom.js";
import { act, oneAtATime, read, state } from "./server.js";
import { view } from "./views.js";
import { grouped } from "./wording.js";

const CHOICES = { display: { pinned: "Pin", hidden: "Hide" }, mark: { matters: "Matters", ignore: "Ignore" } };
const input = byId("column-search");
let found; // it keeps its order until the next search, so that no line moves under the mouse

const chosen = (action, column) => state[`${action}s`].find(([name]) => name === column)?.[1];

/** Pressing a choice again takes it off. */
function choices(action, column, isOffered, place) {
  const one = ([value, words]) => {
    const isOn = chosen(action, column) === value;
    const how = { "aria-pressed": `${isOn}`, "data-id": `${place} ${value} ${column}`, disabled: !isOffered && !isOn };
    return button([isOn && "✓ ", words], () => act(action, { column, [action]: isOn ? null : value }), how);
  };
  return make("div.switch", { role: "group", "aria-label": column }, Object.entries(CHOICES[action]).map(one));
}

function list(lines, place) {
  const line = ({ name, readable, clustered }) =>
    make("li.column", {}, make("span", {}, heading(name)), choices("display", name, readable, place), choices("mark", name, clustered, place));
  return make(`ul.${place}`, {}, lines.map(line));
}

function draw() {
  const { columns, count } = found;
  const set = [...new Set([...state.displays, ...state.marks].map(([name]) => name))];
  const others = set.filter((name) => !columns.some((each) => each.name === name)).map((name) => ({ name }));
  update(byId("columns-list"), [found, state.displays, state.marks, state.overview.deciding], () => [
    count ? list(columns, "found") : make("p.muted", {}, "No column has that in its name."),
    count > columns.length && make("p.caption", {}, `The ${columns.length} most telling of ${grouped(count)}. Type to find any other.`),
    others.length > 0 && section("Others that are set", list(others, "others")),
  ]);
}

const search = oneAtATime(async () => {
  found = await read("columns", { text: input.value.trim() });
  draw();
});

let wasShown = false;
export function drawColumns() {
  if (view === "columns" && !wasShown) search();
  else if (view === "columns" && found) draw();
  wasShown = view === "columns";
}

input.addEventListener("input", search);
