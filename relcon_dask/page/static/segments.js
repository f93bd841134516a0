// The list of segments, with their sizes.

import { byId, make, swatch } from "./dom.js";
import { openParent, openSegment } from "./segment_dialog.js";
import { segmentNamed, state } from "./server.js";
import { grouped, percent } from "./wording.js";

let number;

/** A segment, or a parent with the rows of all that lie under it. */
function item({ name, level, rows, share }, above, largest) {
  const segment = segmentNamed(name);
  const { colour, named = true, offered } = segment ?? {};
  const own = above && name.startsWith(`${above}::`) ? name.slice(above.length + 2) : name;
  const button = make(
    `button.${named ? "" : "unnamed"}.${segment ? "" : "parent"}`,
    { style: { "--own": colour }, title: name, onclick: () => (segment ? openSegment(segment) : openParent(name)) },
    swatch(colour),
    make("span.clip", { style: { "padding-left": `${14 * (level - 1)}px` } }, named ? own : `${name}${offered ? `: ${offered}` : ", unnamed"}`),
    make("span.bar", {}, make("i", { style: { width: `${(100 * share) / largest}%` } })),
    make("span.figure", {}, grouped(rows)),
    make("span.figure.muted", {}, percent(share)),
  );
  return make("li", {}, button);
}

export function drawSegments() {
  byId("updating").hidden = !state.updating || Boolean(state.failure);
  if (number === state.overview.number) return;
  number = state.overview.number;
  const { segments, levels } = state.overview;
  const list = byId("segments");
  const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
  const named = segments.filter((each) => each.named).length;
  byId("named").textContent = `${named} of ${segments.length} named · click to open`;
  byId("parents").hidden = segments.length < 3;
  const path = [];
  const items = levels.map((each) => {
    path[each.level] = each.name;
    return item(each, path[each.level - 1], levels[0].share);
  });
  list.replaceChildren(...items);
  list.querySelectorAll("button")[focused]?.focus();
}
