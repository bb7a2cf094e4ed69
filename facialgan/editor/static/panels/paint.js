// The brushes, and masks as files.

import { $, check, choice, element, onFile, saveAs, title } from "../dom.js";
import { tell } from "../messages.js";
import { ask, request } from "../server/ask.js";
import { json } from "../server/call.js";
import { model } from "../server/model.js";
import { callWith, read } from "../server/pictures.js";
import { setTool } from "../stage/painter.js";
import { enqueue } from "../tasks.js";
import { withEdit } from "../work/document.js";
import { work } from "../work/work.js";

const brushes = [...model.brushes, { name: "restore", shows: model.brushes[0].shows }];
const size = $("#brush-size");

function pick(brush) {
  setTool({ brush });
  check("brush", brush.name);
}

for (const brush of brushes) {
  const swatch = element("i", { className: "swatch" });
  if (brush.colour) swatch.style.setProperty("--colour", `rgb(${model.palette[brush.colour]})`);
  $("#brushes").append(choice({ name: "brush", value: brush.name, onchange: () => pick(brush) }, title(brush.name), swatch));
}
const named = (name) => brushes.find((brush) => brush.name === name);
pick(named("lips") ?? named("mouth") ?? brushes[0]);

(size.oninput = () => setTool({ diameter: size.valueAsNumber / 100 }))();

addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
  if ($("#paint").hidden || metaKey) return;
  if (["[", "]"].includes(key)) {
    size.stepUp(key === "]" ? 1 : -1);
    size.oninput();
  } else if (brushes[key - 1] && !ctrlKey) pick(brushes[key - 1]);
});

$("#clear-paint").onclick = () => work.changeEdit({ paint: null });

$("#save-mask").onclick = () =>
  enqueue(async () => {
    const { bytes, headers } = await ask(`masks/${work.doc.face}`, request(work.doc));
    saveAs(bytes, decodeURIComponent(headers.get("File-Name")));
  });

onFile($("#mask-file"), (file) =>
  enqueue(async () => {
    const { photo } = work;
    const path = `photos/${photo.key}/mask?${new URLSearchParams({ name: file.name })}`;
    const { face, paint } = json(await callWith([photo], path, { body: await read(file) }));
    if (photo.key !== work.doc.photo) throw new Error(`${file.name} was not opened, since the photo has changed.`);
    const another = face !== work.doc.face;
    work.change(withEdit({ ...work.doc, face }, { paint }));
    if (another) tell(`${file.name} is a mask of face ${face}, and is now on that face.`, { undo: () => work.undo() });
  }),
);
