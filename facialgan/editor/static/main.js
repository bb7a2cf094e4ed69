// The page. Every control changes one state; `refresh` then redraws the controls and asks for the picture.

import { Photo, asJson, call, holding, toBytes, toText } from "./api.js";
import { $, acceptFiles, check, choice, element, reporting, saveAs, slider, tell } from "./controls.js";
import { History } from "./history.js";
import { Painter } from "./painter.js";

const SEEDS_SHOWN = 6;
const QUIET_MS = 250; // thumbnails wait for this long a pause, so that they do not hold up a stroke
const UNSHAPED = { scale: {}, shift: {}, smile: 0, open_mouth: 0, remove: null };

const model = await (await call("model", { method: "GET" })).json();
const photos = { source: null, reference: null };
const opening = { source: null, reference: null }; // the latest request for each; an earlier one is dropped
let history = null; // in its states, a style is "own", "reference" or a seed
let firstSeed = 1;

const untouched = ({ labels, domain }) => ({ labels, ...UNSHAPED, style: "own", second: "own", blend: 0, domain });

function change(fields, gesture) {
  if (!history) return;
  history.change(fields, gesture);
  refresh();
}

function ask(path, { labels, style, second, ...rest }) {
  const named = (prefix, value) => {
    if (value === "reference") return { [`${prefix}reference`]: photos.reference.token };
    return value === "own" ? {} : { [`${prefix}seed`]: value };
  };
  const body = () => ({ ...rest, photo: photos.source.token, ...named("", style), ...named("blend_", second) });
  return holding(Object.values(photos), () => call(path, asJson({ ...body(), labels: labels && toText(labels) })));
}

// The picture. One request is out at a time, and changes made meanwhile go in the next.

let changedAt = null;
let drawing = false;

function refresh() {
  if (!history) return;
  showState(history.state);
  changedAt = performance.now();
  document.body.ariaBusy = "true";
  if (!drawing) draw();
}

async function draw() {
  drawing = true;
  while (changedAt !== null) {
    const [since, state, source] = [changedAt, history.state, photos.source];
    const view = $("#whole").checked ? "whole" : "face";
    changedAt = null;
    try {
      const reply = await (await ask(`preview/${view}`, state)).json();
      if (source !== photos.source) continue;
      if ($("#before").src !== source.views[view]) $("#before").src = source.views[view];
      $("#command").textContent = reply.command;
      $("#result").src = reply.picture;
      await $("#result").decode();
      requestAnimationFrame(() => {
        $("#latency").textContent = `${Math.round(performance.now() - since)} ms`;
        document.body.ariaBusy = String(drawing);
      });
    } catch (error) {
      tell(error.message, true);
      document.body.ariaBusy = "false";
    }
  }
  drawing = false;
}

// The strip of styles.

let strip = null;

function showStyles(state) {
  const seeds = Array.from({ length: SEEDS_SHOWN + !photos.reference }, (_, i) => firstSeed + i);
  const styles = ["own", ...(photos.reference ? ["reference"] : []), ...seeds];
  const title = (style) => ({ own: "Own style", reference: "Reference" })[style] ?? `Style ${style}`;
  const wanted = [photos.source, photos.reference, firstSeed, state.domain];
  if (!strip?.every((value, i) => value === wanted[i])) {
    strip = wanted;
    const canvases = styles.map(() => element("canvas", { width: 128, height: 128 }));
    const tiles = styles.map((style, i) => choice("style", style, title(style), () => change({ style }), canvases[i]));
    $("#styles").replaceChildren(...tiles);
    fillThumbnails(wanted, styles, canvases, state.domain).catch((error) => tell(error.message, true));
  }
  check("style", state.style);
  const others = [...new Set([...styles, state.second])];
  $("#second").replaceChildren(...others.map((style) => new Option(title(style), style, false, style === state.second)));
}

async function fillThumbnails(wanted, styles, canvases, domain) {
  const pause = () => new Promise((resolve) => setTimeout(resolve, QUIET_MS));
  $("#styles").ariaBusy = "true";
  await pause();
  for (const [i, style] of styles.entries()) {
    while (drawing) await pause();
    if (strip !== wanted) return;
    const isOriginal = style === "own" && domain === photos.source.domain;
    const generated = async () => (await (await ask("preview/thumbnail", { style, domain })).json()).picture;
    const image = element("img", { src: isOriginal ? photos.source.views.face : await generated() });
    await image.decode();
    Object.assign(canvases[i].getContext("2d"), { imageSmoothingQuality: "high" }).drawImage(image, 0, 0, 128, 128);
  }
  if (strip === wanted) $("#styles").ariaBusy = "false";
}

$("#shuffle").onclick = () => {
  firstSeed = 1 + Math.floor(Math.random() * 9990);
  if (history) showStyles(history.state);
};
$("#second").onchange = ({ target: { value } }) => change({ second: Number(value) || value, blend: history.state.blend || 0.5 });

// Brushes and sliders.

const endGesture = () => history?.endGesture();
// The mask lies over the photo as it was, so it shows the painting alone. The sliders apply on top of that.
const painter = new Painter($("#mask"), $("#cursor"), model, (labels) => change({ labels }, "stroke"), endGesture);

function pick(brush) {
  painter.brush = brush;
  check("brush", brush.name);
}

for (const brush of model.brushes) {
  const button = choice("brush", brush.name, brush.name, () => pick(brush));
  if (brush.colour) button.style.setProperty("--colour", `rgb(${model.palette[brush.colour]})`);
  $("#brushes").append(button);
}
const named = (name) => model.brushes.find((brush) => brush.name === name);
pick(named("lips") ?? named("mouth") ?? model.brushes[0]);
($("#brush-size").oninput = () => (painter.diameter = $("#brush-size").valueAsNumber / 100))();

