// The rules as SQL, in a dialect, to copy.

import { afterPause, button, field, make, menu } from "./dom.js";
import { read } from "./server.js";

const chosen = { dialect: "", table: "" }; // they outlast the dialog

export function sqlPanel(dialects) {
  const code = make("pre", { tabindex: 0 });
  const copy = button("Copy", () => {
    // Unlike navigator.clipboard, this also works within a notebook's frame.
    getSelection().selectAllChildren(code);
    copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
  });
  let asked = 0;
  const choose = (changes) => {
    Object.assign(chosen, changes);
    Object.assign(copy, { disabled: true, textContent: "Copy" });
    return ++asked;
  };
  const show = async (changes) => {
    const own = choose(changes);
    const { sql, message } = await read("sql", chosen).catch((error) => error);
    if (own !== asked) return;
    code.textContent = sql ?? message;
    copy.disabled = sql == null;
  };
  const later = afterPause(show);
  const oninput = ({ target }) => {
    choose({ table: target.value.trim() });
    later();
  };
  const table = make("input", { value: chosen.table, placeholder: "such as sales.customers", autocomplete: "off", oninput });
  const controls = make(
    "div.inline",
    {},
    field("Database", menu(dialects, chosen.dialect, (dialect) => show({ dialect }))),
    field("Your table, for a whole CREATE VIEW", table),
    copy,
  );
  show();
  return make("details", {}, make("summary", {}, "As SQL"), controls, code);
}
