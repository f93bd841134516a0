// The part of the map that is in view, and the mouse and the keys that move it or draw a lasso.

import { byId } from "./dom.js";

const MARGIN = 12; // pixels
const MOST_ZOOM = 60;
const STEP = { zoom: 1.5, pan: 50 };
const DRAG = 4; // pixels. Less is a click.

export const canvas = byId("map").querySelector("canvas");
// `shift` is in widths and heights of the canvas, so that it outlasts a change of size.
export const camera = { bounds: [-1, 1, -1, 1], zoom: 1, shift: [0, 0], lasso: null };
let tool = "lasso";

/** A function from the layout's units to pixels. Each axis fills the canvas: t-SNE has no scale. */
export function project() {
  const sizes = [canvas.clientWidth, canvas.clientHeight];
  const { bounds, zoom, shift } = camera;
  const along = (value, axis) => {
    const [low, high] = bounds.slice(2 * axis, 2 * axis + 2);
    const offset = ((value - (low + high) / 2) / (high - low || 1)) * (sizes[axis] - 2 * MARGIN);
    return sizes[axis] * (0.5 + shift[axis]) + zoom * offset;
  };
  return (point) => point.map(along);
}

function pan(...pixels) {
  const [sizes, most] = [[canvas.clientWidth, canvas.clientHeight], (camera.zoom - 1) / 2];
  camera.shift = camera.shift.map((shift, axis) => Math.min(Math.max(shift + pixels[axis] / sizes[axis], -most), most));
}

/** About a point, which stays where it is. False if there is no further to go. */
function zoomBy(factor, x = canvas.clientWidth / 2, y = canvas.clientHeight / 2) {
  const before = camera.zoom;
  camera.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
  const fixed = [x / canvas.clientWidth - 0.5, y / canvas.clientHeight - 0.5];
  camera.shift = camera.shift.map((shift, axis) => fixed[axis] + ((shift - fixed[axis]) * camera.zoom) / before);
  pan(0, 0);
  return camera.zoom !== before;
}

export function listen({ moved, hovered, clicked, lassoed, entered }) {
  let drag;
  canvas.addEventListener("pointerdown", ({ button, pointerId, offsetX: x, offsetY: y, shiftKey }) => {
    if (button) return;
    canvas.setPointerCapture(pointerId);
    drag = { x, y, travelled: 0, path: (tool === "lasso") !== shiftKey && new Path2D(`M${x} ${y}`) };
  });
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (!drag) return hovered(x, y);
    if (drag.path) {
      drag.path.lineTo(x, y);
      camera.lasso = drag.path;
    } else pan(x - drag.x, y - drag.y);
    Object.assign(drag, { x, y, travelled: drag.travelled + Math.hypot(x - drag.x, y - drag.y) });
    moved();
  });
  canvas.addEventListener("pointerup", () => {
    canvas.blur(); // so that Enter still takes the likeliest segment
    if (drag?.travelled < DRAG) clicked(drag.x, drag.y);
    else if (drag?.path) lassoed(drag.path);
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = camera.lasso = null;
    moved();
  });
  canvas.addEventListener("pointerleave", () => hovered(-Infinity, -Infinity));
  canvas.addEventListener("wheel", (event) => {
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    if (zoomBy(Math.exp(-pixels / 400), event.offsetX, event.offsetY)) event.preventDefault();
    moved();
  }, { passive: false });
  const keys = {
    "+": () => zoomBy(STEP.zoom),
    "=": () => zoomBy(STEP.zoom),
    "-": () => zoomBy(1 / STEP.zoom),
    ArrowLeft: () => pan(STEP.pan, 0),
    ArrowRight: () => pan(-STEP.pan, 0),
    ArrowUp: () => pan(0, STEP.pan),
    ArrowDown: () => pan(0, -STEP.pan),
    Enter: entered,
  };
  const press = (key) => {
    keys[key]();
    moved();
  };
  canvas.addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    press(event.key);
  });
  byId("zoom-in").addEventListener("click", () => press("+"));
  byId("zoom-out").addEventListener("click", () => press("-"));
  byId("tools").addEventListener("click", ({ target }) => {
    tool = target.value ?? tool;
    for (const each of byId("tools").children) each.setAttribute("aria-pressed", each.value === tool);
  });
}
