// Each style on the chosen face. They are made one at a time, only while they show and the result is up to date.

import { $, showImage } from "../dom.js";
import { complain } from "../messages.js";
import { ask, request } from "../server/ask.js";
import { json } from "../server/call.js";
import { AROUND_FACE, cropFrame } from "../stage/camera.js";
import { isPreviewing } from "../stage/preview.js";
import { work } from "../work/work.js";

const SIDE = 192; // pixels
const KEPT = 200;
const made = new Map(); // by what was asked
let tiles = [];
let subject;
let making = false;

function question({ fields }) {
  const [{ centre }, side] = [cropFrame(), cropFrame().side * AROUND_FACE];
  const box = [-1, 1].flatMap((sign) => centre.map((at) => Math.round(at + (sign * side) / 2)));
  const alone = { photo: work.doc.photo, faces: { [work.doc.face]: { ...work.edit, ...fields } } };
  return JSON.stringify({ ...request(alone), window: { box, scale: Math.min(SIDE / side, 1) }, aside: true });
}

async function make(asked) {
  making = true;
  made.set(asked, await ask("preview", JSON.parse(asked)).then((reply) => json(reply).picture, complain));
  if (made.size > KEPT) made.delete(made.keys().next().value);
  making = false;
  show();
}

/** One that is out of date stays, dimmed, unless it is of another face. */
function show() {
  if ($("#style").hidden) return;
  const another = subject !== (subject = `${work.doc.photo} ${work.doc.face}`);
  const questions = tiles.map(question);
  for (const [i, { image }] of tiles.entries()) {
    if (another || made.has(questions[i])) showImage(image, made.get(questions[i]));
    image.classList.toggle("stale", !made.get(questions[i]));
  }
  const missing = questions.find((asked) => !made.has(asked));
  $("#styles").ariaBusy = String(Boolean(missing));
  if (missing && !making && !isPreviewing() && !work.history.inGesture) make(missing);
}

/** Each has an `image`, and the `fields` that it would change in the edit. */
export function showThumbnails(wanted) {
  tiles = wanted;
  show();
}

work.watch(show);
addEventListener("previewed", show);
