// The keyboard. A control lists its keys under data-key, so a key does just what a click does.

import { byId } from "./dom.js";

document.addEventListener("keydown", (event) => {
  const { target } = event;
  const pressed = event.key.toLowerCase();
  // For a moment after a dialog closes, its field still has the focus.
  const typing = target.matches("input, select") && !target.closest("dialog:not([open])");
  const entering = pressed === "enter" && target.matches("button, a, summary");
  // A key that is held down would answer questions that nobody has read.
  if (typing || entering || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const scope = byId("dialog").open ? byId("dialog") : document;
  const control = [...scope.querySelectorAll("[data-key]")].find((each) =>
    each.dataset.key.split(" ").filter(Boolean).includes(pressed),
  );
  if (!control) return;
  event.preventDefault();
  if (control.matches("input")) control.focus();
  else control.click();
});

// After a click with the mouse, Enter should still take the likeliest segment.
document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur(), true);
