// Choosing a segment: by its key, by a click, or by typing its name or a new one.

import { form, key, make, swatch } from "./dom.js";
import { segmentNamed } from "./server.js";
import { count, leaf, stem } from "./wording.js";

const LISTED = 9;
const folded = (name) => name.trim().toLowerCase();

/** `options` are {name, key}, the likeliest first, and `offered` is a name for a new segment.
    `recolour` on the result renews their colours. */
export function picker(options, guess, choose, offered) {
  const list = make("div.options");
  const hint = make("p.caption");
  let chosen = 0; // among the matches of what is typed
  const label = options.length > LISTED ? "Search, or name a new segment" : "Name a new segment";
  const input = make("input", {
    "aria-label": label,
    "data-key": "n",
    placeholder: `${label}…`,
    autocomplete: "off",
    maxlength: 200,
    oninput: () => {
      chosen = 0;
      redraw();
    },
    onkeydown: (event) => {
      const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (move && input.value.trim()) {
        event.preventDefault();
        chosen = (chosen + move + list.children.length) % list.children.length;
        redraw();
      }
      if (event.key === "Escape" && !input.closest("dialog")) {
        input.value = "";
        input.blur();
        redraw();
      }
    },
  });

  /** What is typed names a segment outright, or is part of some names, or else is new. */
  function matches() {
    const typed = folded(input.value);
    const found = options.filter(({ name }) => folded(name).includes(typed));
    const exact = found.filter(({ name }) => folded(name) === typed);
    if (!typed) return found;
    if (exact.length) return [...new Set([...exact, ...found])];
    const fresh = { name: input.value.trim(), fresh: true };
    // Among few segments, whoever types is naming a new one, even if it starts like an old one.
    return options.length > LISTED ? [...found.slice(0, LISTED - 1), fresh] : [fresh, ...found];
  }

  function option({ name, key: digit, fresh }, place) {
    const typing = Boolean(input.value.trim());
    const entered = typing ? place === chosen : name === guess;
    const keys = [!typing && digit, !typing && entered && "enter"].filter(Boolean).join(" ");
    return make(
      `button.${entered ? "likeliest" : ""}`,
      { type: "button", title: name, "data-key": keys, onclick: () => choose(name) },
      !typing && digit && key(digit),
      swatch(fresh ? null : segmentNamed(name)?.colour),
      make("span.path", {}, stem(name) && make("span.clip.muted", {}, stem(name)), make("span.clip", {}, leaf(name))),
      (fresh || (entered && !typing)) && make("span.caption", {}, fresh ? "new" : "likeliest"),
      entered && key("↵"),
    );
  }

  function redraw() {
    const found = matches();
    list.replaceChildren(...found.slice(0, LISTED).map(option));
    if (found.length > LISTED) {
      hint.textContent = `Type to find one of ${count(found.length - LISTED, "other segment")}.`;
    } else {
      hint.textContent = options.length
        ? ""
        : "What kind of row is this, to you? Any name will do: you can rename, merge and split later.";
    }
  }

  /** In place, since a button that is replaced between press and release loses its click. */
  function recolour() {
    for (const button of list.children) {
      button.querySelector(".swatch").replaceWith(swatch(segmentNamed(button.title)?.colour));
    }
  }

  const submit = () => input.value.trim() && choose(matches()[chosen].name);
  redraw();
  const take = () => {
    input.value = offered;
    input.focus();
    input.select();
    redraw();
  };
  const offer = offered && make("button.link.offer", { type: "button", onclick: take }, `Rows like this: ${offered}`);
  const element = make("div.picker", {}, form("entry", submit, input, key("N")), offer, list, hint);
  return Object.assign(element, { recolour });
}
