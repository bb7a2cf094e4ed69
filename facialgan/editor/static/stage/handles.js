// Dragging a part to move it. Each has an outline over the result, which the arrow keys move too.

import { $, clamp, element, title, whenChanged } from "../dom.js";
import { seen } from "../server/faces.js";
import { model } from "../server/model.js";
import { pair, pairOf } from "../work/document.js";
import { work } from "../work/work.js";
import { cropFrame, place, view, watchCamera } from "./camera.js";
import { ARROWS } from "./painter.js";

const KEY_STEP = 0.002; // of the crop
const CHIN = 0.06; // of the crop, above the face's lowest point
const layer = $("#handles");
let handles = [];

/** The points, as shares of the crop, of each piece that moves with a part. Lips move with the mouth. */
function piecesOf(part, labels) {
  const names = { mouth: ["mouth", "lips"], lips: [], jaw: ["skin"] }[part] ?? [part];
  const [numbers, points] = [names.map((name) => model.classes.indexOf(name)), []];
  labels.forEach((label, i) => numbers.includes(label) && points.push([(i % model.side) / model.side, i / model.side ** 2]));
  if (part === "jaw") return [points.filter(([, y]) => y > points.at(-1)[1] - CHIN)];
  const sides = [points.filter(([x]) => x < 0.49), points.filter(([x]) => x > 0.51)];
  return sides.flat().length > 0.97 * points.length ? sides : [points];
}

/** The `centre` and the `extent` of an oval that covers them. */
function oval(points) {
  const mean = (of) => points.reduce((total, point) => total + of(point), 0) / points.length;
  const centre = [0, 1].map((axis) => mean((point) => point[axis]));
  return { centre, extent: centre.map((at, axis) => 4.4 * Math.sqrt(mean((point) => (point[axis] - at) ** 2))) };
}

function move(part, from, by) {
  const to = from.map((value, axis) => clamp(value + by[axis], model.ranges.shift));
  work.changeEdit(pair(work.edit, "shift", part, to), `move ${part}`);
}

function handle(part, shape) {
  const node = element("button", { className: "handle", ariaLabel: `Move the ${part}`, title: title(part) });
  let start = null;
  node.onpointerdown = (event) => {
    event.stopPropagation();
    node.setPointerCapture(event.pointerId);
    start = { x: event.clientX, y: event.clientY, shift: pairOf(work.edit, "shift", part) };
  };
  node.onpointermove = (event) => {
    if (!start) return;
    const { side, angle } = cropFrame();
    const [x, y] = [event.clientX - start.x, event.clientY - start.y].map((pixels) => pixels / (side * view().scale));
    move(part, start.shift, [x * Math.cos(angle) + y * Math.sin(angle), y * Math.cos(angle) - x * Math.sin(angle)]);
  };
  node.onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    move(part, pairOf(work.edit, "shift", part), ARROWS[event.key].map((step) => step * KEY_STEP));
  };
  node.onkeyup = node.onlostpointercapture = () => {
    start = null;
    if (work.history.inGesture) work.endGesture();
  };
  return { part, node, ...shape };
}

const build = whenChanged(() => {
  const face = seen();
  const of = (part) => piecesOf(part, face.labels).filter((points) => points.length).map((points) => handle(part, oval(points)));
  handles = face ? model.parts.flatMap(of) : [];
  layer.replaceChildren(...handles.map(({ node }) => node));
});

function show() {
  if ((layer.hidden = !$("#moving").checked)) return;
  build([work.doc.photo, work.doc.face, Boolean(seen())]);
  const { centre, side, angle } = cropFrame();
  place(layer, [-1, 1].flatMap((sign) => centre.map((at) => at + (sign * side) / 2)));
  layer.style.rotate = `${angle}rad`;
  for (const { part, node, centre, extent } of handles) {
    const [shift, scale] = ["shift", "scale"].map((kind) => pairOf(work.edit, kind, part));
    const shares = [...centre.map((at, axis) => at + shift[axis]), ...extent.map((side, axis) => side * scale[axis])];
    const [left, top, width, height] = shares.map((share) => `${100 * share}%`);
    Object.assign(node.style, { left, top, width, height });
  }
}

watchCamera(show);
$("#moving").onchange = show;
