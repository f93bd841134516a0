// Finishing: progress, the summary, the downloads and the rules.

import { openDialog } from "./dialog.js";
import { grid, make, section, swatch, update } from "./dom.js";
import { act, on, state } from "./server.js";
import { sqlPanel } from "./sql_panel.js";
import { count, percent } from "./wording.js";

const FILES = {
  "labels.csv": ["Labels", "Each row's segment and strength"],
  "labels.parquet": ["Labels to join", "The same, with ids exactly as they were"],
  "answers.csv": ["Answers", "Each answer, and whether it held"],
  "report.html": ["Report", "One page to send on"],
  "summary.xlsx": ["Summary", "The table above, for a spreadsheet"],
  "rules.txt": ["Rules in words", "For a slide or a wiki"],
  "rules.sql": ["Rules in SQL", "A CASE for DuckDB or SQLite"],
  "model.npz": ["Model file", "Labels new rows, and holds none"],
  "levels.csv": ["Levels", "The size of each parent and segment"],
};
let parts; // the open dialog's elements

function status({ working, error, rows, segments, agreement, written }) {
  const again = (words) => make("button", { onclick: openFinish }, words);
  if (error) return [make("p.trouble", { role: "alert" }, error), make("div", {}, again("Try again"))];
  if (working || written == null) return make("p.working", {}, working ?? "Starting");
  if (written !== state.written) {
    return make("div.heading", {}, "These files lack the latest answers.", again("Finish again"));
  }
  const agreed = agreement == null ? "" : ` You would agree on about ${percent(agreement)} of them.`;
  const found = `${count(rows, "row")} in ${count(segments, "segment")}.${agreed}`;
  return make("p", {}, `${found} You can still answer more, and finish again.`);
}

function summary({ headings, lines, notes }) {
  const cell = ({ text, details, is_figure: isFigure, is_bold: isBold, colour }) =>
    make(
      `td.${isFigure ? "amount" : ""}`,
      {},
      colour && swatch(colour),
      isBold ? make("b", {}, text) : text,
      details.map((line) => make("span.caption", {}, line)),
    );
  const heading = ({ text, is_figure: isFigure }) => make(`span.${isFigure ? "amount" : ""}`, {}, text);
  const table = grid("outcomes", headings.map(heading), lines.map((line) => make("tr", {}, line.map(cell))));
  return make("section", {}, table, make("p.caption", {}, notes.join(" ")));
}

function files({ ready, fileMatch }) {
  const link = ([name, [title, about]]) => {
    const how = ready.includes(name) ? { href: `download/${name}`, download: name } : {};
    const match = name === "model.npz" && fileMatch != null ? ` · matches on ${percent(fileMatch)}` : "";
    const label = [`↓ ${title}`, make("span.caption", {}, about), make("span.caption", {}, name + match)];
    return make("li", {}, make("a.button", how, label));
  };
  const offered = Object.entries(FILES).filter(([name]) => name !== "levels.csv" || ready.includes(name));
  return make("ul.files", {}, offered.map(link));
}

function rules({ lines, match, usable, dialects, notes }) {
  if (lines.length < 2 || !usable) {
    const cause =
      lines.length < 2
        ? "No rule on the columns tells the segments apart."
        : `The best rules match the model on only ${percent(match)} of held-out rows, so there is no SQL.`;
    const advice = `${cause} To label new rows, take the model file.`;
    return section("Rules", make("p", {}, advice), notes.map((note) => make("p.caption", {}, note)));
  }
  const line = ({ name, rule, share }, i) => {
    const cells = [name !== lines[i - 1]?.name && name, rule, percent(share)];
    return make("tr", {}, cells.map((cell) => make("td", {}, cell)));
  };
  return section(
    `Rules, which match the model on ${percent(match)} of held-out rows`,
    grid("rules", ["Segment", "If", "Rows"], lines.map(line)),
    notes.map((note) => make("p.caption", {}, note)),
    sqlPanel(dialects),
  );
}

function draw() {
  if (!parts?.[0].isConnected) return;
  const { finishing, written } = state;
  const wanted = [
    [[finishing, finishing.written === written], () => status(finishing)],
    [finishing.summary ?? null, () => finishing.summary && summary(finishing.summary)],
    [[finishing.ready, finishing.fileMatch], () => files(finishing)],
    [finishing.rules ?? null, () => finishing.rules && rules(finishing.rules)],
  ];
  wanted.forEach(([facts, build], i) => update(parts[i], facts, build));
}

export function openFinish() {
  parts = [make("div.stack", { role: "status" }), make("div"), make("div"), make("div")];
  openDialog("Take it away", parts);
  draw();
  act("finish", {}, "finish");
}

on("change", draw);
