// The page. Each module below watches the one state in work/work.js, and changes only that.

import "./stage/preview.js";
import "./stage/gestures.js";
import "./stage/handles.js";
import "./panels/faces.js";
import "./panels/shape.js";
import "./panels/style.js";
import "./panels/paint.js";
import "./panels/replay.js";
import "./files.js";
import { $ } from "./dom.js";
import { model } from "./server/model.js";
import { UNEDITED } from "./work/document.js";
import { work } from "./work/work.js";

$("#undo").onclick = () => work.undo();
$("#redo").onclick = () => work.redo();
$("#reset").onclick = () => work.changeEdit(UNEDITED);
$("#drawn").hidden = !model.drawn;

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(key)) return;
  event.preventDefault();
  $(key === "y" || event.shiftKey ? "#redo" : "#undo").click();
});

work.watch(() => {
  $("#undo").disabled = !work.history.past.length;
  $("#redo").disabled = !work.history.future.length;
});
document.body.inert = false;
