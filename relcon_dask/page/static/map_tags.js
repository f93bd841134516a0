// The names on the map. None covers another, so zooming in brings out those that had no room.

import { byId, make } from "./dom.js";
import { leaf } from "./wording.js";

const [HEIGHT, WIDEST, PADDING] = [15, 230, 12]; // as overview.css has them
const COVER = 0.3; // the most of the map that names may hide
const FEW = 12; // names. Of more, those that are not lit are left out.
const SHIFTS = [[0, -1], [0, 0], [0, 1], [-0.5, 0], [0.5, 0], [-0.5, -1], [0.5, 1], [0.5, -1], [-0.5, 1], [0, -2], [0, 2]];
const holder = byId("tags");
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const tags = new Map(); // by name, so that a pan only moves them

/** Where most of the dots share a cell with this side. */
function anchor(dots, side) {
  const cells = Map.groupBy(dots, ({ x, y }) => 1e4 * Math.floor(x / side) + Math.floor(y / side));
  const [{ x, y }] = [...cells.values()].reduce((most, each) => (each.length > most.length ? each : most));
  const near = dots.filter((dot) => Math.hypot(dot.x - x, dot.y - y) < 1.5 * side);
  return ["x", "y"].map((axis) => near.reduce((sum, dot) => sum + dot[axis], 0) / near.length);
}

function tagOf(own, words, widest) {
  if (!tags.has(own.name)) tags.set(own.name, holder.appendChild(make("span.clip")));
  const tag = tags.get(own.name);
  if (tag.textContent !== words) {
    ruler.font = `600 11px ${getComputedStyle(holder).fontFamily}`;
    tag.textContent = words;
    tag.fullWidth = Math.ceil(ruler.measureText(words).width) + PADDING;
  }
  tag.width = Math.min(tag.fullWidth, widest);
  tag.style.width = `${tag.width}px`;
  tag.style.setProperty("--own", own.colour);
  tag.classList.toggle("unnamed", own.named === false);
  return tag;
}

/** Those that are lit come first, and then the largest. `dots` are the ones in view. */
export function drawTags(dots, width, height) {
  const classes = [...Map.groupBy(dots, (dot) => dot.class)].map(([own, all]) => ({ own, all, lit: all.filter((dot) => dot.isLit) }));
  classes.sort((a, b) => b.lit.length - a.lit.length || b.all.length - a.all.length);
  const leaves = Map.groupBy(classes, ({ own }) => leaf(own.name));
  const [boxes, placed] = [[], new Set()];
  const isFree = ([left, top, right]) => boxes.every((box) => right < box[0] || box[2] < left || Math.abs(top - box[1]) > HEIGHT);
  let room = COVER * width * height;
  for (const { own, all, lit } of classes) {
    if (room < 0 || (!lit.length && classes.length > FEW)) break;
    const tag = tagOf(own, leaves.get(leaf(own.name)).length > 1 ? own.name : leaf(own.name), Math.min(WIDEST, width / 3));
    const [x, y] = anchor(lit.length ? lit : all, Math.sqrt((width * height) / classes.length) / 2);
    const box = SHIFTS.map(([across, down]) => {
      const left = Math.min(Math.max(x + (across - 0.5) * tag.width, 0), width - tag.width);
      return [left, Math.min(Math.max(y - HEIGHT / 2 + down * (HEIGHT + 1), 0), height - HEIGHT), left + tag.width];
    }).find(isFree);
    if (!box) continue;
    boxes.push(box);
    placed.add(tag);
    room -= tag.width * HEIGHT;
    tag.style.translate = `${Math.round(box[0])}px ${Math.round(box[1])}px`;
    tag.classList.toggle("dim", !lit.length);
  }
  for (const tag of tags.values()) tag.hidden = !placed.has(tag);
}
