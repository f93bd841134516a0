// The map. Dots glide to their new places, and the question's rows have pins.

import { byId, make } from "./dom.js";
import { openRows } from "./row_dialog.js";
import { openSegment } from "./segment_dialog.js";
import { state } from "./server.js";
import { leaf } from "./wording.js";

const GLIDE = 600; // milliseconds
const MARGIN = 14;
const PIN = 10; // its radius
const TAGS = 24;
const canvas = byId("map").querySelector("canvas");
const still = matchMedia("(prefers-reduced-motion: reduce)");
let dots = []; // each has its row, its segment, and where it is going from and to
let tags = []; // the boxes of the names, within the map
let bounds, number, started, frame;

/** From the overview's units to pixels. */
function project(x, y) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [left, right, top, bottom] = bounds;
  const fits = (pixels, span) => (pixels - 2 * MARGIN) / (span || 1);
  const scale = Math.min(fits(width, right - left), fits(height, bottom - top));
  return [width / 2 + scale * (x - (left + right) / 2), height / 2 + scale * (y - (top + bottom) / 2)];
}

function place(glide) {
  const { rows, x, y, segments } = state.overview.dots;
  const before = new Map(dots.map((dot) => [dot.row, dot.at]));
  bounds = [Math.min(...x), Math.max(...x), Math.min(...y), Math.max(...y)];
  dots = rows.map((row, i) => {
    const to = project(x[i], y[i]);
    const from = (glide && before.get(row)) || to;
    return { row, segment: state.overview.segments[segments[i]], from, to, at: from };
  });
  started = performance.now();
  drawTags();
  drawPins();
  paint();
}

/** Each segment's name at its middle, the largest first, wherever there is room. */
function drawTags() {
  const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];
  const corner = canvas.getBoundingClientRect();
  tags = [];
  byId("tags").replaceChildren();
  for (const segment of state.overview.segments.slice(0, TAGS)) {
    const own = dots.filter((dot) => dot.segment === segment);
    if (!own.length) continue;
    const [left, top] = [0, 1].map((axis) => `${median(own.map((dot) => dot.to[axis]))}px`);
    const how = { style: { left, top, "--own": segment.colour }, tabindex: -1 };
    const tag = make(
      `button.${segment.named ? "" : "unnamed"}`,
      { ...how, onclick: () => openSegment(segment) },
      make("span.clip", {}, leaf(segment.name)),
    );
    byId("tags").append(tag);
    const half = tag.offsetWidth / 2;
    tag.style.left = `clamp(${half}px, ${left}, 100% - ${half}px)`;
    const box = tag.getBoundingClientRect();
    box.x -= corner.x;
    box.y -= corner.y;
    const hits = (other) =>
      box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom;
    if (tags.some(hits)) tag.remove();
    else tags.push(box);
  }
}

function paint() {
  cancelAnimationFrame(frame);
  const progress = still.matches ? 1 : Math.min((performance.now() - started) / GLIDE, 1);
  const eased = 1 - (1 - progress) ** 3;
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const radius = Math.min(5, Math.max(1.5, 0.23 * Math.sqrt((width * height) / dots.length)));
  for (const dot of dots) {
    dot.at = dot.from.map((from, axis) => from + eased * (dot.to[axis] - from));
    pen.globalAlpha = dot.segment.named ? 0.85 : 0.5;
    pen.fillStyle = dot.segment.colour;
    pen.beginPath();
    pen.arc(...dot.at, radius, 0, 2 * Math.PI);
    pen.fill();
  }
  if (progress < 1) frame = requestAnimationFrame(paint);
}

function drawPins() {
  const rows = state.question?.rows ?? [];
  const inside = (at, size) => `${Math.min(Math.max(at, PIN), size - PIN)}px`;
  const pin = (row, i) => {
    let [x, y] = project(row.x, row.y);
    const covered = tags.find(
      (box) => box.left - PIN < x && x < box.right + PIN && box.top - PIN < y && y < box.bottom + PIN,
    );
    if (covered) y = 2 * y < covered.top + covered.bottom ? covered.top - PIN : covered.bottom + PIN;
    const style = { left: inside(x, canvas.clientWidth), top: inside(y, canvas.clientHeight) };
    return row.x == null ? "" : make("b", { style }, rows.length > 1 ? "ABC"[i] : "?");
  };
  byId("pins").replaceChildren(...rows.map(pin));
}

function dotAt({ offsetX, offsetY }) {
  const apart = ({ at }) => Math.hypot(at[0] - offsetX, at[1] - offsetY);
  return dots.filter((dot) => apart(dot) < 7).sort((a, b) => apart(a) - apart(b))[0];
}

export function drawMap() {
  if (number !== state.overview.number) place(true);
  else drawPins();
  number = state.overview.number;
}

canvas.addEventListener("click", (event) => dotAt(event) && openRows([dotAt(event).row]));
canvas.addEventListener("mousemove", (event) => {
  const dot = dotAt(event);
  canvas.style.cursor = dot ? "pointer" : "";
  canvas.title = dot ? `A row of ${dot.segment.name}. Click to see it.` : "";
});
new ResizeObserver(() => state.overview && place(false)).observe(canvas);
