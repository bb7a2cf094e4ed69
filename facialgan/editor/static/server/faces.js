// What the model sees in a face: its `labels`, its `crop`, and whether it wears `glasses`.

import { complain } from "../messages.js";
import { unpack } from "../work/runs.js";
import { work } from "../work/work.js";
import { json } from "./call.js";
import { callWith } from "./pictures.js";

const known = new Map();
let loading = 0;

async function load(path, photo) {
  known.set(path, null);
  document.body.classList.toggle("looking", ++loading > 0);
  try {
    const face = json(await callWith([photo], path, { method: "GET" }));
    known.set(path, { ...face, labels: unpack(face.labels) });
  } catch (error) {
    complain(error);
  }
  document.body.classList.toggle("looking", --loading > 0);
  work.redraw();
  if (!known.get(path)) known.delete(path); // so that the next change tries again
}

/** Of the chosen face. It is null until the server has answered, and then the page is drawn again. */
export function seen() {
  const path = `photos/${work.doc.photo}/faces/${work.doc.face}`;
  if (!known.has(path)) load(path, work.photo);
  return known.get(path);
}
