// Choosing a segment: by its key, by a click, or by typing its name or a new one.

import { form, key, link, make, swatch, update } from "./dom.js";
import { segmentNamed } from "./server.js";
import { count, folded, hasWords, leaf, stem } from "./wording.js";

const LISTED = 9;

/** `choose` gets a name and whether it was typed, and says if that was stored. `offer` on the result
    sets the options, which are {name, key} with the likeliest first. It keeps what has been typed. */
export function picker(choose, isReady = () => true) {
  const [list, hint, suggestion] = [make("div.options"), make("p.caption"), make("div.offer")];
  let [options, guess, offered] = [[], null, null];
  let chosen = 0; // among the matches of what is typed
  let isInterrupted = false; // whether the row changed while a name was being typed
  const warning = make("p.caption.problem", { role: "alert" });
  const oninput = () => {
    chosen = 0;
    isInterrupted &&= Boolean(input.value);
    warning.textContent = "";
    redraw();
  };
  const how = { "aria-label": "The segment's name", autocomplete: "off", maxlength: 200 };
  const input = make("input", { ...how, oninput, onkeydown });

  function onkeydown(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move && input.value.trim()) {
      event.preventDefault();
      chosen = (chosen + move + list.children.length) % list.children.length;
      redraw();
      list.children[chosen].scrollIntoView({ block: "nearest" });
    }
    if (event.key === "Escape" && !input.closest("dialog")) {
      type("");
      input.blur();
    }
  }

  function type(text) {
    input.value = text;
    oninput();
  }

  /** The name that was typed comes first, be it old or new, so Enter takes no other unasked. */
  function matches() {
    const typed = input.value.trim();
    if (!typed) return options;
    const same = options.find(({ name }) => name === typed) ?? options.find(({ name }) => folded(name) === folded(typed));
    const others = options.filter((each) => each !== same && hasWords(each.name, typed));
    return [same ?? { name: typed, fresh: true }, ...others];
  }

  /** The text is selected, so that it is not run together with the next name. */
  function refuse() {
    isInterrupted = false;
    input.select();
    warning.textContent = "Not saved: the row had only just come. Press Enter if this name is for it.";
  }

  /** The field is free at once, since the next name may be typed before this one is stored. */
  async function take({ name, fresh }) {
    const typed = input.value;
    if (!isReady() || isInterrupted) return typed && refuse();
    type("");
    input.blur();
    if ((await choose(name, Boolean(fresh))) || input.value || !typed) return;
    type(typed);
    input.focus();
  }

  function option(each, place) {
    const { name, key: digit, fresh } = each;
    const typing = Boolean(input.value.trim());
    const entered = typing ? place === chosen : name === guess;
    const keys = !typing && [digit, entered && "Enter"].filter(Boolean).join(" ");
    const { colour, named = true, offered } = (!fresh && segmentNamed(name)) || {};
    return make(
      `button.${entered ? "likeliest" : ""}.${named ? "" : "unnamed"}`,
      { type: "button", title: name, "data-id": name, "data-key": keys || null, onclick: () => take(each) },
      !typing && digit && key(digit),
      swatch(colour),
      make("span.path", {}, stem(name) && make("span.muted", {}, stem(name)), leaf(name)),
      !named && make("span.caption.clip", {}, offered ?? "unnamed"),
      (fresh || (entered && !typing)) && make("span.caption", {}, fresh ? "new segment" : "likeliest"),
      entered && key("↵"),
    );
  }

  function redraw() {
    const found = matches();
    const shown = found.slice(0, LISTED);
    const colours = shown.map(({ name }) => segmentNamed(name)?.colour);
    update(list, [shown, colours, guess, chosen, input.value], () => shown.map(option));
    input.placeholder = options.length ? "Type a name, old or new…" : "Type a name for its segment…";
    if (found.length > LISTED) hint.textContent = `Type to find one of ${count(found.length - LISTED, "other segment")}.`;
    else if (input.value.trim() && found.length > 1) hint.textContent = "↓ picks one of the others.";
    else if (options.length) hint.textContent = "";
    else hint.textContent = "What kind of row is this, to you? Any name will do: you can rename, merge and split later.";
    const accept = () => {
      type(offered);
      input.focus();
      input.select();
    };
    update(suggestion, offered ?? "", () => offered && link(`Rows like this: ${offered}`, accept));
  }

  function offer(...given) {
    [options, guess, offered] = given;
    chosen = Math.min(chosen, Math.max(matches().length - 1, 0));
    redraw();
  }

  const submit = () => input.value.trim() && take(matches()[chosen]);
  const element = make("div.picker", {}, form("entry", submit, input), warning, suggestion, list, hint);
  return Object.assign(element, { offer, input, clear: () => type(""), interrupt: () => (isInterrupted = Boolean(input.value)) });
}
