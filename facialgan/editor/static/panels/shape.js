// The sliders of the expression and of each part.

import { $, clamp, element, title } from "../dom.js";
import { seen } from "../server/faces.js";
import { model } from "../server/model.js";
import { UNSHAPED, pair, pairOf } from "../work/document.js";
import { work } from "../work/work.js";
import { field, percent, signed, slider } from "./slider.js";

const { ranges } = model;
const KINDS = {
  scale: { axes: ["Width", "Height"], range: ranges.scale, step: 0.01, format: percent },
  shift: { axes: ["Right", "Down"], range: ranges.shift, step: 0.001, format: signed(100 / ranges.shift[1]) },
};

/** It keeps the part's proportions. */
function size(part) {
  const read = (edit) => Math.sqrt(pairOf(edit, "scale", part).reduce((width, height) => width * height));
  const write = (value, edit) => {
    const scaled = pairOf(edit, "scale", part).map((factor) => clamp((factor * value) / read(edit), ranges.scale));
    return pair(edit, "scale", part, scaled);
  };
  return slider({ ...KINDS.scale, text: title(part), name: `${title(part)} size`, read, write });
}

function axes(part, kind) {
  return KINDS[kind].axes.map((text, axis) => {
    const read = (edit) => pairOf(edit, kind, part)[axis];
    const write = (value, edit) => pair(edit, kind, part, pairOf(edit, kind, part).with(axis, value));
    return slider({ ...KINDS[kind], text, name: `${title(part)} ${text.toLowerCase()}`, read, write });
  });
}

const expression = (text, range, name) => slider({ text, range, step: 0.02, format: signed(100), ...field(name) });
$("#expression").append(expression("Smile", ranges.smile, "smile"));
if (model.opens) $("#expression").append(expression("Open mouth", ranges.opening, "opening"));

for (const part of model.parts) {
  const summary = element("summary", { ariaLabel: `More of the ${part}`, title: "Width, height and position" });
  const more = element("details", { name: "part" }, summary, ...axes(part, "scale"), ...axes(part, "shift"));
  $("#parts").append(element("div", { className: "part" }, size(part), more));
}

$("#glasses").onchange = () => work.changeEdit({ unspectacled: $("#glasses").checked });
$("#reset-shape").onclick = () => work.changeEdit(UNSHAPED);

work.watch(() => {
  $("#glasses").checked = work.edit.unspectacled;
  $("#glasses-field").hidden = !(model.removes && (seen()?.glasses || work.edit.unspectacled));
});
