// The one dialog, and the banners for trouble in it and on the page.

import { byId, key, make, present } from "./dom.js";
import { act, on } from "./server.js";

const dialog = byId("dialog");
const banner = make("div.trouble", { role: "alert", hidden: true });
const troubles = {};

function showTrouble(source, message) {
  troubles[source] = message;
  const text = troubles.connection || troubles.step || (dialog.open && troubles.dialog) || "";
  for (const each of [banner, byId("trouble")]) {
    if (each.textContent !== text) each.textContent = text;
    each.hidden = !text;
  }
}

/** Show the dialog, and return the element that holds its parts. */
export function openDialog(title, ...parts) {
  const close = make("button", { onclick: () => dialog.close() }, "Close", key("Esc"));
  const heading = make("div.heading", {}, make("h2", { id: "dialog-title" }, title), close);
  const body = make("div", { tabindex: -1 }, heading, banner, parts);
  dialog.replaceChildren(body);
  if (!dialog.open) dialog.showModal();
  showTrouble("dialog", null);
  (body.querySelector("[autofocus]") ?? body).focus();
  return body;
}

/** Put what `load` gives in `holder`, or show why that failed. */
export async function fillWith(holder, load) {
  const turn = (holder.turn = Symbol());
  try {
    const parts = await load();
    if (holder.turn === turn) holder.replaceChildren(...present([parts]));
  } catch (error) {
    holder.replaceChildren();
    showTrouble("dialog", error.message);
  }
}

export const waiting = () => make("div.parts", {}, make("p.muted.working", {}, "Loading"));

/** Take a step. The dialog closes if it was stored, and otherwise keeps what was typed. */
export async function actAndClose(action, details) {
  if (await act(action, details)) dialog.close();
}

on("trouble", showTrouble);
dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
dialog.addEventListener("close", () => {
  if (dialog.open) return;
  dialog.replaceChildren();
  showTrouble("dialog", null);
});
