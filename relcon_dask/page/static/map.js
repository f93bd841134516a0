// The map: a dot for each sampled row, where the server's layout has it.

import { byId, make } from "./dom.js";
import { highlight, isWithin, setHighlight } from "./highlight.js";
import { colouring, drawLegend } from "./legend.js";
import { camera, canvas, listen, project } from "./map_camera.js";
import { drawTags } from "./map_tags.js";
import { openMove } from "./move_dialog.js";
import { listRows } from "./rows_view.js";
import { on, oneAtATime, read, state } from "./server.js";
import { view } from "./views.js";

const GLIDE = 700; // milliseconds
const REACH = 8; // pixels, within which the mouse is on a dot
const still = matchMedia("(prefers-reduced-motion: reduce)");
let dots = []; // each has its row, where it is going from and to, its pixels, and its segment and class
let [layout, drawn, started, frame] = [null, null, 0, 0];

const fetchLayout = oneAtATime(async () => {
  byId("drawing").hidden = false;
  const { rows, x, y } = await read("map").finally(() => (byId("drawing").hidden = true));
  const before = new Map(dots.map((dot) => [dot.row, dot.at]));
  camera.bounds = [Math.min(...x), Math.max(...x), Math.min(...y), Math.max(...y)];
  dots = rows.map((row, i) => ({ row, to: [x[i], y[i]], from: before.get(row) ?? [x[i], y[i]] }));
  started = performance.now();
  classify();
});

function classify() {
  const { segments, dots: own } = state.overview;
  const segmentOf = new Map(own.rows.map((row, i) => [row, segments[own.segments[i]]]));
  dots = dots.filter((dot) => segmentOf.has(dot.row));
  for (const dot of dots) {
    dot.segment = segmentOf.get(dot.row);
    dot.class = colouring.classOf?.get(dot.row) ?? dot.segment;
  }
  repaint();
}

/** What is pointed at goes before what is listed. */
function isLit(dot) {
  if (colouring.pointed) return dot.class === colouring.pointed;
  if (highlight.segment != null) return isWithin(dot.segment.name, highlight.segment);
  return view !== "rows" || !highlight.listed || highlight.listed.has(dot.row);
}

function circle(pen, { x, y }, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
}

function paint() {
  frame = 0;
  const progress = still.matches ? 1 : Math.min((performance.now() - started) / GLIDE, 1);
  const eased = 1 - (1 - progress) ** 3;
  const { clientWidth: width, clientHeight: height } = canvas;
  const toPixels = project();
  for (const dot of dots) {
    dot.at = dot.from.map((from, axis) => from + eased * (dot.to[axis] - from));
    [dot.x, dot.y] = toPixels(dot.at);
    dot.isInView = dot.x >= 0 && dot.x <= width && dot.y >= 0 && dot.y <= height;
    dot.isLit = isLit(dot);
  }
  const shown = dots.filter((dot) => dot.isInView);
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = getComputedStyle(canvas).color;
  const radius = Math.min(5, Math.max(1.4, 0.2 * Math.sqrt((camera.zoom * width * height) / dots.length)));
  for (const dot of [...shown.filter((each) => !each.isLit), ...shown.filter((each) => each.isLit)]) {
    pen.globalAlpha = dot.isLit ? 0.85 : 0.12;
    pen.fillStyle = dot.class.colour;
    circle(pen, dot, radius * (dot.class.size ?? 1) * (dot.isLit ? 1 : 0.7));
    pen.fill();
    if (view === "rows" && highlight.ticked.has(dot.row)) pen.stroke();
  }
  pen.globalAlpha = 1;
  pen.lineWidth = 2;
  for (const dot of shown.filter(({ row }) => row === highlight.row)) {
    circle(pen, dot, radius + 5);
    pen.stroke();
  }
  pen.setLineDash([5, 4]);
  if (camera.lasso) pen.stroke(camera.lasso);
  drawTags(colouring.isOrdered ? [] : shown, width, height);
  drawPins();
  if (progress < 1) repaint();
}

function repaint() {
  frame ||= requestAnimationFrame(paint);
}

/** The question's rows, unless their colours would give away a colleague's answer. */
function drawPins() {
  const rows = view === "ask" && !state.question?.blind ? (state.question?.rows ?? []) : [];
  const pin = ({ row }, i) => {
    const dot = dots.find((each) => each.row === row && each.isInView);
    return dot ? make("b", { style: { left: `${dot.x}px`, top: `${dot.y}px` } }, rows.length > 1 ? i + 1 : "?") : "";
  };
  byId("pins").replaceChildren(...rows.map(pin));
}

function dotAt(x, y) {
  const apart = (dot) => Math.hypot(dot.x - x, dot.y - y);
  return dots.filter((dot) => apart(dot) < REACH).sort((a, b) => apart(a) - apart(b))[0];
}

function select(test, title) {
  paint(); // the last zoom may not have been drawn yet
  const rows = dots.filter(test).map((dot) => dot.row);
  if (rows.length) listRows({ rows, title }, rows);
}

export function drawMap() {
  const { number, dots: own } = state.overview;
  if (layout !== own.map) fetchLayout();
  if (drawn !== number) classify();
  [layout, drawn] = [own.map, number];
  drawLegend(classify);
  repaint();
}

listen({
  moved: repaint,
  hovered(x, y) {
    const dot = dotAt(x, y);
    canvas.style.cursor = dot ? "pointer" : "";
    canvas.title = dot ? [...new Set([dot.segment.name, dot.class.name])].join(" · ") : "";
    setHighlight({ row: dot?.row ?? null, segment: (!colouring.classOf && view !== "rows" && dot?.segment.name) || null });
  },
  clicked: (x, y) => dotAt(x, y) && openMove([dotAt(x, y).row]),
  lassoed(path) {
    const pen = new OffscreenCanvas(1, 1).getContext("2d");
    select((dot) => pen.isPointInPath(path, dot.x, dot.y), "Rows in the lasso");
  },
  entered: () => select((dot) => dot.isInView, "Rows in view on the map"),
});
on("highlight", repaint);
new ResizeObserver(repaint).observe(canvas);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", repaint);
