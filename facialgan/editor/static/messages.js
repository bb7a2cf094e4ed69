// Telling the user things.

import { $ } from "./dom.js";

const SHOWN_MS = 8000;
let timer;

/** An error stays until it is dismissed. With `undo`, the message offers it. */
export function tell(text, { error = false, undo = null } = {}) {
  clearTimeout(timer);
  $("#message span").textContent = text;
  $("#message").classList.toggle("error", error);
  $("#message").hidden = !text;
  Object.assign($("#message-undo"), { hidden: !undo, onclick: undo });
  if (text && !error) timer = setTimeout(() => tell(""), SHOWN_MS);
}

export const complain = (error) => tell(error.message, { error: true });

/** The offer is of the latest step alone, so the next one ends it. */
export function withdrawUndo() {
  if (!$("#message-undo").hidden) tell("");
}

/** A state that lasts until its `source` ends it with no text. */
export function warn(source, text = "") {
  Object.assign($(`#warning-${source}`), { textContent: text, hidden: !text });
}

$("#message-dismiss").onclick = () => tell("");
