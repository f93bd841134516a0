// Grouping segments under parents, as the model proposes or as the analyst picks.

import { actAndClose, fillWith, openDialog, waiting } from "./dialog.js";
import { field, form, make, section, swatch } from "./dom.js";
import { hold, read, segmentNamed, state } from "./server.js";
import { nameInput } from "./steering_dialogs.js";

/** A form for one parent. Of the `names`, the `ticked` ones go under it. */
function family(parent, names, ticked, seen) {
  const input = nameInput(parent);
  const boxes = names.map(() => make("input", { type: "checkbox", checked: ticked }));
  const member = (name, i) =>
    make("li", {}, make("label", {}, boxes[i], swatch(segmentNamed(name)?.colour), make("span", {}, name)));
  const group = () =>
    actAndClose("group", { segments: names.filter((_, i) => boxes[i].checked), parent: input.value, seen });
  const naming = make("div.inline", {}, field("Parent", input), make("button", {}, "Group"));
  return form("family", group, naming, make("ul.members", {}, names.map(member)));
}

export function openParents() {
  const { number, segments } = state.overview;
  const holder = waiting();
  hold(openDialog("Group segments", holder), () => number);
  fillWith(holder, async () => {
    const { parents } = await read("parents", { overview: number });
    const proposed = parents.map(({ parent, segments }) => family(parent, segments, true, number));
    const own = family("", segments.map((each) => each.name), false, number);
    return [parents.length > 0 && section("Proposed", proposed), section("Your own", own)];
  });
}
