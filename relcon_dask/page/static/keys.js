// The keyboard. No letter is ever a command, so a name may be typed at any moment: it goes to the
// field that takes names. A control has its key under data-key, so a key does just what a click does.

import { byId } from "./dom.js";

const TEXT = "input:not([type=checkbox]), textarea";
const NO_CONTROL = "body, dialog > div, #question";
const PAUSE = 1000; // milliseconds
let [typedAt, closedAt, isByMouse] = [-PAUSE, -PAUSE, false];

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
  return ["Enter", " ", "ArrowRight"].includes(pressed) && !target.matches(NO_CONTROL);
}

/** A digit may be part of a word that had no field to go to, and an Enter may be meant for a dialog. */
const isStray = (pressed, now) => (/^\d$/.test(pressed) && now - typedAt < PAUSE) || (pressed === "Enter" && now - closedAt < PAUSE);

document.addEventListener("keydown", (event) => {
  const [pressed, now] = [pressedKey(event), performance.now()];
  isByMouse = false;
  // A key that is held down would take steps about rows that nobody has read.
  if (event.repeat && pressed === "Enter" && !event.target.matches("textarea")) event.preventDefault();
  if (!pressed || event.defaultPrevented || isTaken(event.target, pressed)) return;
  const scope = [byId("above"), byId("dialog")].find((each) => each.open) ?? document;
  const control = visible(scope, "[data-key]").find((each) => each.dataset.key.split(" ").includes(pressed));
  if (control && !isStray(pressed, now)) {
    event.preventDefault();
    if (event.repeat) return;
    // Or the next Enter would press whatever had the focus.
    if (/^\d$/.test(pressed) && scope === document) byId("question").focus({ preventScroll: true });
    control.click();
  } else if ([...pressed].length === 1 || ["Dead", "Process"].includes(pressed)) {
    const [field] = visible(scope, ".entry input");
    if (field) field.focus(); // in time for the key to land there
    else typedAt = now;
  }
});
document.addEventListener("close", () => (closedAt = performance.now()), true);
document.addEventListener("pointerdown", () => (isByMouse = true));
document.addEventListener("change", ({ target }) => isByMouse && target.matches("select") && target.blur());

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
