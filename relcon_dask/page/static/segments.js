// The list of segments, with their sizes.

import { byId, make, swatch } from "./dom.js";
import { openSegment } from "./segment_dialog.js";
import { state } from "./server.js";
import { grouped, percent } from "./wording.js";

let number;

function item(segment, largest) {
  const { name, colour, rows, share, named } = segment;
  const button = make(
    `button.${named ? "" : "unnamed"}`,
    { style: { "--own": colour }, title: name, onclick: () => openSegment(segment) },
    swatch(colour),
    make("span.clip", {}, named ? name : `${name}, unnamed`),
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
  const { segments } = state.overview;
  const list = byId("segments");
  const focused = [...list.querySelectorAll("button")].indexOf(document.activeElement);
  const named = segments.filter((each) => each.named).length;
  byId("named").textContent = `${named} of ${segments.length} named · click to open`;
  list.replaceChildren(...segments.map((each) => item(each, segments[0].share)));
  list.querySelectorAll("button")[focused]?.focus();
}
