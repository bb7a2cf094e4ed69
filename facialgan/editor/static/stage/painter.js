// The mask over the face, and the brush: mouse, touch, pen and keyboard. Positions are shares of the crop.
// A stroke starts from the document's paint each time, so nothing that was undone or is on its way can come back.

import { $, clamp, showImage } from "../dom.js";
import { seen } from "../server/faces.js";
import { model } from "../server/model.js";
import { pack, unpack } from "../work/runs.js";
import { work } from "../work/work.js";

export const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const { side, unpainted } = model;
const canvas = Object.assign($("#mask"), { width: side, height: side });
const tool = { brush: model.brushes[0], diameter: 0.04 }; // a brush that nothing `becomes` restores the photo's labels
let at = [0.5, 0.73];
let pointer = null;
let drawn = [];

const paintNow = () => (work.edit.paint ? unpack(work.edit.paint) : new Uint8Array(side ** 2).fill(unpainted));

function* pixelsAlong(from, to) {
  const [ax, ay, bx, by] = [...from, ...to].map((share) => share * side - 0.5);
  const radius = Math.max((tool.diameter * side) / 2, Math.SQRT1_2); // it always covers a pixel
  const span = (a, b) => [Math.max(Math.ceil(Math.min(a, b) - radius), 0), Math.min(Math.max(a, b) + radius, side - 1)];
  const [[left, right], [top, bottom], dx, dy] = [span(ax, bx), span(ay, by), bx - ax, by - ay];
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const along = clamp(((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1), [0, 1]);
      if (Math.hypot(x - ax - along * dx, y - ay - along * dy) <= radius) yield y * side + x;
    }
  }
}

function line(from, to) {
  const [{ labels }, paint, { becomes }] = [seen(), paintNow(), tool.brush];
  for (const i of pixelsAlong(from, to)) {
    const label = becomes?.[paint[i] === unpainted ? labels[i] : paint[i]] ?? labels[i];
    paint[i] = label === labels[i] ? unpainted : label;
  }
  work.changeEdit({ paint: paint.some((label) => label !== unpainted) ? pack(paint) : null }, "stroke");
}

function moveTo(to, painting) {
  if (painting && seen()) line(at, to);
  at = to;
  const [left, top, width] = [...to, tool.diameter].map((share) => `${100 * share}%`);
  Object.assign($("#cursor").style, { left, top, width });
}

/** The brush's parts are tinted, and whatever has been painted more strongly. */
function show() {
  const [face, now] = [seen(), [seen(), work.edit.paint, tool.brush]];
  if (now.every((value, i) => value === drawn[i])) return;
  drawn = now;
  showImage($("#crop"), face?.crop);
  const colours = (opacity) => {
    const bytes = model.palette.flatMap((colour, label) => [...colour, opacity(label)]);
    return new Uint32Array(Uint8Array.from(bytes).buffer);
  };
  const [own, painted] = [colours((label) => (tool.brush.shows.includes(label) ? 120 : 0)), colours(() => 170)];
  const pixels = new Uint32Array(side ** 2);
  if (face) paintNow().forEach((label, i) => (pixels[i] = label === unpainted ? own[face.labels[i]] : painted[label]));
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), side), 0, 0);
}

/** Set the `brush` or its `diameter`. */
export function setTool(fields) {
  Object.assign(tool, fields);
  moveTo(at, false);
  show();
}

function pointed({ clientX, clientY }) {
  const { left, top, width, height } = canvas.getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height];
}

canvas.onpointerdown = (event) => {
  if (event.button !== 0 || pointer !== null) return;
  canvas.setPointerCapture((pointer = event.pointerId));
  at = pointed(event);
  moveTo(at, true);
};
canvas.onpointermove = (event) => {
  if (pointer === null || pointer === event.pointerId) moveTo(pointed(event), pointer !== null);
};
canvas.onlostpointercapture = (event) => {
  if (event.pointerId !== pointer) return;
  pointer = null;
  work.endGesture();
};
canvas.onkeydown = (event) => {
  const step = event.key === " " ? [0, 0] : ARROWS[event.key];
  if (!step || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  moveTo(at.map((share, axis) => clamp(share + step[axis] / 100, [0, 1])), event.key === " " || event.shiftKey);
};
canvas.onkeyup = (event) => {
  if ([" ", "Shift"].includes(event.key)) work.endGesture();
};

work.watch(show);
