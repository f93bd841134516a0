// One segment: what sets it apart, its typical and borderline rows, and rename, merge and split.

import { breakable, lineByLine } from "./cards.js";
import { actAndClose, fillWith, openDialog, waiting } from "./dialog.js";
import { field, form, grid, make, section, swatch } from "./dom.js";
import { openRow } from "./row_dialog.js";
import { read, state } from "./server.js";
import { count, percent } from "./wording.js";

const nameInput = (value, more) =>
  make("input", { value, required: true, maxlength: 200, autocomplete: "off", ...more });

function traitLine({ column, inside, outside, separation, band, repeats, blank }) {
  const higher = separation > 0;
  const also = repeats.length > 0 && make("span.caption", {}, `goes with ${repeats.join(", ")}`);
  const cue = band
    ? make("td.muted", {}, "of rows")
    : make(higher ? "td.high" : "td.low", {}, higher ? "▲ higher" : "▼ lower");
  const name = make("td", {}, breakable(column), band && `: ${band}`, blank && make("span.caption", {}, blank), also);
  return make("tr", {}, name, make("td", {}, inside), make("td.muted", {}, outside), cue);
}

function differences({ traits, words }, others) {
  if (!traits.length && !words.length) return make("p.muted", {}, "No single column stands out.");
  return [
    words.length > 0 && make("ul.words", {}, words.map((word) => make("li", {}, word))),
    traits.length > 0 && grid("traits", ["Median or share", "Here", others, " "], traits.map(traitLine)),
  ];
}

/** The places of the table's columns that the traits are about. A level reads "plan = gold". */
const columnsOf = ({ traits }) =>
  traits
    .map(({ column }) => state.columns.names.findIndex((name) => `${column} = `.startsWith(`${name} = `)))
    .filter((place) => place >= 0);

export function openSegment(segment) {
  const { name, colour, rows, share, examples, named, offered } = segment;
  // A step is about the rows that were shown, so it says which overview it means.
  const seen = { ...segment, overview: state.overview.number, all: state.overview.segments };
  const input = nameInput(named ? name : (offered ?? ""), { autofocus: !named, onfocus: () => named || input.select() });
  const rename = () =>
    actAndClose("rename", { segment: name, name: input.value, overview: seen.overview });
  const steering = form(
    "inline",
    rename,
    field("Name", input),
    make("button", {}, named ? "Rename" : "Name it"),
    seen.all.length > 1 && make("button", { type: "button", onclick: () => openMerge(seen) }, "Merge…"),
    make("button", { type: "button", onclick: () => openSplit(seen) }, "Split…"),
  );
  const size = `about ${count(rows, "row")} · ${percent(share)} · ${count(examples, "example")}`;
  const details = waiting();
  openDialog([swatch(colour), make("span.clip", {}, name), make("span.muted", {}, size)], steering, details);
  fillWith(details, async () => {
    const found = await read("segment", { name, overview: seen.overview });
    const lines = (rows) => lineByLine(rows, openRow, { wanted: columnsOf(found) });
    return [
      section("What sets it apart", differences(found, "Other rows")),
      section("Typical rows", lines(found.typical)),
      found.borderline.length > 0 && section("Borderline rows", lines(found.borderline)),
    ];
  });
}

export function openParent(name) {
  const input = nameInput(name, { autofocus: true });
  const rename = () => actAndClose("rename", { segment: name, name: input.value, overview: state.overview.number });
  const fields = [field("Name of the parent", input), make("button", {}, "Rename")];
  openDialog(make("span.clip", {}, name), form("inline", rename, fields));
}

function openMerge({ name, named, overview, all }) {
  const others = all.filter((each) => each.name !== name);
  const option = (each) => make("option", {}, `${each.name} (${percent(each.share)})`);
  const other = make("select", { autofocus: true }, others.map(option));
  const input = nameInput(named ? name : "");
  const merge = () => {
    const segments = [name, others[other.selectedIndex].name];
    actAndClose("merge", { segments, name: input.value, overview });
  };
  const fields = [field("With", other), field("Under the name", input)];
  openDialog(make("span.clip", {}, `Merge ${name}`), form("inline", merge, fields, make("button.primary", {}, "Merge")));
}

function openSplit({ name, named, overview }) {
  const holder = waiting();
  openDialog(make("span.clip", {}, `Split ${name}`), holder);
  fillWith(holder, async () => {
    const { halves } = await read("halves", { name, overview });
    const inputs = [nameInput(named ? name : ""), nameInput("")];
    const wanted = columnsOf(halves[0]);
    const half = (found, i) =>
      make(
        "section",
        {},
        field(`Name of the ${i ? "smaller" : "larger"} half (${percent(found.share)})`, inputs[i]),
        differences(found, "Other half"),
        lineByLine(found.typical.slice(0, 3), null, { most: state.columns.prose.length ? 1 : 2, wanted }),
      );
    const nested = make("input", { type: "checkbox", onchange: () => inputs[0].value === name && (inputs[0].value = "") });
    const names = () => inputs.map((each) => (nested.checked ? `${name}::${each.value.trim()}` : each.value));
    const split = () => actAndClose("split", { segment: name, names: names(), overview });
    const advice = "To split it another way, move a few of its rows to a new segment.";
    const under = named && make("label.ticked", {}, nested, "Keep it as their parent");
    const ending = make("div.heading", {}, make("p.caption", {}, advice), under, make("button.primary", {}, "Split"));
    return form("parts", split, make("div.pair", {}, halves.map(half)), ending);
  });
}
