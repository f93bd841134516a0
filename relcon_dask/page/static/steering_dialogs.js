// Merging a segment with another, and splitting one.

import { actAndClose, fillWith, follow, openDialog, waiting } from "./dialog.js";
import { field, form, make, menu, update } from "./dom.js";
import { hold, read, segmentNumbered, state } from "./server.js";
import { differences, examples } from "./traits.js";
import { percent } from "./wording.js";

export const nameInput = (value, more) => make("input", { value, required: true, maxlength: 200, autocomplete: "off", ...more });

export function openMerge(segment) {
  const [input, choice, title] = [nameInput(segment.named ? segment.name : ""), make("span.stack"), make("span")];
  let [shown, other] = [segment, null];
  const merge = () => actAndClose("merge", { segments: [shown.name, other.name], name: input.value, seen: shown.seen });
  const fields = [field("With", choice), field("Under the name", input), make("button.primary", {}, "Merge")];
  follow(openDialog(title, form("inline", merge, fields)), () => {
    const [now, others] = [segmentNumbered(segment.number), state.overview.segments.filter((each) => each.number !== segment.number)];
    const chosen = other ? segmentNumbered(other.number) : others[0];
    if (!now || !chosen) return; // the step is then about what was last shown
    if (input.value === shown.name) input.value = now.name;
    [shown, other] = [{ ...now, seen: state.overview.number }, chosen];
    title.textContent = `Merge ${shown.name}`;
    const options = others.map((each) => [each.number, `${each.name} (${percent(each.share)})`]);
    const pick = (number) => (other = others.find((each) => each.number === Number(number)));
    update(choice, options, () => menu(options, other.number, pick, { "data-id": "other" }));
  });
  hold(title, () => shown.seen);
  choice.firstChild?.focus();
}

/** The halves stay as they were first shown, since the names that are typed are theirs. */
export function openSplit({ name, named, number, seen }) {
  const [holder, title, inputs] = [waiting(), make("span"), [nameInput(named ? name : ""), nameInput("")]];
  const loaded = read("halves", { name, overview: seen });
  follow(openDialog(title, holder), () => {
    const now = (named && segmentNumbered(number)?.name) || name;
    if (inputs[0].value === name) inputs[0].value = now;
    name = now;
    title.textContent = `Split ${name}`;
  });
  hold(title, () => seen);
  fillWith(holder, async () => {
    const { halves } = await loaded;
    const half = async (found, i) =>
      make(
        "section",
        {},
        field(`Name of the ${i ? "smaller" : "larger"} half (${percent(found.share)})`, inputs[i]),
        differences(found, "Other half"),
        await examples(found.typical.slice(0, 3), found, state.columns.prose.length ? 1 : 2),
      );
    const nested = make("input", { type: "checkbox", onchange: () => inputs[0].value === name && (inputs[0].value = "") });
    const names = () => inputs.map((each) => (nested.checked ? `${name}::${each.value.trim()}` : each.value));
    const split = () => actAndClose("split", { segment: name, names: names(), seen });
    const advice = "To split it another way, select some of its rows and give them a new name.";
    const under = named && make("label.ticked", {}, nested, "Keep it as their parent");
    const ending = make("div.heading", {}, make("p.caption", {}, advice), under, make("button.primary", {}, "Split"));
    return form("parts", split, make("div.pair", {}, await Promise.all(halves.map(half))), ending);
  });
}
