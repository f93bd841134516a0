// The agreement so far, its trend, and whether to go on.

import { byId, makeSvg } from "./dom.js";
import { state } from "./server.js";
import { count, percent } from "./wording.js";

const [WIDTH, HEIGHT, LEFT, BELOW] = [230, 72, 38, 15];
let drawn;

function chart(trend) {
  const most = Math.max(state.counts.answers, trend.at(-1)?.answers ?? 0, 1);
  const x = (answers) => LEFT + ((WIDTH - LEFT - 5) * answers) / most;
  const y = (share) => 6 + (HEIGHT - BELOW - 6) * (1 - share);
  const path = (name) => trend.map((each) => `${x(each.answers)},${y(each[name])}`);
  const text = (left, top, words) => makeSvg("text", { x: left, y: top, "text-anchor": "end" }, words);
  const last = trend.at(-1);
  return makeSvg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "The agreement after each answer" },
    [0, 0.5, 1].map((share) => [
      makeSvg("line", { x1: LEFT, x2: WIDTH, y1: y(share), y2: y(share) }),
      text(LEFT - 5, y(share) + 3, percent(share)),
    ]),
    text(WIDTH, HEIGHT - 2, count(state.counts.answers, "answer")),
    makeSvg("polygon", { points: [...path("high"), ...path("low").reverse()].join(" ") }),
    makeSvg("polyline", { points: path("agreement").join(" ") }),
    last && makeSvg("circle", { cx: x(last.answers), cy: y(last.agreement), r: 3.5 }),
  );
}

export function drawAgreement() {
  const { number, trend, agreement, advice, doubts } = state.overview;
  if (drawn === `${number} ${state.counts.answers}`) return;
  drawn = `${number} ${state.counts.answers}`;
  byId("agreement").textContent = agreement ? percent(agreement[0]) : "Not known yet";
  byId("agreement").className = agreement ? "" : "unknown";
  byId("interval").textContent = agreement
    ? `of all rows;\nlikely ${percent(agreement[1])} to ${percent(agreement[2])}`
    : "Name a few dozen rows.";
  byId("trend").replaceChildren(chart(trend));
  byId("advice").textContent = advice;
  byId("doubts").hidden = !doubts;
  byId("doubts").textContent = `${count(doubts, "answer")} worth a second look`;
}
