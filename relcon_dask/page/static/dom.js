// Making elements. Text is only ever set as text, so no cell or name can become markup.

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

export const present = (children) => children.flat(2).filter((child) => child || child === 0);
export const key = (name) => make("kbd", { "aria-hidden": "true" }, name);
export const swatch = (colour) => make("i.swatch", { style: { "--own": colour } });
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
