// The picture of the result. One request is out at a time, and it is always for the latest state: a quick draft
// after each change and, once the changes pause, one as sharp as the screen.

import { $, element, showImage } from "../dom.js";
import { complain } from "../messages.js";
import { ask, request } from "../server/ask.js";
import { json } from "../server/call.js";
import { work } from "../work/work.js";
import { place, view, visible, watchCamera } from "./camera.js";

const DRAFT_PIXELS = 640 ** 2;
const REST_MS = 150;

// Each holds what it last `asked` for, and the `box` of the photo that its picture shows.
const after = { image: $("#result") };
const before = { image: $("#before") };
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
let wanted = null; // the latest `sharp` request, and since when
let drawing = false;
let resting = null;

function sharp() {
  const { zoom, framing } = view();
  return { ...request(work.doc), window: { box: visible(), scale: Math.min(zoom, 1) }, exact: !framing && zoom > 0.999 };
}

function draft(asked) {
  const { box, scale } = asked.window;
  const [width, height] = work.photo.aligned ? work.photo.size : [box[2] - box[0], box[3] - box[1]];
  return { ...asked, exact: false, window: { box, scale: Math.min(scale, Math.sqrt(DRAFT_PIXELS / (width * height))) } };
}

/** The layer to draw next, what to ask for it, and whether it cannot wait for a pause. */
function next() {
  const [edited, original] = [wanted.asked, { ...wanted.asked, faces: {} }];
  if (!same(edited.faces, after.asked?.faces)) return [after, draft(edited), true];
  if (!same(edited, after.asked)) return [after, edited];
  if ($("#compare").valueAsNumber && !same(original, before.asked)) return [before, original];
  return null;
}

async function fill(layer, asked) {
  layer.asked = asked;
  const { picture, box, notices } = json(await ask("preview", asked));
  const image = element("img", { id: layer.image.id, alt: layer.image.alt, decoding: "sync", src: picture });
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror })); // `decode` would wait for a frame
  if (layer.asked !== asked) return;
  layer.image.replaceWith(image);
  Object.assign(layer, { image, box });
  place(image, box);
  if (layer === after) $("#notices").textContent = [...new Set([...work.photo.notices, ...notices])].join(" ");
}

async function draw() {
  if (drawing) return;
  clearTimeout(resting);
  const [job, { since }] = [next(), wanted];
  document.body.ariaBusy = String(Boolean(job));
  if (!job) return dispatchEvent(new Event("previewed"));
  const [layer, asked, urgent] = job;
  if (!urgent && work.history.inGesture) return; // its end draws again
  if (!urgent && performance.now() - since < REST_MS) return (resting = setTimeout(draw, REST_MS / 3));
  drawing = $("#outcome").classList.toggle("working", true);
  await fill(layer, asked).catch(complain);
  drawing = $("#outcome").classList.toggle("working", false);
  if (urgent) requestAnimationFrame(() => (document.body.dataset.latency = performance.now() - since)); // for the benchmark
  draw();
}

function show() {
  const asked = sharp();
  for (const layer of [after, before]) {
    if (asked.photo !== wanted?.asked.photo) {
      Object.assign(layer, { asked: null, box: null });
      showImage(layer.image, null);
    }
    if (layer.box) place(layer.image, layer.box);
  }
  for (const overview of document.querySelectorAll(".overview")) {
    showImage(overview, work.photo.overview);
    place(overview, [0, 0, ...work.photo.size]);
  }
  if (!same(asked, wanted?.asked)) wanted = { asked, since: performance.now() };
  draw();
}

export const isPreviewing = () => document.body.ariaBusy === "true";

watchCamera(show);
$("#compare").addEventListener("input", draw);
