// Numbers as people read them.

export const grouped = (number) => number.toLocaleString("en");
export const count = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Only none is 0%, and only all is 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** A name's last part, which tells it from its siblings; and what comes before that. */
export const leaf = (name) => name.replace(/^.+::(?=.)/, "");
export const stem = (name) => name.slice(0, -leaf(name).length);

/** What the spellings of one name share. The server has the last word on it. */
export const folded = (name) =>
  name.split("::").map((part) => part.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ").replace(/\.$/, "")).join("::");

/** Whether a text has all the words that were typed, in any order. */
export const hasWords = (text, typed) => folded(typed).split(" ").every((word) => folded(text).includes(word));