const percent = (value) => `${Math.round(100 * value)}%`;
const signed = (factor) => (value) => `${value > 0 ? "+" : ""}${Math.round(factor * value)}`;
const sliders = [];

function addSlider(parent, text, range, step, format, read, write) {
  const show = slider($(parent), text, range, step, format, (value) => change(write(value, history.state), text), endGesture);
  sliders.push((state) => show(read(state)));
}

for (const part of model.parts) {
  const factors = ({ scale }) => [0, 1].map((axis) => scale[part]?.[axis] ?? scale[part] ?? 1);
  const scaled = (state, value) => ({ scale: { ...state.scale, [part]: value } });
  const size = (state) => Math.sqrt(factors(state)[0] * factors(state)[1]);
  addSlider("#sizes", `${part} size`, model.ranges.scale, 0.01, percent, size, (value, state) => scaled(state, value));
  for (const [axis, extent] of ["width", "height"].entries()) {
    const stretch = (value, state) => scaled(state, factors(state).with(axis, value));
    addSlider("#extents", `${part} ${extent}`, model.ranges.scale, 0.01, percent, (state) => factors(state)[axis], stretch);
  }
  for (const [axis, direction] of ["right", "down"].entries()) {
    const move = (value, { shift }) => ({ shift: { ...shift, [part]: (shift[part] ?? [0, 0]).with(axis, value) } });
    const read = ({ shift }) => shift[part]?.[axis] ?? 0;
    addSlider("#positions", `${part} ${direction}`, model.ranges.shift, 0.002, signed(1000), read, move);
  }
}
addSlider("#sizes", "smile", model.ranges.smile, 0.02, signed(100), (state) => state.smile, (smile) => ({ smile }));
if (model.opens) {
  const opened = (value) => ({ open_mouth: value });
  addSlider("#sizes", "open mouth", model.ranges.opening, 0.02, signed(100), (state) => state.open_mouth, opened);
}
$("#glasses-field").hidden = !model.removes;
$("#glasses").onchange = () => change({ remove: $("#glasses").checked ? ["glasses"] : null });
addSlider("#blending", "blend", [0, 1], 0.01, percent, (state) => state.blend, (blend) => ({ blend }));
$("#domains").append(...model.domains.map((domain) => choice("domain", domain, domain, () => change({ domain }))));

function showState(state) {
  painter.show(state.labels);
  $("#glasses").checked = Boolean(state.remove);
  for (const show of sliders) show(state);
  check("domain", state.domain);
  showStyles(state);
  $("#undo").disabled = !history.canUndo;
  $("#redo").disabled = !history.canRedo;
}

// Photos in, pictures out.

const open = reporting(async (slot, photo) => {
  if (photo.file?.size > model.uploadLimit) {
    throw new Error(`${photo.file.name} is larger than the limit of ${model.uploadLimit >> 20} MB.`);
  }
  opening[slot] = photo;
  await photo.send();
  if (opening[slot] !== photo) return photo.forget();
  photos[slot]?.forget();
  photos[slot] = photo;
  tell(photo.notices.join(" "));
  Object.assign($(`[data-slot=${slot}] img`), { src: photo.views.face, hidden: false });
  $(`[data-slot=${slot}] span`).textContent = photo.file ? photo.name : "Drop or choose";
  if (slot === "reference") return change({ style: "reference", domain: photo.domain });
  $("#photo").src = photo.views.face;
  $("#sample-files").hidden = Boolean(photo.file);
  $("#face-field").hidden = photo.faces < 2;
  const numbers = Array.from({ length: photo.faces }, (_, i) => i + 1);
  $("#face").replaceChildren(...numbers.map((n) => new Option(`${n} of ${photo.faces}`, n, false, n === photo.face)));
  history = new History(untouched(photo));
  refresh();
});

for (const slot of Object.keys(photos)) {
  const zones = [$(`[data-slot=${slot}]`), ...(slot === "source" ? [document.documentElement] : [])];
  acceptFiles($(`#${slot}-file`), zones, (file) => open(slot, new Photo(file, $("#aligned").checked)));
}
$("#face").onchange = () => open("source", new Photo(photos.source.file, false, Number($("#face").value)));

acceptFiles($("#mask-file"), [], reporting(async (file) => {
  const reply = await holding([photos.source], () => call(`photos/${photos.source.token}/mask`, { body: file }));
  change({ labels: toBytes((await reply.json()).labels) });
}));

for (const button of document.querySelectorAll("[data-download]")) {
  const name = button.dataset.download;
  button.onclick = reporting(async () => saveAs(await (await ask(`download/${name}`, history.state)).blob(), name));
}
addEventListener("pagehide", () => Object.values(photos).forEach((photo) => photo?.forget()));

// The rest of the toolbar, and the keyboard.

for (const action of ["undo", "redo"]) {
  $(`#${action}`).onclick = () => {
    history[action]();
    refresh();
  };
}
$("#reset").onclick = () => change(untouched(photos.source));
$("#whole").onchange = refresh;
$("#compare").oninput = () => $("#before").style.setProperty("--after", `${$("#compare").value}%`);
$("#message button").onclick = () => tell("");

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && ["z", "y"].includes(key)) {
    event.preventDefault();
    $(key === "y" || event.shiftKey ? "#redo" : "#undo").click();
  } else if (["[", "]"].includes(key)) {
    $("#brush-size").stepUp(key === "]" ? 1 : -1);
    $("#brush-size").oninput();
  } else if (model.brushes[key - 1] && !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select"))) {
    pick(model.brushes[key - 1]);
  }
});

$("#model").textContent = `${model.size} px model${model.drawn ? ", trained on drawn faces" : ""}`;
await open("source", new Photo());
