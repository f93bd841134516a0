// Start the page.

import { drawAgreement } from "./agreement.js";
import { drawAnswers, showDoubts } from "./answers_view.js";
import { drawColumns } from "./columns_view.js";
import { byId } from "./dom.js";
import { openFinish } from "./finish_dialog.js";
import "./keys.js";
import { drawLastStep } from "./last_step.js";
import { drawMap } from "./map.js";
import { openNames } from "./names_dialog.js";
import { openParents } from "./parents_dialog.js";
import { drawQuestion } from "./question.js";
import { drawRows, startSearch } from "./rows_view.js";
import { drawSegments } from "./segments.js";
import { on, refresh, state } from "./server.js";
import { drawTeam } from "./team_view.js";
import { showView } from "./views.js";
import { count, grouped } from "./wording.js";

function drawHeader() {
  const { table, counts, by } = state;
  const name = table.name === "X" ? "Your table" : table.name;
  const brought = counts.brought ? ` (${grouped(counts.brought)} from before)` : "";
  const selected = counts.selected ? ` · ${count(counts.selected, "row")} named in bulk` : "";
  document.title = [by, name, "relcon"].filter(Boolean).join(" · ");
  Object.assign(byId("who"), { textContent: `You are ${by}`, hidden: !by });
  byId("title").textContent = name;
  byId("size").textContent = `${count(table.rows, "row")} · ${count(counts.answers, "answer")}${brought}${selected}`;
}

const parts = [drawHeader, drawQuestion, drawLastStep, drawRows, drawAnswers, drawColumns, drawTeam, drawSegments, drawAgreement, drawMap];
for (const draw of parts) on("change", draw);
const buttons = { find: startSearch, finish: openFinish, doubts: showDoubts, parents: openParents, "add-names": openNames };
for (const [id, open] of Object.entries(buttons)) byId(id).addEventListener("click", () => state.overview && open());
byId("unsettled").addEventListener("click", () => showView("team"));
window.addEventListener("focus", refresh);
refresh();
