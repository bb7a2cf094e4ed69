// One panel shows at a time.

import { $, check } from "../dom.js";
import { work } from "../work/work.js";

export function showTab(name) {
  check("tab", name);
  document.body.dataset.tab = name;
  for (const panel of document.querySelectorAll(".panel")) panel.hidden = panel.id !== name;
  work.redraw();
}

$("#tabs").onchange = ({ target }) => showTab(target.value);
