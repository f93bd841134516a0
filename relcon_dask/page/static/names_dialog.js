// Pasting a list of names for the segments.

import { actAndClose, openDialog } from "./dialog.js";
import { field, form, make } from "./dom.js";

export function openNames() {
  const how = { autofocus: true, required: true, rows: 12, placeholder: "Regulars\nCards::Lost\nCards::New" };
  const input = make("textarea", how);
  const advice = "Two colons part a parent from its child. Paste two columns of a spreadsheet to give each name a description. A first line such as Name or Topic is taken for a heading.";
  const ending = make("div.heading", {}, make("p.caption", {}, advice), make("button.primary", {}, "Add"));
  const add = () => actAndClose("list", { text: input.value });
  openDialog("Add names", form("parts", add, field("One name to a line", input), ending));
}
