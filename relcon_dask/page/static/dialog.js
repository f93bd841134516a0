// The dialog, a second one above it for choosing a segment, and the banners for trouble.

import { button, byId, key, make, present } from "./dom.js";
import { act, on, state } from "./server.js";

const [dialog, above] = [byId("dialog"), byId("above")];
const troubles = new Map([["connection"], ["step"]]);

function showTrouble(source, message) {
  troubles.set(source, message);
  const text = [...troubles.values()].find(Boolean) ?? "";
  for (const each of document.querySelectorAll("#trouble, .banner")) {
    if (each.textContent !== text) each.textContent = text;
    each.hidden = !text;
  }
}

function open(holder, title, parts) {
  const close = button(["Close", key("Esc")], () => holder.close());
  const heading = make("div.heading", {}, make("h2", { id: `${holder.id}-title` }, title), close);
  const banner = make("div.trouble.banner", { role: "alert", hidden: true });
  const body = make("div", { tabindex: -1 }, heading, banner, parts);
  holder.replaceChildren(body);
  if (!holder.open) holder.showModal();
  clearTrouble();
  (body.querySelector("[autofocus]") ?? body).focus();
  return body;
}

function clearTrouble() {
  troubles.set("step", null);
  showTrouble("dialog", null);
}

/** Each shows its dialog, and returns the element that holds the parts. */
export const openDialog = (title, ...parts) => open(dialog, title, parts);
export const openAbove = (title, ...parts) => open(above, title, parts);

/** Call `draw` now, and after each step and refit for as long as these parts are shown. */
export function follow(body, draw) {
  let drawn;
  body.redraw = () => {
    const now = `${state.revision} ${state.overview.number}`;
    if (drawn === now) return;
    drawn = now;
    draw();
  };
  body.redraw();
}

/** Put what `load` gives in `holder`, or show why that failed. */
export async function fillWith(holder, load) {
  const turn = (holder.turn = Symbol());
  try {
    const parts = await load();
    if (holder.turn !== turn) return;
    const hadFocus = holder.contains(document.activeElement) && document.activeElement;
    const scrolled = () => [...holder.querySelectorAll(".scroll")];
    const places = scrolled().map(({ scrollLeft, scrollTop }) => ({ scrollLeft, scrollTop }));
    holder.replaceChildren(...present([parts]));
    scrolled().forEach((each, i) => Object.assign(each, places[i]));
    if (hadFocus) (hadFocus.isConnected ? hadFocus : holder.closest("dialog > div"))?.focus({ preventScroll: true });
  } catch (error) {
    if (holder.turn !== turn || !holder.isConnected) return;
    holder.replaceChildren();
    showTrouble("dialog", error.message);
  }
}

export const waiting = () => make("div.parts", {}, make("p.muted.working", {}, "Loading"));

/** Take a step. The top dialog closes if it was stored, and otherwise keeps what was typed. */
export async function actAndClose(action, details) {
  const top = above.open ? above : dialog;
  const body = top.firstChild;
  const isStored = await act(action, details);
  if (isStored && body.isConnected) top.close();
  return isStored;
}

export const closeDialogs = () => [above, dialog].forEach((each) => each.close());

on("trouble", showTrouble);
on("change", () => [dialog, above].forEach((each) => each.open && each.firstChild.redraw?.()));
for (const each of [dialog, above]) {
  each.addEventListener("mousedown", (event) => event.target === each && event.detail < 2 && each.close());
  each.addEventListener("close", () => {
    if (each.open) return;
    each.replaceChildren();
    clearTrouble();
  });
}
