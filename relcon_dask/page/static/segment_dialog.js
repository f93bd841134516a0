// One segment, or a parent: its name and description, what sets it apart, and some of its rows.

import { actAndClose, closeDialogs, fillWith, follow, openDialog, waiting } from "./dialog.js";
import { button, field, form, link, make, modelLabelled, section, swatch, update } from "./dom.js";
import { openMove } from "./move_dialog.js";
import { listSegment } from "./rows_view.js";
import { act, hold, read, segmentNamed, segmentNumbered, state } from "./server.js";
import { nameInput, openMerge, openSplit } from "./steering_dialogs.js";
import { differences, examples } from "./traits.js";
import { count, leaf, percent } from "./wording.js";

const COLUMNS = 6;

function moveButton({ row, id, given }) {
  const move = link("Move…", () => openMove([row]), { "aria-label": `Move ${id}` });
  return make("span.moving", {}, given && make("span.caption.clip", { title: given }, `✓ ${leaf(given)}`), move);
}

async function details({ name, seen }) {
  const found = await read("segment", { name, overview: seen });
  const [typical, borderline] = await Promise.all(
    [found.typical, found.borderline].map((rows) => examples(rows, found, COLUMNS, moveButton)),
  );
  return [
    section("What sets it apart", differences(found, "Other rows")),
    section("Typical rows", typical),
    found.borderline.length > 0 && section("Borderline rows", borderline),
  ];
}

/** A parent, and a name that has no rows yet, have no number. */
export function openSegment(name) {
  const line = state.overview.taxonomy.find((each) => each.name === name);
  // A step is about the rows that were shown, so it says which overview it means.
  let shown = { named: true, ...line, ...segmentNamed(name), seen: state.overview.number };
  const { named, offered, number, proposal } = shown;
  const input = nameInput(proposal?.name ?? (named ? name : (offered ?? "")), { autofocus: !named || number == null, onfocus: () => named || input.select() });
  const words = make("input", { value: proposal?.description ?? line.description, autocomplete: "off" });
  const save = async () => {
    const [name, text] = [input.value.trim(), words.value.trim()];
    if (proposal || shown.model_labelled) return actAndClose("accept", { segment: shown.name, name, text, seen: shown.seen });
    const isRenamed = name !== shown.name || !shown.named;
    if (isRenamed && !(await act("rename", { segment: shown.name, name, seen: shown.seen }))) return;
    if (text === line.description || (await act("describe", { segment: name, text }))) closeDialogs();
  };
  const list = () => {
    closeDialogs();
    listSegment(shown.name);
  };
  const isParent = number == null && line.rows > 0;
  const fields = form("inline", save, field("Name", input), !isParent && field("Description", words), make("button.primary", {}, "Save"));
  const steering = make(
    "div.inline",
    {},
    number != null && state.overview.segments.length > 1 && button("Merge…", () => openMerge(shown)),
    number != null && button("Split…", () => openSplit(shown)),
    line.rows > 0 && button("List its rows", list),
  );
  const [title, parts] = [make("span.title"), line.rows > 0 && waiting()];
  const proposer = proposal && make("p.caption", {}, `${proposal.by} proposed these words. Save takes them as yours.`, modelLabelled());
  follow(openDialog(title, fields, proposer, steering, parts), () => {
    const now = segmentNumbered(number);
    if (now) {
      if (input.value === shown.name) input.value = now.name;
      shown = { ...now, seen: state.overview.number };
    }
    const size = make("span.muted", {}, shown.rows ? `about ${count(shown.rows, "row")} · ${percent(shown.share)}` : "no rows yet");
    update(title, shown, () => [shown.colour && swatch(shown.colour), make("span", {}, shown.name), shown.model_labelled && modelLabelled(), size]);
    if (parts) fillWith(parts, () => details(shown));
  });
  hold(title, () => shown.seen);
}
