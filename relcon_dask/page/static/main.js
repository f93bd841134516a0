// Start the page.

import { drawAgreement } from "./agreement.js";
import { openColumns } from "./columns_dialog.js";
import { byId } from "./dom.js";
import { openDoubts } from "./doubts_dialog.js";
import { openFinish } from "./finish_dialog.js";
import "./keys.js";
import { drawMap } from "./map.js";
import { openParents } from "./parents_dialog.js";
import { drawQuestion } from "./question.js";
import { openSearch } from "./search_dialog.js";
import { drawSegments } from "./segments.js";
import { on, refresh, state } from "./server.js";
import { count, grouped } from "./wording.js";

function drawHeader() {
  const name = state.table.name === "X" ? "Your table" : state.table.name;
  document.title = `${name} · relcon`;
  byId("title").textContent = name;
  const brought = state.brought ? `, and ${grouped(state.brought)} from before` : "";
  byId("size").textContent = `${count(state.table.rows, "row")} · ${count(state.answers, "answer")}${brought}`;
  byId("marked").textContent = `${grouped(state.marks.length)} marked`;
  byId("marked").hidden = !state.marks.length;
}

for (const draw of [drawHeader, drawQuestion, drawSegments, drawAgreement, drawMap]) on("change", draw);
const dialogs = { find: openSearch, columns: openColumns, finish: openFinish, doubts: openDoubts, parents: openParents };
for (const [id, open] of Object.entries(dialogs)) {
  byId(id).addEventListener("click", () => state.overview && open());
}
byId("find").dataset.key = "/";
window.addEventListener("focus", refresh);
refresh();
