// What sets a segment, or a half of one, apart; and rows that show it.

import { breakable, lineByLine } from "./cards.js";
import { grid, make } from "./dom.js";
import { read, state } from "./server.js";

function traitLine({ column, inside, outside, separation, band, repeats, blank }, decides) {
  const direction = separation > 0 ? make("td.high", {}, "▲ higher") : make("td.low", {}, "▼ lower");
  const also = repeats.length > 0 && make("span.caption", {}, `goes with ${repeats.join(", ")}`);
  const cue = band ? make("td.muted", {}, "of rows") : direction;
  const mark = decides && make("span.decides", {}, "◆ decides");
  const name = make("td", {}, breakable(column), band && `: ${band}`, mark, blank && make("span.caption", {}, blank), also);
  return make("tr", {}, name, make("td", {}, inside), make("td.muted", {}, outside), cue);
}

export function differences({ traits, words, deciding = 0 }, others) {
  if (!traits.length && !words.length) return make("p.muted", {}, "No single column stands out.");
  const lines = traits.map((each, i) => traitLine(each, i < deciding));
  return [
    words.length > 0 && make("ul.words", {}, words.map((word) => make("li", {}, word))),
    traits.length > 0 && grid("traits", ["Median or share", "Here", others, " "], lines),
  ];
}

/** Some rows, in so many columns: any texts, and then those that the traits are about. */
export async function examples(rows, { columns }, most, action) {
  const { prose, shown } = state.columns;
  const wanted = [...new Set([...prose, ...columns.filter(Boolean), ...shown])].slice(0, most);
  return lineByLine(await read("cards", { rows, columns: wanted }), action);
}
