// The keyboard. No letter is ever a command, so a name may be typed at any moment: it goes to the
// field that takes names. A control has its key under data-key, so a key does just what a click does.

import { byId } from "./dom.js";

const TEXT = "input:not([type=checkbox]), textarea";
const visible = (scope, selector) => [...scope.querySelectorAll(selector)].filter((each) => each.checkVisibility());

function pressedKey({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  if (ctrlKey && altKey) return key; // AltGr
  if (ctrlKey || metaKey) return key.toLowerCase() === "z" && !shiftKey ? "undo" : null;
  return altKey && key.length > 1 ? null : key;
}

/** Whether the control that has the focus takes this key for itself. */
function isTaken(target, pressed) {
  if (!target.checkVisibility()) return false; // its dialog has just closed
  if (target.matches(TEXT)) return !(target.matches(".entry input") && !target.value && ["undo", "ArrowRight"].includes(pressed));
  if (target.matches("select")) return pressed !== "undo";
  if (pressed === "Enter" || pressed === " ") return target !== document.body && !target.matches("dialog > div");
  return pressed === "ArrowRight" && target !== document.body;
}

document.addEventListener("keydown", (event) => {
  const pressed = pressedKey(event);
  if (!pressed || event.defaultPrevented || isTaken(event.target, pressed)) return;
  const scope = [byId("above"), byId("dialog")].find((each) => each.open) ?? document;
  const control = visible(scope, "[data-key]").find((each) => each.dataset.key.split(" ").includes(pressed));
  if (control) {
    event.preventDefault();
    // A key that is held down would answer questions that nobody has read.
    if (!event.repeat) control.click();
  } else if ([...pressed].length === 1 || ["Dead", "Process"].includes(pressed)) {
    visible(scope, ".entry input")[0]?.focus(); // in time for the key to land there
  }
});

document.addEventListener(
  "click",
  (event) => {
    const pressed = event.target.closest("button");
    // After a click with the mouse, Enter should still take the likeliest segment.
    if (event.detail) pressed?.blur();
    // The second click of a pair lands on whatever the first has brought up.
    if (event.detail > 1 && pressed && !pressed.matches(".repeats")) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);
