// A labelled bar for each emotion.

import { element } from "./dom.js";
import { capital, percent } from "./format.js";
import { colourOf } from "./palette.js";

/** Fills `list` with empty bars. The function returned shows shares from 0 to 1, by label. */
export function scoreBars(list, labels) {
  const rows = labels.map((label) => {
    const [bar, value] = [element("i"), element("span", "", "–")];
    const row = element(
      "li",
      "",
      element("span", "", capital(label)),
      element("span", "bar", bar),
      value,
    );
    row.style.setProperty("--colour", colourOf(label, labels));
    return { label, row, bar, value };
  });
  list.replaceChildren(...rows.map(({ row }) => row));
  return (shares, leading) => {
    for (const { label, row, bar, value } of rows) {
      bar.style.width = value.textContent = percent(shares[label] ?? 0);
      row.classList.toggle("leading", label === leading);
    }
  };
}
