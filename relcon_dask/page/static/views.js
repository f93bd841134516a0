// Which of the views has the main panel.

import { byId } from "./dom.js";
import { emit, state } from "./server.js";

const tabs = [...byId("views").children];
export let view;

function enlargeMap(isLarge) {
  document.body.classList.toggle("enlarged", isLarge);
  byId("enlarge").setAttribute("aria-pressed", isLarge);
}

export function showView(name) {
  view = document.body.dataset.view = name;
  for (const tab of tabs) {
    tab.setAttribute("aria-pressed", tab.value === name);
    byId(tab.value).hidden = tab.value !== name;
  }
  enlargeMap(false);
  if (!state.overview) return;
  scrollTo(0, 0);
  emit("change");
  if (name === "ask" && document.activeElement.closest("#views")) byId("question").focus({ preventScroll: true });
}

/** A function that calls `load` if the view is shown, and a step or a refit has come since it did.
    A refit that only other people have brought about waits for as long as the view `isInUse`. */
export function keptCurrent(name, load, isInUse) {
  let drawn = {};
  return () => {
    const { revision, updating, overview } = state;
    const now = view === name ? { own: `${revision} ${updating}`, number: overview.number } : {};
    if (now.own === drawn.own && (now.number === drawn.number || isInUse())) return;
    drawn = now;
    if (view === name) load();
  };
}

for (const tab of tabs) tab.addEventListener("click", () => showView(tab.value));
byId("enlarge").addEventListener("click", () => enlargeMap(!document.body.matches(".enlarged")));
showView("ask");
