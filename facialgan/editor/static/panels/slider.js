// A slider for one value of the chosen face's edit. A double click puts it back at rest.

import { element, whenChanged } from "../dom.js";
import { UNEDITED } from "../work/document.js";
import { work } from "../work/work.js";

export const percent = (value) => `${Math.round(100 * value)}%`;
export const signed = (factor) => (value) => `${Math.round(factor * value) > 0 ? "+" : ""}${Math.round(factor * value)}`;

/** The `read` and `write` of a plain field. */
export const field = (name) => ({ read: (edit) => edit[name], write: (value) => ({ [name]: value }) });

/** `read` takes an edit; `write` takes a value and an edit, and gives the fields to change. */
export function slider({ text, name = text, range: [min, max], step, format, read, write, from = read(UNEDITED) }) {
  const input = element("input", { type: "range", min, max, step, ariaLabel: name, autocomplete: "off" });
  const output = element("output", { ariaHidden: "true" });
  input.oninput = () => work.changeEdit(write(input.valueAsNumber, work.edit), name);
  // A drag that ends where it began fires no change.
  input.onchange = input.onpointerup = () => work.endGesture();
  input.ondblclick = () => work.changeEdit(write(read(UNEDITED), work.edit));
  const row = element("label", { className: "field" }, element("span", {}, text), input, output);
  const show = whenChanged((value) => {
    input.value = value;
    input.ariaValueText = output.value = format(value);
    row.classList.toggle("moved", value !== read(UNEDITED));
    input.style.setProperty("--from", percent((Math.min(value, from) - min) / (max - min)));
    input.style.setProperty("--to", percent((Math.max(value, from) - min) / (max - min)));
  });
  work.watch(() => show(read(work.edit)));
  return row;
}
