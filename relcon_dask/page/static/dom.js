// Making elements. Text is only ever set as text, so no cell or name can become markup.

import { grouped } from "./wording.js";

const AIMING = 3000; // milliseconds since the mouse last moved
const KNOWS_OPEN = CSS.supports("selector(:open)");
let movedAt = -AIMING;

export const byId = (id) => document.getElementById(id);

/** An element from "tag.class.class". Properties that start with "on" are listeners. */
export function make(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, properties, children);
}

export function makeSvg(tag, properties, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") {
      for (const each of Object.entries(value)) if (each[1]) element.style.setProperty(...each);
    } else element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

export const present = (children) => children.flat(3).filter((child) => child || child === 0);
export const key = (name) => make("kbd", { "aria-hidden": "true" }, name);
export const swatch = (colour) => make("i.swatch", { style: { "--own": colour } });
export const modelLabelled = () => make("b.badge.model", { title: "From an assistant, and not from a person" }, "model-labelled");
export const field = (label, control) => make("label", {}, make("span", {}, label), control);
export const section = (title, ...parts) => make("section", {}, make("h3.label", {}, title), ...parts);

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return make(`form.${selector}`, { onsubmit }, ...children);
}

export function grid(name, headings, lines) {
  const head = make("tr", {}, headings.map((text) => make("th", { scope: "col" }, text)));
  const table = make(`table.grid.${name}`, {}, make("thead", {}, head), make("tbody", {}, lines));
  return make("div.scroll", {}, table);
}

export const button = (words, onclick, more) => make("button", { type: "button", onclick, ...more }, words);
export const link = (words, onclick, more) => make("button.link", { type: "button", onclick, ...more }, words);

/** Build the holder's children afresh, but only if the facts have changed: a button that is replaced
    between press and release loses its click. The focus stays on the control with the same data-id. */
export function update(holder, facts, build) {
  const text = JSON.stringify(facts);
  const isChoosing = KNOWS_OPEN && (holder.matches("select:open") || holder.querySelector("select:open"));
  if (holder.facts === text || isChoosing) return;
  holder.facts = text;
  const controls = () => [...holder.querySelectorAll("button, input, select")];
  const place = controls().indexOf(document.activeElement);
  const { id } = document.activeElement?.dataset ?? {};
  holder.replaceChildren(...present([build()]));
  const same = id && controls().find((each) => each.dataset.id === id);
  // A control that has gone leaves the focus on the holder, where Enter does nothing.
  if (same && !same.disabled) same.focus({ preventScroll: true });
  else if (place >= 0) Object.assign(holder, { tabIndex: -1 }).focus({ preventScroll: true });
}

/** Whether a click may be on its way, so that other people's steps had better not move anything. */
export const isAimedAt = (holder) => holder.matches(":hover") && performance.now() - movedAt < AIMING;
for (const name of ["pointermove", "wheel"]) document.addEventListener(name, () => (movedAt = performance.now()), { passive: true });

/** `options` are pairs of a value and its words. */
export function menu(options, value, onchange, more) {
  const items = options.map(([own, words]) => make("option", { value: own, selected: own === value }, words));
  return make("select", { onchange: (event) => onchange(event.target.value), ...more }, items);
}

/** "21–40 of 300", with buttons for the pages before and after. */
export function pager(start, size, total, turn) {
  const end = Math.min(start + size, total);
  const to = (words, first, disabled) =>
    make("button.repeats", { onclick: () => turn(first), disabled, "data-id": words }, words);
  return [
    make("span.caption.range", {}, total ? `${grouped(start + 1)}–${grouped(end)} of ${grouped(total)}` : "None"),
    to("Previous", Math.max(start - size, 0), start === 0),
    to("Next", end, end >= total),
  ];
}

/** Call a function once typing has paused. */
export function afterPause(job, milliseconds = 250) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(job, milliseconds);
  };
}
