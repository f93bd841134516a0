// What the map and the lists bring out together.

import { emit } from "./server.js";

export const highlight = {
  listed: null, // the set of rows in the table, unless that has them all
  ticked: new Set(),
  segment: null, // the name of the segment, or the parent, that is pointed at
  row: null, // the row that is pointed at
};

export function setHighlight(changes) {
  if (Object.entries(changes).every(([name, value]) => highlight[name] === value)) return;
  Object.assign(highlight, changes);
  emit("highlight");
}

/** Listeners for an element that points at something while it has the mouse or the focus. */
export function pointing(what) {
  const enter = () => setHighlight(what);
  const leave = () => setHighlight({ segment: null, row: null });
  return { onmouseenter: enter, onfocusin: enter, onmouseleave: leave, onfocusout: leave };
}

export const isWithin = (name, parent) => name === parent || name.startsWith(`${parent}::`);
